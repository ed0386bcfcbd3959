"""`webjax run` treats a script as `python` does, on both hosts."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

from webjax.cli.errors import HostError
from webjax.cli.host import run_script
from webjax.packages.wheel import pack


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return path

    return write


@pytest.fixture
def run(webjax, write):
    return lambda source, *args, host="node": webjax(
        "run", write("script.py", source), "--device", "numpy", "--host", host, *args
    )


def test_script_sees_what_it_sees_under_python(webjax, write, tmp_path, host):
    write("my project #1/helpers/__init__.py", "ANSWER = 42")
    write("my project #1/données 100%.bin", bytes(range(256)))
    write("inputs/numbers.txt", "1 2 3")
    script = write(
        "my project #1/main.py",
        """
        import atexit, os, pickle, sys
        from pathlib import Path
        import helpers

        class Point: pass

        atexit.register(print, "no newline at the end", end="")
        print(__name__, __file__, sys.argv, os.getcwd(), helpers.ANSWER)
        print(Path(__file__).with_name("données 100%.bin").read_bytes(), Path(sys.argv[1]).read_text())
        print(sorted(os.listdir(".")), os.path.getsize(sys.argv[1]), os.path.exists("absent"))
        print(pickle.loads(pickle.dumps(Point())).__class__, "naïve ☃ 😀 <b>\\x1e\\0")
        print("to stderr", file=sys.stderr)
        """,
    )
    args = ["inputs/numbers.txt", "--rate", "0.1", "$(a) 'b\""]
    expected = subprocess.run(
        [sys.executable, "-B", script, *args, "--device"], cwd=tmp_path, capture_output=True, encoding="utf-8"
    )
    result = webjax("run", script, *args, "--device", "numpy", "--host", host, "--", "--device")
    assert (result.returncode, result.stdout, result.stderr) == (0, expected.stdout, "to stderr\n")


def test_runs_in_pyodide_with_jax_aliased_and_top_level_await(run, host):
    source = """
        import asyncio, sys
        import jax, jax.numpy as jnp, webjax
        await asyncio.sleep(0.01)
        print(sys.platform, jax.jit is webjax.jit, float(jax.grad(lambda x: jnp.sum(x * x))(3.0)))
    """
    result = run(source, host=host)
    assert (result.returncode, result.stdout, result.stderr) == (0, "emscripten True 6.0\n", "")


def test_script_can_block_on_webgpu_and_import_javascript_beside_it(run, write, host):
    write("peer.mjs", 'export const answer = 42; console.log("from JavaScript");')
    source = """
        import os
        from js import navigator
        from pyodide.code import run_js
        from pyodide.ffi import run_sync
        print(run_sync(navigator.gpu.requestAdapter()).limits.maxComputeWorkgroupsPerDimension >= 65535)
        print(run_sync(run_js("url => import(url)")(os.environ["WEBJAX_SCRIPT_URL"] + "peer.mjs")).answer)
    """
    result = run(source, host=host)
    assert (result.returncode, result.stdout, result.stderr) == (0, "True\nfrom JavaScript\n42\n", "")


def test_script_gets_installed_wheels_the_tokenizer_and_the_hubs_address(webjax, write, host):
    for name, needs, source in [("outer", "jax>=0.4", "from inner import N"), ("inner", "numpy", "N = 42")]:
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\nRequires-Dist: {needs}\n"
        packed = pack(name, "1.0", {f"{name}.py": source.encode(), f"{name}-1.0.dist-info/METADATA": metadata.encode()})
        write(packed.filename, packed.content)
    source = """
        import importlib.metadata, os, outer, _webjax_host
        module = await _webjax_host.importModule("@huggingface/tokenizers")
        print(outer.N, importlib.metadata.version("inner"), module.Tokenizer.name, os.environ["HF_ENDPOINT"])
        await _webjax_host.importModule("constructor")
    """
    options = ["--install", "outer-1.0-py3-none-any.whl", "--install", "inner-1.0-py3-none-any.whl", "--host", host]
    result = webjax("run", write("s.py", source), "--device", "numpy", *options, env={"HF_ENDPOINT": "a-mirror"})
    assert result.stdout == "42 1.0 Tokenizer a-mirror\n", result.stderr
    assert "webjax run has no JavaScript module named constructor" in result.stderr


@pytest.mark.parametrize(
    ("requirement", "message"), [("two words", "two words"), ("gone-1-py3-none-any.whl", "gone-1")]
)
def test_bad_requirement_is_named(run, requirement, message):
    result = run("print('ran')", "--install", requirement)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("webjax: ")
    assert message in result.stderr


def test_traceback_shows_the_users_lines_and_no_others(run, tmp_path, host):
    result = run("def half(n):\n    return n / 0\n\nprint('before')\nhalf(1)\n", host=host)
    script = tmp_path / "script.py"
    frames = [line.strip() for line in result.stderr.splitlines() if line.startswith("  File")]
    assert frames == [f'File "{script}", line 5, in <module>', f'File "{script}", line 2, in half']
    assert "    return n / 0\n" in result.stderr
    assert result.stderr.endswith("ZeroDivisionError: division by zero\n")
    assert (result.returncode, result.stdout) == (1, "before\n")


def test_syntax_error_points_at_the_line(run, tmp_path):
    result = run("x = 1\nprint(x\n")
    assert result.returncode == 1
    assert result.stderr.startswith(f'  File "{tmp_path / "script.py"}", line 2\n    print(x\n')


@pytest.mark.parametrize(
    ("source", "status", "stderr"),
    [
        ("import sys; sys.exit()", 0, ""),
        ("import sys; sys.exit('no data')", 1, "no data\n"),
        ("import asyncio, sys; await asyncio.sleep(0); sys.exit(-1)", 255, ""),
        ("import asyncio, sys\nasync def main(): sys.exit(4)\nasyncio.run(main())", 4, ""),
        ("import os; os._exit(5)", 5, ""),
    ],
)
def test_ways_to_exit(run, source, status, stderr):
    result = run(source)
    assert (result.returncode, result.stderr) == (status, stderr)


def test_exit_status_reaches_the_shell(run, host):
    result = run("import sys\nprint('last words', end='')\nsys.exit(3)", host=host)
    assert (result.returncode, result.stdout, result.stderr) == (3, "last words", "")


@pytest.mark.parametrize(
    "source",
    [b"\xef\xbb\xbfx = 'caf\xc3\xa9'\r\nassert not x, x\r\n", b"# coding: latin-1\nx = 'caf\xe9'; assert not x, x"],
    ids=["BOM and CRLF", "encoding cookie"],
)
def test_files_as_editors_save_them(run, source):
    stderr = run(source).stderr
    assert "line 2, in <module>" in stderr
    assert stderr.endswith("AssertionError: café\n")


def test_long_output_arrives_whole_and_in_order(run, host):
    result = run("for i in range(20_000): print(i)\nprint('é' * 500_000)", host=host)
    assert result.stdout.splitlines() == [*map(str, range(20_000)), "é" * 500_000]


def test_files_that_the_script_writes_are_kept(run, write, tmp_path, host):
    log, replaced, only_read = write("log.txt", "one\n"), write("old.txt", "a long text"), write("input.txt", "x")
    os.utime(only_read, (1, 1))
    source = """
        import os
        from pathlib import Path
        os.makedirs("out/deep")
        Path("out/partial").write_bytes(bytes(range(256)) * 20_000)
        os.replace("out/partial", "out/deep/weights.bin")
        Path("old.txt").write_text(Path("input.txt").read_text())
        never_closed = open("log.txt", "a")
        never_closed.write("two\\n")
        raise RuntimeError
    """
    assert run(source, host=host).returncode == 1
    assert (tmp_path / "out/deep/weights.bin").read_bytes() == bytes(range(256)) * 20_000
    assert (log.read_text(), replaced.read_text(), only_read.stat().st_mtime) == ("one\ntwo\n", "x", 1)
    assert not (tmp_path / "out/partial").exists()


def test_output_streams_from_a_busy_script_and_ctrl_c_ends_it(start_webjax, write, host):
    script = write("forever.py", "print('started')\nwhile True: pass")
    process = start_webjax("run", script, "--device", "numpy", "--host", host)
    assert process.stdout.readline() == "started\n"
    os.killpg(process.pid, signal.SIGINT)
    _, stderr = process.communicate(timeout=120)
    assert (process.returncode, stderr.strip()) == (130, "KeyboardInterrupt")


def test_stray_javascript_rejection_is_shown_but_not_fatal(run, host):
    source = """
        import asyncio
        from pyodide.code import run_js
        run_js("void Promise.reject(new Error('stray'))")
        await asyncio.sleep(0.2)
        print("went on")
    """
    result = run(source, host=host)
    assert (result.returncode, result.stdout) == (0, "went on\n")
    assert result.stderr == "Unhandled JavaScript rejection: Error: stray\n"


def test_crash_of_pyodide_is_reported_after_the_output(run, host):
    source = """
        import sys
        class Endless:
            def __call__(self): self()
        sys.setrecursionlimit(10**6)
        print("before")
        Endless()()
    """
    result = run(source, host=host)
    assert result.returncode == 1
    assert result.stdout.startswith("before\nStack (most recent call first):\n")  # Pyodide prints this to stdout.
    assert "webjax: Pyodide stopped: Maximum call stack size exceeded\n" in result.stderr


def test_missing_file(webjax):
    result = webjax("run", "absent.py")
    assert (result.returncode, result.stderr) == (2, "webjax: cannot open 'absent.py': No such file or directory\n")


def test_missing_browser(webjax, write):
    result = webjax("run", write("script.py", "print('ran')"), env={"WEBJAX_CHROMIUM": "/no/such/browser"})
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == "webjax: WEBJAX_CHROMIUM is '/no/such/browser', which is not a program.\n"


@pytest.mark.skipif(sys.platform != "linux", reason="hides the GPU through the Vulkan loader")
def test_missing_device_is_an_error_and_not_a_fallback(webjax, write):
    script = write("script.py", "print('ran')")
    result = webjax("run", script, "--device", "webgpu", "--host", "node", env={"VK_DRIVER_FILES": "/no/such.json"})
    assert (result.returncode, result.stdout) == (1, "")
    message = result.stderr.partition("webjax: ")[2]
    assert "webgpu" in message.lower()
    assert "Traceback" not in result.stderr


def test_run_script_copies_mounts_in_and_never_runs_stale_bytecode(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = """
        import os, sys
        sys.path.append("/library")
        import edited
        print(edited.VALUE, os.path.exists(edited.__spec__.cached), open("/data/note.txt").read())
    """
    script, mounts = write("script.py", source), {"/library": tmp_path / "lib", "/data": write("note.txt", "hi")}
    outputs = []
    for value in ("a", "a", "b"):
        write("lib/edited.py", f"VALUE = {value!r}  # {os.getpid()} {tmp_path}")
        assert run_script(script, device="numpy", host="node", mounts=mounts, on_stdout=outputs.append) == 0
    assert "".join(outputs).splitlines() == ["a False hi", "a True hi", "b False hi"]


def test_run_script_names_a_missing_mount(write, tmp_path):
    with pytest.raises(HostError, match=r"cannot mount .*absent at /data"):
        run_script(write("script.py", ""), device="numpy", mounts={"/data": tmp_path / "absent"})


def test_output_survives_a_pipe_shared_with_stderr(write, tmp_path, host):
    script = write("script.py", "import sys\nprint('a' * 3_000_000)\nprint('b' * 3_000_000, file=sys.stderr)")
    command = [sys.executable, "-m", "webjax.cli", "run", script, "--device", "numpy", "--host", host]
    result = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert (result.returncode, [len(line) for line in result.stdout.splitlines()]) == (0, [3_000_000] * 2)
