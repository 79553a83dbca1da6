"""cdc and scd2 from PostgreSQL with only SELECT, which read just the rows that were written."""

import pytest

import logs
from command import Pipe, counts
from engines import ENGINES, Postgres

TABLE = [
    "CREATE TABLE t (id int PRIMARY KEY, v int)",
    "INSERT INTO t SELECT i, i FROM generate_series(1, 1000) i",
]
CDC = {"strategy": "cdc"}


@pytest.fixture
def copied(pipe):
    both = pipe("postgres", "postgres")
    both.source.run(*TABLE)
    both.load(**CDC)
    return both


def by_versions(both, **options):
    report = both.load(**(CDC | options))
    assert report["method"] == "row versions", report["method_reason"]
    return report


def compared(both, reason, **options):
    report = both.load(**(CDC | options))
    assert report["method"] == "comparison" and reason in report["method_reason"]
    assert both.dest.rows("t") == both.source.rows("t")


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", ["cdc", "scd2"])
@pytest.mark.parametrize("engine", [*ENGINES, "delta", "iceberg"])
def test_only_changed_rows_are_read(pipe, engine, strategy):
    both = pipe("postgres", engine)
    both.source.run(*TABLE)
    options = {"strategy": strategy, "source_uri": both.source.reader_uri("t")}
    both.load(**options)
    both.source.run(
        "UPDATE t SET v = 0 WHERE id = 1",
        "DELETE FROM t WHERE id IN (2, 700)",
        "INSERT INTO t VALUES (-5, 0), (2000000, 0)",
        "VACUUM FREEZE t",
    )
    report = by_versions(both, **options)
    assert (report["rows_read"], counts(report)) == (3, (2, 1, 2))
    assert by_versions(both, **options)["rows_read"] == 0
    current = "t WHERE _valid_to IS NULL" if strategy == "scd2" else "t"
    assert both.dest.rows(current, "id, v") == both.source.rows("t")


@pytest.mark.sampled
@pytest.mark.parametrize(
    "key",
    ["id bigint", "id uuid", "id text", "id int, part text"],
)
def test_a_delete_shows_beside_an_insert_that_keeps_the_count(from_postgres, key):
    both, names = from_postgres, ", ".join(part.split()[0] for part in key.split(", "))
    values = {"id uuid": "md5(i::text)::uuid", "id int, part text": "i / 10, i"}.get(key, "i")
    fill = f"INSERT INTO t SELECT 0, {values} FROM generate_series({{}}) i"
    both.source.run(
        f"CREATE TABLE t (v int, {key}, PRIMARY KEY ({names}))", fill.format("2, 999, 2")
    )
    both.load(**CDC)
    both.source.run(
        "DELETE FROM t WHERE ctid IN (SELECT ctid FROM t LIMIT 3)", fill.format("3, 7, 2")
    )
    assert counts(by_versions(both)) == (3, 0, 3)
    assert both.verify()["equal"]


EDITS = [
    "UPDATE t SET v = -1 WHERE id = 5",
    "DELETE FROM t WHERE id = 5",
    "INSERT INTO t VALUES (5000, 1)",
    "UPDATE t SET v = 11 - v WHERE id IN (5, 6)",
]


@pytest.mark.parametrize("engine", ENGINES)
def test_an_edited_destination_is_put_right(pipe, engine):
    both = pipe("postgres", engine)
    both.source.run(*TABLE)
    both.load(**CDC)
    for edit in EDITS:
        both.dest.run(edit)
        compared(both, "may have been edited")
        by_versions(both)


def test_an_edited_delta_table_is_put_right(pipe):
    both = pipe("postgres", "delta")
    both.source.run(*TABLE)
    both.load(**CDC)
    both.dest.table().update({"v": "0"}, predicate="id = 5")
    compared(both, "may have been edited")


