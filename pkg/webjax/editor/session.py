"""What the playground calls around each run. The record goes to the page as it grows, so Stop cannot lose it."""

import ast
import json
import warnings

from webjax.editor.recording import Recorder
from webjax.runtime import dispatch


def _report() -> None:
    import _webjax_host
    from js import JSON

    _webjax_host.send(JSON.parse(json.dumps({"type": "editor.record", **_recorder.summary()})))


_recorder = Recorder(_report)


def syntax_error(code: str) -> dict[str, object] | None:
    """Why `code` would not compile. Live mode leaves the last run alone then."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(code, "<editor>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        return {"line": error.lineno, "message": error.msg}
    return None


def begin() -> None:
    """Starts a new record, and lets go of the last."""
    global _recorder
    _recorder = Recorder(_report)
    dispatch.observer[:] = [_recorder.run]


async def end() -> str:
    """The rest of the record. It goes on for sliders and animations."""
    await _recorder.settle()
    return json.dumps(_recorder.summary())


def wgsl(number: int) -> str:
    """The WGSL of a program that ran on another device. Generating it takes time, so it waits until it is asked for."""
    return list(_recorder.programs.values())[number].wgsl()
