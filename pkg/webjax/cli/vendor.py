"""The third-party JavaScript that sites carry. package-lock.json pins each package's version and hash."""

import base64
import functools
import json
import posixpath
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from webjax.cli import assets, npm, resources
from webjax.cli.resources import Files, npm_pins

TOKENIZERS = "@huggingface/tokenizers"
"""The one module that Python imports, through `_webjax_host.importModule`."""
_SPECIFIER = re.compile(rb"""(\b(?:from|import|import\.meta\.resolve)\s*\(?\s*)(["'])([@\w][\w./-]*)\2""")


def asset(name: str) -> assets.Asset:
    """A package as a folder with module.mjs, LICENSE and perhaps style.css."""
    version, integrity = npm_pins()[name]
    algorithm, _, digest = integrity.partition("-")
    return assets.Asset(
        f"npm-{name.lstrip('@').replace('/', '-')}-{version}",
        f"{algorithm}:{base64.b64decode(digest).hex()}",
        functools.partial(npm.download, name, version),
        _unpack,
    )


def _unpack(archive: Path) -> Iterator[tuple[str, bytes]]:
    members = assets.npm_members(archive)
    manifest = json.loads(members["package.json"])
    yield "module.mjs", members[posixpath.normpath(manifest.get("module") or manifest["exports"]["import"])]
    yield "LICENSE", members["LICENSE"]
    yield from (("style.css", content) for name, content in members.items() if name.endswith(".min.css"))


@functools.cache
def files() -> Files:
    """The `vendor/` and `licenses/` parts of the runtime folder."""
    with ThreadPoolExecutor(8) as pool:
        folders = list(pool.map(assets.Asset.folder, map(asset, npm_pins())))
    result = {}
    for name, folder in zip(npm_pins(), folders):
        parts = resources.read_folder(folder)
        result[f"vendor/{name}.js"] = link(f"vendor/{name}.js", parts["module.mjs"], "vendor")
        result[f"licenses/{name}.txt"] = parts["LICENSE"]
        if "style.css" in parts:
            result[f"vendor/{name}.css"] = parts["style.css"]
    return result


def relative(target: str, start: str) -> str:
    """The URL by which the file at `start` imports `target`."""
    path = posixpath.relpath(f"/{target}", f"/{posixpath.dirname(start)}")
    return path if path.startswith("../") else f"./{path}"


def link(path: str, source: bytes, folder: str) -> bytes:
    """The module at `path`, importing from `folder` where it had bare names. Workers know no import maps."""

    def replace(match: re.Match[bytes]) -> bytes:
        name = match[3].decode()
        return (
            b'%s"%s"' % (match[1], relative(f"{folder}/{name}.js", path).encode()) if name in npm_pins() else match[0]
        )

    return _SPECIFIER.sub(replace, source)
