// Starts Pyodide and runs one script in it. The browser's worker and the node host both come through here.

import { HostFolders } from "./folders.js";
import { readImage, writeFiles } from "./image.js";

/**
 * @typedef {object} Job
 * @property {string} script The script's path in Pyodide.
 * @property {string[]} args
 * @property {string | null} device
 * @property {string} cwd
 * @property {Record<string, string>} env
 * @property {{path: string, url: string}[]} folders Folders of the host to show, outer ones first.
 * @property {Record<string, string>} modules The URLs of the npm modules that Python may import, by name.
 * @property {boolean} reportBytecode Whether to report what had to be compiled, for the host to cache.
 */

/**
 * What a run reports. The last event is an exit or a failure. Contents are in base64.
 * @typedef {{type: "stdout" | "stderr", text: string}
 *   | {type: "bytecode", path: string, content: string}
 *   | {type: "file", path: string, content: string, append: boolean}
 *   | {type: "exit", status: number}
 *   | {type: "failure", message: string}} RunEvent
 */

/**
 * @typedef {object} Host
 * @property {string} pyodideUrl The folder of pyodide.mjs, to import from.
 * @property {string} pyodideIndex The same folder in the form that Pyodide wants on this host.
 * @property {string} emptyZip Stands in for the standard library, which the image holds.
 * @property {Promise<Uint8Array>} image
 * @property {import("./folders.js").FolderReader} reader
 * @property {(event: RunEvent) => void} report
 */

// Where image.py puts the standard library. Pyodide itself only looks in a zip, which could hold no cached bytecode.
const STDLIB = "/lib/python3.14";
const FILE_PIECE_BYTES = 4 << 20;

/**
 * Runs the job to its end. It never rejects: a failure is an event like any other.
 * @param {Job} job
 * @param {Host} host
 */
export async function runJob(job, host) {
  try {
    const files = host.image.then(readImage);
    // Pyodide would wait for ever for files that fail to load.
    const [pyodide, imageFiles] = await Promise.all([startPyodide(job, host, files), files]);
    // Before the working folder is shown, where a file of the user's could shadow one of these imports.
    const guest = pyodide.pyimport("webjax.cli.guest");
    const folders = new HostFolders(pyodide.FS, host.reader);
    for (const { path, url } of job.folders) folders.show(path, url);
    pyodide.FS.chdir(job.cwd);

    const globals = pyodide.toPy({ run: guest.run, script: job.script, args: job.args, device: job.device ?? "" });
    // Blocking reads need an entry through runPythonAsync. A fatal error may leave its promise pending.
    /** @type {number} */
    const status = await new Promise((resolve, reject) => {
      Reflect.get(pyodide, "_api").on_fatal = reject;
      pyodide.runPythonAsync("await run(script, args, device or None)", { globals }).then(resolve, reject);
    });

    for (const [path, content] of folders.changes()) reportFile(host, path, content);
    if (job.reportBytecode) {
      for (const pair of guest.new_bytecode((/** @type {string} */ path) => imageFiles.has(path))) {
        const [path, content] = pair.toJs();
        host.report({ type: "bytecode", path, content: content.toBase64() });
      }
    }
    host.report({ type: "exit", status });
  } catch (error) {
    host.report(lastEvent(error));
  }
}

/**
 * A rejection that nobody awaits is shown but is not fatal, like the exception of a task in asyncio.
 * @param {any} reason
 */
export function warnOfRejection(reason) {
  // runJob reports a crash, and a task's SystemExit also reaches whoever awaits that task.
  if (reason?.pyodide_fatal_error || reason?.type === "SystemExit") return;
  console.error(`Unhandled JavaScript rejection: ${reason}`);
}

/**
 * @param {Job} job
 * @param {Host} host
 * @param {Promise<Map<string, Uint8Array>>} files
 */
async function startPyodide(job, host, files) {
  /** @type {typeof import("pyodide")} */
  const { loadPyodide } = await import(`${host.pyodideUrl}pyodide.mjs`);
  const pyodide = await loadPyodide({
    indexURL: host.pyodideIndex,
    stdLibURL: host.emptyZip,
    env: { ...job.env, PYTHONPATH: STDLIB },
    fsInit: async (FS) => writeFiles(FS, await files),
  });
  pyodide.registerJsModule("_webjax_host", {
    async importModule(/** @type {string} */ name) {
      if (!Object.hasOwn(job.modules, name)) throw new Error(`webjax run has no JavaScript module named ${name}`);
      return import(job.modules[name]);
    },
  });
  pyodide.setStdin({ stdin: () => null });
  pyodide.setStdout(textStream(host, "stdout"));
  pyodide.setStderr(textStream(host, "stderr"));
  pyodide.runPython("import sys; sys.stdout.reconfigure(line_buffering=True)");
  return pyodide;
}

/**
 * @param {Host} host
 * @param {"stdout" | "stderr"} type
 */
function textStream(host, type) {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  return {
    write(/** @type {Uint8Array} */ bytes) {
      host.report({ type, text: decoder.decode(bytes, { stream: true }) });
      return bytes.length;
    },
  };
}

/**
 * @param {Host} host
 * @param {string} path
 * @param {Uint8Array} content
 */
function reportFile(host, path, content) {
  for (let start = 0; start === 0 || start < content.length; start += FILE_PIECE_BYTES) {
    const piece = content.subarray(start, start + FILE_PIECE_BYTES);
    host.report({ type: "file", path, content: piece.toBase64(), append: start > 0 });
  }
}

/**
 * @param {any} error What stopped Pyodide. `os._exit` does so with a status.
 * @returns {RunEvent}
 */
function lastEvent(error) {
  if (typeof error?.status === "number") return { type: "exit", status: error.status & 0xff };
  return { type: "failure", message: `Pyodide stopped: ${error?.message ?? error}` };
}
