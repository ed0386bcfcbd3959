// Replays compiled programs. Python names buffers and programs by integer handles; nothing here knows any numerics.

import { Pipelines, bindingBytes } from "./pipelines.js";
import { Pool } from "./pool.js";
import { Profiler } from "./profiler.js";
import { Queue } from "./queue.js";
import { Reader, wholeWords } from "./reader.js";
import { Run } from "./run.js";

/**
 * @import { Allocation } from "./pool.js"
 * @import { Pipeline } from "./pipelines.js"
 * @import { Needs } from "./run.js"
 *
 * Slots index a table of buffers: the inputs, then the scratch buffers.
 * @typedef {{op: "launch", slots: number[], offsets?: number[], shader: number, grid: number[], microseconds: number,
 *     label?: number}
 *   | {op: "copy", slots: number[], offsets: number[], bytes: number}
 *   | {op: "move", slots: number[]}
 *   | {op: "loop", blocks: Step[][], length: number}
 *   | {op: "while", slots: number[], blocks: Step[][]}
 *   | {op: "branch", slots: number[], blocks: Step[][]}
 *   | {op: "host", slots: number[], call: number, reads: number[]}} Step
 * @typedef {{shaders: string[], inputs: number, donated: number[], scratch: number[], outputs: number[], steps: Step[],
 *   waits: boolean}} Plan
 * @typedef {Plan & {handle: number, pipelines: Pipeline[], favourites: Allocation[][]}} Program
 * @typedef {{data: Uint8Array, release(): void}} PythonBytes
 */

/** @param {Uint8Array[]} read */
const firstWord = ([bytes]) => new Int32Array(bytes.buffer)[0];

export class Executor {
  /** @type {Map<number, Allocation>} */
  #buffers = new Map();
  /** @type {Map<number, Program>} */
  #programs = new Map();
  /** @type {Profiler | null} */
  #profiler = null;
  #pool;
  #queue;
  #pipelines;
  #reader;

  /** @param {GPUDevice} device */
  constructor(device) {
    this.device = device;
    this.bindingBytes = bindingBytes(device);
    this.#pool = new Pool(device);
    this.#queue = new Queue(device);
    this.#pipelines = new Pipelines(device);
    this.#reader = new Reader(device, this.#queue, this.#pool, this.#buffers);
  }

  get isLost() {
    return this.#reader.lost !== null;
  }

  /** Whether `readNow` works. It costs a little in every batch from then on. */
  tryCanvas() {
    return this.#reader.tryCanvas();
  }

  /**
   * Returns a promise if new shaders are being compiled `concurrently`.
   * @param {number} handle
   * @param {string} json a `Plan`
   * @param {boolean} concurrently
   */
  load(handle, json, concurrently) {
    /** @type {Plan} */
    const plan = JSON.parse(json);
    const found = plan.shaders.map((code) => this.#pipelines.get(code, concurrently));
    const keep = (/** @type {Pipeline[]} */ pipelines) =>
      void this.#programs.set(handle, { ...plan, handle, pipelines, favourites: plan.scratch.map(() => []) });
    if (!found.some((pipeline) => pipeline instanceof Promise)) return keep(/** @type {Pipeline[]} */ (found));
    return Promise.all(found.map((pipeline) => Promise.resolve(pipeline))).then(keep);
  }

  /**
   * Forgets buffers and programs that Python has dropped.
   * @param {number[]} handles
   */
  free(...handles) {
    for (const handle of handles) {
      const allocation = this.#buffers.get(handle);
      if (allocation) this.#pool.release(allocation, this.#queue.lastBatch);
      this.#buffers.delete(handle);
      this.#programs.delete(handle);
    }
    if (this.#pool.isBloated) {
      this.#queue.submit();
      this.#pool.drain();
    }
  }

  /**
   * @param {number} size
   * @param {number | {getBuffer(type: string): PythonBytes}} source one word, or a Python buffer
   */
  #filled(size, source) {
    const allocation = this.#pool.acquireForUpload(size, this.#queue.batch);
    allocation.writtenIn = this.#queue.batch;
    if (typeof source === "number") {
      this.device.queue.writeBuffer(allocation.buffer, 0, Uint32Array.of(source));
      return allocation;
    }
    const bytes = source.getBuffer("u8");
    const aligned = bytes.data.length - (bytes.data.length % 4);
    if (aligned) this.device.queue.writeBuffer(allocation.buffer, 0, bytes.data.subarray(0, aligned));
    if (aligned < bytes.data.length) {
      const tail = new Uint8Array(4);
      tail.set(bytes.data.subarray(aligned));
      this.device.queue.writeBuffer(allocation.buffer, aligned, tail);
    }
    bytes.release();
    return allocation;
  }

