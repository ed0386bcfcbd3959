"""What a file says about a tensor, and the error for a file that cannot be believed."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

BFLOAT16 = np.dtype("V2")
"""Stands for bfloat16, which numpy lacks. It is also what a .npy file calls that type."""
FLOAT8_E4M3, FLOAT8_E5M2 = np.dtype([("e4m3", "u1")]), np.dtype([("e5m2", "u1")])
"""These can only be read, into wider types."""
_MAX_AXES = 32


class WeightsError(ValueError):
    """A file is damaged, is no file of weights, or does not hold what was asked of it."""


class Mismatch(WeightsError):
    """The file is sound, and only does not suit the request. So a cached copy is worth keeping."""

    file_is_sound = True


class Entry(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    fortran: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


def brief(value: object) -> str:
    """A file's own words, safe to put in a message."""
    text = repr(value)
    return text if len(text) <= 120 else text[:117] + "..."


def some(names: Sequence[str]) -> str:
    return ", ".join(map(brief, names[:3])) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def are_counts(values: object) -> bool:
    return isinstance(values, list | tuple) and all(type(n) is int and 0 <= n < 1 << 64 for n in values)


def checked_shape(shape: Any, where: str) -> tuple[int, ...]:
    if not are_counts(shape) or len(shape) > _MAX_AXES:
        raise WeightsError(f"{where} has the shape {brief(shape)}, not up to {_MAX_AXES} whole numbers.")
    if 0 in shape and math.prod(filter(None, shape)) >= 1 << 27:
        # It takes no bytes, so nothing else would limit it.
        raise WeightsError(f"{where} is empty, and has the impossible shape {brief(shape)}.")
    return tuple(shape)


def check_length(name: str, needed: int, found: int | None) -> None:
    if found is not None and found < needed:
        raise WeightsError(f"{name} is truncated: it has {found:,} bytes, and its header describes {needed:,}.")
    if found is not None and found > needed:
        raise WeightsError(f"{name} is too long: it has {found:,} bytes, and its header describes {needed:,}.")
