"""Kills, signals, dropped connections, full disks and rival runs leave the old state or the new."""

import contextlib
import os
import resource
import signal
import threading
import time

import pytest

import torture
from command import counts, error_of, finish, floodmark, report_of, start
from model import STRATEGIES
from relays import Proxy

APPEND = {"strategy": "append", "cursor": "id"}
ENDLESS = {
    "postgres": "query:SELECT 1 AS id FROM pg_sleep(600)",
    "sqlite": (
        "query:WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
        "SELECT id FROM t, n WHERE i < 0"
    ),
    "duckdb": "query:SELECT max(hash(range)) AS id FROM range(1000000000000000)",
}


def fill(database, first, last):
    database.run(
        "CREATE TABLE IF NOT EXISTS t (id INTEGER PRIMARY KEY, v TEXT)",
        f"INSERT INTO t WITH RECURSIVE n(i) AS (SELECT {first} UNION ALL SELECT "
        f"i + 1 FROM n WHERE i < {last}) "
        "SELECT i, 'row ' || i || ' of a table that takes some room' FROM n",
    )


def is_whole(pipe):
    return pipe.dest.rows("t") == pipe.source.rows("t")


@contextlib.contextmanager
def stalled_run(pipe, **options):
    """A run that holds the destination's lock, and goes on when the block ends."""
    reached, release = threading.Event(), threading.Event()
    with Proxy(pipe.source, b"COPY (", lambda: (reached.set(), release.wait(100))) as proxy:
        options |= {"source_uri": proxy.uri, "state_name": "shop"}
        process = pipe.start(**options)
        try:
            assert reached.wait(60)
            yield process
        finally:
            release.set()
            process.result = finish(process)


@pytest.mark.sampled
@pytest.mark.parametrize("cue", [b"WHERE 1=0", b'MIN("id")', b"COPY (", b"ROLLBACK"])
def test_a_dropped_source_connection_is_retried(from_postgres, cue):
    fill(from_postgres.source, 1, 100)
    with Proxy(from_postgres.source, cue, lambda: "drop") as proxy:
        report = from_postgres.load(**APPEND, source_uri=proxy.uri)
    assert (
        "Retry 1 of 5" in report["stderr"]
        and counts(report) == (100, 0, 0)
        and is_whole(from_postgres)
    )


@pytest.mark.parametrize("cue", [b"PGCOPY", b'_floodmark_state" (table_name, source', b"COMMIT\0"])
def test_a_dropped_destination_connection_is_retried(pipe, cue):
    both = pipe("sqlite", "postgres")
    fill(both.source, 1, 100)
    with Proxy(both.dest, cue, lambda: "drop") as proxy:
        both.load(strategy="append", dest_uri=proxy.uri)
    assert proxy.fired == 1 and is_whole(both)


@pytest.mark.parametrize(
    ("options", "commits"), [({"strategy": "append"}, 1), (APPEND | {"step": 40}, 3)]
)
def test_a_lost_reply_to_commit_doubles_nothing(pipe, options, commits):
    both = pipe("sqlite", "postgres")
    fill(both.source, 1, 100)
    with Proxy(both.dest, b"COMMIT\0", lambda: "lose reply", times=commits) as proxy:
        report = both.load(**options, dest_uri=proxy.uri)
    assert proxy.fired == report["commits"] == commits
    assert counts(report) == (100, 0, 0) and is_whole(both)


@pytest.mark.parametrize(
    ("code", "failures", "status"),
    [("40P01", 1, 0), ("40001", 2, 0), ("40001", 99, 1), ("53100", 1, 1)],
)
def test_only_transient_failures_are_retried_and_not_for_ever(pipe, code, failures, status):
    both = pipe("sqlite", "postgres")
    fill(both.source, 1, 1)
    both.dest.run(
        "CREATE TABLE t (id bigint, v text); CREATE SEQUENCE tries",
        "CREATE FUNCTION trip() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN IF "
        f"nextval('tries') <= {failures} "
        f"THEN RAISE 'tripped' USING ERRCODE = '{code}'; END IF; RETURN NEW; END$$",
        "CREATE TRIGGER trip BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION trip()",
    )
    assert finish(both.start(**APPEND)).returncode == status
    assert both.dest.value("SELECT last_value FROM tries") == (
        1 if code == "53100" else min(failures + 1, 6)
    )
    assert is_whole(both) == (status == 0)


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", ["replace", "append"])
@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_a_full_disk_leaves_the_old_state(pipe, engine, strategy):
    both = pipe("postgres", engine)
    options = {"strategy": strategy, "cursor": "id" if strategy == "append" else None}
    fill(both.source, 1, 10)
    both.load(**options)
    before = both.dest.rows("t")
    fill(both.source, 11, 100_000)

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    error_of(floodmark(*both.arguments(**options), preexec_fn=no_room), 1)
    assert both.dest.rows("t") == before
    both.load(**options)
    assert is_whole(both)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_running_statement_and_rolls_back(ring, stop):
    fill(ring.source, 1, 3)
    ring.load()
    process = start(
        *ring.arguments(
            source_table=ENDLESS[ring.source.engine], columns="id:integer", verbose=True
        )
    )
    if ring.source.engine == "sqlite":  # It is first read for the types of its values.
        next(line for line in process.stderr if line.endswith("floodmark_query\n"))
    else:
        for _ in range(2):  # The destination's, and then the source's.
            next(line for line in process.stderr if line.startswith("sql: BEGIN"))
    time.sleep(0.5)
    process.send_signal(stop)
    result = finish(process)
    assert result.returncode == 1 and result.stderr.endswith(
        "error: cancelled; work not yet committed is rolled back.\n"
    )
    assert is_whole(ring)


