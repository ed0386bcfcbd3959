"""`jax.extend.core.primitives`: what an interpreter compares `eqn.primitive` with."""

from webjax import lax
from webjax.core.staging import custom_jvp_call_p, custom_vjp_call_p
from webjax.transforms.calls import jit_p
from webjax.transforms.checkpoint import checkpoint_p as remat_p
from webjax.transforms.checkpoint import name_p
from webjax.transforms.jvp import custom_lin_p

__all__ = ["custom_jvp_call_p", "custom_lin_p", "custom_vjp_call_p", "jit_p", "name_p", "remat_p"]
__all__ += [name for name in lax.__all__ if name.endswith("_p")]
__getattr__ = lax.__getattr__
