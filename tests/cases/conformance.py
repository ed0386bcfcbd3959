"""Expressions that each stand for a kind of fault seen in WebGPU libraries. Each also runs under jit."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import grad, jit, lax, vmap

from tests.harness import case, raises

A = jnp.array


def mistake(expression):
    raises("mistakes", expression)
    raises("mistakes_under_jit", lambda: jit(expression)())


# WGSL's floats are not IEEE floats
case("floats", lambda: jnp.tanh(A([-1000.0, -20.0, 1e-6, 20.0, 1000.0])))
case("floats", lambda: jax.nn.gelu(A([-500.0, 0.0, 500.0])))
case("floats", lambda: jit(lambda x: jnp.where(x > 0, jnp.nan, -jnp.inf))(A([1.0, -1.0])))
case("floats", lambda: jit(lambda x: jnp.where(jnp.isnan(x), 0, x))(A([jnp.nan, 1.0])))
case("floats", lambda: (A(jnp.nan) >= 1, A(jnp.nan) <= 1, A(jnp.nan) != A(jnp.nan)))
case(
    "floats", lambda: (jnp.maximum(A([jnp.nan, 1.0]), 2), A([1.0, jnp.nan, 3.0]).max(), A([1.0, jnp.nan, 3.0]).argmax())
)
case("floats", lambda: A([-2.0, 0.0, -8.0, 2.0]) ** A([3.0, 0.0, 0.5, -1.0]))
case("floats", lambda: (A([1.0, -1.0, 0.0]) / 0, jnp.log(A([0.0, -1.0])), jnp.sqrt(A(-1.0))))
case("floats", lambda: (jnp.sin(A([100.0, 1000.0, 12345.678])), jnp.cos(A([100.0, 1000.0, 12345.678]))))
case("floats", lambda: (jnp.log1p(A(1e-10)) * 1e10, jnp.expm1(A(1e-10)) * 1e10, jnp.hypot(A(3e30), 4e30)))
case("floats", lambda: jax.scipy.special.erfc(A([0.0, 2.0, 5.0])) * A([1, 1e2, 1e12]))
case("floats", lambda: jax.nn.softmax(A([[-jnp.inf, 0.0, 0.0], [1e4, 0.0, -1e4]])))
case("floats", lambda: jnp.round(A([0.5, 1.5, 2.5, -0.5, -1.5])))

# Integers
case("integers", lambda: (A(-7.0) % 3, A(-1) % 768, A(-7) // 2, lax.div(A(-7), A(2)), lax.rem(A(-7), A(2))))
case("integers", lambda: A([1e20, -1e20, jnp.nan, -1.9]).astype("int32"))
case("integers", lambda: (A([1, -8]) << 33, A([1, -8]) >> 33))
case("integers", lambda: (A([250], "uint8") + A([10], "uint8"), A([127, -128, 5], "int8") * 2))
case("integers", lambda: (A([1, 2, 3, 4]).mean(), A([True, True, False]).sum(), A([1, 2]) / 2))

# Types
case("types", lambda: jit(lambda x: x * 2.0)(jnp.ones(2, "float16")))
case("types", lambda: (A([1.2345678, 3.1415927]).astype(jnp.bfloat16) * 3).astype("float32"))
case("types", lambda: jnp.full(4096, 100.0, "float16").mean())
case(
    "types",
    lambda: (
        jnp.ones(2, "int32") + 1.5,
        jnp.ones(2, "uint8") + jnp.ones(2, "int8"),
        jnp.asarray(np.arange(3.0)),
        jnp.asarray(np.arange(3)),
    ),
)
case("types", lambda: (jnp.exp(1j * A([0.0, 1.0])), jnp.abs(A(3 + 4j)), grad(lambda z: jnp.abs(z) ** 2)(A(1 + 2j))))

# Device limits
case("limits", lambda: (jnp.arange(2**24 + 1) + 1)[-1])
case("limits", lambda: jit(jnp.concatenate)([jnp.full(2, i) for i in range(40)]))
case("limits", lambda: jit(lambda x, y: jnp.where(True, x, y))(A([1.0]), A([2.0])))
case("limits", lambda: (jnp.zeros((2, 0)) @ jnp.zeros((0, 3)), jnp.zeros((0, 4)).sum(0), jnp.ones(0) + 1))
case("limits", lambda: (lambda x: (x * x).sum(1))(jnp.ones((2, 1))))
case("limits", lambda: jit(lambda x: (x, x, 3.0))(A([1.0, 2.0])))
case("limits", lambda: jnp.full(2**24, 0.1).sum())

# Fusion across views
case("fusion", lambda: jit(lambda x: jnp.pad(jnp.exp(x), 1))(A([0.0])))
case("fusion", lambda: jit(jnp.concatenate)([jnp.flip(A([1, 2])), A([3, 4]), A([5])]))
case("fusion", lambda: jit(lambda x: jnp.pad(x[:2], ((1, 0), (0, 0)))[:, 1])(A([[1, 2], [3, 4], [5, 6]])))
case("fusion", lambda: jit(lambda x: (x.T.reshape(2, 6)[:, ::-2] + 1).sum(0))(jnp.arange(12.0).reshape(3, 4)))
case("fusion", lambda: jit(lambda k: jax.random.uniform(k, (2, 3)).T + jnp.arange(2))(jax.random.key(1)))

# Indexing
case(
    "indexing",
    lambda: (
        jnp.arange(5)[A([-1, 7])],
        jnp.arange(5.0).at[A([7])].get(mode="fill"),
        jnp.zeros(3).at[A([5, 1])].set(1.0),
    ),
)
case("indexing", lambda: jnp.zeros(3).at[A([0, 0, 2, 0])].add(A([1.0, 2.0, 3.0, 4.0])))
case("indexing", lambda: jnp.arange(24).reshape(2, 3, 4)[A([0, 1]), :, A([3, 0])])
case("indexing", lambda: (lambda x: x[x > 2])(jnp.arange(6)))
case("indexing", lambda: lax.dynamic_slice(jnp.arange(5), (4,), (3,)))
case(
    "indexing",
    lambda: (
        jnp.sort(A([3.0, jnp.nan, -jnp.inf, 1.0])),
        jnp.argsort(A([2, 1, 2, 1])),
        lax.top_k(A([1.0, 5.0, 5.0, 2.0]), 2),
    ),
)

# Derivatives
case("derivatives", lambda: grad(lambda x: jnp.broadcast_to(x, (2, 3)).sum())(jnp.ones((2, 1))))
case(
    "derivatives",
    lambda: (
        grad(jnp.max)(A([1.0, 3.0, 3.0])),
        grad(jax.nn.relu)(0.0),
        grad(jnp.abs)(0.0),
        grad(jnp.prod)(A([0.0, 2.0, 3.0])),
    ),
)
case("derivatives", lambda: grad(lambda a: jnp.linalg.inv(a).sum())(A([[2.0, 1], [1, 3]])))
case("derivatives", lambda: grad(lambda w: w[A([0, 0, 2])].sum())(jnp.ones((3, 2))))
case("derivatives", lambda: jax.hessian(lambda x: jax.nn.logsumexp(x**2))(A([0.5, -1.0])))
case("derivatives", lambda: grad(lambda x: lax.scan(lambda c, a: (c * x + a, c), 1.0, jnp.arange(4.0))[1].sum())(2.0))
case(
    "derivatives",
    lambda: grad(lambda x: lax.reduce_window(x, -jnp.inf, lax.max, (2,), (1,), "VALID").sum())(A([1.0, 3.0, 2.0, 5.0])),
)
case(
    "derivatives",
    lambda: grad(
        lambda w: lax.conv_general_dilated(
            jnp.arange(24.0).reshape(1, 4, 6), w, (2,), [(1, -1)], (2,), (2,), feature_group_count=2
        ).sum()
    )(jnp.ones((2, 2, 2))),
)
case(
    "derivatives",
    lambda: jax.value_and_grad(lambda p, x: ((p["w"] * x).sum(), x), has_aux=True)(
        {"w": A([1.0, 2.0]), "none": None}, A([3.0, 4.0])
    ),
)

# vmap
case(
    "batching",
    lambda: vmap(lambda a, b: a @ b, in_axes=(2, None), out_axes=-1)(jnp.arange(12.0).reshape(2, 3, 2), jnp.ones(3)),
)
case(
    "batching",
    lambda: vmap(
        lambda d: {"y": d["a"] + d["b"], "c": 1.0}, in_axes=({"a": 0, "b": None},), out_axes={"y": 0, "c": None}
    )({"a": jnp.arange(3.0), "b": 2.0}),
)
case("batching", lambda: vmap(lambda x: x / lax.psum(x, "i") + lax.axis_index("i"), axis_name="i")(A([1.0, 3.0])))
case("batching", lambda: vmap(lambda: 1.0, axis_size=3)())
case(
    "batching",
    lambda: vmap(lambda n: lax.while_loop(lambda s: s[0] < n, lambda s: (s[0] + 1, s[1] * 2), (0, 1)))(A([0, 3, 5])),
)
case("batching", lambda: vmap(grad(lambda x: lax.cond(x > 0, jnp.sin, jnp.exp, x)))(A([-1.0, 1.0])))
case(
    "batching",
    lambda: vmap(lambda x, w: lax.conv(x, w, (1,), "SAME"))(
        jnp.arange(8.0).reshape(2, 1, 1, 4), jnp.arange(6.0).reshape(2, 1, 1, 3)
    ),
)
case("batching", lambda: vmap(grad(jax.nn.relu))(A([-1.0, 0.0, 2.0])))

# Random numbers: the same streams as JAX
case(
    "streams",
    lambda: (
        jax.random.bits(jax.random.key(42), (3,)),
        jax.random.split(jax.random.PRNGKey(0)),
        jax.random.key_data(jax.random.fold_in(jax.random.key(0), 7)),
    ),
)
case(
    "streams",
    lambda: (
        jax.random.normal(jax.random.key(0), (4,)),
        jax.random.randint(jax.random.key(0), (4,), 0, 10),
        jax.random.permutation(jax.random.key(0), 6),
    ),
)

# Library
case(
    "library",
    lambda: jax.nn.dot_product_attention(jnp.zeros((1, 1, 4, 1)), jnp.zeros((1, 1, 2, 1)), A([[[[10.0], [20.0]]]])),
)
case("library", lambda: jnp.einsum("bii,bj->j", jnp.arange(8.0).reshape(2, 2, 2), jnp.arange(6.0).reshape(2, 3)))
case("library", lambda: jnp.fft.fft(jnp.arange(7.0)))
case(
    "library",
    lambda: (
        jnp.linalg.cholesky(A([[1.0, 2.0], [2.0, 1.0]])),
        jnp.linalg.svd(A([[1.0, 0], [0, 1e-4]]), compute_uv=False) * A([1, 1e4]),
    ),
)

# Mistakes get JAX's error class
mistake(lambda: jit(lambda x: 1 if x > 0 else 0)(1.0))
mistake(lambda: jit(lambda x: x[x > 0])(jnp.ones(2)))
mistake(lambda: grad(lambda x: x)(1))
mistake(lambda: grad(lambda x: x * 2)(jnp.ones(2)))
mistake(lambda: vmap(jnp.add)(jnp.ones(2), jnp.ones(3)))
mistake(lambda: jnp.ones((2, 3)) @ jnp.ones((2, 3)))
mistake(lambda: jnp.ones(3).__setitem__(0, 1))
mistake(lambda: lax.scan(lambda c, x: (jnp.ones(2), x), 0.0, jnp.ones(3)))
