"""`install_as_jax` never hides a real JAX in silence. Each test has its own interpreter, and a package named jax."""

import subprocess
import sys

import pytest


@pytest.fixture
def run(tmp_path):
    (tmp_path / "jax").mkdir()
    (tmp_path / "jax" / "__init__.py").touch()
    return lambda code: subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)


def test_an_installed_jax_is_not_hidden(run):
    assert "ImportError: A real JAX is installed" in run("import webjax; webjax.install_as_jax()").stderr


def test_an_imported_jax_is_not_replaced_even_by_force(run):
    result = run("import jax, webjax; webjax.install_as_jax(force=True)")
    assert "ImportError: A real JAX is already imported" in result.stderr


def test_force_gives_the_very_modules_of_webjax(run):
    result = run(
        "import webjax; webjax.install_as_jax(force=True); webjax.install_as_jax()\n"
        "import jax, jax.experimental.ode as ode; from jax import lax\n"
        "print(jax.jit is webjax.jit, lax is webjax.lax, ode is webjax.experimental.ode)"
    )
    assert result.stdout == "True True True\n", result.stderr
