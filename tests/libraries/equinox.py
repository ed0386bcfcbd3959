import io

import equinox as eqx
import equinox.internal as eqxi
import jax
import jax.numpy as jnp
import optax

from tests.harness import behaviour, case, f32, raises
from tests.libraries._problems import END_TO_END, LAYERS, TRAINING, bars, learned

nn = eqx.nn


def arrays(tree):
    return jax.tree.leaves(eqx.filter(tree, eqx.is_array))


class Classifier(eqx.Module):
    conv: nn.Conv2d
    norm: nn.BatchNorm
    dropout: nn.Dropout
    head: nn.Linear

    def __init__(self, key):
        first, second = jax.random.split(key)
        self.conv, self.head = nn.Conv2d(1, 4, 3, use_bias=False, key=first), nn.Linear(4, 2, key=second)
        self.norm, self.dropout = nn.BatchNorm(4, "batch", mode="batch"), nn.Dropout(0.1)

    def __call__(self, image, state, key=None):
        features, state = self.norm(self.conv(image), state)
        return self.head(self.dropout(jax.nn.gelu(features).mean((1, 2)), key=key)), state


@behaviour(END_TO_END, tolerance=TRAINING)
def a_convolutional_network_with_batch_norm_learns_bars():
    images, labels = bars()
    images, optimiser = images.transpose(0, 3, 1, 2), optax.adam(0.05)
    model, state = nn.make_with_state(Classifier)(jax.random.key(0))

    @eqx.filter_value_and_grad(has_aux=True)
    def loss(model, state, keys):
        logits, state = jax.vmap(model, (0, None, 0), (0, None), "batch")(images, state, keys)
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean(), state

    @eqx.filter_jit(donate="all")
    def step(model, state, moments, key):
        key, subkey = jax.random.split(key)
        (value, state), grads = loss(model, state, jax.random.split(subkey, len(labels)))
        updates, moments = optimiser.update(grads, moments)
        return value, (eqx.apply_updates(model, updates), state, moments, key)

    carry, losses = (model, state, optimiser.init(eqx.filter(model, eqx.is_array)), jax.random.key(1)), []
    for _ in range(25):
        value, carry = step(*carry)
        losses.append(value)
    return learned(losses), eqx.filter_jit(nn.inference_mode(carry[0]))(images[0], carry[1])[0]


@case("layers", f32(4, 6), modes="jit grad", tolerance=LAYERS)
def layers_for_sequences(x):
    key = jax.random.key(0)
    rope, gru, lstm = nn.RotaryPositionalEmbedding(6), nn.GRUCell(6, 3, key=key), nn.LSTMCell(6, 3, key=key)
    attention = nn.MultiheadAttention(2, 6, use_query_bias=True, dropout_p=0.2, key=key)
    rowwise = [nn.LayerNorm(6), nn.RMSNorm(6), nn.PReLU(), nn.WeightNorm(nn.Linear(6, 2, key=key))]
    return [
        *[jax.vmap(layer)(x) for layer in rowwise],
        attention(x, x, x, mask=jnp.tri(4, dtype=bool), key=key),
        rope(x),
        jax.vmap(nn.Embedding(weight=x))(jnp.array([3, 0, 3])),
        jax.lax.scan(lambda h, row: (gru(row, h), None), jnp.zeros(3), x)[0],
        jax.lax.scan(lambda h, row: (lstm(row, h), None), (jnp.zeros(3),) * 2, x)[0],
    ]


@case("layers", f32(2, 6, 6), modes="jit grad", tolerance=LAYERS)
def layers_for_images(x):
    key = jax.random.key(0)
    layers = [
        nn.Conv2d(2, 4, 3, stride=2, padding="SAME", groups=2, padding_mode="REFLECT", key=key),
        nn.ConvTranspose2d(2, 1, 3, stride=2, key=key),
        nn.Sequential([nn.GroupNorm(1, 2), nn.Lambda(jnp.tanh)]),
        nn.MaxPool2d(2, 2),
        nn.AvgPool2d(3, 2, padding=1),
        nn.AdaptiveAvgPool2d(4),
    ]
    return [layer(x) for layer in layers]


