"""Patterns: which tables they take, how those fail apart, and the snapshot that they share."""

import concurrent.futures
import time

import pytest

from command import counts, finish, floodmark, report_of
from relays import Proxy

ALL = {"source_table": "*", "dest_table": "*"}
BY_ID = ALL | {"strategy": "append", "cursor": "id", "jobs": 1}


def make(database, *names):
    for name in names:
        database.run(
            f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, v TEXT)",
            f"INSERT INTO {name} VALUES (1, 'a')",
        )


def statuses(report):
    return {table["source_table"]: table["status"] for table in report["tables"]}


def loaded(database):
    return [name for (name,) in database.tables() if not name.startswith("_floodmark")]


def outcome(pipe, status, **options):
    return report_of(finish(pipe.start(**options)), status)


@pytest.fixture
def two(pipe):
    both = pipe("postgres", "postgres")
    make(both.source, "a", "b")
    return both


def test_a_pattern_loads_each_table_and_no_view(ring):
    make(ring.source, "a", "ab", "b")
    ring.source.run("CREATE VIEW av AS SELECT * FROM a")
    options = {"source_table": "a*", "dest_table": "copy_*"}
    assert [counts(table) for table in ring.load(**options)["tables"]] == [(1, 0, 0)] * 2
    assert loaded(ring.dest) == ["copy_a", "copy_ab"]
    assert ring.verify(**options)["equal"]
    ring.source.run("UPDATE ab SET v = 'b'")
    assert [table["equal"] for table in ring.verify(3, **options)["tables"]] == [True, False]


@pytest.mark.parametrize("system", ["mysql", "clickhouse", "mongodb", "turso", "delta", "parquet"])
def test_other_systems_take_many_tables_and_list_their_own(pipe, database, system):
    there = pipe("sqlite", system)
    make(there.source, "a", "b", "c")
    for _ in range(2):
        there.load(**ALL, strategy="append", cursor="id", jobs=2)
    assert there.verify(**ALL)["equal"]
    runs = report_of(floodmark("history", "--json", "--dest-uri", there.dest.uri))["runs"]
    assert sum(run["rows_inserted"] for run in runs) == 3
    if system not in ("delta", "parquet"):
        back = database("sqlite")
        there.load(**ALL, source_uri=there.dest.uri, dest_uri=back.uri, select="id,v")
        assert {name: back.rows(name) for name in loaded(back)} == {
            name: [(1, "a")] for name in "abc"
        }
        found = report_of(
            floodmark("discover", "--json", "--source-table", "*", "--source-uri", there.dest.uri)
        )
        assert [table["error"] for table in found["tables"]] == [None] * 3


def test_only_and_exclude_pick_tables(two):
    make(two.source, "c", '"odd*"')
    assert list(statuses(two.load(**ALL, only=["a", "public.c"]))) == ["public.a", "public.c"]
    assert list(statuses(two.load(**ALL, exclude="a,b,c"))) == ['public."odd*"']
    assert "Did you mean public.a" in two.refuses(**ALL, only="public.aa")
    assert "matches no table" in two.refuses(source_table="sales.*")
    assert "a pattern" in two.refuses(source_table="a", only="a")
    assert counts(two.load(source_table='"odd*"', dest_table="one")) == (1, 0, 0)


@pytest.mark.parametrize("dry_run", [None, True])
def test_a_table_that_is_refused_fails_alone(two, dry_run):
    two.load(**ALL, strategy="cdc")
    two.source.run(
        "CREATE TABLE keyless (v int)",
        "ALTER TABLE a ALTER v TYPE bytea USING v::bytea",
        "INSERT INTO b VALUES (2, 'b')",
    )
    report = outcome(two, 1, **ALL, strategy="cdc", dry_run=dry_run)
    assert statuses(report) == {
        "public.a": "refused",
        "public.b": "done",
        "public.keyless": "refused",
    }
    assert len(two.dest.rows("b")) == (1 if dry_run else 2)


def test_a_mistake_in_the_request_loads_nothing(two, tmp_path):
    (tmp_path / "f.yaml").write_text(
        "tables: [a, {source-table: b, incremental-strategy: cdc, step: 1}]"
    )
    ends = ["--source-uri", two.source.uri, "--dest-uri", two.dest.uri]
    result = floodmark("run", tmp_path / "f.yaml", *ends)
    assert result.returncode == 2 and two.dest.tables() == []
    assert "nothing was loaded: of 2 tables, 1 cannot be loaded (b)" in result.stderr


def test_two_tables_are_not_loaded_into_one(pipe):
    both = pipe("postgres", "duckdb")
    make(both.source, "a", '"A"')
    assert "as public.A does" in outcome(both, 2, **ALL)["stderr"]
    assert not both.dest.path.exists()


