"""Calls from programs back to Python."""

import contextlib
import io
import logging

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental import io_callback

from tests.harness import behaviour, case, f32, note, raises


def printed(fn, *args):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        jax.block_until_ready(fn(*args))
        jax.effects_barrier()
    return text.getvalue().splitlines()


def host_sin(x, **options):
    return jax.pure_callback(np.sin, jax.ShapeDtypeStruct(x.shape, x.dtype), x, **options)


def noisy(x):
    jax.debug.print("x = {}", x, ordered=True)
    return x * x


case("jax.pure_callback", lambda x: host_sin(x * 2, vmap_method="sequential") + 1, f32(3))
case("jax.pure_callback", lambda x: lax.scan(lambda c, x: (host_sin(c + x), c), x[0], x), f32(3), modes="jit")


@behaviour("jax.pure_callback", f32(3, 2), f32(2))
def what_each_vmap_method_passes(xs, y):
    shapes = []

    def add(pair, *, scale):
        shapes.append((pair[0].shape, pair[1].shape))
        return {"sum": (np.asarray(pair[0]) + np.asarray(pair[1])) * np.asarray(scale)[..., :1]}

    def mapped(method):
        return jax.vmap(lambda x: jax.pure_callback(add, {"sum": y}, (x, y), scale=y, vmap_method=method))(xs)

    return jax.block_until_ready([mapped(method) for method in ("sequential", "expand_dims", "broadcast_all")]), shapes


@case("jax.pure_callback", f32(2), modes="jit grad")
def a_callback_with_a_custom_derivative(x):
    f = jax.custom_jvp(lambda x: host_sin(x))
    f.defjvps(lambda t, _, x: t * jnp.cos(x))
    return f(x)


raises("jax.pure_callback", lambda: jax.vmap(host_sin)(jnp.ones(2)), match="vmap_method")
raises("jax.pure_callback", lambda: jax.grad(host_sin)(jnp.float32(1)), match="custom_jvp")
raises("jax.pure_callback", lambda: jax.pure_callback(lambda: np.ones(3, "f"), jnp.ones(2)).tolist(), match="declared")
raises("jax.pure_callback", lambda: jax.pure_callback(lambda: 1 / 0, jnp.ones(2)).tolist(), match="ZeroDivisionError")


@behaviour(["io_callback", "jax.effects_barrier"])
def only_effects_survive_without_a_use():
    seen = []

    def record(x):
        seen.append(int(x))
        return x

    @jax.jit
    def f(x):
        jax.pure_callback(record, x, x + 100)
        lax.fori_loop(0, 3, lambda i, c: c + io_callback(record, x, i * x, ordered=True), x)
        lax.cond(x > 0, lambda: io_callback(record, x, -x, ordered=True), lambda: io_callback(record, x, x))

    f(jnp.int32(2))
    jax.effects_barrier()
    return seen


raises("io_callback", lambda: jax.vmap(lambda x: io_callback(abs, x, x, ordered=True))(jnp.ones(2)), match="ordered")


@raises("io_callback", match="every branch")
def a_mapped_predicate_would_repeat_an_effect():
    return jax.vmap(lambda x: lax.cond(x > 0, lambda: io_callback(abs, x, x), lambda: x))(jnp.ones(2))


@behaviour("jax.debug.print")
def formats():
    def f(x):
        jax.debug.print("{} {y} {}", x, "text", y={"a": 1}["a"], ordered=True)
        jax.debug.print(ordered=True)("{:.2f} {{}}", x[1])
        jax.debug.print("plain", ordered=True)
        jax.debug.print("{}", {"x": x}, ordered=True)

    return printed(f, jnp.arange(2.0)), printed(jax.jit(f), jnp.arange(2.0))


@behaviour("jax.debug.print")
def prints_under_each_transformation():
    def looped(x):
        def step(c, _):
            jax.debug.print("step {}", c + x, ordered=True)
            return noisy(c), None

        return lax.scan(step, x, length=2)[0]

    return (
        printed(jax.jit(jax.grad(noisy)), 3.0),
        printed(jax.vmap(noisy), jnp.arange(2.0)),
        printed(jax.grad(looped), 2.0),
        printed(jax.jit(lambda x: lax.while_loop(lambda c: c < 9, noisy, x) is None), 2.0),
        printed(jax.grad(lambda x: lax.cond(x > 0, noisy, jnp.sin, x)), 2.0),
        printed(jax.grad(jax.checkpoint(noisy)), 2.0),
    )


raises("jax.debug.callback", lambda: jax.debug.callback(lambda x: {}["missing"], 1), match="missing")
raises("jax.debug.print", lambda: jax.debug.print("no field", 1), match="f-string")
raises("jax.debug.print", lambda: jax.debug.print("{x}"), match="x")


@behaviour("jax.debug.callback")
def sees_cotangents_in_a_backward_rule():
    seen = []
    tap = jax.custom_vjp(lambda x: x)

    def backward(_, g):
        jax.debug.callback(lambda label, g: seen.append((label, float(g))), "g", g=g, ordered=True)
        return (g,)

    tap.defvjp(lambda x: (x, None), backward)
    result = jax.jit(jax.grad(lambda x: lax.fori_loop(0, 2, lambda _, c: 3 * tap(c), x)))(1.0)
    jax.effects_barrier()
    return result, seen


@behaviour("jax.debug.log")
def logs_at_level_info():
    seen, root = [], logging.getLogger()
    handler, level = logging.Handler(), root.level
    handler.emit = lambda record: seen.append((record.levelname, record.getMessage()))
    root.addHandler(handler)
    root.setLevel(logging.INFO)
    try:
        jax.jit(lambda x: jax.debug.log("value {}", x))(2)
        jax.effects_barrier()
    finally:
        root.removeHandler(handler)
        root.setLevel(level)
    return [entry for entry in seen if entry[1].startswith("value")]


note("jax.debug.log", "The logger is named `webjax`.")
