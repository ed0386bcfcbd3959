"""Each primitive in numpy, with XLA's answers where numpy's differ. The caller converts results to the right dtype."""

from collections.abc import Callable
from typing import Any

import numpy as np

from webjax.core import dtypes, host

Values = np.ndarray


def _div(x: Values, y: Values) -> Values:
    if x.dtype.kind in "fc":
        return x / y
    safe = np.where(y == 0, 1, y).astype(x.dtype)
    return np.where(y == 0, ~np.zeros_like(x), (x - np.fmod(x, safe)) // safe)


def _rem(x: Values, y: Values) -> Values:
    return np.fmod(x, y) if x.dtype.kind == "f" else np.where(y == 0, x, np.fmod(x, y))


def _bits(x: Values) -> Values:
    return x.view(dtypes.unsigned_of(x.dtype))


def _shift_right_arithmetic(x: Values, y: Values) -> Values:
    signed = dtypes.signed_of(x.dtype)
    return np.asarray(x.view(signed) >> np.minimum(_bits(y), 8 * x.itemsize - 1).astype(signed)).view(x.dtype)


def _logical_shift(shift: Callable[..., Values]) -> Callable[[Values, Values], Values]:
    return lambda x, y: np.where(_bits(y) < 8 * x.itemsize, shift(_bits(x), _bits(y)), 0).view(x.dtype)


def _clz(x: Values) -> Values:
    smeared = _bits(x)
    for step in range((8 * x.itemsize - 1).bit_length()):
        smeared = smeared | (smeared >> (1 << step))
    return np.bitwise_count(~smeared)


def _convert(x: Values, *, new_dtype: Any, weak_type: bool) -> Values:
    if x.dtype.kind != "f" or not dtypes.is_integer(new_dtype):
        return x.astype(host.holder(new_dtype))
    limits, wide = np.iinfo(new_dtype), x.astype(np.float64)
    inside = np.where((wide > limits.min) & (wide < limits.max), wide, 0).astype(new_dtype)
    return np.where(
        wide >= limits.max, new_dtype.type(limits.max), np.where(wide <= limits.min, new_dtype.type(limits.min), inside)
    )


def _select_n(which: Values, *cases: Values) -> Values:
    result = np.where(which, cases[0], cases[0]) if len(cases) == 1 else cases[0]
    for i, case in enumerate(cases[1:], 1):
        result = np.where(which >= i, case, result)
    return result


def _iota(*, dtype: Any, shape: tuple[int, ...], dimension: int) -> Values:
    return _broadcast(
        np.arange(shape[dimension]).astype(host.holder(dtype)), shape=shape, broadcast_dimensions=(dimension,)
    )


def _broadcast(x: Values, *, shape: tuple[int, ...], broadcast_dimensions: tuple[int, ...]) -> Values:
    return np.broadcast_to(np.expand_dims(x, [d for d in range(len(shape)) if d not in broadcast_dimensions]), shape)


def _pad(x: Values, value: Values, *, padding_config: Any) -> Values:
    spans = [(size - 1) * (gap + 1) + 1 if size else 0 for size, (*_, gap) in zip(x.shape, padding_config, strict=True)]
    axes = [
        (max(low, 0), span, max(high, 0), gap + 1) for span, (low, high, gap) in zip(spans, padding_config, strict=True)
    ]
    result = np.full([low + span + high for low, span, high, _ in axes], value, x.dtype)
    result[tuple(slice(low, low + span, step) for low, span, _, step in axes)] = x
    return result[
        tuple(
            slice(max(-low, 0), size + min(high, 0))
            for size, (low, high, _) in zip(result.shape, padding_config, strict=True)
        )
    ]


def _strided_view(x: Values, *, shape: tuple[int, ...], axis_map: Any) -> Values:
    if 0 in shape:
        return np.empty(shape, x.dtype)
    strides = [0] * len(shape)
    for stride, (_, terms) in zip(x.strides, axis_map, strict=True):
        for axis, step in terms:
            strides[axis] += step * stride
    origin = np.asarray(x[tuple(slice(offset, None) for offset, _ in axis_map)])
    return np.lib.stride_tricks.as_strided(origin, shape, strides, writeable=False)


def _wide(x: Values) -> Values:
    """float16 accumulates in float32, as on the other devices."""
    return x.astype(np.float32) if x.dtype == np.float16 else x


def _accumulator(ufunc: np.ufunc, x: Values) -> Any:
    """Along most axes numpy adds one term after the other, which would cost a long float32 sum several digits."""
    return np.result_type(x, np.float64) if ufunc is np.add and x.dtype.kind in "fc" else _wide(x).dtype


def _reduce(ufunc: np.ufunc) -> Callable[..., Values]:
    return lambda x, *, axes: ufunc.reduce(x, axes, _accumulator(ufunc, x))


def _cumulative(ufunc: np.ufunc) -> Callable[..., Values]:
    def accumulate(x: Values, *, axis: int, reverse: bool) -> Values:
        flipped = (axis,) if reverse else ()
        return np.flip(ufunc.accumulate(np.flip(x, flipped), axis, _accumulator(ufunc, x)), flipped)

    return accumulate


def _dot_general(x: Values, y: Values, *, dimension_numbers: Any) -> Values:
    matrices, free = [], []
    for side, operand in enumerate((x, y)):
        summed, batch = (list(pair[side]) for pair in dimension_numbers)
        rest = [axis for axis in range(operand.ndim) if axis not in summed + batch]
        sizes = [[operand.shape[axis] for axis in group] for group in (batch, rest, summed)]
        matrices.append(
            _wide(operand).transpose(batch + rest + summed).reshape([int(np.prod(group)) for group in sizes])
        )
        free += sizes[1]
    return (matrices[0] @ matrices[1].swapaxes(1, 2)).reshape(sizes[0] + free)


def _window(x: Values, starts: Any, sizes: Any) -> tuple[slice, ...]:
    clamped = [min(max(int(start), 0), limit - size) for start, size, limit in zip(starts, sizes, x.shape, strict=True)]
    return tuple(slice(start, start + size) for start, size in zip(clamped, sizes, strict=True))


def _dynamic_update_slice(x: Values, update: Values, *starts: Values) -> Values:
    result = x.copy()
    result[_window(x, starts, update.shape)] = update
    return result


def _positions(x: Values, indices: Values, numbers: Any, shape: Any) -> tuple[list[Values], Values]:
    """The clamped position in `x` of each element of a gather of this shape, and whether its slice was in bounds."""
    window_dims, dropped, indexed, x_batch, index_batch = numbers
    grid = np.indices(shape, sparse=True)
    outer = [d for d in range(len(shape)) if d not in window_dims]
    window_of = dict(zip([d for d in range(x.ndim) if d not in (*dropped, *x_batch)], window_dims, strict=True))
    positions: list[Any] = [grid[window_of[d]] if d in window_of else 0 for d in range(x.ndim)]
    for d, paired in zip(x_batch, index_batch, strict=True):
        positions[d] = grid[outer[paired]]
    inside = np.ones(shape, bool)
    for entry, d in enumerate(indexed):
        start = np.expand_dims(indices[..., entry], list(window_dims)).astype(np.int64)
        clamped = np.clip(start, 0, x.shape[d] - (shape[window_of[d]] if d in window_of else 1))
        positions[d], inside = positions[d] + clamped, inside & (start == clamped)
    return [np.broadcast_to(position, shape).astype(np.intp) for position in positions], inside


def _gather(x: Values, indices: Values, *, dimension_numbers: Any, slice_sizes: Any, **_: Any) -> Values:
    dropped = (*dimension_numbers.collapsed_slice_dims, *dimension_numbers.operand_batching_dims)
    shape = list(indices.shape[:-1])
    for place, size in zip(
        dimension_numbers.offset_dims, [n for d, n in enumerate(slice_sizes) if d not in dropped], strict=True
    ):
        shape.insert(place, size)
    return np.broadcast_to(x[tuple(_positions(x, indices, dimension_numbers, shape)[0])], shape)


def _scatter(ufunc: np.ufunc | None) -> Callable[..., Values]:
    def scatter(x: Values, indices: Values, updates: Values, *, dimension_numbers: Any, **_: Any) -> Values:
        positions, inside = _positions(x, indices, dimension_numbers, updates.shape)
        flat = (
            np.ravel_multi_index([p[inside] for p in positions], x.shape) if x.ndim else np.zeros(inside.sum(), np.intp)
        )
        result = x.flatten()
        if ufunc is None:
            result[flat] = updates[inside]
        else:
            ufunc.at(result, flat, updates[inside])
        return result.reshape(x.shape)

    return scatter


def _complex(re: Values, im: Values) -> Values:
    result = np.empty(np.broadcast_shapes(re.shape, im.shape), dtypes.to_complex(re.dtype))
    result.real, result.imag = re, im
    return result


def _threefry2x32(key0: Values, key1: Values, x0: Values, x1: Values) -> list[Values]:
    keys = (key0, key1, key0 ^ key1 ^ np.uint32(0x1BD11BDA))
    x0, x1 = x0 + key0, x1 + key1
    for group in range(1, 6):
        for distance in (13, 15, 26, 6) if group % 2 else (17, 29, 16, 24):
            x0 = x0 + x1
            x1 = ((x1 << distance) | (x1 >> (32 - distance))) ^ x0
        x0, x1 = x0 + keys[group % 3], x1 + keys[(group + 1) % 3] + np.uint32(group)
    return [np.asarray(x0), np.asarray(x1)]


OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("exp", "exp2", "expm1", "log", "log1p", "sqrt", "sin", "cos", "tanh")},
    **{name: getattr(np, name) for name in ("abs", "floor", "ceil", "add", "real", "imag")},
    "neg": np.negative,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": _div,
    "rem": _rem,
    "max": np.maximum,
    "min": np.minimum,
    # With a scalar exponent of 0.5 numpy takes a square root, which differs at -inf and -0.0.
    "pow": lambda x, y: np.power(x, np.array(np.broadcast_to(y, np.broadcast_shapes(np.shape(x), np.shape(y))))),
    "atan2": np.arctan2,
    "rsqrt": lambda x: 1 / np.sqrt(_wide(x)),
    "round_even": np.rint,
    "complex": _complex,
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "is_finite": np.isfinite,
    "not": np.invert,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "shift_left": _logical_shift(np.left_shift),
    "shift_right_logical": _logical_shift(np.right_shift),
    "shift_right_arithmetic": _shift_right_arithmetic,
    "population_count": lambda x: np.bitwise_count(_bits(x)),
    "clz": _clz,
    "select_n": _select_n,
    "convert_element_type": _convert,
    "bitcast_convert_type": lambda x, old, new: host.from_bytes(host.to_bytes(x, old), new, x.shape),
    "optimization_barrier": lambda *args: args,
    "iota": _iota,
    "broadcast_in_dim": _broadcast,
    "reshape": lambda x, *, new_sizes: x.reshape(new_sizes),
    "transpose": lambda x, *, permutation: x.transpose(permutation),
    "rev": lambda x, *, dimensions: np.flip(x, dimensions),
    "slice": lambda x, *, start_indices, limit_indices, strides: x[
        tuple(map(slice, start_indices, limit_indices, strides))
    ],
    "pad": _pad,
    "concatenate": lambda *pieces, dimension: np.concatenate(pieces, dimension),
    "strided_view": _strided_view,
    "reduce_sum": _reduce(np.add),
    "reduce_prod": _reduce(np.multiply),
    "reduce_max": _reduce(np.maximum),
    "reduce_min": _reduce(np.minimum),
    "reduce_and": _reduce(np.bitwise_and),
    "reduce_or": _reduce(np.bitwise_or),
    "reduce_xor": _reduce(np.bitwise_xor),
    "cumsum": _cumulative(np.add),
    "cumprod": _cumulative(np.multiply),
    "cummax": _cumulative(np.maximum),
    "cummin": _cumulative(np.minimum),
    "dot_general": _dot_general,
    "dynamic_slice": lambda x, *starts, slice_sizes: x[_window(x, starts, slice_sizes)],
    "dynamic_update_slice": _dynamic_update_slice,
    "gather": _gather,
    "scatter": _scatter(None),
    "scatter_add": _scatter(np.add),
    "scatter_mul": _scatter(np.multiply),
    "scatter_min": _scatter(np.minimum),
    "scatter_max": _scatter(np.maximum),
    "stable_order": lambda keys: np.argsort(keys, kind="stable"),
    "key_pack": lambda first, second: first.astype(np.uint64) | (second.astype(np.uint64) << np.uint64(32)),
    "key_word": lambda keys, *, word: np.asarray(keys >> np.uint64(32 * word)).astype(np.uint32),
    "threefry2x32": _threefry2x32,
}
