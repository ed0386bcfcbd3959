"""Assembles the text of one shader."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from webjax.compiler.graph import Target
from webjax.core.caches import memoize

_MAX_GRID = 65535
_ACCESS = re.compile(r"\b(\w+)<<([^<>]*)>>")
_WRITE = re.compile(rf"{_ACCESS.pattern} = (.*);")


class Shader(NamedTuple):
    """What a `Launch` runs on WebGPU. Its slots are bound in order."""

    code: str
    grid: tuple[int, int]
    name: str
    traffic: int = 0
    """The bytes of its buffers."""
    work: int = 0
    """Roughly, its arithmetic operations."""
    rivals: tuple[Any, ...] = ()
    """Other shaders with the very same results, which may be faster on some adapters."""
    offsets: tuple[int, ...] = ()
    """Where in its buffer each binding starts, if not at 0."""


class Binding:
    """An array in storage or workgroup memory.

    Whether its elements are vectors or atomics depends on all its uses, so accesses to single words are written as
    `name<<index>>` and put into their final form at the end.
    """

    def __init__(self, name: str, element: str, written: bool, *, may_vectorize: bool = False) -> None:
        self.name, self.element, self.written, self.may_vectorize = name, element, written, may_vectorize
        self.vector = self.atomic = False

    def read(self, index: str) -> str:
        return f"{self.name}<<{index}>>"

    def write(self, index: str, value: str) -> str:
        return f"{self.name}<<{index}>> = {value};"

    @property
    def element_type(self) -> str:
        return f"atomic<{self.element}>" if self.atomic else f"vec4<{self.element}>" if self.vector else self.element


def _resolve(text: str, bindings: dict[str, Binding]) -> str:
    """Puts every access to a single word into the form that its binding's type needs."""

    def read(match: re.Match[str]) -> str:
        name, at = match.groups()
        if bindings[name].atomic:
            return f"atomicLoad(&{name}[{at}])"
        return f"{name}[{at} / 4u][{at} % 4u]" if bindings[name].vector else f"{name}[{at}]"

    if any(binding.atomic for binding in bindings.values()):
        text = _WRITE.sub(lambda m: f"atomicStore(&{m[1]}[{m[2]}], {m[3]});" if bindings[m[1]].atomic else m[0], text)
    return _ACCESS.sub(read, text)


@memoize
def _library() -> dict[str, tuple[str, frozenset[str]]]:
    """Each function of library.wgsl, and those that it calls."""
    text = Path(__file__).with_name("library.wgsl").read_text()
    sources = {match[1]: match[0] for match in re.finditer(r"^fn (\w+)\(.*?^}", text, re.MULTILINE | re.DOTALL)}
    return {
        name: (code, frozenset(re.findall(r"(\w+)\(", code)) & sources.keys() - {name})
        for name, code in sources.items()
    }


def _lane_by_lane(name: str, code: str) -> str:
    header = code[: code.index("{")]
    params = re.findall(r"(\w+): (\w+)", header)
    result = header.split("->")[1].strip()
    calls = ", ".join(f"{name}({', '.join(f'{param}.{lane}' for param, _ in params)})" for lane in "xyzw")
    listed = ", ".join(f"{param}: vec4<{kind}>" for param, kind in params)
    return f"fn {name}_x4({listed}) -> vec4<{result}> {{\n  return vec4({calls});\n}}"


class Writer:
    """The body of `main` may use `group`, the workgroup's number, and `thread`, the number within it."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.bindings: list[Binding] = []
        self.shared: dict[str, str] = {}
        self._functions: dict[str, str] = {}
        self._lines: list[str] = []
        self._scopes: list[dict[str, str]] = [{}]
        self._names: dict[str, int] = {}

    def line(self, text: str) -> None:
        self._lines.append("  " * len(self._scopes) + text)

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        self.line(f"{header} {{".lstrip())
        self._scopes.append({})
        yield
        self._scopes.pop()
        self.line("}")

    @contextmanager
    def only_if(self, condition: str | None) -> Iterator[None]:
        if condition is None:
            yield
        else:
            with self.block(f"if ({condition})"):
                yield

    @contextmanager
    def loop(self, hint: str, stop: int, start: str = "0u", step: int = 1) -> Iterator[str]:
        name = self.name(hint)
        with self.block(f"for (var {name} = {start}; {name} < {stop}u; {name}{'++' if step == 1 else f' += {step}u'})"):
            yield name

    def name(self, hint: str) -> str:
        count = self._names[hint] = self._names.get(hint, -1) + 1
        return f"{hint}_{count}"

    def declare(self, keyword: str, hint: str, code: str) -> str:
        name = self.name(hint)
        self.line(f"{keyword} {name} = {code};")
        return name

    def let(self, hint: str, code: str) -> str:
        """Names a value that cannot change within the block, or finds the name that it already has."""
        if code.isidentifier():
            return code
        for scope in self._scopes:
            if code in scope:
                return scope[code]
        name = self._scopes[-1][code] = self.declare("let", hint, code)
        return name

    def call(self, name: str, wide: bool, *args: str) -> str:
        """Calls a library function, on each lane if the arguments are `wide`."""
        self._include(name)
        if wide and f"{name}_x4" not in self._functions:
            self._functions[f"{name}_x4"] = _lane_by_lane(name, self._functions[name])
        return f"{name}{'_x4' if wide else ''}({', '.join(args)})"

    def _include(self, name: str) -> None:
        if name not in self._functions:
            code, callees = _library()[name]
            for callee in sorted(callees):
                self._include(callee)
            self._functions[name] = code

    def scratch(self, element: str, length: int) -> str:
        """Workgroup memory that any part of the shader may use between two barriers."""
        name = "scratch_" + re.sub(r"\W", "", element)
        self.shared[name] = f"array<{element}, {length}>"
        return name

    def finish(self, name: str, threads: int, groups: int, *, arena: tuple[Binding, int] | None = None) -> Shader:
        height = -(-groups // _MAX_GRID)
        width = -(-groups // height)
        arrays = [*self.bindings, *([arena[0]] if arena else [])]
        body = _resolve("\n".join(self._lines), {binding.name: binding for binding in arrays})
        head = (
            ["let group = id.x;"]
            if height == 1
            else [f"let group = id.y * {width}u + id.x;", f"if (group >= {groups}u) {{ return; }}"]
        )
        declarations = []
        for number, binding in enumerate(self.bindings):
            access = "read_write" if binding.written else "read"
            declarations.append(
                f"@group(0) @binding({number}) var<storage, {access}> {binding.name}: array<{binding.element_type}>;"
            )
            if f"{binding.name}[" not in body:
                # An automatic layout leaves out a binding that is not mentioned.
                head.append(f"_ = &{binding.name};")
        if arena is not None:
            self.shared[arena[0].name] = f"array<{arena[0].element_type}, {arena[1]}>"
        declarations += [f"var<workgroup> {shared}: {kind};" for shared, kind in self.shared.items()]
        if "from_bits" in self._functions:
            declarations.append("var<private> runtime_zero: u32;")
            head.append("runtime_zero = id.z;")
        main = [
            f"@compute @workgroup_size({threads})",
            "fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {",
            *[f"  {line}" for line in head],
            body,
            "}",
        ]
        return Shader(
            "\n\n".join(["\n".join(declarations), *self._functions.values(), "\n".join(main)]) + "\n",
            (width, height),
            name,
        )
