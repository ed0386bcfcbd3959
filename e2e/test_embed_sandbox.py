"""Code in the sandbox computes on WebGPU, offline too, and reaches nothing of its page's."""

import json

import pytest

from e2e.embedding import BLANK, POLICY, SANDBOX_POLICY, Driver, file_server, meta, watch_policy, with_packages

# It keeps whatever the page fetches, and answers from that when it can.
SERVICE_WORKER = """
onactivate = (event) => event.waitUntil(clients.claim());
onfetch = (event) => event.respondWith(caches.open("site").then(async (cache) => {
  if (!(await cache.match(event.request))) await cache.add(event.request);
  return cache.match(event.request);
}).catch(() => Response.error()));
"""
STORE = """
localStorage.secret = "page";
document.cookie = "secret=page";
await (await caches.open("secret")).put("secret", new Response("page"));
await (await navigator.storage.getDirectory()).getFileHandle("secret", { create: true });
await new Promise((resolve) => (indexedDB.open("secret").onsuccess = ({ target }) => resolve(target.result.close())));
"""
STORED = """
return [Object.keys(localStorage), document.cookie, (await caches.keys()).sort(),
  await Array.fromAsync((await navigator.storage.getDirectory()).keys()),
  (await indexedDB.databases()).map(({ name }) => name)];
"""
PROBE = """
import js

async def attempt(action):
    try:
        return str(await action())
    except Exception as error:
        return getattr(error, "name", None) if not isinstance(error, AttributeError) else "absent"

async def databases(): return [d.name for d in await js.indexedDB.databases()]
async def caches(): return list(await js.caches.keys())
async def files(): return (await (await js.navigator.storage.getDirectory()).getFileHandle("secret")).name
async def new_database(): js.indexedDB.open("planted")
async def new_cache(): await js.caches.open("planted")
async def new_file(): await (await js.navigator.storage.getDirectory()).getFileHandle("planted", create=True)
async def local(): return js.localStorage.getItem("secret")
async def cookie(): return js.document.cookie
async def cookie_store(): return await js.cookieStore.getAll()
async def site(): return (await js.fetch(URL)).status

{action.__name__: await attempt(action) for action in ACTIONS}
"""
READS = "[databases, caches, files, site]"


@pytest.fixture(scope="module")
def url(runtime_files, tmp_path_factory):
    pages = {"open.html": BLANK, "sw.js": SERVICE_WORKER}
    pages["index.html"] = BLANK.replace("<title>", meta(SANDBOX_POLICY) + "<title>")
    pages["strict.html"] = BLANK.replace("<title>", meta(POLICY) + "<title>")
    pages["no-worker.html"] = pages["index.html"].replace("worker-src data:", "worker-src 'self'")
    pages["no-blob.html"] = pages["index.html"].replace(" blob:", "")
    pages["no-wasm.html"] = pages["index.html"].replace(" 'wasm-unsafe-eval'", "")
    with file_server(
        tmp_path_factory.mktemp("site"), with_packages(runtime_files) | pages | {"private.txt": "!"}
    ) as url:
        yield url


@pytest.fixture(scope="module")
def api(module_page, url):
    """A sandbox on a page with no policy, so that only the origin protects it, and with a service worker."""
    api = Driver(module_page, url + "open.html")
    api.js("""const claimed = new Promise((resolve) => (navigator.serviceWorker.oncontrollerchange = resolve));
        await navigator.serviceWorker.register("sw.js");
        await claimed""")
    api = Driver(module_page, url + "open.html")
    api.js(STORE)
    assert api.start("{ sandbox: true }")["name"] == "webgpu"
    return api


def probe(api, url, actions):
    return api.run(f"URL = {url + 'private.txt'!r}\n" + PROBE.replace("ACTIONS", actions))


def test_sandbox_can_neither_read_nor_write_the_pages_storage(api, url):
    before = api.js(STORED)
    assert before == [["secret"], "secret=page", ["secret", "site"], ["secret"], ["secret"]]
    found = probe(api, url, f"{READS} + [new_database, new_cache, new_file, local, cookie, cookie_store]")
    denied = dict.fromkeys(("databases", "caches", "files", "new_database", "new_cache", "new_file"), "SecurityError")
    assert found == denied | dict.fromkeys(("local", "cookie", "cookie_store"), "absent") | {"site": "TypeError"}
    assert api.js(STORED) == before
    assert api.run("js.origin") == "null"


