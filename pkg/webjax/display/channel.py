"""The line between Python and a page's output. A host calls `receive`, `flush` and `reset`; the rest is internal.

To the page go `show`, which makes a view or takes over the one of that id, and `update`. From it come `call` and
`close`. web/display/outputs.js is the other end.
"""

import atexit
import itertools
import os
import sys
from collections.abc import Awaitable, Callable
from typing import Any

handlers: dict[str, Callable[[dict[str, Any]], Awaitable[None]]] = {}
unsent: dict[Callable[[], None], None] = {}
"""The senders of changes that were held back to keep the rate of messages down, in order."""
_tasks: set[Any] = set()

# Views of all runtimes on a page share one table, and a restarted runtime must not reach those of the last.
_ids = map((os.urandom(8).hex() + "-{}").format, itertools.count())


def new_id() -> str:
    return next(_ids)


def host() -> Any:
    """The module that reaches the page, or None if there is no page."""
    if sys.platform != "emscripten":
        return None
    if "_webjax_host" not in sys.modules:
        try:
            __import__("_webjax_host")
        except ImportError:
            return None
    module = sys.modules["_webjax_host"]
    return module if hasattr(module, "send") else None


def send(message: dict[str, Any], *transfer: Any) -> None:
    from js import Object
    from pyodide.ffi import to_js

    sys.stdout.flush()
    host().send(to_js(message, dict_converter=Object.fromEntries, create_pyproxies=False), to_js(list(transfer)))


def track(task: Any) -> None:
    """Makes `flush` wait for a task that is yet to send something."""
    _tasks.add(task)
    task.add_done_callback(_tasks.discard)


@atexit.register
def send_unsent() -> None:
    while unsent:
        sender = next(iter(unsent))
        del unsent[sender]
        sender()


async def flush() -> None:
    """Returns once everything that was displayed so far is on its way to the page."""
    send_unsent()
    for task in list(_tasks):
        await task


async def receive(message: Any) -> None:
    """Acts on a message from a page's output."""
    message = message.to_py() if hasattr(message, "to_py") else message
    name = message["id"]
    if message["type"] == "close":
        handlers.pop(name, None)
    elif name in handlers:
        await handlers[name](message.get("values", {}))
    else:
        send({"type": "update", "id": name, "ended": True})


def reset() -> None:
    """Ends all animations and controls, and lets go of what they hold."""
    unsent.clear()
    while handlers:
        send({"type": "update", "id": handlers.popitem()[0], "ended": True})
