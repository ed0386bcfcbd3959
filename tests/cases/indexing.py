"""x[index], x.at[index], and the functions that take and put."""

import jax
import jax.numpy as jnp
import numpy as np

from tests.harness import (
    behaviour,
    bf16,
    booleans,
    c64,
    case,
    f16,
    f32,
    i8,
    i32,
    key,
    note,
    op,
    raises,
    scalar,
    u8,
    u32,
    values,
)

ROWS = np.array([True, False, True])
WILD = values([0, 7, -1, -9, 2, 2])

case("getitem", lambda x: (x[1], x[-1, 2], x[:, None, 1:3], x[..., -2], x[()], x[None, ..., None]), f32(3, 4, 5))
case("getitem", lambda x: (x[::-1], x[:, 3:0:-2], x[1::3, -9:9], x[2:1], x[:, :-9:-3], x[4:5:7]), f32(5, 7))
case("getitem", lambda x: (x[7], x[-7], x[1, 9], x[np.int8(-1)]), f32(3, 4))
case(
    "getitem", lambda x, i, j: (x[i], x[::-2, i], x[1:, j], x[i, 1:3, None], x[i, j]), f32(3, 4), values(-1), values(9)
)
case("getitem", lambda x, i: (x[i], x[1:3, i], x[i, -1]), f32(5, 4), WILD)
case(
    "getitem",
    lambda x, i: (x[i, ::2, i.T], x[:, i, i.T], x[0, :, i], x[::-1, i, None, 1]),
    f32(3, 4, 5),
    i32(2, 1, lo=-3, hi=3),
)
case(
    "getitem",
    lambda x, i: (x[:, i, ..., i], x[None, i, i], x[i[:0]], x[[0, 1], :, (2, 0)]),
    f32(3, 3, 3),
    i32(2, lo=0, hi=3),
    modes="jit",
)
case("getitem", lambda x: (x[ROWS], x[:, ROWS], x[ROWS, ROWS], x[np.outer(ROWS, ROWS)], x[ROWS & False]), f32(3, 3, 2))
case(
    "getitem",
    lambda x: (x[True], x[False], x[:, True, 1], x[True, :, np.arange(2)], x[0, 0][True]),
    f32(3, 4),
    modes="eager jit",
)
case(
    "getitem", lambda x, a, b: (x[a], x[b]), i32(100), values([-128, 127], i8), values([2**31 - 1, 5], u32), modes="jit"
)
case(
    "getitem",
    lambda i, *xs: [(x[i], x[::-2]) for x in xs],
    WILD,
    booleans(5),
    u8(5),
    f16(5),
    bf16(5),
    c64(5),
    modes="jit",
)
case(
    "getitem",
    lambda k, i: (k[1], k[i], k[::-1, None], k.at[i[0]].set(k[2]), k.at[i].set(k[0])),
    key(4),
    i32(2, lo=0, hi=4),
    modes="eager jit vmap",
)
case(
    "getitem",
    lambda x, i: (x[i], x.at[i].add(1.0), x[i[1]]),
    f32(4).map(np.float64),
    values([9, -1], "int64"),
    x64=True,
    modes="jit",
)
behaviour("getitem", lambda x: (x[x > 0], x[x[:, 0] > 0, 1:], x[x > 9], x[jnp.array(1) : jnp.array(3)]), f32(4, 3))
behaviour("getitem", lambda x: [(x[i], x[i : i + 2], x[i::-2], x.at[i : i + 3 : 2].add(1)) for i in range(5)], f32(6))
behaviour("getitem", lambda x: jax.grad(lambda x: x[x > 0].sum() + x[1] * x[2:4].sum())(x), f32(6))
behaviour("getitem", lambda: (jnp.full(3, 2.0)[0], jnp.full(3, 2.0).at[0].set(jnp.float32(1)), jnp.zeros((0, 2))[:, 1]))
note(
    "jax.Array",
    "A scalar index out of bounds always sends its gradient to the element that was read; JAX drops it if the index "
    "also has a strided slice. Indices beyond int32 are out of bounds; JAX wraps them into int32.",
)
raises("getitem", lambda: jnp.ones(3)[1.0], match="integer or boolean")
raises("getitem", lambda: jnp.ones(3)[[0, 1]], match="tuple")
raises("getitem", lambda: jnp.ones(3)[0, 0], match="Too many")
raises("getitem", lambda: jnp.ones(3)[..., ...], match="single ellipsis")
raises("getitem", lambda: jnp.ones(0)[0], match="size 0")
raises("getitem", lambda: jnp.ones(3)[ROWS[:2]], match="did not match")
raises("getitem", lambda: jax.jit(lambda x: x[x > 0])(jnp.ones(3)), match="concrete")
raises("getitem", lambda: jax.jit(lambda i: jnp.ones(3)[i:])(1), match="dynamic_slice")


