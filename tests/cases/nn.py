"""jax.nn and its initializers."""

import jax.numpy as jnp
import numpy as np
from jax import nn
from jax.nn import initializers

from tests.harness import (
    RELATIVE,
    behaviour,
    bf16,
    booleans,
    c64,
    case,
    f16,
    f32,
    i32,
    key,
    note,
    op,
    positive,
    raises,
    scalar,
    u8,
    values,
)

PIECEWISE = ("relu", "relu6", "leaky_relu", "hard_tanh", "hard_sigmoid", "hard_silu", "hard_swish", "identity")
CURVED = ("elu", "celu", "selu", "soft_sign", "sparse_plus", "sparse_sigmoid", "squareplus")
SMOOTH = ("sigmoid", "silu", "swish", "softplus", "log_sigmoid", "mish", "gelu", "tanh")
KINKS = values([-100.0, -3.0, -1.0, -0.4, 0.0, 0.3, 1.0, 3.0, 6.0, 100.0])


def each(names):
    return lambda x: {name: getattr(nn, name)(x) for name in names}


for group in (PIECEWISE, CURVED, SMOOTH):
    case([f"nn.{name}" for name in group], each(group), KINKS)

case("activations of half floats", each(PIECEWISE + CURVED + SMOOTH), f16(4), modes="jit")
case("activations of weak scalars", each(PIECEWISE + CURVED + SMOOTH), scalar(0.5), modes="eager")
case("activations of integers", each(PIECEWISE + CURVED + SMOOTH[3:]), i32(4), modes="jit")
case(
    "activations of non-finite values",
    each(PIECEWISE + CURVED + SMOOTH),
    values([np.nan, np.inf, -np.inf]),
    modes="jit",
)
case(
    ["nn.elu", "nn.celu", "nn.leaky_relu", "nn.squareplus"],
    lambda x, a: (nn.elu(x, a), nn.celu(x, a), nn.leaky_relu(x, a), nn.squareplus(x, a), nn.gelu(x, False)),
    f32(2, 3),
    positive(3),
    modes="eager grad",
)
op("nn.glu", f32(4, 3), 0)
op("nn.log1mexp", values([1e-6, 0.5, 0.8, 20.0]), tolerance=RELATIVE)
op("nn.one_hot", i32(2, 3, lo=-1, hi=5), 4)
op("nn.one_hot", u8(3), 20, dtype=jnp.int8, axis=0, modes="eager")
note("nn.one_hot", "Class numbers past the range of an 8-bit or 16-bit input stay 0, where JAX wraps around.")
raises("nn.relu", lambda: nn.relu([1.0]), match="list")

MASK = values([[True, False, True], [False, False, False]], booleans)

op("nn.softmax", f32(2, 4))
op("nn.log_softmax", f32(3, 2), 0)
op("nn.logsumexp", f32(2, 4), 1)
op("nn.logmeanexp", f32(2, 4), 1)
op("nn.standardize", f32(2, 5))


def normalisers(x, axis=-1, where=None):
    return [f(x, axis=axis, where=where) for f in (nn.softmax, nn.log_softmax, nn.logsumexp, nn.logmeanexp)]


case("masked softmax", lambda x, mask: normalisers(x, where=mask), f32(2, 3), MASK, modes="eager grad")
case("softmax over several axes", lambda x: normalisers(x, (0, 2)) + normalisers(x, None), f32(2, 3, 2), modes="jit")
case("softmax of bfloat16", normalisers, bf16(2, 5), modes="jit")
case("softmax of nothing", normalisers, f32(2, 0), modes="jit")
case(
    "softmax of extremes",
    normalisers,
    values([[1000.0, 999.0], [-np.inf, 0.0], [-np.inf, -np.inf], [np.inf, 0.0], [np.nan, 0.0]]),
    modes="jit",
)
case(
    "nn.logsumexp",
    lambda a, b: (nn.logsumexp(a, 1, b, return_sign=True), nn.logsumexp(a, 0, jnp.abs(b), keepdims=True)),
    f32(2, 3),
    values([[1.0, 0.0, 2.0], [-3.0, 0.5, -4.0]]),
    modes="eager grad",
)
case(
    "nn.logsumexp",
    lambda z, n: (
        nn.logsumexp(z),
        nn.logsumexp(z, return_sign=True),
        nn.logsumexp(n),
        nn.logsumexp(n, b=-1),
        nn.logsumexp(2.0),
    ),
    c64(3),
    i32(3),
    modes="jit",
)
case(
    "nn.standardize",
    lambda x, m: (
        nn.standardize(x, (0, 1), where=m),
        nn.standardize(x, 0, algorithm="stable"),
        nn.standardize(x, mean=x[0], variance=2.0, epsilon=0.1),
        nn.standardize(x, mean=0.1),
    ),
    f32(2, 3),
    MASK,
    modes="jit",
)

