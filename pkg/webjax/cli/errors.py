"""The one error that the command reports without a traceback."""


class HostError(RuntimeError):
    """Pyodide could not be started, or stopped before the script did."""
