"""lax's views, slices, gathers, scatters and products."""

import jax
import jax.numpy as jnp
from jax import lax

from tests.harness import behaviour, bf16, booleans, case, f16, f32, i8, i16, i32, note, op, raises, u8, values

op("lax.broadcast", f32(3), (2, 1))
op("lax.broadcast_in_dim", f32(3, 1), (2, 3, 4), (1, 2))
op("lax.broadcast_like", f32(3), i32(2, 3))
op("lax.broadcast_to_rank", f32(3), 3)
op("lax.reshape", f32(2, 3, 2), (4, 3), (2, 0, 1))
op("lax.collapse", f32(2, 3, 2), 1)
op("lax.expand_dims", f32(2, 3), (0, -1))
op("lax.squeeze", f32(1, 3, 1), (0, -1))
op("lax.transpose", f32(2, 3, 4), (1, 2, 0))
op("lax.rev", f32(2, 3, 2), (0, 1))
op("lax.tile", f32(2, 3), (2, 3))
op("lax.stack", [f32(2, 3), f32(2, 3)], -1)
op("lax.unstack", f32(2, 3), 1)
op("lax.concatenate", [f32(2, 1), f32(2, 0), f32(2, 3)], 1)
op("lax.split", f32(2, 5), (2, 0, 3), 1)
op("lax.pad", f32(2, 4), f32(), [(1, 2, 1), (-1, -2, 2)])
op("lax.slice", f32(4, 7), (1, 1), (3, 7), (1, 4))
op("lax.slice_in_dim", f32(2, 7), -5, None, 2, 1)
op("lax.index_in_dim", f32(2, 4), -1, 1, False)
op("lax.full", (2, 3), f32())
op("lax.full_like", i8(2, 3), f32(lo=0, hi=9))
case(
    ["lax.iota", "lax.broadcasted_iota"],
    lambda x: x * lax.broadcasted_iota("float32", (2, 3), 1) + lax.iota("int8", 3),
    f32(2, 3),
)
case("lax.empty", lambda x: lax.empty((2, 3), "float32").at[:].set(x), f32(3))
op("lax.dynamic_slice", f32(4, 5), [i32(), i32()], (2, 3))
op("lax.dynamic_slice_in_dim", f32(2, 5), i32(lo=-5, hi=5), 2, 1)
op("lax.dynamic_index_in_dim", f32(5, 2), i32(lo=-5, hi=5), keepdims=False)
op("lax.dynamic_update_slice", f32(4, 5), f32(2, 3), i32(2, lo=-4, hi=5))
op("lax.dynamic_update_slice_in_dim", f32(2, 5), f32(2, 2), i32(lo=-5, hi=5), 1)
op("lax.dynamic_update_index_in_dim", f32(2, 5), f32(2), i32(lo=-5, hi=5), 1)
op("lax.index_take", f32(2, 3, 4), [i32(5), i32(5)], (0, 2))

op("lax.pad", f32(0, 2), f32(), [(1, 1, 3), (0, 0, 0)], modes="jit grad")
op("lax.pad", f32(3), 7.0, [(-5, 6, 0)], modes="jit grad")
op("lax.pad", i8(3, 3), i8(), [(0, 1, 1), (2, -1, 0)], modes="jit")
op("lax.concatenate", [booleans(3), booleans(2)], 0, modes="jit")
op("lax.dynamic_slice", f16(5, 3), [i8(), i8()], (0, 2), modes="jit vmap")
op("lax.dynamic_slice", f32(5), [values(-2)], (2,), allow_negative_indices=False, modes="jit")
op("lax.dynamic_update_slice", u8(3, 5), u8(2, 3), [u8(), u8()], modes="jit vmap")
case(
    "lax.full",
    lambda: (lax.full((2,), 1), lax.full((), 1.5, "bfloat16"), lax.full_like(2.0, 3, shape=(2,))),
    modes="eager",
)
case("lax.full", lambda: (lax.full((2,), -1, "uint8"), lax.full_like(jnp.ones(1, "int8"), 300)), modes="eager jit")
behaviour("lax.broadcast_shapes", lambda: (lax.broadcast_shapes((2, 1), (3,), ()), lax.broadcast_shapes((0,), (1,))))

