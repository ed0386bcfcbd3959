"""Damaged files get the official library's verdict. WEBJAX_FUZZ=10 runs ten times more."""

import io
import json
import os
import re
import sys
import warnings

import numpy as np
import pytest
import safetensors
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import webjax
from webjax import weights
from webjax.weights import WeightsError

fuzz = settings(
    max_examples=300 * int(os.environ.get("WEBJAX_FUZZ", "1")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
CODES = {"BOOL": "?", "U8": "u1", "I16": "i2", "F16": "f2", "BF16": "V2", "F32": "f4", "I64": "i8", "C64": "c8"}
SHAPES = npst.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)
ODD = st.sampled_from(
    [None, True, -1, 0, 1, 4, 1.0, 2**32, 2**63, 2**64, "", "F32", "f32", [], [0], [0, 0], [1, 2, 3], {}]
)


@pytest.fixture(autouse=True)
def all_bits(monkeypatch):
    monkeypatch.delitem(sys.modules, "jax", raising=False)
    with webjax.enable_x64(True), warnings.catch_warnings(action="ignore"):
        yield


@st.composite
def damaged(draw, content):
    content = bytearray(content)
    for _ in range(draw(st.integers(0, 2))):
        at = draw(st.integers(0, len(content)))
        piece = draw(st.binary(max_size=2) | st.sampled_from([bytes([c]) for c in b'0129-.e ,:"\\[]{}()<>TF\0\xff']))
        content[at : at + draw(st.sampled_from([len(piece)] * 4 + [0, 1, len(content)]))] = piece
    return bytes(content)


@st.composite
def safetensors_files(draw):
    header, size = {}, 0
    for name in draw(st.lists(st.text(max_size=3), max_size=3, unique=True)):
        code, shape = draw(st.sampled_from(sorted(CODES))), draw(SHAPES)
        offsets = [size, size := size + np.zeros(shape, CODES[code]).nbytes]
        header[name] = {"dtype": code, "shape": list(shape), "data_offsets": offsets}
    header = dict(draw(st.permutations(list(header.items()))))
    if draw(st.booleans()):
        header["__metadata__"] = {"format": "pt"}
    stage = draw(st.sampled_from(["fields", "text", "file"]))
    if stage == "fields":
        holder = header
        while holder:
            key = draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
            if isinstance(holder[key], dict | list) and draw(st.integers(0, 3)):
                holder = holder[key]
                continue
            holder.pop(key) if draw(st.integers(0, 4)) == 4 else holder.__setitem__(key, draw(ODD))
            break
    text = json.dumps(header, ensure_ascii=draw(st.booleans())).encode()
    text = draw(damaged(text)) if stage == "text" else text
    file = len(text).to_bytes(8, "little") + text + draw(st.binary(min_size=size, max_size=size))
    return draw(damaged(file)) if stage == "file" else file


@st.composite
def arrays(draw):
    dtype = draw(st.sampled_from(["?", "u1", "<i2", ">i4", "<f2", ">f4", "<f8", ">c8"]))
    return np.asarray(draw(npst.arrays(dtype, SHAPES)), order=draw(st.sampled_from("CF")))


@st.composite
def numpy_files(draw, save):
    save(file := io.BytesIO(), *draw(st.lists(arrays(), min_size=1, max_size=1 if save is np.save else 2)))
    return draw(damaged(file.getvalue()))


def plain(values):
    values = np.asarray(values)
    if values.dtype.kind == "b":
        return "b", values.shape, (values.view(np.uint8) != 0).tobytes()
    native = values if values.dtype.kind == "V" else values.astype(values.dtype.newbyteorder("="))
    return values.dtype.kind, values.shape, native.tobytes()


def compare(file, official, stricter):
    """`stricter` matches the errors that webjax raises on purpose where the official library reads on."""
    try:
        expected = official(file)
    except Exception:
        with pytest.raises(WeightsError):
            weights.load(file)
        return
    try:
        found = weights.load(file)
    except WeightsError as error:
        assert re.search(stricter, str(error))
        return
    found = found if isinstance(found, dict) else {"": found}
    assert {name: plain(x) for name, x in found.items()} == {name: plain(x) for name, x in expected.items()}


def official_safetensors(file):
    def dtype(code):
        return CODES.get(code) or f"{code[0].lower()}{int(code[1:]) // 8}"

    tensors = safetensors.deserialize(file)
    return {name: np.frombuffer(t["data"], dtype(t["dtype"])).reshape(t["shape"]) for name, t in tensors}


def official_numpy(file):
    found = np.load(io.BytesIO(file))
    return {"": found} if isinstance(found, np.ndarray) else dict(found)


@fuzz
@given(safetensors_files())
def test_safetensors(file):
    compare(file, official_safetensors, "appears twice|impossible shape")


@fuzz
@given(numpy_files(np.save))
def test_npy(file):
    compare(file, official_numpy, "too long|Arrays hold booleans|has the shape")


@fuzz
@given(numpy_files(np.savez) | numpy_files(np.savez_compressed))
def test_npz(file):
    # numpy stops reading a member when it has its array, before the sizes and the checksum are compared.
    compare(file, official_numpy, "appears twice|too long|more than the archive can hold|' is empty")
