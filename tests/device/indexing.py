"""What indexing compiles to, and how often."""

import logging

import numpy as np

import webjax as jax
import webjax.numpy as jnp


def count_compilations(action):
    records = []
    handler, logger = logging.Handler(), logging.getLogger("webjax")
    handler.emit = records.append
    logger.addHandler(handler)
    jax.config.update("jax_log_compiles", True)
    try:
        action()
    finally:
        jax.config.update("jax_log_compiles", False)
        logger.removeHandler(handler)
    return len(records)


def primitives_of(function, *args):
    return {eqn.primitive.name for eqn in jax.make_jaxpr(function)(*args).eqns}


def test_a_python_loop_compiles_each_expression_once():
    data = np.arange(37 * 3, dtype=np.float32).reshape(37, 3)
    x = jnp.asarray(data)

    def loop():
        for i in range(1, 20):
            assert np.array_equal(x[i], data[i])
            assert np.array_equal(x[i : i + 8, ::-1], data[i : i + 8, ::-1])
            assert np.asarray(x.at[i, -1].set(-float(i)))[i, 2] == -i

    assert count_compilations(loop) == 3


def test_an_eager_gradient_compiles_nothing_for_a_new_index():
    x = jnp.arange(23.0)

    def check(i):
        assert np.array_equal(jax.grad(lambda x: x[i])(x), np.arange(23) == i)

    assert count_compilations(lambda: check(1)) > 0
    assert count_compilations(lambda: [check(i) for i in range(2, 9)]) == 0


def test_only_arrays_of_indices_need_a_gather():
    x = jnp.ones((5, 6))
    assert primitives_of(lambda x: x[1, None, ::-2], x) == {"slice", "rev"}
    assert primitives_of(lambda x, i: x[i, 1:], x, 1) & {"gather", "dynamic_slice"} == {"dynamic_slice"}
    assert not primitives_of(lambda x: x.at[1, ::2].add(1.0), x) & {"gather", "scatter", "scatter_add"}
    assert "gather" in primitives_of(lambda x, i: x[i], x, jnp.arange(2))


def test_unwrap_moves_integers_by_whole_periods():
    phases = np.array([0, 3, 6, 4, 12, -1], np.int32)
    assert np.array_equal(jnp.unwrap(phases, period=5), np.unwrap(phases, period=5))
