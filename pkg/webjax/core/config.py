"""Global options, with JAX's flag names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_DEFAULTS: dict[str, Any] = {
    "jax_enable_x64": False,
    "jax_disable_jit": False,
    "jax_debug_nans": False,
    "jax_debug_infs": False,
    "jax_log_compiles": False,
    "jax_default_device": None,
    "jax_default_matmul_precision": None,
    "jax_numpy_rank_promotion": "allow",
    "jax_numpy_dtype_promotion": "standard",
    "jax_default_prng_impl": "threefry2x32",
    "jax_threefry_partitionable": True,
    "jax_platforms": None,
    "jax_platform_name": None,
    "jax_traceback_filtering": "off",
    "jax_check_tracer_leaks": False,
    "jax_debug_key_reuse": False,
    "jax_num_cpu_devices": 1,
}
_CHOICES: dict[str, tuple[Any, ...]] = {
    "jax_default_matmul_precision": (None, "default", "high", "highest", "bfloat16", "tensorfloat32", "float32"),
    "jax_numpy_rank_promotion": ("allow", "warn", "raise"),
    "jax_numpy_dtype_promotion": ("standard", "strict"),
    "jax_default_prng_impl": ("threefry2x32",),
    "jax_threefry_partitionable": (True,),
    "jax_traceback_filtering": ("off", "auto"),
    "jax_check_tracer_leaks": (False,),
    "jax_debug_key_reuse": (False,),
    "jax_num_cpu_devices": (1,),
}
_FROM_ENVIRONMENT = ("jax_enable_x64", "jax_disable_jit", "jax_debug_nans", "jax_debug_infs", "jax_log_compiles")
_CHANGE_TRACING = ("jax_enable_x64", "jax_numpy_rank_promotion", "jax_numpy_dtype_promotion")


class Config:
    """Each option is an attribute. Change one with `update`, or for a block with `override`."""

    jax_enable_x64: bool
    jax_disable_jit: bool
    jax_debug_nans: bool
    jax_debug_infs: bool
    jax_log_compiles: bool
    jax_default_device: Any
    jax_default_matmul_precision: str | None
    jax_numpy_rank_promotion: str
    jax_numpy_dtype_promotion: str
    trace_key: str
    """Equal whenever a function would trace to the same jaxpr; part of every cache key."""

    def __init__(self) -> None:
        self.__dict__.update(_DEFAULTS)
        for name in _FROM_ENVIRONMENT:
            self.update(name, os.environ.get(name.upper(), "").lower() in ("1", "true", "t", "yes", "y", "on"))

    @property
    def x64_enabled(self) -> bool:
        return self.jax_enable_x64

    @property
    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _DEFAULTS}

    def read(self, name: str) -> Any:
        if name not in _DEFAULTS:
            raise AttributeError(f"Unrecognized config option: {name}. webjax has {', '.join(_DEFAULTS)}.")
        return getattr(self, name)

    def update(self, name: str, val: Any) -> None:
        self.read(name)
        if name in _CHOICES and val not in _CHOICES[name]:
            raise ValueError(f"config: {name} must be one of {_CHOICES[name]}, got {val!r}.")
        setattr(self, name, bool(val) if isinstance(_DEFAULTS[name], bool) else val)
        if name in ("jax_platforms", "jax_platform_name"):
            self.jax_default_device = val.partition(",")[0] if val else None
        self.trace_key = repr([getattr(self, option) for option in _CHANGE_TRACING])

    def parse_flags_with_absl(self) -> None:
        """Test files call this as they load. webjax defines no absl flags, so there is nothing to parse."""

    @contextmanager
    def override(self, name: str, val: Any) -> Iterator[None]:
        before = self.read(name)
        self.update(name, val)
        try:
            yield
        finally:
            self.update(name, before)


config = Config()
