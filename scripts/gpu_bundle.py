"""Packs the node host, the sources, the tests and the benchmarks' peers for a Linux GPU server with no network.

An .xz file may hold several streams, one after another. The runtime is the first and is compressed once; the sources
follow in a second, so a rebuild takes seconds and still unpacks as one ordinary archive.
"""

import hashlib
import io
import lzma
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from webjax.cli import assets, resources, system, vendor

REPOSITORY = Path(__file__).parents[1]
NAME = "webjax-gpu"
MAX_MIB = 60
SOURCES = (
    "pkg",
    "tests",
    "benchmarks",
    "examples",
    "pyproject.toml",
    "package.json",
    "package-lock.json",
    ".cache/oracle",
)
REQUIRED_LIBRARIES = ("libatomic.so.1", "libvulkan.so.1")
# NVIDIA's Vulkan driver starts through these, and a server without a desktop may lack them.
OPTIONAL_LIBRARIES = ("libEGL.so.1", "libGLdispatch.so.0")
# These peers ship a dozen builds of themselves, and the benchmarks load one.
BUILDS = {"@tensorflow": (".node.js",), "onnxruntime-web": ("/ort.jspi.min.mjs", ".jspi.mjs", ".jspi.wasm")}

Files = dict[str, Path]


def files_under(path: Path, name: str) -> Files:
    if path.is_file():
        return {name: path}
    found = (file for file in sorted(path.rglob("*")) if file.is_file() and "__pycache__" not in file.parts)
    return {f"{name}/{file.relative_to(path)}": file for file in found}


def libraries() -> Iterator[tuple[str, Path]]:
    ldconfig = shutil.which("ldconfig") or "/sbin/ldconfig"
    listing = subprocess.run([ldconfig, "-p"], capture_output=True, text=True, check=True).stdout
    for name in REQUIRED_LIBRARIES + OPTIONAL_LIBRARIES:
        if match := re.search(rf"\s{re.escape(name)} \(.*64.*\) => (.+)", listing):
            yield f"runtime/lib/{name}", Path(match[1])
        elif name in REQUIRED_LIBRARIES:
            sys.exit(f"The bundle needs {name}, which is not installed here. `make setup` says how to get it.")


def peers() -> Iterator[tuple[str, Path]]:
    for_sites = tuple(f"node_modules/{name}/" for name in resources.npm_pins())
    command = ["npm", "ls", "--omit=dev", "--all", "--parseable"]
    listing = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=True).stdout
    for package in map(Path, listing.splitlines()[1:]):
        for name, file in files_under(package, str(package.relative_to(REPOSITORY.resolve()))).items():
            wanted = BUILDS.get(package.parent.name) or BUILDS.get(package.name) or ("",)
            if (
                name.endswith((*wanted, "package.json"))
                and not name.endswith((".map", ".ts"))
                and not name.startswith(for_sites)
            ):
                yield name, file


def runtime_files() -> Files:
    files = {"runtime/node": system.node(), **dict(libraries()), **dict(peers())}
    for asset in (*assets.ALL, vendor.asset(vendor.TOKENIZERS)):
        files |= files_under(asset.folder(), f"runtime/cache/{asset.name}")
    return files


def source_files() -> Files:
    files = {"env.sh": REPOSITORY / "scripts" / "gpu_bundle_env.sh"}
    for name in SOURCES:
        files |= files_under(REPOSITORY / name, name)
    return files


def read_stripped(file: Path) -> bytes:
    """The file's content; for Node and Dawn, without the symbols that only a debugger needs."""
    if file.name not in ("node", "dawn.node") or not shutil.which("strip"):
        return file.read_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["strip", "-o", f"{scratch}/stripped", file], check=True)
        return Path(scratch, "stripped").read_bytes()


def tar_entries(files: Files) -> bytes:
    """The files in tar's format, without the mark that ends an archive."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, file in files.items():
            content, status = read_stripped(file), file.stat()
            entry = tarfile.TarInfo(f"{NAME}/{name}")
            entry.size, entry.mode, entry.mtime = len(content), status.st_mode & 0o777, int(status.st_mtime)
            tar.addfile(entry, io.BytesIO(content))
        return buffer.getvalue()


def compressed_runtime() -> bytes:
    files = runtime_files()
    digest = hashlib.sha256()
    for name, file in files.items():
        digest.update(name.encode() + hashlib.sha256(file.read_bytes()).digest())
    cached = assets.cache_folder() / "gpu-bundle" / f"{digest.hexdigest()}.xz"
    if not cached.is_file():
        print("Compressing the runtime. This takes a few minutes, once.", flush=True)
        filters = [{"id": lzma.FILTER_X86}, {"id": lzma.FILTER_LZMA2, "preset": 6, "dict_size": 32 << 20}]
        cached.parent.mkdir(parents=True, exist_ok=True)
        partial = cached.with_suffix(".partial")
        partial.write_bytes(lzma.compress(tar_entries(files), filters=filters))
        partial.replace(cached)
    return cached.read_bytes()


def main() -> None:
    if sys.platform != "linux":
        sys.exit("The bundle holds this computer's own Node and libraries, so it must be built on Linux.")
    end_of_archive = bytes(2 * tarfile.BLOCKSIZE)
    bundle = compressed_runtime() + lzma.compress(tar_entries(source_files()) + end_of_archive, preset=3)
    mib = len(bundle) / (1 << 20)
    if mib >= MAX_MIB:
        sys.exit(f"The bundle would be {mib:.1f} MiB, and the limit is {MAX_MIB}. Look for large files in {SOURCES}.")
    target = REPOSITORY / "dist" / f"{NAME}.tar.xz"
    target.parent.mkdir(exist_ok=True)
    target.write_bytes(bundle)
    print(f"{target.relative_to(REPOSITORY)}: {mib:.1f} MiB")


if __name__ == "__main__":
    main()
