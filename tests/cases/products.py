"""Products of jax.numpy, and einsum."""

import jax.numpy as jnp
import numpy as np

from tests.cases._calls import calls
from tests.harness import behaviour, booleans, c64, case, f16, f32, i8, i32, note, op, raises, scalar

calls("matmul dot", f32(2, 3, 4), f32(2, 4, 2))
calls("inner vecdot", f32(2, 3), f32(3))
calls("vdot outer kron", f32(2, 3), f32(3, 2))
op("jnp.tensordot", f32(2, 3, 4), f32(4, 2, 3), ([2, 1], [0, -1]))
op("jnp.matvec", f32(2, 3, 4), f32(4))
op("jnp.vecmat", f32(2, 3), f32(3, 4))
op("jnp.cross", f32(2, 3), f32(3))
op("jnp.einsum", "bij,bjk,k->bi", f32(2, 3, 4), f32(2, 4, 2), f32(2))

calls("matmul dot", f32(3), f32(2, 3, 4), modes="jit")
calls("matmul dot inner", f32(2, 3), i32(3), modes="jit")
op("jnp.matmul", f32(2, 1, 2, 3, 4), f32(3, 2, 4, 2), modes="jit grad")
op("jnp.matmul", f32(3, 4), f32(2, 4, 2), modes="jit")
op("jnp.matmul", f32(2, 0), f32(0, 3), modes="jit")
calls("matmul dot", booleans(3, 2), booleans(2, 3), modes="jit")
calls("dot inner kron", scalar(2.0), f16(3), modes="eager")
calls("dot vdot vecdot inner", c64(3), c64(3), modes="jit grad")
op("jnp.vecmat", c64(3), c64(3, 2), modes="jit")
op("jnp.matmul", i8(2, 3, lo=90, hi=120), i8(3, 2), preferred_element_type=jnp.int32, modes="jit")
case(
    "jnp.tensordot", lambda a, b: [jnp.tensordot(a, b, n) for n in (0, 1, 2, (0, 1))], f32(2, 2), f32(2, 2), modes="jit"
)
op("jnp.vecdot", f32(3, 2), f32(3, 1), axis=0, modes="jit")
op("jnp.kron", f32(2), f32(2, 1, 3), modes="jit")
case(
    "jnp.cross",
    lambda a, b: (jnp.cross(a, a[::-1]), jnp.cross(a, b, axisb=0, axisc=0)),
    f32(2, 2),
    f32(3, 2),
    modes="jit",
)
raises("jnp.matmul", lambda: jnp.ones((2, 3)) @ jnp.ones((2, 3)), match="dot_general")
raises("jnp.matmul", lambda: jnp.ones((2, 3, 3)) @ jnp.ones((4, 3, 3)), match="do not broadcast")
raises("jnp.matmul", lambda: jnp.matmul(2, jnp.ones(2)), match="at least one dimension")


def each_subscript(subscripts, *operands):
    return [jnp.einsum(text, *operands) for text in subscripts.split()]


case(
    "jnp.einsum",
    each_subscript,
    "iij iij->ji iii->i ijk-> kji aBc ...i->i... i...->...",
    f32(2, 2, 2),
    modes="jit grad",
)
case(
    "jnp.einsum",
    each_subscript,
    "ij,jk ij,kj->ki ij,ij->ij ij,kl->ljik ij,kl->i ii,ij->j",
    f32(3, 3),
    f32(3, 3),
    modes="jit",
)
case("jnp.einsum", each_subscript, "...j,...j ...j,...j->j... abj,bj->ab", f32(2, 1, 3), f32(4, 3), modes="jit grad")
case(
    "jnp.einsum",
    lambda a, b: (jnp.einsum(a, [0, 1], b, [1, 2]), jnp.einsum(a, [..., 1], [1, ...])),
    f32(2, 3),
    f32(3, 2),
    modes="jit",
)
op("jnp.einsum", " , i j -> j i ", scalar(2.0), f16(2, 3), modes="eager")
op("jnp.einsum", "i,j->", i8(3), i8(2), modes="jit")
op("jnp.einsum", "i,i,i", f16(4), f16(4), f16(4), preferred_element_type=jnp.float32, modes="jit")
op("jnp.einsum", "ab,bc,cd,de,ef,fg,gh,hi,ij->ja", *[f32(2, 2, lo=0, hi=1)] * 9, modes="jit")


@case("jnp.einsum", f32(2, 3), f32(3, 4), f32(4, 2), modes="jit")
def every_order_gives_the_same_product(a, b, c):
    orders = [False, True, "greedy", "optimal", [(0, 2), (0, 1)]]
    return [jnp.einsum("ij,jk,kl->il", a, b, c, optimize=order) for order in orders]


@behaviour("jnp.einsum_path")
def the_cheap_pair_goes_first():
    chains = [((20, 3), (3, 40), (40, 2)), ((2, 40), (40, 3), (3, 20))]
    paths = [jnp.einsum_path("ij,jk,kl", *map(np.ones, shapes), optimize="optimal")[0] for shapes in chains]
    return [[sorted(step) for step in path] for path in paths]


note("jnp.einsum_path", "The report is webjax's own object, and a path may differ from opt_einsum's.")
raises("jnp.einsum", lambda: jnp.einsum("ij,jk", jnp.ones((2, 3)), jnp.ones((2, 3))), match="label 'j'")
raises("jnp.einsum", lambda: jnp.einsum("i", jnp.ones((2, 3))), match="1 labels")
raises("jnp.einsum", lambda: jnp.einsum("i->j", jnp.ones(2)), match="must be in an input")
