"""From values to pixels. One formula serves numpy and, compiled, the devices."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

# Viridis, magma and inferno are by Nathaniel Smith and Stéfan van der Walt (CC0), here through evenly spaced stops.
_MAPS = {
    "gray": "000000 ffffff",
    "viridis": "440154 472d7b 3b528b 2c728e 21918c 28ae80 5ec962 addc30 fde725",
    "magma": "000004 1d1147 51127c 832681 b73779 e75263 fc8961 fec488 fcfdbf",
    "inferno": "000004 210c4a 57106e 8a226a bc3754 e45a31 f98e09 f9cb35 fcffa4",
    "coolwarm": "3b4cc0 8db0fe dddddd f4987a b40426",
}


def colour_table(cmap: str | Sequence[str]) -> np.ndarray:
    """256 pixels, each a word with red in its lowest byte."""
    if isinstance(cmap, str):
        name = cmap.removesuffix("_r").replace("grey", "gray")
        if name in _MAPS:
            return _interpolate(tuple(_MAPS[name].split()[:: -1 if cmap.endswith("_r") else 1]))
    elif isinstance(cmap, Sequence) and len(cmap) > 1 and all(re.fullmatch("#[0-9a-fA-F]{6}", str(c)) for c in cmap):
        return _interpolate(tuple(colour[1:] for colour in cmap))
    raise ValueError(
        f"display.image: cmap must be one of {', '.join(_MAPS)}, or a list of colours like '#ff8800', not {cmap!r}."
    )


@functools.lru_cache(32)
def _interpolate(stops: tuple[str, ...]) -> np.ndarray:
    channels = np.array([list(bytes.fromhex(stop + "ff")) for stop in stops]).T
    table = [np.interp(np.linspace(0, len(stops) - 1, 256), range(len(stops)), channel) for channel in channels]
    return np.stack(table, axis=-1).round().astype(np.uint8).view("<u4")[:, 0]


def pixels(xp: Any, values: Any, table: Any, low: Any, high: Any, for_canvas: bool = False) -> Any:
    """A word for each pixel. `low` or `high` is None to take it from the values, and NaN is transparent.

    A GPU canvas wants colours multiplied by their opacity, and rows of a multiple of 256 bytes.
    """
    x = values.astype(np.float64 if values.dtype.itemsize == 8 else np.float32)
    missing = xp.isnan(x)
    if low is None:
        low = xp.min(xp.where(xp.isfinite(x), x, np.inf))
        low = xp.where(xp.isfinite(low), low, 0)
    if high is None:
        high = xp.max(xp.where(xp.isfinite(x), x, -np.inf))
        high = xp.where(xp.isfinite(high), high, 0)
    span = high / 2 - low / 2  # Halves cannot overflow.
    share = xp.where(span > 0, (x / 2 - low / 2) / xp.where(span > 0, span, 1), x > low)
    share = xp.where(missing, 0, xp.clip(xp.where(xp.isinf(x), x > 0, share), 0, 1))
    if x.ndim == 2:
        words = table[(share * 255 + 0.5).astype(np.int32)]
    else:
        opacity = share[..., 3] if x.shape[2] == 4 else xp.ones_like(share[..., 0])
        channels = [share[..., i] * (opacity if for_canvas else 1) for i in range(3)] + [opacity]
        red, green, blue, alpha = [(channel * 255 + 0.5).astype(np.uint32) for channel in channels]
        words = red | green << 8 | blue << 16 | alpha << 24
        missing = functools.reduce(xp.logical_or, [missing[..., i] for i in range(x.shape[2])])
    words = xp.where(missing, np.uint32(0), words)
    return xp.pad(words, ((0, 0), (0, -x.shape[1] % 64))) if for_canvas else words
