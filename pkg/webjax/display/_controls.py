"""The inputs that `interact` and `animate` pass to a function."""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from webjax.display._views import number, snapshot


class Control:
    """An input. Give it to `interact` or `animate`, under the name of an argument. `value` is its first value."""

    def __init__(self, value: Any, parse: Callable[[Any], Any], /, **description: Any) -> None:
        self.value, self._parse, self._description = value, parse, description


class Pointer(NamedTuple):
    """Where the pointer is on the picture, and how far it moved since the last call.

    x runs from 0 at the left to 1 at the right, and y from 0 at the top to 1 at the bottom.
    """

    x: float = 0.5
    y: float = 0.5
    dx: float = 0.0
    dy: float = 0.0
    down: bool = False


def slider(
    label: str, min: float, max: float, value: float | None = None, *, step: float | None = None, log: bool = False
) -> Control:
    """A number from `min` to `max`: an int if `step` is one, and otherwise a float. `log` spaces it by ratios."""
    if not isinstance(label, str):
        raise TypeError(f"display.slider takes a label first, then min and max, but got {label!r}.")
    low, high = number(min, "display.slider: min"), number(max, "display.slider: max")
    if low >= high or (log and low <= 0):
        raise ValueError(f"display.slider needs {'0 < ' * log}min < max, but got {min} and {max}.")
    if step is not None and (log or number(step, "display.slider: step") <= 0):
        raise ValueError(f"display.slider: step must be positive, and cannot go with log=True. Got {step}.")
    if value is None:
        value = math.sqrt(low * high) if log else (low + high) / 2
        value = value if step is None else low + (value - low) // step * step
    if not low <= number(value, "display.slider: value") <= high:
        raise ValueError(f"display.slider: the value {value} is not between {min} and {max}.")
    # One type for every value, so that a jitted function is traced once.
    kind = int if isinstance(step, (int, np.integer)) and low.is_integer() else float
    scale = {"min": low, "max": high, "step": step and float(step), "log": bool(log)}
    return Control(kind(value), kind, kind="slider", label=str(label), value=kind(value), **scale)


def choice(label: str, options: Iterable[Any], value: Any = None) -> Control:
    """One of `options`, the first unless `value` names another."""
    options = list(options)
    if not options or (value is not None and value not in options):
        raise ValueError(f"display.choice needs options, and a value among them, but got {options} and {value!r}.")
    index, names = 0 if value is None else options.index(value), [str(option) for option in options]
    return Control(options[index], lambda i: options[int(i)], kind="choice", label=str(label), value=index, names=names)


def text_input(label: str, value: str = "", *, button: str = "Go", live: bool = False) -> Control:
    """A line of text. It is sent on Enter or with the button; with `live`, as it is typed."""
    return Control(str(value), str, kind="text", label=str(label), value=str(value), button=str(button), live=live)


def _from_page(image: dict[str, Any], dtype: Any) -> np.ndarray:
    return np.frombuffer(image["data"], dtype).reshape([int(n) for n in image["shape"]]).copy()


def image_input(label: str, value: Any = None) -> Control:
    """A picture that is chosen, dropped or pasted, as uint8 of shape (height, width, 3), at most 2,048 on a side.

    Without a first `value`, the function is not called until there is a picture.
    """
    if value is not None:
        value = np.asarray(snapshot(value, "display.image_input"))
        if value.dtype != np.uint8 or value.shape[2:] != (3,):
            raise ValueError(f"display.image_input needs uint8 (height, width, 3), not {value.dtype} {value.shape}.")
    return Control(value, lambda image: _from_page(image, np.uint8), kind="image", label=str(label))


def pad(label: str = "Draw here", size: int = 28, value: Any = None) -> Control:
    """A square to draw on, as float32 of shape (size, size): 0 is blank and 1 is ink."""
    if not 1 <= (size := operator.index(size)) <= 512:
        raise ValueError(f"display.pad: size must be from 1 to 512, not {size}.")
    value = np.zeros((size, size)) if value is None else np.asarray(snapshot(value, "display.pad"))
    if value.shape != (size, size):
        raise ValueError(f"display.pad: value must have shape {(size, size)}, not {value.shape}.")
    value = (value / (255 if value.dtype == np.uint8 else 1)).astype(np.float32).clip(0, 1)
    description = {"kind": "pad", "label": str(label), "size": size, "value": value.ravel()}
    return Control(value, lambda image: _from_page(image, np.float32), **description)


def pointer() -> Control:
    """The mouse, finger or arrow keys on the picture that the function displays, as a `Pointer`."""
    return Control(Pointer(), lambda p: Pointer(*map(float, p[:4]), bool(p[4])), kind="pointer")  # type: ignore[call-arg,arg-type]


__all__ = ["Control", "Pointer", "choice", "image_input", "pad", "pointer", "slider", "text_input"]
