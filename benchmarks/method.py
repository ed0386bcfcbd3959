"""The method, which is the same for every contender: warm up, take the median of rounds, check the output."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from checks import Check, WrongOutput, require_same_update
from records import Record, emit
from workloads import Workload

ROUNDS = 5
ROUND_MS = 40
WARM_UP_SECONDS = 0.5
"""An idle GPU lowers its clocks, and takes about this long to raise them again."""


class Trial(Protocol):
    """One contender on one workload, with its inputs already on the GPU."""

    def round(self, calls: int) -> float:
        """Queues the calls, waits once for all of them, and returns the milliseconds that this took."""

    def outputs(self) -> Sequence[np.ndarray]:
        """Those of the last call."""

    def details(self) -> Record: ...

    def close(self) -> None: ...


Contender = Callable[[Workload, Sequence[np.ndarray]], Trial | None]
"""Gives None for a workload that it has no form of."""


class JaxTrial:
    """Whatever `import jax` gives: webjax in Pyodide, and real JAX outside it."""

    def __init__(self, workload: Workload, inputs: Sequence[np.ndarray]) -> None:
        self.function = jax.jit(workload.function) if workload.jit else workload.function
        self.args = jax.block_until_ready([jnp.asarray(x) for x in inputs])
        self.last: Any = None

    def round(self, calls: int) -> float:
        function, args = self.function, self.args
        start = time.perf_counter()
        for _ in range(calls):
            self.last = function(*args)
        (self.last[-1] if isinstance(self.last, list) else self.last).block_until_ready()
        return 1e3 * (time.perf_counter() - start)

    def outputs(self) -> list[np.ndarray]:
        return [np.asarray(x) for x in jax.tree.leaves(self.last)]

    def details(self) -> Record:
        return {}

    def close(self) -> None:
        self.args = self.last = None


def _time(trial: Trial, max_calls: int) -> Record:
    first = trial.round(1)
    calls, rounds_done, warm_at = 1, 0, time.perf_counter() + WARM_UP_SECONDS
    # The wait is most of a single short call, so the estimate is refined at least once. This is also the warm-up.
    while (rounds_done := rounds_done + 1) <= 2 or time.perf_counter() < warm_at:
        each = trial.round(calls) / calls
        if each > 25 * ROUND_MS:
            return {"first_ms": first, "ms": each, "calls": 1, "rounds_ms": [each]}
        calls = max(1, min(max_calls, int(ROUND_MS / max(each, 1e-3))))
    rounds = [trial.round(calls) / calls for _ in range(ROUNDS)]
    return {"first_ms": first, "ms": statistics.median(rounds), "calls": calls, "rounds_ms": rounds}


def _measure(
    contender: Contender, workload: Workload, inputs: Sequence[np.ndarray], check: Check, agreed: list[np.ndarray]
) -> Record:
    """`agreed` holds the updated parameters of the first contender that passed its check."""
    found: Record = {}
    try:
        trial = contender(workload, inputs)
        if trial is None:
            return {"status": "absent"}
        try:
            found |= _time(trial, workload.max_calls)
            outputs = trial.outputs()
            found |= trial.details()
        finally:
            trial.close()
        if not all(x.dtype == np.float32 and np.isfinite(x.sum()) for x in outputs):
            raise WrongOutput("the output is not all finite float32")
        check(outputs)
        for before, got, want in zip(inputs, outputs, agreed):
            require_same_update(before, got, want)
        agreed[:] = agreed or outputs[: workload.parameters]
    except WrongOutput as error:
        return found | {"status": "wrong", "message": str(error)}
    except Exception as error:
        return found | {"status": "failed", "message": f"{type(error).__name__}: {error}"}
    return found | {"status": "ok"}


def compare(section: str, workload: Workload, contenders: Mapping[str, Contender], done: Sequence[list[str]]) -> None:
    """Measures and reports each contender, except those that an earlier process has `done`."""
    names = [name for name in contenders if [section, workload.name, name] not in done]
    if not names:
        return
    inputs = workload.make_inputs(*workload.shapes)
    check, agreed = workload.expect(*inputs), list[np.ndarray]()
    for name in names:
        about = {"section": section, "workload": workload.name, "kind": workload.kind, "contender": name}
        emit("start", **about)
        found = _measure(contenders[name], workload, inputs, check, agreed)
        emit("result", **about, input_bytes=sum(x.nbytes for x in inputs), **found)
