// The worker that hosts Pyodide. It gets a port, and serves the page's calls on it.

import { gather, link } from "../link.js";
import { Moved, Peer } from "../peer.js";
import { Folder } from "./folder.js";
import { Output } from "./output.js";
import { loadPython } from "./pyodide.js";
import { Signals } from "./signals.js";
import { chooseWheels, installWheel } from "./wheels.js";

/**
 * @typedef {object} Settings
 * @property {import("../site.js").Manifest} manifest
 * @property {string | undefined} device
 * @property {string[]} packages
 * @property {Map<string, Blob>} files
 * @property {Int32Array | null} interrupt
 */

const EXECUTORS = "executors/";

/**
 * @param {MessagePort} port
 * @param {boolean} sandboxed
 */
export function serve(port, sandboxed) {
  /** @type {import("../peer.js").Methods} */
  const methods = { boot };
  const page = new Peer(port, methods);
  const read = (/** @type {string} */ path) => page.ask("read", [path]);
  /** @type {Record<string, string>} */
  const linked = {};
  const load = async (/** @type {string} */ path) =>
    import(sandboxed ? link(await gather(path, read), linked) : new URL(`../${path}`, import.meta.url).href);

  /** @param {Settings} settings */
  async function boot({ manifest, device, packages, files, interrupt }) {
    // The browser's GPU process takes a while to wake.
    if (!device || device === "webgpu")
      navigator.gpu?.requestAdapter({ powerPreference: "high-performance" }).catch(() => {});
    const executorPaths = Object.keys(manifest.sizes).filter((path) => path.startsWith(EXECUTORS));
    const { wheels, left } = chooseWheels(manifest, packages);
    const [pyodide, executors, ...unpacked] = await Promise.all([
      loadPython(read, load),
      Promise.all(executorPaths.map(async (path) => [path.slice(EXECUTORS.length), await load(path)])),
      ...wheels.map((path) => page.ask("unpack", [path])),
    ]);
    const signals = new Signals(pyodide, interrupt);
    const output = new Output(page, signals);
    const folder = new Folder(pyodide.FS, (name, content) => page.tell("file", [name, content]));
    watchForCrash(pyodide, (why) => (output.flush(), page.tell("crash", [why])));
    self.onunhandledrejection = (event) => {
      event.preventDefault();
      output.write("stderr", `Unhandled JavaScript rejection: ${event.reason}\n`);
    };
    pyodide.setStdin({ stdin: () => null });
    pyodide.setStdout(output.descriptor("stdout"));
    pyodide.setStderr(output.descriptor("stderr"));
    for (const wheel of unpacked) installWheel(pyodide, wheel);

    /** @type {any} The Session of webjax/embed/session.py. */
    let session = null;
    pyodide.registerJsModule("_webjax_host", {
      executors: Object.fromEntries(executors),
      fetchSite: read,
      importModule(/** @type {string} */ name) {
        const path = `vendor/${name}.js`;
        return Object.hasOwn(manifest.sizes, path)
          ? load(path)
          : Promise.reject(new Error(`This site has no module "${name}".`));
      },
      send: (/** @type {unknown} */ message, /** @type {Iterable<Transferable>} */ transfer) =>
        output.send(session.current_output(), message, [...(transfer ?? [])]),
    });
    pyodide.registerJsModule("_webjax_worker", {
      select_output: output.select.bind(output),
      raise_signal: () => signals.raise(),
      site_modules: Object.values(manifest.packages).flatMap(({ imports }) => imports),
      device: (/** @type {string} */ name, /** @type {string} */ kind) => page.tell("device", [name, kind]),
    });
    session = pyodide.pyimport("webjax.embed.session").Session();
    const { interrupts } = session;

    /** @type {Set<Promise<unknown>>} */
    const jobs = new Set();
    /** Each step of a Python task is an entry that can block, which reading from the GPU needs. */
    const job =
      (/** @type {string} */ name) =>
      async (/** @type {unknown[]} */ ...args) => {
        /** @type {Uint8Array[]} */
        const buffers = [];
        const done = new Promise((resolve) => session.begin(name, args, buffers, resolve));
        jobs.add(done);
        const json = await done;
        jobs.delete(done);
        output.flush();
        folder.reportChanges();
        return new Moved(
          { json, buffers },
          buffers.map(({ buffer }) => buffer),
        );
      };
    Object.assign(methods, {
      run: job("run"),
      call: job("call"),
      install: job("install"),
      receive: job("receive"),
      writeFile: folder.write.bind(folder),
      readFile: folder.read.bind(folder),
      interrupt: () => void interrupts.begin(),
      async idle() {
        await Promise.all(jobs);
        await job("settle")();
        signals.clear();
        interrupts.end();
      },
    });
    for (const [name, content] of files) await folder.write(name, content).catch(console.warn);
    return job("start")(device, left);
  }
}

/**
 * @param {import("pyodide").PyodideAPI} pyodide
 * @param {(why: string) => void} report
 */
function watchForCrash(pyodide, report) {
  Reflect.get(pyodide, "_api").on_fatal = (/** @type {any} */ error) => {
    // From here on everything throws, and the page has heard why.
    self.onerror = () => true;
    self.onunhandledrejection = (event) => event.preventDefault();
    let why = `Python crashed: ${error?.message ?? error}`;
    if (typeof error?.status === "number") why = `Python exited with status ${error.status}`;
    else if (/call stack|too much recursion/i.test(why))
      why = "Python crashed: recursion overflowed the browser's stack";
    report(`${why.replace(/\.$/, "")}. It was restarted, so its variables are gone.`);
  };
}

// In a sandbox, the first script has had this message, and calls `serve` itself.
if (self.name === "webjax") self.onmessage = ({ ports }) => serve(ports[0], false);
