"""`custom_jvp` and `custom_vjp`: functions that bring their own derivative."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from webjax import primitives as ops
from webjax.core.array import get_aval
from webjax.core.avals import ShapedArray
from webjax.core.dtypes import PYTHON_SCALARS
from webjax.core.jaxpr import interleave, pick
from webjax.core.tangents import Zero
from webjax.core.trace import CustomJVP, CustomVJP, current
from webjax.core.tree import PyTreeDef, broadcast_prefix, tree_flatten, tree_leaves, tree_map
from webjax.transforms.arguments import as_tuple, input_avals, name_of, only_of, output_arrays, wraps
from webjax.transforms.autodiff import dense

SymbolicZero = Zero


class CustomVJPPrimal:
    """What a forward rule gets for each array under `symbolic_zeros=True`."""

    def __init__(self, value: Any, perturbed: bool) -> None:
        self.value, self.perturbed = value, perturbed


class _Result(NamedTuple):
    tree: PyTreeDef
    avals: list[ShapedArray]


class _Call:
    """One call of a custom function. The function and its rules may each run, and must agree on the result's type."""

    def __init__(self, owner: "_CustomFunction", args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self.name, self.args = name_of(owner.fun), owner.positional(args, kwargs)
        self.static = [self.args[i] for i in owner.nondiff_argnums]
        chosen = [i for i in range(len(self.args)) if i not in owner.nondiff_argnums]
        self.partial = functools.partial(only_of, args=self.args, kwargs={}, chosen=chosen)
        self.primal = self.partial(owner.fun)
        self.leaves, self.in_tree = tree_flatten(tuple(self.args[i] for i in chosen))
        self.result: _Result | None = None

    def outputs(self, value: Any) -> list[Any]:
        leaves, tree = tree_flatten(value)
        leaves = output_arrays(leaves, self.name)
        found = _Result(tree, [leaf.aval.strip_weak_type() for leaf in leaves])
        if self.result not in (None, found):
            raise TypeError(
                f"The custom derivative of {self.name} returns {found}, but the function returns {self.result}."
            )
        self.result = found
        return leaves

    def fun(self, *leaves: Any) -> list[Any]:
        return self.outputs(self.primal(*self.in_tree.unflatten(leaves)))

    def run(self, custom: CustomJVP | CustomVJP) -> Any:
        outputs = current.get().process_custom(custom, self.leaves)
        assert self.result is not None
        return self.result.tree.unflatten(outputs)

    def checked(self, tangent: Any, primal: ShapedArray, error: type[Exception]) -> Any:
        expected = primal.to_tangent_aval()
        if tangent is None or expected.kind == "0":
            return Zero(expected)
        got = get_aval(tangent)
        if got.shape != expected.shape or (
            got.dtype is not expected.dtype and error is TypeError and not got.weak_type
        ):
            raise error(
                f"The custom derivative of {self.name} gives {got} for a value of type {primal}. They must match."
            )
        return Zero(expected) if type(tangent) is Zero else ops.cast(tangent, expected.dtype, got.weak_type)


class _CustomFunction:
    def __init__(
        self, fun: Callable[..., Any], nondiff_argnums: Sequence[int] = (), nondiff_argnames: Sequence[str] = ()
    ) -> None:
        wraps(fun, self)
        self.fun, self.symbolic_zeros = fun, False
        try:
            self._signature: inspect.Signature | None = inspect.signature(fun)
        except (TypeError, ValueError):
            self._signature = None
        names = list(self._signature.parameters) if self._signature else []
        self.nondiff_argnums = tuple(
            sorted({*as_tuple(nondiff_argnums), *map(names.index, as_tuple(nondiff_argnames))})
        )

    def positional(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Sequence[Any]:
        """All arguments by position, defaults included, as the rules get them."""
        if self._signature is None or (not kwargs and len(args) >= len(self._signature.parameters)):
            unplaced, placed = kwargs, args
        else:
            bound = self._signature.bind(*args, **kwargs)
            bound.apply_defaults()
            unplaced, placed = {name: value for name, value in bound.kwargs.items() if name in kwargs}, bound.args
        if unplaced:
            raise TypeError(
                f"{name_of(self.fun)} has a custom derivative, so it cannot take the keyword-only {list(unplaced)}."
            )
        return placed


class custom_jvp(_CustomFunction):
    """Decorates a function so that `defjvp` can set its derivative, for forward and reverse mode."""

    jvp: Callable[..., Any] | None = None

    def defjvp(self, jvp: Callable[..., Any], symbolic_zeros: bool = False) -> Callable[..., Any]:
        """Sets `jvp(*nondiff_args, primals, tangents) -> (output, tangent)`."""
        self.jvp, self.symbolic_zeros = jvp, symbolic_zeros
        return jvp

    def defjvps(self, *jvps: Callable[..., Any] | None) -> None:
        """Sets one `rule(tangent, output, *primals)` for each argument. None means zero."""
        if self.nondiff_argnums:
            raise TypeError("defjvps cannot be combined with nondiff_argnums. Use defjvp.")

        def jvp(primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
            out = self(*primals)
            terms = [rule(t, out, *primals) for rule, t in zip(jvps, tangents, strict=False) if rule is not None]
            return out, tree_map(
                lambda x, *ts: functools.reduce(ops.add_tangents, ts, Zero.from_primal_value(x)), out, *terms
            )

        self.defjvp(jvp)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        rule = self.jvp
        if rule is None:
            raise AttributeError(f"{name_of(self.fun)} is a custom_jvp function without a rule. Call defjvp first.")
        call = _Call(self, args, kwargs)

        def jvp(primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[list[Any], list[Any]]:
            given = tangents if self.symbolic_zeros else map(dense, tangents)
            pair = rule(*call.static, call.in_tree.unflatten(primals), call.in_tree.unflatten(given))
            if not isinstance(pair, (tuple, list)) or len(pair) != 2:
                raise TypeError(f"The JVP rule of {call.name} must return a pair (output, tangent).")
            outputs, (derivatives, tree) = call.outputs(pair[0]), tree_flatten(pair[1])
            if tree != tree_flatten(pair[0])[1]:
                raise TypeError(f"The JVP rule of {call.name} must return an output and a tangent of one structure.")
            return outputs, [call.checked(t, out.aval, TypeError) for t, out in zip(derivatives, outputs, strict=True)]

        return call.run(CustomJVP(call.name, call.fun, jvp))


class custom_vjp(_CustomFunction):
    """Decorates a function so that `defvjp` can set its reverse-mode derivative."""

    fwd: Callable[..., Any] | None = None
    bwd: Callable[..., Any] | None = None

    def defvjp(
        self,
        fwd: Callable[..., Any],
        bwd: Callable[..., Any],
        symbolic_zeros: bool = False,
        optimize_remat: bool = False,
    ) -> None:
        """Sets `fwd(*args) -> (output, residuals)` and `bwd(*nondiff_args, residuals, cotangent) -> cotangents`.

        `optimize_remat` asks that unused residuals cost nothing, which dead-code elimination always sees to.
        """
        self.fwd, self.bwd, self.symbolic_zeros = fwd, bwd, symbolic_zeros

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        forward, backward = self.fwd, self.bwd
        if forward is None or backward is None:
            raise AttributeError(f"{name_of(self.fun)} is a custom_vjp function without rules. Call defvjp first.")
        call = _Call(self, args, kwargs)
        avals = input_avals(call.leaves, call.name, "Or list it in nondiff_argnums.")

        def fwd(primals: Sequence[Any], perturbed: Sequence[bool]) -> tuple[Any, Any, Any]:
            given = map(CustomVJPPrimal, primals, perturbed) if self.symbolic_zeros else primals
            pair = call.partial(forward)(*call.in_tree.unflatten(given))
            if not isinstance(pair, (tuple, list)) or len(pair) != 2:
                raise TypeError(f"The forward rule of {call.name} must return a pair (output, residuals).")
            saved, residual_tree = tree_flatten(pair[1])
            # Python numbers reach the backward rule as they are, so that it can branch on them.
            is_number = [type(x) in PYTHON_SCALARS for x in saved]
            numbers = pick(saved, is_number)
            out_tree = tree_flatten(pair[0])[1]

            def bwd(residuals: Sequence[Any], cotangents: Sequence[Any]) -> list[Any]:
                given = out_tree.unflatten(cotangents if self.symbolic_zeros else map(dense, cotangents))
                kept = residual_tree.unflatten(interleave(is_number, numbers, residuals))
                results = backward(*call.static, kept, given)
                try:
                    leaves = broadcast_prefix(tuple(results) if isinstance(results, list) else results, call.in_tree)
                except ValueError:
                    leaves = []
                if (
                    not isinstance(results, (tuple, list))
                    or len(leaves) != len(avals)
                    or len(tree_leaves(results)) != sum(x is not None for x in leaves)
                ):
                    raise TypeError(
                        f"The backward rule of {call.name} must return a tuple like its arguments, {call.in_tree}."
                    )
                return [call.checked(leaf, aval, ValueError) for leaf, aval in zip(leaves, avals, strict=True)]

            return call.outputs(pair[0]), pick(saved, is_number, False), bwd

        return call.run(CustomVJP(call.name, call.fun, fwd))


__all__ = ["custom_jvp", "custom_vjp"]
