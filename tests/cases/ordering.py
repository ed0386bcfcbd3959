"""Sorting, searching, sets, histograms and quantiles."""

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
    f64,
    i8,
    i32,
    op,
    positive,
    raises,
    u8,
    u32,
    values,
)

ODD = values([2.0, np.nan, -np.inf, 0.0, 2.0, np.inf, np.nan, -1.0])
HOLES = values([[1.0, np.nan, 3.0, 0.5], [np.nan] * 4, [4.0, 2.0, 8.0, -1.0]])
METHODS = ("linear", "lower", "higher", "midpoint", "nearest", "inverted_cdf")

op("jnp.sort", f32(4, 3), axis=0)
op("jnp.argsort", i32(2, 9, lo=0, hi=3), descending=True)
case(
    "jnp.sort",
    lambda x: (
        jnp.sort(x),
        jnp.sort(x, descending=True),
        jnp.argsort(x),
        jnp.argsort(x, descending=True, dtype="uint8"),
    ),
    ODD,
    modes="jit",
)
case(
    "jnp.sort",
    lambda *xs: [jnp.sort(x, None) for x in xs],
    booleans(5),
    i8(2, 3),
    u32(5),
    bf16(5),
    c64(4),
    f32(0),
    modes="jit",
)
raises("jnp.sort", lambda: jnp.sort(jnp.ones(2), kind="stable"), match="kind")
case(
    "jnp.lexsort",
    lambda a, b: (jnp.lexsort((a, b)), jnp.lexsort(b), jnp.lexsort([a, b], 0)),
    f32(2, 6),
    i32(2, 6, lo=0, hi=2),
)
op("jnp.sort_complex", f32(2, 3))
case(
    ["jnp.partition", "jnp.argpartition"],
    lambda x: (jnp.partition(x, 2), jnp.argpartition(x, -3), jnp.partition(x, 0, 0)),
    f32(2, 7),
)
op("jnp.searchsorted", f32(5, sort=True), f32(2, 3))
case(
    "jnp.searchsorted",
    lambda a, v: [jnp.searchsorted(a[:n], v, side) for n in (0, 33, 64, 101) for side in ("left", "right")],
    i32(101, sort=True),
    i32(30, lo=-11, hi=12),
    modes="jit",
)
case(
    "jnp.searchsorted",
    lambda x: (
        jnp.searchsorted(x, x, "right", jnp.argsort(x)),
        jnp.searchsorted(jnp.sort(jnp.tile(x, 5)), x, method="sort"),
    ),
    ODD,
    modes="jit",
)
case("jnp.searchsorted", lambda z: jnp.searchsorted(jnp.sort(z), z), values([1 + 1j, 1 - 1j, 0j, 2 + 0j]), modes="jit")
case(
    "jnp.digitize",
    lambda x, bins: [jnp.digitize(x, b, right) for b in (bins, bins[::-1]) for right in (False, True)],
    i32(9),
    i32(6, sort=True),
)

op("jnp.unique", values([2.0, 1.0, 2.0, 5.0, 1.0]), True, True, True, size=4)
case(
    "jnp.unique",
    lambda x: (
        jnp.unique(x, True, True, True, 0, size=5, fill_value=9),
        jnp.unique(x, return_counts=True, axis=1, size=1),
    ),
    i32(6, 2, lo=0, hi=2),
    modes="jit",
)
behaviour(
    "jnp.unique",
    lambda x: (
        jnp.unique(x, True, True, True),
        jnp.unique(x, equal_nan=False),
        jnp.unique(x[:0], True),
        jnp.unique(x > 0),
    ),
    ODD,
)
raises("jnp.unique", lambda: jax.jit(jnp.unique)(jnp.ones(2)), match="size=")
case(
    ["jnp.unique_all", "jnp.unique_counts", "jnp.unique_inverse", "jnp.unique_values"],
    lambda x: (
        jnp.unique_all(x, size=4)._asdict(),
        jnp.unique_counts(x, size=2)._asdict(),
        jnp.unique_inverse(x, size=4)._asdict(),
        jnp.unique_values(x, size=5, fill_value=-1),
    ),
    i32(2, 3, lo=0, hi=3),
)
case(
    ["jnp.union1d", "jnp.intersect1d"],
    lambda a, b: (jnp.union1d(a, b, size=9), jnp.intersect1d(a, b, return_indices=True, size=5)),
    i32(7, lo=0, hi=6),
    i32(5, lo=1, hi=7),
)
case(
    ["jnp.setdiff1d", "jnp.setxor1d"],
    lambda a, b: (jnp.setdiff1d(a, b, size=5), jnp.setxor1d(a, b, size=7, fill_value=-1)),
    i32(7, lo=0, hi=6),
    i32(5, lo=1, hi=7),
)
behaviour(
    "jnp.union1d",
    lambda a, b: [f(a, c) for f in (jnp.union1d, jnp.intersect1d, jnp.setdiff1d, jnp.setxor1d) for c in (b, b[:0])],
    i32(3, 4),
    i32(9),
)
op("jnp.isin", i32(2, 4), i32(7))
case(
    "jnp.isin",
    lambda a, b, x: (jnp.isin(a, b, invert=True), jnp.isin(x, x[:4], method="sort"), jnp.isin(x, x[:0])),
    i32(70, lo=0, hi=200),
    i32(90, lo=0, hi=200),
    ODD,
    modes="jit",
)

