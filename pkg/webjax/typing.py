"""Names for annotations: `jax.typing`."""

from typing import Any, Protocol

import numpy as np

from webjax.core.array import Array


class SupportsDType(Protocol):
    @property
    def dtype(self) -> np.dtype[Any]: ...


ArrayLike = Array | np.ndarray | np.bool_ | np.number | bool | int | float | complex
"""What functions take as an array. It works with isinstance."""

DTypeLike = str | type[Any] | np.dtype | SupportsDType
"""What functions take as a dtype."""

__all__ = ["ArrayLike", "DTypeLike"]
