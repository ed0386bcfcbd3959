"""The script that decode.py starts in Pyodide. Its argument is the job, in JSON."""

import itertools
import json
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import distilgpt2 as gpt2
import jax
import numpy as np
from contenders import js_input, js_object, load, wait
from method import ROUNDS, WARM_UP_SECONDS
from pyodide.ffi import to_js
from records import Record

PROMPT = [464, 318, 257, 13, 262, 286, 290, 11]

Decode = Callable[[], tuple[list[int], float]]
"""Gives the tokens, and the milliseconds from the first to the last. Each token is read back by itself."""


def seeded_weights(width: int, vocabulary: int) -> dict[str, np.ndarray]:
    """The checkpoint's shapes. The layers outweigh the embedding, or else the model would only repeat its input."""
    generator = np.random.default_rng(0)
    noise = lambda scale, *shape: (generator.random(shape, np.float32) - 0.5) * (scale * 12**0.5)
    tensors = {"wte.weight": noise(0.1, vocabulary, width), "wpe.weight": noise(0.1, 1024, width)}
    matrices = {"attn.c_attn": (1, 3, 2), "attn.c_proj": (1, 1, 0.5), "mlp.c_fc": (1, 4, 0.5), "mlp.c_proj": (4, 1, 2)}
    for i, (name, (rows, columns, gain)) in itertools.product(range(gpt2.LAYERS), matrices.items()):
        tensors[f"h.{i}.{name}.weight"] = noise(gain * (rows * width) ** -0.5, rows * width, columns * width)
        tensors[f"h.{i}.{name}.bias"] = noise(0.02, columns * width)
    for name in ["ln_f", *[f"h.{i}.ln_{j}" for i in range(gpt2.LAYERS) for j in (1, 2)]]:
        tensors[f"{name}.weight"], tensors[f"{name}.bias"] = 1 + noise(0.1, width), noise(0.02, width)
    return tensors


def with_webjax(params: gpt2.Params, count: int) -> tuple[list[int], float]:
    stream = gpt2.generate(params, PROMPT, count)
    first, began = next(stream), time.perf_counter()
    return [first, *stream], 1e3 * (time.perf_counter() - began)


def with_peer(model: Any, count: int) -> tuple[list[int], float]:
    return tuple(wait(model.generate(to_js(PROMPT), count)).to_py())


def prepare_peer(tensors: dict[str, np.ndarray], *, transposed: bool, on_host: bool) -> Any:
    inputs = {name: js_input(x.T if transposed and name.startswith("h.") else x) for name, x in tensors.items()}
    shape = {"layers": gpt2.LAYERS, "heads": gpt2.HEADS, "context": gpt2.CONTEXT}
    options = js_object(**shape, transposed=transposed, argmaxOnHost=on_host)
    return wait(load("gpt2").prepare(js_object(**inputs), options))


def measure(decode: Decode) -> tuple[list[int], float]:
    """The tokens, and the median milliseconds for each."""
    tokens, _ = decode()
    warm_at = time.perf_counter() + WARM_UP_SECONDS
    while time.perf_counter() < warm_at:
        decode()
    rounds = [decode() for _ in range(ROUNDS)]
    if any(again != tokens for again, _ in rounds):
        sys.exit("The tokens changed from one round to the next.")
    return tokens, statistics.median(milliseconds for _, milliseconds in rounds) / (len(tokens) - 1)


def profile(params: gpt2.Params, count: int) -> list[str]:
    stream, device = gpt2.generate(params, PROMPT, count + 1), jax.devices()[0]
    next(stream)
    before = device.statistics()["dispatches"]
    with jax.profile() as report:
        list(stream)
    dispatches = (device.statistics()["dispatches"] - before) / count
    seconds, runs = Counter[tuple[str, int]](), Counter[tuple[str, int]]()
    for kernel in report.kernels:
        seconds[kernel.name, kernel.bytes] += kernel.seconds
        runs[kernel.name, kernel.bytes] += kernel.runs
    lines = [f"\nA token takes {dispatches:g} dispatches, and {1e3 * report.seconds / count:.3f} ms of the GPU.\n"]
    lines += ["| kernel | runs | µs a run | MB bound |", "| --- | ---: | ---: | ---: |"]
    for (name, size), total in seconds.most_common():
        times = runs[name, size]
        lines.append(f"| {name} | {times / count:g} | {1e6 * total / times:.1f} | {size / 1e6:.2f} |")
    return lines


def main(job: Record) -> int:
    count, tensors = (8, seeded_weights(96, 1001)) if job["small"] else (48, seeded_weights(768, 50257))
    params, notes, differs = jax.device_put(tensors), [], False
    print(f"{jax.devices()[0].device_kind}, {count} tokens after a prompt of {len(PROMPT)}.\n")
    print("| cache | contender | ms a token | against webjax | tokens |\n| ---: | --- | ---: | ---: | --- |")
    for context in job["contexts"]:
        gpt2.CONTEXT = context
        expected, own = measure(partial(with_webjax, params, count))
        if len(set(expected)) < count // 2:
            sys.exit(f"The tokens repeat too much for their agreement to prove anything: {expected}")
        print(f"| {context} | webjax | {own:.2f} | | {len(set(expected))} distinct |", flush=True)
        notes += profile(params, count) if job["profile"] else []
        for transposed, on_host in itertools.product((False, True), repeat=2) if job["peers"] else ():
            model = prepare_peer(tensors, transposed=transposed, on_host=on_host)
            tokens, each = measure(partial(with_peer, model, count))
            model.close()
            differs |= tokens != expected
            name = f"jax-js, {'(out, in)' if transposed else '(in, out)'}, argmax on the {'CPU' if on_host else 'GPU'}"
            verdict = "the same" if tokens == expected else "DIFFERENT"
            print(f"| {context} | {name} | {each:.2f} | {each / own:.1f}x | {verdict} |", flush=True)
    print(*notes, sep="\n")
    return int(differs)


if __name__ == "__main__":
    sys.exit(main(json.loads(sys.argv[1])))
