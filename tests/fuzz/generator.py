"""The Hypothesis strategy for whole programs: steps, the control flow that nests them, and transformations."""

import math

import hypothesis
from hypothesis import strategies as st

from . import elementwise_steps, reducing_steps, view_steps
from .builder import Builder, Unsuitable
from .program import names_in
from .shrinking import pruned

_FILLS = [
    ["plain"],
    ["whole"],
    ["whole"],
    ["plain", "positive", "whole"],
    ["plain", "wide"],
    ["plain", "special"],
    ["whole", "special"],
    ["plain", "whole", "special", "extreme"],
]


def _type(x):
    return x.dtype, x.shape


def _listed(values):
    return f"[{', '.join(map(str, values))}]"


def _body(b, types, carried=()):
    """Grows the current function, and gives values of these types. A carry is kept, swapped, updated or replaced."""
    b.grow(STEPS if b.depth < 2 else _FLAT_STEPS, b.between(1, 3))
    results = []
    for number, (dtype, shape) in enumerate(types):
        x = b.coerce(b.pick(b.values) if number else b.values[-1], dtype, shape)
        results.append(b.emit(f"{carried[number]} + {x}", x) if carried and b.chance(50) else x)
    return results


def _carries(b):
    first = b.operand()
    return [first, *[b.pick([first, b.operand()]) for _ in range(b.pick([0, 1, 1, 2]))]]


def _length(b, carries):
    return b.pick([3, 2, 1, 0, 5, 2, 3, 17 if not b.depth and carries[0].size < 2000 else 4])


def scan(b):
    carries = _carries(b)
    types, length = list(map(_type, carries)), _length(b, carries)
    sliced = b.pick([carries[0].shape, carries[0].shape[1:], ()])
    xs = b.like(carries[0].dtype, (length, *sliced))
    with b.function([(xs.dtype, sliced), *types]) as (body, (x, *carried)):
        results = _body(b, types, carried)
        y = b.pick([*b.values[-2:], x, *carried])
    body["result"] = f"{_listed(results)}, {y}"
    call = f"lax.scan(lambda c, x: {body['name']}(x, *c), {_listed(carries)}, {xs}, reverse={b.chance(30)})"
    return b.emit_all(f"jax.tree.leaves({call})", [*types, (y.dtype, (length, *y.shape))], [body])


def loop(b):
    """A `fori_loop`. With a computed bound it is a `while_loop`, which has no reverse mode."""
    carries = _carries(b)
    types = list(map(_type, carries))
    bound = _length(b, carries) if "grad" in b.derivatives or b.chance(40) else f"{b.like('int32', ())} % 5"
    with b.function([("int32", ()), *types]) as (body, (_, *carried)):
        body["result"] = _listed(_body(b, types, carried))
    call = f"lax.fori_loop(0, {bound}, lambda i, c: {body['name']}(jnp.int32(i), *c), {_listed(carries)})"
    return b.emit_all(call + "[0]" * (len(types) == 1), types, [body])


def loop_until(b):
    """A `while_loop` whose condition depends on what it computes."""
    x = b.operand("ffi")
    if "grad" in b.derivatives:
        raise Unsuitable
    with b.function([_type(x)]) as (body, carried):
        body["result"] = str(_body(b, [_type(x)], carried)[0])
    condition = f"lambda c: (c[0] < 4) & ((c[0] < 1) | (c[1] > {b.literal(x.dtype)}).any())"
    return b.emit_all(
        f"lax.while_loop({condition}, lambda c: (c[0] + 1, {body['name']}(c[1])), (0, {x}))[1]", [_type(x)], [body]
    )


def branch(b):
    operands, branches = _carries(b), []
    types = list(map(_type, operands))
    for _ in range(b.pick([2, 2, 3])):
        with b.function(types) as (body, _):
            body["result"] = ", ".join(map(str, _body(b, types)))
        branches.append(body)
    names, args = ", ".join(body["name"] for body in branches), ", ".join(map(str, operands))
    if len(branches) == 2:
        return b.emit_all(f"lax.cond({b.like('float32', ())} > 0, {names}, {args})", types, branches)
    return b.emit_all(f"lax.switch({b.indices((), 3)}, [{names}], {args})", types, branches)


