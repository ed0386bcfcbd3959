"""Transformations that trace a function first: `linear_transpose`, `closure_convert` and `custom_gradient`."""

from collections.abc import Callable, Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core.array import get_aval
from webjax.core.avals import ShapedArray
from webjax.core.jaxpr import eval_jaxpr, interleave, pick
from webjax.core.trace import Tracer
from webjax.core.tree import Partial, tree_flatten
from webjax.transforms.arguments import check_callable, example_aval, input_avals, name_of, wraps
from webjax.transforms.control_flow.bodies import trace_body
from webjax.transforms.custom_derivatives import custom_vjp
from webjax.transforms.jit import trace_call
from webjax.transforms.surgery import call, without_dead_code
from webjax.transforms.transpose import transpose_jaxpr


def linear_transpose(fun: Callable[..., Any], *primals: Any, reduce_axes: Any = ()) -> Callable[..., Any]:
    """The transpose of the linear function `fun`. Only the shapes and dtypes of `primals` matter."""
    check_callable(fun, "linear_transpose")
    if reduce_axes:
        raise NotImplementedError("linear_transpose: reduce_axes is not supported. Call lax.psum on the result.")
    leaves, in_tree = tree_flatten(primals)
    avals = list(map(example_aval, leaves))
    traced = trace_body(fun, in_tree, avals, "linear_transpose")
    jaxpr, out_avals = without_dead_code(traced.jaxpr), traced.jaxpr.out_avals
    kinds = {aval.kind for aval in (*avals, *out_avals)}
    if not (kinds <= {"f", "c"} or kinds <= {"i", "u"}):
        raise TypeError(
            "linear_transpose needs inputs and outputs that are all inexact or all integers, "
            f"got ({', '.join(map(str, avals))}) -> ({', '.join(map(str, out_avals))})."
        )

    def transposed(consts: Sequence[Any], cotangent: Any) -> Any:
        cotangents, tree = tree_flatten(cotangent)
        got = input_avals(cotangents, "linear_transpose")
        if tree != traced.out_tree or not all(map(ShapedArray.matches, got, out_avals)):
            raise TypeError(
                f"The transpose of {name_of(fun)} takes {traced.out_tree} of ({', '.join(map(str, out_avals))}), "
                f"got {tree} of ({', '.join(map(str, got))})."
            )
        derived, found = transpose_jaxpr(jaxpr, [False] * len(consts) + [True] * len(avals), [True] * len(got))
        zeros = [ops.filled(aval, 0) for aval in pick(avals, found, False)]
        return in_tree.unflatten(interleave(found, call(derived, *consts, *cotangents, name="transpose"), zeros))

    return Partial(transposed, traced.consts)


def hoist_tracers(
    fun: Callable[..., Any], example_args: Sequence[Any], kinds: str, who: str
) -> tuple[Callable[..., Any], list[Any]]:
    """`fun` with the tracers of these dtype kinds that it closes over as further arguments, and those tracers."""
    leaves, in_tree = tree_flatten(tuple(example_args))
    jaxpr, consts, out_tree, *_ = trace_body(fun, in_tree, input_avals(leaves, who), who)
    hoisted = [isinstance(x, Tracer) and x.aval.kind in kinds for x in consts]
    enclosed, count = pick(consts, hoisted, False), len(example_args)

    def converted(*args: Any) -> Any:
        leaves, tree = tree_flatten(args[:count])
        if tree != in_tree or len(args) != count + sum(hoisted):
            raise TypeError(
                f"{who}: the converted function takes {in_tree} and then the {sum(hoisted)} hoisted values, "
                f"got {tree_flatten(args)[1]}."
            )
        return out_tree.unflatten(eval_jaxpr(jaxpr, (), *interleave(hoisted, args[count:], enclosed), *leaves))

    return converted, pick(consts, hoisted)


def closure_convert(fun: Callable[..., Any], *example_args: Any) -> tuple[Callable[..., Any], list[Any]]:
    """Turns the differentiable values that `fun` closes over into arguments, so that a custom rule can see them.

    Returns a function of the original arguments followed by those values, and the values.
    """
    check_callable(fun, "closure_convert")
    return hoist_tracers(fun, example_args, "fc", "closure_convert")


def custom_gradient(fun: Callable[..., Any]) -> Any:
    """Like `custom_vjp`, for a `fun` that returns its result and the function that pulls a cotangent back."""
    check_callable(fun, "custom_gradient")
    wrapped = custom_vjp(wraps(fun, lambda *args: fun(*args)[0]))

    def forward(*args: Any) -> tuple[Any, Any]:
        result, rule = fun(*args)
        leaves, tree = tree_flatten((result,))
        avals = [get_aval(x).to_tangent_aval() for x in leaves]
        jaxpr, consts, out_tree, *_ = trace_call(rule, tree.structure, avals, f"the gradient of {name_of(fun)}")

        def pull_back(consts: Sequence[Any], cotangent: Any) -> Any:
            results = out_tree.unflatten(eval_jaxpr(jaxpr, (), *consts, *tree_flatten(cotangent)[0]))
            return (results,) if out_tree.structure is None else results

        return result, Partial(pull_back, consts)

    wrapped.defvjp(forward, lambda pull_back, cotangent: pull_back(cotangent))
    return wrapped


__all__ = ["closure_convert", "custom_gradient", "linear_transpose"]
