"""`pmap` and `shard_map` over one device: the function sees whole arrays, and named axes of size 1."""

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core.array import get_aval
from webjax.core.meshes import AxisType, NamedSharding, active
from webjax.core.tree import FlatCall, PyTreeDef, broadcast_prefix, tree_flatten
from webjax.transforms.arguments import as_tuple, check_callable, only_of, output_arrays, positions, wraps
from webjax.transforms.jit import jit
from webjax.transforms.meshes import constrain, with_axis_type
from webjax.transforms.vmap import vmap


def _under_axes(names: Sequence[Hashable], flat: FlatCall, leaves: Sequence[Any]) -> list[Any]:
    """`flat(*leaves)`, in which collectives may use these names."""
    if not names:
        return output_arrays(flat(*leaves), "The mapped function")
    stacked = vmap(lambda: _under_axes(names[1:], flat, leaves), (), axis_name=names[0], axis_size=1)()
    return [ops.squeeze(x, [0]) for x in stacked]


def _each(prefix: Any, tree: PyTreeDef, option: str) -> list[Any]:
    try:
        return broadcast_prefix(prefix, tree)
    except ValueError:
        raise ValueError(f"{option}={prefix} is not a prefix of {tree}. Give one entry for each part.") from None


def _only_row(x: Any, axis: int | None) -> Any:
    if axis is None:
        return x
    aval = get_aval(x)
    if not -aval.ndim <= axis < aval.ndim or aval.shape[axis] != 1:
        raise ValueError(f"pmap: there is one device, so axis {axis} of {aval} must have size 1. Use vmap for more.")
    return ops.squeeze(x, [axis % aval.ndim])


def pmap(
    fun: Callable[..., Any],
    axis_name: Hashable | None = None,
    *,
    in_axes: Any = 0,
    out_axes: Any = 0,
    static_broadcasted_argnums: int | Iterable[int] = (),
    devices: Sequence[Any] | None = None,
    backend: str | None = None,
    axis_size: int | None = None,
    donate_argnums: int | Iterable[int] = (),
) -> Any:
    """Compiles `fun`, and maps it over an axis that has one entry for each device, and so has size 1."""
    check_callable(fun, "pmap")
    if axis_size not in (None, 1) or (devices is not None and len(devices) != 1):
        raise ValueError(f"pmap runs on exactly one device, got axis_size={axis_size} and devices={devices}.")
    static = as_tuple(static_broadcasted_argnums)

    def mapped(*args: Any, **kwargs: Any) -> Any:
        fixed = positions(static, len(args), "static_broadcasted_argnums")
        chosen = [i for i in range(len(args)) if i not in fixed]
        listed = isinstance(in_axes, (tuple, list))
        if listed and len(in_axes) != len(args):
            raise ValueError(f"pmap: in_axes={in_axes} needs one entry for each of the {len(args)} arguments.")
        leaves, tree = tree_flatten(([args[i] for i in chosen], kwargs))
        axes = _each(([in_axes[i] for i in chosen] if listed else in_axes, 0), tree, "pmap: in_axes")
        if all(axis is None for axis in axes):
            raise ValueError("pmap: no argument is mapped. Give at least one in_axes that is not None.")
        flat = FlatCall(lambda rows, named: only_of(fun, args, named, chosen)(*rows), tree)
        outputs = _under_axes([] if axis_name is None else [axis_name], flat, list(map(_only_row, leaves, axes)))
        axes = _each(out_axes, flat.out_tree, "pmap: out_axes")
        return flat.out_tree.unflatten(
            x if axis is None else ops.batch_at(x, None, 1, axis) for x, axis in zip(outputs, axes)
        )

    mapped.__name__ = getattr(fun, "__name__", "pmap")
    device = devices[0] if devices else None
    return jit(mapped, static_argnums=static, donate_argnums=as_tuple(donate_argnums), device=device, backend=backend)


def shard_map(
    f: Callable[..., Any] | None = None,
    /,
    *,
    out_specs: Any,
    in_specs: Any = None,
    mesh: Any = None,
    axis_names: Any = frozenset(),
    check_vma: bool = True,
) -> Any:
    """Runs `f` on each device's block of the arguments, which is all of them. Collectives may name the mesh's axes."""
    if f is None:
        return functools.partial(shard_map, out_specs=out_specs, in_specs=in_specs, mesh=mesh, axis_names=axis_names)
    check_callable(f, "shard_map")

    def mapped(*args: Any) -> Any:
        whole = mesh or active.mesh or active.abstract
        if whole.empty or not set(axis_names) <= set(whole.axis_names):
            raise ValueError(f"shard_map needs a mesh with the axes {set(axis_names)}. Pass one, or call jax.set_mesh.")

        def placed(leaves: Sequence[Any], tree: PyTreeDef, specs: Any, option: str) -> Any:
            shardings = [spec if spec is None else NamedSharding(whole, spec) for spec in _each(specs, tree, option)]
            return constrain(option, list(leaves), shardings)

        leaves, tree = tree_flatten(args)
        leaves = placed(
            leaves, tree, tuple(in_specs) if isinstance(in_specs, list) else in_specs, "shard_map: in_specs"
        )
        names = [name for name in whole.axis_names if name in (axis_names or whole.axis_names)]
        flat = FlatCall(with_axis_type(AxisType.Manual, f, names, whole.abstract_mesh), tree)
        outputs = _under_axes(names, flat, leaves)
        return flat.out_tree.unflatten(placed(outputs, flat.out_tree, out_specs, "shard_map: out_specs"))

    return wraps(f, mapped)


__all__ = ["pmap", "shard_map"]
