"""Fits the polynomials of the special functions, and writes pkg/webjax/lax/_coefficients.py.

Run it from the root of the repository, in `.venv`. Each polynomial interpolates its function at Chebyshev nodes,
and has the lowest degree that reaches the precision of its float type.
"""

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mpmath as mp
import numpy as np

mp.mp.dps = 60
TARGET = Path("pkg/webjax/lax/_coefficients.py")
SINGLE, DOUBLE = 4e-8, 8e-17
Function = Callable[[Any], Any]


def nodes(count: int) -> list[Any]:
    return [mp.cos(mp.pi * (k + mp.mpf(0.5)) / count) for k in range(count)]


def fit(function: Function, low: float, high: float, tolerance: float) -> list[float]:
    """Coefficients, the constant first, in the distance from the middle of [low, high], or from 0 if low is 0."""
    middle, radius, count = (mp.mpf(low) + high) / 2, (mp.mpf(high) - low) / 2, 48
    points = nodes(count)
    values = [function(middle + radius * t) for t in points]
    series = [2 * mp.fdot(values, [mp.cos(k * mp.acos(t)) for t in points]) / count for k in range(count)]
    allowed = tolerance * min(map(abs, values))
    terms = next(n for n in range(1, count - 2) if sum(map(abs, series[n:])) < allowed)
    # The nudge steps off the removable singularities that some functions have in the middle.
    samples = [middle + radius * t + mp.mpf(10) ** -8 for t in nodes(terms)]
    powers = mp.matrix([[(x - (middle if low else 0)) ** k for k in range(terms)] for x in samples])
    return [float(c) for c in mp.lu_solve(powers, mp.matrix([function(x) for x in samples]))]


def erf_rational(above: int = 6, below: int = 6) -> tuple[list[float], list[float]]:
    """erf(x) / x as a ratio of polynomials in x * x, by least squares that Lawson's weights push towards minimax."""
    x = 2 + 2 * np.array(nodes(400), float)
    f = np.array([float(mp.erf(v) / v) for v in x])
    powers = (x * x / 16)[:, None] ** np.arange(max(above, below))
    system = np.hstack([powers[:, :above], -f[:, None] * powers[:, 1:below]])
    weights, denominator = np.ones_like(x), np.ones_like(x)
    for _ in range(200):
        scale = np.sqrt(weights) / (f * denominator)
        solution = np.linalg.lstsq(system * scale[:, None], f * scale, rcond=None)[0]
        p, q = solution[:above], np.append(1, solution[above:])
        denominator = powers[:, :below] @ q
        weights *= np.abs(powers[:, :above] @ p / denominator / f - 1)
        weights /= weights.max()
    return (p / 16.0 ** np.arange(above)).tolist(), (q / 16.0 ** np.arange(below)).tolist()


def of_square(function: Function) -> Function:
    return lambda s: function(mp.sqrt(s))


def erfcx(u: Any) -> Any:
    x = 3 * u / (1 - u)
    return ((1 + 2 * x) * mp.erfc(x) * mp.exp(x * x) - 1) / u


def erf_inv(w: Any) -> Any:
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


def erfc_inv(v: Any) -> Any:
    s = 1 / v**2
    return mp.findroot(lambda y: mp.log(mp.erfc(y)) + s * s, s) / s


def stirling(r: Any) -> Any:
    return (mp.loggamma(1 / r) - (1 / r - 0.5) * mp.log(1 / r) + 1 / r - mp.log(2 * mp.pi) / 2) / r


def eta(d: Any) -> Any:
    return mp.sign(d) * mp.sqrt(2 * (d - mp.log1p(d)))


def temme(k: int) -> Function:
    def coefficient(d: Any) -> Any:
        with mp.workdps(150):
            e, r = 1 / eta(d), 1 / d
            second = 3 * (r**5 - e**5) + 5 * r**4 + (25 * r**3 + r**2) / 12 + r / 288
            return (r - e, e**3 - r**3 - r**2 - r / 12, second)[k]

    return coefficient


def bessel_far(order: int) -> Function:
    return lambda r: mp.besseli(order, 1 / r) * mp.exp(-1 / r) / mp.sqrt(r)


