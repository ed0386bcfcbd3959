"""A long-lived process with webjax in it. It fetches each program from a server on the loopback interface."""

import asyncio
import contextlib
import os
import pickle
import queue
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]


class Subject:
    """`host` is "cpython", "node" or "chromium". A crash or a hang fails one program, and a new process takes over."""

    def __init__(self, host, devices, *, patience=300, environment=None):
        self.host, self.devices, self.patience, self.environment = host, devices, patience, environment or {}
        self.kinds = {}
        self._start()

    def _start(self):
        tasks, answers, path = queue.SimpleQueue(), queue.SimpleQueue(), f"/{secrets.token_hex(16)}"

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                if self.path != path:
                    return self.send_error(404)
                answers.put(pickle.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                task = pickle.dumps(tasks.get())
                with contextlib.suppress(ConnectionError):
                    self.send_response(200)
                    self.send_header("Access-Control-Allow-Origin", "*")
                    self.send_header("Content-Length", str(len(task)))
                    self.end_headers()
                    self.wfile.write(task)

            def log_message(self, *_):
                pass

        self._tasks, self._answers, self._greeted = tasks, answers, False
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()
        url = f"http://127.0.0.1:{self._server.server_port}{path}"
        self._process = process = subprocess.Popen(
            [sys.executable, "-m", __name__, self.host, url, *self.devices],
            cwd=ROOT,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1", **self.environment},
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        threading.Thread(target=lambda: answers.put(f"ended with status {process.wait()}"), daemon=True).start()

    def _answer(self, patience):
        try:
            return self._answers.get(timeout=patience)
        except queue.Empty:
            return f"gave no answer in {patience} s"

    def wait_until_ready(self):
        if not self._greeted:
            self.kinds, self._greeted = self._answer(600), True
            if isinstance(self.kinds, str):
                raise RuntimeError(f"The {self.host} process {self.kinds} before its first program.")

    def send(self, source, donated, devices):
        self.wait_until_ready()
        self._asked = devices
        self._tasks.put({"source": source, "donated": donated, "devices": devices})

    def receive(self):
        """For each device, {"error": text}, or {"calls": [[(dtype, values) for each result] for each call]}."""
        answer = self._answer(self.patience)
        if isinstance(answer, str):
            self.restart()
            return {device: {"error": f"The process {answer}.", "seconds": 0} for device in self._asked}
        for outcome in answer.values():
            for call in outcome.get("calls", ()):
                call[:] = [(dtype, np.frombuffer(data, held).reshape(shape)) for dtype, shape, held, data in call]
        return answer

    def restart(self):
        self.close(wait=0)
        self._start()

    def close(self, wait=5):
        self._tasks.put(None)
        for signal_number in (signal.SIGTERM, signal.SIGKILL):
            try:
                self._process.wait(wait)
            except subprocess.TimeoutExpired:
                os.killpg(self._process.pid, signal_number)
                wait = 5
        self._server.shutdown()
        self._server.server_close()


def _main(host, url, *devices):
    if host == "cpython":
        import webjax

        webjax.install_as_jax(force=True)
        from .guest import serve

        return asyncio.run(serve(url, devices))
    from webjax.cli.host import run_script

    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "main.py")
        lines = ["import sys", "sys.path.insert(0, '/suite')", "from tests.fuzz.guest import serve"]
        script.write_text("\n".join([*lines, f"await serve({url!r}, {devices!r})"]))
        mounts = {"/suite/tests/fuzz": Path(__file__).parent}
        return run_script(script, device=devices[0], host=host, mounts=mounts)


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
