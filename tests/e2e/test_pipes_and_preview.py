"""Standard input and output, and `floodmark preview`."""

import json
import subprocess

import pytest

from command import BINARY, environment, error_of, floodmark, report_of
from model import STRATEGIES, in_full


def piped(text, *arguments):
    return subprocess.run(
        [BINARY, *arguments], input=text, capture_output=True, text=True, env=environment({})
    )


@pytest.fixture
def people(light):
    light.source.run("CREATE TABLE t (id INTEGER PRIMARY KEY, email TEXT)")
    light.source.insert("t", (1, "a@x"), (2, None), (3, "\x1b[2J"))
    return light


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(
    ("uri", "text"),
    [
        ("csv://-", "id,v\n1,a\n"),
        ("jsonl://-", '{"id":1,"v":"a"}'),
        ("file://-#tsv", "id\tv\n1\ta"),
    ],
    ids=["csv", "jsonl", "tsv"],
)
def test_standard_input_is_a_source(light, uri, text, strategy):
    options = {"source_uri": uri, "source_table": None, "source_is_complete": True, "key": "id"}
    result = piped(text, *light.arguments(**in_full(strategy), **options))
    assert result.returncode == 0, result.stderr
    assert light.dest.rows("t", "id, v") == [(1, "a")]


def test_with_no_strategy_each_pipes_rows_are_kept(light):
    for text in ("id\n1\n", "id\n2\n"):
        result = piped(text, *light.arguments(source_uri="csv://-", source_table=None))
        assert result.returncode == 0, result.stderr
    assert light.dest.rows("t") == [(1,), (2,)]


def test_an_empty_pipe_replaces_nothing(people):
    people.load()
    arguments = people.arguments(source_uri="csv://-", source_table=None, strategy="replace")
    assert "standard input" in error_of(piped("", *arguments), 1)
    assert len(people.dest.rows("t")) == 3


def test_standard_output_gets_the_rows_and_nothing_else(people):
    result = floodmark(*people.arguments(dest_uri="jsonl://-", dest_table=None, mask="email:stars"))
    assert [json.loads(line)["id"] for line in result.stdout.splitlines()] == [1, 2, 3]
    assert "a@x" not in result.stdout and "3 read" in result.stderr
    assert "standard output" in people.fails(2, dest_uri="csv://-")


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_standard_output_takes_only_replace(people, strategy):
    result = floodmark(*people.arguments(dest_uri="csv://-", **in_full(strategy)))
    expected = (0, "id,email") if strategy == "replace" else (2, "")
    assert (result.returncode, result.stdout[:8]) == expected, result.stderr


def test_a_failed_run_prints_no_row():
    ends = ["ingest", "--source-uri", "csv://-", "--dest-uri", "jsonl://-"]
    assert piped("n\n1\n", *ends).stdout == '{"n":1}\n'
    failed = piped("n\n1\nx\n", *ends, "--columns", "n:int")
    assert (failed.returncode, failed.stdout) == (1, "")


def test_preview_gives_masked_rows_and_the_destinations_types(people, database):
    dest = database("postgres")
    options = {"dest_uri": dest.uri, "mask": "email:stars", "rename": "id:no"}
    shown = report_of(floodmark(*people.arguments("preview", json=True, rows=2, **options)))
    assert shown["rows"] == [["1", "***"], ["2", None]] and dest.tables() == []
    people.load(**options)
    assert {each["name"]: each["type"] for each in shown["columns"]} == dest.types("t")


def test_preview_creates_nothing_and_escapes_its_text(people, tmp_path):
    (tmp_path / "here").mkdir()
    arguments = ["preview", "--source-uri", people.source.uri, "--source-table", "t"]
    shown = floodmark(*arguments, cwd=tmp_path / "here").stdout
    assert "a@x" in shown and "VARCHAR" in shown and "\x1b" not in shown
    assert list((tmp_path / "here").iterdir()) == []


def test_preview_of_a_log_makes_no_slot(log):
    log.source.run("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    assert report_of(floodmark(*log.arguments("preview", json=True)))["rows"] == [["1"]]
    assert log.source.slots() == []
