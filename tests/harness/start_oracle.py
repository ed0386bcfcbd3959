"""The oracle's process. What it sets changes only the speed, so it is no part of the cache's keys."""

import gc
import os
import sys

if __name__ == "__main__":
    os.environ["JAX_TRACEBACK_IN_LOCATIONS_LIMIT"] = "0"
    gc.set_threshold(100_000, 50, 100)

    from .oracle import main

    gc.freeze()
    main(sys.argv[1])
