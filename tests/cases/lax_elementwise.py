"""lax's elementwise functions on real numbers."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.harness import (
    EXACT,
    RELATIVE,
    behaviour,
    bf16,
    booleans,
    case,
    f16,
    f32,
    f64,
    i8,
    i16,
    i32,
    note,
    op,
    positive,
    raises,
    scalar,
    u8,
    u16,
    u32,
    values,
)  # fmt: skip

INF, NAN = np.inf, np.nan


def each(names):
    return lambda *args: [getattr(lax, name)(*args) for name in names.split()]


def together(names, *args, **options):
    case([f"lax.{name}" for name in names.split()], each(names), *args, **options)


together("neg abs sign floor ceil round square is_finite", f32(2, 3))
together("exp exp2 expm1 logistic cbrt", f32(2, 3))
together("sin cos atan sinh cosh tanh asinh", f32(2, 3))
together("asin acos atanh tan log1p", f32(2, 3, lo=-0.9, hi=0.9))
together("log sqrt rsqrt reciprocal", positive(2, 3))
op("lax.acosh", f32(2, 3, lo=1.1, hi=9))
together("add sub mul max min atan2", f32(2, 3), f32(2, 3))
together("div rem pow", positive(2, 3), positive(2, 3))
together("eq ne lt le gt ge", i32(2, 5, lo=0, hi=3), i32(2, 5, lo=0, hi=3))
together("bitwise_and bitwise_or bitwise_xor mulhi", i32(5), i32(5))
together("bitwise_not population_count clz", i32(5))
together("shift_left shift_right_logical shift_right_arithmetic", i32(6), i32(6, lo=-2, hi=35))
case("lax.integer_pow", lambda x: [lax.integer_pow(x, n) for n in (-3, 0, 1, 2, 5)], positive(4))
op("lax.clamp", f32(5, hi=0), f32(5), f32(5, lo=0))
op("lax.select", booleans(5), f32(5), f32(5))
op("lax.select_n", i32(6, lo=0, hi=3), f32(6), f32(6), f32(6))
op("lax.convert_element_type", f32(5), "float16")
op("lax.bitcast_convert_type", f32(2, 3), "int32")
op("lax.nextafter", f32(5), f32(5), tolerance=EXACT)
op("lax.reduce_precision", f32(6), 5, 3, tolerance=EXACT)
case("lax.stop_gradient", lambda x: x * lax.stop_gradient({"a": x, "b": 2})["a"], f32(3))
case("lax.optimization_barrier", lambda x, y: lax.optimization_barrier({"a": x * x, "b": y}), f32(3), i32(2))

together("add mul div max rem", positive(3, 1), positive(1, 4), modes="grad vmap")
together("sub pow min", positive(), positive(2, 3), modes="grad vmap")
together("max min", values([1.0, 2.0, 0.0]), values([1.0, 3.0, 0.0]), modes="grad")
together("max min eq ne lt ge", values([NAN, 1.0, NAN, INF]), values([1.0, NAN, NAN, INF]), modes="jit")
together("abs sign", values([0.0, -1.0, 2.0]), modes="grad")
together("sign floor ceil round is_finite", values([NAN, INF, -INF, 0.49999997, -0.5, 2.5, 8388609.0]), modes="jit")
case(
    ["lax.round", "lax.RoundingMethod"],
    lambda x: lax.round(x, lax.RoundingMethod.TO_NEAREST_EVEN),
    values([0.5, 1.5, 2.5, -0.5, -3.5]),
    modes="jit",
)
together(
    "expm1 log1p sin tan asin atan sinh tanh asinh atanh cbrt",
    values([1e-20, -1e-7, 3e-4, 0.0]),
    modes="jit",
    tolerance=RELATIVE,
)
together("sinh cosh tanh logistic exp expm1", values([-89.0, -30.0, 19.0, 21.0, 89.0, INF, -INF, NAN]), modes="jit")
together("asinh acosh atan cbrt log log1p sqrt rsqrt", values([1e30, -1e30, 1.0, 0.0, -1.0, INF, NAN]), modes="jit")
together("asin acos atanh", values([-1.0, 1.0, 0.9999, 1.5]), modes="jit")
together(
    "pow atan2 rem div",
    values([-2.0, -2.0, 0.0, 0.0, 1.0, -1.0, INF, -8.0]),
    values([3.0, 0.5, 0.0, -1.0, NAN, INF, 0.0, -2.0]),
    modes="jit",
)
op("lax.pow", values([0.0, -2.0, 3.0, 0.0]), values([0, 3, -2, 2]), modes="jit grad")
op("lax.clamp", values([0.0, 1.0, 2.0]), values([0.0, 3.0, 1.0]), values([1.0, 3.0, 0.0]), modes="jit grad")
op("lax.select", booleans(), f32(2, 3), f32(2, 3), modes="grad vmap")
together("add mul pow max", scalar(2.0), scalar(3.0), modes="eager jit")
together("exp sinh asin logistic round cbrt", f16(7, lo=-1, hi=1), modes="jit")
together("exp sinh asin logistic round cbrt", bf16(7, lo=-1, hi=1), modes="jit")
together("sinh cosh asinh cbrt tan logistic", f64(5), modes="jit", x64=True)
case("lax.mul", lambda x: lax.mul(x, x, out_dtype=jnp.int32), values([100, -128], i8), modes="jit")

INTEGER_PAIRS = "add sub mul div rem max mulhi shift_left shift_right_logical shift_right_arithmetic"
together(INTEGER_PAIRS, values([-128, 127, -7, 7, -128, 5], i8), values([-1, 127, 2, 0, 8, 7], i8), modes="jit")
together(INTEGER_PAIRS, values([255, 200, 7, 128, 0], u8), values([255, 3, 0, 7, 1], u8), modes="jit")
together(INTEGER_PAIRS, values([-32768, 32767, -7], i16), values([-1, 15, 16], i16), modes="jit")
together(INTEGER_PAIRS, values([65535, 40000, 7], u16), values([65535, 3, 0], u16), modes="jit")
together(INTEGER_PAIRS, values([-(2**31), 2**31 - 1, -77777, 9]), values([-1, 2**31 - 1, 99999, 0]), modes="jit")
together(INTEGER_PAIRS, values([2**32 - 1, 2**31, 77777], u32), values([2**32 - 1, 31, 0], u32), modes="jit")
together("neg abs sign square population_count clz bitwise_not", values([-128, -1, 0, 100], i8), modes="jit")
together("neg sign population_count clz bitwise_not", values([65535, 1, 0], u16), modes="jit")
together("bitwise_and bitwise_or bitwise_xor max min lt eq", booleans(8), booleans(8), modes="jit")
case(
    "lax.convert_element_type",
    lambda x: [lax.convert_element_type(x, to) for to in ("int8", "uint8", "int32", "uint32", "bool", "bfloat16")],
    values([NAN, INF, -INF, 300.7, -1.9, 3e9, 0.0]),
    modes="jit",
)
case(
    "lax.bitcast_convert_type",
    lambda x, bytes_: (lax.bitcast_convert_type(x, "int8"), lax.bitcast_convert_type(bytes_, "int32")),
    f32(3),
    u8(2, 4, lo=0, hi=256),
    modes="jit vmap",
)
case(
    "lax.nextafter",
    lambda x, y: lax.bitcast_convert_type(lax.nextafter(x, y), "int32"),
    values([0.0, 0.0, 1.0, -1.0, -1.0, INF, 3.4028235e38, 2.0]),
    values([1.0, -1.0, 1.0, 0.0, -5.0, 0.0, INF, -2.0]),
    modes="jit",
)
op("lax.nextafter", values([1, NAN, 1, -2], bf16), values([2, 1, NAN, 2], bf16), modes="jit", tolerance=EXACT)
case(
    "lax.reduce_precision",
    lambda x: [lax.reduce_precision(x, *widths) for widths in ((5, 10), (8, 7), (8, 0), (1, 2), (11, 52))],
    values([1e-6, 6.2e-5, 65519.0, 65520.0, 1.00048828125, -1.00146484375, 3.0, NAN, -INF]),
    modes="jit",
    tolerance=EXACT,
)
op("lax.reduce_precision", f16(8), 3, 2, modes="jit", tolerance=EXACT)
case("lax.tanh", jax.grad(jax.grad(lambda x: lax.tanh(x) * lax.asinh(x) / lax.cbrt(x))), positive(), modes="jit")


@behaviour("lax.dtype")
def dtypes_of_values_and_types():
    return [lax.dtype(x) for x in (1, 1.0, True, np.ones(2), jnp.ones(2, "int8"), float, jnp.int16)]


raises("lax.add", lambda: lax.add(jnp.ones(2), jnp.ones(2, "int32")), match="same dtype")
raises("lax.add", lambda: lax.add(jnp.ones(2), jnp.ones((2, 2))), match="shapes")
raises("lax.sin", lambda: lax.sin(jnp.arange(2)), match="int32")
raises("lax.integer_pow", lambda: lax.integer_pow(jnp.arange(2), -1), match="negative")
raises("lax.select", lambda: lax.select(jnp.ones(3, bool), jnp.ones(2), jnp.ones(2)), match="shape")
raises("lax.bitcast_convert_type", lambda: lax.bitcast_convert_type(jnp.ones(3, "int8"), "int32"), match="size 4")
raises("lax.reduce_precision", lambda: lax.reduce_precision(1.0, 0, 3), match="exponent_bits")
note(
    ["lax.add", "lax.sub", "lax.mul", "lax.div"],
    "In lax's elementwise functions, a Python number takes the dtype of the array beside it. JAX raises TypeError.",
)
note(["lax.exp", "lax.log", "lax.sin", "lax.sqrt", "lax.tanh"], "An `accuracy` other than None raises.")
