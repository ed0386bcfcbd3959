"""Finds the files of an app: its script, the modules beside it that it imports, and the data that the user named."""

import ast
import contextlib
import importlib.util
import os
import re
import sys
import warnings
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from webjax.cli import bytecode, output, resources, system
from webjax.cli.errors import UsageError, note
from webjax.cli.resources import Files

_PROVIDED = {*sys.stdlib_module_names, "annotationlib", "compression", "js", "pyodide", "pyodide_js", "numpy"}
_PROVIDED |= {"jax", "jaxlib", "webjax"}
_IMPORT_LINE = re.compile(r"^[ \t]*((?:import|from[ \t]+\S+[ \t]+import)[ \t]*(?:\([^)]*\)|.*))", re.M)


class App:
    """`files` has them by their paths from the script's folder. Sources are plain UTF-8, however they were saved."""

    def __init__(self, script: Path, data: Sequence[Path] = ()) -> None:
        self._folder = Path(os.path.abspath(script)).parent
        self._imports: set[str] = set()
        self._strings: set[str] = set()
        self.files: Files = {}
        self._add_source(script.name, script.read_bytes())
        for path in data:
            self._add_data(path)

    def report_gaps(self, installed: Collection[str]) -> None:
        """Points out what the code seems to need and the site lacks. The code may do without, so none is an error."""
        for name in sorted(self._imports - _PROVIDED - set(installed)):
            note(f"the app imports {name}, which is not in the site. Add it with --install.")
        for name in sorted({os.path.normpath(text).replace(os.sep, "/") for text in self._strings} - set(self.files)):
            if not os.path.isabs(name) and os.path.isfile(self._folder / name):
                note(f"the app names {name}, which is not in the site. Add it with --data.")

    def _add_data(self, path: Path) -> None:
        absolute = Path(os.path.abspath(path))
        if not absolute.is_relative_to(self._folder):
            raise UsageError(f"{path} is outside the script's folder, {self._folder}. Copy or link it there.")
        name = absolute.relative_to(self._folder)
        found = resources.read_folder(path) if path.is_dir() else {"": path.read_bytes()}
        if not found:
            raise UsageError(f"the folder {path} holds no files.")
        for inner, content in found.items():
            if any((path / up / output.MARKER).exists() for up in Path(inner).parents):
                continue  # An earlier build.
            if (name / inner).suffix == ".py":
                self._add_source((name / inner).as_posix(), content)
            else:
                self.files[(name / inner).as_posix()] = content

    def _add_source(self, name: str, content: bytes) -> None:
        if name in self.files:
            return
        text = _decode(name, content)
        self.files[name] = text.encode()
        for node in ast.walk(_parse(name, text)):
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and len(node.value) < 256:
                self._strings.add(node.value)
            for module in _imported(node):
                self._add_module(module.split("."))

    def _add_module(self, parts: list[str]) -> None:
        """A package comes whole. Of a folder without __init__.py, which could be anything, only what is imported."""
        for depth in range(1, len(parts) + 1):
            name = "/".join(parts[:depth])
            if (self._folder / name / "__init__.py").is_file():
                for inner, content in resources.read_folder(self._folder / name, suffix=".py").items():
                    self._add_source(f"{name}/{inner}", content)
                return
            if (self._folder / f"{name}.py").is_file():
                return self._add_source(f"{name}.py", (self._folder / f"{name}.py").read_bytes())
        if not (self._folder / parts[0]).is_dir():
            self._imports.add(parts[0])


def _decode(name: str, content: bytes) -> str:
    try:
        utf16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))  # As Windows PowerShell saves it.
        text = re.sub(r"\r\n?", "\n", content.decode("utf-16")) if utf16 else importlib.util.decode_source(content)
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise UsageError(f"{name} cannot be read as Python: {error}. Save it as UTF-8.") from None
    return re.sub(r"\A((?:.*\n)??[ \t]*#.*?coding[:=][ \t]*)[-\w.]+", r"\1utf-8", text)


def _parse(name: str, text: str) -> ast.Module:
    """The module, or just its imports if it has syntax that Pyodide's Python knows and this one does not."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(text, name)
        except (SyntaxError, ValueError) as error:
            if not (python := system.pyodide_python()):
                note(f"this Python cannot parse {name}: {error}. The site's Python is newer, and may.")
            elif problem := bytecode.syntax_error(text, python):
                raise UsageError(f"{name}, {problem}") from None
        statements = []
        for line in _IMPORT_LINE.findall(text):
            with contextlib.suppress(SyntaxError, ValueError):
                statements += ast.parse(line).body
        return ast.Module(statements, [])


def _imported(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and not node.level:
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
