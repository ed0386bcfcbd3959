"""Einstein summation, as a sequence of `dot_general`s."""

import collections
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array
from webjax.core.avals import Shape
from webjax.core.dtypes import DTypeLike
from webjax.core.sharding import check_sharding
from webjax.numpy._einsum_order import Path, PathInfo, find_path
from webjax.numpy._util import promote_dtypes, refuse
from webjax.transforms.fused import fused

Term = tuple[Any, ...]
"""One label for each axis: a letter, an integer or, before it is expanded, one Ellipsis for several axes."""


class Operand(NamedTuple):
    array: Array
    labels: Term


def _parse_term(text: str) -> Term:
    before, dots, after = text.partition("...")
    if strays := set(before + after) & set(".->,"):
        raise ValueError(f"einsum: {text!r} has a stray {min(strays)!r}. A term is letters and at most one '...'.")
    return (*before, *([...] if dots else []), *after)


def _parse(subscripts: Any, operands: Sequence[Any]) -> tuple[list[Any], tuple[Term, ...], Term | None]:
    """The arrays, their terms and the output's term, from either of einsum's two ways to be called."""
    if isinstance(subscripts, str):
        inputs, arrow, output = "".join(subscripts.split()).partition("->")
        terms = tuple(map(_parse_term, inputs.split(",")))
        if len(terms) != len(operands):
            raise ValueError(f"einsum: {subscripts!r} has {len(terms)} terms, but there are {len(operands)} operands.")
        return list(operands), terms, _parse_term(output) if arrow else None
    if not operands:
        raise ValueError("einsum takes a string and arrays, or arrays that are each followed by a list of labels.")

    def as_term(labels: Any) -> Term:
        return tuple(x if x is ... or isinstance(x, str) else operator.index(x) for x in labels)

    arrays = [subscripts, *operands[1::2]]
    last = as_term(arrays.pop()) if len(operands) % 2 == 0 else None
    return arrays, tuple(map(as_term, operands[::2])), last


def _expand(term: Term, count: int) -> Term:
    """Gives the axes under an ellipsis labels, counted from the last so that they broadcast."""
    if ... not in term:
        return term
    at = term.index(...)
    return (*term[:at], *[(..., i) for i in reversed(range(count))], *term[at + 1 :])


def _resolve(
    terms: Sequence[Term], output: Term | None, shapes: Sequence[Shape]
) -> tuple[list[Term], Term, dict[Hashable, int]]:
    """The terms without ellipses, the output's term and each label's size."""
    sizes: dict[Hashable, int] = {}
    expanded, most = [], 0
    for position, (term, shape) in enumerate(zip(terms, shapes, strict=True)):
        hidden = len(shape) - len(term) + 1 if ... in term else 0
        expanded.append(_expand(term, hidden))
        if len(expanded[-1]) != len(shape):
            raise ValueError(f"einsum: operand {position} has shape {shape}, but {len(term)} labels.")
        if len(set(zip(expanded[-1], shape, strict=True))) != len(set(expanded[-1])):
            raise ValueError(f"einsum: operand {position} repeats a label on axes of different sizes, {shape}.")
        most = max(most, hidden)
        for label, size in zip(expanded[-1], shape, strict=True):
            if sizes.setdefault(label, size) == 1:
                sizes[label] = size
            elif size not in (1, sizes[label]):
                name = "an axis under '...'" if isinstance(label, tuple) else f"label {label!r}"
                raise ValueError(f"einsum: {name} has size {size} in operand {position}, but {sizes[label]} before.")
    if output is None:
        uses = collections.Counter(label for term in terms for label in term if label is not ...)
        output = (..., *sorted(label for label, count in uses.items() if count == 1))
    output = _expand(output, most)
    if len(set(output)) != len(output) or not set(output) <= sizes.keys():
        raise ValueError(f"einsum: each label of the output must be in an input, and appear once. Got {output}.")
    return expanded, output, sizes


def _without_repeats(operand: Operand, sizes: dict[Hashable, int]) -> Operand:
    """Drops the axes of size 1 that broadcast, and takes the diagonal where a label is repeated."""
    x, labels = operand
    broadcast = [d for d, label in enumerate(labels) if x.shape[d] != sizes[label]]
    x, labels = ops.squeeze(x, broadcast), tuple(labels[d] for d in ops.other_axes(x.ndim, broadcast))
    while len(set(labels)) < len(labels):
        pair = next((labels.index(label), d) for d, label in enumerate(labels) if labels.index(label) < d)
        x, labels = jnp.diagonal(x, 0, *pair), (*[labels[d] for d in ops.other_axes(x.ndim, pair)], labels[pair[0]])
    return Operand(x, labels)


