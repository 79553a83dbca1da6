"""Each strategy from a log, into each destination that takes it."""

import datetime
import random
import signal

import pytest

from command import counts, floodmark
from engines import ENGINES
from logs import ALL, LARGE
from test_failure_points import DESTINATIONS, POINTS
from test_round_trip import columns

TABLE = [
    "CREATE TABLE t (id int PRIMARY KEY, v int, big text)",
    f"INSERT INTO t SELECT i, 0, {LARGE.format('a')} || i FROM generate_series(1, 4) i",
]
CHANGES = [
    "UPDATE t SET v = 1 WHERE id = 1",
    "UPDATE t SET v = 2 WHERE id = 1",
    "DELETE FROM t WHERE id = 2",
    "UPDATE t SET id = 30 WHERE id = 3",
    "INSERT INTO t VALUES (5, 0, 'small 5')",
]
LIVE = [(1, 2, "1"), (4, 0, "4"), (5, 0, "5"), (30, 0, "3")]
GONE = [(2, 0, "2"), (3, 0, "3")]
WITH_HISTORY = [name for name in DESTINATIONS if name != "clickhouse" and "mongodb" not in name]


def changed(both, strategy):
    both.source.run(*TABLE)
    assert counts(both.load(strategy=strategy)) == (4, 0, 0)
    both.source.run(*CHANGES)
    report = both.load(strategy=strategy)
    assert (report["method"], report["repairs"]) == ("log", 0), report["stderr"]
    assert both.load(strategy=strategy)["rows_read"] == 0
    return report


def held(both, more=""):
    """Each large value is cut to its last character, which is the row's first key."""
    rows = both.dest.rows("t", "id, v, big" + more)
    assert all(len(row[2] or "") in (0, 7, 9601) for row in rows)
    return [(*row[:2], row[2] and row[2][-1], *row[3:]) for row in rows]


@pytest.mark.parametrize("engine", DESTINATIONS)
def test_cdc_mirrors_the_table(capture, engine):
    both = capture(engine)
    assert counts(changed(both, None)) == (2, 1, 2)
    assert held(both) == LIVE
    assert both.verify()["equal"]


@pytest.mark.sampled(count=5)
@pytest.mark.parametrize("engine", DESTINATIONS)
def test_upsert_ignores_deletes(capture, engine):
    both = capture(engine)
    assert counts(changed(both, "upsert")) == (2, 1, 0)
    assert held(both) == sorted(LIVE + GONE)


@pytest.mark.sampled(count=5)
@pytest.mark.parametrize("engine", DESTINATIONS)
def test_merge_marks_deleted_rows_whether_by_log_or_by_repair(capture, engine):
    both = capture(engine)
    changed(both, "merge")
    expected = [(*row, False) for row in LIVE] + [(*row, True) for row in GONE]
    assert held(both, ", _cdc_deleted") == sorted(expected)
    both.source.run("DELETE FROM t WHERE id = 4", "INSERT INTO t VALUES (2, 7, 'small 2')")
    both.source.drop_slots()
    assert both.load(strategy="merge")["repairs"] == 1
    marks = both.dest.rows("t", "id, v, _cdc_deleted")
    assert marks == [(1, 2, 0), (2, 7, 0), (3, 0, 1), (4, 0, 1), (5, 0, 0), (30, 0, 0)]
    assert both.verify()["equal"]


@pytest.mark.sampled(count=4)
@pytest.mark.parametrize("engine", WITH_HISTORY)
def test_scd2_has_a_version_for_every_commit(capture, engine):
    both = capture(engine)
    assert counts(changed(both, "scd2")) == (2, 2, 2)
    closed = [(1, 0, "1"), (1, 1, "1"), *GONE]
    expected = [(*row, True) for row in LIVE] + [(*row, False) for row in closed]
    assert held(both, ", _valid_to IS NULL") == sorted(expected)
    times = both.dest.rows("t WHERE id = 1", "v, _valid_from, _valid_to")
    assert times[0][1] < times[0][2] == times[1][1] < times[1][2] == times[2][1]


def test_a_version_is_valid_from_its_commit_not_from_the_run(log):
    log.source.run(*TABLE)
    log.load(strategy="scd2")
    before = log.source.value("SELECT clock_timestamp()")
    log.source.run("UPDATE t SET v = 7 WHERE id = 1; UPDATE t SET v = 8 WHERE id = 1")
    after = log.source.value("SELECT clock_timestamp()")
    log.source.run("INSERT INTO t VALUES (6); TRUNCATE t; INSERT INTO t VALUES (1, 9)")
    log.load(strategy="scd2")
    assert before < log.dest.value("SELECT _valid_from FROM t WHERE v = 8") < after
    as_of = f"t WHERE _valid_from <= '{after}' AND '{after}' < COALESCE(_valid_to, 'infinity')"
    assert log.dest.rows(as_of, "id, v") == [(1, 8), (2, 0), (3, 0), (4, 0)]
    assert log.dest.rows("t WHERE _valid_to IS NULL OR v = 7 OR id = 6", "id, v") == [(1, 9)]


