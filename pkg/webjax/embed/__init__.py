"""The Python side of the worker in web/, and what it shares with `webjax run`."""
