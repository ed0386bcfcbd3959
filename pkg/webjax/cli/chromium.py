"""The chromium host: Pyodide in a module worker of a headless browser, driven by Playwright."""

import asyncio
import contextlib
import json
import os
import secrets
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any

from webjax.cli import system
from webjax.cli.errors import HostError
from webjax.cli.job import Events, Job
from webjax.cli.server import runtime_routes, serving

if TYPE_CHECKING:
    from playwright.async_api import Playwright

_PAGE = b'<!doctype html><link rel="icon" href="data:,"><script type="module" src="runtime/page.js"></script>'
_FLAGS = ("--enable-unsafe-webgpu", "--disable-quic")
# Headless Chromium on Linux reaches a GPU only through Vulkan, which is off by default.
_LINUX_GPU_FLAGS = ("--enable-features=Vulkan", "--use-angle=vulkan", "--disable-vulkan-surface")


def launch_options(downloaded: str) -> dict[str, Any]:
    """Arguments for Playwright's `launch`. `downloaded` is where Playwright keeps its own Chromium, if it has one."""
    executable = system.installed_chromium() or Path(downloaded)
    if not executable.is_file():
        raise HostError("no Chromium was found. Install it, set WEBJAX_CHROMIUM to its path, or use --host node.")
    flags = list(_FLAGS)
    if system.may_have_gpu():
        flags += ["--enable-gpu", "--ignore-gpu-blocklist", *(_LINUX_GPU_FLAGS if sys.platform == "linux" else ())]
    return {"executable_path": executable, "args": flags, "handle_sigint": False}


@contextlib.contextmanager
def running(job: Job, image: bytes, events: Events) -> Iterator[None]:
    """Runs `job` in a browser that lasts as long as the block, and puts what it reports in `events`."""
    routes = runtime_routes() | {"index.html": _PAGE, "image.bin": image}
    routes |= {f"folders/{i}/": folder for i, folder in enumerate(job.folders)}
    routes |= {f"modules/{name}.js": file for name, file in job.modules.items()}
    # The user's folders are served too, so the address is one that other local programs cannot guess.
    with serving(routes, prefix=f"/{secrets.token_urlsafe()}/", isolated=job.isolated, follow_links=True) as url:
        module_urls = {name: f"{url}modules/{name}.js" for name in job.modules}
        description = job.describe([f"{url}folders/{i}/" for i in range(len(job.folders))], module_urls)
        routes["job.json"] = json.dumps(description).encode()
        # On its own thread, Playwright never meets Ctrl-C or the caller's event loop.
        finished: Future[None] = Future()
        browser = threading.Thread(target=lambda: asyncio.run(_browse(url, events, finished)), daemon=True)
        browser.start()
        try:
            yield
        finally:
            finished.set_result(None)
            browser.join()


async def _browse(url: str, events: Events, finished: Future[None]) -> None:
    try:
        from playwright.async_api import async_playwright

        async with async_playwright() as playwright:
            await _show_page(playwright, url, events, finished)
    except ImportError:
        _fail(events, "the chromium host needs Playwright. Install webjax's `cli` extra, or use --host node.")
    except Exception as error:
        _fail(events, str(error) if isinstance(error, HostError) else f"could not run Chromium: {error}")


async def _show_page(playwright: "Playwright", url: str, events: Events, finished: Future[None]) -> None:
    def report(batch: str) -> None:
        # Playwright's driver inherits stderr and makes a pipe there non-blocking, which would cut our long writes.
        with contextlib.suppress(OSError):
            os.set_blocking(2, True)
        for event in json.loads(batch):
            events.put(event)

    async with await playwright.chromium.launch(**launch_options(playwright.chromium.executable_path)) as browser:
        browser.on("disconnected", lambda _: _fail(events, "Chromium closed before the script ended."))
        page = await browser.new_page()
        page.on("crash", lambda _: _fail(events, "Chromium's page crashed, perhaps for lack of memory."))
        page.on("pageerror", lambda error: _fail(events, f"the host page failed: {error}"))
        await page.expose_function("reportToHost", report)
        await page.goto(url, wait_until="commit", timeout=0)
        await asyncio.wrap_future(finished)


def _fail(events: Events, message: str) -> None:
    events.put({"type": "failure", "message": message})
