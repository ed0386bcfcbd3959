// One worker's life, as the page sees it. Whatever comes from the worker may have been made up by the code it runs.

import { PythonError, WebjaxError, messageOf } from "./errors.js";
import { Moved, Peer, outputCost } from "./peer.js";
import { spawnSandbox, spawnWorker } from "./spawn.js";
import { decode } from "./values.js";

/**
 * @typedef {object} Listener
 * @property {(output: unknown, stream: "stdout" | "stderr", text: string) => void} write
 * @property {(output: unknown, message: object) => void} display
 * @property {(name: string, content: Blob | null) => void} file A file of the working folder has changed or gone.
 * @property {(device: import("./webjax.js").Device) => void} device
 * @property {(error: Error) => void} crash
 */

const PYODIDE_FILES = ["pyodide/pyodide.asm.wasm", "pyodide/python_stdlib.zip"];
// How long Python gets to notice a request to stop, and then to finish its `finally` blocks.
const NOTICE_MS = 500;
const UNWIND_MS = 3000;
const FLOOD_MS = 1000;
const SIGINT = 2;

export class Session {
  #peer;
  #end;
  #site;
  /** Where the page is isolated, this reaches Python even while it computes. */
  #interrupt;
  ended = false;

  /**
   * @param {Promise<import("./site.js").Site>} site
   * @param {boolean} sandbox
   * @param {Listener} listener
   */
  constructor(site, sandbox, listener) {
    const { port1, port2 } = new MessageChannel();
    const crash = (/** @type {unknown} */ why) => {
      const error = new WebjaxError(text(why));
      if (this.ended) return;
      this.end(error);
      listener.crash(error);
    };
    // The worker paces its output. Code that gets around that is ended before it can bury the page.
    let paidUntil = performance.now();
    const afford = (written = "") => {
      paidUntil += outputCost(written) / 2;
      if (paidUntil > performance.now() + FLOOD_MS) crash("Python flooded the page with messages. It was restarted.");
      return !this.ended;
    };
    /** @type {import("./peer.js").Methods} */
    const methods = {
      read: async (path) => (await site).read(text(path)),
      async unpack(path) {
        const unpacked = await (await site).unpack(text(path));
        return new Moved(unpacked, [unpacked.bytes.buffer]);
      },
      write: (output, stream, written) =>
        afford(text(written)) && listener.write(output, stream === "stderr" ? stream : "stdout", text(written)),
      display: (output, message) =>
        afford() && message && typeof message === "object" && listener.display(output, message),
      file: (name, content) => listener.file(text(name), content instanceof Blob ? content : null),
      device: (name, kind) => listener.device({ name: text(name), kind: text(kind) }),
      crash,
    };
    this.#site = site;
    this.#peer = new Peer(port1, methods, WebjaxError);
    this.#interrupt = globalThis.crossOriginIsolated && !sandbox ? new Int32Array(new SharedArrayBuffer(4)) : null;
    this.#end = (sandbox ? spawnSandbox : spawnWorker)(port2, site, crash);
  }

  /**
   * @param {string | undefined} device
   * @param {string[]} packages
   * @param {Map<string, Blob>} files
   */
  async boot(device, packages, files) {
    const site = await this.#site;
    const { manifest } = site;
    // The worker will ask for these, and hears of any failure then.
    for (const path of [...PYODIDE_FILES, ...manifest.wheels]) site.read(path).catch(() => {});
    await this.job("boot", [{ manifest, device, packages, files, interrupt: this.#interrupt }]);
  }

  /**
   * A call that Python answers, with a value or an exception.
   * @param {string} method
   * @param {unknown[]} args
   * @param {Transferable[]} [transfer]
   */
  async job(method, args, transfer) {
    const answer = await this.#peer.ask(method, args, transfer);
    let error;
    try {
      const outcome = JSON.parse(answer.json);
      if (!outcome.error) return decode(outcome.value, answer.buffers);
      const { type, message, traceback, line } = outcome.error;
      error = new PythonError({
        type: text(type),
        message: text(message),
        traceback: text(traceback),
        line: Number.isInteger(line) ? line : null,
      });
    } catch (cause) {
      throw cause instanceof WebjaxError
        ? cause
        : new WebjaxError(`Python's answer cannot be read: ${messageOf(cause)}.`);
    }
    throw error;
  }

  /**
   * @param {string} method
   * @param {unknown[]} args
   */
  ask(method, ...args) {
    return this.#peer.ask(method, args);
  }

  /**
   * Asks Python to give up all its work, and says whether it did.
   * @param {Promise<unknown>} work
   */
  async interrupt(work) {
    if (this.#interrupt) Atomics.store(this.#interrupt, 0, SIGINT);
    const noticed = this.#peer.ask("interrupt");
    if (!(await within(this.#interrupt ? UNWIND_MS : NOTICE_MS, noticed))) return false;
    return within(UNWIND_MS, Promise.all([this.#peer.ask("idle"), work]));
  }

  /** @param {Error} reason What open calls reject with. */
  end(reason) {
    this.ended = true;
    this.#peer.close(reason);
    this.#end();
  }
}

/** @param {unknown} value */
function text(value) {
  return typeof value === "string" ? value : "";
}

/**
 * Whether the promise is fulfilled in time.
 * @param {number} ms
 * @param {Promise<unknown>} promise
 * @returns {Promise<boolean>}
 */
function within(ms, promise) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms, false);
    promise
      .then(
        () => resolve(true),
        () => resolve(false),
      )
      .finally(() => clearTimeout(timer));
  });
}