op("jnp.bincount", i32(9, lo=-1, hi=6), f32(9), length=4)
behaviour(
    "jnp.bincount",
    lambda x: (jnp.bincount(x), jnp.bincount(x, minlength=25), jnp.bincount(x > 5), jnp.bincount(x[:0])),
    u8(12),
)
raises("jnp.bincount", lambda: jnp.bincount(jnp.ones(2)), match="integers")
case(
    ["jnp.histogram", "jnp.histogram_bin_edges"],
    lambda x, w: (jnp.histogram(x, 4, weights=w), jnp.histogram_bin_edges(x, 2)),
    f32(12),
    f32(12),
)
case(
    "jnp.histogram",
    lambda x, i: (
        jnp.histogram(x, 2, (0, 2)),
        jnp.histogram(i, jnp.array([-5, 0, 1, 9]), density=True),
        jnp.histogram(i * 0, 3),
        jnp.histogram(i, 64, (-16, 16)),
    ),
    ODD,
    i32(4, 5),
    modes="jit",
)
op("jnp.histogram2d", f32(9), f32(9), bins=(2, 3))
case("jnp.histogramdd", lambda x, w: jnp.histogramdd(x, 2, [(-1, 1), None, (-2, 2)], w, True), f32(12, 3), positive(12))

case(
    ["jnp.median", "jnp.quantile", "jnp.percentile"],
    lambda x, q: (jnp.median(x, 1), jnp.quantile(x, q, 0, keepdims=True), jnp.percentile(x, 30)),
    f32(3, 4),
    f32(2, lo=0, hi=1),
)
case(
    ["jnp.nanmedian", "jnp.nanquantile", "jnp.nanpercentile"],
    lambda x: (jnp.nanmedian(x, 0), jnp.nanquantile(x, 0.3), jnp.nanpercentile(x, 80, 0)),
    HOLES,
)
case(
    "jnp.quantile",
    lambda x, q: [jnp.quantile(x, q, method=method) for method in METHODS],
    i32(9, unique=True),
    values([0, 0.0625, 0.1875, 0.12, 0.35, 0.5, 0.8, 1]),
    modes="jit",
)
case(
    "jnp.quantile",
    lambda x, y: (
        jnp.median(x, 1),
        jnp.nanmedian(x, 1),
        jnp.quantile(y, 0.4, (2, 0), keepdims=True),
        jnp.median(jnp.array([1, 2, np.inf])),
    ),
    HOLES,
    f16(2, 3, 4),
    modes="jit",
)
case(
    "jnp.quantile",
    lambda x, w, q: (
        jnp.quantile(x, q, 1, method="inverted_cdf", weights=w),
        jnp.nanquantile(x, q, method="inverted_cdf", weights=w + 0 * jnp.isnan(x)),
    ),
    HOLES,
    positive(4),
    f32(3, lo=0, hi=1),
    modes="jit",
)
op("jnp.quantile", f64(7), 0.3, x64=True, modes="jit")
raises("jnp.quantile", lambda: jnp.quantile(jnp.ones(2), 0.5, method="hazen"), match="method")
case(
    ["jnp.cov", "jnp.corrcoef"],
    lambda x, y: (jnp.cov(x, y), jnp.corrcoef(x.T, rowvar=False)[0, 1], jnp.cov(y, bias=True)),
    f32(2, 6),
    f32(6),
)
case(
    "jnp.cov",
    lambda z, f, a: (
        jnp.cov(z, fweights=f, aweights=a),
        jnp.cov(z, ddof=2, fweights=f),
        jnp.corrcoef(z),
        jnp.corrcoef(f),
    ),
    c64(2, 6),
    i32(6, lo=1, hi=4),
    positive(6),
    modes="jit",
)
