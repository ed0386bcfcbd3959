"""Making keys and deriving new ones.

Everything random is the Threefry cipher, under the key, of a counter: an element's row-major position. The cipher's
two words are a new key, or else random bits. No element depends on another, so the work fuses into its consumer.
"""

import math
from typing import Any

import numpy as np

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval, is_array_like
from webjax.core.avals import Shape, canonical_shape
from webjax.core.dtypes import DType, DTypeLike
from webjax.transforms.fused import fused

__all__ = ["PRNGKey", "clone", "fold_in", "key", "key_data", "key_dtype", "key_impl", "split", "wrap_key_data"]

_IMPL = "threefry2x32"


def _check_impl(name: str, impl: Any, dtype: DTypeLike = None) -> None:
    if impl is not None and dtype is not None:
        raise ValueError(f"{name}: give `impl` or `dtype`, not both.")
    chosen = dtype if impl is None else impl
    if chosen is None or chosen is dtypes.key or chosen == _IMPL:
        return
    known = chosen in ("rbg", "unsafe_rbg", "threefry4x32", "philox2x32", "philox4x32")
    raise (NotImplementedError if known else ValueError)(f"{name}: the only generator is {_IMPL!r}, got {chosen!r}.")


def _pack(words: ArrayLike) -> Array:
    shape = get_aval(words).shape[:-1]
    return ops.key_pack(*[ops.reshape(ops.slice_in_dim(words, i, i + 1, axis=len(shape)), shape) for i in (0, 1)])


def _unpack(keys: Array) -> Array:
    return ops.concatenate([ops.expand_dims(word, [keys.ndim]) for word in ops.key_unpack(keys)], keys.ndim)


def typed_keys(name: str, keys: Any) -> Array:
    """Keys of either form as an array of typed keys."""
    aval = get_aval(keys) if is_array_like(keys) else None
    if aval is not None and aval.kind == "k":
        return keys
    if aval is None or aval.dtype is not dtypes.uint32 or aval.shape[-1:] != (2,):
        raise TypeError(
            f"{name} needs a key, or uint32 key data with a last axis of 2, got {aval or type(keys).__name__}. "
            "Make a key with jax.random.key(seed)."
        )
    return _pack(keys)


def one_key(name: str, key: Any) -> Array:
    """A single key of either form as a typed key."""
    typed = typed_keys(name, key)
    if typed.ndim:
        raise ValueError(f"{name} takes a single key, got an array of them with shape {typed.shape}. Use jax.vmap.")
    return typed


def _in_form_of(given: ArrayLike, keys: Array) -> Array:
    return keys if get_aval(given).kind == "k" else _unpack(keys)


def _encrypt(keys: Array, counter: ArrayLike) -> list[Array]:
    return ops.threefry2x32_p.bind(*ops.key_unpack(keys), ops.scalar_like(np.uint32(0), 0), counter)


def random_words(keys: Array, shape: Shape) -> list[Array]:
    """Two uint32 arrays: of `shape` from one key, or, if `shape` is (), with one element for each of `keys`."""
    size = math.prod(shape)
    if size > 2**32:
        raise ValueError(f"One call draws at most 2**32 random numbers, and shape {shape} has {size}. Split the key.")
    return _encrypt(keys, ops.reshape(ops.iota(dtypes.uint32, size), shape) if shape else np.uint32(0))


def child(keys: Array, index: int) -> Array:
    """`split(key, n)[index]` for each of `keys`, which is the same for any n."""
    return ops.key_pack(*_encrypt(keys, np.uint32(index)))


@fused("seed")
def _from_seed(seed: ArrayLike, name: str, typed: bool) -> Array:
    aval = get_aval(seed)
    if aval.kind not in "iu":
        raise TypeError(f"{name}: the seed must be an integer, got {aval}.")
    if aval.ndim:
        raise TypeError(f"{name}: the seed must be a scalar, got {aval}. Use jax.vmap for several.")
    high = ops.shift_right_logical(seed, 32) if aval.dtype.itemsize == 8 else 0
    made = ops.key_pack(ops.cast(high, dtypes.uint32), ops.cast(seed, dtypes.uint32))
    return made if typed else _unpack(made)


def _wrapped(seed: Any) -> Any:
    """A Python seed keeps the bits that the default integer has room for."""
    return np.int64(seed).astype(dtypes.default_int()) if isinstance(seed, int) else seed


def key(seed: ArrayLike, *, impl: Any = None, dtype: DTypeLike = None) -> Array:
    """The key for an integer seed: a scalar of dtype `key<fry>`."""
    _check_impl("random.key", impl, dtype)
    return _from_seed(_wrapped(seed), "random.key", True)


def PRNGKey(seed: ArrayLike, *, impl: Any = None) -> Array:
    """The key for an integer seed in the older form, two uint32 words. Every function takes either form."""
    _check_impl("random.PRNGKey", impl)
    return _from_seed(_wrapped(seed), "random.PRNGKey", False)


@fused()
def key_data(keys: ArrayLike) -> Array:
    """The uint32 words of keys, on a new last axis."""
    return _unpack(typed_keys("random.key_data", keys))


@fused()
def wrap_key_data(key_bits_array: ArrayLike, *, impl: Any = None, dtype: DTypeLike = None) -> Array:
    """The inverse of `key_data`."""
    _check_impl("random.wrap_key_data", impl, dtype)
    if is_array_like(key_bits_array) and get_aval(key_bits_array).kind == "k":
        raise TypeError("random.wrap_key_data takes uint32 key data, but these are typed keys already.")
    return typed_keys("random.wrap_key_data", key_bits_array)


def key_impl(keys: ArrayLike) -> str:
    """The name of the generator behind `keys`."""
    typed_keys("random.key_impl", keys)
    return _IMPL


def key_dtype(impl_spec: Any = None) -> DType:
    """The dtype of typed keys."""
    _check_impl("random.key_dtype", impl_spec)
    return dtypes.key


def clone(key: ArrayLike) -> Array:
    """The same key. It tells readers that using it twice is deliberate."""
    return ops.as_array(key)


@fused()
def split(key: ArrayLike, num: int | tuple[int, ...] = 2) -> Array:
    """Independent new keys: `num` of them, or an array of that shape."""
    words = random_words(one_key("random.split", key), canonical_shape(num, "random.split"))
    return _in_form_of(key, ops.key_pack(*words))


@fused()
def _fold_in(key: ArrayLike, data: ArrayLike) -> Array:
    if get_aval(data).ndim:
        raise TypeError(f"random.fold_in: data must be a scalar, got {get_aval(data)}. Use jax.vmap for several.")
    return _in_form_of(key, ops.key_pack(*_encrypt(one_key("random.fold_in", key), ops.cast(data, dtypes.uint32))))


def fold_in(key: ArrayLike, data: ArrayLike) -> Array:
    """A new key that depends on `key` and on a 32-bit integer."""
    return _fold_in(key, np.uint32(data) if isinstance(data, int) else data)
