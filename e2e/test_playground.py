"""The playground trains the example in a browser, and its server gives out nothing else."""

import http.client
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

TRAINING_MS = 900_000


def wait_for_end(page):
    status = page.locator("#status")
    expect(status).to_have_attribute("data-state", re.compile("done|failed"), timeout=TRAINING_MS)
    return status.get_attribute("data-state"), page.locator("#output").inner_text()


@pytest.mark.parametrize(
    ("query", "device"),
    [("", "webgpu"), ("?device=wasm", "wasm"), ("?device=numpy", "numpy")],
    ids=["webgpu", "wasm", "numpy"],
)
def test_page_trains_and_shows_its_loss(page, playground_url, query, device):
    requests = []
    page.context.on("request", lambda request: requests.append(request.url))
    page.goto(playground_url + query)
    state, output = wait_for_end(page)
    assert state == "done", output
    expect(page.locator("#status")).to_have_text(f"Finished on {device}")
    expect(page.locator("#adapter")).to_have_text(re.compile(r"WebGPU adapter: \w+"))
    for i, model in enumerate(("mlp", "cnn")):
        accuracy = re.search(rf"{model} held-out accuracy (\S+)%", output)[1]
        assert float(accuracy) >= 90
        expect(page.locator("#legend li").nth(i)).to_contain_text(f"{model.upper()}: {accuracy}%")
        points = page.locator("#chart polyline").nth(i).get_attribute("points").split()
        assert len(points) == output.count(f"{model} step")
        assert float(points[-1].split(",")[1]) > float(points[0].split(",")[1])  # Down the page is less loss.
    assert all(url.startswith((playground_url, "data:")) for url in requests)
    assert not page.evaluate("crossOriginIsolated")


def test_run_can_be_stopped_and_started_again_on_a_phone(page, playground_url):
    page.set_viewport_size({"width": 360, "height": 720})
    page.goto(playground_url + "?device=numpy")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#status")).to_have_text("Stopped")
    page.get_by_role("button", name="Run").click()
    expect(page.locator("#output")).to_contain_text("mlp step   1/", timeout=TRAINING_MS)
    page.locator("summary").click()
    expect(page.locator("#source")).to_contain_text("jax.value_and_grad")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_page_says_when_python_cannot_load(page, playground_url):
    page.context.route("**/image.bin", lambda route: route.fulfill(status=503))
    page.goto(playground_url)
    state, output = wait_for_end(page)
    assert state == "failed"
    assert "image.bin answered 503" in output


def test_server_serves_only_its_own_files(playground_url):
    address = urlsplit(playground_url)
    assert address.hostname == "127.0.0.1"

    def status(path, **headers):
        connection = http.client.HTTPConnection(address.netloc)
        connection.request("GET", path, headers=headers)
        with connection.getresponse() as response:
            return response.status

    assert status("/examples/mnist.py") == 200
    for path in ("/Makefile", "/../Makefile", "/examples/%2e%2e/Makefile", f"/examples/{__file__}", "/%00"):
        assert status(path) == 404, path
    assert status("/", Host="elsewhere.invalid") == 403


def test_port_in_use_is_a_clear_error(webjax, playground_url):
    port = urlsplit(playground_url).port
    result = webjax("playground", "--port", str(port))
    assert result.returncode == 1
    assert result.stderr.startswith(f"webjax: cannot listen on port {port}: ")
