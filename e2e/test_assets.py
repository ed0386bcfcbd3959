"""A download is used only if it has the pinned hash."""

import hashlib
import sys

import pytest

from webjax.cli.assets import Asset
from webjax.cli.errors import HostError


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WEBJAX_CACHE", str(tmp_path))


def part(download):
    sha256 = hashlib.sha256(b"genuine").hexdigest()
    return Asset("part-1", sha256, (sys.executable, "-c", download), lambda file: [("a/b", file.read_bytes())])


def test_asset_is_fetched_once(tmp_path):
    assert (part("open('part.tgz', 'w').write('genuine')").folder() / "a/b").read_bytes() == b"genuine"
    assert part("raise SystemExit('offline')").folder() == tmp_path / "part-1"


@pytest.mark.parametrize(
    ("download", "message"),
    [
        ("open('part.tgz', 'w').write('damaged')", "part.tgz has the SHA-256"),
        ("raise SystemExit('offline')", "offline"),
    ],
)
def test_bad_download_is_named_and_leaves_nothing(tmp_path, download, message):
    with pytest.raises(HostError, match=message):
        part(download).folder()
    assert not list(tmp_path.iterdir())
