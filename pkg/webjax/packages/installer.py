"""Installs into the running Pyodide: all of a request, or none of it."""

import asyncio
import contextlib
import importlib
import re
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from webjax.packages import pins, provided, site
from webjax.packages.index import Index
from webjax.packages.wheel import InstallError, Wheel, closure, normal

_SIMPLE = re.compile(r"\s*([\w.-]+)\s*(?:==\s*([\w.]+)\s*)?")
_one_at_a_time = asyncio.Lock()


def _site_packages() -> Path:
    return Path(sysconfig.get_path("purelib"))


def _installed() -> dict[str, Path]:
    return {normal(path.name.partition("-")[0]): path for path in _site_packages().glob("*.dist-info")}


def _versions() -> dict[str, str]:
    return {name: path.stem.partition("-")[2] for name, path in _installed().items()} | provided(np.__version__)


def unpack(wheels: Iterable[Wheel], folder: Path) -> None:
    """Never replaces a file, and takes back what it wrote if anything fails."""
    made, kept = list[Path](), provided("")
    try:
        for wheel in wheels:
            for name, content in wheel.files().items():
                path = folder / name
                if path.is_file() and path.read_bytes() == content:
                    continue
                # A site's modules may be there as bytecode alone, and webjax's and numpy's in an archive.
                if path.exists() or name.split("/")[0] in kept or (name.endswith(".py") and Path(f"{path}c").exists()):
                    raise InstallError(f"{wheel.filename} would replace {name}, which another package owns.")
                if not path.parent.exists():
                    for parent in reversed([parent for parent in path.parents if not parent.exists()]):
                        made.append(parent)
                        parent.mkdir()
                made.append(path)
                path.write_bytes(content)
    except BaseException:
        for path in reversed(made):
            with contextlib.suppress(OSError):
                path.rmdir() if path.is_dir() else path.unlink()
        raise
    importlib.invalidate_caches()


async def _without_resolver(requirements: Sequence[str], index: Index) -> list[Wheel] | None:
    """The site's wheels were resolved when it was built, so names and exact versions among them need no resolver."""
    packages, present, names = await site.packages(), _versions(), []
    offered = {name: entry["version"] for name, entry in packages.items()} | present
    for text in requirements:
        match = _SIMPLE.fullmatch(text)
        if not match or (name := normal(match[1])) not in offered or match[2] not in (None, offered[name]):
            return None
        names += [name] * (name not in present)
    needed = closure(names, {name: [*map(normal, entry["requires"])] for name, entry in packages.items()})
    if any(offered[name] != packages[name]["version"] for name in needed):
        return None
    return await index.wheels([site.release(name, packages[name]) for name in needed if name not in present])


async def _with_resolver(requirements: Sequence[str], index: Index) -> list[Wheel]:
    offered = {name: site.release(name, entry) for name, entry in (await site.packages()).items()}
    tools = [offered.get(name, pins.TESTED[name]) for name in pins.TOOLS if name not in _installed()]
    unpack(await index.wheels(tools), _site_packages())
    from packaging import markers, tags

    from webjax.packages import resolver

    def metadata(name: str) -> str:
        return "" if name in provided("") else (_installed()[name] / "METADATA").read_text(errors="replace")

    environment = {key: str(value) for key, value in markers.default_environment().items()}
    platform = resolver.Platform(environment, list(tags.sys_tags()), _versions(), metadata)
    return await resolver.resolve(requirements, platform, index, offered)


async def install(requirements: Sequence[str], index_url: str | None) -> None:
    index = Index(index_url)
    async with _one_at_a_time:
        try:
            wheels = await _without_resolver(requirements, index)
            unpack(await _with_resolver(requirements, index) if wheels is None else wheels, _site_packages())
        except OSError as error:
            raise InstallError(f"Could not install {', '.join(requirements)}. {error}") from None
    if "jax" not in sys.modules:
        from webjax.compat import install_as_jax

        install_as_jax()
