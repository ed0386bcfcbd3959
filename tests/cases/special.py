"""The special functions of lax and of scipy.special."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy import special

from tests.harness import (
    RELATIVE,
    bf16,
    c64,
    case,
    f16,
    f32,
    f64,
    i32,
    note,
    op,
    positive,
    raises,
    scalar,
    unsupported,
    values,
    within,
)

INF, NAN = np.inf, np.nan
EDGES = values([-INF, -2.0, -1.5, -1.0, -0.0, 0.0, 0.5, 1.0, 2.0, INF, NAN])
GRID = values([-1.0, 0.0, 2.0, INF, NAN])
UNIT = f32(6, lo=0.02, hi=0.98)
VIA_LGAMMA = within(4e-5, "JAX exponentiates sums of lgamma, each of which it rounds by several ULP.")


def each(module, names, *args):
    return {name: getattr(module, name)(*args) for name in names.split()}


for name in ("erf", "erfc", "bessel_i0e", "bessel_i1e"):
    op(f"lax.{name}", f32(8, lo=-10, hi=10) if "bessel" in name else f32(8, lo=-4, hi=4))
op("lax.erf_inv", f32(8, lo=-0.99, hi=0.99))
op("lax.lgamma", values([-2.7, -0.4, 0.01, 0.7, 1.3, 2.5, 3.5, 40.0]))
op("lax.digamma", values([-2.7, -0.4, 0.01, 0.7, 1.3, 2.5, 3.5, 40.0]))
case("lax.polygamma", lambda x: lax.polygamma(jnp.arange(4.0), x), values([-1.3, -0.3, 0.7, 5.0]))
op("lax.zeta", f32(4, lo=1.2, hi=6), positive(4))
op("lax.igamma", positive(6), positive(6))
op("lax.igammac", positive(2, 1), positive(1, 3))
op("lax.igamma_grad_a", positive(6), positive(6))
# Near a = 1.5 with a larger x, JAX's float32 derivative is 3e-5 from the true one. The float64 case covers that region.
op("lax.random_gamma_grad", values([0.4, 0.8, 1.5, 2.2, 0.8, 2.8]), values([0.3, 0.9, 0.6, 2.8, 2.8, 1.3]))
op("lax.random_gamma_grad", f64(6, lo=0.25, hi=3), f64(6, lo=0.25, hi=3), modes="grad", x64=True)
case("lax.betainc", lambda x: lax.betainc(jnp.arange(0.5, 6), 2.5, x), UNIT)

case("erfc keeps its tail", lax.erfc, values([2.0, 3.5, 5.0, 9.0]), modes="jit", tolerance=RELATIVE)
case(
    "tiny arguments",
    lambda x: each(lax, "erf erf_inv bessel_i1e lgamma", x),
    values([1e-20, -1e-6]),
    modes="jit",
    tolerance=RELATIVE,
)
case("erf_inv in the tails", lax.erf_inv, values([0.998, -0.9995, 1 - 2.0**-16, 2.0**-24 - 1]), modes="jit")
case("lax's edges", lambda x: each(lax, "erf erfc erf_inv lgamma digamma bessel_i0e bessel_i1e", x), EDGES, modes="jit")
case(
    "zeta's poles",
    lambda q: [lax.zeta(s, q) for s in (0.5, 1.0, 2.0, 2.5, 3.0)],
    values([-2.0, -1.5, 0.0, 0.5]),
    modes="jit",
)
case(
    "narrow floats",
    lambda x, y: [each(lax, "erf erfc lgamma digamma", abs(v)) for v in (x, y)],
    f16(4),
    bf16(4),
    modes="jit",
)
case(
    "incomplete gamma's edges",
    lambda a: each(lax, "igamma igammac", a[:, None], a[None]),
    values([-1.0, 0.0, 2.0, NAN]),
    modes="jit",
)
case("betainc's edges", lambda a: [special.betainc(a[:, None], a, x) for x in (0.0, 0.5, 1.0, 1.5)], GRID, modes="jit")
case(
    "second derivatives",
    lambda x: [jax.vmap(jax.grad(jax.grad(f)))(x) for f in (lax.erf, lax.lgamma, lax.digamma, special.log_ndtr)],
    positive(4),
    modes="jit",
)
case(
    "lax in float64",
    lambda x: each(lax, "erf erfc lgamma digamma bessel_i0e bessel_i1e", x),
    f64(16, lo=-3, hi=12),
    modes="jit",
    x64=True,
)
case(
    "inverses in float64",
    lambda x: each(special, "erfinv ndtri", x),
    values([1e-200, 1e-9, 0.3, 0.9, 0.9995], f64),
    modes="jit",
    x64=True,
)
case(
    "incomplete functions in float64",
    lambda a, x: (each(lax, "igamma igammac igamma_grad_a", a, x), lax.betainc(a, x, 0.4)),
    f64(8, lo=0.1, hi=9),
    f64(8, lo=0.1, hi=9),
    modes="jit",
    x64=True,
)
case(
    "igamma of large shapes",
    lambda a, r: each(lax, "igamma igammac igamma_grad_a", a, a + r * a**0.5),
    f64(8, lo=1900, hi=2300),
    f64(8),
    modes="jit",
    x64=True,
    tolerance=within(1e-10, "JAX's prefactor cancels terms of size a log a."),
)
case(
    "igamma of large shapes in float32",
    lambda a, r: lax.igamma(a, a + r * a**0.5),
    f32(8, lo=45, hi=70),
    f32(8),
    modes="jit",
    tolerance=within(2e-4, "JAX's prefactor cancels terms of size a log a."),
)
raises("lax.erf", lambda: lax.erf(jnp.arange(3)), match="floating")
raises("lax.betainc", lambda: jax.grad(lax.betainc)(2.0, 3.0, 0.5), match="no derivative in a or b")
raises("lax.polygamma", lambda: jax.grad(lax.polygamma)(2.0, 3.0), match="order")


def group(names, *args, **options):
    case(
        [f"scipy.special.{name}" for name in names.split()],
        lambda *xs, names=names: each(special, names, *xs),
        *args,
        **options,
    )


group("erf erfc erfcx expit", f32(6))
group("ndtr log_ndtr", f32(8, lo=-4, hi=4))
group("erfinv logit ndtri entr", UNIT)
group("gammaln digamma loggamma", positive(6))
group("gamma gammasgn factorial", values([-2.5, -0.3, 0.4, 1.0, 4.5]))
group("i0 i0e i1 i1e", f32(6, lo=-9, hi=9))
group("xlogy xlog1py rel_entr kl_div", positive(2, 1), positive(3))
group("boxcox boxcox1p", positive(4), f32(4))
group("beta betaln poch", positive(4), positive(4), tolerance=VIA_LGAMMA)
group("gammainc gammaincc", positive(2, 1), positive(3))
group("softmax log_softmax logsumexp", f32(2, 3))
group("exp1 expi", values([0.1, 0.9, 1.5, 6.0]))
group("sici dawsn fresnel", values([-3.0, 0.2, 0.9, 1.7, 4.5]))
group("spence", values([0.1, 0.7, 6.0]))
group("spence", values([1.4, 1.8]), modes="jit")
group("wofz", c64(5, lo=-1.5, hi=1.5))
group("owens_t", f32(6), f32(6))
group("zeta", f32(4, lo=1.5, hi=5), positive(4))
group("comb", f32(4, lo=4, hi=8), positive(4), tolerance=VIA_LGAMMA)
group("hyp1f1", positive(4), positive(4), f32(4, lo=-1, hi=3))
group("hyp2f1", positive(4), positive(4), positive(4), f32(4, lo=0, hi=0.6))
op("scipy.special.polygamma", i32(4, lo=0, hi=4), positive(4))
op("scipy.special.expn", i32(5, lo=1, hi=5), positive(5))
op("scipy.special.multigammaln", f32(3, lo=2, hi=5), 3)
op("scipy.special.bessel_jn", f32(4, lo=1, hi=5), v=3, n_iter=18)
op("scipy.special.bernoulli", 8)
case("scipy.special.betainc", lambda x: special.betainc(2, 0.5, x), UNIT)
case(
    "scipy.special.sph_harm_y",
    lambda t, p: special.sph_harm_y(jnp.array([0, 1, 3, 3]), jnp.array([0, -1, 2, -2]), t, p, n_max=3),
    f32(4, lo=0.3, hi=2.8),
    f32(4),
)

group(
    "gamma gammasgn loggamma factorial entr spence sici ndtr ndtri log_ndtr logit erfcx dawsn fresnel",
    EDGES,
    modes="jit",
)
case(
    "edges of two arguments",
    lambda a: each(special, "xlogy xlog1py rel_entr kl_div comb", a[:, None], a),
    values([-1.0, 0.0, 2.0, NAN]),
    modes="jit",
)
group("ndtr log_ndtr erfcx", values([-8.0, 0.5, 6.0, 9.0]), modes="jit", tolerance=RELATIVE)
group("log_ndtr", values([-1e4, -30.0]), modes="jit")
group("ndtri", values([1e-30, 1e-8, 0.002, 0.999]), modes="jit grad")
group("gamma loggamma erfcx", c64(6), modes="jit")
group("betaln", values([0.5, 3.0, 20.0]), values([1e6, 400.0, 30.0]), modes="jit grad")
group(
    "hyp2f1",
    values([0.5, 1.0, -2.0]),
    values([1.0, 1.0, 1.5]),
    values([2.7, 2.0, 3.0]),
    values([1.0, 0.97, 0.95]),
    modes="jit",
)
group("exp1 expi sici spence dawsn fresnel erfcx wofz", f64(8, lo=0.1, hi=9), modes="jit", x64=True)
case(
    "options",
    lambda x: (
        special.softmax(x, axis=0),
        special.logsumexp(x, 1, x, True, True),
        special.comb(5, jnp.arange(3), repetition=True),
    ),
    f32(2, 3),
    modes="jit",
)
case(
    "weak types",
    lambda x: (
        each(special, "erf erfcx gamma gammaln gammasgn factorial entr exp1 i0 ndtr dawsn sici loggamma", x),
        each(special, "beta betaln poch comb xlogy rel_entr boxcox zeta owens_t", x, x),
    ),
    scalar(1.5),
    modes="jit",
)
case("integers", lambda k: each(special, "erf gammaln factorial", k), i32(4, lo=1, hi=6), modes="jit")
raises("scipy.special.ndtr", lambda: special.ndtr(1), match="float32 or float64")
raises("scipy.special.polygamma", lambda: special.polygamma(1.0, 2.0), match="integer")
raises("scipy.special.zeta", lambda: special.zeta(2.0), match="needs q")
raises("scipy.special.factorial", lambda: special.factorial(3, exact=True), match="exact")
unsupported(
    "scipy.special.log_ndtr",
    "Always accurate to rounding: a series_order below 3 is refused, and higher ones change nothing.",
    lambda: special.log_ndtr(-1.0, 1),
)
note("scipy.special.bessel_jn", "Finite at 0 and for small arguments, where JAX's recurrence overflows to NaN.")
note(["lax.igamma", "lax.igammac"], "For an infinite a and finite x, gives the limit where JAX gives NaN.")
note(["lax.zeta", "lax.polygamma"], "Gives the limit at an infinite argument, where JAX gives NaN.")
note(["scipy.special.hyp1f1", "scipy.special.hyp2f1"], "NaN where the series needs more than 10,000 terms.")
note("scipy.special.spence", "The gradient is finite between 1 and 2, where JAX gives NaN.")
case(
    "hypergeometric series that end",
    lambda a, x: (special.hyp1f1(a, 3, x), special.hyp2f1(a, 1, 3, x)),
    values([1.5, 0.0, -2.0]),
    values([0.0, 0.5, 0.5]),
    modes="jit",
)
case(
    "second derivative of ndtri",
    jax.vmap(jax.grad(jax.grad(special.ndtri))),
    values([1e-8, 0.2, 0.5, 0.9]),
    modes="jit",
)
