"""A live editor reruns a program hundreds of times. Nothing may pile up."""

import json

from embedding import BLANK, Driver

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
MEASURE = """
import gc, jax, pyodide_js
gc.collect()
module, device = pyodide_js._module, jax.devices()[0]
{"objects": len(gc.get_objects()), "memory": module.HEAP8.length,
 "to Python": module.pyproxy_alloc_map.size, "to JavaScript": module._hiwire_num_refs(),
 "device": device.memory_stats()["bytes_in_use"] + device.memory_stats()["pool_bytes"]}
"""


def worker_heap(page):
    """Playwright has no protocol session for a worker, so its messages go by way of the browser's."""
    browser, answers = page.context.browser.new_browser_cdp_session(), {}
    [target] = [t for t in browser.send("Target.getTargets")["targetInfos"] if t["url"] == page.workers[0].url]
    session = browser.send("Target.attachToTarget", {"targetId": target["targetId"]})["sessionId"]
    browser.on("Target.receivedMessageFromTarget", lambda event: answers.update(json.loads(event["message"])))
    for number, method in enumerate(("HeapProfiler.collectGarbage", "Runtime.getHeapUsage"), 1):
        message = json.dumps({"id": number, "method": method})
        browser.send("Target.sendMessageToTarget", {"sessionId": session, "message": message})
        while answers.get("id") != number:
            page.wait_for_timeout(20)
    browser.detach()
    return answers["result"]["usedSize"]


def test_500_fresh_runs_keep_memory_flat(page, serve_site):
    api = Driver(page, serve_site({"index.html": BLANK}))
    assert api.start()["name"] == "webgpu"
    api.run("import pyodide_js\npyodide_js._module.enable_pyproxy_allocation_tracing()")
    protocol = page.context.new_cdp_session(page)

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
        found = api.run(MEASURE, fresh=True)
        protocol.send("HeapProfiler.collectGarbage")
        found["nodes"] = protocol.send("Memory.getDOMCounters")["nodes"]
        return found | {
            "page heap": protocol.send("Runtime.getHeapUsage")["usedSize"],
            "worker heap": worker_heap(page),
        }

    before, after = rerun(0, 150), rerun(150, 500)
    # No count may grow by as much as one a run. JavaScript's heaps take in optimised code for some 700 runs.
    allowed = {"objects": 200, "page heap": 200_000, "worker heap": 200_000, "nodes": 20}
    grown = {name: after[name] - before[name] for name in before}
    assert {name: growth for name, growth in grown.items() if growth > allowed.get(name, 0)} == {}
