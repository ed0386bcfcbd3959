"""What a page and its Python hold: for the checks that memory stays flat."""

import json

from playwright.sync_api import Page

PROBE = """import gc, json, os, jax, pyodide_js
gc.collect()
module, device = pyodide_js._module, jax.devices()[0]
if "PROBED" not in os.environ:
    module.enable_pyproxy_allocation_tracing()
stats, info = device.memory_stats(), module._malloc(40)
module._mallinfo(info)
in_use = module.HEAPU32[info // 4 + 7]  # mallinfo's uordblks
module._free(info)
print("probe", json.dumps({
    "python": os.environ.setdefault("PROBED", os.urandom(8).hex()),
    "device": device.name,
    "device bytes": stats["bytes_in_use"] + stats["pool_bytes"],
    "Python objects": len(gc.get_objects()),
    "Python heap bytes": in_use,
    "proxies of Python objects": module.pyproxy_alloc_map.size,
    "proxies of JavaScript objects": module._hiwire_num_refs(),
}))
"""
"""Python that prints the word "probe" and its findings."""


def worker_heap(page: Page) -> int:
    """Playwright has no session for a worker, so this goes through the page's."""
    session, answers, workers = page.context.new_cdp_session(page), [], []
    session.on("Target.attachedToTarget", lambda event: workers.append(event))
    session.on("Target.receivedMessageFromTarget", lambda event: answers.append(json.loads(event["message"])))
    session.send("Target.setAutoAttach", {"autoAttach": True, "waitForDebuggerOnStart": False, "flatten": False})
    (worker,) = [event["sessionId"] for event in workers if event["targetInfo"]["title"] == "webjax"]
    for number, method in enumerate(["HeapProfiler.collectGarbage"] * 2 + ["Runtime.getHeapUsage"], 1):
        message = json.dumps({"id": number, "method": method})
        session.send("Target.sendMessageToTarget", {"sessionId": worker, "message": message})
        while not (answered := [answer for answer in answers if answer.get("id") == number]):
            page.wait_for_timeout(20)
    session.detach()
    return int(answered[0]["result"]["usedSize"])


def page_heap(page: Page) -> dict[str, int]:
    """JavaScript's objects, from a snapshot. V8's machine code is left out: it grows as more functions become hot."""
    session, chunks = page.context.new_cdp_session(page), []
    session.on("HeapProfiler.addHeapSnapshotChunk", lambda event: chunks.append(event["chunk"]))
    session.send("HeapProfiler.takeHeapSnapshot")
    dom_nodes = session.send("Memory.getDOMCounters")["nodes"]
    session.detach()
    snapshot = json.loads("".join(chunks))
    meta, nodes = snapshot["snapshot"]["meta"], snapshot["nodes"]
    fields, names = meta["node_fields"], meta["node_types"][0]
    kinds, sizes = (nodes[fields.index(field) :: len(fields)] for field in ("type", "self_size"))
    objects = sum(size for kind, size in zip(kinds, sizes) if names[kind] not in ("code", "native"))
    return {"page heap bytes": objects, "DOM nodes": dom_nodes}
