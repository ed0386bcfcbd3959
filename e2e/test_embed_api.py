"""The JavaScript API on WebGPU, from a plain file server whose every answer carries the manual's security policy."""

import json
import re

import numpy as np
import pytest

from e2e.embedding import BLANK, POLICY, ROOT, Driver, file_server, snippets, watch_policy, with_packages


@pytest.fixture(scope="module")
def url(runtime_files, tmp_path_factory):
    files = with_packages(runtime_files) | {"index.html": BLANK}
    files |= {f"snippet{i}.js": code for i, code in enumerate(snippets("js"))}
    with file_server(tmp_path_factory.mktemp("site"), files, {"Content-Security-Policy": POLICY}) as url:
        yield url


@pytest.fixture(scope="module")
def api(module_page, url):
    violations = watch_policy(module_page)
    api = Driver(module_page, url)
    api.js("window.progress = []")
    assert api.start("{ packages: ['beta'], onProgress: (report) => progress.push(report) }")["name"] == "webgpu"
    assert not module_page.evaluate("crossOriginIsolated")
    yield api
    assert violations == []


def test_progress_counts_bytes_up_to_ready(api, runtime_files):
    reports = api.js("return progress")
    loaded = [report["loaded"] for report in reports]
    assert loaded == sorted(loaded)
    assert len(set(loaded)) > 4
    assert [reports[0]["stage"], reports[-2]["stage"], reports[-1]["stage"]] == ["download", "start", "ready"]
    assert loaded[-1] == reports[-1]["total"] > len(runtime_files["webjax/pyodide/pyodide.asm.wasm"])


def test_declared_exports_are_the_real_ones(api):
    declared = re.findall(r"^export (?:class|function) (\w+)", (ROOT / "web/webjax.d.ts").read_text(), re.MULTILINE)
    assert api.js("return Object.keys(webjax)") == sorted(declared)


@pytest.mark.parametrize("number", range(len(snippets("js"))))
def test_manual_snippet_logs_what_it_says(api, number):
    with api.page.expect_console_message(lambda message: message.type == "log") as logged:
        api.js("await import(new URL(arg, location))", f"snippet{number}.js")
    assert [logged.value.text] == re.findall(r"console\.log.* // (.*)", snippets("js")[number])


def test_jitted_gradient_takes_and_gives_typed_arrays(api):
    api.run("import jax, jax.numpy as jnp\nslope = jax.jit(jax.grad(lambda w, x: jnp.tanh(x @ w).sum()))")
    w, x = np.array([0.5, -0.25]), np.arange(6).reshape(3, 2) / 4
    found = api.js(
        """const [w, x] = arg.map((list) => new Float32Array(list));
        const pending = runtime.call("slope", w, { data: x, shape: [3, 2] });
        w.fill(9);
        const result = await pending;
        return [result.constructor.name, [...result], x.length]""",
        [w.tolist(), x.ravel().tolist()],
    )
    assert (found[0], found[2]) == ("Float32Array", 6)
    np.testing.assert_allclose(found[1], x.T @ (1 - np.tanh(x @ w) ** 2), rtol=1e-5)
    assert api.run("slope(jnp.ones(2), jnp.ones((3, 2))).device.name") == "webgpu"


@pytest.mark.parametrize(
    ("dtype", "typed", "values"),
    [
        ("int8", "Int8Array", "-128, 127"),
        ("int16", "Int16Array", "-32768, 32767"),
        ("int32", "Int32Array", "-2147483648, 2147483647"),
        ("int64", "BigInt64Array", "-9223372036854775808n, 9223372036854775807n"),
        ("uint8", "Uint8Array", "1, 255"),
        ("uint16", "Uint16Array", "1, 65535"),
        ("uint32", "Uint32Array", "1, 4294967295"),
        ("uint64", "BigUint64Array", "1n, 18446744073709551615n"),
        ("float16", "Float16Array", "0.5, 65504"),
        ("bfloat16", "Float32Array", "0.5, -3"),
        ("float32", "Float32Array", "0.25, -16777216"),
        ("float64", "Float64Array", "0.1, 1e300"),
        ("bool", "Uint8Array", "0, 1"),
        ("complex64", "Float32Array", "1, 2, 3, -4"),
        ("complex128", "Float64Array", "0.1, 2, 3, -4"),
    ],
)
def test_every_dtype_goes_both_ways(api, dtype, typed, values):
    api.run("""
import jax.numpy as jnp, numpy as np
def inspect(x):
    wide = x.dtype.name in ("int64", "uint64", "float64", "complex128")
    return x.dtype.name, repr(np.asarray(x).ravel().tolist()), (x if wide else jnp.asarray(x)).T
""")
    seen, listed, back = api.js(f"""
        const data = new {typed}([{values}]);
        const [seen, listed, back] = await runtime.call("inspect", {{ data, shape: [1, 2], dtype: "{dtype}" }});
        const same = `${{back.data}}` === `${{data}}`;
        return [seen, listed, [back.dtype, back.shape, back.data.constructor.name, same]]""")
    numbers = json.loads(f"[{values.replace('n', '')}]")
    if "complex" in dtype:
        numbers = [complex(*numbers[:2]), complex(*numbers[2:])]
    assert (seen, eval(listed)) == (dtype, numbers)
    assert back == [dtype, [2, 1], typed, True]