def test_a_killed_run_leaves_nothing_and_a_rerun_finishes(from_postgres, tmp_path):
    fill(from_postgres.source, 1, 100)
    with stalled_run(from_postgres, **APPEND) as process:
        process.kill()
    assert from_postgres.dest.tables() == []
    from_postgres.load(**APPEND)
    assert is_whole(from_postgres) and from_postgres.dest.tables() == [
        ("_floodmark_state",),
        ("t",),
    ]
    assert len(list(tmp_path.iterdir())) <= 1


@pytest.mark.parametrize("killed", [True, False])
def test_a_duckdb_block_that_a_kill_tore_is_put_back_and_other_damage_is_not(
    pipe, tmp_path, killed
):
    both = pipe("postgres", "duckdb")
    fill(both.source, 1, 100)
    both.load(**APPEND, state_name="shop")
    fill(both.source, 101, 200)
    with stalled_run(both, **APPEND) as process:
        if killed:
            process.kill()
    with both.dest.path.open("r+b") as file:
        file.seek(3 * 4096)  # The first block's checksum, which a rewrite changes first.
        file.write(b"torn")
    if killed:
        both.load(**APPEND, state_name="shop")
        assert is_whole(both) and list(tmp_path.iterdir()) == [both.dest.path]
    else:
        assert "Corrupt database file" in both.fails(**APPEND, state_name="shop")


def test_a_rerun_clears_a_killed_runs_duckdb_files_and_no_others(pipe, tmp_path):
    both = pipe("postgres", "duckdb")
    fill(both.source, 1, 1)
    name = both.dest.path.name
    (tmp_path / f"{name}.tmp").mkdir()
    for left in [".tmp/duckdb_temp_storage_DEFAULT-0.tmp", ".floodmark-new-1", ".backup"]:
        (tmp_path / f"{name}{left}").write_text("x")
    both.load()
    assert sorted(path.name for path in tmp_path.iterdir()) == [name, f"{name}.backup"]


def test_past_the_lock_timeout_a_second_run_says_who_holds_it(from_postgres):
    fill(from_postgres.source, 1, 100)
    with stalled_run(from_postgres, **APPEND) as first:
        line = from_postgres.fails(**APPEND, lock_timeout="200ms")
    holder = "of user tester" if from_postgres.dest.engine == "postgres" else str(first.pid)
    assert holder in line and "--lock-timeout" in line
    assert counts(report_of(first.result)) == (100, 0, 0)


def test_two_first_loads_take_turns(from_postgres):
    fill(from_postgres.source, 1, 1000)
    runs = [from_postgres.start(**APPEND, dest_table="raw.t") for _ in range(3)]
    assert sorted(counts(report_of(finish(run)))[0] for run in runs) == [0, 0, 1000]


def test_runs_on_different_postgres_tables_do_not_wait_for_each_other(pipe):
    both = pipe("postgres", "postgres")
    fill(both.source, 1, 10)
    with stalled_run(both, **APPEND, dest_table="raw.a") as first:
        both.load(**APPEND, dest_table="raw.b", lock_timeout="100ms")
    assert (
        report_of(first.result)["rows_inserted"]
        == both.dest.value("SELECT COUNT(*) FROM raw.b")
        == 10
    )


def test_a_duckdb_file_that_another_program_holds_is_one_line(pipe):
    both = pipe("sqlite", "duckdb")
    fill(both.source, 1, 1)
    with both.dest.session():
        line = both.fails(lock_timeout=0)
    assert "is locked" in line and f"PID {os.getpid()}" in line


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_short_torture_loses_and_doubles_nothing(from_postgres, strategy, request):
    assert torture.run(from_postgres, strategy, kills=3, seed=request.node.name).kills >= 3


@pytest.mark.parametrize(
    ("lake", "strategy"),
    [
        ("delta", "append"),
        ("delta", "scd2"),
        ("s3+delta", "merge"),
        ("iceberg", "scd2"),
        ("parquet", "replace"),
        ("s3+parquet", "append"),
    ],
)
def test_a_short_torture_of_a_lake_loses_and_doubles_nothing(pipe, lake, strategy):
    assert torture.run(pipe("postgres", lake), strategy, kills=4, seed=1).kills >= 4
