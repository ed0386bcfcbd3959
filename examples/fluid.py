"""Ink in water, by Jos Stam's stable fluids. Drag across the picture to stir it."""

import jax
import jax.numpy as jnp
from jax.scipy.ndimage import map_coordinates

from webjax import display

HEIGHT = 256
WIDTH = 384
PRESSURE_ROUNDS = 24
INKS = [(1.0, 0.16, 0.3), (0.05, 0.55, 1.0), (1.0, 0.6, 0.08)]


def neighbours(field):
    padded = jnp.pad(field, 1)
    return padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]


def gradient(field):
    above, below, left, right = neighbours(field)
    return jnp.stack([below - above, right - left]) / 2


@jax.jit
def advance(state, pointer, swirl):
    velocity, pressure, ink, time = state  # Vectors are (down, right), in cells a frame.
    cells = jnp.mgrid[:HEIGHT, :WIDTH].astype(float)
    size = jnp.array([HEIGHT, WIDTH])

    # Each cell takes what the flow brings to it.
    carry = jax.vmap(lambda field: map_coordinates(field, list(cells - velocity), order=1, mode="nearest"))
    velocity, ink = 0.997 * carry(velocity), 0.996 * carry(ink)

    # Three jets circle and sway, and the pointer is a fourth.
    angle = time / 300 + jnp.arange(3) * 2 * jnp.pi / 3
    heading = lambda angle: jnp.stack([jnp.sin(angle), jnp.cos(angle)], axis=1)
    places = jnp.vstack([0.5 + 0.36 * heading(angle), jnp.array([pointer.y, pointer.x])]) * size
    drag = jnp.array([pointer.dy, pointer.dx]) * size
    pushes = jnp.vstack([-HEIGHT / 90 * heading(angle + 0.6 * jnp.sin(time / 25 + 2 * angle)), drag])
    colours = jnp.vstack([jnp.array(INKS), pointer.down * jnp.array([0.3, 1.0, 0.7])])
    blobs = jnp.exp(-jnp.sum((cells - places[..., None, None]) ** 2, axis=1) / (HEIGHT / 32) ** 2)
    blobs *= jnp.array([1, 1, 1, pointer.down | jnp.any(drag != 0)])[:, None, None]
    velocity += 0.5 * jnp.sum(blobs[:, None] * (pushes[..., None, None] - velocity), axis=0)
    ink += 0.5 * jnp.sum(blobs[:, None] * colours[..., None, None], axis=0)

    # A grid smooths small eddies away, so spin them up again.
    curl = gradient(velocity[0])[1] - gradient(velocity[1])[0]
    inward = gradient(jnp.abs(curl))
    velocity += swirl * curl * jnp.stack([-inward[1], inward[0]]) / (jnp.hypot(*inward) + 0.01)

    # Water cannot be squeezed: find the pressure that stops it, by Jacobi's iteration.
    outflow = gradient(velocity[0])[0] + gradient(velocity[1])[1]
    pressure = jax.lax.fori_loop(0, PRESSURE_ROUNDS, lambda _, p: (sum(neighbours(p)) - outflow) / 4, 0.9 * pressure)
    picture = 1 - 0.97 * jnp.exp(-ink.transpose(1, 2, 0))
    return (velocity - gradient(pressure), pressure, ink, time + 1), picture


def frame(state, pointer, swirl):
    state, picture = advance(state, pointer, swirl)
    display.image(picture, width=720)  # On a GPU it goes straight to the screen.
    return state


still = jnp.zeros((2, HEIGHT, WIDTH)), jnp.zeros((HEIGHT, WIDTH)), jnp.zeros((3, HEIGHT, WIDTH)), jnp.zeros(())
display.animate(frame, still, pointer=display.pointer(), swirl=display.slider("Swirl", 0, 0.4, 0.15))
