"""Arrays built with square brackets: `mgrid`, `ogrid`, `r_` and `c_`."""

from typing import Any

import numpy as np

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core.array import Array, concrete_or_error, is_array_like
from webjax.numpy._util import promote_dtypes

__all__ = ["c_", "index_exp", "mgrid", "ogrid", "r_", "s_"]

s_, index_exp = np.s_, np.index_exp


def _points(name: str, span: slice) -> Array:
    """A slice's range. An imaginary step is a number of points, and then the stop is included."""
    if not isinstance(span, slice):
        raise TypeError(f"{name} takes slices, such as {name}[0:1:5j]; got {span!r}.")
    start, stop, step = (
        concrete_or_error(None, part, f"{name}: a slice's bounds must be static.")
        for part in (span.start, span.stop, span.step)
    )
    start = 0 if start is None else start
    if step is not None and jnp.iscomplexobj(step):
        return jnp.linspace(start, stop, int(abs(step)))
    return jnp.arange(start, stop, 1 if step is None else step)


class _Grid:
    """Index it with slices for their coordinates: `mgrid` stacks full arrays; `ogrid` lists ones that broadcast."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if not isinstance(key, tuple):
            return _points(self._name, key)
        if not key:
            return [] if self._name == "ogrid" else jnp.arange(0)
        axes = promote_dtypes(self._name, *[_points(self._name, span) for span in key])
        grids = jnp.meshgrid(*axes, indexing="ij", sparse=self._name == "ogrid")
        return list(grids) if self._name == "ogrid" else jnp.stack(grids)


class _Joiner:
    """Index it with arrays, scalars and slices to join them: `r_` along the first axis, and `c_` as columns.

    A string may come first. "axis,ndmin,place" gives the axis, the least rank, and where the axes of an item of lower
    rank go. "r" or "c" turns a vector result into a row or a column.
    """

    def __init__(self, name: str, *settings: int) -> None:
        self._name, self._settings = name, settings

    def _read(self, directive: str) -> tuple[int, ...]:
        try:
            given = () if directive in ("r", "c") else tuple(map(int, directive.split(",")))
        except ValueError:
            raise ValueError(
                f"{self._name}: a directive is 'r', 'c' or up to three integers, got {directive!r}."
            ) from None
        return (*given, *self._settings[len(given) :])

    def __getitem__(self, key: Any) -> Array:
        items = list(key) if isinstance(key, tuple) else [key]
        directive = items.pop(0) if isinstance(items[0], str) else None
        axis, rank, place = self._settings if directive is None else self._read(directive)
        parts = []
        for item in items:
            if isinstance(item, str):
                raise ValueError(f"{self._name}: the directive {item!r} must come first.")
            part = _points(self._name, item) if isinstance(item, slice) else item
            part = ops.as_array(part) if is_array_like(part) else jnp.asarray(part)
            added = max(rank - part.ndim, 0)
            before = min(place if place >= 0 else place + added + 1, added)
            parts.append(ops.reshape(part, (1,) * before + part.shape + (1,) * (added - before)))
        result = jnp.concatenate(parts, axis)
        return (
            ops.expand_dims(result, [int(directive == "c")]) if directive in ("r", "c") and result.ndim == 1 else result
        )

    def __len__(self) -> int:
        return 0


mgrid, ogrid = _Grid("mgrid"), _Grid("ogrid")
r_, c_ = _Joiner("r_", 0, 1, -1), _Joiner("c_", -1, 2, 0)
