// A Runtime outlives its workers: when one has to be ended, or crashes, the next gets the same files and packages.

import { StoppedError, WebjaxError } from "./errors.js";
import { Session } from "./session.js";
import { Sinks } from "./sinks.js";
import { Site } from "./site.js";
import { copyBytes, encodeArguments } from "./values.js";

/** @import * as API from "./webjax.js" */

const DEVICES = ["webgpu", "wasm", "numpy"];

/** @type {typeof API.start} */
export async function start(options = {}) {
  const { device, packages = [], signal } = options;
  if (device != null && !DEVICES.includes(device)) {
    throw new TypeError(`There is no device "${device}". The devices are ${DEVICES.join(", ")}.`);
  }
  if (!Array.isArray(packages)) throw new TypeError("packages must be an array of names.");
  packages.forEach((name) => expectString(name, "A package"));
  signal?.throwIfAborted();

  const runtime = new Runtime(options);
  const abort = () => runtime.dispose();
  signal?.addEventListener("abort", abort);
  try {
    await runtime.ready();
    return runtime;
  } catch (error) {
    runtime.dispose();
    throw signal?.aborted ? signal.reason : error;
  } finally {
    signal?.removeEventListener("abort", abort);
  }
}

/** @implements {API.Runtime} */
class Runtime extends EventTarget {
  /** @type {API.Device} */
  device = { name: "", kind: "" };
  #options;
  #disposal = new AbortController();
  #site;
  #sinks;
  /** @type {Map<string, Blob>} The working folder. */
  #files = new Map();
  #packages;
  /** @type {{session: Session, ready: Promise<Session>, booted: boolean} | undefined} */
  #current;
  /** @type {Set<(error: Error) => void>} What rejects each piece of work that waits for its turn. */
  #queued = new Set();
  /** @type {Promise<unknown>} Settles when the work asked for so far has. */
  #turn = Promise.resolve();
  /** @type {Promise<unknown> | undefined} The work that Python has now. */
  #running;
  /** @type {Promise<void> | undefined} */
  #stopping;

