"""The part of `webjax run` that runs inside Pyodide: it does for the script what `python FILE` would."""

import atexit
import contextlib
import gc
import importlib.util
import marshal
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from webjax.embed import program

_CHECKED_HASH_FLAGS = (0b11).to_bytes(4, "little")  # PEP 552


async def run(script: str, args: Sequence[str], device: str | None) -> int:
    """Runs `script` as `__main__` on `device`, reports how it ended, and returns the exit status."""
    main = program.new_main(__file__=script)
    sys.argv = [script, *args]
    sys.path[:] = [entry for entry in sys.path if entry]
    try:
        await _prepare_jax(device)
        sys.path.insert(0, os.path.dirname(script))
        # Given bytes, compile() reads a BOM or an encoding cookie itself.
        await program.execute(Path(script).read_bytes(), script, main)
        status = 0
    except SystemExit as request:
        status = _exit_status(request.code)
    except BaseException as error:
        _report(error)
        status = 130 if isinstance(error, KeyboardInterrupt) else 1
    _shut_down(main)
    return status


async def _prepare_jax(device: str | None) -> None:
    webjax: Any = importlib.import_module("webjax")
    webjax.install_as_jax()
    try:
        await webjax.init(device)
    except webjax.errors.DeviceUnavailableError as error:
        raise SystemExit(f"webjax: {error}") from None


def _exit_status(code: object) -> int:
    if code is None:
        return 0
    if isinstance(code, int):
        return code & 0xFF
    print(code, file=sys.stderr)
    return 1


def _report(error: BaseException) -> None:
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_globals.get("__name__") in (__name__, program.__name__):
        traceback = traceback.tb_next
    _flush()
    sys.excepthook(type(error), error.with_traceback(traceback), traceback)


def _shut_down(main: ModuleType) -> None:
    atexit._run_exitfuncs()
    vars(main).clear()  # Closes, and so flushes, the files that the script left open.
    gc.collect()
    _flush()


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        if stream is not None:
            with contextlib.suppress(ValueError, AttributeError):  # The script may have closed or replaced it.
                stream.flush()


def new_bytecode(is_in_image: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    """The path and the .pyc of each imported module that came in the image without one."""
    warnings.simplefilter("ignore")  # Importing the module has already shown its warnings.
    for module in list(sys.modules.values()):
        spec = vars(module).get("__spec__") if isinstance(module, ModuleType) else None
        if spec and spec.cached and is_in_image(spec.origin) and not os.path.exists(spec.cached):
            with contextlib.suppress(OSError, SyntaxError):  # The script may have removed or rewritten it.
                source = Path(spec.origin).read_bytes()
                header = importlib.util.MAGIC_NUMBER + _CHECKED_HASH_FLAGS + importlib.util.source_hash(source)
                yield spec.origin, header + marshal.dumps(compile(source, spec.origin, "exec", dont_inherit=True))
