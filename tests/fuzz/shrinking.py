"""Makes a failing program smaller. It works on the data, so it also takes programs that failed on another machine."""

from .program import names_in


def _live(steps, needed):
    """The steps that `needed` depends on. Adds what they mention to `needed`."""
    kept = []
    for step in reversed(steps):
        if any(name in needed for name, _, _ in step["defines"]):
            functions = [{**f, "steps": _live(f["steps"], names_in(f["result"]))} for f in step["functions"]]
            kept.append({**step, "functions": functions})
            needed |= names_in(kept[-1])
    return kept[::-1]


def pruned(program):
    """Without the steps and inputs that no result depends on."""
    needed = set(program["results"])
    steps = _live(program["steps"], needed)
    return {**program, "steps": steps, "inputs": [x for x in program["inputs"] if x["name"] in needed]}


def _without(steps, target):
    return [
        {**step, "functions": [{**f, "steps": _without(f["steps"], target)} for f in step["functions"]]}
        for step in steps
        if step is not target
    ]


def _all_steps(steps):
    for step in reversed(steps):
        yield step
        for function in step["functions"]:
            yield from _all_steps(function["steps"])


def _smaller(program):
    """Simpler programs, the boldest first."""
    transforms, inputs = program["transforms"], program["inputs"]
    for number, transform in enumerate(transforms):
        if transform["kind"] != "jit" or number < len(transforms) - 1:
            yield {**program, "transforms": transforms[:number] + transforms[number + 1 :]}
        elif transform["donated"]:
            yield {**program, "transforms": [*transforms[:-1], {**transform, "donated": []}]}
    for name in [name for step in program["steps"] for name, _, _ in step["defines"]]:
        if [name] != program["results"]:
            yield {**program, "results": [name]}
    for number in range(len(program["results"]) if len(program["results"]) > 2 else 0):
        yield {**program, "results": program["results"][:number] + program["results"][number + 1 :]}
    for step in _all_steps(program["steps"]):
        for fill in dict.fromkeys(["whole", *[x["fill"] for x in inputs if isinstance(x["fill"], str)], "special"]):
            new = [{"name": n, "dtype": d, "shape": s, "fill": fill, "seed": int(n[1:])} for n, d, s in step["defines"]]
            yield {**program, "steps": _without(program["steps"], step), "inputs": inputs + new}
    for x in inputs:
        if isinstance(x["fill"], str) and x["fill"] != "whole":
            yield {**program, "inputs": [{**y, "fill": "whole"} if y is x else y for y in inputs]}


def shrink(program, fails, attempts=60):
    """The smallest program found in so many `attempts` that still `fails`."""
    tried = set()
    while True:
        for candidate in map(pruned, _smaller(program)):
            if str(candidate) not in tried and len(tried) < attempts:
                tried.add(str(candidate))
                if fails(candidate):
                    program = candidate
                    break
        else:
            return program
