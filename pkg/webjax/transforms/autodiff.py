"""The public face of differentiation: `jvp`, `vjp`, `grad` and the Jacobians."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Literal, get_aval
from webjax.core.avals import ShapedArray
from webjax.core.jaxpr import eval_jaxpr, interleave, pick
from webjax.core.tangents import UndefinedPrimal, Zero
from webjax.core.trace import current
from webjax.core.tree import Partial, PyTreeDef, tree_flatten, tree_leaves, tree_map
from webjax.transforms.arguments import check_callable, input_avals, name_of, only_of, output_arrays, positions, wraps
from webjax.transforms.jvp import JVPTracer, jvp_flat
from webjax.transforms.partial_eval import linearize_flat
from webjax.transforms.transpose import backward_pass
from webjax.transforms.vmap import vmap


def dense(tangent: Any) -> Any:
    """A tangent as users get it: never `Zero`, and a numpy array of float0 for integers."""
    aval = get_aval(tangent)
    return np.zeros(aval.shape, dtypes.float0) if aval.kind == "0" else ops.as_array(ops.instantiate(tangent))


def sparse(tangent: Any) -> Any:
    """The inverse of `dense`, as far as it can be told."""
    aval = get_aval(tangent)
    return Zero(aval) if aval.kind == "0" else tangent


class _Differentiated:
    """The user's function, flat. It keeps the auxiliary output aside, without its tangents."""

    out_tree: PyTreeDef
    _aux: tuple[Any, ...] = ()

    def __init__(self, fun: Callable[..., Any], primals: Sequence[Any], has_aux: bool, who: str) -> None:
        check_callable(fun, who)
        self.fun, self.has_aux, self.who = fun, has_aux, who
        leaves, self.in_tree = tree_flatten(tuple(primals))
        self.avals = input_avals(leaves, who)
        self.primals = [x if aval.kind == "0" else ops.as_array(x) for x, aval in zip(leaves, self.avals, strict=True)]

    @property
    def aux(self) -> tuple[Any, ...]:
        """A scalar constant that was made under the trace becomes an array outside it."""
        return self._aux and tree_map(lambda x: ops.as_array(x) if type(x) is Literal else x, self._aux)

    def __call__(self, *leaves: Any) -> list[Any]:
        from_here = current.get()
        result = self.fun(*self.in_tree.unflatten(leaves))
        if self.has_aux:
            if not isinstance(result, (tuple, list)) or len(result) != 2:
                raise TypeError(f"{self.who}: with has_aux=True the function must return a pair (output, aux).")
            result, aux = result
            self._aux = (tree_map(lambda x: x.primal if type(x) is JVPTracer and x.owner is from_here else x, aux),)
        outputs, self.out_tree = tree_flatten(result)
        return output_arrays(outputs, f"The function under {self.who}")


def matching_tangents(
    tangents: Any, tree: PyTreeDef, avals: Sequence[ShapedArray], who: str, type_error: type[Exception]
) -> list[Any]:
    """Flattens tangents or cotangents, and checks them against the values that they belong to."""
    leaves, found = tree_flatten(tangents)
    if found != tree:
        raise type_error(f"{who}: expected tangents with the structure {tree}, got {found}.")
    for got, aval in zip(input_avals(leaves, who), avals, strict=True):
        # vjp ignores the cotangent of an integer, whatever its dtype.
        if got.dtype is not aval.to_tangent_aval().dtype and (who != "vjp" or aval.kind in "fc"):
            raise type_error(f"{who}: the tangent of {aval} must be {aval.to_tangent_aval()}, got {got}.")
        if got.shape != aval.shape:
            raise ValueError(f"{who}: the tangent of {aval} must have its shape, got {got}.")
    return list(map(sparse, leaves))


