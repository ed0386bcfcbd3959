"""Compiled scalar arithmetic against numpy: accuracy over each function's range, and every pair of special values."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.device._programs import assert_same_as_numpy_device
from tests.harness import only_on

SPECIAL = np.array([0.0, -0.0, 1, -1, 0.5, -2.5, 3, -3, 2, 1e-30, -1e30, 7e4, np.inf, -np.inf, np.nan], np.float32)


def spread(low, high, signed=False, seed=0):
    """Magnitudes evenly spread over the decades from `low` to `high`."""
    rng = np.random.default_rng(seed)
    values = np.exp(rng.uniform(np.log(low), np.log(high), 8000))
    return (values * rng.choice([-1, 1], values.size) if signed else values).astype(np.float32)


def worst_ulps(function, reference, *args):
    exact = reference(*[x.astype(np.float64) for x in args])
    return np.max(
        np.abs(np.asarray(function(*args), np.float64) - exact) / np.spacing(np.abs(exact).astype(np.float32))
    )


def pairs(values):
    return [np.array(column, values.dtype) for column in zip(*itertools.product(values, values), strict=True)]


@only_on("webgpu", "wasm")
def test_elementary_functions_are_within_a_few_ulps():
    near_one = 1 + spread(1e-7, 0.5, signed=True)
    errors = {
        "exp": worst_ulps(jnp.exp, np.exp, spread(1e-6, 87, signed=True)),
        "exp2": worst_ulps(jnp.exp2, np.exp2, spread(1e-6, 125, signed=True)),
        "expm1": worst_ulps(jnp.expm1, np.expm1, spread(1e-20, 87, signed=True)),
        "log": worst_ulps(jnp.log, np.log, np.concatenate([spread(1e-37, 1e38), near_one[near_one != 1]])),
        "log1p": worst_ulps(jnp.log1p, np.log1p, np.concatenate([spread(1e-20, 1e20), -spread(1e-20, 0.999)])),
        "sqrt": worst_ulps(jnp.sqrt, np.sqrt, spread(1e-37, 1e38)),
        "rsqrt": worst_ulps(lax.rsqrt, lambda x: x**-0.5, spread(1e-37, 1e38)),
        "tanh": worst_ulps(jnp.tanh, np.tanh, spread(1e-8, 30, signed=True)),
        "sin": worst_ulps(jnp.sin, np.sin, np.concatenate([spread(1e-6, 1e3, signed=True), spread(1e3, 1e38)])),
        "cos": worst_ulps(jnp.cos, np.cos, np.concatenate([spread(1e-6, 1e3, signed=True), spread(1e3, 1e38)])),
        "atan2": worst_ulps(jnp.arctan2, np.arctan2, spread(1e-3, 1e3, True), spread(1e-3, 1e3, True, seed=1)),
        "pow": worst_ulps(jnp.power, np.power, spread(1e-6, 1e6), spread(1e-3, 5, True, seed=1)),
        "divide": worst_ulps(jnp.divide, np.divide, spread(1e-15, 1e15, True), spread(1e-15, 1e15, seed=1)),
    }
    assert max(errors.values()) <= 5, errors


def test_derivatives_near_the_ends_of_tanh_and_arcsin_do_not_cancel():
    small, near_one = np.float32(1e-6), np.float32(0.9999)
    np.testing.assert_allclose(jax.grad(jax.grad(jnp.tanh))(small), -2 * small, rtol=1e-6)
    np.testing.assert_allclose(jax.grad(jnp.arcsin)(near_one), (1 - float(near_one) ** 2) ** -0.5, rtol=1e-6)


@only_on("webgpu", "wasm")
def test_remainders_and_whole_quotients_are_exact():
    x, y = spread(1e-3, 1e20, signed=True), spread(1e-3, 1e3, signed=True, seed=1)
    np.testing.assert_array_equal(lax.rem(x, y), np.fmod(x, y))
    a, b = pairs(np.arange(1, 90, dtype=np.float32))
    np.testing.assert_array_equal(jnp.divide(a * b, b), a)
    np.testing.assert_array_equal(jnp.sqrt(a * a), a)


@only_on("webgpu", "wasm")
def test_special_values_give_numpys_results():
    def unary(x):
        names = "exp exp2 expm1 log log1p sqrt rsqrt sin cos tanh floor ceil round sign abs neg is_finite logistic"
        signs = jnp.signbit(jnp.stack([-x, jnp.sin(x), jnp.tanh(x), jnp.expm1(x), x * 0])) & jnp.isfinite(x)
        return [getattr(lax, name)(x) for name in names.split(" ")], signs

    def binary(x, y):
        return [
            getattr(lax, name)(x, y)
            for name in ("add", "div", "rem", "max", "min", "pow", "atan2", "eq", "ne", "lt", "ge")
        ]

    assert_same_as_numpy_device(unary, [SPECIAL], "one operand", rtol=1e-6)
    assert_same_as_numpy_device(binary, pairs(SPECIAL), "two operands", rtol=1e-6)


@only_on("webgpu", "wasm")
def test_float_arithmetic_is_not_simplified_as_if_it_were_exact():
    def identities(x, y):
        return x * 0, 0 / x, x - x, x / x, (x + y) - x, y - (y - x), ((x + y) - x) - y

    assert_same_as_numpy_device(identities, pairs(SPECIAL), "identities")


@only_on("webgpu", "wasm")
def test_integers_of_each_width_wrap_shift_and_divide_as_numpys():
    def operations(x, y):
        names = "add sub mul div rem max shift_left shift_right_logical shift_right_arithmetic lt"
        return [getattr(lax, name)(x, y) for name in names.split(" ")], -x, ~x, lax.clz(x), lax.population_count(x)

    for dtype in (np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32):
        limits = np.iinfo(dtype)
        edges = np.array([0, 1, 2, 7, 8, 15, 16, 31, 33, 100, -1, -7, limits.min, limits.max], np.int64).astype(dtype)
        assert_same_as_numpy_device(operations, pairs(edges), dtype)


@only_on("webgpu", "wasm")
def test_conversions_round_and_saturate_as_numpys():
    edges = [
        127.5,
        -129,
        255.9,
        65504,
        65519.9,
        65520,
        2**31,
        -(2**31),
        2**32,
        6e-8,
        3e-8,
        6.1e-5,
        2049,
        2051,
        257,
        259,
    ]
    values = np.concatenate([SPECIAL, edges, spread(1e-9, 1e6, signed=True)]).astype(np.float32)
    dtypes = ("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "float16", "bfloat16")
    assert_same_as_numpy_device(lambda x: [x.astype(dtype) for dtype in dtypes], [values], "from float32")
    every_half = np.arange(2**16, dtype=np.uint16).view(np.float16)
    np.testing.assert_array_equal(jax.jit(lambda x: x.astype("float32"))(every_half), every_half.astype(np.float32))
