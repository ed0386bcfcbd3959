"""`custom_linear_solve` and `custom_root`: solutions differentiated through their equation, not their solver."""

from collections.abc import Callable, Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core.avals import ShapedArray
from webjax.core.jaxpr import Jaxpr, eval_jaxpr, pick
from webjax.core.primitive import Primitive
from webjax.core.tangents import Zero, is_undefined_primal
from webjax.core.trace import CustomJVP, current
from webjax.core.tree import PyTreeDef, tree_flatten, tree_leaves
from webjax.transforms.arguments import check_callable, input_avals
from webjax.transforms.autodiff import linearize
from webjax.transforms.batching import MappedAxis, batch_jaxpr, match_axis
from webjax.transforms.control_flow.bodies import share_constants
from webjax.transforms.jit import Traced, trace_call
from webjax.transforms.jvp import jvp_flat, jvp_jaxpr, nonzero, with_zeros
from webjax.transforms.surgery import call, cut
from webjax.transforms.transpose import transpose_jaxpr

linear_solve_p = Primitive(
    "custom_linear_solve", lambda *_, solve, **__: solve.out_avals, multiple_results=True, higher_order=True
)
"""Its operands are constants and then `b`, and so are the inputs of each of its three jaxprs."""
linear_solve_p.def_lowering(lambda *args, solve, **_: call(solve, *args))


def _transposed(matvec: Jaxpr) -> Jaxpr:
    count = len(matvec.outvars)
    return transpose_jaxpr(matvec, [False] * (len(matvec.invars) - count) + [True] * count, [True] * count, True)[0]


@linear_solve_p.def_jvp
def _jvp(primals: Sequence[Any], tangents: Sequence[Any], **params: Any) -> tuple[Any, list[Any]]:
    """From A x = b follows A dx = db - dA x."""
    matvec, outputs = params["matvec"], linear_solve_p.bind(*primals, **params)
    count = len(matvec.outvars)
    consts, (consts_dot, rhs) = primals[: len(primals) - count], cut(tangents, len(primals) - count)
    mask = nonzero(consts_dot)
    if any(mask):
        derived, found = jvp_jaxpr(matvec, [*mask, *[False] * count])
        moved = with_zeros(found, call(derived, *consts, *outputs[:count], *pick(consts_dot, mask))[count:], rhs)
        rhs = [t if type(m) is Zero else ops.add_tangents(t, ops.neg(m)) for t, m in zip(rhs, moved, strict=True)]
    zeros = list(map(Zero.from_primal_value, outputs))
    if not any(nonzero(rhs)):
        return outputs, zeros
    return outputs, [*linear_solve_p.bind(*consts, *map(ops.instantiate, rhs), **params)[:count], *zeros[count:]]


@linear_solve_p.def_transpose
def _transpose(
    cotangents: Sequence[Any], *args: Any, matvec: Jaxpr, solve: Jaxpr, transpose_solve: Jaxpr | None, symmetric: bool
) -> list[Any]:
    if transpose_solve is None:
        raise TypeError("custom_linear_solve needs transpose_solve, or symmetric=True, for reverse-mode derivatives.")
    count = len(matvec.outvars)
    consts, b = cut(args, len(args) - count)
    if any(map(is_undefined_primal, consts)):
        raise NotImplementedError("custom_linear_solve is linear in b only, so it cannot be transposed in its matrix.")
    results = linear_solve_p.bind(
        *consts,
        *map(ops.instantiate, cotangents[:count]),
        matvec=matvec if symmetric else _transposed(matvec),
        solve=transpose_solve,
        transpose_solve=solve,
        symmetric=symmetric,
    )
    return [*[None] * len(consts), *results[: len(b)]]


@linear_solve_p.def_axis_batching
def _batching(
    axis: MappedAxis, args: Sequence[Any], dims: Sequence[Any], *, symmetric: bool, **jaxprs: Any
) -> tuple[Any, list[int]]:
    count = len(jaxprs["matvec"].outvars)
    (consts, b), (const_dims, b_dims) = cut(args, len(args) - count), cut(dims, len(args) - count)
    in_dims = [*const_dims, *[0] * count]
    jaxprs = {name: jaxpr and batch_jaxpr(jaxpr, axis, in_dims, True)[0] for name, jaxpr in jaxprs.items()}
    b = [match_axis(x, dim, 0, axis.size) for x, dim in zip(b, b_dims, strict=True)]
    outputs = linear_solve_p.bind(*consts, *b, symmetric=symmetric, **jaxprs)
    return outputs, [0] * len(outputs)


