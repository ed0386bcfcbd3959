"""Elementwise functions of jax.numpy, and Python's operators."""

import jax
import jax.numpy as jnp
import numpy as np

from tests.cases._calls import calls
from tests.harness import (
    EXACT,
    RELATIVE,
    behaviour,
    bf16,
    booleans,
    c64,
    case,
    f16,
    f32,
    f64,
    i8,
    i32,
    note,
    op,
    positive,
    raises,
    scalar,
    u8,
    u32,
    values,
)

SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 7.0, np.inf, -np.inf, np.nan]


calls("add subtract multiply maximum minimum", f32(2, 3), f32(3))
calls("divide true_divide", f32(2, 3), positive(2, 1))
calls("floor_divide remainder mod fmod divmod", f32(6, lo=-9, hi=9), values([0.7, -1.3, 2.1, -0.9, 3.3, 1.1]))
calls("power pow float_power", positive(2, 3), f32(3))
calls("negative positive abs absolute fabs sign square reciprocal", f32(5))
calls("equal not_equal less less_equal greater greater_equal", i32(3, 4, lo=0, hi=3), f32(4).map(np.round))
calls("logical_and logical_or logical_xor", i32(3, 4, lo=0, hi=2), booleans(4))
calls("bitwise_and bitwise_or bitwise_xor", i32(2, 3), u8(3))
calls("left_shift bitwise_left_shift right_shift bitwise_right_shift", i32(2, 3), i32(3, lo=0, hi=5))
calls("invert bitwise_not bitwise_invert bitwise_count logical_not", i32(6))
calls("gcd lcm", i32(2, 4, lo=-60, hi=60), i32(4, lo=-30, hi=30))
calls("exp exp2 expm1 sinh cosh tanh", f32(5))
calls("log log2 log10 log1p sqrt cbrt", positive(5))
calls("sin cos tan deg2rad radians rad2deg degrees", f32(5, lo=-1.2, hi=1.2))
calls("arcsin asin arccos acos arctanh atanh", f32(5, lo=-0.9, hi=0.9))
calls("arctan atan arcsinh asinh", f32(5))
calls("arccosh acosh", f32(5, lo=1.1, hi=4))
calls("arctan2 atan2 hypot copysign", f32(2, 3), f32(3))
calls("logaddexp logaddexp2", f32(2, 3), f32(3))
calls("sinc i0", values([0.0, 0.12, -0.2, 0.7, -1.6, 3.2]))
calls("floor ceil trunc rint round around modf", f32(6, lo=-9, hi=9))
calls("isnan isinf isfinite isposinf isneginf signbit nan_to_num", values(SPECIAL))
calls("fmax fmin", values([1.0, np.nan, 3.0, np.nan]), values([2.0, 1.0, np.nan, np.nan]))
calls("real imag conj conjugate angle iscomplex isreal", c64(4))
calls("isclose allclose array_equal array_equiv", values([1.0, 2.0, np.inf]), values([1.000001, 2.0, np.inf]))
op("jnp.heaviside", values([-1.0, 0.0, 2.0, np.nan]), f32(4))
op("jnp.ldexp", f32(4), i32(4))
op("jnp.frexp", f32(6, lo=-100, hi=100))
op("jnp.nextafter", f32(4), f32(4), tolerance=EXACT)
op("jnp.spacing", f32(4, lo=-100, hi=100), tolerance=EXACT)
op("jnp.where", booleans(2, 3), f32(3), i32(2, 1))
op("jnp.clip", f32(3, 4), f32(4, lo=-1, hi=0), 1.0)

