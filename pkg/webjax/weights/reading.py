"""Tells a file's format from its first bytes, and reads it."""

import contextlib
import json
import tempfile
from collections.abc import Collection
from typing import Any, NamedTuple, NoReturn

from webjax.transfer.streams import CHUNK_BYTES, FileStream, Stream
from webjax.weights import safetensors
from webjax.weights.entries import Entry, WeightsError, brief, some
from webjax.weights.loader import Loader
from webjax.weights.sources import Location, stays_inside

_SPACE = b"\xef\xbb\xbf \t\r\n"


class _Index(NamedTuple):
    name: str
    shards: dict[str, list[str]]
    """The tensors of each file."""


def check_stand_in(name: str, start: bytes) -> None:
    """Refuses what often arrives in place of a file."""
    text = start[:512].lstrip(_SPACE).lower()
    if text.startswith(b"version https://git-lfs"):
        raise WeightsError(f"{name} is a Git LFS pointer, not the file. Run `git lfs pull`, or use its download URL.")
    if text.startswith((b"<!doctype html", b"<html", b"<head", b"<body")) and not name.endswith((".html", ".htm")):
        raise WeightsError(
            f"{name} is an HTML page, such as an error or a login, and not the file. "
            "On Hugging Face, a file's URL has /resolve/ in place of /blob/."
        )


def _refuse(name: str, start: bytes) -> NoReturn:
    if start[8:9] == b"{":
        length = int.from_bytes(start[:8], "little")
        raise WeightsError(
            f"{name} claims a header of {length:,} bytes. The limit is {safetensors.MAX_HEADER_BYTES:,}."
        )
    if start[:1] == b"\x80" and start[1:2] in b"\2\3\4\5":
        raise WeightsError(f"{name} is a pickle. It can run code, so use its safetensors form.")
    raise WeightsError(f"{name} is no safetensors, .npy or .npz file: it starts with {brief(start[:60])}.")


async def _start(stream: Stream) -> bytes:
    if len(start := await stream.read(8)) < 8:
        raise WeightsError(f"{stream.name} is {f'truncated: it has only {len(start)} bytes' if start else 'empty'}.")
    return start


def _is_safetensors(start: bytes) -> bool:
    return int.from_bytes(start, "little") <= safetensors.MAX_HEADER_BYTES


def _is_numpy(start: bytes) -> bool:
    return start.startswith((b"\x93NUMPY", b"PK\3\4", b"PK\5\6"))


async def _expect_end(stream: Stream) -> None:
    if await stream.read(1):
        raise WeightsError(f"{stream.name} is too long: it goes on after the last tensor that its header describes.")


async def _read_index(stream: Stream, start: bytes) -> _Index:
    text, name = start + await stream.read(504), stream.name
    check_stand_in(name, text)
    if not text.lstrip(_SPACE + b"\xff\xfe\0").startswith(b"{") or (text[8:9] == b"{" and not name.endswith("json")):
        _refuse(name, text)
    text += await stream.read(safetensors.MAX_HEADER_BYTES)
    try:
        index = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise WeightsError(f"{name} is neither weights nor a whole JSON index of shards: {error}.") from None
    if not isinstance(index, dict) or not isinstance(index.get("weight_map"), dict):
        raise WeightsError(f"{name} is JSON without a weight_map, so no index of shards: {brief(index)}.")
    shards: dict[str, list[str]] = {}
    for tensor, shard in index["weight_map"].items():
        if not stays_inside(shard):
            raise WeightsError(f"{name} names the shard {brief(shard)}, which is no file inside its folder.")
        shards.setdefault(shard, []).append(tensor)
    return _Index(name, shards)


async def _shard_header(stream: Stream) -> tuple[list[Entry], dict[str, str]]:
    if not _is_safetensors(start := await _start(stream)):
        check_stand_in(stream.name, start := start + await stream.read(504))
        _refuse(stream.name, start)
    return await safetensors.read_header(stream, start)


