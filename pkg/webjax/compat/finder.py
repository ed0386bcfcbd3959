"""The import hook. A public module such as `jax.numpy` is webjax's own; the others are assembled from `names`."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from webjax.compat import JAX_VERSION
from webjax.compat.names import PUBLIC, SERVED, UNAVAILABLE
from webjax.core.errors import unavailable

_ASSEMBLED = {name.rsplit(".", up)[0] for name in (*SERVED, *UNAVAILABLE) for up in range(name.count(".") + 1)}
_VERSIONED = ("jax", "jax.version", "jax.lib", "jaxlib", "jaxlib.version")


def _is_public(name: str) -> bool:
    return name.startswith("jax.") and name.split(".")[1] in PUBLIC and bool(importlib.util.find_spec(f"web{name}"))


def _assemble(module: ModuleType) -> None:
    """Gives `module` a `__getattr__` that finds each name on first use."""
    title = module.__name__
    sources = SERVED.get(title, {})
    homes = {name: source for source, names in sources.items() for name in names.split()}
    whole = homes.pop("*", None)
    reasons = {name: reason for reason, names in UNAVAILABLE.get(title, {}).items() for name in names.split()}

    def exported() -> list[str]:
        return [*homes, *reasons, *(filter(is_exported, importlib.import_module(whole).__all__) if whole else ())]

    def is_exported(name: str) -> bool:
        """Hides webjax's own packages, such as the compiler."""
        is_public = name.isidentifier() and not name.startswith("_")
        return is_public and (whole != "webjax" or importlib.util.find_spec(f"webjax.{name}") is None)

    def resolve(name: str) -> Any:
        if f"{title}.{name}" in _ASSEMBLED or (title == "jax" and name in PUBLIC):
            return importlib.import_module(f"{title}.{name}")
        if name in homes:
            return getattr(importlib.import_module(homes[name]), name)
        if name in reasons:
            return unavailable(f"{title}.{name}", reasons[name])
        if name == "__all__":
            return exported()
        if whole and is_exported(name):
            source = importlib.import_module(whole)
            # Listing webjax's names would load all of its parts.
            if hasattr(source, name) if whole == "webjax" else name in source.__all__:
                return getattr(source, name)
        raise AttributeError(f"module {title!r} has no attribute {name!r}: webjax does not provide it")

    def find(name: str) -> Any:
        return vars(module).setdefault(name, resolve(name))

    def listing() -> list[str]:
        return sorted({*exported(), *vars(module), *(PUBLIC if title == "jax" else ())})

    vars(module).update(__getattr__=find, __dir__=listing)
    if title in _VERSIONED:
        vars(module).update(__version__=JAX_VERSION, __version_info__=tuple(map(int, JAX_VERSION.split("."))))


class Finder:
    """An entry of `sys.meta_path`, and the loader of what it finds."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if name in _ASSEMBLED or _is_public(name) else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in _ASSEMBLED:
            _assemble(module)
        else:
            sys.modules[module.__name__] = importlib.import_module(f"web{module.__name__}")

    def find_distributions(self, context: Any = None) -> list[Any]:
        """Makes `importlib.metadata` see jax and jaxlib as installed."""
        from importlib.metadata import Distribution

        class Served(Distribution):
            def __init__(self, project: str) -> None:
                self._text = f"Metadata-Version: 2.1\nName: {project}\nVersion: {JAX_VERSION}\nSummary: webjax\n"

            def read_text(self, filename: Any) -> str | None:
                return self._text if filename == "METADATA" else None

            def locate_file(self, path: Any) -> Any:
                raise FileNotFoundError(f"webjax stands in for JAX, and has no file {path}.")

        wanted = (getattr(context, "name", None) or "").lower()
        return [Served(project) for project in ("jax", "jaxlib") if wanted in ("", project)]
