"""`webjax build` writes a site that needs nothing else, and harms nothing of the user's."""

import io
import json
import re
import signal
import zipfile

import pytest

from webjax.cli import output, resources, system
from webjax.cli.app import App
from webjax.cli.errors import UsageError
from webjax.cli.main import main
from webjax.cli.server import serving

TITLE = "Tom & <i>Jérry</i> {0}"
SCRIPT = '''\
"""An app."""
import inspect, json, sys
import jax, jax.numpy as jnp, numpy, optax
import helper
from shapes.round import area
from webjax import display

x = jnp.asarray(numpy.loadtxt("data/my #1 é%20.csv", delimiter=","))
descent = optax.sgd(0.25)
step, _ = descent.update(jax.jit(jax.grad(lambda x: area(x).sum()))(x), descent.init(x))
display.image(jnp.eye(2))
display.plot(x)
print(json.dumps({
    "step": step.tolist(),
    "word": helper.WORD,
    "device": step.device.name,
    "lazy": round(float(jax.scipy.special.gammaln(4.0)), 4),
    "signature": list(inspect.signature(jnp.linspace).parameters)[:3],
    "loaded from": [sys.modules[name].__file__.split(".")[-1] for name in ("webjax.core.array", "numpy", "inspect")],
    "line": jax.make_jaxpr(jnp.sin)(1.0).jaxpr.eqns[0].source,
}))
'''
FILES = {
    "my app.py": SCRIPT.replace("\n", "\r\n").encode("utf-8-sig"),
    "helper.py": "# coding: latin-1\nWORD = 'crème'\n".encode("latin-1"),
    "shapes/__init__.py": b"",
    "shapes/round.py": "from . import constants\r\ndef area(r):\r\n\treturn constants.PI * r**2\r\n".encode("utf-16"),
    "shapes/constants.py": b"PI = 3",
    "data/my #1 é%20.csv": b"1,2,3\n",
    "data/.env": b"secret",
    "unrelated.py": b"secret",
}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `webjax` in this process, in `tmp_path`. Gives its status and its stderr, less the news of downloads."""
    monkeypatch.chdir(tmp_path)
    handler = signal.getsignal(signal.SIGTERM)

    def run(*args):
        return main(args), re.sub("webjax: fetching .*\n", "", capsys.readouterr().err)

    yield run
    signal.signal(signal.SIGTERM, handler)


def test_built_site_runs_from_bytecode_and_asks_no_other_origin(command, tmp_path, page):
    resources.write_folder(tmp_path / "project", FILES)
    options = ["--title", TITLE, "--data", "project/data", "--install", "optax==0.2.9"]
    assert command("build", "project/my app.py", "-o", "site", *options) == (0, "")
    assert set(resources.read_folder(tmp_path / "site/app")) == set(FILES) - {"data/.env", "unrelated.py"}
    assert not (tmp_path / "site/app/data/.env").exists()

    requests, complaints = [], []
    page.context.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    with serving({"": tmp_path / "site"}, prefix="/a/sub-path/") as url:
        page.goto(url)
        cell = page.locator("webjax-cell:is([state=done], [state=error])")
        cell.wait_for()
        shown = cell.evaluate("(cell) => cell.shadowRoot.textContent")
        assert cell.get_attribute("state") == "done", shown
        assert json.loads(re.search(r'\{"step".*\]\}', shown)[0]) == {
            "step": [-1.5, -3.0, -4.5],
            "word": "crème",
            "device": "webgpu",
            "lazy": 1.7918,
            "signature": ["start", "stop", "num"],
            "loaded from": ["pyc"] * 3,
            "line": ["my app.py", 20],
        }
        cell.locator(".uplot canvas").wait_for()
        assert page.title() == page.locator("h1").inner_text() == TITLE
        assert complaints == []
        assert any(request.endswith("pyodide.asm.js") for request in requests)  # The worker's are among them.
        assert [request for request in requests if not request.startswith((url, "data:"))] == []
    with serving({"x.js": b"window.ran = true"}) as other, pytest.raises(Exception, match="Content Security Policy"):
        page.add_script_tag(url=f"{other}x.js")


def contents(wheel):
    return zipfile.ZipFile(io.BytesIO(wheel)).namelist()


@pytest.mark.parametrize("form", ["bytecode", "asked for source", "no Python 3.14"])
def test_runtime_folder_has_bytecode_where_it_can_and_says_when_not(command, tmp_path, monkeypatch, form):
    if form == "no Python 3.14":
        monkeypatch.setattr(system, "pyodide_python", lambda: None)
    status, notes = command("runtime", "-o", "webjax", *["--source"] * (form == "asked for source"))
    assert status == 0
    assert ("no Python 3.14, so the site has source wheels" in notes) == (form == "no Python 3.14")
    files = resources.read_folder(tmp_path / "webjax")
    manifest = json.loads(files.pop("runtime.json"))
    assert manifest["sizes"] == {name: len(content) for name, content in files.items()}
    assert {"licenses/uplot.txt", "licenses/pyodide.txt", "webjax.js"} <= set(files)
    for archive in (*manifest["wheels"], "pyodide/python_stdlib.zip"):
        names = contents(files[archive])
        endings = {name.rpartition(".")[2] for name in names} & {"py", "pyc"}
        assert endings == ({"pyc"} if form == "bytecode" else {"py"})
        assert not [name for name in names if name.startswith("webjax/cli/")]
    if form != "bytecode":
        assert len(files[manifest["wheels"][-1]]) < 700_000


def test_playground_is_written_with_a_list_of_its_files_and_its_libraries(command, tmp_path):
    assert command("playground", "-o", "site") == (0, "")
    files = resources.read_folder(tmp_path / "site")
    listing = json.loads(files.pop("files.json"))
    assert (listing["live"], listing["files"]) == (False, sorted(files))
    packages = json.loads(files["webjax/runtime.json"])["packages"]
    versions = {"optax": "0.2.9", "equinox": "0.13.8", "flax": "0.12.8", "diffrax": "0.7.2"}
    assert {name: packages[name]["version"] for name in versions} == versions
    for package in packages.values():
        assert contents(files[f"webjax/{package['wheel']}"])
        assert set(package["requires"]) <= set(packages)


@pytest.mark.parametrize(
    ("files", "args", "message"),
    [
        ({}, [], "cannot open 'app.py': No such file"),
        ({"app.py/x": b""}, [], "cannot open 'app.py': Is a directory"),
        ({"app.py": b"x = 1\ndef f(:"}, [], "app.py, line 2: invalid syntax"),
        ({"app.py": b"import lib", "lib.py": b"\n\n)"}, [], "lib.py, line 3: unmatched ')'"),
        ({"app.py": b"x = '\xe9'"}, [], "app.py cannot be read as Python"),
        ({"app.py": b"x\0"}, [], "null bytes"),
        ({"app.py": b""}, ["--data", "gone.csv"], "cannot open 'gone.csv'"),
        ({"app.py": b""}, ["--data", ".."], ".. is outside the script's folder"),
        ({"app.py": b"", "site": b"mine"}, [], "site is not a folder"),
        ({"app.py": b"", "site/index.html": b"mine"}, [], "site holds files that webjax did not write"),
        ({"app.py": b""}, ["-o", "."], ". holds files that webjax did not write"),
        ({"app.py": b"", "site/.webjax-site.json": b"[]"}, [], "is damaged"),
        ({"app.py": b"", "site/.webjax-site.json": b'{"version": 2, "files": {}}'}, [], "from a newer webjax"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(command, tmp_path, files, args, message):
    resources.write_folder(tmp_path, files)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    status, error = command("build", "app.py", "-o", "site", *args)
    assert status == 2
    assert message in error
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_syntax_newer_than_the_hosts_is_built_with_its_imports(tmp_path):
    script = b"from lib import (\n  a,\n  b)\ntype Pair[T] = tuple[T, T]\nif t'{a}':\n    import space.inner\n"
    resources.write_folder(tmp_path, {"app.py": script, "lib.py": b"", "space/inner.py": b"", "space/other.py": b""})
    assert list(App(tmp_path / "app.py").files) == ["app.py", "lib.py", "space/inner.py"]


def test_what_the_app_needs_and_the_site_lacks_is_pointed_out(tmp_path, capsys):
    script = b"import os, jax, flax, optax\nopen('./a.csv'), open('b.csv'), print('hello', '\\0')"
    resources.write_folder(tmp_path, {"app.py": script, "a.csv": b"", "b.csv": b""})
    App(tmp_path / "app.py", [tmp_path / "b.csv"]).report_gaps(["optax"])
    assert capsys.readouterr().err.splitlines() == [
        "webjax: the app imports flax, which is not in the site. Add it with --install.",
        "webjax: the app names a.csv, which is not in the site. Add it with --data.",
    ]


def test_an_earlier_build_is_not_taken_for_data(tmp_path):
    resources.write_folder(tmp_path, {"app.py": b"", "a.csv": b""})
    output.write({"index.html": b"", "app/app.py": b""}, tmp_path / "site")
    assert set(App(tmp_path / "app.py", [tmp_path]).files) == {"app.py", "a.csv"}


def test_linked_data_is_copied_and_a_link_back_up_is_not_followed(tmp_path):
    resources.write_folder(tmp_path, {"project/app.py": b"", "project/data/a": b"a", "elsewhere/b": b"b"})
    (tmp_path / "project/data/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "project/data")
    app = App(tmp_path / "project/app.py", [tmp_path / "project/data"])
    assert app.files == {"app.py": b"", "data/a": b"a", "data/linked/b": b"b"}


def test_rebuild_replaces_its_own_files_and_keeps_the_users(tmp_path):
    (tmp_path / ".git").mkdir()
    output.write({"index.html": b"1", "old/a": b"1", "edited": b"1", "file": b"1", "folder/a": b"1"}, tmp_path)
    resources.write_folder(tmp_path, {"CNAME": b"mine", "edited": b"mine"})
    new = {"index.html": b"2", "file/a": b"2", "folder": b"2"}
    output.write(new, tmp_path)
    assert resources.read_folder(tmp_path) == new | {"CNAME": b"mine", "edited": b"mine"}
    assert (tmp_path / ".git").is_dir()
    assert not (tmp_path / "old").exists()


@pytest.mark.parametrize("name", ["edited", "added", "added/a", "notes", "link/a"])
def test_rebuild_stops_before_it_would_replace_the_users_work(tmp_path, name):
    folder = tmp_path / "site"
    output.write({"index.html": b"1", "edited": b"1"}, folder)
    resources.write_folder(folder, {"edited": b"mine", "added": b"mine", "notes/a": b"mine"})
    (folder / "link").symlink_to(tmp_path)
    before = resources.read_folder(tmp_path)
    with pytest.raises(UsageError, match="something that you added or edited"):
        output.write({"index.html": b"2", name: b"2"}, folder)
    assert resources.read_folder(tmp_path) == before


def test_marker_cannot_name_a_file_outside_its_folder(tmp_path):
    output.write({"a": b"mine"}, tmp_path / "site")
    (tmp_path / "a").write_bytes(b"mine")
    marker = tmp_path / "site" / output.MARKER
    marker.write_text(marker.read_text().replace('"a"', '"../a"'))
    output.write({}, tmp_path / "site")
    assert (tmp_path / "a").read_bytes() == b"mine"


def test_interrupted_build_can_be_repeated(tmp_path, monkeypatch):
    output.write({"a": b"1", "b": b"1"}, tmp_path)
    replace = output._replace
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(output, "_replace", lambda path, content: 1 / 0 if path.name == "b" else replace(path, content))
        output.write({"a": b"2", "b": b"2"}, tmp_path)
    output.write({"a": b"3", "b": b"3"}, tmp_path)
    assert resources.read_folder(tmp_path) == {"a": b"3", "b": b"3"}
