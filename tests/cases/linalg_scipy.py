"""jax.scipy.linalg."""

import sys

import jax.numpy as jnp
import numpy as np
from jax.scipy import linalg

from tests.cases._matrices import adjoint, eigenpairs, spread, triplets
from tests.harness import (
    c64,
    case,
    f32,
    f64,
    i32,
    invertible,
    note,
    op,
    positive,
    raises,
    spd,
    symmetric,
    triangular,
    values,
)

note(
    ["scipy.linalg.sqrtm", "scipy.linalg.funm", "scipy.linalg.solve_sylvester"],
    "The Schur form or the eigenvectors that it starts from are computed on the host.",
)
note(
    "scipy.linalg.eigh_tridiagonal",
    "Diagonalises the dense matrix, to full precision whatever `tol` is. Its derivative is that of `eigh`, "
    "where JAX's is that of the steps of a bisection.",
)
note("scipy.linalg.solve", 'With `assume_a="pos"`, complex gradients equal those of `"gen"`. In JAX they do not.')
note("scipy.linalg.polar", "Takes tall and wide matrices on either side, and has a reverse-mode derivative.")
note("scipy.linalg.qr_multiply", "A batch of matrices times one vector keeps its batch axes, which JAX flattens.")

op("scipy.linalg.cholesky", spd(2, dtype=c64))
case(
    ["scipy.linalg.cho_factor", "scipy.linalg.cho_solve"],
    lambda a, b: linalg.cho_solve(linalg.cho_factor(a), b),
    spd(3),
    f32(3),
)
case(
    ["scipy.linalg.lu_factor", "scipy.linalg.lu_solve"],
    lambda a, b: linalg.lu_solve(linalg.lu_factor(a), b),
    invertible(3),
    f32(3, 2),
)
op("scipy.linalg.solve", spd(3), f32(3), assume_a="pos")
case(
    "scipy.linalg.solve",
    # JAX's reverse mode takes a complex Hermitian matrix for its own transpose, so its general solver is the oracle.
    lambda a, b: linalg.solve(a, b, assume_a="gen" if "jaxlib" in sys.modules else "pos"),
    spd(3, dtype=c64),
    c64(3),
    modes="jit grad",
)
op("scipy.linalg.solve_triangular", triangular(3), f32(3), "T", True)
case(["scipy.linalg.inv", "scipy.linalg.det"], lambda a: (linalg.inv(a), linalg.det(a)), invertible(2))
raises("scipy.linalg.solve", lambda: linalg.solve(jnp.eye(2), jnp.ones(2), assume_a="banded"), match="assume_a")


@case(["scipy.linalg.lu_solve", "scipy.linalg.solve_triangular"], invertible(2, 3, dtype=c64), c64(2, 3), modes="jit")
def transposed_systems_with_a_vector_for_each_matrix(a, b):
    factors = linalg.lu_factor(a)
    return [linalg.lu_solve(factors, b, trans) for trans in (1, 2)], linalg.solve_triangular(factors[0], b, "C")


op("scipy.linalg.lu", spread(3, 2))
op("scipy.linalg.qr", spread(2, 2), pivoting=True)
op("scipy.linalg.qr_multiply", spread(3, 2), f32(3))
op("scipy.linalg.hessenberg", spread(3, 3), calc_q=True)
case("scipy.linalg.svd", lambda a: triplets(*linalg.svd(a)), spread(2, 2))
case("scipy.linalg.eigh", lambda a: eigenpairs(*linalg.eigh(a)), symmetric(2))
case(
    "scipy.linalg.eigh_tridiagonal",
    lambda d, e: eigenpairs(*linalg.eigh_tridiagonal(d, e)),
    values([1.0, 3, -2]),
    f32(2),
    modes="jit",
)
op("scipy.linalg.polar", spread(2, 2))
raises("scipy.linalg.eigh", lambda: linalg.eigh(jnp.eye(2), jnp.eye(2)), match="`b`")


@case("scipy.linalg.eigh_tridiagonal", positive(), f32())
def selected_eigenvalues(scale, shift):
    # JAX differentiates its bisection, which is right only along a scaling or a shift of the whole matrix.
    d, e = jnp.array([0.5, -1, 0.25, 1]), jnp.array([0.3, -0.6, 0.2])
    return linalg.eigh_tridiagonal(scale * d + shift, scale * e, eigvals_only=True, select="i", select_range=(1, 2))


