"""Packs the standard library, numpy and webjax as the archives that a site gives to browsers."""

import hashlib
import io
import zipfile
from typing import Literal

import webjax
from webjax import _packed
from webjax.cli import assets, bytecode, packing, resources, system
from webjax.cli.errors import note
from webjax.cli.resources import Files

Form = Literal["live", "release", "source"]
"""Bytecode that is quick to make again, bytecode from pyodide-build, or none. The first two fall back to the last."""
STDLIB = "python_stdlib.zip"


def archives(form: Form) -> Files:
    """The standard library's zip, numpy's wheel and webjax's, by their file names."""
    python = None if form == "source" else system.pyodide_python()
    if not python and form != "source":
        note("found no Python 3.14, so the site has source wheels, which start slower. WEBJAX_PYTHON names one.")

    def pack(name: str, files: Files, *, compress: bool = True) -> Files:
        if python and form == "release":
            name, files = bytecode.py_compile(name, zipped(files, compress=False), python)
        elif python:
            name, files = name.replace("-py3-", "-cp314-"), bytecode.compiled(files, python)
        return {name: zipped(packing.with_record(files), compress=compress)}

    recipe = f"{form if python else 'source'}-{bytecode.RECIPE}"
    key = f"{assets.PYODIDE.name}-{assets.NUMPY.name}-{recipe}"
    pinned = assets.derived(key, lambda: pack(*stdlib()) | pack(*numpy()))
    name, files = package()
    if python and form == "release":
        return pinned | assets.derived(f"webjax-{digest(files)}-{recipe}", lambda: pack(name, files))
    return pinned | pack(name, files if python else packing.packed(files), compress=form != "live")


def digest(files: Files) -> str:
    """Differs whenever a name or a content does."""
    state = hashlib.sha256()
    for name in sorted(files):
        state.update(b"%s\0%d\0" % (name.encode(), len(files[name])))
        state.update(files[name])
    return state.hexdigest()[:16]


def zipped(files: Files, *, compress: bool = True) -> bytes:
    """An archive that depends on the files' names and contents alone."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED)
    return buffer.getvalue()


def stdlib() -> tuple[str, Files]:
    return STDLIB, resources.read_folder(assets.PYODIDE.folder() / "stdlib")


def numpy() -> tuple[str, Files]:
    name = f"{assets.NUMPY.name}-cp314-cp314-{assets.WHEEL_PLATFORM}.whl"
    return name, resources.read_folder(assets.NUMPY.folder())


def package_files() -> Files:
    """webjax as it is installed here, with every module as a file, by paths in the package."""
    files = resources.read_folder(resources.PACKAGE) | _packed.sources
    return {path: files[path] for path in sorted(files) if not path.endswith(".tar.bz2")}


def package() -> tuple[str, Files]:
    """The wheel for browsers, which have no use for the command line."""
    name = f"webjax-{webjax.__version__}"
    files = {f"webjax/{path}": content for path, content in package_files().items() if not path.startswith("cli/")}
    metadata = {
        "METADATA": f"Metadata-Version: 2.1\nName: webjax\nVersion: {webjax.__version__}\nRequires-Dist: numpy\n",
        "WHEEL": "Wheel-Version: 1.0\nGenerator: webjax\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    files |= {f"{name}.dist-info/{part}": text.encode() for part, text in metadata.items()}
    return f"{name}-py3-none-any.whl", files
