import diffrax
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax

from tests.harness import behaviour, case, f32, raises, within
from tests.libraries._problems import END_TO_END, LAYERS, TRAINING, learned

ADAPTIVE = within(2e-3, "Rounding changes the sizes of adaptive steps, and so the result by the solver's tolerance.")
TIMES = np.linspace(0, 2, 5, dtype=np.float32)


def predators(t, y, rates):
    return jnp.stack([rates[0] * y[0] - y[0] * y[1], y[0] * y[1] - rates[1] * y[1]])


def populations(rates, solver, step=0.25, **options):
    saved = diffrax.SaveAt(ts=TIMES)
    term, start = diffrax.ODETerm(predators), jnp.array([1.5, 0.5])
    return diffrax.diffeqsolve(term, solver, 0.0, 2.0, step, start, rates, saveat=saved, **options)


def controller():
    return diffrax.PIDController(rtol=1e-4, atol=1e-5)


@behaviour(END_TO_END, tolerance=TRAINING)
def the_rates_of_predators_and_prey_are_fitted():
    observed = np.float32([[1.5, 0.5], [2.05, 0.79], [2.16, 1.56], [1.35, 2.55], [0.62, 2.72]])
    optimiser = optax.sgd(0.1)

    @eqx.filter_jit
    def step(rates):
        loss = lambda rates: jnp.mean((populations(rates, diffrax.Heun(), max_steps=8).ys - observed) ** 2)
        value, grads = jax.value_and_grad(loss)(rates)
        return optax.apply_updates(rates, optimiser.update(grads, optimiser.init(rates))[0]), value

    rates, losses = jnp.array([0.8, 1.2]), []
    for _ in range(6):
        rates, value = step(rates)
        losses.append(value)
    return learned(losses), rates


@case(END_TO_END, f32(2, lo=0.5, hi=1.5), modes="eager", tolerance=ADAPTIVE)
def adaptive_steps(rates):
    solution = populations(rates, diffrax.Tsit5(), None, stepsize_controller=controller())
    return solution.ys, solution.stats["num_accepted_steps"], solution.result == diffrax.RESULTS.successful


@case("solvers", f32(2, lo=0.5, hi=1.5), modes="jit", tolerance=ADAPTIVE)
def a_stiff_equation_by_an_implicit_method(start):
    term = diffrax.ODETerm(lambda t, y, _: jnp.stack([y[1], -200 * y[0] - 201 * y[1]]))
    return diffrax.diffeqsolve(term, diffrax.Kvaerno3(), 0.0, 1.0, 0.01, start, stepsize_controller=controller()).ys


@case("solvers", f32(2, lo=0.5, hi=1.5), modes="jit", tolerance=LAYERS)
def a_stochastic_equation_follows_the_same_path(start):
    noise = diffrax.VirtualBrownianTree(0.0, 1.0, 0.05, (2,), jax.random.key(0))
    terms = diffrax.MultiTerm(
        diffrax.ODETerm(lambda t, y, _: -y), diffrax.ControlTerm(lambda t, y, _: jnp.diag(y), noise)
    )
    return diffrax.diffeqsolve(terms, diffrax.Euler(), 0.0, 1.0, 0.125, start, saveat=diffrax.SaveAt(ts=TIMES / 2)).ys


@behaviour("solvers", f32(3, lo=1, hi=4), tolerance=LAYERS)
def events_and_dense_output_for_a_batch(heights):
    def fall(height):
        term, landed = diffrax.ODETerm(lambda t, y, _: (y[1], -9.8)), diffrax.Event(lambda t, y, args, **_: y[0] < 0)
        saved = diffrax.SaveAt(t1=True, dense=True)
        solution = diffrax.diffeqsolve(
            term, diffrax.Euler(), 0.0, 2.0, 0.125, (height, 0.0), saveat=saved, event=landed, max_steps=16
        )
        return solution.ts, solution.ys, solution.evaluate(0.3)

    return jax.jit(jax.vmap(fall))(heights)


def final(rates, adjoint):
    term, start = diffrax.ODETerm(predators), jnp.array([1.5, 0.5])
    return diffrax.diffeqsolve(
        term, diffrax.Euler(), 0.0, 1.0, 0.25, start, rates, adjoint=adjoint, max_steps=4
    ).ys.sum()


@case("adjoints", f32(2, lo=0.5, hi=1.5), modes="jit", tolerance=LAYERS)
def backwards_in_time_directly_and_forwards(rates):
    reverse = [jax.grad(final)(rates, adjoint) for adjoint in (diffrax.BacksolveAdjoint(), diffrax.DirectAdjoint())]
    return reverse, jax.jacfwd(final)(rates, diffrax.ForwardMode())


raises("errors", lambda: populations(jnp.ones(2), diffrax.Euler(), max_steps=2), match="maximum number of solver steps")
