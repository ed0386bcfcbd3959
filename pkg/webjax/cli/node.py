"""The node host: Pyodide in Node, with Dawn as `navigator.gpu`."""

import codecs
import contextlib
import json
import os
import subprocess
import threading
from collections.abc import Iterator
from typing import IO

from webjax.cli import assets, system
from webjax.cli.job import JS_FOLDER, Events, Job

# Starts each event on Node's stdout, where JavaScript that the script imports may also print.
_EVENT_MARK = b"\x1e"


@contextlib.contextmanager
def running(job: Job, image: bytes, events: Events) -> Iterator[None]:
    """Runs `job` in a Node process that lasts as long as the block, and puts what it reports in `events`."""
    swiftshader = system.swiftshader_manifest()
    folder_urls = [folder.as_uri().removesuffix("/") + "/" for folder in job.folders]
    settings = {
        "job": job.describe(folder_urls, {name: file.as_uri() for name, file in job.modules.items()}),
        "pyodideUrl": assets.PYODIDE.folder().as_uri() + "/",
        "dawnUrl": (assets.DAWN.folder() / "index.js").as_uri(),
        "mayHaveGpu": system.may_have_gpu(),
        "softwareDriver": swiftshader and str(swiftshader),
    }
    pipe = subprocess.PIPE
    command = [str(system.node()), str(JS_FOLDER / "node.js"), json.dumps(settings)]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        relay = threading.Thread(target=_relay, args=(process, image, events), daemon=True)
        relay.start()
        try:
            yield
        finally:
            process.kill()
            relay.join()


def _relay(process: "subprocess.Popen[bytes]", image: bytes, events: Events) -> None:
    assert process.stdin and process.stdout and process.stderr
    stderr = threading.Thread(target=_relay_stderr, args=(process.stderr, events), daemon=True)
    stderr.start()
    with contextlib.suppress(BrokenPipeError), process.stdin:
        process.stdin.write(image)
    for line in process.stdout:
        text, mark, event = line.rpartition(_EVENT_MARK + b'{"type":')
        if not (mark and line.endswith(b"}\n")):
            text, mark = line, b""
        if text:
            events.put({"type": "stdout", "text": text.decode(errors="replace")})
        if mark:
            events.put(json.loads(mark.removeprefix(_EVENT_MARK) + event))
    stderr.join()
    events.put({"type": "failure", "message": f"Node stopped with status {process.wait()} before the script ended."})


def _relay_stderr(stream: IO[bytes], events: Events) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    while chunk := os.read(stream.fileno(), 1 << 16):
        events.put({"type": "stderr", "text": decoder.decode(chunk)})
