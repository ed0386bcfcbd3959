import jax
import jax.numpy as jnp
import optax
from flax import nnx, serialization

from tests.harness import behaviour, case, f32, raises, unsupported
from tests.libraries._problems import END_TO_END, LAYERS, TRAINING, counting, learned


class Transformer(nnx.Module):
    def __init__(self, rngs, width=8):
        self.embed, self.norm = nnx.Embed(7, width, rngs=rngs), nnx.LayerNorm(width, rngs=rngs)
        self.attention = nnx.MultiHeadAttention(2, width, use_bias=False, decode=False, rngs=rngs)
        self.dropout, self.head = nnx.Dropout(0.1, rngs=rngs), nnx.Linear(width, 7, rngs=rngs)

    def __call__(self, tokens):
        x = self.embed(tokens)
        return self.head(x + self.dropout(self.attention(self.norm(x), mask=nnx.make_causal_mask(tokens))))


@behaviour(END_TO_END, tolerance=TRAINING)
def a_transformer_learns_to_count():
    tokens, following = counting()
    model, metrics = Transformer(nnx.Rngs(0)), nnx.MultiMetric(accuracy=nnx.metrics.Accuracy())
    optimiser = nnx.Optimizer(model, optax.adam(0.03), wrt=nnx.Param)

    def loss(model):
        logits = model(tokens)
        return optax.softmax_cross_entropy_with_integer_labels(logits, following).mean(), logits

    @nnx.jit
    def step(model, optimiser, metrics):
        (value, logits), grads = nnx.value_and_grad(loss, has_aux=True)(model)
        optimiser.update(model, grads)
        metrics.update(logits=logits, labels=following)
        return value

    return learned([step(model, optimiser, metrics) for _ in range(15)]), metrics.compute(), optimiser.step[...]


def values(node):
    return jax.tree.leaves(nnx.state(node))


@case("layers", f32(2, 5, 4), modes="jit grad", tolerance=LAYERS)
def layers(x):
    rngs = nnx.Rngs(0)
    norm = nnx.BatchNorm(4, rngs=rngs)
    found = [
        norm,
        nnx.Conv(4, 2, 3, padding="CIRCULAR", rngs=rngs),
        nnx.ConvTranspose(4, 2, 3, strides=2, rngs=rngs),
        nnx.Sequential(nnx.GroupNorm(4, 2, rngs=rngs), nnx.PReLU(), nnx.RMSNorm(4, rngs=rngs)),
        nnx.Einsum("btd,dhk->bthk", (4, 2, 3), rngs=rngs),
        nnx.RNN(nnx.GRUCell(4, 3, rngs=rngs)),
        lambda x: nnx.max_pool(x, (2,)) + nnx.avg_pool(x, (2,)),
    ]
    return [layer(x) for layer in found], norm.mean[...]


class Counter(nnx.Module):
    def __init__(self, scale):
        self.scale, self.calls = nnx.Param(scale), nnx.BatchStat(jnp.zeros(()))

    def __call__(self, x):
        self.calls[...] += 1
        return jnp.tanh(x * self.scale)


@case("lifted transforms", f32(3), f32(2, 3), modes="eager", tolerance=LAYERS)
def lifted_transforms_carry_state(x, scales):
    stack, one = nnx.vmap(Counter)(scales), Counter(scales[0])
    results = [
        nnx.scan(lambda x, layer: layer(x), in_axes=(nnx.Carry, 0), out_axes=nnx.Carry)(x, stack),
        nnx.vmap(lambda layer: layer(x))(stack),
        nnx.grad(nnx.remat(lambda layer: layer(x).sum()))(one),
        nnx.cond(x[0] > 0, lambda layer: layer(x), lambda layer: layer(layer(x)), one),
        nnx.fori_loop(0, 3, lambda _, pair: (pair[0], pair[0](pair[1])), (one, x))[1],
        nnx.while_loop(lambda pair: pair[0].calls[...] < 9, lambda pair: (pair[0], pair[0](pair[1])), (one, x))[1],
    ]
    return jax.tree.leaves(results), values(stack), values(one)


@behaviour("state", f32(3))
def splitting_saving_and_describing(x):
    model = Counter(x)
    graph, params, rest = nnx.split(model, nnx.Param, ...)
    saved = serialization.msgpack_serialize(nnx.to_pure_dict(params))
    blank, state = nnx.split(nnx.eval_shape(lambda: Counter(x)), nnx.Param, ...)[:2]
    nnx.replace_by_pure_dict(state, serialization.msgpack_restore(saved))
    restored = nnx.merge(blank, state, rest)
    as_pytree = jax.jit(lambda model: model.scale * 2)(nnx.merge(graph, params, rest))
    return saved, restored(x), as_pytree, "Param" in repr(model), "float32[3]" in nnx.tabulate(model, x)


@behaviour("sharding", f32(2, 3))
def annotations_on_a_mesh_of_one_device(x):
    mesh = jax.make_mesh((1, 1), ("data", "model"), (jax.sharding.AxisType.Auto,) * 2)
    with jax.set_mesh(mesh):
        annotated = nnx.with_partitioning(nnx.initializers.ones, (None, "model"))
        model = nnx.jit(lambda: nnx.Linear(3, 2, kernel_init=annotated, rngs=nnx.Rngs(0)))()
        mapped = nnx.shard_map(lambda model, x: model(x), mesh=mesh, in_specs=(jax.P(), jax.P()), out_specs=jax.P())
        return mapped(model, x), repr(nnx.get_partition_spec(nnx.state(model))["kernel"].get_value())


@behaviour("trace state", f32(3))
def a_module_in_the_auxiliary_output_can_change(x):
    model = jax.grad(lambda x: (x.sum(), Counter(x)), has_aux=True)(x)[1]
    return model(x), model.calls[...]


@raises("trace state", f32(3), match="trace level")
def a_captured_module_cannot_change_under_jit(x):
    model = Counter(x)
    return jax.jit(lambda x: model(x))(x)


unsupported(
    "flax",
    "There are no mutable references and no hijax types, so `nnx.Variable` takes neither `ref` nor `hijax`.",
    lambda: nnx.Param(jnp.ones(2), ref=True)[...],
    match="references",
)
