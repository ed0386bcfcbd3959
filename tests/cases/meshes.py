"""Sharding calls, on one device."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental import mesh_utils
from jax.sharding import AxisType, Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from tests.harness import behaviour, case, f32, note, raises


def automatic():
    return Mesh(mesh_utils.create_device_mesh((1, 1)), ("data", "model"))


@behaviour("meshes")
def what_meshes_and_specs_say_of_themselves():
    mesh, spec = jax.make_mesh((1, 1), ("data", "model")), P(("data",), None)
    sharding = NamedSharding(mesh, spec)
    return [
        (dict(mesh.shape), mesh.axis_types, mesh.size, mesh.devices.shape, mesh.empty, mesh == automatic()),
        (mesh.are_all_axes_explicit, automatic().are_all_axes_auto, mesh.abstract_mesh.axis_names),
        (repr(spec), len(spec), tuple(spec), spec == P("data", None), spec == P("data"), len(jax.tree.leaves(spec))),
        (sharding.shard_shape((4, 2)), sharding.is_fully_replicated, sharding.device_set == set(jax.devices())),
        (sharding == NamedSharding(mesh, spec), sharding.is_equivalent_to(jnp.ones((4, 2)).sharding, 2)),
        (repr(jax.typeof(jnp.ones((4, 2))).sharding), jax.sharding.get_abstract_mesh().empty),
    ]


@case("meshes", f32(2, 3), modes="eager grad")
def placing_and_constraining_change_no_value(x):
    rows = NamedSharding(automatic(), P("data"))
    f = jax.jit(lambda x: lax.with_sharding_constraint({"y": x * 2}, rows), in_shardings=rows, out_shardings=rows)
    whole = lambda row: lax.with_sharding_constraint(row, NamedSharding(automatic(), P()))
    return f(jax.device_put(x, rows)), jax.vmap(whole, spmd_axis_name="data")(x)


@behaviour("meshes", f32(2, 3))
def a_mesh_in_force_serves_bare_specs(x):
    with jax.set_mesh(jax.make_mesh((1,), ("data",))):
        kinds = jax.sharding.get_abstract_mesh().axis_types
        y = jax.reshard(x, P("data")) + jnp.ones((2, 3), out_sharding=P("data"))
        z = jax.sharding.auto_axes(jnp.sin, out_sharding=P())(y)
    return kinds == (AxisType.Explicit,), z, jax.sharding.get_abstract_mesh().empty


@case("meshes", f32(2, 3), f32(3), modes="eager grad vmap")
def shard_map_with_collectives(x, w):
    @jax.shard_map(mesh=automatic(), in_specs=(P("data"), P()), out_specs=(P(), P("data")))
    def f(x, w):
        return lax.pmean(jnp.sum(x @ w), "data"), x * lax.axis_size("model") + lax.axis_index("data")

    return f(x, w)


@case("meshes", f32(1, 3), f32(3), modes="eager grad")
def pmap_averages_gradients(x, w):
    def step(x, w, power):
        return lax.pmean(jax.grad(lambda w: jnp.sum(x * w) ** power)(w), "i"), w

    return jax.pmap(step, "i", in_axes=(0, None, None), out_axes=(1, None), static_broadcasted_argnums=2)(x, w, 2)


@behaviour("meshes", f32(2, 3))
def a_placed_array_remembers_its_spec(x):
    rows = NamedSharding(automatic(), P("data"))
    mapped = jax.shard_map(jnp.sin, mesh=automatic(), in_specs=P(), out_specs=P("data"))
    return [
        repr(y.sharding.spec) for y in (jax.device_put(x, rows), jax.jit(jnp.sin, out_shardings=rows)(x), mapped(x))
    ]


@behaviour("meshes")
def arrays_from_the_parts_that_each_device_holds():
    rows, data = NamedSharding(automatic(), P("data")), np.arange(6, dtype=np.float32).reshape(2, 3)
    return jax.make_array_from_callback((2, 3), rows, data.__getitem__), jax.make_array_from_process_local_data(
        rows, data
    )


raises("meshes", lambda: jax.pmap(jnp.sin)(jnp.ones((2, 3))), match="one device")
raises("meshes", lambda: jax.make_mesh((2,), ("data",)), match="needs 2 devices")
raises("meshes", lambda: Mesh(np.array(jax.devices()), ("data", "model")), match="name")
raises("meshes", lambda: NamedSharding(automatic(), P("batch")), match="must name axes")
raises("meshes", lambda: lax.with_sharding_constraint(jnp.ones(2), P("data")), match="needs a mesh")
raises(
    "meshes", lambda: jax.device_put(jnp.ones(2), NamedSharding(automatic(), P("data", "model"))), match="more entries"
)
note(
    "jax.sharding",
    "A mesh has one device, and shardings change no value. An array remembers the one that it was placed with, but "
    "results computed from it do not, and `jax.typeof(x)` names no mesh axes.",
)