def test_nested_arguments_arrive_as_python_values(api):
    text = api.js("""return runtime.call("builtins:repr", {
        list: [1, 1.5, -0, NaN, -Infinity, 2n ** 70n, 1e21, null, undefined, true, "é😀"],
        map: new Map([[1, "one"], [[2, 3], {}]]),
        part: new Int16Array([1, 2, 3, 4]).subarray(1, 3),
        bytes: new Uint8Array([97, 98]).buffer,
        pixel: new ImageData(new Uint8ClampedArray([1, 2, 3, 4]), 1, 1),
        record: { data: 1, label: 2 } })""")
    assert text == (
        f"{{'list': [1, 1.5, -0.0, nan, -inf, {2**70}, 1e+21, None, None, True, 'é😀'], "
        "'map': {1: 'one', (2, 3): {}}, 'part': array([2, 3], dtype=int16), 'bytes': b'ab', "
        "'pixel': array([[[1, 2, 3, 4]]], dtype=uint8), 'record': {'data': 1, 'label': 2}}"
    )


def test_nested_results_arrive_as_plain_data(api):
    code = """
import collections, dataclasses, jax.numpy as jnp, numpy as np
Point = collections.namedtuple("Point", "x y")
Box = dataclasses.make_dataclass("Box", ["size"])
[Point(jnp.float32(1.5), np.bool_(True)), Box(np.arange(6, dtype=">i4").reshape(2, 3)[:, ::2]), {1: 2**70},
 [float("nan"), -np.inf], b"ab", np.zeros((0, 3), "f4"), 1j, np.array(["a"]), {"__proto__": {"x": 1}}]
"""
    text = api.js(
        """return JSON.stringify(await runtime.run(arg), (_, value) =>
            value instanceof Map ? { Map: [...value] } : typeof value === "bigint" ? `${value}n`
            : ArrayBuffer.isView(value) ? `${value.constructor.name} ${value}`
            : typeof value === "number" && !Number.isFinite(value) ? `${value}` : value)""",
        code,
    )
    assert json.loads(text) == [
        {"x": 1.5, "y": True},
        {"size": {"data": "Int32Array 0,2,3,5", "shape": [2, 2], "dtype": "int32"}},
        {"Map": [[1, f"{2**70}n"]]},
        ["NaN", "-Infinity"],
        "Uint8Array 97,98",
        {"data": "Float32Array ", "shape": [0, 3], "dtype": "float32"},
        {"data": "Float64Array 0,1", "shape": [], "dtype": "complex128"},
        ["a"],
        {"__proto__": {"x": 1}},
    ]


@pytest.mark.parametrize(
    ("expression", "kind", "message"),
    [
        ("call('f', {a: {data: new Int8Array(5), shape: [2, 3]}})", "RangeError", "args[0].a: int8[2,3] takes 6"),
        ("call('f', {data: [1], shape: [1]})", "TypeError", "args[0].data must be a typed array"),
        ("call('f', {data: new Int8Array(1), shape: [-1]})", "TypeError", "args[0].shape must be a list of sizes"),
        ("call('f', {data: new Int8Array(1), shape: [1], dtype: 'bool'})", "TypeError", "must be Uint8Array"),
        ("call('f', 1, [() => 1])", "TypeError", "args[1][0] is of type Function"),
        ("call('f', ((a) => (a.push(a), a))([]))", "TypeError", "args[0][0] contains itself"),
        ("call('nowhere')", "PythonError", "name 'nowhere' is not defined"),
        ("call('math:pi')", "PythonError", "math:pi is of type float, which cannot be called"),
        ("call('builtins:object')", "PythonError", "result is of type object, which cannot go"),
        ("call('jax.random:key', 0)", "PythonError", "Return jax.random.key_data(key)"),
        ("run(undefined)", "TypeError", "The code must be a string"),
        ("run('1', {output: '#out'})", "TypeError", "output must be an element"),
        ("writeFile('../x', '')", "TypeError", "not a path inside the working folder"),
        ("writeFile('x', [1])", "TypeError", "The content of x must be"),
        ("readFile('absent.npy')", "WebjaxError", "There is no file absent.npy"),
    ],
)
def test_bad_input_names_its_cause(api, expression, kind, message):
    error = api.failure(f"runtime.{expression}")
    assert error["name"] == kind
    assert message in error["message"]


