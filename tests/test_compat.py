"""The tables of `webjax.compat`, and the examples of docs/libraries.md. Each test has its own interpreter."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]

EVERY_NAME = """
import importlib, pytest
from webjax.compat.names import SERVED, UNAVAILABLE

for title in SERVED:
    module = importlib.import_module(title)
    for name in [*module.__all__, *" ".join(SERVED[title].values()).replace("*", "").split()]:
        getattr(module, name)
    assert not hasattr(module, "absent") and not hasattr(module, "Any"), title
for title, groups in UNAVAILABLE.items():
    for reason, names in groups.items():
        for name in names.split():
            with pytest.raises(NotImplementedError) as raised:
                getattr(importlib.import_module(title), name)()
            assert str(raised.value) == f"{title}.{name} is not available. {reason}"
for hidden in ("jax.compiler", "jax.core.trace", "jax.numpy.absent", "jax._src.pjit", "jaxlib.xla_client"):
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module(hidden)
"""


def run_as_jax(code):
    start = "import webjax; webjax.install_as_jax(force=True)\n"
    result = subprocess.run([sys.executable, "-c", start + code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_served_names_exist_and_the_others_say_why_not():
    run_as_jax(EVERY_NAME)


def test_the_examples_hold():
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "libraries.md").read_text(), re.DOTALL)
    assert examples and all("assert" in example for example in examples)
    run_as_jax("\n".join(examples))
