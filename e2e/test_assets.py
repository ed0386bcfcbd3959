"""A download comes from the user's registry, once, and is used only if it has the pinned hash."""

import base64
import hashlib
import json
import os
import posixpath
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from webjax.cli import assets, packing, resources, site, vendor
from webjax.cli.errors import HostError

REPOSITORY = Path(__file__).parents[1]
PACKAGE = {"package.json": b'{"module": "./lib/main.js"}', "lib/main.js": b"export default 1;", "LICENSE": b"Free."}
ARCHIVE = packing.solid_archive({f"package/{name}": content for name, content in PACKAGE.items()})
PATH = "/npm/@scope/part/-/part-1.2.3.tgz"


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """A registry that the user's npmrc names, with one pinned package in it. The cache is empty."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append((self.path, self.headers["Authorization"]))
            if self.path not in server.files:
                return self.send_error(404)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(server.files[self.path])

    integrity = f"sha512-{base64.b64encode(hashlib.sha512(ARCHIVE).digest()).decode()}"
    monkeypatch.setattr(vendor, "npm_pins", lambda: {"@scope/part": ["1.2.3", integrity]})
    for name in [name for name in os.environ if re.match("npm_config_|.*_proxy$", name.lower())]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WEBJAX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(tmp_path / "npmrc"))
    monkeypatch.setenv("PATH", "")
    monkeypatch.chdir(tmp_path)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.files, server.address = [], {PATH: ARCHIVE}, f"//127.0.0.1:{server.server_port}"
        (tmp_path / "npmrc").write_text(f"registry=http:{server.address}/npm/\n")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def fetch():
    return resources.read_folder(vendor.asset("@scope/part").folder())


def test_package_is_fetched_once_without_npm(registry):
    assert fetch() == fetch() == {"LICENSE": b"Free.", "module.mjs": b"export default 1;"}
    assert registry.requests == [(PATH, None)]


def test_scoped_registry_and_its_token_are_used(registry, tmp_path, monkeypatch):
    lines = [
        f"registry=http:{registry.address}/other",
        f"; @scope:registry=http:{registry.address}/commented",
        f'@scope:registry = "http:{registry.address}/npm" # ours',
        f"{registry.address}/other/:_authToken=wrong",
        f"{registry.address}/npm/:_authToken=${{TOKEN}}",
    ]
    (tmp_path / "npmrc").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    monkeypatch.setenv("TOKEN", "right")
    fetch()
    assert registry.requests == [(PATH, "Bearer right")]


def test_environment_outranks_the_project_which_outranks_the_user(registry, tmp_path, monkeypatch):
    (tmp_path / ".npmrc").write_text(f"registry=http:{registry.address}/project")
    with pytest.raises(HostError, match=r"could not fetch http:.*/project/@scope/part/.*404"):
        fetch()
    monkeypatch.setenv("npm_config_registry", f"http:{registry.address}/npm")
    assert "module.mjs" in fetch()


def test_download_with_another_hash_is_named_and_leaves_nothing(registry, tmp_path):
    registry.files[PATH] = packing.solid_archive({"package/package.json": b"{}"})
    with pytest.raises(HostError, match=r"npm-scope-part-1\.2\.3 has the hash sha512:\w+, but sha512:\w+ is pinned"):
        fetch()
    assert not list((tmp_path / "cache").iterdir())


def test_sites_carry_what_the_type_checker_sees(runtime_files):
    assert (
        assets.PYODIDE.name
        == f"pyodide-{json.loads((REPOSITORY / 'node_modules/pyodide/package.json').read_text())['version']}"
    )
    for name, (version, _) in resources.npm_pins().items():
        folder = REPOSITORY / "node_modules" / name
        assert json.loads((folder / "package.json").read_text())["version"] == version
        assert runtime_files[f"webjax/licenses/{name}.txt"] == (folder / "LICENSE").read_bytes()


def test_every_import_of_the_playground_is_one_of_its_files():
    files = site.live_playground()
    imports = [
        (name, target.decode())
        for name in files
        if name.endswith(".js")
        for target in re.findall(rb"""^(?:import|export) [^;'"]*?from ["'](.+?)["']""", files[name], re.M)
    ]
    assert ("webjax/vendor/@codemirror/view.js", "./state.js") in imports
    for name, target in imports:
        assert target.startswith("."), (name, target)
        assert posixpath.normpath(posixpath.join(posixpath.dirname(name), target)) in files, (name, target)
