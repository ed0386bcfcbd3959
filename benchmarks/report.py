"""Turns a run's results into Markdown. A time counts only if its output passed the check."""

import statistics
from collections.abc import Iterator, Sequence

from records import Record

Row = dict[str, Record]
"""One workload's results, by contender."""

_PEERS = ("jax-js", "TensorFlow.js")
_TITLES = {"workloads": "The twelve workloads", "awkward": "Awkward sizes", "programs": "Whole programs"}
_PASSES = {"matvec": 1, "sum": 1, "copy": 2, "gelu": 2, "softmax": 2, "layernorm": 2}
"""The least traffic that a workload needs, in multiples of its inputs."""


def describe(result: Record) -> str:
    start = f"{result['workload']}, {result['contender']}"
    if result["status"] == "ok":
        return f"{start}: {_number(result['ms'])} ms"
    uncounted = f" (it took {_number(result['ms'])} ms, which does not count)" if "ms" in result else ""
    return f"{start}: {result['status']}. {' '.join(result['message'].split())[:400]}{uncounted}"


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}"


def _value(row: Row, contender: str, field: str = "ms") -> float | None:
    result = row.get(contender, {})
    return result.get(field) if result.get("status") == "ok" else None


def _cell(row: Row, contender: str, field: str = "ms") -> str:
    value = _value(row, contender, field)
    if value is not None:
        return str(value) if field == "kernels" else _number(value)
    status = row.get(contender, {}).get("status")
    return status if status in ("wrong", "failed") else ""


def _ratio(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top and bottom else None


def _times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.2f}x"


def _share(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.0%}"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] + ["---:"] * (len(header) - 1), *rows])


def _rows(results: Sequence[Record], section: str) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for result in results:
        if result["section"] == section:
            rows.setdefault(result["workload"], {})[result["contender"]] = result
    return rows


def _comparison(rows: dict[str, Row]) -> Iterator[str]:
    present = {contender for row in rows.values() for contender in row}
    peers = [peer for peer in _PEERS if peer in present]
    timed = [name for name in ("webjax", *peers) if name in present]
    cold = [name for name in timed if name in ("webjax", "jax-js")]
    lines, speedups = [], {}
    for name, row in rows.items():
        own = _value(row, "webjax")
        speedup = _ratio(min(filter(None, (_value(row, peer) for peer in peers)), default=None), own)
        if speedup:
            speedups[name] = speedup
        line = [name, *(_cell(row, who) for who in timed), _times(speedup), _cell(row, "webjax", "kernels")]
        line += [_cell(row, who, "first_ms") for who in cold]
        if "onnxruntime-web" in present:
            line += [_cell(row, "onnxruntime-web"), _times(_ratio(_value(row, "onnxruntime-web"), own))]
        if "real JAX" in present:
            line += [_cell(row, "real JAX"), _share(_ratio(_value(row, "real JAX"), own))]
        lines.append(line)
    header = ["workload", *timed, "speed-up", "kernels", *(f"first call, {who}" for who in cold)]
    header += ["onnxruntime-web", "speed-up over it"] if "onnxruntime-web" in present else []
    yield _table(header + (["real JAX", "share of its speed"] if "real JAX" in present else []), lines)
    if speedups:
        values, worst = list(speedups.values()), min(speedups, key=speedups.__getitem__)
        yield (
            f"Against {'the faster of ' * (len(peers) > 1)}{' and '.join(peers)}, "
            f"over {len(values)} of {len(rows)} workloads: "
            f"geometric mean {_times(statistics.geometric_mean(values))}, median {_times(statistics.median(values))}, "
            f"minimum {_times(speedups[worst])} ({worst})."
        )


def _bandwidth(rows: dict[str, Row]) -> str:
    lines, copy = [], None
    for name, row in rows.items():
        ((who, result),) = row.items()
        rate = _ratio(_PASSES[result["kind"]] * result.get("input_bytes", 0) / 1e6, _value(row, who))
        if result["kind"] == "copy":
            name, copy = f"plain WGSL {name}", rate
        lines.append([name, _cell(row, who), _number(rate) if rate else "", _share(_ratio(rate, copy))])
    return _table(["workload", "ms", "GB/s", "share of the copy"], lines)


def _overheads(rows: dict[str, Row]) -> str:
    lines, fewer = [], None

    def add(name: str, own: tuple[Row, str, str], against: str, other: tuple[Row, str, str]) -> None:
        lines.append([name, _cell(*own), against, _cell(*other), _times(_ratio(_value(*own), _value(*other)))])

    for name, row in rows.items():
        result = next(iter(row.values()))
        if result["kind"] == "import":
            name = "`import webjax, webjax.numpy` from source, after numpy"
            add(name, (row, "webjax", "ms"), "`import numpy`", (row, "webjax", "numpy_ms"))
        elif result["kind"] == "compile":
            size = f"{result.get('equations', '?')} equations"
            against, other = fewer or ("", {})
            add(f"first call, {size}", (row, "webjax", "first_ms"), against, (other, "webjax", "first_ms"))
            fewer = size, row
        else:
            field, name = ("first_ms", f"first call, {name}") if result["kind"] == "mlp" else ("ms", name)
            for who in [who for who in row if who != "webjax"] or [""]:
                add(name, (row, "webjax", field), who, (row, who, field))
    return _table(["overhead", "webjax", "against", "its time", "webjax's time over that"], lines)


def _blocks(run: Record) -> Iterator[str]:
    options, machine, results = run["options"], run["machine"], run["results"]
    facts = [f"Adapter: {machine.get('adapter', 'none')}", f"Host: {options['host']}", "Times are in milliseconds"]
    facts += ["Small sizes"] * options["small"] + ["webjax kept to the guaranteed limits"] * options["portable"]
    if options["peers"] and not options["onnx"]:
        facts.append("Not installed: onnxruntime-web")
    if "ceiling" in machine:
        facts.append(f"Ceiling: {machine['ceiling']}")
    yield ". ".join([*facts, f"The run took {run['seconds']:.0f} s."])
    for section, title in _TITLES.items():
        if rows := _rows(results, section):
            yield f"## {title}"
            yield from _comparison(rows)
    if rows := _rows(results, "bandwidth"):
        yield from ("## Bandwidth", _bandwidth(rows))
    if rows := _rows(results, "overheads"):
        yield from ("## Overheads", _overheads(rows))
    for result in results:
        if "profile" in result:
            yield from (f"### Profile: {result['workload']}", f"```\n{result['profile']}\n```")
    if problems := [describe(r) for r in results if r["status"] in ("wrong", "failed")] + run["problems"]:
        yield from ("## Problems", "\n".join(f"- {problem}" for problem in problems))


def markdown(run: Record) -> str:
    return "\n\n".join(_blocks(run))
