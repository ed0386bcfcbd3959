"""The main job: one plain JAX file trains in Chromium on webgpu as it does under real JAX."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

EXAMPLE = Path(__file__).parents[1] / "examples" / "mnist.py"


def first_losses(output, model):
    losses = dict(re.findall(rf"^{model} step +(\d+)/\d+ +loss (\S+)$", output, re.MULTILINE))
    return [float(losses[step]) for step in "12345"]


def accuracy(output, model):
    return float(re.search(rf"^{model} held-out accuracy (\S+)%", output, re.MULTILINE)[1])


def test_mlp_and_cnn_train_on_webgpu_as_under_jax(webjax):
    expected = subprocess.run([sys.executable, EXAMPLE], capture_output=True, text=True, check=True).stdout
    result = webjax("run", EXAMPLE, "--device", "webgpu", "--host", "chromium")
    assert (result.returncode, result.stderr) == (0, "")
    for model in ("mlp", "cnn"):
        np.testing.assert_allclose(first_losses(result.stdout, model), first_losses(expected, model), rtol=1e-4)
        assert accuracy(result.stdout, model) >= 90