async def _read_tensors(stream: Stream, entries: list[Entry], loader: Loader) -> dict[str, Any]:
    tensors = {entry.name: await loader.tensor(stream, entry) for entry in entries}
    await _expect_end(stream)
    return tensors


async def _read_shards(location: Location, index: _Index, loader: Loader) -> dict[str, Any]:
    # All headers come first, so that a fault in the last shard shows before gigabytes have been downloaded.
    headers = {shard: await location.beside(shard).read(_shard_header, keep=False) for shard in index.shards}
    for shard, names in index.shards.items():
        if missing := sorted({*names} - {entry.name for entry in headers[shard][0]}):
            raise WeightsError(f"{index.name} puts {some(missing)} in {shard}, which has no such tensor.")
    metadata = {key: value for _, found in headers.values() for key, value in found.items()}
    loader.prepare(index.name, [entry for entries, _ in headers.values() for entry in entries], metadata)
    tensors: dict[str, Any] = {}
    for shard, names in index.shards.items():

        async def read(stream: Stream, expected: Collection[Any] = headers[shard]) -> dict[str, Any]:
            if (header := await _shard_header(stream)) != expected:
                raise WeightsError(f"{stream.name} changed while it was read.")
            return await _read_tensors(stream, header[0], loader)

        # Where two shards hold one name, the index decides.
        found = await location.beside(shard).read(read)
        tensors = found | tensors | {name: found[name] for name in names}
    return tensors


async def _read_numpy(stream: Stream, start: bytes, loader: Loader) -> Any:
    from webjax.weights import npy

    if start.startswith(npy.MAGIC):
        loader.prepare(stream.name, entries := [await npy.read_header(stream, start, "array")], {})
        return (await _read_tensors(stream, entries, loader))["array"]
    with contextlib.ExitStack() as stack:
        if not isinstance(stream, FileStream) or stream.size is None:
            # An archive's directory is at its end. In Pyodide, files are outside Python's heap.
            file = stack.enter_context(tempfile.TemporaryFile())
            file.write(start)
            while piece := await stream.read(CHUNK_BYTES):
                file.write(piece)
            stream = FileStream(file, stream.name, file.tell())
        archive, entries, tensors = npy.Archive(stream), [], dict[str, Any]()
        for name in archive.members:
            with contextlib.closing(archive.open(name)) as member:
                entries.append(await npy.read_header(member, await _start(member), name))
        loader.prepare(stream.name, entries, {})
        for name in archive.members:
            with contextlib.closing(archive.open(name)) as member:
                tensors |= await _read_tensors(
                    member, [await npy.read_header(member, await _start(member), name)], loader
                )
        return tensors


async def read_weights(location: Location, loader: Loader) -> Any:
    async def read(stream: Stream) -> Any:
        if _is_numpy(start := await _start(stream)):
            return await _read_numpy(stream, start, loader)
        if not _is_safetensors(start):
            return await _read_index(stream, start)
        entries, metadata = await safetensors.read_header(stream, start)
        loader.prepare(stream.name, entries, metadata)
        return await _read_tensors(stream, entries, loader)

    found = await location.read(read)
    return await _read_shards(location, found, loader) if isinstance(found, _Index) else found


async def read_metadata(location: Location) -> dict[str, str]:
    async def read(stream: Stream) -> Any:
        if _is_numpy(start := await _start(stream)):
            return {}
        return (
            (await safetensors.read_header(stream, start))[1]
            if _is_safetensors(start)
            else await _read_index(stream, start)
        )

    if not isinstance(found := await location.read(read, keep=False), _Index):
        return found
    return (await location.beside(min(found.shards)).read(_shard_header, keep=False))[1] if found.shards else {}


async def read_bytes(location: Location) -> bytes:
    async def read(stream: Stream) -> bytes:
        check_stand_in(stream.name, start := await stream.read(512))
        return start + await stream.read()

    return await location.read(read)
