"""The wasm device: its schedules at every edge, 64-bit types, memory and callbacks."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.device._programs import assert_same_as_numpy_device, whole_numbers
from tests.harness import expect_error, only_on


def new_device(**options):
    from webjax.runtime.wasm import WasmDevice

    return WasmDevice(**options)


def check(function, *shapes, dtype=np.float32, rtol=0.0):
    args = [whole_numbers(seed, shape).astype(dtype) for seed, shape in enumerate(shapes)]
    assert_same_as_numpy_device(function, args, (shapes, dtype), rtol)


@only_on("wasm")
def test_every_length_of_tail_in_maps_and_rows():
    def program(x):
        padded = jnp.pad(x, [(0, 0), (3, 2)])[:, ::-1]
        return x + x[0], padded, x.sum(1), x.max(0), x - x.min(1, keepdims=True), x.cumsum(1)

    for columns, dtype in zip([*range(1, 10), 63, 66, 257], itertools.cycle(["float32", "int8", "float16"])):
        check(program, (7 if columns < 10 else 259, columns), dtype=dtype)


@only_on("wasm")
def test_large_maps_and_reductions_at_ragged_sizes():
    check(lambda x: x.transpose(0, 2, 1) + 1, (3, 131, 203))
    check(lambda x: (jnp.tanh(x), jax.nn.softmax(x, 0), jax.nn.softmax(x, 1)), (331, 257), rtol=1e-6)
    check(lambda x: (x.sum(), x.sum(1), (x * x).sum(), x.T.max(0)), (3, 100_003))


@only_on("wasm")
def test_contractions_whose_blocks_overlap_or_hang_over():
    for m, k, n in ((5, 300, 29), (259, 515, 263), (13, 257, 521)):
        check(lambda a, b: (a @ b, jax.nn.relu(b.T @ a.T)), (m, k), (k, n))
    check(lambda a, b: jnp.einsum("bkm,bnk->nbm", a, b), (3, 70, 37), (3, 41, 70), dtype=np.int32)
    check(lambda x, w: lax.conv(x, w, (1, 2), "SAME"), (2, 35, 19, 21), (11, 35, 3, 3))


@only_on("wasm")
def test_results_are_right_without_fused_multiply_add():
    x = np.linspace(-9, 9, 4001, dtype=np.float32)
    with jax.default_device(new_device(portable=True)):
        assert not jnp.ones(1).device.engine.fma
        check(jnp.matmul, (37, 300), (300, 41))
        functions = (jnp.exp, jnp.tanh, jnp.sin, jnp.cos, jnp.expm1, lambda x: jnp.log(x * x), lambda x: 1.7**x)
        assert_same_as_numpy_device(lambda x: [f(x) for f in functions], [x], "no FMA", rtol=1e-6)


@only_on("wasm")
def test_long_sums_keep_their_accuracy_along_either_axis():
    x = np.full((30_000, 4), 0.1, np.float32)
    for total in (jnp.sum(x, 0), jnp.sum(x.T.copy(), 1), jnp.sum(x) / 4):
        np.testing.assert_allclose(total, 30_000 * np.float64(x[0, 0]), rtol=3e-6)


@only_on("wasm")
def test_sorting_is_stable_and_uses_all_bits_of_a_key():
    keys = np.random.default_rng(0).integers(-(2**31), 2**31, (3, 700), np.int32).repeat(3, 1)
    np.testing.assert_array_equal(jnp.argsort(keys), np.argsort(keys, kind="stable"))


@only_on("wasm")
def test_contractions_in_64_bits():
    with jax.enable_x64(True):
        check(jnp.matmul, (45, 150), (150, 131), dtype=np.float64)
        check(jnp.matmul, (45, 50), (50, 31), dtype=np.int64)


@only_on("wasm")
def test_64_bit_arithmetic_and_conversions_at_the_edges():
    def operations(x, y):
        names = "add sub mul div rem max min shift_left shift_right_logical shift_right_arithmetic lt ge"
        converted = [x.astype(dtype) for dtype in ("bool", "int8", "uint32", "float32", "float64")]
        return [getattr(lax, name)(x, y) for name in names.split(" ")], lax.clz(x), lax.population_count(x), converted

    def conversions(x):
        narrow = [x.astype(dtype) for dtype in ("bool", "int8", "uint16", "int32", "uint32", "float32")]
        return narrow, [[y.astype(dtype) for dtype in ("int64", "uint64", "float64")] for y in (x, *narrow)]

    with jax.enable_x64(True):
        edges = np.array([0, 1, 3, 32, 63, 64, -1, -7, 2**40 + 5, -(2**63), 2**63 - 1], np.int64)
        for values in (edges, edges.astype(np.uint64)):
            assert_same_as_numpy_device(operations, [values.repeat(11), np.tile(values, 11)], values.dtype)
        floats = np.array([0, -0.5, 1.9, -200.5, 2**31, 2**32 + 0.5, -3e9, 1e19, 1e30, -1e30, np.inf, np.nan, 5])
        assert_same_as_numpy_device(conversions, [floats], "from float64")


@only_on("wasm")
def test_arrays_work_past_2_gib_and_exhaustion_harms_no_other():
    with jax.default_device(new_device()):
        kept, size = jnp.arange(1000.0), 2**29 + 2**26
        large = jnp.arange(size, dtype=jnp.int32)
        assert large[-3:].tolist() == [size - 3, size - 2, size - 1]
        above = jnp.sort(-kept)[::-1] + jnp.asarray(np.ones(1000, np.float32))
        with expect_error(MemoryError, match="cannot fit 2,415,919,104 bytes"):
            large + 1
        with expect_error(MemoryError, match="past the wasm device's limit"):
            jnp.zeros((2**20, 2**20))
        np.testing.assert_array_equal(above, 1 - np.arange(1000))
        assert (large.max(), kept.sum()) == (size - 1, 499_500)
        del large
        assert jnp.ones(size // 16).sum() == size // 16


@only_on("wasm")
def test_freed_neighbours_merge_so_that_memory_does_not_grow():
    device = new_device()
    with jax.default_device(device):
        pieces = [jnp.full(250_000, float(i)) for i in range(16)]
        before = device.memory_stats()
        del pieces[::2], pieces[:]
        whole = jnp.ones(3_000_000)
        after = device.memory_stats()
    assert after["bytes_in_use"] >= whole.nbytes
    assert after["bytes_in_use"] + after["pool_bytes"] == before["bytes_in_use"] + before["pool_bytes"]


@only_on("webgpu")
def test_a_callback_on_wasm_that_reads_the_gpu_raises_and_work_goes_on():
    (cpu,), on_gpu = jax.devices("cpu"), jnp.arange(500.0) + 1
    x = jax.device_put(on_gpu, cpu)
    assert cpu.name == "wasm"
    with expect_error(Exception, match="cannot block here"):
        jax.jit(lambda x: jax.pure_callback(lambda y: np.asarray(on_gpu), x, x))(x)
    np.testing.assert_array_equal(x * 2, on_gpu * 2)


@only_on("wasm")
def test_a_callback_may_run_programs_and_grow_the_memory():
    device = new_device()

    def outer(x):
        inner = jax.jit(lambda x: jax.pure_callback(lambda y: y + 1, x, x))(jax.device_put(x, device))
        return inner + jnp.ones(3_000_000, device=device)[-1]

    loop = jax.jit(lambda x: lax.fori_loop(0, 3, lambda i, v: jax.pure_callback(outer, v, v * 2), x))
    np.testing.assert_array_equal(loop(jax.device_put(np.ones(500, np.float32), device)), np.full(500, 22))
