"""Functions of four float32 lanes, with IEEE special cases and a few ULP of error. The polynomials are Taylor series.

Each is right whether or not `madd` is fused. Their arguments must be named terms.
"""

import math
from collections.abc import Callable, Sequence

from webjax.compiler.wasm import encoding as en
from webjax.compiler.wasm.function import Term, vector_of

_LN2_HIGH, _LN2_LOW, _LOG2_E = 0.693359375, -2.12194440e-4, 1 / math.log(2)
_ROUNDER = 1.5 * 2**23
"""Adding this rounds a small float to a whole number, which the sum's low bits then hold."""
_INFINITY_BITS = 0x7F800000
_REDUCIBLE = 2.0**20
_HALF_PI_HIGH, _HALF_PI_LOW = 1.5707963267341256, 6.077100506506192e-11


def _bits(x: Term) -> Term:
    return x.viewed("i32x4")


def _floats(bits: Term) -> Term:
    return bits.viewed("f32x4")


def _polynomial(x: Term, coefficients: Sequence[float]) -> Term:
    total = x.like(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = total.madd(x, coefficient)
    return total


def _with_sign(size: Term, like: Term) -> Term:
    return size ^ (like & like.like(-0.0))


def imported(name: str, args: Sequence[Term], lanes: int) -> Term:
    """A function of JavaScript's, which computes in float64, on each lane."""
    call, single = en.CALL + en.unsigned(en.IMPORTS[name]), args[0].type == "f32x4"
    results = []
    for lane in range(lanes):
        first, *rest = [x.lane(lane).op("promote", to="f64") if single else x.lane(lane) for x in args]
        result = first.then(call, *rest)
        results.append(result.op("demote", to="f32") if single else result)
    return vector_of(results)


def _small_expm1(r: Term) -> Term:
    # The even and the odd terms are summed side by side, which halves the chain of dependent operations.
    z = (r * r).named()
    even, odd = _polynomial(z, (1 / 2, 1 / 24, 1 / 720)), _polynomial(z, (1 / 6, 1 / 120, 1 / 5040))
    return odd.madd(r, even).madd(z, r)


def _scaled_exp(r: Term, rounded: Term) -> Term:
    """exp(r) * 2^n, where `rounded` is n plus the rounder. It overflows to infinity, but must not underflow."""
    return _floats((_bits(_small_expm1(r.named()) + 1.0) + (_bits(rounded) << 23)).op("min_u", _INFINITY_BITS))


def exp(x: Term) -> Term:
    """Results below the smallest normal number are 0, as in XLA. Subnormals would slow down what follows."""
    clamped = x.op("pmin", 89.0).named()
    rounded = clamped.madd(_LOG2_E, _ROUNDER).named()
    n = (rounded - _ROUNDER).named()
    y = _scaled_exp(n.madd(-_LN2_LOW, n.madd(-_LN2_HIGH, clamped)), rounded)
    return y.op("andnot", x.op("lt", -87.33654)) | x.op("ne", x)


def exp2(x: Term) -> Term:
    clamped = x.op("pmin", 128.25).named()
    rounded = (clamped + _ROUNDER).named()
    y = _scaled_exp((clamped - (rounded - _ROUNDER)) * math.log(2), rounded)
    return y.op("andnot", x.op("lt", -126.0)) | x.op("ne", x)


def expm1(x: Term) -> Term:
    return x.op("abs").op("lt", 0.34).where(_with_sign(_small_expm1(x).op("abs"), x), exp(x) - 1.0)


def tanh(x: Term) -> Term:
    twice = (x + x).op("abs").op("pmin", 20.0).named()
    rounded = twice.madd(_LOG2_E, _ROUNDER + 127).named()
    power = _floats(_bits(rounded) << 23).named()
    e = _small_expm1((rounded - (_ROUNDER + 127)).madd(-math.log(2), twice).named()).madd(power, power - 1.0).named()
    return _with_sign(e / (e + 2.0), x)


def _small_log1p(f: Term) -> Term:
    s = (f / (f + 2.0)).named()
    z = (s * s).named()
    return _polynomial(z, (2 / 3, 2 / 5, 2 / 7, 2 / 9)).madd(z, f.op("neg")).madd(s, f)


def _log_parts(x: Term) -> tuple[Term, Term]:
    """k and log(m), where x = 2^k * m and m is between sqrt(1/2) and sqrt(2)."""
    tiny = x.op("lt", 2.0**-126).named()
    bits = _bits(tiny.where(x * 2.0**23, x)).named()
    k = (bits - 0x3F3504F3).shifted_signed(23).named()
    whole = (k - (_bits(tiny) & 23)).op("to_f32_s", to="f32x4")
    return whole.named(), _small_log1p((_floats(bits - (k << 23)) - 1.0).named()).named()


def log(x: Term) -> Term:
    k, rest = _log_parts(x)
    y = x.op("lt", math.inf).where(k.madd(_LN2_HIGH, k.madd(_LN2_LOW, rest)), x)
    return x.op("ne", 0.0).where(y, -math.inf) | x.op("lt", 0.0)


def log1p(x: Term) -> Term:
    small = x.op("gt", -0.29) & x.op("lt", 0.41)
    return small.where(_with_sign(_small_log1p(x).op("abs"), x), log((x + 1.0).named()))


def _in_float64(function: Callable[..., Term], *args: Term) -> Term:
    """Applies a function of float64 vectors to the two halves of float32 ones."""
    low, high = (
        function(*[x.op("promote", to="f64x2").named() for x in half]).op("demote", to="f32x4")
        for half in (args, [x.shuffled((2, 3), 4) for x in args])
    )
    return low.shuffled((0, 2), 8, high)


def _power_in_float64(x: Term, y: Term) -> Term:
    """x^y for a positive finite x, to about 2^-33, so that a power that float32 can hold comes out exact."""
    bits = x.viewed("i64x2")
    biased = ((bits + (0x3FF0000000000000 - 0x3FE6A09E667F3BCD)) >> 52).named()
    m = (bits - ((biased - 1023) << 52)).viewed("f64x2").named()
    k = (biased | 0x4330000000000000).viewed("f64x2") - (2.0**52 + 1023)
    s = ((m - 1.0) / (m + 1.0)).named()
    log2 = _polynomial((s * s).named(), [2 * _LOG2_E / n for n in range(1, 16, 2)]).madd(s, k)
    total = (log2 * y).op("pmax", -160.0).op("pmin", 160.0).named()
    rounded = (total + 1.5 * 2**52).named()
    r = (total - (rounded - 1.5 * 2**52)).named()
    fraction = _polynomial(r, [math.log(2) ** n / math.factorial(n) for n in range(9)])
    return (fraction.viewed("i64x2") + (rounded.viewed("i64x2") << 52)).viewed("f64x2")


def power(x: Term, y: Term) -> Term:
    size, half = x.op("abs").named(), (y * 0.5).named()
    whole = y.op("floor").op("eq", y).named()
    at_limit = (size.op("gt", 1.0) ^ y.op("lt", 0.0)) & x.like(math.inf)
    ordinary = (size.op("gt", 0.0) & size.op("lt", math.inf)).named()
    result = ordinary.where(_in_float64(_power_in_float64, size, y), at_limit)
    result = _with_sign(size.op("ne", 1.0).where(result, 1.0), x & whole & half.op("floor").op("ne", half))
    result = result | x.op("ne", x) | y.op("ne", y) | (x.op("lt", 0.0) & ordinary).op("andnot", whole)
    return (y.op("ne", 0.0) & x.op("ne", 1.0)).where(result, 1.0)


def _shifted_sine(x: Term, name: str) -> Term:
    function, size = x.function, x.op("abs").named()
    rounded = size.madd(2 / math.pi, _ROUNDER).named()
    r = _in_float64(
        lambda a, n: n.madd(-_HALF_PI_LOW, n.madd(-_HALF_PI_HIGH, a)), size, (rounded - _ROUNDER).named()
    ).named()
    z, quarters = (r * r).named(), (_bits(rounded) + int(name == "cos")).named()
    odd = _polynomial(z, (-1 / 6, 1 / 120, -1 / 5040, 1 / 362880)).madd(r * z, r)
    even = _polynomial(z, (1, -1 / 2, 1 / 24, -1 / 720, 1 / 40320, -1 / 3628800))
    y = _with_sign((quarters << 31).shifted_signed(31).where(even, odd), _floats(quarters << 30))
    y = (_with_sign(y, x) if name == "sin" else y).named()
    # The rare huge argument is left to JavaScript, in an `if` that gives a vector.
    huge = size.op("gt", _REDUCIBLE).named()
    exact = huge.where(imported(name, [x], 4), y)
    code = huge.op("any_true").code + b"\x04" + en.V128 + exact.code + b"\x05" + y.code + en.END
    return Term(function, code, "f32x4", exact.level)


def atan2(y: Term, x: Term) -> Term:
    rise, run = y.op("abs").named(), x.op("abs").named()
    t = rise.op("ne", run).where(rise.op("pmin", run) / rise.op("pmax", run), run.op("ne", 0.0) & x.like(1.0)).named()
    past_eighth = t.op("gt", math.sqrt(2) - 1).named()
    t = past_eighth.where((t - 1.0) / (t + 1.0), t).named()
    z = (t * t).named()
    series = _polynomial(z, [(-1) ** n / (2 * n + 1) for n in range(1, 9)]).madd(t * z, t)
    angle = (series + (past_eighth & x.like(math.pi / 4))).named()
    angle = rise.op("gt", run).where(x.like(math.pi / 2) - angle, angle).named()
    angle = _bits(x).shifted_signed(31).where(x.like(math.pi) - angle, angle)
    return _with_sign(angle, y) | x.op("ne", x) | y.op("ne", y)


FLOAT32: dict[str, Callable[..., Term]] = {
    **{function.__name__: function for function in (exp, exp2, expm1, tanh, log, log1p)},
    "sin": lambda x: _shifted_sine(x, "sin"),
    "cos": lambda x: _shifted_sine(x, "cos"),
    "atan2": atan2,
    "pow": power,
}


def bfloat16_bits(x: Term) -> Term:
    bits = _bits(x)
    return x.op("eq", x).where((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16, 0x7FC0)


def float16_bits(x: Term) -> Term:
    size = _bits(x.op("abs")).named()
    normal = ((size - (0x38000000 - 0xFFF) + ((size >> 13) & 1)) >> 13).op("min_u", 0x7C00)
    # Beside 0.5, float32's last place is that of a subnormal float16.
    bits = size.op("lt_s", 0x38800000).where(_bits(_floats(size) + 0.5) - 0x3F000000, normal)
    return x.op("eq", x).where(bits, 0x7E00) | ((_bits(x) >> 16) & 0x8000)


def float16_value(bits: Term) -> Term:
    size = (bits & 0x7FFF).named()
    normal = (size << 13) + 0x38000000 + (size.op("ge_s", 0x7C00) & 0x38000000)
    return size.op("lt_s", 0x400).where(size.op("to_f32_s", to="f32x4") * 2.0**-24, normal) | ((bits >> 15) << 31)


def threefry(key0: Term, key1: Term, count0: Term, count1: Term) -> tuple[Term, Term]:
    keys = (key0, key1, (key0 ^ key1 ^ 0x1BD11BDA).named())
    a, b = count0 + key0, (count1 + key1).named()
    for group in range(1, 6):
        for places in (13, 15, 26, 6) if group % 2 else (17, 29, 16, 24):
            a = (a + b).named()
            if places % 8:
                turned = (b << places) | (b >> (32 - places))
            else:
                turned = b.shuffled([byte & 12 | (byte - places // 8) & 3 for byte in range(16)], 1)
            b = (turned ^ a).named()
        a, b = a + keys[group % 3], (b + (keys[(group + 1) % 3] + group).named()).named()
    return a, b
