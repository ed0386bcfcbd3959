"""The top-level names that are not transformations: settings, devices and placement."""

import logging

import jax
import jax.numpy as jnp
import numpy as np

from tests.harness import behaviour, case, f32, note, raises

case("jax.device_put", lambda x: jax.device_put({"x": x * 2}, jax.devices()[0]), f32(2))
case("jax.block_until_ready", lambda x: jax.block_until_ready([x + 1, None]), f32(2))
case("jax.named_call", lambda x: jax.named_call(jnp.sin, name="sine")(x), f32(2))
note("jax.device_put", "Inside `jit` it moves nothing: a compiled program runs on one device.")
note(["jax.named_scope", "jax.named_call"], "The names do not appear in kernels or profiles.")


@behaviour(["jax.device_put", "jax.device_get", "jax.Array"])
def to_the_device_and_back():
    source = np.arange(3.0)
    placed = jax.device_put([source, 2, True])
    source[0] = 9
    back = jax.device_get({"arrays": placed, "other": "text"})
    kinds = [isinstance(x, jax.Array) for x in placed], [type(x).__name__ for x in back["arrays"]]
    return placed, back, kinds, placed[0].committed, jax.device_put(source, jax.devices()[0]).committed


@behaviour(["jax.devices", "jax.local_devices", "jax.device_count", "jax.local_device_count", "jax.Device"])
def there_is_one_device():
    (device,) = jax.devices()
    same = jax.local_devices() == [device], jnp.ones(2).devices() == {device}
    return isinstance(device, jax.Device), device.id, same, jax.device_count(), jax.local_device_count()


@behaviour(["jax.process_count", "jax.process_index", "jax.default_backend", "jax.default_device"])
def the_process_and_its_default_device():
    (cpu,) = jax.devices("cpu")
    with jax.default_device(cpu):
        x = jnp.ones(2) + 1
    return jax.process_count(), jax.process_index(), jax.default_backend() == jax.devices()[0].platform, x.device == cpu


raises("jax.devices", lambda: jax.devices("tpu"), match="tpu")
raises("jax.device_put", lambda: jax.device_put("text"), match="not an array")


@case("jax.live_arrays", f32(2))
def lists_arrays_and_no_tracers(x):
    return x * any(isinstance(a, jax.core.Tracer) for a in jax.live_arrays()) + x


@behaviour("jax.live_arrays")
def arrays_live_until_deleted():
    x = jnp.arange(777.0)
    before = sum(a.shape == (777,) for a in jax.live_arrays())
    x.delete()
    return before, sum(a.shape == (777,) for a in jax.live_arrays())


@behaviour(["jax.enable_x64", "jax.config", "jax.typeof", "jax.float0"])
def a_setting_holds_for_its_block():
    def look():
        kind = jax.typeof(1.0)
        return jax.config.jax_enable_x64, jax.enable_x64.value, kind.dtype, kind.shape, kind.weak_type

    with jax.enable_x64():
        inside = look()
    return inside, look(), jax.enable_x64(True)(look)(), jax.float0.itemsize


@raises("jax.debug_nans", match="nan")
def a_nan_is_an_error():
    with jax.debug_nans(True):
        return jnp.log(-jnp.ones(2))


@behaviour(["jax.debug_nans", "jax.default_matmul_precision", "jax.named_scope"], f32(2, 2))
def settings_that_leave_results_alone(x):
    with jax.debug_nans(True), jax.default_matmul_precision("highest"), jax.named_scope("product"):
        return x @ x, jax.config.jax_default_matmul_precision


@behaviour(["jax.log_compiles", "jax.clear_caches"])
def compiles_once_until_caches_are_cleared():
    seen, handler, x, logged = [], logging.Handler(), jnp.ones(2), []
    handler.emit = lambda record: seen.append(record.getMessage().startswith("Compiling"))
    f = jax.jit(lambda x: x * 3)
    logging.getLogger().addHandler(handler)
    try:
        with jax.log_compiles():
            for prepare in (int, int, jax.clear_caches):
                prepare(), seen.clear(), f(x)
                logged.append(any(seen))
    finally:
        logging.getLogger().removeHandler(handler)
    return logged


@behaviour("jax.ensure_compile_time_eval", f32(2))
def python_sees_values_computed_while_tracing(x):
    @jax.jit
    def f(x):
        with jax.ensure_compile_time_eval():
            count, scaled = jnp.arange(3).sum(), x * jnp.cos(0.0)
        return scaled * jnp.ones((int(count), 1))

    return f(x), jax.grad(lambda x: f(x).sum())(x)


@behaviour("jax.Array", f32(2, 3))
def an_array_is_one_shard_on_one_device(x):
    x = (x + 1).block_until_ready()
    (shard,) = x.addressable_shards
    place = x.sharding
    same = (
        place == jax.sharding.SingleDeviceSharding(x.device),
        place.device_set == x.devices(),
        shard.device == x.device,
    )
    moved = jax.device_put(np.ones(2), place), jnp.zeros(2, device=place)
    whole = x.is_fully_addressable, x.is_fully_replicated, place.shard_shape(x.shape), repr(shard.index)
    return x.is_ready(), x.copy_to_host_async(), shard.data, same, whole, [y.committed for y in moved]


note("jax.Array", "`is_ready` waits for the array.")
note("jax.typeof", "`str` of an abstract value is short, `f32[3]`, where JAX prints `float32[3]`.")
note("jax.default_matmul_precision", "Products always have full float32 precision, whatever this or `precision=` says.")
note("jax.Device", "The `webgpu` device may flush subnormal float32 values to zero.")


@behaviour("jax.config")
def the_platform_can_be_chosen_by_name():
    before = jax.config.read("jax_platform_name")
    jax.config.update("jax_platform_name", "cpu")
    try:
        return (jnp.ones(2) + 1).device.platform
    finally:
        jax.config.update("jax_platform_name", before)