def updates(selection, y, **options):
    return [getattr(selection, name)(y, **options) for name in ("set", "add", "subtract", "min", "max")]


def products(selection, y, **options):
    return [getattr(selection, name)(y, **options) for name in ("multiply", "divide", "power")]


def reads(selection):
    return [
        selection.get(mode="fill"),
        selection.get(mode="fill", fill_value=1, wrap_negative_indices=False),
        selection.get(mode="clip"),
        selection.get(mode="clip", wrap_negative_indices=False),
    ]


case("at", lambda x, y: updates(x.at[1, 1:4], y), f32(3, 5), f32(3))
case("at", lambda x, y: updates(x.at[::-2, None, 1::3], y), f32(4, 5), f32(2, 1, 2))
case("at", lambda x, i, y: updates(x.at[i], y), f32(4, 2), WILD, f32(6, 2))
case("at", lambda x, i, y: updates(x.at[i, ::-2], y) + [x.at[i + 9].set(7.0)], f32(4, 3), values(-1), f32(2))
case(
    "at",
    lambda x, i, y: (x.at[i, 1:, i.T].add(y), x.at[::2, i, 1].set(y[0, 0, 0])),
    f32(3, 4, 3),
    i32(2, 1, lo=0, hi=3),
    f32(2, 2, 3),
)
case(
    "at",
    lambda x, i, y: products(x.at[i], y, unique_indices=True) + products(x.at[1:3], y),
    f32(4, lo=0.5),
    values([3, 0]),
    f32(2, lo=0.5),
)
case("at", lambda x, i, y: products(x.at[i], y), f32(4, lo=0.5), WILD, f32(6, lo=0.5), modes="jit")
case(
    "at", lambda x, i: reads(x.at[i]) + reads(x.at[i[1], 1:]) + reads(x.at[-1]), f32(4, 3), WILD, modes="eager jit grad"
)
case("at", lambda i, *xs: [x.at[i].get(mode="fill") for x in xs], WILD, i8(4), u8(4), booleans(4), c64(4), modes="jit")
case(
    "at",
    lambda x, i: [
        x.at[j].add(1.0, mode=mode, wrap_negative_indices=wrap)
        for j in (i, i[1], -1)
        for mode in ("clip", "drop")
        for wrap in (True, False)
    ],
    f32(4),
    WILD,
    modes="eager jit",
)
case(
    "at",
    lambda x, y: updates(x.at[ROWS], y) + [x.at[:, ROWS].set(y), x.at[False].set(y), x.at[1:1].add(y)],
    f32(3, 3),
    scalar(0.5),
)
case(
    "at",
    lambda x, i: (x.at[i].apply(jnp.sin), x.at[1:3].apply(jnp.exp), x.at[i].apply(jnp.sin, mode="clip")),
    f32(4),
    WILD,
    modes="eager jit vmap",
)
case("at", lambda i, *xs: [updates(x.at[i], x[0]) for x in xs], values([1, 3, 3]), u8(5), i8(5), f16(5), modes="jit")
case(
    "at",
    lambda i, m, z: (m.at[i].set(True), m.at[::2].max(m[1]), m.at[i].min(False), z.at[i].add(1j), z.at[::2].set(2)),
    values([1, 3, 3]),
    booleans(5),
    c64(5),
    modes="jit",
)
case(
    "at",
    lambda x: (x.at[0].set(-1), x.at[1].divide(2), x.at[:2].set([1, 2]), x.at[2].multiply(1.5)),
    u8(4),
    modes="eager jit",
)
case("at", lambda x, i, y: x.at[i].set(y), f32(50), i32(1500, lo=0, hi=60), f32(1500), modes="jit")
case("at", lambda x: jax.lax.fori_loop(1, 6, lambda i, y: y.at[i].set(y[i - 1] * 0.5 + y[i]), x), f32(5, 2))
behaviour("at", lambda x: (x.at[x > 0].set(0), x.at[x[:, 0] > 0].add(1), x.at[x > 0].set(-x[x > 0])), f32(4, 3))
raises("at", lambda: jnp.ones(3).at[:2].set(jnp.ones(3)), match="cannot broadcast")
raises("at", lambda: jnp.ones(3, bool).at[0].add(True), match="bool")
raises("at", lambda: jnp.ones(3).at[0].get(mode="wrap"), match="mode")

