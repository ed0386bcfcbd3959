// Compiles shaders once, and keeps the bind groups that each has been used with.

/** @import { Allocation } from "./pool.js" */

const MAX_PIPELINES = 2048;
const MAX_BIND_GROUPS = 512;

/**
 * The most that one binding shows of a buffer. The next binding can start there.
 * @param {GPUDevice} device
 */
export const bindingBytes = (device) => Math.floor(device.limits.maxStorageBufferBindingSize / 256) * 256;

export class Pipeline {
  /** @type {Map<string, GPUBindGroup>} */
  #groups = new Map();
  #device;
  #layout;
  #bindingBytes;

  /**
   * @param {GPUDevice} device
   * @param {GPUComputePipeline} pipeline
   */
  constructor(device, pipeline) {
    this.#bindingBytes = bindingBytes(device);
    this.#device = device;
    this.#layout = pipeline.getBindGroupLayout(0);
    this.pipeline = pipeline;
  }

  /**
   * @param {Allocation[]} table
   * @param {number[]} slots
   * @param {number[]} [offsets] where each binding starts, if a buffer takes several
   */
  bindGroup(table, slots, offsets) {
    let key = "";
    for (const slot of slots) key += table[slot].id + ",";
    let group = this.#groups.get(key);
    if (!group) {
      if (this.#groups.size >= MAX_BIND_GROUPS) this.#groups.clear();
      const most = offsets ? Math.max(...offsets) : this.#bindingBytes;
      const entries = slots.map((slot, binding) => {
        const [{ buffer, size }, offset] = [table[slot], offsets?.[binding] ?? 0];
        return { binding, resource: { buffer, offset, size: Math.min(size - offset, most) } };
      });
      group = this.#device.createBindGroup({ layout: this.#layout, entries });
      this.#groups.set(key, group);
    }
    return group;
  }
}

export class Pipelines {
  /** @type {Map<string, Pipeline>} */
  #known = new Map();
  #device;

  /** @param {GPUDevice} device */
  constructor(device) {
    this.#device = device;
  }

  /**
   * A promise if `concurrently` is set and the shader is new. Otherwise a fault only shows at the next read.
   * @param {string} code
   * @param {boolean} concurrently
   * @returns {Pipeline | Promise<Pipeline>}
   */
  get(code, concurrently) {
    const known = this.#known.get(code);
    if (known) return known;
    // A fault that the promise reports must not also count against the arrays that are being computed.
    if (concurrently) this.#device.pushErrorScope("validation");
    const module = this.#device.createShaderModule({ code });
    if (concurrently) this.#device.popErrorScope().catch(() => null);
    /** @type {GPUComputePipelineDescriptor} */
    const descriptor = { layout: "auto", compute: { module } };
    if (!concurrently) return this.#keep(code, this.#device.createComputePipeline(descriptor));
    return this.#device.createComputePipelineAsync(descriptor).then(
      (pipeline) => this.#keep(code, pipeline),
      async (error) => {
        const { messages } = await module.getCompilationInfo();
        const causes = messages.map(({ lineNum, message }) => `line ${lineNum}: ${message}`).join("\n");
        throw new Error(`A generated shader did not compile. ${causes || error.message}\n\n${code}`);
      },
    );
  }

  /**
   * @param {string} code
   * @param {GPUComputePipeline} compiled
   */
  #keep(code, compiled) {
    if (this.#known.size >= MAX_PIPELINES) this.#known.clear();
    const pipeline = new Pipeline(this.#device, compiled);
    this.#known.set(code, pipeline);
    return pipeline;
  }
}