def call(b):
    x = b.operand(rank=1)
    wrapper = b.pick(["jax.jit({})({})", "jax.checkpoint({})({})", "jax.vmap({})({})", "lax.map({}, {})"])
    mapped = "map" in wrapper
    if mapped and x.shape[0] > (17 if "lax" in wrapper else 64):
        raise Unsuitable
    limit, b.limit = b.limit, max(b.limit // (x.shape[0] or 1), 8) if mapped else b.limit
    try:
        with b.function([(x.dtype, x.shape[mapped:])]) as (body, _):
            b.grow(_FLAT_STEPS, b.between(1, 3))
            y = b.values[-1]
    finally:
        b.limit = limit
    body["result"] = str(y)
    return b.emit_all(wrapper.format(body["name"], x), [(y.dtype, x.shape[:mapped] + y.shape)], [body])


_FLAT_STEPS = [*elementwise_steps.STEPS, *view_steps.STEPS, *reducing_steps.STEPS]
STEPS = [*_FLAT_STEPS, scan, scan, scan, loop, loop, loop_until, branch, branch, call, call]


def _transform(b, kind, names, size):
    if kind == "vmap":
        axes = {name: b.pick([0, 0, 1, -1]) for name in names if b.chance(66)}
        return {"kind": kind, "size": size, "axes": axes, "out": b.pick([0, 0, -1])}
    return {"kind": kind, "donated": []} if kind == "jit" else {"kind": kind}


@st.composite
def programs(draw):
    b = Builder(draw)
    kinds = [b.pick(["vmap", "grad", "jvp", "vmap", "grad", "jit"]) for _ in range(b.pick([0, 1, 1, 0, 1, 2, 2, 3]))]
    b.derivatives = [kind for kind in kinds if kind in ("jvp", "grad")]
    b.x64, b.fills = b.chance(10), b.pick(_FILLS)
    batches = [b.pick([3, 2, 4, 2, 3, 5, 1, 8, 2, 3, 4, 0]) if kind == "vmap" else 1 for kind in kinds]
    b.limit = max(b.pick([200, 600, 600, 3000, 3000, 20_000, 40_000, 140_000]) // math.prod(filter(None, batches)), 50)
    b.values = [b.input(b.dtype("fffffffffc" if b.derivatives else "ffffiiubc"), b.shape(b.pick([2, 1, 3, 2, 4, 2])))]
    b.grow(STEPS, b.between(2, 8 // (len(b.derivatives) or 1)))
    used = names_in([(step["code"], step["functions"]) for step in b.steps])
    results = [x for x in b.values if x.name not in used][-4:] or b.values[-1:]
    results += [b.pick(b.values) for _ in range(b.pick([1, 0, 0, 1, 2]))]
    program = {"inputs": b.inputs, "steps": b.steps, "results": list(map(str, results)), "x64": b.x64}
    program = pruned({**program, "transforms": []})
    names = [x["name"] for x in program["inputs"]]
    program["transforms"] = [_transform(b, kind, names, size) for kind, size in zip(kinds, batches)]
    if not b.chance(8):
        donated = [name for name in names if b.chance(60)] if b.chance(24) else []
        program["transforms"].append({"kind": "jit", "donated": donated})
    return program


def generate(seed, count):
    """`count` programs, which depend on `seed` alone."""
    found = []

    # After ten examples Hypothesis turns to small variations of them, which teach little. So each run is that short.
    @hypothesis.settings(
        max_examples=10,
        phases=[hypothesis.Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(programs())
    def collect(program):
        run.append(program)

    while len(found) < count:
        run = []
        hypothesis.seed(f"{seed} {len(found)}")(collect)()
        # The first two are always among the simplest.
        found += [program for program in run[2:] if program["steps"] and program["inputs"]]
    return found[:count]
