"""The resolver, against a local index. e2e/test_install.py installs in a browser."""

import hashlib
import importlib.metadata
import os

import pytest

import webjax
from tests.mock_hub import MockHub
from tests.mock_index import make_wheel, publish
from webjax.packages import InstallError, host, installer, pins
from webjax.packages.index import Index
from webjax.packages.wheel import Wheel
from webjax.transfer import download
from webjax.transfer.waiting import block

LINUX, WASM = "cp314-cp314-manylinux_2_28_x86_64", f"cp314-cp314-{host.assets.WHEEL_PLATFORM}"
WHEELS = [
    *[make_wheel("base", version) for version in ("1.0", "1.9", "1.10", "2.0", "2.1", "2.2", "3.0rc1")],
    make_wheel("left", "1.0", "base>=1"),
    make_wheel("left", "2.0", "base>=2"),
    make_wheel("right", "1.0", "Base<2"),
    make_wheel("modern", "1.0", "jax[cpu]>=0.4", "jaxlib", "numpy>=2"),
    make_wheel("modern", "2.0", "jax>=0.11"),
    make_wheel(
        "marked",
        "1.0",
        "base; sys_platform == 'emscripten' and python_version >= '3.14'",
        "absent; sys_platform == 'linux'",
        "right; extra == 'more-things'",
        "native; extra == 'fast'",
        headers="Provides-Extra: more-things\nProvides-Extra: fast\n",
    ),
    make_wheel("native", "1.0", tag=LINUX),
    make_wheel("ported", "1.0", tag=LINUX),
    make_wheel("ported", "1.0", tag=WASM),
    make_wheel("ported", "1.0"),
    make_wheel("markupsafe", "3.0", tag="cp314-cp314-macosx_11_0_arm64", files={"markupsafe/_speedups.so": b"\0"}),
    make_wheel("declares", "1.0", "native", "tensorstore", files={"declares/io.py": "import native"}),
    make_wheel("imports", "1.0"),
    make_wheel("imports", "2.0", "native", code="from .io import x", files={"imports/io.py": "from native.a import x"}),
    make_wheel("ring-a", "1.0", "ring_b"),
    make_wheel("ring-b", "1.0", "ring.a"),
    make_wheel("linked", "1.0", "base @ http://127.0.0.1:1/base-1.0-py3-none-any.whl"),
    make_wheel("escapes", "1.0", files={"../outside.py": ""}),
    ("broken-1.0-py3-none-any.whl", b"<html>Not found</html>"),
    ("renamed-1.0-py3-none-any.whl", make_wheel("base", "1.0")[1]),
    make_wheel("optax", "0.2.9"),
]
OPTIONS = {"yanked": ["base-2.1-py3-none-any.whl"], "python": {"base-2.2-py3-none-any.whl": "<3.14"}}


@pytest.fixture
def hub(monkeypatch, tmp_path):
    monkeypatch.setattr(download, "PAUSES", (1e-3,))
    monkeypatch.setenv("WEBJAX_CACHE", str(tmp_path))
    with MockHub() as hub:
        monkeypatch.setenv("WEBJAX_INDEX_URL", publish(hub, WHEELS, **OPTIONS))
        yield hub


def chosen(wheels):
    return " ".join(f"{wheel.name}={wheel.version}" for wheel in wheels)


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize(
    ("requirements", "expected"),
    [
        (["base"], "base=2.0"),
        ([" Base < 2 "], "base=1.10"),
        (["base==2.1"], "base=2.1"),
        (["base>=3.0rc1"], "base=3.0rc1"),
        (["left"], "base=2.0 left=2.0"),
        (["left", "right"], "base=1.10 left=1.0 right=1.0"),
        (["modern", "numpy", "jax==0.10.2"], "modern=1.0"),
        (["marked", "absent; os_name == 'nt'"], "base=2.0 marked=1.0"),
        (["marked[More_Things]"], "base=1.10 marked=1.0 right=1.0"),
        (["ring-a"], "ring-a=1.0 ring-b=1.0"),
    ],
)
def test_versions_markers_and_extras(hub, requirements, expected, as_json):
    publish(hub, WHEELS, as_json=as_json, **OPTIONS)
    assert chosen(host.resolve(requirements, Index())) == expected


def test_a_wheel_for_pyodide_is_best_and_a_pure_form_loses_its_binaries(hub):
    markupsafe, ported = host.resolve(["ported", "markupsafe"], Index())
    assert ported.filename == f"ported-1.0-{WASM}.whl"
    assert markupsafe.filename == "markupsafe-3.0-py3-none-any.whl"
    assert [name for name in markupsafe.files() if "-info/" not in name] == ["markupsafe/__init__.py"]


