"""`vmap`."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core.array import Literal
from webjax.core.avals import ShapedArray
from webjax.core.tree import FlatCall, PyTreeDef, broadcast_prefix, tree_flatten, tree_leaves
from webjax.transforms.arguments import check_callable, input_avals, name_of, only_of, wraps
from webjax.transforms.batching import MappedAxis, batch_flat


def _axis_for_each_leaf(axes: Any, tree: PyTreeDef, option: str) -> list[Any]:
    try:
        return broadcast_prefix(axes, tree)
    except ValueError:
        raise ValueError(
            f"vmap: {option}={axes} is not a prefix of {tree}. Give one entry for each part, or one int."
        ) from None


def _mapped_size(avals: Sequence[ShapedArray], dims: Sequence[int | None], axis_size: int | None) -> int:
    mapped = [(aval, dim) for aval, dim in zip(avals, dims, strict=True) if dim is not None]
    for aval, dim in mapped:
        if not -aval.ndim <= dim < aval.ndim:
            raise ValueError(
                f"vmap: cannot map over axis {dim} of {aval}. Use in_axes=None for an argument that is shared."
            )
    sizes = {aval.shape[dim] for aval, dim in mapped} | ({axis_size} - {None})
    if not sizes:
        raise ValueError("vmap: no argument is mapped. Give at least one in_axes that is not None, or axis_size.")
    if len(sizes) > 1:
        listed = [f"axis {dim} of {aval}" for aval, dim in mapped] + [f"axis_size={axis_size}"] * (
            axis_size is not None
        )
        raise ValueError(f"vmap got inconsistent sizes for the mapped axes: {', '.join(listed)}. They must be equal.")
    return sizes.pop()  # type: ignore[return-value]


def vmap(
    fun: Callable[..., Any],
    in_axes: Any = 0,
    out_axes: Any = 0,
    axis_name: Hashable | None = None,
    axis_size: int | None = None,
    spmd_axis_name: Any = None,
    sum_match: bool = False,
) -> Callable[..., Any]:
    """Maps `fun` over an axis of its arguments, as one batched computation.

    `in_axes` and `out_axes` are an int, None, or a pytree prefix of those. Keyword arguments are mapped over axis 0.
    `spmd_axis_name` says how to split the mapped axis among devices, and on one device changes nothing.
    """
    check_callable(fun, "vmap")
    in_axes = tuple(in_axes) if isinstance(in_axes, list) else in_axes
    if not (in_axes is None or isinstance(in_axes, (int, tuple))) or any(
        type(a) is not int for a in tree_leaves((in_axes, out_axes))
    ):
        raise TypeError(
            f"vmap: in_axes is an int, None or a tuple, and axes are ints or None. Got {in_axes} and {out_axes}."
        )

    def place(out: Any, dim: int | None, wanted: int | None, size: int) -> Any:
        if wanted is None:
            if dim is not None and not sum_match:
                raise ValueError(
                    f"vmap: out_axes is None for an output of {name_of(fun)} that depends on the mapped axis."
                )
            if dim is None:
                return ops.as_array(out) if type(out) is Literal else out
            return ops.reduce_sum(out, [dim])
        rank = len(ops.shape_of(out)) + (dim is None)
        if not -rank <= wanted < rank:
            raise ValueError(f"vmap: out_axes={wanted} is out of bounds for an output of dimension {rank}.")
        return ops.batch_at(out, dim, size, wanted)

    def mapped(*args: Any, **kwargs: Any) -> Any:
        leaves, tree = tree_flatten((args, kwargs))
        dims = _axis_for_each_leaf(in_axes, tree.children()[0], "in_axes")
        dims += [0] * (len(leaves) - len(dims))
        chosen = [i for i, dim in enumerate(dims) if dim is not None]
        avals = input_avals(
            [leaves[i] for i in chosen], f"vmap({name_of(fun)})", "Or leave it unmapped, with in_axes=None."
        )
        size = _mapped_size(avals, [dims[i] for i in chosen], axis_size)
        flat = FlatCall(lambda args, kwargs: fun(*args, **kwargs), tree)
        outputs, out_dims = batch_flat(
            only_of(flat, leaves, {}, chosen),
            MappedAxis(axis_name, size),
            [leaves[i] for i in chosen],
            [dims[i] % aval.ndim for i, aval in zip(chosen, avals, strict=True)],
        )
        wanted = _axis_for_each_leaf(out_axes, flat.out_tree, "out_axes")
        return flat.out_tree.unflatten(place(*each, size) for each in zip(outputs, out_dims, wanted, strict=True))

    return wraps(fun, mapped)


__all__ = ["vmap"]
