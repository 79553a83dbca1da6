"""--rejects and --max-rejects."""

import json

import pytest

from command import floodmark
from model import STRATEGIES, in_full

REJECTING = {"rejects": "bad", "columns": "n:int"}


def fill(source):
    source.run(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, n TEXT, email TEXT)",
        "INSERT INTO t VALUES (1, '1', 'a@x'), (2, 'two', 'b@x'), (3, '3', 'c@x')",
    )


def rejected(dest):
    rows = dest.rows("bad", "row_key, column_name")
    return [(key and json.loads(key), column) for key, column in rows]


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("engine", ["postgres", "sqlite", "duckdb", "mysql", "turso"])
def test_a_bad_row_goes_aside_and_the_rest_load(pipe, engine, strategy):
    both = pipe("sqlite", engine)
    fill(both.source)
    assert '"n"' in both.fails(columns="n:int", **in_full(strategy))
    report = both.load(**REJECTING, **in_full(strategy))
    assert (report["rows_read"], report["rows_inserted"], report["rows_rejected"]) == (3, 2, 1)
    assert both.dest.rows("t", "id, n") == [(1, 1), (3, 3)]
    both.load(**REJECTING, **in_full(strategy))
    assert rejected(both.dest) == [({"id": "2"}, "n")]
    assert "two" in both.dest.value("SELECT reason FROM bad")


@pytest.mark.parametrize("strategy", ["cdc", "scd2", "merge"])
def test_a_row_that_turns_bad_is_not_taken_for_deleted(from_postgres, strategy):
    both = from_postgres
    fill(both.source)
    both.load(**REJECTING, **in_full(strategy))
    both.source.run("UPDATE t SET n = CASE id WHEN 1 THEN 'one' ELSE id::text END")
    report = both.load(**REJECTING, **in_full(strategy))
    assert (report["rows_deleted"], report["rows_rejected"]) == (0, 1)
    assert both.dest.rows("t", "id, n") == [(1, 1), (2, 2), (3, 3)]


def test_rejects_are_masked(from_sqlite):
    fill(from_sqlite.source)
    from_sqlite.load(mask="email:hash", **REJECTING)
    held = str(from_sqlite.dest.rows("bad", "row_key, reason, row_data"))
    assert "email" in held and "b@x" not in held


def test_a_new_mask_erases_the_older_rejects(light):
    fill(light.source)
    light.load(**REJECTING)
    assert "--rejects bad" in light.refuses(mask="email:hash")
    light.load(mask="email:hash", **REJECTING)
    assert len(rejected(light.dest)) == 1 and b"b@x" not in light.dest.path.read_bytes()


def test_one_reject_too_many_changes_nothing(from_sqlite):
    fill(from_sqlite.source)
    assert "--max-rejects 0" in from_sqlite.fails(max_rejects=0, **REJECTING)
    assert from_sqlite.dest.tables() == []
    from_sqlite.load(max_rejects=1, **REJECTING)
    assert "Give --rejects" in from_sqlite.refuses(max_rejects=1)


def test_rejects_commit_with_the_rows(from_sqlite):
    fill(from_sqlite.source)
    from_sqlite.fails(after_sql="SELECT 1 = 0", **REJECTING)
    assert from_sqlite.dest.tables() == []


def test_what_the_destinations_columns_cannot_hold_is_rejected(pipe):
    both = pipe("sqlite", "postgres")
    both.source.run("CREATE TABLE t (id INTEGER, v TEXT)")
    both.source.insert("t", (1, "a"), (2, None), (3, "a\0b"), (None, "a"))
    both.dest.run("CREATE TABLE t (id int PRIMARY KEY, v text NOT NULL)")
    assert both.load(strategy="merge", key="id", rejects="bad")["rows_rejected"] == 3
    assert both.dest.rows("t") == [(1, "a")]


@pytest.mark.parametrize("where", [None, "id > 0"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,n\n1,1\n2,two\n3,3\n"),
        ("a.jsonl", '{"id":1,"n":1}\n{"id":2,"n":"two"}\n{"id":3,"n":3}\n'),
    ],
    ids=["csv", "jsonl"],
)
def test_a_files_bad_row_is_rejected(drop, name, content, where):
    drop.put(name, content).load(key="id", where=where, **REJECTING)
    assert drop.dest.rows("t") == [(1, 1), (3, 3)]
    assert rejected(drop.dest) == [({"id": "2"}, "n")]


def test_a_log_goes_on_past_a_bad_row(log):
    fill(log.source)
    log.load(**REJECTING)
    log.source.run("INSERT INTO t VALUES (4, 'four'), (5, '5')", "UPDATE t SET n = 2 WHERE id = 2")
    report = log.load(**REJECTING)
    assert (report["method"], report["rows_rejected"]) == ("log", 1)
    assert log.dest.rows("t", "id") == [(1,), (2,), (3,), (5,)]
    assert "Use cdc" in log.fails(2, strategy="append", dest_table="u", **REJECTING)


def test_the_summary_the_metrics_and_the_history_count_them(light, tmp_path):
    fill(light.source)
    result = floodmark(*light.arguments(metrics_file=tmp_path / "m.prom", **REJECTING))
    assert "1 rejected" in result.stderr
    lines = (tmp_path / "m.prom").read_text().splitlines()
    assert [
        line.split()[-1] for line in lines if line.startswith("floodmark_table_rows_rejected")
    ] == ["1"]
    assert "REJECTED" in floodmark("history", "--dest-uri", light.dest.uri).stdout


@pytest.mark.parametrize("engine", ["delta", "clickhouse", "mongodb"])
def test_a_destination_that_cannot_commit_two_tables_is_refused(pipe, engine):
    both = pipe("sqlite", engine)
    fill(both.source)
    assert "two tables at once" in both.refuses(**REJECTING)


@pytest.mark.parametrize("where", [None, "id > 0"])
def test_a_reject_keeps_every_bad_value_whole(drop, where):
    drop.put("a.csv", f"id,n,m,email\n1,{'x' * 99},y,a@x\n2,2,2,b@x\n")
    drop.load(columns="n:int,m:int", mask="email:redact", rejects="bad", where=where)
    row = json.loads(drop.dest.value("SELECT row_data FROM bad"))
    assert row == {"id": "1", "n": "x" * 99, "m": "y", "email": "REDACTED"}


@pytest.mark.parametrize("option", [{}, {"null_cursor": "skip"}, {"cursor_boundary": "open"}])
def test_a_bad_cursor_is_rejected_once_and_not_taken_for_null(drop, option):
    drop.put("a.csv", "id,n\n1,1\n2,two\n3,3\n")
    drop.load(strategy="append", cursor="n", key="id", **REJECTING, **option)
    assert drop.dest.rows("t") == [(1, 1), (3, 3)]
    assert rejected(drop.dest) == [({"id": "2"}, "n")]


@pytest.mark.parametrize("is_dropped", [False, True])
def test_a_new_mask_reaches_a_former_table_of_rejects(light, is_dropped):
    fill(light.source)
    light.load(columns="n:int", rejects="older")
    light.load(**REJECTING)
    if is_dropped:
        light.dest.run("DROP TABLE t")
    light.load(mask="email:hash", **REJECTING)
    assert light.dest.rows("older") == []
    assert len(rejected(light.dest)) == 1 and "b@x" not in str(light.dest.rows("bad"))
