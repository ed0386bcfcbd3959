"""A program as plain data that survives JSON, and the JAX source that it prints as. That source is what runs.

program    {"inputs": [input], "steps": [step], "results": [name], "transforms": [transform], "x64": bool}
input      {"name", "dtype", "shape", "fill", "seed"}: the arguments of `prelude.array`
step       {"defines": [[name, dtype, shape]], "code": an expression, "functions": [function] that it mentions}
function   {"name", "parameters": [name], "steps": [step], "result": an expression}
transform  {"kind": "jit", "donated": [name]}, {"kind": "vmap", "size", "axes": {name: axis}, "out"}, or a
           {"kind"} of "jvp" or "grad". The first is the innermost.
"""

import re

_HEADER = """import jax
import jax.numpy as jnp
from jax import lax

from tests.fuzz.prelude import array, grad, jvp, show

"""


def names_in(data):
    """The values that a step, or any other part of a program, mentions."""
    return set(re.findall(r"\b[xv]\d+\b", str(data)))


def is_differentiated(program):
    return any(transform["kind"] in ("jvp", "grad") for transform in program["transforms"])


def donated_names(program):
    """Only the outermost `jit` can donate."""
    return program["transforms"][-1].get("donated", []) if program["transforms"] else []


def _function_lines(name, parameters, steps, result):
    lines = []
    for step in steps:
        for inner in step["functions"]:
            lines += _function_lines(inner["name"], inner["parameters"], inner["steps"], inner["result"])
        names = ", ".join(name for name, _, _ in step["defines"])
        types = ", ".join(f"{dtype}{list(shape)}" for _, dtype, shape in step["defines"])
        lines.append(f"{names} = {step['code']}  # {types}")
    return [f"def {name}({', '.join(parameters)}):", *[f"    {line}" for line in [*lines, f"return {result}"]]]


def source(program):
    """A script that defines `f` and `arguments`, and prints the results when it is the main module."""
    shapes = {x["name"]: list(x["shape"]) for x in program["inputs"]}
    lines = ['jax.config.update("jax_enable_x64", True)', ""] if program["x64"] else [""]
    lines += [*_function_lines("f", shapes, program["steps"], f"[{', '.join(program['results'])}]"), "", ""]
    for transform in program["transforms"]:
        if transform["kind"] == "jit":
            donated = tuple(i for i, name in enumerate(shapes) if name in transform["donated"])
            lines.append(f"f = jax.jit(f, donate_argnums={donated})" if donated else "f = jax.jit(f)")
        elif transform["kind"] == "vmap":
            axes = {name: axis % (len(shapes[name]) + 1) for name, axis in transform["axes"].items() if name in shapes}
            for name, axis in axes.items():
                shapes[name].insert(axis, transform["size"])
            in_axes = tuple(map(axes.get, shapes)) if axes else None
            lines.append(f"f = jax.vmap(f, {in_axes}, {transform['out']}, axis_size={transform['size']})")
        else:
            lines.append(f"f = {transform['kind']}(f)")
    lines.append("arguments = [")
    for x in program["inputs"]:
        lines.append(f"    array({x['dtype']!r}, {shapes[x['name']]}, {x['fill']!r}, {x['seed']}),  # {x['name']}")
    return _HEADER + "\n".join([*lines, "]", 'if __name__ == "__main__":', "    show(f, arguments)", ""])
