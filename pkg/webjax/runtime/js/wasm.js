// Runs the wasm device's modules. Python names buffers and programs by integer handles.

import { Heap } from "./wasm-heap.js";
import { Team, instantiate } from "./wasm-team.js";

/**
 * @import { SharedModule } from "./wasm-team.js"
 * @typedef {{inputs: number, scratch: number[], outputs: number[], spreads: boolean}} Layout
 * @typedef {{getBuffer(type: string): {data: Uint8Array, release(): void}}} PythonBytes
 */

const MAX_THREADS = 16;

/** @param {number} bytes */
const blockSize = (bytes) => Math.ceil((bytes || 1) / 256) * 256;

/**
 * Whether the engine knows a vector instruction of three operands.
 * @param {number[]} opcode
 */
function supports(...opcode) {
  const body = [1, 1, 0x7b, 0x20, 0, 0x20, 0, 0x20, 0, 0xfd, ...opcode, 0x1a, 0x0b];
  const head = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, 1, 4, 1, 0x60, 0, 0, 3, 2, 1, 0];
  return WebAssembly.validate(Uint8Array.of(...head, 10, body.length + 2, 1, body.length, ...body));
}

class WasmExecutor {
  /** @type {Map<number, {address: number, size: number}>} */
  #blocks = new Map();
  /** @type {Map<number, Layout & SharedModule>} */
  #programs = new Map();
  #heap;
  #scratch;
  #team;
  #host;
  #reserved;

