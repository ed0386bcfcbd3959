"""`webjax.install` in Chromium, from the site's wheels and from an index on another origin."""

import pytest

from e2e.page_python import PAGE, PagePython, PythonFailed
from tests.mock_hub import MockHub
from tests.mock_index import make_wheel, publish
from webjax.cli import site
from webjax.cli.server import serving
from webjax.packages import host, pins
from webjax.transfer.waiting import block

WHEELS = [
    *[make_wheel(name, version) for name in ("base", "shared", "spare") for version in ("1.0", "2.0")],
    make_wheel("left", "1.0", "base>=1"),
    make_wheel("left", "2.0", "base>=2"),
    make_wheel("right", "1.0", "base<2", "absent; sys_platform != 'emscripten'"),
    make_wheel("tampered", "1.0", "spare"),
    make_wheel("greedy", "1.0", "spare", files={"numpy/version.py": ""}),
    make_wheel("wide", "1.0", "spare; extra == 'all'", headers="Provides-Extra: all\n"),
]
SITE_WHEELS = [
    make_wheel("own", "1.0", "shared", code="import shared"),
    make_wheel("shared", "1.5"),
    make_wheel("solo", "1"),
]


@pytest.fixture(scope="module")
def hub():
    """It has the pinned wheels as PyPI has them."""
    pinned = block(host.Pip().wheels(list(pins.TESTED.values())), "wheels")
    with MockHub() as hub:
        publish(hub, [(wheel.filename, wheel.content) for wheel in pinned], as_json=True)
        publish(hub, WHEELS)
        hub.files["/files/tampered-1.0-py3-none-any.whl"] += b" "
        yield hub
    assert not [request for request in hub.requests if request[0] == "OPTIONS"], "A header needed a preflight."


@pytest.fixture(scope="module")
def start(module_page, hub, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    for filename, content in SITE_WHEELS:
        (folder / filename).write_bytes(content)

    def start(**options):
        python = PagePython(module_page, device="wasm", **options)
        python(f"import os, webjax; os.environ['WEBJAX_INDEX_URL'] = '{hub.url}/simple'")
        return python

    with serving(site.runtime_files(install=[*map(str, folder.iterdir())]) | {"index.html": PAGE.encode()}) as url:
        module_page.goto(url)
        yield start


@pytest.fixture(scope="module")
def python(start):
    return start()


def test_the_site_comes_before_the_index(python, hub):
    hub.requests.clear()
    assert python("await webjax.install('Solo==1', 'jax', 'numpy'); __import__('solo').VERSION") == "1"
    assert not hub.requests


def test_an_import_of_the_sites_package_keeps_what_was_installed(python):
    python("await webjax.install('shared>1.5')")
    assert python("import own; own.shared.VERSION") == "2.0"


def test_versions_are_resolved_together_and_then_stay(python):
    python("import asyncio; await asyncio.gather(webjax.install('left', 'right'), webjax.install('base'))")
    assert python("import left, base; left.VERSION, base.VERSION") == ["1.0", "1.0"]
    with pytest.raises(PythonFailed, match=r"base 1\.0 is installed, and stays until Python restarts"):
        python("await webjax.install('base>1')")


def test_a_failure_installs_nothing_and_extras_add_to_what_is_there(python, hub):
    listing = "import site; sorted(os.listdir(site.getsitepackages()[0]))"
    before = python(f"await webjax.install('wide'); {listing}")
    for requirements, message in [
        ("'tampered'", "has the SHA-256"),
        ("'greedy'", "would replace numpy/version.py"),
        ("'spare', 'absent'", "no wheel of that"),
        (f"'spare', index_url='{hub.url}/other'", "other has no wheel of that"),
    ]:
        with pytest.raises(PythonFailed, match=f"InstallError: .*{message}"):
            python(f"await webjax.install({requirements})")
        assert python(listing) == before
    assert python("await webjax.install('wide[all]'); import spare; spare.VERSION") == "2.0"


def test_the_libraries_install_and_a_later_start_needs_no_network(python, start, hub):
    python(f"await webjax.install(*{pins.LIBRARIES})")
    python.close()
    hub.online = False
    python = start()
    python.runtime.evaluate("(runtime, names) => runtime.install(...names)", list(pins.LIBRARIES))
    hub.online = True
    versions, restored, with_libyaml = python(f"""
        import importlib.metadata, flax.serialization, optax, yaml
        state = optax.sgd(0.5).update({{"w": webjax.numpy.ones(2)}}, optax.sgd(0.5).init(None))[0]
        restored = flax.serialization.msgpack_restore(flax.serialization.to_bytes(state))["w"].tolist()
        versions = [importlib.metadata.version(name) for name in {pins.LIBRARIES}]
        versions, yaml.safe_load(yaml.dump(restored)), yaml.__with_libyaml__
    """)
    assert (versions, restored, with_libyaml) == (["0.2.9", "0.13.8", "0.12.8", "0.7.2"], [-0.5, -0.5], False)
    with pytest.raises(PythonFailed, match=r"ModuleNotFoundError: webjax left out orbax-checkpoint.*save_tree"):
        python("import orbax.checkpoint")
    python.close()


def test_the_sandbox_installs_without_a_cache(start):
    python = start(sandbox=True)
    assert python("await webjax.install('left', 'own'); import base, own; base.VERSION, own.shared.VERSION") == [
        "2.0",
        "1.5",
    ]
