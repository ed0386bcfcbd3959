"""Settings that hold for a block of code. Each is a context manager, and also works as a decorator."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from webjax.core.config import config
from webjax.runtime.devices import resolve_device
from webjax.transforms.arguments import check_callable, wraps

_NOT_GIVEN: Any = object()


class Option:
    """Calling it sets one option of `config` for a block. `value` reads the option."""

    def __init__(self, name: str, doc: str, convert: Callable[[Any], Any] = lambda value: value) -> None:
        self.name, self.__name__, self.__doc__, self._convert = f"jax_{name}", name, doc, convert

    @property
    def value(self) -> Any:
        return config.read(self.name)

    def __call__(self, new_val: Any = _NOT_GIVEN) -> Any:
        if new_val is _NOT_GIVEN:
            if not isinstance(self.value, bool):
                raise TypeError(f"{self.__name__} needs the value to use, as in `with jax.{self.__name__}(value):`.")
            new_val = True
        return config.override(self.name, self._convert(new_val))

    def __bool__(self) -> bool:
        raise TypeError(f"jax.{self.__name__} is a context manager. Read jax.{self.__name__}.value for the setting.")


enable_x64 = Option("enable_x64", "Allows 64-bit dtypes, and makes them the default.")
debug_nans = Option("debug_nans", "Raises FloatingPointError when a program returns a NaN.")
debug_infs = Option("debug_infs", "Raises FloatingPointError when a program returns an infinity.")
log_compiles = Option("log_compiles", "Logs a warning for each compilation.")
default_matmul_precision = Option("default_matmul_precision", "The least precision that products may use.")
numpy_rank_promotion = Option("numpy_rank_promotion", "Whether broadcasting may add axes: allow, warn or raise.")
numpy_dtype_promotion = Option("numpy_dtype_promotion", "Whether dtypes mix implicitly: standard or strict.")
default_prng_impl = Option("default_prng_impl", "The algorithm behind new random keys.")
check_tracer_leaks = Option("check_tracer_leaks", "Can only be off: a tracer that escaped raises when it is used.")
debug_key_reuse = Option("debug_key_reuse", "Can only be off.")
threefry_partitionable = Option("threefry_partitionable", "Can only be on.")
default_device = Option(
    "default_device",
    "Where new arrays go, and where programs on uncommitted arrays run.",
    lambda device: None if device is None else resolve_device(device),
)


def disable_jit(disable: bool = True) -> Any:
    """Runs jitted functions and control flow as plain Python, so that `print` and debuggers see values."""
    return config.override("jax_disable_jit", disable)


@contextmanager
def named_scope(name: str) -> Iterator[None]:
    """Labels a block for a reader. It changes no result."""
    if not isinstance(name, str):
        raise TypeError(f"named_scope takes a string, got {type(name).__name__}.")
    yield


def named_call(fun: Callable[..., Any], *, name: str | None = None) -> Callable[..., Any]:
    """`fun`, run inside a `named_scope`."""
    check_callable(fun, "named_call")
    return wraps(fun, named_scope(getattr(fun, "__name__", "") if name is None else name)(lambda *a, **k: fun(*a, **k)))


__all__ = [
    "check_tracer_leaks",
    "debug_infs",
    "debug_key_reuse",
    "debug_nans",
    "default_device",
    "default_matmul_precision",
    "default_prng_impl",
    "disable_jit",
    "enable_x64",
    "log_compiles",
    "named_call",
    "named_scope",
    "numpy_dtype_promotion",
    "numpy_rank_promotion",
    "threefry_partitionable",
]