@case("filtered transforms", f32(3), modes="jit", tolerance=LAYERS)
def filtered_transforms(x):
    make = lambda key: nn.MLP(3, 2, 4, 1, jnp.tanh, key=key)
    model, ensemble = make(jax.random.key(0)), eqx.filter_vmap(make)(jax.random.split(jax.random.key(1), 2))
    total = lambda model, x: model(x).sum()
    value, pull_back = eqx.filter_vjp(total, model, x)
    converted = eqx.filter_closure_convert(lambda y: (y * x, "static"), x)
    return arrays(
        [
            eqx.filter_vmap(total, in_axes=(eqx.if_array(0), None))(ensemble, x),
            eqx.filter_grad(eqx.filter_checkpoint(total))(model, x),
            eqx.filter_jvp(lambda x, scale: (model(x) * scale, "label"), (x, 2), (x, None)),
            pull_back(value),
            eqx.filter_jacfwd(model)(x),
            eqx.filter_jacrev(model)(x),
            eqx.filter_hessian(lambda x: total(model, x))(x),
            converted(x),
            eqx.filter_shard(x, jax.devices()[0]),
        ]
    )


@eqx.filter_custom_jvp
def doubled(x, name):
    return 2 * x


doubled.def_jvp(lambda primals, tangents: (doubled(*primals), 3 * tangents[0]))


@eqx.filter_custom_vjp
def clipped(pair, bound):
    return pair[0] * pair[1]


clipped.def_fwd(lambda perturbed, pair, bound: (pair[0] * pair[1], None))
clipped.def_bwd(lambda _, g, perturbed, pair, bound: (jnp.clip(g * pair[1], -bound, bound), None))
case("filtered transforms", lambda x: doubled(x, "name") + clipped((x, 4), 1.5), f32(3), modes="grad vmap")

for kind in ("lax", "bounded", "checkpointed"):

    @case(f"loops: {kind}", f32(2, lo=0.2, hi=1), modes="grad vmap", tolerance=LAYERS)
    def a_loop_with_a_buffer(x, kind=kind):
        def body(carry):
            i, y, seen = carry
            return i + 1, y * 1.5 + jnp.sin(y), seen.at[i].set(y)

        start = (0, x, jnp.zeros((6, 2)))
        going = lambda carry: carry[1].sum() < 6
        return eqxi.while_loop(going, body, start, max_steps=6, buffers=lambda carry: carry[2], kind=kind)


case("noinline", lambda x: eqxi.noinline(lambda y: jnp.sin(y) * y)(x), f32(3), modes="jit grad")


@behaviour("modules")
def surgery_printing_and_saving():
    model, blank = (nn.MLP(2, 1, 3, 1, key=jax.random.key(seed)) for seed in (0, 1))
    model = eqx.tree_at(lambda m: m.layers[-1].bias, model, jnp.ones(1))
    file = io.BytesIO()
    eqx.tree_serialise_leaves(file, (model, 0.5))
    file.seek(0)
    loaded, number = eqx.tree_deserialise_leaves(file, (eqx.filter_eval_shape(lambda: blank), 0.0))
    equal = [bool(eqx.tree_equal(model, other)) for other in (loaded, blank, eqx.combine(*eqx.partition(model, True)))]
    return arrays(loaded), number, len(file.getvalue()), equal, repr(model.layers[0])


@behaviour("filtered transforms", f32(1, 3))
def compiling_once_ahead_of_time_and_for_each_device(x):
    f = eqx.filter_jit(eqx.debug.assert_max_traces(lambda x, scale: (x * scale, "label"), max_traces=1))
    spread = eqx.filter_pmap(lambda x, scale: jax.lax.psum(x, "i") * scale, axis_name="i")
    return f(x, 2), f(x + 1, 2), f.lower(x, 2).compile()(x, 2), spread(x, 3)


@eqx.filter_jit
def checked_log(x):
    return jnp.log(eqx.error_if(x, x <= 0, "x must be positive"))


case("errors", lambda x: checked_log(x), f32(3, lo=1, hi=2), modes="grad vmap")
raises("errors", lambda: checked_log(jnp.array([1.0, -1.0])), match="x must be positive")
raises("errors", lambda: eqx.filter_jit(jax.vmap(checked_log))(jnp.array([1.0, -1.0])), match="x must be positive")
raises("errors", lambda: jax.grad(lambda x: eqxi.nondifferentiable(x))(1.0), match="Unexpected tangent")
