"""jit, differentiation, vmap and checkpoint, and how they compose."""

import contextlib
import functools
import io
import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jax import ad_checkpoint, lax

from tests.harness import behaviour, c64, case, f32, i32, note, raises


def wave(x):
    return jnp.sum(jnp.sin(x) * x)


def layer(params, x):
    return {"y": jnp.tanh(params["w"] @ x + params["b"]), "total": jnp.sum(x * x)}


def forward(f):
    return lambda x: jax.jvp(f, (x,), (jnp.ones_like(x),))[1]


def linearized(f):
    return lambda x: jax.linearize(f, x)[1](jnp.ones_like(x))


def mapped(f):
    return lambda x: jax.vmap(f)(jnp.stack([x, x / 2])).sum()


def residual_shapes(f, *args):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        ad_checkpoint.print_saved_residuals(f, *args)
    return sorted(line.split()[0] for line in text.getvalue().splitlines())


case("jax.jit", lambda x, y: jax.jit(lambda x, *, z: jax.jit(lambda: x * y)() + z)(x, z=y), f32(2), f32(2))
case("jax.grad", lambda x, y: jax.grad(lambda x, y: wave(x * y), (0, 1))(x, y), f32(2), f32())
case("jax.value_and_grad", lambda x: jax.value_and_grad(lambda x: (wave(x), [x * 2]), has_aux=True)(x), f32(2))
case("jax.jvp", lambda x, t: jax.jvp(lambda x: (jnp.sin(x), 1.0, x > 0), [x], [t])[1][:2], f32(2), f32(2))
case("jax.linearize", lambda x, t: jax.linearize(wave, x)[1](t), f32(2), f32(2))
case("jax.vjp", lambda x, y: jax.vjp(lambda x, y: jnp.sin(x) * y, x, y)[1](x), f32(2), f32())
case("jax.jacfwd", lambda w, x: jax.jacfwd(layer, (0, 1))({"w": w, "b": x[0]}, x), f32(1, 2), f32(2))
case("jax.jacrev", lambda w, x: jax.jacrev(layer, (0, 1))({"w": w, "b": x[0]}, x), f32(1, 2), f32(2))
case("jax.jacobian", lambda x: jax.jacobian(lambda x: (x * x[0], x), has_aux=True)(x), f32(2))
case("jax.hessian", lambda x: jax.hessian(lambda p: wave(p[0] * p[1]))((x, x[0])), f32(2))
case("jax.vmap", lambda x, y: jax.vmap(jnp.outer, (1, None), -1)(x, y), f32(2, 3), f32(2))
case("jax.grad", lambda x: jax.grad(lambda x: jnp.sum(lax.stop_gradient(x) * x))(x), f32(2), modes="eager grad")


@case("jax.grad", c64(), modes="eager")
def complex_derivatives(z):
    holomorphic = [d(jnp.sin, holomorphic=True)(z) for d in (jax.grad, jax.jacfwd, jax.jacrev)]
    return holomorphic, jax.grad(lambda z: jnp.abs(z * z))(z)


@behaviour("composition", f32())
def every_order_of_two_transformations(x):
    transformations = (jax.jit, jax.grad, forward, linearized, mapped, jax.checkpoint)
    return jax.jit(lambda x: [f(g(wave))(x) for f, g in itertools.product(transformations, repeat=2)])(x)


@case("composition", f32(), modes="eager")
def six_deep(x):
    return jax.grad(jax.jit(mapped(forward(jax.checkpoint(jax.grad(wave))))))(x)


@case("composition", f32(), modes="eager jit")
def nested_derivatives_keep_their_perturbations_apart(x):
    return (
        jax.grad(lambda x: x * jax.grad(lambda y: x + y)(x))(x),
        forward(lambda x: x * forward(lambda y: x * y * y)(x))(x),
        jax.grad(lambda x: jax.grad(lambda y: (x * y, x * x * y), has_aux=True)(x)[1])(x),
    )


@behaviour("jax.grad", f32(2), i32(2))
def integers_constants_and_python_branches(x, n):
    by_int = jax.grad(lambda x, n: jnp.sum(x * n), (0, 1), allow_int=True)(x, n)
    branching = jax.grad(lambda x: x * x if x > 0 else -x)
    return by_int[0], by_int[1].dtype == jax.float0, jax.grad(lambda x: 1.0)(x), branching(2.0), branching(-2.0)


