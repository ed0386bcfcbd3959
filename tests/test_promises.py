"""What users build on stays: Python's names and parameters, the command's flags, the element and the JavaScript API.

tests/data/promises.txt lists it all. `python -m tests.test_promises` adds what is new, and never removes anything.
Stored formats are pinned by literal samples: share links and drafts in e2e/test_playground_editor.py, and pytrees in
tests/test_weights.py.
"""

import argparse
import importlib
import inspect
import re
from pathlib import Path

from webjax.cli import main as command

ROOT = Path(__file__).parents[1]
PINNED = ROOT / "tests/data/promises.txt"
# JAX's own signatures are compared in test_compatibility.py, so its modules are pinned by their names.
JAX_MODULES = """numpy numpy.linalg numpy.fft lax lax.linalg nn nn.initializers random scipy.special scipy.linalg
    scipy.signal scipy.ndimage scipy.stats scipy.optimize tree tree_util flatten_util image ops debug dtypes errors
    sharding experimental experimental.ode example_libraries""".split()  # noqa: SIM905
OWN_MODULES = ("display", "weights", "tokenizer")
OWN_NAMES = {
    "webjax": ("init", "install", "install_as_jax", "profile", "set_default_device"),
    "webjax.core": ("Primitive",),
    "webjax.editor": ("read_csv",),
    "webjax.cli.host": ("run_script",),
    "webjax.runtime.array": ("DeviceArray.to_numpy",),
}
# Within reach, but no part of the API.
INTERNAL = {"cli", "compiler", "primitives", "runtime", "transforms", "channel", "unavailable"}
SETTINGS = r"\b(?:WEBJAX|HF)_[A-Z_]+\b"


def public_names(module):
    def is_ours(name):
        value = getattr(module, name)
        return not inspect.ismodule(value) and getattr(value, "__module__", module.__name__).startswith("webjax")

    listed = getattr(module, "__all__", None)
    return set(listed or [name for name in dir(module) if not name.startswith("_") and is_ours(name)]) - INTERNAL


def parameters(function):
    found = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    facts = {f"required:{sum(p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in found)}"}
    for place, p in enumerate(found):
        name = {p.VAR_POSITIONAL: "*", p.VAR_KEYWORD: "**", p.KEYWORD_ONLY: p.name}.get(p.kind, f"{place}:{p.name}")
        is_plain = isinstance(p.default, str | int | float | tuple | None)
        facts.add(f"{name}={p.default!r}".replace(" ", "") if is_plain else name)
    return facts


def described(name, value):
    if inspect.isclass(value):
        members = {member for member in dir(value) if not member.startswith("_")} - {*dir(Exception), *dir(tuple)}
        yield name, members or {"class"}
        for member in members:
            if inspect.isfunction(method := getattr(value, member)):
                yield f"{name}.{member}", parameters(method)
    elif callable(value):
        yield name, parameters(value)


def python_api():
    for name in ("webjax", *[f"webjax.{name}" for name in (*JAX_MODULES, *OWN_MODULES)]):
        module = importlib.import_module(name)
        yield name, public_names(module)
        for member in public_names(module) if name.removeprefix("webjax.") in OWN_MODULES else ():
            yield from described(f"{name}.{member}", getattr(module, member))
    for name, paths in OWN_NAMES.items():
        for path in paths:
            value = importlib.import_module(name)
            for part in path.split("."):
                value = getattr(value, part)
            yield from described(f"{name}.{path}", value)


def flags():
    (commands,) = [a for a in command._parser()._actions if isinstance(a, argparse._SubParsersAction)]
    for name, parser in commands.choices.items():
        facts = {f"required:{sum(action.required for action in parser._actions)}"}
        for action in parser._actions:
            for flag in action.option_strings or [action.dest]:
                facts |= {flag, *[f"{flag}={choice}" for choice in action.choices or ()]}
        yield f"command {name}", facts
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    code = "".join(file.read_text() for file in (ROOT / "pkg").rglob("*.py"))
    yield "settings", set(re.findall(SETTINGS, manual)) & set(re.findall(SETTINGS, code))


def javascript_api():
    """tsc holds the code to these declarations."""
    types = re.sub(r"/\*.*?\*/|//[^\n]*", "", (ROOT / "web/webjax.d.ts").read_text(), flags=re.DOTALL)
    yield "js exports", set(re.findall(r"^export \w+ (\w+)", types, re.MULTILINE))
    for indent, name, body in re.findall(
        r"^( *)(?:export )?(?:interface|class) (\w+)[^\n]*{\n(.*?)^\1}", types, re.M | re.S
    ):
        yield f"js {name}", set(re.findall(rf'^{indent}  (?:readonly )?"?([\w-]+\??)"?[:(<]', body, re.MULTILINE))
    cell = "".join(file.read_text() for file in (ROOT / "web").glob("cell*.js"))
    yield "webjax-cell attributes", set(re.findall(r'(?:(?:get|has|set)Attribute|first)\("([a-z-]+)"', cell))
    styles = cell + (ROOT / "web/editor.js").read_text()
    yield "webjax-cell styles", set(re.findall(r"--webjax-[a-z-]+", styles))


def current():
    return {(key, fact) for key, facts in (*python_api(), *flags(), *javascript_api()) for fact in facts}


def pinned():
    lines = [line.partition(": ") for line in PINNED.read_text().splitlines()]
    return {(key, fact) for key, _, facts in lines for fact in facts.split()}


def test_everything_that_was_promised_is_still_there():
    assert pinned() - current() == set()


def test_everything_public_is_promised():
    assert current() - pinned() == set(), "Run `python -m tests.test_promises` if this is meant to stay."


if __name__ == "__main__":
    lines = []
    for key, fact in sorted(pinned() | current()):
        if lines and lines[-1].startswith(f"{key}: ") and len(lines[-1]) + len(fact) < 120:
            lines[-1] += f" {fact}"
        else:
            lines.append(f"{key}: {fact}")
    PINNED.write_text("\n".join(lines) + "\n")
