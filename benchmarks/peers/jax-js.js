// The workloads in jax-js. It consumes an array on use, unless it is passed as `.ref`.

import * as jax from "../node_modules/@jax-js/jax/dist/index.js";
// The package does not export its back end. This name belongs to the version in package.json.
import { s as getBackend } from "../node_modules/@jax-js/jax/dist/backend-CnjgxpXq.js";
import { LEARNING_RATE } from "./trial.js";

const { numpy: np, nn, lax, jit, tree } = jax;
const HEADS = 4;
const RNN_STEPS_PER_JIT = 10;
const DEVICE = new URL(import.meta.url).searchParams.get("device") ?? "webgpu";

if (!(await jax.init(DEVICE)).includes(DEVICE)) throw new Error(`jax-js could not start its ${DEVICE} device.`);
jax.defaultDevice(DEVICE);
const queue = DEVICE === "webgpu" ? jax.getWebGPUDevice().queue : null;

// jax-js submits only what is awaited, and each await ends in an empty read from the GPU. Without those reads it
// waits once a round, like the other contenders.
if (queue) {
  const backend = getBackend("webgpu");
  const read = backend.read.bind(backend);
  backend.read = async (slot, start, count) => (count === 0 ? new Uint8Array() : read(slot, start, count));
}

const conv = (x, w) => lax.convGeneralDilated(x, w, [1, 1], "SAME");
const normalize = (x) => nn.standardize(x, -1);

function mlp([first, second, third], x) {
  return np.matmul(nn.relu(np.matmul(nn.relu(np.matmul(x, first)), second)), third);
}

function cnn(weights, x) {
  for (const w of weights.slice(0, 2)) x = lax.reduceWindow(nn.relu(conv(x, w)), np.max, [2, 2], [2, 2]);
  return np.matmul(nn.relu(np.matmul(x.reshape([x.shape[0], -1]), weights[2])), weights[3]);
}

function transformer([embedding, positions, ...rest], x) {
  const [batch, tokens] = x.shape;
  // With the tokens of all examples as rows, a weight's gradient is one plain product.
  const rows = (array) => array.reshape([batch * tokens, -1]);
  x = rows(np.matmul(rows(x), embedding).reshape([batch, tokens, -1]).add(positions));
  while (rest.length > 1) {
    const [query, key, value, merge, up, down] = rest.splice(0, 6);
    const normal = normalize(x.ref);
    const heads = [query, key, value].map((w) => np.matmul(normal.ref, w).reshape([batch, tokens, HEADS, -1]));
    normal.dispose();
    x = x.add(np.matmul(rows(nn.dotProductAttention(...heads, { isCausal: true })), merge));
    x = x.ref.add(np.matmul(nn.gelu(np.matmul(normalize(x), up)), down));
  }
  return np.matmul(normalize(x), rest[0]).reshape([batch, tokens, -1]);
}

function trainingStep(model, { withLoss }) {
  const loss = (weights, x, y) => nn.logSoftmax(model(weights, x)).mul(y).sum().neg();
  return (...args) => {
    const weights = args.slice(0, -2);
    const [value, gradients] = jax.valueAndGrad(loss)(tree.ref(weights), ...args.slice(-2));
    const updated = weights.map((w, i) => w.sub(gradients[i].mul(LEARNING_RATE)));
    if (withLoss) return [...updated, value];
    value.dispose();
    return updated;
  };
}

/** jax-js has no scan. A loop over a jitted stretch of steps has the same kernels as a full unrolling. */
function rnn() {
  const stretch = jit((w, u, state, total, xs) => {
    for (let step = 0; step < xs.shape[0]; step++) {
      state = np.tanh(np.matmul(state, w.ref).add(np.matmul(xs.ref.slice(step), u.ref)));
      total = total.add(state.ref);
    }
    tree.dispose([w, u, xs]);
    return [state, total];
  });
  return async (w, u, state, ...stretches) => {
    let total = np.zeros(state.shape);
    for (const xs of stretches) [state, total] = await jax.blockUntilReady(stretch(w.ref, u.ref, state, total, xs));
    tree.dispose([w, u, state]);
    return total;
  };
}

function splitSteps({ values, shape: [steps, ...rest] }) {
  const size = values.length / steps;
  return Array.from({ length: Math.ceil(steps / RNN_STEPS_PER_JIT) }, (_, i) => {
    const part = values.slice(i * RNN_STEPS_PER_JIT * size, (i + 1) * RNN_STEPS_PER_JIT * size);
    return { values: part, shape: [part.length / size, ...rest] };
  });
}

function eagerChain(x, a, b) {
  for (let i = 0; i < 50; i++) x = x.mul(a.ref).add(b.ref);
  tree.dispose([a, b]);
  return x;
}

const JITTED = {
  matmul: (a, b) => np.matmul(a, b),
  matvec: (a, v) => np.matmul(a, v),
  gelu: (x) => nn.gelu(x.mul(1.5).add(0.5)),
  sum: (x) => x.sum(),
  softmax: (x) => nn.softmax(x),
  layernorm: normalize,
  conv,
  attention: (q, k, v) => nn.dotProductAttention(q, k, v),
  sort: (x) => np.sort(x),
  cumsum: (x) => np.cumsum(x),
  mlp: trainingStep(mlp, { withLoss: false }),
  cnn: trainingStep(cnn, { withLoss: true }),
  transformer: trainingStep(transformer, { withLoss: true }),
  add: (x) => x.add(1),
};
const DRIVEN_FROM_JAVASCRIPT = { rnn: rnn(), eager: eagerChain };

export const has = (kind) => kind in JITTED || kind in DRIVEN_FROM_JAVASCRIPT;

/** @returns {Promise<import("./trial.js").Trial>} */
export async function prepare(kind, inputs) {
  if (kind === "rnn") inputs = [...inputs.slice(0, -1), ...splitSteps(inputs.at(-1))];
  const args = await jax.blockUntilReady(inputs.map(({ values, shape }) => np.array(values, { shape })));
  const run = DRIVEN_FROM_JAVASCRIPT[kind] ?? jit(JITTED[kind]);
  const finish = async () => queue?.onSubmittedWorkDone();
  let last = [];
  await finish();
  return {
    async call() {
      tree.dispose(last);
      last = [];
      last = await jax.blockUntilReady([await run(...tree.ref(args))].flat());
    },
    finish,
    outputs: () => Promise.all(last.map((array) => array.ref.data())),
    close: () => tree.dispose([args, last]),
  };
}
