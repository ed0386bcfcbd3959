"""The error of each elementary and special function, in ULPs. See docs/accuracy.md."""
