"""--loaded-at and --soft-delete."""

from itertools import product

import pytest

from command import counts
from model import STRATEGIES, TAKE_A_CURSOR, in_full
from stores import CRATEDB
from test_conformance import TABLE

SYSTEMS = ["postgres", "sqlite", "duckdb", "mysql", "clickhouse", "mongodb", "delta", "iceberg"]
SYSTEMS += ["turso", *CRATEDB]
LACKING = {*product(["clickhouse", "mongodb", *CRATEDB], ["scd2"]), ("mongodb", "delete+insert")}
SOFTLY = {"strategy": "cdc", "soft_delete": "gone_at"}


def fill(source):
    source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3)")


def times(dest, column):
    """Gives the latest of each key."""
    return dict(dest.rows("t", f"id, {column}"))


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("engine", "strategy"), [each for each in product(SYSTEMS, STRATEGIES) if each not in LACKING]
)
def test_loaded_at_stamps_only_the_rows_that_a_run_writes(pipe, engine, strategy):
    both = pipe("sqlite", engine)
    fill(both.source)
    cursor = "ts" if strategy in TAKE_A_CURSOR else None
    options = {"strategy": strategy, "cursor": cursor, "loaded_at": "loaded"}
    both.load(**options)
    first = times(both.dest, "loaded")
    both.source.run("UPDATE t SET v = 'x', ts = 4 WHERE id = 2", "INSERT INTO t VALUES (4, 'd', 4)")
    both.load(**options)
    second = times(both.dest, "loaded")
    # These two write the rows that they read, changed or not.
    rewritten = {"replace": {1, 3}, "delete+insert": {3}}.get(strategy, set())
    assert {key for key in second if second[key] > first[1]} == {2, 4} | rewritten
    if not rewritten:
        assert counts(both.load(**options)) == (0, 0, 0)
        assert times(both.dest, "loaded") == second
    if strategy != "append":
        both.verify(loaded_at="loaded")


@pytest.mark.sampled(count=4)
@pytest.mark.parametrize("engine", SYSTEMS)
def test_soft_delete_stamps_a_vanished_row_and_clears_one_that_returns(pipe, engine):
    both = pipe("sqlite", engine)
    fill(both.source)
    both.load(**SOFTLY)
    both.source.run("DELETE FROM t WHERE id = 2")
    assert counts(both.load(**SOFTLY)) == (0, 0, 1)
    stamps = times(both.dest, "gone_at")
    assert [key for key in stamps if stamps[key]] == [2]
    assert (2, "b") in both.dest.rows("t", "id, v")
    both.verify(soft_delete="gone_at")
    both.verify()

    assert counts(both.load(**SOFTLY)) == (0, 0, 0)
    assert times(both.dest, "gone_at") == stamps
    both.source.run("INSERT INTO t VALUES (2, 'b', 2)")
    both.verify(3)
    assert counts(both.load(**SOFTLY)) == (1, 0, 0)
    assert times(both.dest, "gone_at") == {1: None, 2: None, 3: None}


def follow_deletes(both):
    options = SOFTLY | {"loaded_at": "loaded"}
    fill(both.source)
    both.load(**options)
    first = times(both.dest, "loaded")
    both.source.run("DELETE FROM t WHERE id = 2", "UPDATE t SET v = v WHERE id = 1")
    report = both.load(**options)
    assert counts(report) == (0, 0, 1)
    assert times(both.dest, "loaded") == first | {2: times(both.dest, "gone_at")[2]}
    both.source.run("INSERT INTO t VALUES (2, 'back', 2)", "DELETE FROM t WHERE id = 3")
    both.load(**options)
    rows = [(*row, gone is not None) for *row, gone in both.dest.rows("t", "id, v, gone_at")]
    assert rows == [(1, "a", False), (2, "back", False), (3, "c", True)]
    both.verify()
    return report["method"]


def test_both_work_by_row_versions(from_postgres):
    assert follow_deletes(from_postgres) == "row versions"


@pytest.mark.parametrize("engine", ["postgres", "duckdb", "clickhouse", "mongodb", "delta"])
def test_both_work_from_a_log(capture, engine):
    assert follow_deletes(capture(engine)) == "log"


@pytest.mark.parametrize("strategy", ["append", "merge", "scd2"])
def test_loaded_at_works_under_the_other_strategies_of_a_log(log, strategy):
    fill(log.source)
    log.load(strategy=strategy, loaded_at="loaded")
    first = times(log.dest, "loaded")
    log.source.run("UPDATE t SET v = 'x' WHERE id = 1", "INSERT INTO t VALUES (4, 'd', 4)")
    log.load(strategy=strategy, loaded_at="loaded")
    assert {key for key, time in times(log.dest, "loaded").items() if time > first[1]} == {1, 4}


@pytest.mark.parametrize("strategy", [each for each in STRATEGIES if each != "cdc"])
def test_only_cdc_takes_soft_delete(light, strategy):
    fill(light.source)
    assert "Use cdc" in light.refuses(soft_delete="gone_at", **in_full(strategy))


@pytest.mark.parametrize("flag", ["soft_delete", "loaded_at"])
def test_a_forgotten_flag_is_refused(light, flag):
    fill(light.source)
    light.load(strategy="cdc", **{flag: "at"})
    assert "Give that again" in light.refuses(strategy="cdc")
    assert "the source has such a column" in light.refuses(
        strategy="cdc", dest_table="u", **{flag: "v"}
    )


def test_max_deletes_counts_the_stamps(light):
    fill(light.source)
    light.load(**SOFTLY)
    light.source.run("DELETE FROM t")
    assert "--max-deletes" in light.fails(max_deletes=2, **SOFTLY)
    assert light.dest.rows("t WHERE gone_at IS NOT NULL") == []


@pytest.mark.parametrize(
    "options", [{"strategy": "cdc", "soft_delete": "gone"}, {"strategy": "scd2"}]
)
def test_marking_a_row_as_gone_does_not_let_mysql_stamp_it(pipe, options):
    both = pipe("sqlite", "mysql")
    both.source.run("CREATE TABLE t (id INTEGER PRIMARY KEY, ts DATETIME)")
    both.source.insert("t", (1, "2020-01-01 00:00:00"), (2, "2020-01-01 00:00:00"))
    both.load(**options)
    both.dest.run("ALTER TABLE t MODIFY ts datetime(6) ON UPDATE CURRENT_TIMESTAMP(6)")
    both.source.run("DELETE FROM t WHERE id = 1")
    assert both.load(**options)["rows_deleted"] == 1
    assert both.dest.rows("t", "YEAR(ts)") == [(2020,), (2020,)]
