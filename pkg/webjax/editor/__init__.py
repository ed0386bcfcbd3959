"""The playground's Python: the index for completion, the record of a run, and a reader for CSV files."""

from typing import TYPE_CHECKING

from webjax.core.lazy import lazy_package

if TYPE_CHECKING:
    from webjax.editor.tables import *  # noqa: F403

__getattr__, __dir__ = lazy_package(__name__, parts=[".tables"])
