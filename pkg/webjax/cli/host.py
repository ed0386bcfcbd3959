"""Runs a script in Pyodide, on either host, and relays what it prints, writes and returns."""

import base64
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from types import MappingProxyType
from typing import TextIO

from webjax.cli import chromium, libraries, node
from webjax.cli.errors import HostError
from webjax.cli.image import Image
from webjax.cli.job import Events, Job, guest_path

DEVICES = ("webgpu", "wasm", "numpy")
HOSTS = {"chromium": chromium.running, "node": node.running}


def run_script(
    script: Path,
    *,
    device: str | None,
    host: str = "chromium",
    isolated: bool = False,
    args: Sequence[str] = (),
    install: Sequence[str] = (),
    mounts: Mapping[str, Path] = MappingProxyType({}),
    on_stdout: Callable[[str], None] | None = None,
    on_stderr: Callable[[str], None] | None = None,
) -> int:
    """Runs `script` as `__main__`, with `jax` aliased and `device` ready, and returns its exit status.

    `install` names packages or wheels. `mounts` maps folders in Pyodide to folders or files here, which are copied in.
    The callbacks are called on this thread with text as it arrives, and default to this process's streams. Raises
    `HostError` if the host cannot start, or dies.
    """
    if host not in HOSTS:
        raise ValueError(f"run_script: unknown host {host!r}. Choose from {', '.join(HOSTS)}.")
    if device is not None and device not in DEVICES:
        raise ValueError(f"run_script: unknown device {device!r}. Choose from {', '.join(DEVICES)}.")
    if isolated and host != "chromium":
        raise HostError("only a page can be cross-origin isolated, so --isolated needs --host chromium.")
    Path(script).open("rb").close()  # Fail now, not after a browser has started.
    job = Job(Path(script).resolve(), args, device, Path.cwd(), isolated)
    sinks = {"stdout": on_stdout or _writer(sys.stdout), "stderr": on_stderr or _writer(sys.stderr)}
    image = Image(mounts, libraries.resolve(install)[0].values())
    events = Events()
    with HOSTS[host](job, image.pack(), events):
        while True:
            event = events.get()
            match event["type"]:
                case "stdout" | "stderr" as stream:
                    sinks[stream](event["text"])
                case "bytecode":
                    image.keep_bytecode(event["path"], base64.b64decode(event["content"]))
                case "file":
                    _save(job, event["path"], base64.b64decode(event["content"]), append=event["append"])
                case "exit":
                    return event["status"]
                case "failure":
                    raise HostError(event["message"])


def _writer(stream: TextIO) -> Callable[[str], None]:
    def write(text: str) -> None:
        stream.write(text)
        stream.flush()

    return write


def _save(job: Job, path: str, content: bytes, *, append: bool) -> None:
    """Stores a piece of a file that the script wrote in one of the job's folders."""
    written = PurePosixPath(os.path.normpath(path))
    for folder in job.folders:
        if written.is_relative_to(guest_path(folder)):
            target = folder / written.relative_to(guest_path(folder))
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("ab" if append else "wb") as file:
                    file.write(content)
            except OSError as error:
                raise HostError(f"could not save {target}, which the script wrote: {error.strerror}.") from error
            return
    raise HostError(f"cannot save {path}: it is outside the script's folder and the working folder.")
