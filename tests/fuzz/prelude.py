"""What printed programs import: their inputs, and derivatives that keep a function's signature."""

import math

import jax
import jax.numpy as jnp
import numpy as np

_EXTREMES = {
    "float16": [65504, 60000, 300, 2.0**-14, 2.0**-24, 2049],
    "bfloat16": [3e38, 1e30, 7e4, 1e-30, 2e-38, 257],
    "float32": [3.4e38, 1e30, 2.0**31, 2.0**24, 7e4, 88.5, 1e-10, 1e-30, 1.2e-38],
    "float64": [1.7e308, 1e200, 2.0**63, 2.0**31, 7e4, 1e-10, 1e-200],
}


def _pick(rng, choices, shape):
    # Only `random` gives the same stream in every numpy, and with a 32-bit default integer.
    return choices[(rng.random(shape) * len(choices)).astype(np.intp)]


def _sprinkle(rng, values, choices):
    """A few elements are replaced in a large array, so that its reductions are not all NaN, and many in a small one."""
    rare = rng.random(values.shape) < 0.7 / math.sqrt(values.size + 1)
    return np.where(rare, _pick(rng, choices, values.shape), values)


def _floats(rng, dtype, shape, fill):
    values = rng.random(shape)
    if fill == "whole":
        return np.floor(values * 7) - 3
    if fill == "wide":
        return np.asarray((values + 1) * _pick(rng, np.outer([2.0**n for n in range(-13, 13)], [1, -1]).ravel(), shape))
    values = np.asarray(values * 2 + 0.25 if fill == "positive" else values * 4 - 2)
    if fill == "special":
        return _sprinkle(rng, values, np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, 0.0, -0.0, 1, -1]))
    if fill == "extreme":
        return _sprinkle(rng, values, np.outer(_EXTREMES[dtype], [1, -1]).ravel())
    return values


def _integers(rng, dtype, shape, fill):
    limits = np.iinfo(dtype)
    edges = np.array([limits.min, limits.min + 1, limits.max, limits.max - 1, limits.max // 2 + 1, 0, 31, 32], dtype)
    if isinstance(fill, int):
        inside = np.floor(rng.random(shape) * fill).astype(np.int64).astype(dtype)
        outside = np.array([-1, -2, -fill, -fill - 1, fill, fill + 1, 2**31 - 1, -(2**31)], np.int64)
        # JAX wraps an index beyond int32 into it, and webjax does not: see docs/compatibility.md.
        outside = (outside % 2**31 if dtype == "uint32" else outside).astype(dtype)
        return np.where(rng.random(shape) < 0.25, _pick(rng, outside, shape), inside)
    if fill == "wide":
        return (rng.random((*shape, limits.bits // 8)) * 256).astype(np.uint8).view(dtype).reshape(shape)
    low = 1 if fill == "positive" else -3 if limits.min else 0
    values = np.asarray(np.floor(rng.random(shape) * (7 if fill == "whole" else 40)) + low).astype(dtype)
    return _sprinkle(rng, values, edges) if fill in ("special", "extreme") else values


def array(dtype, shape, fill, seed):
    """Host values and their dtype. A number as `fill` asks for indices into that many, a quarter of them outside."""
    rng = np.random.default_rng(seed)
    if dtype == "bool":
        values = rng.random(shape) < {"special": 0.02, "extreme": 0.98}.get(fill, 0.5)
    elif "int" in dtype:
        values = _integers(rng, dtype, shape, fill)
    elif "complex" in dtype:
        values = np.empty(shape, dtype)
        values.real, values.imag = (_floats(rng, values.real.dtype.name, shape, fill) for _ in range(2))
    else:
        values = np.asarray(_floats(rng, dtype, shape, fill)).astype("float32" if dtype == "bfloat16" else dtype)
        if dtype == "bfloat16":
            values = np.asarray(values.view(np.uint32) & np.uint32(0xFFFF0000)).view(np.float32)
    return np.asarray(values), dtype


def on_device(arguments):
    return [jnp.array(values, dtype) for values, dtype in arguments]


def on_host(x):
    """Pyodide's numpy has no bfloat16, so it becomes float32."""
    return np.array(x, np.float32 if x.dtype.name == "bfloat16" else None)


def show(f, arguments):
    for result in f(*on_device(arguments)):
        print(repr(result))


def _is_inexact(x):
    return jnp.issubdtype(x.dtype, jnp.inexact)


def _direction(x):
    pattern = (np.arange(x.size) * 3 % 7 - 2.5).reshape(x.shape)
    return jnp.asarray(pattern * (1 - 0.5j) if "complex" in x.dtype.name else pattern, x.dtype)


def _of_inexact(f, args):
    """`f` as a function of its inexact arguments, with its inexact results first and the others second."""
    places = [i for i, x in enumerate(args) if _is_inexact(x)]

    def restricted(*moving):
        replaced = dict(zip(places, moving))
        results = f(*[replaced.get(i, x) for i, x in enumerate(args)])
        return [y for y in results if _is_inexact(y)], [y for y in results if not _is_inexact(y)]

    return restricted, [args[i] for i in places]


def jvp(f):
    """The results, and their derivatives in a fixed direction."""

    def pushed(*args):
        restricted, moving = _of_inexact(f, args)
        results, tangents, others = jax.jvp(restricted, moving, list(map(_direction, moving)), has_aux=True)
        return [*results, *tangents, *others]

    return pushed


def grad(f):
    """The gradient of a fixed weighted sum of the results, and the first result."""

    def pulled(*args):
        restricted, moving = _of_inexact(f, args)

        def loss(moving):
            results, others = restricted(*moving)
            total = sum([(y * _direction(y)).real.astype(float).sum() for y in results], jnp.zeros(()))
            return total, [*results, *others][0]

        gradients, first = jax.grad(loss, has_aux=True)(moving)
        return [*gradients, first]

    return pulled
