"""Loads and saves safetensors, .npy and .npz files, and pytrees in safetensors.

A source is a path, a URL, a Hugging Face name such as "distilbert/distilgpt2", or bytes. In a folder or a repository,
`filename` picks the file, and `revision` a branch, tag or commit. Downloads are cached. Each function has a form that
ends in `_async`, for browsers where Python cannot block. A program that has imported real JAX gets real JAX's arrays.
"""

import os
from collections.abc import Mapping
from typing import Any

from webjax.transfer.waiting import block
from webjax.weights import reading, sources
from webjax.weights.entries import WeightsError
from webjax.weights.loader import Loader
from webjax.weights.sources import Source

_Path = str | os.PathLike[str]
_Metadata = Mapping[str, str] | None


def load(source: Source, *, filename: str | None = None, revision: str = "main", dtype: Any = None) -> Any:
    """A dict of arrays on the default device, or the one array of a .npy file. Floats become `dtype`, if given."""
    return block(load_async(source, filename=filename, revision=revision, dtype=dtype), "webjax.weights.load")


async def load_async(source: Source, *, filename: str | None = None, revision: str = "main", dtype: Any = None) -> Any:
    """The awaitable form of `load`."""
    loader = Loader(dtype)
    return await sources.find(source, filename, revision, lambda location: reading.read_weights(location, loader))


def load_tree(source: Source, like: Any = None, *, filename: str | None = None, revision: str = "main") -> Any:
    """What `save_tree` stored. `like` is a pytree of the same form, needed if that has classes or functions in it."""
    return block(load_tree_async(source, like, filename=filename, revision=revision), "webjax.weights.load_tree")


async def load_tree_async(
    source: Source, like: Any = None, *, filename: str | None = None, revision: str = "main"
) -> Any:
    """The awaitable form of `load_tree`."""
    from webjax.weights.trees import TreeLoader

    loader = TreeLoader(like)
    return loader.unflatten(
        await sources.find(source, filename, revision, lambda location: reading.read_weights(location, loader))
    )


def metadata(source: Source, *, filename: str | None = None, revision: str = "main") -> dict[str, str]:
    """The metadata of a safetensors file. Only its header is read."""
    return block(metadata_async(source, filename=filename, revision=revision), "webjax.weights.metadata")


async def metadata_async(source: Source, *, filename: str | None = None, revision: str = "main") -> dict[str, str]:
    """The awaitable form of `metadata`."""
    return await sources.find(source, filename, revision, reading.read_metadata)


def read(source: Source, filename: str | None = None, *, revision: str = "main") -> bytes:
    """The bytes of any file, such as a model's config.json."""
    return block(read_async(source, filename, revision=revision), "webjax.weights.read")


async def read_async(source: Source, filename: str | None = None, *, revision: str = "main") -> bytes:
    """The awaitable form of `read`."""
    return await sources.find(source, filename, revision, reading.read_bytes)


def save(
    path: _Path, tensors: Any, *, metadata: _Metadata = None, compress: bool = False, shard_bytes: int | None = None
) -> None:
    """Writes a dict of arrays, or one array to a .npy file. If that fails, what was at `path` stays.

    The path's end tells the format. With .safetensors.index.json, shards of up to `shard_bytes` go beside it.
    """
    work = save_async(path, tensors, metadata=metadata, compress=compress, shard_bytes=shard_bytes)
    block(work, "webjax.weights.save")


async def save_async(
    path: _Path, tensors: Any, *, metadata: _Metadata = None, compress: bool = False, shard_bytes: int | None = None
) -> None:
    """The awaitable form of `save`."""
    from webjax.weights.writing import write

    await write(path, tensors, metadata, compress, shard_bytes)


def save_tree(path: _Path, tree: Any, *, metadata: _Metadata = None) -> None:
    """Writes a pytree of arrays, PRNG keys, numbers and strings to a .safetensors file."""
    block(save_tree_async(path, tree, metadata=metadata), "webjax.weights.save_tree")


async def save_tree_async(path: _Path, tree: Any, *, metadata: _Metadata = None) -> None:
    """The awaitable form of `save_tree`."""
    from webjax.weights.trees import flatten

    if not os.fspath(path).lower().endswith(".safetensors"):
        raise ValueError(f"save_tree: {os.fspath(path)!r} must end in .safetensors.")
    tensors, described = flatten(tree, metadata)
    await save_async(path, tensors, metadata=described)


def clear_cache() -> None:
    """Forgets all downloads, packages too."""
    block(clear_cache_async(), "webjax.weights.clear_cache")


async def clear_cache_async() -> None:
    """The awaitable form of `clear_cache`."""
    from webjax.transfer.download import platform

    await platform.forget(None)


__all__ = [
    "WeightsError",
    "clear_cache",
    "clear_cache_async",
    "load",
    "load_async",
    "load_tree",
    "load_tree_async",
    "metadata",
    "metadata_async",
    "read",
    "read_async",
    "save",
    "save_async",
    "save_tree",
    "save_tree_async",
]
