"""What a program will import, so that packages can be fetched before it runs."""

import ast
import contextlib
from pathlib import Path


def imported_names(program: ast.AST, folder: Path) -> set[str]:
    """The top-level modules that it imports, also through its modules in `folder`, which are themselves left out."""
    names: set[str] = set()
    read: set[str] = set()
    programs = [program]
    while programs:
        for node in ast.walk(programs.pop()):
            if isinstance(node, ast.Import):
                names.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.add(node.module.partition(".")[0])
        for name in names - read:
            read.add(name)
            for path in (folder / f"{name}.py", *(folder / name).rglob("*.py")):
                with contextlib.suppress(OSError, SyntaxError):  # The import itself will say what is wrong.
                    programs.append(ast.parse(path.read_bytes()))
    return {name for name in names if not (folder / f"{name}.py").exists()}
