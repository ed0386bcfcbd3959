"""The playground's Python: CSV files, the record of a run, and the index for completion."""

import json
from pathlib import Path

import numpy as np
import pytest

import webjax as jax
from webjax.editor import api, read_csv, recording
from webjax.runtime import dispatch

CLEAN = {"name": ["Zoë", "Bo, Jr."], "count": [1200, -7], "weight": [3.25, 1234.5]}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return {name: column.tolist() for name, column in read_csv(tmp_path / "t.csv", **options).items()}

    return read


@pytest.mark.parametrize(
    "content",
    [
        'name,count,weight\nZoë,1200,3.25\n"Bo, Jr.",-7,1234.5\n',
        '\ufeffname, count, weight\r\nZoë, "1,200", $3.25\r\n\r\n"Bo, Jr.", (7), "1,234.50"\r\n,,\r\n',
        "name;count;weight\rZoë;1.200;3,25\rBo, Jr.;\u22127;1\u202f234,5 €",
        "sep=|\nname|count|weight\nZoë|1200|325%\nBo, Jr.|7-|1.2345E+03\n",
        'Survey,,,,\n,,,,\n,name,count,weight,\n,Zoë,1200,3.25,\n,"Bo, Jr.",-7,1234.5,\n',
        "name\tcount\tweight\r\nZoë\t1200\t3.25\r\nBo, Jr.\t-7\t1234.5\r\n".encode("utf-16"),
    ],
    ids=["clean", "formatted", "continental", "declared", "titled", "utf-16"],
)
def test_csv_as_spreadsheets_save_it_reads_like_a_clean_one(read, content):
    assert read(content) == CLEAN


def test_csv_headers_and_gaps(read):
    assert read("1,2\n3,4\n") == {"column_1": [1, 3], "column_2": [2, 4]}
    assert read("1,2\n3,4\n", header=True) == {"1": [3], "2": [4]}
    assert read(",a,a\n0,1,TRUE\n1,2,FALSE\n") == {"column_1": [0, 1], "a": [1, 2], "a_3": [True, False]}
    assert read("x\n1,5\n2\n") == {"x": [1.5, 2]}
    assert read("x,y,z\n1,,\n2,3,4\n5,6,7\n")["x"] == [1, 2, 5]
    np.testing.assert_equal(read("a,b\n1,\n2,n/a\n3,4\n")["b"], [np.nan, np.nan, 4])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a;b\n1;1,234\n", r"line 2: '1,234' can be read two ways"),
        ("a,b\n1,2\n1,2\n1,2,3\n", "line 4: 3 cells, but the first row has 2"),
        ("\n\n", "has no rows"),
        (b"PK\x03\x04", "is a workbook"),
    ],
)
def test_unclear_csv_is_an_error_that_names_the_place(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "message", "column"),
    [
        ("a,b\nZoë,1\n".encode("cp1252"), "read as cp1252", ["Zoë"]),
        ("a\n1\n2\n3\n#DIV/0!\n", "line 5: '#DIV/0!' is not a number", ["1", "2", "3", "#DIV/0!"]),
        ("a,b\nx,1\nTotal,1\n", "line 3 looks like a total", ["x", "Total"]),
    ],
)
def test_doubtful_csv_warns(read, content, message, column):
    with pytest.warns(UserWarning, match=message):
        assert read(content)["a"] == column


def test_record_counts_every_call_and_stays_bounded():
    sent = []
    recorder = recording.Recorder(lambda: sent.append(recorder.summary()))
    square = jax.jit(lambda x: x * x)
    dispatch.observer[:] = [recorder.run]
    try:
        for size in [1] * 9 + list(range(1, recording.MAX_PROGRAMS + 6)):
            assert square(np.full(size, 3.0))[0] == 9
    finally:
        dispatch.observer.clear()
    sent.append(recorder.summary())
    jitted = [program for report in sent for program in report["introduced"] if program["jitted"]]
    assert [program["inputs"] for program in jitted] == [[f"f32[{n + 1}]"] for n in range(recording.MAX_PROGRAMS)]
    assert sent[0]["introduced"][0]["jaxpr"] == str(jax.make_jaxpr(lambda x: x * x)(np.ones(1)))
    assert sent[-1]["timings"][0]["calls"] == 10
    assert len(sent[-1]["timings"]) <= 2 * recording.MAX_PROGRAMS
    assert sent[-1]["unlisted"] >= 5


def test_index_has_every_public_name_that_webjax_has():
    scopes = json.loads(api.index_json())["scopes"]
    lines = (Path(__file__).parent / "data/api.txt").read_text().splitlines()
    missing = []
    for path in [line.split()[0] for line in lines if line.startswith("jax.")]:
        value, (module, _, name) = jax, path.rpartition(".")
        for part in path.split(".")[1:]:
            value = getattr(value, part, None)
        if value is not None and name not in scopes.get("web" + module, {}):
            missing.append(path)
    assert missing == []
    assert scopes["webjax.numpy"]["where"][1][:4] == ["condition", "x=None", "y=None", "/"]
    assert scopes["Array"]["sum"][1][0] == "axis=None"
