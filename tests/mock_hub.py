"""A stand-in for the Hugging Face hub, or for any file server, on the loopback interface.

    with MockHub() as hub:
        hub.add_repository("owner/model", folder)    # or {"model.safetensors": content}
        os.environ["HF_ENDPOINT"] = hub.url

As the real hub does, it redirects downloads to another origin, and allows every origin to read them.
"""

import contextlib
import email.utils
import io
import re
import threading
import zlib
from collections import defaultdict, deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote


class MockHub:
    def __init__(self):
        self.files = {}
        """Bytes or a Path for each path under `url`."""
        self.types = {}
        self.faults = defaultdict(deque)
        """For each path, what goes wrong with its next requests: a status, or `cut(...)`."""
        self.requests = []
        """The method, path and Range header of each request, not counting redirects."""
        self.ranges = self.lengths = self.cors = self.online = True
        self.longest_range = None
        self.validator = "ETag"
        """Also "Last-Modified", or None."""
        self.closing = threading.Event()

    def add_repository(self, name, files, revision="main"):
        if not isinstance(files, dict):
            files = {p.relative_to(files).as_posix(): p for p in Path(files).rglob("*") if p.is_file()}
        self.files |= {f"/{name}/resolve/{revision}/{path}": content for path, content in files.items()}

    def add(self, path, content, *faults):
        """Serves one file, and returns its URL."""
        self.files[path] = content
        self.faults[path] = deque(faults)
        return self.url + quote(path)

    def ranges_asked(self, path):
        return [asked for _, requested, asked in self.requests if requested == path]

    def __enter__(self):
        self.servers = [ThreadingHTTPServer(("127.0.0.1", 0), _Handler) for _ in range(2)]
        for server in self.servers:
            server.hub = self
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self.url, self.storage_url = (f"http://127.0.0.1:{server.server_port}" for server in self.servers)
        return self

    def __exit__(self, *_):
        self.closing.set()
        for server in self.servers:
            server.shutdown()
            server.server_close()


def cut(after, *, then_serve=None, stall=False):
    """Breaks the connection after so many bytes of the body, or falls silent. The file may change at that moment."""
    return {"after": after, "then_serve": then_serve, "stall": stall}


class _Handler(BaseHTTPRequestHandler):
    def reply(self, status, headers):
        self.send_response(status)
        if self.server.hub.cors:
            self.send_header("Access-Control-Allow-Origin", "*")
            self.send_header("Access-Control-Expose-Headers", "ETag")
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def do_OPTIONS(self):
        self.server.hub.requests.append(("OPTIONS", self.path, None))
        self.send_error(403)

    def do_GET(self):
        hub, path, asked = self.server.hub, unquote(self.path.partition("?")[0]), self.headers["Range"]
        if not hub.online:
            return
        if "/resolve/" in path and path in hub.files and self.server is hub.servers[0]:
            return self.reply(302, {"Location": hub.storage_url + self.path, "Content-Length": 0})
        hub.requests.append(("GET", path, asked))
        fault = hub.faults[path].popleft() if hub.faults[path] else None
        if isinstance(fault, int) or path not in hub.files:
            return self.reply(fault or 404, {"Content-Length": 0})
        content = hub.files[path]
        with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
            size = file.seek(0, io.SEEK_END)
            version = int(content.stat().st_mtime) if isinstance(content, Path) else zlib.crc32(content)
            headers = {"Content-Type": hub.types.get(path, "application/octet-stream")}
            if hub.validator:
                headers[hub.validator] = (
                    f'"{version}"' if hub.validator == "ETag" else email.utils.formatdate(version, usegmt=True)
                )
            start, status = 0, 200
            if hub.ranges and asked:
                start, status = int(re.fullmatch(r"bytes=(\d+)-", asked)[1]), 206
                if start >= size:
                    return self.reply(416, {"Content-Length": 0})
                end = min(size, start + (hub.longest_range or size))
                headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
                size = end
            self.reply(status, headers | ({"Content-Length": size - start} if hub.lengths else {}))
            file.seek(start)
            if fault is None:
                while piece := file.read(min(1 << 20, size - file.tell())):
                    self.wfile.write(piece)
                return
            if fault["then_serve"] is not None:
                hub.files[path] = fault["then_serve"]
            self.wfile.write(file.read(fault["after"]))
            if fault["stall"]:
                hub.closing.wait()

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass
