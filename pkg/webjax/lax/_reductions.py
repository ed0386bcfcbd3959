"""Reductions with any computation, over axes or over windows.

A computation that is one known operation becomes that operation's primitive. Any other runs as a balanced tree, which
keeps the order of the elements, so it has to be associative but need not be commutative.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import webjax
from webjax import primitives as ops
from webjax.core import dtypes, tree
from webjax.core.array import Array, ArrayLike, ConcreteArray, get_aval
from webjax.core.avals import Shape, ShapedArray
from webjax.core.dtypes import DType
from webjax.core.jaxpr import Jaxpr
from webjax.core.primitive import Primitive
from webjax.core.sharding import check_sharding
from webjax.core.staging import INLINED_CALLS, trace_to_jaxpr
from webjax.transforms.fused import fused

__all__ = ["cumlogsumexp", "reduce", "reduce_max", "reduce_min", "reduce_window", "reduce_window_shape_tuple"]

Computation = Callable[[Any, Any], Any]


def _extremum(reduction: Callable[..., Array], operand: ArrayLike, axes: Sequence[int], *, highest: bool) -> Array:
    aval = get_aval(operand)
    if aval.size:
        return reduction(operand, axes)
    ops.check_axes(reduction.__name__, axes, aval)
    shape = [aval.shape[axis] for axis in ops.other_axes(aval.ndim, axes)]
    return ops.filled(aval.update(shape=shape), dtypes.extreme(aval.dtype, highest=not highest))


def reduce_max(operand: ArrayLike, axes: Sequence[int]) -> Array:
    """The largest element over `axes`, or the dtype's lowest value if there is none."""
    return _extremum(ops.reduce_max, operand, axes, highest=True)


def reduce_min(operand: ArrayLike, axes: Sequence[int]) -> Array:
    """The smallest element over `axes`, or the dtype's highest value if there is none."""
    return _extremum(ops.reduce_min, operand, axes, highest=False)


class _Monoid(NamedTuple):
    combine: Primitive
    reduce: Callable[..., Array]
    identity: Callable[[DType], Any]
    pool: Primitive | None = None


_MONOIDS = {
    monoid.combine: monoid
    for monoid in (
        _Monoid(ops.add_p, ops.reduce_sum, lambda dtype: 0, ops.reduce_window_sum_p),
        _Monoid(ops.max_p, reduce_max, lambda dtype: dtypes.extreme(dtype, highest=False), ops.reduce_window_max_p),
        _Monoid(ops.min_p, reduce_min, lambda dtype: dtypes.extreme(dtype, highest=True), ops.reduce_window_min_p),
        _Monoid(ops.mul_p, ops.reduce_prod, lambda dtype: 1),
        _Monoid(ops.and_p, ops.reduce_and, lambda dtype: np.array(-1).astype(dtype).item()),
        _Monoid(ops.or_p, ops.reduce_or, lambda dtype: 0),
        _Monoid(ops.xor_p, ops.reduce_xor, lambda dtype: 0),
    )
}


def _monoid_in(jaxpr: Jaxpr) -> _Monoid | None:
    if len(jaxpr.eqns) != 1 or len(jaxpr.invars) != 2:
        return None
    (eqn,) = jaxpr.eqns
    if sorted(map(id, eqn.invars)) != sorted(map(id, jaxpr.invars)) or list(eqn.outvars) != jaxpr.outvars:
        return None
    if eqn.primitive.name == "jit":
        return _monoid_in(eqn.params[INLINED_CALLS["jit"]])
    return _MONOIDS.get(eqn.primitive)


def _is_identity(init: ArrayLike, monoid: _Monoid, dtype: DType) -> bool:
    """Whether the host knows, without asking a device, that `init` changes nothing."""
    if isinstance(init, Array):
        init = init.as_literal() if isinstance(init, ConcreteArray) else None
        if init is None:
            return False
        init = init.number
    value = np.asarray(init).item()
    if isinstance(value, float) and np.isinf(value):
        value = dtypes.extreme(dtype, highest=value > 0)
    return bool(value == monoid.identity(dtype))


