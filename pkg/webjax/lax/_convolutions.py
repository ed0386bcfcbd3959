"""Special cases of `conv_general_dilated`, and the shapes that convolutions give."""

import math
from collections.abc import Sequence

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.avals import Shape
from webjax.core.dtypes import DTypeLike
from webjax.primitives import ConvGeneralDilatedDimensionNumbers as Layouts
from webjax.primitives import PrecisionLike
from webjax.transforms.fused import fused

__all__ = [
    "conv", "conv_general_dilated_local", "conv_general_dilated_patches", "conv_general_shape_tuple",
    "conv_shape_tuple", "conv_transpose", "conv_transpose_shape_tuple", "conv_with_general_padding",
]  # fmt: skip

Padding = str | Sequence[tuple[int, int]]


def conv(
    lhs: ArrayLike,
    rhs: ArrayLike,
    window_strides: Sequence[int],
    padding: Padding,
    precision: PrecisionLike = None,
    preferred_element_type: DTypeLike = None,
) -> Array:
    """Correlates an NCHW input with an OIHW kernel."""
    return conv_with_general_padding(lhs, rhs, window_strides, padding, None, None, precision, preferred_element_type)


def conv_with_general_padding(
    lhs: ArrayLike,
    rhs: ArrayLike,
    window_strides: Sequence[int],
    padding: Padding,
    lhs_dilation: Sequence[int] | None,
    rhs_dilation: Sequence[int] | None,
    precision: PrecisionLike = None,
    preferred_element_type: DTypeLike = None,
) -> Array:
    """`conv` with dilations."""
    geometry = window_strides, padding, lhs_dilation, rhs_dilation
    return ops.conv_general_dilated(
        lhs, rhs, *geometry, precision=precision, preferred_element_type=preferred_element_type
    )


def _transposed_padding(padding: str, span: int, stride: int) -> tuple[int, int]:
    """The padding that undoes the named padding of a forward convolution."""
    if padding == "VALID":
        return span - 1, max(span, stride) - 1
    if padding != "SAME":
        raise ValueError(f"conv_transpose: padding is 'SAME', 'VALID' or (low, high) pairs, got {padding!r}.")
    low = span - 1 - max(span - stride, 0) // 2
    return low, span + stride - 2 - low


@fused("lhs", "rhs")
def conv_transpose(
    lhs: ArrayLike,
    rhs: ArrayLike,
    strides: Sequence[int],
    padding: Padding,
    rhs_dilation: Sequence[int] | None = None,
    dimension_numbers: Layouts = None,
    transpose_kernel: bool = False,
    precision: PrecisionLike = None,
    preferred_element_type: DTypeLike = None,
    use_consistent_padding: bool = False,
) -> Array:
    """A convolution whose strides spread the input out. The default layouts are NHWC and HWIO.

    Pairs in `padding` pad this convolution, or with `use_consistent_padding` the one that it is the transpose of.
    """
    shape, rank = ops.shape_of(rhs), get_aval(lhs).ndim - 2
    if dimension_numbers is None:
        if not 0 <= rank <= 3:
            raise ValueError(f"conv_transpose: {get_aval(lhs)} has no default layout. Give dimension_numbers.")
        space = "HWD"[:rank]
        dimension_numbers = (f"N{space}C", f"{space}IO", f"N{space}C")
    numbers = ops.conv_dimension_numbers(ops.shape_of(lhs), shape, dimension_numbers)
    outs, ins, *axes = numbers.rhs_spec
    gaps = (1,) * rank if rhs_dilation is None else rhs_dilation
    if not len(strides) == len(gaps) == rank:
        raise ValueError(f"conv_transpose: strides and rhs_dilation need {rank} entries, got {strides} and {gaps}.")
    spans = [ops.dilated(shape[axis], gap) for axis, gap in zip(axes, gaps, strict=True)]
    if isinstance(padding, str):
        padding = [_transposed_padding(padding, span, stride) for span, stride in zip(spans, strides, strict=True)]
    elif use_consistent_padding:
        padding = [(span - 1 - low, span - 1 - high) for span, (low, high) in zip(spans, padding, strict=True)]
    if transpose_kernel:
        rhs, numbers = ops.rev(rhs, axes), numbers._replace(rhs_spec=(ins, outs, *axes))
    geometry = (1,) * rank, padding, strides, gaps, numbers
    return ops.conv_general_dilated(
        lhs, rhs, *geometry, precision=precision, preferred_element_type=preferred_element_type
    )


