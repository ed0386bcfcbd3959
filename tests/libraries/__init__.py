"""Published libraries, unchanged, on webjax and on real JAX. A file is a family of cases, as in tests/cases/."""
