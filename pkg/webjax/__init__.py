"""JAX for the browser: grad, vmap and jit in pure Python, compiled to WebGPU."""

from typing import TYPE_CHECKING

import webjax._packed  # Finds the rest, in a wheel.
import webjax.runtime.dispatch  # noqa: F401 - gives the root trace its devices
from webjax.core.array import Array as Array
from webjax.core.avals import ShapeDtypeStruct as ShapeDtypeStruct
from webjax.core.config import config as config
from webjax.core.lazy import lazy_package
from webjax.numpy import _methods  # noqa: F401 - gives Array its operators

if TYPE_CHECKING:
    from webjax.compat import *  # noqa: F403
    from webjax.packages import *  # noqa: F403
    from webjax.runtime.devices import *  # noqa: F403
    from webjax.runtime.profiling import *  # noqa: F403
    from webjax.transforms.autodiff import *  # noqa: F403
    from webjax.transforms.callbacks import *  # noqa: F403
    from webjax.transforms.checkpoint import *  # noqa: F403
    from webjax.transforms.closures import *  # noqa: F403
    from webjax.transforms.contexts import *  # noqa: F403
    from webjax.transforms.custom_derivatives import *  # noqa: F403
    from webjax.transforms.jit import *  # noqa: F403
    from webjax.transforms.meshes import *  # noqa: F403
    from webjax.transforms.parallel import *  # noqa: F403
    from webjax.transforms.placement import *  # noqa: F403
    from webjax.transforms.tracing import *  # noqa: F403
    from webjax.transforms.vmap import *  # noqa: F403

__version__ = "0.1.0"

__getattr__, __dir__ = lazy_package(
    __name__,
    parts=[
        ".runtime.devices",
        ".compat",
        ".transforms.jit",
        ".transforms.vmap",
        ".transforms.autodiff",
        ".transforms.custom_derivatives",
        ".transforms.contexts",
        ".transforms.placement",
        ".transforms.tracing",
        ".transforms.checkpoint",
        ".transforms.closures",
        ".transforms.callbacks",
        ".transforms.meshes",
        ".transforms.parallel",
        ".runtime.profiling",
        ".packages",
    ],
    submodules=[
        *("numpy", "lax", "nn", "random", "scipy", "tree", "tree_util", "flatten_util", "image", "ops", "debug"),
        *("dtypes", "errors", "typing", "experimental", "example_libraries", "custom_derivatives"),
        *("ad_checkpoint", "checkpoint_policies", "sharding", "stages", "test_util"),
        *("core", "primitives", "transforms", "compiler", "runtime", "cli", "display", "weights", "packages"),
        "tokenizer",
    ],
)
