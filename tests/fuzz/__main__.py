"""Fuzzes webjax against real JAX. See docs/accuracy.md."""

import argparse
import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

from .program import source
from .workers import BATCH, records


class Score:
    def __init__(self):
        self.digests, self.counts, self.seconds, self.about = set(), Counter(), Counter(), {}
        self.devices, self.planted = defaultdict(Counter), defaultdict(Counter)

    def add(self, record):
        self.seconds.update(record.get("seconds"))
        if record["digest"] in self.digests:
            return
        self.digests.add(record["digest"])
        self.counts["refused" if "refused" in record else "programs"] += 1
        self.counts["failed"] += bool(record.get("faults"))
        if record.get("reproduced") is not None:
            self.counts.update(sampled=1, reproduced=int(record["reproduced"]))
        self.about |= record.get("about", {})
        for name, caught in record.get("planted", {}).items():
            self.planted[name].update(changed=1, caught=int(caught))
        for name, counts in record.get("counts", {}).items():
            undecided, total = counts.get("undecided", 0), sum(counts.values())
            self.devices[name].update(counts, programs=1, failed=int(name in record["faults"]))
            self.devices[name].update(partly_undecided=int(undecided > 0), mostly_undecided=int(2 * undecided > total))

    def summary(self):
        seconds = {name: round(value) for name, value in self.seconds.items()}
        parts = {"about": self.about, "devices": self.devices, "planted": self.planted, "seconds": seconds}
        return {"version": 1, **self.counts, **parts}


def report(record):
    fault = record.get("shrunk") or next(iter(record["faults"].values()))
    return f"# {record['digest']} fails on {', '.join(record['faults'])}\n{source(record['program'])}{fault}\n"


def _options():
    parser = argparse.ArgumentParser("python -m tests.fuzz", description=__doc__)
    parser.add_argument("--programs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help=f"the first seed; each gives {BATCH} programs")
    parser.add_argument("--replay", type=Path, help="runs the programs of an earlier failures.jsonl instead")
    parser.add_argument("--devices", type=lambda text: text.split(","), default=["webgpu", "wasm", "numpy"])
    parser.add_argument("--host", choices=["node", "chromium"], default="node")
    parser.add_argument("--gpu-every", type=int, default=1, metavar="N", help="webgpu runs only every Nth program")
    parser.add_argument(
        "--plant", type=int, nargs="+", default=[], metavar="SEED", help="also tries planted faults on these seeds"
    )
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--pin", action="store_true", help="keeps each worker on one core, on Linux")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stops, and reports, after this long")
    parser.add_argument("--patience", type=int, default=240, help="seconds that a device may take for one program")
    parser.add_argument("--shrink", type=int, default=60, metavar="N", help="attempts to shrink each failure")
    parser.add_argument("--out", type=Path, default=Path(".cache/fuzz"), help="for summary.json and failures.jsonl")
    return parser.parse_args()


def main():
    options, score = _options(), Score()
    if options.replay:
        earlier = map(json.loads, options.replay.read_text().splitlines())
        batches = [[record["program"]] for record in earlier if record.get("faults")]
    else:
        batches = range(options.seed, options.seed + -(-options.programs // BATCH))
    options.out.mkdir(parents=True, exist_ok=True)
    with (options.out / "failures.jsonl").open("w") as failures:
        for record in records(options, batches):
            score.add(record)
            if record.get("faults") or "refused" in record:
                print(json.dumps({"version": 1, **record}), file=failures, flush=True)
            if record.get("faults"):
                print(report(record), flush=True)
    (options.out / "summary.json").write_text(json.dumps(score.summary(), indent=1))
    print(json.dumps(score.summary()))
    return 1 if score.counts["failed"] or not score.counts["programs"] else 0


if __name__ == "__main__":
    sys.exit(main())
