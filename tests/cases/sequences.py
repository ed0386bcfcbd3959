"""Padding, differences, interpolation, piecewise functions, polynomials, windows and bits."""

import jax.numpy as jnp

from tests.harness import (
    behaviour,
    booleans,
    c64,
    case,
    f32,
    i32,
    note,
    op,
    positive,
    raises,
    scalar,
    u8,
    values,
    within,
)

COPIES = ("edge", "wrap", "reflect", "symmetric")
STATISTICS = ("maximum", "minimum", "mean", "median")
LEAST_SQUARES = within(2e-4, "A Vandermonde matrix is ill-conditioned, and the two SVDs round differently.")

op("jnp.pad", f32(2, 3), ((1, 0), (2, 1)))
case("jnp.pad", lambda x: [jnp.pad(x, ((2, 1), (0, 2)), mode) for mode in COPIES], f32(3, 4))
case("jnp.pad", lambda x: [jnp.pad(x, (7, 9), mode) for mode in COPIES], f32(3, 1), modes="jit grad")
case(
    "jnp.pad",
    lambda x: [jnp.pad(x, n, mode, reflect_type="odd") for mode in COPIES[2:] for n in (2, (8, 11))],
    i32(4),
    modes="jit",
)
case(
    "jnp.pad",
    lambda x, i: [(jnp.pad(x, 1, mode, stat_length=(2, 9)), jnp.pad(i, (0, 2), mode)) for mode in STATISTICS],
    f32(3, 4),
    i32(4),
    modes="jit grad",
)
case(
    "jnp.pad",
    lambda x, c: (
        jnp.pad(x, 1, constant_values=c),
        jnp.pad(x, (3, 2), "linear_ramp", end_values=(1.0, -2.0)),
        jnp.pad(x, 1, constant_values=c[0, 0]),
    ),
    f32(2, 3),
    f32(2, 2),
)
case(
    "jnp.pad",
    lambda i, m: (
        jnp.pad(i, 4, "linear_ramp"),
        jnp.pad(m, [[1, 2]]),
        jnp.pad(i[:0], 2, constant_values=7),
        jnp.pad(i, 1, lambda row, widths, axis, options: row.at[0].set(options["v"]), v=5),
    ),
    i32(3),
    booleans(2, 2),
    modes="jit",
)
raises("jnp.pad", lambda: jnp.pad(jnp.ones(2), -1), match="negative")
raises("jnp.pad", lambda: jnp.pad(jnp.ones(2), 1, "edge", constant_values=1), match="constant_values")
raises("jnp.pad", lambda: jnp.pad(jnp.ones(0), 1, "wrap"), match="empty")
case(
    "jnp.trim_zeros",
    lambda x: (jnp.trim_zeros(x), jnp.trim_zeros(x, "f", 1), jnp.trim_zeros(x[1], "b"), jnp.trim_zeros(x * 0)),
    values([[0, 0, 0, 0], [0, 1, 2, 0]]),
)

case(
    ["jnp.diff", "jnp.ediff1d"],
    lambda x: (jnp.diff(x, 2), jnp.diff(x, axis=0, prepend=1, append=x), jnp.diff(x > 0), jnp.ediff1d(x, 9, x[0])),
    f32(2, 4),
)
case(
    "jnp.gradient",
    lambda f, t: (jnp.gradient(f), jnp.gradient(f, 0.5, jnp.cumsum(t)), jnp.gradient(f, 2.0, axis=-1)),
    f32(2, 5),
    positive(5),
)
case(
    "jnp.trapezoid",
    lambda y, x: (
        jnp.trapezoid(y),
        jnp.trapezoid(y, x, axis=0),
        jnp.trapezoid(y, x[0]),
        jnp.trapezoid(y, dx=0.1, axis=0),
    ),
    f32(3, 4),
    f32(3, 4),
)
case(
    "jnp.unwrap",
    lambda p, i: (jnp.unwrap(p), jnp.unwrap(p, 5.0, 0, 4.0), jnp.unwrap(i, period=4), jnp.unwrap(i, period=5.0)),
    f32(3, 5, lo=-9, hi=9),
    i32(12),
)
note(
    "jnp.unwrap",
    "With an odd integer period, corrections are multiples of the period, as in numpy; in JAX some are not.",
)
op("jnp.interp", f32(2, 4, lo=-3, hi=3), f32(5, sort=True, unique=True), f32(5))
case(
    "jnp.interp",
    lambda x, xp, fp: (
        jnp.interp(x, xp, fp, "extrapolate", 7.0),
        jnp.interp(x, xp, fp, period=5.0),
        jnp.interp(x, xp[:1], fp[:1]),
        jnp.interp(xp, jnp.repeat(xp, 2), jnp.arange(8)),
    ),
    f32(9, lo=-4, hi=4),
    f32(4, sort=True, unique=True),
    f32(4),
    modes="jit",
)
op("jnp.convolve", f32(5), f32(3))
op("jnp.correlate", f32(5), f32(3))
case(
    "jnp.correlate",
    lambda a, v: [
        f(*pair, mode) for f in (jnp.convolve, jnp.correlate) for pair in ((a, v), (v, a)) for mode in ("full", "same")
    ],
    c64(5),
    i32(4),
    modes="jit",
)
raises("jnp.convolve", lambda: jnp.convolve(jnp.ones(2), jnp.ones(0)), match="empty")