def test_a_dry_run_prints_each_plan_and_creates_nothing(two):
    result = floodmark(*two.arguments(**ALL, dry_run=True))
    assert result.returncode == 0 and two.dest.tables() == []
    assert result.stdout.count("CREATE TABLE") == 2 and "2 of 2 tables checked" in result.stderr


def test_one_failure_does_not_stop_the_rest(from_postgres):
    make(from_postgres.source, "a", "b", "c")
    from_postgres.source.run("UPDATE b SET v = NULL")
    result = floodmark(*from_postgres.arguments(**ALL, key="v", jobs=1))
    assert result.returncode == 1 and loaded(from_postgres.dest) == ["a", "c"]
    *_, error, summary = result.stderr.splitlines()
    assert error.startswith('error: public.b: column "v", row 1: a key cannot be NULL')
    assert summary.startswith("2 of 3 tables loaded, 1 failed (public.b): 2 read, 2 inserted")


def test_a_table_that_may_not_be_read_fails_alone(two):
    report = outcome(two, 1, **ALL, source_uri=two.source.reader_uri("b"))
    assert statuses(report) == {"public.a": "failed", "public.b": "done"}


def test_a_destination_that_is_down_is_one_error(two, dead_port):
    assert "cannot connect" in two.fails(**ALL, dest_uri=f"postgresql://127.0.0.1:{dead_port}/x")


def test_connections_serve_table_after_table(two):
    make(two.source, *(f"t{i}" for i in range(20)))
    logins = two.load(**ALL, jobs=2, verbose=True)["stderr"].count("SET LOCAL TimeZone")
    # Each worker's source, its look at the destination and its load; and the snapshot's holder.
    assert logins <= 2 * 3 + 1 and len(loaded(two.dest)) == 22


def test_a_table_loads_while_another_waits(two):
    two.load(**ALL)
    two.source.run("INSERT INTO a VALUES (2, 'a')", "INSERT INTO b VALUES (2, 'b')")
    with two.dest.session(autocommit=False) as blocker:
        blocker.execute("LOCK a IN SHARE MODE")
        run = two.start(**ALL, jobs=2)
        while two.dest.value("SELECT count(*) FROM b") < 2:
            assert run.poll() is None
            time.sleep(0.02)
        assert run.poll() is None
    assert finish(run).returncode == 0


def add_to_both(source, number):
    source.run(f"INSERT INTO a VALUES ({number}); INSERT INTO b VALUES ({number})")


@pytest.mark.parametrize(
    "options", [ALL | {"jobs": 1}, ALL | {"strategy": "cdc"}, BY_ID, BY_ID | {"step": 1}]
)
def test_all_tables_are_read_in_one_snapshot(two, options):
    with (
        Proxy(two.source, b"pg_export_snapshot", lambda: add_to_both(two.source, 2)) as before,
        Proxy(before, b"COPY (", lambda: add_to_both(two.source, 3)) as after,
    ):
        two.load(**options, source_uri=after.uri, state_name="shop")
    assert two.dest.rows("a", "id") == two.dest.rows("b", "id") == [(1,), (2,)]
    two.load(**options, state_name="shop")
    assert two.dest.rows("a", "id") == two.dest.rows("b", "id") == [(1,), (2,), (3,)]


@pytest.mark.parametrize("runs_while_open", [0, 2])
@pytest.mark.parametrize("cue", [b"pg_locks", b"pg_export_snapshot"], ids=["listed", "unlisted"])
def test_a_commit_that_is_late_for_the_shared_snapshot_arrives_once(two, cue, runs_while_open):
    options = BY_ID | {"state_name": "shop"}
    two.load(**options)
    with two.source.session(autocommit=False) as slow:

        def overtake():
            slow.execute("INSERT INTO a VALUES (2)")
            two.source.run("INSERT INTO a VALUES (3)")

        with Proxy(two.source, cue, overtake) as proxy:
            two.load(**options, source_uri=proxy.uri)
        for _ in range(runs_while_open):
            two.load(**options)
        assert two.dest.rows("a", "id") == [(1,), (3,)]
    two.load(**options)
    assert two.dest.rows("a", "id") == [(1,), (2,), (3,)]
    assert [table["rows_read"] for table in two.load(**options)["tables"]] == [1, 1]


def test_a_retried_step_keeps_looking_back_for_a_late_commit(two):
    options = BY_ID | {"state_name": "shop", "step": 1, "only": "a"}
    two.load(**options)
    with two.source.session(autocommit=False) as slow:

        def overtake():
            slow.execute("INSERT INTO a VALUES (2)")
            two.source.run("INSERT INTO a VALUES (3), (4), (5)")

        with (
            Proxy(two.source, b"pg_export_snapshot", overtake) as source,
            Proxy(two.dest, b'"value":"5"', lambda: "drop") as dest,
        ):
            assert (
                "Retry 1" in two.load(**options, source_uri=source.uri, dest_uri=dest.uri)["stderr"]
            )
    two.load(**options)
    assert two.dest.rows("a", "id") == [(1,), (2,), (3,), (4,), (5,)]