op("jnp.take", f32(3, 4), WILD, axis=1, fill_value=0.5)
case(
    "jnp.take",
    lambda x, i: (
        [jnp.take(x, j, 0, mode=mode) for j in (i, i[3]) for mode in (None, "clip", "wrap")] + [jnp.take(x, 5)]
    ),
    i32(4, 2),
    WILD,
    modes="eager jit",
)
raises("jnp.take", lambda: jnp.take(jnp.ones(0), jnp.array([0])), match="empty")
op("jnp.take_along_axis", f32(3, 4), i32(3, 2, lo=-4, hi=4), 1)
case(
    "jnp.take_along_axis",
    lambda x, i: (
        jnp.take_along_axis(x, i, 1, "clip"),
        jnp.take_along_axis(x[:, :, :1], i, 0, fill_value=0),
        jnp.take_along_axis(x, i[0, 0], None, fill_value=0),
    ),
    f32(3, 4, 2),
    i32(1, 4, 2),
    modes="jit grad",
)
case(
    "jnp.take_along_axis",
    lambda x, i: [jnp.take_along_axis(x, i, 0, mode) for mode in (None, "one_hot", "promise_in_bounds")],
    f32(4),
    WILD,
    modes="jit",
)
raises("jnp.take_along_axis", lambda: jnp.take_along_axis(jnp.ones((2, 2)), jnp.arange(2), 0), match="dimensions")
case(
    "jnp.put",
    lambda x, i, v: [jnp.put(x, i, v, mode, inplace=False) for mode in (None, "clip", "wrap")],
    f32(2, 3),
    values([1, 9, -2]),
    f32(2),
)
raises("jnp.put", lambda: jnp.put(jnp.ones(2), 0, 1.0), match="inplace=False")
op("jnp.put_along_axis", f32(3, 4), i32(3, 1, lo=-4, hi=6), f32(3, 1), 1, inplace=False)
op("jnp.place", f32(2, 4), booleans(2, 4), f32(3), inplace=False)
case(
    "jnp.fill_diagonal",
    lambda x, v: (jnp.fill_diagonal(x, v, inplace=False), jnp.fill_diagonal(x.T, 0, inplace=False)),
    f32(3, 4),
    f32(2),
)
case(
    "jnp.choose",
    lambda i, a, b: [jnp.choose(i, [a, b, 1], mode=mode) for mode in ("clip", "wrap")],
    i32(4),
    f32(4),
    f32(2, 1),
)
raises("jnp.choose", lambda: jnp.choose(jnp.arange(3), [1, 2]), match="invalid")

case(
    ["jnp.nonzero", "jnp.flatnonzero", "jnp.argwhere"],
    lambda m: (jnp.nonzero(m, size=9, fill_value=(-1, 7)), jnp.flatnonzero(m, size=2), jnp.argwhere(m, size=8)),
    booleans(3, 4),
)
behaviour(
    "jnp.nonzero",
    lambda x: (jnp.nonzero(x), jnp.where(x > 0), jnp.argwhere(x > 9), jnp.flatnonzero(x[:0]), jnp.argwhere(1)),
    i32(2, 3, 2, lo=0, hi=2),
)
raises("jnp.nonzero", lambda: jax.jit(jnp.nonzero)(jnp.ones(2)), match="size=")
note(
    ["jnp.nonzero", "jnp.flatnonzero", "jnp.argwhere"],
    "An empty input is padded with `fill_value`, where JAX gives zeros.",
)
case(
    ["jnp.compress", "jnp.extract"],
    lambda m, x: (jnp.compress(m, x, 1, size=3, fill_value=9), jnp.extract(x > 0, x, size=6)),
    booleans(4),
    f32(2, 4),
)
behaviour("jnp.compress", lambda x: (jnp.compress(ROWS, x, 1), jnp.extract(x > 0, x)), f32(2, 4))
case(
    "jnp.insert",
    lambda x, i, v: (jnp.insert(x, i, v, 1), jnp.insert(x, 1, v[:2], 1), jnp.insert(x, slice(1, 5, 2), 0)),
    f32(2, 3),
    values([1, 9, -1, 1]),
    f32(4),
)
case(
    "jnp.delete",
    lambda x, i: (
        jnp.delete(x, i, 1, assume_unique_indices=True),
        jnp.delete(x, -1),
        jnp.delete(x, slice(1, None, 2), 1),
        jnp.delete(x, ROWS, 0),
        jnp.delete(x, np.array([0, 0, -1])),
    ),
    f32(3, 4),
    values([-1, 1]),
)
raises("jnp.delete", lambda: jnp.delete(jnp.ones(3), jnp.array([3])), match="out of bounds")

