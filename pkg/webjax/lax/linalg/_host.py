"""The non-symmetric eigenproblem in numpy, for one matrix in double precision. It is too serial for a GPU."""

import numpy as np

_EPS = np.finfo(np.float64).eps
_STEPS_PER_EIGENVALUE = 300


def eigenvectors(a: np.ndarray, left: bool, right: bool) -> list[np.ndarray]:
    """The eigenvalues, then the left and the right eigenvectors if wanted."""
    if not left and not right:
        return [np.linalg.eigvals(a)]
    values, vectors = np.linalg.eig(a)
    return [values, *([_left_vectors(a, values, vectors)] if left else []), *([vectors] if right else [])]


def _left_vectors(a: np.ndarray, values: np.ndarray, right: np.ndarray) -> np.ndarray:
    if np.linalg.cond(right) < _EPS**-0.25:
        left = np.linalg.inv(right).conj().T
    else:
        # Nearly dependent right vectors say little about the left ones.
        left = np.stack([np.linalg.svd(a - value * np.eye(len(a)))[0][:, -1] for value in values], 1)
    left = left / np.linalg.norm(left, axis=0)
    largest = left[np.abs(left).argmax(0), np.arange(len(a))]
    return left * (np.abs(largest) / largest)


def _reflect(t: np.ndarray, z: np.ndarray, start: int, x: np.ndarray) -> None:
    """Applies to both sides of `t` the reflector, on the indices from `start`, that turns `x` onto the first axis."""
    if not x[1:].any():
        return
    v = x / np.abs(x).max()
    v[0] += np.linalg.norm(v) * (v[0] / abs(v[0]) if v[0] else 1)
    v /= np.linalg.norm(v)
    span = slice(start, start + len(x))
    t[span] -= np.outer(2 * v, v.conj() @ t[span])
    for matrix in (t, z):
        matrix[:, span] -= np.outer(matrix[:, span] @ v, 2 * v.conj())


def _clear_below(t: np.ndarray, z: np.ndarray, column: int, stop: int) -> None:
    _reflect(t, z, column + 1, t[column + 1 : stop, column])
    t[column + 2 : stop, column] = 0


def _rotate(t: np.ndarray, z: np.ndarray, k: int, cosine: float, sine: float) -> None:
    rotation = np.array([[cosine, -sine], [sine, cosine]]) / np.hypot(cosine, sine)
    t[k : k + 2] = rotation.T @ t[k : k + 2]
    for matrix in (t, z):
        matrix[:, k : k + 2] = matrix[:, k : k + 2] @ rotation


def _standardise(t: np.ndarray, z: np.ndarray, k: int) -> None:
    """Gives a real 2 x 2 block equal diagonal entries if its eigenvalues are complex, else makes it triangular."""
    (a, b), (c, d) = t[k : k + 2, k : k + 2]
    if (a - d) ** 2 + 4 * b * c < 0 and a != d:
        angle = 0.5 * np.arctan2((d - a) * np.copysign(1, b + c), abs(b + c))
        _rotate(t, z, k, np.cos(angle), np.sin(angle))
        t[k, k] = t[k + 1, k + 1] = (a + d) / 2
        (a, b), (c, d) = t[k : k + 2, k : k + 2]
    half = (a - d) / 2
    if c and half**2 + b * c >= 0:
        _rotate(t, z, k, half + np.copysign(np.sqrt(half**2 + b * c), half), c)
        t[k + 1, k] = 0


def _first_column(block: np.ndarray, exceptional: bool) -> np.ndarray:
    """The top of the shift polynomial's first column: Wilkinson's shift if complex, and Francis's pair if real."""
    block = block / np.abs(block).max()
    (a, b), (c, d) = block[-2:, -2:]
    if exceptional:
        # An arbitrary shift breaks the symmetry that stalls the usual one.
        a = d = d + 0.75 * abs(c)
        b = -0.4375 * c
    if np.iscomplexobj(block):
        shift = min(np.linalg.eigvals([[a, b], [c, d]]), key=lambda value: abs(value - d))
        return np.array([block[0, 0] - shift, block[1, 0]])
    (p, q), (r, s) = block[:2, :2]
    return np.array([(p - a) * (p - d) - b * c + q * r, r * ((p - a) + (s - d)), r * block[2, 1]])


def schur_form(a: np.ndarray) -> list[np.ndarray]:
    """T and Z with `a = Z T Z^H`, by the implicitly shifted QR iteration on the Hessenberg form."""
    n, scale = len(a), np.ldexp(0.5, np.frexp(np.abs(a).max())[1])
    t, z = a / scale, np.eye(n, dtype=a.dtype)
    for column in range(n - 2):
        _clear_below(t, z, column, n)
    stop, steps = n, 0
    while stop > 1:
        diagonal = np.abs(t.diagonal()[:stop])
        negligible = np.abs(t.diagonal(-1)[: stop - 1]) <= _EPS * np.maximum(diagonal[1:] + diagonal[:-1], _EPS)
        start = int(np.flatnonzero(negligible)[-1]) + 1 if negligible.any() else 0
        if start:
            t[start, start - 1] = 0
        if stop - start <= (1 if np.iscomplexobj(t) else 2):
            if stop - start == 2:
                _standardise(t, z, start)
            stop, steps = start, 0
            continue
        steps += 1
        if steps > _STEPS_PER_EIGENVALUE:
            raise np.linalg.LinAlgError("The QR iteration did not converge.")
        first = _first_column(t[start:stop, start:stop], steps % 10 == 0)
        _reflect(t, z, start, first)
        for column in range(start, stop - 2):
            _clear_below(t, z, column, min(column + 1 + len(first), stop))
    return [t * scale, z]
