"""Line and scatter plots."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from webjax.display._gpu import Reader, on_gpu
from webjax.display._views import View, number, snapshot

Points = tuple[str, Any, Any]
"""A series' name, its x or None, and its y: two scalars or two vectors."""

_MAX_SERIES = 64
_BATCH_SECONDS = 0.1


def _parse(who: str, data: tuple[Any, ...]) -> list[Points]:
    if len(data) > 2:
        raise TypeError(f"{who} takes y, or x and y, but got {len(data)} arguments. Put several series in a dict.")
    if not data:
        return []
    shared = snapshot(data[0], who) if len(data) == 2 else None
    found: list[Points] = []
    for name, y in data[-1].items() if isinstance(data[-1], Mapping) else [("", data[-1])]:
        x = shared
        if len(data) == 1 and y is not data[0] and type(y) is tuple and len(y) == 2:
            x, y = snapshot(y[0], who), y[1]
        y = snapshot(y, who)
        which = f" of {name!r}" if name else ""
        if y.ndim > 1:
            raise ValueError(
                f"{who}: y{which} must be a scalar or a vector, not shape {y.shape}. Put several series in a dict."
            )
        if x is not None and x.shape != y.shape:
            raise ValueError(f"{who}: x and y{which} must have the same shape, not {x.shape} and {y.shape}.")
        found.append((str(name), x, y))
    return found


def _limits(pair: Any, what: str, log: bool) -> list[float] | None:
    if pair is None:
        return None
    limits = [number(end, what) for end in pair] if np.ndim(pair) == 1 else []
    if len(limits) != 2 or limits[0] >= limits[1] or (log and limits[0] <= 0):
        raise ValueError(f"{what} must be (low, high) with {'0 < ' * log}low < high, not {pair!r}.")
    return limits


class Plot(View):
    """What `plot` and `scatter` return."""

    def __init__(self, who: str, data: tuple[Any, ...], dots: Any, labels: dict[str, str], **options: Any) -> None:
        for axis in "xy":
            options[f"{axis}lim"] = _limits(options[f"{axis}lim"], f"{who}: {axis}lim", axis == "y" and options["log"])
        options |= {key: str(label) for key, label in labels.items()}
        self._who, self._title, self._reader = who, options["title"], Reader()
        self._counts: dict[str, int] = {}
        self._pending: list[Points] = []
        self._round_trip = 0.0
        self._replace, self._batch, self._drawn = True, 1.0, time.monotonic()
        self._add(_parse(who, data))
        super().__init__("plot", dots=dots, **options)
        if self._on_page or self._pending:
            self._changed()

    def _add(self, series: list[Points]) -> None:
        if len(self._counts.keys() | {name for name, _, _ in series}) > _MAX_SERIES:
            raise ValueError(f"{self._who} shows at most {_MAX_SERIES} series.")
        for name, x, y in series:
            first = self._counts.get(name, 0)
            self._counts[name] = first + y.size
            self._pending.append((name, np.arange(first, first + y.size) if x is None else x, y))

    def append(self, *data: Any) -> None:
        """Adds points, given as to `plot`; scalars add one. Without x they are counted. It does not stall the GPU."""
        series = _parse(self._who, data)
        self._add(series)
        if not (self._on_page and any(on_gpu(y) for _, _, y in series)):
            self._changed()
        elif len(self._pending) >= self._batch or time.monotonic() - self._drawn >= _BATCH_SECONDS:
            self._send_batch()
        else:
            self._hold_back()

    def _send_batch(self) -> None:
        """Python may run far ahead of the GPU, so the next batch is sized by how long this one takes."""
        count, since = len(self._pending), self._drawn
        self._flush()
        seconds = max(self._drawn - since, 1e-4)
        # Where even a tiny batch is slow to come back, smaller ones would only wait more often.
        if count <= 2 * len(self._counts):
            self._round_trip = min(seconds, 0.5)
        wanted = max(_BATCH_SECONDS, 4 * self._round_trip)
        self._batch = min(max(count * wanted / seconds, self._batch / 2, 1), 2 * self._batch)

    def update(self, *data: Any) -> None:
        """Replaces all points with these, given as to `plot`."""
        series = _parse(self._who, data)
        self._counts, self._pending, self._replace = {}, [], True
        self._add(series)
        self._changed()

    def _draw(self) -> None:
        pending, replace = self._pending, self._replace
        self._pending, self._replace = [], False

        def send(values: list[np.ndarray]) -> None:
            columns: dict[str, tuple[list[np.ndarray], list[np.ndarray]]] = {}
            for (name, _, _), x, y in zip(pending, values[::2], values[1::2]):
                xs, ys = columns.setdefault(name, ([], []))
                xs.append(x.ravel())
                ys.append(y.ravel())
            series = [[name, *[np.concatenate(parts).astype(float) for parts in xy]] for name, xy in columns.items()]
            self._send(series=series, replace=replace)

        self._reader.read([array for _, x, y in pending for array in (x, y)], send)
        self._drawn = time.monotonic()

    def _print(self) -> None:
        parts = []
        for name, y in {name: y for name, _, y in self._pending if y.size}.items():
            values, count = np.asarray(y).astype(float), self._counts[name]
            low, high = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
            summary = f"from {low:.4g} to {high:.4g}" if y.ndim else f"last {low:.4g}"
            parts.append(f"{name} {count} point{'s' * (count != 1)}, {summary}".lstrip())
        self._pending = []
        print(f"{self._title or 'plot'}: {'; '.join(parts) or 'no points'}")


def plot(
    *data: Any,
    title: str = "",
    xlabel: str = "",
    ylabel: str = "",
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    log: bool = False,
    square: bool = False,
    dots: Sequence[str] = (),
) -> Plot:
    """A line plot of `y`, of `x, y`, of `x, {name: y}` or of `{name: (x, y)}`. With no data it waits for `.append`.

    `log` makes the y axis logarithmic, and `square` the plot as tall as it is wide.
    The series named in `dots` are drawn as dots.
    """
    names = [str(name) for name in ([dots] if isinstance(dots, str) else dots)]
    labels = {"title": title, "xlabel": xlabel, "ylabel": ylabel}
    return Plot("display.plot", data, names, labels, xlim=xlim, ylim=ylim, log=bool(log), square=bool(square))


def scatter(
    *data: Any,
    title: str = "",
    xlabel: str = "",
    ylabel: str = "",
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    log: bool = False,
    square: bool = False,
) -> Plot:
    """Like `plot`, with a dot for each point."""
    labels = {"title": title, "xlabel": xlabel, "ylabel": ylabel}
    return Plot("display.scatter", data, True, labels, xlim=xlim, ylim=ylim, log=bool(log), square=bool(square))


__all__ = ["Plot", "plot", "scatter"]
