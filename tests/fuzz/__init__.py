"""Differential fuzzing of whole programs against real JAX. See docs/accuracy.md."""