QUERY, GROUPED = f32(2, 3, 4, 2), f32(2, 5, 2, 2)

op("nn.dot_product_attention", f32(2, 3, 2, 4), f32(2, 3, 2, 4), f32(2, 3, 2, 4), is_causal=True)
op("nn.dot_product_attention", QUERY, GROUPED, GROUPED, f32(4, 3, 5), booleans(2, 1, 3, 5), scale=0.3, modes="jit grad")
op(
    "nn.dot_product_attention",
    QUERY,
    GROUPED,
    GROUPED,
    query_seq_lengths=values([2, 3], i32),
    key_value_seq_lengths=values([4, 1], i32),
    return_residual=True,
    modes="eager grad",
)
op("nn.dot_product_attention", f32(5, 2, 2), f32(5, 1, 2), f32(5, 1, 2), local_window_size=(2, 1), modes="jit")
op("nn.dot_product_attention", bf16(4, 1, 2), bf16(4, 1, 2), bf16(4, 1, 2), local_window_size=1, modes="jit")
raises("nn.dot_product_attention", nn.dot_product_attention, f32(2, 3, 2), f32(2, 2, 2), f32(2, 2, 2), match="multiple")
raises("nn.dot_product_attention", nn.dot_product_attention, *[f32(2, 1, 2)] * 3, mask=f32(2, 2), match="boolean")


def initializer_cases(*names):
    case(
        [f"nn.initializers.{name}" for name in names],
        lambda k: [getattr(initializers, name)()(k, (2, 3, 4)) for name in names],
        key(),
    )


initializer_cases("glorot_normal", "xavier_normal", "he_normal", "kaiming_normal", "lecun_normal", "truncated_normal")
initializer_cases("glorot_uniform", "xavier_uniform", "he_uniform", "kaiming_uniform", "lecun_uniform", "uniform")
initializer_cases("normal", "orthogonal", "delta_orthogonal")
case(
    ["nn.initializers.zeros", "nn.initializers.ones", "nn.initializers.constant"],
    lambda k, x: (
        initializers.zeros(k, (2,)),
        initializers.ones(k, (2,), jnp.int8),
        initializers.constant(x)(k, (2, 3)),
    ),
    key(),
    f32(3),
)


def variance_scalings(k, dtype):
    return [
        initializers.variance_scaling(0.7, mode, distribution, (0, 1), 3, 2, dtype)(k, (2, 1, 2, 3, 2))
        for mode, distribution in (("fan_out", "normal"), ("fan_geo_avg", "uniform"), ("fan_in", "truncated_normal"))
    ]


case("nn.initializers.variance_scaling", variance_scalings, key(), jnp.float32)
case("nn.initializers.variance_scaling", variance_scalings, key(), jnp.complex64, modes="jit")
case("nn.initializers.orthogonal", lambda k: initializers.orthogonal(2.0, 0)(k, (5, 2, 2)), key(), modes="eager")
behaviour(
    "nn.initializers.Initializer", lambda: [isinstance(x, initializers.Initializer) for x in (initializers.ones, 1)]
)
raises("nn.initializers.he_normal", lambda k: initializers.he_normal()(k, (3,)), key(), match="in_axis")
