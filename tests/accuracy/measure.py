"""Evaluates a function on sample points, under JAX or on a device, and gives its largest error in ULPs."""

import numpy as np

_SCRIPT = """import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, nn
from jax.scipy import special

f = jax.jit(lambda {parameters}: [{call}])
arguments = [(np.frombuffer(bytes.fromhex(data), dtype), dtype) for data, dtype in {arguments}]
"""
_FLOAT32 = np.finfo(np.float32)


class Measurement:
    def __init__(self, function, count):
        rng = np.random.default_rng(0)
        self.function, self.points = function, [span.sample(rng, count) for span in function.ranges]
        with np.errstate(all="ignore"):
            self.exact = function.reference(*[x.astype(np.result_type(x, float)) for x in self.points])
        arguments = [(x.tobytes().hex(), x.dtype.name) for x in self.points]
        self.source = _SCRIPT.format(parameters=", ".join(function.parameters), call=function.call, arguments=arguments)

    def errors(self, got):
        """A wrong NaN or infinity is an infinite error. Subnormal results may be flushed, so they do not count."""
        with np.errstate(all="ignore"):
            size, rounded = abs(self.exact), self.exact.astype(got.dtype)
            scale = np.clip(size, self.function.floor, float(_FLOAT32.max))
            errors = abs(got - self.exact) / 2.0 ** (np.floor(np.log2(scale)) - 23)
            # Within rounding of the largest number, either it or infinity will do.
            overflows = np.isinf(got) & ~(got.real * self.exact.real < 0) & (size > float(_FLOAT32.max) * (1 - 1e-6))
            underflows = (size < 2 * float(_FLOAT32.tiny)) & (abs(got) < 4 * float(_FLOAT32.tiny))
            same = ~np.isfinite(rounded) & ((got == rounded) | (np.isnan(got) & np.isnan(rounded)))
        return np.where(same | overflows | underflows, 0, np.where(np.isnan(errors), np.inf, errors))

    def worst(self, got):
        """The largest error, and where it is."""
        errors = self.errors(got)
        return {"ulps": round(float(errors.max()), 2), "at": [str(x[errors.argmax()]) for x in self.points]}

    def on(self, subject, device):
        subject.send(self.source, [], [device])
        outcome = subject.receive()[device]
        assert "error" not in outcome, f"{self.function.name}: {outcome['error']}"
        return self.worst(outcome["calls"][-1][0][1])

    def under_jax(self, one_by_one=False):
        names = {}
        exec(self.source, names)
        results = [names["f"](*point)[0] for point in zip(*self.points)] if one_by_one else names["f"](*self.points)[0]
        return self.worst(np.asarray(results))
