"""Strict operations that map closely to primitives: `jax.lax`."""

from typing import TYPE_CHECKING

from webjax.core.lazy import lazy_package

if TYPE_CHECKING:
    from webjax.lax._basics import *  # noqa: F403
    from webjax.lax._bessel import *  # noqa: F403
    from webjax.lax._bit_patterns import *  # noqa: F403
    from webjax.lax._convolutions import *  # noqa: F403
    from webjax.lax._erf import *  # noqa: F403
    from webjax.lax._fft import *  # noqa: F403
    from webjax.lax._gamma import *  # noqa: F403
    from webjax.lax._incomplete import *  # noqa: F403
    from webjax.lax._meshes import *  # noqa: F403
    from webjax.lax._primitives import *  # noqa: F403
    from webjax.lax._reductions import *  # noqa: F403
    from webjax.lax._shapes import *  # noqa: F403
    from webjax.lax._sorting import *  # noqa: F403
    from webjax.transforms.collectives import *  # noqa: F403
    from webjax.transforms.control_flow.branches import *  # noqa: F403
    from webjax.transforms.control_flow.loops import *  # noqa: F403
    from webjax.transforms.control_flow.sequences import *  # noqa: F403
    from webjax.transforms.control_flow.solves import *  # noqa: F403

__getattr__, __dir__ = lazy_package(
    __name__,
    parts=[
        "._primitives",
        "._basics",
        "webjax.transforms.control_flow.loops",
        "webjax.transforms.control_flow.branches",
        "webjax.transforms.control_flow.sequences",
        "webjax.transforms.control_flow.solves",
        "webjax.transforms.collectives",
        "._erf",
        "._shapes",
        "._reductions",
        "._convolutions",
        "._sorting",
        "._bit_patterns",
        "._gamma",
        "._fft",
        "._incomplete",
        "._meshes",
        "._bessel",
    ],
    submodules=["linalg"],
)
