"""Fixtures that use webjax as a user does: through its command and in a browser."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from webjax.cli import site
from webjax.cli.chromium import launch_options
from webjax.cli.host import HOSTS
from webjax.cli.server import serving

WEBJAX = Path(sys.executable).with_name("webjax")
REPOSITORY = Path(__file__).parents[1]
PATIENCE_MS = 300_000


@pytest.fixture(params=list(HOSTS))
def host(request):
    return request.param


@pytest.fixture
def start_webjax(tmp_path):
    """Starts the command in `tmp_path`, in a process group of its own as a shell would."""
    processes = []
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def start(*args, env=None):
        pipe = subprocess.PIPE
        options = {"cwd": tmp_path, "env": os.environ | (env or {}), "encoding": "utf-8", "start_new_session": True}
        processes.append(subprocess.Popen([WEBJAX, *args], stdout=pipe, stderr=pipe, **options))
        return processes[-1]

    yield start
    for process in processes:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
        process.communicate()


@pytest.fixture
def webjax(start_webjax):
    """Runs the command to its end."""

    def run(*args, env=None):
        process = start_webjax(*args, env=env)
        stdout, stderr = process.communicate(timeout=900)
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

    return run


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """The wheel, built from the working tree."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=REPOSITORY, check=True
    )
    return next(folder.iterdir())


@pytest.fixture(scope="session")
def playground_url():
    """The playground as the tree was when the first test asked for it."""
    with serving(site.live_playground()) as url:
        yield url


@pytest.fixture(scope="session")
def runtime_files():
    """A site's `webjax/` folder, as {path: bytes}."""
    return site.runtime_files()


@pytest.fixture(scope="session")
def serve_site(runtime_files):
    """`serve_site({"index.html": text or bytes, "data/": Path}, prefix="/")` serves those beside `webjax/`."""
    with contextlib.ExitStack() as servers:

        def serve(files, **options):
            routes = {
                name: content.encode() if isinstance(content, str) else content for name, content in files.items()
            }
            return servers.enter_context(serving(runtime_files | routes, **options))

        yield serve


@pytest.fixture(scope="session")
def playwright():
    """It keeps an event loop running on this thread, so later tests need another thread for `asyncio.run`."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="session")
def browser(playwright):
    """The one Chromium that all tests share."""
    with playwright.chromium.launch(**launch_options(playwright.chromium.executable_path)) as browser:
        yield browser


@pytest.fixture(scope="session")
def open_page(browser):
    """`with open_page(**context_options) as page:` has storage of its own. An uncaught error in it fails the test."""

    @contextlib.contextmanager
    def open_page(**options):
        errors = []
        with browser.new_context(**options) as context:
            context.set_default_timeout(PATIENCE_MS)
            context.on("weberror", lambda event: errors.append(event.error))
            yield context.new_page()
        assert not errors

    return open_page


@pytest.fixture
def page(open_page):
    with open_page() as page:
        yield page


@pytest.fixture(scope="module")
def module_page(open_page):
    """One page for all the tests of a file, so that Python starts once."""
    with open_page() as page:
        yield page
