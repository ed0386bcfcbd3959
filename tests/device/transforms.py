"""What the transformations promise beyond JAX's answers: sizes of programs, reuse, placement, and the mathematics."""

import contextlib
import gc
import io
import logging
import weakref

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental.ode import odeint
from jax.scipy.optimize import minimize

from tests.harness import expect_error, only_on
from webjax.core.jaxpr import jaxprs_in, prune_jaxpr


def equations(jaxpr):
    for eqn in jaxpr.eqns:
        yield eqn
        for inner in jaxprs_in(eqn.params):
            yield from equations(inner)


def names(fn, *args):
    return [eqn.primitive.name for eqn in equations(jax.make_jaxpr(fn)(*args))]


@contextlib.contextmanager
def compilations():
    seen, handler = [], logging.Handler()
    handler.emit = seen.append
    logging.getLogger("webjax").addHandler(handler)
    try:
        with jax.log_compiles():
            yield seen
    finally:
        logging.getLogger("webjax").removeHandler(handler)


def recurrent(w, xs):
    return lax.scan(lambda h, x: (jnp.tanh(jnp.sin(w) @ h * x), None), jnp.ones(3), xs, unroll=True)[0].sum()


def sine_with_rule(scale):
    f = jax.custom_jvp(jnp.sin)
    f.defjvp(lambda primals, tangents: (f(*primals), scale * f(*primals) * tangents[0]))
    return f


def test_a_scan_is_the_same_program_at_any_length():
    for fn in (recurrent, jax.grad(recurrent), jax.hessian(recurrent)):
        short, long = (names(fn, jnp.ones((3, 3)), jax.ShapeDtypeStruct((n, 3), "float32")) for n in (10, 10_000))
        assert short == long


def test_a_long_scan_adds_up():
    total, running = lax.scan(lambda c, x: (c + x, c + x), 0, jnp.arange(3000))
    assert total == 3000 * 2999 // 2
    np.testing.assert_array_equal(running, np.cumsum(np.arange(3000)))


def test_a_gradient_stacks_neither_weights_nor_inputs():
    pull_back = jax.vjp(recurrent, jnp.ones((3, 3)), xs := jnp.ones((7, 3)))[1]
    residuals = jax.tree.leaves(pull_back)
    assert all(x.size < 7 * 9 for x in residuals)
    assert any(x is xs for x in residuals)


def test_a_carry_that_never_changes_is_not_stacked():
    def f(w):
        return lax.fori_loop(0, 7, lambda _, c: (c[0], jnp.sin(c[0] @ c[1])), (w, jnp.ones(3)))[1]

    assert all(x.size < 7 * 9 for x in jax.tree.leaves(jax.vjp(f, jnp.ones((3, 3)))[1]))


def test_unused_results_leave_a_loop():
    def f(x):
        return lax.scan(lambda c, _: ((jnp.sin(c[0]), jnp.exp(c[1])), jnp.log(c[0])), (x, x), length=3)[0][0]

    pruned = prune_jaxpr(jax.make_jaxpr(f)(1.0), [True])[0]
    assert [eqn.primitive.name for eqn in equations(pruned)] == ["scan", "sin"]


def test_repeated_eager_control_flow_compiles_nothing():
    def step(c, x):
        return jnp.sin(c) + x, c

    def small(c):
        return c < 9

    def add(i, c):
        return c + i

    def run(x):
        jax.grad(lambda x: lax.scan(step, x, jnp.ones(3))[0])(x)
        jax.vmap(lambda x: lax.while_loop(small, jnp.exp, x))(jnp.stack([x, x]))
        jax.grad(lambda x: lax.cond(x > 1, jnp.sin, jnp.cos, x))(x)
        jax.grad(jax.checkpoint(jnp.tanh))(x)
        lax.fori_loop(0, 3, add, x), lax.map(jnp.sin, jnp.stack([x] * 3), batch_size=2)
        lax.associative_scan(jnp.add, jnp.stack([x] * 3))

    with compilations() as seen:
        run(jnp.float32(0.5))
        assert seen
        seen.clear()
        run(jnp.float32(1.5))
    assert not seen


def test_a_traced_body_does_not_keep_its_closure_alive():
    def run(big):
        lax.scan(lambda c, _: (c + big.sum(), None), 0.0, length=2)
        return weakref.ref(big)

    reference = run(jnp.ones(1000))
    gc.collect()
    assert reference() is None


def test_a_checkpoint_computes_again_behind_a_barrier():
    def f(x):
        return jnp.sin(jnp.sin(x))

    plain, again = names(jax.grad(f), 1.0), names(jax.value_and_grad(jax.checkpoint(f)), 1.0)
    assert again.count("sin") == plain.count("sin") + 1
    assert "optimization_barrier" in again
    assert "optimization_barrier" not in names(jax.grad(jax.checkpoint(f, prevent_cse=False)), 1.0)


def test_a_mapped_predicate_does_not_copy_shared_weights():
    def f(w, xs):
        return jax.vmap(lambda x: lax.cond(x[0] > 0, lambda: w @ x, lambda: x))(xs)

    jaxpr = jax.make_jaxpr(f)(jnp.ones((3, 3)), jnp.ones((7, 3)))
    assert max(var.aval.size for eqn in equations(jaxpr) for var in eqn.outvars) == 7 * 3


