"""The jobs that web/worker/main.js begins. Each is a task, and answers with JSON that holds a value or an error."""

import ast
import asyncio
import contextlib
import gc
import importlib.util
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import _webjax_worker as worker  # type: ignore[import-not-found]
from pyodide.ffi import to_js

import webjax
from webjax.embed import program, streams, values
from webjax.embed.forgetting import forget_program, notice_new_files
from webjax.embed.imports import imported_names
from webjax.embed.interrupts import STOPS, Interrupts
from webjax.runtime.devices import Device, default_device

_FOLDER = os.getcwd()
_SITE_MODULES = set(worker.site_modules)
_CHANNEL = "webjax.display.channel"
_CANCELLED = json.dumps({"error": {"type": "CancelledError"}})


class Session:
    def __init__(self) -> None:
        self.interrupts = Interrupts(worker.raise_signal)
        self.streams = streams.open_streams(worker.select_output)
        sys.stdout, sys.stderr = self.streams
        sys.path[0] = _FOLDER
        sys.dont_write_bytecode = True
        self.main = program.new_main()
        self.last_output, self.last_filename = 0, ""
        self.device = Device()
        self.current_output = streams.output.get

    def begin(self, name: str, args: Any, buffers: Any, answer: Callable[[str], None]) -> None:
        """Runs the method of that name. The bytes of the arrays in its result are pushed to `buffers`."""
        task = asyncio.ensure_future(self._work(name, list(args), buffers, answer))
        # A task that is cancelled before its first step never runs. An answer after the first does not count.
        task.add_done_callback(lambda _: answer(_CANCELLED))
        if self.interrupts.targets is not None and name != "settle":
            self.interrupts.targets.add(task)

    async def _work(self, name: str, args: list[Any], buffers: Any, answer: Callable[[str], None]) -> None:
        streams.output.set(self.last_output)
        try:
            if self.device.is_lost and name in ("run", "call"):
                self._report_device(await webjax.init(self.device.name))
            result = await getattr(self, name)(*args)
            if channel := sys.modules.get(_CHANNEL):
                await channel.flush()
            try:
                outcome = {"value": await values.encode(result, lambda data: buffers.push(to_js(memoryview(data))) - 1)}
            except values.UnconvertibleError:
                if name != "run":
                    raise
                outcome = {}
        except BaseException as error:
            outcome = {"error": program.describe(error, self.last_filename)}
            if name == "run" and isinstance(error, SystemExit) and error.code in (None, 0):
                outcome = {"value": None}
            elif name == "receive" and not isinstance(error, STOPS):
                self.streams[1].write(outcome["error"]["traceback"])
            if channel := sys.modules.get(_CHANNEL):
                channel.send_unsent()
        if name in ("run", "call") and not self.device.is_lost:
            with contextlib.suppress(webjax.errors.DeviceUnavailableError):
                self._report_device(default_device())
        answer(json.dumps(outcome))

    def _report_device(self, device: Device) -> None:
        if device is not self.device:
            self.device = device
            worker.device(device.name, device.device_kind)

    async def start(self, device: str | None, requirements: Any) -> None:
        webjax.install_as_jax()
        self._report_device(await webjax.init(device))
        self.first_device = self.device.name
        self.settings = webjax.config.values
        await self.install(requirements)
        # What exists by now stays for good, and need not be searched for garbage again.
        gc.freeze()

    async def install(self, requirements: Any) -> None:
        if len(requirements):
            await webjax.install(*requirements)

    async def _provide(self, tree: ast.Module) -> None:
        """Installs the site's packages that a program imports, unless it has its own."""
        notice_new_files(_FOLDER)
        if absent := _SITE_MODULES - sys.modules.keys():
            wanted = absent & imported_names(tree, Path(_FOLDER))
            if missing := [name for name in wanted if importlib.util.find_spec(name) is None]:
                await webjax.packages.install_site_imports(missing)

    async def run(self, output: int, code: str, filename: str, fresh: bool, echo: bool) -> Any:
        streams.output.set(output)
        self.last_output, self.last_filename = output, filename
        if fresh:
            await self._reset()
        tree = program.parse(code, filename)
        await self._provide(tree)
        self.main.__file__ = os.path.join(_FOLDER, filename)
        sys.argv = [filename]
        value = await program.execute(tree, filename, self.main)
        # A view of webjax.display has shown itself.
        if echo and value is not None and not type(value).__module__.startswith("webjax.display"):
            print(repr(value))
        return None if echo else value

    async def _reset(self) -> None:
        """Forgets what earlier runs did, except for their files and packages."""
        if channel := sys.modules.get(_CHANNEL):
            channel.reset()
        if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=1)
        forget_program(_FOLDER)
        self.main = program.new_main()
        sys.stdout, sys.stderr = self.streams = streams.open_streams(worker.select_output)
        os.makedirs(_FOLDER, exist_ok=True)
        os.chdir(_FOLDER)
        for name, value in self.settings.items():
            if webjax.config.read(name) != value:
                webjax.config.update(name, value)
        await webjax.init(self.first_device)
        gc.collect()

    async def settle(self) -> None:
        """Ends when the tasks that a stop is aimed at have."""
        if tasks := set(self.interrupts.targets or ()):
            await asyncio.wait(tasks)

    async def call(self, name: str, args: str, buffers: Any) -> Any:
        module, _, path = name.rpartition(":")
        if module and module not in sys.modules:
            await self._provide(ast.Module([ast.Import([ast.alias(module)])], []))
        function: Any = importlib.import_module(module) if module else self.main
        if not module and path.partition(".")[0] not in vars(function):
            raise NameError(f"name {path.partition('.')[0]!r} is not defined. Run the code that defines it first.")
        for part in path.split("."):
            function = getattr(function, part)
        if not callable(function):
            raise TypeError(f"{name} is of type {type(function).__name__}, which cannot be called.")
        result = function(*values.decode(json.loads(args), buffers))
        return await result if hasattr(type(result), "__await__") else result

    async def receive(self, output: int, message: Any) -> None:
        streams.output.set(output)
        await importlib.import_module(_CHANNEL).receive(message)
