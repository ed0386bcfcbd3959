"""The functions that are measured: where, against which float64 reference, and the error that a device may have."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special as sp


class Range(NamedTuple):
    """Half of the points are spread evenly over the decades down to `least`, and half over the middle of the range."""

    low: float
    high: float
    least: float = 1e-30
    whole: bool = False

    def sample(self, rng, count):
        top, part = max(-self.low, self.high), count // 2
        sizes = np.exp(rng.uniform(np.log(max(self.least, self.low, -self.high)), np.log(top), 4 * count))
        decades = sizes * rng.choice([-1, 1], sizes.size)
        decades = decades[(decades > self.low) & (decades < self.high)][:part]
        middle = min(top, 100 * max(self.low, -self.high, 0.1))
        even = rng.uniform(max(self.low, -middle), min(self.high, middle), count - decades.size)
        # Many functions are at their hardest beside 1, and at the ends of their range.
        gaps = np.exp(rng.uniform(np.log(1e-7), np.log(0.1), count // 8))
        edges = rng.choice([self.low, self.high, 1, -1], gaps.size) * (1 + gaps * rng.choice([-1, 1], gaps.size))
        even[: gaps.size] = np.where((edges > self.low) & (edges < self.high), edges, even[: gaps.size])
        points = rng.permutation(np.concatenate([decades, even]))
        return (np.ceil(points) if self.whole else points).astype(np.float32)

    def __str__(self):
        if self == ALL:
            return "all"
        return f"±{self.high:g}" if self.low == -self.high else f"{self.low:g} to {self.high:g}"


class Plane(NamedTuple):
    part: Range

    def sample(self, rng, count):
        return (self.part.sample(rng, count) + 1j * self.part.sample(rng, count)).astype(np.complex64)

    def __str__(self):
        return f"complex, {self.part}"


class Function(NamedTuple):
    code: str
    """A function's name, or an expression in x, y, z and w."""
    reference: Callable
    bound: float
    ranges: tuple
    floor: float = 0
    """Where a function crosses zero, no algorithm keeps the relative error small. Results count as at least this."""

    @property
    def call(self):
        return self.code if "(" in self.code or " " in self.code else f"{self.code}({', '.join(self.parameters)})"

    @property
    def parameters(self):
        return "xyzw"[: len(self.ranges)]

    @property
    def name(self):
        return f"{self.code} on {'; '.join(map(str, self.ranges))}"


def _f(code, reference, bound, *ranges, floor=0):
    return Function(code, reference, bound, ranges, floor)


def _within(size, least=1e-30):
    return Range(-size, size, least)


ALL, POSITIVE, UNIT = _within(3e38, 1e-37), Range(0, 3e38, 1e-37), _within(1)
_PROBABILITY, _SHAPE, _MODERATE = Range(0, 1, 1e-37), Range(0.01, 100), Plane(_within(20, 1e-6))