case("jnp.select", lambda x, y: jnp.select([x > 1, x > 0], [x * x, y], -1), f32(2, 4), f32(4))
case(
    "jnp.piecewise",
    lambda x: (
        jnp.piecewise(x, [x < 0, x > 1], [jnp.sin, jnp.sqrt, 3.0]),
        jnp.piecewise(x, [x > -1, x > 0], [lambda v, k: v * k, 1], 2.0),
    ),
    f32(8),
)
case(
    ["jnp.apply_along_axis", "jnp.apply_over_axes"],
    lambda x: (
        jnp.apply_along_axis(lambda v, k: jnp.outer(v, v[:k]), 1, x, 2),
        jnp.apply_along_axis(jnp.sum, 0, x),
        jnp.apply_over_axes(jnp.sum, x, [0, -1]),
    ),
    f32(2, 3, 4),
)

op("jnp.polyval", f32(4), f32(2, 3))
case(
    "jnp.polyval",
    lambda p, x, i: (jnp.polyval(p, x, unroll=4), jnp.polyval(i, 2), jnp.polyval(p[:0], x)),
    f32(19, 3),
    f32(3, lo=-1, hi=1),
    i32(4),
    modes="jit",
)
case(
    ["jnp.polyadd", "jnp.polysub", "jnp.polymul"],
    lambda a, b: (jnp.polyadd(a, b), jnp.polysub(b, a), jnp.polymul(a, b)),
    f32(4),
    f32(2),
)
case(
    ["jnp.polyder", "jnp.polyint"],
    lambda p, k: (jnp.polyder(p, 2), jnp.polyder(p, 5), jnp.polyint(p), jnp.polyint(p, 3, k)),
    f32(4),
    f32(3),
)
op("jnp.polydiv", f32(5), f32(3, lo=1, hi=2))
behaviour(
    "jnp.polydiv",
    lambda u, v: (
        jnp.polydiv(u, v[1:], trim_leading_zeros=True),
        jnp.polydiv(v, u),
        jnp.polymul(u, v, trim_leading_zeros=True),
    ),
    values([1, 2, 3, 4, 5]),
    values([0, 1, 2]),
)
op("jnp.poly", f32(4))
op("jnp.poly", f32(3, 3), modes="jit")
case("jnp.roots", lambda p: jnp.sort(jnp.roots(p, strip_zeros=False).real), values([1.0, -1.5, -2.5, 3.0], fixed=True))
behaviour(
    "jnp.roots",
    lambda p: (jnp.sort(jnp.roots(p).real), jnp.sort(jnp.roots(p, strip_zeros=False).real), jnp.roots(p * 0)),
    values([0, 1, -3, 2, 0]),
)
note(["jnp.roots", "jnp.poly"], "Eigenvalues come from `jnp.linalg.eigvals`, in its order and on its device.")
op("jnp.polyfit", f32(7, unique=True), f32(7), 2, tolerance=LEAST_SQUARES)
case(
    "jnp.polyfit",
    lambda x, y, w: (
        jnp.polyfit(x, y, 1, w=w, cov=True),
        jnp.polyfit(x, y[:, 0], 1, full=True),
        jnp.polyfit(x, y[:, 0], 1, cov="unscaled"),
    ),
    f32(6, unique=True),
    f32(6, 3),
    positive(6),
    modes="jit",
    tolerance=LEAST_SQUARES,
)
case("jnp.vander", lambda x, i: (jnp.vander(x), jnp.vander(i, 4, True), jnp.vander(x, 0)), f32(3), i32(3))

case(
    ["jnp.bartlett", "jnp.blackman", "jnp.hamming", "jnp.hanning"],
    lambda x: [(x * f(6), f(1), f(0)) for f in (jnp.bartlett, jnp.blackman, jnp.hamming, jnp.hanning)],
    f32(6),
)
op("jnp.kaiser", 6, scalar(3.0))
case(
    ["jnp.packbits", "jnp.unpackbits"],
    lambda m, b: (
        jnp.packbits(m),
        jnp.packbits(m, 0, "little"),
        jnp.unpackbits(b),
        jnp.unpackbits(b, 0, -3, "little"),
        jnp.unpackbits(b, 1, 19),
    ),
    i32(11, 2, lo=-1, hi=2),
    u8(2, 2, hi=256),
)
