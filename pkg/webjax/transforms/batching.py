"""Batching: each value travels with the position of its mapped axis."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from webjax import primitives as ops
from webjax.core.array import get_aval
from webjax.core.avals import ShapedArray
from webjax.core.jaxpr import Jaxpr, cached_on_jaxpr, effects_of, eval_jaxpr, pick
from webjax.core.primitive import Primitive
from webjax.core.staging import trace_closed
from webjax.core.tangents import Zero
from webjax.core.trace import CustomJVP, CustomVJP, FlatFunction, NamedAxis, Trace, Tracer, axis_sizes
from webjax.primitives.helpers import BatchAxis
from webjax.transforms.jvp import custom_lin_p


class MappedAxis(NamedTuple):
    """The axis of one `vmap`. Its name is None unless collectives may refer to it."""

    name: Hashable
    size: int


class BatchTracer(Tracer):
    __slots__ = ("batch_dim", "val")

    owner: "BatchTrace"

    def __init__(self, trace: "BatchTrace", val: Any, batch_dim: int) -> None:
        aval = get_aval(val)
        self.owner, self.val, self.batch_dim = trace, val, batch_dim
        self.aval = aval.update(shape=aval.shape[:batch_dim] + aval.shape[batch_dim + 1 :])


class BatchTrace(Trace):
    """Traces that share a tag are one `vmap`, re-entered under another parent to run a custom derivative."""

    __slots__ = ("axis", "tag")

    def __init__(self, axis: MappedAxis, tag: object = None) -> None:
        super().__init__("vmap")
        self.axis, self.tag = axis, tag or object()

    def split(self, values: Sequence[Any]) -> tuple[list[Any], list[BatchAxis]]:
        pairs = [
            (x.val, x.batch_dim) if type(x) is BatchTracer and x.owner.tag is self.tag else (x, None) for x in values
        ]
        return [value for value, _ in pairs], [dim for _, dim in pairs]

    def join(self, value: Any, dim: BatchAxis) -> Any:
        if dim is None:
            return value
        if type(value) is Zero:
            return Zero(value.aval.update(shape=value.shape[:dim] + value.shape[dim + 1 :]))
        return BatchTracer(self, value, dim)

    def process(self, primitive: Primitive, args: Sequence[Any], params: dict[str, Any]) -> Any:
        values, dims = self.split(args)
        if dims.count(None) == len(dims) and (
            self.axis.name is None
            or not (primitive.batching_sees_all or NamedAxis(self.axis.name) in effects_of(primitive, params))
        ):
            return self.parent.process(primitive, args, params)
        if primitive.batching is None:
            raise NotImplementedError(f"{primitive.name} cannot be used under vmap: it has no batching rule.")
        if primitive.abstract_eval is not None and not primitive.higher_order:
            # Checks the operands as the user sees them, so that errors do not show the mapped axis.
            primitive.infer([get_aval(x) for x in args], params)
        leading = (self.axis,) if primitive.batching_takes_axis else ()
        out, dim = self.parent.call(primitive.batching, *leading, values, dims, **params)
        return list(map(self.join, out, dim)) if primitive.multiple_results else self.join(out, dim)

    def process_custom(self, custom: CustomJVP | CustomVJP, args: Sequence[Any]) -> Sequence[Any]:
        values, dims = self.split(args)
        batched = _BatchedCustom(self, custom, dims)
        rebuilt = (
            CustomJVP(custom.name, batched.fun, batched.jvp)
            if isinstance(custom, CustomJVP)
            else CustomVJP(custom.name, batched.fun, batched.fwd)
        )
        return [self.join(out, batched.out_dim) for out in self.parent.process_custom(rebuilt, values)]


class _BatchedCustom:
    """A function with a custom derivative, and its rules, each mapped. All outputs are batched in front, or none."""

    def __init__(self, trace: BatchTrace, custom: Any, dims: Sequence[BatchAxis]) -> None:
        self.axis, self.tag, self.custom, self.dims = trace.axis, trace.tag, custom, dims
        self.out_dim: BatchAxis = None if all(dim is None for dim in dims) else 0

    def _outputs(self, values: Sequence[Any], dims: Sequence[BatchAxis]) -> list[Any]:
        if any(dim is not None for dim in dims):
            self.out_dim = 0
        return [match_axis(x, dim, self.out_dim, self.axis.size) for x, dim in zip(values, dims, strict=True)]

    def fun(self, *args: Any) -> list[Any]:
        return self._outputs(*batch_flat(self.custom.fun, self.axis, args, self.dims, self.tag))

    def jvp(self, primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        def both(*args: Any) -> list[Any]:
            outputs, out_tangents = self.custom.jvp(args[: len(primals)], args[len(primals) :])
            return [*outputs, *out_tangents]

        results = self._outputs(*batch_flat(both, self.axis, [*primals, *tangents], [*self.dims, *self.dims], self.tag))
        return results[: len(results) // 2], results[len(results) // 2 :]

    def fwd(self, primals: Sequence[Any], perturbed: Sequence[bool]) -> tuple[Any, Any, Any]:
        found: list[Any] = []

        def forward(*args: Any) -> list[Any]:
            outputs, residuals, rule = self.custom.fwd(args, perturbed)
            found.extend((len(outputs), rule))
            return [*outputs, *residuals]

        values, dims = batch_flat(forward, self.axis, primals, self.dims, self.tag)
        count, rule = found

        def bwd(residuals: Sequence[Any], cotangents: Sequence[Any]) -> list[Any]:
            results, result_dims = batch_flat(
                lambda *args: rule(args[: len(residuals)], args[len(residuals) :]),
                self.axis,
                [*residuals, *cotangents],
                [*dims[count:], *[self.out_dim] * count],
                self.tag,
            )
            return [match_axis(*each, self.axis.size) for each in zip(results, result_dims, self.dims, strict=True)]

        return self._outputs(values[:count], dims[:count]), values[count:], bwd


def match_axis(x: Any, source: BatchAxis, destination: BatchAxis, size: int) -> Any:
    """Moves or adds the batch axis of a value or a `Zero`. Removing it sums, as a shared value's cotangent needs."""
    if source == destination:
        return x
    if type(x) is Zero:
        shape = [n for axis, n in enumerate(x.shape) if axis != source]
        return Zero(x.aval.update(shape=shape if destination is None else ops.insert_at(shape, destination, size)))
    return ops.reduce_sum(x, [source]) if destination is None else ops.batch_at(x, source, size, destination)


