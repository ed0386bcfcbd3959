"""Implicit differentiation, odeint and minimize."""

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.ode import odeint
from jax.scipy import optimize

from tests.harness import behaviour, case, f32, f64, note, positive, raises, values, within

TRUNCATED = within(2e-4, "Two adaptive solvers take different steps, and stop at a tolerance.")


def richardson(matvec, b):
    return lax.while_loop(lambda s: s[0] < 40, lambda s: (s[0] + 1, s[1] + b - matvec(s[1])), (0, b))[1]


def near_identity(a, b, **options):
    return lax.custom_linear_solve(lambda x: x + 0.1 * a @ x, b, richardson, **options)


def cube_root(a, has_aux=False):
    def newton(f, x):
        x = lax.while_loop(lambda s: s[0] < 20, lambda s: (s[0] + 1, s[1] - f(s[1]) / (3 * s[1] ** 2)), (0, x))[1]
        return (x, {"steps": jnp.float32(20), "x": x}) if has_aux else x

    return lax.custom_root(lambda x: x**3 - a, jnp.ones_like(a), newton, lambda g, y: y / g(jnp.ones_like(y)), has_aux)


def pendulum(y, t, length):
    return {"angle": y["speed"], "speed": -jnp.sin(y["angle"]) / length + 0.1 * t}


def bowl(x):
    return jnp.sum(jnp.arange(1, x.size + 1) * (x - 1) ** 2) + jnp.sum(x) ** 4 / 100


case("lax.custom_linear_solve", lambda a, b: near_identity(a, b, transpose_solve=richardson), f32(2, 2), f32(2))
case("lax.custom_linear_solve", lambda a, b: near_identity(a + a.T, b, symmetric=True), f32(1, 1), f32(1), modes="grad")


@case("lax.custom_linear_solve", positive(2), f32(2), modes="jit")
def second_derivatives_pytrees_and_aux(a, b):
    def solve(_, b):
        return {"x": b["x"] / a}, jnp.sum(a)

    def loss(a):
        x, aux = lax.custom_linear_solve(lambda v: {"x": a * v["x"]}, {"x": b}, solve, solve, has_aux=True)
        return jnp.sum(x["x"] ** 2) + aux

    return loss(a), jax.hessian(loss)(a), jax.jacrev(jax.grad(loss))(a)


raises(
    "lax.custom_linear_solve", lambda: jax.jacrev(near_identity, 1)(jnp.eye(2), jnp.ones(2)), match="transpose_solve"
)
raises("lax.custom_linear_solve", lambda: lax.custom_linear_solve(lambda x: x, 1.0, lambda _, b: [b]), match="solve")

case("lax.custom_root", cube_root, positive(2))
case("lax.custom_root", lambda a: cube_root(a, True), positive(2), modes="grad")
case("lax.custom_root", lambda a: jax.grad(jax.grad(cube_root))(a), positive(), modes="eager jit")
raises(
    "lax.custom_root", lambda: lax.custom_root(lambda x: (x, x), 1.0, lambda f, x: x, lambda g, y: y), match="f must"
)


@case("odeint", f32(), positive(), values([0.0, 0.4, 1.0], fixed=True), tolerance=TRUNCATED)
def a_driven_pendulum(angle, length, t):
    return odeint(pendulum, {"angle": angle, "speed": 0.5}, t, length, rtol=1e-6, atol=1e-6)


@case("odeint", f32(2), f32(), modes="eager grad", tolerance=TRUNCATED)
def closures_and_complex_states(y, rate):
    return odeint(lambda y, t: 1j * rate * y, y + 0j, jnp.linspace(0, 1, 3), hmax=0.3)


@case("odeint", f64(), modes="jit", x64=True, tolerance=within(1e-9, "The solvers stop at 1e-11 a step."))
def second_derivatives_in_double_precision(rate):
    def final(rate):
        return odeint(lambda y, t: rate * y * t, 1.0, jnp.array([0.0, 1.0]), rtol=1e-11, atol=1e-11)[-1]

    return final(rate), jax.grad(jax.grad(final))(rate)


note("odeint", "Times that the solver does not reach within `mxstep` get NaN.")
raises("odeint", lambda: odeint(lambda y, t: y, 1.0, jnp.arange(3)), match="floats")


@case("scipy.optimize.minimize", f32(2), tolerance=TRUNCATED, modes="eager jit vmap")
def a_convex_function(centre):
    result = optimize.minimize(
        lambda x, c: jnp.sum((x - c) ** 2 + (x - c) ** 4), jnp.zeros(2), (centre,), method="BFGS"
    )
    return result.x, result.fun


@behaviour("scipy.optimize.minimize", x64=True, tolerance=TRUNCATED)
def converges_or_runs_out():
    done = optimize.minimize(bowl, jnp.zeros(3), method="BFGS")
    cut_short = optimize.minimize(bowl, jnp.zeros(3), method="BFGS", options={"maxiter": 2})
    return done._fields, done.x, done.success, int(done.status), cut_short.success, int(cut_short.status), cut_short.nit


note("scipy.optimize.minimize", "The line search is not JAX's, so the counts and `hess_inv` differ. `tol` sets `gtol`.")
raises("scipy.optimize.minimize", lambda: optimize.minimize(bowl, jnp.ones(2), method="CG"), match="BFGS")
