"""Hamiltonian Monte Carlo: a thousand chains slide over a density, steered by its gradient."""

import jax
import jax.numpy as jnp

from webjax import display

CHAINS = 1000
LEAPS = 24
BINS = 160
EDGE = 3.5


def log_density(point):
    """A ring with five petals, up to a constant. Put any differentiable function here."""
    radius, angle = jnp.hypot(*point), jnp.arctan2(*point)
    return -(((radius - 2 - 0.5 * jnp.cos(5 * angle)) / 0.25) ** 2) / 2


def transition(point, kick, coin, step_size):
    """Kicks a point, lets it slide, and accepts where it lands if little energy was lost or gained on the way."""
    force = jax.grad(log_density)

    def leapfrog(carry, _):
        position, momentum = carry
        halfway = position + step_size / 2 * momentum
        momentum += step_size * force(halfway)
        return (halfway + step_size / 2 * momentum, momentum), position

    (landing, momentum), path = jax.lax.scan(leapfrog, (point, kick), length=LEAPS)
    energy = lambda position, momentum: jnp.sum(momentum**2) / 2 - log_density(position)
    accepted = jnp.log(coin) < energy(point, kick) - energy(landing, momentum)
    return jnp.where(accepted, landing, point), accepted, path


@jax.jit
def advance(state, step_size):
    points, counts, key = state
    key, kick_key, coin_key = jax.random.split(key, 3)
    kicks, coins = jax.random.normal(kick_key, points.shape), jax.random.uniform(coin_key, [CHAINS])
    points, accepted, paths = jax.vmap(transition, (0, 0, 0, None))(points, kicks, coins, step_size)
    column, row = jnp.floor((points * jnp.array([1, -1]) + EDGE) * BINS / (2 * EDGE)).astype(int).T
    counts = (0.998 * counts).at[row, column].add(1, mode="drop", wrap_negative_indices=False)
    # NaN lifts the pen between one path and the next.
    some_paths = jnp.pad(paths[:6], [(0, 0), (0, 1), (0, 0)], constant_values=jnp.nan).reshape(-1, 2)
    return (points, counts, key), {"chains": tuple(points.T), "paths": tuple(some_paths.T)}, accepted.mean()


def frame(state, step_size):
    state, series, accepted = advance(state, step_size)
    with display.row():
        box = (-EDGE, EDGE)
        display.plot(series, dots=["chains"], title="Now", xlim=box, ylim=box, square=True)
        display.image(state[1], cmap="magma", title="All samples so far", width=340)
    display.text(f"{accepted:.0%} of the proposals were accepted.")
    return state


start = jnp.full((CHAINS, 2), 1.0), jnp.zeros((BINS, BINS)), jax.random.key(0)
display.animate(frame, start, fps=20, step_size=display.slider("Step size", 0.01, 0.5, 0.1, log=True))