def test_work_takes_turns_and_may_await(api):
    found = api.js("""return Promise.all([
        runtime.run(`import asyncio
await asyncio.sleep(0.05)
async def later(n): return await asyncio.sleep(0, n + 1)`),
        runtime.call("later", 1), runtime.run("await later(2)"), runtime.run("later"), runtime.run("3;")])""")
    assert found == [None, 2, 3, None, None]
    assert api.printed("print('a', end='')\n'b'", echo=True) == "a'b'\n"


def test_traceback_has_only_the_users_frames(api):
    code = "\ufeffimport jax, jax.numpy as jnp\r\n\r\ndef f(x):\r\n\treturn x.reshape(2)\r\njax.jit(f)(jnp.ones(3))\r\n"
    error = api.error(code, filename="mine.py")
    assert (error["name"], error["type"], error["line"]) == ("PythonError", "TypeError", 4)
    assert re.findall(r'File "(.*)", line (\d+)', error["traceback"]) == [("mine.py", "5"), ("mine.py", "4")]
    assert "    return x.reshape(2)\n" in error["traceback"]
    assert error["traceback"].endswith(f"TypeError: {error['message']}\n")

    chained = api.error("try: f(jnp.ones(3))\nexcept TypeError as e: raise KeyError(1) from e")
    assert set(re.findall(r'File "(.*)"', chained["traceback"])) == {"main.py", "mine.py"}
    full = api.error("import os\nos.environ['JAX_TRACEBACK_FILTERING'] = 'off'\nf(jnp.ones(3))")
    api.run("del os.environ['JAX_TRACEBACK_FILTERING']")
    assert "webjax/numpy/" in full["traceback"]
    assert "webjax/embed/" not in full["traceback"]


@pytest.mark.parametrize(
    ("code", "kind", "line"),
    [("x = 1\ny = (", "SyntaxError", 2), ("1\n\nreturn", "SyntaxError", 3), ("raise SystemExit(3)", "SystemExit", 1)],
)
def test_other_ends_have_a_line_too(api, code, kind, line):
    error = api.error(code)
    assert (error["type"], error["line"]) == (kind, line)
    assert re.findall(r'File "(.*)"', error["traceback"]) == ["main.py"]
    assert api.run("import sys\nsys.exit()") is None


def test_output_is_whole_and_in_order_in_few_messages(api):
    pieces = api.js(
        "const pieces = []; await runtime.run(arg, { onOutput: (piece) => pieces.push(piece) }); return pieces",
        "import sys\nfor i in range(20000): print(i)\nprint('!', file=sys.stderr)\nprint('x' + '😀' * 40000)",
    )
    streams = [piece["stream"] for piece in pieces]
    before = "".join(piece["text"] for piece in pieces[: streams.index("stderr")])
    assert before == "".join(f"{i}\n" for i in range(20000))
    assert "".join(piece["text"] for piece in pieces).removeprefix(before) == "!\nx" + "😀" * 40000 + "\n"
    assert len(pieces) < 2000


def test_a_task_prints_to_the_run_that_began_it(api):
    found = api.js("""
        const heard = ["", ""];
        const into = (i) => ({ onOutput: ({ text }) => (heard[i] += text) });
        await runtime.run(`import asyncio
go = asyncio.Event()
async def wait(): await go.wait(); print("first")
task = asyncio.create_task(wait())`, into(0));
        await runtime.run("go.set(); await task; print('second')", into(1));
        return heard""")
    assert found == ["first\n", "second\n"]


def test_a_slider_calls_python_after_its_run(api):
    code = """
import jax.numpy as jnp
from webjax import display
@display.interact(n=display.slider("n", 1, 9, 2, step=1))
def show(n): print("<b>sum", jnp.full(3, n).sum())
"""
    api.js("await runtime.run(arg, { output: out })", code)
    api.page.get_by_text("<b>sum 6").wait_for()
    api.page.get_by_role("slider").press("ArrowRight")
    api.page.get_by_text("<b>sum 9").wait_for()
    api.js("await runtime.run('', { output: out })")
    assert api.run("len(display.channel.handlers)") == 0


