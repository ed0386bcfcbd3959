"""jax.numpy.linalg."""

import sys

import jax
import jax.numpy as jnp
import numpy as np

from tests.cases._matrices import eigenpairs, spread, triplets
from tests.harness import behaviour, c64, case, f32, i32, invertible, note, op, raises, spd, symmetric, values

op("jnp.linalg.cholesky", spd(2), upper=True)
op("jnp.linalg.qr", spread(3, 2))
case("jnp.linalg.eigh", lambda a: eigenpairs(*jnp.linalg.eigh(a)), symmetric(2))
op("jnp.linalg.eigvalsh", symmetric(3))
case("jnp.linalg.svd", lambda a: triplets(*jnp.linalg.svd(a)), spread(2, 2))
case("jnp.linalg.svd", lambda a: triplets(*jnp.linalg.svd(a, hermitian=True)), symmetric(3), modes="jit")
op("jnp.linalg.svdvals", spread(2, 3))
case("jnp.linalg.eigvals", lambda a: jnp.sort(jnp.linalg.eigvals(a)), symmetric(3, dtype=c64).map(np.triu))
raises("jnp.linalg.eig", lambda: jax.jvp(jnp.linalg.eig, [jnp.eye(2)], [jnp.eye(2)]), match="enable_eigvec_derivs")
raises("jnp.linalg.qr", lambda: jnp.linalg.qr(jnp.eye(2), "thin"), match="mode")


@case("jnp.linalg.eig", symmetric(3).map(lambda a: a + np.triu(a, 1)))
def eigenpairs_in_order(a):
    w, v = jnp.linalg.eig(a)
    order = jnp.argsort(w.real)
    return eigenpairs(w[order], v[:, order])


@behaviour("result types")
def results_have_named_fields():
    a = jnp.eye(2)
    results = [f(a) for f in (jnp.linalg.qr, jnp.linalg.svd, jnp.linalg.eigh, jnp.linalg.eig, jnp.linalg.slogdet)]
    return [(type(result).__name__, result._fields) for result in results]


op("jnp.linalg.solve", invertible(4), f32(4))
op("jnp.linalg.solve", invertible(2, 1, 3, dtype=c64), c64(3, 3, 2), modes="jit grad")
op("jnp.linalg.solve", invertible(4, dtype=c64), f32(3, 4, 2), modes="jit grad")
op("jnp.linalg.inv", invertible(3))
op("jnp.linalg.inv", values([[[1, 1], [1, 1]], [[0, 2], [4, 0]]]), modes="jit")
case("jnp.linalg.solve", jax.hessian(lambda a: jnp.linalg.solve(a, jnp.arange(4.0))[0]), invertible(4), modes="jit")
raises("jnp.linalg.solve", lambda: jnp.linalg.solve(jnp.eye(2), jnp.ones(3)), match="right-hand sides")
raises("jnp.linalg.inv", lambda: jnp.linalg.inv(jnp.ones((2, 3))), match="square")
op("jnp.linalg.tensorinv", invertible(4).map(lambda a: a.reshape(4, 2, 2)), 1)
op("jnp.linalg.tensorsolve", invertible(2).map(lambda a: a.reshape(2, 2, 1)), f32(2), (0,))

op("jnp.linalg.pinv", spread(3, 2))
op("jnp.linalg.pinv", values([[1, 2j, 0], [2, 4j, 0]]), modes="jit grad")
case("jnp.linalg.pinv", lambda a: jnp.linalg.pinv(a, 0.3, hermitian=True), symmetric(3), modes="jit grad")
op("jnp.linalg.lstsq", spread(3, 2), f32(3))
op("jnp.linalg.lstsq", values([[1.0, 2, 3], [2, 4, 6]]), f32(2, 2), numpy_resid=True, modes="eager")

op("jnp.linalg.det", invertible(4).map(lambda a: a / 4))
case(
    "jnp.linalg.det", lambda a: [jnp.linalg.det(a[:, :n, :n]) for n in range(4)], c64(2, 3, 3, lo=-1, hi=1), modes="jit"
)
case("jnp.linalg.det", lambda a: jax.hessian(jnp.linalg.det)(a), invertible(4).map(lambda a: a / 4), modes="jit")
op(
    "jnp.linalg.det",
    values([[[2.0, 1, 0, 1], [1, 2, 1, 0], [0, 1, 2, 1], [2, 1, 0, 1]], np.ones((4, 4))]),
    modes="jit grad",
)
note(
    ["jnp.linalg.det", "scipy.linalg.det"],
    "The gradient at a singular matrix is always the matrix of cofactors. JAX gives zeros if a pivot before the "
    "last one vanishes.",
)


