// Brings results back, and makes sure that they are results: WebGPU reports errors late, and a lost device not at all.

import { CanvasReader } from "./canvas.js";

/**
 * @import { Allocation, Pool } from "./pool.js"
 * @import { Queue } from "./queue.js"
 * @typedef {{buffer: GPUBuffer, failure?: string | null}} Source
 */

/** @type {GPUErrorFilter[]} */
const ERROR_KINDS = ["out-of-memory", "validation", "internal"];
const STAGING_BYTES = 1 << 16;
const MAX_STAGING_BUFFERS = 16;
/** How long after a failed read the news of a lost device may take. */
const LOSS_MILLISECONDS = 2000;
/** Firefox looks for finished work every 100 ms, or when more is submitted. */
const NEEDS_NUDGES = Boolean(globalThis.navigator?.userAgent?.includes("Firefox"));

/** @param {number} bytes */
export const wholeWords = (bytes) => Math.ceil(bytes / 4) * 4;

export class Reader {
  /** @type {GPUBuffer[]} */
  #staging = [];
  /** @type {CanvasReader | null} */
  #canvas = null;
  #checkedBatch = 0;
  #device;
  #queue;
  #pool;
  #arrays;
  #loss;
  /** @type {string | null} */
  lost = null;
  /** @type {Error | null} */
  lastFailure = null;

  /**
   * @param {GPUDevice} device
   * @param {Queue} queue
   * @param {Pool} pool
   * @param {Map<number, Allocation>} arrays
   */
  constructor(device, queue, pool, arrays) {
    this.#device = device;
    this.#queue = queue;
    this.#pool = pool;
    this.#arrays = arrays;
    for (const kind of ERROR_KINDS) device.pushErrorScope(kind);
    this.#loss = device.lost.then(({ message }) => {
      this.lost = `The GPU device was lost, and its arrays with it (${message.trim() || "no reason was given"}).`;
    });
  }

  /** Whether `readNow` works. */
  async tryCanvas() {
    this.#canvas = CanvasReader.probe(this.#device, this.#queue);
    await this.#takeError();
    return this.#canvas !== null;
  }

  /** @param {Source} source */
  assertSound(source) {
    const failure = this.lost ?? source.failure;
    if (failure) throw new Error(failure);
  }

  /**
   * @param {Source} source
   * @param {number} bytes
   */
  async read(source, bytes) {
    const size = Math.max(wholeWords(bytes), 4);
    const small = size <= STAGING_BYTES;
    const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
    const staging =
      (small && this.#staging.pop()) || this.#device.createBuffer({ size: Math.max(size, STAGING_BYTES), usage });
    this.#queue.encoder().copyBufferToBuffer(source.buffer, 0, staging, 0, size);
    this.#queue.submit();
    let kept = false;
    try {
      await this.#checked(staging.mapAsync(GPUMapMode.READ, 0, size));
      // Another task's read may have been the one to find the error.
      this.assertSound(source);
      const data = new Uint8Array(staging.getMappedRange(0, size).slice(0, bytes));
      staging.unmap();
      kept = small && this.#staging.length < MAX_STAGING_BUFFERS;
      return data;
    } finally {
      if (kept) this.#staging.push(staging);
      else staging.destroy();
    }
  }

  /**
   * @param {Source} source
   * @param {number} bytes
   */
  readNow(source, bytes) {
    if (!this.#canvas) throw new Error("Python cannot block here.");
    const since = this.#checkedBatch;
    try {
      const data = this.#canvas.read(source.buffer, bytes);
      this.#checkedBatch = this.#queue.batch - 1;
      return data;
    } catch (error) {
      // It is being reported now, so a later read must not report it again.
      void this.#takeError();
      throw this.#fail(since, `The GPU failed: ${/** @type {Error} */ (error).message}`);
    }
  }

  /** Waits for all work so far. */
  finish() {
    this.#queue.submit();
    return this.#checked(this.#device.queue.onSubmittedWorkDone());
  }

  async #takeError() {
    const pending = ERROR_KINDS.map(() => this.#device.popErrorScope().catch(() => null));
    for (const kind of ERROR_KINDS) this.#device.pushErrorScope(kind);
    // They come off in reverse, and a lack of memory is the cause of the errors that follow it.
    return (await Promise.all(pending)).findLast(Boolean);
  }

  /**
   * Waits for `done`, and throws if anything since the last check failed.
   * @param {Promise<unknown>} done
   */
  async #checked(done) {
    const since = this.#checkedBatch;
    this.#checkedBatch = this.#queue.batch - 1;
    void this.#queue.setMilestone(done);
    const device = this.#device;
    const nudges = NEEDS_NUDGES && setInterval(() => device.queue.submit([device.createCommandEncoder().finish()]), 1);
    const outcome = done.then(
      () => null,
      (/** @type {Error} */ cause) => cause,
    );
    const [reported, rejection] = await Promise.all([this.#takeError(), outcome, this.#pool.confirm()]);
    if (nudges) clearInterval(nudges);
    if (rejection && !reported) await Promise.race([this.#loss, new Promise((go) => setTimeout(go, LOSS_MILLISECONDS))]);
    if (this.lost) throw new Error(this.lost);
    const error = reported ?? rejection;
    if (!error) return;
    throw this.#fail(since, `${error instanceof GPUOutOfMemoryError ? "Out of GPU memory" : "The GPU failed"}: ${error.message}`);
  }

  /**
   * A batch with one bad command does nothing at all, so every array that was produced since the last check is marked.
   * @param {number} since
   * @param {string} symptom
   */
  #fail(since, symptom) {
    const failure = this.lost ?? this.#pool.shortage ?? symptom;
    this.#pool.shortage = null;
    for (const allocation of this.#arrays.values()) if (allocation.writtenIn > since) allocation.failure ??= failure;
    this.#queue.submit();
    this.#pool.drain();
    this.#canvas?.forgive();
    return (this.lastFailure = new Error(failure));
  }
}
