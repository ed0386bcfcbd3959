"""Spreads a run over long-lived processes, each with its own JAX and its own subjects."""

import multiprocessing
import multiprocessing.connection
import os
import signal
import sys
import time
from collections import deque

from .generator import generate
from .planted import FAULTS
from .subject import Subject

BATCH = 50
"""Programs for each seed."""


def _work(options, number, pipe):
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if options.pin:
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [cores[number % len(cores)]])
    # The devices start while JAX is imported. Every other worker keeps to the limits that all adapters have.
    environment = {"WEBJAX_PORTABLE": "1"} if number % 2 else {}
    groups = {"cpython": {"numpy"} & {*options.devices}, options.host: {*options.devices} - {"numpy"}}
    subjects = [
        Subject(host, sorted(devices), patience=options.patience, environment=environment)
        for host, devices in groups.items()
        if devices
    ]
    from .campaign import Bench
    from .oracle import VERSION, forget

    bench = Bench(subjects)
    try:
        for subject in subjects:
            subject.wait_until_ready()
        while batch := pipe.recv():
            seed, programs, first = batch
            for place, program in list(enumerate(programs or generate(seed, BATCH)))[first:]:
                pipe.send({"starting": (seed, programs, place + 1)})
                devices = [name for name in options.devices if name != "webgpu" or place % options.gpu_every == 0]
                record = bench.record(program, devices)
                if options.shrink and (device := next(iter(record["faults"]), None)) in devices:
                    record["program"], fault = bench.shrunk(program, device, options.shrink)
                    record |= {"original": program, "shrunk": fault}
                if seed in options.plant and record["counts"] and not record["faults"]:
                    record["planted"] = bench.trial(program, FAULTS)
                about = {name: kind for subject in subjects for name, kind in subject.kinds.items()} | {"jax": VERSION}
                pipe.send({**record, "seed": seed, "seconds": bench.seconds, "about": about})
                bench.seconds.clear()
            forget()
            pipe.send(None)
    finally:
        bench.close()


class _Worker:
    def __init__(self, options, number):
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.number, self.rest, self.heard = number, None, time.monotonic()
        self.process = context.Process(target=_work, args=(options, number, theirs), daemon=True)
        self.process.start()
        theirs.close()


def records(options, batches):
    """A record of each program, until the batches or the time run out. A batch is a seed, or a list of programs.

    XLA can crash or hang. That loses one program, which counts as refused.
    """
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    deadline = time.monotonic() + options.seconds
    waiting = deque((batch, None, 0) if isinstance(batch, int) else (None, batch, 0) for batch in batches)
    workers = {}

    def employ(worker):
        worker.pipe.send(waiting.popleft() if waiting else None)
        workers[worker.pipe] = worker

    for number in range(min(options.workers, len(waiting))):
        employ(_Worker(options, number))
    while workers and time.monotonic() < deadline:
        for pipe in multiprocessing.connection.wait(list(workers), 1):
            worker = workers[pipe]
            try:
                message, worker.heard = pipe.recv(), time.monotonic()
            except (EOFError, ConnectionError):
                del workers[pipe]
                worker.process.join()
                if worker.process.exitcode and not worker.rest:
                    raise RuntimeError("A worker ended before its first program.") from None
                if worker.process.exitcode:
                    yield {"digest": str(worker.rest), "refused": f"JAX's process ended, before {worker.rest}."}
                    waiting.appendleft(worker.rest)
                    employ(_Worker(options, worker.number))
                continue
            if message is None:
                employ(worker)
            elif "starting" in message:
                worker.rest = message["starting"]
            else:
                yield message
        for worker in workers.values():
            if worker.rest and time.monotonic() - worker.heard > 3 * options.patience:
                worker.process.kill()
    for worker in workers.values():
        worker.process.terminate()
    for worker in workers.values():
        worker.process.join(max(deadline + 8 - time.monotonic(), 0))
        worker.process.kill()
