"""The distributions and summary statistics of scipy.stats."""

import importlib

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy import integrate, stats

from tests.harness import behaviour, case, f32, i32, key, note, positive, raises, scalar, spd, values, within

X, SCALE, UNIT = f32(4, lo=1.6, hi=3), f32(4, lo=0.8, hi=1.2), f32(4, lo=0.1, hi=0.9)
LOC = f32(4, lo=-0.3, hi=0.3)
POINTS = values([-2.0, 0.0, 0.5, 1.0, 3.0, np.nan])
COUNTS = values([-1.0, 0.0, 1.0, 2.5, 5.0, 7.0])
VIA_LGAMMA = within(4e-5, "JAX adds values of lgamma, each of which it rounds by several ULP.")
DENSITIES, TAILS = "logpdf pdf", "cdf logcdf sf logsf"
ALL = f"{DENSITIES} {TAILS}"
SWALLOW_NAN = ("gamma", "truncnorm", "uniform")
METHODS = {
    "norm": (ALL, ()),
    "expon": (ALL, ()),
    "cauchy": (ALL, ()),
    "gumbel_r": (ALL, ()),
    "laplace": (f"{DENSITIES} cdf", ()),
    "logistic": (f"{DENSITIES} cdf sf", ()),
    "uniform": (f"{DENSITIES} cdf", ()),
    "gamma": (ALL, (2.5,)),
    "chi2": (ALL, (3.0,)),
    "t": (DENSITIES, (4.0,)),
    "pareto": (ALL, (1.5,)),
    "truncnorm": (ALL, (-1.0, 5.0)),
    "beta": (ALL, (2.0, 3.5)),
    "gumbel_l": (ALL, ()),
}


def each(name, methods, *args, **kwargs):
    return {method: getattr(getattr(stats, name), method)(*args, **kwargs) for method in methods.split()}


def group(name, methods, *args, **options):
    case(f"stats.{name}", lambda *xs, name=name, methods=methods: each(name, methods, *xs), *args, **options)


for name, (methods, shapes) in METHODS.items():
    inside = f32(4, lo=0.35, hi=0.48) if name in ("beta", "uniform", "gumbel_l", "truncnorm") else X
    group(name, methods, inside, *shapes, LOC, SCALE)
case(
    "supports",
    lambda x: {n: each(n, m, x, *shapes) for n, (m, shapes) in METHODS.items()},
    values([-2.0, 0.0, 0.5, 1.0, 3.0]),
    modes="jit",
)
case(
    "NaN propagates",
    lambda x: {n: each(n, m, x, *shapes) for n, (m, shapes) in METHODS.items() if n not in SWALLOW_NAN},
    values([np.nan, 0.5]),
    modes="jit",
)
note(
    [f"stats.{name}" for name in (*SWALLOW_NAN, "wrapcauchy")],
    "NaN gives NaN, as in SciPy. Some of JAX's methods give a number.",
)
note(
    ["stats.cauchy", "stats.gumbel_l", "stats.gumbel_r"],
    "Quantiles are infinite at 0 and 1, and NaN beyond, as in SciPy.",
)
case(
    "weak types", lambda x: {n: each(n, m, x, *shapes) for n, (m, shapes) in METHODS.items()}, scalar(0.5), modes="jit"
)


@case("quantiles", UNIT, LOC, SCALE)
def quantiles(q, loc, scale):
    both = [each(name, "ppf isf", q, loc, scale) for name in ("norm", "cauchy", "logistic")]
    one = [each(name, "ppf", q, loc=loc, scale=scale) for name in ("uniform", "expon", "gumbel_l", "gumbel_r")]
    return both, one, stats.pareto.ppf(q, 1.5, loc, scale), stats.bernoulli.ppf(q, 0.4)


