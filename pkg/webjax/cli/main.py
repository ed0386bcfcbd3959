"""The command line of `webjax`."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from webjax.cli import assets, playground
from webjax.cli.errors import HostError
from webjax.cli.host import DEVICES, HOSTS, run_script


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="webjax", description="JAX for the browser.", allow_abbrev=False)
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser(
        "run",
        help="run a Python file in Pyodide, with jax aliased",
        usage="webjax run FILE [ARGS...] [--device DEVICE] [--host HOST] [--isolated] [-- ARGS...]",
        description="Runs FILE in Pyodide, with jax aliased. Other arguments, and all after --, go to the script.",
        allow_abbrev=False,
    )
    run.add_argument("file", metavar="FILE", type=Path)
    run.add_argument("--device", choices=DEVICES, help="where arrays live (default: the best one available)")
    run.add_argument("--host", choices=HOSTS, default="chromium", help="what runs Pyodide (default: chromium)")
    run.add_argument("--isolated", action="store_true", help="isolate the page, so that the wasm device has threads")
    serve = commands.add_parser("playground", help="serve the playground on this computer")
    serve.add_argument("--port", type=_port, default=8000, help="0 picks a free one (default: 8000)")
    commands.add_parser("fetch", help="download Pyodide, numpy and Dawn now rather than on first use")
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
        return 1
    except OSError as error:
        reason = f"cannot open {str(error.filename)!r}: {error.strerror}" if error.filename else error
        print(f"webjax: {reason}", file=sys.stderr)
        return 2


def _run_command(options: argparse.Namespace, script_args: Sequence[str]) -> int:
    match options.command:
        case "run":
            return run_script(
                options.file, device=options.device, host=options.host, isolated=options.isolated, args=script_args
            )
        case "playground":
            playground.serve(options.port)
        case "fetch":
            for asset in assets.ALL:
                print(asset.folder())
    return 0