def test_a_compiled_dependency_that_is_not_imported_gives_way_to_a_notice(hub):
    declares, native, tensorstore = host.resolve(["declares"], Index())
    assert declares.requires == (native.name, tensorstore.name)
    with pytest.raises(ModuleNotFoundError, match="left out native, because it needs compiled code"):
        exec(native.files()["native.py"])


@pytest.mark.parametrize(
    ("requirements", "message"),
    [
        (["left==2.0", "right"], "left 2.0 needs base>=2 and right 1.0 needs Base<2"),
        (["modern==2.0"], "needs jax>=0.11, but webjax stands for jax 0.10.2"),
        (["base==7"], "the versions for Pyodide are 3.0rc1, 2.1, 2.0"),
        (["absent"], "no wheel of that for Pyodide"),
        (["native"], "no wheel of that for Pyodide"),
        (["marked[fast]"], "marked 1.0 needs native"),
        (["imports"], "imports 2.0: it imports native"),
        (["marked[other]"], "no extra 'other'. It has: more-things, fast"),
        (["linked"], "ask for it too"),
        (["escapes"], "outside site-packages"),
        (["broken"], "no sound wheel"),
        (["renamed"], "says that it is 'base'"),
        (["optax"], "has the SHA-256|does not have absl"),
        (["base=1"], "no requirement such as"),
        (["--index-url=x"], "no requirement such as"),
        (["absent-1.0-py3-none-any.whl"], "No such file"),
    ],
)
def test_what_cannot_be_installed_says_why(hub, requirements, message):
    with pytest.raises(InstallError, match=message):
        host.resolve(requirements, Index())


def test_hashes_are_checked_and_wheels_are_cached(hub, tmp_path):
    path = "/files/base-2.0-py3-none-any.whl"
    good, hub.files[path] = hub.files[path], make_wheel("base", "2.0", code="changed = True")[1]
    with pytest.raises(InstallError, match=f"but {hashlib.sha256(good).hexdigest()} was expected"):
        host.resolve(["base"], Index())
    hub.files[path] = good
    assert host.resolve(["base"], Index())[0].content == good
    hub.online = False
    assert host.resolve(["base"], Index())[0].content == good
    with pytest.raises(InstallError, match="Could not download"):
        host.resolve(["left"], Index())


def test_a_tested_version_has_to_match_its_pin(hub):
    publish(hub, [make_wheel("mdurl", "0.1.2"), make_wheel("mdurl", "9.0")])
    with pytest.raises(InstallError, match=pins.TESTED["mdurl"].sha256):
        host.resolve(["mdurl"], Index())
    assert chosen(host.resolve(["mdurl>1"], Index())) == "mdurl=9.0"


def test_wheels_by_path_and_by_url(hub, tmp_path):
    filename, content = make_wheel("base", "2.5")
    (tmp_path / filename).write_bytes(content)
    url = f"{hub.add(f'/{filename}', content)}#sha256={hashlib.sha256(content).hexdigest()}"
    for text in (str(tmp_path / filename), url, f"base @ {url}"):
        assert chosen(host.resolve(["left", text], Index())) == "base=2.5 left=2.0"
    with pytest.raises(InstallError, match="was expected"):
        host.resolve([url + "0"], Index())


def test_pip_serves_the_command_line(hub, monkeypatch):
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
    assert [wheel.filename for wheel in host.resolve(["markupsafe"])] == ["markupsafe-3.0-py3-none-any.whl"]
    with pytest.raises(InstallError, match="no wheel of that"):
        host.resolve(["native"])


def test_bare_names_give_the_versions_that_the_tests_use():
    wheels = {wheel.name: wheel for wheel in host.resolve(pins.LIBRARIES)}
    assert {name: wheels[name].version for name in pins.LIBRARIES} == {
        name: importlib.metadata.version(name) for name in pins.LIBRARIES
    }
    notices = {f"webjax-without-{name}" for name in pins.LEFT_OUT}
    assert wheels.keys() == pins.TESTED.keys() - set(pins.TOOLS) | notices
    for name in wheels.keys() - notices:
        assert set(wheels[name].requires) - notices == set(pins.NEEDS[name])


def test_unpacking_is_all_or_nothing(tmp_path):
    def wheel(name, **options):
        return Wheel(name, "1", *make_wheel(name, "1", **options))

    installer.unpack([wheel("first")], tmp_path)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    with pytest.raises(InstallError, match=r"would replace first/__init__\.py"):
        installer.unpack([wheel("second"), wheel("third", files={"first/__init__.py": "other"})], tmp_path)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_outside_a_browser_install_only_checks():
    block(webjax.install("optax>=0.2", "absent; os_name == 'none'"), "install")
    with pytest.raises(InstallError, match=r"pip install 'optax<0\.1'"):
        block(webjax.install("optax<0.1"), "install")
