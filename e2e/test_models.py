"""The three pretrained examples, with their real weights, against their reference implementations.

scripts/model_references.py wrote the expected values. Each example runs unchanged in Chromium, on webgpu within the
guaranteed limits and on wasm, and under real JAX.
"""

import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from PIL import Image
from playwright.sync_api import expect

from e2e.page_python import PAGE, PagePython
from e2e.test_docs import examples
from tests.mock_hub import MockHub

ROOT = Path(__file__).parents[1]
DATA = ("tests/data/models/inputs.json", "tests/data/models/reference.npz")
INPUTS = json.loads((ROOT / DATA[0]).read_text(encoding="utf-8"))
REFERENCE = dict(np.load(ROOT / DATA[1]))
GPT2, MINILM = "distilbert/distilgpt2", "sentence-transformers/all-MiniLM-L6-v2"
FILES = {
    GPT2: ("model.safetensors", "tokenizer.json", "config.json"),
    MINILM: ("model.safetensors", "tokenizer.json"),
    "timm/resnet18.a1_in1k": ("model.safetensors",),
    "microsoft/resnet-50": ("config.json",),
}
PATIENCE = {"timeout": 600_000}
IMPORTS = "import sys; sys.path.append('e2e'); import json, runpy, model_outputs as outputs"
SERVANT = """
import contextlib, io, json, sys
names = {}
for line in sys.stdin:
    *statements, last = json.loads(line).splitlines()
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec("\\n".join(statements), names)
        value = eval(last, names)
    print(json.dumps([value, printed.getvalue()]), flush=True)
"""


class UnderJax:
    """Real JAX, in a process of its own."""

    name = "jax"

    def __init__(self, environment):
        options = {"cwd": ROOT, "env": os.environ | environment, "text": True}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([sys.executable, "-c", SERVANT], **pipes, **options)
        assert self(f"{IMPORTS}; import jax\njax.__name__") == "jax"

    def __call__(self, code):
        print(json.dumps(code), file=self.process.stdin, flush=True)
        value, self.printed = json.loads(self.process.stdout.readline())
        return value

    def run_example(self, name):
        self(f"example = runpy.run_path('examples/{name}.py', run_name='__main__')\nNone")

    def bars(self):
        listed = self.printed.splitlines()[-1].partition(": ")[2]
        return [bar.rpartition(" ")[0] for bar in listed.split(", ")]

    def close(self):
        self.process.communicate()


class InPage:
    def __init__(self, page, name, environment):
        self.page, self.name, self.python = page, name, PagePython(page, device="numpy")
        self.python(f"import os, webjax; os.environ.update({environment!r}); _ = await webjax.init({name!r})")
        for path in ("e2e/model_outputs.py", *DATA, *INPUTS["pictures"]):
            self.python.write(path, (ROOT / path).read_bytes())
        self.python.write("coffee.jpg", (ROOT / "examples/coffee.jpg").read_bytes())
        assert self(f"{IMPORTS}; import jax\njax.numpy.ones(1).device.name") == name

    def __call__(self, code):
        """It has no output element, so what an example displayed stays."""
        *statements, last = code.splitlines()
        run = "(runtime, code) => runtime.run(code).catch((error) => { throw new Error(error.traceback ?? error) })"
        return json.loads(self.python.runtime.evaluate(run, "\n".join([*statements, f"json.dumps({last})"])))

    def run_example(self, name):
        self.python((ROOT / f"examples/{name}.py").read_text(encoding="utf-8") + "\nexample = globals()")

    def labels(self):
        return self.page.locator(".wj-bar > span:first-child")

    def bars(self):
        expect(self.labels()).to_have_count(5, **PATIENCE)
        return self.labels().all_text_contents()

    def enter(self, label, text):
        self.page.get_by_role("textbox", name=label).fill(text)
        self.page.keyboard.press("Enter")

    def close(self):
        self.python.close()


@pytest.fixture(scope="module")
def environment():
    with MockHub() as hub:
        for model, names in FILES.items():
            hub.add_repository(model, {name: Path(hf_hub_download(model, name)) for name in names})
        yield {"HF_ENDPOINT": hub.url, "WEBJAX_PORTABLE": "1"}


@pytest.fixture(scope="module")
def under_jax(environment, tmp_path_factory):
    cache = tmp_path_factory.mktemp("downloads")
    target = UnderJax(environment | {"WEBJAX_CACHE": str(cache)})
    yield target
    target.close()
    shutil.rmtree(cache)


@pytest.fixture(scope="module", params=["jax", "wasm", "webgpu"])
def target(request, environment, open_page, serve_site):
    if request.param == "jax":
        yield request.getfixturevalue("under_jax")
        return
    with open_page() as page:
        page.goto(serve_site({"index.html": PAGE}))
        yield InPage(page, request.param, environment)


def test_tokenizers_give_the_ids_of_transformers_and_the_text_back(target, under_jax):
    found, expected = target(f"outputs.tokenizers({GPT2!r}, {MINILM!r})"), json.loads(str(REFERENCE["token_ids"]))
    for model in (GPT2, MINILM):
        assert found[model]["ids"] == expected[model]
        assert ["".join(pieces) for pieces in found[model]["pieces"]] == found[model]["decoded"]
    assert found[GPT2]["decoded"] == INPUTS["texts"]
    assert found[GPT2]["pieces"][4][:3] == ["日", "本", "語"]  # Two tokens each.
    assert found[MINILM]["bare"] == [row[1:-1] for row in expected[MINILM]]
    assert found[MINILM]["decoded"][1] == f"[CLS] {found[MINILM]['without marks']} [SEP]"
    assert found == under_jax(f"outputs.tokenizers({GPT2!r}, {MINILM!r})")


