"""Packs the standard library, numpy and webjax as the archives that a site gives to browsers."""

import base64
import hashlib
import io
import zipfile

import webjax
from webjax.cli import assets, resources
from webjax.cli.resources import Files

STDLIB = "python_stdlib.zip"


def zipped(files: Files, *, compress: bool = True) -> bytes:
    """An archive that depends on the files' names and contents alone."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED)
    return buffer.getvalue()


def with_record(files: Files) -> Files:
    """A wheel's files with a RECORD that lists just them. Any other archive's come back as they are."""
    for record in [name for name in files if name.endswith(".dist-info/RECORD")]:
        files = {name: content for name, content in files.items() if name != record}
        digests = {name: base64.urlsafe_b64encode(hashlib.sha256(files[name]).digest()).decode() for name in files}
        lines = [f"{name},sha256={digests[name].rstrip('=')},{len(files[name])}\n" for name in files]
        files[record] = "".join([*lines, f"{record},,\n"]).encode()
    return files


def stdlib() -> tuple[str, Files]:
    return STDLIB, resources.read_folder(assets.PYODIDE.folder() / "stdlib")


def numpy() -> tuple[str, Files]:
    name = f"{assets.NUMPY.name}-cp314-cp314-{assets.WHEEL_PLATFORM}.whl"
    return name, resources.read_folder(assets.NUMPY.folder())


def package() -> tuple[str, Files]:
    """webjax as it is installed here, without the command line."""
    name, sources = f"webjax-{webjax.__version__}", resources.read_folder(resources.PACKAGE)
    files = {f"webjax/{path}": content for path, content in sources.items() if not path.startswith("cli/")}
    metadata = {
        "METADATA": f"Metadata-Version: 2.1\nName: webjax\nVersion: {webjax.__version__}\nRequires-Dist: numpy\n",
        "WHEEL": "Wheel-Version: 1.0\nGenerator: webjax\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    files |= {f"{name}.dist-info/{part}": text.encode() for part, text in metadata.items()}
    return f"{name}-py3-none-any.whl", files
