"""`jax.stages`: a jitted function on its way to running."""

from typing import Any

from webjax.transforms.jit import Jitted as Wrapped
from webjax.transforms.stages import Lowered
from webjax.transforms.stages import Staged as Traced

Compiled = Lowered
CompilerOptions = dict[str, Any]

__all__ = ["Compiled", "CompilerOptions", "Lowered", "Traced", "Wrapped"]