def test_the_same_probe_does_read_it_outside_the_sandbox(api, url):
    api.js("window.sandboxed = runtime")
    api.start("{ device: 'numpy' }")
    found = probe(api, url, READS)
    api.js("runtime.dispose(); runtime = sandboxed")
    assert ["secret" in found[name] for name in ("databases", "caches", "files")] == [True] * 3
    assert found["site"] == "200"


@pytest.mark.parametrize("path", ["../private.txt", "/some/path/private.txt", "%2e%2e/private.txt", "constructor"])
def test_page_fetches_only_the_runtimes_files_for_it(api, path):
    assert "is not a file of" in api.error(f"import _webjax_host as host\nawait host.fetchSite({path!r})")["message"]


def test_packages_and_vendored_modules_reach_it(api):
    code = """
import alpha, _webjax_host as host
alpha.ANSWER, (await host.importModule("@huggingface/tokenizers")).Tokenizer.typeof"""
    assert api.run(code) == [42, "function"]


def test_made_up_messages_do_the_page_no_harm(api):
    # The next output goes through this stand-in, which so gets hold of the worker's port.
    api.run('''
from pyodide.code import run_js
run_js("""{ const post = MessagePort.prototype.postMessage;
  MessagePort.prototype.postMessage = function (message, ...rest) {
    if (message?.method === "write" && !self.port) [self.port, self.run] = [this, message.args[0]];
    return post.call(this, message, ...rest);
  } }""")''')
    markup = "<img src=x onerror=window.hacked=1>"
    messages = [
        None,
        7,
        {"method": "constructor", "args": []},
        {"method": "write", "args": "text"},
        {"id": -1, "value": 1},
        {"method": "device", "args": [{}, []]},
    ]
    script = f"""{json.dumps(messages)}.forEach((message) => port.postMessage(message));
        port.postMessage({{ method: "file", args: ["../outside", new Blob(["x"])] }});
        port.postMessage({{ method: "write", args: [run, "x", {json.dumps(markup)}] }});
        port.postMessage({{ method: "display", args: [run, {{ type: "show", kind: "script", id: 1 }}] }});"""
    api.js(
        "await runtime.run(arg, { output: out })",
        f"print('', flush=True)\nimport time\ntime.sleep(0.05)\nrun_js({script!r})",
    )
    assert markup in api.page.inner_text("#out")
    assert api.js(
        "return [out.querySelector('img, script'), window.hacked, [...runtime.files.keys()], runtime.device]"
    ) == [
        None,
        None,
        [],
        {"name": "", "kind": ""},
    ]
    flood = """for (const text = "x".repeat(1e6); ; ) {
        port.postMessage({ method: "write", args: [-1, "stdout", text] });
        for (const until = performance.now() + 5; performance.now() < until; );
    }"""
    assert "flooded the page" in api.error(f"run_js({flood!r})")["message"]
    api.js("runtime.dispose()")


def test_sandbox_starts_and_restarts_offline_under_the_manuals_policy(api, url):
    page, violations = api.page, watch_policy(api.page)
    api.js("await fetch('index.html')")
    page.context.set_offline(True)
    api = Driver(page, url + "index.html")
    assert api.failure("fetch('never-fetched')")["name"] == "TypeError"
    api.start("{ sandbox: true }")
    api.js("await runtime.writeFile('x.txt', '3')")
    assert api.stopped("print('go')\nwhile True: pass")["restarted"]
    code = """
import jax, jax.numpy as jnp
x = jnp.arange(int(open("x.txt").read()))
x.device.name, x.sum(), jax.device_put(x, jax.devices("cpu")[0]).sum()"""
    assert api.run(code) == ["webgpu", 3, 3]
    assert page.locator("iframe").count() == 1
    api.js("runtime.dispose()")
    assert page.locator("iframe").count() == 0
    assert violations == []


@pytest.mark.parametrize("name", ["strict", "no-worker", "no-blob", "no-wasm"])
def test_a_policy_that_lacks_a_part_gets_a_clear_error(page, url, name):
    error = Driver(page, f"{url}{name}.html").failure("webjax.start({ sandbox: true })")
    assert error["name"] == "WebjaxError"
    assert "security policy" in error["message"].lower().replace("-", " ")
