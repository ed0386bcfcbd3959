// Replays compiled programs. Python names buffers and programs by integer handles; nothing here knows any numerics.

import { Pipelines } from "./pipelines.js";
import { Pool } from "./pool.js";
import { Queue } from "./queue.js";

/**
 * @import { Allocation } from "./pool.js"
 * @import { Pipeline } from "./pipelines.js"
 *
 * Slots index a table of buffers: the inputs, then the scratch buffers.
 * @typedef {{op: "launch", slots: number[], shader: number, grid: number[], microseconds: number, label?: number}
 *   | {op: "copy", slots: number[], offsets: number[], bytes: number}
 *   | {op: "move", slots: number[]}
 *   | {op: "loop", blocks: Step[][], length: number}
 *   | {op: "while", slots: number[], blocks: Step[][]}
 *   | {op: "branch", slots: number[], blocks: Step[][]}
 *   | {op: "host", slots: number[], call: number, reads: number[]}} Step
 * @typedef {{shaders: string[], inputs: number, scratch: number[], outputs: number[], steps: Step[], waits: boolean}} Plan
 * @typedef {Plan & {handle: number, pipelines: Pipeline[], favourites: Allocation[][]}} Program
 * @typedef {{call: number, args: Uint8Array[]}} HostRequest
 * @typedef {{data: Uint8Array, release(): void}} PythonBytes
 */

/** @type {GPUErrorFilter[]} */
const ERROR_KINDS = ["validation", "internal", "out-of-memory"];
const STAGING_BYTES = 1 << 16;
const TIMESTAMPS = 4096;

/** @param {number} bytes */
const wholeWords = (bytes) => Math.ceil(bytes / 4) * 4;

export class Executor {
  /** @type {Map<number, Allocation>} */
  #buffers = new Map();
  /** @type {Map<number, Program>} */
  #programs = new Map();
  /** @type {GPUBuffer[]} */
  #staging = [];
  /** @type {{sets: GPUQuerySet[], labels: number[][]} | null} */
  #profile = null;
  /** @type {string | null} */
  #lost = null;
  #checkedBatch = 0;
  #pool;
  #queue;
  #pipelines;

