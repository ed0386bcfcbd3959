"""ResNet-18 names what is in a picture. Drop in one of your own. The weights are 47 MB, and are downloaded once.

Model: huggingface.co/timm/resnet18.a1_in1k. Class names: huggingface.co/microsoft/resnet-50 (both Apache 2.0).
Photograph: Rachel Michetti (CC0), from scikit-image.
"""

import json
from pathlib import Path

import jax
import jax.numpy as jnp

from webjax import display, weights

MODEL = "timm/resnet18.a1_in1k"
SHORT_SIDE, CROP = 235, 224
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

Params = dict[str, jax.Array]


def class_names() -> list[str]:
    labels = json.loads(weights.read("microsoft/resnet-50", "config.json"))["id2label"]
    return [labels[str(i)].split(",")[0] for i in range(len(labels))]


@jax.jit
def centre(picture: jax.Array) -> jax.Array:
    """The square that the model sees. Pillow, and so timm, resizes across and then down, and rounds after each."""
    height, width = (SHORT_SIDE * side // min(picture.shape[:2]) for side in picture.shape[:2])
    for shape in ((len(picture), width, 3), (height, width, 3)):
        picture = jax.image.resize(picture.astype(jnp.float32), shape, "bicubic").round().clip(0, 255)
    top, left = round((height - CROP) / 2), round((width - CROP) / 2)
    return picture[top : top + CROP, left : left + CROP] / 255


def conv_norm(params: Params, conv: str, norm: str, x: jax.Array, stride: int = 1) -> jax.Array:
    kernel = params[f"{conv}.weight"]
    padding = [(kernel.shape[-1] // 2,) * 2] * 2
    x = jax.lax.conv_general_dilated(x, kernel, (stride, stride), padding, dimension_numbers=("NHWC", "OIHW", "NHWC"))
    x = jax.nn.standardize(x, mean=params[f"{norm}.running_mean"], variance=params[f"{norm}.running_var"])
    return x * params[f"{norm}.weight"] + params[f"{norm}.bias"]


def block(params: Params, name: str, x: jax.Array, stride: int) -> jax.Array:
    y = jax.nn.relu(conv_norm(params, f"{name}.conv1", f"{name}.bn1", x, stride))
    y = conv_norm(params, f"{name}.conv2", f"{name}.bn2", y)
    if stride > 1:
        x = conv_norm(params, f"{name}.downsample.0", f"{name}.downsample.1", x, stride)
    return jax.nn.relu(x + y)


@jax.jit
def resnet(params: Params, square: jax.Array) -> jax.Array:
    x = (square[None] - jnp.array(MEAN)) / jnp.array(STD)
    x = jax.nn.relu(conv_norm(params, "conv1", "bn1", x, stride=2))
    x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 2, 1), [(0, 0), (1, 1), (1, 1), (0, 0)])
    for stage, stride in enumerate((1, 2, 2, 2), start=1):
        x = block(params, f"layer{stage}.0", x, stride)
        x = block(params, f"layer{stage}.1", x, 1)
    return params["fc.weight"] @ x.mean((0, 1, 2)) + params["fc.bias"]


if __name__ == "__main__":
    params, names = weights.load(MODEL), class_names()
    coffee = display.read_image(Path(__file__).with_name("coffee.jpg"))

    @display.interact(picture=display.image_input("Picture", coffee))
    def classify(picture: jax.Array) -> None:
        square = centre(picture)
        chances, best = jax.lax.top_k(jax.nn.softmax(resnet(params, square)), 5)
        found = [names[i] for i in best.tolist()]
        with display.row():
            display.image(square, width=CROP)
            display.bars(chances, found, title="Likeliest classes", percent=True)
