"""The manual's examples run as they are printed, and its links lead somewhere."""

import re
from pathlib import Path

from webjax.cli.host import run_script

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_examples_run_in_chromium_on_webgpu(tmp_path, monkeypatch):
    monkeypatch.delenv("WEBJAX_PORTABLE", raising=False)  # A profile needs an optional feature.
    topics = ("getting-started", "architecture", "performance", "limits", "browsers", "wasm")
    blocks = [code for page in ("README.md", *[f"docs/{topic}.md" for topic in topics]) for code in examples(page)]
    script, printed = tmp_path / "examples.py", []
    script.write_text("\n".join(blocks))
    assert run_script(script, device="webgpu", on_stdout=printed.append) == 0
    promised = re.search(r"print\(.*\)  # (.*)", blocks[0])[1]
    assert "".join(printed).startswith(promised)
    assert "row 512x512" in "".join(printed)


def test_links_lead_to_files_and_headings():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []
