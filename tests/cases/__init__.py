"""The table of operations: one module of cases for each family. See docs/testing.md."""
