"""The Mandelbrot set. The loop is written for one point; vmap and jit make it one program for every pixel."""

import jax
import jax.numpy as jnp

from webjax import display

WIDTH = 720
HEIGHT = 480
ITERATIONS = 400
PLACES = {
    "Seahorse Valley": -0.743644 + 0.131826j,
    "Lightning": 0.281718 + 0.577105j,
    "Double spiral": -0.775684 + 0.136467j,
    "Three branches": -0.101096 + 0.956287j,
}
COLOURS = ["#070b24", "#1b3a8f", "#3fa7d6", "#f4fbff", "#ffc145", "#d9481c", "#3d0c3a", "#070b24"]


def escape_time(c):
    """How many rounds of z -> z^2 + c it takes z to leave, with a fraction that hides the steps. 0 if it stays."""

    def round_(_, carry):
        z, count = carry
        inside = z.real**2 + z.imag**2 < 256
        return jnp.where(inside, z * z + c, z), count + inside

    z, count = jax.lax.fori_loop(0, ITERATIONS, round_, (c, 0))
    return jnp.where(count < ITERATIONS, count + 3 - jnp.log2(jnp.log2(jnp.abs(z))), 0)


@jax.jit
def render(place, zoom):
    y, x = jnp.mgrid[:HEIGHT, :WIDTH]
    centre = place + (-0.65 - place) / zoom**2  # It starts on the whole set, and drifts to the place.
    points = centre + (x - WIDTH / 2 - 1j * (y - HEIGHT / 2)) * (2.5 / HEIGHT / zoom)
    times = jax.vmap(jax.vmap(escape_time))(points)
    return jnp.log1p(jnp.maximum(times, 0) ** 2 / 250) / 4.5 % 1


@display.interact(place=display.choice("Place", PLACES), zoom=display.slider("Zoom", 1, 5000, 400, log=True))
def show(place, zoom):
    display.image(render(PLACES[place], zoom), cmap=COLOURS, vmin=0, vmax=1, width=720)