ELEMENTARY = [
    _f("x / y", np.divide, 3, ALL, ALL),
    _f("jnp.fmod", np.fmod, 0, ALL, ALL),
    _f("jnp.sqrt", np.sqrt, 2, POSITIVE),
    _f("lax.rsqrt", lambda x: x**-0.5, 3, POSITIVE),
    _f("jnp.cbrt", np.cbrt, 2, ALL),
    _f("jnp.hypot", np.hypot, 3, ALL, ALL),
    _f("jnp.exp", np.exp, 3, _within(100)),
    _f("jnp.exp2", np.exp2, 2, _within(140)),
    _f("jnp.expm1", np.expm1, 4, _within(100)),
    _f("jnp.log", np.log, 3, POSITIVE),
    _f("jnp.log2", np.log2, 4, POSITIVE),
    _f("jnp.log10", np.log10, 5, POSITIVE),
    _f("jnp.log1p", np.log1p, 3, Range(-1, 3e38)),
    _f("jnp.logaddexp", np.logaddexp, 2, _within(100), _within(100), floor=1),
    _f("jnp.power", np.power, 2, POSITIVE, _within(5, 1e-3)),
    _f("jnp.power", np.power, 4, Range(0.5, 2), _within(10_000, 1)),
    _f("jnp.power", np.power, 2, _within(100, 0.01), Range(-40, 40, 1, whole=True)),
    _f("jnp.sin", np.sin, 3, ALL),
    _f("jnp.cos", np.cos, 3, ALL),
    _f("jnp.tan", np.tan, 4, ALL),
    _f("jnp.sinc", np.sinc, 2, _within(1000), floor=1),
    _f("jnp.arcsin", np.arcsin, 4, UNIT),
    _f("jnp.arccos", np.arccos, 4, UNIT),
    _f("jnp.arctan", np.arctan, 3, ALL),
    _f("jnp.arctan2", np.arctan2, 4, ALL, ALL),
    _f("jnp.sinh", np.sinh, 4, _within(100)),
    _f("jnp.cosh", np.cosh, 4, _within(100)),
    _f("jnp.tanh", np.tanh, 3, ALL),
    _f("jnp.arcsinh", np.arcsinh, 3, ALL),
    _f("jnp.arccosh", np.arccosh, 4, Range(1, 3e38)),
    _f("jnp.arctanh", np.arctanh, 3, UNIT),
    _f("nn.sigmoid", sp.expit, 4, _within(100)),
    _f("nn.softplus", lambda x: np.logaddexp(x, 0), 3, _within(100)),
    _f("nn.gelu(x, False)", lambda x: x * sp.ndtr(x), 12, _within(100), floor=0.01),
]
COMPLEX = [
    _f("x / y", np.divide, 3, *[Plane(_within(1e15, 1e-15))] * 2),
    _f("jnp.abs", np.abs, 3, Plane(_within(1e38))),
    _f("jnp.sqrt", np.sqrt, 2, Plane(_within(1e38))),
    _f("jnp.log", np.log, 2, Plane(_within(1e38)), floor=1),
    *[
        _f(f"jnp.{name}", getattr(np, name), 10, _MODERATE)
        for name in ("exp", "expm1", "sin", "cos", "tan", "sinh", "cosh", "tanh")
    ],
    _f("jnp.log1p", lambda z: sp.log1p(z), 5, _MODERATE),
    *[
        _f(f"jnp.arc{name}", getattr(np, f"arc{name}"), 10, _MODERATE)
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
    ],
    _f("jnp.power", np.power, 30, Plane(_within(5, 0.1)), Plane(_within(3, 0.1))),
    _f("special.wofz", sp.wofz, 10, Plane(Range(0, 100, 1e-3))),
]
SPECIAL = [
    _f("special.erf", sp.erf, 6, ALL),
    _f("special.erfc", sp.erfc, 80, _within(10)),
    _f("special.erfcx", sp.erfcx, 80, Range(-9, 1e30)),
    _f("special.erfinv", sp.erfinv, 80, UNIT),
    _f("special.ndtr", sp.ndtr, 300, _within(13)),
    _f("special.log_ndtr", sp.log_ndtr, 80, Range(-1e18, 13)),
    _f("special.ndtri", sp.ndtri, 5, _PROBABILITY),
    _f("special.logit", sp.logit, 2, _PROBABILITY, floor=1),
    _f("special.entr", sp.entr, 4, Range(0, 1e30)),
    _f("special.xlogy", sp.xlogy, 4, _within(1e6), POSITIVE),
    _f("special.xlog1py", sp.xlog1py, 4, _within(1e6), Range(-1, 1e30)),
    _f("special.rel_entr", sp.rel_entr, 3, Range(0, 1, 1e-10), Range(0, 1, 1e-10), floor=1),
    _f("special.boxcox", sp.boxcox, 30, Range(1e-3, 1e3), _within(3, 1e-6)),
    _f("special.gammaln", sp.gammaln, 8, Range(0, 1e36)),
    _f("special.gammaln", sp.gammaln, 15, Range(-1000, 0), floor=1),
    _f("special.gamma", sp.gamma, 300, _within(35)),
    _f("special.digamma", sp.digamma, 2, POSITIVE, floor=1),
    _f("special.digamma", sp.digamma, 15, Range(-1000, 0), floor=1),
    _f("special.polygamma(x.astype(int), y)", sp.polygamma, 20, Range(0.5, 6, whole=True), Range(1e-3, 1e4)),
    _f("special.zeta", sp.zeta, 12, Range(1.01, 15), Range(0.1, 100)),
    _f("special.betaln", sp.betaln, 30, Range(1e-3, 1e5), Range(1e-3, 1e5), floor=1),
    _f("special.beta", sp.beta, 400, Range(0.01, 30), Range(0.01, 30)),
    _f("special.poch", sp.poch, 150, Range(0.01, 30), Range(0.01, 10)),
    _f("special.gammainc", sp.gammainc, 80, _SHAPE, Range(0, 200, 1e-3), floor=1e-3),
    _f("special.gammaincc", sp.gammaincc, 1000, _SHAPE, Range(0, 200, 1e-3), floor=1e-3),
    _f("special.betainc", sp.betainc, 6000, _SHAPE, _SHAPE, Range(0, 1, 1e-4), floor=1e-3),
    _f("special.i0e", sp.i0e, 6, ALL),
    _f("special.i1e", sp.i1e, 5, ALL),
    _f("special.i0", sp.i0, 8, _within(88)),
    _f("special.i1", sp.i1, 8, _within(88)),
    _f("special.bessel_jn(x, v=2)[2]", lambda x: sp.jv(2, x), 6, Range(1, 25), floor=0.25),
    _f("special.exp1", sp.exp1, 12, Range(0, 80)),
    _f("special.expi", sp.expi, 8, _within(88), floor=1),
    _f(
        "special.expn(x.astype(int), y)",
        lambda n, x: sp.expn(n.astype(int), x),
        25,
        Range(0.5, 10, whole=True),
        Range(1e-3, 80),
    ),
    _f("special.sici(x)[0]", lambda x: sp.sici(x)[0], 2, _within(1e6)),
    _f("special.sici(x)[1]", lambda x: sp.sici(x)[1], 10, Range(0, 1e6), floor=0.25),
    _f("special.spence", sp.spence, 6, Range(0, 1e30)),
    _f("special.dawsn", sp.dawsn, 12, _within(1e30)),
    _f("special.fresnel(x)[0]", lambda x: sp.fresnel(x)[0], 5, _within(1000, 1e-10)),
    _f("special.fresnel(x)[1]", lambda x: sp.fresnel(x)[1], 5, _within(1000, 1e-10)),
    _f("special.owens_t", sp.owens_t, 50, _within(5, 1e-3), _within(100, 1e-3)),
    _f("special.hyp1f1", sp.hyp1f1, 25, Range(0.1, 5), Range(0.5, 10), _within(20, 1e-3), floor=1),
    _f("special.hyp2f1", sp.hyp2f1, 40, Range(0.1, 3), Range(0.1, 3), Range(0.5, 5), _within(0.9, 1e-3), floor=1),
]
GROUPS = {"Elementary functions": ELEMENTARY, "Complex functions": COMPLEX, "Special functions": SPECIAL}
