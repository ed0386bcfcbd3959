"""Installed with pip, from git or from a wheel, the command works outside the checkout."""

import io
import os
import re
import shutil
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pytest

from e2e.playground_page import Playground, expect, link_for
from webjax.cli import resources, system
from webjax.cli.server import serving

REPOSITORY = Path(__file__).parents[1]
APP = """\
import sys, jax, jax.numpy as jnp
y = jax.jit(jax.grad(lambda x: jnp.sum(x**3)))(jnp.arange(3.0))
print(y.device.name, y.tolist(), sys.modules["webjax.core.array"].__file__.rpartition(".")[2])
"""
RESULT = "webgpu [0.0, 3.0, 12.0]"


def test_wheel_is_under_700_kb(wheel):
    assert wheel.stat().st_size < 700_000


def test_wheel_holds_every_source_unchanged_and_needs_only_numpy(wheel):
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    metadata = {name.rpartition("/")[2]: files.pop(name).decode() for name in list(files) if ".dist-info/" in name}
    assert re.findall(r"^Requires-Dist: ([^;\n]+)$", metadata["METADATA"], re.M) == ["numpy>=2.0"]
    assert {line.split(",")[0] for line in metadata["RECORD"].splitlines() if ".dist-info/" not in line} == set(files)
    assert "webjax/numpy/fft.py" in files
    del files["webjax/cli/resources.tar.bz2"]
    with tarfile.open(fileobj=io.BytesIO(files.pop("webjax/_packed.tar.bz2"))) as packed:
        files |= {f"webjax/{member.name}": packed.extractfile(member).read() for member in packed}
    assert files == {f"webjax/{name}": content for name, content in resources.read_folder(resources.PACKAGE).items()}


def test_packed_modules_import_lazily_and_show_their_source(wheel, tmp_path):
    shutil.unpack_archive(wheel, tmp_path, "zip")
    program = """if True:
        import inspect, sys, traceback, webjax
        assert webjax.__file__.startswith(sys.argv[1]) and "webjax.scipy.special._gamma" not in sys.modules
        assert abs(webjax.scipy.special.gamma(4.0) - 6) < 1e-5
        assert inspect.getsource(webjax.numpy.einsum).count("def einsum(") == 1
        try:
            webjax.numpy.zeros(2).reshape(3)
        except TypeError as error:
            assert traceback.extract_tb(error.__traceback__)[-1].line.startswith("raise ")
            print("checked")
    """
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path.resolve()], cwd=tmp_path) == b"checked\n"


def clone(folder):
    """A repository of the working tree as it is, committed or not."""
    shutil.copytree(REPOSITORY, folder, ignore=shutil.ignore_patterns(".*", "node_modules", "__pycache__", "dist"))
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--message=Test"]):
        subprocess.run(["git", *command], cwd=folder, check=True, capture_output=True)
    return folder


def path_without(folder, pattern):
    """A PATH with all of this one's programs, but those that match."""
    folder.mkdir()
    for directory in filter(Path.is_dir, map(Path, os.get_exec_path())):
        for program in directory.iterdir():
            if not re.fullmatch(pattern, program.name) and not (folder / program.name).is_symlink():
                (folder / program.name).symlink_to(program.absolute())
    return str(folder)


@pytest.fixture(scope="module", params=["git", "wheel"])
def installed(request, tmp_path_factory, wheel):
    """Starts the installed command, and says how its sites' modules end. There is no Node, and no npm.

    From git, it has an empty cache and no Python 3.14. From the wheel, it has both.
    """
    home = tmp_path_factory.mktemp(request.param)
    env = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "WEBJAX_PYTHON")}
    env["PATH"] = path_without(home / "bin", r"node|nodejs|npm|npx|python3\.14|webjax")
    if request.param == "git":
        requirement = f"webjax[cli] @ git+{clone(home / 'clone').as_uri()}"
        env["WEBJAX_CACHE"] = str(home / "cache")
    else:
        requirement = f"{wheel}[cli]"
        assert system.pyodide_python(), "This test needs Python 3.14. `make setup` says how to get it."
        env["WEBJAX_PYTHON"] = str(system.pyodide_python())
    venv.create(home / "venv", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", home / "venv/bin/python", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, requirement], env=env, check=True)
    shutil.rmtree(home / "clone", ignore_errors=True)
    (work := home / "work").mkdir()
    (work / "app.py").write_text(APP)

    def start(*args):
        options = {"cwd": work, "env": env, "text": True, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([home / "venv/bin/webjax", *args], **options)

    compiles = request.param == "wheel" or sys.version_info[:2] == (3, 14)
    yield start, work, "pyc" if compiles else "py"
    shutil.rmtree(home)


def test_run(installed):
    start, _, ending = installed
    stdout, stderr = start("run", "app.py", "--host", "node" if ending == "pyc" else "chromium").communicate()
    assert stdout == f"{RESULT} py\n", stderr


def test_build(installed, page):
    start, work, ending = installed
    stdout, stderr = start("build", "app.py", "-o", "site").communicate()
    assert stdout.startswith("Wrote "), stderr
    assert ("source wheels" in stderr) == (ending == "py")
    with serving({"": work / "site"}) as url:
        page.goto(url)
        cell = page.locator("webjax-cell:is([state=done], [state=error])")
        assert f"{RESULT} {ending}\n" in cell.evaluate("(cell) => cell.shadowRoot.textContent")


def test_playground(installed, page):
    start, _, ending = installed
    with start("playground", "--port", "0") as process:
        try:
            address = re.search(r"http://\S+", process.stdout.readline())
            assert address, process.stderr.read()
            playground = Playground(page).visit(address[0] + link_for(APP))
            assert playground.code == APP
            if ending == "pyc":  # Starting from sources is slow, and test_build has done it.
                playground.start()
                expect(playground.status).to_have_attribute("data-state", re.compile("done|failed"), timeout=300_000)
                assert playground.output.inner_text().strip() == f"{RESULT} pyc"
            examples = {name: urlopen(f"{address[0]}examples/{name}").read() for name in resources.folder("examples")}
        finally:
            process.terminate()
    expected = resources.folder("examples")
    np.testing.assert_equal(*(dict(np.load(io.BytesIO(found.pop("mnist_5k.npz")))) for found in (examples, expected)))
    assert examples == expected
