"""Comparisons with the numpy device. Random programs are in tests/fuzz/."""

import jax
import numpy as np


def whole_numbers(seed, shape):
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(np.float32)


def assert_same_as_numpy_device(function, args, label, rtol=0.0):
    cpu = jax.devices("numpy")[0]
    with jax.default_device(cpu):
        expected = jax.jit(function)(*jax.device_put(args, cpu))
    for got, wanted in zip(jax.tree.leaves(jax.jit(function)(*args)), jax.tree.leaves(expected), strict=True):
        assert got.devices() != wanted.devices()
        np.testing.assert_allclose(np.asarray(got), np.asarray(wanted), rtol, rtol, err_msg=str(label))
