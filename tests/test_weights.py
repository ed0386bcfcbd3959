"""Files that webjax and the official libraries pass to each other, and files that neither should accept."""

import collections
import io
import json
import os
import pickle
import sys
import tracemalloc
import zipfile

import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy
from huggingface_hub import split_state_dict_into_shards_factory

import webjax
import webjax.numpy as jnp
from webjax import weights
from webjax.weights import WeightsError, arrays

BF16 = np.dtype(ml_dtypes.bfloat16)
NARROW = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "float16", BF16, "float32", "complex64"]
WIDE = ["int64", "uint64", "float64"]
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 352824413\n"


@pytest.fixture(autouse=True)
def without_real_jax(monkeypatch):
    monkeypatch.delitem(sys.modules, "jax", raising=False)


def sample(dtype, shape=(3, 5, 7)):
    rng = np.random.default_rng(0)
    values = rng.uniform(0, 100, shape) + (1j * rng.normal(size=shape) if np.dtype(dtype).kind == "c" else 0)
    return np.asarray(values > 50 if np.dtype(dtype).kind == "b" else values).astype(dtype)


def samples(dtypes):
    shapes = [(), (0, 3), (1,), (33, 41)]
    return {f"{np.dtype(dtype).name}/é {shape}": sample(dtype, shape) for dtype in dtypes for shape in shapes}


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        got = np.asarray(found[name])
        assert (name, got.dtype, got.shape, got.tobytes()) == (name, values.dtype, values.shape, values.tobytes())


def raw_file(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def f32(shape, begin, end):
    return {"dtype": "F32", "shape": shape, "data_offsets": [begin, end]}


def npy_bytes(values, **options):
    np.save(file := io.BytesIO(), values, **options)
    return file.getvalue()


def zipped(members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_safetensors_pass_both_ways(tmp_path):
    tensors, theirs, ours = samples(NARROW + WIDE), tmp_path / "a.safetensors", tmp_path / "b.safetensors"
    safetensors.numpy.save_file(tensors, theirs, metadata={"format": "pt", "é": '"'})
    with webjax.enable_x64(True):
        loaded = weights.load(theirs)
        assert all(isinstance(x, webjax.Array) for x in loaded.values())
        assert_same(loaded, tensors)
        weights.save(ours, loaded, metadata=weights.metadata(theirs))
    assert_same(safetensors.numpy.load_file(ours), tensors)
    assert safetensors.safe_open(ours, "np").metadata() == {"format": "pt", "é": '"'}


@pytest.mark.parametrize("compress", [False, True])
def test_npz_passes_both_ways(tmp_path, compress):
    tensors = samples([*NARROW, *WIDE, "complex128"])
    (np.savez_compressed if compress else np.savez)(tmp_path / "a.npz", **tensors)
    with webjax.enable_x64(True):
        assert_same(loaded := weights.load(tmp_path / "a.npz"), tensors)
        weights.save(tmp_path / "b.npz", loaded, compress=compress)
    # numpy reads bfloat16 as two opaque bytes, from its own files too.
    with np.load(tmp_path / "a.npz") as theirs, np.load(tmp_path / "b.npz") as ours:
        assert_same(dict(ours), dict(theirs))
        assert {info.compress_type for info in ours.zip.infolist()} == {8 if compress else 0}


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">i2", ">f8", ">c8", "?"])
def test_npy_in_any_order_reads_as_numpy_reads_it(tmp_path, dtype, order, version):
    values = np.asarray(sample(dtype, (37, 41, 29)), order=order)  # More than one piece.
    np.lib.format.write_array(file := io.BytesIO(), values, version)
    expected = values.astype(webjax.dtypes.canonicalize_dtype(values.dtype.newbyteorder("=")), order="C")
    assert_same({"": weights.load(file.getvalue())}, {"": expected})
    weights.save(tmp_path / "a.npy", values)
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), values)


def test_64_bits_narrow_as_in_jax_but_never_wrap():
    fitting = {"i": np.array([-(2**31), 2**31 - 1]), "u": np.uint64([2**32 - 1]), "f": np.array([0.1, np.inf, np.nan])}
    narrow = {"i": np.int32, "u": np.uint32, "f": np.float32}
    assert_same(weights.load(safetensors.numpy.save(fitting)), {k: x.astype(narrow[k]) for k, x in fitting.items()})
    for value in (np.int64(2**31), np.int64(-(2**31) - 1), np.uint64(2**32), np.float64(1e39)):
        late = np.append(np.zeros(70_000, value.dtype), value)
        with pytest.raises(OverflowError, match=r"'ids' holds .* jax_enable_x64"):
            weights.load(safetensors.numpy.save({"ids": late}))


