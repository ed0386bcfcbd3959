"""Data and bounds that the libraries' cases share."""

import numpy as np

from tests.harness import within

TRAINING = within(1e-3, "Each step of an optimiser compounds the rounding of the steps before it.")
LAYERS = within(1e-4, "Normalisation and long sums cancel, in the layers and in their gradients.")
END_TO_END = "end to end"
"""The label of the cases that train or solve a whole problem."""


def spirals(count=96, arms=3):
    """Points on interleaved spiral arms, and the arm of each."""
    rng = np.random.default_rng(0)
    labels, radius = np.arange(count, dtype=np.int32) % arms, rng.uniform(0.2, 1, count)
    angle = 2 * np.pi * labels / arms + 3 * radius + rng.normal(0, 0.1, count)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1).astype(np.float32), labels


def bars(count=16, size=6):
    """Noisy images of one bar, and whether it is vertical."""
    rng = np.random.default_rng(1)
    images, labels = rng.normal(0, 0.3, (count, size, size, 1)).astype(np.float32), np.arange(count, dtype=np.int32) % 2
    for image, vertical, place in zip(images, labels, rng.integers(0, size, count, np.int32)):
        image[(slice(None), place) if vertical else place] += 1
    return images, labels


def counting(count=8, length=6, tokens=7):
    """Sequences that count up, modulo `tokens`, and the next token at each place."""
    sequences = (np.arange(count, dtype=np.int32)[:, None] + np.arange(length + 1, dtype=np.int32)) % tokens
    return sequences[:, :-1], sequences[:, 1:]


def learned(losses, factor=0.5):
    """The losses, once it is clear that they fell. Equal losses would prove little if nothing had been learned."""
    losses = np.array([float(loss) for loss in losses], np.float32)
    assert losses[-1] < factor * losses[0], losses
    return losses
