// The wasm device's memory: a first-fit allocator that merges free neighbours. Addresses are unsigned numbers.

const PAGE = 1 << 16;
/** The threads' control words and a kernel's arguments come before this. */
const FIRST_ADDRESS = 1024;
/** A vector load may reach a little past a buffer. */
const END_MARGIN = 256;
const SMALL = 1 << 14;

export class Heap {
  usedBytes = 0;
  peakBytes = 0;
  /**
   * In the order of their addresses.
   * @type {{start: number, end: number}[]}
   */
  #gaps = [];
  /**
   * Freed small blocks by size. They are merged only when memory would otherwise have to grow.
   * @type {Map<number, number[]>}
   */
  #spare = new Map();
  #end = FIRST_ADDRESS;

  /** @param {boolean} shared */
  constructor(shared) {
    // A shared memory reserves its maximum, which a phone may refuse.
    for (let maximum = 65536; ; maximum /= 2) {
      try {
        this.memory = new WebAssembly.Memory({ initial: 1, maximum, shared });
        break;
      } catch (error) {
        if (maximum <= 1024) throw error;
      }
    }
    this.words = new Uint32Array(this.memory.buffer);
  }

  get idleBytes() {
    return this.#end - FIRST_ADDRESS - this.usedBytes;
  }

  /** @param {number} size a multiple of 256 */
  allocate(size) {
    const address = this.#spare.get(size)?.pop() ?? this.#fit(size) ?? this.#makeRoom(size);
    this.usedBytes += size;
    this.peakBytes = Math.max(this.peakBytes, this.usedBytes);
    return address;
  }

  /**
   * @param {number} address
   * @param {number} size
   */
  release(address, size) {
    this.usedBytes -= size;
    if (size > SMALL) this.#merge(address, address + size);
    else if (!this.#spare.get(size)?.push(address)) this.#spare.set(size, [address]);
  }

  /** @param {number} size */
  #fit(size) {
    const position = this.#gaps.findIndex((gap) => gap.end - gap.start >= size);
    if (position < 0) return undefined;
    const gap = this.#gaps[position];
    gap.start += size;
    if (gap.start === gap.end) this.#gaps.splice(position, 1);
    return gap.start - size;
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  #merge(start, end) {
    const gaps = this.#gaps;
    let low = 0;
    for (let high = gaps.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (gaps[middle].start < start) low = middle + 1;
      else high = middle;
    }
    const before = gaps[low - 1]?.end === start ? 1 : 0;
    const after = gaps[low]?.start === end ? 1 : 0;
    const merged = { start: before ? gaps[low - 1].start : start, end: after ? gaps[low].end : end };
    gaps.splice(low - before, before + after, merged);
  }

  /** @param {number} size */
  #makeRoom(size) {
    for (const [small, addresses] of this.#spare) for (const start of addresses) this.#merge(start, start + small);
    this.#spare.clear();
    const address = this.#fit(size);
    if (address !== undefined) return address;
    const last = this.#gaps.at(-1);
    const needed = (last?.end === this.#end ? last.start : this.#end) + size + END_MARGIN;
    // Growing is slow, so take a quarter more if it is to be had.
    if (!this.#growTo(1.25 * needed) && !this.#growTo(needed)) {
      const [wanted, used] = [size, this.usedBytes].map((bytes) => bytes.toLocaleString("en"));
      throw new Error(`Out of memory: the wasm device cannot fit ${wanted} bytes beside the ${used} that are in use.`);
    }
    return /** @type {number} */ (this.#fit(size));
  }

  /** @param {number} bytes */
  #growTo(bytes) {
    const pages = Math.ceil(bytes / PAGE);
    try {
      this.memory.grow(pages - this.memory.buffer.byteLength / PAGE);
    } catch {
      return false;
    }
    this.words = new Uint32Array(this.memory.buffer);
    this.#merge(this.#end, pages * PAGE - END_MARGIN);
    this.#end = pages * PAGE - END_MARGIN;
    return true;
  }
}