raises("jax.grad", lambda: jax.grad(jnp.sin)(jnp.ones(2)), match="scalar")
raises("jax.grad", lambda: jax.grad(jnp.sin)(1), match="floating")
raises("jax.grad", lambda: jax.grad(jnp.sin, 1)(1.0), match="argnums")
raises("jax.jvp", lambda: jax.jvp(jnp.sin, (jnp.ones(2),), (jnp.ones(3),)), match="shape")
raises("jax.vjp", lambda: jax.vjp(jnp.sin, jnp.ones(2))[1](jnp.ones(3)), match="shape")


@case("jax.vmap", f32(3, 2, 2), f32(2, 3), f32(2), modes="eager")
def axes_of_every_form(w, x, b):
    return (
        jax.vmap(layer, ({"w": 0, "b": None}, -1), {"y": 1, "total": 0})({"w": w, "b": b}, x),
        jax.vmap(lambda: (1.0, b), axis_size=2, out_axes=(0, None))(),
        jax.vmap(lambda a, *, k: a * k)(b, k=x),
        jax.vmap(jax.vmap(jnp.multiply, (None, 0)), (0, None))(b, x[0]),
        jax.vmap(jnp.sum)(x[:0]),
        jax.vmap(lambda a, text: a * len(text), (0, None))(b, "abc"),
    )


raises("jax.vmap", lambda: jax.vmap(jnp.add)(jnp.ones(2), jnp.ones(3)), match="inconsistent sizes")
raises("jax.vmap", lambda: jax.vmap(jnp.sin)(1.0), match="axis 0")
raises("jax.vmap", lambda: jax.vmap(jnp.add, (0,))(jnp.ones(2), jnp.ones(2)), match="in_axes")
raises("jax.vmap", lambda: jax.vmap(jnp.sin, out_axes=None)(jnp.ones(2)), match="out_axes")


@behaviour("jax.jit")
def traces_once_for_each_signature():
    traces = []

    @functools.partial(jax.jit, static_argnames="mode")
    def f(x, mode="a"):
        traces.append((x.shape, x.dtype.name, mode))
        return x * len(mode)

    one = jnp.ones(2)
    results = f(one), f(one + 1), f(np.ones(2, "f")), f(one, "bb"), f(one, "bb"), f(one, mode="ccc"), f(2), f(3), f(2.0)
    return results, traces


@behaviour("jax.jit")
def donation_deletes_the_argument():
    x, y = jnp.arange(4.0) + 1, jnp.ones(4)
    return jax.jit(jnp.add, donate_argnums=0)(x, y), x.is_deleted(), y.is_deleted()


@behaviour(["jax.jit", "jax.eval_shape", "jax.ShapeDtypeStruct"], f32(2))
def ahead_of_time(x):
    spec = jax.ShapeDtypeStruct((2,), jnp.float32)
    lowered, shape = jax.jit(wave).lower(spec), jax.eval_shape(lambda x: {"y": jnp.outer(x, x) > 0}, spec)["y"]
    return "sin" in lowered.as_text(), lowered.compile()(x), shape.shape, shape.dtype


@behaviour("jax.make_jaxpr")
def jaxprs_print_as_in_jax():
    jaxpr, shape = jax.make_jaxpr(lambda x, n: lax.mul(lax.neg(x), x) if n else x, 1, return_shape=True)(jnp.ones(2), 1)
    identity = jax.make_jaxpr(lambda x, y: (y, x))(1, 2.0)
    return str(jaxpr), str(identity), [eqn.primitive.name for eqn in jaxpr.eqns], jaxpr.out_avals[0].shape, shape.shape


def leak(transform):
    kept = []
    transform(lambda x: kept.append(x) or x)(jnp.float32(1))
    return kept[0]