ROOT = mp.findroot(mp.digamma, 1.46)
# Name, meaning, function, interval, and how much looser than the float types' precision the two fits may be.
FITS: list[tuple[str, str, Function, float, float, tuple[float | None, float]]] = [
    ("ERF", "erf(x) / x in x * x, for |x| < 1", of_square(lambda x: mp.erf(x) / x), 0, 1, (None, 1)),
    (
        "ERFCX",
        "((1 + 2x) erfcx(x) - 1) / u in u - 1/2, for u = x / (x + 3)",
        lambda t: erfcx(t + 0.5),
        -0.5,
        0.5,
        (8, 8),
    ),
    (
        "ERF_INV_NEAR",
        "erf_inv(x) / x in w - 3.125, for w = -log(1 - x * x) < 6.25",
        lambda t: erf_inv(t + 3.125),
        -3.125,
        3.125,
        (None, 2),
    ),
    (
        "ERFC_INV",
        "erfc_inv(y) / s in 1 / sqrt(s) - 0.425, for s = sqrt(-log y) in (2.3, 27.7)",
        erfc_inv,
        0.19,
        0.66,
        (1, 1),
    ),
    (
        "LGAMMA",
        "lgamma(x) / ((x - 1)(x - 2)) in x - 2, for x in [1, 3]",
        lambda x: mp.loggamma(x) / (x - 1) / (x - 2),
        1,
        3,
        (2, 2),
    ),
    (
        "STIRLING",
        "x times the error of Stirling's formula, in 1 / x**2, for x > 3",
        of_square(stirling),
        0,
        1 / 9,
        (20, 20),
    ),
    (
        "DIGAMMA",
        "digamma(x) / (x - its root) in x - 2, for x in [1, 3]",
        lambda x: mp.digamma(x) / (x - ROOT),
        1,
        3,
        (2, 2),
    ),
    (
        "DIGAMMA_FAR",
        "x**2 (log x - 1 / (2x) - digamma(x)) in 1 / x**2, for x > 3",
        of_square(lambda r: (-mp.log(r) - r / 2 - mp.digamma(1 / r)) / r**2),
        0,
        1 / 9,
        (50, 50),
    ),
    (
        "I0",
        "(I0(x) - 1) / x**2 in x * x, for |x| < 8",
        of_square(lambda x: (mp.besseli(0, x) - 1) / x**2),
        0,
        64,
        (2, 2),
    ),
    ("I1", "I1(x) / x in x * x, for |x| < 8", of_square(lambda x: mp.besseli(1, x) / x), 0, 64, (1, 1)),
    (
        "I0_FAR",
        "sqrt(x) exp(-x) I0(x) in 1 / x - 1/16, for x > 8",
        lambda t: bessel_far(0)(t + 1 / 16),
        -1 / 16,
        1 / 16,
        (1, 2),
    ),
    (
        "I1_FAR",
        "sqrt(x) exp(-x) I1(x) in 1 / x - 1/16, for x > 8",
        lambda t: bessel_far(1)(t + 1 / 16),
        -1 / 16,
        1 / 16,
        (1, 2),
    ),
    ("ETA", "sqrt(2 (d - log1p d)) / |d| in d, for |d| < 0.3", lambda d: eta(d) / d, -0.3, 0.3, (0.2, 0.2)),
    ("TEMME_0", "Temme's c0 in d = x / a - 1, for |d| < 0.3", temme(0), -0.3, 0.3, (2, 2)),
    ("TEMME_1", "Temme's c1, likewise", temme(1), -0.3, 0.3, (1e4, 1e5)),
    ("TEMME_2", "Temme's c2, likewise", temme(2), -0.3, 0.3, (1e5, 1e8)),
]


def row(coefficients: list[float], digits: int) -> str:
    text = "(" + ", ".join(f"{c:.9g}" if digits == 9 else repr(c) for c in coefficients)
    return textwrap.fill(
        text + ("),", ",),")[len(coefficients) == 1], 120, initial_indent="    ", subsequent_indent="     "
    )


def main() -> None:
    above, below = erf_rational()
    lines = [
        '"""Polynomials for the special functions, the constant term first. scripts/fit_special.py writes this file.\n',
        'A table has a row for float32 and a row for float64. A row that nothing uses is empty.\n"""\n\n# fmt: off',
        "# Not a table: the numerator and denominator of erf(x) / x in x * x, for |x| < 4 in float32.",
        f"ERF_RATIO = (\n{row(above, 9)}\n{row(below, 9)}\n)",
    ]
    for name, meaning, function, low, high, (single, double) in FITS:
        narrow = fit(function, low, high, SINGLE * single) if single else []
        wide = fit(function, low, high, DOUBLE * double)
        print(name, len(narrow), len(wide))
        lines.append(f"# {meaning}.\n{name} = (\n{row(narrow, 9)}\n{row(wide, 17)}\n)")
    TARGET.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
