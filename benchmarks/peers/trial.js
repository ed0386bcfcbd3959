// What the peers share. A peer's module exports `has(kind)`, and `prepare(kind, inputs)`, which gives a Trial.

/**
 * @typedef {{values: Float32Array, shape: number[]}} Input
 * @typedef {object} Trial One workload, with its inputs already on the GPU.
 * @property {() => unknown} call Queues the work once.
 * @property {() => Promise<unknown>} finish Waits for all that is queued.
 * @property {() => Promise<Float32Array[]>} outputs Those of the last call, in JAX's layout.
 * @property {() => void} close
 */

export const LEARNING_RATE = 0.01;
export const IN_NODE = import.meta.url.startsWith("file:");

/**
 * @param {Trial} trial
 * @param {number} calls
 * @returns {Promise<number>} milliseconds
 */
export async function round(trial, calls) {
  const start = performance.now();
  for (let i = 0; i < calls; i++) await trial.call();
  await trial.finish();
  return performance.now() - start;
}