  /**
   * @param {number} handle
   * @param {number} size
   * @param {number | {getBuffer(type: string): PythonBytes}} source
   * @param {number[]} freed
   */
  upload(handle, size, source, ...freed) {
    this.free(...freed);
    this.#buffers.set(handle, this.#filled(size, source));
  }

  /**
   * Makes sure that the next upload of this size finds room.
   * @param {number} size
   * @param {number[]} freed
   */
  reserve(size, ...freed) {
    this.free(...freed);
    this.#queue.submit();
    const table = this.#pool.acquireAll([size], [[]]);
    if (this.#pool.isDoubtful) return new Run(this.#reserving(table), this.#reader);
    this.#releaseFrom(0, table);
    return undefined;
  }

  /** @param {Allocation[]} table */
  *#reserving(table) {
    try {
      yield* this.#confirm(0, table);
    } finally {
      this.#releaseFrom(0, table);
    }
  }

  /**
   * A command that uses a buffer for which there was no room would spoil its whole batch. So this finds out before,
   * and tries once more without the idle buffers.
   * @param {number} first
   * @param {Allocation[]} table
   * @returns {Needs}
   */
  *#confirm(first, table) {
    for (let attempt = 0; ; attempt++) {
      yield { wait: this.#pool.confirm() };
      const failure = table.slice(first).find((allocation) => allocation.failure)?.failure;
      if (!failure) return;
      const sizes = table.slice(first).map(({ size }) => size);
      this.#releaseFrom(first, table);
      this.#queue.submit();
      this.#pool.drain();
      this.#pool.shortage = null;
      yield { wait: this.device.queue.onSubmittedWorkDone() };
      if (attempt) throw new Error(failure);
      for (const size of sizes) table.push(...this.#pool.acquireAll([size], [[]]));
    }
  }

  /** @param {number} handle */
  #allocation(handle) {
    const allocation = /** @type {Allocation} */ (this.#buffers.get(handle));
    this.#reader.assertSound(allocation);
    return allocation;
  }

  /**
   * Submits the work so far, and gives an array's buffer to other users of the device.
   * @param {number} handle
   */
  bufferOf(handle) {
    this.#queue.submit();
    return this.#allocation(handle).buffer;
  }

  /**
   * Runs a program. Its outputs get consecutive handles. If it has to wait on its way, this returns a `Run` to finish.
   * @param {number} handle
   * @param {number} firstOutput
   * @param {number[]} handles the inputs, then those that Python has dropped
   */
  run(handle, firstOutput, ...handles) {
    const program = /** @type {Program} */ (this.#programs.get(handle));
    if (handles.length > program.inputs) this.free(...handles.splice(program.inputs));
    if (this.#reader.lost) throw new Error(this.#reader.lost);
    const table = handles.map((input) => this.#allocation(input));
    for (const allocation of this.#pool.acquireAll(program.scratch, program.favourites)) table.push(allocation);
    if (program.waits || this.#pool.isDoubtful || this.#queue.isBacklogged) {
      return new Run(this.#running(program, table, firstOutput), this.#reader);
    }
    this.#record(program, program.steps, table);
    this.#deliver(program, table, firstOutput);
    return undefined;
  }

  /**
   * @param {Program} program
   * @param {(Allocation | undefined)[]} table
   * @param {number} firstOutput
   */
  #deliver(program, table, firstOutput) {
    for (const slot of program.donated) /** @type {Allocation} */ (table[slot]).writtenIn = this.#queue.batch;
    program.outputs.forEach((slot, position) => {
      const allocation = /** @type {Allocation} */ (table[slot]);
      allocation.writtenIn = this.#queue.batch;
      this.#buffers.set(firstOutput + position, allocation);
      table[slot] = undefined;
    });
    this.#releaseFrom(program.inputs, table);
  }

  /**
   * @param {number} first
   * @param {(Allocation | undefined)[]} table
   */
  #releaseFrom(first, table) {
    for (const allocation of table.splice(first)) if (allocation) this.#pool.release(allocation, this.#queue.lastBatch);
  }

  /**
   * @param {Program} program
   * @param {Step[]} steps
   * @param {Allocation[]} table
   */
  #record(program, steps, table) {
    for (const step of steps) {
      if (step.op === "launch") {
        const pipeline = program.pipelines[step.shader];
        const timestamps = step.label === undefined ? undefined : this.#profiler?.timestamps(program.handle, step.label);
        const group = pipeline.bindGroup(table, step.slots, step.offsets);
        this.#queue.dispatch(pipeline.pipeline, group, step.grid, step.microseconds, timestamps);
      } else if (step.op === "copy") {
        const [source, destination] = step.slots.map((slot) => table[slot].buffer);
        const bytes = wholeWords(step.bytes);
        this.#queue.encoder().copyBufferToBuffer(source, step.offsets[0], destination, step.offsets[1], bytes);
      } else if (step.op === "move") {
        const [a, b] = step.slots;
        [table[a], table[b]] = [table[b], table[a]];
      } else if (step.op === "loop") {
        for (let round = 0; round < step.length; round++) this.#record(program, step.blocks[0], table);
      }
    }
  }

  /**
   * @param {Program} program
   * @param {Allocation[]} table
   * @param {number} firstOutput
   * @returns {Needs}
   */
  *#running(program, table, firstOutput) {
    try {
      if (this.#pool.isDoubtful) yield* this.#confirm(program.inputs, table);
      const known = this.#reader.lastFailure;
      yield* this.#recordWaiting(program, program.steps, table);
      // Another task may have been told meanwhile that some of these commands failed.
      if (this.#reader.lastFailure !== known) throw this.#reader.lastFailure;
      this.#deliver(program, table, firstOutput);
    } finally {
      this.#releaseFrom(program.inputs, table);
    }
  }

  /**
   * @param {Program} program
   * @param {Step[]} steps
   * @param {Allocation[]} table
   * @returns {Needs}
   */
  *#recordWaiting(program, steps, table) {
    for (const step of steps) {
      if (this.#queue.isBacklogged) yield { wait: this.#queue.setMilestone() };
      if (step.op === "loop") {
        for (let round = 0; round < step.length; round++) yield* this.#recordWaiting(program, step.blocks[0], table);
      } else if (step.op === "while") {
        for (;;) {
          yield* this.#recordWaiting(program, step.blocks[0], table);
          if (!(firstWord(yield { reads: [[table[step.slots[0]], 4]] }) & 0xff)) break;
          yield* this.#recordWaiting(program, step.blocks[1], table);
        }
      } else if (step.op === "branch") {
        const chosen = firstWord(yield { reads: [[table[step.slots[0]], 4]] });
        yield* this.#recordWaiting(program, step.blocks[chosen], table);
      } else if (step.op === "host") {
        const args = yield { reads: step.reads.map((bytes, i) => [table[step.slots[i]], bytes]) };
        /** @type {number[]} */
        const results = JSON.parse(yield { call: step.call, args });
        results.forEach((handle, i) => {
          // Python goes on to drop the handle, and so frees the buffer that the result replaces.
          const slot = step.slots[step.reads.length + i];
          const result = this.#allocation(handle);
          this.#buffers.set(handle, table[slot]);
          table[slot] = result;
        });
      } else {
        this.#record(program, [step], table);
      }
    }
  }

  /**
   * @param {number} handle
   * @param {number} bytes
   * @param {number[]} freed
   */
  read(handle, bytes, ...freed) {
    this.free(...freed);
    return this.#reader.read(this.#allocation(handle), bytes);
  }

  /**
   * @param {number} handle
   * @param {number} bytes
   * @param {number[]} freed
   */
  readNow(handle, bytes, ...freed) {
    this.free(...freed);
    return this.#reader.readNow(this.#allocation(handle), bytes);
  }

  /**
   * Waits for all work so far.
   * @param {number[]} freed
   */
  finish(...freed) {
    this.free(...freed);
    return this.#reader.finish();
  }

  /** @param {number[]} freed */
  statistics(...freed) {
    this.free(...freed);
    const { usedBytes, peakBytes, idleBytes } = this.#pool;
    const { dispatches, batch } = this.#queue;
    return JSON.stringify({ usedBytes, peakBytes, idleBytes, dispatches, submits: batch - 1 });
  }

  startProfile() {
    this.#profiler = new Profiler(this.device);
  }

  /** Each dispatch since `startProfile`, as its program, its label and its nanoseconds. */
  async stopProfile() {
    const profiler = this.#profiler;
    this.#profiler = null;
    return JSON.stringify((await profiler?.collect(this.#queue, this.#reader)) ?? []);
  }
}

/**
 * An executor on the best adapter, or the reason why there is none.
 * @param {boolean} portable whether to use only the limits that every adapter has, and no optional feature
 */
export async function start(portable) {
  if (!globalThis.navigator?.gpu) return "This browser has no WebGPU, or the page is not served over HTTPS.";
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) return "The browser found no WebGPU adapter.";
  const wanted = /** @type {const} */ ([
    "maxBufferSize",
    "maxStorageBufferBindingSize",
    "maxStorageBuffersPerShaderStage",
    "maxComputeWorkgroupStorageSize",
  ]);
  const device = await adapter.requestDevice({
    requiredLimits: portable ? {} : Object.fromEntries(wanted.map((limit) => [limit, adapter.limits[limit]])),
    requiredFeatures: !portable && adapter.features.has("timestamp-query") ? ["timestamp-query"] : [],
  });
  return Object.assign(new Executor(device), { adapter });
}
