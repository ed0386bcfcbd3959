"""Times `webjax.weights.load` in Chromium from a local server, beside plain JavaScript, and measures Python's heap."""

import argparse
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

from webjax.cli.host import run_script

HERE = Path(__file__).parent


def main() -> int:
    sys.path.insert(0, str(HERE.parent))
    from tests.mock_hub import MockHub

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="distilbert/distilgpt2", help="a name on Hugging Face")
    parser.add_argument("--device", choices=["webgpu", "wasm"], default="webgpu")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with MockHub() as hub:
        url = hub.add("/model.safetensors", Path(hf_hub_download(options.model, "model.safetensors")))
        return run_script(HERE / "weights_in_pyodide.py", device=options.device, args=[url, str(options.rounds)])


if __name__ == "__main__":
    sys.exit(main())
