"""Runs a user's source as `__main__`, and reports its errors as if nothing of ours were on the stack."""

import ast
import builtins
import inspect
import linecache
import os
import sys
import traceback
from types import ModuleType
from typing import Any, cast


def new_main(**names: Any) -> ModuleType:
    """Makes an empty module the `__main__` one."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(names, __builtins__=builtins)
    return main


def parse(source: str, filename: str) -> ast.Module:
    """Also remembers the text, for tracebacks and `inspect`, since no file need hold it."""
    source = source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    lines = [line + "\n" for line in source.split("\n")]
    linecache.cache[filename] = (len(source), None, lines, filename)
    try:
        tree: Any = compile(source, filename, "exec", ast.PyCF_ONLY_AST, True)
    except SyntaxError as error:
        # The parser takes the line from a file of that name, if there is one.
        if error.lineno and error.lineno <= len(lines):
            error.text = lines[error.lineno - 1]
        raise
    # A last semicolon hides the value, as in a notebook.
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        rest = lines[(last.end_lineno or 1) - 1].encode()[last.end_col_offset :]
        if rest.lstrip().startswith(b";"):
            tree.body.append(ast.copy_location(ast.Pass(), last))
    return cast(ast.Module, tree)


async def execute(program: ast.Module | bytes, filename: str, main: ModuleType) -> Any:
    """Runs a program, which may `await`. Of a parsed one, gives the value of the expression that it ends with."""
    parts: list[tuple[Any, str]] = [(program, "exec")]
    if isinstance(program, ast.Module) and program.body and isinstance(last := program.body[-1], ast.Expr):
        parts = [(ast.Module(program.body[:-1], []), "exec"), (ast.Expression(last.value), "eval")]
    value = None
    for code in [compile(part, filename, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True) for part, mode in parts]:
        value = eval(code, vars(main))
        if code.co_flags & inspect.CO_COROUTINE:
            value = await value
    return value


def describe(error: BaseException, filename: str | None) -> dict[str, Any]:
    """The fields of JavaScript's PythonError. `line` is the innermost one in `filename`."""
    report = traceback.TracebackException.from_exception(error)
    lines = [frame.lineno for frame in report.stack if frame.filename == filename]
    if isinstance(error, SyntaxError) and error.filename == filename:
        lines.append(error.lineno)
    waiting = [report]
    while waiting:
        part = waiting.pop()
        part.stack[:] = [frame for frame in part.stack if not _is_hidden(frame.filename)]
        waiting += filter(None, (part.__cause__, part.__context__, *(part.exceptions or ())))
    return {
        "type": type(error).__name__,
        "message": error.msg if isinstance(error, SyntaxError) else str(report),
        "traceback": "".join(report.format()),
        "line": lines[-1] if lines else None,
    }


def _is_hidden(filename: str) -> bool:
    if filename.startswith("<frozen importlib"):
        return True
    # Bytecode wheels name their files without the folder that they are installed in.
    path = "/" + filename.rpartition("site-packages/")[2]
    if os.environ.get("JAX_TRACEBACK_FILTERING") == "off":
        return path.startswith("/webjax/embed/")
    return path.startswith(("/webjax/", "/pyodide/webloop.py"))
