"""Fixtures that use webjax as a user does: through its command and in a browser."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from webjax.cli.chromium import launch_options
from webjax.cli.host import HOSTS

WEBJAX = Path(sys.executable).with_name("webjax")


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


@pytest.fixture
def playground_url(start_webjax):
    return re.search(r"http://\S+", start_webjax("playground", "--port", "0").stdout.readline())[0]


@pytest.fixture
def page():
    """A page in Chromium. An uncaught error in it fails the test."""
    from playwright.sync_api import sync_playwright

    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(**launch_options(playwright.chromium.executable_path))
        page = browser.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        browser.close()
    assert not errors
