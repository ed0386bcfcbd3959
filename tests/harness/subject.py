"""Runs cases and device tests on the library under test, in CPython or Pyodide, once `import jax` gives it."""

from __future__ import annotations

import importlib
import inspect
import time
from typing import Any

import jax.numpy as jnp
import numpy as np

from . import modes
from .encoding import Record, encode_error, encode_result
from .loader import load_family, short_traceback
from .protocol import emit
from .signatures import describe_api


def _run_case(task: dict[str, Any]) -> Record:
    family = load_family(task["family"])
    try:
        case = family.find(*task["place"])
    except LookupError as error:
        return {"failure": f"{error}\n{family.failed_helpers() if 'NameError' in str(error) else ''}".strip()}
    outcomes = {}
    for mode, parts in task["modes"].items():
        try:
            with modes.settings(case):
                result = modes.run(case, mode, parts)
                outcomes[mode] = encode_result(result)
        except Exception as error:
            outcomes[mode] = encode_error(error)
            if isinstance(error, NameError):
                outcomes[mode]["traceback"] += f"\n{family.failed_helpers()}"
    return {"modes": outcomes}


async def _run_device_test(task: dict[str, Any], device: str) -> Record:
    test = getattr(importlib.import_module(f"tests.{task['family'].replace('/', '.')}"), task["name"])
    result = test(device) if inspect.signature(test).parameters else test()
    if inspect.isawaitable(result):
        await result
    return {}


def _device_works() -> bool:
    try:
        return np.asarray(jnp.asarray(np.float32([1, 2])) + 1).tolist() == [2, 3]
    except Exception:
        return False


async def run_job(job: dict[str, Any]) -> None:
    worked = _device_works()
    for number, task in enumerate(job["tasks"]):
        emit(start=number)
        started = time.perf_counter()
        try:
            if task["do"] == "case":
                result = _run_case(task)
            elif task["do"] == "device test":
                result = await _run_device_test(task, job["device"])
            else:
                result = {"signatures": describe_api()}
        except Exception as error:
            result = {"failure": short_traceback(error)}
        emit(done=number, result=result | {"seconds": time.perf_counter() - started})
        raised = task["do"] != "case" or any("raised" in outcome for outcome in result.get("modes", {}).values())
        if raised and worked and not _device_works():
            # A lost device would fail every later task. Ending here gives them a new process.
            return
