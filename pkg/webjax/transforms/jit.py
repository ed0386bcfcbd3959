"""`jit`, and the functions that trace without running."""

import inspect
import types
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from webjax.core.array import Array, Literal, get_aval
from webjax.core.avals import ShapedArray, ShapeDtypeStruct
from webjax.core.config import config
from webjax.core.jaxpr import Jaxpr, Var
from webjax.core.staging import trace_to_jaxpr
from webjax.core.trace import Tracer, axis_sizes, current, eval_trace
from webjax.core.tree import FlatCall, PyTreeDef, Structure, build, flatten_into, tree_leaves
from webjax.runtime.array import DeviceArray, to_device_array
from webjax.runtime.devices import resolve_device
from webjax.runtime.dispatch import choose_device, run_jaxpr
from webjax.transforms.arguments import as_tuple, check_callable, example_aval, input_avals, name_of, wraps
from webjax.transforms.calls import jit_p
from webjax.transforms.traces import traces_of

if TYPE_CHECKING:
    from webjax.transforms.stages import Lowered, Staged


class Traced(NamedTuple):
    """A function traced for one signature. The jaxpr takes `consts`, then the leaves of the dynamic arguments."""

    jaxpr: Jaxpr
    consts: list[Any]
    out_tree: PyTreeDef
    donated: tuple[int, ...] = ()
    constant_outputs: tuple[tuple[int, np.ndarray], ...] = ()

    def closed(self) -> Jaxpr:
        count = len(self.consts)
        return self.jaxpr.replace(
            constvars=self.jaxpr.invars[:count], invars=self.jaxpr.invars[count:], consts=self.consts
        )

    @property
    def out_info(self) -> Any:
        return self.out_tree.unflatten(
            ShapeDtypeStruct(a.shape, a.dtype, weak_type=a.weak_type) for a in self.jaxpr.out_avals
        )


def trace_call(function: Callable[..., Any], structure: Structure, avals: Sequence[ShapedArray], who: str) -> Traced:
    """Traces `function(*args)`, where `args` has this structure and these leaves."""
    flat = FlatCall(function, PyTreeDef(structure, len(avals)))

    def checked(*args: Any) -> Sequence[Any]:
        outputs = flat(*args)
        for out in outputs:
            try:
                get_aval(out)
            except TypeError as error:
                raise TypeError(
                    f"{who} returned something that is not an array or a pytree of arrays. {error}"
                ) from None
        return outputs

    jaxpr, consts = trace_to_jaxpr(checked, avals, who)
    jaxpr.derived["name"] = who
    # Copies numpy constants, so that later writes to them change nothing, and they are uploaded only once.
    consts = [
        x if isinstance(x, (Array, ShapeDtypeStruct)) or get_aval(x).kind == "0" else to_device_array(x) for x in consts
    ]
    return Traced(jaxpr, consts, flat.out_tree)