def _prepare(name: str, operands: Any, init_values: Any, computation: Computation) -> tuple[Any, _Monoid | None]:
    """The initial values in the operands' dtypes, or None for an identity, and the computation's monoid if any."""
    (leaves, structure), (inits, init_structure) = tree.tree_flatten(operands), tree.tree_flatten(init_values)
    if structure != init_structure or not leaves:
        raise ValueError(f"{name}: operands and initial values need one structure, got {structure}, {init_structure}.")
    avals = [get_aval(x) for x in leaves]
    if len({aval.shape for aval in avals}) > 1:
        raise ValueError(f"{name}: all operands need one shape, got {', '.join(map(str, avals))}.")
    if any(get_aval(init).ndim for init in inits):
        raise TypeError(f"{name}: initial values must be scalars, got shapes {[ops.shape_of(x) for x in inits]}.")
    monoid = None
    if leaves[0] is operands:
        scalars = [ShapedArray((), avals[0].dtype)] * 2
        monoid = _monoid_in(trace_to_jaxpr(lambda a, b: tree.tree_leaves(computation(a, b)), scalars, name)[0])
        if monoid and _is_identity(inits[0], monoid, avals[0].dtype):
            return None, monoid
    for i, aval in enumerate(avals):
        own = get_aval(inits[i])
        if own.weak_type and dtypes.join((own.dtype, True), (aval.dtype, False))[0] is aval.dtype:
            inits[i] = ops.cast(inits[i], aval.dtype, aval.weak_type)
        ops.check_same_dtype(name, aval, get_aval(inits[i]))
    return structure.unflatten(inits), monoid


def _fold(name: str, operands: Any, inits: Any, computation: Computation, axes: Shape, real: Array | None) -> Any:
    """Reduces `axes` as a tree, and then with `inits`. Elements where `real` is False are skipped."""
    leaves, structure = tree.tree_flatten(operands)
    shape = [size for axis, size in enumerate(ops.shape_of(leaves[0])) if axis not in axes]
    count = len(leaves)

    def on_scalars(a: Sequence[Array], b: Sequence[Array]) -> list[Array]:
        results = tree.tree_leaves(computation(structure.unflatten(a[:count]), structure.unflatten(b[:count])))
        got, wanted = ([get_aval(x).strip_weak_type() for x in group] for group in (results, a[:count]))
        if got != wanted:
            raise TypeError(f"{name}: the computation must return the types that it takes, {wanted}, but gave {got}.")
        if real is None:
            return results
        chosen = [ops.where(b[-1], ops.where(a[-1], both, y), x) for both, x, y in zip(results, a, b, strict=False)]
        return [*chosen, ops.bitwise_or(a[-1], b[-1])]

    def combine(a: Sequence[Array], b: Sequence[Array]) -> list[Array]:
        results = webjax.vmap(on_scalars)(*[[ops.reshape(x, [x.size]) for x in side] for side in (a, b)])
        return [ops.reshape(x, b[0].shape) for x in results]

    rows = [ops.merge_into_first(x, axes) for x in (leaves if real is None else [*leaves, real])]
    while (size := rows[0].shape[0]) > 1:
        pairs = combine(*[[ops.slice_in_dim(x, start, size - 1 + start, 2) for x in rows] for start in (0, 1)])
        if size % 2:
            pairs = [ops.concatenate([p, ops.slice_in_dim(x, -1, None)], 0) for p, x in zip(pairs, rows, strict=True)]
        rows = pairs
    results = [ops.broadcast(init, shape) for init in tree.tree_leaves(inits) + [True] * (real is not None)]
    if size:
        results = combine(results, [ops.squeeze(x, [0]) for x in rows])
    return structure.unflatten(results[:count])


