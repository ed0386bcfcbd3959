"""Decorators that give a distribution's standard form its `loc` and `scale`, promotion and documentation."""

import inspect
import math
from typing import Any

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.primitives import where
from webjax.scipy._formulas import Formula, formula

_MEANINGS = {
    "pdf": "probability density",
    "pmf": "probability mass",
    "cdf": "cumulative distribution function",
    "sf": "survival function, 1 - cdf",
    "ppf": "quantile function, the inverse of cdf",
    "isf": "inverse of the survival function",
    "entropy": "entropy, in nats",
}


def _labelled(body: Any, model: Formula, name: str, **defaults: int) -> Formula:
    """Gives `body` the parameters of `model`, and then `defaults`."""
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(model).parameters.values()]
    parameters += [
        inspect.Parameter(k, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=v) for k, v in defaults.items()
    ]
    body.__signature__, body.__module__ = inspect.Signature(parameters), model.__module__
    body.__name__ = body.__qualname__ = name
    body.__doc__ = f"The {'logarithm of the ' * name.startswith('log')}{_MEANINGS[name.removeprefix('log')]}."
    return body


def method(function: Formula) -> Formula:
    """For a function that is already in its final form."""
    return formula(_labelled(function, function, function.__name__))


def probability(standard: Formula) -> Formula:
    """For `cdf`, `sf` and their logarithms."""

    def body(x: Array, *rest: Array) -> Array:
        *shapes, loc, scale = rest
        return standard((x - loc) / scale, *shapes)

    return formula(_labelled(body, standard, standard.__name__, loc=0, scale=1))


def log_density(standard: Formula) -> Formula:
    """For `logpdf`, which scaling also lowers."""

    def body(x: Array, *rest: Array) -> Array:
        *shapes, loc, scale = rest
        return standard((x - loc) / scale, *shapes) - ops.log(scale)

    return formula(_labelled(body, standard, standard.__name__, loc=0, scale=1))


def quantile(standard: Formula) -> Formula:
    """For `ppf` and `isf`."""

    def body(q: Array, *rest: Array) -> Array:
        *shapes, loc, scale = rest
        return where(is_probability(q), loc + scale * standard(q, *shapes), math.nan)

    return formula(_labelled(body, standard, standard.__name__, loc=0, scale=1))


def shifted(standard: Formula) -> Formula:
    """For a discrete distribution, which has no scale."""
    return formula(_labelled(lambda k, *rest: standard(k - rest[-1], *rest[:-1]), standard, standard.__name__, loc=0))


def exp_of(function: Formula) -> Formula:
    """`pdf` from `logpdf`, and so on."""
    return formula(_labelled(lambda *args: ops.exp(function(*args)), function, function.__name__.removeprefix("log")))


def log_of(function: Formula) -> Formula:
    """`logcdf` from `cdf`, and so on."""
    return formula(_labelled(lambda *args: ops.log(function(*args)), function, "log" + function.__name__))


def is_probability(p: Array) -> Array:
    return (p >= 0) & (p <= 1)


def log1mexp(x: Array) -> Array:
    """log(1 - exp(-x)) for x >= 0."""
    near = x < math.log(2)
    return where(near, ops.log(-ops.expm1(-x)), ops.log1p(-ops.exp(-where(near, 1, x))))
