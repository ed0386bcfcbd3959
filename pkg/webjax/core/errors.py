"""The exception classes. Those that JAX also has carry JAX's name and base classes."""


class JAXTypeError(TypeError):
    """A value has the wrong type for the transformation that it is under."""


class JAXIndexError(IndexError):
    """An index cannot be used under the current transformation."""


class ConcretizationTypeError(JAXTypeError):
    """Python needed the value of an array that is only traced."""


class TracerBoolConversionError(ConcretizationTypeError):
    """A traced array was the condition of Python control flow."""


class TracerArrayConversionError(JAXTypeError):
    """A traced array was handed to numpy."""


class TracerIntegerConversionError(JAXTypeError):
    """A traced array was used as a Python index or size."""


class NonConcreteBooleanIndexError(JAXIndexError):
    """A traced mask would give a result whose shape depends on the data."""


class UnexpectedTracerError(JAXTypeError):
    """A tracer outlived the transformation that made it."""


class KeyReuseError(JAXTypeError):
    """A random key was consumed twice."""


class JaxRuntimeError(RuntimeError):
    """A device failed to compile or run a program."""


class DeviceUnavailableError(RuntimeError):
    """The device that was asked for does not exist here."""
