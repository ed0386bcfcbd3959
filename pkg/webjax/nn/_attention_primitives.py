"""Attention as primitives, so that a device can run it and its gradient without storing the scores.

    attention           (query, key, value, *extras)                                  -> output, statistics
    attention_tangent   (query, key, value, 3 tangents, output, statistics, *extras)  -> the output's tangent
    attention_backward  (query, key, value, cotangent, statistics, *extras)           -> 3 cotangents

The last two are each other's transposes. What they take of the first's results only saves a routine some work: their
lowerings, and so all higher derivatives, come from the formula alone.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core.array import Array
from webjax.core.avals import ShapedArray
from webjax.core.primitive import Primitive
from webjax.core.tangents import Zero, is_undefined_primal
from webjax.nn._attention_formula import Options, attend_in_blocks
from webjax.transforms.autodiff import jvp, vjp
from webjax.transforms.jvp import jvp_flat


def _jvp_of_formula(formula: Callable[..., Any], primals: Any, tangents: Any, *, options: Options) -> Any:
    return jvp_flat(functools.partial(formula, options=options), primals, tangents)


def _batching(primitive: Primitive, args: Sequence[Any], axes: Sequence[int | None], *, options: Options) -> Any:
    """The mapped axis joins the batch."""
    size = ops.batch_size(args, axes)
    batch = ops.batch_at(args[0], axes[0], size).shape[1]
    names = [None] * (len(args) - len(options.extras)) + list(options.extras)

    def merged(x: Any, axis: int | None, name: str | None) -> Any:
        if name in ("bias", "mask") and axis is None and x.shape[0] == 1:
            return x
        x = ops.batch_at(x, axis, size)
        return ops.reshape(jnp.broadcast_to(x, (size, batch, *x.shape[2:])), (size * batch, *x.shape[2:]))

    results = primitive.bind(*map(merged, args, axes, names), options=options)
    return [ops.reshape(x, (size, batch, *x.shape[1:])) for x in results], [0] * len(results)


def _primitive(name: str, types: Callable[..., list[ShapedArray]], formula: Callable[..., Any]) -> Primitive:
    def lowering(*args: Array, options: Options) -> Any:
        # A vmap over nothing leaves an empty batch.
        empty = not args[0].size
        return [ops.filled(x, 0) for x in types(*[x.aval for x in args])] if empty else formula(*args, options=options)

    primitive = Primitive(name, lambda *avals, options: types(*avals), multiple_results=True)
    primitive.def_lowering(lowering)
    primitive.def_jvp(functools.partial(_jvp_of_formula, lowering))
    primitive.def_batching(functools.partial(_batching, primitive))
    return primitive


def _output_of(extras: Sequence[Array], options: Options) -> Callable[..., Array]:
    return lambda *operands: attend_in_blocks(*operands, *extras, options=options)[0]


def _attention_types(query: ShapedArray, *_: ShapedArray) -> list[ShapedArray]:
    batch, queries, heads, _features = query.shape
    return [query, query.update(shape=(batch, heads, queries, 2))]


def _tangent_formula(*args: Array, options: Options) -> list[Array]:
    return [jvp(_output_of(args[8:], options), args[:3], args[3:6])[1]]


def _backward_formula(*args: Array, options: Options) -> list[Array]:
    return list(vjp(_output_of(args[5:], options), *args[:3])[1](args[3]))


attention_p = _primitive("attention", _attention_types, attend_in_blocks)
attention_tangent_p = _primitive("attention_tangent", lambda query, *_: [query], _tangent_formula)
attention_backward_p = _primitive("attention_backward", lambda *avals: list(avals[:3]), _backward_formula)


@attention_p.def_jvp
def _attention_jvp(primals: Sequence[Any], tangents: Sequence[Any], *, options: Options) -> Any:
    if any(type(tangent) is not Zero for tangent in tangents[3:]):
        # The cotangent of a bias is that of the scores, which the routines do not give.
        return _jvp_of_formula(attend_in_blocks, primals, tangents, options=options)
    results = attention_p.bind(*primals, options=options)
    operands = [*primals[:3], *map(ops.instantiate, tangents[:3]), *results, *primals[3:]]
    return results, [*attention_tangent_p.bind(*operands, options=options), Zero.from_primal_value(results[1])]


@attention_tangent_p.def_transpose
def _tangent_transpose(cotangents: Sequence[Any], *args: Any, options: Options) -> list[Any]:
    (cotangent,), (output, statistics, *extras) = cotangents, args[6:]
    # The softmax's gradient needs the weighted mean of cotangent . value over the keys, which is cotangent . output.
    mean = jnp.swapaxes(jnp.sum(cotangent * output, -1, keepdims=True), 1, 2)
    statistics = jnp.concatenate([statistics, mean], -1)
    results = attention_backward_p.bind(*args[:3], cotangent, statistics, *extras, options=options)
    wanted = [result if is_undefined_primal(x) else None for result, x in zip(results, args[3:6], strict=True)]
    return [None] * 3 + wanted + [None] * len(args[6:])


@attention_backward_p.def_transpose
def _backward_transpose(cotangents: Sequence[Any], *args: Any, options: Options) -> list[Any]:
    results = attention_p.bind(*args[:3], *args[5:], options=options)
    operands = [*args[:3], *map(ops.instantiate, cotangents), *results, *args[5:]]
    return [None] * 3 + list(attention_tangent_p.bind(*operands, options=options)) + [None] * len(args[4:])
