"""jax.example_libraries: optimizers and stax."""

import jax
import jax.numpy as jnp
from jax.example_libraries import optimizers, stax

from tests.harness import behaviour, case, f32, i32, key, raises


def descend(params, name, *settings):
    init, update, get_params = getattr(optimizers, name)(optimizers.exponential_decay(0.1, 2, 0.5), *settings)
    state = init(params)
    for step in range(3):
        state = update(step, jax.tree.map(jnp.sin, get_params(state)), state)
    return get_params(state), jax.tree.leaves(state)


for settings in [
    *[("sgd",), ("momentum", 0.9), ("nesterov", 0.9), ("adagrad",), ("rmsprop",)],
    *[("rmsprop_momentum",), ("adam", 0.8, 0.9), ("adamax",), ("sm3",)],
]:
    case(f"optimizers {settings[0]}", descend, {"w": f32(2, 3), "b": f32()}, *settings, modes="jit")


def schedules(step):
    return [
        optimizers.inverse_time_decay(0.1, 3, 0.5)(step),
        optimizers.inverse_time_decay(0.1, 3, 0.5, staircase=True)(step),
        optimizers.polynomial_decay(0.1, 6, 0.01, 2.0)(step),
        optimizers.piecewise_constant([2, 5], [1.0, 0.5, 0.1])(step),
    ]


case("schedules", jax.vmap(schedules), i32(8, lo=0, hi=9), modes="jit")
case("clip_grads", lambda g: [optimizers.clip_grads(g, limit) for limit in (0.5, 50.0)], [f32(3), f32(2)], modes="jit")


@behaviour("optimizer state")
def state_survives_unpacking():
    state = optimizers.adam(0.1).init_fn({"w": jnp.ones(2)})
    marked = optimizers.unpack_optimizer_state(state)
    return marked["w"].subtree, repr(jax.tree.structure(optimizers.pack_optimizer_state(marked)))


raises("optimizer update", lambda: optimizers.sgd(0.1)[1](0, [1.0], optimizers.sgd(0.1)[0]((1.0,))), match="gradients")


def run(layer, k, x):
    shape, params = layer[0](k, x.shape)
    return jnp.array(shape), jax.tree.leaves(params), layer[1](params, x, rng=k)


def perceptron(k, x):
    branches = stax.parallel(stax.serial(stax.Dense(3), stax.Tanh), stax.Identity)
    head = stax.shape_dependent(lambda shape: stax.Dense(shape[-1] // 2))
    layers = stax.FanOut(2), branches, stax.FanInConcat(), stax.Dropout(0.8), stax.Relu, head, stax.LogSoftmax
    return run(stax.serial(*layers), k, x)


def convolutional(k, x):
    pools = stax.parallel(stax.MaxPool((2, 2), (2, 2), "SAME"), stax.AvgPool((2, 2), (2, 2), "SAME"))
    layers = stax.Conv(2, (2, 2)), stax.BatchNorm(), stax.FanOut(2), pools, stax.FanInSum, stax.ConvTranspose(1, (2, 2))
    return run(stax.serial(*layers, stax.Flatten), k, x)


behaviour(
    "stax with any batch size",
    lambda k: list(map(int, stax.serial(stax.Conv(2, (2, 2)), stax.Flatten)[0](k, (-1, 4, 4, 1))[0])),
    key(),
)
case("stax perceptron", perceptron, key(), f32(2, 4), modes="jit grad")
case("stax convolutions", convolutional, key(), f32(2, 4, 4, 1), modes="jit")
