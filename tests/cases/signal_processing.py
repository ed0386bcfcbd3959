"""scipy.signal."""

import jax.numpy as jnp
from jax.scipy import signal

from tests.harness import c64, case, f32, i32, note, op, positive, raises

MODES = ("full", "same", "valid")

op("scipy.signal.convolve", f32(6), f32(3))
op("scipy.signal.correlate", f32(3, 4), f32(2, 2), "same")
op("scipy.signal.convolve2d", f32(4, 4), f32(2, 3), "valid")
op("scipy.signal.correlate2d", f32(3, 4), f32(2, 2), "same")
op("scipy.signal.fftconvolve", f32(3, 4, lo=-1, hi=1), f32(2, 3, lo=-1, hi=1), "same")


def in_every_mode(name, first, second, **options):
    def both_ways(x, y):
        return [getattr(signal, name)(*pair, mode, **options) for mode in MODES for pair in ((x, y), (y, x))]

    case(f"scipy.signal.{name}", both_ways, first, second, modes="jit")


in_every_mode("convolve", i32(4), i32(2))
in_every_mode("correlate", c64(5), c64(2))
in_every_mode("correlate", f32(4), f32(3), method="fft")
in_every_mode("convolve2d", f32(3, 4), f32(2, 3))
in_every_mode("correlate2d", c64(3, 4, lo=-1, hi=1), c64(2, 3, lo=-1, hi=1))
in_every_mode("fftconvolve", c64(2, 5, lo=-1, hi=1), c64(2, 2, lo=-1, hi=1), axes=1)

op("scipy.signal.detrend", f32(2, 7))
op("scipy.signal.detrend", f32(9, 2), 0, bp=[3, 4], modes="jit")
op("scipy.signal.detrend", i32(2, 5), type="constant", modes="jit")
op("scipy.signal.stft", f32(14), nperseg=6)
op("scipy.signal.stft", f32(15, 2), 2.0, "hamming", 5, 1, 8, "linear", boundary="odd", axis=0, modes="jit")
op("scipy.signal.stft", c64(11), nperseg=4, boundary=None, padded=False, modes="jit")
op("scipy.signal.stft", f32(9), window=positive(4), nperseg=4, boundary="even", modes="jit grad")
op("scipy.signal.stft", f32(6), boundary="constant", return_onesided=False, modes="eager")
op("scipy.signal.istft", c64(4, 5))
op("scipy.signal.istft", c64(4, 2, 6), 2.0, "boxcar", 5, 3, 6, False, False, 0, 2, modes="eager")
op("scipy.signal.welch", f32(2, 16), nperseg=6)
op("scipy.signal.welch", f32(21, 2), 3.0, nperseg=5, nfft=7, scaling="spectrum", axis=0, average="median", modes="jit")
op("scipy.signal.welch", c64(12), nperseg=4, detrend=lambda x: x - 1, modes="jit")
op("scipy.signal.welch", f32(0), modes="eager")
op("scipy.signal.csd", f32(14), f32(14), nperseg=6)
op("scipy.signal.csd", f32(2, 17), f32(1, 12), nperseg=4, detrend="linear", average="median", modes="jit")

WINDOWS = [
    *("boxcar", "hamming", "blackman", "blackmanharris", "nuttall", "flattop", "bartlett", "triang", "barthann"),
    *("bohman", "cosine", "lanczos", ("tukey", 0.4), ("kaiser", 5.0), ("gaussian", 1.5), ("general_hamming", 0.6)),
]
case("scipy.signal.stft", lambda x: [signal.stft(x, window=w, nperseg=7)[2] for w in WINDOWS], f32(7), modes="eager")


@case("scipy.signal.istft", f32(2, 20), modes="eager")
def istft_undoes_stft(x):
    return signal.istft(signal.stft(x, nperseg=7, noverlap=5)[2], nperseg=7, noverlap=5, nfft=7)[1]


raises("scipy.signal.convolve", lambda: signal.convolve(jnp.ones((2, 3)), jnp.ones((3, 2))), match="at least as large")
raises("scipy.signal.convolve", lambda: signal.convolve(jnp.ones(3), jnp.ones(2), "wrap"), match="mode")
raises("scipy.signal.convolve2d", lambda: signal.convolve2d(jnp.eye(2), jnp.eye(2), boundary="wrap"), match="zeros")
raises("scipy.signal.stft", lambda: signal.stft(jnp.ones(9), nperseg=4, noverlap=4), match="noverlap")
raises("scipy.signal.stft", lambda: signal.stft(jnp.ones(9), window="round", nperseg=4), match="unknown window")
raises("scipy.signal.istft", lambda: signal.istft(jnp.ones(3, "complex64")), match="axis of frequency")
raises("scipy.signal.detrend", lambda: signal.detrend(jnp.ones(4), bp=[9]), match="breakpoints")
note(
    ["scipy.signal.stft", "scipy.signal.istft", "scipy.signal.welch", "scipy.signal.csd"],
    "Knows 18 of SciPy's windows by name; the error for another lists them. Pass any other as an array. "
    "A `detrend` function gets each segment on its last axis, as in SciPy; JAX moves another axis there.",
)
