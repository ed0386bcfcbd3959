"""Linear systems, and the factorisations that are kept to solve them."""

import functools

import webjax.numpy as jnp
from webjax import lax
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.lax.linalg import _solve
from webjax.lax.linalg._common import adjoint, check_matrix, conj, inexact
from webjax.numpy._util import as_array
from webjax.transforms.fused import fused

__all__ = [
    "cho_factor",
    "cho_solve",
    "cholesky",
    "det",
    "inv",
    "lu_factor",
    "lu_solve",
    "solve",
    "solve_triangular",
]


def _transposition(name: str, trans: int | str) -> int:
    """0 for the matrix itself, 1 for its transpose and 2 for its adjoint."""
    if trans not in (0, 1, 2, "N", "T", "C"):
        raise ValueError(f"{name}: trans is 0 or 'N', 1 or 'T', or 2 or 'C'. Got {trans!r}.")
    return "NTC".index(trans) if isinstance(trans, str) else trans


def _holds_vectors(a: Array, b: Array) -> bool:
    """Whether `b` is one vector, or one for each matrix of `a`."""
    return b.ndim == 1 or (b.ndim == a.ndim - 1 and b.shape[-1] == a.shape[-1])


@fused()
def cholesky(a: ArrayLike, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """The upper or the lower Cholesky factor, from that triangle of `a`."""
    (a,) = inexact("cholesky", a)
    check_matrix("cholesky", a, square=True)
    factor = lax.linalg.cholesky(a if lower else adjoint(a), symmetrize_input=False)
    return factor if lower else adjoint(factor)


def cho_factor(
    a: ArrayLike, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, bool]:
    """The Cholesky factor and `lower`, for `cho_solve`."""
    return cholesky(a, lower), lower


@fused("c", "b")
def _cho_solve(c: ArrayLike, b: ArrayLike, lower: bool) -> Array:
    c, b = inexact("cho_solve", c, b)
    check_matrix("cho_solve", c, square=True)
    factor = c if lower else adjoint(c)
    return _solve.broadcast_solve("cho_solve", _solve.solve_with_cholesky, [factor], b, is_vector=_holds_vectors(c, b))


def cho_solve(
    c_and_lower: tuple[ArrayLike, bool], b: ArrayLike, overwrite_b: bool = False, check_finite: bool = True
) -> Array:
    """Solves `A @ x = b`, given the result of `cho_factor(A)`."""
    c, lower = c_and_lower
    return _cho_solve(c, b, bool(lower))


@fused()
def lu_factor(a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True) -> tuple[Array, Array]:
    """L and U in one matrix, and the row swapped in at each step, for `lu_solve`."""
    packed, pivots, _ = lax.linalg.lu(*inexact("lu_factor", a))
    return packed, pivots


@fused()
def lu_solve(
    lu_and_piv: tuple[Array, ArrayLike],
    b: ArrayLike,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """Solves `A @ x = b`, given the result of `lu_factor(A)`. `trans` is 1 for the transpose and 2 for the adjoint."""
    packed, b = inexact("lu_solve", lu_and_piv[0], b)
    check_matrix("lu_solve", packed, square=True)
    pivots, mode = ops.cast(as_array("lu_solve", lu_and_piv[1]), dtypes.int32), _transposition("lu_solve", trans)
    order = lax.linalg.lu_pivots_to_permutation(pivots, packed.shape[-1])
    solver = functools.partial(_solve.solve_with_lu, transpose=mode > 0)
    factors = [conj(packed) if mode == 2 else packed, order[..., None]]
    return _solve.broadcast_solve("lu_solve", solver, factors, b, is_vector=_holds_vectors(packed, b))


@fused()
def solve(
    a: ArrayLike,
    b: ArrayLike,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    debug: bool = False,
    check_finite: bool = True,
    assume_a: str = "gen",
) -> Array:
    """Solves `a @ x = b`. With `assume_a="pos"` it uses the Cholesky factor of the triangle that `lower` names."""
    if assume_a not in ("gen", "sym", "her", "pos"):
        raise ValueError(f"solve: assume_a is 'gen', 'sym', 'her' or 'pos', got {assume_a!r}.")
    if assume_a != "pos":
        return jnp.linalg.solve(a, b)
    a, b = inexact("solve", a, b)
    factor = cholesky(lax.stop_gradient(a), lower)
    return _solve.solve("solve", a, b, is_vector=_holds_vectors(a, b), cholesky=factor if lower else adjoint(factor))


@fused()
def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    debug: bool | None = None,
    check_finite: bool = True,
) -> Array:
    """Solves `a @ x = b`, reading one triangle of `a`. `trans` is "T" for its transpose and "C" for its adjoint."""
    a, b = inexact("solve_triangular", a, b)
    mode = _transposition("solve_triangular", trans)
    solver = functools.partial(
        lax.linalg.triangular_solve,
        left_side=True,
        lower=lower,
        transpose_a=mode > 0,
        conjugate_a=mode == 2,
        unit_diagonal=unit_diagonal,
    )
    return _solve.broadcast_solve("solve_triangular", solver, [a], b, is_vector=_holds_vectors(a, b))


def inv(a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """The inverse of square matrices."""
    return jnp.linalg.inv(a)


def det(a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """The determinant of square matrices."""
    return jnp.linalg.det(a)
