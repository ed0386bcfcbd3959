import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from flax import serialization
from flax.training.train_state import TrainState

from tests.harness import behaviour, case, f32, raises
from tests.libraries._problems import END_TO_END, LAYERS, TRAINING, counting, learned


class Recurrent(nn.Module):
    @nn.compact
    def __call__(self, tokens):
        cell = nn.SimpleCell(8, recurrent_kernel_init=nn.initializers.lecun_normal())
        return nn.Dense(7)(nn.Dropout(0.1, deterministic=False)(nn.RNN(cell)(nn.Embed(7, 8)(tokens))))


@behaviour(END_TO_END, tolerance=TRAINING)
def a_recurrent_network_learns_to_count_and_resumes_from_bytes():
    (tokens, following), model, key = counting(), Recurrent(), jax.random.key(0)
    start = TrainState.create(apply_fn=model.apply, params=jax.jit(model.init)(key, tokens), tx=optax.adam(0.03))
    start = start.replace(step=jnp.int32(0))

    @jax.jit
    def step(state):
        def loss(params):
            logits = state.apply_fn(params, tokens, rngs={"dropout": jax.random.fold_in(key, state.step)})
            return optax.softmax_cross_entropy_with_integer_labels(logits, following).mean()

        value, grads = jax.value_and_grad(loss)(state.params)
        return state.apply_gradients(grads=grads), value

    state, losses = start, []
    for number in range(16):
        if number == 8:
            state = serialization.from_bytes(start, serialization.to_bytes(state))
        state, value = step(state)
        losses.append(value)
    return learned(losses), state.step


class Layers(nn.Module):
    @nn.compact
    def __call__(self, x):
        layers = [
            nn.BatchNorm(use_running_average=False),
            nn.Conv(2, (3,), padding="CAUSAL", kernel_dilation=2),
            nn.ConvLocal(2, (2,)),
            nn.Sequential([nn.LayerNorm(), nn.DenseGeneral((2, 3)), nn.gelu, nn.InstanceNorm()]),
            nn.MultiHeadDotProductAttention(2, qkv_features=12, normalize_qk=True),
            nn.Bidirectional(nn.RNN(nn.OptimizedLSTMCell(2)), nn.RNN(nn.GRUCell(2))),
            nn.WeightNorm(nn.Dense(2)),
        ]
        return [layer(x) for layer in layers], nn.SpectralNorm(nn.Dense(2))(x, update_stats=True)


@case("layers", f32(2, 5, 4), modes="jit", tolerance=LAYERS)
def layers(x):
    return Layers().init_with_output(jax.random.key(0), x)


class Block(nn.Module):
    @nn.compact
    def __call__(self, x, _=None):
        y = jnp.tanh(nn.Dense(x.shape[-1])(x))
        self.sow("intermediates", "mean", y.mean())
        return y, None


class Lifted(nn.Module):
    @nn.compact
    def __call__(self, x):
        each = {"variable_axes": {"params": 0, "intermediates": 0}, "split_rngs": {"params": True}}
        shared = {"variable_broadcast": "params", "split_rngs": {"params": False}}
        block = Block()
        y, pull_back = nn.vjp(lambda block, x: block(x)[0], block, x)
        return [
            nn.scan(nn.remat(Block), length=3, **each)()(x, None),
            nn.scan(Block, length=2, **shared)()(x, None),
            nn.vmap(Block, **each)()(x),
            nn.jit(Block)()(x),
            nn.cond(x[0, 0] > 0, lambda block: block(x)[0], lambda block: -block(x)[0], Block()),
            pull_back(y),
        ]


@case("lifted transforms", f32(2, 3), modes="jit grad", tolerance=LAYERS)
def lifted_transforms(x):
    return Lifted().apply(Lifted().init(jax.random.key(0), x), x, mutable="intermediates")


@behaviour("initialisation", f32(2, 3))
def initialising_from_shapes_and_describing(x):
    model, key = nn.Dense(2, kernel_init=nn.with_partitioning(nn.initializers.ones, ("in", None))), jax.random.key(0)
    variables = model.lazy_init(key, jax.ShapeDtypeStruct(x.shape, x.dtype))
    table = model.tabulate(key, x, console_kwargs={"width": 100, "force_terminal": False, "force_jupyter": False})
    return nn.unbox(variables), repr(nn.get_partition_spec(variables)), table, serialization.to_bytes(variables)


raises("errors", lambda: nn.Dense(2).apply({"params": {"kernel": jnp.ones((1, 2))}}, jnp.ones(3)), match="kernel")
