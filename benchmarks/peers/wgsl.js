// Plain WGSL with no library: the copy that bandwidth is measured against, and the kernel that Python dispatches by
// hand.

const THREADS = 256;
const MAX_GROUPS_IN_A_ROW = 32768;
const EXPRESSIONS = { copy: "source[i]", add: "source[i] + 1.0" };

export const has = (kind) => kind in EXPRESSIONS;

/** @returns {Promise<import("./trial.js").Trial>} */
export async function prepare(kind, [{ values }]) {
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
  const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
  const device = await adapter.requestDevice({ requiredLimits: { maxBufferSize, maxStorageBufferBindingSize } });
  const code = `
    @group(0) @binding(0) var<storage, read> source: array<vec4f>;
    @group(0) @binding(1) var<storage, read_write> result: array<vec4f>;
    @compute @workgroup_size(${THREADS}) fn main(@builtin(global_invocation_id) id: vec3u) {
      let i = id.y * ${MAX_GROUPS_IN_A_ROW * THREADS}u + id.x;
      if (i < ${values.length / 4}u) { result[i] = ${EXPRESSIONS[kind]}; }
    }`;
  const module = device.createShaderModule({ code });
  const pipeline = await device.createComputePipelineAsync({ layout: "auto", compute: { module } });
  const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const size = values.byteLength;
  const buffers = [COPY_DST, COPY_SRC].map((usage) => device.createBuffer({ size, usage: STORAGE | usage }));
  const entries = buffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
  const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  const groups = Math.ceil(values.length / 4 / THREADS);
  device.queue.writeBuffer(buffers[0], 0, values);
  await device.queue.onSubmittedWorkDone();

  let queued = 0;
  return {
    adapter,
    device,
    pipeline,
    buffers,
    groups,
    call: () => queued++,
    /** A whole round is one submit, so that it times the memory alone. */
    finish() {
      const encoder = device.createCommandEncoder();
      const pass = encoder.beginComputePass();
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      for (; queued > 0; queued--) {
        pass.dispatchWorkgroups(Math.min(groups, MAX_GROUPS_IN_A_ROW), Math.ceil(groups / MAX_GROUPS_IN_A_ROW));
      }
      pass.end();
      device.queue.submit([encoder.finish()]);
      return device.queue.onSubmittedWorkDone();
    },
    async outputs() {
      const staging = device.createBuffer({ size, usage: MAP_READ | COPY_DST });
      const encoder = device.createCommandEncoder();
      encoder.copyBufferToBuffer(buffers[1], 0, staging, 0, size);
      device.queue.submit([encoder.finish()]);
      await staging.mapAsync(GPUMapMode.READ);
      const result = new Float32Array(staging.getMappedRange().slice(0));
      staging.destroy();
      return [result];
    },
    close: () => buffers.forEach((buffer) => buffer.destroy()),
  };
}
