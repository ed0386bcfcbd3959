"""The webgpu runtime: crossings of the FFI, memory, errors and waiting."""

import asyncio

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import webjax
from tests.harness import expect_error, only_on


class Counting:
    """Stands for a JavaScript object, and counts every use of it."""

    def __init__(self, target, uses):
        self.target, self.uses = target, uses

    def __call__(self, *args):
        self.uses.append(self.target)
        return self.target(*args)

    def __getattr__(self, name):
        self.uses.append(name)
        return getattr(self.target, name)


def crossings(call):
    device, uses = jax.devices()[0], []
    originals = {name: getattr(device, name) for name in ("executor", "run", "upload")}
    vars(device).update({name: Counting(original, uses) for name, original in originals.items()})
    try:
        call()
    finally:
        vars(device).update(originals)
    return len(uses)


@only_on("webgpu")
def test_a_warm_call_crosses_the_ffi_once_however_many_kernels():
    x, device = jnp.ones((40, 40)), jax.devices()[0]
    for kernels in (1, 12):
        power = jax.jit(lambda x, kernels=kernels: jnp.linalg.multi_dot([x] * (kernels + 1)))
        power(x)
        before = device.statistics()["dispatches"]
        assert crossings(lambda power=power: power(x)) == 1
        assert device.statistics()["dispatches"] - before >= min(kernels, 4)


@only_on("webgpu")
def test_small_calls_share_submits():
    x, device = jnp.ones(300), jax.devices()[0]
    (x + 1).block_until_ready()
    before = device.statistics()["submits"]
    for _ in range(100):
        x = x + 1
    assert device.statistics()["submits"] - before <= 2
    assert x[0] == 101


@only_on("webgpu", "wasm")
def test_changing_scalars_and_uploads_do_not_overtake_queued_work():
    total = jnp.zeros(400)
    for i in range(300):
        total = total + float(i) + jnp.asarray(np.full(400, i, np.float32))
    assert (np.asarray(total) == 299 * 300).all()


@only_on("webgpu", "wasm")
def test_memory_stays_flat_and_dropped_arrays_free_it():
    device, step = jax.devices()[0], jax.jit(lambda x: jnp.tanh(x - x.mean()))
    x = step(step(jnp.ones(50_000)))
    before = device.memory_stats()
    for _ in range(200):
        x = step(x)
    after = device.memory_stats()
    assert after["bytes_in_use"] <= before["bytes_in_use"]
    assert after["pool_bytes"] <= before["pool_bytes"] + 2 * x.nbytes
    del x
    assert device.memory_stats()["bytes_in_use"] <= after["bytes_in_use"] - 200_000


@only_on("webgpu", "wasm")
def test_a_donated_buffer_is_updated_in_place_unless_it_is_shared():
    write = jax.jit(lambda x, i: x.at[i].set(7.0), donate_argnums=0)
    x = jnp.arange(1000.0)
    number = x.buffer.number
    y = write(x, 3)
    assert y.buffer.number == number
    alias = y.reshape(10, 100)
    z = write(y, 4)
    assert np.asarray(alias)[0, 3:5].tolist() == [7, 4]
    assert np.asarray(z)[3:5].tolist() == [7, 7]


@only_on("webgpu", "wasm")
def test_an_array_past_the_limit_is_a_memory_error_and_work_goes_on():
    kept = jnp.arange(500.0)
    with expect_error(MemoryError, match="4,398,046,511,104 bytes.*limit"):
        jnp.zeros((2**20, 2**20))
    assert kept.sum() == 499 * 250


@only_on("webgpu")
def test_a_shader_that_does_not_compile_raises_with_its_source():
    from webjax.compiler.wgsl import scalars

    kept = jnp.arange(500.0) + 1
    scalars._BUILTINS["ceil"] = "no_such_function"
    try:
        with expect_error(jax.errors.JaxRuntimeError, match=r"(?s)did not compile.*@compute.*no_such_function"):
            jnp.ceil(jnp.ones(777))
    finally:
        scalars._BUILTINS["ceil"] = "ceil"
    assert kept.sum() == 501 * 250


