"""The primitives, one family a module, with the strict `lax`-style functions that bind them.

Families use each other's functions in their rules, so they reach them through this package, at call time.
"""

from webjax.primitives.arithmetic import *  # noqa: F403
from webjax.primitives.contraction import *  # noqa: F403
from webjax.primitives.conversion import *  # noqa: F403
from webjax.primitives.convolution import *  # noqa: F403
from webjax.primitives.cumulative import *  # noqa: F403
from webjax.primitives.dynamic_slices import *  # noqa: F403
from webjax.primitives.elementary import *  # noqa: F403
from webjax.primitives.gathers import *  # noqa: F403
from webjax.primitives.helpers import *  # noqa: F403
from webjax.primitives.keys import *  # noqa: F403
from webjax.primitives.logic import *  # noqa: F403
from webjax.primitives.reductions import *  # noqa: F403
from webjax.primitives.scatters import *  # noqa: F403
from webjax.primitives.sorting import *  # noqa: F403
from webjax.primitives.views import *  # noqa: F403
from webjax.primitives.windows import *  # noqa: F403

# isort: split
import webjax.primitives.complex_numbers  # noqa: F401 - adds rules to the primitives above
