"""DistilGPT2 continues your text, a token at a time. The weights are 353 MB, and are downloaded once.

Model: huggingface.co/distilbert/distilgpt2 (Apache 2.0).
"""

from collections.abc import Iterator
from functools import partial
from itertools import takewhile

import jax
import jax.numpy as jnp
import numpy as np

from webjax import display, tokenizer, weights

MODEL = "distilbert/distilgpt2"
LAYERS, HEADS, END_OF_TEXT = 6, 12, 50256
CONTEXT = 256  # The prompt and its continuation, in tokens. The model allows 1024.
CHUNK = 16  # A prompt goes in by chunks, so one program serves every length.

Params = dict[str, jax.Array]
# Each layer's keys and values, as (position, head, feature).
Cache = list[tuple[jax.Array, jax.Array]]


def load() -> Params:
    return {name.removeprefix("transformer."): x for name, x in weights.load(MODEL).items() if x.ndim <= 2}


def linear(params: Params, name: str, x: jax.Array) -> jax.Array:
    return x @ params[f"{name}.weight"] + params[f"{name}.bias"]


def norm(params: Params, name: str, x: jax.Array) -> jax.Array:
    return jax.nn.standardize(x) * params[f"{name}.weight"] + params[f"{name}.bias"]


def forward(params: Params, cache: Cache, tokens: jax.Array, start: int, last: int) -> tuple[jax.Array, Cache]:
    """Adds `tokens` to the cache at `start`, and scores what might follow `tokens[last]`."""
    positions = start + jnp.arange(len(tokens))
    visible = jnp.arange(CONTEXT) <= positions[:, None]
    x = params["wte.weight"][tokens] + params["wpe.weight"][positions]
    updated = []
    for i, (keys, values) in enumerate(cache):
        projected = linear(params, f"h.{i}.attn.c_attn", norm(params, f"h.{i}.ln_1", x))
        q, k, v = jnp.split(projected.reshape(len(x), 3 * HEADS, -1), 3, axis=1)
        keys = jax.lax.dynamic_update_slice_in_dim(keys, k, start, 0)
        values = jax.lax.dynamic_update_slice_in_dim(values, v, start, 0)
        updated.append((keys, values))
        attended = jax.nn.dot_product_attention(q, keys, values, mask=visible)
        x += linear(params, f"h.{i}.attn.c_proj", attended.reshape(x.shape))
        hidden = jax.nn.gelu(linear(params, f"h.{i}.mlp.c_fc", norm(params, f"h.{i}.ln_2", x)))
        x += linear(params, f"h.{i}.mlp.c_proj", hidden)
    return params["wte.weight"] @ norm(params, "ln_f", x[last]), updated


@partial(jax.jit, donate_argnames="cache")  # Donated, the cache is updated in place.
def step(
    params: Params, cache: Cache, tokens: jax.Array, start: int, last: int, temperature: float, key: jax.Array
) -> tuple[jax.Array, jax.Array, Cache]:
    """The next token, its position, and the cache."""
    logits, cache = forward(params, cache, tokens, start, last)
    # This samples from softmax(logits / temperature), and at zero takes the likeliest token.
    noise = jax.random.gumbel(jax.random.fold_in(key, start + last), logits.shape)
    return jnp.argmax(logits + temperature * noise, keepdims=True), start + last + 1, cache


def generate(params: Params, prompt: list[int], count: int, temperature: float = 0.0, seed: int = 0) -> Iterator[int]:
    if not 0 < len(prompt) <= CONTEXT - count:
        raise ValueError(f"The prompt has {len(prompt)} tokens, and needs from 1 to {CONTEXT - count}.")
    shape, key = (CONTEXT, HEADS, params["wte.weight"].shape[1] // HEADS), jax.random.key(seed)
    cache = [(jnp.zeros(shape), jnp.zeros(shape)) for _ in range(LAYERS)]
    for start in range(0, len(prompt), CHUNK):
        chunk = np.array(prompt[start : start + CHUNK], np.int32)
        # Later tokens overwrite the padding before it is seen.
        padded = np.pad(chunk, (0, CHUNK - len(chunk)))
        token, position, cache = step(params, cache, padded, start, len(chunk) - 1, temperature, key)
    for _ in range(count):
        following, position, cache = step(params, cache, token, position, 0, temperature, key)
        following.copy_to_host_async()  # The GPU stays a token ahead.
        yield token.item()
        token = following


if __name__ == "__main__":
    params, words = load(), tokenizer.load(MODEL)

    @display.interact(
        prompt=display.text_input("Prompt", "The best way to learn a new language is", button="Continue"),
        temperature=display.slider("Temperature", 0.0, 1.2, 0.7, step=0.1),
        count=display.slider("Tokens", 8, 192, 40, step=8),
    )
    def write(prompt: str, temperature: float, count: int) -> None:
        text = prompt.rstrip()  # A last space would be an odd token of its own.
        tokens = generate(params, words.encode(text) or [END_OF_TEXT], count, temperature)
        shown = display.text(text)
        for piece in words.stream(takewhile(lambda t: t != END_OF_TEXT, tokens)):
            text += piece
            shown.update(text)
