"""Numerical integration: `jax.scipy.integrate`."""

from webjax.numpy import trapezoid

__all__ = ["trapezoid"]
