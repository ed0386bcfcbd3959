"""The header of a safetensors file: its length in eight bytes, then JSON. The tensors follow without gaps."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from webjax.transfer.streams import Stream
from webjax.weights.entries import (
    BFLOAT16,
    FLOAT8_E4M3,
    FLOAT8_E5M2,
    Entry,
    WeightsError,
    are_counts,
    brief,
    check_length,
    checked_shape,
)

MAX_HEADER_BYTES = 100_000_000
METADATA = "__metadata__"
_DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype(bool),
    "BF16": BFLOAT16,
    "F8_E4M3": FLOAT8_E4M3,
    "F8_E5M2": FLOAT8_E5M2,
    "C64": np.dtype("<c8"),
    **{f"{kind.upper()}{8 * n}": np.dtype(f"<{kind}{n}") for kind in "iu" for n in (1, 2, 4, 8)},
    **{f"F{8 * n}": np.dtype(f"<f{n}") for n in (2, 4, 8)},
}
_CODES = {dtype: code for code, dtype in _DTYPES.items()}


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        # Encoding raises on half a surrogate pair, which JSON can spell and text cannot hold.
        (key + value if isinstance(value, str) else key).encode()
        if key in found:
            raise ValueError(f"{brief(key)} appears twice")
        found[key] = value
    return found


def _no_constant(word: str) -> NoReturn:
    raise ValueError(f"{word} is no JSON")


def _place(name: str, info: Any, file: str) -> tuple[int, int, Entry]:
    where = f"{file}: tensor {brief(name)}"
    if not isinstance(info, dict) or not {"dtype", "shape", "data_offsets"} <= info.keys():
        raise WeightsError(f"{where} needs a dtype, a shape and data_offsets, and has {brief(info)}.")
    code, offsets = info["dtype"], info["data_offsets"]
    if not isinstance(code, str) or code not in _DTYPES:
        raise WeightsError(f"{where} has the dtype {brief(code)}. webjax reads {', '.join(_DTYPES)}.")
    entry = Entry(name, _DTYPES[code], checked_shape(info["shape"], where))
    if not are_counts(offsets) or len(offsets) != 2:
        raise WeightsError(f"{where} has the data_offsets {brief(offsets)}, not two whole numbers.")
    if offsets[1] - offsets[0] != entry.nbytes:
        raise WeightsError(f"{where} is {code}{list(entry.shape)}, {entry.nbytes:,} bytes, but spans {offsets}.")
    return offsets[0], offsets[1], entry


async def read_header(stream: Stream, start: bytes) -> tuple[list[Entry], dict[str, str]]:
    """The tensors in the file's order, and the metadata. `start` is the eight bytes that have been read."""
    length, file = int.from_bytes(start, "little"), stream.name
    if (
        length > (math.inf if stream.size is None else stream.size - 8)
        or len(text := await stream.read(length)) < length
    ):
        raise WeightsError(f"{file} is truncated: it ends within its header of {length:,} bytes.")
    try:
        header = json.loads(
            text.decode(),
            object_pairs_hook=_unique,
            parse_constant=_no_constant,
            parse_int=lambda digits: -0.0 if digits == "-0" else int(digits),
        )
    except (ValueError, RecursionError) as error:
        raise WeightsError(f"{file} has a damaged header: {error}.") from None
    if not isinstance(header, dict):
        raise WeightsError(f"{file} has a damaged header: {brief(header)} is no JSON object.")
    metadata = header.pop(METADATA, None)
    metadata = {} if metadata is None else metadata
    if not isinstance(metadata, dict) or not all(isinstance(value, str) for value in metadata.values()):
        raise WeightsError(f"{file} has the metadata {brief(metadata)}, which does not map text to text.")
    places = sorted((_place(name, info, file) for name, info in header.items()), key=lambda place: place[:2])
    position = 0
    for begin, end, entry in places:
        if begin != position:
            fault = "leaves a gap" if begin > position else "overlaps another"
            raise WeightsError(f"{file}: tensor {brief(entry.name)} {fault}: it starts at {begin}, not at {position}.")
        position = end
    check_length(file, 8 + length + position, stream.size)
    return [entry for _, _, entry in places], metadata


def header_for(entries: Sequence[Entry], metadata: Mapping[str, str]) -> bytes:
    header: dict[str, Any] = {METADATA: dict(metadata)} if metadata else {}
    position = 0
    for entry in entries:
        if entry.name == METADATA:
            raise ValueError(f"save: safetensors keeps the name {METADATA} for itself.")
        if entry.dtype not in _CODES:
            raise TypeError(f"save: safetensors has no {entry.dtype}, the type of {brief(entry.name)}. Use .npz.")
        offsets = [position, position := position + entry.nbytes]
        header[entry.name] = {"dtype": _CODES[entry.dtype], "shape": entry.shape, "data_offsets": offsets}
    text = json.dumps(header, separators=(",", ":"), ensure_ascii=False).encode()
    text += b" " * (-len(text) % 8)
    if len(text) > MAX_HEADER_BYTES:
        raise ValueError(f"save: the names and metadata take {len(text):,} bytes, more than safetensors allows.")
    return len(text).to_bytes(8, "little") + text
