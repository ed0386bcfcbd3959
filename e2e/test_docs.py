"""The manual's examples run as they are printed."""

import re
from pathlib import Path

from webjax.cli.host import run_script

ROOT = Path(__file__).parents[1]


def test_examples_run_in_chromium_on_webgpu(tmp_path):
    pages = ("README.md", "docs/architecture.md", "docs/performance.md")
    blocks = [
        code for page in pages for code in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    ]
    script, printed = tmp_path / "examples.py", []
    script.write_text("\n".join(blocks))
    assert run_script(script, device="webgpu", on_stdout=printed.append) == 0
    promised = re.search(r"print\(.*\)  # (.*)", blocks[0])[1]
    assert "".join(printed).startswith(promised)
    assert "row 512x512" in "".join(printed)
