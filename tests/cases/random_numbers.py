"""jax.random: every sampler gives JAX's own stream."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import random

from tests.harness import (
    EXACT,
    behaviour,
    case,
    f32,
    i32,
    key,
    legacy_key,
    note,
    op,
    positive,
    raises,
    spd,
    u32,
    unsupported,
    values,
    within,
)

QUANTILE = within(1e-4, "A quantile function is steep in the tails, so it magnifies one rounding of its argument.")
IMPLICIT = within(1e-4, "The derivative of a gamma sample is a long series or continued fraction in float32.")

op("random.key", i32())
op("random.PRNGKey", i32())
op("random.key_data", key(2))
op("random.wrap_key_data", u32(3, 2))
op("random.clone", key())
op("random.split", key(), 3)
op("random.fold_in", key(), i32())
behaviour("random.key", lambda: [random.key(s) for s in (0, -1, 2**31, 2**40 + 5, np.int8(-3), np.uint32(2**32 - 1))])
behaviour("random.PRNGKey", lambda: [random.PRNGKey(s) for s in (7, -1, 2**40 + 5, np.int32(-3))], x64=True)
case(
    ["random.split", "random.fold_in", "random.key_data", "random.uniform"],
    lambda k: (random.split(k, (2, 3)), random.fold_in(k, 2**32 - 1), random.key_data(k), random.uniform(k)),
    legacy_key(),
    modes="eager vmap",
)


@behaviour(["random.key_impl", "random.key_dtype"])
def keys_are_arrays():
    first, *rest = keys = random.split(random.key(1, impl="threefry2x32"), 3)
    return (
        (random.key_impl(keys), str(random.key_dtype()), repr(first), jnp.issubdtype(keys.dtype, jax.dtypes.prng_key)),
        (keys == first, jnp.stack(rest)[::-1], keys.reshape(1, 3).T, random.key(1, dtype=keys.dtype)),
    )


unsupported("random.key", "The only generator is partitionable threefry2x32.", lambda: random.key(0, impl="rbg"))
raises("random.key", lambda: random.key(1.5), match="integer")
raises("random.split", lambda: random.split(random.split(random.key(0))), match="single key")
raises("random.normal", lambda: random.normal(0, (2,)), match="jax.random.key")
raises("random.uniform", lambda: random.uniform(random.key(0), (2,), int), match="float")
raises("random.bernoulli", lambda: random.bernoulli(random.key(0), jnp.ones((2, 3)), (3,)), match="broadcast")
raises("random.choice", lambda: random.choice(random.key(0), 3, (4,), replace=False), match="cannot draw 4")

op("random.bits", key(), (2, 3))
op("random.uniform", key(), (2, 3), jnp.float32, f32(3), f32(2, 1, lo=2, hi=4))
op("random.normal", key(), (2, 3))
case("random.bits", lambda k: [random.bits(k, (5,), t) for t in ("uint8", "uint16")], key(), modes="jit")
case(
    "random.uniform",
    lambda k: (
        [random.uniform(k, (9,), t) for t in (jnp.float32, jnp.float16, jnp.bfloat16)] + [random.uniform(k, (0,))]
    ),
    key(),
    modes="eager jit",
    tolerance=EXACT,
)
case(
    "random.normal",
    lambda k: [random.normal(k, (9,), t) for t in (jnp.complex64, jnp.float16, jnp.bfloat16)],
    key(),
    modes="jit",
)


def wide_streams(k):
    samplers = random.bits, random.uniform, random.normal, random.gumbel, random.rademacher
    return (
        [sampler(k, (4,)) for sampler in samplers],
        (random.randint(k, (4,), -5, 2**40), random.bernoulli(k, 0.5, (8,)), random.permutation(k, 5)),
        (random.gamma(k, 0.7, (4,)), random.poisson(k, 3.0, (4,)), random.binomial(k, 80, 0.4, (4,))),
        (random.choice(k, 5, (3,), p=jnp.ones(5)), random.choice(k, 5, (3,), False, jnp.ones(5))),
        (random.categorical(k, jnp.ones(5)), random.categorical(k, jnp.ones(5), shape=(2,), replace=False)),
    )


case("random.bits", wide_streams, key(), modes="jit", x64=True)

op("random.bernoulli", key(), f32(4, lo=0, hi=1), (3, 4))
op("random.bernoulli", key(), 0.3, (20,), "high", modes="eager")
op("random.rademacher", key(), (8,))
op("random.randint", key(), (2, 3), i32(3), 12)
op("random.geometric", key(), f32(4, lo=0.1, hi=0.9), (2, 4))
op("random.permutation", key(), f32(6))
op("random.choice", key(), f32(5), (2, 3))
op("random.categorical", key(), f32(3, 5))


def integer_ranges(k):
    ranges = [
        *[(5, 5, "int32"), (5, 2, "int32"), (-(2**31), 2**31 - 1, "int32"), (0, 100_000, "int32")],
        *[(0, 256, "uint8"), (-500, 500, "int8"), (3, 60_000, "uint16"), (-4, 9, "uint32")],
        *[(-(2**31), np.uint32(2**31), "int32"), (2**31 - 2, np.uint32(2**31), "int32")],
    ]
    return [random.randint(k, (6,), *bounds) for bounds in ranges]


def shuffles(k, x):
    shuffle = random.permutation
    return shuffle(k, 2000), shuffle(k, 1), shuffle(k, x, 1), shuffle(k, x, -1, independent=True)


def choices(k, x, p):
    return (
        (random.choice(k, 7), random.choice(k, 7, (0,)), random.choice(k, x, (2, 2), False, axis=1)),
        (random.choice(k, x, (9,), p=p, axis=1), random.choice(k, 5, (3,), False, p)),
    )


def categories(k, logits):
    return (
        random.categorical(k, logits, 0, (2, 5)),
        random.categorical(k, logits[:1], shape=(2, 4), mode="high"),
        random.categorical(k, logits, shape=(2, 2, 3), replace=False),
    )


case("random.randint", integer_ranges, key(), modes="eager")
case("random.permutation", shuffles, key(), f32(2, 5), modes="jit")
case("random.choice", choices, key(), f32(2, 5), positive(5), modes="eager jit")
case("random.categorical", categories, key(), f32(3, 5), modes="jit")

op("random.exponential", key(), (5,))
op("random.gumbel", key(), (5,))
case("random.gumbel", lambda k: [random.gumbel(k, (20,), mode=m) for m in ("high", "highest")], key(), modes="jit")
op("random.cauchy", key(), (5,), tolerance=QUANTILE)
op("random.laplace", key(), (5,))
op("random.logistic", key(), (5,))
op("random.maxwell", key(), (5,))
op("random.lognormal", key(), positive(3), (2, 3))
op("random.pareto", key(), positive(3))
op("random.rayleigh", key(), positive(3), (2, 3))
op("random.wald", key(), positive(3), (2, 3))
op("random.weibull_min", key(), positive(), positive(), (5,))
op("random.double_sided_maxwell", key(), f32(2), positive(2), (3,))
op("random.triangular", key(), f32(3, lo=-2, hi=-1), f32(3, lo=0, hi=1), 2.0, (2, 3))
op("random.truncated_normal", key(), f32(3, lo=-2, hi=0), positive(2, 1))
op("random.multivariate_normal", key(), f32(3), spd(3), (2,))
op("random.orthogonal", key(), 3)
op("random.orthogonal", key(), 2, (2,), jnp.complex64, 3, modes="jit")


def sample_covariances(k, cov):
    draws = [random.multivariate_normal(k, jnp.zeros(2), cov, (4000,), method=m) for m in ("svd", "eigh")]
    return [jnp.abs(x.T @ x / 4000 - cov).max() < 0.1 * cov.max() for x in draws]


case("random.multivariate_normal", sample_covariances, key(), values([[4.0, 1.5], [1.5, 1.0]]), modes="jit")
note("random.multivariate_normal", "With `svd` or `eigh`, samples depend on the signs of the factor's columns.")

op("random.gamma", key(), positive(3), (2, 3), tolerance=IMPLICIT)
op("random.loggamma", key(), positive(3), tolerance=IMPLICIT)
op("random.beta", key(), positive(3), positive(2, 1), tolerance=IMPLICIT)
op("random.dirichlet", key(), positive(3), (2,), tolerance=IMPLICIT)
op("random.chisquare", key(), positive(3), tolerance=IMPLICIT)
op("random.f", key(), positive(3), 5.0, tolerance=IMPLICIT)
op("random.t", key(), positive(3), (2, 3), tolerance=IMPLICIT)
op("random.generalized_normal", key(), 1.5, (4,))
op("random.ball", key(), 3, 2, (2,))
op("random.gamma", key(), 1.0, (600,), modes="jit")
case(
    ["random.gamma", "random.loggamma"],
    lambda k, a: (random.gamma(k, a), random.loggamma(k, a)),
    key(),
    values([0.0, 1e-4, 1e4, np.inf, np.nan]),
    modes="jit",
)

op("random.poisson", key(), positive(3), (2, 3))
op("random.poisson", key(), f32(40, lo=10, hi=200), modes="jit")
op("random.poisson", key(), values([0.0, -1.0, np.nan, 9.5]), modes="jit")
op("random.binomial", key(), values([5.0, 12.0, 200.0]), f32(3, lo=0.1, hi=0.9), (2, 3))
op(
    "random.binomial",
    key(),
    values([0, 7, 7, 7.9, -1, np.nan, np.inf, 7, 7, 7]),
    values([0.5, 0, 1, 0.6, 0.5, 0.5, 0.3, -0.1, 1.1, np.nan]),
    modes="jit",
)
op("random.binomial", key(), 30, 0.4, (300,), modes="jit")
op("random.multinomial", key(), values([9.0, 14.0]), values([[0.2, 0.5, 0.3], [0.5, 0.5, 0.0]]))


def moments_are_right(k):
    lam, n, p, count = jnp.array([2.0, 30.0, 5000.0]), jnp.array([8.0, 60.0, 5000.0]), 0.7, 4000
    samples = (
        (random.poisson(k, lam, (count, 3)), lam, lam),
        (random.binomial(k, n, p, (count, 3)), n * p, n * p * (1 - p)),
    )
    return [
        (jnp.abs(x.mean(0) - mean) < 4 * jnp.sqrt(variance / count), jnp.abs(x.var(0) / variance - 1) < 0.1)
        for x, mean, variance in samples
    ]


case(["random.poisson", "random.binomial"], moments_are_right, key(), modes="jit")
note(
    ["random.poisson", "random.binomial", "random.multinomial"],
    "The stream is JAX's, but a candidate on the edge of acceptance can round the other way and change some counts. "
    "That is more likely with large means or many samples. The distribution is the same.",
)
note("random.choice", "Drawing no items keeps the other axes of `a`, as any other draw does. JAX drops them.")
