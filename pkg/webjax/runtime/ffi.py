"""The little of Pyodide's foreign function interface that the runtime needs."""

import importlib
import re
from base64 import b64encode
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from pyodide.code import run_js
from pyodide.ffi import JsException as JsException
from pyodide.ffi import can_run_sync as can_run_sync
from pyodide.ffi import create_proxy as create_proxy
from pyodide.ffi import run_sync as run_sync

from webjax.core.errors import JaxRuntimeError


def require_blocking(what: str, instead: str) -> None:
    if not can_run_sync():
        raise JaxRuntimeError(
            f"{what} has to wait, and Python cannot block here: that takes a browser with JSPI, and code that was "
            f"started with runPythonAsync. Use `{instead}`."
        )


def block_on(start: Callable[[], Awaitable[Any]], what: str, instead: str) -> Any:
    """Waits for what `start` returns. Other Python tasks may run meanwhile."""
    require_blocking(what, instead)
    return run_sync(start())


_IMPORT = re.compile(r'^(import .* from )"\./(.+)";$', re.MULTILINE)


def _source(name: str) -> str:
    return (Path(__file__).with_name("js") / name).read_text()


def _module_url(name: str) -> str:
    """The wheel's files have no URL, so a module and its imports travel as data URLs."""
    source = _IMPORT.sub(lambda match: f'{match[1]}"{_module_url(match[2])}";', _source(name))
    return "data:text/javascript;base64," + b64encode(f"{source}\n//# sourceURL=webjax/{name}".encode()).decode()


def _hosted(name: str) -> Any:
    """The module, if the host has imported it from the site's own files. Then the page's policy may forbid eval."""
    try:
        return getattr(importlib.import_module("_webjax_host").executors, name)
    except (ImportError, AttributeError):
        return None


async def import_module(name: str) -> Any:
    """Imports one of the JavaScript modules in `js/`."""
    return _hosted(name) or await run_js("(url) => import(url)")(_module_url(name))


def evaluate_module(name: str, export: str) -> Any:
    """One export of a module in `js/`, without waiting. The module and those that it imports share one scope."""
    if module := _hosted(name):
        return getattr(module, export)
    source = _IMPORT.sub(lambda match: _source(match[2]), _source(name)).replace("\nexport ", "\n")
    source = source.replace("import.meta.url", '""')
    return run_js(f'(() => {{"use strict";\n{source}\nreturn {export};\n}})()\n//# sourceURL=webjax/{name}')
