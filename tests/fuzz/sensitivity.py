"""Monte Carlo arithmetic: evaluates real JAX's jaxpr again and again, each time with other legitimate roundings.

What moves from run to run is what floating point leaves open, be it through cancellation, overflow or a discontinuity.
An operation whose result is exact is never disturbed, so ties and whole numbers stay strictly comparable.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal

_ARITHMETIC = {"add": np.add, "add_any": np.add, "sub": np.subtract, "mul": np.multiply}
_ROUNDED = {**_ARITHMETIC, "div": np.divide, "sqrt": np.sqrt, "square": np.square}
"""Off by one ULP at most: a device may fuse them, or multiply by a reciprocal."""
_APPROXIMATE = {
    *(
        "exp",
        "exp2",
        "expm1",
        "log",
        "log1p",
        "logistic",
        "one_minus_square",
        "rsqrt",
        "cbrt",
        "pow",
        "integer_pow",
        "erf",
        "erfc",
    ),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
}
_APPROXIMATE_ULPS = 8
_SUMS = {
    *("reduce_sum", "cumsum", "dot_general", "conv_general_dilated", "reduce_window_sum", "scatter-add", "scatter_add"),
}
_PRODUCTS = {"reduce_prod", "cumprod", "scatter-mul", "scatter_mul"}
_EXTREMES = ("max", "min", "clamp")
"""Parts of the names of operations that may return either zero."""
_IN_NUMPY = {
    **{name: getattr(np, name) for name in ("abs", "floor", "ceil", "real", "imag")},
    **dict(zip(("eq", "ne", "lt", "le"), (np.equal, np.not_equal, np.less, np.less_equal))),
    **dict(zip(("gt", "ge", "and", "or"), (np.greater, np.greater_equal, np.bitwise_and, np.bitwise_or))),
    **dict(zip(("max", "min", "is_finite"), (np.maximum, np.minimum, np.isfinite))),
    **_ARITHMETIC,
    "neg": np.negative,
    "select_n": lambda which, *cases: np.choose(which.astype(int), cases),
    "reshape": lambda x, new_sizes, dimensions, **_: x.transpose(dimensions or range(x.ndim)).reshape(new_sizes),
    "squeeze": lambda x, dimensions: x.squeeze(tuple(dimensions)),
    "slice": lambda x, start_indices, limit_indices, strides: x[
        tuple(map(slice, start_indices, limit_indices, strides or [1] * x.ndim))
    ],
    "reduce_max": lambda x, axes, **_: x.max(tuple(axes)),
    "reduce_min": lambda x, axes, **_: x.min(tuple(axes)),
    "tile": lambda x, reps: np.tile(x, reps),
    "rev": lambda x, dimensions: np.flip(x, tuple(dimensions)),
    "concatenate": lambda *pieces, dimension: np.concatenate(pieces, dimension),
    "iota": lambda shape, dimension, **_: np.broadcast_to(np.indices(shape, sparse=True)[dimension], shape),
    "transpose": lambda x, permutation: x.transpose(permutation),
    "broadcast_in_dim": lambda x, shape, broadcast_dimensions, **_: np.broadcast_to(
        np.expand_dims(x, [d for d in range(len(shape)) if d not in broadcast_dimensions]), shape
    ),
}
"""Exact operations that are too simple to be worth a compilation."""


def _is_inexact(x):
    return isinstance(x, np.ndarray) and (x.dtype.kind in "fc" or x.dtype.name == "bfloat16")


def _wide(x):
    return x.astype(np.complex128 if x.dtype.kind == "c" else np.float64) if _is_inexact(x) else x


def _is_short(x):
    """Whether these are all small multiples of 1/16, whose sums are exact in any order."""
    x = x[np.isfinite(x)] * 16
    return np.array_equal(x, np.round(x))


def _ulp(x, info):
    return np.maximum(abs(x), float(info.tiny)) * float(info.eps)


def _has_zeros(*, padding, lhs_dilation, **_):
    """Whether a convolution pads or spreads its input. An infinite weight may meet those zeros, or skip them."""
    return np.max(padding, initial=0) > 0 or max(lhs_dilation, default=1) > 1


def _has_groups(*, feature_group_count, batch_group_count, **_):
    """XLA may run groups as one convolution with zeros between them, which carry a NaN from group to group."""
    return feature_group_count * batch_group_count > 1


def _bind(eqn, args, **changes):
    params = {**eqn.params, **{name: value for name, value in changes.items() if name in eqn.params}}
    results = eqn.primitive.bind(*args, **params)
    results = results if eqn.primitive.multiple_results else [results]
    return [x if jnp.issubdtype(x.dtype, jax.dtypes.prng_key) else np.asarray(x) for x in results]


def _bind_elementwise(eqn, args):
    """Pads the operands to one of a few lengths, so that compiled code is shared between programs."""
    args = np.broadcast_arrays(*args)
    size = args[0].size
    padded = [np.resize(x, 8 ** -(-size.bit_length() // 3)) for x in args]
    return _bind(eqn, padded)[0][:size].reshape(args[0].shape)


def _bind_wide(eqn, args):
    """The operation in 64 bits. A scatter carries a jaxpr for its own dtype, so it is made anew."""
    name = eqn.primitive.name
    if name == "reduce_sum":
        return np.asarray(args[0].sum(tuple(eqn.params["axes"])))
    if name == "dot_general" and args[0].dtype == args[1].dtype:
        (left_sum, right_sum), (left_batch, right_batch) = eqn.params["dimension_numbers"]
        left, right = list(range(args[0].ndim)), list(range(20, 20 + args[1].ndim))
        for own, paired in zip((*right_sum, *right_batch), (*left_sum, *left_batch)):
            right[own] = paired
        free = [axis for axis in left + right if (axis in left) != (axis in right)]
        return np.asarray(np.einsum(args[0], left, args[1], right, [*left_batch, *free], optimize=True))
    if name.startswith("scatter"):
        scatter = jax.lax.scatter_add if name.endswith("add") else jax.lax.scatter_mul
        return np.asarray(scatter(*args, eqn.params["dimension_numbers"], mode=eqn.params["mode"]))
    return _bind(eqn, args, preferred_element_type=None)[0]


class Perturbed:
    """One evaluation. Seed 0 adds no noise."""

    def __init__(self, seed, differentiated):
        self.noisy, self.rng, self.may_flush = seed > 0, np.random.default_rng(seed), seed % 2
        self.scattered = seed % 4 > 1
        self.negative_zeros = (0.5, 1, 0)[seed % 3]
        self.differentiated = differentiated
        """Libraries order the terms and factors of a derivative differently, so each step of JAX's counts for less."""

    def closed(self, jaxpr, args):
        with np.errstate(all="ignore"):
            return self.run(getattr(jaxpr, "jaxpr", jaxpr), getattr(jaxpr, "consts", ()), args)

    def run(self, jaxpr, consts, args):
        values = {**dict(zip(jaxpr.constvars, map(np.asarray, consts))), **dict(zip(jaxpr.invars, args))}

        def read(atom):
            return np.asarray(atom.val, atom.aval.dtype) if isinstance(atom, Literal) else values[atom]

        for eqn in jaxpr.eqns:
            values.update(zip(eqn.outvars, self.equation(eqn, list(map(read, eqn.invars)))))
        return list(map(read, jaxpr.outvars))

    def equation(self, eqn, args):
        name, params = eqn.primitive.name, eqn.params
        if name in ("scan", "while", "cond"):
            return getattr(self, f"run_{name}")(eqn, args, **params)
        if inner := params.get("jaxpr") or params.get("call_jaxpr"):
            return self.closed(inner, args)
        aval = eqn.outvars[0].aval if eqn.outvars else None
        if aval is None or not any(map(_is_inexact, args)) or not aval.size:
            return self.exact(eqn, args)
        is_complex = any(x.dtype.kind == "c" for x in args)
        if name in _ROUNDED or name in _APPROXIMATE or (name == "abs" and is_complex):
            return [self.elementwise(eqn, args, aval.dtype, is_complex)]
        if name in _SUMS or name in _PRODUCTS:
            return [self.combined(eqn, args, aval.dtype)]
        if name in ("bitcast_convert_type", "top_k"):
            # Both see the sign and the payload of a NaN, which no operation promises.
            bits = self.rng.choice([np.nan, -np.nan], args[0].shape).astype(args[0].dtype)
            args = [np.where(np.isnan(args[0]), self.other_payloads(bits), args[0])]
        if name == "convert_element_type" and aval.dtype.itemsize == 2 and _is_inexact(np.empty(0, aval.dtype)):
            # A library may keep more precision than a 16-bit float has, and XLA does by default.
            wide = _wide(args[0])
            error = np.where(wide.astype(aval.dtype) == wide, 0, _ulp(wide, jnp.finfo(aval.dtype)))
            return [self.rounded(wide, error, aval.dtype)]
        results = self.exact(eqn, args)
        if name == "select_and_scatter_add" and np.isnan(args[1]).any():
            # No element of a window with a NaN is its extremum, so any may take the gradient.
            return [self.rounded(_wide(results[0]), 0, aval.dtype, True)]
        if _is_inexact(results[0]) and (any(part in name for part in _EXTREMES) or name == "rem"):
            results[0] = self.either_zero(results[0])
        if _is_inexact(results[0]) and name in ("convert_element_type", "rem"):
            results[0] = self.flushed(results[0])
        return results

    def exact(self, eqn, args):
        name = eqn.primitive.name
        if name in _IN_NUMPY and all(isinstance(x, np.ndarray) for x in args):
            params = {} if isinstance(_IN_NUMPY[name], np.ufunc) else eqn.params
            return [np.asarray(_IN_NUMPY[name](*args, **params), eqn.outvars[0].aval.dtype)]
        if name == "convert_element_type" and not (_is_inexact(args[0]) and eqn.params["new_dtype"].kind in "iu"):
            return [args[0].astype(eqn.params["new_dtype"])]
        if name in ("convert_element_type", "sign", "rem") and args[0].size:
            return [_bind_elementwise(eqn, args)]
        return _bind(eqn, args)

    def other_payloads(self, nans):
        bits = nans.view(f"u{nans.itemsize}")
        return np.asarray(bits | self.rng.integers(0, 2 ** jnp.finfo(nans.dtype).nmant, bits.shape, bits.dtype)).view(
            nans.dtype
        )

    def either_zero(self, x):
        if not self.noisy:
            return x
        if x.dtype.kind == "c":
            both = self.either_zero(np.stack([x.real, x.imag], -1))
            return np.ascontiguousarray(both).view(x.dtype)[..., 0]
        return np.where((x == 0) & (np.signbit(x) != (self.rng.random(x.shape) < self.negative_zeros)), -x, x)

    def flushed(self, x):
        """Any device may flush subnormal numbers, as XLA does. float16 computes in float32, and keeps its own."""
        if not self.may_flush or x.dtype == np.float16 or self.rng.random() < 0.5:
            return x
        return np.where(abs(x) < jnp.finfo(x.dtype).tiny, x * x.dtype.type(0), x)

    def rounded(self, wide, error, dtype, unspecified=False):
        """`wide`, moved by up to `error`, as `dtype`. Where it is `unspecified`, it could be anything."""
        if self.noisy:
            # The ends of the range are the likeliest to cross a discontinuity.
            noise = np.clip(self.rng.uniform(-2, 2, (2, *wide.shape)), -1, 1) * error
            moved = wide + (noise[0] + 1j * noise[1] if wide.dtype.kind == "c" else noise[0])
            # Where terms cancel to within their error, they may also cancel exactly.
            moved = np.where((abs(wide) <= error) & (self.rng.random(wide.shape) < 0.25), 0, moved)
            wide = np.where((error > 0) & np.isfinite(moved), moved, wide)
            if np.any(unspecified):
                anything = self.rng.choice([np.nan, np.inf, -np.inf, 0, 1, -1], (2, *wide.shape * self.scattered))
                if wide.dtype.kind == "c":
                    anything = [np.stack(list(anything), -1).view(complex)[..., 0]]
                wide = np.where(unspecified, anything[0], wide)
        return self.flushed(np.asarray(wide).astype(dtype))

    def elementwise(self, eqn, args, dtype, is_complex):
        name, info, wide_args = eqn.primitive.name, jnp.finfo(dtype), list(map(_wide, args))
        # XLA's exp2 is inexact in every precision.
        in_numpy = np.exp2 if name == "exp2" else _ROUNDED.get(name)
        wide = np.asarray(in_numpy(*wide_args)) if in_numpy else _bind_elementwise(eqn, wide_args)
        ulps = 1 if info.bits == 16 or (name in _ROUNDED and not is_complex) else _APPROXIMATE_ULPS
        exact = wide.astype(dtype) == wide if info.bits < 64 else wide * 256 == np.round(wide * 256)
        error = np.where(exact & (abs(wide) < 2**40), 0, ulps * _ulp(wide, info))
        is_sum = name in ("add", "add_any", "sub")
        if is_sum and self.differentiated and (info.bits == 16 or not all(map(_is_short, wide_args))):
            error = np.where((wide_args[0] == 0) | (wide_args[1] == 0), 0, _ulp(sum(map(abs, wide_args)), info))
        if not is_complex or is_sum:
            # A fused product does not overflow, and neither may another formula for a derivative.
            lost = (
                np.isfinite(wide) & (abs(wide) > float(info.max)) & (self.differentiated or name in ("mul", "square"))
            )
            if self.differentiated and name == "integer_pow":
                lost |= (wide != 0) & (abs(wide) < float(info.tiny))
            return self.rounded(wide, error, dtype, lost)
        # No standard fixes complex results with infinite parts, and the usual formulas square the magnitudes.
        sizes = [abs(x) for x in (*wide_args, wide)]
        extreme = sum(~(x < float(info.max) ** 0.5) | ((x > 0) & (x < float(info.tiny) ** 0.5)) for x in sizes)
        if name in ("log", "log1p"):
            error = error + ulps * float(info.eps)
        return self.either_zero(self.rounded(wide, error, dtype, extreme > 0))

    def combined(self, eqn, args, dtype):
        """A sum or a product of many terms, in any order, with any error that sqrt(terms) roundings explain."""
        name, info, wide_args = eqn.primitive.name, jnp.finfo(dtype), list(map(_wide, args))

        def of(change):
            return abs(_bind_wide(eqn, [change(x).astype(x.dtype) if _is_inexact(x) else x for x in wide_args]))

        wide = _bind_wide(eqn, wide_args)
        if not self.noisy:
            return self.rounded(wide, 0, dtype)
        if name in _SUMS:
            size, terms = of(lambda x: np.where(np.isfinite(x), abs(x), 0)), of(np.ones_like)
            unspecified = size > float(info.max)
        else:
            size, terms = abs(wide), max(x.size for x in args) / (1 if name == "cumprod" else wide.size) + 1
            highest = of(lambda x: np.where(np.isfinite(x), np.maximum(abs(x), 1), 1))
            lowest = of(lambda x: np.where(abs(x) > 0, np.minimum(abs(x), 1), 1))
            unspecified = (highest > float(info.max)) | (lowest < float(info.tiny))
        error = size * float(info.eps) * (2 if info.bits == 16 else 1 + np.sqrt(terms))
        if name in _SUMS and all(_is_short(x) for x in wide_args):
            error = np.where(size * 256 * float(info.eps) < 1, 0, error)
        if name == "conv_general_dilated" and _has_zeros(**eqn.params) and not np.isfinite(wide_args[1]).all():
            unspecified = True
        if (
            name == "conv_general_dilated"
            and _has_groups(**eqn.params)
            and not all(np.isfinite(x).all() for x in wide_args)
        ):
            unspecified = True
        if wide.dtype.kind == "c":
            unspecified = unspecified | ~np.isfinite(wide)
        return self.either_zero(self.rounded(wide, error, dtype, unspecified))

    def run_cond(self, eqn, args, *, branches, **_):
        return self.closed(branches[int(args[0])], args[1:])

    def run_while(self, eqn, args, *, cond_jaxpr, body_jaxpr, cond_nconsts, body_nconsts, **_):
        carry = args[cond_nconsts + body_nconsts :]
        while (going := self.closed(cond_jaxpr, args[:cond_nconsts] + carry)[0]).any():
            new = self.closed(body_jaxpr, args[cond_nconsts : cond_nconsts + body_nconsts] + carry)
            carry = [np.where(going.T, x.T, old.T).T if going.ndim else x for x, old in zip(new, carry)]
        return carry

    def run_scan(self, eqn, args, *, jaxpr, length, reverse, **_):
        # What is scanned over, or stacked, has one axis more outside than inside.
        sliced = [x.ndim > aval.ndim for x, aval in zip(args, jaxpr.in_avals)]
        carried = sum(var.aval.ndim == aval.ndim for var, aval in zip(eqn.outvars, jaxpr.out_avals))
        fixed = sliced.count(False) - carried
        carry, stacks = (
            args[fixed : fixed + carried],
            [np.zeros(v.aval.shape, v.aval.dtype) for v in eqn.outvars[carried:]],
        )
        for i in range(length)[:: -1 if reverse else 1]:
            results = self.closed(jaxpr, [*args[:fixed], *carry, *[x[i, ...] for x in args[fixed + carried :]]])
            carry = results[:carried]
            for stack, y in zip(stacks, results[carried:]):
                stack[i] = y
        return [*carry, *stacks]
