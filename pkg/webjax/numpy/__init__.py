"""numpy's interface on webjax arrays: `jax.numpy`."""

from webjax.core.lazy import lazy_package

__getattr__, __dir__ = lazy_package(
    __name__,
    parts=[],
    submodules=["fft", "linalg"],
)
