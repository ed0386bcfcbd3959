"""The exception classes. Those that JAX also has carry JAX's name and base classes."""

from typing import Any, NoReturn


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


class _Unavailable(type):
    def __call__(cls, *args: object, **kwargs: object) -> NoReturn:
        raise NotImplementedError(cls.__doc__)

    def __getattr__(cls, name: str) -> NoReturn:
        # Libraries probe with hasattr as they load. Only asking for the dtype is certainly a use.
        raise (NotImplementedError if name == "dtype" else AttributeError)(cls.__doc__)

    def __getitem__(cls, parameters: object) -> type:
        return cls


def unavailable(name: str, reason: str) -> Any:
    """A class without instances, for a name that libraries import. It serves in annotations, and raises when used."""
    return _Unavailable(name.rpartition(".")[2], (), {"__doc__": f"{name} is not available. {reason}"})
