"""The harness must fail what is wrong. Real JAX is the subject here, on the cases of data/faults.py."""

import dataclasses

import pytest

from tests.harness import loader
from tests.harness.catalog import answers, entries
from tests.harness.coverage import untested_names
from tests.harness.fingerprint import Fingerprint
from tests.harness.names import full_name
from tests.harness.runner import difference, run_entries
from tests.harness.signatures import describe, mismatch
from tests.harness.targets import TARGETS

FAMILY = "data/faults"
EXPECTED_FAILURES = {
    "value": "expected 1.0, got 1.0001",
    "tiny": "expected 1e-10, got 0.0",
    "integer": "got 1073741825",
    "imaginary": "got (1-1j)",
    "nan": "expected nan, got inf",
    "infinity": "expected inf, got 3e+38",
    "dtype": "got Array bfloat16[2]",
    "weak_type": "expected weakly typed Array",
    "shape": "got Array float32[1]",
    "structure": "got list",
    "length": "got tuple([0], [1], [2])",
    "text": "got 'b'",
    "key": "expected 0, got 1",
    "no_error": "nothing was raised",
    "returns_an_object": "expected TypeError",
    "other_error": "expected TypeError",
    "gradient": "[grad] result['jvp']",
    "crash": "ended with status 3",
    "absent": "no attribute 'int33'",
    "jax_raises_nothing": "Real JAX raises nothing",
    "jax_fails": "It fails under real JAX",
    "jnp.cos": "never calls that",
}


@pytest.fixture(scope="module")
def faults():
    return {entry.id: entry for entry in entries([FAMILY])}


def test_each_fault_fails_its_own_case_and_no_other(faults):
    chosen = [entry for entry in faults.values() if entry.id != "hang"]
    verdicts = {entry.id: verdict for entry, verdict in zip(chosen, run_entries(chosen, TARGETS["jax-cpu"]))}
    assert {name for name, verdict in verdicts.items() if verdict.failures} == set(EXPECTED_FAILURES)
    for name, text in EXPECTED_FAILURES.items():
        assert text in verdicts[name].explain()
    assert list(verdicts["gradient"].failures) == ["grad"]


def test_a_hang_fails_its_case_and_the_rest_still_run(faults):
    hang, last = run_entries([faults["hang"], faults["last"]], TARGETS["jax-cpu"], timeout=5)
    assert "no answer in 5 s" in hang.explain()
    assert not last.failures


def test_only_the_part_that_jax_refuses_is_dropped(faults):
    [answer] = answers([faults["lax.while_loop"]])
    assert list(answer["modes"]) == ["eager", "jit", "grad", "vmap"]
    assert answer["modes"]["grad"]["parts"] == ["jvp"]
    assert list(answer["dropped"]) == ["grad (vjp)"]


def test_the_message_must_match(faults):
    entry, target = faults["other_error"], TARGETS["cpython-numpy"]
    error = {"raised": ["TypeError"], "message": "bad shape"}
    assert difference(dataclasses.replace(entry, match="shape"), target, error, error) is None
    assert "does not match" in difference(dataclasses.replace(entry, match="dtype"), target, error, error)


def test_webgpu_must_refuse_64_bits_clearly(faults):
    entry, target = faults["jnp.square"], TARGETS["chromium-webgpu"]
    result = answers([entry])[0]["modes"]["eager"]
    assert difference(entry, target, result, {"raised": ["TypeError"], "message": "webgpu has no float64"}) is None
    assert difference(entry, target, result, {"raised": ["KeyError"], "message": "'float64'"})
    assert difference(entry, target, result, result)


def test_a_claim_counts_only_when_it_is_earned():
    earned = ["jnp.negative", "lax.while_loop", "jnp.int8", "jnp.ndim"]
    unearned = ["jnp.cos", "jnp.positive", "jnp.square", "jnp.ones", "jnp.int16", "jnp.size", "jnp.tan"]
    assert set(untested_names([FAMILY], list(map(full_name, earned + unearned)))) == set(map(full_name, unearned))


@pytest.mark.parametrize(
    ("other", "matches"),
    [
        (lambda x, /, axis=0, *, dtype=None: 0, True),
        (lambda x, axis=0, *, dtype=None: 0, False),
        (lambda x, /, axes=0, *, dtype=None: 0, False),
        (lambda x, /, axis=1, *, dtype=None: 0, False),
        (lambda x, /, axis=0, *, dtype: 0, False),
        (lambda x, /, axis=0: 0, False),
    ],
)
def test_signatures_match_in_names_kinds_and_simple_defaults(other, matches):
    assert (mismatch(describe(lambda x, /, axis=0, *, dtype=float: 0), describe(other)) is None) == matches


def test_an_edit_changes_the_keys_of_only_the_cases_that_it_affects(tmp_path, monkeypatch):
    monkeypatch.setattr(loader, "TESTS", tmp_path / "tests")
    (tmp_path / "tests" / "cases").mkdir(parents=True)

    def keys(source):
        loader.family_path("edited").write_text(source)
        family = loader.load_family.__wrapped__("edited")
        return [
            Fingerprint(family, index, 0).key for index, statement in enumerate(family.statements) if statement.cases
        ]

    source = (
        "from tests.harness import case, f32\n"
        "SCALE = 2\n"
        "def helper(x): return x * SCALE\n"
        "class Box: size = 1\n"
        "case('a', lambda x: helper(x), f32(2))\n"
        "case('b', lambda x: x + 1, f32(3))\n"
        "case('c', lambda: Box.size)\n"
    )
    before = keys(source)

    def changed(old, new):
        return [key != earlier for key, earlier in zip(keys(source.replace(old, new)), before, strict=True)]

    assert changed("SCALE = 2", "\n# A comment.\nSCALE = 2") == [False, False, False]
    assert changed("x + 1", "x - 1") == [False, True, False]
    assert changed("f32(3)", "f32(3, lo=0)") == [False, True, False]
    assert changed("SCALE = 2", "SCALE = 3")[:2] == [True, False]
    assert changed("size = 1", "size = 2") == [False, False, True]
