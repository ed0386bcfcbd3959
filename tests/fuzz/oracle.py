"""Real JAX's answer to a program, on its CPU backend. Import this before JAX."""

import gc
import os
import warnings
from importlib.metadata import version

# Compiling is all that JAX spends here. Without excess precision, jit rounds as eager code does.
os.environ["XLA_FLAGS"] = (
    "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true --xla_cpu_multi_thread_eigen=false "
    "--xla_cpu_parallel_codegen_split_count=1 --xla_allow_excess_precision=false "
    "--xla_disable_hlo_passes=constant_folding"
)
os.environ["XLA_FLAGS"] += (
    " --xla_cpu_use_fusion_emitters=false"
    if version("jaxlib").startswith("0.10.")
    else " --xla_cpu_opt_preset=FAST_COMPILE --xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters=1"
)
os.environ |= {"JAX_PLATFORMS": "cpu", "JAX_TRACEBACK_IN_LOCATIONS_LIMIT": "0", "JAX_TRACEBACK_FILTERING": "off"}

import jax
import jax.extend.backend
import numpy as np

from .prelude import on_host
from .program import is_differentiated, source
from .sensitivity import Perturbed

VERSION = jax.__version__
jax.config.update("jax_cpu_enable_async_dispatch", False)
warnings.simplefilter("ignore")
gc.freeze()
gc.set_threshold(50_000, 50, 100)


class Answer:
    """Raises whatever JAX raises."""

    def __init__(self, program):
        self.x64, self.differentiated = program["x64"], is_differentiated(program)
        names = {"__name__": "program"}
        # JAX would donate numpy's own memory.
        transforms = [{**t, "donated": []} for t in program["transforms"]]
        with jax.enable_x64(self.x64):
            exec(source({**program, "x64": False, "transforms": transforms}), names)
            self._args = [values.astype(jax.numpy.dtype(dtype)) for values, dtype in names["arguments"]]
            traced = jax.jit(lambda *args: names["f"](*args)).trace(*self._args)
            self.results = [(x.dtype.name, on_host(x)) for x in traced.lower().compile()(*self._args)]
        self._jaxpr, self._samples = traced.jaxpr, []

    def is_reproduced(self):
        """Whether sample 0, if it was needed, mostly agrees with the compiled program. This checks the sampler."""
        if self._samples:
            pairs = zip(self.results, self._samples[0])
            return all(np.isclose(x, y, 0.05, 1e-3, equal_nan=True).sum() >= 0.75 * x.size for (_, x), y in pairs)

    def sample(self, number):
        """The results with other, equally valid, roundings. Sample 0 rounds every operation correctly."""
        while len(self._samples) <= number:
            with jax.enable_x64(True):
                results = Perturbed(len(self._samples), self.differentiated).closed(self._jaxpr, self._args)
            self._samples.append(list(map(on_host, results)))
        return self._samples[number]


def forget():
    """Drops compiled code once there is much of it: each piece holds memory mappings, of which a process has few."""
    if len(jax.extend.backend.get_backend().live_executables()) > 1500:
        jax.clear_caches()
