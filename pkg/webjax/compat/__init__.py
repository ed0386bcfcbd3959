"""`import jax`, served by webjax, with the semi-private names that JAX's libraries reach for."""

import importlib.util
import sys

JAX_VERSION = "0.10.2"
"""The release of JAX that webjax is tested against, and that `jax.__version__` reports."""


def install_as_jax(*, force: bool = False) -> None:
    """Makes `import jax` give webjax from now on.

    Raises ImportError if a real JAX is installed, unless `force` is set, and always if one is already imported.
    """
    from webjax.compat.finder import Finder

    if any(isinstance(finder, Finder) for finder in sys.meta_path):
        return
    if "jax" in sys.modules:
        raise ImportError(
            "A real JAX is already imported. Call webjax.install_as_jax() first, or use `import webjax as jax`."
        )
    if not force and importlib.util.find_spec("jax") is not None:
        raise ImportError(
            "A real JAX is installed, and webjax would hide it. If you mean that, call install_as_jax(force=True)."
        )
    sys.meta_path.insert(0, Finder())


__all__ = ["install_as_jax"]
