"""A live editor reruns a program hundreds of times. Nothing may pile up."""

import json

from benchmarks import soak
from benchmarks.memory import PROBE, page_heap, worker_heap
from e2e.embedding import BLANK, Driver

PROGRAM = """
import asyncio, dataclasses, jax, jax.numpy as jnp
from webjax import display

@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Model:
    weights: jax.Array

data = jnp.full(4096, RUN.0)
model = Model(data)
total = jax.jit(lambda model: (model.weights * data).max())
print(total(model))
display.text("shown")
task = asyncio.create_task(asyncio.Event().wait())

@display.interact(n=display.slider("n", 0, 9, 1))
def show(n):
    print(n, data.shape)

assert RUN % 10, "some runs fail"
total(model)
"""


def test_500_fresh_runs_and_a_long_training_keep_memory_flat(page, serve_site):
    api = Driver(page, serve_site({"index.html": BLANK}))
    assert api.start()["name"] == "webgpu"
    api.run(PROBE)

    def rerun(first, last):
        results = api.js(
            """const [program, first, last] = arg, results = [];
            for (let i = first; i < last; i++) {
                const run = runtime.run(program.replaceAll("RUN", i), { fresh: true, output: out });
                results.push(await run.catch((error) => error.message));
            }
            return results""",
            [PROGRAM, first, last],
        )
        assert results == [i * i if i % 10 else "some runs fail" for i in range(first, last)]
        found = json.loads(api.printed(PROBE, fresh=True).removeprefix("probe"))
        return found | page_heap(page) | {"worker heap bytes": worker_heap(page)}

    before, after = rerun(0, 150), rerun(150, 500)
    # No count may grow by as much as one a run. The worker's heap takes in optimised code for some 700 runs.
    allowed = {"Python objects": 200, "DOM nodes": 20} | {
        f"{x} heap bytes": 200_000 for x in ("Python", "page", "worker")
    }
    assert (before.pop("python"), before.pop("device")) == (after["python"], "webgpu")
    grown = {name: after[name] - before[name] for name in before}
    assert {name: growth for name, growth in grown.items() if growth > allowed.get(name, 0)} == {}

    api.run(soak.PROGRAM, fresh=True)
    assert soak.soak(page, api, "train", 5_000) == {}
