"""Text, progress bars, bar charts and rows."""

import contextlib
import time
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any

import numpy as np

from webjax.display import channel
from webjax.display._gpu import Reader
from webjax.display._views import Group, View, number, snapshot

MAX_TEXT = 100_000
_MAX_BARS = 200


class Text(View):
    """What `text` returns."""

    def __init__(self, value: object, style: str) -> None:
        self._value = str(value)
        super().__init__("text", style=style)
        self._changed()

    def update(self, value: object) -> None:
        """Replaces the text."""
        self._value = str(value)
        self._changed()

    def _draw(self) -> None:
        self._send(text="…" * (len(self._value) > MAX_TEXT) + self._value[-MAX_TEXT:])

    def _print(self) -> None:
        if self._value:
            print(self._value)


def text(value: object = "", *, style: str = "plain") -> Text:
    """Shows text that `.update(value)` replaces. `style` is "plain", "heading" or "code"."""
    if style not in ("plain", "heading", "code"):
        raise ValueError(f"display.text: style must be 'plain', 'heading' or 'code', not {style!r}.")
    return Text(value, style)


class Progress(View):
    """What `progress` returns. It is an iterable and a context manager."""

    def __init__(self, iterable: Iterable[Any] | None, total: float | None, label: str, unit: str) -> None:
        self._iterable, self._label, self._unit, self._closed = iterable, label, unit, False
        self.total = total
        self.n: float = 0
        self._started = time.monotonic()
        super().__init__("progress", label=label, unit=unit)
        if self._on_page:
            self._changed()
        else:
            self._credit = 0

    def update(self, n: float = 1) -> None:
        """Counts `n` more."""
        self.n += n if type(n) is int else number(n, "progress.update: n")
        self._changed()

    def close(self) -> None:
        """Shows the final count."""
        if not self._closed:
            self._closed = True
            channel.unsent.pop(self._flush, None)
            channel.send_unsent()
            self._flush()

    def __iter__(self) -> Iterator[Any]:
        if self._iterable is None:
            raise TypeError("This progress bar was given nothing to iterate over. Call its update() instead.")
        with self:
            for item in self._iterable:
                yield item
                self.update()

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _draw(self) -> None:
        self._send(n=self.n, total=self.total, seconds=time.monotonic() - self._started, closed=self._closed)

    def _print(self) -> None:
        total = "" if self.total is None else f"/{self.total:.15g}"
        print(f"{self._label or 'progress'}: {self.n:.15g}{total} {self._unit}".rstrip())


def progress(
    iterable: Iterable[Any] | None = None, *, total: float | None = None, label: str = "", unit: str = ""
) -> Progress:
    """A progress bar. Iterate over it, or call `.update(n)` and `.close()`. The unit "B" shows as kB, MB and GB."""
    if total is None and isinstance(iterable, Sized):
        total = len(iterable)
    if total is not None and (total := number(total, "display.progress: total")) < 0:
        raise ValueError(f"display.progress: total must not be negative, but is {total:g}.")
    return Progress(iterable, total, str(label), str(unit))


class Bars(View):
    """What `bars` returns."""

    def __init__(self, values: Any, labels: Sequence[object] | None, title: str, percent: bool) -> None:
        self._set(values, labels)
        self._title, self._percent, self._reader = title, percent, Reader()
        super().__init__("bars", title=title, percent=percent)
        self._changed()

    def _set(self, values: Any, labels: Sequence[object] | None) -> None:
        values = snapshot(values, "display.bars")
        if values.ndim != 1 or len(values) > _MAX_BARS:
            raise ValueError(f"display.bars needs a vector of up to {_MAX_BARS} values, not shape {values.shape}.")
        names = [str(label) for label in (range(len(values)) if labels is None else labels)]
        if len(names) != len(values):
            raise ValueError(f"display.bars got {len(values)} values but {len(names)} labels.")
        self._values, self._labels, self._named = values, names, labels is not None

    def update(self, values: Any, labels: Sequence[object] | None = None) -> None:
        """Replaces the values, and the labels if they are given."""
        self._set(values, self._labels if labels is None and self._named else labels)
        self._changed()

    def _draw(self) -> None:
        labels = self._labels
        self._reader.read([self._values], lambda found: self._send(values=found[0].astype(float), labels=labels))

    def _print(self) -> None:
        form = ".1%" if self._percent else ".4g"
        pairs = zip(self._labels, np.asarray(self._values).astype(float))
        print(f"{self._title or 'bars'}: " + ", ".join(f"{label} {value:{form}}" for label, value in pairs))


def bars(values: Any, labels: Sequence[object] | None = None, *, title: str = "", percent: bool = False) -> Bars:
    """A labelled bar for each value. With `percent`, the values are shares of 1, such as probabilities."""
    return Bars(values, labels, str(title), bool(percent))


@contextlib.contextmanager
def row() -> Iterator[None]:
    """In `with display.row():`, displays stand side by side where there is room."""
    view = View("row")
    group = Group(view._id, view._quiet)
    try:
        with group.filling():
            yield
    finally:
        if view._on_page:
            view._send(count=group.count)


__all__ = ["Bars", "Progress", "Text", "bars", "progress", "row", "text"]
