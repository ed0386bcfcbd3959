// GPT-2's decoding step in jax-js: one jit over all layers, with a cache of keys and values.

import * as jax from "../node_modules/@jax-js/jax/dist/index.js";

const { numpy: np, nn, jit, tree } = jax;

if (!(await jax.init("webgpu")).includes("webgpu")) throw new Error("jax-js could not start its webgpu device.");
jax.defaultDevice("webgpu");

function likeliest(scores) {
  let best = 0;
  for (let i = 1; i < scores.length; i++) if (scores[i] > scores[best]) best = i;
  return best;
}

/**
 * @param {Record<string, import("./trial.js").Input>} tensors With `transposed`, a layer's matrices are (out, in).
 * @param {{layers: number, heads: number, context: number, transposed: boolean, argmaxOnHost: boolean}} options
 */
export async function prepare(tensors, { layers, heads, context, transposed, argmaxOnHost }) {
  const upload = ([name, { values, shape }]) => [name, np.array(values, { shape })];
  const weights = await jax.blockUntilReady(Object.fromEntries(Object.entries(tensors).map(upload)));
  const width = weights["wte.weight"].shape[1];
  const cacheShape = [context, heads, width / heads];

  const step = jit((params, cache, token, position) => {
    const linear = (name, x) => {
      const matrix = params[`${name}.weight`];
      return np.dot(x, transposed ? matrix.transpose() : matrix).add(params[`${name}.bias`]);
    };
    const norm = (name, x) => nn.standardize(x, -1).mul(params[`${name}.weight`]).add(params[`${name}.bias`]);
    const visible = np.arange(context).lessEqual(position.ref);
    const here = np.arange(context).equal(position.ref).reshape([context, 1, 1]);
    let x = params["wte.weight"].ref.slice(token).add(params["wpe.weight"].slice(position));
    const updated = cache.map(([keys, values], i) => {
      const projected = linear(`h.${i}.attn.c_attn`, norm(`h.${i}.ln_1`, x.ref));
      const [q, k, v] = np.split(projected.reshape([1, 3 * heads, -1]), 3, 1);
      // jax-js has no dynamic_update_slice, so a select writes the new row.
      [keys, values] = [np.where(here.ref, k, keys), np.where(here.ref, v, values)];
      const attended = nn.dotProductAttention(q, keys.ref, values.ref, { mask: visible.ref });
      x = x.add(linear(`h.${i}.attn.c_proj`, attended.reshape([1, width])));
      x = x.ref.add(linear(`h.${i}.mlp.c_proj`, nn.gelu(linear(`h.${i}.mlp.c_fc`, norm(`h.${i}.ln_2`, x)))));
      return [keys, values];
    });
    tree.dispose([visible, here]);
    const logits = np.dot(params["wte.weight"], norm("ln_f", x).reshape([width]));
    return [argmaxOnHost ? logits : np.argmax(logits).reshape([1]), updated];
  });

  return {
    /** The greedy tokens, and the milliseconds from the first of them to the last. */
    async generate(prompt, count) {
      let cache = Array.from({ length: layers }, () => [np.zeros(cacheShape), np.zeros(cacheShape)]);
      const one = (value) => np.array([value], { dtype: np.int32 });
      const advance = (token, position) => {
        const [result, updated] = step(tree.ref(weights), cache, token, one(position));
        cache = updated;
        return { result, arriving: result.ref.data() };
      };
      let current = null;
      for (const [position, token] of prompt.entries()) {
        current?.result.dispose();
        current = advance(one(token), position);
        await current.arriving;
      }
      const [tokens, times] = [[], []];
      for (let position = prompt.length; tokens.length < count; position++) {
        // A token that stays on the GPU can start the next step while it is being read.
        const ahead = argmaxOnHost ? null : advance(current.result.ref, position);
        const values = await current.arriving;
        tokens.push(argmaxOnHost ? likeliest(values) : values[0]);
        times.push(performance.now());
        current.result.dispose();
        current = ahead ?? advance(one(tokens.at(-1)), position);
      }
      await current.arriving;
      tree.dispose([cache, current.result]);
      return [tokens, times.at(-1) - times[0]];
    },
    close() {
      tree.dispose(weights);
      step.dispose();
    },
  };
}
