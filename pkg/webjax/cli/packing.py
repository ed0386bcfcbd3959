"""Prepares the files of a wheel: its RECORD, and the archive of internal modules that `webjax._packed` reads.

The wheel's build hook runs this file alone, so it imports only the standard library.
"""

import base64
import bz2
import hashlib
import io
import re
import tarfile

Files = dict[str, bytes]

# These, and private modules anywhere. The modules that people import by name stay files of their own.
_INTERNAL_PACKAGES = "cli|compiler|core|editor|embed|primitives|runtime|transforms"
_INTERNAL = re.compile(rf"webjax/(({_INTERNAL_PACKAGES})/|(.+/)?_(?!_|packed\.py)).*\.py")


def solid_archive(files: Files) -> bytes:
    """A .tar.bz2 that depends on the files' names and contents alone. Every Pyodide has bz2 built in."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for name in sorted(files):
            entry = tarfile.TarInfo(name)
            entry.size = len(files[name])
            tar.addfile(entry, io.BytesIO(files[name]))
    return bz2.compress(buffer.getvalue())


def with_record(files: Files) -> Files:
    """A wheel's files with a RECORD that lists just them. Any other archive's come back as they are."""
    for record in [name for name in files if name.endswith(".dist-info/RECORD")]:
        files = {name: content for name, content in files.items() if name != record}
        digests = {name: base64.urlsafe_b64encode(hashlib.sha256(files[name]).digest()).decode() for name in files}
        lines = [f"{name},sha256={digests[name].rstrip('=')},{len(files[name])}\n" for name in files]
        files[record] = "".join([*lines, f"{record},,\n"]).encode()
    return files


def packed(files: Files) -> Files:
    """The files of a wheel, with the archive in place of the internal modules."""
    internal = {name.removeprefix("webjax/"): files[name] for name in files if _INTERNAL.fullmatch(name)}
    others = {name: content for name, content in files.items() if not _INTERNAL.fullmatch(name)}
    return {"webjax/_packed.tar.bz2": solid_archive(internal)} | others
