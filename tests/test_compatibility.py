"""How much of JAX's API the cases cover, and whether the page that says so is current."""

import pytest

from tests.harness.coverage import PAGE, measure, render
from tests.harness.names import api


@pytest.fixture(scope="module")
def coverage():
    return measure()


def test_every_starred_name_counts(coverage):
    assert [name for name, starred in api().items() if starred and not coverage.counts(name)] == []


def test_nine_names_in_ten_count(coverage):
    assert sum(map(coverage.counts, api())) >= 0.9 * len(api())


def test_every_tested_name_has_jaxs_signature(coverage):
    assert {name: found for name, found in coverage.mismatched.items() if name not in coverage.untested} == {}


def test_the_compatibility_page_is_current(coverage):
    assert PAGE.read_text(encoding="utf-8") == render(coverage), "Run python -m tests.harness.coverage --write"