@fused("operands", "inits")
def _reduce(operands: Any, inits: Any, how: _Monoid | Computation, axes: Shape) -> Any:
    if not isinstance(how, _Monoid):
        return _fold("reduce", operands, inits, how, axes, None)
    result = how.reduce(operands, axes)
    return result if inits is None else how.combine.bind(inits, result)


def reduce(
    operands: Any, init_values: Any, computation: Computation, dimensions: Sequence[int], out_sharding: Any = None
) -> Any:
    """Combines the elements along `dimensions`, and the initial value, with a function of two pytrees of scalars."""
    check_sharding("reduce", out_sharding)
    inits, monoid = _prepare("reduce", operands, init_values, computation)
    axes = ops.ints(dimensions)
    ops.check_axes("reduce", axes, get_aval(tree.tree_leaves(operands)[0]))
    return _reduce(operands, inits, monoid or computation, tuple(sorted(axes))) if axes else operands


@fused("operands", "inits")
def _reduce_window(operands: Any, inits: Any, how: _Monoid | Computation, window: ops.Window) -> Any:
    aval = get_aval(tree.tree_leaves(operands)[0])
    inner = tuple(range(aval.ndim, 2 * aval.ndim))
    if not isinstance(how, _Monoid):
        padded = any(max(pads) > 0 for pads in window.padding) or max(window.base_dilation, default=1) > 1
        real = window.of(ops.filled(ShapedArray(aval.shape, dtypes.bool_), True), False) if padded else None
        return _fold("reduce_window", tree.tree_map(window.of, operands, inits), inits, how, inner, real)
    if how.pool:
        result = how.pool.bind(operands, **window._asdict())
    else:
        result = how.reduce(window.of(operands, ops.scalar_like(operands, how.identity(aval.dtype))), inner)
    return result if inits is None else ops.cast(how.combine.bind(inits, result), aval.dtype)


def reduce_window(
    operand: Any,
    init_value: Any,
    computation: Computation,
    window_dimensions: Sequence[int],
    window_strides: Sequence[int] | None = None,
    padding: str | Sequence[tuple[int, int]] = "VALID",
    base_dilation: Sequence[int] | None = None,
    window_dilation: Sequence[int] | None = None,
) -> Any:
    """Reduces each window as `reduce` does. This is pooling."""
    inits, monoid = _prepare("reduce_window", operand, init_value, computation)
    shape = ops.shape_of(tree.tree_leaves(operand)[0])
    window = ops.make_window(shape, window_dimensions, window_strides, padding, base_dilation, window_dilation)
    return _reduce_window(operand, inits, monoid or computation, window)


def reduce_window_shape_tuple(
    operand_shape: Sequence[int],
    window_dimensions: Sequence[int],
    window_strides: Sequence[int],
    padding: Sequence[tuple[int, int]],
    base_dilation: Sequence[int] | None = None,
    window_dilation: Sequence[int] | None = None,
) -> Shape:
    """The shape that `reduce_window` gives."""
    shape = ops.ints(operand_shape)
    window = ops.make_window(shape, window_dimensions, window_strides, padding, base_dilation, window_dilation)
    return window.result_shape(shape)


@fused("operand")
def cumlogsumexp(operand: ArrayLike, axis: int = 0, reverse: bool = False) -> Array:
    """`log(cumsum(exp(operand)))`, without overflow or underflow."""
    x = ops.as_array(operand)
    ops.check_kind("cumlogsumexp", x.aval, "fc")
    ops.check_axes("cumlogsumexp", [axis], x.aval)
    wide = ops.cast(x, dtypes.float32) if x.itemsize < 4 else x
    (result,) = ops.prefix_scan(lambda a, b: [webjax.numpy.logaddexp(*a, *b)], [wide], axis, reverse)
    return ops.cast(result, x.dtype, x.weak_type)
