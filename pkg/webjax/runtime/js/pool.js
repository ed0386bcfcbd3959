// Reuses GPU buffers. Creating one is slow, and a bind group stays valid only while its buffers do.

/**
 * @typedef {object} Allocation
 * @property {GPUBuffer} buffer
 * @property {number} size
 * @property {number} id never reused, so it can key a bind group
 * @property {number} busyUntil the last batch whose commands may use it
 * @property {number} writtenIn the batch that produced its contents
 * @property {string | null} failure why its contents cannot be trusted
 */

const SPARE_BYTES = 256 << 20;

export class Pool {
  /** @type {Map<number, Allocation[]>} */
  #idle = new Map();
  #device;
  #nextId = 1;
  idleBytes = 0;
  usedBytes = 0;
  peakBytes = 0;

  /** @param {GPUDevice} device */
  constructor(device) {
    this.#device = device;
  }

  /** @param {number} size */
  acquire(size) {
    return this.#lend(this.#idle.get(size)?.pop(), size);
  }

  /**
   * A queue write overtakes commands that are not submitted yet, so it needs a buffer that none of them uses.
   * @param {number} size
   * @param {number} openBatch
   */
  acquireForUpload(size, openBatch) {
    const idle = this.#idle.get(size) ?? [];
    const position = idle.findLastIndex((allocation) => allocation.busyUntil < openBatch);
    return this.#lend(position < 0 ? undefined : idle.splice(position, 1)[0], size);
  }

  /**
   * @param {Allocation | undefined} found
   * @param {number} size
   * @returns {Allocation}
   */
  #lend(found, size) {
    this.usedBytes += size;
    this.peakBytes = Math.max(this.peakBytes, this.usedBytes);
    if (found) {
      this.idleBytes -= size;
      return found;
    }
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    const buffer = this.#device.createBuffer({ size, usage });
    return { buffer, size, id: this.#nextId++, busyUntil: 0, writtenIn: 0, failure: null };
  }

  /**
   * @param {Allocation} allocation
   * @param {number} busyUntil
   */
  release(allocation, busyUntil) {
    this.usedBytes -= allocation.size;
    if (allocation.failure) return;
    allocation.busyUntil = busyUntil;
    this.idleBytes += allocation.size;
    const idle = this.#idle.get(allocation.size);
    if (idle) idle.push(allocation);
    else this.#idle.set(allocation.size, [allocation]);
  }

  /** Whether more lies idle than the program has ever needed at once, give or take. */
  get isBloated() {
    return this.idleBytes > this.peakBytes + SPARE_BYTES;
  }

  /** Destroys the idle buffers. Every command that uses them must have been submitted. */
  drain() {
    for (const idle of this.#idle.values()) for (const { buffer } of idle) buffer.destroy();
    this.#idle.clear();
    this.idleBytes = 0;
  }
}
