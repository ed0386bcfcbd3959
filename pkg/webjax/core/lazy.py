"""Packages that import their parts on first use. Compiling Python source is slow in the browser."""

import importlib
import sys
from collections.abc import Callable, Sequence
from typing import Any


def lazy_package(
    package: str, parts: Sequence[str], submodules: Sequence[str] = ()
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A module's `__getattr__` and `__dir__`.

    `parts` are modules whose `__all__` the package exports, the most used first: they are imported in order until the
    name turns up. `submodules` are exported as themselves.
    """
    namespace = vars(sys.modules[package])

    def exports(part: str) -> tuple[Any, Sequence[str]]:
        module = importlib.import_module(part, package)
        return module, getattr(module, "__all__", ())

    def public_names() -> list[str]:
        return sorted({*submodules, *[name for part in parts for name in exports(part)[1]]})

    def find(name: str) -> Any:
        if name in submodules:
            return importlib.import_module(f"{package}.{name}")
        if name == "__all__":
            return public_names()
        for part in () if name.startswith("_") else parts:
            module, names = exports(part)
            if name in names:
                namespace[name] = getattr(module, name)
                return namespace[name]
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find, lambda: sorted({*public_names(), *[name for name in namespace if name.startswith("__")]})
