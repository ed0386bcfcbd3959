"""Functions that bring their own derivative. Each rule is wrong on purpose, so that a lost rule shows."""

import functools

import jax
import jax.numpy as jnp
from jax import lax

from tests.harness import behaviour, case, f32, i32, note, raises


def with_jvp(scale=3.0, shift=0.0):
    f = jax.custom_jvp(lambda x: jnp.sin(x) + shift)
    f.defjvp(lambda primals, tangents: (f(*primals), scale * f(*primals) * tangents[0]))
    return f


def with_vjp(scale=3.0, shift=0.0):
    f = jax.custom_vjp(lambda x: jnp.sin(x) + shift)
    f.defvjp(lambda x: (f(x), f(x)), lambda y, g: (scale * y * g,))
    return f


def in_every_context(f, x):
    contexts = [
        f,
        jax.jit(f),
        jax.checkpoint(f),
        lambda x: jax.vmap(f)(jnp.stack([x, -x / 2])).sum(),
        lambda x: lax.cond(x < 5, f, jnp.cos, x),
    ]
    looped = jax.grad(lambda x: lax.scan(lambda c, _: (f(c) * f(x), None), x, length=2)[0])(x)
    return looped, [(jax.grad(g)(x), jax.grad(jax.grad(g))(x)) for g in contexts]


case("jax.custom_jvp", lambda x: with_jvp()(x), f32(2))
note("jax.custom_jvp", "Inside `scan`, the rule also holds for second derivatives, where JAX drops it.")
case("jax.custom_vjp", lambda x: with_vjp()(x), f32(2))
case("jax.custom_jvp", lambda x: in_every_context(with_jvp(), x), f32(), modes="jit")
case("jax.custom_vjp", lambda x: in_every_context(with_vjp(), x), f32(), modes="jit")


@case(["jax.custom_jvp", "jax.custom_vjp"], f32(), f32(), modes="eager jit vmap")
def rules_that_close_over_tracers(x, y):
    return [jax.grad(make(y, y))(x) for make in (with_jvp, with_vjp)]


@case("jax.custom_jvp", f32(2), f32(), modes="eager grad")
def nondiff_arguments_keywords_and_defjvps(x, y):
    @functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
    def apply(fn, x, scale=2.0):
        return {"y": fn(x) * scale}

    apply.defjvp(lambda fn, primals, tangents: (apply(fn, *primals), {"y": fn(primals[0]) * tangents[0] + tangents[1]}))
    product = jax.custom_jvp(lambda x, y: x * y)
    product.defjvps(lambda t, out, x, y: t * out, None)
    return apply(jnp.sin, x), apply(jnp.cos, scale=y, x=x), product(x, y)


@case("jax.custom_vjp", f32(2), f32(), i32(), modes="eager grad vmap")
def pytrees_integers_and_none_cotangents(x, y, n):
    @functools.partial(jax.custom_vjp, nondiff_argnums=(1,))
    def f(pair, label, n):
        return pair["x"] * pair["y"] * n, n + len(label)

    def backward(label, residuals, cotangents):
        return {"x": None, "y": jnp.sum(cotangents[0]) * residuals * len(label)}, None

    f.defvjp(lambda pair, label, n: (f(pair, label, n), n), backward)
    return f({"x": x, "y": y}, "abc", n)


@behaviour(["jax.custom_jvp", "jax.custom_vjp"])
def symbolic_zeros():
    seen = []
    f, g = jax.custom_jvp(lambda x, y: x * y), jax.custom_vjp(lambda x, y: (x * y, x))

    def jvp(primals, tangents):
        seen.append([isinstance(t, jax.custom_derivatives.SymbolicZero) for t in tangents])
        return f(*primals), tangents[0] * 5

    def forward(x, y):
        seen.append([x.perturbed, y.perturbed])
        return (x.value * y.value, x.value), None

    def backward(_, cotangents):
        seen.append([isinstance(t, jax.custom_derivatives.SymbolicZero) for t in cotangents])
        return cotangents[0] * 7, None

    f.defjvp(jvp, symbolic_zeros=True)
    g.defvjp(forward, backward, symbolic_zeros=True)
    x = jnp.float32(2)
    return jax.grad(f)(x, x), jax.grad(lambda x, y: g(x, y)[0])(x, x), seen


@case("jax.custom_jvp", f32(3), modes="jit")
def a_rule_that_branches_on_its_tangent(xs):
    f = jax.custom_jvp(lambda x: x * x)

    @f.defjvp
    def jvp(primals, tangents):
        (x,), (t,) = primals, tangents
        t = lax.cond(x > 0, lambda t: t * x, lambda t: -t, t)
        return f(x), jax.jit(lambda x, t: jnp.cos(x) * t)(x, t)

    return jax.vmap(jax.grad(f))(xs), jax.grad(lambda xs: lax.map(f, xs).sum())(xs)


@case("jax.custom_vjp", f32(2, 3), f32(), modes="jit")
def inside_a_branch_under_two_vmaps(xs, w):
    def f(x, w):
        return lax.cond(x > 0, lambda: with_vjp()(x * w) + with_vjp()(w), lambda: x)

    return jax.grad(lambda xs, w: jax.vmap(jax.vmap(f, (0, None)), (0, None))(xs, w).sum(), (0, 1))(xs, w)


@case("jax.custom_gradient", f32(2), f32(2))
def gradients_from_a_closure(x, y):
    both = jax.custom_gradient(lambda x, y: (x * y, lambda g: (g * x, 2 * g)))
    return both(x, y), jax.custom_gradient(lambda x: (x, lambda g: jnp.clip(g, -0.5, 0.5)))(x)


@case("jax.closure_convert", f32(2), f32(2))
def a_rule_for_what_a_function_closes_over(x, y):
    converted, hoisted = jax.closure_convert(lambda x: jnp.sin(x * y), x)
    apply = jax.custom_vjp(lambda x, hoisted: converted(x, *hoisted))
    apply.defvjp(
        lambda *args: jax.vjp(lambda x, hoisted: converted(x, *hoisted), *args), lambda pull_back, g: pull_back(2 * g)
    )
    return apply(x, hoisted)


def differentiate_with(jvp=None, bwd=None):
    f = (jax.custom_jvp if jvp else jax.custom_vjp)(lambda x: x.sum())
    f.defjvp(jvp) if jvp else f.defvjp(lambda x: (x.sum(), None), bwd)
    return jax.grad(f)(jnp.ones(2))


raises("jax.custom_jvp", lambda: jax.custom_jvp(jnp.sin)(1.0), match="defjvp")
raises("jax.custom_jvp", lambda: differentiate_with(jvp=lambda p, t: t[0].sum()), match="pair")
raises("jax.custom_jvp", lambda: differentiate_with(jvp=lambda p, t: (p[0].sum(), t[0])), match="must match")
raises("jax.custom_vjp", lambda: differentiate_with(bwd=lambda _, g: (g, g)), match="tuple")
raises("jax.custom_vjp", lambda: differentiate_with(bwd=lambda _, g: (jnp.ones(3),)), match="must match")
raises("jax.custom_vjp", lambda: jax.jvp(with_vjp(), (1.0,), (1.0,)), match="forward-mode")
