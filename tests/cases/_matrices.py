"""Inputs for the linalg families, and forms of their results that do not depend on a vector's sign or phase."""

import jax.numpy as jnp
import numpy as np

from tests.harness import f32


def adjoint(a):
    return jnp.conj(jnp.swapaxes(a, -1, -2))


def projectors(vectors):
    """`v v^H` for each column v."""
    return vectors[..., :, None, :] * jnp.conj(vectors[..., None, :, :])


def eigenpairs(values, vectors):
    return values, projectors(vectors)


def triplets(u, s, vh):
    """The singular values, `u v^H` for each of them, and the shapes of U and Vh."""
    k = s.shape[-1]
    return s, u[..., :, None, :k] * jnp.swapaxes(vh, -1, -2)[..., None, :, :k], jnp.array(u.shape + vh.shape)


def spread(*shape, dtype=f32):
    """Well-conditioned matrices of any shape, whose singular values lie apart."""
    m, n = shape[-2:]
    return dtype(*shape, lo=-0.3, hi=0.3).map(lambda a: a + np.eye(m, n)[::-1] * (1 + np.arange(n)))


def dominant(n, dtype=f32):
    """A large matrix with entries of about 1 on the diagonal and small ones elsewhere."""
    return dtype(n, n, lo=-1, hi=1).map(lambda a: a / n + np.diag(1 + np.arange(n) / n))
