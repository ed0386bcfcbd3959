"""Convolution in any number of dimensions.

Every rule first views its operands in one grouped layout, where layouts and both kinds of group disappear:
inputs are [group, batch, channel, *space], kernels [group, out, channel, *space], results [group, batch, out, *space].
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from webjax import primitives as ops
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.avals import Shape, ShapedArray
from webjax.core.dtypes import DTypeLike
from webjax.core.primitive import Primitive
from webjax.core.sharding import check_sharding
from webjax.core.tangents import is_undefined_primal
from webjax.primitives.contraction import PrecisionLike, contract_as
from webjax.primitives.helpers import (
    BatchAxis,
    check_same_dtype,
    inverse_permutation,
    move_axis,
    shape_of,
)
from webjax.primitives.views import dilated, ints
from webjax.primitives.windows import Padding, Window, padtype_to_pads


class ConvDimensionNumbers(NamedTuple):
    """Axis numbers: (batch, feature, *space) of the input and the result, and (out, in, *space) of the kernel."""

    lhs_spec: Sequence[int]
    rhs_spec: Sequence[int]
    out_spec: Sequence[int]


ConvGeneralDilatedDimensionNumbers = tuple[str, str, str] | ConvDimensionNumbers | None


def conv_general_permutations(dimension_numbers: Sequence[str]) -> tuple[Shape, ...]:
    """Turns layouts such as ("NHWC", "HWIO", "NHWC") into axis numbers. Space follows the kernel's order."""
    space = [letter for letter in dimension_numbers[1] if letter not in "OI"]
    orders = [[*roles, *space] for roles in ("NC", "OI", "NC")]
    for layout, order in zip(dimension_numbers, orders, strict=True):
        if sorted(layout) != sorted(order) or len(set(layout)) != len(layout):
            raise TypeError(f"convolution: layout {layout!r} must hold each of {''.join(order)} once.")
    return tuple(tuple(map(layout.index, order)) for layout, order in zip(dimension_numbers, orders, strict=True))


def conv_dimension_numbers(
    lhs_shape: Sequence[int], rhs_shape: Sequence[int], dimension_numbers: Any
) -> ConvDimensionNumbers:
    """`dimension_numbers` in any accepted form as a `ConvDimensionNumbers`."""
    if len(lhs_shape) != len(rhs_shape):
        raise TypeError(
            f"convolution: the input and the kernel need the same rank, got {tuple(lhs_shape)} and {tuple(rhs_shape)}."
        )
    if dimension_numbers is None:
        return ConvDimensionNumbers(*[tuple(range(len(lhs_shape)))] * 3)
    if len(dimension_numbers) != 3 or any(len(layout) != len(lhs_shape) for layout in dimension_numbers):
        raise TypeError(
            f"convolution: dimension_numbers needs three layouts of {len(lhs_shape)} axes, got {dimension_numbers}."
        )
    if all(isinstance(layout, str) for layout in dimension_numbers):
        return ConvDimensionNumbers(*conv_general_permutations(dimension_numbers))
    return ConvDimensionNumbers(*map(ints, dimension_numbers))


class _Conv(NamedTuple):
    """The primitive's parameters."""

    window_strides: Shape
    padding: Padding
    lhs_dilation: Shape
    rhs_dilation: Shape
    dimension_numbers: ConvDimensionNumbers
    feature_group_count: int
    batch_group_count: int

    @property
    def group_axes(self) -> tuple[int, int, int]:
        """For the input, kernel and result, which of the first two canonical axes the groups divide."""
        return (0 if self.batch_group_count > 1 else 1), 0, 1

    def grouped(self, x: ArrayLike, role: int, lead: int = 0) -> Array:
        """Views the input (role 0), kernel (1) or result (2) in the grouped layout, behind `lead` other axes."""
        x = ops.transpose(x, [*range(lead), *[lead + axis for axis in self.dimension_numbers[role]]])
        axis, groups = lead + self.group_axes[role], self.feature_group_count * self.batch_group_count
        x = ops.reshape(x, (*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :]))
        return move_axis(x, axis, lead)

    def ungrouped(self, x: Array, role: int, lead: int = 0) -> Array:
        axis = lead + self.group_axes[role]
        x = _merge(move_axis(x, lead, axis), axis)
        return ops.transpose(x, [*range(lead), *[lead + a for a in inverse_permutation(self.dimension_numbers[role])]])

    def on_grouped(self, x: Array, kernel: Array) -> Array:
        """Convolves operands that are in the grouped layout, with these strides, padding and dilations."""
        layout = ConvDimensionNumbers(*[tuple(range(x.ndim - 1))] * 3)
        plain = self._replace(dimension_numbers=layout, feature_group_count=x.shape[0], batch_group_count=1)
        return plain.grouped(
            conv_general_dilated_p.bind(plain.ungrouped(x, 0), plain.ungrouped(kernel, 1), **plain._asdict()), 2
        )


