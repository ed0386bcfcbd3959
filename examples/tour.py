"""Three transformations, and most of JAX: grad, vmap and jit. Change f, and run it again."""

import jax
import jax.numpy as jnp

from webjax import display


def f(x, frequency):
    return jnp.sin(frequency * x) * jnp.exp(-(x**2) / 4)


# grad turns a function into its derivative, so it can be applied twice.
slope = jax.grad(f)
curvature = jax.grad(slope)


# jit compiles all of this into one program. A new frequency runs it again, with no new compilation.
@jax.jit
def curves(frequency):
    x = jnp.linspace(-5, 5, 400)
    # vmap turns a function of one point into a function of many.
    at_each_x = lambda g: jax.vmap(g, in_axes=(0, None))(x, frequency)
    return x, {"f": at_each_x(f), "grad(f)": at_each_x(slope), "grad(grad(f))": at_each_x(curvature)}


@display.interact(frequency=display.slider("Frequency", 0.5, 4.0, 1.5))
def show(frequency):
    x, ys = curves(frequency)
    display.plot(x, ys, title="A wave packet and its derivatives")
    print(f"The steepest slope is {max(ys['grad(f)'].tolist()):.3f}")
