"""The command line of `webjax`."""

import argparse
import os
import shlex
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from webjax.cli import assets, bytecode, libraries, mnist, output, playground, resources, site, system, vendor, wheels
from webjax.cli.app import App
from webjax.cli.errors import HostError, UsageError
from webjax.cli.host import DEVICES, HOSTS, run_script


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="webjax", description="JAX for the browser.", allow_abbrev=False)
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser(
        "run",
        help="run a Python file in Pyodide, with jax aliased",
        usage="webjax run FILE [ARGS...] [OPTIONS] [-- ARGS...]",
        description="Runs FILE in Pyodide, with jax aliased. Other arguments, and all after --, go to the script.",
        allow_abbrev=False,
    )
    run.add_argument("file", metavar="FILE", type=Path)
    run.add_argument("--device", choices=DEVICES, help="where arrays live (default: the best one available)")
    run.add_argument("--host", choices=HOSTS, default="chromium", help="what runs Pyodide (default: chromium)")
    run.add_argument("--isolated", action="store_true", help="isolate the page, so that the wasm device has threads")
    build = commands.add_parser("build", help="write a static site that runs a Python file", allow_abbrev=False)
    build.add_argument("file", metavar="FILE", type=Path)
    build.add_argument("--title", help="the page's heading (default: the file's name)")
    build.add_argument("--device", choices=DEVICES, help="where arrays live (default: the best one available)")
    build.add_argument(
        "--data",
        metavar="PATH",
        type=Path,
        action="append",
        default=[],
        help="a file or folder that it reads; repeatable",
    )
    serve = commands.add_parser(
        "playground", help="serve the playground here, or write it as a site", allow_abbrev=False
    )
    where = serve.add_mutually_exclusive_group()
    where.add_argument("--port", type=_port, default=8000, help="0 picks a free one (default: 8000)")
    where.add_argument("-o", "--output", metavar="FOLDER", type=Path, help="write a static site there instead")
    runtime = commands.add_parser("runtime", help="write the folder that your own pages load", allow_abbrev=False)
    for command in (build, runtime):
        command.add_argument("-o", "--output", metavar="FOLDER", type=Path, required=True, help="where to write it")
    for command in (run, build, runtime):
        command.add_argument(
            "--install", metavar="REQUIREMENT", action="append", default=[], help="a package or a wheel; repeatable"
        )
    for command in (build, serve, runtime):
        command.add_argument("--source", action="store_true", help="ship sources, not bytecode: smaller, but slower")
    commands.add_parser("fetch", help="download everything now rather than on first use")
    return parser


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 1 << 16):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 65535")
    return int(text)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command and returns its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    split = words.index("--") if "--" in words else len(words)
    parser = _parser()
    options, script_args = parser.parse_known_args(words[:split])
    script_args += words[split + 1 :]
    if script_args and options.command != "run":
        parser.error(f"unrecognized arguments: {' '.join(script_args)}")
    # As an exception, the signal closes the browser on its way out.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        return _run_command(options, script_args)
    except KeyboardInterrupt:
        print("\nKeyboardInterrupt", file=sys.stderr)
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes stdout at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except HostError as error:
        print(f"webjax: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except OSError as error:
        reason = f"cannot open {str(error.filename)!r}: {error.strerror}" if error.filename else error
        print(f"webjax: {reason}", file=sys.stderr)
        return 2


def _run_command(options: argparse.Namespace, script_args: Sequence[str]) -> int:
    if options.command == "run":
        settings = {name: getattr(options, name) for name in ("device", "host", "isolated", "install")}
        return run_script(options.file, args=script_args, **settings)
    if options.command == "fetch":
        _fetch()
    elif options.output:
        _write_site(options)
    elif options.source:
        raise UsageError("--source is for a playground that is written with -o.")
    else:
        playground.serve(options.port)
    return 0


def _write_site(options: argparse.Namespace) -> None:
    output.written_before(options.output)  # Fail now, not after the downloads.
    form: wheels.Form = "source" if options.source else "release"
    if options.command == "build":
        title = options.file.stem if options.title is None else options.title
        app = App(options.file, options.data)
        files = site.app_files(app, form=form, title=title, device=options.device, install=options.install)
    elif options.command == "playground":
        files = site.playground_files(form=form)
    else:
        files = site.runtime_files(form=form, install=options.install)
        files = {name.removeprefix(site.RUNTIME): content for name, content in files.items()}
    output.write(files, options.output)
    quoted_folder = shlex.quote(str(options.output))
    print(f"Wrote {len(files)} files, {sum(map(len, files.values())) / 1e6:.1f} MB, to {options.output}")
    if options.command != "runtime":
        print(f"Browsers run it only from a server, such as: python -m http.server -b 127.0.0.1 -d {quoted_folder}")


def _fetch() -> None:
    tools = [bytecode.PYODIDE_BUILD] if system.pyodide_python() else []
    for asset in (*assets.ALL, *map(vendor.asset, resources.npm_pins()), mnist.DIGITS, *tools):
        asset.folder()
    libraries.resolve(libraries.PLAYGROUND)
    print(assets.cache_folder())