@only_on("webgpu")
async def test_a_failed_batch_and_a_lost_device_raise_instead_of_giving_zeros():
    from webjax.runtime.webgpu import WebGPUDevice

    device = await WebGPUDevice.start()
    x = jax.device_put(np.arange(500.0), device)
    kept = (x + 1).block_until_ready()
    device.executor.device.createBuffer(size=4, usage=0)
    doomed = x + 2
    for _ in range(2):
        with expect_error(jax.errors.JaxRuntimeError, match="The GPU failed"):
            np.asarray(doomed)
    assert np.asarray(kept + 1)[-1] == 501
    device.executor.device.destroy()
    await device.executor.device.lost
    with expect_error(jax.errors.JaxRuntimeError, match="lost"):
        np.asarray(kept)


@only_on("webgpu")
async def test_tasks_that_wait_for_the_gpu_while_tracing_keep_their_own_traces():
    async def slope(scale):
        def function(x):
            with jax.ensure_compile_time_eval():
                factor = float((jnp.ones(400) * scale).sum())
            return factor * x

        return float(jax.jit(jax.grad(function))(1.0))

    assert await asyncio.gather(*map(slope, (1.0, 2.0, 3.0))) == [400, 800, 1200]


async def test_an_awaited_read_gives_the_values():
    assert (await (jnp.arange(500) * 2).to_numpy()).tolist() == list(range(0, 1000, 2))


@only_on("webgpu", "wasm")
def test_an_error_in_a_callback_leaks_no_buffer():
    def fail(x):
        raise KeyError("from the callback")

    device, x = jax.devices()[0], jnp.ones(5000)
    program = jax.jit(lambda x: lax.fori_loop(0, 3, lambda i, v: jax.pure_callback(fail, v, v * 2), x))
    used = []
    for _ in range(3):
        with expect_error(Exception, match="from the callback"):
            program(x)
        device.wait()
        used.append(device.memory_stats()["bytes_in_use"])
    assert used[2] == used[1]


@only_on("webgpu")
async def test_a_profile_names_each_kernel_with_its_time_bytes_and_line():
    from webjax.runtime.webgpu import WebGPUDevice

    def model(x):
        return jax.nn.softmax(x)

    plain = jax.default_device(await WebGPUDevice.start(portable=True))
    with plain, expect_error(jax.errors.DeviceUnavailableError, match="timestamp-query"), webjax.profile():
        pass
    with jax.default_device(await WebGPUDevice.start(portable=False)):
        step, x = jax.jit(model), jnp.ones((64, 100))
        with webjax.profile() as report:
            step(step(x))
    (kernel,) = report.kernels
    assert (kernel.name, kernel.runs, kernel.bytes) == ("row 64x100", 2, 2 * x.nbytes)
    assert (kernel.file, kernel.line) == (model.__code__.co_filename, model.__code__.co_firstlineno + 1)
    assert "@compute" in kernel.code
    assert "row 64x100" in str(report)


@only_on("webgpu")
def test_a_read_that_was_started_early_needs_no_further_submit_and_outlasts_later_work():
    device, advance = jax.devices()[0], jax.jit(lambda x: x.at[0].add(1), donate_argnums=0)
    x = advance(jnp.zeros(1000))
    x.copy_to_host_async()
    submits = device.statistics()["submits"]
    assert np.asarray(x)[0] == 1
    assert device.statistics()["submits"] == submits
    x.copy_to_host_async()
    y = advance(x)  # This overwrites the buffer whose read is under way.
    y.copy_to_host_async()
    z = y * 5
    assert [np.asarray(y)[0], np.asarray(z)[0], np.asarray(y)[0]] == [2, 10, 2]
    with expect_error(RuntimeError, match="deleted"):
        np.asarray(x)
