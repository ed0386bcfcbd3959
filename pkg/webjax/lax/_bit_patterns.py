"""Operations on the bits of numbers."""

from webjax.primitives.bit_patterns import mulhi, mulhi_p, nextafter, nextafter_p, reduce_precision, reduce_precision_p

__all__ = ["mulhi", "mulhi_p", "nextafter", "nextafter_p", "reduce_precision", "reduce_precision_p"]