def _summed(operand: Operand, needed: set[Any], dtype: Any) -> Operand:
    x, labels = operand
    axes = [d for d, label in enumerate(labels) if label not in needed]
    return Operand(jnp.sum(x, axes, dtype), tuple(label for label in labels if label in needed)) if axes else operand


def _contract(a: Operand, b: Operand, needed: set[Any], output: Term, dot: Callable[..., Array]) -> Operand:
    shared = [label for label in a.labels if label in b.labels]
    batch = sorted((label for label in shared if label in needed), key=(*output, *shared).index)

    def result_labels(left: Operand, right: Operand) -> Term:
        return (*batch, *[label for label in left.labels + right.labels if label not in shared])

    if result_labels(b, a) == output != result_labels(a, b):
        a, b = b, a
    groups = [label for label in shared if label not in needed], batch
    numbers = tuple(tuple(tuple(map(side.labels.index, group)) for side in (a, b)) for group in groups)
    common = dtypes.promote_types(a.array.dtype, b.array.dtype)
    left, right = (x if x.dtype is common else ops.cast(x, common) for x in (a.array, b.array))
    return Operand(dot(left, right, numbers), result_labels(a, b))


@fused("arrays")
def _evaluate(
    arrays: Sequence[Any],
    terms: Sequence[Term],
    output: Term | None,
    optimize: Any,
    precision: Any,
    preferred: DTypeLike,
    dot_general: Callable[..., Array],
) -> Array:
    arrays = promote_dtypes("einsum", *arrays)
    dtype = arrays[0].dtype if preferred is None else dtypes.user_dtype(preferred, "einsum")
    terms, output, sizes = _resolve(terms, output, [x.shape for x in arrays])
    operands = [_without_repeats(Operand(x, term), sizes) for x, term in zip(arrays, terms, strict=True)]

    def dot(a: Array, b: Array, numbers: Any) -> Array:
        return dot_general(a, b, numbers, precision, preferred_element_type=dtype)

    for step in find_path([frozenset(x.labels) for x in operands], frozenset(output), sizes, optimize):
        result, *chosen = [operands[i] for i in step]
        operands = [x for i, x in enumerate(operands) if i not in step]
        while chosen:
            other = chosen.pop(0)
            needed = set(output).union(*[x.labels for x in operands + chosen])
            a, b = (
                _summed(result, needed | set(other.labels), dtype),
                _summed(other, needed | set(result.labels), dtype),
            )
            result = _contract(a, b, needed, output, dot)
        operands.append(result)
    x, labels = _summed(operands[0], set(output), dtype)
    x = ops.transpose(x, [labels.index(label) for label in output])
    return ops.cast(x, dtype, arrays[0].weak_type and preferred is None)


def einsum(
    subscripts: Any,
    /,
    *operands: Any,
    out: None = None,
    optimize: Any = "auto",
    precision: Any = None,
    preferred_element_type: DTypeLike = None,
    _dot_general: Callable[..., Array] = ops.dot_general,
    out_sharding: Any = None,
) -> Array:
    """Multiplies the operands and sums over the labels that the output lacks, as in `"ij,jk->ik"`."""
    refuse("einsum", out=out)
    check_sharding("einsum", out_sharding)
    return _evaluate(*_parse(subscripts, operands), optimize, precision, preferred_element_type, _dot_general)


def einsum_path(subscripts: Any, /, *operands: Any, optimize: Any = "auto") -> tuple[Path, PathInfo]:
    """The order in which `einsum` would contract, which it also takes as `optimize`, and what that costs."""
    arrays, written, written_output = _parse(subscripts, operands)
    terms, output, sizes = _resolve(written, written_output, [jnp.shape(x) for x in arrays])
    labels = [frozenset(term) for term in terms]
    path = find_path(labels, frozenset(output), sizes, optimize)
    return path, PathInfo(labels, frozenset(output), sizes, path)


__all__ = ["einsum", "einsum_path"]
