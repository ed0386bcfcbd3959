"""Pictures, plots, controls and animations in the page that runs your code. Without a page they print text."""

from typing import TYPE_CHECKING

from webjax.core.lazy import lazy_package

if TYPE_CHECKING:
    from webjax.display._controls import *  # noqa: F403
    from webjax.display._files import *  # noqa: F403
    from webjax.display._images import *  # noqa: F403
    from webjax.display._interaction import *  # noqa: F403
    from webjax.display._plots import *  # noqa: F403
    from webjax.display._readouts import *  # noqa: F403

__getattr__, __dir__ = lazy_package(
    __name__,
    parts=["._readouts", "._plots", "._controls", "._images", "._interaction", "._files"],
    submodules=["channel"],
)
