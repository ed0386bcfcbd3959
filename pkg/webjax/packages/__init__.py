"""Installs libraries from a site's wheels or a package index. For the command line, `host.resolve` chooses them."""

import re
import sys
from collections.abc import Iterable

import webjax


def provided(numpy_version: str) -> dict[str, str]:
    """The distributions that are always there."""
    from webjax.compat import JAX_VERSION

    return {"jax": JAX_VERSION, "jaxlib": JAX_VERSION, "numpy": numpy_version, "webjax": webjax.__version__}


async def install(*requirements: str, index_url: str | None = None) -> None:
    """Installs requirements such as "optax" or "flax==0.12.8", or wheels by path or URL, with what they need.

    It installs all of them, or raises `webjax.packages.InstallError` and installs none. Outside a browser, where pip
    manages the environment, it only checks that they are there.
    """
    for requirement in requirements:
        if not isinstance(requirement, str):
            raise TypeError(f"install takes each requirement as a str, not a {type(requirement).__name__}.")
    if sys.platform == "emscripten":
        from webjax.packages import installer

        await installer.install(requirements, index_url)
    else:
        _check_installed(requirements)


async def install_site_imports(modules: Iterable[str]) -> None:
    """Installs those of the site's packages that provide these top-level modules. It keeps what is installed."""
    from webjax.packages import site

    wanted = set(modules)
    if names := [name for name, entry in (await site.packages()).items() if wanted.intersection(entry["imports"])]:
        await install(*names)


def _check_installed(requirements: tuple[str, ...]) -> None:
    import importlib.metadata
    import importlib.util
    import shlex

    from webjax.packages.wheel import InstallError, Release

    for text in map(str.strip, requirements):
        file = re.search(r"[^/\\]+\.whl", text)
        name, suits = Release.of(file[0]).name if file else re.split(r"[^\w.-]", text)[0], lambda version: True
        if not file and importlib.util.find_spec("packaging"):
            from packaging.requirements import Requirement

            if (wanted := Requirement(text)).marker and not wanted.marker.evaluate():
                continue
            suits = wanted.specifier.contains
        if not any(suits(found.version) for found in importlib.metadata.distributions(name=name)):
            raise InstallError(f"Outside a browser, install it first: pip install {shlex.quote(text)}")


def __getattr__(name: str) -> type[Exception]:
    if name != "InstallError":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from webjax.packages.wheel import InstallError

    return InstallError


__all__ = ["install"]