  /** @param {GPUDevice} device */
  constructor(device) {
    this.device = device;
    this.#pool = new Pool(device);
    this.#queue = new Queue(device);
    this.#pipelines = new Pipelines(device);
    for (const kind of ERROR_KINDS) device.pushErrorScope(kind);
    // A lost device raises nothing by itself.
    void device.lost.then((info) => (this.#lost = `The GPU device was lost, and its arrays with it. ${info.message}`));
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

  /** @param {number} handle */
  #allocation(handle) {
    const allocation = /** @type {Allocation} */ (this.#buffers.get(handle));
    const failure = this.#lost ?? allocation.failure;
    if (failure) throw new Error(failure);
    return allocation;
  }

  /**
   * Runs a program. Its outputs get consecutive handles. One that has to read from the GPU on its way returns an
   * asynchronous generator instead, which yields its host calls and takes the handles of their results.
   * @param {number} handle
   * @param {number} firstOutput
   * @param {number[]} handles the inputs, then those that Python has dropped
   */
  run(handle, firstOutput, ...handles) {
    const program = /** @type {Program} */ (this.#programs.get(handle));
    if (handles.length > program.inputs) this.free(...handles.splice(program.inputs));
    const table = handles.map((input) => this.#allocation(input));
    for (const allocation of this.#pool.acquireAll(program.scratch, program.favourites)) table.push(allocation);
    if (program.waits) return this.#runWaiting(program, table, firstOutput);
    this.#record(program, program.steps, table);
    this.#deliver(program, table, firstOutput, program.outputs);
    return undefined;
  }

  /**
   * @param {Program} program
   * @param {(Allocation | undefined)[]} table
   * @param {number} firstOutput
   * @param {number[]} outputs
   */
  #deliver(program, table, firstOutput, outputs) {
    outputs.forEach((slot, position) => {
      const allocation = /** @type {Allocation} */ (table[slot]);
      allocation.writtenIn = this.#queue.batch;
      this.#buffers.set(firstOutput + position, allocation);
      table[slot] = undefined;
    });
    for (let slot = program.inputs; slot < table.length; slot++) {
      const allocation = table[slot];
      if (allocation) this.#pool.release(allocation, this.#queue.lastBatch);
    }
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
        const profiled = this.#profile && step.label !== undefined;
        const timestamps = profiled ? this.#timestamps(program.handle, Number(step.label)) : undefined;
        const group = pipeline.bindGroup(table, step.slots);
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
   */
  async *#runWaiting(program, table, firstOutput) {
    /** @type {number[]} */
    let outputs = [];
    try {
      yield* this.#recordWaiting(program, program.steps, table);
      outputs = program.outputs;
    } finally {
      this.#deliver(program, table, firstOutput, outputs);
    }
  }

  /**
   * @param {Program} program
   * @param {Step[]} steps
   * @param {Allocation[]} table
   * @returns {AsyncGenerator<HostRequest, void, string>}
   */
  async *#recordWaiting(program, steps, table) {
    const word = async (/** @type {number} */ slot) => new Int32Array((await this.#read(table[slot], 4)).buffer)[0];
    for (const step of steps) {
      if (step.op === "loop") {
        for (let round = 0; round < step.length; round++) yield* this.#recordWaiting(program, step.blocks[0], table);
      } else if (step.op === "while") {
        for (;;) {
          yield* this.#recordWaiting(program, step.blocks[0], table);
          if (!((await word(step.slots[0])) & 0xff)) break;
          yield* this.#recordWaiting(program, step.blocks[1], table);
        }
      } else if (step.op === "branch") {
        yield* this.#recordWaiting(program, step.blocks[await word(step.slots[0])], table);
      } else if (step.op === "host") {
        const args = await Promise.all(step.reads.map((bytes, i) => this.#read(table[step.slots[i]], bytes)));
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
    return this.#read(this.#allocation(handle), bytes);
  }

  /**
   * @param {{buffer: GPUBuffer}} source
   * @param {number} bytes
   */
  async #read({ buffer }, bytes) {
    const size = Math.max(wholeWords(bytes), 4);
    const pooled = size <= STAGING_BYTES;
    const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
    const staging =
      (pooled && this.#staging.pop()) || this.device.createBuffer({ size: Math.max(size, STAGING_BYTES), usage });
    this.#queue.encoder().copyBufferToBuffer(buffer, 0, staging, 0, size);
    this.#queue.submit();
    await this.#checked(staging.mapAsync(GPUMapMode.READ, 0, size));
    const data = new Uint8Array(staging.getMappedRange(0, size).slice(0, bytes));
    staging.unmap();
    if (pooled) this.#staging.push(staging);
    else staging.destroy();
    return data;
  }

  /**
   * Waits for all work so far.
   * @param {number[]} freed
   */
  finish(...freed) {
    this.free(...freed);
    this.#queue.submit();
    return this.#checked(this.device.queue.onSubmittedWorkDone());
  }

  async #takeError() {
    const pending = ERROR_KINDS.map(() => this.device.popErrorScope().catch(() => null));
    for (const kind of ERROR_KINDS) this.device.pushErrorScope(kind);
    return (await Promise.all(pending)).find(Boolean);
  }

  /**
   * Waits for `done`, and throws if anything since the last check failed. A batch with one bad command does nothing
   * at all, so every array that was produced since then is marked.
   * @param {Promise<unknown>} done
   */
  async #checked(done) {
    const since = this.#checkedBatch;
    this.#checkedBatch = this.#queue.batch - 1;
    const outcome = done.then(
      () => null,
      (/** @type {Error} */ cause) => cause,
    );
    const error = (await Promise.all([this.#takeError(), outcome])).find(Boolean);
    if (this.#lost) throw new Error(this.#lost);
    if (!error) return;
    const failure = `${error instanceof GPUOutOfMemoryError ? "Out of GPU memory" : "The GPU failed"}: ${error.message}`;
    for (const allocation of this.#buffers.values()) if (allocation.writtenIn > since) allocation.failure = failure;
    this.#queue.submit();
    this.#pool.drain();
    throw new Error(failure);
  }

  /** @param {number[]} freed */
  statistics(...freed) {
    this.free(...freed);
    const { usedBytes, peakBytes, idleBytes } = this.#pool;
    const { dispatches, batch } = this.#queue;
    return JSON.stringify({ usedBytes, peakBytes, idleBytes, dispatches, submits: batch - 1 });
  }

  startProfile() {
    this.#profile = { sets: [], labels: [] };
  }

  /**
   * @param {number} program
   * @param {number} label
   */
  #timestamps(program, label) {
    const { sets, labels } = /** @type {{sets: GPUQuerySet[], labels: number[][]}} */ (this.#profile);
    const index = (2 * labels.length) % TIMESTAMPS;
    if (!index) sets.push(this.device.createQuerySet({ type: "timestamp", count: TIMESTAMPS }));
    labels.push([program, label]);
    return { querySet: sets[sets.length - 1], beginningOfPassWriteIndex: index, endOfPassWriteIndex: index + 1 };
  }

  /** Each dispatch since `startProfile`, as its program, its label and its nanoseconds. */
  async stopProfile() {
    const { sets, labels } = this.#profile ?? { sets: [], labels: [] };
    this.#profile = null;
    for (const [number, set] of sets.entries()) {
      const own = labels.slice((number * TIMESTAMPS) / 2, ((number + 1) * TIMESTAMPS) / 2);
      const usage = GPUBufferUsage.QUERY_RESOLVE | GPUBufferUsage.COPY_SRC;
      const buffer = this.device.createBuffer({ size: 8 * TIMESTAMPS, usage });
      this.#queue.encoder().resolveQuerySet(set, 0, 2 * own.length, buffer, 0);
      const times = new BigInt64Array((await this.#read({ buffer }, 16 * own.length)).buffer);
      own.forEach((label, i) => label.push(Math.max(Number(times[2 * i + 1] - times[2 * i]), 0)));
      buffer.destroy();
      set.destroy();
    }
    return JSON.stringify(labels);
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
