"""CSV and JSON as destinations: text that a spreadsheet would run, and very long rows."""

import csv
import gzip
import hashlib
import json

import pyarrow.parquet
import pytest

from command import counts

LIVE = [
    "=1+1",
    "=A1",
    "+SUM(A1:A9)",
    '-HYPERLINK("http://localhost/"&A1)',
    "@SUM(1,2)",
    "-2+3+cmd|' /C calc'!A0",
    "+cmd|x!A0",
    "-1*LOG10 (A1)",
    "+[book.xlsx]Sheet1!A1",
    "-'file:///book.ods'#$Sheet1.A1",
    "  =1+1",
    "\t=1+1",
    "\r\n@SUM(1,2)",
    "\ufeff=1+1",
    "\uff1d1+1",
]
HARMLESS = [
    "+49 30 1234",
    "-",
    "+1 (555) 123-4567",
    "+1(555)1234567",
    "+49 30 1234 (office)",
    "-5",
    "-1.5e3",
    "@ann",
    "@ann thanks!",
    "- call Ann (sales)",
    "a=b",
    "SUM(A1)",
    "'=1+1",
    "\tindented",
    " ",
    "",
]


def rows_in(path, **dialect):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
        return list(csv.reader(file, **dialect))


def with_texts(pipe, *texts):
    pipe.source.run("CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT)")
    pipe.source.insert("t", *enumerate(texts, 1))
    return pipe


@pytest.mark.parametrize("text", LIVE)
def test_text_that_a_spreadsheet_would_run_stops_the_run(light, tmp_path, text):
    out = tmp_path / "out" / "a.csv"
    error = with_texts(light, "fine", text).fails(dest_uri=f"file://{out}")
    assert 'column "v", row 2' in error and "formulas=text" in error and "formulas=keep" in error
    assert list(out.parent.iterdir()) == []


def test_text_that_calls_nothing_is_written_as_it_is(light, tmp_path):
    with_texts(light, *HARMLESS).load(dest_uri=f"file://{tmp_path}/a.csv")
    assert [row[1] for row in rows_in(tmp_path / "a.csv")[1:]] == HARMLESS


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.tsv.gz", "\t")])
def test_either_choice_lets_formulas_through(light, tmp_path, name, delimiter):
    out = tmp_path / name
    with_texts(light, *LIVE, "a=b")
    for choice, mark in {"keep": "", "text": "'"}.items():
        light.load(dest_uri=f"file://{out}?formulas={choice}", select="-id AS n, v")
        assert rows_in(out, delimiter=delimiter)[1:] == [
            [str(-n), text] for n, text in enumerate([*(mark + text for text in LIVE), "a=b"], 1)
        ]
    before = out.read_bytes()
    assert "formula" in light.fails(dest_uri=f"file://{out}") and out.read_bytes() == before


def test_a_header_may_be_a_formula_too(drop, tmp_path):
    uri = f"file://{tmp_path}/a.csv"
    assert "the header" in drop.put("a.jsonl", '{"=1+1": 1}').fails(dest_uri=uri)
    drop.load(dest_uri=uri + "?formulas=text")
    assert rows_in(tmp_path / "a.csv") == [["'=1+1"], ["1"]]


def test_an_enum_may_be_a_formula_too(pipe, tmp_path):
    both = pipe("duckdb", "sqlite")
    both.source.run("CREATE TABLE t AS SELECT '=1+1'::ENUM('=1+1') AS v")
    assert "formula" in both.fails(dest_uri=f"file://{tmp_path}/a.csv")


def test_the_message_of_a_masked_run_shows_no_formula(light, tmp_path):
    uri = f"file://{tmp_path}/a.csv"
    error = with_texts(light, "=secret").fails(dest_uri=uri, mask="id:hash")
    assert "secret" not in error and "formulas=text" in error and "formulas=keep" in error
    light.load(dest_uri=uri, mask="v:hash")
    assert "secret" not in (tmp_path / "a.csv").read_text()


@pytest.mark.parametrize(("choice", "written"), [("keep", "=1+1"), ("text", "'=1+1")])
@pytest.mark.parametrize("partition_by", [None, "k"])
def test_a_folder_that_meets_its_first_formula_goes_on_with_either_choice(
    light, tmp_path, choice, written, partition_by
):
    out = tmp_path / "out"
    uri = f"file://{out}/?format=csv"
    flags = {"strategy": "append", "cursor": "id", "select": "*, id % 2 AS k"}
    with_texts(light, "a").load(dest_uri=uri, partition_by=partition_by, **flags)
    before = set(out.rglob("*.*"))
    light.source.insert("t", (2, "b"), (3, "=1+1"))
    assert "formulas=" in light.fails(dest_uri=uri, **flags)
    assert set(out.rglob("*.*")) == before
    assert counts(light.load(dest_uri=f"{uri}&formulas={choice}", **flags))[0] == 2
    texts = [row[1] for part in out.rglob("*.csv") for row in rows_in(part)[1:]]
    assert sorted(texts) == sorted(["a", "b", written])


def test_a_folder_remembers_that_it_marks_formulas_until_it_starts_over(light, tmp_path):
    uri = f"file://{tmp_path}/out/"
    with_texts(light, "=1+1").load(dest_uri=uri + "?format=csv&formulas=text", strategy="append")
    light.load(dest_uri=uri, strategy="append")
    assert "--full-refresh" in light.fails(2, dest_uri=uri + "?formulas=keep", strategy="append")
    assert [rows_in(part)[1] for part in tmp_path.glob("out/t/*.csv")] == [["1", "'=1+1"]] * 2
    light.load(dest_uri=uri + "?formulas=keep", strategy="append", full_refresh=True)
    assert [rows_in(part)[1] for part in tmp_path.glob("out/t/*.csv")] == [["1", "=1+1"]]


def test_json_is_no_spreadsheet(light, tmp_path):
    with_texts(light, "=1+1").load(dest_uri=f"file://{tmp_path}/a.jsonl")
    assert json.loads((tmp_path / "a.jsonl").read_text()) == {"id": 1, "v": "=1+1"}


@pytest.mark.long
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_cell_of_100_mb_comes_back(drop, name):
    piece, times = 'a "line", of twenty\n', 5_000_000
    drop.dest.run("CREATE TABLE other (id INT)")
    source = {"source_uri": drop.dest.uri, "dest_uri": drop.at(name).uri}
    drop.load(source_table=f"query:SELECT 1 AS id, repeat('{piece}', {times}) AS v", **source)
    drop.load()
    assert drop.dest.query("SELECT id, md5(v) FROM t") == [
        (1, hashlib.md5(piece.encode() * times).hexdigest())
    ]


@pytest.mark.long
def test_the_longest_row_that_is_written_is_read(drop):
    longest = (256 << 20) - len("\n")
    drop.dest.run("CREATE TABLE other (id INT)")

    def source(name, size):
        query = f"query:SELECT repeat('x', {size}) AS v"
        return {"source_uri": drop.dest.uri, "source_table": query, "dest_uri": drop.at(name).uri}

    error = drop.fails(**source("a.csv.zst", longest + 1))
    assert "row 1 is longer than the limit of 256 MB" in error and "Parquet" in error
    assert list(drop.folder.iterdir()) == []
    drop.load(**source("a.parquet", longest + 1))
    assert len(pyarrow.parquet.read_table(drop.folder / "a.parquet")["v"][0].as_py()) == longest + 1
    drop.load(**source("a.csv.zst", longest))
    drop.load()
    assert drop.dest.query("SELECT strlen(v) FROM t") == [(longest,)]
