"""Serves the playground from a checkout of the repository."""

import contextlib
import threading
from pathlib import Path

from webjax.cli.errors import HostError
from webjax.cli.image import Image
from webjax.cli.server import Route, runtime_routes, serving

_REPOSITORY = Path(__file__).parents[3]


def serve(port: int) -> None:
    """Serves the page until Ctrl-C. Each run of the example picks up the sources as they are then."""
    page, examples = _REPOSITORY / "playground", _REPOSITORY / "examples"
    if not (page / "index.html").is_file():
        raise HostError("the playground is not part of the wheel. Run `make playground` in a clone of the repository.")
    routes: dict[str, Route] = {
        **runtime_routes(),
        "": page,
        "examples/": examples,
        "image.bin": lambda: Image({"/examples": examples}).pack(),
    }
    with serving(routes, port=port) as url, contextlib.suppress(KeyboardInterrupt):
        print(f"The playground is at {url} (Ctrl-C stops it)", flush=True)
        threading.Event().wait()
