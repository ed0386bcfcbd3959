"""Trains a network on 4,000 handwritten digits from MNIST. Then it reads yours."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax.example_libraries import optimizers
from jax.scipy.ndimage import map_coordinates

from webjax import display

HIDDEN = 256
BATCH = 100
STEPS = 600


@jax.jit
@jax.vmap
def standardise(image):
    """Centres a digit, stands it upright and gives it the usual size, wherever on the pad it was drawn."""
    y, x = jnp.mgrid[:28, :28].astype(float)
    mean = lambda values: jnp.sum(values * image) / (jnp.sum(image) + 1e-6)
    row, column = mean(y), mean(x)
    variance = mean((y - row) ** 2) + 1e-6
    slant, scale = mean((y - row) * (x - column)) / variance, jnp.sqrt(variance) / 6
    down, across = scale * (y - 13.5), scale * (x - 13.5)
    return map_coordinates(image, [row + down, column + across + slant * down], order=1).ravel()


with np.load(Path(__file__).with_name("mnist_5k.npz")) as data:
    pixels = np.concatenate([data["train_images"], data["test_images"]]).astype(np.float32) / 255
    labels = np.concatenate([data["train_labels"], data["test_labels"]]).astype(np.int32)
images = standardise(pixels)


def predict(params, images):
    (w1, b1), (w2, b2) = params
    return jax.nn.log_softmax(jax.nn.relu(images @ w1 + b1) @ w2 + b2)


def loss_of(params, images, labels):
    return -jnp.mean(jnp.sum(predict(params, images) * jax.nn.one_hot(labels, 10), axis=1))


start, update, params_of = optimizers.adam(lambda step: 0.004 * (1 - step / STEPS))


@jax.jit
def train(step, state):
    batch = jax.random.randint(jax.random.key(step), [BATCH], 0, 4000)
    loss, grads = jax.value_and_grad(loss_of)(params_of(state), images[batch], jnp.asarray(labels)[batch])
    return update(step, grads, state), loss


random = np.random.default_rng(0)
state = start([(random.normal(0, n**-0.5, (n, m)), np.zeros(m)) for n, m in [(784, HIDDEN), (HIDDEN, 10)]])
curve = display.plot(title="Loss", xlabel="step", xlim=(0, STEPS), log=True)
for step in range(STEPS):
    state, loss = train(step, state)
    curve.append(loss)  # The loss is still on the GPU, and training does not wait for it.

chances = jax.jit(lambda params, images: jnp.exp(predict(params, images)))
accuracy = np.mean(np.asarray(chances(params_of(state), images[4000:])).argmax(axis=1) == labels[4000:])
display.text(f"It is right about {accuracy:.1%} of 1,000 digits that it never saw.")


@display.interact(drawing=display.pad("Draw a digit", value=pixels[4000]))
def read(drawing):
    found = np.asarray(chances(params_of(state), standardise(drawing[None])))[0] * drawing.any()
    display.bars(found, title=f"I read {found.argmax()}" if drawing.any() else "The pad is empty", percent=True)