@fused("lhs")
def conv_general_dilated_patches(
    lhs: ArrayLike,
    filter_shape: Sequence[int],
    window_strides: Sequence[int],
    padding: Padding,
    lhs_dilation: Sequence[int] | None = None,
    rhs_dilation: Sequence[int] | None = None,
    dimension_numbers: Layouts = None,
    precision: PrecisionLike = None,
    preferred_element_type: DTypeLike = None,
) -> Array:
    """What a convolution would read for each output, as features in the order (channel, *place in the window)."""
    numbers = ops.conv_dimension_numbers(ops.shape_of(lhs), (1, 1, *filter_shape), dimension_numbers)
    x = ops.transpose(lhs, numbers.lhs_spec)
    if isinstance(padding, str) and lhs_dilation is not None and set(lhs_dilation) - {1}:
        raise ValueError("conv_general_dilated_patches: with lhs_dilation, give padding as (low, high) pairs.")
    strides, base, gaps = (None if s is None else (1, 1, *s) for s in (window_strides, lhs_dilation, rhs_dilation))
    pads = padding if isinstance(padding, str) else [(0, 0), (0, 0), *padding]
    windows = ops.make_window(x.shape, (1, 1, *filter_shape), strides, pads, base, gaps).of(x, ops.scalar_like(x, 0))
    shape = (x.shape[0], x.shape[1] * math.prod(filter_shape), *windows.shape[2 : x.ndim])
    patches = ops.reshape(windows, shape, (0, 1, *range(x.ndim, 2 * x.ndim), *range(2, x.ndim)))
    if preferred_element_type is not None:
        patches = ops.cast(patches, dtypes.user_dtype(preferred_element_type, "preferred_element_type"))
    return ops.transpose(patches, ops.inverse_permutation(numbers.out_spec))


@fused("lhs", "rhs")
def conv_general_dilated_local(
    lhs: ArrayLike,
    rhs: ArrayLike,
    window_strides: Sequence[int],
    padding: Padding,
    filter_shape: Sequence[int],
    lhs_dilation: Sequence[int] | None = None,
    rhs_dilation: Sequence[int] | None = None,
    dimension_numbers: Layouts = None,
    precision: PrecisionLike = None,
) -> Array:
    """A convolution with its own kernel at each output. The input axis of `rhs` runs over a whole patch."""
    numbers = ops.conv_dimension_numbers(ops.shape_of(lhs), ops.shape_of(rhs), dimension_numbers)
    patches = conv_general_dilated_patches(
        lhs, filter_shape, window_strides, padding, lhs_dilation, rhs_dilation, numbers
    )
    (batch, feature, *space), (_, ins, *kernel_space) = numbers.out_spec, numbers.rhs_spec
    result = ops.dot_general(patches, rhs, (((feature,), (ins,)), (space, kernel_space)), precision)
    return ops.transpose(result, ops.inverse_permutation([*space, batch, feature]))


def conv_shape_tuple(
    lhs_shape: Sequence[int],
    rhs_shape: Sequence[int],
    strides: Sequence[int],
    pads: Padding,
    batch_group_count: int = 1,
) -> Shape:
    """The shape of the convolution of an NCHW input with an OIHW kernel."""
    space = ops.ints(lhs_shape[2:])
    window = ops.make_window(space, rhs_shape[2:], strides, pads)
    return (lhs_shape[0] // batch_group_count, rhs_shape[0], *window.result_shape(space))


def _in_standard_order(
    lhs_shape: Sequence[int], rhs_shape: Sequence[int], dimension_numbers: Layouts
) -> tuple[list[int], list[int], list[int]]:
    """Both shapes as NCHW and OIHW, and the permutation that takes an NCHW result to its own layout."""
    lhs, rhs, out = ops.conv_dimension_numbers(lhs_shape, rhs_shape, dimension_numbers)
    return [lhs_shape[axis] for axis in lhs], [rhs_shape[axis] for axis in rhs], ops.inverse_permutation(out)


def conv_general_shape_tuple(
    lhs_shape: Sequence[int],
    rhs_shape: Sequence[int],
    window_strides: Sequence[int],
    padding: Padding,
    dimension_numbers: Layouts,
) -> Shape:
    """The shape of a convolution in any layout."""
    lhs, rhs, order = _in_standard_order(lhs_shape, rhs_shape, dimension_numbers)
    shape = conv_shape_tuple(lhs, rhs, window_strides, padding)
    return tuple(shape[axis] for axis in order)


def conv_transpose_shape_tuple(
    lhs_shape: Sequence[int],
    rhs_shape: Sequence[int],
    window_strides: Sequence[int],
    padding: Padding,
    dimension_numbers: Layouts,
) -> Shape:
    """The shape of a transposed convolution in any layout."""
    lhs, rhs, order = _in_standard_order(lhs_shape, rhs_shape, dimension_numbers)
    if isinstance(padding, str):
        padding = [_transposed_padding(padding, *pair) for pair in zip(rhs[2:], window_strides, strict=True)]
    spread = [*lhs[:2], *map(ops.dilated, lhs[2:], window_strides)]
    shape = conv_shape_tuple(spread, rhs, [1] * len(window_strides), padding)
    return tuple(shape[axis] for axis in order)
