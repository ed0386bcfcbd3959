"""Runs a case in one mode, on whichever library `import jax` gives.

A mode has parts, which run under one jit. Real JAX may refuse some and allow others: `while_loop` has a jvp but
no vjp. The oracle finds the parts that it allows, and the subject runs those.
"""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .specs import Dtype, Spec, is_inexact, seed_for
from .table import Case

BATCH_SIZE = 3


class NotApplicable(Exception):
    """The case has nothing to differentiate or to batch."""


def parts_of(case: Case, mode: str) -> list[str]:
    if mode == "grad":
        if not any(is_inexact(spec.dtype) for spec in case.specs):
            raise NotApplicable("no inexact input")
        return ["vjp", "jvp"]
    if mode == "vmap":
        arrays = sum(not spec.is_python_scalar for spec in case.specs)
        if not arrays:
            raise NotApplicable("no array input")
        return ["all batched"] if arrays == 1 else ["all batched", "first batched", "rest batched"]
    return [mode]


@contextlib.contextmanager
def settings(case: Case) -> Iterator[None]:
    with warnings.catch_warnings(), jax.enable_x64(True) if case.x64 else contextlib.nullcontext():
        warnings.simplefilter("ignore")
        yield


def run(case: Case, mode: str, parts: Sequence[str]) -> Any:
    if mode == "vmap":
        return _run_vmap(case, parts)
    inputs = [_argument(spec, position) for position, spec in enumerate(case.specs)]
    if mode == "eager":
        return case.call(*inputs)
    if mode == "jit":
        return jax.jit(lambda *traced: case.call(*traced))(*inputs)
    return jax.jit(lambda *traced: {part: _derivative(case, part, traced) for part in parts})(*inputs)


def _to_device(data: np.ndarray, dtype: str) -> Any:
    if dtype == "key":
        return jax.random.wrap_key_data(jnp.asarray(data))
    return jnp.asarray(data, dtype=jnp.bfloat16) if dtype == "bfloat16" else jnp.asarray(data)


def _argument(spec: Spec, position: int) -> Any:
    seed = seed_for(position)
    return spec.draw(seed) if spec.is_python_scalar else _to_device(spec.sample(seed), spec.dtype)


def _directions(arrays: Sequence[Any], first_position: int) -> list[Any]:
    """Fixed non-uniform tangents or cotangents. With all ones, a transposed or shifted derivative would pass."""
    specs = [Dtype(x.dtype.name)(*x.shape, lo=-0.5, hi=1.5) for x in arrays]
    return [_argument(spec, position) for position, spec in enumerate(specs, first_position)]


def _derivative(case: Case, part: str, traced: Sequence[Any]) -> Any:
    positions = [position for position, spec in enumerate(case.specs) if is_inexact(spec.dtype)]

    def inexact_outputs(*varied: Any) -> list[Any]:
        inputs = dict(enumerate(traced)) | dict(zip(positions, varied, strict=True))
        leaves = jax.tree_util.tree_leaves(case.call(*inputs.values()))
        outputs = [leaf for leaf in leaves if isinstance(leaf, jax.Array) and is_inexact(leaf.dtype.name)]
        if not outputs:
            raise NotApplicable("no inexact output")
        return outputs

    primals = [traced[position] for position in positions]
    if part == "jvp":
        return jax.jvp(inexact_outputs, primals, _directions(primals, 1000))[1]
    outputs, pullback = jax.vjp(inexact_outputs, *primals)
    return pullback(_directions(outputs, 2000))


def _run_vmap(case: Case, parts: Sequence[str]) -> Any:
    specs = case.specs
    first = next(position for position, spec in enumerate(specs) if not spec.is_python_scalar)

    def axis_of(part: str, position: int) -> int | None:
        spec = specs[position]
        if spec.is_python_scalar or part == ("rest batched" if position == first else "first batched"):
            return None
        if part == "all batched" and position == first:
            return min(1, spec.sample(0).ndim - (spec.dtype == "key"))
        return 0

    def batch(position: int, axis: int | None) -> Any:
        spec = specs[position]
        if axis is None:
            return _argument(spec, position)
        entries = [spec.sample(seed_for(position, entry)) for entry in range(BATCH_SIZE)]
        return _to_device(np.stack(entries, axis), spec.dtype)

    axes = {part: tuple(axis_of(part, position) for position in range(len(specs))) for part in parts}
    mapped: dict[str, Callable[..., Any]] = {part: jax.vmap(case.call, in_axes=axes[part]) for part in parts}
    inputs = {part: [batch(position, axis) for position, axis in enumerate(axes[part])] for part in parts}
    return jax.jit(lambda inputs: {part: mapped[part](*inputs[part]) for part in parts})(inputs)
