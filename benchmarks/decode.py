"""Times greedy decoding with examples/distilgpt2.py beside the same model in jax-js, on seeded weights.

The exit status is 1 if any contender gives other tokens than webjax.
"""

import argparse
import json
import os
import shutil
import sys

from run import HERE, staged

from webjax.cli.host import HOSTS, run_script


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--host", choices=list(HOSTS), default="node")
    add("--contexts", nargs="+", type=int, default=[256, 1024], metavar="N", help="the lengths of the cache")
    add("--small", action="store_true", help="a narrow model that suits a software adapter")
    add("--portable", action="store_true", help="hold webjax, but not jax-js, to WebGPU's guaranteed limits")
    add("--no-peers", dest="peers", action="store_false", help="leave out jax-js")
    add("--profile", action="store_true", help="print where a token's time goes")
    options = parser.parse_args()
    if options.portable:
        os.environ["WEBJAX_PORTABLE"] = "1"
    with staged() as folder:
        shutil.copy(HERE.parent / "examples" / "distilgpt2.py", folder)
        script = folder / "decode_in_pyodide.py"
        return run_script(script, device="webgpu", host=options.host, args=[json.dumps(vars(options))])


if __name__ == "__main__":
    sys.exit(main())