class _Selection(NamedTuple):
    """Some of a function's parameters, however they are passed."""

    numbers: tuple[int, ...]
    names: tuple[str, ...]

    @staticmethod
    def of(fun: Callable[..., Any], numbers: Any, names: Any, option: str) -> "_Selection":
        chosen = _Selection(as_tuple(numbers), as_tuple(names))
        try:
            parameters = list(inspect.signature(fun).parameters.values()) if any(chosen) else []
        except (TypeError, ValueError):
            return chosen
        kinds = {parameter.kind for parameter in parameters}
        ordered = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
        if inspect.Parameter.VAR_POSITIONAL not in kinds and not all(
            -len(ordered) <= i < len(ordered) for i in chosen.numbers
        ):
            raise ValueError(
                f"jit: {option}_argnums={numbers}, but {name_of(fun)} has {len(ordered)} positional parameters."
            )
        if inspect.Parameter.VAR_KEYWORD not in kinds and not set(chosen.names) <= {p.name for p in parameters}:
            raise ValueError(f"jit: {option}_argnames={names} names a parameter that {name_of(fun)} does not have.")
        return _Selection(
            tuple(i for i, name in enumerate(ordered) if name in chosen.names) if numbers is None else chosen.numbers,
            tuple(name for i, name in enumerate(ordered) if i in chosen.numbers) if names is None else chosen.names,
        )

    def among(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[tuple[int | str, Any]]:
        numbers = sorted({i % len(args) for i in self.numbers if -len(args) <= i < len(args)})
        return [*[(i, args[i]) for i in numbers], *[(name, kwargs[name]) for name in self.names if name in kwargs]]


_NOTHING = _Selection((), ())


def _constant_outputs(jaxpr: Jaxpr) -> tuple[tuple[int, np.ndarray], ...]:
    """The outputs that are plain scalars, with their values.

    The host keeps those, so waiting for one costs nothing. equinox's filter_jit waits for one after every call, to see
    the errors of callbacks, and here the call itself raises those.
    """
    made = {eqn.outvars[0]: eqn.invars[0] for eqn in jaxpr.eqns if eqn.primitive.name == "convert_element_type"}
    atoms = [(out, made.get(out) if type(out) is Var else out) for out in jaxpr.outvars]
    return tuple((i, x.held()) for i, (out, x) in enumerate(atoms) if type(x) is Literal and x.aval.matches(out.aval))


class Jitted:
    """What `jit` returns."""

    def __init__(
        self, fun: Callable[..., Any], static: _Selection = _NOTHING, donated: _Selection = _NOTHING, device: Any = None
    ) -> None:
        wraps(fun, self)
        self._fun, self._name, self._device, self._donated = fun, name_of(fun), device, donated
        self._static = static if any(static) else None
        self._traces = traces_of(fun, (static, donated))

    def _without_statics(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any], Any]:
        if self._static is None:
            return args, kwargs, ()
        statics = tuple([(where, type(value), value) for where, value in self._static.among(args, kwargs)])
        hidden = {where for where, _, _ in statics}
        args = tuple([None if i in hidden else arg for i, arg in enumerate(args)])
        return args, {name: value for name, value in kwargs.items() if name not in hidden}, statics

    def _traced(self, args: Sequence[Any], kwargs: dict[str, Any], aval_of: Any) -> tuple[Traced, list[Any]]:
        return self._find(*self._without_statics(args, kwargs), aval_of)[:2]

    def _find(
        self, args: Sequence[Any], kwargs: dict[str, Any], statics: Any, aval_of: Any
    ) -> tuple[Traced, list[Any], Structure]:
        leaves: list[Any] = []
        structure = flatten_into(leaves, (args, kwargs) if kwargs else args)
        try:
            avals = [x.aval for x in leaves]
        except AttributeError:
            advice = "Or mark it static with static_argnums or static_argnames."
            avals = input_avals(leaves, f"jit({self._name})", advice, aval_of)
        key: tuple[Any, ...] = (structure, statics, bool(kwargs), config.trace_key, axis_sizes.get(), *avals)
        try:
            traced = self._traces.get(key)
        except TypeError:
            self._check_hashable(statics)
            key = (PyTreeDef(structure, len(leaves)), *key[1:])
            traced = self._traces.get(key)
        if traced is None:
            traced = self._trace(args, kwargs, statics, structure, avals)
            if not any(isinstance(x, Tracer) for x in traced.consts):
                self._traces.store(key, traced)
        return traced, leaves, structure

    def _check_hashable(self, statics: Sequence[Any]) -> None:
        for where, cls, value in statics:
            try:
                hash(value)
            except TypeError:
                raise ValueError(
                    f"jit({self._name}): static argument {where} is a {cls.__name__}, which is not hashable. "
                    "Use a tuple, or make it dynamic."
                ) from None

    def _trace(
        self, args: Sequence[Any], kwargs: dict[str, Any], statics: Any, structure: Structure, avals: Any
    ) -> Traced:
        def call(*dynamic: Any) -> Any:
            positional, named = (list(dynamic[0]), dynamic[1]) if kwargs else (list(dynamic), {})
            for where, _, value in statics:
                (positional if isinstance(where, int) else named)[where] = value
            return self._fun(*positional, **named)

        traced = trace_call(call, structure, avals, f"jit({self._name})")
        traced = traced._replace(constant_outputs=_constant_outputs(traced.jaxpr))
        chosen = {where for where, _ in self._donated.among(args, kwargs)}
        if not chosen:
            return traced
        flags = [
            where in chosen for where, arg in [*enumerate(args), *sorted(kwargs.items())] for _ in tree_leaves(arg)
        ]
        return traced._replace(donated=tuple(i for i, flag in enumerate(flags, len(traced.consts)) if flag))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if config.jax_disable_jit:
            return self._fun(*args, **kwargs)
        statics = ()
        if self._static is not None:
            args, kwargs, statics = self._without_statics(args, kwargs)
        if current.get() is not eval_trace:
            traced, leaves, _ = self._find(args, kwargs, statics, get_aval)
            outputs = jit_p.bind(*traced.consts, *leaves, jaxpr=traced.jaxpr, name=self._name)
            return build(traced.out_tree.structure, iter(outputs))
        habit: Any = self._traces.habit
        try:
            # The hash tells whether a static argument has been changed in place.
            context = (config.trace_key, not kwargs, axis_sizes.get(), hash(statics), statics)
            leaves = habit and habit.context == context and habit.match((args, kwargs) if kwargs else args)
        except Exception:
            leaves = []  # The general way says what is wrong, if anything is.
        if leaves:
            traced = habit.traced
        else:
            traced, leaves, structure = self._find(args, kwargs, statics, get_aval)
            self._traces.count_call(traced, structure, context)
            habit = None
        outputs = run_jaxpr(traced.jaxpr, traced.consts + leaves, traced.donated, self._device)
        for i, value in traced.constant_outputs:
            outputs[i]._held = value
        return habit.build(outputs) if habit else build(traced.out_tree.structure, iter(outputs))

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __repr__(self) -> str:
        return f"<jit of {self._fun!r}>"

    def __deepcopy__(self, memo: Any) -> "Jitted":
        return self

    def _cache_size(self) -> int:
        return len(self._traces)

    def clear_cache(self) -> None:
        self._traces.clear()

    def eval_shape(self, /, *args: Any, **kwargs: Any) -> Any:
        """The result's shapes and dtypes, without computing it."""
        return self._traced(args, kwargs, example_aval)[0].out_info

    def trace(self, /, *args: Any, **kwargs: Any) -> "Staged":
        """Traces the function for these arguments, which may be `ShapeDtypeStruct`s."""
        from webjax.transforms.stages import Lowered, Staged

        traced, leaves = self._traced(args, kwargs, example_aval)
        placed = [x for x in traced.consts + leaves if type(x) is DeviceArray]
        return Staged(Lowered(self, traced, self._device or choose_device(placed)[0]))

    def lower(self, /, *args: Any, **kwargs: Any) -> "Lowered":
        """The same as `trace(...).lower()`."""
        return self.trace(*args, **kwargs).lower()


