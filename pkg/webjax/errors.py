"""The exceptions that webjax raises, under their `jax.errors` names."""

from webjax.core.errors import *  # noqa: F403
