"""Loops and branches that run on the device. Each is a primitive that holds its bodies as jaxprs."""
