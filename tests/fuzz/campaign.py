"""Runs programs on JAX and on webjax's devices, and keeps the score."""

import hashlib
import re
import time
import traceback
from collections import Counter

from .judge import judge
from .oracle import Answer
from .planted import FAULTS
from .program import donated_names, source
from .shrinking import shrink


class Refused(Exception):
    """JAX does not run this program."""


def _bits(outcome):
    return [values.tobytes() for call in outcome.get("calls", ()) for _, values in call]


class Bench:
    """A set of subjects. A device's name may have `+FAULT` appended, to plant that fault."""

    def __init__(self, subjects):
        self.subjects, self.seconds = subjects, Counter()

    def close(self):
        for subject in self.subjects:
            subject.close()

    def outcomes(self, program, devices):
        """JAX's answer, and each device's outcome. The webgpu device has no 64-bit types."""
        donated = [i for i, x in enumerate(program["inputs"]) if x["name"] in donated_names(program)]
        devices = [name for name in devices if not (program["x64"] and name.startswith("webgpu"))]
        busy, outcomes = [], {}
        for subject in self.subjects:
            if own := [name for name in devices if name.partition("+")[0] in subject.devices]:
                subject.send(source(program), donated, own)
                busy.append(subject)
        started = time.perf_counter()
        try:
            return Answer(program), outcomes
        except Exception as error:
            raise Refused(f"{type(error).__name__}: {error}") from error
        finally:
            self.seconds["jax"] += time.perf_counter() - started
            for subject in busy:
                outcomes |= subject.receive()
            self.seconds.update({name: outcomes[name]["seconds"] for name in outcomes if "+" not in name})

    def verdicts(self, program, devices):
        answer, outcomes = self.outcomes(program, devices)
        started = time.perf_counter()
        verdicts = {name: judge(answer, outcome) for name, outcome in outcomes.items()}
        self.seconds["sensitivity"] += time.perf_counter() - started
        return verdicts, answer.is_reproduced()

    def record(self, program, devices):
        """What became of a program, as JSON data. The program is in it unless all went well."""
        record = {"digest": hashlib.sha256(source(program).encode()).hexdigest()[:12], "counts": {}, "faults": {}}
        try:
            verdicts, record["reproduced"] = self.verdicts(program, devices)
            for name, (counts, fault) in verdicts.items():
                record["counts"][name] = counts
                record["faults"] |= {name: fault} if fault else {}
        except Refused as error:
            return {**record, "refused": str(error)[:400], "program": program}
        except Exception:
            record["faults"]["fuzzer"] = traceback.format_exc(-6)
        return {**record, "program": program} if record["faults"] else record

    def trial(self, program, faults):
        """For each planted fault that changes the program's results, whether it is caught."""
        faults = [name for name in faults if re.search(FAULTS[name].relevant, source(program))]
        devices = {name: f"{FAULTS[name].device}+{name}" for name in faults}
        answer, outcomes = self.outcomes(program, [*{FAULTS[name].device for name in faults}, *devices.values()])
        caught = {}
        for name, device in devices.items():
            assert "planted.py" not in outcomes[device].get("error", ""), outcomes[device]["error"]
            if _bits(outcomes[device]) != _bits(outcomes[FAULTS[name].device]):
                caught[name] = bool(judge(answer, outcomes[device])[1])
        return caught

    def shrunk(self, program, device, attempts=60):
        """The smallest program found that fails on `device`, and how it fails."""
        faults = {}

        def fails(candidate):
            faults[str(candidate)] = self.record(candidate, [device])["faults"].get(device)
            return faults[str(candidate)]

        smallest = shrink(program, fails, attempts) if fails(program) else program
        return smallest, faults[str(smallest)]
