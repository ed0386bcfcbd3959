"""Fourier transforms."""

import jax.numpy as jnp
from jax import lax

from tests.harness import behaviour, c64, c128, case, f16, f32, f64, i32, op, raises, scalar

op("lax.fft", c64(2, 3, 4), "FFT", (3, 4))
case("lax.FftType", lambda z: lax.fft(z, lax.FftType.IRFFT, (2, 3, 5)), c64(2, 3, 3), modes="jit grad")
behaviour("lax.FftType", lambda: [(kind.name, int(kind)) for kind in lax.FftType])

op("jnp.fft.fft", c64(2, 6))
op("jnp.fft.ifft", c64(5, 2), axis=0)
op("jnp.fft.rfft", f32(2, 6))
op("jnp.fft.irfft", c64(2, 4))
op("jnp.fft.hfft", c64(2, 4))
op("jnp.fft.ihfft", f32(2, 5))
op("jnp.fft.fft2", c64(2, 3, 2))
op("jnp.fft.ifft2", c64(3, 2, 2), axes=(2, 0))
op("jnp.fft.rfft2", f32(3, 5))
op("jnp.fft.irfft2", c64(3, 3))
op("jnp.fft.fftn", f32(2, 3, 2))
op("jnp.fft.ifftn", c64(2, 3, 2), (2, 3))
op("jnp.fft.rfftn", f32(4, 3, 2), axes=(2, 0))
op("jnp.fft.irfftn", c64(2, 3, 3), (5, 3), (1, 0))
op("jnp.fft.fftshift", f32(3, 4))
op("jnp.fft.ifftshift", f32(3, 5), 1)
op("jnp.fft.fftfreq", 5, f32(lo=0.5))
op("jnp.fft.rfftfreq", 6, f32(lo=0.5))

# One stage, several, the largest dense prime, and Bluestein's method for a prime and for a multiple of one.
for length in (1, 32, 61, 67, 134, 360, 1009, 4096):
    op("jnp.fft.fft", c64(2, length), norm="ortho", modes="jit")
op("jnp.fft.rfft", f32(67), norm="ortho", modes="jit grad")
op("jnp.fft.irfft", c64(2, 34), 67, modes="jit grad")
op("jnp.fft.irfft", c64(3, 51), modes="jit grad")
op("jnp.fft.rfft2", f32(2, 18, 20), norm="ortho", modes="jit")


@case("jnp.fft.fft", c64(5), modes="jit")
def norms_and_lengths(z):
    transforms = (jnp.fft.fft, jnp.fft.ifft, jnp.fft.irfft, jnp.fft.hfft)
    return [f(z, n, norm=norm) for f in transforms for n, norm in ((3, "ortho"), (12, "forward"))]


case("jnp.fft.ihfft", lambda x: [jnp.fft.ihfft(x, 4, norm=norm) for norm in ("ortho", "forward")], f32(5), modes="jit")
case("jnp.fft.fft", lambda x, y: (jnp.fft.fft(x), jnp.fft.rfft(x), jnp.fft.fft(y)), i32(4), f16(4), modes="jit")
case("jnp.fft.fft", lambda x: (jnp.fft.fft(x), jnp.fft.rfft(x), jnp.fft.fft(x.T)), f32(0, 4), modes="jit")
op("jnp.fft.fftn", f32(2), axes=(), modes="jit")
op("jnp.fft.fft", c128(67), modes="jit", x64=True)
op("jnp.fft.rfft", f64(40), modes="jit grad", x64=True)
case(
    "jnp.fft.fftfreq", lambda d: (jnp.fft.fftfreq(4, d), jnp.fft.rfftfreq(5, dtype="float16")), scalar(2), modes="eager"
)

raises("jnp.fft.fft", lambda: jnp.fft.fft(jnp.ones(4), norm="unit"), match="norm")
raises("jnp.fft.fft", lambda: jnp.fft.fft(jnp.ones(4), 0), match="positive")
raises("jnp.fft.rfft", lambda: jnp.fft.rfft(jnp.ones(4, "complex64")), match="real")
raises("jnp.fft.fft2", lambda: jnp.fft.fft2(jnp.ones((2, 2)), axes=(0,)), match="two axes")
raises("jnp.fft.fftn", lambda: jnp.fft.fftn(jnp.ones((2, 2)), axes=(0, 0)), match="repeated")
raises("lax.fft", lambda: lax.fft(jnp.ones(4), "FFT", (3,)), match="last axes")
