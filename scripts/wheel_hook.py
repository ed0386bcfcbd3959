"""Hatch's build hook: adds the files that sites are made from to the wheel, and packs it tightly."""

import json
import runpy
import struct
import zipfile
import zlib
from pathlib import Path
from typing import Any

import zopfli.zlib
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

Files = dict[str, bytes]


def site_sources(root: Path) -> Files:
    """What webjax.cli.resources reads in a checkout. It is run alone, since a build has no numpy to import webjax."""
    resources = runpy.run_path(str(root / "pkg/webjax/cli/resources.py"))
    folders = ("web", "playground", "examples")
    files = {f"{top}/{name}": content for top in folders for name, content in resources["folder"](top).items()}
    files = {name: content for name, content in files.items() if not name.endswith("/mnist_5k.npz")}
    return files | {resources["PINS"]: json.dumps(resources["npm_pins"]()).encode()}


def tight_zip(files: Files) -> bytes:
    """An ordinary zip, deflated by Zopfli. `zipfile` takes no data that is already compressed."""
    body, directory = bytearray(), bytearray()
    for name, content in files.items():
        deflated = zopfli.zlib.compress(content, numiterations=10, blocksplitting=False)[2:-4]
        method, data = (zipfile.ZIP_DEFLATED, deflated) if len(deflated) < len(content) else (0, content)
        path, utf8_flag, date = name.encode(), 1 << 11, (2020 - 1980) << 9 | 2 << 5 | 2
        sizes = (zlib.crc32(content), len(data), len(content), len(path), 0)
        header = struct.pack("<5H3I2H", 20, utf8_flag, method, 0, date, *sizes)
        directory += b"PK\1\2\x14\3" + header + struct.pack("<3H2I", 0, 0, 0, 0o100644 << 16, len(body)) + path
        body += b"PK\3\4" + header + path + data
    end = b"PK\5\6" + struct.pack("<4H2IH", 0, 0, len(files), len(files), len(directory), len(body), 0)
    return bytes(body + directory + end)


class WheelHook(BuildHookInterface):
    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if version == "editable":  # It reads the checkout.
            return
        packing = runpy.run_path(f"{self.root}/pkg/webjax/cli/packing.py")
        with zipfile.ZipFile(artifact_path) as wheel:
            files = {name: wheel.read(name) for name in wheel.namelist()}
        files = {"webjax/cli/resources.tar.bz2": packing["solid_archive"](site_sources(Path(self.root)))} | files
        Path(artifact_path).write_bytes(tight_zip(packing["with_record"](packing["packed"](files))))
