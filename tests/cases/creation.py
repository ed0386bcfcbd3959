"""Making arrays, converting them, and questions about dtypes."""

import io
import warnings

import jax
import jax.numpy as jnp
import numpy as np

from tests.cases._calls import calls
from tests.harness import behaviour, c64, case, f16, f32, i32, note, op, positive, raises, scalar, values

calls("array asarray", [[f32(), 1], (i32(), f32())])
op("jnp.copy", f32(3))
op("jnp.astype", f32(3), jnp.float16)
calls("zeros ones empty", (2, 3), jnp.int8)
op("jnp.full", (2, 3), f32(3))
calls("zeros_like ones_like empty_like", f16(2, 3))
op("jnp.full_like", f32(2, 3), f32())
op("jnp.arange", 2, 11, 3)
calls("eye tri", 3, 4, 1)
op("jnp.identity", 3)
op("jnp.linspace", f32(2), f32(), 5, retstep=True)
op("jnp.logspace", f32(), f32(2), 4, base=2.0, axis=1)
op("jnp.geomspace", positive(2), positive(), 4)
op("jnp.meshgrid", f32(2), f32(3), i32(2))
case("jnp.fromfunction", lambda x: jnp.fromfunction(lambda i, j: i * x + j, (2, 3)), f32(2))
case("jnp.frombuffer", lambda: jnp.frombuffer(b"\x01\x00\x02\x01\xff\xff", jnp.int16, 2, 2))
case("jnp.fromstring", lambda: jnp.fromstring("1.5, 2, -3", sep=","))
case("jnp.from_dlpack", lambda x: jnp.from_dlpack(np.arange(3, dtype=np.float32)) + x, f32(3))


@behaviour("jnp.array")
def the_dtype_comes_from_the_leaves():
    plain = [1, 1.0, True, 1j, [], [[], []], [1, 2.0], [True, 2], range(3), [range(2), (3, 4)], bytearray(b"ab")]
    typed = [np.float64(1), np.arange(2), [np.float16(1), 2.0], [np.int8(1), 2], [jnp.asarray(1.0), 2.0]]
    return [jnp.array(x) for x in plain + typed]


@behaviour("jnp.array")
def host_values_convert_once():
    wide = jnp.array(2**32 - 1, jnp.uint32), jnp.array(2**40, jnp.float32), jnp.array([1.9, -1.9], int)
    return *wide, jnp.array(["1.5", "2"], float), jnp.array(1.0, float), jnp.array([1, 2], ndmin=3)


behaviour("jnp.array", lambda: jnp.array([jnp.asarray(i) * 0.5 for i in range(70)]))


@behaviour(["jnp.array", "jnp.asarray", "jnp.copy"])
def arrays_own_their_values():
    source = np.zeros(1000, np.float32)
    x = jnp.array(source)
    x.block_until_ready()
    source[0] = 1
    copies = jnp.array(x), jnp.copy(x), jnp.asarray(x, copy=True)
    same = jnp.asarray(x) is x
    x.delete()
    return same, [y[:2] for y in copies]


@behaviour("jnp.ComplexWarning")
def losing_information_warns():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = jnp.zeros(1, jnp.float64), jnp.zeros(1, float), jnp.ones(1, complex).astype(jnp.float32)
    return results, len(caught), issubclass(jnp.ComplexWarning, RuntimeWarning)


case(
    "jnp.astype",
    lambda x: [jnp.astype(x, t) for t in (int, "uint8", bool, None)],
    values([-1.7, 0.0, 300.5, np.nan]),
    modes="jit",
)
case("jnp.astype", lambda x, z: (jnp.astype(x, float), z.astype(bool)), scalar(1.0), c64(2), modes="eager jit")
case(
    "jnp.full",
    lambda: [jnp.full(2, 1.0), jnp.full((), True), jnp.full(2, 1.7, int), jnp.full(2, -1, jnp.uint8)],
    modes="eager jit",
)
case(
    "jnp.full_like",
    lambda x: (jnp.full_like(x, 2.7), jnp.ones_like(1.0, shape=2), jnp.zeros_like(x, bool)),
    i32(2),
    modes="eager",
)


