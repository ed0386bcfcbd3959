"""jax.lax.linalg."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.cases._matrices import adjoint, dominant, eigenpairs, projectors, spread, triplets
from tests.harness import (
    RELATIVE,
    behaviour,
    c64,
    c128,
    case,
    f32,
    f64,
    invertible,
    note,
    op,
    raises,
    spd,
    symmetric,
    triangular,
    unsupported,
    values,
)

note(
    ["lax.linalg.eigh", "jnp.linalg.eigh", "scipy.linalg.eigh", "scipy.linalg.eigh_tridiagonal"],
    "Uses Jacobi rotations, so an eigenvector's sign or phase, and the basis of a repeated eigenvalue, may differ.",
)
note(
    ["lax.linalg.svd", "jnp.linalg.svd", "scipy.linalg.svd"],
    "Uses Jacobi rotations, so the sign or phase of a pair of singular vectors, and the basis of a null space or of "
    "a repeated singular value, may differ.",
)
note(
    ["lax.linalg.eig", "jnp.linalg.eig", "jnp.linalg.eigvals"],
    "Runs on the host, in double precision. The order of the eigenvalues and the sign of an eigenvector may differ.",
)
note(
    ["lax.linalg.schur", "scipy.linalg.schur"],
    "Runs on the host, in double precision. The Schur form is not unique: its order and signs may differ.",
)
note("lax.linalg.eigh", "Every result of a matrix with NaN is NaN. `subset_by_index` works on every device.")
note(
    "lax.linalg.eigh",
    "With `symmetrize_input=False` it reads one triangle under `jvp` too, where JAX switches to the Hermitian part.",
)
note("lax.linalg.qdwh", "The number of iterations may differ, and so may a result that has not converged.")


@behaviour(["lax.linalg.EigImplementation", "lax.linalg.EighImplementation", "lax.linalg.SvdAlgorithm"])
def enumerations():
    kinds = (lax.linalg.EigImplementation, lax.linalg.EighImplementation, lax.linalg.SvdAlgorithm)
    return [[(member.name, member.value) for member in kind] for kind in kinds]


op("lax.linalg.cholesky", spd(3))
op("lax.linalg.cholesky", spd(2, 3, dtype=c64), symmetrize_input=False, modes="jit grad")
op(
    "lax.linalg.cholesky",
    values([[[4.0, 9], [2, 5]], [[1, 2], [2, 1]], [[1, 1], [1, 1]], [[np.nan, 0], [0, 1]]]),
    symmetrize_input=False,
    modes="jit",
)
op("lax.linalg.cholesky", dominant(70), modes="jit")
op("lax.linalg.cholesky_update", triangular(3, lower=False), f32(3))
op("lax.linalg.symmetric_product", f32(3, 2), f32(3, 3), alpha=2.0, beta=0.5, symmetrize_output=True)
raises("lax.linalg.cholesky", lambda: lax.linalg.cholesky(jnp.ones((2, 3))), match="square")
raises("lax.linalg.cholesky", lambda: lax.linalg.cholesky(jnp.eye(2, dtype="float16")), match="float32")

op("lax.linalg.triangular_solve", triangular(3), f32(3, 2), left_side=True, lower=True)
op("lax.linalg.triangular_solve", dominant(70), f32(2, 70), modes="jit")
raises(
    "lax.linalg.triangular_solve", lambda: lax.linalg.triangular_solve(jnp.eye(2), jnp.ones((2, 3))), match="equations"
)


@case(
    "lax.linalg.triangular_solve",
    c64(2, 3, 3, lo=-1, hi=1).map(lambda a: a + 3 * np.eye(3)),
    c64(2, 3, 3),
    modes="jit grad",
)
def reads_one_triangle_on_either_side(a, b):
    return (
        lax.linalg.triangular_solve(a, b, transpose_a=True, conjugate_a=True, lower=True),
        lax.linalg.triangular_solve(a, b, left_side=True, transpose_a=True, unit_diagonal=True),
        lax.linalg.triangular_solve(a, b[..., 0], conjugate_a=True),
    )


op("lax.linalg.lu", invertible(3))
case("lax.linalg.lu", lambda a: (lax.linalg.lu(a), lax.linalg.lu(a.mT)), spread(2, 4, 2, dtype=c64), modes="jit grad")
op("lax.linalg.lu", values([[[0.0, 1, 2], [0, 2, 4], [0, -2, 1]], [[1, 2, 3], [-1, 2, 1], [2, 4, 6]]]), modes="jit")
op("lax.linalg.lu", dominant(70).map(lambda a: np.roll(a, 37, 0)[:, :67]), modes="jit")
op("lax.linalg.lu_pivots_to_permutation", values([[2, 2, 3], [0, 3, 2]]), 4)

op("lax.linalg.qr", spread(4, 3))
op("lax.linalg.qr", spread(4, 3, dtype=c64), pivoting=True, full_matrices=False, modes="jit grad")
op("lax.linalg.qr", spread(2, 2, 3), modes="jit grad")
op("lax.linalg.qr", values([[[2.0, 1], [0, -3]], [[0, 1], [0, 1]], [[0, 1], [1, 0]]]), modes="jit")
op("lax.linalg.qr", dominant(70).map(lambda a: a[:, :67]), modes="jit")
op("lax.linalg.householder_product", f32(4, 3, lo=-0.5, hi=0.5), f32(2, lo=1, hi=2))
op("lax.linalg.ormqr", f32(4, 3, lo=-0.5, hi=0.5), f32(3, lo=1, hi=2), f32(4, 2))


@case("lax.linalg.ormqr", spread(3, 2, dtype=c64), c64(3, 3), modes="jit")
def multiplies_on_either_side(a, c):
    h, taus = jnp.linalg.qr(a, "raw")
    sides = [(True, True), (False, True), (False, False)]
    return h, taus, [lax.linalg.ormqr(h.mT, taus, c, left=left, transpose=transpose) for left, transpose in sides]


case("lax.linalg.eigh", lambda a: eigenpairs(*lax.linalg.eigh(a)[::-1]), symmetric(3))
case("lax.linalg.eigh", lambda a: eigenpairs(*lax.linalg.eigh(a)[::-1]), symmetric(2, 4, dtype=c64), modes="jit grad")
case(
    "lax.linalg.eigh",
    lambda a: [lax.linalg.eigh(a, lower=lower, symmetrize_input=False)[1] for lower in (True, False)],
    c64(3, 3),
    modes="jit",
)
unsupported(
    "lax.linalg.eigh",
    "The only implementation is `JACOBI`.",
    lambda: lax.linalg.eigh(jnp.eye(2), implementation=lax.linalg.EighImplementation.QR),
)


@case("lax.linalg.eigh", values([np.ones((4, 4)), np.zeros((4, 4)), np.eye(4)[::-1]]), modes="jit")
def repeated_eigenvalues_get_an_orthonormal_basis(a):
    v, w = lax.linalg.eigh(a)
    return w, v.mT @ v, (v * w[:, None]) @ v.mT


case("lax.linalg.svd", lambda a: triplets(*lax.linalg.svd(a, full_matrices=False)), spread(4, 3))
case(
    "lax.linalg.svd",
    lambda a: triplets(*lax.linalg.svd(a, full_matrices=False)),
    spread(2, 2, 3, dtype=c64),
    modes="jit grad",
)
op(
    "lax.linalg.svd",
    values([[[np.nan, 1], [1, 2]], [[3, 1], [1, 2]], [[np.inf, 1], [1, 2]]]),
    compute_uv=False,
    modes="jit",
)
raises("lax.linalg.svd", lambda: jax.jvp(lax.linalg.svd, [jnp.ones((3, 2))], [jnp.ones((3, 2))]), match="full_matrices")
unsupported(
    "lax.linalg.svd",
    "The only algorithm is `JACOBI`.",
    lambda: lax.linalg.svd(jnp.eye(2), algorithm=lax.linalg.SvdAlgorithm.QR),
)


@case(
    "lax.linalg.svd",
    values([np.ones((12, 10)) / 8, np.zeros((12, 10)), np.eye(12, 10, 2), np.tri(12, 10) / 8]),
    modes="jit",
)
def deficient_rank_gets_full_bases(a):
    u, s, vh = lax.linalg.svd(a)
    return s, u.mT @ u, vh @ vh.mT, (u[..., :10] * s[:, None]) @ vh


@case("extreme scales", spd(3).map(lambda a: np.stack([a * 1e30, a * 1e-30])), modes="jit", tolerance=RELATIVE)
def squares_neither_overflow_nor_vanish(a):
    diagonals = [jnp.linalg.diagonal(x) for x in (lax.linalg.qr(a)[1], lax.linalg.cholesky(a), lax.linalg.lu(a)[0])]
    return lax.linalg.eigh(a)[1], lax.linalg.svd(a, compute_uv=False), diagonals


@case("empty matrices", f32(2, 0), f32(0, 0), f32(0, 2, 2), modes="jit")
def empty_matrices(thin, nothing, no_batch):
    general = [f(a) for f in (lax.linalg.lu, lax.linalg.qr, lax.linalg.svd) for a in (thin, thin.T, no_batch)]
    return general, [f(a) for f in (lax.linalg.cholesky, lax.linalg.eigh) for a in (nothing, no_batch)]


@case("double precision", spd(5, dtype=f64), spread(5, 4, dtype=c128), x64=True, modes="jit")
def double_precision(a, b):
    factors = lax.linalg.cholesky(a), lax.linalg.lu(b), lax.linalg.qr(b)
    return factors, eigenpairs(*lax.linalg.eigh(a)[::-1]), triplets(*lax.linalg.svd(b))


op("lax.linalg.hessenberg", spread(4, 4))
op("lax.linalg.tridiagonal", spread(4, 4))
case(
    ["lax.linalg.hessenberg", "lax.linalg.tridiagonal"],
    lambda a: (lax.linalg.hessenberg(a), lax.linalg.tridiagonal(a, lower=False)),
    symmetric(2, 3, dtype=c64),
    modes="jit",
)

op("lax.linalg.tridiagonal_solve", f32(4, lo=-1, hi=1), f32(4, lo=3, hi=4), f32(4, lo=-1, hi=1), f32(4, 2))
op(
    "lax.linalg.tridiagonal_solve",
    values([0.0, 2, 3, 1]),
    values([0.0, 1, 0, 2]),
    values([1.0, 2, 1, 0]),
    f32(4, 2),
    modes="jit",
)


@case("lax.linalg.tridiagonal_solve", values([0.0, 1]), values([[1.0], [3]]), modes="jit")
def singular_tridiagonal_system(dl, b):
    return [lax.linalg.tridiagonal_solve(dl, jnp.ones(2), dl[::-1], b, perturb_singular=flag) for flag in (False, True)]


@case("lax.linalg.qdwh", spread(4, 3))
def polar_factors(a):
    u, h, _, converged = lax.linalg.qdwh(a)
    return u, h, converged


@case("lax.linalg.eig", f32(3, 3, lo=-0.3, hi=0.3).map(lambda a: a + np.array([[0, 2, 0], [-2, 0, 0], [0, 0, 2]])))
def left_and_right_eigenvectors(a):
    w, left, right = lax.linalg.eig(a, enable_eigvec_derivs=True)
    order = jnp.argsort(w.imag)
    return w[order], projectors(left[:, order]), projectors(right[:, order])


@case("lax.linalg.schur", f32(4, 4, lo=-1, hi=1))
def real_schur_form(a):
    t, z = lax.linalg.schur(a)
    return z @ t @ adjoint(z), adjoint(z) @ z, jnp.tril(t, -2), jnp.sort(jnp.diagonal(t))