group("gamma", f"{DENSITIES} cdf", X, positive(4), modes="grad")
group("beta", DENSITIES, UNIT, positive(4), positive(4), modes="grad", tolerance=VIA_LGAMMA)
group(
    "truncnorm",
    "logpdf cdf",
    values([8.2, -0.5, -9.0]),
    values([8.0, -np.inf, -np.inf]),
    values([9.0, np.inf, -8.5]),
    modes="jit",
)
group("gennorm", f"{DENSITIES} cdf", f32(4), positive(4))
group("vonmises", DENSITIES, f32(4), positive(4))
group("wrapcauchy", DENSITIES, f32(4), UNIT)
group("bernoulli", "logpmf pmf cdf", i32(4, lo=0, hi=2), UNIT)
group("binom", "logpmf pmf", i32(4, lo=0, hi=6), 5, UNIT, tolerance=VIA_LGAMMA)
group("nbinom", "logpmf pmf", i32(4, lo=0, hi=6), positive(4), UNIT, tolerance=VIA_LGAMMA)
group("betabinom", "logpmf pmf", i32(4, lo=0, hi=6), 5, positive(4), positive(4), tolerance=VIA_LGAMMA)
group("poisson", "logpmf pmf cdf", i32(4, lo=0, hi=6), positive(4))
group("poisson", "entropy", values([-1.0, 0.0, 0.3, 4.0, 500.0]), modes="jit")
group("geom", "logpmf pmf", i32(4, lo=1, hi=6), UNIT)
group("dirichlet", DENSITIES, f32(2, 4, lo=0.1, hi=0.4), positive(3), tolerance=VIA_LGAMMA)
group("multinomial", "logpmf pmf", values([1, 0, 3], i32), 4, f32(3, lo=0.1, hi=0.5))
group("multivariate_normal", DENSITIES, f32(4, 3), f32(3), spd(3))
case(
    "multivariate_normal's shapes",
    lambda x, c: [stats.multivariate_normal.logpdf(x, *rest) for rest in [(x[0], c), (x[0], 2.0), (1.0, 2.0)]],
    f32(2, 3),
    spd(2, 3),
    modes="jit",
)


@case("discrete supports", COUNTS, modes="jit", tolerance=VIA_LGAMMA)
def discrete_supports(k):
    shapes = {"bernoulli": (0.3,), "binom": (5, 0.3), "nbinom": (2, 0.3), "betabinom": (5, 2, 3), "geom": (0.3,)}
    shifted = {name: each(name, "logpmf", k, *rest, loc=1) for name, rest in shapes.items()}
    return shifted, each("poisson", "logpmf cdf", k, 2.0), stats.bernoulli.cdf(k, 0.3), stats.binom.pmf(k, 5, 1.0)


case(
    "stats.mode", lambda x: (stats.mode(x), stats.mode(x, None, keepdims=True), stats.mode(x, 1)), i32(5, 4, lo=0, hi=3)
)
case(
    "stats.rankdata",
    lambda x: [stats.rankdata(x, m, axis=0) for m in ("average", "min", "max", "dense", "ordinal")],
    i32(6, 2, lo=0, hi=4),
    modes="jit",
)
case(
    "summaries of NaN",
    lambda x: (stats.rankdata(x), stats.sem(x, nan_policy="omit"), stats.mode(x)),
    POINTS,
    modes="jit",
)
case("stats.sem", lambda x: (stats.sem(x), stats.sem(x, None, 0, keepdims=True)), f32(4, 3))
case("integrate.trapezoid", lambda y, x: integrate.trapezoid(y, x), f32(2, 4), f32(4, sort=True), modes="jit")
raises("stats.rankdata", lambda: stats.rankdata(jnp.ones(2), "best"), match="unknown method")
raises("stats.dirichlet", lambda: stats.dirichlet.logpdf(jnp.ones(5), jnp.ones(3)), match="one shorter")


@case("stats.gaussian_kde", f32(2, 9), positive(9), f32(2, 3), key(), modes="jit")
def density_estimate(data, weights, points, seed):
    kde, line = stats.gaussian_kde(data, "silverman", weights), stats.gaussian_kde(data[0], 0.5)
    integrals = (
        kde.integrate_kde(kde),
        kde.integrate_gaussian(points[:, 0], jnp.eye(2)),
        line.integrate_box_1d(-1.0, 0.5),
    )
    return kde(points), line.logpdf(points[0]), integrals, kde.resample(seed, (3,)), jax.tree.leaves(kde)


@behaviour("distributions are modules")
def distributions_are_modules():
    return importlib.import_module("jax.scipy.stats.norm") is stats.norm
