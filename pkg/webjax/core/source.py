"""Which line of the user's Python an operation came from."""

import os
import sys
from types import FrameType

Source = tuple[str, int] | None

# Not __file__: bytecode keeps the path that it was compiled under.
_PACKAGE = os.path.dirname(os.path.dirname(sys._getframe().f_code.co_filename)) + os.sep

replayed: list[Source] = [None]
"""While an equation is replayed or transposed, its source. The call stack says nothing useful then."""


def user_line() -> Source:
    if replayed[0] is not None:
        return replayed[0]
    frame: FrameType | None = sys._getframe(2)
    while frame is not None:
        filename = frame.f_code.co_filename
        if not filename.startswith(_PACKAGE):
            return filename, frame.f_lineno
        frame = frame.f_back
    return None
