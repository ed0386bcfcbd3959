// The one Python that the page has at a time, and the working folder of each zone.

import { start } from "../web/webjax.js";
import { fetchExample } from "./gallery.js";

/**
 * @import { Program } from "./workspace.js"
 * @import { Runtime, StartOptions } from "../web/webjax.js"
 */

/** Fires `files` when the working folder changes, and `started` or `restart` as a runtime does. */
export class Python extends EventTarget {
  /** @type {string | undefined} Without one, Python takes the best. */
  device;
  /** @type {StartOptions["onProgress"]} */
  onProgress;
  /** @type {Map<string, Map<string, Blob>>} */
  #folders = new Map();
  /** @type {{zone: string, device?: string, ready: Promise<Runtime>, end: AbortController} | undefined} */
  #current;

  /** @param {string} zone */
  folder(zone) {
    const folder = this.#folders.get(zone) ?? new Map();
    this.#folders.set(zone, folder);
    return /** @type {Map<string, Blob>} */ (folder);
  }

  /**
   * The runtime for a program. That of another zone is ended, so a link's code never meets anything but its own.
   * @param {Program} program
   */
  runtimeFor({ zone, sandbox }) {
    if (this.#current?.zone === zone && this.#current.device === this.device) return this.#current.ready;
    this.#current?.end.abort();
    const end = new AbortController();
    const current = { zone, device: this.device, end, ready: this.#start(this.folder(zone), sandbox, end.signal) };
    this.#current = current;
    current.ready.catch(() => this.#current === current && (this.#current = undefined));
    return current.ready;
  }

  /**
   * @param {Map<string, Blob>} folder
   * @param {boolean} sandbox
   * @param {AbortSignal} signal
   */
  async #start(folder, sandbox, signal) {
    const device = /** @type {StartOptions["device"]} */ (this.device);
    const runtime = await start({ device, sandbox, signal, onProgress: this.onProgress });
    if (signal.aborted) runtime.dispose();
    signal.addEventListener("abort", () => runtime.dispose());
    await Promise.all([...folder].map(([name, content]) => runtime.writeFile(name, content)));
    runtime.addEventListener("filechange", (event) => {
      const name = /** @type {CustomEvent<string>} */ (event).detail;
      const content = runtime.files.get(name);
      if (content) folder.set(name, content);
      else folder.delete(name);
      this.dispatchEvent(new Event("files"));
    });
    runtime.addEventListener("restart", () => this.dispatchEvent(new Event("restart")));
    this.dispatchEvent(new CustomEvent("started", { detail: runtime.device }));
    return runtime;
  }

  /**
   * @param {Program} program
   * @param {string} name
   * @param {Blob} content
   */
  async addFile(program, name, content) {
    this.folder(program.zone).set(name, content);
    this.dispatchEvent(new Event("files"));
    // A runtime that cannot start says so itself, and the next one gets the whole folder.
    const runtime = await this.runtimeFor(program).catch(() => null);
    await runtime?.writeFile(name, content);
  }

  /**
   * @param {Program} program
   * @param {string} name a data file of the gallery
   */
  async addExampleData(program, name) {
    if (this.folder(program.zone).has(name)) return;
    const content = await (await fetchExample(name)).blob();
    if (this.#current?.zone === program.zone) await this.addFile(program, name, content);
  }
}
