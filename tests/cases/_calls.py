"""A short way to check several functions of jax.numpy at once."""

import jax.numpy as jnp

from tests.harness import case


def calls(names, *args, **options):
    """One case that calls each of the named functions on the same arguments."""
    names = names.split()

    def call_each(*args, **kwargs):
        return [getattr(jnp, name)(*args, **kwargs) for name in names]

    case([f"jnp.{name}" for name in names], call_each, *args, **options)
