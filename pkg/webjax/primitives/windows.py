"""Sliding windows, and pooling over them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.avals import Shape, ShapedArray
from webjax.core.primitive import Primitive
from webjax.primitives.elementwise import ANY, NUMBER
from webjax.primitives.helpers import check_kind, insert_at, move_axis, scalar_like, shape_of
from webjax.primitives.views import dilated, ints

Padding = tuple[tuple[int, int], ...]
AxisMap = tuple[tuple[int, tuple[tuple[int, int], ...]], ...]

strided_view_p = Primitive("strided_view", lambda x, *, shape, axis_map: x.update(shape=shape))
"""For lowerings only. Each operand axis has `(offset, ((result axis, step), ...))`, and is read at their sum."""


def padtype_to_pads(
    in_shape: Sequence[int], window_shape: Sequence[int], window_strides: Sequence[int], padding: str
) -> list[tuple[int, int]]:
    """The `(low, high)` of each axis for VALID, SAME or SAME_LOWER padding."""
    mode = padding.upper()
    if mode not in ("VALID", "SAME", "SAME_LOWER"):
        raise RuntimeError(f"Unknown padding {padding!r}. Use 'VALID', 'SAME', 'SAME_LOWER' or (low, high) pairs.")
    pads = []
    for size, window, stride in zip(in_shape, window_shape, window_strides, strict=True):
        total = 0 if mode == "VALID" else max((-(-size // stride) - 1) * stride + window - size, 0)
        low = total // 2 if mode == "SAME" else total - total // 2
        pads.append((low, total - low))
    return pads


def window_count(size: int, window: int, stride: int, dilation: int) -> int:
    return max((size - dilated(window, dilation)) // stride + 1, 0)


def _sliding_windows_type(x: ShapedArray, *, sizes: Shape, strides: Shape, dilations: Shape) -> ShapedArray:
    return x.update(shape=(*map(window_count, x.shape, sizes, strides, dilations), *sizes))


sliding_windows_p = Primitive("sliding_windows", _sliding_windows_type)


def sliding_windows(x: ArrayLike, sizes: Sequence[int], strides: Sequence[int], dilations: Sequence[int]) -> Array:
    """Every window of `x`: the first half of the result's axes choose the window, the second the place in it."""
    return sliding_windows_p.bind(x, sizes=tuple(sizes), strides=tuple(strides), dilations=tuple(dilations))


@sliding_windows_p.def_lowering
def _sliding_windows_lowering(x: Array, *, sizes: Shape, strides: Shape, dilations: Shape) -> Array:
    shape = _sliding_windows_type(x.aval, sizes=sizes, strides=strides, dilations=dilations).shape
    axis_map = tuple((0, ((d, strides[d]), (x.ndim + d, dilations[d]))) for d in range(x.ndim))
    return strided_view_p.bind(x, shape=shape, axis_map=axis_map)


@sliding_windows_p.def_batching
def _sliding_windows_batching(
    args: Any, axes: Any, *, sizes: Shape, strides: Shape, dilations: Shape
) -> tuple[Array, int]:
    windows = sliding_windows(move_axis(args[0], axes[0], 0), (1, *sizes), (1, *strides), (1, *dilations))
    return ops.squeeze(windows, [len(sizes) + 1]), 0


@sliding_windows_p.def_linear
def _sliding_windows_transpose(
    cotangent: Array, x: Any, *, sizes: Shape, strides: Shape, dilations: Shape
) -> list[Array]:
    return [overlap_add_p.bind(cotangent, shape=x.aval.shape, strides=strides, dilations=dilations)]


overlap_add_p = Primitive("overlap_add", lambda windows, *, shape, **_: windows.update(shape=shape))
"""Puts windows back where they came from, adding where they overlap."""


@overlap_add_p.def_linear
def _overlap_add_transpose(
    cotangent: Array, windows: Any, *, shape: Shape, strides: Shape, dilations: Shape
) -> list[Array]:
    return [sliding_windows(cotangent, windows.aval.shape[len(shape) :], strides, dilations)]


@overlap_add_p.def_batching
def _overlap_add_batching(args: Any, axes: Any, *, shape: Shape, strides: Shape, dilations: Shape) -> tuple[Array, int]:
    windows = ops.expand_dims(move_axis(args[0], axes[0], 0), [len(shape) + 1])
    return overlap_add_p.bind(
        windows, shape=(windows.shape[0], *shape), strides=(1, *strides), dilations=(1, *dilations)
    ), 0


@overlap_add_p.def_lowering
def _overlap_add_lowering(windows: Array, *, shape: Shape, strides: Shape, dilations: Shape) -> Array:
    rank = len(shape)
    counts, sizes = windows.shape[:rank], windows.shape[rank:]
    spans = list(map(dilated, sizes, dilations))
    untouched = [(0, 0, 0)] * rank
    if all(span <= stride for span, stride in zip(spans, strides, strict=True)):
        # Windows that do not overlap tile the result, which is a mere view.
        tiles = ops.pad(windows, 0, untouched + [(0, strides[d] - spans[d], dilations[d] - 1) for d in range(rank)])
        tiled = ops.reshape(
            tiles,
            [n * s for n, s in zip(counts, strides, strict=True)],
            [a for d in range(rank) for a in (d, rank + d)],
        )
        return ops.pad(tiled, 0, [(0, size - got, 0) for size, got in zip(shape, tiled.shape, strict=True)])
    # With the windows spread out to their starts, element p takes place k of the window at p - k * dilation.
    config = [(spans[d] - 1, shape[d] - dilated(counts[d], strides[d]), strides[d] - 1) for d in range(rank)]
    starts = tuple((spans[d] - 1, ((d, 1), (rank + d, -dilations[d]))) for d in range(rank))
    places = tuple((0, ((rank + d, 1),)) for d in range(rank))
    terms = strided_view_p.bind(
        ops.pad(windows, 0, config + untouched), shape=(*shape, *sizes), axis_map=starts + places
    )
    return ops.reduce_sum(terms, range(rank, 2 * rank))


