"""The wheels that a site carries, as its runtime.json lists them."""

import json
from typing import Any

from webjax.packages.wheel import InstallError, Release, normal


async def fetch_site(path: str) -> bytes:
    import _webjax_host
    from pyodide.ffi import JsException

    try:
        return (await _webjax_host.fetchSite(path)).to_bytes()
    except JsException as error:
        raise InstallError(f"Could not get the site's {path}: {error.message}") from None


_packages: list[dict[str, Any]] = []


async def packages() -> dict[str, Any]:
    """Empty where Python was not started by a site."""
    if not _packages:
        try:
            from _webjax_host import fetchSite  # noqa: F401
        except ImportError:
            return {}
        listed = json.loads(await fetch_site("runtime.json"))["packages"]
        _packages.append({normal(name): entry for name, entry in listed.items()})
    return _packages[0]


def release(name: str, entry: dict[str, Any]) -> Release:
    path = entry["wheel"]
    return Release(name, entry["version"], path.rpartition("/")[2], entry.get("sha256", ""), f"site:{path}")