def _trace_like(
    fun: Callable[..., Any], tree: PyTreeDef, avals: Sequence[ShapedArray], has_aux: bool, who: str, arity: int = 1
) -> Traced:
    """Traces a function whose arguments and result are all like `tree`."""
    traced = trace_call(fun, (tuple, None, (tree.structure,) * arity), [*avals] * arity, who)
    parts = traced.out_tree.children() if has_aux else [traced.out_tree]
    if len(parts) != 1 + has_aux or parts[0] != tree:
        raise TypeError(f"{who} must return {tree}{' and auxiliary data' * has_aux}, got {traced.out_tree}.")
    for expected, got in zip(avals, traced.jaxpr.out_avals, strict=False):
        if got.shape != expected.shape:
            raise ValueError(f"{who} must return the shapes that it is given, got {got} for {expected}.")
    return traced


def custom_linear_solve(
    matvec: Callable[[Any], Any],
    b: Any,
    solve: Callable[..., Any],
    transpose_solve: Callable[..., Any] | None = None,
    symmetric: bool = False,
    has_aux: bool = False,
) -> Any:
    """Returns `solve(matvec, b)`, with the derivatives of the `x` for which `matvec(x) == b`.

    The solvers are never differentiated. Reverse mode calls `transpose_solve(vecmat, b)`, where `vecmat` is the
    transpose of `matvec`. With `has_aux`, both solvers return `(x, aux)`.
    """
    who = "custom_linear_solve"
    check_callable(matvec, who)
    check_callable(solve, who)
    leaves, tree = tree_flatten(b)
    avals = input_avals(leaves, who)
    product = _trace_like(matvec, tree, avals, False, f"{who}'s matvec")

    def vecmat(x: Any) -> Any:
        return tree.unflatten(call(_transposed(product.jaxpr), *product.consts, *tree.flatten_up_to(x)))

    traces = [product, _trace_like(lambda b: solve(matvec, b), tree, avals, has_aux, f"{who}'s solve")]
    if transpose_solve is not None:
        operator = matvec if symmetric else vecmat
        name = f"{who}'s transpose_solve"
        traces.append(_trace_like(lambda b: transpose_solve(operator, b), tree, avals, has_aux, name))
    jaxprs, consts = share_constants(traces)
    backward = jaxprs[-1] if symmetric or transpose_solve is not None else None
    outputs = linear_solve_p.bind(
        *consts, *leaves, matvec=jaxprs[0], solve=jaxprs[1], transpose_solve=backward, symmetric=bool(symmetric)
    )
    return traces[1].out_tree.unflatten(outputs)


def custom_root(
    f: Callable[[Any], Any],
    initial_guess: Any,
    solve: Callable[..., Any],
    tangent_solve: Callable[..., Any],
    has_aux: bool = False,
) -> Any:
    """Returns `solve(f, initial_guess)`, a root of `f`, with its derivatives in the values that `f` closes over.

    They come from the implicit function theorem. `tangent_solve(g, y)` must solve `g(x) == y` for a linear `g`.
    """
    who = "custom_root"
    for function in (f, solve, tangent_solve):
        check_callable(function, who)
    guess, tree = tree_flatten(initial_guess)
    avals = input_avals(guess, who)
    traces = [
        _trace_like(f, tree, avals, False, f"{who}'s f"),
        _trace_like(lambda x: solve(f, x), tree, avals, has_aux, f"{who}'s solve"),
        _trace_like(lambda x, y: tangent_solve(linearize(f, x)[1], y), tree, avals, False, f"{who}'s tangent_solve", 2),
    ]
    (residual, solver, tangent_solver), consts = share_constants(traces)
    count = len(consts)

    def root(*args: Any) -> Sequence[Any]:
        return current.get().process_custom(CustomJVP(who, lambda *xs: call(solver, *xs, name=who), jvp), args)

    def jvp(primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Sequence[Any], list[Any]]:
        outputs = root(*primals)
        x, zeros = outputs[: len(guess)], list(map(Zero.from_primal_value, outputs))
        _, drift = jvp_flat(lambda *ks: eval_jaxpr(residual, (), *ks, *x), primals[:count], tangents[:count])
        if not any(nonzero(drift)):
            return outputs, zeros
        steps = call(tangent_solver, *primals[:count], *x, *map(ops.instantiate, drift))
        return outputs, [*map(ops.neg, steps), *zeros[len(guess) :]]

    return traces[1].out_tree.unflatten(root(*consts, *tree_leaves(initial_guess)))


__all__ = ["custom_linear_solve", "custom_root"]
