"""Functions that the page calls again: when a control changes, or for each frame.

The page asks for one call at a time, with the newest values, and asks again only when that call is done. So nothing
queues up, and nothing runs for a page that is hidden, paused or gone.
"""

import asyncio
import contextlib
import inspect
import operator
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from webjax.display import channel
from webjax.display._controls import Control
from webjax.display._gpu import keep_pace
from webjax.display._images import image
from webjax.display._readouts import MAX_TEXT, Text
from webjax.display._views import Group, View, animating, current_group, number

_FRAMES_WITHOUT_PAGE = 10


class _Printing:
    """Stands in for stdout, and puts what a callback prints among its displays. Other tasks print as before."""

    def __init__(self, stream: Any) -> None:
        self.stream, self.users = stream, 0

    def write(self, text: str) -> int:
        group = current_group.get()
        if group is None or not (group.quiet or channel.host()):
            return int(self.stream.write(text))
        if group.printed:
            group.printed.update(group.printed._value[-MAX_TEXT:] + text)
        elif not group.quiet:
            group.printed = Text(text, "code")
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextlib.contextmanager
def _capturing() -> Iterator[None]:
    # Calls overlap when they wait for the GPU, and need not end in order.
    sys.stdout = printing = sys.stdout if isinstance(sys.stdout, _Printing) else _Printing(sys.stdout)
    printing.users += 1
    try:
        yield
    finally:
        printing.users -= 1
        if not printing.users and sys.stdout is printing:
            sys.stdout = printing.stream


def _is_picture(value: Any) -> bool:
    return len(getattr(value, "shape", ())) in (2, 3)


def _describe(error: BaseException) -> str:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__") == __name__:
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


class Interaction(View):
    """What `interact` returns. `values` holds the controls' newest values."""

    def __init__(self, who: str, function: Callable[..., Any], controls: dict[str, Any], fps: Any = None) -> None:
        if not callable(function):
            raise TypeError(f"{who} needs a function, not {type(function).__name__}.")
        for name, control in controls.items():
            if not isinstance(control, Control):
                raise TypeError(f"{who}: {name} must be a control, such as display.slider(...), not {control!r}.")
        self._function, self._controls, self._ended = function, controls, False
        self.values = {name: control.value for name, control in controls.items()}
        described = [{"name": name, **control._description} for name, control in controls.items()]
        super().__init__("interaction", controls=described, fps=fps)
        self._group = Group(self._id, self._quiet)
        if self._on_page:
            channel.handlers[self._id] = self._answer
        if not inspect.iscoroutinefunction(function):
            # Nothing in it suspends, so it runs here and now, and an error is the caller's.
            with contextlib.suppress(StopIteration):
                self._begin().send(None)
            return
        try:
            task = asyncio.get_running_loop().create_task(self._begin())
        except RuntimeError:
            asyncio.run(self._begin())
        else:
            channel.track(task)

    async def _begin(self) -> None:
        try:
            await self._call()
        except BaseException:
            self.close()
            raise
        self._done()

    async def _call(self) -> None:
        if any(self.values[name] is None and c._description["kind"] == "image" for name, c in self._controls.items()):
            return
        with _capturing(), self._group.filling():
            result = self._apply()
            self._take(await result if inspect.iscoroutinefunction(self._function) else result)

    def _apply(self) -> Any:
        return self._function(**self.values)

    def _take(self, result: Any) -> None:
        if _is_picture(result):
            image(result)
        elif result is not None and not isinstance(result, View):
            Text(result, "plain")

    def _done(self, error: str = "") -> None:
        if self._on_page:
            self._send(done=True, count=self._group.count, error=error, ended=self._ended)

    async def _answer(self, changed: dict[str, Any]) -> None:
        try:
            self.values.update({name: self._controls[name]._parse(value) for name, value in changed.items()})
            await self._call()
            await channel.flush()
            await keep_pace()
        except KeyboardInterrupt:
            self.close()
        except (Exception, SystemExit) as error:
            self._done(_describe(error))
        else:
            self._done()

    def close(self) -> None:
        """Ends it. What it last displayed stays."""
        self._ended = True
        if channel.handlers.pop(self._id, None):
            self._send(ended=True)


class Animation(Interaction):
    """What `animate` returns. `state` is the newest state, and `frame` the number of steps so far."""

    def __init__(self, step: Callable[..., Any], state: Any, frames: Any, fps: float, controls: dict[str, Any]) -> None:
        self.state, self.frame, self._frames = state, 0, frames
        super().__init__("display.animate", step, controls, fps)

    async def _begin(self) -> None:
        if not self._on_page:
            self._group.quiet = True
            for _ in range(min(self._frames or _FRAMES_WITHOUT_PAGE, _FRAMES_WITHOUT_PAGE) - 1):
                await self._call()
            self._group.quiet = self._quiet
        await super()._begin()

    async def _call(self) -> None:
        token = animating.set(True)
        try:
            await super()._call()
        finally:
            animating.reset(token)

    def _apply(self) -> Any:
        return self._function(self.state, **self.values)

    def _take(self, result: Any) -> None:
        if result is None and self.state is not None:
            raise TypeError("display.animate: the function returned None. It must return the next state.")
        self.state, self.frame = result, self.frame + 1
        if not self._group.count and _is_picture(result):
            image(result)
        if self.frame == self._frames:
            self.close()


def interact(function: Callable[..., Any] | None = None, /, **controls: Control) -> Any:
    """Calls `function` with the controls' values, now and whenever one changes. Without a function it is a decorator.

    What a call displays, prints or returns replaces what the last one did.
    """
    if function is not None:
        return Interaction("display.interact", function, controls)

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        Interaction("display.interact", function, controls)
        return function

    return decorate


def animate(
    step: Callable[..., Any], state: Any = None, /, *, frames: int | None = None, fps: float = 60, **controls: Control
) -> Animation:
    """Runs `state = step(state, **values)` for each frame, at most `fps` times a second, and returns after the first.

    What a step displays replaces what the last one did. If it displays nothing, the state is shown as an image.
    Without a page it runs at most 10 frames, and prints the last.
    """
    if number(fps, "display.animate: fps") <= 0 or (frames is not None and operator.index(frames) < 1):
        raise ValueError(f"display.animate: fps and frames must be positive, but are {fps} and {frames}.")
    return Animation(step, state, frames, float(fps), controls)


__all__ = ["Animation", "Interaction", "animate", "interact"]
