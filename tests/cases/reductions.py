"""Reductions of jax.numpy, and the methods of ufuncs."""

import jax.numpy as jnp
import numpy as np

from tests.cases._calls import calls
from tests.harness import (
    behaviour,
    bf16,
    booleans,
    c64,
    case,
    f16,
    f32,
    i8,
    i32,
    note,
    op,
    positive,
    raises,
    u8,
    values,
)

HOLES = values([[np.nan, 1.0, 2.5], [np.nan, np.nan, np.nan], [3.0, -4.0, 0.5]])
SOME_HOLES = values([[np.nan, 1.0, 2.5], [0.5, np.nan, -1.0], [3.0, -4.0, 0.25]])

calls("sum prod mean", f32(3, 4), axis=1)
calls("max amax min amin ptp", f32(3, 4), axis=0)
calls("var std", f32(3, 4), axis=-1, ddof=1)
calls("all any count_nonzero", i32(3, 4, lo=0, hi=3), axis=1)
calls("argmax argmin", f32(3, 4), axis=1)
calls("cumsum cumprod", f32(3, 4), axis=1)
calls("cumulative_sum cumulative_prod", f32(3, 4), axis=0, include_initial=True)
op("jnp.average", f32(3, 4), 1, positive(4), True)
calls("nansum nanprod nanmean", SOME_HOLES, axis=1)
calls("nanmax nanmin nanargmax nanargmin", SOME_HOLES, axis=0)
calls("nanvar nanstd", SOME_HOLES, axis=1)
calls("nancumsum nancumprod", SOME_HOLES, axis=1)

calls("sum prod max mean var all count_nonzero", f32(2, 3, 2), axis=(-1, 0), keepdims=True, modes="eager")
calls("sum max mean var argmin cumsum average", f32(2, 3), modes="jit")
calls("sum max mean any", f32(2, 3), axis=(), modes="jit")
calls("sum prod max mean var cumsum cumulative_sum cumulative_prod nansum nanmean", i8(5, lo=90, hi=120), modes="jit")
calls("sum prod max mean std cumsum argmax", booleans(5), modes="jit")
calls("sum min mean ptp cumsum", u8(5, lo=200, hi=255), modes="jit")
calls("sum prod mean var std cumsum nansum", c64(2, 3), axis=1, modes="jit grad")
calls("sum mean var", f16(5000, lo=1, hi=2), modes="jit")
calls("sum mean", bf16(5000, lo=1, hi=2), modes="jit")
calls("sum prod mean all any cumsum", f32(0, 2), axis=0, modes="jit")
calls("max min", f32(0, 2), axis=0, initial=1.5, modes="jit")
calls("sum prod max min nansum nanmax", f32(3, 4), axis=1, where=booleans(4), initial=0.5, modes="eager grad")
calls(
    "mean var std all any nanmean nanvar",
    f32(3, 4),
    axis=1,
    where=values([True, False, True, True], booleans),
    modes="eager",
)
calls("sum mean cumsum", f32(6, lo=0, hi=9), dtype=jnp.int32, modes="jit")
calls("sum prod cumsum", i32(4, lo=0, hi=3), dtype=bool, modes="jit")
calls("max min argmax argmin", HOLES, axis=1, modes="jit")
calls("nanmax nanmin nanmean nanvar nanargmax nanargmin nansum", HOLES, axis=1, keepdims=True, modes="jit")
calls("max min prod", values([0.0, 2.0, 2.0, 0.0]), modes="grad")
calls("argmax argmin", i32(3, 4, lo=0, hi=2), keepdims=True, modes="jit")
calls("var nanvar", f32(3), ddof=3, modes="jit")
op("jnp.var", f32(3, 4), 1, mean=f32(3, 1), correction=1, modes="jit grad")
op("jnp.sum", i8(5, lo=90, hi=120), promote_integers=False, modes="jit")
op("jnp.average", f32(2, 3, 4), (2, 1), positive(4, 3), keepdims=True, modes="jit")


@case("methods", f32(3, 4), modes="eager jit")
def reducing_methods(x):
    moments = x.sum(0), x.prod(1), x.mean(axis=1, keepdims=True), x.var(ddof=1), x.std(0), x.ptp()
    return *moments, x.max(), x.min(1), x.argmax(), x.argmin(0), x.all(), x.any(1), x.cumsum(), x.cumprod(0)


