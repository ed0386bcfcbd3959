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
const FAVOURITES = 3;
/** Each time that this much has been created, it is worth waiting to hear whether the GPU had room. */
const DOUBTFUL_BYTES = 4 << 20;

export class Pool {
  /** @type {Map<number, Set<Allocation>>} */
  #idle = new Map();
  /** @type {GPUBuffer[]} */
  #spoiled = [];
  #device;
  #nextId = 1;
  /** @type {Promise<unknown>[]} */
  #verdicts = [];
  #unconfirmedBytes = 0;
  /**
   * Why a buffer could not be created, until that has been reported.
   * @type {string | null}
   */
  shortage = null;
  idleBytes = 0;
  usedBytes = 0;
  peakBytes = 0;

  /** @param {GPUDevice} device */
  constructor(device) {
    this.#device = device;
  }

  /**
   * One buffer for each size. A slot gets one that it has had before if it can, so that its bind groups are found again.
   * @param {number[]} sizes
   * @param {Allocation[][]} favourites for each slot; this updates them
   */
  acquireAll(sizes, favourites) {
    const found = sizes.map((size, slot) => {
      const idle = this.#idle.get(size);
      return favourites[slot].find((allocation) => idle?.delete(allocation));
    });
    return sizes.map((size, slot) => {
      const allocation = this.#lend(found[slot] ?? this.#takeOldest(size, Infinity), size);
      if (!found[slot] && favourites[slot].unshift(allocation) > FAVOURITES) favourites[slot].pop();
      return allocation;
    });
  }

  /**
   * A queue write overtakes commands that are not submitted yet, so it needs a buffer that none of them uses.
   * @param {number} size
   * @param {number} openBatch
   */
  acquireForUpload(size, openBatch) {
    return this.#lend(this.#takeOldest(size, openBatch), size);
  }

  /**
   * @param {number} size
   * @param {number} before a batch that the buffer must be free for
   */
  #takeOldest(size, before) {
    const idle = this.#idle.get(size);
    const oldest = idle?.values().next().value;
    return oldest && oldest.busyUntil < before && idle?.delete(oldest) ? oldest : undefined;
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
    const [wanted, used] = [size, this.usedBytes - size];
    this.#device.pushErrorScope("out-of-memory");
    const buffer = this.#device.createBuffer({ size, usage });
    /** @type {Allocation} */
    const allocation = { buffer, size, id: this.#nextId++, busyUntil: 0, writtenIn: 0, failure: null };
    const judge = (/** @type {GPUError | null} */ error) => {
      if (!error) return;
      const [more, limit] = [wanted, used].map((bytes) => bytes.toLocaleString("en"));
      this.shortage = allocation.failure = `Out of GPU memory: ${more} more bytes do not fit. The limit is near the ${limit} that are in use.`;
    };
    this.#verdicts.push(this.#device.popErrorScope().then(judge, () => null));
    this.#unconfirmedBytes += size;
    return allocation;
  }

  get isDoubtful() {
    return this.#unconfirmedBytes >= DOUBTFUL_BYTES;
  }

  /** Settles once every buffer so far is known to exist, or has its `failure`. */
  confirm() {
    this.#unconfirmedBytes = 0;
    return Promise.all(this.#verdicts.splice(0));
  }

  /**
   * @param {Allocation} allocation
   * @param {number} busyUntil
   */
  release(allocation, busyUntil) {
    this.usedBytes -= allocation.size;
    if (allocation.failure) return void this.#spoiled.push(allocation.buffer);
    allocation.busyUntil = busyUntil;
    this.idleBytes += allocation.size;
    const idle = this.#idle.get(allocation.size);
    if (idle) idle.add(allocation);
    else this.#idle.set(allocation.size, new Set([allocation]));
  }

  /** Whether more lies idle than the program has ever needed at once, give or take. */
  get isBloated() {
    return this.idleBytes > this.peakBytes + SPARE_BYTES || this.#spoiled.length > 0;
  }

  /** Destroys the idle buffers. Every command that uses them must have been submitted. */
  drain() {
    for (const idle of this.#idle.values()) for (const { buffer } of idle) buffer.destroy();
    for (const buffer of this.#spoiled.splice(0)) buffer.destroy();
    this.#idle.clear();
    this.idleBytes = 0;
  }
}
