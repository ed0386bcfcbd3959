"""The checks that samplers make of their key, dtype, shape and parameters."""

from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, get_aval
from webjax.core.avals import Shape, broadcast_shapes, canonical_shape
from webjax.core.dtypes import DType, DTypeLike
from webjax.core.sharding import check_sharding
from webjax.numpy._util import check_arrays
from webjax.random._keys import one_key

_KINDS = {
    "f": (float, "a float"),
    "fc": (float, "a float or complex"),
    "iu": (int, "an integer"),
    "iufc": (int, "a numeric"),
    "u": (None, "an unsigned integer"),
}


def sample_dtype(name: str, dtype: DTypeLike, kinds: str = "f") -> DType:
    default, wanted = _KINDS[kinds]
    found = dtypes.user_dtype((default or dtypes.default_uint()) if dtype is None else dtype, name)
    if dtypes.KIND[found] not in kinds:
        raise ValueError(f"{name}: dtype must be {wanted} type, got {found}.")
    return found


def sample_shape(name: str, shape: Any, *parameter_shapes: Shape) -> Shape:
    """`shape`, which the parameters must broadcast to. None stands for their own common shape."""
    if shape is None:
        return broadcast_shapes(*parameter_shapes)
    wanted = canonical_shape(shape, name)
    if broadcast_shapes(wanted, *parameter_shapes) != wanted:
        raise ValueError(f"{name}: parameters of shapes {list(parameter_shapes)} do not broadcast to shape {wanted}.")
    return wanted


def parameter(x: Any, dtype: DType, shape: Shape) -> Array:
    """`x` in `dtype`, as a scalar or with the rank of `shape`."""
    x = ops.cast(x, dtype)
    return ops.reshape(x, (1,) * (len(shape) - x.ndim) + x.shape) if x.ndim else x


def prepare(
    sampler: str, key: Any, shape: Any, dtype: DTypeLike, out_sharding: Any, *parameters: Any, kinds: str = "f"
) -> tuple[Any, ...]:
    """The typed key, the shape, the dtype, and then each parameter in that dtype."""
    name = f"random.{sampler}"
    check_sharding(name, out_sharding)
    key, dtype, checked = one_key(name, key), sample_dtype(name, dtype, kinds), check_arrays(name, *parameters)
    shape = sample_shape(name, shape, *[get_aval(x).shape for x in checked])
    return key, shape, dtype, *[parameter(x, dtype, shape) for x in checked]
