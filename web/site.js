// The files beside this module. Only the page fetches them, so that they come through its service worker and reach a
// sandbox that could not ask for them itself.

import { WebjaxError, messageOf } from "./errors.js";
import { unzip } from "./zip.js";

/**
 * @typedef {object} Manifest runtime.json
 * @property {number} version
 * @property {string[]} wheels
 * @property {Record<string, {wheel: string, imports: string[], requires: string[]}>} packages
 * @property {string[]} [preinstall]
 * @property {Record<string, number>} sizes
 */

export const SITE = new URL("./", import.meta.url);

export class Site {
  /** @type {Map<string, Promise<Uint8Array<ArrayBuffer>>>} Kept, so that Python can restart without the network. */
  #files = new Map();
  #signal;
  #onProgress;
  /** Bytes, of all the files asked for so far. */
  loaded = 0;
  total = 0;

  /**
   * @param {AbortSignal} signal
   * @param {() => void} onProgress
   */
  static async open(signal, onProgress) {
    const bytes = await fetchBytes(new URL("runtime.json", SITE), { signal, cache: "no-cache" });
    /** @type {Manifest | undefined} */
    let manifest;
    try {
      manifest = JSON.parse(new TextDecoder().decode(bytes));
    } catch {
      // Some servers answer with their home page for a file that they lack.
    }
    if (manifest?.version !== 1) throw new WebjaxError(`${SITE}runtime.json is not a manifest of version 1.`);
    return new Site(manifest, signal, onProgress);
  }

  /**
   * @param {Manifest} manifest
   * @param {AbortSignal} signal
   * @param {() => void} onProgress
   */
  constructor(manifest, signal, onProgress) {
    this.manifest = manifest;
    this.#signal = signal;
    this.#onProgress = onProgress;
  }

  /** @param {string} path One of the manifest's files. Nothing else is fetched, whoever asks. */
  async read(path) {
    if (path === "runtime.json") return new TextEncoder().encode(JSON.stringify(this.manifest));
    if (!Object.hasOwn(this.manifest.sizes, path)) throw new WebjaxError(`${path} is not a file of ${SITE}.`);
    let bytes = this.#files.get(path);
    if (!bytes) this.#files.set(path, (bytes = this.#download(path)));
    return bytes;
  }

  /** @param {string} path */
  async unpack(path) {
    const bytes = await this.read(path);
    return unzip(bytes).catch((error) => {
      this.#files.delete(path);
      throw new WebjaxError(`Could not unpack ${SITE}${path}: ${messageOf(error)}.`);
    });
  }

  /** @param {string} path */
  async #download(path) {
    const size = this.manifest.sizes[path];
    let counted = 0;
    const count = (/** @type {number} */ received) => {
      this.loaded += Math.min(received, size) - counted;
      counted = Math.min(received, size);
      this.#onProgress();
    };
    this.total += size;
    try {
      // Python can start while the wheels are still on their way.
      const options = /** @type {const} */ ({ signal: this.#signal, priority: path.endsWith(".whl") ? "low" : "high" });
      let bytes = await fetchBytes(new URL(path, SITE), options, count);
      // The browser may have kept this file from before the site was updated.
      if (bytes.length !== size) bytes = await fetchBytes(new URL(path, SITE), { ...options, cache: "reload" });
      count(size);
      return bytes;
    } catch (error) {
      this.#files.delete(path);
      this.loaded -= counted;
      this.total -= size;
      throw error;
    }
  }
}

/**
 * @param {URL} url
 * @param {RequestInit} [options]
 * @param {(received: number) => void} [onProgress]
 */
export async function fetchBytes(url, options, onProgress) {
  const pieces = [];
  let received = 0;
  try {
    const response = await fetch(url, options);
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    for (let reader = response.body?.getReader(), piece; (piece = (await reader?.read())?.value);) {
      pieces.push(piece);
      received += piece.length;
      onProgress?.(received);
    }
  } catch (error) {
    options?.signal?.throwIfAborted();
    throw new WebjaxError(`Could not load ${url}: ${messageOf(error)}.`);
  }
  const bytes = new Uint8Array(received);
  pieces.reduce((at, piece) => (bytes.set(piece, at), at + piece.length), 0);
  return bytes;
}