@pytest.mark.parametrize("dtype", [jnp.bfloat16, "float16", np.float32])
def test_dtype_converts_floats_alone(dtype):
    tensors = samples(["int32", "bool", "float16", BF16, "float32"])
    expected = {k: x if x.dtype.kind in "ib" else x.astype(jnp.dtype(dtype)) for k, x in tensors.items()}
    assert_same(weights.load(safetensors.numpy.save(tensors), dtype=dtype), expected)


def test_dtype_refuses_to_lose_values():
    with pytest.raises(OverflowError, match=r"holds 70000\.0, which does not fit in float16"):
        weights.load(npy_bytes(np.float32([1, 70_000])), dtype="float16")
    with pytest.raises(TypeError, match="floating-point"):
        weights.load(npy_bytes(np.float32([1])), dtype="int8")


@pytest.mark.parametrize("code", ["F8_E4M3", "F8_E5M2"])
def test_float8_loads_when_a_wider_dtype_is_named(code):
    every = np.arange(256, dtype=np.uint8)
    file = raw_file({"w": {"dtype": code, "shape": [256], "data_offsets": [0, 256]}}, every.tobytes())
    expected = every.view(ml_dtypes.float8_e4m3fn if code == "F8_E4M3" else ml_dtypes.float8_e5m2).astype(np.float32)
    np.testing.assert_array_equal(np.asarray(weights.load(file, dtype="float32")["w"]), expected)
    with pytest.raises(WeightsError, match=r"8-bit floats.*dtype="):
        weights.load(file)


def test_shards_pass_both_ways(tmp_path):
    tensors = samples(NARROW)
    split = split_state_dict_into_shards_factory(
        tensors, get_storage_size=lambda x: x.nbytes, filename_pattern="model{suffix}.safetensors", max_shard_size=9000
    )
    for name, keys in split.filename_to_tensors.items():
        safetensors.numpy.save_file({key: tensors[key] for key in keys}, tmp_path / name)
    index = json.dumps({"metadata": split.metadata, "weight_map": split.tensor_to_filename})
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        (tmp_path / "model.safetensors.index.json").write_text(index, encoding)
        assert_same(weights.load(tmp_path), tensors)

    ours = tmp_path / "ours" / "model.safetensors.index.json"
    weights.save(ours, weights.load(tmp_path), shard_bytes=9000, metadata={"a": "b"})
    index = json.loads(ours.read_text())
    shards = {name: safetensors.numpy.load_file(ours.with_name(name)) for name in index["weight_map"].values()}
    assert_same({key: shards[name][key] for key, name in index["weight_map"].items()}, tensors)
    assert index["metadata"] == split.metadata
    assert len(shards) > 3 and all(sum(x.nbytes for x in s.values()) <= 9000 or len(s) == 1 for s in shards.values())
    assert weights.metadata(ours.parent) == {"a": "b"}


@pytest.mark.parametrize("shard", ["../a.safetensors", "x/../../a.safetensors", "{}", "..\\a", "http://x/a", "", 7])
def test_shards_stay_in_their_folder(tmp_path, shard):
    weights.save(tmp_path / "a.safetensors", {"w": np.ones(2)})
    index = tmp_path / "inner" / "model.safetensors.index.json"
    index.parent.mkdir()
    index.write_text(json.dumps({"weight_map": {"w": str(tmp_path / "a.safetensors") if shard == "{}" else shard}}))
    with pytest.raises(WeightsError, match="no file inside its folder"):
        weights.load(index)


def test_an_index_that_promises_too_much_is_an_error(tmp_path):
    weights.save(tmp_path / "a.safetensors", {"w": np.ones(2)})
    (tmp_path / "i.json").write_text(json.dumps({"weight_map": dict.fromkeys("wb", "a.safetensors")}))
    with pytest.raises(WeightsError, match=r"puts 'b' in a\.safetensors"):
        weights.load(tmp_path / "i.json")