def test_files_modules_and_packages(api):
    api.js("""
        runtime.writeFile("data/x.bin", new Float32Array([9, 1, 2]).subarray(1));
        const helper = new Blob(["\\ufeffimport alpha\\r\\ndef answer():\\r\\n\\treturn alpha.ANSWER"]);
        runtime.writeFile("helper.py", helper)""")
    assert api.run("import numpy as np\nnp.fromfile('data/x.bin', 'f4').tolist()") == [1, 2]
    assert api.run("import importlib.util as u\n[bool(u.find_spec(n)) for n in ('alpha', 'beta')]") == [False, True]
    assert api.js("return runtime.call('helper:answer')") == 42
    api.run("open('made.txt', 'w').write('é')")
    assert api.js("return [...await runtime.readFile('made.txt')]") == list("é".encode())
    assert api.js("return [...runtime.files.keys()].sort()") == ["data/x.bin", "helper.py", "made.txt"]


def test_fresh_run_forgets_all_but_files(api):
    api.js("await runtime.writeFile('edited.py', 'VALUE = 1')")
    api.run("""
import asyncio, edited, jax, os, sys
task = asyncio.create_task(asyncio.sleep(1e6))
jax.config.update("jax_enable_x64", True)
jax.set_default_device("wasm")
os.chdir("/tmp")
sys.stdout.close()""")
    assert api.js("return runtime.device.name") == "wasm"
    api.js("await runtime.writeFile('edited.py', 'VALUE = 2')")
    code = """
import asyncio, edited, jax.numpy as jnp, os
x = jnp.ones(1)
print("task" in globals(), edited.VALUE, len(asyncio.all_tasks()), x.dtype, x.device.name, os.getcwd())"""
    assert api.printed(code, fresh=True) == "False 2 1 float32 webgpu /work\n"


@pytest.mark.parametrize(
    "wait",
    ["await asyncio.sleep(1e6)", "time.sleep(1e6)", "while True: float(jnp.ones(3).sum())"],
    ids=["await", "sleep", "gpu"],
)
def test_stop_cancels_python_that_waits(api, wait):
    api.run("""
import asyncio, time, jax.numpy as jnp
kept = float(jnp.ones(3).sum())
task = asyncio.create_task(asyncio.sleep(1e6))""")
    error = api.stopped(f"try:\n print('go')\n {wait}\nfinally:\n print('finally', jnp.ones(3).sum())")
    assert (error["name"], error["restarted"], error["printed"]) == ("StoppedError", False, "go\nfinally 3.0\n")
    assert api.run("kept, task.cancelled()") == [3, True]


def test_stop_drops_waiting_work_but_not_later_work(api):
    found = api.js("""
        const codes = ["import asyncio; await asyncio.sleep(1e6)", "late = 1"];
        const dropped = codes.map((code) => failure(runtime.run(code)));
        runtime.stop();
        return [await runtime.run("'late' in globals()"), ...(await Promise.all(dropped)).map(({ name }) => name)]""")
    assert found == [False, "StoppedError", "StoppedError"]


def test_a_lost_gpu_is_replaced_for_the_next_run(api):
    api.run("import jax\ngpu = jax.devices()[0].executor.device\ngpu.destroy()\nawait gpu.lost;")
    assert api.run("x = jax.numpy.arange(4).sum()\nx, x.device.name, x.device.executor.device == gpu") == [
        6,
        "webgpu",
        False,
    ]


def test_endless_printing_leaves_the_page_alive_and_a_restart_keeps_files(api):
    api.js(
        "await runtime.install('gamma'); await runtime.writeFile('given.txt', 'given'); await runtime.run('lost = 1')"
    )
    found = api.js(
        """let characters = 0, restarts = 0;
        runtime.addEventListener("restart", () => restarts++);
        const running = failure(runtime.run(arg, { output: out, onOutput: ({ text }) => (characters += text.length) }));
        while (characters < 1e6) await new Promise(requestAnimationFrame);
        await runtime.stop();
        return { ...(await running), restarts, shown: out.textContent.length }""",
        "with open('saved.txt', 'w') as f: f.write('saved')\nwhile True: print('a line of some length ' * 3)",
    )
    assert (found["name"], found["restarted"], found["restarts"]) == ("StoppedError", True, 1)
    assert 0 < found["shown"] < 5e5
    code = """
import importlib.util, jax.numpy as jnp
installed = bool(importlib.util.find_spec("gamma"))
"lost" in globals(), open("given.txt").read(), open("saved.txt").read(), installed, jnp.arange(4).sum()"""
    assert api.run(code) == [False, "given", "saved", True, 6]


