"""`import jax`, served by webjax."""

import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import sys
from types import ModuleType
from typing import Any


class _AliasFinder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Makes `jax.x.y` the very module `webjax.x.y`, so that nothing is imported twice."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        if fullname.partition(".")[0] != "jax":
            return None
        own = importlib.util.find_spec("web" + fullname)
        return own and importlib.machinery.ModuleSpec(
            fullname, self, is_package=own.submodule_search_locations is not None
        )

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module("web" + module.__name__)


def install_as_jax(*, force: bool = False) -> None:
    """Makes `import jax` give webjax from now on.

    Raises ImportError if a real JAX is installed, unless `force` is set, and always if one is already imported.
    """
    if any(isinstance(finder, _AliasFinder) for finder in sys.meta_path):
        return
    if "jax" in sys.modules:
        raise ImportError(
            "A real JAX is already imported. Call webjax.install_as_jax() first, or use `import webjax as jax`."
        )
    if not force and importlib.util.find_spec("jax") is not None:
        raise ImportError(
            "A real JAX is installed, and webjax would hide it. If you mean that, call install_as_jax(force=True)."
        )
    sys.meta_path.insert(0, _AliasFinder())


__all__ = ["install_as_jax"]
