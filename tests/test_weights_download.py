"""Downloads on CPython, from a server that misbehaves. e2e/test_weights.py has the browser's side."""

import errno
import json
import sys

import numpy as np
import pytest
import safetensors.numpy

from tests.mock_hub import MockHub, cut
from webjax import display, weights
from webjax.transfer import download, native, streams
from webjax.weights import WeightsError

VALUES = np.arange(500_000, dtype=np.float32)
OLD, NEW = (safetensors.numpy.save({"w": VALUES + shift}) for shift in (0, 1))
PATH = "/a b.safetensors"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    monkeypatch.delitem(sys.modules, "jax", raising=False)
    monkeypatch.setattr(download, "PAUSES", (1e-3,) * len(download.PAUSES))
    monkeypatch.setenv("WEBJAX_CACHE", str(tmp_path))
    with MockHub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        yield hub


def shift_of(source, **options):
    (shift,) = np.unique(np.asarray(weights.load(source, **options)["w"]) - VALUES)
    return shift


def cached(tmp_path):
    return [path for path in tmp_path.rglob("*") if path.is_file()]


def test_names_revisions_and_files(hub):
    hub.add_repository("owner/model", {"model.safetensors": OLD, "config.json": b"{}", "x y/b.safetensors": NEW})
    hub.add_repository("owner/model", {"model.safetensors": NEW}, revision="refs/pr/1")
    assert shift_of("owner/model") == 0
    assert shift_of("owner/model", revision="refs/pr/1") == shift_of("owner/model", filename="x y/b.safetensors") == 1
    assert weights.read("owner/model", "config.json") == b"{}"
    assert shift_of(f"{hub.url}/owner/model/resolve/main/") == 0
    with pytest.raises(FileNotFoundError, match=r"owner/other.* has no model\.safetensors"):
        weights.load("owner/other")
    with pytest.raises(ValueError, match="inside the folder"):
        weights.read("owner/model", "../../x")


def test_a_commit_is_asked_for_once(hub):
    hub.add_repository("owner/model", {"model.safetensors": OLD}, revision="a" * 40)
    assert [shift_of("owner/model", revision="a" * 40) for _ in range(2)] == [0, 0]
    assert len(hub.requests) == 1


def test_shards_load_offline_and_a_bad_last_one_fails_first(hub, tmp_path):
    index = json.dumps({"weight_map": {"w": "1.safetensors", "b": "2.safetensors"}}).encode()
    second = safetensors.numpy.save({"b": VALUES})
    files = {"model.safetensors.index.json": index, "1.safetensors": OLD, "2.safetensors": second[:-1]}
    hub.add_repository("owner/model", files)
    with pytest.raises(WeightsError, match=r"2\.safetensors is truncated"):
        weights.load("owner/model")
    assert sum(path.stat().st_size for path in cached(tmp_path)) < 1000
    hub.add_repository("owner/model", {"2.safetensors": second})
    assert shift_of("owner/model") == 0
    hub.online = False
    assert weights.load("owner/model").keys() == {"w", "b"}


@pytest.mark.parametrize("validator", ["ETag", "Last-Modified", None])
def test_the_cache_notices_a_change_and_works_offline(hub, validator):
    hub.validator = validator
    url = hub.add(PATH, OLD)
    assert shift_of(url) == 0
    hub.add(PATH, OLD, cut(0))  # Only a download would need a second request.
    assert shift_of(url) == 0
    assert len(hub.requests) == (2 if validator else 3)
    assert shift_of(hub.add(PATH, NEW)) == 1
    assert shift_of(hub.add(PATH, OLD, 503)) == 1
    hub.online = False
    assert shift_of(url) == 1
    weights.clear_cache()
    with pytest.raises(ConnectionError, match="Could not download"):
        weights.load(url)


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_resumes(hub, ranges):
    hub.ranges = ranges
    url = hub.add(PATH, OLD, 503, 429, cut(1000), 502, cut(1_200_000))
    assert shift_of(url) == 0
    assert hub.ranges_asked(PATH)[3:] == ["bytes=1000-"] * 2 + [f"bytes={1_201_000 if ranges else 1_200_000}-"]
    hub.online = False
    assert shift_of(url) == 0


