"""Small libraries for building and training networks: `jax.example_libraries`."""

from webjax.core.lazy import lazy_package

__getattr__, __dir__ = lazy_package(__name__, parts=[], submodules=["optimizers", "stax"])