ROWS = lax.GatherDimensionNumbers((1,), (0,), (0,))
BLOCKS = lax.GatherDimensionNumbers((0, 2), (), (1, 0))
BATCHED = lax.GatherDimensionNumbers((1,), (2,), (2,), (1,), (1,))
op("lax.gather", f32(4, 3), i32(5, 1, lo=0, hi=4), ROWS, (1, 2))
op("lax.gather", f32(4, 5), i32(3, 2, lo=-1, hi=5), BLOCKS, (2, 3), mode="clip", modes="jit grad vmap")
op("lax.gather", f32(2, 3, 4), i32(2, 3, 1, lo=-1, hi=6), BATCHED, (2, 1, 1), mode="fill", modes="jit grad vmap")
op("lax.gather", i8(4, 3), u8(5, 1, hi=7), ROWS, (1, 3), mode="fill", modes="jit")
op("lax.gather", bf16(4, 3), i16(5, 1), ROWS, (1, 3), mode="fill", fill_value=2, modes="jit")
op("lax.gather", f32(4, 3), i32(0, 1), ROWS, (1, 3), modes="jit grad")

INTO_ROWS = lax.ScatterDimensionNumbers((1,), (0,), (0,))
INTO_BATCHED = lax.ScatterDimensionNumbers((1,), (2,), (2,), (1,), (1,))
INTO_POINTS = lax.ScatterDimensionNumbers((), (0,), (0,))
op("lax.scatter", f32(4, 3), i32(5, 1, lo=-1, hi=5), f32(5, 2), INTO_ROWS)
op("lax.scatter_add", f32(4, 3), i32(5, 1, lo=-1, hi=5), f32(5, 2), INTO_ROWS)
op("lax.scatter_sub", f32(4, 3), i32(5, 1, lo=-1, hi=5), f32(5, 2), INTO_ROWS, mode="clip")
op("lax.scatter_min", f32(4, 3), i32(5, 1, lo=-1, hi=5), f32(5, 2), INTO_ROWS)
op("lax.scatter_max", f32(4, 3), i32(5, 1, lo=-1, hi=5), f32(5, 2), INTO_ROWS)
op("lax.scatter_mul", f32(4, 3), values([[2], [0], [9]]), f32(3, 2), INTO_ROWS, unique_indices=True)
op("lax.scatter_apply", f32(4), i32(6, 1, lo=-1, hi=4), jnp.cos, INTO_POINTS, update_shape=(6,))
op("lax.scatter", f32(2, 3, 4), i32(4, 3, 1, lo=-1, hi=5), f32(4, 2, 3), INTO_BATCHED, modes="jit grad vmap")
op("lax.scatter_add", f32(2, 3, 4), i32(4, 3, 1), f32(4, 2, 3), INTO_BATCHED, mode="clip", modes="jit grad vmap")
op(
    "lax.scatter_add",
    f32(6),
    i32(3, 1, lo=0, hi=6),
    f32(3, 3),
    lax.ScatterDimensionNumbers((1,), (), (0,)),
    modes="jit grad",
)
op("lax.scatter", i32(40), i32(1500, 1, lo=-2, hi=44), i32(1500), INTO_POINTS, modes="jit")
op("lax.scatter_max", values([1.0, 2.0]), values([[0], [0], [1]]), values([1.0, 1.0, 0.0]), INTO_POINTS, modes="grad")
op("lax.scatter_add", f32(4, 3), i32(0, 1), f32(0, 3), INTO_ROWS, modes="jit grad")


def every_scatter(x, at, updates):
    scatters = (lax.scatter, lax.scatter_add, lax.scatter_sub, lax.scatter_mul, lax.scatter_min, lax.scatter_max)
    return [scatter(x, at, updates, INTO_POINTS) for scatter in scatters]