  /** @param {API.StartOptions} options */
  constructor(options) {
    super();
    this.#options = { ...options };
    this.#packages = new Set(options.packages);
    this.#site = Site.open(this.#disposal.signal, () => this.#report());
    this.#sinks = new Sinks(
      (id, message) => void this.#current?.session.ask("receive", id, message).catch(() => {}),
      options.onOutput,
    );
  }

  /** @returns {ReadonlyMap<string, Blob>} */
  get files() {
    return this.#files;
  }

  /** The present worker, or a new one, once Python is up in it. */
  async ready() {
    if (this.#disposal.signal.aborted) throw new WebjaxError("This runtime has been disposed of.");
    if (!this.#current || this.#current.session.ended) {
      const session = new Session(this.#site, Boolean(this.#options.sandbox), {
        write: (id, stream, text) => this.#sinks.write(id, stream, text),
        display: (id, message) => this.#sinks.display(id, message),
        file: (name, content) => {
          if (checkedPath(name) !== name) return;
          if (content) this.#files.set(name, content);
          else this.#files.delete(name);
          this.dispatchEvent(new CustomEvent("filechange", { detail: name }));
        },
        device: (device) => void (this.device = device),
        crash: (error) => this.#current?.booted && this.#restart(error),
      });
      const current = { session, ready: Promise.resolve(session), booted: false };
      this.#current = current;
      current.ready = session.boot(this.#options.device ?? undefined, [...this.#packages], this.#files).then(
        () => ((current.booted = true), this.#report(), session),
        (error) => {
          session.end(error);
          throw error.name === "PythonError" ? new WebjaxError(error.message, { cause: error }) : error;
        },
      );
      this.#report();
    }
    return this.#current.ready;
  }

  #report() {
    const report = (/** @type {Site} */ { loaded, total }) => {
      if (this.#disposal.signal.aborted || !total) return;
      this.#options.onProgress?.({
        loaded,
        total,
        stage: loaded < total ? "download" : this.#current?.booted ? "ready" : "start",
      });
    };
    this.#site.then(report, () => {});
  }

  /** @param {Error} reason */
  #restart(reason) {
    this.#current?.session.end(reason);
    this.#sinks.forget();
    // If this fails, the next use tries again and hears why.
    this.ready().catch(() => {});
    this.dispatchEvent(new CustomEvent("restart", { detail: reason }));
  }

  /**
   * Does `work` after all earlier work.
   * @template T
   * @param {(session: Session) => Promise<T>} work
   * @returns {Promise<T>}
   */
  #enqueue(work) {
    return new Promise((resolve, reject) => {
      this.#queued.add(reject);
      const take = async () => {
        await this.#stopping;
        const session = this.#queued.has(reject) && (await this.ready());
        if (!session || !this.#queued.delete(reject)) return;
        const result = work(session);
        this.#running = result.catch(() => {});
        resolve(await result);
      };
      this.#turn = this.#turn.then(take).catch((error) => {
        this.#queued.delete(reject);
        reject(
          this.#stopping && ["KeyboardInterrupt", "CancelledError"].includes(error.type)
            ? new StoppedError(false)
            : error,
        );
      });
    });
  }

  /**
   * @param {string} code
   * @param {API.RunOptions} options
   */
  async run(code, { filename = "main.py", output, onOutput, onMessage, fresh = false, echo = false } = {}) {
    expectString(code, "The code");
    expectString(filename, "filename");
    if (output != null && output.nodeType !== Node.ELEMENT_NODE) throw new TypeError("output must be an element.");
    return this.#enqueue(async (session) => {
      const id = await this.#sinks.open(output ?? undefined, { onOutput, onMessage });
      if (this.#stopping) throw new StoppedError(false);
      return session.job("run", [id, code.toWellFormed(), filename, Boolean(fresh), Boolean(echo)]);
    });
  }

  /**
   * @param {string} name
   * @param {...API.Argument} args
   */
  async call(name, ...args) {
    expectString(name, "The function's name");
    const { json, buffers } = encodeArguments(args);
    return this.#enqueue((session) =>
      session.job(
        "call",
        [name, json, buffers],
        buffers.map(({ buffer }) => buffer),
      ),
    );
  }

  /** @param {...string} requirements */
  async install(...requirements) {
    requirements.forEach((name) => expectString(name, "A requirement"));
    await this.#enqueue(
      async (session) =>
        requirements.every((name) => this.#packages.has(name)) || session.job("install", [requirements]),
    );
    for (const name of requirements) this.#packages.add(name);
  }

  /**
   * @param {string} name
   * @param {string | Blob | ArrayBuffer | ArrayBufferView} content
   */
  async writeFile(name, content) {
    const path = checkedPath(name);
    const isBytes = ArrayBuffer.isView(content) || content instanceof ArrayBuffer;
    if (!isBytes && typeof content !== "string" && !(content instanceof Blob)) {
      throw new TypeError(`The content of ${name} must be a string, a Blob, an ArrayBuffer or a typed array.`);
    }
    // A File is read now, since it can no longer be read once it has changed on disk.
    const bytes = Promise.resolve(
      isBytes ? copyBytes(content) : content instanceof Blob ? content.arrayBuffer() : content,
    );
    const blob = bytes.then((part) => new Blob([part]));
    await this.#whenever(async (session) => session.ask("writeFile", path, await blob));
    this.#files.set(path, await blob);
  }

  /** @param {string} name */
  async readFile(name) {
    const path = checkedPath(name);
    const bytes = await this.#whenever((session) => session.ask("readFile", path));
    if (!(bytes instanceof Uint8Array)) throw new WebjaxError(`Python did not answer with the bytes of ${name}.`);
    return /** @type {Uint8Array<ArrayBuffer>} */ (bytes);
  }

  /**
   * Does `work` now, beside any run, and again if the worker is ended meanwhile. Later runs wait for it.
   * @template T
   * @param {(session: Session) => Promise<T>} work
   * @returns {Promise<T>}
   */
  #whenever(work) {
    const attempt = async () => work(await this.ready());
    const result = attempt().catch((error) => (error instanceof StoppedError ? attempt() : Promise.reject(error)));
    this.#turn = Promise.allSettled([this.#turn, result]).then(() => {});
    return result;
  }

  stop() {
    this.#dropQueued();
    this.#sinks.stop();
    const current = this.#current;
    if (!current?.booted || current.session.ended) return Promise.resolve();
    this.#stopping ??= current.session.interrupt(Promise.resolve(this.#running)).then((stopped) => {
      this.#stopping = undefined;
      if (!stopped && !current.session.ended) this.#restart(new StoppedError(true));
    });
    return this.#stopping;
  }

  #dropQueued() {
    for (const reject of this.#queued) reject(new StoppedError(false));
    this.#queued.clear();
  }

  dispose() {
    this.#dropQueued();
    this.#disposal.abort();
    this.#current?.session.end(new StoppedError(false));
    this.#current = undefined;
    this.#sinks.forget();
    this.#files.clear();
    // The downloads can go too.
    this.#site = new Promise(() => {});
    this.dispatchEvent(new Event("dispose"));
  }
}

/**
 * @param {unknown} value
 * @param {string} what
 */
function expectString(value, what) {
  if (typeof value !== "string")
    throw new TypeError(`${what} must be a string, not ${value === null ? null : typeof value}.`);
}

/** @param {string} name */
function checkedPath(name) {
  expectString(name, "A file's name");
  const parts = name.split("/").filter((part) => part !== ".");
  if (!parts.length || parts.some((part) => !part || part === ".." || part.includes("\0"))) {
    throw new TypeError(`${JSON.stringify(name)} is not a path inside the working folder, like "data/x.npy".`);
  }
  return parts.join("/");
}