@behaviour("methods", f32(2, 3))
def numpy_functions_use_the_methods(x):
    x = jnp.asarray(x)
    return np.sum(x), np.mean(x, axis=0), np.std(x), np.max(x), np.argmax(x), np.all(x), np.transpose(x)


raises("jnp.max", lambda: jnp.max(jnp.ones(0)), match="zero-size")
raises("jnp.max", lambda: jnp.max(jnp.ones(2), where=jnp.ones(2, bool)), match="initial")
raises("jnp.sum", lambda: jnp.sum(jnp.ones(2), axis=1), match="out of bounds")
raises("jnp.sum", lambda: jnp.sum(jnp.ones(2), where=jnp.ones(2)), match="boolean")
raises("jnp.sum", lambda: jnp.sum(jnp.ones(2), out=jnp.ones(())), match="out")
raises("jnp.argmax", lambda: jnp.argmax(jnp.ones(0)), match="empty")
raises("jnp.var", lambda: jnp.var(jnp.ones(2), ddof=1, correction=1), match="only one")
raises("jnp.average", lambda: jnp.average(jnp.ones((2, 3)), 0, jnp.ones(3)), match="do not fit")


@case("ufunc methods", f32(3, 4), modes="eager jit grad")
def ufuncs_reduce_and_accumulate(x):
    reduced = jnp.add.reduce(x), jnp.multiply.reduce(x, None), jnp.maximum.reduce(x, 1), jnp.logaddexp.reduce(x, 1)
    return *reduced, jnp.add.accumulate(x), jnp.minimum.accumulate(x, 1), jnp.multiply.outer(x[0], x)


@case("ufunc methods", u8(3, 4), modes="jit")
def bit_ufuncs_reduce(x):
    bits = jnp.bitwise_and.reduce(x), jnp.bitwise_or.reduce(x, 1), jnp.bitwise_xor.reduce(x, None)
    return *bits, jnp.logical_and.reduce(x), jnp.logical_xor.reduce(x, 1), jnp.logical_or.accumulate(x > 9)


@case("ufunc methods", f32(3, 4), booleans(3, 4), modes="jit grad")
def ufuncs_without_a_primitive_fold_in_order(x, mask):
    masked = jnp.subtract.reduce(x, 1, initial=1.0, where=mask, keepdims=True)
    return jnp.subtract.reduce(x), masked, jnp.subtract.accumulate(x, 1), jnp.logaddexp.accumulate(x)


@case("ufunc methods", f32(4), values([0, 2, 0, 3], i32), f32(4), modes="eager jit")
def ufuncs_apply_at_repeated_indices(x, indices, y):
    scattered = [f.at(x, indices, y, inplace=False) for f in (jnp.add, jnp.multiply, jnp.logaddexp)]
    return *scattered, jnp.negative.at(x, indices, inplace=False), jnp.add.reduceat(x, indices)


@case(["jnp.frompyfunc", "jnp.ufunc"], f32(2, 3), f32(3))
def a_function_of_scalars_becomes_a_ufunc(x, y):
    horner = jnp.frompyfunc(lambda a, b: a * 0.5 + b, 2, 1, identity=0)
    return horner(x, y), horner.reduce(x, 1), jnp.ufunc(lambda a: a * a, 1, 1)(y)


behaviour("jnp.ufunc", lambda: [(f.nin, f.nout, f.identity, isinstance(f, jnp.ufunc)) for f in (jnp.add, jnp.negative)])
raises("jnp.add", lambda: jnp.add.at(jnp.ones(2), 0, 1), match="inplace=False")
raises("jnp.negative", lambda: jnp.negative.reduce(jnp.ones(2)), match="two inputs")


@case("jnp.vectorize", f32(2, 1, 3, 4), f32(5, 4))
def vectorize_broadcasts_around_core_dimensions(m, v):
    return jnp.vectorize(lambda m, v: (m @ v, v.sum()), signature="(m,n),(n)->(m),()")(m, v)


case(
    "jnp.vectorize",
    lambda x, y: jnp.vectorize(lambda x, n, y: x**n + y, excluded={1})(x, 3, y),
    f32(2, 1),
    f32(3),
    modes="jit",
)
note("jnp.vectorize", "Keyword arguments always reach the function, as if they were in `excluded`.")
raises("jnp.vectorize", lambda: jnp.vectorize(jnp.dot, signature="(n),(n)->()")(jnp.ones(2), jnp.ones(3)), match="'n'")
note("jnp.var", "An integer `dtype` truncates the result. JAX truncates the input too, and returns a weak float.")
