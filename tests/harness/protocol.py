"""How a worker process reports: one marked line of JSON on stdout before each task, and one after it."""

from __future__ import annotations

import json
import sys
from typing import Any

MARK = "@@harness "

# Cases may redirect sys.stdout.
_stdout = sys.stdout


def emit(**event: Any) -> None:
    _stdout.write(f"\n{MARK}{json.dumps(event)}\n")
    _stdout.flush()


def read_job(path: str) -> dict[str, Any]:
    with open(path, encoding="utf-8") as file:
        return dict(json.load(file))
