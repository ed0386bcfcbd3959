"""`jax.ad_checkpoint`: choosing, and seeing, what reverse mode keeps."""

from collections.abc import Callable
from typing import Any

from webjax import checkpoint_policies
from webjax.core.array import get_aval
from webjax.core.jaxpr import Var
from webjax.core.staging import trace_to_jaxpr
from webjax.core.tree import FlatCall, tree_flatten
from webjax.transforms.checkpoint import checkpoint, checkpoint_name, name_p, remat
from webjax.transforms.partial_eval import linearize_flat
from webjax.transforms.surgery import inline_calls


def print_saved_residuals(f: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
    """Prints the type and the origin of each value that differentiating `f(*args, **kwargs)` would keep."""
    leaves, tree = tree_flatten((args, kwargs))
    flat = FlatCall(lambda args, kwargs: f(*args, **kwargs), tree)
    jaxpr, consts = trace_to_jaxpr(lambda *xs: linearize_flat(flat, xs)[2], list(map(get_aval, leaves)), "linearize")
    jaxpr = inline_calls(jaxpr)
    origins: dict[Any, str] = {var: f"from input {i}" for i, var in enumerate(jaxpr.invars[len(consts) :])}
    for eqn in jaxpr.eqns:
        origin = f"named {eqn.params['name']!r}" if eqn.primitive is name_p else f"output of {eqn.primitive}"
        origins.update(dict.fromkeys(eqn.outvars, origin))
    for atom in jaxpr.outvars:
        print(atom.aval, origins.get(atom if type(atom) is Var else None, "from a constant"))


__all__ = ["checkpoint", "checkpoint_name", "checkpoint_policies", "print_saved_residuals", "remat"]
