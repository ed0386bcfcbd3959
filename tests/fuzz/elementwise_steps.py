"""Steps that work element by element."""

from .builder import ANY, DTYPES, NUMBER, REAL, WIDE_DTYPES, Unsuitable, real_dtype


def _named(kinds, module, names):
    return [(kinds, f"{module}.{name}({{}})") for name in names.split()]


_UNARY = [
    *_named("f", "jnp", "exp exp2 expm1 log log1p sqrt sin cos tan tanh sinh arctan arcsinh arcsin cbrt"),
    *_named("f", "jnp", "floor ceil round trunc nan_to_num"),
    *_named("f", "lax", "rsqrt erf round stop_gradient"),
    *_named("f", "jax.nn", "relu sigmoid softplus gelu silu"),
    *_named("fffc", "jnp", "exp tanh sqrt log sin reciprocal conj"),
    *_named(NUMBER, "jnp", "negative square"),
    *_named("ffi", "jnp", "abs sign"),
    *_named("iu", "lax", "population_count clz"),
    ("iub", "~{}"),
    (NUMBER, "{} ** 3"),
    ("f", "{} ** -2"),
    ("f", "jnp.sqrt(jnp.abs({}))"),
    ("f", "jnp.log(jnp.abs({}) + 0.5)"),
    (ANY, "lax.optimization_barrier({})"),
]
_BINARY = [
    *[(ANY, "{} + {}"), (NUMBER, "{} - {}"), (ANY, "{} * {}")] * 5,
    *[("fffc", "{} / {}"), (REAL, "jnp.maximum({}, {})"), (REAL, "jnp.minimum({}, {})")] * 2,
    *[("fiiu", code) for code in ("{} // {}", "{} % {}", "jnp.fmod({}, {})")],
    *[("iub", f"{{}} {symbol} {{}}") for symbol in "&|^"],
    *[("iu", code) for code in ("{} << {}", "{} >> {}")],
    *[("f", f"jnp.{name}({{}}, {{}})") for name in ("power", "arctan2", "logaddexp", "hypot", "copysign", "fmax")],
]
_BITS = {"8": ["int8", "uint8"], "16": ["int16", "uint16", "float16", "bfloat16"], "32": ["int32", "uint32", "float32"]}


def unary(b):
    kinds, code = b.pick(_UNARY)
    x = b.operand(kinds)
    return b.emit(code.format(x), x)


def binary(b):
    kinds, code = b.pick(_BINARY)
    x = b.operand(kinds)
    pair = [x, b.literal(x.dtype) if b.chance(24) else b.partner(x)]
    return b.emit(code.format(*b.shuffled(pair)), x)


def strict_binary(b):
    x = b.operand("iiu")
    name = b.pick(["div", "rem", "shift_right_logical", "shift_right_arithmetic", "shift_left"])
    return b.emit(f"lax.{name}({x}, {b.like(x.dtype, x.shape)})", x)


def promoted(b):
    x = b.operand(REAL)
    y = b.partner(x, b.dtype(REAL))
    return b.emit(f"({x} {b.pick('+*')} {y}).astype({y.dtype!r})", x, y.dtype)


def _comparison(b, x):
    if x.kind == "f" and b.chance(16):
        return f"jnp.{b.pick(['isnan', 'isfinite', 'isinf', 'signbit'])}({x})"
    symbol = b.pick(["==", "!="] if x.kind == "c" else ["<", ">", "<=", ">=", "==", "!="])
    return f"{x} {symbol} {b.partner(x) if b.chance(50) else b.literal(x.dtype)}"


def compare(b):
    x = b.operand()
    return b.emit(_comparison(b, x), x, "bool")


def where(b):
    x = b.operand()
    first, second = b.shuffled([x, b.partner(x) if b.chance(70) else b.literal(x.dtype)])
    return b.emit(f"jnp.where({_comparison(b, b.like(b.dtype(REAL), x.shape))}, {first}, {second})", x)


def select_or_clip(b):
    x = b.operand("ffiu")
    if b.chance(50):
        return b.emit(f"jnp.clip({x}, {b.literal(x.dtype)}, {b.partner(x)})", x)
    which = b.like("int32", x.shape)
    return b.emit(f"lax.select_n({which} % 3, {x}, {b.like(x.dtype, x.shape)}, -{x})", x)


def convert(b):
    x = b.operand()
    kind = b.pick(ANY)
    return b.cast(x, b.pick(sorted({*DTYPES[kind], *WIDE_DTYPES[kind] * b.x64})))


def bitcast(b):
    """To floats only from floats: arbitrary bits are mostly subnormal or NaN, which need not survive."""
    x = b.operand("fiu")
    bits = x.dtype.lstrip("bfloatuin")
    if bits == "32" and b.chance(30):
        dtype = b.pick(["uint8", "int16"])
        return b.emit(f"lax.bitcast_convert_type({x}, {dtype!r})", x, dtype, (*x.shape, 4 if "8" in dtype else 2))
    dtype = b.pick([name for name in _BITS.get(bits, ["int64", "uint64"]) if "int" in name])
    code = f"lax.bitcast_convert_type({x}, {dtype!r})"
    if x.kind == "f" and b.chance(50):
        return b.emit(f"lax.bitcast_convert_type({code} >> 3 << 3, {x.dtype!r})", x)
    return b.emit(code, x, dtype)


def complex_parts(b):
    x = b.operand("fc")
    if x.kind == "c":
        return b.emit(f"jnp.{b.pick(['real', 'imag', 'abs'])}({x})", x, real_dtype(x.dtype))
    x = x if x.dtype == "float64" else b.cast(x, "float32")
    dtype = "complex128" if x.dtype == "float64" else "complex64"
    return b.emit(f"lax.complex({x}, {b.like(x.dtype, x.shape)})", x, dtype)


def many_operands(b):
    """More buffers than one kernel may bind."""
    x = b.operand("ffi")
    if x.size > 5000:
        raise Unsuitable
    others = [b.input(x.dtype, x.shape) for _ in range(b.pick([7, 9, 17]))]
    return b.emit(f"{x} " + " ".join(f"{b.pick('+-')} {y}" for y in others), x)


def made_from_nothing(b):
    x = b.operand(rank=1)
    if b.chance(30):
        return b.emit(f"jnp.full({x.shape}, {b.literal(x.dtype)}, {x.dtype!r})", x)
    if b.chance(14):
        return b.emit(f"jax.random.bits(jax.random.key({b.like('uint32', ())}), {x.shape}, 'uint32')", x, "uint32")
    return b.cast(b.emit(f"lax.broadcasted_iota('int32', {x.shape}, {b.below(x.ndim)})", x, "int32"), x.dtype)


STEPS = [
    *[binary] * 8,
    *[unary] * 5,
    *[where, convert] * 2,
    *[strict_binary, promoted, compare, select_or_clip, bitcast, complex_parts, many_operands, made_from_nothing],
]
