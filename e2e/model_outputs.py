"""What test_models.py asks of the three examples once they have run. This runs in a page, and under real JAX."""

import json
import logging
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from webjax import display, tokenizer

INPUTS = json.loads(Path("tests/data/models/inputs.json").read_text(encoding="utf-8"))


def tokenizers(*models):
    found = {}
    for model in models:
        words = tokenizer.load(model)
        ids = [words.encode(text) for text in INPUTS["texts"]]
        found[model] = {
            "ids": ids,
            "bare": [words.encode(text, special_tokens=False) for text in INPUTS["texts"]],
            "decoded": [words.decode(np.array(row, np.int32), special_tokens=True) for row in ids],
            "pieces": [list(words.stream(iter(row), special_tokens=True)) for row in ids],
            "without marks": words.decode(ids[1]),
        }
    return found


def mistakes(model):
    words, found = tokenizer.load(model), []
    attempts = [
        lambda: words.encode(["two", "texts"]),
        lambda: words.encode("\ud83d"),
        lambda: words.decode([10**6]),
        lambda: words.decode([-1]),
        lambda: words.decode([1.5]),
        lambda: tokenizer.load(model, filename="config.json"),
        lambda: tokenizer.load(b"[1, 2]"),
        lambda: display.read_image(b"<html>"),
    ]
    for attempt in attempts:
        try:
            found.append(f"no error: {attempt()}")
        except Exception as error:
            found.append(f"{type(error).__name__}: {error}")
    return found


def distilgpt2(example, count):
    """It counts the compilations after the first token, and then one that has to happen."""
    params, words, records = example["params"], example["words"], []
    prompts = [words.encode(prompt) for prompt in INPUTS["prompts"]]
    first = np.array(prompts[0] + [0] * (example["CHUNK"] - len(prompts[0])), np.int32)
    cache = [(jnp.zeros((example["CONTEXT"], 12, 64)), jnp.zeros((example["CONTEXT"], 12, 64))) for _ in range(6)]
    handler = logging.Handler()
    handler.emit = records.append
    logging.getLogger().addHandler(handler)
    stream = example["generate"](params, prompts[0], count)
    first_token = next(stream)
    with jax.log_compiles():
        tokens = [[first_token, *stream], list(example["generate"](params, prompts[1], count))]
        compiled_to_generate = len(records)
        logits, _ = jax.jit(example["forward"])(params, cache, first, 0, len(prompts[0]) - 1)
    logging.getLogger().removeHandler(handler)
    return {
        "tokens": tokens,
        "logits": np.asarray(logits)[:: INPUTS["logit_step"]].tolist(),
        "compilations": [compiled_to_generate, len(records)],
        "prompt lengths": [len(prompt) for prompt in prompts],
    }


def cache_updates(example):
    """On a webjax device: which buffers hold the cache before and after two steps, and what they wrote."""
    cache = [(jnp.zeros((example["CONTEXT"], 12, 64)), jnp.zeros((example["CONTEXT"], 12, 64))) for _ in range(6)]
    buffers = lambda: [x.resident().number for x in jax.tree.leaves(cache)]
    before, token, position = buffers(), jnp.array([464]), 5
    for _ in range(2):
        token, position, cache = example["step"](example["params"], cache, token, position, 0, 0.0, jax.random.key(0))
    rows = [np.flatnonzero(np.asarray(x).any((1, 2))).tolist() for x in jax.tree.leaves(cache)]
    return {"before": before, "after": buffers(), "rows": rows}


def resnet18(example, path):
    """How far each pixel is from the reference's, and the logits for the reference's pixels."""
    square = np.load("tests/data/models/reference.npz")["resnet_square"]
    own = np.rint(255 * np.asarray(example["centre"](display.read_image(path))))
    logits = example["resnet"](example["params"], square / np.float32(255))
    return np.bincount(abs(own - square).astype(int).ravel()).tolist(), np.asarray(logits).tolist()


def sentence_search(example, sentences):
    return np.asarray(example["embed"](example["params"], example["words"], sentences)).tolist()