raises("jax.jit", lambda: jax.jit(lambda x: 1 if x else 0)(1), match="lax.cond")
raises("jax.jit", lambda: jax.jit(lambda n: [0][n])(0), match="index")
raises("jax.jit", lambda: jax.jit(np.asarray)(1), match="numpy")
raises("jax.jit", lambda: jax.jit(len)("text"), match="static")
raises("jax.jit", lambda: jax.jit(len, static_argnums=0)([1]), match="hashable")
raises("jax.jit", lambda: leak(jax.jit) + 1, match="outside")
raises("jax.jit", lambda: jax.jit(jnp.sin)(leak(jax.jit)), match="outside")
raises("jax.grad", lambda: jnp.sin(leak(jax.grad)), match="outside")

case("jax.checkpoint", lambda w, x: jax.checkpoint(lambda x: jnp.sin(jnp.sin(w @ x)))(x), f32(2, 2), f32(2))
case("jax.remat", lambda x: jax.remat(lambda n, x: jnp.sin(x) if n else x, static_argnums=0)(True, x), f32(2))
note("jax.checkpoint", "A policy sees a loop or a branch as one operation, and there are no offloading policies.")


@case("jax.checkpoint", f32(2), f32(3, 2), modes="grad")
def checkpoints_in_and_around_loops(w, xs):
    step = jax.checkpoint(lambda c, x: (jnp.sin(c * w + x), c), prevent_cse=False)
    around = jax.checkpoint(lambda w: lax.cond(w[0] > 0, lambda: lax.scan(step, w, xs)[0], lambda: jnp.cos(w)))
    return lax.scan(step, w, xs), around(w), around(-w)


@behaviour("jax.checkpoint", f32(3, 2), f32(4, 3), f32(2))
def policies_choose_the_residuals(w1, w2, x):
    def f(w1, w2, x):
        hidden = ad_checkpoint.checkpoint_name(jnp.sin(w1 @ x), "hidden")
        return jnp.sum(jnp.sin(w2 @ hidden))

    policies = jax.checkpoint_policies
    named = policies.save_only_these_names("hidden")
    choices = [None, policies.dots_saveable, named, policies.save_from_both_policies(named, policies.checkpoint_dots)]
    choices += [policies.save_any_names_but_these("hidden"), policies.dots_with_no_batch_dims_saveable]
    functions = [jax.checkpoint(f, policy=policy) for policy in choices]
    return [residual_shapes(g, w1, w2, x) for g in functions], [jax.grad(g)(w1, w2, x) for g in functions[1:3]]


case("jax.linear_transpose", lambda a, y: jax.linear_transpose(lambda x: a @ x[::-1], a[0])(y), f32(3, 2), f32(3))


@case("jax.linear_transpose", f32(3), i32(3), modes="eager")
def transposes_of_loops_integers_and_transposes(x, n):
    def weighted(x):
        return lax.scan(lambda c, x: ((c[0] + 1, c[0] * c[1] + x), c[1]), (1.0, 0.0), x)[1]

    pull_back = jax.vjp(jax.checkpoint(jnp.sin), x)[1]
    return (
        jax.linear_transpose(jax.linearize(weighted, x)[1], x)(x),
        jax.linear_transpose(lambda n: 2 * n, n)(n),
        jax.linear_transpose(lambda x, unused: x / 2, x, x)(x),
        jax.linear_transpose(pull_back, x)((x,)),
    )


raises("jax.linear_transpose", lambda: jax.linear_transpose(jnp.sin, 1.0)(1.0), match="not linear")


@behaviour("jax.jit", f32(2))
def stages_from_trace_to_compile(x):
    traced = jax.jit(jnp.sin).trace(x)
    return traced.out_info.shape, len(traced.jaxpr.jaxpr.invars), traced.lower().compile()(x)


@behaviour("check_grads", f32(3))
def finite_differences_accept_a_right_rule_and_refuse_a_wrong_one(x):
    from jax.test_util import check_grads

    wrong = jax.custom_jvp(lambda x: jnp.sin(x))
    wrong.defjvps(lambda g, _, x: g * jnp.sin(x))

    def passes(f, mode):
        try:
            check_grads(f, (x,), 2, [mode], eps=1e-2)
        except AssertionError:
            return False
        return True

    return [passes(f, mode) for f in (jnp.sin, wrong) for mode in ("fwd", "rev")]
