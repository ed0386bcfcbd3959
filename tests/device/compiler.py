"""What the compiler makes of a program: how many kernels, and the same answers from every schedule."""

import contextlib
import itertools
from unittest.mock import patch

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.cases._kernels import PROGRAMS
from tests.device._programs import assert_same_as_numpy_device
from tests.harness import only_on
from tests.harness.specs import substitute
from webjax.compiler.graph import Target
from webjax.compiler.wgsl import contraction, tiling


def dispatches(function, *shapes):
    args, device = [jnp.ones(shape) for shape in shapes], jax.devices()[0]
    before = device.statistics()["dispatches"]
    jax.block_until_ready(jax.jit(function)(*args))
    return device.statistics()["dispatches"] - before


@contextlib.contextmanager
def tuned_for_a_gpu():
    """An emulated adapter gets simpler schedules. This runs a real GPU's on it, within the guaranteed limits."""
    device = jax.devices()[0]
    own, device.target = device.target, Target()
    try:
        yield
    finally:
        device.target = own


def check_tuned(*prefixes):
    names = [name for name in PROGRAMS if name.startswith(prefixes)]
    assert len(names) >= len(prefixes)
    for name in names:
        function, *specs = PROGRAMS[name]
        seeds = itertools.count()
        args = substitute(specs, lambda spec, seeds=seeds: jnp.asarray(spec.sample(next(seeds))))
        with tuned_for_a_gpu():
            assert_same_as_numpy_device(lambda *xs, function=function: function(*xs), args, name, rtol=1e-5)


@only_on("webgpu")
def test_tuned_row_schedules():
    check_tuned("rows", "long rows", "short rows", "columns", "odd columns", "split reduction", "split columns")
    check_tuned("vector times a tall matrix")
    assert dispatches(jnp.matmul, (1100,), (1100, 260)) == 1


@only_on("webgpu")
def test_tuned_contraction_schedules():
    check_tuned("ragged tiles", "skinny tiles", "large tiles", "convolution NCHW")


@only_on("webgpu")
def test_rival_tilings_are_timed_once_and_agree_to_the_bit():
    device, rng = jax.devices()[0], np.random.default_rng(0)
    a, b = rng.standard_normal((2, 64, 24), np.float32)
    rivals = [tiling.Tiling(64, 64, 8, 4, 4), tiling.Tiling(32, 32, 4, 4, 4)]
    results, timed, measure = [], [], device.tuner.measure

    def rigged(shaders, sizes):
        timed.append(measure(shaders, sizes))
        return [float(number != len(results)) for number in range(len(shaders))]

    with (
        tuned_for_a_gpu(),
        patch.object(contraction, "choose_tiling", lambda *_: rivals[0]),
        patch.object(contraction, "rival_tilings", lambda *_: rivals[1:]),
        patch.object(device.tuner, "measure", rigged),
    ):
        for _ in rivals:
            jax.clear_caches()
            text = jax.jit(jnp.inner).lower(a, b).as_text()
            results.append((text, jax.jit(jnp.inner)(a, b)))
    jax.clear_caches()
    assert len(timed) == 2
    assert all(seconds > 0 for both in timed for seconds in both)
    assert "@workgroup_size(256)" in results[0][0]
    assert "@workgroup_size(64)" in results[1][0]
    np.testing.assert_array_equal(results[0][1], results[1][1])
    np.testing.assert_allclose(results[0][1], a @ b.T, atol=1e-5)


@only_on("webgpu")
def test_tuned_loops_in_one_shader():
    check_tuned("loop in one shader", "while in one shader", "many small carries", "nested control in one shader")


@only_on("webgpu")
def test_softmax_and_layernorm_are_one_kernel_also_by_hand_and_backwards():
    def layernorm(x, scale, bias):
        centred = x - x.mean(-1, keepdims=True)
        return centred / jnp.sqrt((centred**2).mean(-1, keepdims=True) + 1e-5) * scale + bias

    assert dispatches(jax.nn.softmax, (64, 100)) == 1
    assert dispatches(jax.nn.standardize, (64, 100)) == 1
    assert dispatches(lambda x: jnp.exp(x - x.max(0)) / jnp.exp(x - x.max(0)).sum(0), (64, 100)) == 1
    assert dispatches(layernorm, (4, 16, 100), (100,), (100,)) == 1
    assert dispatches(lambda x, g: jax.vjp(jax.nn.softmax, x)[1](g), (64, 100), (64, 100)) == 1


@only_on("webgpu")
def test_a_contraction_takes_its_views_and_its_epilogue_along():
    assert dispatches(lambda w, x, b: jax.nn.relu(x.T @ w + b).T, (48, 40), (48, 64), (40,)) == 1
    assert dispatches(lambda x, w: jnp.tanh(lax.conv(x, w, (1, 1), "SAME")), (2, 8, 12, 12), (8, 8, 3, 3)) == 1


@only_on("webgpu")
def test_one_kernel_has_several_outputs():
    assert dispatches(lambda x: (jnp.sin(x), jnp.cos(x), x * x), (1000,)) == 1


@only_on("webgpu")
def test_updates_of_several_arrays_share_a_kernel():
    def append(keys, values, new):
        return [lax.dynamic_update_slice(x, new * k, (3, 0)) for k, x in enumerate((keys, values), 2)]

    assert dispatches(append, (64, 32), (64, 32), (1, 32)) == 1


@only_on("webgpu")
def test_a_small_loop_is_one_dispatch():
    def total(xs):
        return lax.scan(lambda carry, x: (carry + x, carry), 0.0, xs)[0]

    assert dispatches(total, (5000,)) == 1
    assert total(jnp.ones(5000)) == 5000


@only_on("webgpu")
def test_a_large_loop_of_independent_elements_is_one_dispatch():
    assert dispatches(lambda x: lax.fori_loop(0, 20, lambda i, z: z * x + i, x), (300, 300)) == 1


@only_on("webgpu", "wasm")
def test_a_long_chain_needs_no_deep_recursion():
    def chain(x):
        for _ in range(1500):
            x = x[::-1] + 1
        return x

    assert jax.jit(chain)(jnp.arange(3)).tolist() == [1500, 1501, 1502]