GOOD = raw_file({"w": f32([2], 0, 8)}, bytes(8))
NPY = npy_bytes(np.ones(3, np.float32))
BOMB = bytearray(zipped({"a.npy": NPY}, zipfile.ZIP_DEFLATED))
BOMB[BOMB.index(b"PK\1\2") + 27] = 0x7F
BAD_FILES = [
    (b"", "is empty"),
    (GOOD[:5], "truncated"),
    (GOOD[:20], "truncated: it ends within its header"),
    (GOOD[:-1], "truncated: it has 76 bytes, and its header describes 77"),
    (GOOD + b"\0", "too long"),
    ((2**40).to_bytes(8, "little") + GOOD[8:], "claims a header of 1,099,511,627,776 bytes"),
    (raw_file({"w": f32([2**40], 0, 2**42)}), "truncated"),
    (raw_file({"w": f32([3], 0, 8)}, bytes(8)), "12 bytes, but spans"),
    (raw_file({"w": f32([-2, -1], 0, 8)}, bytes(8)), "has the shape"),
    (raw_file({"w": f32([0, 2**62], 0, 0)}), "impossible shape"),
    (raw_file({"a": f32([2], 0, 8), "b": f32([1], 4, 8)}, bytes(8)), "'b' overlaps"),
    (raw_file({"a": f32([1], 4, 8)}, bytes(8)), "leaves a gap"),
    (raw_file(b'{"a":1,"a":2}'), "appears twice"),
    (raw_file(b"[" * 100_000), "damaged header"),
    (raw_file({"w": f32([2], 0, 8) | {"dtype": "F4"}}), "dtype 'F4'"),
    (b"\n<!DOCTYPE html><title>Sign in</title>", "HTML page"),
    (LFS, "Git LFS pointer"),
    (b'{"error": "Entry not found"}', "Entry not found"),
    (b"Repository not found", "Repository not found"),
    (pickle.dumps({"w": [1.0]}), "is a pickle"),
    (zipped({"archive/data.pkl": b"."}), "PyTorch pickle"),
    (npy_bytes(np.array([{}]), allow_pickle=True), "pickled Python objects"),
    (zipped({"a.npy": npy_bytes(np.array([{}]), allow_pickle=True)}), "pickled Python objects"),
    (npy_bytes(np.array(["text"])), "Arrays hold booleans"),
    (NPY[:-1], "truncated"),
    (NPY.replace(b"(3,)", b"(9,)"), "truncated"),
    (zipped({"a.npy": NPY})[:-30], "truncated or damaged archive"),
    (zipped({"a.npy": NPY}).replace(b"\x80\x3f", b"\x80\x40"), "CRC"),
    (zipped({"a.npy": NPY + bytes(10**6)}, zipfile.ZIP_DEFLATED), "too long"),
    (bytes(BOMB), "more than the archive can hold"),
]


@pytest.mark.parametrize(("content", "message"), BAD_FILES, ids=[message for _, message in BAD_FILES])
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, message):
    (tmp_path / "model.safetensors").write_bytes(content)
    with pytest.raises(WeightsError, match=message) as caught:
        weights.load(tmp_path)
    assert "model.safetensors" in str(caught.value)


def test_an_archive_made_by_the_finder_reads_like_a_clean_one():
    archive = zipped({"w/": b"", "w/a.npy": NPY, "__MACOSX/w/._a.npy": b"\0\5", "w/.DS_Store": b"\0"})
    assert_same(weights.load(archive), {"w/a": np.ones(3, np.float32)})


def test_missing_files_are_not_taken_for_repositories(tmp_path):
    for source in ("folder/model.safetensors", "model", tmp_path / "a" / "b", tmp_path):
        with pytest.raises(FileNotFoundError, match=r"no file|holds no"):
            weights.load(source)