def test_an_edit_that_commits_after_a_run_is_put_right_by_the_next(copied):
    with copied.dest.session(autocommit=False) as editor:
        editor.execute(EDITS[0])
        copied.source.run("UPDATE t SET v = 0 WHERE id = 1")
        copied.load(**CDC)
    compared(copied, "may have been edited")


def test_a_write_that_was_open_during_a_run_is_read_by_the_next(copied):
    with copied.source.session(autocommit=False) as writer:
        writer.execute("SAVEPOINT inner_part")
        writer.execute("UPDATE t SET v = 0 WHERE id = 1")
        copied.source.run("UPDATE t SET v = 0 WHERE id = 2")
        assert counts(by_versions(copied)) == (0, 1, 0)
    assert counts(by_versions(copied)) == (0, 1, 0)
    assert copied.dest.rows("t") == copied.source.rows("t")


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE t ADD c int DEFAULT 5",
        "ALTER TABLE t DROP v, ADD v int DEFAULT 5",
        "ALTER TABLE t ALTER v TYPE int USING v + 1",
        "TRUNCATE t; INSERT INTO t VALUES (1, 2)",
    ],
)
def test_a_change_that_leaves_the_versions_alone_is_compared(copied, change):
    copied.source.run(change)
    compared(copied, "")
    by_versions(copied)


def test_what_can_change_with_no_write_is_always_compared(copied):
    copied.source.run("CREATE VIEW w AS TABLE t", "ALTER TABLE t ENABLE ROW LEVEL SECURITY")
    compared(copied, "not an ordinary table", source_table="w", key="id")
    compared(copied, "is an expression", select="id, v + 0 AS v")
    copied.source.run("CREATE POLICY everyone ON t USING (true)")
    reader = copied.source.reader_uri("t")
    compared(copied, "row security", source_uri=reader, source_is_complete=True)


def test_a_destination_that_cannot_prove_itself_unedited_is_compared(pipe):
    both = pipe("postgres", "turso")
    both.source.run(*TABLE)
    both.load(**CDC)
    compared(both, "cannot prove")


def test_ids_that_wrap_around_or_are_used_again_hide_no_row(database):
    with logs.cluster() as cluster:
        cluster.administer("ALTER DATABASE template0 ALLOW_CONNECTIONS true")
        both = Pipe(Postgres(server=cluster.uri), database("sqlite"))
        both.source.run(*TABLE)
        both.load(**CDC)
        for next_id in (0x60000000, 0xC0000000, 0xFFFF8000):
            for name in ("template0", "template1", "postgres", both.source.name):
                cluster.administer("VACUUM FREEZE", database=name)
            cluster.stop("fast")
            oldest = ["--oldest-transaction-id", str(next_id)]
            cluster.program("pg_resetwal", f"--next-transaction-id={next_id}", *oldest, "primary")
            page = cluster.folder / f"primary/pg_xact/{next_id >> 20:04X}"
            page.write_bytes(bytes(1 << 18))
            logs.hand_over(cluster.folder)
            cluster.start()
        compared(both, "restarted")
        both.source.run(
            "UPDATE t SET v = 0 WHERE id = 1",
            "SET synchronous_commit = off",
            "DO $$ BEGIN WHILE pg_current_xact_id() < '4294967400' LOOP COMMIT; END LOOP; END $$",
            "UPDATE t SET v = 0 WHERE id = 2",
        )
        assert counts(by_versions(both)) == (0, 2, 0)


def test_a_database_that_is_replaced_by_its_clone_is_compared(copied):
    source, name = copied.source, copied.source.name
    source.administer(f"CREATE DATABASE {name}_saved TEMPLATE {name}")
    source.run("UPDATE t SET v = 0 WHERE id = 1")
    by_versions(copied)
    source.administer(f"DROP DATABASE {name} WITH (FORCE)")
    source.administer(f"ALTER DATABASE {name}_saved RENAME TO {name}")
    compared(copied, "was replaced")