@case("jnp.linalg.det", values(np.eye(4, k=1) * np.arange(4)), modes="jit")
def gradient_is_the_cofactors_where_every_pivot_vanishes(a):
    # JAX's own gradient is wrong here, so under JAX the expected value comes from the minors.
    if "jaxlib" not in sys.modules:
        return jax.grad(jnp.linalg.det)(a)
    minors = jnp.array([[jnp.delete(jnp.delete(a, i, 0), j, 1) for j in range(4)] for i in range(4)])
    return jnp.linalg.det(minors) * (1 - 2 * (np.indices((4, 4)).sum(0) % 2))


note("jnp.linalg.slogdet", "It stays finite for 2 x 2 matrices whose determinant overflows.")
op("jnp.linalg.slogdet", invertible(3))
op("jnp.linalg.slogdet", invertible(2, 4, dtype=c64), modes="jit grad")
case(
    "jnp.linalg.slogdet",
    lambda a: (jnp.linalg.slogdet(a), jnp.linalg.slogdet(a, method="qr")),
    values([np.diag([1.0, 0, 2, 3]), np.tri(4)[[1, 0, 2, 3]], np.diag([1e30, 1e30, -1e30, 1])]),
    modes="jit",
)

op("jnp.linalg.norm", f32(3, 2))
op("jnp.linalg.vector_norm", f32(2, 3, 2), axis=(0, 2), ord=3, keepdims=True)
op("jnp.linalg.matrix_norm", f32(2, 3, 2), ord=1)
case(
    "jnp.linalg.norm",
    lambda x: [jnp.linalg.norm(x, order, 0) for order in (None, 0, 1, -1, 0.5, np.inf, -np.inf)],
    c64(3, 2),
    modes="jit grad",
)
case(
    "jnp.linalg.norm",
    lambda x: [jnp.linalg.norm(x, order, (2, 0), True) for order in ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)],
    i32(3, 2, 2),
    modes="jit",
)
raises("jnp.linalg.norm", lambda: jnp.linalg.norm(jnp.ones(2), "fro"), match="vector norm")
op("jnp.linalg.cond", spread(2, 2))
case("jnp.linalg.cond", lambda a: jnp.linalg.cond(a, 1), values([[[1.0, 1], [1, 1]], [[1, 2], [3, 4]]]), modes="jit")
op("jnp.linalg.matrix_rank", values([[1.0, 2, 3], [4, 5, 6], [7, 8, 9]]))
op("jnp.linalg.matrix_rank", values([[[100.0, 0], [0, 1]]] * 2), values([0.5, 2]), modes="jit")

op("jnp.linalg.matrix_power", f32(2, 2, lo=-1, hi=1), 5)
case(
    "jnp.linalg.matrix_power",
    lambda a: [jnp.linalg.matrix_power(a, n) for n in (0, 1, 6, -2)],
    values([[1, 1], [1, 0]]),
    modes="jit",
)
op("jnp.linalg.multi_dot", [f32(3), f32(3, 2), f32(2, 4, lo=-1, hi=1), f32(4, 2, lo=-1, hi=1)])
op("jnp.linalg.cross", f32(3, 2), f32(3, 2), axis=0)
op("jnp.linalg.outer", f32(2), f32(3))
op("jnp.linalg.matmul", f32(2, 3), f32(3))
op("jnp.linalg.vecdot", c64(2, 3), c64(3))
op("jnp.linalg.tensordot", f32(2, 3), f32(3, 2), axes=1)
op("jnp.linalg.diagonal", f32(2, 3, 4), offset=1)
op("jnp.linalg.trace", f32(2, 3, 4), offset=-1)
op("jnp.linalg.matrix_transpose", f32(2, 3, 4))
note("jnp.linalg.matrix_rank", "An empty matrix has rank 0, where JAX raises ValueError.")
note("jnp.linalg.multi_dot", "Fewer than two arrays are a ValueError, as in numpy. JAX takes a lone matrix's rows.")
