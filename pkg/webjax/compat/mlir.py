"""`jax.interpreters.mlir`: lowerings for users' primitives.

There is no MLIR. Where JAX gives a rule MLIR values, it gets traced arrays, and what it does with them is inlined.
"""

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from webjax.core.array import get_aval
from webjax.core.avals import ShapedArray
from webjax.core.primitive import Primitive, Rule
from webjax.core.tree import tree_leaves

_PLATFORMS = (None, "cpu")
"""Every rule that works here is plain JAX, and so runs on every device. These are preferred, in this order."""
_rules: weakref.WeakKeyDictionary[Primitive, dict[str | None, Rule]] = weakref.WeakKeyDictionary()


class LoweringRuleContext:
    """The first argument of a rule."""

    def __init__(self, primitive: Primitive, avals_in: Sequence[ShapedArray], params: dict[str, Any]) -> None:
        result = primitive.infer(avals_in, params)
        self.primitive, self.avals_in, self.module_context = primitive, avals_in, self
        self.avals_out = result if primitive.multiple_results else [result]

    def add_keepalive(self, value: Any) -> None:
        """A program holds its own callbacks."""


def lower_fun(fun: Callable[..., Any], multiple_results: bool = True) -> Rule:
    """A lowering rule that inlines the JAX function `fun`."""

    def rule(ctx: LoweringRuleContext, /, *args: Any, **params: Any) -> Any:
        return fun(*args, **params) if multiple_results else [fun(*args, **params)]

    return rule


def _lower(prim: Primitive, rule: Rule, /, *args: Any, **params: Any) -> Any:
    ctx = LoweringRuleContext(prim, list(map(get_aval, args)), params)
    results = tree_leaves(rule(ctx, *args, **params))
    got = list(map(get_aval, results))
    if len(got) != len(ctx.avals_out) or not all(map(ShapedArray.matches, got, ctx.avals_out)):
        found, declared = (", ".join(map(str, avals)) for avals in (got, ctx.avals_out))
        raise ValueError(f"The lowering of {prim.name} returns ({found}), but its shape rule gives ({declared}).")
    return results if prim.multiple_results else results[0]


def register_lowering(
    prim: Primitive, rule: Rule, platform: str | None = None, inline: bool = True, cacheable: bool = True
) -> None:
    """Sets `rule(ctx, *args, **params) -> results` as the way that devices run `prim`."""
    if not prim.foreign:
        raise NotImplementedError(f"register_lowering: {prim.name} is built in, and its lowering cannot be replaced.")
    rules = _rules.setdefault(prim, {})
    rules[platform] = rule
    prim.lowering = functools.partial(
        _lower, prim, next(rules[name] for name in (*_PLATFORMS, platform) if name in rules)
    )


def emit_python_callback(
    ctx: LoweringRuleContext,
    callback: Callable[..., Sequence[Any]],
    token: Any,
    operands: Sequence[Any],
    operand_avals: Sequence[ShapedArray],
    result_avals: Sequence[ShapedArray],
    *,
    has_side_effect: bool,
    **_: Any,
) -> tuple[Sequence[Any], Any, None]:
    """In a rule, calls a flat Python function each time that the program gets there."""
    from webjax.transforms.callbacks import io_callback, pure_callback

    return (io_callback if has_side_effect else pure_callback)(callback, list(result_avals), *operands), token, None


__all__ = ["LoweringRuleContext", "emit_python_callback", "lower_fun", "register_lowering"]
