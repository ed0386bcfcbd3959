"""The compiler's schedules against JAX."""

from tests.cases._kernels import PROGRAMS
from tests.harness import case

for name, (function, *specs) in PROGRAMS.items():
    case(name, function, *specs, modes="jit")
