"""A web server on the loopback interface that serves the routes it was given and nothing else."""

import contextlib
import json
import mimetypes
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from webjax.cli import assets
from webjax.cli.errors import HostError
from webjax.cli.job import JS_FOLDER

# A route is a folder (its name ends in a slash, or is empty), a file, some bytes, or a function that makes them.
Route = Path | bytes | Callable[[], bytes]

# Browsers insist on these, and the system's table may lack them.
_CONTENT_TYPES = {".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm"}


def runtime_routes() -> dict[str, Route]:
    """What js/worker.js loads, except for the image."""
    return {"runtime/": JS_FOLDER, "pyodide/": assets.PYODIDE.folder()}


@contextlib.contextmanager
def serving(
    routes: Mapping[str, Route], *, port: int = 0, prefix: str = "/", isolated: bool = False, follow_links: bool = False
) -> Iterator[str]:
    """Serves `routes` under `prefix` for as long as the block lasts, and gives the URL of that prefix.

    A symbolic link that leads out of a served folder is not found, unless `follow_links` is set.
    """
    try:
        server = _Server(routes, port, prefix, isolated, follow_links)
    except OSError as error:
        raise HostError(f"cannot listen on port {port}: {error.strerror}. Choose another with --port.") from error
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{prefix}"
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, routes: Mapping[str, Route], port: int, prefix: str, isolated: bool, follow_links: bool) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.routes = routes
        self.prefix = prefix
        self.isolated = isolated
        self.follow_links = follow_links

    def content(self, name: str) -> bytes:
        """The bytes of a file, or the listing of a folder if `name` ends in a slash."""
        route = self.routes.get(name)
        if isinstance(route, Path) and not name.endswith("/"):
            return route.read_bytes()
        if route is not None and not isinstance(route, Path):
            return route if isinstance(route, bytes) else route()
        for start in sorted((start for start in self.routes if start[-1:] in "/"), reverse=True):
            if name.startswith(start) and isinstance(folder := self.routes[start], Path):
                relative = Path(name.removeprefix(start))
                path = folder / relative
                if relative.anchor or ".." in relative.parts:
                    break
                if not (self.follow_links or Path(os.path.realpath(path)).is_relative_to(folder.resolve())):
                    break
                return _listing(path) if name.endswith("/") else path.read_bytes()
        raise FileNotFoundError(name)


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        # Another name in Host means that some website has pointed its own domain at this computer.
        if self.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            return self.send_error(HTTPStatus.FORBIDDEN)
        path = unquote(self.path.partition("?")[0])
        if not path.startswith(self.server.prefix):
            return self.send_error(HTTPStatus.NOT_FOUND)
        name = path.removeprefix(self.server.prefix) or "index.html"
        try:
            content = self.server.content(name)
        except (OSError, ValueError):
            return self.send_error(HTTPStatus.NOT_FOUND)
        content_type = _CONTENT_TYPES.get(Path(name).suffix) or mimetypes.guess_type(name)[0]
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type or "application/octet-stream")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Cache-Control", "no-store")
        if self.server.isolated:
            self.send_header("Cross-Origin-Opener-Policy", "same-origin")
            self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        self.end_headers()
        self.wfile.write(content)

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # The browser may be closed at any moment.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps requests out of the script's stderr."""


def _listing(folder: Path) -> bytes:
    """The `Listing` of js/folders.js: each name with its size, or with null for a folder."""
    with os.scandir(folder) as entries:
        listing = [(e.name, e.stat().st_size if e.is_file() else None) for e in entries if e.is_file() or e.is_dir()]
    return json.dumps(listing).encode()
