"""How a measuring process tells run.py what it found: one marked line of JSON for each record."""

import json
from typing import Any

Record = dict[str, Any]
MARK = "benchmark-record "


def emit(kind: str, /, **fields: Any) -> None:
    print(MARK + json.dumps({"type": kind, **fields}), flush=True)