  /**
   * @param {number} threads
   * @param {boolean} fma
   * @param {number} scratchBytes
   * @param {(call: number, table: number) => boolean} host answers a host call, and says whether that went well
   */
  constructor(threads, fma, scratchBytes, host) {
    this.threads = threads;
    this.fma = fma;
    this.#host = host;
    this.#heap = new Heap(threads > 1);
    const [own, ...others] = Array.from({ length: threads }, () => this.#heap.allocate(scratchBytes));
    this.#scratch = own;
    this.#reserved = this.#heap.usedBytes;
    this.#team = threads > 1 ? new Team(this.#heap.memory, others) : null;
    this.ready = Promise.resolve(this.#team?.ready);
  }

  /** @param {number[]} handles buffers and programs that Python has dropped */
  #free(handles) {
    for (const handle of handles) {
      const block = this.#blocks.get(handle);
      if (block) this.#heap.release(block.address, block.size);
      this.#blocks.delete(handle);
      this.#programs.delete(handle);
    }
  }

  /** @param {number} handle */
  #address(handle) {
    return /** @type {{address: number}} */ (this.#blocks.get(handle)).address;
  }

  /**
   * A view that lasts until the next allocation.
   * @param {number} address
   * @param {number} bytes
   */
  #view(address, bytes) {
    return new Uint8Array(this.#heap.memory.buffer, address, bytes);
  }

  /**
   * A buffer of a running program.
   * @param {number} table
   * @param {number} entry
   * @param {number} bytes
   */
  viewEntry(table, entry, bytes) {
    return this.#view(this.#heap.words[table / 4 + entry], bytes);
  }

  /**
   * @param {number} handle
   * @param {number} bytes
   */
  read(handle, bytes) {
    return this.#view(this.#address(handle), bytes);
  }

  /**
   * @param {number} handle
   * @param {number} size
   * @param {number | PythonBytes} source one word, or a Python buffer
   * @param {number[]} freed
   */
  upload(handle, size, source, ...freed) {
    this.#free(freed);
    const address = this.#heap.allocate(size);
    this.#blocks.set(handle, { address, size });
    if (typeof source === "number") {
      this.#heap.words[address / 4] = source;
      return;
    }
    const bytes = source.getBuffer("u8");
    this.#view(address, size).set(bytes.data);
    bytes.release();
  }

  /**
   * @param {number} handle
   * @param {PythonBytes} source a module
   * @param {string} json a `Layout`
   */
  load(handle, source, json) {
    /** @type {Layout} */
    const layout = JSON.parse(json);
    const bytes = source.getBuffer("u8");
    const binary = bytes.data.slice();
    bytes.release();
    const exports = instantiate(binary, this.#heap.memory, {
      host: (/** @type {number} */ call, /** @type {number} */ table) => {
        if (!this.#host(call, table >>> 0)) throw new Error("A callback failed.");
      },
      spread: (/** @type {number} */ kernel, /** @type {number} */ items, /** @type {number} */ shares) =>
        this.#spread(program, kernel, items >>> 0, shares),
    });
    const program = { ...layout, handle, exports, binary: 0, length: binary.length };
    if (this.#team && layout.spreads) {
      this.upload(handle, blockSize(binary.length), source);
      program.binary = this.#address(handle);
    }
    this.#programs.set(handle, program);
  }

  /**
   * @param {SharedModule} module
   * @param {number} kernel
   * @param {number} items
   * @param {number} shares
   */
  #spread(module, kernel, items, shares) {
    if (this.#team) return this.#team.run(module, kernel, items, shares, this.#scratch);
    // One thread works in shares too: an engine switches to its optimised code only between calls.
    const edge = (/** @type {number} */ share) => Math.floor((items * share) / shares);
    for (let share = 0; share < shares; share++) module.exports[kernel](edge(share), edge(share + 1), this.#scratch);
  }

  /**
   * Runs a program. Its outputs get consecutive handles.
   * @param {number} handle
   * @param {number} firstOutput
   * @param {number[]} handles the inputs, then those that Python has dropped
   */
  run(handle, firstOutput, ...handles) {
    const { inputs, scratch, outputs, exports } = /** @type {Layout & SharedModule} */ (this.#programs.get(handle));
    if (handles.length > inputs) this.#free(handles.splice(inputs));
    const heap = this.#heap;
    const sizes = [...scratch, blockSize(4 * (inputs + scratch.length))];
    /** @type {number[]} */
    const owned = [];
    const delivered = new Set();
    try {
      for (const size of sizes) owned.push(heap.allocate(size));
      const table = owned[scratch.length] / 4;
      for (let i = 0; i < inputs; i++) heap.words[table + i] = this.#address(handles[i]);
      for (let i = 0; i < scratch.length; i++) heap.words[table + inputs + i] = owned[i];
      exports.main(4 * table, 0, this.#scratch);
      outputs.forEach((entry, position) => {
        const address = heap.words[table + entry];
        this.#blocks.set(firstOutput + position, { address, size: scratch[entry - inputs] });
        delivered.add(address);
      });
    } finally {
      owned.forEach((address, i) => delivered.has(address) || heap.release(address, sizes[i]));
    }
  }

  /** @param {number[]} freed */
  statistics(...freed) {
    this.#free(freed);
    const { usedBytes, peakBytes, idleBytes } = this.#heap;
    const bytes = { usedBytes: usedBytes - this.#reserved, peakBytes: peakBytes - this.#reserved, idleBytes };
    return JSON.stringify({ ...bytes, workers: this.#team?.size ?? 0, sharesByWorkers: this.#team?.helped ?? 0 });
  }
}

/**
 * An executor, or the reason why there is none.
 * @param {number} threads the most to use, or 0 for one a core
 * @param {boolean} portable whether to do without relaxed SIMD
 * @param {number} scratchBytes
 * @param {(call: number, table: number) => boolean} host
 */
export function start(threads, portable, scratchBytes, host) {
  if (!supports(0x52)) return "This browser has no WebAssembly SIMD.";
  const canShare = globalThis.crossOriginIsolated && typeof Worker === "function";
  const count = canShare ? Math.min(threads || navigator.hardwareConcurrency || 1, MAX_THREADS) : 1;
  return new WasmExecutor(count, !portable && supports(0x85, 0x02), scratchBytes, host);
}
