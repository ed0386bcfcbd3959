"""What transformations take as arguments, and when `jit` traces again."""

import collections
import dataclasses

import jax
import jax.numpy as jnp
import numpy as np

from tests.harness import behaviour, case, f32


@behaviour("jax.jit")
def wrapping_a_function_again_does_not_trace_it_again():
    traces = []
    f = lambda x, scale=2: traces.append(scale) or x * scale
    return [jax.jit(f)(1.0), jax.jit(f)(2.0), jax.jit(f, static_argnums=1)(1.0, 3)], traces


@behaviour("jax.vjp", f32(3))
def the_cotangent_of_an_integer_is_ignored(x):
    out, pull_back = jax.vjp(lambda x: (x * 2, jnp.argmax(x)), x)
    return pull_back(out)


@behaviour("jax.custom_vjp", f32(3))
def python_numbers_among_the_residuals_stay_static(x):
    f = jax.custom_vjp(jnp.sin)
    f.defvjp(lambda x: (f(x), (x, True)), lambda saved, g: (g * saved[0] if saved[1] else g,))
    return jax.jit(jax.grad(lambda x: f(x).sum()))(x)


@behaviour("jax.eval_shape", f32(3))
def types_stand_for_arrays_where_nothing_runs(x):
    return jax.eval_shape(jnp.sin, jax.typeof(x)), jax.eval_shape(lambda: jax.ShapeDtypeStruct((), jnp.float32))


@behaviour("jax.jit", f32(4, 8), f32(8, 3))
def the_cost_of_a_layer(x, w):
    return jax.jit(lambda x, w: x @ w + 1).lower(x, w).cost_analysis()["flops"]


class Scaled:
    """A container whose static data changes the result."""

    def __init__(self, value, scale):
        self.value, self.scale = value, scale


jax.tree_util.register_pytree_node(Scaled, lambda s: ([s.value], s.scale), lambda scale, xs: Scaled(xs[0], scale))
Pair, Twin = (collections.namedtuple(name, "first second") for name in ("Pair", "Twin"))


@behaviour("jax.jit", f32(2))
def a_function_that_is_called_often_still_notices_every_change(x):
    @jax.jit
    def f(tree, **named):
        return Scaled((tree, named), 1), sum(jax.tree.leaves(tree)) * tree["it's"].scale

    usual = {"it's": Scaled(x, 2), "list": [x, None], "pair": Pair(1.0, np.ones(2, np.float32))}
    changes = [
        *[{"it's": other} for other in (Scaled(x, 3), Scaled(x[:1], 2), Scaled((x,), 2))],
        *[{"list": other} for other in ((x, None), [x], [x, x], [None, x], [x.astype(int), None], x)],
        *[{"pair": other} for other in (Twin(*usual["pair"]), Pair(1, x), Pair(5.0, x), tuple(usual["pair"]))],
        {"more": x},
    ]
    for _ in range(40):
        f(usual)
    results = [f(usual), f(usual, extra=x), f({"it's": usual["it's"], "a": x, "b": x})]
    return [
        (scaled.value[0]["it's"].value, {**scaled.value[0], "it's": None}, scaled.value[1], total)
        for scaled, total in results + [f(usual | change) for change in changes]
    ]


@behaviour("jax.jit", f32(2))
def a_function_that_is_called_often_still_notices_static_arguments_and_cleared_caches(x):
    traces, settings = [], dataclasses.make_dataclass("Settings", ["scale"], unsafe_hash=True)(2)
    f = jax.jit(lambda x, settings: traces.append(1) or x * settings.scale, static_argnums=1)
    results = [f(x, settings) for _ in range(40)][-1:]
    f.clear_cache()
    results += [f(x, settings) for _ in range(40)][-1:]
    return results, f(x, dataclasses.replace(settings, scale=3)), len(traces)


@case("lax.cond", f32(3), f32(2), modes="eager grad")
def what_every_branch_passes_on_stays_unmapped(xs, shared):
    choose = lambda x: jax.lax.cond(x > 0, lambda x, s: (x * s, s), lambda x, s: (x + s, s), x, shared)
    return jax.vmap(choose, out_axes=(0, None))(xs), jax.lax.cond(xs[0] > 0, lambda: shared, lambda: shared)
