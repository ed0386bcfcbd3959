"""Kernel density estimation."""

from collections.abc import Sequence
from typing import Any

import webjax.numpy as jnp
from webjax import random, tree_util
from webjax.core.array import Array, ArrayLike
from webjax.numpy._util import as_array, promote_inexact
from webjax.scipy import special
from webjax.scipy.stats import multivariate_normal
from webjax.transforms.fused import fused

__all__ = ["gaussian_kde"]


@fused()
def _log_mixture(points: Array, centres: Array, weights: Array, covariance: Array) -> Array:
    """The log density at each column of `points`, of Gaussians at the columns of `centres`."""
    return special.logsumexp(
        multivariate_normal.logpdf(points.T[:, None], centres.T[None], covariance), 1, weights[None]
    )


@tree_util.register_pytree_node_class
class gaussian_kde:
    """A density made of one Gaussian for each column of `dataset`.

    `bw_method` scales the data's spread: 'scott' (the default), 'silverman', a number, or a function of the estimate.
    """

    def __init__(self, dataset: ArrayLike, bw_method: Any = None, weights: ArrayLike | None = None) -> None:
        data = jnp.atleast_2d(as_array("gaussian_kde", dataset))
        if data.aval.kind == "c":
            raise NotImplementedError("gaussian_kde takes real data. Stack the real and imaginary parts.")
        if data.ndim > 2 or data.size < 2:
            raise ValueError(f"gaussian_kde needs several points, in shape (dimensions, points). Got {data.shape}.")
        shares = jnp.ones(data.shape[1], data.dtype) if weights is None else as_array("gaussian_kde", weights)
        if shares.shape != data.shape[1:]:
            raise ValueError(f"gaussian_kde: weights must have shape {data.shape[1:]}, got {shares.shape}.")
        self.dataset, shares = promote_inexact("gaussian_kde", data, shares[None])
        self.weights = shares[0] / shares.sum()
        self.neff = 1 / (self.weights**2).sum()
        centred = self.dataset - (self.dataset @ self.weights)[:, None]
        spread = (centred * self.weights[None]) @ centred.T / (1 - 1 / self.neff)
        self.covariance = spread * self._bandwidth(bw_method) ** 2
        self.inv_cov = jnp.linalg.inv(self.covariance)

    def _bandwidth(self, method: Any) -> Any:
        if method is None or (isinstance(method, str) and method in ("scott", "silverman")):
            return (self.neff * ((self.d + 2) / 4 if method == "silverman" else 1)) ** (-1 / (self.d + 4))
        if callable(method):
            return method(self)
        if isinstance(method, str) or not jnp.isscalar(method):
            raise ValueError(
                f"gaussian_kde: bw_method must be 'scott', 'silverman', a number or a function: {method!r}."
            )
        return method

    def tree_flatten(self) -> tuple[tuple[Array, ...], None]:
        return (self.neff, self.dataset, self.weights, self.covariance, self.inv_cov), None

    @classmethod
    def tree_unflatten(cls, aux_data: None, children: Sequence[Array]) -> "gaussian_kde":
        estimate = cls.__new__(cls)
        estimate.neff, estimate.dataset, estimate.weights, estimate.covariance, estimate.inv_cov = children
        return estimate

    @property
    def d(self) -> int:
        """The number of dimensions."""
        return self.dataset.shape[0]

    @property
    def n(self) -> int:
        """The number of points."""
        return self.dataset.shape[1]

    def logpdf(self, x: ArrayLike) -> Array:
        """The log density at each column of `x`."""
        points = jnp.atleast_2d(as_array("gaussian_kde", x))
        if points.aval.kind == "c":
            raise NotImplementedError("gaussian_kde takes real points.")
        if points.shape == (1, self.d):
            points = points.T
        if points.shape[:-1] != (self.d,):
            raise ValueError(f"gaussian_kde: the points must have shape ({self.d}, count), got {points.shape}.")
        return _log_mixture(points, self.dataset, self.weights, self.covariance)

    def pdf(self, x: ArrayLike) -> Array:
        """The density at each column of `x`."""
        return jnp.exp(self.logpdf(x))

    def evaluate(self, points: ArrayLike) -> Array:
        """The same as `pdf`."""
        return self.pdf(points)

    __call__ = evaluate

    def integrate_gaussian(self, mean: ArrayLike, cov: ArrayLike) -> Array:
        """The integral of the estimate times a normal density."""
        centre, spread = jnp.atleast_1d(jnp.squeeze(mean)), jnp.atleast_2d(cov)
        if centre.shape != (self.d,) or spread.shape != (self.d, self.d):
            raise ValueError(f"integrate_gaussian needs {self.d} dimensions, got {centre.shape} and {spread.shape}.")
        return jnp.exp(_log_mixture(centre[:, None], self.dataset, self.weights, self.covariance + spread))[0]

    def integrate_kde(self, other: "gaussian_kde") -> Array:
        """The integral of the product of two estimates."""
        if other.d != self.d:
            raise ValueError(f"integrate_kde needs equal dimensions, got {self.d} and {other.d}.")
        logs = _log_mixture(other.dataset, self.dataset, self.weights, self.covariance + other.covariance)
        return jnp.exp(logs) @ other.weights

    def integrate_box_1d(self, low: ArrayLike, high: ArrayLike) -> Array:
        """The probability of an interval."""
        if self.d != 1 or jnp.ndim(low) or jnp.ndim(high):
            raise ValueError("integrate_box_1d needs one-dimensional data and scalar bounds.")
        below, above = (special.ndtr((end - self.dataset[0]) / jnp.sqrt(self.covariance[0, 0])) for end in (low, high))
        return (above - below) @ self.weights

    def resample(self, key: Array, shape: Sequence[int] = ()) -> Array:
        """Samples of shape `(d, *shape)`."""
        which_key, noise_key = random.split(key)
        which = random.choice(which_key, self.n, shape, p=self.weights)
        origin = jnp.zeros(self.d, self.covariance.dtype)
        noise = random.multivariate_normal(noise_key, origin, self.covariance, shape, self.dataset.dtype)
        return self.dataset[:, which] + jnp.moveaxis(noise, -1, 0)

    def integrate_box(self, low_bounds: ArrayLike, high_bounds: ArrayLike, maxpts: int | None = None) -> Array:
        """Not available, as in JAX."""
        raise NotImplementedError("gaussian_kde can integrate over a box only in one dimension: use integrate_box_1d.")

    def set_bandwidth(self, bw_method: Any = None) -> None:
        """Not available, as in JAX."""
        raise NotImplementedError("A gaussian_kde cannot be changed. Make a new one with another bw_method.")
