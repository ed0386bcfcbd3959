"""One case for each kind of fault that tests/fuzz/ or tests/accuracy/ has found."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.harness import RELATIVE, behaviour, case, f32, i32, values

NAN = np.nan


@case("scatter_extremum_with_nan", values([NAN, NAN, 1.0, 2.0]), values([0.0, NAN, 2.0]), modes="jit")
def _(x, updates):
    return jax.grad(lambda x, y: (x.at[np.array([1, 2, 3])].min(y) * np.arange(1, 5)).sum(), (0, 1))(x, updates)


@case("loop_of_empty_arrays", f32(0, 3), f32(0, 3), i32(), modes="jit")
def _(x, y, count):
    return lax.fori_loop(0, count, lambda i, carry: (y, carry[0]), (x, x))[0]


@behaviour("constants_leave_transformations_as_arrays")
def _():
    one = jnp.float32(1)
    constant = lambda x: (jnp.float32(2), jnp.float32(3))
    results = [
        jax.jvp(constant, (one,), (one,), has_aux=True),
        jax.vjp(constant, one, has_aux=True)[::2],
        jax.linearize(constant, one, has_aux=True)[::2],
        jax.jvp(jax.grad(lambda x: constant(x)[0]), (one,), (one,)),
        jax.vmap(constant, out_axes=None)(jnp.ones(2)),
    ]
    return [len(x.devices()) for x in jax.tree.leaves(results)]


@behaviour("zero_gradient_from_a_branch")
def _():
    gradient = jax.grad(lambda x, p: lax.cond(p > 0, jnp.sin, jnp.cos, x), 1)(jnp.float32(1), jnp.float32(1))
    return gradient, len(gradient.devices())


case(
    "huge_divisors",
    lambda x, y: (x / y, jnp.hypot(x, y), jnp.arctan2(x, y)),
    values([2e38, 7e31]),
    values([-2.5e38, 3e38]),
    modes="jit",
    tolerance=RELATIVE,
)
case(
    "large_exponents",
    lambda x, y: x**y,
    values([0.999, 1.0742205, 1.29]),
    values([5e4, -1162.8112, 35.0]),
    modes="jit",
    tolerance=RELATIVE,
)
case("parentheses_of_a_product", lambda x: (jnp.sinh(x), jnp.cosh(x)), values([-88.98, 89.3]), modes="jit")
case(
    "parentheses_of_a_sum",
    lambda x, y, z: (x + y) + z - (x + (y + z)),
    values([1e30, 1.0]),
    values([-1e30, 1e30]),
    values([1.0, -1e30]),
    modes="jit",
)
case("adding_zero", lambda x: jnp.signbit((lax.complex(x, x) + 1.0).imag), values([-0.0, -1.0]), modes="jit")
case("zero_from_padding", lambda x: jnp.signbit(jnp.pad(x, 1) - jnp.pad(x, 1).max()), values([-1.0, -2.0]), modes="jit")
case("second_derivative_at_infinity", jax.vmap(jax.grad(jax.grad(jnp.cbrt))), values([np.inf, 8.0]), modes="jit")
case("long_sum_across_rows", lambda x: jnp.broadcast_to(x, (40_000, 2)).reshape(-1, 4).mean(0), f32(2), modes="jit")


@case("nan_in_a_dilated_input", values([[[1.0, 2.0, NAN, 4.0, 5.0]]]), f32(2, 1, 3), modes="jit")
def _(x, kernel):
    return [lax.conv_general_dilated(x, kernel, (1,), [(2, 2)], (gap,)) for gap in (2, 4)]


case("tiny_quotients_of_equals", lambda x: jnp.trunc(x / x), values([1.2e-38, 3.3e-37, 1.1e-33]), modes="jit")
case("hypot_at_the_origin", jax.grad(jax.grad(jax.grad(lambda x: jnp.hypot(x, x)))), values(0.0), modes="jit")