def test_a_print_that_never_changes_stays_in_its_loop():
    def step(c, _):
        jax.debug.print("tick")
        return c * c, None

    with contextlib.redirect_stdout(io.StringIO()) as text:
        jax.grad(lambda x: lax.scan(step, x, length=3)[0])(1.0)
        jax.effects_barrier()
    assert text.getvalue() == "tick\n" * 3


def test_a_scan_keeps_a_custom_rule_for_second_derivatives():
    f = sine_with_rule(3.0)
    looped = jax.grad(jax.grad(lambda x: lax.scan(lambda c, _: (f(c) * f(x), None), x, length=2)[0]))
    written_out = jax.grad(jax.grad(lambda x: f(f(x) * f(x)) * f(x)))
    np.testing.assert_allclose(jax.jit(looped)(0.7), jax.jit(written_out)(0.7), rtol=1e-5)


def test_a_rule_may_close_over_a_mapped_value_and_branch_on_its_tangent():
    x, y = np.array([-1, 2], np.float32), np.array([3, 4], np.float32)
    closing = jax.grad(lambda x: jax.vmap(lambda x, y: sine_with_rule(y)(x))(x, y).sum())
    np.testing.assert_allclose(closing(x), y * np.sin(x), rtol=1e-5)
    f = jax.custom_jvp(jnp.square)
    f.defjvps(lambda t, _, x: lax.cond(x > 0, lambda: t * x, lambda: -3 * t))
    np.testing.assert_array_equal(jax.grad(lambda x: jax.vmap(f)(x).sum())(x), [-3, 2])


def test_under_an_inner_jit_a_rule_may_close_over_what_its_function_does():
    def slope(x, y):
        f = jax.custom_jvp(lambda x: x + y)
        f.defjvps(lambda t, *_: t * y)
        return jax.grad(jax.jit(f))(x)

    x, y = np.array([-1, 2], np.float32), np.array([3, 4], np.float32)
    np.testing.assert_array_equal(jax.jit(jax.vmap(slope))(x, y), y)
    # A tracer that only the rule closes over is no input of the inner program. JAX refuses this too.
    with expect_error(jax.errors.UnexpectedTracerError):
        jax.vmap(lambda x, y: jax.grad(jax.jit(sine_with_rule(y)))(x))(x, y)


def test_ppermute_gives_zeros_to_members_without_a_sender():
    result = jax.vmap(lambda x: lax.ppermute(x, "i", [(1, 0)]), axis_name="i")(jnp.arange(1, 4))
    np.testing.assert_array_equal(result, [2, 0, 0])


def test_minimize_finds_the_floor_of_rosenbrocks_valley():
    def rosenbrock(x):
        return jnp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    result = minimize(rosenbrock, jnp.array([-1.2, 1.0]), method="BFGS", tol=1e-3)
    assert result.success
    np.testing.assert_allclose(result.x, 1, atol=5e-3)
    assert minimize(jnp.sum, jnp.zeros(2), method="BFGS").status == 5


def test_odeint_gives_nan_for_times_that_it_does_not_reach():
    ys = np.asarray(odeint(lambda y, t: -y, 1.0, jnp.array([0.0, 0.1, 50.0]), mxstep=8))
    np.testing.assert_allclose(ys, [1, np.exp(-0.1), np.nan], rtol=1e-5)


@only_on("webgpu")
def test_arrays_move_between_devices_and_programs_follow():
    (gpu,), (cpu,) = jax.devices("webgpu"), jax.devices("numpy")
    values = np.arange(1000, dtype=np.float32)
    on_cpu = jax.device_put(jnp.asarray(values) + 1, cpu)
    on_gpu = jax.device_put(on_cpu * 2, gpu)
    assert ((on_cpu + jnp.ones(1000)).device, (on_gpu + 1).device) == (cpu, gpu)
    np.testing.assert_array_equal(on_gpu, 2 * values + 2)
    with expect_error(ValueError, match="device_put"):
        on_cpu + on_gpu
    with jax.default_device(cpu):
        assert (jnp.zeros(1000).device, jax.default_backend()) == (cpu, "cpu")


@only_on("webgpu")
def test_a_gradient_returns_to_the_device_of_its_input():
    (gpu,), (cpu,) = jax.devices("webgpu"), jax.devices("numpy")
    x = jax.device_put(np.arange(3, dtype=np.float32), cpu)
    gradient = jax.grad(lambda x: jnp.sum(jax.device_put(x * x, gpu) ** 2))(x)
    assert gradient.device == cpu
    np.testing.assert_array_equal(gradient, [0, 4, 32])


def test_waiting_for_a_constant_output_does_not_wait_for_the_device():
    """equinox's filter_jit does this after every call."""
    marker, result = jax.jit(lambda x: (jnp.array(0), x + 1))(jnp.ones(2))
    waits, device = [], result.device
    device.wait = lambda *args: waits.append(args)
    try:
        assert int(marker.block_until_ready()) == 0 and not waits
        result.block_until_ready()
        assert waits
    finally:
        del device.wait
