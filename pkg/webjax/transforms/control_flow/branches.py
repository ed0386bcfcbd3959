"""`cond`, `switch` and `platform_dependent`."""

from collections.abc import Callable, Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import ConcreteArray, Literal, get_aval, is_array_like, is_concrete
from webjax.core.avals import ShapedArray
from webjax.core.jaxpr import Jaxpr, cached_on_jaxpr, pick
from webjax.core.trace import Tracer
from webjax.core.tree import tree_flatten
from webjax.runtime.devices import default_device
from webjax.transforms.arguments import check_callable, input_avals, name_of
from webjax.transforms.control_flow.bodies import runs_in_python, share_constants, trace_body
from webjax.transforms.control_flow.cond_primitive import cond_p
from webjax.transforms.fused import fused
from webjax.transforms.jit import Traced
from webjax.transforms.surgery import rewire

_NOT_GIVEN: Any = object()


def _trace_branches(functions: Sequence[Callable[..., Any]], operands: Any, who: str) -> tuple[list[Traced], list[Any]]:
    leaves, tree = tree_flatten(operands)
    avals = input_avals(leaves, who, "Or let the branches close over it.")
    # `cond` traces its true branch first. flax draws a parameter's key while it traces, so the order shows.
    step = -1 if who == "cond" else 1
    traces = [trace_body(function, tree, avals, who) for function in functions[::step]][::step]
    for function, traced in zip(functions[1:], traces[1:], strict=True):
        names = f"{name_of(functions[0])} returns {{}} and {name_of(function)} returns {{}}"
        if traced.out_tree != traces[0].out_tree:
            raise TypeError(
                f"{who}: the branches must return one pytree structure, but "
                f"{names.format(traces[0].out_tree, traced.out_tree)}."
            )
        for a, b in zip(traces[0].jaxpr.out_avals, traced.jaxpr.out_avals, strict=True):
            if not a.matches(b):
                raise TypeError(f"{who}: the branches must return equal shapes and dtypes, but {names.format(a, b)}.")
    return traces, leaves


@cached_on_jaxpr
def _without_passed_on(first: Jaxpr, others: tuple[Jaxpr, ...]) -> tuple[tuple[Jaxpr, ...], list[int | None]]:
    """Takes out the outputs that are one input in every branch, and says for each output which input that is.

    They are then not copied, and under `vmap` do not depend on a mapped index.
    """
    branches, found = (first, *others), []
    for branch in branches:
        places = {id(var): i for i, var in enumerate(branch.invars)}
        found.append([places.get(id(atom)) for atom in branch.outvars])
    sources = [column[0] if len(set(column)) == 1 else None for column in zip(*found)]
    computed = [i is None for i in sources]
    if not all(computed):
        branches = tuple(rewire(branch, None, pick(branch.outvars, computed)) for branch in branches)
    return branches, sources


def _choose(index: Any, functions: Sequence[Callable[..., Any]], operands: Any, who: str) -> Any:
    if is_concrete(index) and runs_in_python():
        return functions[int(index)](*operands)
    traces, leaves = _trace_branches(functions, operands, who)
    branches, consts = share_constants(traces)
    branches, sources = _without_passed_on(branches[0], branches[1:])
    inputs, computed = [*consts, *leaves], iter(cond_p.bind(index, *consts, *leaves, branches=branches))
    return traces[0].out_tree.unflatten(next(computed) if i is None else ops.as_array(inputs[i]) for i in sources)


def _operands(operands: tuple[Any, ...], operand: Any, who: str) -> tuple[Any, ...]:
    if operand is not _NOT_GIVEN and operands:
        raise TypeError(f"{who}: pass operands by position or as operand=, not both.")
    return operands if operand is _NOT_GIVEN else (operand,)


def _on_host(x: Any) -> bool:
    """Whether reading the scalar `x` costs no wait for the device."""
    return x.as_literal() is not None if isinstance(x, ConcreteArray) else not isinstance(x, Tracer)


def _index(value: int) -> Literal:
    return Literal(value, ShapedArray((), dtypes.int32))


@fused()
def _truth(pred: Any) -> Any:
    return ops.cast(pred if get_aval(pred).kind == "b" else ops.ne(pred, ops.scalar_like(pred, 0)), dtypes.int32)


@fused("index")
def _clamped(index: Any, last: int) -> Any:
    aval = get_aval(index)
    high = ops.scalar_like(index, min(last, int(dtypes.iinfo(aval.dtype).max)))
    return ops.cast(ops.clamp(ops.scalar_like(index, 0), index, high), dtypes.int32)


def cond(
    pred: Any, true_fun: Callable[..., Any], false_fun: Callable[..., Any], *operands: Any, operand: Any = _NOT_GIVEN
) -> Any:
    """`true_fun(*operands)` if the scalar `pred` holds, else `false_fun(*operands)`.

    Both are traced and only one runs, unless `vmap` maps `pred`: then both run, and each member takes its own.
    """
    if not callable(true_fun) and callable(false_fun) and len(operands) == 2 and callable(operands[1]):
        # The older form, cond(pred, true_operand, true_fun, false_operand, false_fun).
        return cond(pred, lambda x, _: false_fun(x), lambda _, x: operands[1](x), true_fun, operands[0])
    check_callable(true_fun, "cond")
    check_callable(false_fun, "cond")
    if not is_array_like(pred) or get_aval(pred).ndim or get_aval(pred).kind not in "biuf":
        got = get_aval(pred) if is_array_like(pred) else type(pred).__name__
        raise TypeError(f"cond: pred must be a boolean or real scalar, got {got}. Use jnp.where to choose elementwise.")
    index = _index(int(bool(pred))) if _on_host(pred) else _truth(pred)
    return _choose(index, (false_fun, true_fun), _operands(operands, operand, "cond"), "cond")


def switch(index: Any, branches: Sequence[Callable[..., Any]], *operands: Any, operand: Any = _NOT_GIVEN) -> Any:
    """`branches[index](*operands)`. An index out of range takes the nearest branch."""
    branches, operands = tuple(branches), _operands(operands, operand, "switch")
    for branch in branches:
        check_callable(branch, "switch")
    if not is_array_like(index) or get_aval(index).ndim or get_aval(index).kind not in "iu":
        got = get_aval(index) if is_array_like(index) else type(index).__name__
        raise TypeError(f"switch: index must be an integer scalar, got {got}.")
    if not branches:
        raise ValueError("switch needs at least one branch.")
    last = len(branches) - 1
    if not last:
        return branches[0](*operands)
    index = _index(min(max(int(index), 0), last)) if _on_host(index) else _clamped(index, last)
    return _choose(index, branches, operands, "switch")


def platform_dependent(
    *args: Any, default: Callable[..., Any] | None = None, **per_platform: Callable[..., Any]
) -> Any:
    """Calls the function named after the default device, `cpu=` or `webgpu=`, or else `default`.

    The choice is made while tracing. All the functions must return the same types.
    """
    functions = [*per_platform.values(), *([] if default is None else [default])]
    for function in functions:
        check_callable(function, "platform_dependent")
    if "gpu" in per_platform:
        raise ValueError("platform_dependent: 'gpu' is ambiguous. Name the platform: webgpu, cuda or rocm.")
    device = default_device()
    chosen = per_platform.get(device.name, per_platform.get(device.platform, default))
    if chosen is None:
        raise NotImplementedError(f"platform_dependent has no function for {device}. Give it a default.")
    _trace_branches(functions, args, "platform_dependent")
    return chosen(*args)


__all__ = ["cond", "cond_p", "platform_dependent", "switch"]
