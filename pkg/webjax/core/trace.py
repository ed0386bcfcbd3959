"""Traces give primitives their meaning.

There is always one current trace, and `Primitive.bind` hands every operation to it. A transformation makes a trace
whose parent is the current one, wraps the inputs in its tracers and calls the user's function. To process an
operation it unwraps its own tracers and applies a rule with the parent current. The root evaluates on a device.

The current trace is a context variable because other Python tasks run while one waits for the GPU.
"""

from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from webjax.core import errors
from webjax.core.array import Array

if TYPE_CHECKING:
    from webjax.core.primitive import Primitive

FlatFunction = Callable[..., Sequence[Any]]


class CustomJVP(NamedTuple):
    """A function of flat arguments, and `jvp(primals, tangents) -> (outputs, tangents)`. Tangents may be `Zero`."""

    name: str
    fun: FlatFunction
    jvp: Callable[[Sequence[Any], Sequence[Any]], tuple[Sequence[Any], Sequence[Any]]]


class CustomVJP(NamedTuple):
    """A function of flat arguments, and `fwd(primals, perturbed) -> (outputs, residuals, bwd)`.

    `bwd(residuals, cotangents)` returns one cotangent for each primal. Cotangents may be `Zero` both ways.
    """

    name: str
    fun: FlatFunction
    fwd: Callable[[Sequence[Any], Sequence[bool]], tuple[Sequence[Any], Sequence[Any], Callable[..., Sequence[Any]]]]


class Trace:
    """One level of interpretation."""

    __slots__ = ("__weakref__", "alive", "name", "parent")

    parent: "Trace"

    def __init__(self, name: str) -> None:
        self.parent, self.name, self.alive = current.get(), name, True

    def process(self, primitive: "Primitive", args: Sequence[Any], params: dict[str, Any]) -> Any:
        raise NotImplementedError

    def process_custom(self, custom: CustomJVP | CustomVJP, args: Sequence[Any]) -> Sequence[Any]:
        """Calls a function that has its own derivative. Unless a trace cares, that is a plain call."""
        return self.call(custom.fun, *args)

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Calls `function` with this trace current."""
        token = current.set(self)
        try:
            return function(*args, **kwargs)
        finally:
            current.reset(token)

    def run(self, function: Callable[..., Any], /, *args: Any) -> Any:
        """Like `call`, but ends the trace: its tracers are invalid afterwards."""
        token = current.set(self)
        try:
            return function(*args)
        finally:
            current.reset(token)
            self.alive = False


class EvalTrace(Trace):
    """The root trace. The runtime supplies `evaluate`."""

    __slots__ = ("evaluate",)

    evaluate: Callable[["Primitive", Sequence[Any], dict[str, Any]], Any]

    def __init__(self) -> None:
        self.name, self.alive = "eval", True

    def process(self, primitive: "Primitive", args: Sequence[Any], params: dict[str, Any]) -> Any:
        if primitive.impl is not None:
            return self.call(primitive.impl, *args, **params)
        return self.evaluate(primitive, args, params)


eval_trace = EvalTrace()
current: ContextVar[Trace] = ContextVar("trace", default=eval_trace)

axis_sizes: ContextVar[tuple[tuple[Hashable, int], ...]] = ContextVar("axis_sizes", default=())
"""The name and size of each enclosing `vmap` that has an `axis_name`, outermost first."""


class NamedAxis(NamedTuple):
    """The effect of an operation that depends on a named `vmap` axis. It does not keep dead code alive."""

    name: Hashable


class Tracer(Array):
    """Stands in for an array while a transformation runs."""

    __slots__ = ("owner",)
    __array_priority__ = 1000

    owner: Trace
    """The trace that made it. The name `trace` is taken by numpy's method."""

    def why_abstract(self) -> str:
        return (
            f"This {self.aval} is traced by {self.owner.name}, so its value is not known yet. Make it a static "
            "argument, or use jnp.where, lax.cond or lax.while_loop in place of Python control flow."
        )

    def raise_escaped(self) -> NoReturn:
        raise errors.UnexpectedTracerError(
            f"A traced {self.aval} was used outside {self.owner.name}, which made it. "
            "Return it from the transformed function instead of storing it in a global, list or attribute."
        )

    def _known(self, error: type[Exception], use: str) -> Any:
        value = self.to_concrete_value()
        if value is None:
            raise error(f"{use} needs a concrete value. {self.why_abstract()}")
        return value

    def __bool__(self) -> bool:
        return bool(self._known(errors.TracerBoolConversionError, "bool(), as in `if` or `while`,"))

    def __int__(self) -> int:
        return int(self._known(errors.ConcretizationTypeError, "int()"))

    def __index__(self) -> int:
        if self.aval.ndim or self.aval.kind not in "iu":
            raise TypeError(f"Only an integer scalar can be used as an index, not a traced {self.aval}.")
        return int(self._known(errors.TracerIntegerConversionError, "A Python index or size"))

    def _refuse(self, use: str) -> NoReturn:
        raise errors.ConcretizationTypeError(
            f"{use} would take a {self.aval} out of {self.owner.name}. Keep it an array, for example with astype."
        )

    def __float__(self) -> float:
        self._refuse("float()")

    def __complex__(self) -> complex:
        self._refuse("complex()")

    def item(self, *args: int) -> Any:
        return self._known(errors.ConcretizationTypeError, "item()").item(*args)

    def tolist(self) -> Any:
        self._refuse("tolist()")

    def tobytes(self, order: str = "C") -> bytes:
        self._refuse("tobytes()")

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise errors.TracerArrayConversionError(
            f"numpy cannot take a {self.aval} that is traced by {self.owner.name}. "
            "Use the jax.numpy function instead, and convert numpy arrays with jnp.asarray before indexing them."
        )

    def __copy__(self) -> "Tracer":
        return self

    def __deepcopy__(self, memo: Any) -> "Tracer":
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}<{self.aval.str_short(False)}>"
