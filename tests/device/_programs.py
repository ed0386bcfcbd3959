"""Random programs of views, elementwise work, reductions and contractions, on whole numbers for exact results."""

import random

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

SIZES = (1, 2, 3, 4, 5, 8, 12, 17, 32, 33, 64)


def whole_numbers(seed, shape):
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(np.float32)


def _reshape(rng, x, others):
    shape, left = [], x.size
    for _ in range(rng.randrange(3)):
        shape.append(rng.choice([d for d in range(1, 65) if left % d == 0]))
        left //= shape[-1]
    return x.reshape(*shape, left)


def _slice(rng, x, others):
    return x[tuple(slice(rng.randrange(n // 2 + 1), None, rng.choice((1, 1, 2, -1, 3))) for n in x.shape)]


def _pad(rng, x, others):
    return lax.pad(
        x, 2.0, [(rng.choice((0, 0, 1, 4, -(n > 2))), rng.choice((0, 1, 3)), rng.choice((0, 0, 0, 1))) for n in x.shape]
    )


def _partner(rng, x, others):
    same_size = [y for y in others if y.size == x.size]
    return rng.choice(same_size).reshape(x.shape)


def _reduce(rng, x, others):
    axes = tuple(rng.sample(range(x.ndim), rng.randint(1, x.ndim)))
    reduced = rng.choice((jnp.sum, jnp.max, jnp.min))(x, axes, keepdims=True) % 5
    return x - reduced if rng.random() < 0.6 else reduced


def _contract(rng, x, others):
    axis = rng.randrange(x.ndim)
    weights = whole_numbers(rng.randrange(99), (rng.choice(SIZES), x.shape[axis]))
    return (
        jnp.tensordot(x, weights, (axis, 1)) if rng.random() < 0.5 else jnp.tensordot(weights, x, (1, axis))
    ) % 7 - 3


def _index(rng, x, others):
    ids = (_partner(rng, x, others).ravel()[: rng.choice(SIZES)] * 2).astype(int)
    return x[ids] if rng.random() < 0.5 else x.at[ids].add(x[ids])


def _window(rng, x, others):
    starts = [rng.choice(others).ravel()[0].astype(int) for _ in x.shape]
    piece = lax.dynamic_slice(x, starts, [rng.randint(1, n) for n in x.shape])
    return piece if rng.random() < 0.5 else lax.dynamic_update_slice(x, -piece, starts[::-1])


def _narrow(rng, x, others):
    dtype = rng.choice(("int8", "int16", "float16", "bfloat16", "bool"))
    return x % 2 + (lax.stop_gradient(x).astype(dtype) * 3).astype("float32") % 4


def _loop(rng, x, others):
    y, length = _partner(rng, x, others), rng.randint(2, 3)
    return sum(lax.fori_loop(0, length, lambda i, c: (c[1], (c[0] + c[1].max(0) + i) % 5), (x, y)))


STEPS = (
    _reshape,
    _slice,
    _pad,
    _reduce,
    _reduce,
    _contract,
    _index,
    _window,
    _loop,
    lambda rng, x, others: x.transpose(rng.sample(range(x.ndim), x.ndim)),
    lambda rng, x, others: (x * _partner(rng, x, others) + 1) % 5,
    lambda rng, x, others: jnp.where(x > 0, _partner(rng, x, others), -x),
    lambda rng, x, others: jnp.concatenate([x, _partner(rng, x, others)] * rng.choice((1, 3)), rng.randrange(x.ndim)),
    _narrow,
    lambda rng, x, others: x.cumsum(rng.randrange(x.ndim)) % 6,
    lambda rng, x, others: jnp.sort(x, rng.randrange(x.ndim)),
)


def random_program(seed):
    """A function and its arguments."""
    sizes = random.Random(seed)
    args = [whole_numbers(seed + i, [sizes.choice(SIZES) for _ in range(sizes.randint(1, 3))]) for i in range(2)]

    def program(*inputs):
        rng, values = random.Random(seed), list(inputs)
        for _ in range(rng.randint(3, 10)):
            x = values[-1] if rng.random() < 0.7 else rng.choice(values)
            result = rng.choice(STEPS)(rng, x, values)
            if 0 < result.size <= 100_000 and result.ndim:
                values.append(result)
        return values[-1], rng.choice(values), rng.choice(values)

    return program, args


def assert_same_as_numpy_device(function, args, label, rtol=0.0):
    cpu = jax.devices("numpy")[0]
    with jax.default_device(cpu):
        expected = jax.jit(function)(*jax.device_put(args, cpu))
    for got, wanted in zip(jax.tree.leaves(jax.jit(function)(*args)), jax.tree.leaves(expected), strict=True):
        assert got.devices() != wanted.devices()
        np.testing.assert_allclose(np.asarray(got), np.asarray(wanted), rtol, rtol, err_msg=str(label))
