"""Programs whose sizes reach each schedule of the compiler: vectors, ragged edges, splits, tiles and device loops.

Sums are of small whole numbers, so they are exact in any order and a single wrong element shows.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.harness import bf16, booleans, c64, f16, f32, i8, i16, i32, key, u8


def whole(*shape):
    return f32(*shape).map(np.round)


def convolution_and_gradients(layouts, strides, padding, groups=1):
    def convolve(x, w):
        return lax.conv_general_dilated(x, w, strides, padding, dimension_numbers=layouts, feature_group_count=groups)

    def program(x, w):
        y, pull_back = jax.vjp(convolve, x, w)
        return y, pull_back(jnp.sign(y))

    return program


def layer_and_gradients(w, b, x):
    return jax.value_and_grad(lambda w, b: jax.nn.relu(x @ w + b).sum(), (0, 1))(w, b)


def max_pool_gradient(x):
    def pooled(x, size, stride):
        return lax.reduce_window(x, -jnp.inf, lax.max, (1, size, size, 1), (1, stride, stride, 1), "SAME").sum()

    return jax.grad(pooled)(x, 2, 2), jax.grad(pooled)(x, 3, 2)


def recurrence(w, xs):
    return lax.scan(lambda h, x: (jnp.sign(h @ w + x),) * 2, xs[0], xs)


def collatz_steps(start):
    def step(state):
        n, count = state
        return jnp.where(n == 1, 1, jnp.where(n % 2 == 1, 3 * n + 1, n // 2)), count + (n != 1)

    return lax.while_loop(lambda state: (state[0] != 1).any(), step, (start, jnp.zeros_like(start)))[1]


def rotating_carries(*parts):
    return lax.fori_loop(0, 5, lambda i, c: (*c[1:], c[0].at[i].add(c[1][i])), parts)


def independent_elements(x, row, small):
    def step(i, state):
        a, b, small, total = state
        return b, (a + b * row + i) % 7, small * 3 + 1, total + i

    return lax.fori_loop(0, 9, step, (x, -x, small, 0))


def neighbouring_updates(a, b, small, row, at):
    put = lambda x, new, shift=0: lax.dynamic_update_slice(x, new.astype(x.dtype)[None], (at + shift, 0))
    apart = put(a, row), put(small, row, 1)
    one_target = put(b, row * 2), put(b, row * 3, 1)
    c, d = a + 1, b + 1
    crossed = put(c, d[at, ::-1]), put(d, c[at, ::-1])
    chained = put(put(a + 2, row), -row, 1)
    return apart, one_target, crossed, chained, [put(x, row, k) for k, x in enumerate([b * k for k in range(2, 20)])]


def branch_in_a_loop(x):
    def halve_until_small(v):
        return lax.while_loop(lambda v: abs(v).max() > 4, lambda v: v / 2, v)

    return lax.fori_loop(0, 4, lambda i, v: lax.cond(i % 2 == 1, halve_until_small, lambda v: v * 16, v), x)


PROGRAMS = {
    "map with a ragged tail": (lambda x, y: (x * y + 1, x > y), f32(16387), f32(16387)),
    "map over views": (lambda x, b: (x.T + b, x[::-1, 1:] * 2, jnp.pad(x, ((1, 0), (4, 4)))), f32(132, 128), f32(132)),
    "map that transposes": (lambda x: (x.transpose(0, 2, 1) + 1, x.transpose(2, 0, 1) > 0), f32(3, 96, 72)),
    "map of packed types": (
        lambda a, b, c, d, e: (a * 3, b + b, c * 2, d * 2, ~e, a[1:] - 1),
        *(i8(16390), i16(16390), f16(16390), bf16(16390), booleans(16390)),
    ),
    "map of complex numbers": (lambda z: z * z.conj() + z, c64(128, 129)),
    "map of random bits": (lambda k: jax.random.bits(k, (129, 128)), key()),
    "more inputs than bindings": (lambda xs: (sum(xs), jnp.concatenate(xs)), [whole(5) for _ in range(40)]),
    "rows of aligned length": (lambda x: (jax.nn.softmax(x), x.argmax(1)), f32(33, 1024)),
    "rows of odd length": (lambda x: jax.nn.standardize(x), f32(21, 1001)),
    "long rows": (lambda x: jax.nn.log_softmax(x), f32(3, 9000)),
    "short rows": (lambda x: (x.sum(1), x - x.max(1, keepdims=True)), whole(2500, 8)),
    "columns": (lambda x: (x.sum(0), x - x.min(0)), whole(130, 132)),
    "odd columns": (lambda x: (x.sum(0), (x > 1).any(0)), whole(131, 133)),
    "middle axis": (lambda x: jax.nn.softmax(x, axis=1), f32(6, 70, 44)),
    "split reduction": (lambda x: (x.sum(), x.argmin(), x[:65536].max()), whole(100003)),
    "split columns": (lambda x: (x.sum(0), x[:, :3].sum(0)), whole(4099, 64)),
    "matrix times vector": (lambda a, v: (a @ v, v @ a), whole(260, 260), whole(260)),
    "vector times a tall matrix": (lambda v, a: v @ a, whole(1100), whole(1100, 260)),
    "tiles in four layouts": (lambda a, b: (a @ b, a.T @ b, a @ b.T, (a.T @ b.T).T), whole(68, 68), whole(68, 68)),
    "ragged tiles": (lambda a, b: a @ b + 1, whole(131, 67), whole(67, 45)),
    "large tiles": (lambda a, b: (a @ b.T)[::7, ::5], whole(2047, 20), whole(2040, 20)),
    "skinny tiles": (lambda a, b: (a @ b, b.T @ a.T), whole(300, 50), whole(50, 10)),
    "batched integer tiles": (lambda a, b: a @ b, i32(3, 40, 24), i32(3, 24, 36)),
    "split depth": (lambda a, b: a.T @ b, whole(4100, 12), whole(4100, 16)),
    "half-precision tiles": (lambda a, b: a @ b, f16(40, 32).map(np.round), f16(32, 48).map(np.round)),
    "layer with gradients": (layer_and_gradients, whole(48, 40), whole(40), whole(64, 48)),
    "convolution NCHW": (convolution_and_gradients(None, (1, 1), "SAME"), whole(2, 8, 12, 12), whole(8, 8, 3, 3)),
    "convolution NHWC": (
        convolution_and_gradients(("NHWC", "HWIO", "NHWC"), (2, 1), ((2, 0), (1, 1)), groups=2),
        *(whole(3, 13, 11, 8), whole(3, 2, 4, 24)),
    ),
    "pooling": (max_pool_gradient, whole(4, 23, 24, 8)),
    "prefix sums": (lambda x: (x.cumsum(1), x.cumsum(0), lax.cummax(x, 1, reverse=True)), whole(40, 301)),
    "long prefix sum": (lambda x: x.cumsum(), whole(40001)),
    "sort of rows": (lambda x: (jnp.sort(x), jnp.argsort(x)), whole(3, 300)),
    "long sort": (lambda x: jnp.argsort(x), whole(2, 5000)),
    "embedding and its gradient": (
        lambda table, ids: jax.value_and_grad(lambda t: (t[ids] ** 2).sum())(table),
        *(whole(50, 64), i32(300, lo=0, hi=50)),
    ),
    "scatters that collide": (
        lambda ids, v: (jnp.zeros(20, "uint8").at[ids].add(v), jnp.zeros(20, "uint8").at[ids].set(v)),
        *(i32(2000, lo=-3, hi=25), u8(2000)),
    ),
    "crowded scatters": (
        lambda ids, v: (v[:7].at[ids].add(v), v[:7].at[ids].max(v), v[:7, 0].astype(int).at[ids].add(1)),
        *(i32(3000, lo=-1, hi=9), whole(3000, 3)),
    ),
    "neighbouring updates": (neighbouring_updates, whole(5, 7), whole(5, 7), i8(5, 7), whole(7), i32(lo=0, hi=4)),
    "loop with a thread for each element": (independent_elements, whole(70, 33), whole(33), i8(70, 33)),
    "loop in one shader": (recurrence, whole(24, 24), whole(50, 24)),
    "loop of dispatches": (recurrence, whole(64, 64), whole(6, 16, 64)),
    "while in one shader": (collatz_steps, i32(300, lo=1, hi=30)),
    "while of dispatches": (collatz_steps, i32(300000, lo=1, hi=5)),
    "many small carries": (rotating_carries, *[whole(9) for _ in range(20)]),
    "large carries": (rotating_carries, *[whole(70000) for _ in range(3)]),
    "nested control in one shader": (branch_in_a_loop, whole(40)),
    "nested control of dispatches": (branch_in_a_loop, whole(600000)),
}
