"""Cases for test_harness.py. Real JAX runs them twice, and most go wrong on purpose when it is the subject."""

import os
import sys
import time

import jax
import jax.numpy as jnp

from tests.harness import RELATIVE, behaviour, bf16, c64, case, f32, f64, i32, key, op, raises, scalar, within


def either(as_oracle, as_subject):
    return as_subject if "tests.harness.subject" in sys.modules else as_oracle


def fail(error_class):
    raise error_class("on purpose")


case(
    "right",
    lambda d, k, s: (d["x"] * s, d["z"], jax.random.key_data(k)),
    {"x": bf16(2), "z": c64()},
    key(),
    scalar(2.0),
)
behaviour("rounding", lambda: jnp.float32(either(1, 1.000001)))
behaviour("tolerated", lambda: jnp.float32(either(1, 1.001)), tolerance=within(1e-2, "It tests the option."))
raises("subclass", lambda: fail(either(LookupError, KeyError)))

behaviour("value", lambda: jnp.float32(either(1, 1.0001)))
behaviour("tiny", lambda: jnp.float32(either(1e-10, 0)), tolerance=RELATIVE)
behaviour("integer", lambda: jnp.int32(either(2**30, 2**30 + 1)))
behaviour("imaginary", lambda: jnp.complex64(either(1 + 1j, 1 - 1j)))
behaviour("nan", lambda: jnp.float32(either(jnp.nan, jnp.inf)))
behaviour("infinity", lambda: jnp.float32(either(jnp.inf, 3e38)))
behaviour("dtype", lambda: jnp.ones(2, either("float32", "bfloat16")))
behaviour("weak_type", lambda: jnp.asarray(1.0, either(None, "float32")))
behaviour("shape", lambda: jnp.ones(either((), (1,))))
behaviour("structure", lambda: either((1, 2), [1, 2]))
behaviour("length", lambda: either((1, 2), (1, 2, 3)))
behaviour("text", lambda: either("a", "b"))
behaviour("key", lambda: jax.random.key(either(0, 1)))
raises("no_error", lambda: either(fail, repr)(TypeError))
raises("returns_an_object", lambda: either(fail, lambda _: object())(TypeError))
raises("other_error", lambda: fail(either(TypeError, ValueError)))
case("gradient", lambda x: either(x, jax.lax.stop_gradient(x - x[::-1]) + x[::-1]), f32(2))
behaviour("crash", lambda: either(int, lambda: os._exit(3))())
behaviour("hang", lambda: time.sleep(either(0, 1000)))
behaviour("absent", lambda dtype: None, getattr(jnp, either("int32", "int33")))
behaviour("last", lambda: 1)

raises("jax_raises_nothing", lambda: None)
behaviour("jax_fails", lambda: fail(TypeError))
case("jnp.cos", lambda x: x, i32())

case("lax.while_loop", lambda x: jax.lax.while_loop(lambda c: c < 9, lambda c: c * c + 1, x), f32())
op("jnp.negative", i32())
op("jnp.positive", i32(), modes="eager")
op("jnp.square", f64(), x64=True)
behaviour(["jnp.ones", "jnp.int8", "jnp.int16", "jnp.ndim", "jnp.size"], lambda: jnp.ndim(jnp.ones((), jnp.int8)))
