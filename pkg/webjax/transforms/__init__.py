"""The transformations, and the primitives that carry jaxprs."""
