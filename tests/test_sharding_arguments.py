"""Every function with an argument for a sharding checks it."""

import functools
import inspect

import pytest

import webjax
from tests.harness.names import api

MATRIX, SHAPE = webjax.numpy.ones((2, 2)), (2, 2)
ARGUMENTS = {"key": webjax.random.key(0), "shape": SHAPE, "dtype": "float32", "callback": print, "fun": abs}


def sharding_parameters():
    for name in api():
        function = functools.reduce(lambda owner, part: getattr(owner, part, None), name.split(".")[1:], webjax)
        if inspect.isfunction(function):
            for parameter in inspect.signature(function).parameters:
                if "sharding" in parameter:
                    yield pytest.param(function, parameter, id=f"{name}-{parameter}")


@pytest.mark.parametrize(("function", "parameter"), list(sharding_parameters()))
def test_what_is_not_a_sharding_is_refused(function, parameter):
    positional = [p for p in inspect.signature(function).parameters.values() if p.kind < p.VAR_POSITIONAL]
    args = [ARGUMENTS.get(p.name, MATRIX) for p in positional if p.default is p.empty]
    with pytest.raises(TypeError, match="a sharding is a Sharding"):
        function(*args, **{parameter: "rows"})
