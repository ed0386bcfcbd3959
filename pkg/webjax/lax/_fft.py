"""The Fourier transform's primitive."""

from webjax.primitives.fourier import FftType, fft, fft_p

__all__ = ["FftType", "fft", "fft_p"]
