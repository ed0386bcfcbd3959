"""Work past what one binding, one dispatch or one queue should hold."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.harness import expect_error, only_on


def lcg(x, rounds):
    """`rounds` steps of x -> 3x + 1 in 32 bits, in closed form."""
    return (pow(3, rounds, 2**32) * x + (pow(3, rounds, 2**33) - 1) // 2) % 2**32


def step(x):
    return 3 * x + 1


def submits(call):
    device = jax.devices()[0]
    before = device.statistics()["submits"]
    result = jax.device_get(call())
    return result, device.statistics()["submits"] - before


@only_on("webgpu")
def test_a_long_counted_loop_is_cut_into_submits():
    rounds = 1_000_003
    result, count = submits(lambda: lax.fori_loop(0, rounds, lambda i, x: step(x[::-1]), jnp.uint32([5, 5])))
    assert result.tolist() == [lcg(5, rounds)] * 2
    assert count >= 10


@only_on("webgpu")
def test_a_long_elementwise_loop_is_cut_into_dispatches():
    rounds, device = 2_000_003, jax.devices()[0]
    x = jnp.arange(16, dtype=jnp.uint32).block_until_ready()
    before = device.statistics()["dispatches"]
    result = lax.fori_loop(0, rounds, lambda i, x: step(x), x)
    assert 3 <= device.statistics()["dispatches"] - before < 100
    assert result.tolist() == [lcg(i, rounds) for i in range(16)]


@only_on("webgpu")
def test_a_long_while_loop_pauses_and_resumes():
    def run(limit):
        return lax.while_loop(lambda s: s[0] < limit, lambda s: (s[0] + 1, step(s[1])), (0, jnp.uint32(7)))

    (rounds, x), count = submits(lambda: jax.jit(run)(500_000))
    assert (rounds, x) == (500_000, lcg(7, 500_000))
    assert 10 <= count < 100


@only_on("webgpu")
def test_nested_loops_and_branches_resume_where_they_paused():
    def repeat(x, rounds):
        return lax.while_loop(lambda s: s[0] < rounds, lambda s: (s[0] + 1, step(s[1])), (0, x))[1]

    def run(x, limits):
        def outer(x, limit):
            x = lax.cond(limit % 2 == 0, lambda: repeat(step(x), limit), lambda: step(repeat(repeat(x, limit), 3)))
            return x, x[0]

        return lax.scan(outer, x, limits)

    limits = [3, 40_000, 0, 70_001, 2, 55_555]
    # A GPU shares the larger carry among threads, with barriers.
    for size in (2, 2 if jax.devices()[0].target.software else 300):
        (x, history), count = submits(lambda n=size: jax.jit(run)(jnp.full(n, 9, jnp.uint32), jnp.array(limits)))
        totals = np.cumsum([limit + 1 + 3 * (limit % 2) for limit in limits]).tolist()
        assert history.tolist() == [lcg(9, total) for total in totals]
        assert (x == history[-1]).all()
        assert 4 <= count < 100


@only_on("webgpu")
def test_python_does_not_run_far_ahead_of_the_gpu():
    device, waits = jax.devices()[0], []
    x, advance = jnp.zeros(300, jnp.uint32), jax.jit(step)
    device.drive = lambda *args, drive=device.drive: (waits.append(1), drive(*args))
    try:
        for _ in range(30_000):
            x = advance(x)
    finally:
        del device.drive
    assert 2 <= len(waits) <= 5
    assert x[0] == lcg(0, 30_000)


async def small_bindings():
    """A device whose bindings show 4,096 bytes, so that small arrays take two."""
    from webjax.runtime.webgpu import WebGPUDevice

    device = await WebGPUDevice.start(portable=True)
    device.target = device.target._replace(max_binding_bytes=4096)
    return device


@only_on("webgpu")
async def test_every_kind_of_kernel_takes_an_array_in_two_bindings():
    def program(x, y, z, rows):
        flags, order = jnp.tile(x > 0, (4, 1)), x.ravel().astype(int)
        return (
            (x + y * z - jnp.roll(x, 1), x.T, x[rows], x.sum(0), jnp.cumsum(x, 1), y @ x.T, x @ y[0], jnp.sort(x[:20])),
            (x.at[rows].add(1.0), order.at[rows * 40].add(2), flags.at[rows * 4].set(True), x.at[41].set(3.0)),
            lax.fori_loop(0, 3, lambda i, total: total + x[rows[i]], x[0]),
        )

    rng = np.random.default_rng(0)
    args = [*rng.integers(-9, 9, (3, 44, 40)).astype(np.float32), np.array([43, 0, 26, 25], np.int32)]
    got = jax.jit(program)(*jax.device_put(args, await small_bindings()))
    expected = jax.jit(program)(*jax.device_put(args, jax.devices("numpy")[0]))
    for result, wanted in zip(jax.tree.leaves(got), jax.tree.leaves(expected), strict=True):
        np.testing.assert_array_equal(result, wanted)


@only_on("webgpu")
async def test_an_array_past_the_guaranteed_binding_size_works_up_to_the_buffer_size():
    from webjax.runtime.webgpu import WebGPUDevice

    device, rows = await WebGPUDevice.start(portable=True), np.array([0, 43_690, 43_691, 44_999])
    table = np.zeros((45_000, 768), np.float32)
    table[rows] = np.arange(4 * 768).reshape(4, 768)
    assert table.nbytes > device.executor.device.limits.maxStorageBufferBindingSize
    placed = jax.device_put(table, device)
    np.testing.assert_array_equal(placed[rows], table[rows])
    np.testing.assert_array_equal(placed @ np.ones(768, np.float32), table.sum(1))
    with expect_error(MemoryError, match="276,480,000 bytes.*limit of 268,435,456"):
        jnp.concatenate([placed, placed])
    device.executor.device.destroy()
