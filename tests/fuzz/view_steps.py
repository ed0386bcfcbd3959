"""Steps that move elements: views, padding, joining and indexing."""

from .builder import ANY, NUMBER, REAL, Unsuitable


def with_size(shape, axis, *sizes):
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def reshape(b):
    x = b.operand(empty=False)
    shape, left = [], x.size
    for _ in range(b.below(4)):
        shape.append(b.pick([d for d in range(1, 98) if left % d == 0]))
        left //= shape[-1]
    shape = tuple(b.shuffled([*shape, left]))
    return b.emit(f"{x}.reshape({shape})", x, shape=shape)


def transpose(b):
    x = b.operand(rank=2)
    order = b.shuffled(range(x.ndim))[::-1]
    return b.emit(f"{x}.transpose({order})", x, shape=[x.shape[axis] for axis in order])


def _slices(b, shape):
    texts, sizes = [], []
    for n in shape:
        step = b.pick([1, 1, 1, -1, 2, 3, -2])
        low, high = b.pick([0, 0, 1, 4, n // 2]), n - b.pick([0, 0, 1, n // 3])
        low = low if low < high else 0
        start, stop = (low, high) if step > 0 else (high - 1, low - 1 if low else None)
        texts.append(f"{start}:{'' if stop is None else stop}:{step}")
        sizes.append(len(range(n)[start:stop:step]))
    return ", ".join(texts), sizes


def strided_slice(b):
    x = b.operand(rank=1)
    text, shape = _slices(b, x.shape)
    return b.emit(f"{x}[{text}]", x, shape=shape)


def broadcast(b):
    x = b.operand()
    axis = b.below(x.ndim + 1)
    shape = (*x.shape[:axis], b.size(b.limit // (x.size or 1)), *x.shape[axis:])
    return b.emit(f"jnp.broadcast_to(jnp.expand_dims({x}, {axis}), {shape})", x, shape=shape)


def pad(b):
    x = b.operand(rank=1)
    config = [
        (b.pick([0, 0, 1, 4, -(n > 2)]), b.pick([0, 0, 1, 3, -(n > 2)]), b.pick([0, 0, 0, 1, 2])) for n in x.shape
    ]
    shape = [low + high + n + max(n - 1, 0) * gap for n, (low, high, gap) in zip(x.shape, config)]
    fill = b.like(x.dtype, ()) if b.chance(30) else f"jnp.array({b.literal(x.dtype)}, {x.dtype!r})"
    return b.emit(f"lax.pad({x}, {fill}, {config})", x, shape=shape)


def pad_from_itself(b):
    x = b.operand(rank=1, empty=False)
    widths = [(b.pick([0, 0, 1, 3]), b.pick([0, 2])) for _ in x.shape]
    mode = b.pick(["edge", "reflect", "wrap", "symmetric"])
    return b.emit(f"jnp.pad({x}, {widths}, {mode!r})", x, shape=[n + sum(w) for n, w in zip(x.shape, widths)])


def concatenate(b):
    x = b.operand(rank=1)
    axis = b.below(x.ndim)
    sizes = [b.pick([x.shape[axis], x.shape[axis], 1, 3, 0]) for _ in range(b.pick([1, 1, 2, 3, 5, 9]))]
    pieces = b.shuffled([x, *[b.like(x.dtype, with_size(x.shape, axis, n)) for n in sizes]])
    shape = with_size(x.shape, axis, x.shape[axis] + sum(sizes))
    return b.emit(f"jnp.concatenate([{', '.join(map(str, pieces))}], {axis})", x, shape=shape)


def along_an_axis(b):
    x = b.operand(rank=1)
    axis = b.below(x.ndim)
    n, cut = x.shape[axis], b.below(x.shape[axis] + 1)
    match b.below(4):
        case 0:
            return b.emit(f"jnp.roll({x}, {b.pick([1, -1, cut])}, {axis})", x)
        case 1:
            return b.emit(f"jnp.repeat({x}, 2, {axis})", x, shape=with_size(x.shape, axis, 2 * n))
        case 2:
            pair = f"[{x}, {b.like(x.dtype, x.shape)}]"
            return b.emit(f"jnp.stack({pair}, {axis + 1})", x, shape=with_size(x.shape, axis, n, 2))
    types = [(x.dtype, with_size(x.shape, axis, size)) for size in (cut, n - cut)]
    return b.emit_all(f"jnp.split({x}, [{cut}], {axis})", types)


def triangle_or_diagonal(b):
    x = b.operand(rank=2)
    if b.chance(50):
        return b.emit(f"jnp.{b.pick(['tril', 'triu'])}({x}, {b.between(-1, 1)})", x)
    return b.emit(f"jnp.diagonal({x})", x, shape=(*x.shape[2:], min(x.shape[:2])))


def _mode(b):
    # By default JAX's gather clamps an index, and its gradient drops it. The gradient of that clamps again, wrongly.
    return b.pick(["", ", mode='clip'", ", mode='fill'"][b.derivatives.count("grad") > 1 :])


def _index(b, x):
    """An index expression for `x`, and the shape that it selects."""
    axis = b.below(x.ndim)
    paired = axis + 1 < x.ndim and b.chance(30)
    counts = x.shape[axis : axis + 1 + paired]
    kept = x.size // counts[0] // (counts[-1] if paired else 1)
    shape = b.shape(b.pick([1, 1, 1, 2, 0]), b.limit // kept)
    text = ":, " * axis + ", ".join(str(b.indices(shape, n)) for n in counts)
    return text, (*x.shape[:axis], *shape, *x.shape[axis + len(counts) :])


def gather(b):
    x = b.operand(rank=1, empty=False)
    index, shape = _index(b, x)
    mode = _mode(b)
    return b.emit(f"{x}.at[{index}].get({mode[2:]})" if mode else f"{x}[{index}]", x, shape=shape)


def take_along_axis(b):
    x = b.operand(rank=1, empty=False)
    axis = b.below(x.ndim)
    shape = with_size(x.shape, axis, b.pick([1, 3, x.shape[axis]]))
    return b.emit(f"jnp.take_along_axis({x}, {b.indices(shape, x.shape[axis])}, {axis}{_mode(b)})", x, shape=shape)


def _update(b):
    """An operand, and a way to update it. JAX cannot differentiate products with repeated indices."""
    method = b.pick(["add", "set", "add", "set", "max", "min", "add" if b.derivatives else "multiply"])
    kinds = {"add": NUMBER, "set": ANY, "multiply": NUMBER}.get(method, REAL)
    return b.operand(kinds, rank=1, empty=False), method


def scatter(b):
    x, method = _update(b)
    index, shape = _index(b, x)
    updates = b.like(x.dtype, shape) if b.chance(84) else b.literal(x.dtype)
    # With mode='clip', JAX's derivatives of max and min are wrong: see docs/compatibility.md.
    mode = "" if b.derivatives and method in ("max", "min") else _mode(b)
    return b.emit(f"{x}.at[{index}].{method}({updates}{mode})", x)


def update_slices(b):
    x, method = _update(b)
    index, shape = _slices(b, x.shape)
    return b.emit(f"{x}.at[{index}].{method}({b.like(x.dtype, shape)})", x)


def segment_sum(b):
    """Many updates of few places."""
    x = b.operand("ffiu", rank=1)
    count, name = b.pick([3, 1, 7, 32]), b.pick(["sum", "sum", "max", "min"])
    code = f"jax.ops.segment_{name}({x}, {b.indices(x.shape[:1], count)}, {count})"
    return b.emit(code, x, shape=(count, *x.shape[1:]))


def _window(b, x):
    return [b.pick([n, 1, b.between(1, n)]) for n in x.shape]


def dynamic_slice(b):
    x = b.operand(rank=1, empty=False)
    sizes = _window(b, x)
    starts = ", ".join(f"{b.indices((), n)}.astype('int32')" if b.chance(70) else "jnp.int32(1)" for n in x.shape)
    if b.chance(50):
        return b.emit(f"lax.dynamic_slice({x}, [{starts}], {sizes})", x, shape=sizes)
    return b.emit(f"lax.dynamic_update_slice({x}, {b.like(x.dtype, sizes)}, [{starts}])", x)


def windows_at_indices(b):
    x = b.operand(rank=1, empty=False)
    sizes, count = _window(b, x), b.pick([2, 1, 5])
    axes = tuple(b.shuffled(range(x.ndim))[: b.between(1, x.ndim)])
    place = b.below(x.ndim + 1)
    window, shape = tuple(d for d in range(x.ndim + 1) if d != place), (*sizes[:place], count, *sizes[place:])
    starts, mode = b.indices((count, len(axes)), x.shape[axes[0]]), b.pick(["clip", "fill"])
    if b.chance(50):
        numbers = f"lax.GatherDimensionNumbers({window}, (), {axes})"
        return b.emit(f"lax.gather({x}, {starts}, {numbers}, {tuple(sizes)}, mode={mode!r})", x, shape=shape)
    if x.kind == "b":
        raise Unsuitable
    numbers = f"lax.ScatterDimensionNumbers({window}, (), {axes})"
    return b.emit(f"lax.scatter_add({x}, {starts}, {b.like(x.dtype, shape)}, {numbers}, mode={mode!r})", x)


STEPS = [
    *[reshape, transpose] * 3,
    *[strided_slice, broadcast, pad, concatenate, gather, scatter, dynamic_slice] * 2,
    *[pad_from_itself, along_an_axis, triangle_or_diagonal, take_along_axis],
    *[update_slices, segment_sum, windows_at_indices],
]