def test_a_crash_is_a_clear_error_and_the_runtime_goes_on(api):
    error, after = api.js(
        "return Promise.all([failure(runtime.run(arg)), runtime.run('import jax.numpy as j; j.arange(4).sum()')])",
        "import ctypes\nctypes.pythonapi.abort()",
    )
    assert error["name"] == "WebjaxError"
    assert re.match("Python crashed: .* It was restarted", error["message"])
    assert after == 6


def test_dispose_ends_the_worker_and_the_work(api):
    worker = api.page.workers[-1]
    with worker.expect_event("close"):
        error = api.failure("runtime.run('print(1)\\nwhile True: pass', { onOutput: () => runtime.dispose() })")
    assert error["name"] == "StoppedError"
    assert "disposed" in api.failure("runtime.run('1')")["message"]


@pytest.mark.parametrize(
    ("pattern", "answer", "message"),
    [
        ("runtime.json", {"status": 404}, "runtime.json: the server answered 404"),
        ("runtime.json", {"body": "<html>"}, "runtime.json is not a manifest"),
        ("worker/main.js", {"status": 404}, "Could not start the worker"),
        ("pyodide.asm.wasm", {"status": 503}, "pyodide.asm.wasm: the server answered 503"),
        ("pyodide.asm.wasm", {"body": "<html>"}, "Could not start Pyodide"),
        ("numpy*.whl", {"body": "<html>"}, ".whl: it is not a zip archive"),
    ],
)
def test_start_says_which_file_failed(page, url, pattern, answer, message):
    page.context.route(f"**/{pattern}", lambda route: route.fulfill(**answer))
    error = Driver(page, url).failure("webjax.start()")
    assert error["name"] == "WebjaxError"
    assert message in error["message"]


def test_start_checks_its_options_and_can_be_given_up(page, url):
    api = Driver(page, url)
    assert 'There is no device "cuda"' in api.failure("webjax.start({ device: 'cuda' })")["message"]
    api.js("window.control = new AbortController()")
    error = api.failure("webjax.start({ signal: control.signal, onProgress: () => control.abort() })")
    assert error["name"] == "AbortError"


def test_arrays_come_back_from_the_gpu_without_jspi(page, url):
    def without_jspi(route):
        body = "delete WebAssembly.Suspending; delete WebAssembly.promising;\n" + route.fetch().text()
        route.fulfill(body=body, content_type="text/javascript")

    page.context.route("**/worker/main.js", without_jspi)
    api = Driver(page, url)
    assert api.start("{ device: 'webgpu' }")["name"] == "webgpu"
    assert api.run("import jax, pyodide.ffi\nf = jax.jit(lambda x: x * x)\npyodide.ffi.can_run_sync()") is False
    assert api.js("return [...await runtime.call('f', new Float32Array([2, 3]))]") == [4, 9]


def test_runtime_can_come_from_another_origin_that_allows_it(page, runtime_files, tmp_path):
    with (
        file_server(tmp_path / "runtime", runtime_files, {"Access-Control-Allow-Origin": "*"}) as runtime,
        file_server(tmp_path / "page", {"index.html": BLANK}) as url,
    ):
        page.goto(url)
        script = "async ([url, code]) => (await (await import(url)).start()).run(code)"
        code = "import jax\nx = jax.numpy.arange(4).sum()\nx, x.device.name"
        assert page.evaluate(script, [f"{runtime}webjax/webjax.js", code]) == [6, "webgpu"]


def test_isolated_page_interrupts_a_busy_loop_and_has_threads(page, runtime_files, tmp_path):
    headers = {"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp"}
    files = runtime_files | {"index.html": BLANK}
    with file_server(tmp_path, files, headers | {"Content-Security-Policy": POLICY}) as url:
        api = Driver(page, url)
        assert api.start()["name"] == "webgpu"
        error = api.stopped("kept = 1\nprint('go')\nwhile True: pass")
        assert (error["name"], error["restarted"]) == ("StoppedError", False)
        caught = api.stopped("try:\n print('go')\n while True: pass\nexcept KeyboardInterrupt: kept += 1\nkept")
        assert (caught["name"], caught["value"]) == ("no error", 2)
        api.js("await runtime.stop()")
        assert api.run("sum(i for i in range(10000))") == 49995000
        code = "import jax, os\nos.environ['WEBJAX_THREADS'] = '2'\n(await jax.init('wasm')).statistics()['workers']"
        assert api.run(code) == 1
