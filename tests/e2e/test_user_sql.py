"""--before-sql and --after-sql."""

import pytest

from model import STRATEGIES, in_full

NOTE = "INSERT INTO notes SELECT '{}', COUNT(*) FROM :table"
CHECK = "SELECT MIN(n) >= 0 FROM :table"


def fill(both):
    both.source.run("CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER)")
    both.source.insert("t", (1, 1), (2, 2))


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("engine", ["postgres", "sqlite", "duckdb", "mysql", "turso"])
def test_they_commit_with_the_load_and_a_failing_check_undoes_it(pipe, engine, strategy):
    both = pipe("sqlite", engine)
    fill(both)
    both.dest.run("CREATE TABLE notes (moment TEXT, n INTEGER)")
    options = {**in_full(strategy), "before_sql": NOTE.format("a;")}
    options["after_sql"] = [f"{NOTE.format('b')};", CHECK]
    both.load(**options)
    assert both.dest.rows("notes") == [("a;", 0), ("b", 2)]

    both.source.insert("t", (3, -1))
    assert "the check is false. Nothing was changed." in both.fails(**options)
    assert both.dest.rows("t", "id") == [(1,), (2,)]
    assert len(both.dest.rows("notes")) == 2


def test_a_failing_check_holds_a_log_back(log):
    fill(log)
    log.follows(after_sql=CHECK)
    log.source.insert("t", (3, -1))
    assert "the check is false" in log.fails(after_sql=CHECK)
    log.source.run("UPDATE t SET n = 0")
    log.follows(after_sql=CHECK)


def test_an_error_undoes_the_load(from_sqlite):
    fill(from_sqlite)
    assert "--after-sql failed at" in from_sqlite.fails(after_sql="DELETE FROM missing")
    assert from_sqlite.dest.tables() == []


@pytest.mark.parametrize(
    ("engine", "sql"), [("sqlite", "COMMIT"), ("mysql", "TRUNCATE t"), ("mysql", "CALL p()")]
)
def test_a_statement_that_would_end_the_transaction_is_refused(pipe, engine, sql):
    both = pipe("sqlite", engine)
    fill(both)
    assert "the load's transaction" in both.refuses(before_sql=f"SELECT 1; {sql}")


def test_the_plan_says_that_clickhouse_has_no_transaction(pipe):
    both = pipe("sqlite", "clickhouse")
    fill(both)
    assert "no transaction holds" in both.load(after_sql=CHECK, dry_run=True)["atomicity"]
    assert "The rows are loaded" in both.fails(after_sql="SELECT COUNT(*) = 0 FROM :table")


@pytest.mark.parametrize("engine", ["delta", "parquet", "mongodb"])
def test_a_destination_with_no_sql_is_refused(pipe, engine):
    both = pipe("sqlite", engine)
    fill(both)
    assert "speaks SQL" in both.refuses(after_sql=CHECK)


def test_a_decimal_zero_fails_a_check(pipe):
    both = pipe("sqlite", "postgres")
    fill(both)
    assert "the check is false" in both.fails(after_sql="SELECT 0.00")
    both.load(after_sql="SELECT 0.01")
