"""lax's reductions, pooling, running totals and sorting."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.harness import behaviour, bf16, booleans, case, f16, f32, i8, i16, i32, note, op, raises, u8, u32, values

INF, NAN = np.inf, np.nan


def together(names, *args, **options):
    split = names.split()
    case([f"lax.{name}" for name in split], lambda *xs: [getattr(lax, name)(*xs) for name in split], *args, **options)


def tied(*shape):
    return f32(*shape).map(np.round)


together("reduce_sum reduce_prod reduce_max reduce_min", f32(3, 2, 3), (0, 2))
together("reduce_and reduce_or reduce_xor", i32(3, 4), (1,))
together("argmax argmin", tied(3, 6), 1, "int32")
together("cumsum cumprod cummax cummin", f32(2, 5), 1)
op("lax.cumlogsumexp", f32(5, 2))
together("reduce_prod reduce_max reduce_min", tied(3, 5), (1,), modes="grad")
together("reduce_sum reduce_prod reduce_max reduce_min", f32(2, 0), (1,), modes="jit")
together("reduce_sum reduce_prod reduce_max reduce_xor", i8(3, 9, lo=-99, hi=99), (1,), modes="jit")
together("reduce_and reduce_or reduce_xor reduce_max", booleans(4, 3), (1,), modes="jit")
together("argmax argmin", values([[1.0, NAN, 3.0, NAN], [-INF, -INF, INF, INF]]), 1, "uint8", modes="jit")
together("cumprod cummax cummin", tied(7), 0, True, modes="jit grad")
together("cumsum cumprod cummax cummin", u8(2, 9, hi=200), 1, modes="jit")
together("cummax cummin cumlogsumexp", values([-INF, -INF, -200.0, 1.0, 300.0, INF, NAN, 0.0]), modes="jit")
op("lax.cumlogsumexp", f32(2, 6), 1, True, modes="jit grad")


def largest_and_its_place(a, b):
    wins = (a[0] > b[0]) | ((a[0] == b[0]) & (a[1] < b[1]))
    return jnp.where(wins, a[0], b[0]), jnp.where(wins, a[1], b[1])


op("lax.reduce", f32(3, 5), 0.0, lax.add, (1,))
op("lax.reduce", f32(3, 5), f32(), jnp.maximum, (1,), modes="eager jit")
op("lax.reduce", f32(3, 2, 3), -INF, jnp.logaddexp, (0, 2))
op("lax.reduce", (tied(2, 7), i32(2, 7)), (-INF, 0), largest_and_its_place, (1,), modes="eager jit vmap")
op("lax.reduce", i32(2, 5), 0, lambda a, b: jnp.where(b == 0, a, b), (1,), modes="jit")
op("lax.reduce", f32(0, 2), 5.0, jnp.hypot, (0,), modes="jit")
op("lax.reduce", f32(4), 5.0, lax.mul, (0,), modes="jit")
op("lax.reduce", f32(4), 1.0, lax.mul, (0,), modes="grad")
op("lax.reduce", u8(3, 2, hi=256), np.uint8(255), lax.bitwise_and, (1,), modes="jit")


@case("lax.reduce", f32(2, 5), modes="jit")
def a_dictionary_of_operands(x):
    def combine(a, b):
        return {"low": jnp.minimum(a["low"], b["low"]), "sum": a["sum"] + b["sum"]}

    return lax.reduce({"low": x, "sum": x}, {"low": INF, "sum": 0.0}, combine, (1,))


op("lax.reduce_window", f32(1, 5, 4, 2), -INF, lax.max, (1, 3, 2, 1), (1, 2, 2, 1), "SAME")
op("lax.reduce_window", f32(5, 6), 0.0, lax.add, (2, 3), (2, 1), [(1, 0), (2, 1)], (2, 1), (1, 2))
op("lax.reduce_window", tied(4, 6), -INF, lax.max, (2, 2), (2, 2), modes="jit grad")
op("lax.reduce_window", tied(4, 5), INF, lax.min, (2, 3), (1, 1), "SAME", modes="jit grad")
op("lax.reduce_window", f32(7), -INF, lax.max, (2,), (3,), "SAME_LOWER", modes="jit grad")
op("lax.reduce_window", f32(7), -INF, lax.max, (3,), (1,), [(1, 1)], (2,), (2,), modes="jit")
op("lax.reduce_window", f32(7), 0.0, lax.add, (2,), (2,), [(-1, 2)], modes="jit grad")
op("lax.reduce_window", f32(2), 0.0, lax.add, (3,), modes="jit")
op("lax.reduce_window", f32(5), 0.0, lambda a, b: a + b, (2,), modes="jit")
op("lax.reduce_window", f32(5), 0.5, lax.max, (2,), (1,), "SAME", modes="jit")
op("lax.reduce_window", f32(5), 5.0, lax.add, (2,), (1,), [(1, 1)], modes="jit")
op("lax.reduce_window", f32(6), 1.0, lax.mul, (3,), (2,), "SAME", modes="jit")
op("lax.reduce_window", f32(3, 5), -INF, jnp.logaddexp, (2, 3), (1, 2), "SAME", modes="eager jit vmap")
op("lax.reduce_window", (tied(6), i32(6)), (-INF, 0), largest_and_its_place, (3,), (2,), "SAME", modes="jit")
op("lax.reduce_window", i8(3, 5), -INF, lax.max, (2, 2), (1, 2), "SAME", modes="jit")
op("lax.reduce_window", bf16(3, 5), -INF, lax.max, (2, 2), (1, 2), "SAME", modes="jit grad")
op("lax.reduce_window", booleans(7), False, jnp.logical_or, (2,), (1,), "SAME", modes="jit")
behaviour(
    "lax.reduce_window_shape_tuple",
    lambda: [int(n) for n in lax.reduce_window_shape_tuple((5, 6), (2, 3), (2, 1), [(1, 1), (0, 0)], (2, 1), (1, 2))],
)


@case("lax.reduce_window", f32(6), modes="jit")
def second_derivative_of_pooling(x):
    return jax.hessian(lambda x: (lax.reduce_window(x, -INF, lax.max, (3,), (2,), "SAME") ** 3).sum())(x)


op("lax.sort", f32(4, 3), 0)
op("lax.sort_key_val", tied(2, 6), f32(2, 6))
op("lax.top_k", tied(2, 7), 3)
op("lax.approx_max_k", f32(6, 2, unique=True), 2, 0)
op("lax.approx_min_k", f32(2, 6, unique=True), 2)
op("lax.sort", (i8(9, lo=0, hi=2), tied(9), u32(9)), num_keys=2, modes="jit")
op("lax.sort", (values([0.0, NAN, -0.0, INF, -1.0, 0.0, -INF]), i16(7)), modes="jit")
op("lax.sort", f32(2, 0), modes="jit grad")
case(
    "lax.sort",
    lambda *xs: [lax.sort(x) for x in xs],
    f16(7),
    bf16(7),
    booleans(7),
    values([2**32 - 1, 3], u32),
    modes="jit",
)
op("lax.top_k", values([1.0, NAN, INF, -0.0, 0.0, -INF]), 6, modes="jit")
op("lax.top_k", f32(5, 2), 2, axis=0, modes="jit grad")
case(
    "lax.top_k", lambda *xs: [lax.top_k(x, k) for x in xs for k in (0, 1, 3)], u8(6), bf16(6), booleans(6), modes="jit"
)
op("lax.top_k", i32(2, 3001, lo=-400, hi=400), 20, modes="jit")

raises("lax.top_k", lambda: lax.top_k(jnp.ones(2), 3), match="between 0 and")
raises("lax.approx_max_k", lambda: lax.approx_max_k(jnp.arange(3), 1), match="floating")
raises("lax.sort", lambda: lax.sort((jnp.ones(2), jnp.ones(3))), match="one shape")
raises("lax.cumsum", lambda: lax.cumsum(jnp.ones(2), -1), match="in range")
raises("lax.reduce", lambda: lax.reduce(jnp.arange(3), 1.5, lax.add, (0,)), match="same dtype")
raises("lax.reduce_window", lambda: lax.reduce_window(jnp.ones((4, 4)), 0.0, lax.add, (2,)), match="each axis")
raises("lax.reduce_window", lambda: lax.reduce_window(jnp.ones(4), jnp.ones(4), lax.add, (2,)), match="scalars")
note("lax.reduce_window", "Among tied extrema the first takes the derivative. JAX's forward mode may choose another.")
note(["lax.approx_max_k", "lax.approx_min_k"], "Exact, as on JAX's CPU backend.")
note(
    ["lax.reduce", "lax.reduce_window"],
    "The computation runs as a tree, so it must be associative. The initial value is combined exactly once, "
    "and counts in the derivative.",
)
