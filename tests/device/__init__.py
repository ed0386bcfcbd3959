"""Tests that have no counterpart in JAX and run inside Pyodide. See docs/testing.md."""
