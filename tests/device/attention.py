"""The attention routines, which an emulated adapter would not get by itself."""

import contextlib
import functools

import jax
import jax.numpy as jnp
import numpy as np

from tests.device._programs import assert_same_as_numpy_device
from tests.device.compiler import tuned_for_a_gpu
from tests.harness import only_on
from webjax.compiler import attention
from webjax.nn import _attention


@contextlib.contextmanager
def at_any_size():
    """Sizes that earn the routines take an emulated adapter too long."""
    thresholds = _attention._FEWEST_SCORES, attention._FEWEST_ROWS
    _attention._FEWEST_SCORES = attention._FEWEST_ROWS = 0
    try:
        yield
    finally:
        _attention._FEWEST_SCORES, attention._FEWEST_ROWS = thresholds


def check_routines(function, query_shape, key_shape, routines):
    random = np.random.default_rng(0)
    args = [jnp.asarray(random.uniform(-1, 1, shape), jnp.float32) for shape in (query_shape, key_shape, key_shape)]
    with tuned_for_a_gpu(), at_any_size():
        assert jax.jit(function).lower(*args).as_text().count(": attention ") == routines
        assert_same_as_numpy_device(function, args, query_shape, rtol=2e-5)


@only_on("webgpu")
def test_output_and_gradients_with_ragged_edges_and_shared_heads():
    def both_ways(query, key, value):
        attend = functools.partial(
            jax.nn.dot_product_attention,
            is_causal=True,
            local_window_size=(30, 0),
            key_value_seq_lengths=jnp.array([75, 40]),
        )
        output, pull_back = jax.vjp(attend, query, key, value)
        return output, pull_back(query)

    check_routines(both_ways, (2, 101, 2, 6), (2, 75, 1, 6), 3)


@only_on("webgpu")
def test_output_with_a_bias_and_a_mask_that_hides_whole_rows():
    random = np.random.default_rng(1)
    bias, mask = random.normal(size=(2, 1, 67)).astype(np.float32), random.random((2, 1, 70, 67)) < 0.7
    mask[1, :, 5] = False
    attend = functools.partial(jax.nn.dot_product_attention, bias=bias, mask=mask, return_residual=True)
    check_routines(attend, (2, 70, 2, 36), (2, 67, 2, 36), 1)
