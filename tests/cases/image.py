"""Resizing and interpolating images."""

import jax
import jax.numpy as jnp
from jax.scipy import ndimage

from tests.harness import behaviour, bf16, c64, case, f32, i32, note, op, raises, u8, values, within

FILTERS = ("linear", "cubic", "cubic-pytorch", "lanczos3", "lanczos5", "area")
LONG_AXIS = within(1e-5, "Coordinates near 100 are known to 1e-5 in float32, and so are the weights.", atol=4e-5)


def with_each_filter(shape, antialias):
    return lambda x: [jax.image.resize(x, shape, method, antialias) for method in FILTERS]


op("image.resize", f32(3, 5, 2), (5, 2, 2), "bilinear")
op("image.resize", f32(6, 3), (4, 7), "nearest", modes="jit grad")
case("image.resize", with_each_filter((3, 7), True), f32(7, 3), modes="jit")
case("image.resize", with_each_filter((3, 7), False), f32(7, 3), modes="jit")
case("image.resize", with_each_filter((70, 2), True), f32(110, 2), modes="jit", tolerance=LONG_AXIS)
op("image.resize", f32(2, 32), (2, 64), "cubic", modes="jit grad vmap")
op("image.resize", u8(3, 2), (5, 2), "linear", modes="jit")
op("image.resize", u8(3, 2), (5, 1), "nearest", modes="jit")
op("image.resize", bf16(4), (7,), "linear", modes="jit")
op("image.resize", c64(4), (7,), "cubic", modes="jit")
op("image.scale_and_translate", f32(4, 2, 3), (5, 2, 4), (0, 2), f32(2, lo=0.6), f32(2, lo=-1, hi=1), "cubic")


@case("image.scale_and_translate", f32(5), values([-1.3]), values([5.2]), modes="jit")
def mirrored(x, scale, shift):
    return [jax.image.scale_and_translate(x, (7,), (0,), scale, shift, method, False) for method in FILTERS[:5]]


op("image.scale_and_translate", f32(40), (9,), (0,), values([0.25]), values([-0.6]), "linear", False, modes="jit grad")
op("image.scale_and_translate", f32(6), (5,), (0,), values([0.7]), values([0.2]), "area", modes="jit")
behaviour("image.ResizeMethod", lambda: [jax.image.ResizeMethod.from_string(name).name for name in FILTERS])
raises("image.resize", lambda: jax.image.resize(jnp.ones((2, 2)), (3,), "linear"), match="every axis")
raises("image.resize", lambda: jax.image.resize(jnp.ones(2), (3,), "smooth"), match="smooth")
raises(
    "image.scale_and_translate",
    lambda: jax.image.scale_and_translate(jnp.ones(2), (3,), (0,), jnp.ones(1), jnp.ones(1), "nearest"),
    match="nearest",
)
note(
    ["image.resize", "image.scale_and_translate"],
    "On a long axis, a NaN or an infinity spoils only the pixels near it. In JAX it spoils the whole axis.",
)

op("scipy.ndimage.map_coordinates", f32(3, 4), [f32(6, lo=-1, hi=4), f32(6, lo=-1, hi=5)], 1, cval=0.5)


@case("scipy.ndimage.map_coordinates", f32(3, 1), f32(2, 9, lo=-7, hi=9), modes="jit")
def boundary_modes(x, points):
    modes = ("constant", "nearest", "wrap", "mirror", "reflect")
    return [ndimage.map_coordinates(x, points, order, mode) for mode in modes for order in (0, 1)]


@case("scipy.ndimage.map_coordinates", i32(4), values([0.5, 1.5, -0.5, 2.25, 3.5]), modes="jit")
def integers_and_halves(x, points):
    return [ndimage.map_coordinates(x, [points], order, cval=7) for order in (0, 1)]


raises("scipy.ndimage.map_coordinates", lambda: ndimage.map_coordinates(jnp.ones(3), [jnp.ones(1)], 3), match="order")
raises("scipy.ndimage.map_coordinates", lambda: ndimage.map_coordinates(jnp.eye(3), [jnp.ones(1)], 1), match="2 arrays")
