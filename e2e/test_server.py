"""The server listens on loopback, and gives out only what it was given."""

import http.client
import json
import re
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest

from webjax.cli import playground, resources, server
from webjax.cli.server import serving


def get(url, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A served folder, beside a file and a folder that are not served."""
    outer = tmp_path_factory.mktemp("outer")
    files = {"site/a b é.txt": b"ours", "site/sub/x.txt": b"ours", "secret.txt": b"secret", "site-2/y.txt": b"secret"}
    resources.write_folder(outer, files)
    for name, target in {"in": "sub/x.txt", "out": "../secret.txt", "up": "..", "twin": "../site-2"}.items():
        (outer / "site" / name).symlink_to(target)
    (outer / "site" / "loop").symlink_to("loop")
    with serving({"": outer / "site", "again/": outer / "site"}) as url:
        yield url, outer


@pytest.mark.parametrize("path", ["/a%20b%20%C3%A9.txt", "/sub/x.txt?v=1", "/in", "/again/sub/x.txt"])
def test_files_of_the_folder_are_served(site, path):
    assert get(site[0], path) == (200, b"ours")


@pytest.mark.parametrize("start", ["/", "/again/"])
@pytest.mark.parametrize(
    "path",
    [
        *("../secret.txt", "sub/../../secret.txt", "./../secret.txt", "../", "../site-2/y.txt"),
        *("%2e%2e/secret.txt", "%2E%2E%2Fsecret.txt", "%252e%252e/secret.txt", "%c0%ae%c0%ae/secret.txt"),
        *("..\\secret.txt", "..%5csecret.txt", "sub\\..\\..\\secret.txt"),
        *("out", "up/secret.txt", "up/", "twin/y.txt", "loop"),
        *("{outer}/secret.txt", "%2f{outer}/secret.txt", "sub/x.txt%00", "%ff"),
    ],
)
def test_nothing_outside_the_folder_is_served(site, start, path):
    url, outer = site
    assert get(url, start + path.format(outer=outer))[0] == 404


def test_another_sites_name_for_this_computer_is_refused(site):
    assert get(site[0], "/in", Host="elsewhere.invalid")[0] == 403


def test_server_listens_on_loopback_only():
    with server._Server({}, 0, "/", False, False) as listening:
        assert listening.socket.getsockname()[0] == "127.0.0.1"


def test_playground_command_serves_its_site_alone_and_names_a_port_in_use(start_webjax, webjax, tmp_path):
    (tmp_path / "notes.txt").write_text("in the working folder")
    url = re.search(r"http://127\.0\.0\.1:\d+/", start_webjax("playground", "--port", "0").stdout.readline())[0]
    assert get(url, "/examples/mnist.py") == (200, resources.folder("examples")["mnist.py"])
    for path in ("/notes.txt", "/Makefile", "/examples/../Makefile", "/examples/"):
        assert get(url, path)[0] == 404, path
    result = webjax("playground", "--port", str(urlsplit(url).port))
    assert result.returncode == 1
    assert result.stderr.startswith(f"webjax: cannot listen on port {urlsplit(url).port}: ")


def test_an_edit_shows_on_the_next_visit(tmp_path, monkeypatch):
    resources.npm_pins()
    for name in ("web", "playground", "examples"):
        resources.write_folder(tmp_path / name, resources.folder(name))
    monkeypatch.setattr(resources, "_REPOSITORY", tmp_path)
    with serving(playground._LiveSite()) as url:
        before = json.load(urlopen(f"{url}files.json"))["build"]
        (tmp_path / "web" / "new.js").write_text('import uPlot from "uplot";')
        assert json.load(urlopen(f"{url}files.json"))["build"] != before
        assert get(url, "/webjax/new.js") == (200, b'import uPlot from "./vendor/uplot.js";')