@pytest.mark.sampled(count=5)
@pytest.mark.parametrize("engine", [*DESTINATIONS, "parquet"])
def test_append_has_a_row_for_each_change(capture, engine):
    both = capture(engine)
    assert counts(changed(both, "append")) == (6, 0, 0)
    rows = sorted(held(both, ", _cdc_operation, _cdc_sequence"), key=lambda row: row[-1])
    assert [row[:-1] for row in rows] == [
        *((i, 0, str(i), "snapshot") for i in range(1, 5)),
        (1, 1, "1", "update"),
        (1, 2, "1", "update"),
        (2, None, None, "delete"),
        (3, None, None, "delete"),
        (30, 0, "3", "insert"),
        (5, 0, "5", "insert"),
    ]


def test_append_stops_at_a_gap_and_goes_on_as_it_advises(log):
    changed(log, "append")
    now = datetime.datetime.now(datetime.UTC)
    assert now - log.dest.value("SELECT min(_cdc_committed_at) FROM t") < datetime.timedelta(0, 600)
    log.source.run("DELETE FROM t WHERE id = 1")
    log.source.drop_slots()
    for _ in range(2):
        assert "floodmark state reset --dest-table public.t" in log.fails(strategy="append")
    assert log.dest.value("SELECT count(*) FROM t") == 10
    log.state("reset")
    assert counts(log.load(strategy="append")) == (3, 0, 0)
    latest = "t WHERE _cdc_sequence = (SELECT max(_cdc_sequence) FROM t)"
    assert log.dest.rows(latest, "id, _cdc_operation") == [(i, "snapshot") for i in (4, 5, 30)]


@pytest.mark.parametrize("engine", [*DESTINATIONS, "parquet"])
def test_a_kill_at_any_point_neither_loses_nor_doubles_a_change(capture, engine):
    both = capture(engine)
    both.source.run(TABLE[0])
    both.load(strategy="append")
    for key, point in enumerate(POINTS):
        both.source.run(f"INSERT INTO t VALUES ({key}, 0, 'x')")
        killed = floodmark(*both.arguments(strategy="append"), env={"KILL_AT": point})
        assert killed.returncode == -signal.SIGKILL, killed.stderr
    both.load(strategy="append")
    assert both.dest.rows("t", "id") == both.source.rows("t", "id")


@pytest.mark.parametrize("engine", ENGINES)
def test_the_tables_of_a_flush_commit_together(capture, engine):
    both = capture(engine)
    both.source.run(*(f"CREATE TABLE {name} (id int PRIMARY KEY)" for name in ("lines", "orders")))
    both.load(**ALL)
    for key, point in enumerate(POINTS):
        both.source.run(f"INSERT INTO orders VALUES ({key}); INSERT INTO lines VALUES ({key})")
        killed = floodmark(*both.arguments(**ALL), env={"KILL_AT": point})
        assert killed.returncode == -signal.SIGKILL, killed.stderr
        assert both.dest.rows("orders") == both.dest.rows("lines")
    assert len(both.dest.rows("orders")) == len(POINTS)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_value_of_any_type_is_the_same_by_log_as_by_copy(capture, engine):
    both, dice = capture(engine), random.Random(engine)
    makers = dict(columns("postgres"))
    others = {"int[]": "{1,NULL}", "inet": "::1/64", "money": "1.5", "int4range": "[1,5)"}
    others |= {
        "point": "(0.1,2)",
        "char(4)": "a",
        "xml": "<a/>",
        "bit(3)": "101",
        "timetz": "1:02+03",
    }
    makers |= {name: lambda _, value=value: value for name, value in others.items()}
    definition = ", ".join(f"c{i} {name}" for i, name in enumerate(makers))
    both.source.run(f"CREATE TABLE t (id int PRIMARY KEY, {definition})")
    both.load()
    rows = [[i, *(make(dice) for make in makers.values())] for i in range(40)]
    both.source.insert("t", *rows, [40] + [None] * len(makers))
    report = both.load()
    assert (report["method"], report["repairs"], report["rows_inserted"]) == ("log", 0, 41)
    assert both.verify()["equal"]
    both.load(source_uri=both.source.uri, dest_table="copied")
    form = "quote({})" if engine == "sqlite" else "CAST({} AS TEXT)"
    text = ", ".join(form.format(name) for name in both.dest.columns("t"))
    assert both.dest.rows("t", text) == both.dest.rows("copied", text)


def test_a_table_with_whole_rows_and_no_key_follows_inserts_and_repairs_the_rest(log):
    log.source.run("CREATE TABLE t (v int)", "ALTER TABLE t REPLICA IDENTITY FULL")
    log.load()
    log.source.run("INSERT INTO t VALUES (1), (1), (2)")
    log.follows()
    log.source.run("DELETE FROM t WHERE ctid = (SELECT min(ctid) FROM t)")
    log.repairs("no key")


@pytest.mark.parametrize("engine", ["postgres", "sqlite", "duckdb", "clickhouse", "mongodb"])
def test_merge_marks_a_deleted_row_that_the_copy_lacks(capture, engine):
    both = capture(engine)
    both.source.run(*TABLE)
    both.load(strategy="merge")
    if engine == "mongodb":
        both.dest.t.delete_one({"id": 2})
    else:
        both.dest.run("DELETE FROM t WHERE id = 2")
    both.source.run("DELETE FROM t WHERE id IN (2, 3)")
    assert both.load(strategy="merge")["repairs"] == 0
    assert both.dest.rows("t", "id, v, _cdc_deleted")[1:3] == [(2, None, True), (3, 0, True)]