case(
    ["jnp.ix_", "jnp.indices"],
    lambda i: (jnp.ix_(i, i[:2]), jnp.indices((2, 3)), jnp.indices((2, 3), float, True)),
    i32(3),
)
case(
    [
        "jnp.diag_indices",
        "jnp.diag_indices_from",
        "jnp.tril_indices",
        "jnp.tril_indices_from",
        "jnp.triu_indices",
        "jnp.triu_indices_from",
        "jnp.mask_indices",
    ],
    lambda x: (
        jnp.diag_indices(2, 3),
        x[jnp.diag_indices_from(x)],
        jnp.tril_indices(3, -1, 4),
        x[jnp.tril_indices_from(x)],
        jnp.triu_indices(2),
        jnp.triu_indices_from(x[:2], 1),
        jnp.mask_indices(3, jnp.triu, 1, size=4),
    ),
    f32(3, 3),
)
case(
    ["jnp.ravel_multi_index", "jnp.unravel_index"],
    lambda i, j: (
        jnp.ravel_multi_index((i, j), (3, 4), "clip"),
        jnp.ravel_multi_index((i, 1), (3, 4), "wrap", "F"),
        jnp.unravel_index(i, (2, 3)),
    ),
    WILD,
    i32(6),
)
raises("jnp.ravel_multi_index", lambda: jnp.ravel_multi_index((3, 0), (3, 4)), match="invalid")
behaviour(
    ["jnp.mgrid", "jnp.ogrid"],
    lambda: (jnp.mgrid[:3], jnp.mgrid[1:3, 0:1:3j], jnp.ogrid[:2, 0:1:0.5], jnp.ogrid[4:0:-2]),
)
behaviour(
    ["jnp.r_", "jnp.c_"],
    lambda x: (
        jnp.r_[1, x, :2, 0:1:3j],
        jnp.r_["0,2", x, x],
        jnp.r_["1,2,0", x, x],
        jnp.r_["c", 1, 2],
        jnp.c_[x, :3],
        jnp.c_[1, 2],
    ),
    f32(3),
)
behaviour(["jnp.s_", "jnp.index_exp"], lambda x: (x[jnp.s_[1::2]], repr(jnp.index_exp[:2])), f32(5))

case(
    ["ops.segment_sum", "ops.segment_max", "ops.segment_min"],
    lambda x, i: [f(x, i, 4) for f in (jax.ops.segment_sum, jax.ops.segment_max, jax.ops.segment_min)],
    f32(6, 2),
    WILD,
)
op("ops.segment_prod", f32(3), values([2, 0, 5]), 3, unique_indices=True)
case(
    "ops.segment_sum",
    lambda x, i: (
        jax.ops.segment_sum(x, i, 3, bucket_size=4),
        jax.ops.segment_prod(x, i, 3, mode="clip"),
        jax.ops.segment_min(x, i, 4, bucket_size=2),
    ),
    i32(6),
    WILD,
    modes="jit",
)
behaviour("ops.segment_sum", lambda x, i: jax.ops.segment_sum(x, i), f32(6), WILD)
raises("ops.segment_sum", lambda: jax.jit(jax.ops.segment_sum)(jnp.ones(2), jnp.arange(2)), match="num_segments")
note(
    ["lax.scatter_min", "lax.scatter_max"],
    "With `mode='clip'` an update past the end takes the gradient of the element that it replaces. JAX leaves it "
    "with that element, and may give the update an infinite one.",
)
