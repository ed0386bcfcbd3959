"""Options and fixtures that connect pytest to the harness."""

import os

import pytest

from tests.harness.schedule import Schedule
from tests.harness.targets import CHOICES

# These run inside Pyodide, and test_cases.py reports them.
collect_ignore = ["device"]


def pytest_addoption(parser):
    parser.addoption("--target", action="append", choices=CHOICES, help="where the cases run (default: all)")


def pytest_collection_modifyitems(items):
    """The cases run in the background, so all else goes first. Coverage goes last, when JAX's answers are cached."""
    places = {"test_cases.py": 1, "test_compatibility.py": 2}
    items.sort(key=lambda item: places.get(item.path.name, 0))


@pytest.fixture(scope="session", autouse=True)
def schedule(request, tmp_path_factory):
    """Starts the selected cases with the session's first test."""
    items = [item for item in request.session.items if item.path.name == "test_cases.py"]
    runs = [(item.callspec.params["target"], item.callspec.params["entry"]) for item in items]
    workers = getattr(request.config, "workerinput", {}).get("workercount")
    folder = tmp_path_factory.getbasetemp().parent if workers else tmp_path_factory.getbasetemp()
    cores = min(os.cpu_count() or 1, 8)
    running = Schedule(runs, folder, threads=max(1, cores // (workers or 1)))
    yield running
    running.close(interrupted=not workers or bool(request.session.shouldfail or request.session.shouldstop))