def test_the_manuals_tokenizer_example_runs(target):
    (example,) = examples("docs/models.md")
    assert target(f"{example}words.encode('Hello')") == [15496]


def test_mistakes_are_named(target):
    expected = [
        "TypeError: tokenizer.encode takes one str, not a list",
        "UnicodeEncodeError: 'utf-8' codec can't encode character '\\ud83d'",
        "ValueError: There is no token 1000000",
        "ValueError: There is no token -1",
        "TypeError: A token is one integer, not 1.5",
        f"ValueError: {GPT2}/config.json is not a tokenizer",
        "ValueError: These bytes are not a tokenizer",
        "ValueError: display.read_image: the data is damaged, or is not a PNG",
    ]
    found = target(f"outputs.mistakes({GPT2!r})")
    assert [message[: len(start)] for message, start in zip(found, expected, strict=True)] == expected


def test_read_image_turns_a_picture_upright_and_puts_it_on_white(target):
    picture, exif, turned, clear = Image.new("RGB", (32, 16), "black"), Image.Exif(), io.BytesIO(), io.BytesIO()
    picture.paste("white", (0, 0, 16, 16))
    exif[0x0112] = 6  # Turn it clockwise, which brings the left half to the top.
    picture.save(turned, "JPEG", exif=exif)
    Image.fromarray(np.array([[[9, 8, 7, 255], [9, 8, 7, 0]]], np.uint8)).save(clear, "PNG")
    upright, flat = target(f"[outputs.display.read_image(x).tolist() for x in {[turned.getvalue(), clear.getvalue()]}]")
    np.testing.assert_array_equal(upright, np.broadcast_to(np.repeat([255, 0], 16)[:, None, None], (32, 16, 3)))
    assert flat == [[[9, 8, 7], [255, 255, 255]]]


def test_sentence_search_gives_the_embeddings_and_ranking_of_sentence_transformers(target):
    target.run_example("sentence_search")
    assert target.bars()[:2] == ["Simmer the lentils with cumin.", "Knead the dough and let it rise."]
    found, expected = (
        np.array(target(f"outputs.sentence_search(example, {INPUTS['sentences']})")),
        REFERENCE["minilm_embeddings"],
    )
    np.testing.assert_allclose(found, expected, atol=2e-6)
    np.testing.assert_array_equal(np.argsort(found @ found.T), np.argsort(expected @ expected.T))
    if target.name != "webgpu":  # An emulated GPU takes too long.
        too_long = " ".join(INPUTS["sentences"] * 10)
        np.testing.assert_allclose(
            target(f"outputs.sentence_search(example, [{too_long!r}])"), REFERENCE["minilm_long"], atol=2e-6
        )
    if target.name != "jax":
        target.enter("Search for", "exploring other planets")
        expect(target.labels().first).to_have_text("A rover is drilling rocks on Mars.", **PATIENCE)


def test_resnet18_gives_the_logits_and_classes_of_timm(target):
    (coffee, cat), path = REFERENCE["resnet_names"].tolist(), INPUTS["pictures"][1]
    target.run_example("resnet18")
    assert target.bars() == coffee
    (equal, *off_by), logits = target(f"outputs.resnet18(example, {path!r})")
    # Pillow resizes in fixed point, so a value very near a half can round the other way.
    assert len(off_by) <= 1
    assert equal > 0.999 * 224 * 224 * 3
    np.testing.assert_allclose(logits, REFERENCE["resnet_logits"], atol=1e-4)
    if target.name != "jax":
        transfer = target.page.evaluate_handle(
            """(bytes) => {
              const transfer = new DataTransfer();
              transfer.items.add(new File([new Uint8Array(bytes)], "cat.jpg", { type: "image/jpeg" }));
              return transfer;
            }""",
            list((ROOT / path).read_bytes()),
        )
        target.page.get_by_text("Choose, drop or paste").dispatch_event("drop", {"dataTransfer": transfer})
        expect(target.labels()).to_have_text(cat, **PATIENCE)


def test_distilgpt2_gives_the_tokens_and_logits_of_transformers_from_two_programs_and_one_cache(target):
    # An emulated GPU takes a second for each token, so it generates fewer, and the example's own 40 are left out.
    count = 6 if target.name == "webgpu" else INPUTS["new_tokens"]
    if target.name == "webgpu":
        target.python.write("distilgpt2.py", (ROOT / "examples/distilgpt2.py").read_bytes())
        target("import distilgpt2 as m; m.params, m.words = m.load(), m.tokenizer.load(m.MODEL); example = vars(m)\n0")
        assert target("m.params['wte.weight'].nbytes > jax.devices()[0].target.max_binding_bytes == 128 << 20")
    else:
        target.run_example("distilgpt2")
    found = target(f"outputs.distilgpt2(example, {count})")
    assert found["tokens"] == REFERENCE["gpt2_tokens"][:, :count].tolist()
    np.testing.assert_allclose(found["logits"], REFERENCE["gpt2_logits"], rtol=1e-5)
    assert found["prompt lengths"][0] < 16 < found["prompt lengths"][1]
    if target.name != "jax":
        assert found["compilations"] == [0, 1]
        updates = target("outputs.cache_updates(example)")
        assert updates["after"] == updates["before"]
        assert updates["rows"] == [[5, 6]] * 12
    if target.name == "wasm":
        text = target.page.locator(".wj-text")
        target.page.get_by_role("slider", name="Temperature").fill("0")
        target.enter("Prompt", INPUTS["prompts"][1] + " ")
        expect(text).to_contain_text(INPUTS["prompts"][1] + REFERENCE["gpt2_texts"][1].rstrip(), **PATIENCE)
        target.enter("Prompt", "word " * 300)
        expect(target.page.get_by_text("The prompt has 300 tokens, and needs from 1 to 216")).to_be_visible(**PATIENCE)
