"""Steps that combine many elements: reductions, contractions, convolutions, cumulative operations and sorts."""

import math

from .builder import ANY, NUMBER, REAL, Unsuitable
from .view_steps import with_size

_REDUCTIONS = [
    *[(NUMBER, "{x}.sum({axes}, dtype={x.dtype!r}, keepdims={keep})")] * 4,
    *[(REAL, "{x}.max({axes}, keepdims={keep})"), (REAL, "{x}.min({axes}, keepdims={keep})")],
    (REAL, "{x}.max({axes}, keepdims={keep})"),
    (NUMBER, "{x}.prod({axes}, dtype={x.dtype!r}, keepdims={keep})"),
    *[("b", "{x}.any({axes}, keepdims={keep})"), ("b", "{x}.all({axes}, keepdims={keep})")],
    *[("f", "{x}.mean({axes}, keepdims={keep})"), ("f", "{x}.var({axes}, keepdims={keep})")],
    ("f", "jax.nn.logsumexp({x}, {axes}, keepdims={keep})"),
]
_MOST_PRODUCTS = 1 << 23


def _axes(b, x):
    return tuple(sorted(b.shuffled(range(x.ndim))[: b.pick([1, 1, b.between(1, x.ndim)])]))


def reduce(b):
    kinds, code = b.pick(_REDUCTIONS)
    x = b.operand(kinds, rank=1, empty=".m" not in code)
    axes, keep = _axes(b, x), b.chance(50)
    if "prod" in code and b.derivatives and x.size > 64:
        raise Unsuitable
    shape = [1 if d in axes else n for d, n in enumerate(x.shape) if keep or d not in axes]
    reduced = b.emit(code.format(x=x, axes=axes, keep=keep), x, shape=shape)
    if keep and b.chance(70):
        return [reduced, b.emit(f"{x} {b.pick('^&' if x.kind == 'b' else '-*')} {reduced}", x)]
    return reduced


def normalize(b):
    x = b.operand("f", rank=1, empty=False)
    return b.emit(f"jax.nn.{b.pick(['softmax', 'log_softmax', 'standardize'])}({x}, {_axes(b, x)})", x)


def reduce_bits(b):
    x = b.operand("iub", rank=1)
    axes = _axes(b, x)
    shape = [n for d, n in enumerate(x.shape) if d not in axes]
    return b.emit(f"lax.reduce_{b.pick(['xor', 'and', 'or'])}({x}, {axes})", x, shape=shape)


def find_extreme(b):
    x = b.operand(REAL, rank=1, empty=False)
    axis = b.below(x.ndim)
    return b.emit(f"{x}.{b.pick(['argmax', 'argmin'])}({axis}).astype('int32')", x, "int32", with_size(x.shape, axis))


def contract(b):
    x = b.operand(ANY, rank=1)
    axes = b.shuffled(range(x.ndim))
    summed = axes[: b.pick([1, 1, 1, 2, 0])]
    batch = axes[len(summed) :][: b.pick([0, 0, 1, 2])]
    own = [n for d, n in enumerate(x.shape) if d not in summed + batch]
    shared, outer = [x.shape[d] for d in batch + summed], [x.shape[d] for d in batch]
    room = min(2 * b.limit // (max(math.prod(shared), math.prod(outer + own)) or 1), _MOST_PRODUCTS // (x.size or 1))
    free = list(b.shape(b.pick([1, 1, 1, 2, 0]), room))
    order = b.shuffled(range(len(shared + free)))
    y = b.like(x.dtype, [(shared + free)[d] for d in order])
    places = [order.index(d) for d in range(len(shared))]
    other = [n for d, n in enumerate(y.shape) if d not in places]
    sides = [(x, summed, batch, own), (y, places[len(batch) :], places[: len(batch)], other)]
    operands, sums, batches, (left, right) = zip(*b.shuffled(sides))
    dtype = {"float16": "float32", "bfloat16": "float32", "int8": "int32"}.get(x.dtype) if b.chance(40) else None
    code = f"lax.dot_general({operands[0]}, {operands[1]}, {(sums, batches)}, preferred_element_type={dtype!r})"
    return b.emit(code, x, dtype, outer + left + right)


def matrix_product(b):
    """Sizes that the tiled and the split schedules take."""
    edges = [4, 5, 8, 17, 31, 32, 33, 64, 65, 96, 127, 128, 129, 200]
    m, n, dtype = b.pick(edges), b.pick(edges), b.dtype("ffffi")
    depths = [k for k in (*edges, 513, 2048, 2053, 4099) if k * max(m, n) <= 2 * b.limit]
    if not depths or b.limit < 4000:
        raise Unsuitable
    k, batch = b.pick(depths), b.pick(["", "", "", "b"])
    sizes = {"b": 2, "m": m, "n": n, "k": k}
    left, right = ("".join(b.shuffled(batch + letters)) for letters in ("mk", "kn"))
    x, y = (b.like(dtype, [sizes[letter] for letter in letters]) for letters in (left, right))
    return b.emit(f"jnp.einsum('{left},{right}->{batch}mn', {x}, {y})", x, shape=[sizes[c] for c in batch + "mn"])


def _slide(b, size):
    """A window's size, stride, padding, dilation of the input and of itself, and how many places it has."""
    window, stride, padding = b.pick([3, 2, 1, 3, 5]), b.pick([1, 1, 2, 3]), (b.pick([0, 1, 2]), b.pick([0, 1, 2]))
    spread, dilation = b.pick([1, 1, 1, 1, 2]), b.pick([1, 1, 1, 2])
    room = (size - 1) * spread + sum(padding) - (window - 1) * dilation
    if room < 0:
        return 1, 1, (0, 0), 1, 1, size
    return window, stride, padding, spread, dilation, room // stride + 1


def convolve(b):
    space, groups = b.pick(["HW", "W", "HW"]), b.pick([1, 1, 1, 2, 3])
    wide = b.limit > 4000
    channels, features = (b.pick([3, 1, 4, 8, 16, 17] if wide else [2, 1, 3]) for _ in range(2))
    sizes = {"N": b.pick([2, 1, 3]), "C": channels * groups, "I": channels, "O": features * groups}
    sizes |= {letter: b.pick([8, 5, 12, 17, 32] if wide else [4, 1, 5, 7]) for letter in space}
    layouts = [b.pick([f"NC{space}", f"N{space}C"]), b.pick([f"OI{space}", f"{space}IO"])]
    layouts.append(layouts[0] if b.chance(80) else f"C{space}N")
    windows, strides, padding, spreads, dilations, places = zip(*[_slide(b, sizes[letter]) for letter in space])
    x = b.like(b.dtype("ffffffc"), [sizes[letter] for letter in layouts[0]])
    kernel = b.like(x.dtype, [(sizes | dict(zip(space, windows)))[letter] for letter in layouts[1]])
    code = f"{x}, {kernel}, {strides}, {padding}, {spreads}, {dilations}, {tuple(layouts)}, {groups}"
    shape = [(sizes | {"C": sizes["O"], **dict(zip(space, places))})[letter] for letter in layouts[2]]
    return b.emit(f"lax.conv_general_dilated({code})", x, shape=shape)


def pool(b):
    x = b.operand("ffffi", rank=1, empty=False)
    moving = b.shuffled(range(x.ndim))[:2]
    slides = [_slide(b, n) if d in moving else (1, 1, (0, 0), 1, 1, n) for d, n in enumerate(x.shape)]
    if any(window == 1 and spread > 1 for window, _, _, spread, _, _ in slides):
        raise Unsuitable  # XLA forgets to spread such an axis.
    windows, strides, padding, spreads, dilations, shape = zip(*slides)
    plain = {*spreads, *dilations} == {1}
    # Among tied extrema, JAX's forward mode chooses differently from its reverse mode.
    extremes = x.kind == "f" and (not b.derivatives or (b.derivatives == ["grad"] and plain))
    start, combine = b.pick([("-jnp.inf", "max"), ("jnp.inf", "min")]) if extremes and b.chance(60) else ("0", "add")
    if x.kind == "i" and x.dtype != ("int64" if b.x64 else "int32"):
        raise Unsuitable
    start = "0.0" if start == "0" and x.kind == "f" else start
    code = f"lax.reduce_window({x}, {start}, lax.{combine}, {windows}, {strides}, {padding}, {spreads}, {dilations})"
    return b.emit(code, x, shape=shape)


def accumulate(b):
    name = b.pick(["cumsum", "cumsum", "cumsum", "cummax", "cummin", "cumprod"])
    x = b.operand(NUMBER if name == "cumsum" else "fffiu", rank=1)
    axis = b.below(x.ndim)
    if name != "cumsum" and b.derivatives and x.shape[axis] > 8:
        raise Unsuitable
    return b.emit(f"lax.{name}({x}, {axis}, reverse={b.chance(30)})", x)


def sort(b):
    x = b.operand(REAL, rank=1)
    axis = b.below(x.ndim)
    match b.below(5):
        case 0 | 1:
            return b.emit(f"jnp.sort({x}, {axis}, descending={b.chance(30)})", x)
        case 2:
            return b.emit(f"jnp.argsort({x}, {axis}, descending={b.chance(30)}).astype('int32')", x, "int32")
        case 3:
            y = b.like(b.dtype(REAL), x.shape)
            code = f"lax.sort([{x}, {y}], {axis}, num_keys={b.between(1, 2)})"
            return b.emit_all(code, [(x.dtype, x.shape), (y.dtype, x.shape)])
    shape = (*x.shape[:-1], min(b.pick([1, 3, 40]), x.shape[-1]))
    return b.emit_all(f"lax.top_k({x}, {shape[-1]})", [("int32", shape), (x.dtype, shape)][::-1])[::-1]


STEPS = [
    *[reduce] * 7,
    *[contract] * 4,
    *[matrix_product, convolve, accumulate, sort] * 2,
    *[normalize, reduce_bits, find_extreme, pool],
]
