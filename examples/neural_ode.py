"""A neural ODE: a network learns the law of an oscillator from noisy tracks, by differentiating through a solver."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.example_libraries import optimizers

from webjax import display

HIDDEN = 48
STEPS = 600
TRACKS = 128
POINTS = 8
DT = 0.1


def van_der_pol(z):
    x, v = z.T
    return jnp.stack([v, (1 - x**2) * v - x], axis=-1)


def network(params, z):
    w1, b1, w2, b2 = params
    return jnp.tanh(z @ w1 + b1) @ w2 + b2


def solve(field, start, count):
    """`count` points of each solution of dz/dt = field(z), by the classical Runge-Kutta method."""

    def step(z, _):
        k1 = field(z)
        k2 = field(z + DT / 2 * k1)
        k3 = field(z + DT / 2 * k2)
        k4 = field(z + DT * k3)
        return z + DT / 6 * (k1 + 2 * k2 + 2 * k3 + k4), z

    return jax.lax.scan(step, start, length=count)[1]


random = np.random.default_rng(0)
starts = jnp.asarray(random.uniform(-3, 3, (TRACKS, 2)))
tracks = solve(van_der_pol, starts, POINTS) + random.normal(0, 0.03, (POINTS, TRACKS, 2))
begin, update, params_of = optimizers.adam(lambda step: 0.04 * (1 - step / STEPS))


@jax.jit
def train(step, state):
    loss_of = lambda params: jnp.mean((solve(partial(network, params), starts, POINTS) - tracks) ** 2)
    loss, grads = jax.value_and_grad(loss_of)(params_of(state))
    return update(step, grads, state), loss


@jax.jit
def portrait(params):
    """Where the learned law takes some starting points, for ten times as long as any track that it saw."""
    paths = solve(partial(network, params), starts, 10 * POINTS)[:, :12]
    return tuple(paths.at[-1].set(jnp.nan).T.reshape(2, -1))  # NaN lifts the pen between paths.


state = begin(
    [random.normal(0, s, shape) for s, shape in [(0.6, (2, HIDDEN)), (1, HIDDEN), (0.1, (HIDDEN, 2)), (0, 2)]]
)
observed = tuple(np.asarray(tracks).reshape(-1, 2).T)
with display.row():
    phase = display.plot(title="Phase space", dots=["observed"], xlim=(-4, 4), ylim=(-4, 4), square=True)
    curve = display.plot(title="Loss", xlim=(0, STEPS), log=True, square=True)
for step in display.progress(range(STEPS), label="Training", unit="steps"):
    state, loss = train(step, state)
    curve.append(loss)
    if step % 10 == 9:
        phase.update({"observed": observed, "learned": portrait(params_of(state))})
display.text(f"The mean squared error is {loss:.4f}. The noise alone accounts for 0.0009.")
