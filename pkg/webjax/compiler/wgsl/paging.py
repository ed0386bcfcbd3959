"""Lets a shader use a buffer that is larger than a binding may be, by binding each half of it.

This rewrites finished code, so that it serves every generator: an access becomes a call that picks the half.
"""

import re

from webjax.compiler.graph import Target
from webjax.compiler.steps import Launch, Slot
from webjax.compiler.wgsl.writer import Shader

_DECLARATION = re.compile(r"^@group\(0\) @binding\(\d+\) (var<storage, \w+>) (\w+): array<(.*)>;$", re.MULTILINE)
_ATOMIC = re.compile(r"(atomic\w+)\(&$")
_EXCHANGE = "struct Exchange { old_value: u32, exchanged: bool }"


def paged(launch: Launch, target: Target) -> Launch:
    """The launch itself, unless one of its buffers is too large for one binding."""
    large = [slot.nbytes > target.max_binding_bytes for slot in launch.slots]
    if not any(large):
        return launch
    if len(large) + sum(large) > target.max_buffers:
        raise MemoryError(
            f"One operation has {sum(large)} arrays past this GPU's limit of {target.max_binding_bytes:,} bytes for "
            f"a binding, the largest of {max(slot.nbytes for slot in launch.slots):,}. Work on them in parts."
        )
    shader: Shader = launch.kernel
    code, functions, further = shader.code, dict[str, None](), list[Slot]()
    for (space, name, element), slot, split in zip(_DECLARATION.findall(code), launch.slots, large, strict=True):
        if split:
            number = len(large) + len(further)
            further.append(slot)
            functions[f"@group(0) @binding({number}) {space} {name}_rest: array<{element}>;"] = None
            code = _redirect(code, name, element, target.max_binding_bytes, functions)
            # An automatic layout leaves out a binding that is not mentioned.
            code = code.replace(f"_ = &{name};", f"_ = &{name}; _ = &{name}_rest;")
    offsets = (0,) * len(large) + (target.max_binding_bytes,) * len(further)
    shader = shader._replace(code="\n\n".join([code.rstrip(), *functions]) + "\n", offsets=offsets, rivals=())
    return Launch(shader, [*launch.slots, *further], launch.source)


def _closing(code: str, start: int) -> int:
    depth = 0
    for at in range(start, len(code)):
        depth += (code[at] == "[") - (code[at] == "]")
        if not depth:
            return at
    raise AssertionError("unbalanced brackets")


def _redirect(code: str, name: str, element: str, page_bytes: int, functions: dict[str, None]) -> str:
    """Replaces every access to `name`, and adds the functions that take its place."""
    length = page_bytes // (16 if element.startswith("vec4") else 4)
    word = element.partition("<")[2].rstrip(">")

    def define(verb: str, parameters: str, result: str, body: str) -> str:
        first, second = body.format(f"{name}[at]"), body.format(f"{name}_rest[at - {length}u]")
        header = f"fn {name}_{verb}(at: u32{parameters}){result and ' -> '}{result}"
        functions[f"{header} {{\n  if (at < {length}u) {{ {first} }} else {{ {second} }}\n}}"] = None
        return f"{name}_{verb}"

    # From the end, so that an access within another's index is done first.
    for match in reversed(list(re.finditer(rf"\b{name}\[", code))):
        stop = _closing(code, match.end() - 1)
        before, at, after = code[: match.start()], code[match.end() : stop], code[stop + 1 :]
        if atomic := _ATOMIC.search(before[-40:]):
            verb, before = atomic[1], before[: -len(atomic[0])]
            if verb == "atomicLoad":
                call = define(verb, "", word, "return atomicLoad(&{});")
            elif verb == "atomicCompareExchangeWeak":
                functions[_EXCHANGE] = None
                body = f"let done = {verb}(&{{}}, old, value); return Exchange(done.old_value, done.exchanged);"
                call = define(verb, ", old: u32, value: u32", "Exchange", body)
            else:
                call = define(verb, f", value: {word}", "", f"{verb}(&{{}}, value);")
            code = f"{before}{call}({at}{after}"
        elif store := re.match(r"(?:\[([^\n]*?)\])? = ([^\n;]*);", after):
            lane, value = store.groups()
            if lane is None:
                call = f"{define('store', f', value: {element}', '', '{} = value;')}({at}, {value});"
            else:
                setter = define("store_lane", f", lane: u32, value: {word}", "", "{}[lane] = value;")
                call = f"{setter}({at}, {lane}, {value});"
            code = before + call + after[store.end() :]
        else:
            code = f"{before}{define('load', '', element, 'return {};')}({at}){after}"
    return code