@pytest.mark.parametrize("name", ["a.safetensors", "a.npz", "a.safetensors.index.json"])
def test_a_failed_save_leaves_the_folder_as_it_was(tmp_path, name):
    options = {"shard_bytes": 8} if name.endswith("json") else {}
    weights.save(tmp_path / name, {"a": jnp.ones(2), "b": jnp.ones(2)}, **options)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    (gone := jnp.zeros(2)).delete()
    with pytest.raises(RuntimeError, match="deleted"):
        weights.save(tmp_path / name, {"a": jnp.zeros(2), "b": gone}, **options)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "tensors", "options", "message"),
    [
        ("a.pt", {}, {}, "must end in"),
        ("a.npy", {"a": 1}, {}, "one array"),
        ("a.npz", {"a": 1}, {"metadata": {"a": "b"}}, "metadata needs"),
        ("a.npz", {"a": np.array([{}])}, {}, "holds object"),
        ("a.safetensors", {"a": {"b": 1}}, {}, "use save_tree"),
        ("a.safetensors", {"a": 1}, {"metadata": {"step": 3}}, "str to str"),
        ("a.safetensors", {"__metadata__": 1}, {}, "keeps the name"),
        ("a.safetensors", {"a": np.complex128(1)}, {}, "has no complex128"),
    ],
)
def test_save_refuses_what_the_format_cannot_hold(tmp_path, name, tensors, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        weights.save(tmp_path / name, tensors, **options)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<i8"])
def test_loading_holds_one_tensor_at_a_time(tmp_path, monkeypatch, dtype):
    np.savez_compressed(tmp_path / "a.npz", *[np.ones((n, 1 << 18), dtype, order="F") for n in (12, 14, 16, 15)])
    monkeypatch.setattr(arrays, "to_device", lambda values: values.sum())  # The numpy device is on the heap too.
    weights.load(zipped({"warm.npy": NPY}))
    tracemalloc.start()
    assert weights.load(tmp_path / "a.npz")["arr_2"] == 16 << 18
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 16 << 20 <= peak < 18 << 20


State = collections.namedtuple("State", "count moments")


def describe(tree):
    def leaf(x):
        if arrays.is_key(x):
            return "key", webjax.random.key_data(x).tolist()
        if hasattr(x, "dtype"):
            return (
                isinstance(x, webjax.Array) or type(x),
                x.dtype,
                x.shape,
                getattr(x, "weak_type", None),
                np.asarray(x).tobytes(),
            )
        return type(x), repr(x)

    leaves, structure = webjax.tree.flatten(tree)
    return [*map(leaf, leaves)], structure


def plain_tree():
    return {
        "params": [{"w": jnp.arange(6.0).reshape(2, 3), "b": jnp.ones(3, jnp.bfloat16)}, (), None],
        "params.0": {"w": jnp.full((2,), 3)},
        "keys": (webjax.random.key(1), webjax.random.split(webjax.random.key(2), 3), webjax.random.PRNGKey(3)),
        "host": {1: np.array([2**40]), 2: np.float64(0.1)},
        "python": [2**70, float("-inf"), True, "é", 1j, jnp.asarray(0.5)],
        "__metadata__": jnp.zeros(()),
    }


def test_a_plain_tree_comes_back_whole_and_the_official_library_opens_it(tmp_path):
    weights.save_tree(path := tmp_path / "a.safetensors", plain_tree(), metadata={"run": "7"})
    assert describe(weights.load_tree(path)) == describe(plain_tree())
    assert safetensors.numpy.load_file(path)["params.0.w"].tolist() == [[0, 1, 2], [3, 4, 5]]
    assert safetensors.safe_open(path, "np").metadata()["run"] == "7"


def test_a_file_of_layout_1_still_opens():
    path = os.path.join(os.path.dirname(__file__), "data", "tree-v1.safetensors")
    assert describe(weights.load_tree(path)) == describe(plain_tree())


def test_classes_and_functions_come_from_like(tmp_path):
    def make(value):
        return {"state": State(jnp.int32(value), {"w": jnp.full(2, value, "float32")}), "activation": jnp.tanh}

    weights.save_tree(path := tmp_path / "a.safetensors", make(3))
    assert describe(weights.load_tree(path, make(0))) == describe(make(3))
    shapes = make(0) | {"state": webjax.eval_shape(lambda: make(0)["state"])}
    assert describe(weights.load_tree(path, shapes)) == describe(make(3))
    for like, message in [
        (None, "as `like`"),
        (make(0) | {"more": 1}, "lacks 'more'"),
        ({"state": make(0)["state"]}, "has 'activation', which `like` lacks"),
        (make(0) | {"state": State(0, {"w": jnp.zeros(3)})}, r"'state.moments.w' is a leaf of shape \(2,\)"),
        (make(0) | {"state": State(webjax.random.key(0), {"w": jnp.zeros(2)})}, "`like` has key"),
    ]:
        with pytest.raises(WeightsError, match=message):
            weights.load_tree(path, like)


def test_dtypes_come_from_like_and_other_objects_are_refused(tmp_path):
    tree = [np.float32, jnp.bfloat16, np.dtype("int8")]
    weights.save_tree(path := tmp_path / "a.safetensors", tree)
    assert weights.load_tree(path, tree) == tree
    with pytest.raises(TypeError, match="'seen' is a set"):
        weights.save_tree(path, {"seen": {1, 2}})


def test_any_file_with_dotted_names_fills_a_tree():
    file = safetensors.numpy.save({"layers.0.w": np.float32([1, 2])})
    assert weights.load_tree(file, {"layers": [{"w": jnp.zeros(2)}]})["layers"][0]["w"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ('{"version": 2}', "version 2 of the layout"),
        ("{", "damaged description"),
        ('{"version": 1, "leaves": [], "structure": null}', "not the file's tensors"),
        ('{"version": 1, "leaves": [{"name": "w", "kind": "array"}], "structure": null}', "leaves some leaves out"),
        ('{"version": 1, "leaves": [{"name": "w", "kind": "key"}], "structure": "leaf"}', "damaged description"),
    ],
)
def test_an_unknown_or_damaged_layout_is_an_error(layout, message):
    with pytest.raises(WeightsError, match=message):
        weights.load_tree(safetensors.numpy.save({"w": np.float32([1])}, {"webjax.tree": layout}))
