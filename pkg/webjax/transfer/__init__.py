"""Downloads for `webjax.weights` and `webjax.packages`: retried, resumed and cached, in a browser or on CPython."""
