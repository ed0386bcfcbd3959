// Matmul, convolution and attention in onnxruntime-web. Inputs and outputs stay on the GPU.

import * as ort from "../node_modules/onnxruntime-web/dist/ort.jspi.min.mjs";
import { model } from "./onnx-model.js";

ort.env.wasm.numThreads = 1;

const CHANNELS_FIRST = [0, 3, 1, 2];
const CHANNELS_LAST = [0, 2, 3, 1];
const transpose = (from, to, perm) => ({ op: "Transpose", from: [from], to, perm });

function start(nodes, inputs) {
  const shapes = inputs.map(({ shape }) => shape);
  const options = { executionProviders: ["webgpu"], preferredOutputLocation: "gpu-buffer" };
  return ort.InferenceSession.create(model(nodes, shapes), options);
}

async function permute(input, perm) {
  const session = await start([transpose("x0", "y", perm)], [input]);
  const { y } = await session.run({ x0: new ort.Tensor(input.values, input.shape) });
  const result = { shape: [...y.dims], values: await y.getData(true) };
  await session.release();
  return result;
}

const FORMS = {
  matmul: (inputs) => ({ inputs, nodes: [{ op: "MatMul", from: ["x0", "x1"], to: "y" }] }),
  // It convolves with the channels last. These transposes cancel the ones that it would add around the operator.
  conv: async ([images, filters]) => ({
    inputs: [await permute(images, CHANNELS_LAST), filters],
    nodes: [
      transpose("x0", "images", CHANNELS_FIRST),
      { op: "Conv", from: ["images", "x1"], to: "features", pads: [1, 1, 1, 1] },
      transpose("features", "y", CHANNELS_LAST),
    ],
    after: (output) => permute(output, CHANNELS_FIRST),
  }),
  attention(inputs) {
    const [batch, tokens, heads, width] = inputs[0].shape;
    return {
      inputs: inputs.map(({ values }) => ({ values, shape: [batch, tokens, heads * width] })),
      nodes: [
        { op: "MultiHeadAttention", domain: "com.microsoft", from: ["x0", "x1", "x2"], to: "y", num_heads: heads },
      ],
    };
  },
};

export const has = (kind) => kind in FORMS;

/** @returns {Promise<import("./trial.js").Trial>} */
export async function prepare(kind, given) {
  const { inputs, nodes, after = (output) => output } = await FORMS[kind](given);
  const session = await start(nodes, inputs);
  const device = await ort.env.webgpu.device;
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
  const feeds = {};
  for (const [i, { values, shape }] of inputs.entries()) {
    const buffer = device.createBuffer({ size: Math.ceil(values.byteLength / 16) * 16, usage });
    device.queue.writeBuffer(buffer, 0, values);
    feeds[`x${i}`] = ort.Tensor.fromGpuBuffer(buffer, { dataType: "float32", dims: shape });
  }
  const finish = () => device.queue.onSubmittedWorkDone();
  let last = null;
  await finish();
  return {
    async call() {
      last?.dispose();
      last = null;
      last = (await session.run(feeds)).y;
    },
    finish,
    outputs: async () => [(await after({ shape: [...last.dims], values: await last.getData() })).values],
    close() {
      last?.dispose();
      for (const { gpuBuffer } of Object.values(feeds)) gpuBuffer.destroy();
      void session.release();
    },
  };
}
