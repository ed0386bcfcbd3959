"""The `webjax` command. It runs on the host, and starts Pyodide in Chromium or Node."""
