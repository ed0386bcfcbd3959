"""`jax.interpreters.batching`: vmap rules for users' primitives."""

from collections.abc import Callable, Sequence
from typing import Any

from webjax import primitives as ops
from webjax.compat.primitive import Rules, as_operand
from webjax.core.primitive import Primitive, Rule
from webjax.transforms.batching import BatchTrace, BatchTracer, MappedAxis

not_mapped = None


def _installer(leading: Callable[[MappedAxis], tuple[Any, ...]], sees_all: bool) -> Callable[[Primitive, Rule], None]:
    """JAX's three tables differ in what a rule is told about the axis, before the operands."""

    def install(prim: Primitive, rule: Rule) -> None:
        def batching(axis: MappedAxis, args: Sequence[Any], dims: Sequence[Any], /, **params: Any) -> Any:
            pair = rule(*leading(axis), tuple(map(as_operand, args)), tuple(dims), **params)
            if not isinstance(pair, (tuple, list)) or len(pair) != 2:
                raise TypeError(f"The batching rule of {prim.name} must return a pair (output, batch axis).")
            return pair

        prim.def_axis_batching(batching)
        prim.batching_sees_all = sees_all

    return install


def _built_in_fancy(prim: Primitive) -> Any:
    rule = prim.batching
    return rule if prim.batching_takes_axis else rule and (lambda _, /, *args, **params: rule(*args, **params))


primitive_batchers = Rules(
    "batching", _installer(lambda axis: (), False), lambda prim: not prim.batching_takes_axis and prim.batching
)
fancy_primitive_batchers = Rules("batching", _installer(lambda axis: (axis,), True), _built_in_fancy)
axis_primitive_batchers = Rules("batching", _installer(lambda axis: (axis.size, axis.name, None), True), lambda _: None)


def bdim_at_front(x: Any, bdim: int | None, size: int, mesh_axis: Any = None) -> Any:
    """`x` with its batch axis first. An unbatched `x` is broadcast."""
    return ops.batch_at(x, bdim, size)


def broadcast(x: Any, sz: int, axis: int, mesh_axis: Any = None) -> Any:
    """`x` with a new axis of size `sz`."""
    return ops.batch_at(x, None, sz, axis)


def defvectorized(prim: Primitive) -> None:
    """Declares an elementwise primitive whose operands have one shape."""
    primitive_batchers[prim] = lambda args, dims, /, **p: (prim.bind(*ops.batch_all_at_front(args, dims), **p), 0)


def defbroadcasting(prim: Primitive) -> None:
    """Declares an elementwise primitive that also takes scalars, and axes of size 1."""

    def rule(args: Sequence[Any], dims: Sequence[Any], /, **params: Any) -> Any:
        rank = max(x.ndim + (dim is None) for x, dim in zip(args, dims))
        fronted = [x if dim is None and not x.ndim else ops.batch_at(x, dim, 1) for x, dim in zip(args, dims)]
        out = prim.bind(*[ops.reshape(x, x.shape + (1,) * (rank - x.ndim)) if x.ndim else x for x in fronted], **params)
        return out, [0] * len(out) if prim.multiple_results else 0

    primitive_batchers[prim] = rule


def defreducer(prim: Primitive, ident: Any = None) -> None:
    """Declares a primitive that reduces its operand over its parameter `axes`."""

    def rule(args: Sequence[Any], dims: Sequence[int], /, *, axes: Sequence[int], **params: Any) -> Any:
        return prim.bind(ops.move_axis(args[0], dims[0], 0), axes=tuple(axis + 1 for axis in axes), **params), 0

    primitive_batchers[prim] = rule


__all__ = [
    "BatchTrace", "BatchTracer", "axis_primitive_batchers", "bdim_at_front", "broadcast", "defbroadcasting",
    "defreducer", "defvectorized", "fancy_primitive_batchers", "not_mapped", "primitive_batchers",
]  # fmt: skip
