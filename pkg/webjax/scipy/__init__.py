"""The parts of SciPy that JAX offers. Each is imported on first use."""

from webjax.core.lazy import lazy_package

__getattr__, __dir__ = lazy_package(
    __name__,
    parts=[],
    submodules=["special", "linalg", "signal", "stats", "ndimage", "optimize", "integrate"],
)
