"""Serves the playground. In a checkout, a reload shows what has been edited since."""

import contextlib
import threading
from collections.abc import Iterator, Mapping

from webjax.cli import resources, site
from webjax.cli.server import Route, serving


class _LiveSite(Mapping[str, Route]):
    """Assembled anew when a visit begins, so that the files of one visit belong together."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._change = resources.last_change()
        self._files = site.live_playground()

    def __getitem__(self, name: str) -> Route:
        with self._lock:
            if "/" not in name and (change := resources.last_change()) != self._change:
                self._change, self._files = change, site.live_playground()
            return self._files[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


def serve(port: int) -> None:
    """Serves the page until Ctrl-C."""
    with serving(_LiveSite(), port=port) as url, contextlib.suppress(KeyboardInterrupt):
        print(f"The playground is at {url} (Ctrl-C stops it)", flush=True)
        threading.Event().wait()
