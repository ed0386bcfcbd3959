// Output on its way to the page. Nothing is dropped: text goes in batches, and a program that writes faster than a page
// can show is held back.

import { outputCost } from "../peer.js";

const BATCH_MS = 25;
const BATCH_CHARACTERS = 1 << 16;
// How far the page may fall behind.
const BACKLOG_MS = 250;

export class Output {
  #page;
  #signals;
  #id = 0;
  #stream = "stdout";
  #text = "";
  /** When the page will have worked through what it was sent. */
  #busyUntil = 0;
  /** When a line last had to wait for a batch, and when the present batch goes. */
  #batched = -Infinity;
  #due = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /**
   * @param {import("../peer.js").Peer} page
   * @param {import("./signals.js").Signals} signals
   */
  constructor(page, signals) {
    this.#page = page;
    this.#signals = signals;
  }

  /** @param {number} id The run that the following text is from. */
  select(id) {
    this.flush();
    this.#id = id;
  }

  /**
   * @param {string} stream
   * @param {string} text
   */
  write(stream, text) {
    if (stream !== this.#stream) this.flush();
    this.#stream = stream;
    this.#text += text;
    const now = performance.now();
    // While the page has little to do, a line goes at once: the next step may be a long one, outside Python.
    const prompt = text.endsWith("\n") && this.#busyUntil - now < 8 * outputCost() && now - this.#batched > BATCH_MS;
    if (prompt || this.#text.length >= BATCH_CHARACTERS) return this.flush();
    if (text.endsWith("\n")) this.#batched = now;
    if (this.#timer !== undefined) return;
    this.#due = now + BATCH_MS;
    this.#timer = setTimeout(() => this.flush(), BATCH_MS);
    this.#signals.onTick = () => performance.now() >= this.#due && this.flush();
  }

  /**
   * @param {number} id
   * @param {unknown} message
   * @param {Transferable[]} transfer
   */
  send(id, message, transfer) {
    this.flush();
    this.#pace(outputCost());
    this.#page.tell("display", [id, message], transfer);
  }

  /**
   * What Pyodide writes a file descriptor's bytes to.
   * @param {string} stream
   */
  descriptor(stream) {
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    return {
      write: (/** @type {Uint8Array} */ bytes) => {
        this.write(stream, decoder.decode(bytes, { stream: true }));
        return bytes.length;
      },
    };
  }

  flush() {
    if (this.#timer !== undefined) {
      clearTimeout(this.#timer);
      this.#timer = undefined;
      this.#signals.onTick = null;
    }
    const text = this.#text;
    this.#text = "";
    for (let start = 0, end; start < text.length; start = end) {
      end = start + BATCH_CHARACTERS;
      if (/[\ud800-\udbff]/.test(text.charAt(end - 1))) end++;
      const piece = text.slice(start, end);
      this.#pace(outputCost(piece));
      this.#page.tell("write", [this.#id, this.#stream, piece]);
    }
  }

  /** @param {number} ms */
  #pace(ms) {
    // Without shared memory, a worker has no way to sleep.
    while (this.#busyUntil - performance.now() > BACKLOG_MS);
    this.#busyUntil = Math.max(this.#busyUntil, performance.now()) + ms;
  }
}
