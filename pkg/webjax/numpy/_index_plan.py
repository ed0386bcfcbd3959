"""Reads an index expression, and splits it into a static `Plan` and the numbers that travel as data.

Outside `jit` the integers and the starts of slices are data too, so a Python loop over `x[i]` runs one program.
"""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval, is_concrete
from webjax.core.avals import Shape, broadcast_shapes
from webjax.core.caches import memoize
from webjax.core.errors import NonConcreteBooleanIndexError
from webjax.core.staging import StagingTrace
from webjax.core.trace import current, eval_trace

# The entries of a plan are tuples that start with one of these.
SLICE = "slice"  # (SLICE, lowest position or None if that is data, count, step)
POINT = "point"  # (POINT, position or None if that is data): an integer known to be in bounds
ARRAY = "array"  # (ARRAY, shape): integers that may be anywhere
FLAG = "flag"  # (FLAG, 0 or 1): a boolean scalar, which acts as an array of that length on a new axis
NEW = "new"  # (NEW,): None
GAP = "gap"  # (GAP,): an Ellipsis, which keeps arrays apart even when it stands for no axis

Entry = tuple[Any, ...]


class Plan:
    """What an index does to an array of one shape. Equal plans are one object."""

    def __init__(self, entries: tuple[Entry, ...]) -> None:
        self.axes = [entry for entry in entries if entry[0] in (SLICE, POINT, ARRAY)]
        """One entry for each axis of the operand."""
        self.array_axes = tuple(axis for axis, entry in enumerate(self.axes) if entry[0] == ARRAY)
        self.has_arrays = any(self.axes[axis][1] for axis in self.array_axes)
        """Whether some index array is more than a scalar."""
        self.batch = broadcast_shapes(*[e[1] if e[0] == ARRAY else e[1:] for e in entries if e[0] in (ARRAY, FLAG)])
        """The shape that the index arrays broadcast to."""
        advanced = [i for i, entry in enumerate(entries) if entry[0] in (POINT, ARRAY, FLAG)]
        place = advanced[0] if advanced and advanced[-1] - advanced[0] < len(advanced) else 0
        before, after = (
            [entry[2] if entry[0] == SLICE else 1 for entry in part if entry[0] in (SLICE, NEW)]
            for part in (entries[:place], entries[place:])
        )
        self.shape = (*before, *self.batch, *after)
        """The result's shape."""
        self.batch_place = sum(entry[0] == SLICE for entry in entries[:place])
        """How many slices come before the batch axes in the result."""

    def starts(self, data: Sequence[ArrayLike]) -> list[Any]:
        """For each axis, the lowest position or the index array."""
        values = iter(data)
        return [next(values) if entry[0] == ARRAY or entry[1] is None else entry[1] for entry in self.axes]


_plan = memoize(Plan)


def positions(index: ArrayLike, size: int, wrap: bool = True) -> Array:
    """`index` as int32, counted from the front. What is out of bounds stays so."""
    index = ops.as_array(index)
    signed = index.aval.kind == "i"
    if index.itemsize == 8 or index.dtype is dtypes.uint32:
        index = ops.clamp(-size - 1, index, size) if signed else ops.min(index, size)
    index = ops.cast(index, dtypes.int32, index.weak_type)
    return ops.where(ops.lt(index, 0), ops.add(index, size), index) if wrap and signed else index


def _is_staged() -> bool:
    """Whether operations are being recorded for a compiler, rather than run one by one."""
    trace = current.get()
    while trace is not eval_trace:
        if type(trace) is StagingTrace:
            return True
        trace = trace.parent
    return False


def _as_index(item: Any) -> Any:
    """An int, a bool or an array of either, for an item that is not None, Ellipsis or a slice."""
    if isinstance(item, (list, tuple, range)):
        leaves = np.asarray(item, object).flat if _is_plain(item) else None
        item = jnp.asarray(item) if leaves is None else np.asarray(item, None if len(leaves) else np.int32)
    elif hasattr(item, "__jax_array__") and not isinstance(item, Array):
        item = item.__jax_array__()
    kind = item.aval.kind if isinstance(item, Array) else getattr(getattr(item, "dtype", None), "kind", None)
    if isinstance(item, bool) or (isinstance(item, (Array, np.ndarray)) and kind in ("i", "u", "b")):
        return item
    if kind == "b":
        return bool(item)
    if kind in (None, "i", "u") and hasattr(item, "__index__"):
        return operator.index(item)
    # Numbers and strings of the wrong kind are JAX's TypeError; other objects are numpy's IndexError.
    error = TypeError if kind or isinstance(item, (float, complex, str)) else IndexError
    raise error(
        "An index must have integer or boolean type, or be a slice, None or Ellipsis. "
        f"Got {item.aval if isinstance(item, Array) else getattr(item, 'dtype', type(item).__name__)}."
    )


