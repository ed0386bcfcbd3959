"""The script that run.py starts in Pyodide. Its argument is the job, in JSON."""

import json
import sys
from functools import partial
from pathlib import Path

import jax
import pyodide_js
import sections
from contenders import HandwrittenTrial, PeerTrial, WebjaxTrial, load, wait
from method import Contender, compare
from records import Record, emit


def measure_imports(job: Record) -> None:
    about = {"section": "overheads", "workload": "import", "kind": "import", "contender": "webjax"}
    is_wanted = not job["only"] or any(word.lower() in "import" for word in job["only"])
    if is_wanted and ["overheads", "import", "webjax"] not in job["done"]:
        emit("start", **about)
        numpy_ms, webjax_ms = wait(load("imports").timeImports(pyodide_js.FS, str(Path(json.__file__).parents[1])))
        emit("result", **about, status="ok", ms=webjax_ms, numpy_ms=numpy_ms)


def main(job: Record) -> None:
    contenders: dict[str, Contender] = {
        "webjax": partial(WebjaxTrial, profile=job["profile"]),
        "jax-js": partial(PeerTrial.prepare, "jax-js"),
        "TensorFlow.js": partial(PeerTrial.prepare, "tfjs"),
        "onnxruntime-web": partial(PeerTrial.prepare, "onnxruntime"),
        "WGSL copy": partial(PeerTrial.prepare, "wgsl"),
        "by hand": HandwrittenTrial,
    }
    emit("machine", adapter=jax.devices()[0].device_kind)
    for section in job["sections"]:
        for workload in sections.select(section, small=job["small"], portable=job["portable"], only=job["only"]):
            names = sections.contenders(section, workload, peers=job["peers"], onnx=job["onnx"])
            compare(section, workload, {name: contenders[name] for name in names}, job["done"])
        if section == "overheads":
            measure_imports(job)


main(json.loads(sys.argv[1]))
