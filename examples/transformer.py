"""A tiny transformer learns six of Shakespeare's sonnets, letter by letter, and then writes on from your words."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax.example_libraries import optimizers

from webjax import display

LAYERS = 2
WIDTH = 64
HEADS = 4
CONTEXT = 32
BATCH = 16
STEPS = 1000
LETTERS = 240

text = Path(__file__).with_name("sonnets.txt").read_text(encoding="utf-8")
alphabet = sorted(set(text))
encode = lambda string: np.array([alphabet.index(c) for c in string if c in alphabet], np.int32)
corpus = jnp.asarray(encode(text))


def predict(params, tokens):
    """For each position, the log-probability of every next letter."""
    norm = lambda x: x * jax.lax.rsqrt(jnp.mean(x**2, axis=-1, keepdims=True) + 1e-6)
    x = params["letter"][tokens] + params["position"]
    for mix, merge, up, down in params["layers"]:
        q, k, v = jnp.split((norm(x) @ mix).reshape(*tokens.shape, 3 * HEADS, -1), 3, axis=-2)
        x += jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape) @ merge
        x += jax.nn.relu(norm(x) @ up) @ down
    return jax.nn.log_softmax(norm(x) @ params["out"])


def loss_of(params, windows):
    wanted = jax.nn.one_hot(windows[:, 1:], len(alphabet))
    return -jnp.mean(jnp.sum(predict(params, windows[:, :-1]) * wanted, axis=-1))


start, update, params_of = optimizers.adam(lambda step: 0.008 * (1 - step / STEPS), b2=0.99)


@jax.jit
def train(step, state):
    firsts = jax.random.randint(jax.random.key(step), (BATCH, 1), 0, len(corpus) - CONTEXT)
    loss, grads = jax.value_and_grad(loss_of)(params_of(state), corpus[firsts + jnp.arange(CONTEXT + 1)])
    return update(step, grads, state), loss


@jax.jit
def next_letter(params, window, temperature, seed):
    return jax.random.categorical(jax.random.key(seed), predict(params, window[None])[0, -1] / temperature)


random = np.random.default_rng(0)
weights = lambda rows, columns: random.normal(0, 0.5 / rows**0.5, (rows, columns))
layer = [(WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)]
ends = {"letter": (len(alphabet), WIDTH), "position": (CONTEXT, WIDTH), "out": (WIDTH, len(alphabet))}
layers = [[weights(*shape) for shape in layer] for _ in range(LAYERS)]
state = start({"layers": layers} | {name: 4 * weights(*shape) for name, shape in ends.items()})

curve = display.plot(title="Loss, in nats a letter", xlim=(0, STEPS))
for step in display.progress(range(STEPS), label="Training", unit="steps"):
    state, loss = train(step, state)
    curve.append(loss)


@display.interact(
    prompt=display.text_input("Begin with", "Shall I compare thee", button="Write"),
    temperature=display.slider("Temperature", 0.1, 1.5, 0.6, step=0.05),
)
def write(prompt, temperature):
    poem = display.text(prompt)
    for _ in range(LETTERS):
        window = encode(text[-CONTEXT:] + prompt)[-CONTEXT:]
        prompt += alphabet[next_letter(params_of(state), window, temperature, random.integers(2**31, dtype=np.int32))]
        poem.update(prompt)
