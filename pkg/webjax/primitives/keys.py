"""Typed random keys, which are pairs of uint32 words, and the Threefry-2x32 block cipher."""

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import ShapedArray
from webjax.primitives.elementwise import binary, common_shape, elementwise, uniform_type
from webjax.primitives.logic import eq_p, ne_p

key_pack_p, key_pack = binary("key_pack", "u", result=lambda _: dtypes.key)
key_word_p = elementwise("key_word", uniform_type("key_word", "k", lambda _: dtypes.uint32))


def key_unpack(keys: ArrayLike) -> tuple[Array, Array]:
    """The two words of each key."""
    return key_word_p.bind(keys, word=0), key_word_p.bind(keys, word=1)


def _parts(x: Array) -> tuple[Array, Array]:
    return key_unpack(x) if x.aval.kind == "k" else (ops.real(x), ops.imag(x))


# A compiled device holds a key as it holds a complex number, as two parts.
eq_p.def_complex_lowering(lambda x, y: ops.bitwise_and(*map(ops.eq, _parts(x), _parts(y))))
ne_p.def_complex_lowering(lambda x, y: ops.bitwise_not(ops.eq(x, y)))


def _threefry_type(*words: ShapedArray) -> list[ShapedArray]:
    if any(word.dtype is not dtypes.uint32 for word in words):
        raise TypeError(f"threefry2x32 takes uint32 arrays, got {', '.join(map(str, words))}.")
    return [ShapedArray(common_shape("threefry2x32", words), dtypes.uint32)] * 2


threefry2x32_p = elementwise("threefry2x32", _threefry_type, multiple_results=True)
"""`bind(key0, key1, count0, count1)` gives two words for each pair of counts, with 20 rounds (Salmon et al., 2011)."""