class Window(NamedTuple):
    """The geometry of `reduce_window`, one entry for each axis."""

    window_dimensions: Shape
    window_strides: Shape
    padding: Padding
    base_dilation: Shape
    window_dilation: Shape

    def of(self, x: ArrayLike, fill: ArrayLike) -> Array:
        """The windows of `x`, padded with the scalar `fill`."""
        config = [(low, high, gap - 1) for (low, high), gap in zip(self.padding, self.base_dilation, strict=True)]
        return sliding_windows(
            ops.pad(x, fill, config), self.window_dimensions, self.window_strides, self.window_dilation
        )

    def result_shape(self, shape: Shape) -> Shape:
        padded = [
            dilated(size, gap) + sum(pads)
            for size, gap, pads in zip(shape, self.base_dilation, self.padding, strict=True)
        ]
        return tuple(map(window_count, padded, self.window_dimensions, self.window_strides, self.window_dilation))


def make_window(
    shape: Shape,
    window_dimensions: Sequence[int],
    window_strides: Sequence[int] | None = None,
    padding: str | Sequence[Sequence[int]] = "VALID",
    base_dilation: Sequence[int] | None = None,
    window_dilation: Sequence[int] | None = None,
) -> Window:
    """Checks `reduce_window`'s arguments and fills in their defaults."""
    given = (window_dimensions, window_strides, base_dilation, window_dilation)
    sizes, strides, base, dilation = filled = [(1,) * len(shape) if part is None else ints(part) for part in given]
    if any(len(part) != len(shape) or min(part, default=1) < 1 for part in filled):
        raise TypeError(
            f"reduce_window: sizes, strides and dilations need a positive entry for each axis of {shape}, got {filled}."
        )
    if isinstance(padding, str):
        padding = padtype_to_pads(shape, list(map(dilated, sizes, dilation)), strides, padding)
    if len(padding) != len(shape):
        raise TypeError(f"reduce_window: padding needs a (low, high) for each axis of {shape}, got {padding}.")
    return Window(sizes, strides, tuple((int(low), int(high)) for low, high in padding), base, dilation)


def _pooling(name: str, kinds: str, reduce: Callable[..., Array], identity: Callable[[Any], Any]) -> Primitive:
    def abstract_eval(x: ShapedArray, **window: Any) -> ShapedArray:
        check_kind(name, x, kinds)
        return x.update(shape=Window(**window).result_shape(x.shape))

    primitive = Primitive(name, abstract_eval)
    primitive.def_lowering(
        lambda x, **window: reduce(Window(**window).of(x, scalar_like(x, identity(x.dtype))), range(x.ndim, 2 * x.ndim))
    )

    @primitive.def_batching
    def batching(args: Any, axes: Any, **window: Any) -> tuple[Array, int]:
        wider = {key: insert_at(value, axes[0], (0, 0) if key == "padding" else 1) for key, value in window.items()}
        return primitive.bind(args[0], **wider), axes[0]

    return primitive


def _extremum_pooling(name: str, reduce: Callable[..., Array], *, highest: bool) -> Primitive:
    primitive = _pooling(name, ANY, reduce, lambda dtype: dtypes.extreme(dtype, highest=not highest))

    def jvp(g: Array, result: Array, x: Array, **geometry: Any) -> Array:
        """The first extreme element of each window takes the whole derivative."""
        window, aval = Window(**geometry), get_aval(x)
        inner = range(aval.ndim, 2 * aval.ndim)
        windows = window.of(x, scalar_like(x, dtypes.extreme(aval.dtype, highest=not highest)))
        places = ops.reshape(
            ops.iota(dtypes.int32, math.prod(window.window_dimensions)), (1,) * aval.ndim + window.window_dimensions
        )
        first = ops.reduce_min(
            ops.where(ops.eq(windows, ops.expand_dims(result, inner)), places, places.size - 1), inner
        )
        return ops.reduce_sum(ops.where(ops.eq(places, ops.expand_dims(first, inner)), window.of(g, 0), 0), inner)

    primitive.def_partials(jvp)
    return primitive


reduce_window_sum_p = _pooling("reduce_window_sum", NUMBER, lambda *a: ops.reduce_sum(*a), lambda dtype: 0)
reduce_window_max_p = _extremum_pooling("reduce_window_max", lambda *a: ops.reduce_max(*a), highest=True)
reduce_window_min_p = _extremum_pooling("reduce_window_min", lambda *a: ops.reduce_min(*a), highest=False)


@reduce_window_sum_p.def_linear
def _sum_pooling_transpose(cotangent: Array, x: Any, **geometry: Any) -> list[Array]:
    window, shape = Window(**geometry), shape_of(cotangent)
    spans = list(map(dilated, x.aval.shape, window.base_dilation))
    padded = overlap_add_p.bind(
        ops.broadcast_in_dim(cotangent, (*shape, *window.window_dimensions), range(len(shape))),
        shape=tuple(span + sum(pads) for span, pads in zip(spans, window.padding, strict=True)),
        strides=window.window_strides,
        dilations=window.window_dilation,
    )
    trimmed = ops.pad(padded, 0, [(-low, -high, 0) for low, high in window.padding])
    return [ops.slice(trimmed, [0] * len(shape), spans, window.base_dilation)]
