"""Takes a program's own modules and classes out of the interpreter, so that the next run starts without them."""

import sys

from webjax.core.tree import registry

_installed: set[str] = set()
"""Modules that are known to come from elsewhere."""


def notice_new_files(folder: str) -> None:
    """Unlike `importlib.invalidate_caches`, this spares the standard library's archive, which is slow to read again."""
    for path in [path for path in sys.path_importer_cache if f"{path}/".startswith(f"{folder}/")]:
        del sys.path_importer_cache[path]


def forget_program(folder: str) -> None:
    """Empties `__main__`, and drops the modules that came from `folder`."""
    own = {"__main__"}
    for name in sys.modules.keys() - _installed - own:
        spec = getattr(sys.modules[name], "__dict__", {}).get("__spec__")
        places = (spec.origin, *(spec.submodule_search_locations or ())) if spec else ()
        (own if any(str(place).startswith(f"{folder}/") for place in places) else _installed).add(name)
    for cls in [cls for cls in registry if cls.__module__ in own]:
        del registry[cls]
    if main := sys.modules.get("__main__"):
        vars(main).clear()
    for name in own:
        sys.modules.pop(name, None)
    for name in ("last_exc", "last_type", "last_value", "last_traceback"):
        vars(sys).pop(name, None)
