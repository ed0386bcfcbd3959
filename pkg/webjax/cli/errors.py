"""What the command reports without a traceback."""

import sys


class HostError(RuntimeError):
    """Something could not be fetched or started, or Pyodide stopped before the script did."""


class UsageError(HostError):
    """The command was given something that it cannot use."""


def note(message: str) -> None:
    """Tells the user something that does not stop the command."""
    sys.stderr.write(f"webjax: {message}\n")
