"""The `Device` interface, and which devices exist."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from webjax.core.avals import ShapedArray
from webjax.core.caches import clear_caches
from webjax.core.config import config
from webjax.core.errors import DeviceUnavailableError
from webjax.core.jaxpr import Jaxpr

Buffer = Any
"""A device's own object for the memory of one array. The memory is freed when the object is."""
Executable = Callable[[list[Buffer]], Sequence[Buffer]]

IN_BROWSER = sys.platform == "emscripten"


class Device:
    """Where arrays live and programs run."""

    name: str
    platform: str
    device_kind: str
    id = 0
    process_index = 0

    def put(self, values: np.ndarray, aval: ShapedArray) -> Buffer:
        """Copies values, in the form that `core.host` describes, to the device."""
        raise NotImplementedError

    def get(self, buffer: Buffer, aval: ShapedArray) -> np.ndarray:
        """Waits for a buffer's values."""
        raise NotImplementedError

    def start_get(self, buffer: Buffer, aval: ShapedArray) -> Callable[[], np.ndarray] | None:
        """Starts a `get` and returns what finishes it, or None if an early start gains nothing."""
        return None

    async def get_async(self, buffer: Buffer, aval: ShapedArray) -> np.ndarray:
        return self.get(buffer, aval)

    def compile(self, jaxpr: Jaxpr, donated: tuple[int, ...]) -> Executable:
        """The executable may overwrite the buffers of the `donated` inputs."""
        raise NotImplementedError

    def describe(self, jaxpr: Jaxpr) -> str:
        """The code that this device would run."""
        return str(jaxpr)

    @property
    def is_lost(self) -> bool:
        return False

    def wait(self, buffer: Buffer = None) -> None:
        """Returns when all queued work is done, and raises any error that it met, or that spoiled `buffer`."""

    def memory_stats(self) -> dict[str, int] | None:
        return None

    def __repr__(self) -> str:
        return f"Device({self.name}: {self.device_kind})"

    def __reduce__(self) -> tuple[Any, ...]:
        return resolve_device, (self.name,)


started: dict[str, Device] = {}
_default: list[Device | str] = []
_PLATFORMS = {"gpu": "webgpu", "cpu": "wasm" if IN_BROWSER else "numpy"}
_CANNOT_BLOCK = (
    "Reading from a GPU has to wait, and Python cannot block here: that takes a browser with JSPI, and code that was "
    "started with runPythonAsync. "
)


def _canonical_name(name: str) -> str:
    name = _PLATFORMS.get(name, name)
    if name not in ("webgpu", "wasm", "numpy"):
        raise DeviceUnavailableError(f"There is no device {name!r}. The devices are 'webgpu', 'wasm' and 'numpy'.")
    if name != "numpy" and not IN_BROWSER:
        raise DeviceUnavailableError(f"The {name} device needs Pyodide in a browser. Try `webjax run FILE`.")
    return name


def resolve_device(device: "Device | str") -> Device:
    """The device of this name or platform, started if need be."""
    if isinstance(device, Device):
        return device
    name = _canonical_name(device)
    if name not in started:
        if name == "numpy":
            from webjax.runtime.numpy_device import NumpyDevice

            started[name] = NumpyDevice()
        elif name == "wasm":
            from webjax.runtime.wasm import WasmDevice

            started[name] = WasmDevice()
        else:
            from webjax.runtime.ffi import block_on

            block_on(lambda: _start_webgpu(), "Starting the webgpu device", "await webjax.init('webgpu')")
    return started[name]


async def _start_webgpu() -> None:
    from webjax.runtime.webgpu import WebGPUDevice

    if "webgpu" in started and started["webgpu"].is_lost:
        retire(started["webgpu"])
    if "webgpu" not in started:
        started.setdefault("webgpu", await WebGPUDevice.start())


def retire(device: Device) -> None:
    """Forgets a lost device, so that a new one of its name is started when it is next needed."""
    if started.get(device.name) is device:
        del started[device.name]
        # Traced functions keep their constants on the device.
        clear_caches()


def set_default_device(device: "Device | str") -> Device:
    """Chooses where new arrays go: "webgpu", "wasm" or "numpy"."""
    chosen = resolve_device(device)
    # A name outlasts a lost device.
    _default[:] = [chosen.name if started.get(chosen.name) is chosen else chosen]
    return chosen


def _fall_back(reason: object) -> Device:
    try:
        device = set_default_device("wasm")
    except DeviceUnavailableError as error:
        device, reason = set_default_device("numpy"), f"{reason} {error}"
    print(f"webjax: running on the CPU, on the {device.name} device. {reason}", file=sys.stderr)
    return device


def _best_device() -> Device:
    if not IN_BROWSER:
        return set_default_device("numpy")
    from webjax.runtime.ffi import can_run_sync

    if not can_run_sync():
        return _fall_back(f"{_CANNOT_BLOCK}`await webjax.init()` looks for another way.")
    try:
        return set_default_device("webgpu")
    except DeviceUnavailableError as error:
        return _fall_back(error)


async def _best_device_async() -> Device:
    if not IN_BROWSER:
        return _best_device()
    try:
        await _start_webgpu()
    except DeviceUnavailableError as error:
        return _fall_back(error)
    gpu: Any = started["webgpu"]
    if gpu.target.can_read_back:
        return set_default_device(gpu)
    return _fall_back(
        f"{_CANNOT_BLOCK}Reading through a canvas does not work either. To use the GPU anyway, "
        "`await webjax.init('webgpu')`, and read with `await x.to_numpy()`."
    )


async def init(device: str | None = None) -> Device:
    """Starts a device and makes it the default. With None, takes the best one here, and says so if that is no GPU."""
    if device is not None and _canonical_name(device) == "webgpu":
        await _start_webgpu()
    chosen: Any = set_default_device(device) if device is not None else await _best_device_async()
    if chosen.name == "wasm":
        # Workers start only while the event loop runs.
        await chosen.executor.ready
    return chosen


def default_device() -> Device:
    if config.jax_default_device is not None:
        return resolve_device(config.jax_default_device)
    if not _default:
        return _best_device()
    return started.get(_default[0]) or resolve_device(_default[0])  # type: ignore[arg-type]


__all__ = ["Device", "init", "set_default_device"]