def _merge(x: Array, axis: int) -> Array:
    return ops.reshape(x, (*x.shape[:axis], math.prod(x.shape[axis : axis + 2]), *x.shape[axis + 2 :]))


def _conv_type(lhs: ShapedArray, rhs: ShapedArray, **params: Any) -> ShapedArray:
    conv = _Conv(**params)
    check_same_dtype("conv_general_dilated", lhs, rhs)
    batch, channels, *space = (lhs.shape[axis] for axis in conv.dimension_numbers.lhs_spec)
    outs, kernel_channels, *window = (rhs.shape[axis] for axis in conv.dimension_numbers.rhs_spec)
    features, batches = conv.feature_group_count, conv.batch_group_count
    steps = (conv.window_strides, conv.lhs_dilation, conv.rhs_dilation)
    problem = None
    if any(len(part) != len(space) for part in (*steps, conv.padding)) or min((1, *sum(steps, ()))) < 1:
        problem = f"strides, padding and dilations need {len(space)} entries, and steps must be positive"
    elif min(features, batches) != 1:
        problem = "group counts must be positive, and only one of them above 1"
    elif channels != kernel_channels * features:
        problem = f"the input's {channels} features must be the kernel's {kernel_channels} times {features} groups"
    elif outs % (features * batches) or batch % batches:
        problem = "the group count must divide the kernel's output features, and batch_group_count the batch"
    if problem:
        raise ValueError(f"conv_general_dilated of {lhs} with {rhs}: {problem}.")
    geometry = Window(tuple(window), conv.window_strides, conv.padding, conv.lhs_dilation, conv.rhs_dilation)
    shape = (batch // batches, outs, *geometry.result_shape(tuple(space)))
    return ShapedArray(
        [shape[i] for i in inverse_permutation(conv.dimension_numbers.out_spec)],
        lhs.dtype,
        lhs.weak_type and rhs.weak_type,
    )


conv_general_dilated_p = Primitive("conv_general_dilated", _conv_type)
conv_general_dilated_p.def_partials(
    lambda g, out, x, kernel, **params: conv_general_dilated_p.bind(g, kernel, **params),
    lambda g, out, x, kernel, **params: conv_general_dilated_p.bind(x, g, **params),
)


def conv_general_dilated(
    lhs: ArrayLike,
    rhs: ArrayLike,
    window_strides: Sequence[int],
    padding: str | Sequence[tuple[int, int]],
    lhs_dilation: Sequence[int] | None = None,
    rhs_dilation: Sequence[int] | None = None,
    dimension_numbers: ConvGeneralDilatedDimensionNumbers = None,
    feature_group_count: int = 1,
    batch_group_count: int = 1,
    precision: PrecisionLike = None,
    preferred_element_type: DTypeLike = None,
    out_sharding: Any = None,
) -> Array:
    """Correlates `lhs` with the kernel `rhs`. The default layouts are NCHW and OIHW."""
    check_sharding("conv_general_dilated", out_sharding)
    check_same_dtype("conv_general_dilated", get_aval(lhs), get_aval(rhs))
    numbers = conv_dimension_numbers(shape_of(lhs), shape_of(rhs), dimension_numbers)
    ones = (1,) * (len(numbers.lhs_spec) - 2)
    strides, lhs_gaps, rhs_gaps = (
        ones if part is None else ints(part) for part in (window_strides, lhs_dilation, rhs_dilation)
    )
    if isinstance(padding, str):
        if lhs_gaps != ones:
            raise ValueError(
                "conv_general_dilated: with lhs_dilation, give padding as (low, high) pairs, or use conv_transpose."
            )
        if not len(strides) == len(rhs_gaps) == len(ones):
            raise ValueError(f"conv_general_dilated: strides and dilations need {len(ones)} entries, got {strides}.")
        spans = [dilated(shape_of(rhs)[axis], gap) for axis, gap in zip(numbers.rhs_spec[2:], rhs_gaps, strict=True)]
        padding = padtype_to_pads([shape_of(lhs)[axis] for axis in numbers.lhs_spec[2:]], spans, strides, padding)
    try:
        pads = tuple((int(low), int(high)) for low, high in padding)
    except (TypeError, ValueError):
        raise ValueError(f"conv_general_dilated: padding is a string or (low, high) pairs, got {padding}.") from None
    params = _Conv(
        strides, pads, lhs_gaps, rhs_gaps, numbers, int(feature_group_count), int(batch_group_count)
    )._asdict()
    return contract_as(
        lambda x, y: conv_general_dilated_p.bind(x, y, **params), lhs, rhs, precision, preferred_element_type
    )


@conv_general_dilated_p.def_lowering
def _conv_lowering(lhs: Array, rhs: Array, **params: Any) -> Array:
    conv = _Conv(**params)
    x, kernel, ones = conv.grouped(lhs, 0), conv.grouped(rhs, 1), (1, 1, 1)
    window = Window(
        ones + kernel.shape[3:],
        ones + conv.window_strides,
        ((0, 0),) * 3 + conv.padding,
        ones + conv.lhs_dilation,
        ones + conv.rhs_dilation,
    )
    return conv.ungrouped(_correlate(x, kernel, window), 2)


def _correlate(x: Array, kernel: Array, window: Window) -> Array:
    """A contraction with the windows of the input. They are a view, so they are never stored."""
    rank = x.ndim
    for axis in range(3, rank):
        plain = window.window_strides[axis] == window.window_dilation[axis] == 1
        if plain and min(window.base_dilation[axis], kernel.shape[axis]) > 1 and all(window.result_shape(x.shape)):
            return _correlate_by_phase(x, kernel, window, axis)
    windows = ops.squeeze(window.of(x, ops.scalar_like(x, 0)), range(rank, rank + 3))
    result = ops.dot_general(windows, kernel, (((2, *range(rank, windows.ndim)), range(2, rank)), ((0,), (0,))))
    return move_axis(result, -1, 2)


def _correlate_by_phase(x: Array, kernel: Array, window: Window, axis: int) -> Array:
    """Skips the zeros that dilate the input along `axis`, as in the gradient of a strided convolution.

    With a dilation of d, each output meets only every d-th tap. So the d phases of the kernel become more output
    features of a convolution with no dilation, and are then interleaved.
    """

    def at_axis(items: Sequence[Any], *new: Any) -> tuple[Any, ...]:
        return (*items[:axis], *new, *items[axis + 1 :])

    phases, size, count = window.base_dilation[axis], kernel.shape[axis], window.result_shape(x.shape)[axis]
    taps, outs = -(-size // phases), kernel.shape[1]
    kernel = ops.pad(kernel, ops.scalar_like(x, 0), at_axis([(0, 0, 0)] * x.ndim, (0, taps * phases - size, 0)))
    kernel = ops.rev(ops.reshape(kernel, at_axis(kernel.shape, taps, phases)), [axis + 1])
    first, skipped = divmod(phases - 1 - window.padding[axis][0], phases)

    def of_phases(start: int, stop: int, taps: int) -> Array:
        inner = window._replace(
            window_dimensions=at_axis(window.window_dimensions, taps),
            padding=at_axis(window.padding, (-first, first + (skipped + count - 1) // phases + taps - x.shape[axis])),
            base_dilation=at_axis(window.base_dilation, 1),
        )
        own = ops.slice_in_dim(ops.slice_in_dim(kernel, 0, taps, axis=axis), start, stop, axis=axis + 1)
        result = _correlate(x, _merge(move_axis(own, axis + 1, 1), 1), inner)
        return ops.reshape(result, (*result.shape[:2], stop - start, outs, *result.shape[3:]))

    # Some phases have one tap less. A zero in its place would spread a NaN of the input to outputs that never meet it.
    short = taps * phases - size
    result = of_phases(short, phases, taps)
    if short and taps > 1:
        result = ops.concatenate([of_phases(0, short, taps - 1), result], 2)
    elif short:
        result = ops.pad(result, ops.scalar_like(x, 0), [(short * (d == 2), 0, 0) for d in range(result.ndim)])
    return ops.slice_in_dim(_merge(move_axis(result, 2, axis + 1), axis), skipped, skipped + count, axis=axis)


@conv_general_dilated_p.def_transpose
def _conv_transpose(cotangent: Array, lhs: Any, rhs: Any, **params: Any) -> list[Array | None]:
    conv = _Conv(**params)
    spans_in, spans_kernel, spans_out = (
        [dilated(shape_of(x)[axis], gap) for axis, gap in zip(spec[2:], gaps, strict=True)]
        for x, spec, gaps in zip(
            (lhs, rhs, cotangent),
            conv.dimension_numbers,
            (conv.lhs_dilation, conv.rhs_dilation, conv.window_strides),
            strict=True,
        )
    )
    extents = list(zip((low for low, _ in conv.padding), spans_in, spans_kernel, spans_out, strict=True))
    grouped = conv.grouped(cotangent, 2)
    if is_undefined_primal(lhs):
        padding = tuple((kernel - 1 - low, size + low - out) for low, size, kernel, out in extents)
        back = conv._replace(window_strides=conv.lhs_dilation, padding=padding, lhs_dilation=conv.window_strides)
        flipped = ops.rev(move_axis(conv.grouped(rhs, 1), 1, 2), range(3, grouped.ndim))
        return [conv.ungrouped(back.on_grouped(grouped, flipped), 0), None]
    padding = tuple((low, out + kernel - 1 - size - low) for low, size, kernel, out in extents)
    back = conv._replace(window_strides=conv.rhs_dilation, padding=padding, rhs_dilation=conv.window_strides)
    result = back.on_grouped(move_axis(conv.grouped(lhs, 0), 1, 2), move_axis(grouped, 1, 2))
    return [None, conv.ungrouped(move_axis(result, 1, 2), 1)]


@conv_general_dilated_p.def_batching
def _conv_batching(args: Any, axes: Sequence[BatchAxis], **params: Any) -> tuple[Array, int]:
    """Folds the mapped axis into the groups if both operands have it, else into the batch or the output features."""
    conv = _Conv(**params)
    both, size = None not in axes, ops.batch_size(args, axes)

    if not size:
        avals = [
            get_aval(x).update(shape=[n for d, n in enumerate(shape_of(x)) if d != axis])
            for x, axis in zip(args, axes, strict=True)
        ]
        return ops.broadcast(ops.filled(_conv_type(*avals, **params), 0), [0]), 0

    def fold(role: int) -> Array:
        axis = axes[role]
        if axis is None:
            return conv.grouped(args[role], role)
        x = conv.grouped(move_axis(args[role], axis, 0), role, lead=1)
        return _merge(x, 0) if both else _merge(move_axis(x, 0, 1), 1)

    result = conv.on_grouped(fold(0), fold(1))
    axis = 0 if both else 1 if axes[0] is not None else 2
    result = ops.reshape(result, (*result.shape[:axis], size, result.shape[axis] // size, *result.shape[axis + 1 :]))
    return conv.ungrouped(move_axis(result, axis, 0), 2, lead=1), 0