class _Placing(Jitted):
    """A jitted function whose results remember `out_shardings`."""

    out_shardings: Any

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        from webjax.transforms.meshes import constrain

        return constrain("jit: out_shardings", super().__call__(*args, **kwargs), self.out_shardings)


def refuse_options(compiler_options: Any) -> None:
    if compiler_options:
        raise NotImplementedError("compiler_options are XLA's, and have no meaning on webjax's devices.")


def _device_among(shardings: Sequence[Any]) -> Any:
    """The device that these shardings name, if any. A bare spec's mesh may be set later."""
    from webjax.core.meshes import PartitionSpec, as_sharding

    found = {as_sharding("jit", each)._device for each in shardings if not isinstance(each, PartitionSpec)} - {None}
    if len(found) > 1:
        raise ValueError(f"jit: a program runs on one device, but its shardings name {found}.")
    return found.pop() if found else None


def jit(
    fun: Callable[..., Any] | None = None,
    /,
    *,
    in_shardings: Any = None,
    out_shardings: Any = None,
    static_argnums: int | Sequence[int] | None = None,
    static_argnames: str | Iterable[str] | None = None,
    donate_argnums: int | Sequence[int] | None = None,
    donate_argnames: str | Iterable[str] | None = None,
    keep_unused: bool = False,
    device: Any = None,
    backend: str | None = None,
    inline: bool = False,
    compiler_options: dict[str, Any] | None = None,
) -> Any:
    """Compiles `fun` into fused kernels, once for each combination of argument shapes, dtypes and static values.

    Static arguments stay Python values while tracing, and must be hashable. Donated arguments are deleted by the call,
    which may reuse their memory. `keep_unused` and `inline` change nothing: nested calls are always fused.
    """
    refuse_options(compiler_options)
    if in_shardings is not None or out_shardings is not None:
        device = _device_among(tree_leaves((in_shardings, out_shardings))) or device

    def decorate(fun: Callable[..., Any]) -> Jitted:
        check_callable(fun, "jit")
        static = _Selection.of(fun, static_argnums, static_argnames, "static")
        donated = _Selection.of(fun, donate_argnums, donate_argnames, "donate")
        where = device or backend
        if out_shardings is None:
            return Jitted(fun, static, donated, resolve_device(where) if where else None)
        placing = _Placing(fun, static, donated, resolve_device(where) if where else None)
        placing.out_shardings = out_shardings
        return placing

    return decorate if fun is None else decorate(fun)


def make_jaxpr(
    fun: Callable[..., Any], static_argnums: int | Iterable[int] = (), axis_env: Any = None, return_shape: bool = False
) -> Callable[..., Any]:
    """A function that returns the jaxpr of `fun` for its arguments, and with `return_shape` the result's type."""
    check_callable(fun, "make_jaxpr")
    jitted = Jitted(fun, _Selection(as_tuple(static_argnums), ()))

    def make(*args: Any, **kwargs: Any) -> Any:
        token = axis_sizes.set((*axis_sizes.get(), *(axis_env or ())))
        try:
            traced = jitted._traced(args, kwargs, example_aval)[0]
        finally:
            axis_sizes.reset(token)
        return (traced.closed(), traced.out_info) if return_shape else traced.closed()

    return wraps(fun, make)


def eval_shape(fun: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """The shapes and dtypes of `fun(*args, **kwargs)`, without computing it."""
    return Jitted(fun).eval_shape(*args, **kwargs)


__all__ = ["eval_shape", "jit", "make_jaxpr"]
