"""The header of a .npy file, and the members of a .npz archive. numpy itself parses and prints the header."""

import contextlib
import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator

from numpy.lib import format as numpy_format

from webjax.transfer.streams import FileStream, Stream
from webjax.weights.entries import BFLOAT16, Entry, WeightsError, brief, check_length, checked_shape

MAGIC = b"\x93NUMPY"
_MAX_HEADER_BYTES = 10_000
_MAX_ITEM_BYTES = {"b": 1, "i": 8, "u": 8, "f": 8, "c": 16}
_MAX_DEFLATE_RATIO = 1032


async def read_header(stream: Stream, start: bytes, name: str) -> Entry:
    """`start` is the eight bytes that have been read."""
    file = stream.name
    if start[:6] != MAGIC or start[6:] not in (b"\1\0", b"\2\0", b"\3\0"):
        raise WeightsError(f"{file} is no .npy file of version 1, 2 or 3: it starts with {start!r}.")
    field = await stream.read(2 if start[6] == 1 else 4)
    if (length := int.from_bytes(field, "little")) > _MAX_HEADER_BYTES:
        raise WeightsError(f"{file} claims a header of {length:,} bytes. The limit is {_MAX_HEADER_BYTES:,}.")
    text = await stream.read(length)
    if not field or len(text) < length:
        raise WeightsError(f"{file} is truncated: it ends within its header.")
    parse = numpy_format.read_array_header_1_0 if start[6] == 1 else numpy_format.read_array_header_2_0
    try:
        with warnings.catch_warnings(action="ignore"):
            shape, fortran, dtype = parse(io.BytesIO(field + text))
    except Exception as error:  # The header is Python source, and its parser raises many kinds.
        raise WeightsError(f"{file} has a damaged header: {brief(error)}.") from None
    if dtype.hasobject:
        raise WeightsError(f"{file} holds pickled Python objects. They can run code, so webjax never reads them.")
    if dtype != BFLOAT16 and not 0 < dtype.itemsize <= _MAX_ITEM_BYTES.get(dtype.kind, 0):
        raise WeightsError(f"{file} holds {brief(dtype)}. Arrays hold booleans, or numbers of up to 64 bits.")
    entry = Entry(name, dtype, checked_shape(shape, file), fortran)
    check_length(file, 8 + len(field) + length + entry.nbytes, stream.size)
    return entry


def header_for(entry: Entry) -> bytes:
    text = io.BytesIO()
    numpy_format.write_array_header_1_0(text, {"descr": entry.dtype.str, "fortran_order": False, "shape": entry.shape})
    return text.getvalue()


@contextlib.contextmanager
def _unzipping(file: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError, OverflowError) as error:
        raise WeightsError(f"{file} is a truncated or damaged archive: {brief(error)}.") from None


class _Member(FileStream):
    async def read_some(self, into: memoryview) -> int:
        with _unzipping(self.name):
            return await super().read_some(into)


class Archive:
    """The arrays of a .npz file, by name."""

    def __init__(self, stream: FileStream) -> None:
        self.name = stream.name
        self.members: dict[str, zipfile.ZipInfo] = {}
        with _unzipping(self.name):
            self.zip = zipfile.ZipFile(stream.file)
        if any(name.endswith(".pkl") for name in self.zip.namelist()):
            raise WeightsError(f"{self.name} is a PyTorch pickle. It can run code, so use its safetensors form.")
        for info in self.zip.infolist():
            if info.filename.endswith(("/", ".DS_Store")) or info.filename.startswith("__MACOSX/"):
                continue
            where, name = f"{self.name}: {brief(info.filename)}", info.filename.removesuffix(".npy")
            if self.members.setdefault(name, info) is not info:
                raise WeightsError(f"{where} appears twice.")
            ratio = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: _MAX_DEFLATE_RATIO}.get(info.compress_type)
            if ratio is None:
                raise WeightsError(f"{where} is compressed by method {info.compress_type}, which numpy never uses.")
            if info.file_size > ratio * min(info.compress_size, stream.size or 0):
                raise WeightsError(f"{where} claims {info.file_size:,} bytes, more than the archive can hold.")

    def open(self, name: str) -> Stream:
        info = self.members[name]
        with _unzipping(self.name):
            return _Member(self.zip.open(info), f"{self.name}: {brief(info.filename)}", info.file_size)
