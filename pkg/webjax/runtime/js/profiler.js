// Times dispatches with timestamp queries.

/**
 * @import { Queue } from "./queue.js"
 * @import { Reader } from "./reader.js"
 */

const TIMESTAMPS = 4096;

export class Profiler {
  /** @type {GPUQuerySet[]} */
  #sets = [];
  /** @type {number[][]} */
  #labels = [];
  #device;

  /** @param {GPUDevice} device */
  constructor(device) {
    this.#device = device;
  }

  /**
   * @param {number} program
   * @param {number} label
   */
  timestamps(program, label) {
    const index = (2 * this.#labels.length) % TIMESTAMPS;
    if (!index) this.#sets.push(this.#device.createQuerySet({ type: "timestamp", count: TIMESTAMPS }));
    this.#labels.push([program, label]);
    return { querySet: this.#sets[this.#sets.length - 1], beginningOfPassWriteIndex: index, endOfPassWriteIndex: index + 1 };
  }

  /**
   * Each dispatch as its program, its label and its nanoseconds.
   * @param {Queue} queue
   * @param {Reader} reader
   */
  async collect(queue, reader) {
    for (const [number, set] of this.#sets.entries()) {
      const own = this.#labels.slice((number * TIMESTAMPS) / 2, ((number + 1) * TIMESTAMPS) / 2);
      const usage = GPUBufferUsage.QUERY_RESOLVE | GPUBufferUsage.COPY_SRC;
      const buffer = this.#device.createBuffer({ size: 8 * TIMESTAMPS, usage });
      queue.encoder().resolveQuerySet(set, 0, 2 * own.length, buffer, 0);
      const times = new BigInt64Array((await reader.read({ buffer }, 16 * own.length)).buffer);
      own.forEach((label, i) => label.push(Math.max(Number(times[2 * i + 1] - times[2 * i]), 0)));
      buffer.destroy();
      set.destroy();
    }
    return this.#labels;
  }
}
