"""Dependencies that cannot run in Pyodide. One is left out if importing the library does not import it."""

import ast
from collections.abc import Iterator

from webjax.packages.pins import MODULES
from webjax.packages.wheel import Wheel, pack

PREFIX = "webjax-without-"


def module_of(name: str) -> str:
    return MODULES.get(name, name.replace("-", "_"))


def _imports(source: bytes, package: str) -> Iterator[str]:
    """What a module imports whatever happens: not under `try` or `if`, nor in a function."""
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError):
        return
    for statement in statements:
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            base = package.rsplit(".", statement.level - 1)[0] if statement.level else ""
            yield from (".".join(filter(None, (base, statement.module, alias.name))) for alias in statement.names)


def imported_at_once(wheel: Wheel) -> set[str]:
    """The modules that importing the wheel's top-level modules imports."""
    sources, reached = wheel.files(r"\.py$"), set[str]()
    pending = wheel.imports()
    while pending:
        if not (module := pending.pop()) or module in reached:
            continue
        reached.add(module)
        path, parent = module.replace(".", "/"), module.rpartition(".")[0]
        pending.append(parent)
        for file, package in ((f"{path}/__init__.py", module), (f"{path}.py", parent)):
            pending.extend(_imports(sources.get(file, b""), package))
    return reached


def notice(name: str) -> Wheel:
    """A wheel whose one module raises, and says why. It is a wheel so that every way of installing carries it."""
    module, info = module_of(name), f"{PREFIX}{name}".replace("-", "_")
    message = f"webjax left out {name}, because it needs compiled code that Pyodide does not have."
    if module == "orbax":
        message += " For checkpoints, use webjax.weights.save_tree and load_tree, or flax.serialization."
    files = {
        f"{module}.py": f"raise ModuleNotFoundError({message!r}, name={module!r})\n",
        f"{info}-1.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {PREFIX}{name}\nVersion: 1\n",
    }
    return pack(PREFIX + name, "1", {path: text.encode() for path, text in files.items()})
