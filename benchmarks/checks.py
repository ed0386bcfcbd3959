"""Comparing a contender's float32 outputs with float64 references."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Check = Callable[[Sequence[np.ndarray]], None]
"""Takes a contender's outputs, flat or shaped, and raises `WrongOutput` unless they are right."""

TOLERANCE = 1e-4
"""As a share of the largest value. Sums of float32 stay well below it, and products in 16 bits do not."""
GRADIENT_TOLERANCE = 1e-2
"""As a share of the norm. One ReLU input that float32 rounds across zero moves a gradient by about 4e-3."""


class WrongOutput(Exception):
    pass


def f64(x: np.ndarray) -> np.ndarray:
    return x.astype(np.float64)


def sample(length: int, count: int = 8) -> np.ndarray:
    """Positions on an axis, with both ends, where ragged tiles go wrong."""
    return np.unique([0, length - 1, *np.random.default_rng(length).integers(length, size=count - 2)])


def require(error: float, tolerance: float, what: str) -> None:
    if not error <= tolerance:
        raise WrongOutput(f"{what} is off by {error:.1e}, and the tolerance is {tolerance:.0e}")


def require_close(got: np.ndarray, want: np.ndarray, scale: float | None = None, tolerance: float = TOLERANCE) -> None:
    require(np.abs(got - want).max() / (scale or np.abs(want).max()), tolerance, "the output")


def require_same_update(before: np.ndarray, got: np.ndarray, want: np.ndarray) -> None:
    error = np.linalg.norm(f64(got).ravel() - want.ravel()) / np.linalg.norm(f64(want).ravel() - before.ravel())
    require(error, GRADIENT_TOLERANCE, f"the update of a {before.shape} parameter")


def matches(want: np.ndarray, shape: Sequence[int] | None = None, at: Any = ..., **options: Any) -> Check:
    """The check that the only output, of this shape, equals `want` at the index `at`."""

    def check(outputs: Sequence[np.ndarray]) -> None:
        (got,) = outputs
        require_close(got.reshape(want.shape if shape is None else shape)[at], want, **options)

    return check
