"""Placements of arrays. An array lives on one device, so there is one kind."""

from webjax.runtime.sharding import SingleDeviceSharding

__all__ = ["SingleDeviceSharding"]
