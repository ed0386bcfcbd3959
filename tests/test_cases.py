"""One test for each case of tests/cases/ and tests/libraries/, and each test of tests/device/, on each target."""

import pytest

from tests.harness.catalog import case_families, device_families, entries, library_families
from tests.harness.targets import select_targets


def pytest_generate_tests(metafunc):
    targets = select_targets(metafunc.config.getoption("target") or ["all"])
    found = entries(case_families() + device_families() + library_families())
    runs = [(target, entry) for target in targets for entry in found if entry.runs_on(target)]
    metafunc.parametrize(("target", "entry"), runs, ids=[f"{target.name}-{entry.title}" for target, entry in runs])


def test_case(schedule, target, entry):
    verdict = schedule.verdict(target, entry)
    if verdict.failures:
        pytest.fail(f"{entry.location}\n{verdict.explain()}", pytrace=False)
