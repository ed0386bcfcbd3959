"""The program of docs/scaling.md trains in a browser, goes on under real JAX, and comes back."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from e2e.page_python import PAGE, PagePython
from webjax.cli import site
from webjax.cli.server import serving

(PROGRAM,) = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/scaling.md").read_text(), re.DOTALL)
CHECKPOINT, DEVICES = "checkpoint.safetensors", ("webgpu", "wasm")
LOSSES = f"""
def losses():
    printed = []
    exec({PROGRAM!r}, namespace := {{"print": printed.append}})
    return printed, namespace
"""
REAL_JAX = f"""{LOSSES}
import json, os, jax, jax.numpy as jnp, numpy as np, safetensors.flax
from webjax import weights
assert jax.__name__ == "jax"
result = {{"unbroken": []}}
for device in {DEVICES}:
    os.chdir(device)
    assert "optimizer.0.mu.hidden" in safetensors.flax.load_file({CHECKPOINT!r})
    result[device], program = losses()
    os.chdir("..")
state = program["start"]()
for _ in range(30):
    state, value = program["step"](state)
    result["unbroken"].append(float(value))

theirs = weights.load_tree("kinds.safetensors")
expected = [jnp.full(2, 3), jnp.arange(600, dtype=jnp.bfloat16), jax.random.split(jax.random.key(1))]
for x, y in zip(theirs, expected, strict=True):
    assert isinstance(x, jax.Array) and jax.typeof(x) == jax.typeof(y) and (x == y).all(), (x, y)
weights.save_tree("kinds.safetensors", expected)
jnp.save("theirs.npy", expected[1])
weights.save("ours.npy", weights.load("theirs.npy"))
assert (jnp.load("ours.npy") == expected[1]).all()
print(json.dumps(result))
"""


@pytest.fixture
def python(page):
    with serving(site.runtime_files(install=["optax"]) | {"index.html": PAGE.encode()}) as url:
        page.goto(url)
        yield PagePython(page, device="webgpu", packages=["optax"])


def test_training_moves_to_real_jax_and_back(python, tmp_path):
    def train(device):
        return python(f"""
            with jax.default_device(jax.devices({device!r})[0]):
                printed, program = losses()
            assert program["value"].device.name == {device!r}
            printed
        """)

    python(f"{LOSSES}\nimport os, jax, jax.numpy as jnp\nfrom webjax import weights")
    first = {}
    for device in DEVICES:
        first[device] = train(device)
        (tmp_path / device).mkdir()
        (tmp_path / device / CHECKPOINT).write_bytes(python.read(CHECKPOINT))
        python(f"os.remove({CHECKPOINT!r})")
    python("""
        kinds = [jnp.full(2, 3), jnp.arange(600.0).astype(jnp.bfloat16), jax.random.split(jax.random.key(1))]
        weights.save_tree("kinds.safetensors", kinds)
    """)
    (tmp_path / "kinds.safetensors").write_bytes(python.read("kinds.safetensors"))

    real = subprocess.run([sys.executable, "-c", REAL_JAX], cwd=tmp_path, capture_output=True, text=True)
    assert real.returncode == 0, real.stderr
    second = json.loads(real.stdout)
    assert (tmp_path / "kinds.safetensors").read_bytes() == python.read("kinds.safetensors")

    for device in DEVICES:
        python.write(CHECKPOINT, (tmp_path / device / CHECKPOINT).read_bytes())
        np.testing.assert_allclose(first[device] + second[device] + train(device), second["unbroken"], rtol=1e-4)
