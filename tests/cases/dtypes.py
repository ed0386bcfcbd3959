"""Scalar types, promotion, and questions about dtypes."""

import typing

import jax
import jax.numpy as jnp
import numpy as np

from tests.harness import behaviour, case, f32, note, raises

NAMES = ["bool", "uint8", "uint16", "uint32", "int8", "int16", "int32", "bfloat16", "float16", "float32", "complex64"]
WIDE_NAMES = [*NAMES, "uint64", "int64", "float64", "complex128"]
DTYPES_MODULE = """
    bfloat16 canonicalize_dtype extended finfo float0 iinfo issubdtype itemsize_bits prng_key result_type scalar_type_of
"""


def api(names):
    return [f"jnp.{name}" for name in names.split()]


def promotion_table(names):
    """The dtype and weak type of the sum of every pair of arrays and Python numbers."""
    operands = [*[jax.ShapeDtypeStruct((), getattr(jnp, name)) for name in names], True, 1, 1.0, 1j]
    sums = jax.eval_shape(lambda *xs: [[x + y for y in xs] for x in xs], *operands)
    return [" ".join(x.dtype.name + "*" * x.weak_type for x in row) for row in sums]


def table_of(function, names):
    types = [*[getattr(jnp, name) for name in names], int, float, complex]
    return [" ".join(str(function(a, b)) for b in types) for a in types]


behaviour("promotion", promotion_table, NAMES)
behaviour("promotion", promotion_table, WIDE_NAMES, x64=True)
behaviour("jnp.result_type", lambda: table_of(jnp.result_type, WIDE_NAMES))
behaviour("jnp.promote_types", lambda: table_of(jnp.promote_types, WIDE_NAMES))
behaviour("jnp.promote_types", lambda: table_of(jnp.promote_types, WIDE_NAMES), x64=True)
behaviour("jnp.can_cast", lambda: table_of(jnp.can_cast, WIDE_NAMES))
behaviour(
    "jnp.result_type", lambda: [str(jnp.result_type(*x)) for x in [(1, 2.0), (np.int8(1), 1), (jnp.ones(1), "f2")]]
)


@raises("jax.dtypes.TypePromotionError", match="Strict")
def strict_promotion_refuses_a_mix():
    with jax.numpy_dtype_promotion("strict"):
        return jnp.ones(2) * 2 + jnp.arange(2)


@case(
    api("bool bool_ int8 int16 int32 uint8 uint16 uint32 bfloat16 float16 float32 single complex64 csingle"),
    f32(3, lo=0, hi=9),
)
def scalar_types_convert(x):
    integers = jnp.bool, jnp.bool_, jnp.int8, jnp.int16, jnp.int32, jnp.uint8, jnp.uint16, jnp.uint32
    return [t(x) for t in (*integers, jnp.bfloat16, jnp.float16, jnp.float32, jnp.single, jnp.complex64, jnp.csingle)]


@behaviour(api("int64 int_ uint64 uint float64 float_ double complex128 complex_ cdouble dtype"))
def wide_scalar_types_name_dtypes():
    real = jnp.int64, jnp.int_, jnp.uint64, jnp.uint, jnp.float64, jnp.float_, jnp.double
    return [jnp.dtype(t).name for t in (*real, jnp.complex128, jnp.complex_, jnp.cdouble)]


@behaviour("jnp.float32")
def scalar_types_compare_with_dtypes():
    types = [jnp.float32, jnp.bfloat16, jnp.int32]
    with_arrays = [(jnp.ones(1, a).dtype == b, jnp.ones(1, a).dtype != b) for a in types for b in types]
    with_numpy = jnp.float32 == np.float32, isinstance(np.float32(1), jnp.float32), {np.int8: 1}[jnp.int8]
    return with_arrays, with_numpy, jnp.dtype(jnp.bfloat16).name, jnp.dtype("bfloat16") == jnp.bfloat16, jnp.float32(1)


@behaviour(
    api(
        "issubdtype generic number integer signedinteger unsignedinteger "
        "inexact floating complexfloating flexible character object_"
    )
)
def the_hierarchy_of_scalar_types():
    exact = jnp.generic, jnp.number, jnp.integer, jnp.signedinteger, jnp.unsignedinteger
    groups = *exact, jnp.inexact, jnp.floating, jnp.complexfloating, jnp.flexible, jnp.character, jnp.object_
    return [[jnp.issubdtype(getattr(jnp, name), group) for group in groups] for name in NAMES]


@behaviour("jnp.isdtype")
def the_kinds_of_the_array_api():
    kinds = "bool", "signed integer", "integral", "real floating", "numeric", ("complex floating", jnp.uint8)
    return [[jnp.isdtype(getattr(jnp, name), kind) for kind in kinds] for name in NAMES]


@behaviour(api("finfo iinfo"))
def limits():
    floats = [jnp.finfo(t) for t in (jnp.bfloat16, jnp.float16, "float32", jnp.complex64, jnp.ones(1))]
    integers = [jnp.iinfo(t) for t in (jnp.int8, jnp.uint32)]
    described = [(x.bits, x.nmant, float(x.eps).hex(), float(x.max).hex(), float(x.tiny).hex()) for x in floats]
    return described, [(str(x.min), str(x.max)) for x in integers]


behaviour(
    api("e pi euler_gamma inf nan newaxis"),
    lambda: repr((jnp.e, jnp.pi, jnp.euler_gamma, jnp.inf, jnp.nan, jnp.newaxis)),
)


@behaviour(api("shape ndim size isscalar iterable iscomplexobj isrealobj ndarray"))
def questions_about_values():
    questions = jnp.shape, jnp.ndim, jnp.size, jnp.isscalar, jnp.iterable, jnp.iscomplexobj, jnp.isrealobj
    subjects = 1, 1j, np.ones((2, 3)), jnp.asarray(1.0), jnp.ones(2, complex)
    answers = [[ask(x) for ask in questions] for x in subjects]
    return answers, jnp.size(subjects[2], -1), [isinstance(x, jnp.ndarray) for x in subjects]


@behaviour([f"jax.dtypes.{name}" for name in DTYPES_MODULE.split()])
def the_dtypes_module():
    dtypes, key = jax.dtypes, jax.random.key(0).dtype
    names = [dtypes.canonicalize_dtype(t).name for t in (float, np.int64, dtypes.bfloat16)]
    keys = [dtypes.issubdtype(t, group) for t in (key, jnp.uint32) for group in (dtypes.prng_key, dtypes.extended)]
    dtype, weak = dtypes.result_type(1, 2.0, return_weak_type_flag=True)
    sizes = dtypes.finfo("float16").bits, dtypes.iinfo("int8").bits, dtypes.itemsize_bits(jnp.bfloat16)
    return names, keys, dtype.name, weak, sizes, dtypes.float0.itemsize, dtypes.scalar_type_of(jnp.ones(1)).__name__


@behaviour(["jax.typing.ArrayLike", "jax.typing.DTypeLike"])
def annotations_combine_and_check():
    dtypes = typing.get_args(jax.typing.DTypeLike | None)
    return str in dtypes, [isinstance(x, jax.typing.ArrayLike) for x in (1, np.ones(1), jnp.ones(1), [1])]


note("jnp.bfloat16", "Without ml_dtypes, as in the browser, numpy has no such dtype and `np.asarray` gives float32.")


@behaviour("weak types")
def python_types_and_array_fills_give_strong_types():
    weak = jnp.broadcast_to(jnp.asarray(1.0), (2,))
    return jax.lax.convert_element_type(weak, float), jnp.full_like(weak, jnp.arange(2)), jnp.full_like(weak, 2)
