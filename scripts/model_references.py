"""Writes tests/data/models/reference.npz: what transformers, timm and sentence-transformers give for the tests' inputs.

    pip install torch torchvision transformers timm sentence-transformers
    python scripts/model_references.py

The photographs are CC0, from scikit-image: examples/coffee.jpg by Rachel Michetti, and tests/data/models/cat.jpg,
which is cropped, by Stefan van der Walt.
"""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from sentence_transformers import SentenceTransformer
from transformers import AutoModelForCausalLM, AutoTokenizer

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data" / "models"
INPUTS = json.loads((DATA / "inputs.json").read_text(encoding="utf-8"))
GPT2, RESNET, MINILM = "distilbert/distilgpt2", "timm/resnet18.a1_in1k", "sentence-transformers/all-MiniLM-L6-v2"


def tokenizers() -> dict[str, Any]:
    found = {}
    for name in (GPT2, MINILM):
        words = AutoTokenizer.from_pretrained(name)
        found[name] = [words(text)["input_ids"] for text in INPUTS["texts"]]
    return {"token_ids": json.dumps(found)}


def distilgpt2() -> dict[str, Any]:
    words, model = AutoTokenizer.from_pretrained(GPT2), AutoModelForCausalLM.from_pretrained(GPT2).eval()
    prompts = [words(prompt, return_tensors="pt") for prompt in INPUTS["prompts"]]
    tokens = [model.generate(**x, do_sample=False, max_new_tokens=INPUTS["new_tokens"])[0] for x in prompts]
    tokens = [row[-INPUTS["new_tokens"] :].tolist() for row in tokens]
    return {
        "gpt2_tokens": tokens,
        "gpt2_texts": [words.decode(row) for row in tokens],
        "gpt2_logits": model(**prompts[0]).logits[0, -1, :: INPUTS["logit_step"]].numpy(),
    }


def resnet18() -> dict[str, Any]:
    model = timm.create_model(f"hf_hub:{RESNET}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    pictures = [Image.open(ROOT / path).convert("RGB") for path in INPUTS["pictures"]]
    logits = model(torch.stack([transform(picture) for picture in pictures]))
    resize, crop = transform.transforms[:2]
    describe = timm.data.ImageNetInfo().index_to_description
    names = [[describe(i).split(",")[0] for i in row] for row in logits.topk(5).indices.tolist()]
    return {
        "resnet_names": names,
        "resnet_square": np.array(crop(resize(pictures[1]))),
        "resnet_logits": logits[1].numpy(),
    }


def minilm() -> dict[str, Any]:
    model, long = SentenceTransformer(MINILM, device="cpu"), " ".join(INPUTS["sentences"] * 10)
    return {"minilm_embeddings": model.encode(INPUTS["sentences"]), "minilm_long": model.encode([long])}


if __name__ == "__main__":
    made_with = [f"{name} {version(name)}" for name in ("torch", "transformers", "timm", "sentence-transformers")]
    with torch.no_grad():
        found = tokenizers() | distilgpt2() | resnet18() | minilm()
    np.savez_compressed(DATA / "reference.npz", made_with=made_with, **found)
