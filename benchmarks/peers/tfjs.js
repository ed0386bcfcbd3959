// The workloads in TensorFlow.js, each in the layout that suits it. Changing layouts is not timed. It has no sort.

import { IN_NODE, LEARNING_RATE } from "./trial.js";

async function load() {
  if (IN_NODE) {
    const require = (await import("node:module")).createRequire(import.meta.url);
    require("@tensorflow/tfjs-backend-webgpu");
    return require("@tensorflow/tfjs-core");
  }
  await import("../node_modules/@tensorflow/tfjs-core/dist/tf-core.es2017.js");
  await import("../node_modules/@tensorflow/tfjs-backend-webgpu/dist/tf-backend-webgpu.es2017.js");
  return globalThis.tf;
}

const tf = await load();
if (!(await tf.setBackend("webgpu"))) throw new Error("TensorFlow.js could not start WebGPU.");
const backend = tf.backend();

function gelu(input) {
  const x = tf.add(tf.mul(input, 1.5), 0.5);
  // The tanh form of GELU, as a sigmoid, takes the fewest kernels.
  const slope = 2 * Math.sqrt(2 / Math.PI);
  return tf.mul(x, tf.sigmoid(tf.mul(x, tf.add(tf.mul(tf.square(x), 0.044715 * slope), slope))));
}

function layernorm(x) {
  const centred = tf.sub(x, tf.mean(x, -1, true));
  return tf.mul(centred, tf.rsqrt(tf.add(tf.mean(tf.square(centred), -1, true), 1e-5)));
}

/** Differentiated by hand, with the fused kernels, which is less work than its gradient tape does. */
function mlpStep(...args) {
  const weights = args.slice(0, -2);
  const layers = [args.at(-2)];
  for (const b of weights.slice(0, -1)) layers.push(tf.fused.matMul({ a: layers.at(-1), b, activation: "relu" }));
  let cotangent = tf.mul(tf.sub(tf.softmax(tf.matMul(layers.at(-1), weights.at(-1))), args.at(-1)), LEARNING_RATE);
  const updated = [];
  for (let i = weights.length - 1; i >= 0; i--) {
    updated[i] = tf.sub(weights[i], tf.matMul(layers[i], cotangent, true, false));
    if (i > 0) cotangent = tf.mul(tf.matMul(cotangent, weights[i], false, true), tf.step(layers[i]));
  }
  return updated;
}

const swapTokensAndHeads = (x) => tf.transpose(x, [0, 2, 1, 3]);

const FORMS = {
  matmul: { run: (a, b) => tf.matMul(a, b) },
  matvec: { run: (a, v) => tf.matMul(a, tf.reshape(v, [-1, 1])) },
  gelu: { run: gelu },
  sum: { run: (x) => tf.sum(x) },
  softmax: { run: (x) => tf.softmax(x) },
  layernorm: { run: layernorm },
  conv: {
    before: (x, w) => [tf.transpose(x, [0, 2, 3, 1]), tf.transpose(w, [2, 3, 1, 0])],
    run: (x, w) => tf.conv2d(x, w, 1, "same"),
    after: (y) => tf.transpose(y, [0, 3, 1, 2]),
  },
  attention: {
    before: (...arrays) => arrays.map(swapTokensAndHeads),
    run: (q, k, v) => tf.matMul(tf.softmax(tf.matMul(tf.mul(q, q.shape[3] ** -0.5), k, false, true)), v),
    after: swapTokensAndHeads,
  },
  cumsum: { run: (x) => tf.cumsum(x) },
  mlp: { run: mlpStep },
};

export const has = (kind) => kind in FORMS;

function finish() {
  backend.endComputePassEncoder();
  if (backend.commandEncoder) backend.submitQueue();
  return backend.queue.onSubmittedWorkDone();
}

/** @returns {Promise<import("./trial.js").Trial>} */
export async function prepare(kind, inputs) {
  const { before = (...arrays) => arrays, run, after = tf.clone } = FORMS[kind];
  const args = tf.tidy(() => before(...inputs.map(({ values, shape }) => tf.tensor(values, shape))));
  for (const { dataId } of args) backend.uploadToGPU(dataId);
  let last = [];
  await finish();
  return {
    call() {
      tf.dispose(last);
      last = [tf.tidy(() => run(...args))].flat();
    },
    finish,
    async outputs() {
      const arrays = last.map((array) => after(array));
      const values = await Promise.all(arrays.map((array) => array.data()));
      tf.dispose(arrays);
      return values;
    },
    close: () => tf.dispose([args, last]),
  };
}
