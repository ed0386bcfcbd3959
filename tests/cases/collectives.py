"""Operations across named vmap axes."""

import jax
import jax.numpy as jnp
from jax import lax

from tests.harness import behaviour, booleans, case, f32, raises


def over(fn, **options):
    return jax.vmap(fn, axis_name="i", **options)


def over_two(fn):
    return jax.vmap(jax.vmap(fn, axis_name="j"), axis_name="i")


case("lax.psum", lambda x: over(lambda x: x * lax.psum(x, "i"))(x), f32(3, 2))
case("lax.pmean", lambda x: over(lambda x: lax.pmean({"x": x}, "i"), in_axes=1, out_axes=None)(x), f32(3, 2))
case("lax.pmax", lambda x: over(lambda x: x - lax.pmax(x, "i"))(x), f32(3, 2))
case("lax.pmin", lambda x: over(lambda x: x - lax.pmin(x, "i"))(x), f32(3, 2))
case("lax.axis_index", lambda x: over(lambda x: x * lax.axis_index("i"))(x), f32(3))
case("lax.axis_size", lambda x: over(lambda x: x * jnp.ones(lax.axis_size("i")))(x), f32(3))
case("lax.ppermute", lambda x: over(lambda x: lax.ppermute(x, "i", [(0, 1), (1, 2), (2, 0)]))(x), f32(3, 2))
case("lax.pshuffle", lambda x: over(lambda x: lax.pshuffle(x, "i", [2, 0, 1]))(x), f32(3, 2))
case("lax.pswapaxes", lambda x: over(lambda x: lax.pswapaxes(x, "i", 1))(x), f32(3, 2, 3))


@case("lax.all_gather", f32(3, 2))
def gathers(x):
    return over(lambda x: [lax.all_gather(x, "i", axis=1), lax.all_gather(x, "i", tiled=True)])(x)


@case("lax.psum_scatter", f32(2, 4, 2))
def scatters(x):
    return over(lambda x: [lax.psum_scatter(x, "i", scatter_dimension=1), lax.psum_scatter(x, "i", tiled=True)])(x)


@case("lax.all_to_all", f32(2, 4, 2))
def exchanges(x):
    return over(lambda x: [lax.all_to_all(x, "i", 1, 0), lax.all_to_all(x, "i", 0, 1, tiled=True)])(x)


@case("collectives", f32(2, 3, 6), modes="jit")
def two_named_axes(x):
    def f(x):
        return (
            [lax.psum(x, names) for names in ("i", "j", ("i", "j"))],
            lax.pmax(x, ("j", "i")),
            lax.all_gather(x, "i"),
            lax.all_to_all(x, "i", 0, 0, tiled=True),
            lax.axis_index(("i", "j")),
        )

    return over_two(f)(x)


@case("collectives", f32(3, 3), modes="jit")
def gradients_inside_the_map(x):
    collectives = [
        lambda x: lax.psum(x, "i"),
        lambda x: lax.pmean(x, "i"),
        lambda x: lax.all_gather(x, "i"),
        lambda x: lax.psum_scatter(x, "i"),
        lambda x: lax.all_to_all(x, "i", 0, 0),
        lambda x: lax.pshuffle(x, "i", [1, 2, 0]),
    ]
    return [over(jax.grad(lambda x, f=f: jnp.sum(jnp.sin(f(x)) * x)))(x) for f in collectives]


@case("collectives", f32(3, 2), modes="eager grad")
def through_jit_control_flow_and_custom_rules(x):
    @jax.custom_jvp
    def centre(x):
        return x - lax.pmean(x, "i")

    centre.defjvp(lambda primals, tangents: (centre(*primals), 2 * lax.psum(tangents[0], "i")))

    def f(x):
        index = jax.jit(lambda: lax.axis_index("i"))()
        total = lax.scan(lambda c, x: (c + lax.psum(x, "i") + lax.axis_index("i"), None), 0.0, x)[0]
        steps = lax.while_loop(lambda n: n < lax.axis_index("i"), lambda n: n + 1, 0)
        chosen = lax.cond(True, lambda: lax.axis_index("i"), lambda: index * 0)
        return index, total, steps, chosen, centre(x), jax.checkpoint(lambda x: lax.psum(jnp.sin(x), "i"))(x)

    return over(f)(x)


@behaviour("lax.psum", booleans(3))
def sums_of_constants_and_booleans(flags):
    return over(lambda x: (jnp.ones(lax.psum(1, "i")), lax.psum(x, "i"), lax.psum(jnp.ones(2), "i")))(flags)


@behaviour("lax.psum")
def an_unbound_name_is_a_name_error():
    try:
        return lax.psum(jnp.ones(2), "nobody")
    except NameError as error:
        return "unbound axis name: nobody" in str(error)


raises("lax.psum", lambda: over(lambda x: lax.psum(x, "i", axis_index_groups=[[0], [1]]))(jnp.ones(2)), match="groups")
raises("lax.all_to_all", lambda: over(lambda x: lax.all_to_all(x, "i", 0, 0))(jnp.ones((2, 3))), match="axis size")