def jvp(fun: Callable[..., Any], primals: Any, tangents: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Returns `fun(*primals)` and its derivative in the direction `tangents`, then any auxiliary output."""
    if not isinstance(primals, (tuple, list)) or not isinstance(tangents, (tuple, list)):
        raise TypeError(
            "jvp: primals and tangents are tuples with one entry for each argument, as in jvp(f, (x,), (t,))."
        )
    flat = _Differentiated(fun, primals, has_aux, "jvp")
    outputs, derivatives = jvp_flat(
        flat, flat.primals, matching_tangents(tuple(tangents), flat.in_tree, flat.avals, "jvp", TypeError)
    )
    return (
        flat.out_tree.unflatten(map(ops.as_array, outputs)),
        flat.out_tree.unflatten(map(dense, derivatives)),
        *flat.aux,
    )


def linearize(fun: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Returns `fun(*primals)` and the linear function that maps tangents there, then any auxiliary output."""
    flat = _Differentiated(fun, primals, has_aux, "linearize")
    outputs, jaxpr, residuals, nonzeros = linearize_flat(flat, flat.primals)
    zeros = [Zero.from_primal_value(out) for out in pick(outputs, nonzeros, False)]
    in_tree, avals, out_tree = flat.in_tree, flat.avals, flat.out_tree

    def push_forward(residuals: Sequence[Any], *tangents: Any) -> Any:
        leaves = matching_tangents(tangents, in_tree, avals, "linearize", ValueError)
        return out_tree.unflatten(map(dense, interleave(nonzeros, eval_jaxpr(jaxpr, (), *residuals, *leaves), zeros)))

    return out_tree.unflatten(map(ops.as_array, outputs)), Partial(push_forward, residuals), *flat.aux


def _vjp(flat: _Differentiated) -> tuple[Any, ...]:
    outputs, jaxpr, residuals, nonzeros = linearize_flat(flat, flat.primals, flat.who)
    in_tree, out_tree, avals = flat.in_tree, flat.out_tree, [get_aval(out) for out in outputs]
    undefined = [UndefinedPrimal(aval) for aval in jaxpr.in_avals[len(residuals) :]]

    def pull_back(residuals: Sequence[Any], *cotangent: Any) -> Any:
        if len(cotangent) != 1:
            raise TypeError(f"The function from vjp takes one argument, shaped like the output, got {len(cotangent)}.")
        leaves = matching_tangents(cotangent[0], out_tree, avals, "vjp", ValueError)
        results = backward_pass(jaxpr, [*residuals, *undefined], pick(leaves, nonzeros))
        return in_tree.unflatten(map(dense, results[len(residuals) :]))

    return out_tree.unflatten(map(ops.as_array, outputs)), Partial(pull_back, residuals), *flat.aux


def _refuse_reduce_axes(reduce_axes: Any) -> None:
    if reduce_axes:
        raise NotImplementedError("reduce_axes is not supported. Call lax.psum on the gradient.")


def vjp(fun: Callable[..., Any], *primals: Any, has_aux: bool = False, reduce_axes: Any = ()) -> tuple[Any, ...]:
    """Returns `fun(*primals)` and the function that pulls a cotangent back, then any auxiliary output."""
    _refuse_reduce_axes(reduce_axes)
    return _vjp(_Differentiated(fun, primals, has_aux, "vjp"))


def _check_kinds(tree: Any, kinds: str, holomorphic: bool, who: str, role: str) -> None:
    for aval in input_avals(tree_leaves(tree), who):
        if holomorphic and aval.kind != "c":
            raise TypeError(f"{who} with holomorphic=True needs complex {role}s, got {aval}.")
        if not holomorphic and aval.kind not in kinds:
            advice = "Pass holomorphic=True, or use vjp." if aval.kind == "c" else "Use floats, such as 1.0 for 1."
            wanted = "real or complex" if "c" in kinds else "real"
            raise TypeError(f"{who} needs {wanted} floating-point {role}s, got {aval}. {advice}")


def _choose(
    fun: Callable[..., Any], argnums: Any, args: Sequence[Any], kwargs: dict[str, Any]
) -> tuple[Callable[..., Any], list[Any]]:
    chosen = positions(argnums, len(args), "argnums", TypeError)
    return only_of(fun, args, kwargs, chosen), [args[i] for i in chosen]


def value_and_grad(
    fun: Callable[..., Any],
    argnums: int | Sequence[int] = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
    allow_int: bool = False,
    reduce_axes: Any = (),
) -> Callable[..., tuple[Any, Any]]:
    """Like `grad`, but the new function returns `(fun(...), gradient)`."""
    check_callable(fun, "grad")
    _refuse_reduce_axes(reduce_axes)

    def with_gradient(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        partial, primals = _choose(fun, argnums, args, kwargs)
        _check_kinds(primals, "biufck" if allow_int else "fc", holomorphic, "grad", "input")
        flat = _Differentiated(partial, primals, has_aux, "grad")
        value, pull_back, *aux = _vjp(flat)
        if flat.out_tree.structure is not None or value.shape:
            got = value.aval if flat.out_tree.structure is None else flat.out_tree
            raise TypeError(
                f"grad needs a scalar output, but {name_of(fun)} returned {got}. "
                "Sum it, pass has_aux=True, or use jacrev."
            )
        _check_kinds(value, "f", holomorphic, "grad", "output")
        gradients = pull_back(ops.filled(value.aval, 1))
        return (value, *aux) if has_aux else value, gradients[0] if isinstance(argnums, int) else gradients

    return wraps(fun, with_gradient)


def grad(
    fun: Callable[..., Any],
    argnums: int | Sequence[int] = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
    allow_int: bool = False,
    reduce_axes: Any = (),
) -> Callable[..., Any]:
    """The gradient of a scalar function with respect to the positional arguments `argnums`.

    With `has_aux`, `fun` returns `(scalar, aux)` and the new function returns `(gradient, aux)`.
    """
    with_value = value_and_grad(fun, argnums, has_aux, holomorphic, allow_int, reduce_axes)

    def gradient(*args: Any, **kwargs: Any) -> Any:
        value, result = with_value(*args, **kwargs)
        return (result, value[1]) if has_aux else result

    return wraps(fun, gradient)


def _basis(tree: Any) -> Any:
    """`tree` with a leading axis that runs over the unit vectors of all its elements."""
    leaves, treedef = tree_flatten(tree)
    avals = [get_aval(leaf) for leaf in leaves]
    total, start, units = sum(aval.size for aval in avals), 0, []
    for aval in avals:
        rows, columns = (ops.broadcasted_iota(dtypes.int32, (total, aval.size), axis) for axis in (0, 1))
        units.append(
            ops.reshape(
                ops.cast(ops.eq(rows, ops.add(columns, start)), aval.dtype, aval.weak_type), (total, *aval.shape)
            )
        )
        start += aval.size
    return treedef.unflatten(units)


def _cut(x: Any, axis: int, like: Any) -> Any:
    """Turns the first or last axis of `x`, which runs over the elements of the pytree `like`, into that pytree."""
    leaves, treedef = tree_flatten(like)
    avals = [get_aval(leaf) for leaf in leaves]
    shapes = [(*x.shape[:-1], *aval.shape) if axis else (*aval.shape, *x.shape[1:]) for aval in avals]
    if get_aval(x).kind == "0":
        return treedef.unflatten(np.zeros(shape, dtypes.float0) for shape in shapes)
    return treedef.unflatten(map(ops.reshape, ops.split(x, [aval.size for aval in avals], axis), shapes))


def jacfwd(
    fun: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False, holomorphic: bool = False
) -> Callable[..., Any]:
    """The Jacobian, a column at a time. It suits functions with fewer inputs than outputs."""
    check_callable(fun, "jacfwd")

    def jacobian(*args: Any, **kwargs: Any) -> Any:
        partial, primals = _choose(fun, argnums, args, kwargs)
        _check_kinds(primals, "f", holomorphic, "jacfwd", "input")
        columns = vmap(
            lambda tangents: jvp(partial, primals, tangents, has_aux), out_axes=(None, -1, None)[: 2 + has_aux]
        )
        value, stacked, *aux = columns(_basis(primals))
        _check_kinds(value, "biufc", holomorphic, "jacfwd", "output")
        result = tree_map(lambda x: _cut(x, -1, primals[0] if isinstance(argnums, int) else tuple(primals)), stacked)
        return (result, *aux) if has_aux else result

    return wraps(fun, jacobian)


def jacrev(
    fun: Callable[..., Any],
    argnums: int | Sequence[int] = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
    allow_int: bool = False,
) -> Callable[..., Any]:
    """The Jacobian, a row at a time. It suits functions with fewer outputs than inputs."""
    check_callable(fun, "jacrev")

    def jacobian(*args: Any, **kwargs: Any) -> Any:
        partial, primals = _choose(fun, argnums, args, kwargs)
        _check_kinds(primals, "biufck" if allow_int else "fc", holomorphic, "jacrev", "input")
        flat = _Differentiated(partial, primals, has_aux, "jacrev")
        value, pull_back, *aux = _vjp(flat)
        _check_kinds(value, "f", holomorphic, "jacrev", "output")
        stacked = vmap(pull_back)(_basis(value))
        leaves, in_tree = tree_flatten(stacked[0] if isinstance(argnums, int) else stacked)
        blocks = [tree_leaves(_cut(x, 0, value)) for x in leaves]
        result = flat.out_tree.unflatten(
            in_tree.unflatten(row[i] for row in blocks) for i in range(flat.out_tree.num_leaves)
        )
        return (result, *aux) if has_aux else result

    return wraps(fun, jacobian)


jacobian = jacrev


def hessian(
    fun: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False, holomorphic: bool = False
) -> Callable[..., Any]:
    """The matrix of second derivatives, by forward mode over reverse mode."""
    return jacfwd(jacrev(fun, argnums, has_aux, holomorphic), argnums, has_aux, holomorphic)


__all__ = ["grad", "hessian", "jacfwd", "jacobian", "jacrev", "jvp", "linearize", "value_and_grad", "vjp"]
