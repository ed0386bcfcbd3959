"""Measures each function's error, and writes the tables of docs/accuracy.md."""

import argparse
import json
import re
from pathlib import Path

from tests.fuzz.subject import ROOT, Subject

from .functions import GROUPS
from .measure import Measurement

_MEASURED = Path(__file__).with_name("measured.json")
_POINTS = 100_000
_SLOW_IN_JAX = ("special.exp1", "special.expn", "special.expi")
"""JAX's loops for these run on and on over an array, so it gets fewer points, one at a time."""


def _measure(device, host, match):
    subject = None if device == "jax" else Subject("cpython" if device == "numpy" else host, [device])
    try:
        for function in [function for group in GROUPS.values() for function in group if match in function.name]:
            slow = not subject and function.code.startswith(_SLOW_IN_JAX)
            measurement = Measurement(function, 1000 if slow else _POINTS)
            worst = measurement.on(subject, device) if subject else measurement.under_jax(one_by_one=slow)
            if subject and not worst["ulps"] <= function.bound:
                print(f"{function.name}: {worst} on {device} is over the bound of {function.bound}.")
            yield function.name, worst["ulps"]
    finally:
        if subject:
            subject.close()


def _cell(ulps):
    if ulps is None or ulps == float("inf"):
        return "" if ulps is None else "wrong"
    return f"{ulps:.1f}" if ulps < 10 else f"{ulps:.0f}" if ulps < 1e5 else f"{ulps:.0e}".replace("+0", "")


def tables(columns):
    lines = []
    for title, functions in GROUPS.items():
        lines += [f"### {title}", "", f"| function | arguments | {' | '.join(columns)} | bound |"]
        lines.append("| --- " * (len(columns) + 3) + "|")
        for function in functions:
            ranges = "; ".join(map(str, function.ranges)) + f" (floor {function.floor:g})" * bool(function.floor)
            cells = [_cell(column.get(function.name)) for column in columns.values()]
            lines.append(f"| `{function.code}` | {ranges} | {' | '.join(cells)} | {function.bound:g} |")
        lines.append("")
    return "\n".join(lines)


def read_columns(path=_MEASURED):
    return json.loads(path.read_text())["columns"] if path.exists() else {}


def main():
    parser = argparse.ArgumentParser("python -m tests.accuracy", description=__doc__)
    parser.add_argument("device", nargs="?", choices=["jax", "numpy", "wasm", "webgpu"], help="none only writes")
    parser.add_argument("--column", help="the column's heading, if it is not the device's name")
    parser.add_argument("--host", choices=["node", "chromium"], default="chromium")
    parser.add_argument("--match", default="", help="measures only the functions with this in their name")
    parser.add_argument("--out", type=Path, help="saves the column in this file alone, for --merge elsewhere")
    parser.add_argument("--merge", type=Path, nargs="+", default=[], help="takes columns from files of --out")
    options = parser.parse_args()
    new = {name: column for path in options.merge for name, column in read_columns(path).items()}
    if options.device:
        new[options.column or options.device] = dict(_measure(options.device, options.host, options.match))
    columns = {} if options.out else read_columns()
    for name, column in new.items():
        columns.setdefault(name, {}).update(column)
    (options.out or _MEASURED).write_text(json.dumps({"version": 1, "columns": columns}, indent=0) + "\n")
    if not options.out:
        page = ROOT / "docs" / "accuracy.md"
        page.write_text(re.sub(r"(?s)(?<=<!-- tables -->\n).*(?=<!-- end -->)", tables(columns), page.read_text()))


if __name__ == "__main__":
    main()
