"""Convolutions."""

import jax
import jax.numpy as jnp
from jax import lax

from tests.harness import behaviour, bf16, case, f16, f32, i8, op, raises

NHWC = ("NHWC", "HWIO", "NHWC")
NWC = ("NWC", "WIO", "NWC")


def unit(*shape):
    return f32(*shape, lo=-1, hi=1)


def general(lhs, rhs, *args, modes="jit grad vmap", **options):
    op("lax.conv_general_dilated", unit(*lhs), unit(*rhs), *args, modes=modes, **options)


op("lax.conv_general_dilated", unit(2, 5, 4, 2), unit(3, 2, 2, 3), (2, 1), "SAME", dimension_numbers=NHWC)
general((2, 2, 5), (3, 2, 2), (3,), [(2, -1)], (2,), (3,))
general((1, 4, 5), (6, 2, 3), (2,), "SAME_LOWER", feature_group_count=2)
general((2, 5, 3), (2, 1, 6), (1,), "VALID", None, (2,), NWC, feature_group_count=3)
general((4, 2, 5), (6, 2, 2), (2,), [(1, 1)], batch_group_count=2)
general((4, 2, 3, 2), (2, 3, 2, 2), (1, 2), "SAME", dimension_numbers=("WNHC", "HOIW", "CWNH"))
general((1, 2, 3, 4, 3), (2, 2, 2, 2, 1), (1, 2, 2), "SAME", modes="jit grad")
general((1, 1, 7, 6), (2, 1, 3, 3), (2, 3), [(-1, 2), (0, 0)], (1, 2), modes="jit grad")
general((1, 2, 3, 4), (4, 1, 5, 2), (1, 1), [(3, 0), (-1, 4)], (2, 3), feature_group_count=2, modes="jit")
general((1, 2, 8), (2, 2, 1), (3,), "VALID", modes="jit grad")
general((2, 3), (4, 3), (), "VALID", modes="jit grad")
general((1, 2, 2), (2, 2, 4), (1,), "VALID", modes="jit")
general((0, 2, 4), (2, 2, 2), (1,), "SAME", modes="jit grad")
general((1, 3, 9, 9), (17, 3, 3, 3), (1, 1), "SAME", modes="jit")
op("lax.conv", unit(1, 2, 5), unit(3, 2, 2), (2,), "SAME")
op("lax.conv", i8(1, 3, 5), i8(2, 3, 3), (1,), "SAME", preferred_element_type="int32", modes="jit")
op("lax.conv", f16(1, 2, 5, lo=-1, hi=1), f16(2, 2, 2, lo=-1, hi=1), (1,), "VALID", modes="jit")
op("lax.conv", bf16(1, 2, 5), bf16(2, 2, 2), (1,), "VALID", preferred_element_type="float32", modes="jit")
op("lax.conv_with_general_padding", unit(1, 2, 4), unit(2, 2, 2), (1,), [(1, 2)], (2,), (2,))
op("lax.conv_transpose", unit(1, 3, 2, 2), unit(3, 2, 2, 3), (2, 3), "SAME")
op("lax.conv_transpose", unit(1, 3, 2), unit(3, 4, 2), (2,), "VALID", (2,), transpose_kernel=True, modes="jit grad")
op("lax.conv_transpose", unit(1, 3, 2), unit(4, 2, 2), (3,), [(1, 0)], use_consistent_padding=True, modes="jit")
op("lax.conv_transpose", unit(1, 2, 3), unit(2, 2, 3), (2,), [(1, 0)], None, ("NCW", "OIW", "NCW"), modes="jit")
op("lax.conv_general_dilated_patches", f32(2, 4, 3, 2), (2, 3), (2, 1), "SAME", dimension_numbers=NHWC)
op("lax.conv_general_dilated_patches", f32(1, 2, 4), (2,), (1,), [(1, -1)], (2,), (3,), modes="jit grad")
op(
    "lax.conv_general_dilated_patches",
    f32(1, 2, 4, 3),
    (2, 3),
    (1, 1),
    "VALID",
    None,
    None,
    ("NCHW", "OIWH", "NWCH"),
    modes="jit",
)
op("lax.conv_general_dilated_local", unit(2, 2, 5), unit(3, 4, 2), (2,), "VALID", (2,))
op(
    "lax.conv_general_dilated_local",
    unit(1, 3, 4, 2),
    unit(2, 3, 8, 2),
    (1, 1),
    "VALID",
    (2, 2),
    None,
    None,
    NHWC,
    modes="jit",
)


@case("lax.conv", unit(1, 1, 6), unit(2, 1, 3), modes="jit")
def second_derivative_of_a_strided_convolution(x, kernel):
    def input_gradient_size(kernel):
        return (jax.grad(lambda x: jnp.tanh(lax.conv(x, kernel, (2,), "SAME")).sum())(x) ** 2).sum()

    return jax.grad(input_gradient_size)(kernel)


@behaviour(["lax.conv_shape_tuple", "lax.conv_general_shape_tuple", "lax.conv_transpose_shape_tuple"])
def shapes_of_results():
    shapes = [lax.conv_shape_tuple((4, 3, 8, 9), (6, 3, 3, 2), (2, 1), [(1, 1), (0, 0)], 2)]
    for padding in ("SAME", "VALID", [(1, 2), (0, 1)]):
        for shape_of in (lax.conv_general_shape_tuple, lax.conv_transpose_shape_tuple):
            shapes.append(shape_of((2, 8, 9, 3), (3, 2, 3, 4), (2, 3), padding, NHWC))
    return [[int(size) for size in shape] for shape in shapes]


@behaviour("lax.padtype_to_pads")
def named_padding():
    named = [lax.padtype_to_pads((5, 6), (2, 4), (2, 1), name) for name in ("SAME", "SAME_LOWER", "VALID")]
    return [[(int(low), int(high)) for low, high in pads] for pads in named]


@behaviour(
    [
        *("lax.conv_dimension_numbers", "lax.conv_general_permutations", "lax.ConvDimensionNumbers"),
        "lax.ConvGeneralDilatedDimensionNumbers",
    ]
)
def layouts_as_axis_numbers():
    numbers = lax.conv_dimension_numbers((1,) * 4, (1,) * 4, NHWC)
    return (
        tuple(numbers),
        lax.conv_general_permutations(("NHWC", "WHIO", "CNWH")),
        isinstance(numbers, lax.ConvDimensionNumbers),
        type(numbers) in lax.ConvGeneralDilatedDimensionNumbers.__args__,
    )


raises("lax.conv", lambda: lax.conv(jnp.ones((1, 2, 5)), jnp.ones((1, 3, 2)), (1,), "SAME"), match="features")
raises("lax.conv", lambda: lax.conv(jnp.ones((1, 1, 5)), jnp.ones((1, 1, 2), int), (1,), "SAME"), match="same dtype")
raises("lax.conv", lambda: lax.conv(jnp.ones((1, 1, 5)), jnp.ones((1, 2)), (1,), "SAME"), match="rank")
raises(
    "lax.conv_general_dilated",
    lambda: lax.conv_general_dilated(jnp.ones((1, 1, 5)), jnp.ones((1, 1, 2)), (1,), "SAME", (2,)),
    match="lhs_dilation",
)
