"""Probability distributions and summary statistics: `jax.scipy.stats`."""

from typing import TYPE_CHECKING

from webjax.core.lazy import lazy_package

if TYPE_CHECKING:
    from webjax.scipy.stats._kde import *  # noqa: F403
    from webjax.scipy.stats._summaries import *  # noqa: F403

__getattr__, __dir__ = lazy_package(
    __name__,
    parts=["._summaries", "._kde"],
    submodules=[
        *("beta", "cauchy", "chi2", "expon", "gamma", "gennorm", "gumbel_l", "gumbel_r", "laplace", "logistic"),
        *("norm", "pareto", "t", "truncnorm", "uniform", "vonmises", "wrapcauchy"),
        *("bernoulli", "betabinom", "binom", "geom", "nbinom", "poisson"),
        *("dirichlet", "multinomial", "multivariate_normal"),
    ],
)