case("lax.scatter", every_scatter, i8(5, lo=-99, hi=99), i8(9, 1, lo=-1, hi=6), i8(9, lo=-99, hi=99), modes="jit")
case("lax.scatter", every_scatter, f16(5), values([[4], [0], [3]]), f16(3), modes="jit")

op("lax.dot", f32(2, 3), f32(3))
op("lax.batch_matmul", f32(2, 2, 3), f32(2, 3, 4))
op("lax.dot_general", f32(3, 2, 4, 2), f32(2, 4, 5, 3), (((2, 0), (1, 3)), ((3,), (0,))))
op("lax.dot", f32(2, 3), f32(2, 4), dimension_numbers=(((), ()), ((0,), (0,))), modes="jit grad")
op("lax.dot", f32(2, 0), f32(0, 3), modes="jit grad")
op("lax.dot", i8(2, 9, lo=-99, hi=99), i8(9, 2, lo=-99, hi=99), modes="jit")
op("lax.dot", i8(2, 9, lo=-99, hi=99), i8(9, 2, lo=-99, hi=99), preferred_element_type="int32", modes="jit")
op("lax.dot", bf16(2, 9), bf16(9, 2), preferred_element_type="float32", precision="highest", modes="jit grad")
op("lax.dot", booleans(3, 2), booleans(2, 3), modes="jit")


@behaviour(
    [
        *("lax.Precision", "lax.PrecisionLike", "lax.DotDimensionNumbers", "lax.GatherScatterMode"),
        *("lax.GatherDimensionNumbers", "lax.ScatterDimensionNumbers"),
    ]
)
def options_have_their_names():
    numbers: lax.DotDimensionNumbers = (((0,), (0,)), ((), ()))
    return (
        [lax.Precision(name).name for name in ("fastest", "tensorfloat32", "float32")],
        [lax.GatherScatterMode.from_any(name).name for name in (None, "clip", "drop", "promise_in_bounds")],
        lax.GatherDimensionNumbers((), (0,), (0,))._asdict(),
        lax.ScatterDimensionNumbers((), (0,), (0,))._asdict(),
        isinstance(numbers, lax.DotDimensionNumbers.__origin__),
        lax.Precision in lax.PrecisionLike.__args__,
    )


@case("lax.gather", f32(4, 3), modes="jit")
def second_derivative_through_a_gather(x):
    return jax.hessian(lambda x: (lax.gather(x, jnp.array([[1], [1], [3]]), ROWS, (1, 2)) ** 3).sum())(x)


note("lax.reshape", "A wrong size is a TypeError, as in jnp.reshape. JAX's lax raises ValueError when it compiles.")
raises("lax.slice", lambda: lax.slice(jnp.ones(4), (0,), (5,)), match="limit")
raises("lax.concatenate", lambda: lax.concatenate([jnp.ones((2, 2)), jnp.ones((3, 3))], 0), match="differ")
raises("lax.dynamic_slice", lambda: lax.dynamic_slice(jnp.ones(4), (0,), (5,)), match="does not fit")
raises("lax.index_in_dim", lambda: lax.index_in_dim(jnp.ones(4), 4), match="out of bounds")
raises("lax.tile", lambda: lax.tile(jnp.ones((2, 2)), (2,)), match="each axis")
raises("lax.full", lambda: lax.full((2,), jnp.ones(2)), match="scalar")
raises("lax.dot", lambda: lax.dot(jnp.ones(2), jnp.ones(3)), match="fit")
raises("lax.gather", lambda: lax.gather(jnp.ones((4, 3)), jnp.ones((2, 1), int), ROWS, (2, 3)), match="size 1")
raises(
    "lax.scatter", lambda: lax.scatter(jnp.ones(4), jnp.ones((2, 1), int), jnp.ones(3), INTO_POINTS), match="updates"
)
raises("lax.broadcast_shapes", lambda: lax.broadcast_shapes((2,), (3,)), match="broadcasting")
note(["lax.dot", "lax.dot_general"], "Every `precision` computes at the highest. There are no `DotAlgorithm`s.")