def _is_plain(item: Any) -> bool:
    return all(map(_is_plain, item)) if isinstance(item, (list, tuple)) else not isinstance(item, Array)


def is_mask(item: Any) -> bool:
    return type(item) is bool or (isinstance(item, (Array, np.ndarray)) and item.dtype == dtypes.bool_)


def _mask_entries(mask: Any, sizes: Shape, staged: bool) -> tuple[list[Entry], Sequence[ArrayLike]]:
    aval = get_aval(mask)
    if not is_concrete(mask):
        raise NonConcreteBooleanIndexError(
            f"A boolean index must be concrete, because it decides the result's shape; got a traced {aval}. "
            "Use jnp.where(mask, a, b), or jnp.nonzero with size=."
        )
    if isinstance(mask, Array):
        mask = mask.to_concrete_value()
    if not aval.ndim:
        return [(FLAG, int(bool(mask)))], ()
    if any(got not in (0, size) for got, size in zip(aval.shape, sizes, strict=True)):
        raise IndexError(f"A boolean index of shape {aval.shape} did not match the axes that it indexes, {sizes}.")
    found = np.nonzero(np.asarray(mask)) if staged or isinstance(mask, np.ndarray) else jnp.nonzero(mask)
    return [(ARRAY, axis.shape) for axis in found], found


def _slice_range(item: slice, size: int) -> range:
    try:
        return range(*item.indices(size))
    except TypeError:
        if all(map(is_concrete, (item.start, item.stop, item.step))):
            raise
        raise IndexError(
            f"A slice needs static bounds, because they decide the result's shape; got {item}. "
            "For a traced start and a fixed size, use lax.dynamic_slice or lax.dynamic_update_slice."
        ) from None


def _items(index: Any, ndim: int) -> list[Any]:
    """The index as a list with one Ellipsis at most, followed by the full slices that it stands for."""
    if isinstance(index, (list, range)):
        raise TypeError(
            f"A {type(index).__name__} is not an index: it could mean one array or one index for each axis. "
            "Write x[jnp.array(seq)] or x[tuple(seq)]."
        )
    items: list[Any] = []
    used, gap = 0, None
    for item in index if isinstance(index, tuple) else (index,):
        if type(item) is int or type(item) is slice:
            used += 1
        elif item is Ellipsis:
            if gap is not None:
                raise IndexError("An index can only have a single ellipsis ('...').")
            gap = len(items) + 1
        elif item is not None:
            item = _as_index(item)
            used += getattr(item, "ndim", 0) if is_mask(item) else 1
        items.append(item)
    if used > ndim:
        raise IndexError(f"Too many indices: the array is {ndim}-dimensional, but {used} axes were indexed.")
    gap = len(items) if gap is None else gap
    items[gap:gap] = [slice(None)] * (ndim - used)
    return items


def parse(shape: Shape, index: Any, wrap: bool = True) -> tuple[Plan, list[ArrayLike]]:
    """The plan of `index` on an array of `shape`, and its data."""
    staged = _is_staged()
    entries: list[Entry] = []
    data: list[ArrayLike] = []
    axis = 0
    for item in _items(index, len(shape)):
        if item is None or item is Ellipsis:
            entries.append((NEW if item is None else GAP,))
            continue
        if type(item) is slice:
            span = _slice_range(item, shape[axis])
            count = len(span)
            lowest = min(span[0], span[-1]) if count else 0
            fixed = staged or not lowest
            entries.append((SLICE, lowest if fixed else None, count, span.step if count > 1 else 1))
            if not fixed:
                data.append(lowest)
        elif type(item) is int:
            size = shape[axis]
            if not size:
                raise IndexError(f"Index {item} is out of bounds for axis {axis}, which has size 0.")
            if (-size if wrap else 0) <= item < size:
                entries.append((POINT, item % size if staged else None))
                if not staged:
                    data.append(item % size)
            else:
                entries.append((ARRAY, ()))
                data.append(size if item > 0 else -size - 1)
        elif is_mask(item):
            found, arrays = _mask_entries(item, shape[axis : axis + getattr(item, "ndim", 0)], staged)
            entries += found
            data += arrays
            axis += len(arrays) - 1
        else:
            entries.append((ARRAY, item.shape))
            data.append(item)
        axis += 1
    return _plan(tuple(entries)), data