def test_a_server_may_send_short_ranges(hub):
    hub.longest_range = 300_000
    assert shift_of(hub.add(PATH, OLD)) == 0
    assert len(hub.requests) == 7


def test_a_silent_connection_is_given_up(hub, monkeypatch):
    monkeypatch.setattr(streams, "STALL_SECONDS", 1)
    assert shift_of(hub.add(PATH, OLD, cut(1_100_000, stall=True))) == 0


@pytest.mark.parametrize("validator", ["ETag", None])
def test_two_versions_are_never_joined(hub, validator):
    hub.validator = validator
    assert shift_of(hub.add(PATH, OLD, cut(1_000_000, then_serve=NEW))) == 1


@pytest.mark.parametrize(
    ("content", "faults", "error", "message"),
    [
        (OLD, [cut(1000)] + [cut(0)] * 9, ConnectionError, "broke off after 1,000 bytes"),
        (OLD, [500] * 9, ConnectionError, "HTTP 500"),
        (OLD, [401], PermissionError, "private, gated"),
        (OLD, [404], FileNotFoundError, "HTTP 404"),
        (b"", [], WeightsError, "is empty"),
        (b"<html>Bad gateway</html>", [], WeightsError, "HTML page"),
        # Only a verdict from the header can come before these stall.
        (OLD[:-4], [cut(200, stall=True)], WeightsError, "truncated"),
        (OLD + b"1234", [cut(200, stall=True)], WeightsError, "too long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failed_download_keeps_nothing(hub, tmp_path, content, faults, error, message):
    with pytest.raises(error, match=message) as caught:
        weights.load(hub.add(PATH, content, *faults) + "?token=secret")
    assert "secret" not in str(caught.value)
    assert not cached(tmp_path)
    assert len(hub.requests) == (5 if len(faults) > 1 else 1 if content else 2)


@pytest.mark.parametrize(("content", "message"), [(OLD[:-4], "truncated"), (OLD + b"1", "too long")], ids=["-", "+"])
def test_a_wrong_length_shows_without_a_content_length(hub, tmp_path, content, message):
    hub.lengths = False
    with pytest.raises(WeightsError, match=message):
        weights.load(hub.add(PATH, content))
    assert not cached(tmp_path)


def test_a_bad_answer_does_not_replace_a_good_copy(hub):
    url = hub.add(PATH, OLD)
    assert shift_of(url) == 0
    with pytest.raises(WeightsError, match="HTML page"):
        weights.read(hub.add(PATH, b"<!doctype html>Accept the terms"))
    hub.online = False
    assert shift_of(url) == 0


def test_a_damaged_copy_is_downloaded_again(hub, tmp_path):
    url = hub.add(PATH, OLD)
    assert shift_of(url) == 0
    (copy,) = cached(tmp_path)
    copy.write_bytes(copy.read_bytes()[:5000])
    assert shift_of(url) == 0
    assert copy.stat().st_size > len(OLD)


def test_npz_loads_from_the_network_and_from_the_cache(hub, tmp_path):
    np.savez_compressed(tmp_path / "a.npz", w=VALUES)
    url = hub.add("/a.npz", tmp_path / "a.npz", cut(5000))
    assert shift_of(url) == 0
    hub.online = False
    assert shift_of(url) == 0


def test_a_full_cache_costs_a_warning(hub, tmp_path, monkeypatch):
    def full(self, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(native.CacheWriter, "write", full)
    with pytest.warns(UserWarning, match="could not be cached.*No space"):
        assert shift_of(hub.add(PATH, OLD)) == 0
    assert not cached(tmp_path)


def test_progress_counts_each_byte_once(hub, monkeypatch):
    events = []

    class Bar:
        update = events.append

        def __init__(self, **options):
            events.append(options)

        def close(self):
            events.append("closed")

    monkeypatch.setattr(display, "progress", Bar)
    weights.load(hub.add(PATH, OLD, cut(1_500_000)))
    assert events[0] == {"total": len(OLD), "label": "a b.safetensors", "unit": "B"}
    assert (sum(events[1:-1]), events[-1]) == (len(OLD), "closed")