# Integers, booleans, narrow floats, complex numbers and weak types.
calls(
    "add multiply maximum minimum less divide power floor_divide left_shift",
    booleans(4),
    values([True] * 4, booleans),
    modes="jit",
)
calls("floor_divide remainder fmod", values([[7], [-7], [0], [6]], i32), values([2, -2, 3, 0], i32), modes="jit")
calls("floor_divide remainder right_shift subtract", u8(5, lo=100, hi=255), u8(5, lo=1, hi=9), modes="jit")
calls("power", i32(2, 5, lo=-5, hi=6), values([0, 1, 2, 7, 31], i32), modes="eager vmap")
calls("power", values([0.0, -2.0, 1.5, 0.0]), values([0, 3, -2, 2], i32), modes="jit grad")
calls("gcd lcm", values([0, 0, -12, 1071, 2**31 - 1], i32), values([0, 5, 18, 462, 1], i32), modes="jit")
calls(
    "sin sqrt reciprocal fabs rint floor round trunc modf frexp isnan isfinite signbit angle", i8(4, lo=1), modes="jit"
)
calls("abs sign square bitwise_count signbit imag conj", u8(4), modes="jit")
calls("exp log2 sqrt square rint frexp signbit nan_to_num", f16(5, lo=0.5, hi=3), modes="jit")
calls("add divide hypot logaddexp copysign maximum", bf16(5), scalar(1.5), modes="jit")
calls("abs sign square exp log2 log10 sqrt sinc round isfinite isinf nan_to_num", c64(4), modes="jit grad")
calls("multiply divide power logaddexp maximum less isclose", c64(4), c64(4), modes="jit")
calls("real imag conj angle iscomplex", f32(3), modes="jit")
calls("add divide floor_divide power hypot maximum ldexp", scalar(7), scalar(2), modes="eager jit")
calls("equal less logical_and", i32(3), scalar(1.5), modes="eager jit")
calls("sin abs floor square imag negative isnan isinf log2", scalar(1.5), modes="eager jit")
calls("sinc log2 i0 frexp", f64(5, lo=0.01, hi=3), x64=True, modes="jit")

# Special values.
calls("floor ceil trunc rint sign abs frexp", values(SPECIAL), modes="jit")
calls(
    "maximum fmax copysign hypot logaddexp isclose heaviside",
    values([[x] for x in SPECIAL]),
    values(SPECIAL),
    modes="jit",
)
calls("divmod fmod", values([[5.5], [-5.5], [0.0], [6.0]]), values([2.0, -2.0, 0.0, np.inf, -np.inf]), modes="jit")
op("jnp.hypot", values([3e30, 3e-30]), values([4e30, 4e-30]), modes="jit", tolerance=RELATIVE)
op("jnp.ldexp", values([1e-30, 1e30, 0.0, 1.0]), values([200, -200, 999, 999], i32), modes="jit", tolerance=RELATIVE)
calls("logaddexp hypot maximum", values([0.0, 1.0, -100.0, 100.0]), values([0.0, 1.0, 100.0, -100.0]), modes="grad")
case("jnp.sinc", jax.vmap(jax.grad(jax.grad(lambda x: jnp.sinc(x)))), values([0.0, 0.4, 1.3]), modes="jit")
case("jnp.round", lambda x: (jnp.round(x, 1), jnp.round(x, -1)), values([0.26, -14.99, 25.0, 35.0]), modes="jit")
case("jnp.clip", lambda x: (jnp.clip(x, max=2), jnp.clip(x, 0.5), jnp.clip(x, 3, 1), jnp.clip(x)), i32(6), modes="jit")
op("jnp.nan_to_num", values(SPECIAL), nan=2.0, posinf=3, neginf=-4.0, modes="eager")
op("jnp.isclose", values([1.0, np.nan, 5.0]), values([1.4, np.nan, 6.0]), 0.0, 0.5, True, modes="eager")
op("jnp.angle", c64(3), deg=True, modes="jit")
case("jnp.array_equal", lambda x: (jnp.array_equal(x, x[:2]), jnp.array_equiv(x, x[None])), f32(3), modes="jit")
case("jnp.where", lambda c: (jnp.where(c, 1, 0), jnp.where(c, 1.0, 2), jnp.where(c > 0)), i32(5), modes="eager")

case("jnp.log2", lambda x: jnp.floor(jnp.log2(x)), values([0.125, 1.0, 8.0, 64.0, 1024.0, 0.0, np.inf]), modes="jit")

