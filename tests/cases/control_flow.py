"""Loops and branches, alone and under each transformation."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.harness import behaviour, booleans, c64, case, f32, i32, key, note, positive, raises, scalar, values


def rnn(w, h, xs, **options):
    def step(h, x):
        h = jnp.tanh(jnp.sin(w) @ h + x)
        return h, h * x

    return lax.scan(step, h, xs, **options)


def doubling(x, limit):
    return lax.while_loop(lambda c: c[1] < limit, lambda c: (c[0] + 1, c[1] * 2 + x), (0, x))


def counted(calls, fn):
    def body(*args):
        calls.append(1)
        return fn(*args)

    return body


case("lax.scan", rnn, f32(2, 2), f32(2), f32(3, 2))
case("lax.scan", lambda w, h, xs: rnn(w, h, xs, reverse=True, unroll=2), f32(2, 2), f32(2), f32(3, 2), modes="grad")
case("lax.scan", lambda x: lax.scan(lambda c, _: (c * 0.5, c), x, length=3), f32(2), modes="eager grad")
case("lax.scan", lambda c, xs: lax.scan(lambda c, x: (c + x, c), c, xs), f32(2), f32(0, 2), modes="eager grad")
case("lax.scan", lambda xs: lax.scan(lambda c, x: (c * x, c), 1.0, xs), c64(3), modes="jit grad")
case("lax.scan", lambda k: lax.scan(lambda k, _: tuple(jax.random.split(k)), k, length=3), key(), modes="jit")


@case("lax.scan", f32(2), f32(4, 2), i32(4), modes="jit grad vmap")
def carries_that_rotate_stay_or_count(x, xs, ns):
    def step(carry, row):
        a, b, c = carry["abc"]
        new = {"abc": (b, c, a * row[0]), "same": carry["same"], "n": carry["n"] + row[1]}
        return new, (a * carry["same"], None, row[1] > 0, 1.0)

    return lax.scan(step, {"abc": (x, jnp.ones(2), jnp.zeros(2)), "same": x, "n": 0}, (xs, ns))


@case("lax.scan", f32(2), f32(2, 3, 2), modes="jit grad")
def nested_scans_with_a_branch(w, xs):
    def inner(c, x):
        return lax.cond(x[0] > 0, lambda: jnp.sin(c * w), lambda: c + jnp.exp(w) * x), None

    return lax.scan(lambda c, rows: (lax.scan(inner, c, rows)[0], c), w, xs)


# With w above 1, one rounding of the sine's argument can move the result by twice the tolerance.
@case("lax.scan", f32(2, lo=0.5, hi=1), f32(3, 2, lo=-1, hi=1), modes="jit")
def second_derivatives_of_a_scan(w, xs):
    def loss(w):
        return lax.scan(lambda c, x: (jnp.sin(c * w + x), None), w, xs)[0].sum()

    return jax.hessian(loss)(w), jax.jacrev(jax.grad(loss))(w), jax.jacrev(jax.jacfwd(loss))(w)


@case("lax.scan", f32(3, 2, 4), f32(4), modes="jit")
def mapped_axes_anywhere(xs, c):
    def run(c, xs):
        return lax.scan(lambda c, x: (c + x.sum(), (c, x, 1)), c, xs)

    return jax.vmap(run, (0, 2))(c, xs), jax.vmap(run, (None, 0), -1)(c, xs), jax.vmap(run, (0, None))(c, xs)


@behaviour("lax.scan")
def weak_carries_take_the_type_of_the_body():
    return (
        lax.scan(lambda c, x: (c + x, c), 0, jnp.ones(2, jnp.float16)),
        lax.scan(lambda c, x: (c + x, c), 0.0, jnp.ones(2)),
        lax.scan(lambda c, x: (c + 1, c), 0, length=2),
        lax.scan(lambda c, x: (1.0, c), jnp.float32(0), length=2),
        lax.scan(lambda c, x: (c, c), 2.0, length=2)[1],
        lax.while_loop(lambda c: c < 3, lambda c: c + 1.5, 0),
        lax.while_loop(lambda c: c < 3, lambda c: c + jnp.float32(1), 0.0),
        lax.fori_loop(0, 2, lambda i, c: i, 0),
        lax.fori_loop(0, jnp.int8(2), lambda i, c: c + i, 0),
    )


@behaviour(["lax.scan", "lax.while_loop", "lax.fori_loop", "lax.cond"])
def a_function_is_traced_once():
    calls, counts = [], []
    step, double = counted(calls, lambda c, x: (c + x, c)), counted(calls, lambda c: c * 2)
    add, small = counted(calls, lambda i, c: c + i), lambda c: c < 9
    for x in jnp.arange(1.0, 4.0):
        lax.scan(step, x, jnp.ones(3)), lax.while_loop(small, double, x), lax.fori_loop(0, 3, add, x)
        lax.cond(x > 1, double, double, x)
        counts.append(len(calls))
    return [count - counts[0] for count in counts]


@behaviour(["lax.scan", "lax.while_loop", "lax.fori_loop", "lax.cond", "lax.switch", "jax.disable_jit"])
def disable_jit_runs_python():
    seen = []

    def see(x):
        seen.append(float(x))
        return x + 1

    with jax.disable_jit():
        results = (
            lax.scan(lambda c, x: (see(c), see(x)), jnp.float32(0), jnp.arange(2.0), reverse=True),
            lax.while_loop(lambda c: c < 2, see, jnp.float32(0)),
            lax.fori_loop(3, 5, lambda i, c: see(c + i), jnp.float32(0)),
            lax.cond(False, jnp.sin, see, jnp.float32(7)),
            lax.switch(9, [jnp.sin, see], jnp.float32(8)),
            jax.jit(see)(jnp.float32(9)),
        )
    return results, seen


raises("lax.scan", lambda: lax.scan(lambda c, x: (c, x), 0, (jnp.ones(2), jnp.ones(3))), match="sizes")
raises("lax.scan", lambda: lax.scan(lambda c, x: (c, x), 0, jnp.ones(2), length=3), match="length=3")
raises("lax.scan", lambda: lax.scan(lambda c, x: (c, x), 0), match="no length")
raises("lax.scan", lambda: lax.scan(lambda c, x: (c, x), 0, 1.0), match="first axis")
raises("lax.scan", lambda: lax.scan(lambda c, x: c, 0, jnp.ones(2)), match="pair")
raises("lax.scan", lambda: lax.scan(lambda c, x: ([c], x), 0, jnp.ones(2)), match="structure")
raises("lax.scan", lambda: lax.scan(lambda c, x: (c + x, x), 0.0, jnp.ones((2, 3))), match=r"leaves as f32\[3\]")
raises("lax.scan", lambda: lax.scan(lambda c, x: (c + x, x), jnp.int32(0), jnp.ones(2)), match="enters as i32")
raises("lax.scan", lambda: jax.jit(lambda n: lax.scan(lambda c, _: (c, c), 0, length=n))(3), match="length")

case("lax.while_loop", doubling, positive(), f32(lo=5, hi=40))
case("lax.while_loop", lambda x: lax.while_loop(lambda c: False, jnp.sin, x), f32(2), modes="eager")
case("lax.while_loop", lambda x: jax.linearize(lambda x: doubling(x, 9.0)[1], x)[1](x), positive(), modes="jit vmap")
case("lax.while_loop", lambda x: jax.grad(lambda x: x * doubling(x, 9.0)[0])(x), positive(), modes="jit")
case("lax.while_loop", lambda x: jax.jacfwd(jax.jacfwd(lambda x: doubling(x * x, 9.0)[1]))(x), positive(), modes="jit")


@case("lax.while_loop", i32(2, 3, lo=1, hi=12), modes="jit")
def collatz_under_two_vmaps(ns):
    def step(state):
        return lax.cond(state[0] % 2, lambda n: 3 * n + 1, lambda n: n // 2, state[0]), state[1] + 1

    return jax.vmap(jax.vmap(lambda n: lax.while_loop(lambda s: s[0] != 1, step, (n, 0))[1]))(ns)


raises("lax.while_loop", lambda: jax.grad(lambda x: doubling(x, 9.0)[1])(1.0), match="Reverse-mode")
raises("lax.while_loop", lambda: lax.while_loop(lambda c: c, lambda c: c - 1, 3), match="boolean scalar")
raises("lax.while_loop", lambda: lax.while_loop(lambda c: c < 1, lambda c: c, jnp.ones(2)), match="boolean scalar")

case("lax.fori_loop", lambda x: lax.fori_loop(1, 4, lambda i, c: jnp.sin(c) * i + x, x), f32(2))
case("lax.fori_loop", lambda n, x: lax.fori_loop(0, n, lambda i, c: c + i * x, x), i32(lo=0, hi=5), f32(2))
case("lax.fori_loop", lambda x: lax.fori_loop(0, 4, lambda i, c: c.at[i].mul(c[i - 1]), x), f32(4), modes="grad")
case("lax.fori_loop", lambda x: lax.fori_loop(3, 1, lambda i, c: c + 1, x), f32(2), modes="eager")
raises("lax.fori_loop", lambda: lax.fori_loop(jnp.int8(0), jnp.int32(2), lambda i, c: c, 0), match="one dtype")
raises("lax.fori_loop", lambda: jax.jit(lambda n: lax.fori_loop(0, n, max, 0, unroll=2))(3), match="unroll")

case("lax.cond", lambda p, x, y: lax.cond(p, lambda x: jnp.sin(x) * y, jnp.exp, x), booleans(), f32(2), f32(2))
case("lax.cond", lambda p, x: lax.cond(p, lambda: (x, 1), lambda: (jnp.ones(2), 2)), scalar(0.5), f32(2))


@case("lax.cond", values([-1.0, 0.0, 4.0]), modes="jit")
def a_branch_not_taken_leaves_no_nan(xs):
    def f(x):
        return lax.cond(x > 0, jnp.sqrt, jnp.negative, x)

    gradient = jax.grad(lambda xs: jax.vmap(f)(xs).sum())
    shared = jax.grad(lambda w: jax.vmap(lambda x: lax.cond(x > 0, lambda: jnp.sqrt(w * x), lambda: w))(xs).sum())
    return jax.vmap(jax.grad(f))(xs), gradient(xs), jax.jacrev(gradient)(xs), shared(2.0)


@case("lax.cond", f32(2), modes="jit")
def second_derivatives_of_a_branch(x):
    def f(x, p):
        return lax.cond(p, lambda: jnp.sin(x).prod(), lambda: jnp.exp(x[0]) * x[1] ** 3)

    return [(jax.hessian(f)(x, p), jax.jacrev(jax.grad(f))(x, p)) for p in (x[0] > 0, x[0] <= 0)]


@behaviour(["lax.cond", "lax.switch"])
def types_of_branches():
    one = jnp.float32(1)
    return (
        lax.cond(True, lambda: 1.0, lambda: one),
        lax.cond(True, lambda: one, lambda: 1.0),
        lax.cond(np.int8(0), lambda x: x, lambda x: -x, operand=2),
        lax.cond(True, lambda: None, lambda: None),
        lax.cond(False, 1.0, jnp.sin, 2.0, jnp.cos),
        lax.switch(-3, [lambda: 1, lambda: 2]),
        lax.switch(4, [lambda x: x], 2),
        jax.jit(lambda i: lax.switch(i, [lambda: 1, lambda: 2]))(jnp.uint8(200)),
    )


raises("lax.cond", lambda: lax.cond(jnp.ones(2) > 0, lambda: 1, lambda: 2), match="scalar")
raises("lax.cond", lambda: lax.cond(True, lambda: 1, lambda: 2.0), match="dtypes")
raises("lax.cond", lambda: lax.cond(True, lambda: 1, lambda: (1,)), match="structure")
raises("lax.cond", lambda: lax.cond(True, 1, 2), match="function")

case("lax.switch", lambda i, x: lax.switch(i, [jnp.sin, lambda y: x * y, jnp.ones_like], x), i32(lo=-1, hi=4), f32(2))
raises("lax.switch", lambda: lax.switch(1.0, [lambda: 1, lambda: 2]), match="integer")
raises("lax.switch", lambda: lax.switch(0, []), match="at least one")

case("lax.map", lambda w, xs: lax.map(lambda x: {"y": jnp.sin(x * w)}, xs), f32(2), f32(3, 2))
case("lax.map", lambda xs: [lax.map(jnp.prod, xs, batch_size=n) for n in (2, 5, 7, 0)], f32(5, 2), modes="eager grad")

case("lax.associative_scan", lambda x: lax.associative_scan(jnp.multiply, x), f32(5))
case("lax.associative_scan", lambda x: lax.associative_scan(jnp.matmul, x, reverse=True), f32(6, 2, 2), modes="eager")
case("lax.associative_scan", lambda x: lax.associative_scan(jnp.logical_xor, x, axis=-1), booleans(2, 7), modes="jit")


@case("lax.associative_scan", f32(2, 11), f32(2, 11), modes="jit")
def a_linear_recurrence(a, b):
    def compose(first, second):
        return first[0] * second[0], second[0] * first[1] + second[1]

    return [lax.associative_scan(compose, (a[:, :n], b[:, :n]), axis=1) for n in (0, 1, 2, 11)]


raises("lax.associative_scan", lambda: lax.associative_scan(max, (jnp.ones(2), jnp.ones(3))), match="one size")

case("lax.platform_dependent", lambda x: lax.platform_dependent(x, tpu=jnp.cos, default=jnp.sin), f32(2))
note("lax.platform_dependent", "Chooses by the default device while tracing. The keywords are `cpu` and `webgpu`.")
note(["lax.scan", "lax.fori_loop"], "`unroll` is a hint: the device decides how to run a loop.")
