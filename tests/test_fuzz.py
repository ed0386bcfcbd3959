"""A short, seeded run of the fuzzer in Chromium, and of the accuracy measurements. See docs/accuracy.md."""

import json
import subprocess
import sys

import pytest

from tests.accuracy.__main__ import read_columns, tables
from tests.accuracy.functions import GROUPS
from tests.accuracy.measure import Measurement
from tests.fuzz.generator import generate
from tests.fuzz.shrinking import shrink
from tests.fuzz.subject import ROOT, Subject

DEVICES = ["webgpu", "wasm", "numpy"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Real JAX needs flags that are read once, so the run has a process of its own."""
    out = tmp_path_factory.mktemp("fuzz")
    options = "--programs 100 --host chromium --gpu-every 5 --plant 0 1 --patience 600 --shrink 20"
    command = [sys.executable, "-m", "tests.fuzz", *options.split(), "--out", out]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (out / "summary.json").exists(), process.stderr
    return json.loads((out / "summary.json").read_text()), process.stdout


def test_random_programs_agree_with_jax_on_every_device(run):
    summary, reports = run
    assert not summary["failed"], reports
    assert summary["programs"] >= 95
    assert {name: counts["programs"] >= 15 for name, counts in summary["devices"].items()} == dict.fromkeys(
        DEVICES, True
    )


def test_little_is_left_undecided(run):
    summary, _ = run
    assert summary["reproduced"] >= 0.9 * summary["sampled"] > 0
    for counts in summary["devices"].values():
        assert counts["undecided"] < 0.02 * counts["equal"]


def test_planted_faults_are_caught(run):
    planted = run[0]["planted"]
    assert sum(counts["caught"] > 0 for counts in planted.values()) >= 8, planted


def test_a_failure_shrinks_to_the_step_at_fault():
    def divides(program):
        return any(" / " in step["code"] for step in program["steps"])

    program = max(filter(divides, generate(0, 200)), key=lambda program: len(program["steps"]))
    small = shrink(program, divides, attempts=500)
    assert len(program["steps"]) > 4
    assert len(small["steps"]) == 1
    assert len(small["transforms"]) <= 1


@pytest.fixture(scope="module")
def browser():
    subject = Subject("chromium", DEVICES, patience=600)
    yield subject
    subject.close()


@pytest.mark.parametrize("function", [f for group in GROUPS.values() for f in group], ids=lambda f: f.name)
def test_the_error_is_within_its_bound(browser, function):
    measurement = Measurement(function, 4000)
    worst = {device: measurement.on(browser, device) for device in DEVICES}
    assert all(each["ulps"] <= function.bound for each in worst.values()), worst


def test_the_published_errors_are_current_and_within_their_bounds():
    columns = read_columns()
    assert tables(columns) in (ROOT / "docs" / "accuracy.md").read_text(), "Run python -m tests.accuracy"
    for function in [f for group in GROUPS.values() for f in group]:
        assert all(column[function.name] <= function.bound for name, column in columns.items() if name != "JAX")