@case("jnp.arange", modes="eager jit")
def ranges_of_each_kind():
    counted = jnp.arange(3), jnp.arange(2.5), jnp.arange(-2), jnp.arange(np.int8(3)), jnp.arange(3, dtype=jnp.bfloat16)
    return *counted, jnp.arange(5, 0, -2), jnp.arange(-3, 3, 0.013), jnp.arange(9, 0, -3, dtype=jnp.uint8)


@case("jnp.linspace", modes="jit")
def spaced_values_at_the_edges():
    short = jnp.linspace(0, 1, 0), jnp.linspace(0, 1, 1, retstep=True), jnp.linspace(0, 1, 4, endpoint=False)
    return *short, jnp.linspace(-5, 5, 4, dtype=int), jnp.linspace(0, 1j, 3), jnp.geomspace(-1, -8, 4)


op("jnp.eye", 3, k=scalar(-1), dtype=bool, modes="eager jit")
op("jnp.meshgrid", f32(2), f32(3), sparse=True, indexing="ij", modes="jit")
raises("jnp.array", lambda: jnp.array([[1], [1, 2]]), match="inhomogeneous")
raises("jnp.array", lambda: jnp.array([1, None]), match="None")
raises("jnp.array", lambda: jnp.array("text"), match="str")
raises("jnp.array", lambda: jnp.array(2**31), match="does not fit")
raises("jnp.zeros", lambda: jax.jit(jnp.zeros)(2), match="concrete")
raises("jnp.arange", lambda: jax.jit(jnp.arange)(2), match="decide the shape")
raises("jnp.fromfile", lambda: jnp.fromfile("numbers.bin"), match="np.fromfile")
raises("jnp.fromiter", lambda: jnp.fromiter(range(2), int), match="np.fromiter")


@behaviour(["jnp.fromfile", "jnp.fromiter"])
def readers_with_side_effects_are_refused():
    refusals = []
    for read in (jnp.fromfile, jnp.fromiter):
        try:
            read("numbers.bin")
        except NotImplementedError as error:
            refusals.append(type(error).__name__)
    return refusals


note(["jnp.fromfile", "jnp.fromiter"], "Always raises NotImplementedError, as in JAX.")
note("jnp.asarray", "`copy=False` refuses a numpy array on every device, as JAX does on a GPU.")
note("jnp.astype", "Dropping an imaginary part gives a ComplexWarning, where JAX gives a DeprecationWarning.")
note("jnp.from_dlpack", "Exchanges copies, through host memory.")


@case(["jnp.save", "jnp.savez", "jnp.load"], f32(3))
def files_keep_values(x):
    single, archive = io.BytesIO(), io.BytesIO()
    jnp.save(single, np.arange(3, dtype=np.int16))
    jnp.savez(archive, weights=np.ones(3, np.float32))
    single.seek(0), archive.seek(0)
    return jnp.load(single), x + jnp.load(archive)["weights"]


@behaviour("jnp.save", f32(2, 3))
def a_device_array_can_be_saved(x):
    file = io.BytesIO()
    jnp.save(file, jnp.asarray(x) + 1)
    file.seek(0)
    return jnp.load(file)


@behaviour(["jnp.save", "jnp.savez"], f32(2, 3))
def bfloat16_is_saved_as_itself(x):
    single, archive = io.BytesIO(), io.BytesIO()
    jnp.save(single, x.astype(jnp.bfloat16))
    jnp.savez(archive, x=x.astype(jnp.bfloat16))
    single.seek(0), archive.seek(0)
    return jnp.load(single), np.load(archive)["x"].tobytes()


@behaviour(["jnp.printoptions", "jnp.get_printoptions", "jnp.set_printoptions", "jnp.array_str", "jnp.array_repr"])
def printing_follows_the_options():
    x = jnp.array([1 / 3, 2.0])
    with jnp.printoptions(precision=2):
        short = repr(x), jnp.array_str(x)
        jnp.set_printoptions(precision=4)
        longer = str(x), jnp.get_printoptions()["precision"]
    return short, longer, jnp.array_repr(x, precision=1).partition("(")[2]
