"""MiniLM finds sentences by their meaning, not their words. The weights are 91 MB, and are downloaded once.

Model: huggingface.co/sentence-transformers/all-MiniLM-L6-v2 (Apache 2.0).
"""

import jax
import jax.numpy as jnp
import numpy as np

from webjax import display, tokenizer, weights

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LAYERS, HEADS, MAX_TOKENS = 6, 12, 256
SENTENCES = [
    "Knead the dough and let it rise.",
    "Simmer the lentils with cumin.",
    "The puppy chewed another slipper.",
    "An octopus can open a jar.",
    "A rover is drilling rocks on Mars.",
    "That galaxy's light is very old.",
    "The bank raised interest rates.",
    "Rent now takes half of her salary.",
    "He scored in the last minute.",
    "Heavy snow delayed our train.",
    "The orchestra began to tune up.",
    "Each step nudges the weights downhill.",
]

Params = dict[str, jax.Array]


def linear(params: Params, name: str, x: jax.Array) -> jax.Array:
    return x @ params[f"{name}.weight"].T + params[f"{name}.bias"]


def norm(params: Params, name: str, x: jax.Array) -> jax.Array:
    x = jax.nn.standardize(x, epsilon=1e-12)
    return x * params[f"{name}.LayerNorm.weight"] + params[f"{name}.LayerNorm.bias"]


@jax.jit
def bert(params: Params, tokens: jax.Array, lengths: jax.Array) -> jax.Array:
    """One unit vector for each row of tokens: the mean of the last layer, without the padding."""
    count, length = tokens.shape
    word, place, kind = (params[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type"))
    x = norm(params, "embeddings", word[tokens] + kind[0] + place[:length])
    for layer in (f"encoder.layer.{i}" for i in range(LAYERS)):
        q, k, v = (
            linear(params, f"{layer}.attention.self.{name}", x).reshape(count, length, HEADS, -1)
            for name in ("query", "key", "value")
        )
        attended = jax.nn.dot_product_attention(q, k, v, key_value_seq_lengths=lengths).reshape(x.shape)
        x += linear(params, f"{layer}.attention.output.dense", attended)
        x = norm(params, f"{layer}.attention.output", x)
        hidden = jax.nn.gelu(linear(params, f"{layer}.intermediate.dense", x), approximate=False)
        x = norm(params, f"{layer}.output", x + linear(params, f"{layer}.output.dense", hidden))
    mean = x.mean(1, where=jnp.arange(length)[:, None] < lengths[:, None, None])
    return mean / jnp.linalg.norm(mean, axis=1, keepdims=True)


def embed(params: Params, words: tokenizer.Tokenizer, sentences: list[str]) -> jax.Array:
    rows = [words.encode(sentence) for sentence in sentences]
    # A row that is cut keeps its closing token.
    rows = [row[:-1][: MAX_TOKENS - 1] + row[-1:] for row in rows]
    # Rounded up, so that most queries share one compiled program.
    length = -(-max(map(len, rows)) // 16) * 16
    padded = np.array([row + [0] * (length - len(row)) for row in rows], np.int32)
    return bert(params, padded, np.array([len(row) for row in rows], np.int32))


if __name__ == "__main__":
    params, words = weights.load(MODEL), tokenizer.load(MODEL)
    index = embed(params, words, SENTENCES)

    @display.interact(query=display.text_input("Search for", "what should I cook tonight?", button="Search"))
    def search(query: str) -> None:
        scores, best = jax.lax.top_k(index @ embed(params, words, [query])[0], 5)
        found = [SENTENCES[i] for i in best.tolist()]
        display.bars(scores.round(2), found, title="Cosine similarity")
