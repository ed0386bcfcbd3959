"""Arrays as pictures."""

import functools
import struct
import sys
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from webjax.display._colours import colour_table, pixels
from webjax.display._gpu import Reader, on_gpu, presenter, why_no_canvas
from webjax.display._views import View, animating, number, snapshot
from webjax.runtime.array import DeviceArray

_MAX_SIDE = 8192
_LEAST_SIDE = 224
"""A smaller picture is enlarged for a notebook, as it is on a page."""


def _checked(array: Any) -> Any:
    array = snapshot(array, "display.image")
    shape = array.shape
    if len(shape) != 2 and not (len(shape) == 3 and shape[2] in (1, 3, 4)):
        hint = " Move the channels last: x.transpose(1, 2, 0)." if len(shape) == 3 and shape[0] in (1, 3, 4) else ""
        raise ValueError(
            f"display.image needs shape (height, width), or (height, width, 1, 3 or 4), not {shape}.{hint}"
        )
    if not (min(shape) > 0 and max(shape) <= _MAX_SIDE):
        raise ValueError(f"display.image needs 1 to {_MAX_SIDE} pixels on each side, not shape {shape}.")
    return array


def _paint(xp: Any, values: Any, table: Any, low: Any, high: Any, for_canvas: bool = False) -> Any:
    return pixels(xp, values[..., 0] if values.shape[2:] == (1,) else values, table, low, high, for_canvas)


@functools.cache
def _compiled(for_canvas: bool) -> Any:
    import webjax.numpy as jnp
    from webjax.transforms.jit import jit

    def display_image(values: Any, table: Any, low: Any, high: Any) -> Any:
        return _paint(jnp, values, table, low, high, for_canvas)

    return jit(display_image)


def _png(words: np.ndarray) -> bytes:
    def chunk(content: bytes) -> bytes:
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    rows = np.pad(np.ascontiguousarray(words).view(np.uint8), ((0, 0), (1, 0)))  # Each starts with its filter: none.
    header = struct.pack(">IIBBBBB", words.shape[1], words.shape[0], 8, 6, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes()), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


class Image(View):
    """What `image` returns."""

    def __init__(self, array: Any, table: np.ndarray, low: Any, high: Any, title: str, width: Any) -> None:
        self._array, self._table, self._low, self._high = _checked(array), table, low, high
        self._title, self._reader = title, Reader()
        self._in_notebook: Any = None
        super().__init__("image", title=title, width=width)
        self._changed()

    def update(self, array: Any) -> None:
        """Replaces the picture, and keeps the colour map and the limits."""
        self._array = _checked(array)
        self._changed()

    def _arguments(self) -> tuple[Any, ...]:
        dtype, colour = self._array.dtype, self._array.shape[2:] > (1,)
        if dtype == np.uint8 or (colour and dtype.kind in "iu"):
            low, high = 0.0, 255.0
        else:
            low, high = (0.0, 1.0) if colour or dtype.kind == "b" else (None, None)  # type: ignore[assignment]
        return self._table, low if self._low is None else self._low, high if self._high is None else self._high

    def _on_host(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            return _paint(np, np.asarray(self._array), *self._arguments())

    def _draw(self) -> None:
        array = self._array
        size = {"rows": array.shape[0], "columns": array.shape[1]}
        reason = why_no_canvas(array.device) if on_gpu(array) else ""
        direct, note = on_gpu(array) and not reason, reason and f"Copied through the CPU, since {reason}."
        if type(array) is DeviceArray and array.device.name != "numpy" and array._held is None:
            from webjax.transforms.contexts import default_device

            with default_device(array.device):
                words = _compiled(direct)(array, *self._arguments())
        else:
            words = self._on_host()
        if direct:
            bitmap = presenter(array.device).draw(words.resident().number, array.shape[1], array.shape[0])
            self._send(bitmap, bitmap=bitmap, **size)
            if not animating.get():
                self._reader.watch(array.device)
        else:
            self._reader.read([words], lambda found: self._send(pixels=found[0].ravel(), note=note, **size))

    def _print(self) -> None:
        values = np.asarray(self._array).astype(float)
        known = values[~np.isnan(values)]
        summary = f"from {known.min():.4g} to {known.max():.4g}, mean {known.mean():.4g}" if known.size else "all NaN"
        line = f"{self._title or 'image'}: {' x '.join(map(str, values.shape))}, {summary}"
        if "IPython" not in sys.modules or sys.modules["IPython"].get_ipython() is None:
            return print(line)
        from base64 import b64encode

        from IPython.display import display  # type: ignore[import-not-found,unused-ignore]

        words = self._on_host()
        scale = -(-_LEAST_SIDE // max(words.shape))
        bundle = {"image/png": b64encode(_png(words.repeat(scale, 0).repeat(scale, 1))).decode(), "text/plain": line}
        if self._in_notebook:
            self._in_notebook.update(bundle, raw=True)
        else:
            self._in_notebook = display(bundle, raw=True, display_id=True)


def image(
    array: Any,
    *,
    cmap: str | Sequence[str] = "gray",
    vmin: float | None = None,
    vmax: float | None = None,
    title: str = "",
    width: int | None = None,
) -> Image:
    """Shows an array of shape (height, width) through a colour map, or (height, width, 3 or 4) as RGB or RGBA.

    `vmin` and `vmax` are the values at the ends of the scale. They default to 0 and 255 for uint8 and for integer
    colours, to 0 and 1 for float colours, and otherwise to the extremes. NaN is transparent. `width` is in CSS pixels.
    """
    given = {"vmin": vmin, "vmax": vmax, "width": width}
    low, high, size = [None if v is None else number(v, f"display.image: {name}") for name, v in given.items()]
    if low is not None and high is not None and low >= high:
        raise ValueError(f"display.image: vmin must be below vmax, but they are {low:g} and {high:g}.")
    if size is not None and size <= 0:
        raise ValueError(f"display.image: width must be positive, not {width}.")
    return Image(array, colour_table(cmap), low, high, str(title), size)


__all__ = ["Image", "image"]