def batch_flat(
    function: FlatFunction, axis: MappedAxis, args: Sequence[Any], dims: Sequence[BatchAxis], tag: object = None
) -> tuple[list[Any], list[BatchAxis]]:
    """The outputs of a flat function mapped over `axis`, and where each has that axis."""
    trace = BatchTrace(axis, tag)
    scope = axis_sizes.get()
    token = axis_sizes.set(scope if axis.name is None else (*scope, tuple(axis)))  # type: ignore[arg-type]
    try:
        return trace.split(trace.run(function, *map(trace.join, args, dims)))
    finally:
        axis_sizes.reset(token)


def batched_aval(aval: ShapedArray, dim: BatchAxis, size: int) -> ShapedArray:
    return aval if dim is None else aval.update(shape=ops.insert_at(aval.shape, dim, size))


@custom_lin_p.def_axis_batching
def _custom_lin_batching(
    axis: MappedAxis, args: Sequence[Any], dims: Sequence[BatchAxis], *, bwd: Any, perturbed: Any, **params: Any
) -> tuple[Any, list[int]]:
    """Met when a mapped custom_jvp rule differentiates a custom_vjp function."""
    count, avals = len(args) - sum(perturbed), params["out_avals"]

    def mapped(residuals: Sequence[Any], cotangents: Sequence[Any]) -> list[Any]:
        results, found = batch_flat(
            lambda *xs: pick(bwd(xs[:count], xs[count:]), perturbed),
            axis,
            [*residuals, *cotangents],
            [*dims[:count], *[0] * len(avals)],
        )
        return [match_axis(*each, axis.size) for each in zip(results, found, dims[count:], strict=True)]

    params["out_avals"] = tuple(batched_aval(aval, 0, axis.size) for aval in avals)
    return custom_lin_p.bind(*args, bwd=mapped, perturbed=(True,) * sum(perturbed), **params), [0] * len(avals)


@cached_on_jaxpr
def batch_jaxpr(
    jaxpr: Jaxpr, axis: MappedAxis, in_dims: Sequence[BatchAxis], instantiate: Sequence[bool] | bool | None = None
) -> tuple[Jaxpr, tuple[BatchAxis, ...]]:
    """A mapped jaxpr, and where each output has the axis.

    If `instantiate` is given, batched outputs have it in front, and so do the outputs that it names.
    """
    forced = [instantiate] * len(jaxpr.outvars) if isinstance(instantiate, bool) else instantiate
    found: list[BatchAxis] = []

    def mapped(*args: Any) -> list[Any]:
        outputs, dims = batch_flat(lambda *xs: eval_jaxpr(jaxpr, (), *xs), axis, args, in_dims)
        found.extend(
            dims if forced is None else [0 if f or d is not None else None for f, d in zip(forced, dims, strict=True)]
        )
        return [match_axis(*each, axis.size) for each in zip(outputs, dims, found, strict=True)]

    avals = [batched_aval(aval, dim, axis.size) for aval, dim in zip(jaxpr.in_avals, in_dims, strict=True)]
    return trace_closed(mapped, avals, "vmap"), tuple(found)
