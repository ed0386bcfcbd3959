"""Devices, the arrays that live on them, and running jaxprs there."""
