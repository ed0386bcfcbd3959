"""Runs beside webjax, in CPython or Pyodide: asks for programs, runs them on its devices and posts the results."""

import contextlib
import pickle
import sys
import time
import traceback
import warnings

import jax
import numpy as np

from .planted import planted
from .prelude import on_device, on_host


def _described(results):
    return [(x.dtype.name, x.shape, on_host(x).dtype.name, on_host(x).tobytes()) for x in results]


def _run(source, donated):
    """The results of a first call, and of a second if they differ: that one finds used buffers and cached programs."""
    names = {"__name__": "program"}
    exec(source, names)
    calls = []
    for _ in range(2):
        args = on_device(names["arguments"])
        results = names["f"](*args)
        assert all(x.devices() == {jax.config.jax_default_device} for x in results), "A result is on another device."
        calls.append(_described(results))
    for number, (x, (values, _)) in enumerate(zip(args, names["arguments"])):
        if number not in donated and not np.array_equal(on_host(x), values, equal_nan=values.dtype.kind in "fc"):
            raise AssertionError(f"The call changed argument {number}.")
    return calls[:1] if calls[0] == calls[1] else calls


def _outcome(task, name):
    device, _, fault = name.partition("+")
    started = time.perf_counter()
    try:
        with jax.default_device(jax.devices(device)[0]), planted(fault) if fault else contextlib.nullcontext():
            outcome = {"calls": _run(task["source"], task["donated"])}
    except Exception:
        outcome = {"error": traceback.format_exc(-8)}
    jax.config.update("jax_enable_x64", False)
    return {**outcome, "seconds": time.perf_counter() - started}


async def _post(url, data):
    if sys.platform != "emscripten":
        import urllib.request

        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, data).read()
    from js import Object, fetch
    from pyodide.ffi import to_js

    response = await fetch(url, to_js({"method": "POST", "body": data}, dict_converter=Object.fromEntries))
    return (await response.arrayBuffer()).to_bytes()


async def serve(url, devices):
    warnings.simplefilter("ignore")
    answer = {name: jax.devices(name)[0].device_kind for name in devices}
    while task := pickle.loads(await _post(url, pickle.dumps(answer))):
        answer = {name: _outcome(task, name) for name in task["devices"]}
