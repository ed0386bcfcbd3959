"""Reshaping, joining, splitting and repeating, and diagonals."""

import jax
import jax.numpy as jnp
import numpy as np

from tests.cases._calls import calls
from tests.harness import behaviour, booleans, c64, case, f16, f32, i8, i32, note, op, raises, scalar, u8, values

op("jnp.reshape", f32(2, 3, 2), (-1, 4))
calls("ravel matrix_transpose fliplr flipud flip rot90 squeeze", f32(2, 1, 3))
calls("transpose permute_dims", f32(2, 3, 4), (1, 2, 0))
calls("swapaxes moveaxis rollaxis", f32(2, 3, 4), 2, 0)
op("jnp.expand_dims", f32(2, 3), (0, -1))
calls("atleast_1d atleast_2d atleast_3d", f32(), f32(2), f32(2, 3))
op("jnp.broadcast_to", f32(3, 1), (2, 3, 4))
op("jnp.broadcast_arrays", f32(3, 1), i32(2), f32())
op("jnp.broadcast_arrays", f32(2), scalar(1.0), modes="eager jit")
behaviour("jnp.broadcast_shapes", lambda: (jnp.broadcast_shapes((2, 1), (3,), ()), jnp.broadcast_shapes()))
op("jnp.roll", f32(3, 4), (1, -5), (0, 1))
calls("concatenate concat", [f32(2, 3), i32(2, 1)], axis=-1)
op("jnp.stack", [f32(2, 3), f32(2, 3)], 1)
calls("vstack hstack dstack column_stack", [f32(3), f32(3)])
op("jnp.block", [[f32(2, 2), f32(2, 1)], [f32(2), scalar(1.0)]])
op("jnp.append", f32(2, 2), f32(3))
op("jnp.unstack", f32(2, 3), axis=1)
calls("split vsplit hsplit dsplit", f32(2, 4, 2), 2)
op("jnp.array_split", f32(7), 3)
op("jnp.tile", f32(2, 3), (2, 1, 2))
op("jnp.repeat", f32(2, 3), 2, axis=1)
op("jnp.resize", f32(5), (3, 4))
op("jnp.diagonal", f32(3, 2, 4), 1, 0, 2)
op("jnp.trace", f32(3, 4, 2), -1)
calls("diag diagflat", f32(3), -1)
calls("tril triu", f32(2, 3, 4), 1)

case("jnp.reshape", lambda x: (jnp.reshape(x, (3, 4), "F"), jnp.ravel(x, "F")), f32(2, 6), modes="jit grad")
case("jnp.reshape", lambda x: (jnp.reshape(x, (-1, 2)), x.T, jnp.roll(x, 1), jnp.tile(x, 2)), f32(0, 4), modes="jit")
op("jnp.moveaxis", f32(2, 3, 4), (0, 1), (-1, 0), modes="jit")
case("jnp.rollaxis", lambda x: [jnp.rollaxis(x, 0, start) for start in (-1, 1, 3)], f32(2, 3, 4), modes="jit")
case("jnp.rot90", lambda x: [jnp.rot90(x, k, (2, 0)) for k in (-1, 0, 1, 2)], f32(2, 1, 3), modes="jit")
op("jnp.roll", f32(3, 4), scalar(-14))
op("jnp.roll", f32(3, 4), i32(2), (1, 0), modes="eager jit")
calls("concatenate stack vstack hstack dstack column_stack", f32(2, 3, 2), modes="jit")
calls("vstack hstack column_stack", f32(3), modes="jit")
op("jnp.concatenate", [f32(2, 2), booleans(3), f32(0)], None, jnp.float16, modes="jit")
op("jnp.stack", [scalar(1), scalar(2.0)], modes="eager jit")
op("jnp.split", f32(2, 5), [1, 1, 4], -1, modes="jit grad")
op("jnp.repeat", f32(3, 2), np.array([2, 0, 3]), 0, modes="eager grad")
op("jnp.repeat", f32(4), i32(4, lo=0, hi=4), total_repeat_length=7)
case("jnp.diag", lambda x: [jnp.diag(x, k) for k in (-3, -2, 0, 2, 5)], f32(3, 4), modes="jit")
calls("trace diag tril", values([[1.0, np.nan], [np.inf, 2.0]]), modes="jit")
calls("trace triu diagflat", booleans(2, 2), modes="jit")
op("jnp.trace", i8(3, 3, lo=90, hi=120), scalar(1), modes="eager jit")
note("jnp.split", "A negative index counts from the end, as in numpy. JAX refuses it.")


@case("methods", f32(2, 3, 1), c64(2), modes="eager jit")
def shape_methods(x, z):
    reshaped = x.reshape(3, 2), x.reshape((6,)), x.flatten(), x.ravel("F"), x.squeeze(), x.repeat(2, 0)
    moved = x.T, x.mT, x.transpose(1, 0, -1), x.transpose((2, 0, 1)), x.swapaxes(0, 1), x.diagonal(), x.trace()
    return *reshaped, *moved, x.clip(max=0.5), x.round(1), x.copy(), z.real, z.imag, z.conj(), z.dot(z)


@case("methods", f32(2, 2), u8(8), f16(4), modes="eager jit")
def views_reinterpret_bytes(x, octets, halves):
    narrower = x.view(jnp.int32), x.view(jnp.uint8), x.view(jnp.complex64).view(jnp.uint16)
    return *narrower, octets.view(jnp.int32), octets.view(jnp.int16).byteswap(), halves.view(jnp.uint32)


@case("methods", f32(2, 2), i32(7), modes="eager jit")
def iteration_gives_the_rows(x, long):
    first, second = x
    return first, second, list(long), round(x, 1), round(x[0, 0])


behaviour("methods", lambda: jnp.ones(2).__array_namespace__() is jnp)
raises("methods", lambda: list(jnp.asarray(1)), match="0-d")
raises("methods", lambda: jnp.ones(3, jnp.uint8).view(jnp.int32), match="whole number")
raises("jnp.reshape", lambda: jnp.ones(12).reshape(5, -1), match="cannot fit")
raises("jnp.squeeze", lambda: jnp.ones(2).squeeze(0))
raises("jnp.broadcast_to", lambda: jnp.broadcast_to(jnp.ones(3), (2,)), match="cannot become")
raises("jnp.concatenate", lambda: jnp.concatenate([jnp.ones((2, 2)), jnp.ones((2, 3))]), match="may differ only")
raises("jnp.concatenate", lambda: jnp.concatenate([1, 2]), match="Use stack")
raises("jnp.stack", lambda: jnp.stack([jnp.ones(2), jnp.ones(3)]), match="same shape")
raises("jnp.split", lambda: jnp.split(jnp.ones(5), 2), match="array_split")
raises("jnp.repeat", lambda: jax.jit(jnp.repeat)(jnp.ones(2), 2), match="total_repeat_length")
