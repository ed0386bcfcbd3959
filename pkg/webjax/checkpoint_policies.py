"""Policies for `jax.checkpoint`. Each says whether an operation's result may be kept instead of computed again."""

from typing import Any

from webjax.core.primitive import Primitive
from webjax.transforms.checkpoint import Policy, name_p


def everything_saveable(*_: Any, **__: Any) -> bool:
    """Keeps all that reverse mode needs, as if there were no checkpoint."""
    return True


def nothing_saveable(*_: Any, **__: Any) -> bool:
    """Keeps only the inputs. This is the default."""
    return False


def dots_saveable(primitive: Primitive, *_: Any, **__: Any) -> bool:
    """Keeps matrix products and convolutions."""
    return primitive.name in ("dot_general", "conv_general_dilated")


def dots_with_no_batch_dims_saveable(primitive: Primitive, *_: Any, **params: Any) -> bool:
    """Keeps matrix products that have no batch axes: a layer's weights, but not attention."""
    return primitive.name == "dot_general" and not params["dimension_numbers"][1][0]


def save_only_these_names(*names_which_can_be_saved: str) -> Policy:
    """Keeps the values to which `checkpoint_name` gave one of these names."""
    return lambda primitive, *_, **params: primitive is name_p and params["name"] in names_which_can_be_saved


def save_any_names_but_these(*names_not_to_save: str) -> Policy:
    """Keeps the values that have a name, except these."""
    return lambda primitive, *_, **params: primitive is name_p and params["name"] not in names_not_to_save


def save_anything_except_these_names(*names_not_to_save: str) -> Policy:
    """Keeps all values, named or not, except these."""
    return lambda primitive, *_, **params: primitive is not name_p or params["name"] not in names_not_to_save


def save_from_both_policies(policy_1: Policy, policy_2: Policy) -> Policy:
    """Keeps what either policy keeps."""
    return lambda *args, **params: policy_1(*args, **params) or policy_2(*args, **params)


checkpoint_dots = dots_saveable
checkpoint_dots_with_no_batch_dims = dots_with_no_batch_dims_saveable
