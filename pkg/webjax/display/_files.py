"""Reads pictures: with the browser's decoders, since Pyodide may have no Pillow, and with Pillow on CPython."""

import io
import os
from pathlib import Path

import numpy as np

from webjax.transfer.waiting import IN_BROWSER, block, wait


async def _in_browser(content: bytes) -> np.ndarray | None:
    import js
    from pyodide.ffi import JsException, to_js

    if not hasattr(js, "createImageBitmap"):
        raise NotImplementedError("display.read_image needs a browser's decoders, which Node lacks.")
    try:
        bitmap = await wait(js.createImageBitmap(js.Blob.new(to_js([content]))))
    except JsException:
        return None
    width, height = bitmap.width, bitmap.height
    context = js.OffscreenCanvas.new(width, height).getContext("2d", willReadFrequently=True)
    context.fillStyle = "white"
    context.fillRect(0, 0, width, height)
    context.drawImage(bitmap, 0, 0)
    bitmap.close()
    pixels = np.empty(4 * height * width, np.uint8)
    context.getImageData(0, 0, width, height).data.assign_to(pixels)
    return pixels.reshape(height, width, 4)


def _with_pillow(content: bytes) -> np.ndarray | None:
    try:
        from PIL import Image, ImageOps
    except ImportError:
        raise ImportError("Outside a browser, display.read_image needs Pillow: pip install pillow") from None
    try:
        upright = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    except OSError:
        return None
    if upright.mode.startswith("I;16"):  # Pillow would clip these, not scale them.
        upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    return np.asarray(Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright.convert("RGBA")))


def read_image(file: str | os.PathLike[str] | bytes) -> np.ndarray:
    """A PNG, JPEG, WebP or GIF as uint8 of shape (height, width, 3): upright, and on white where it is transparent."""
    return block(read_image_async(file), "display.read_image")


async def read_image_async(file: str | os.PathLike[str] | bytes) -> np.ndarray:
    """The awaitable form of `read_image`."""
    content = file if isinstance(file, bytes) else Path(file).read_bytes()
    pixels = await _in_browser(content) if IN_BROWSER else _with_pillow(content)
    if pixels is None:
        name = "the data" if isinstance(file, bytes) else os.fspath(file)
        raise ValueError(f"display.read_image: {name} is damaged, or is not a PNG, JPEG, WebP or GIF picture.")
    return pixels[..., :3].copy()


__all__ = ["read_image", "read_image_async"]
