"""Writes files under temporary names, and renames them once all are whole."""

import contextlib
import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from webjax.weights import arrays, safetensors
from webjax.weights.entries import Entry, brief

_INDEX = ".safetensors.index.json"
Tensors = list[tuple[Entry, Any]]


@contextlib.contextmanager
def _all_or_nothing() -> Iterator[Callable[[Path], IO[bytes]]]:
    written: dict[Path, Path] = {}

    def create(path: Path) -> IO[bytes]:
        path = Path(os.path.realpath(path))
        if path.is_dir():
            raise IsADirectoryError(f"save: {path} is a folder.")
        path.parent.mkdir(parents=True, exist_ok=True)
        written[path] = path.with_name(f".{os.urandom(8).hex()}.part")
        return written[path].open("xb")

    try:
        yield create
        for path, temporary in written.items():
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, temporary)
        for path, temporary in written.items():
            os.replace(temporary, path)
    finally:
        for temporary in written.values():
            temporary.unlink(missing_ok=True)


async def _write_safetensors(file: IO[bytes], tensors: Tensors, metadata: Mapping[str, str]) -> None:
    # The widest types go first, which aligns every tensor for readers that map the file.
    tensors = sorted(tensors, key=lambda pair: -pair[0].dtype.itemsize)
    with file:
        header, size = (
            safetensors.header_for([entry for entry, _ in tensors], metadata),
            sum(e.nbytes for e, _ in tensors),
        )
        file.truncate(len(header) + size)  # Pyodide would copy a growing file again and again.
        file.write(header)
        for _, x in tensors:
            file.write(await arrays.bytes_of(x))


async def _write_npy(file: IO[bytes], entry: Entry, x: Any) -> None:
    from webjax.weights import npy

    with file:
        file.write(npy.header_for(entry))
        file.write(await arrays.bytes_of(x))


async def _write_npz(file: IO[bytes], tensors: Tensors, compress: bool) -> None:
    import zipfile

    with file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED) as archive:
        for entry, x in tensors:
            if "\0" in entry.name:
                raise ValueError(f"save: a name in a .npz file cannot hold a null character, as {entry.name!r} does.")
            await _write_npy(archive.open(f"{entry.name}.npy", "w", force_zip64=True), entry, x)


def _split(tensors: Tensors, shard_bytes: int) -> list[Tensors]:
    shards: list[Tensors] = []
    room = 0
    for pair in tensors:
        if not shards or pair[0].nbytes > room:
            shards.append([])
            room = shard_bytes
        shards[-1].append(pair)
        room -= pair[0].nbytes
    return shards


async def write(
    path: str | os.PathLike[str],
    tensors: Any,
    metadata: Mapping[str, str] | None = None,
    compress: bool = False,
    shard_bytes: int | None = None,
) -> None:
    path, metadata = Path(path).expanduser(), metadata or {}
    kind = next((end for end in (".safetensors", _INDEX, ".npz", ".npy") if path.name.lower().endswith(end)), None)
    if kind is None:
        raise ValueError(f"save: {path.name!r} must end in .safetensors, {_INDEX}, .npz or .npy, to tell the format.")
    for option, given, kinds in (
        ("metadata", metadata, (".safetensors", _INDEX)),
        ("compress", compress, (".npz",)),
        ("shard_bytes", shard_bytes is not None, (_INDEX,)),
    ):
        if given and kind not in kinds:
            raise ValueError(f"save: {option} needs a path that ends in {kinds[0]}, not {path.name!r}.")
    if not all(isinstance(text, str) for pair in metadata.items() for text in pair):
        raise TypeError(f"save: metadata maps str to str, and {brief(metadata)} does not.")
    if shard_bytes is not None and shard_bytes <= 0:
        raise ValueError(f"save: shard_bytes must be positive, not {shard_bytes}.")
    if kind == ".npy":
        if isinstance(tensors, Mapping):
            raise TypeError("save: a .npy file holds one array. For a dict, use .npz or .safetensors.")
        tensors = {"array": tensors}
    if not isinstance(tensors, Mapping) or not all(isinstance(name, str) for name in tensors):
        raise TypeError(f"save: a {kind} file holds a dict from str to arrays. For other pytrees, use save_tree.")
    described = [arrays.describe(name, x) for name, x in tensors.items()]
    with _all_or_nothing() as create:
        if kind == ".npy":
            await _write_npy(create(path), *described[0])
        elif kind == ".npz":
            await _write_npz(create(path), described, compress)
        elif kind == ".safetensors":
            await _write_safetensors(create(path), described, metadata)
        else:
            shards, weight_map = _split(described, shard_bytes or 1 << 30), dict[str, str]()
            for number, shard in enumerate(shards, 1):
                name = f"{path.name[: -len(_INDEX)]}-{number:05}-of-{len(shards):05}.safetensors"
                await _write_safetensors(create(path.with_name(name)), shard, metadata)
                weight_map |= {entry.name: name for entry, _ in shard}
            index = {"metadata": {"total_size": sum(entry.nbytes for entry, _ in described)}, "weight_map": weight_map}
            with create(path) as file:
                file.write(json.dumps(index, indent=2).encode())
