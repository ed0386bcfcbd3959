"""Judges what a subject gave against what real JAX gave."""

from __future__ import annotations

import base64
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

Record = dict[str, Any]

# (rtol, atol). The 16-bit types get about two units in the last place.
TOLERANCES = {
    "bfloat16": (1.6e-2, 8e-3),
    "float16": (2e-3, 1e-3),
    "float32": (1e-5, 2e-6),
    "complex64": (1e-5, 2e-6),
    "float64": (1e-12, 2e-13),
    "complex128": (1e-12, 2e-13),
}
LARGEST_SCALE = 100.0
SMALLEST_NORMAL = float(np.finfo(np.float32).tiny)
WIDE_DTYPES = ("float64", "int64", "uint64", "complex128")


def decode(node: Record) -> np.ndarray:
    return np.frombuffer(base64.b64decode(node["data"]), node["storage"]).reshape(node["shape"])


def result_difference(expected: Record, actual: Record, tolerance: Sequence[float | None] | None = None) -> str | None:
    """The first difference between two encoded results, or None."""
    if "raised" in actual:
        return str(actual["traceback"])
    # A container's record lists its children, so results of different lengths differ before either ends.
    for want, got in zip(expected["nodes"], actual["nodes"], strict=True):
        same_dtype = want.get("dtype") == got.get("dtype") or (want.get("default_int") and got.get("default_int"))
        if want["what"] != got["what"] or want.get("shape") != got.get("shape") or not same_dtype:
            return f"{want['path']}: expected {_summary(want)}, got {_summary(got)}"
        if "data" in want and (difference := _value_difference(want, got, tolerance)):
            return difference
    return None


def error_difference(expected_class: str, actual: Record, match: str | None) -> str | None:
    if "raised" not in actual:
        return f"expected {expected_class}, but nothing was raised"
    if expected_class not in actual["raised"]:
        return f"expected {expected_class}, got\n{actual['traceback']}"
    if match is not None and not re.search(match, actual["message"]):
        return f"the message does not match {match!r}: {actual['message']}"
    return None


def refuses_64_bits(actual: Record, device: str) -> bool:
    """Whether an outcome is an error that names the device and the 64-bit type."""
    message = actual.get("message", "").lower()
    return device in message and any(word in message for word in (*WIDE_DTYPES, "64-bit"))


def holds_64_bits(expected: Record) -> bool:
    return any("Array" in node["what"] and node.get("dtype") in WIDE_DTYPES for node in expected.get("nodes", ()))


def _summary(node: Record) -> str:
    return f"{node['what']} {node['dtype']}{node['shape']}" if "dtype" in node else str(node["what"])


def _value_difference(expected: Record, actual: Record, tolerance: Sequence[float | None] | None) -> str | None:
    want, got = decode(expected), decode(actual)
    bounds = ""
    if want.dtype.kind in "fc":
        defaults = TOLERANCES.get(expected["dtype"], (0.0, 0.0))
        rtol, atol = (d if t is None else t for d, t in zip(defaults, tolerance or (None, None), strict=True))
        wrong = ~_close(want, got, rtol, atol)
        bounds = f" (rtol {rtol:g}, atol {atol:g})"
    else:
        wrong = want != got
    if not wrong.any():
        return None
    index = tuple(int(i) for i in np.argwhere(wrong)[0])
    where = f"{expected['path']}{f' at {list(index)}' if index else ''}"
    return f"{where}: expected {want[index]!s}, got {got[index]!s}; {wrong.sum()} of {want.size} differ{bounds}"


def _close(want: np.ndarray, got: np.ndarray, rtol: float, atol: float) -> np.ndarray:
    # Devices may flush float32 subnormals, as XLA does.
    flushed = SMALLEST_NORMAL if rtol and want.dtype.name in ("float32", "complex64") else 0.0
    with np.errstate(all="ignore"):
        want, got = want.astype(np.complex128), got.astype(np.complex128)
        finite = np.isfinite(want)
        # A sum that cancels keeps the rounding error of its terms, for which its neighbours' size stands in.
        scale = np.clip(np.median(np.abs(want[finite])), 1.0, LARGEST_SCALE) if finite.any() else 1.0
        close = np.ones(want.shape, bool)
        for want_part, got_part in ((want.real, got.real), (want.imag, got.imag)):
            allowed = rtol * np.abs(np.where(finite, want, want_part)) + atol * scale + flushed
            identical = (want_part == got_part) | (np.isnan(want_part) & np.isnan(got_part))
            close &= identical | (np.isfinite(want_part) & (np.abs(want_part - got_part) <= allowed))
    return close
