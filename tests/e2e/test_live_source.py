"""Rows that are written while a run reads, or that commit after it."""

import pytest

from command import counts
from relays import Proxy

TABLE = "CREATE TABLE t (id serial PRIMARY KEY, at timestamptz DEFAULT now(), v text)"
STRATEGIES = ["append", "merge", "upsert", "delete+insert"]


def add(value):
    return f"INSERT INTO t (v) VALUES ('{value}')"


def loaded(pipe):
    return [row[0] for row in pipe.dest.rows("t", "v")]


@pytest.fixture
def live(pipe):
    both = pipe("postgres", "sqlite")
    both.source.run(TABLE, add("a"))
    return both


def test_a_row_inserted_between_max_and_the_read_arrives_once_in_the_next_run(from_postgres):
    from_postgres.source.run(TABLE, add("a"))
    with Proxy(
        from_postgres.source, b"COPY (", lambda: from_postgres.source.run(add("b"))
    ) as proxy:
        options = {"strategy": "append", "cursor": "id", "source_uri": proxy.uri}
        from_postgres.load(**options)
        assert proxy.fired == 1 and loaded(from_postgres) == ["a"]
        assert [counts(from_postgres.load(**options))[0] for _ in range(2)] == [1, 0]
    assert loaded(from_postgres) == ["a", "b"]


def test_a_row_that_the_snapshot_sees_above_max_waits_for_the_next_run(live):
    with Proxy(live.source, b"BEGIN ISOLATION", lambda: live.source.run(add("b"))) as proxy:
        options = {"strategy": "append", "cursor": "id", "source_uri": proxy.uri}
        assert [counts(live.load(**options))[0] for _ in range(3)] == [1, 1, 0]


@pytest.mark.sampled
@pytest.mark.parametrize("stepped", [False, True])
@pytest.mark.parametrize("cursor", ["at", "id"])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_late_commit_arrives_for_a_role_that_can_only_select(live, strategy, cursor, stepped):
    step = {"at": "1us", "id": 1}[cursor] if stepped else None
    options = {
        "strategy": strategy,
        "cursor": cursor,
        "step": step,
        "source_uri": live.source.reader_uri("t"),
    }
    live.load(**options)
    with live.source.session(autocommit=False) as slow:
        slow.execute(add("late"))
        for value in ["b", "c"]:
            live.source.run(add(value))
            live.load(**options)
        assert loaded(live) == ["a", "b", "c"]
    live.load(**options)
    assert loaded(live) == ["a", "b", "c", "late"]


def test_a_transaction_that_has_not_written_yet_is_waited_for_even_by_a_first_run(from_postgres):
    options = {"strategy": "append", "cursor": "at"}
    from_postgres.source.run(TABLE)
    with from_postgres.source.session(autocommit=False) as slow:
        slow.execute("SELECT 1")
        from_postgres.source.run(add("a"))
        from_postgres.load(**options)
        slow.execute(add("late"))
    from_postgres.load(**options)
    assert loaded(from_postgres) == ["a", "late"]


def test_a_transaction_keeps_its_floor_when_it_is_prepared(live):
    options = {"strategy": "append", "cursor": "id"}
    with live.source.session() as slow:
        slow.execute(f"BEGIN; {add('late')}")
        live.source.run(add("b"))
        live.load(**options)
        slow.execute(f"PREPARE TRANSACTION '{live.source.name}'")
    live.load(**options)
    live.source.run(f"COMMIT PREPARED '{live.source.name}'")
    live.load(**options)
    assert loaded(live) == ["a", "b", "late"]


def test_a_busy_server_does_not_hold_the_floor_for_ever(live):
    reads = []
    for _ in range(5):
        with live.source.session(autocommit=False) as always_one_open:
            always_one_open.execute("SELECT 1")
            live.source.run(add("x"))
            reads.append(live.load(strategy="append", cursor="id")["rows_read"])
    assert reads == [2, 3, 3, 3, 3]


def test_another_runs_load_is_a_writer_like_any_other(live, pipe):
    feed = pipe("sqlite", "sqlite")
    feed.source.run("CREATE TABLE t (v TEXT)", "INSERT INTO t VALUES ('late')")

    def meanwhile():
        live.source.run(add("b"))
        live.load(strategy="append", cursor="at")

    with Proxy(live.source, b"COMMIT\0", meanwhile) as proxy:
        feed.load(strategy="append", dest_uri=proxy.uri)
    live.load(strategy="append", cursor="at")
    assert loaded(live) == ["a", "b", "late"]


def test_a_runs_own_sessions_hold_no_floor(live):
    live.load(strategy="append", cursor="id", dest_uri=live.source.uri, dest_table="copy")
    assert (
        live.state("show", dest_uri=live.source.uri, dest_table="copy")["states"][0][
            "open_transactions"
        ]
        == 0
    )


@pytest.mark.parametrize("table", ["t", "query:SELECT * FROM t"])
def test_a_table_that_is_rewritten_during_the_run_never_reads_as_empty(live, table):
    def rewrite():
        try:
            live.source.run(
                f"SET lock_timeout = 50; BEGIN; TRUNCATE t RESTART IDENTITY; {add('a')}; COMMIT"
            )
        except Exception as error:
            blocked.append(str(error))

    blocked = []
    with Proxy(live.source, b"COPY (", rewrite) as proxy:
        live.load(strategy="cdc", key="id", source_table=table, source_uri=proxy.uri)
    assert loaded(live) == ["a"] and "lock timeout" in blocked[0]


def test_a_column_that_changes_type_during_the_run_is_not_misread(pipe):
    both = pipe("postgres", "duckdb")
    both.source.run("CREATE TABLE t (v int)", "INSERT INTO t VALUES (7)")
    with Proxy(
        both.source, b"BEGIN ISOLATION", lambda: both.source.run("ALTER TABLE t ALTER v TYPE real")
    ) as proxy:
        assert "columns changed" in both.load(source_uri=proxy.uri)["stderr"]
    assert both.dest.rows("t") == [(7.0,)]