@pytest.mark.parametrize("tables", [{"source_table": "mart.*"}, {"source_table": "mart.t"}])
@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO next.t VALUES (1); ALTER SCHEMA mart RENAME TO old; ALTER SCHEMA next "
        "RENAME TO mart",
        "TRUNCATE a; INSERT INTO a VALUES (1)",
    ],
    ids=["schema swapped", "subquery truncated"],
)
def test_a_table_that_is_replaced_after_the_snapshot_does_not_read_as_empty(two, tables, change):
    two.source.run(
        "CREATE SCHEMA mart CREATE TABLE t (id int)",
        "CREATE SCHEMA next CREATE TABLE t (id int)",
        "INSERT INTO mart.t VALUES (1)",
    )
    # Each cue comes once the snapshot is taken, and before the read locks anything more.
    cue = (
        b"SET TRANSACTION SNAPSHOT"
        if "*" in tables["source_table"]
        else b"id IN (SELECT id FROM a))\0"
    )
    with Proxy(two.source, cue, lambda: two.source.run(change)) as proxy:
        report = two.load(**tables, where="id IN (SELECT id FROM a)", source_uri=proxy.uri)
    assert "was replaced" in report["stderr"] and two.dest.rows("t") == [(1,)]


@pytest.mark.parametrize("engine", ["postgres", "duckdb"])
def test_a_run_within_one_database_does_not_wait_for_itself(database, engine, tmp_path):
    one = database(engine)
    make(one, "a", "b")
    (tmp_path / "f.yaml").write_text(
        "tables: [{source-table: b, dest-table: c}, "
        "{source-table: a, dest-table: b, incremental-strategy: replace}]"
    )
    one.run("ALTER TABLE a ADD more int DEFAULT 7")
    result = floodmark(
        "run",
        tmp_path / "f.yaml",
        "--source-uri",
        one.uri,
        "--dest-uri",
        one.uri,
        "--lock-timeout",
        "5s",
    )
    assert result.returncode == 0 and one.rows("c") == [(1, "a", 7)]


def test_an_older_snapshot_is_not_written_over_a_newer_load(two):
    def load_newer():
        two.source.run("UPDATE b SET v = 'newer'")
        two.load(source_table="b", dest_table="b", strategy="scd2")

    with Proxy(two.source, b"COPY (", load_newer) as proxy:
        report = two.load(**ALL, strategy="scd2", jobs=1, source_uri=proxy.uri)
    assert "public.b: it is read last" in report["stderr"]
    assert two.dest.rows("b", "v") == [("newer",)]


def test_a_table_that_a_migration_waits_for_is_read_after_it(two):
    with concurrent.futures.ThreadPoolExecutor() as pool:

        def migrate():
            pool.submit(two.source.run, "ALTER TABLE b ALTER id TYPE bigint")
            while not two.source.value(
                "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'b'::regclass"
            ):
                time.sleep(0.01)

        with Proxy(two.source, b"COPY (", migrate) as proxy:
            report = two.load(**ALL, jobs=1, source_uri=proxy.uri)
    assert "public.b: it is read last" in report["stderr"]
    assert two.dest.rows("b") == [(1, "a")] and two.dest.types("b")["id"] == "bigint"


def test_the_tables_outlive_the_loss_of_every_source_session(two):
    def end_sessions():
        two.source.run(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )

    with Proxy(two.source, b"COPY (", end_sessions) as proxy:
        assert "outside the others' snapshot" in two.load(**BY_ID, source_uri=proxy.uri)["stderr"]
    assert two.dest.rows("a") == two.dest.rows("b") == [(1, "a")]


def test_a_lost_reply_to_one_tables_commit_doubles_nothing(two):
    with Proxy(two.dest, b"COMMIT\0", lambda: "lose reply") as proxy:
        report = two.load(**ALL, strategy="append", dest_uri=proxy.uri)
    assert proxy.fired == 1 and "read last" not in report["stderr"]
    assert two.dest.rows("a") == two.dest.rows("b") == [(1, "a")]


def test_a_signal_ends_the_run_with_one_error(two):
    make(two.source, "c")
    runs = []

    def interrupt():
        runs[0].terminate()
        time.sleep(0.3)

    with Proxy(two.source, b'FROM "public"."b") TO', interrupt) as proxy:
        runs.append(two.start(**ALL, jobs=1, source_uri=proxy.uri))
        report = report_of(finish(runs[0]), 1)
    assert list(statuses(report).values()) == ["done", "failed", "failed"]
    assert report["stderr"].count("cancelled") == 1 and loaded(two.dest) == ["a"]


def test_a_tables_name_cannot_lead_out_of_a_lake(pipe):
    both = pipe("sqlite", "parquet")
    make(both.source, '"../../out"')
    assert "cannot be a folder's" in outcome(both, 2, **ALL)["stderr"]
