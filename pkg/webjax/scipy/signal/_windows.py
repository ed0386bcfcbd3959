"""The tapers that spectral functions accept by name, in the periodic form that suits a Fourier transform."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np


def _cosines(coefficients: tuple[float, ...], x: np.ndarray) -> np.ndarray:
    return np.cos(np.pi * np.outer(x, range(len(coefficients)))) @ coefficients


def _tukey(x: np.ndarray, alpha: float = 0.5) -> np.ndarray:
    if alpha <= 0:
        return np.ones_like(x)
    return np.sin(np.pi / 2 * np.minimum((1 - x) / min(alpha, 1), 1)) ** 2


# Each is a function of the distance from the centre, which is 1 at the first point, and of the window's parameters.
_TAPERS: dict[str, Callable[..., np.ndarray]] = {
    **dict.fromkeys(("boxcar", "box", "ones", "rect", "rectangular"), np.ones_like),
    "hann": functools.partial(_cosines, (0.5, 0.5)),
    "hamming": functools.partial(_cosines, (0.54, 0.46)),
    "blackman": functools.partial(_cosines, (0.42, 0.5, 0.08)),
    "blackmanharris": functools.partial(_cosines, (0.35875, 0.48829, 0.14128, 0.01168)),
    "nuttall": functools.partial(_cosines, (0.3635819, 0.4891775, 0.1365995, 0.0106411)),
    "flattop": functools.partial(_cosines, (0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368)),
    "general_cosine": lambda x, coefficients: _cosines(coefficients, x),
    "general_hamming": lambda x, alpha: _cosines((alpha, 1 - alpha), x),
    "bartlett": lambda x: 1 - x,
    "triang": lambda x: 1 - x * len(x) / (len(x) + 2 - len(x) % 2),
    "barthann": lambda x: 0.62 - 0.24 * x + 0.38 * np.cos(np.pi * x),
    "bohman": lambda x: (1 - x) * np.cos(np.pi * x) + np.sin(np.pi * x) / np.pi,
    "cosine": lambda x: np.cos(np.pi / 2 * x * len(x) / (len(x) + 1)),
    "lanczos": np.sinc,
    "tukey": _tukey,
    "kaiser": lambda x, beta: np.i0(beta * np.sqrt(1 - x * x)) / np.i0(beta),
    "gaussian": lambda x, std: np.exp(-0.5 * (x * len(x) / (2 * std)) ** 2),
}


def named_window(name: str, window: str | tuple[Any, ...], length: int) -> np.ndarray:
    """The window that a name, or a tuple of a name and parameters, stands for."""
    kind, *parameters = (window,) if isinstance(window, str) else window
    if kind not in _TAPERS:
        raise ValueError(f"{name}: unknown window {kind!r}. Pass its values as an array, or use {', '.join(_TAPERS)}.")
    if length == 1:
        return np.ones(1)
    try:
        return _TAPERS[kind](np.abs(2 * np.arange(length) / length - 1), *parameters)
    except TypeError:
        raise ValueError(f"{name}: the parameters {parameters} do not suit the window {kind!r}.") from None
