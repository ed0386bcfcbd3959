"""Looking at tracing, stepping out of it, and forgetting it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from webjax.core.array import get_aval
from webjax.core.avals import ShapedArray
from webjax.core.caches import clear_caches
from webjax.core.dtypes import float0
from webjax.core.jaxpr import effects_of
from webjax.core.primitive import Primitive
from webjax.core.trace import CustomJVP, CustomVJP, NamedAxis, Trace, Tracer, current, eval_trace


def typeof(x: Any) -> ShapedArray:
    """The shape, dtype and weak type of `x`: what tracing sees of it."""
    return get_aval(x)


class _EagerTrace(Trace):
    """Evaluates what it can, and leaves operations on tracers to the trace around it."""

    __slots__ = ()

    def process(self, primitive: Primitive, args: Sequence[Any], params: dict[str, Any]) -> Any:
        waits = any(isinstance(x, Tracer) for x in args) or NamedAxis in map(type, effects_of(primitive, params))
        return (self.parent if waits else eval_trace).process(primitive, args, params)

    def process_custom(self, custom: CustomJVP | CustomVJP, args: Sequence[Any]) -> Sequence[Any]:
        if any(isinstance(x, Tracer) for x in args):
            return self.parent.process_custom(custom, args)
        return super().process_custom(custom, args)


@contextmanager
def ensure_compile_time_eval() -> Iterator[None]:
    """Inside `jit`, computes operations on known values at once, so that Python can use their results."""
    token = current.set(eval_trace if current.get() is eval_trace else _EagerTrace("ensure_compile_time_eval"))
    try:
        yield
    finally:
        current.reset(token)


__all__ = ["clear_caches", "ensure_compile_time_eval", "float0", "typeof"]