note("jnp.sinc", "Near zero the derivatives come from a series, and are more accurate than JAX's.")
note("jnp.log2", "A power of two gives a whole number, where JAX can be off by one rounding.")
note("jnp.power", "Integer powers use every bit of the exponent, as numpy's do. JAX's differ from 64 up.")
note(["jnp.hypot", "jnp.heaviside", "jnp.logaddexp2"], "An integer array with a Python float gives a weak type.")


behaviour("jax.Array", lambda: [isinstance(x, jax.Array) for x in (jnp.ones(1), np.ones(1), 1.0)])


@case("operators", f32(2, 3), positive(3))
def arithmetic_operators(x, y):
    return x + y, 2 + x, x - y, 2 - x, x * y, 2.5 * x, x / y, 1 / y, x // y, 7 // y, x % y, 7 % y, -x, +x, abs(x)


@case("operators", positive(3), f32(3, 2))
def power_and_matmul_operators(x, m):
    return x**2, x**-3, x**0, x**0.5, 2**x, x**x, x @ m, np.ones((2, 3), np.float32) @ m


@case("operators", i32(4), u8(4, lo=1, hi=5), modes="eager jit")
def integer_operators(x, y):
    bits = x & y, 6 & x, x | y, 1 | x, x ^ y, 5 ^ x, ~x, x << y, 1 << y, x >> y, 64 >> y
    return *bits, divmod(x, y), divmod(9, y), x**2, 2**y, x == y, x != 1, x < y, x <= 0, x < 0, x >= y


@case("operators", u8(4), u32(4), modes="eager jit")
def python_ints_wrap_in_narrow_dtypes(x, y):
    return x + 300, x & -1, x - 30, y * -1


@case("operators", f32(3), modes="eager jit")
def numpy_values_on_the_left_defer(x):
    return np.arange(3) + x, np.float32(2) * x, np.float64(1) < x, np.ones((2, 1), np.int8) - x


@behaviour("operators")
def a_warm_operator_tells_operands_apart():
    x = jnp.arange(3)
    return [x * y for y in (2, 2.0, True, 3, -0.5, jnp.asarray(2.0), jnp.float32(2), jnp.ones((2, 1), jnp.int8))]


@behaviour("operators")
def foreign_operands_get_their_turn():
    class Other:
        def __radd__(self, x):
            return "reflected"

    class Wrapper:
        def __jax_array__(self):
            return jnp.ones(2)

    x = jnp.ones(2)
    return x + Other(), x == None, x != "text", jnp.asarray(Wrapper())  # noqa: E711


raises("operators", lambda: jnp.ones(2) + [1, 2], match="jnp.asarray")
raises("operators", lambda: jnp.ones(2) == (1, 1), match="tuple")
raises("operators", lambda: hash(jnp.ones(2)), match="unhashable")
raises("operators", lambda: jnp.ones(2) + jnp.ones(3), match="incompatible shapes")
raises("operators", lambda: jnp.ones((2, 2)) + jnp.ones(3), match="Incompatible shapes")
raises("jnp.power", lambda: jnp.arange(3) ** -1, match="negative power")
raises("jnp.sin", lambda: jnp.sin([1.0]), match="sin requires arrays")
raises("jnp.where", lambda: jnp.where(True, 1), match="both x and y")
raises("jnp.gcd", lambda: jnp.gcd(1.0, 2), match="integers")
raises("jnp.floor_divide", lambda: jnp.floor_divide(1j, 2), match="complex")
raises("jnp.clip", lambda: jnp.clip(1j, 0, 1), match="complex")


@raises("operators", match="rank_promotion")
def rank_promotion_can_be_forbidden_after_a_warm_call():
    x, y = jnp.ones((2, 2)), jnp.ones(2)
    x + y
    with jax.numpy_rank_promotion("raise"):
        return x + y


case(
    "what cancels in algebra keeps its NaN",
    lambda x: (x - x, x * 0, (x + 0) - x, x / x, 0 / x),
    values([np.inf, -np.inf, np.nan, 0.0, 2.0]),
    modes="jit",
)
case("a power of one half", lambda x: x**0.5, values([-np.inf, 0.0, 4.0, -4.0]), modes="eager jit")
