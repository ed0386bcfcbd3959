"""The workloads' building blocks in numpy, for float64 inputs."""

import numpy as np


def matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    # Pyodide's numpy has no BLAS, and its einsum walks memory in a better order than its matmul.
    return np.einsum("...k,kj->...j", a, np.ascontiguousarray(b), dtype=np.float64)


def gelu(x: np.ndarray) -> np.ndarray:
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x * x * x)))


def log_softmax(x: np.ndarray) -> np.ndarray:
    shifted = x - x.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def softmax(x: np.ndarray) -> np.ndarray:
    return np.exp(log_softmax(x))


def standardize(x: np.ndarray) -> np.ndarray:
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def conv(x: np.ndarray, w: np.ndarray) -> np.ndarray:
    """A 3x3 convolution of NCHW by OIHW that keeps the size."""
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    patches = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(2, 3)).transpose(0, 2, 3, 1, 4, 5)
    return matmul(patches.reshape(*patches.shape[:3], -1), w.reshape(len(w), -1).T).transpose(0, 3, 1, 2)


def attention(q: np.ndarray, k: np.ndarray, v: np.ndarray, causal: bool = False) -> np.ndarray:
    """The axes are batch, token, head and feature."""
    scores = np.einsum("bthd,bshd->bhts", q, k, dtype=np.float64) / np.sqrt(q.shape[-1])
    if causal:
        scores = np.where(np.tri(q.shape[1], dtype=bool), scores, -np.inf)
    return np.einsum("bhts,bshd->bthd", softmax(scores), v)
