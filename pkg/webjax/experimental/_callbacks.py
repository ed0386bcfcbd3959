"""The callback that may have side effects."""

from webjax.transforms.callbacks import io_callback

__all__ = ["io_callback"]
