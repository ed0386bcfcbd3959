"""`jax.interpreters.ad`: derivative rules for users' primitives."""

import copy
import functools
from collections.abc import Sequence
from typing import Any

from webjax import primitives as ops
from webjax.compat.primitive import Rules, as_operand
from webjax.core import tangents as own
from webjax.core.array import get_aval
from webjax.core.avals import ShapedArray
from webjax.core.primitive import Primitive, Rule
from webjax.core.tangents import UndefinedPrimal, is_undefined_primal
from webjax.core.tree import NodeKind, registry
from webjax.transforms.autodiff import dense
from webjax.transforms.jvp import JVPTrace, JVPTracer, differentiate


class Zero(own.Placeholder):
    """A zero tangent as a primitive's rules see it. Unlike the `SymbolicZero` of custom_jvp, it is an empty pytree."""

    __slots__ = ()

    @staticmethod
    def from_primal_value(primal: Any) -> "Zero":
        return Zero(get_aval(primal).to_tangent_aval())


registry[Zero] = NodeKind(lambda x: ((), x.aval), lambda aval, _: Zero(aval))
registry[UndefinedPrimal] = NodeKind(lambda x: ((), x.aval), lambda aval, _: UndefinedPrimal(aval))


def _theirs(x: Any) -> Any:
    if type(x) in (tuple, list):
        return type(x)(map(_theirs, x))
    return Zero(x.aval) if type(x) is own.Zero else x if x is None or is_undefined_primal(x) else as_operand(x)


def _ours(x: Any) -> Any:
    if type(x) in (tuple, list):
        return list(map(_ours, x))
    return own.Zero(x.aval) if type(x) is Zero else x


def _install_jvp(prim: Primitive, rule: Rule) -> None:
    def jvp(primals: Sequence[Any], tangents: Sequence[Any], /, **params: Any) -> tuple[Any, Any]:
        pair = rule(_theirs(tuple(primals)), _theirs(tuple(tangents)), **params)
        if not isinstance(pair, (tuple, list)) or len(pair) != 2:
            raise TypeError(f"The JVP rule of {prim.name} must return a pair (output, tangent).")
        return pair[0], _ours(pair[1])

    prim.jvp = jvp


def _install_transpose(prim: Primitive, rule: Rule) -> None:
    def transpose(cotangent: Any, /, *args: Any, **params: Any) -> Any:
        results = rule(_theirs(cotangent), *_theirs(args), **params)
        results = [None] * len(args) if results is Zero else _ours(list(results))
        if len(results) != len(args):
            raise TypeError(f"The transpose rule of {prim.name} must return {len(args)} cotangents, or Nones.")
        return results

    prim.transpose = transpose


def _built_in_jvp(prim: Primitive) -> Any:
    fixed = copy.copy(prim)  # The caller may go on to replace the rule with one that calls this.
    has_one = prim.jvp or prim.linear or prim.partials
    return has_one and (lambda xs, ts, /, **params: _theirs(differentiate(fixed, list(xs), _ours(ts), params)))


def _built_in_transpose(prim: Primitive) -> Any:
    rule = prim.transpose
    return rule and (lambda cotangent, /, *args, **params: _theirs(rule(_ours(cotangent), *args, **params)))


primitive_jvps = Rules("jvp", _install_jvp, _built_in_jvp)
primitive_transposes = Rules("transpose", _install_transpose, _built_in_transpose)
get_primitive_transpose = primitive_transposes.__getitem__


def zeros_like_aval(aval: ShapedArray) -> Any:
    return dense(own.Zero(aval))


def instantiate_zeros(tangent: Any) -> Any:
    """Turns a `Zero` into an array."""
    return zeros_like_aval(tangent.aval) if type(tangent) is Zero else tangent


def add_tangents(x: Any, y: Any) -> Any:
    return y if type(x) is Zero else x if type(y) is Zero else ops.add(x, y)


def defjvp2(primitive: Primitive, *jvprules: Rule | None) -> None:
    """One `rule(tangent, output, *primals, **params)` for each argument, or None where the derivative is zero."""

    def jvp(primals: Sequence[Any], tangents: Sequence[Any], /, **params: Any) -> tuple[Any, Any]:
        out = primitive.bind(*primals, **params)
        terms = [
            rule(t, out, *primals, **params) for rule, t in zip(jvprules, tangents) if rule and type(t) is not Zero
        ]
        return out, functools.reduce(add_tangents, terms, Zero.from_primal_value(out))

    primitive_jvps[primitive] = jvp


def defjvp(primitive: Primitive, *jvprules: Rule | None) -> None:
    """Like `defjvp2`, for rules that do not take the output."""
    defjvp2(primitive, *[rule and (lambda t, _, /, *xs, __rule=rule, **p: __rule(t, *xs, **p)) for rule in jvprules])


def deflinear2(primitive: Primitive, transpose_rule: Rule) -> None:
    """Declares a linear primitive, with `transpose_rule(cotangent, *args, **params)`."""
    primitive.linear = True
    primitive_transposes[primitive] = transpose_rule


def deflinear(primitive: Primitive, transpose_rule: Rule) -> None:
    """Like `deflinear2`, for a rule that does not take the arguments."""
    deflinear2(primitive, lambda cotangent, /, *_, **params: transpose_rule(cotangent, **params))


def defbilinear(prim: Primitive, lhs_rule: Rule, rhs_rule: Rule) -> None:
    """Declares a primitive that is linear in each of two arguments, with `rule(cotangent, x, y, **params)` for each."""
    defjvp(prim, lambda t, x, y, /, **p: prim.bind(t, y, **p), lambda t, x, y, /, **p: prim.bind(x, t, **p))
    primitive_transposes[prim] = lambda cotangent, x, y, /, **p: (
        [lhs_rule(cotangent, x, y, **p), None] if is_undefined_primal(x) else [None, rhs_rule(cotangent, x, y, **p)]
    )


add_jaxvals, add_jaxvals_p = ops.add, ops.add_p

__all__ = [
    "JVPTrace", "JVPTracer", "UndefinedPrimal", "Zero", "add_jaxvals", "add_jaxvals_p", "add_tangents", "defbilinear",
    "defjvp", "defjvp2", "deflinear", "deflinear2", "get_primitive_transpose", "instantiate_zeros",
    "is_undefined_primal", "primitive_jvps", "primitive_transposes", "zeros_like_aval",
]  # fmt: skip