@case("factorisation options", spread(2, 3, dtype=c64), c64(2, 2), modes="jit")
def factorisation_options(a, c):
    return (
        linalg.lu(a),
        linalg.lu(a, permute_l=True),
        linalg.qr(a.T, mode="r"),
        linalg.qr_multiply(a.T, c, "left", pivoting=True, conjugate=True),
        linalg.polar(a, "left"),
        linalg.polar(a, method="svd"),
    )


op("scipy.linalg.expm", f32(3, 3, lo=-0.7, hi=0.7))
op(
    "scipy.linalg.expm",
    values([[[0.0, 9], [-9, 0]], [[0, 0], [0, 0]], [[-6e5, 0], [0, 1]], [[-1, 5], [0, -2]]]),
    modes="jit",
)
op("scipy.linalg.expm", f64(4, 4), x64=True, modes="jit")
op("scipy.linalg.expm", triangular(3, lower=False, dtype=c64).map(lambda a: a / 3), upper_triangular=True, modes="jit")
op("scipy.linalg.expm_frechet", f32(2, 2, lo=-0.7, hi=0.7), f32(2, 2))


@case(["scipy.linalg.schur", "scipy.linalg.rsf2csf"], f32(4, 4, lo=-1, hi=1))
def complex_schur_forms(a):
    forms = linalg.schur(a, "complex"), linalg.rsf2csf(*linalg.schur(a))
    return [(z @ t @ adjoint(z), adjoint(z) @ z, jnp.tril(t, -1)) for t, z in forms]


op("scipy.linalg.rsf2csf", values([[1.0, -2, 4], [3, 1, 5], [0, 0, 2]]), f32(3, 3), modes="jit")
op("scipy.linalg.sqrtm", f32(4, 4, lo=-0.5, hi=0.5).map(lambda a: a + 2 * np.eye(4)))
op("scipy.linalg.sqrtm", values([[1.0, 2], [3, 4]]), modes="jit")
op("scipy.linalg.funm", symmetric(3).map(lambda a: a + np.triu(a, 1)), jnp.sin)
op("scipy.linalg.solve_sylvester", triangular(3).map(lambda a: a - np.triu(a.T, 1)), spd(2), f32(3, 2))
op("scipy.linalg.solve_sylvester", spd(2, 2, dtype=c64), spd(3), c64(2, 3), method="eigen", modes="jit")

op("scipy.linalg.block_diag", f32(2, 3), f32(2), f32())
op("scipy.linalg.toeplitz", f32(2, 3), f32(4))
op("scipy.linalg.hankel", f32(3), f32(2, 4))
op("scipy.linalg.leslie", f32(2, 3), f32(2))


@case(
    [
        f"scipy.linalg.{name}"
        for name in ("circulant", "companion", "fiedler", "fiedler_companion", "convolution_matrix")
    ],
    positive(2, 6),
)
def matrices_from_one_vector(a):
    matrices = linalg.circulant(a), linalg.companion(a), linalg.fiedler(a), linalg.fiedler_companion(a)
    return matrices, linalg.convolution_matrix(a, 3)


@case("special matrix options", i32(5, lo=1), c64(3), modes="jit")
def defaults_and_modes(a, c):
    convolutions = [linalg.convolution_matrix(a, n, mode) for n in (2, 7) for mode in ("same", "valid")]
    return convolutions, linalg.toeplitz(c), linalg.hankel(a), linalg.fiedler_companion(a), linalg.block_diag()


@case(
    [f"scipy.linalg.{name}" for name in ("hilbert", "invhilbert", "pascal", "invpascal", "hadamard", "helmert", "dft")]
)
def matrices_from_a_size():
    return (
        [linalg.hilbert(4), linalg.invhilbert(3), linalg.hadamard(8), linalg.hadamard(2, "float32")],
        [f(4, kind) for f in (linalg.pascal, linalg.invpascal) for kind in (None, "lower", "upper")],
        [linalg.helmert(4), linalg.helmert(3, full=True), linalg.dft(4), linalg.dft(3, "sqrtn"), linalg.dft(3, "n")],
    )


raises("scipy.linalg.hadamard", lambda: linalg.hadamard(6), match="power of two")
