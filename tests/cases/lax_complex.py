"""Complex primitives. Compiled devices run these through the lowerings in real arithmetic."""

import numpy as np
from jax import lax

from tests.harness import RELATIVE, c64, c128, case, f32, note, op, values


def together(names, *args, **options):
    split = names.split()
    case([f"lax.{name}" for name in split], lambda *xs: [getattr(lax, name)(*xs) for name in split], *args, **options)


def small(*shape):
    return c64(*shape, lo=-1, hi=1)


op("lax.complex", f32(2, 3), f32(2, 3))
together("real imag conj abs sign neg square", c64(2, 3))
together("exp exp2 expm1 log log1p sqrt rsqrt logistic", small(5), modes="jit grad")
together("sin cos tan sinh cosh tanh", small(5), modes="jit grad")
together("asin acos atan asinh atanh", c64(8), modes="jit grad")
op("lax.acosh", c64(8), modes="jit")
op("lax.acosh", c64(4, lo=0.1), modes="grad")
note("lax.acosh", "Where the real part is negative, the complex derivative is the true one. JAX's has the other sign.")
together("add sub mul div pow", small(2, 3), small(1, 3), modes="jit grad vmap")
together("atan2 max min eq ne", c64(6), c64(6), modes="jit")
together("max min eq", values([1 + 2j, 1 - 1j, 3j], c64), values([1 + 1j, 1 + 0j, 3j], c64), modes="jit")
together("asin acos atan asinh acosh atanh tan sinh", c128(5), modes="jit", x64=True)

BESIDE_REAL_CUTS = [x + y * 1j for x in (-3.0, -0.5, 3.0) for y in (1e-6, -1e-6)]
together("log log1p sqrt asin acos acosh atanh", values(BESIDE_REAL_CUTS, c64), modes="jit")
together("asinh atan", values([1j * z for z in BESIDE_REAL_CUTS], c64), modes="jit")
together("log sqrt acosh", values([-4 + 0j, -1 + 0j, 4 + 0j], c64), modes="jit")
together("abs sign sqrt log asinh acos", values([3e30 + 4e30j, -3e25 + 1j], c64), modes="jit", tolerance=RELATIVE)
together(
    "abs expm1 log1p sin tanh asin atanh", values([3e-25 + 4e-25j, 1e-6 - 2e-6j], c64), modes="jit", tolerance=RELATIVE
)
together("abs sign sqrt exp sin", values([0j], c64), modes="jit")
together("tanh", values([100 + 1j, -60 - 2j], c64), modes="jit")
op("lax.exp", values([89 + 0.8j], c64), modes="jit")
op("lax.div", values([3e30 + 1e30j, 1e-30j], c64), values([1e30 - 2e30j, 1e-30 + 2e-30j], c64), modes="jit")
op("lax.pow", values([0j, 0j, -1 + 0j], c64), values([0j, 2 + 0j, 0.5 + 0j], c64), modes="jit")
case("lax.integer_pow", lambda z: (lax.integer_pow(z, 3), lax.integer_pow(z, -2)), c64(4), modes="jit grad")

TIED = values([[1 + 2j, 1 + 3j, -5j], [2j, -1 + 9j, 1j]], c64)
case("lax.reduce_max", lambda z: (lax.reduce_max(z, (1,)), lax.reduce_min(z, (0, 1)), lax.sort(z)), TIED, modes="jit")
case("lax.cummax", lambda z: (lax.cummax(z, 1), lax.cummin(z, 1, reverse=True)), TIED, modes="jit")
case("lax.reduce_prod", lambda z: (lax.reduce_prod(z, (1,)), lax.cumprod(z, 1)), small(2, 5), modes="jit grad")
op("lax.dot", c64(2, 3), c64(3, 4), modes="jit grad")
op("lax.conv", small(1, 2, 5), small(2, 2, 3), (2,), "SAME", modes="jit grad")
case("lax.iota", lambda: lax.iota(np.complex64, 3), modes="jit")

POINTS = lax.ScatterDimensionNumbers((), (0,), (0,))


@case("lax.scatter_mul", small(4), values([[1], [3], [1], [7]]), small(4), modes="jit")
def scatters_with_repeats(z, at, updates):
    return [scatter(z, at, updates, POINTS) for scatter in (lax.scatter_mul, lax.scatter_max, lax.scatter_min)]


op("lax.scatter_mul", small(4), values([[2], [0]]), small(2), POINTS, unique_indices=True, modes="jit grad")
note(["lax.lt", "lax.le", "lax.gt", "lax.ge"], "Complex numbers compare as in jax.numpy. JAX's lax raises TypeError.")
