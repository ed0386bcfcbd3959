"""Attention at sizes that do not store all the scores. Smaller ones are with the rest of nn."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import nn

from tests.harness import bf16, booleans, case, f32, i32, note, op, raises, values, within

NAME = "nn.dot_product_attention"
LONG_SUMS = within(5e-5, "A key's gradient adds up hundreds of terms that cancel.")
# These have enough scores to be a primitive, and enough rows for a GPU to run its routines.
QUERY, KEY = f32(2, 139, 32, 2), f32(2, 129, 16, 2)
SQUARE = f32(131, 64, 4)

op(NAME, QUERY, KEY, KEY, is_causal=True, tolerance=LONG_SUMS)
op(NAME, *[bf16(131, 64, 4)] * 3, modes="jit")
op(NAME, SQUARE, SQUARE, SQUARE, scale=values(0.7), local_window_size=(70, 9), modes="jit")

# The last queries' windows hold no key, and the first sequence has no keys at all.
op(
    NAME,
    QUERY,
    KEY,
    KEY,
    query_seq_lengths=values([139, 120], i32),
    key_value_seq_lengths=values([0, 70], i32),
    local_window_size=20,
    return_residual=True,
    modes="eager grad",
    tolerance=LONG_SUMS,
)

# More scores than one block of queries holds, and a last block that is not full.
LONG = f32(1, 1451, 2, 4), f32(1, 1447, 1, 4), f32(1, 1447, 1, 4)
op(NAME, *LONG, mask=booleans(1451, 1447), is_causal=True, modes="grad", tolerance=LONG_SUMS)
op(NAME, *LONG, bias=f32(2, 1, 1447), modes="grad", tolerance=LONG_SUMS)


@case(NAME, QUERY, KEY, KEY, booleans(139, 129), modes="vmap")
def mapped_mask(query, key, value, mask):
    return nn.dot_product_attention(query, key, value, mask=mask)


@case(NAME, SQUARE, SQUARE, SQUARE, modes="grad", tolerance=LONG_SUMS)
def second_derivatives(query, key, value):
    output, pull_back = jax.vjp(nn.dot_product_attention, query, key, value)
    return pull_back(output)[0], jax.jvp(nn.dot_product_attention, (query, key, value), (key, value, query))[1]


@case(NAME, SQUARE, SQUARE, SQUARE, modes="jit", tolerance=LONG_SUMS)
def gradient_of_rows_that_a_finite_bias_swamps(query, key, value):
    bias = jnp.where(jnp.arange(131)[:, None] % 3 == 0, np.finfo(np.float32).min, 0)
    return jax.vjp(lambda value: nn.dot_product_attention(query, key, value, bias), value)[1](query)


@case(NAME, SQUARE, SQUARE, SQUARE, modes="jit")
def nan_and_infinity(query, key, value):
    bias = jnp.zeros((131, 131)).at[3].set(-jnp.inf).at[5, :70].set(-jnp.inf).at[7, 100].set(jnp.inf)
    hidden = nn.dot_product_attention(query, key.at[90].set(jnp.nan), value, is_causal=True)
    return nn.dot_product_attention(query.at[9].set(jnp.nan), key, value, bias), hidden


raises(NAME, nn.dot_product_attention, *[f32(4, 1, 2)] * 3, f32(4, 3), match="must broadcast")
note(
    NAME,
    "With over a million scores, a NaN or Inf in the value of a hidden key may not reach the queries that it is hidden "
    "from, and hidden keys get no weight even where a bias pushes every other score below theirs.",
)
