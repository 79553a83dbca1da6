"""What PostgreSQL's log leaves out, or says in an odd way."""

import pytest

from command import counts, finish, measures_memory, peak_kilobytes, report_of
from engines import ENGINES
from logs import ALL, LARGE, eventually
from postgres_servers import pooler

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v int, big text)"
ROWS = f"INSERT INTO t SELECT i, i, {LARGE.format('a')} || i FROM generate_series(1, 3) i"
PARTITIONED = [
    "CREATE TABLE t (id int PRIMARY KEY, v int) PARTITION BY RANGE (id)",
    "CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10)",
    "CREATE TABLE middle PARTITION OF t FOR VALUES FROM (10) TO (20)",
    "INSERT INTO t VALUES (1, 1), (2, 2), (11, 11)",
]


@pytest.fixture
def copied(log):
    log.source.run(TABLE, ROWS)
    assert counts(log.follows()) == (3, 0, 0)
    return log


@pytest.fixture(params=ENGINES)
def each_copied(capture, request):
    both = capture(request.param)
    both.source.run(TABLE, ROWS)
    both.follows()
    return both


def test_a_large_value_outlives_an_update_of_another_column(each_copied):
    each_copied.source.run("UPDATE t SET v = 10 WHERE id = 1")
    report = each_copied.follows()
    assert (report["rows_read"], counts(report)) == (1, (0, 1, 0))


def test_a_row_inserted_and_updated_in_one_batch_has_its_large_value(each_copied):
    each_copied.source.run(
        f"INSERT INTO t VALUES (4, 4, {LARGE.format('b')})", "UPDATE t SET v = 5 WHERE id = 4"
    )
    assert counts(each_copied.follows()) == (1, 0, 0)


def test_a_changed_key_takes_its_large_value_along(each_copied):
    each_copied.source.run("UPDATE t SET id = 20 WHERE id = 2")
    assert counts(each_copied.follows()) == (1, 0, 1)
    moves = [(1, 99), (3, 1), (99, 3)]
    each_copied.source.run(*(f"UPDATE t SET id = {to} WHERE id = {was}" for was, to in moves))
    assert counts(each_copied.follows()) == (0, 2, 0)


def test_the_last_change_of_a_key_wins(each_copied):
    each_copied.source.run(
        "INSERT INTO t VALUES (4, 4)",
        "DELETE FROM t WHERE id IN (1, 4)",
        "INSERT INTO t VALUES (1, 100)",
    )
    assert counts(each_copied.follows()) == (0, 1, 0)


def test_a_table_with_no_replica_identity_is_compared_and_never_published(log):
    log.source.run(TABLE, "CREATE TABLE bare (v int)", "INSERT INTO bare VALUES (1), (1), (2)")
    report = log.load(**ALL)
    assert 'ALTER TABLE "public"."bare" REPLICA IDENTITY FULL' in report["stderr"]
    assert log.source.published() == ["t"]
    assert log.source.rows("pg_publication", "puballtables") == [(False,)]
    log.source.run("UPDATE bare SET v = 3 WHERE v = 2", "DELETE FROM bare WHERE v = 1")
    assert [each["method"] for each in log.load(**ALL)["tables"]] == ["comparison", "log"]
    log.check("bare")


def test_a_table_that_loses_its_replica_identity_leaves_the_publication(copied):
    copied.source.run("ALTER TABLE t DROP CONSTRAINT t_pkey")
    assert "--primary-key" in copied.fails(2, strategy="upsert")
    assert copied.source.published() == []
    assert copied.load(key="id")["method"] == "comparison"
    copied.source.run("DELETE FROM t WHERE id = 1")
    copied.load(key="id")
    copied.check()


def test_changes_to_partitions_reach_the_parents_table(log):
    log.source.run(*PARTITIONED)
    log.follows(**ALL)
    log.source.run(
        "CREATE TABLE high PARTITION OF t FOR VALUES FROM (20) TO (30)",
        "INSERT INTO t VALUES (21, 21)",
        "UPDATE t SET id = 22 WHERE id = 1",
        "DELETE FROM middle",
    )
    log.follows(**ALL)
    assert log.dest.tables() == [("_floodmark_state",), ("t",)]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (20) TO (30)", "was attached"),
        ("ALTER TABLE t DETACH PARTITION low", "was detached"),
        ("DROP TABLE low", "was detached or dropped"),
        ("TRUNCATE low", "was truncated"),
        (
            "ALTER TABLE t DETACH PARTITION low; UPDATE low SET v = 0;"
            "ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (10)",
            "was detached",
        ),
    ],
)
def test_a_partition_that_comes_or_goes_in_silence_is_repaired(log, change, reason):
    log.source.run(*PARTITIONED, "CREATE TABLE high (LIKE t)", "INSERT INTO high VALUES (21, 21)")
    log.follows()
    log.source.run(change)
    log.repairs(reason)
    log.source.run("INSERT INTO t VALUES (12, 12)")
    log.follows()


def test_a_generated_column_always_has_its_true_value(log):
    log.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, v int, twice int GENERATED ALWAYS AS (v * 2) STORED)",
        "INSERT INTO t VALUES (1, 1)",
    )
    log.load()
    log.source.run("INSERT INTO t VALUES (2, 2)", "UPDATE t SET v = 5 WHERE id = 1")
    is_logged = int(log.source.value("SHOW server_version_num")) >= 180000
    assert log.load()["method"] == ("log" if is_logged else "row versions")
    assert log.dest.rows("t") == [(1, 5, 10), (2, 2, 4)]


def test_a_generated_column_that_the_log_lacks_never_stops_the_application(log):
    is_virtual = int(log.source.value("SHOW server_version_num")) >= 180000
    log.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) "
        f"{'VIRTUAL' if is_virtual else 'STORED'})",
        "ALTER TABLE t REPLICA IDENTITY FULL",
        "INSERT INTO t VALUES (1)",
    )
    assert "generated" in log.load()["stderr"]
    log.source.run("UPDATE t SET id = 2")
    log.load()
    assert log.dest.rows("t") == [(2, 4)]


def test_old_rows_show_the_default_that_their_column_was_added_with(each_copied):
    each_copied.source.run(
        "ALTER TABLE t ADD c int DEFAULT 5",
        "ALTER TABLE t ALTER c SET DEFAULT 6",
        "INSERT INTO t (id) VALUES (4)",
    )
    each_copied.repairs('column "c" was added')
    assert each_copied.dest.rows("t", "c") == [(5,), (5,), (5,), (6,)]


def test_a_column_with_no_default_is_added_without_a_repair(each_copied):
    each_copied.source.run(
        "UPDATE t SET v = 0 WHERE id = 2",
        "ALTER TABLE t ADD c int",
        "UPDATE t SET c = 1 WHERE id = 1",
    )
    assert each_copied.follows()["rows_read"] == 2


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("ALTER TABLE t ALTER v TYPE int USING v + 1", "rewritten"),
        ("ALTER TABLE t ALTER v TYPE bigint USING v + 1", "redefined"),
        ("ALTER TABLE t DROP v, ADD v int", "another column has taken"),
        ("DROP TABLE t; " + TABLE + "; INSERT INTO t VALUES (7)", "another table has taken"),
    ],
)
def test_rows_that_change_with_no_event_are_repaired(copied, change, reason):
    copied.source.run(change)
    copied.repairs(reason)


def test_a_renamed_label_is_repaired_even_if_no_run_saw_its_old_name(capture):
    both = capture("sqlite")
    both.source.run(
        "CREATE TYPE mood AS ENUM ('sad')",
        "CREATE TABLE t (id int PRIMARY KEY, v mood)",
        "INSERT INTO t VALUES (1, 'sad')",
    )
    both.follows()
    both.source.run("ALTER TYPE mood RENAME VALUE 'sad' TO 'low'")
    both.repairs("was renamed")
    both.source.run(
        "ALTER TYPE mood ADD VALUE 'gald'",
        "INSERT INTO t VALUES (2, 'gald')",
        "ALTER TYPE mood RENAME VALUE 'gald' TO 'glad'",
    )
    both.repairs("a type in it has changed")
    both.source.run("UPDATE t SET v = 'glad'")
    both.follows()


def test_a_key_that_repeated_while_it_was_dropped_is_repaired(copied):
    copied.source.run(
        "ALTER TABLE t REPLICA IDENTITY FULL", "CREATE UNIQUE INDEX extra ON t (id, v)"
    )
    copied.follows()
    copied.source.run("DROP INDEX extra", "REINDEX TABLE CONCURRENTLY t")
    copied.follows()
    copied.source.run(
        "ALTER TABLE t DROP CONSTRAINT t_pkey",
        "UPDATE t SET id = id + 1",
        "ALTER TABLE t ADD PRIMARY KEY (id)",
    )
    copied.repairs("its key was rebuilt")


def test_a_table_that_was_a_partition_for_a_while_is_repaired_with_its_parent(log):
    log.source.run(
        *PARTITIONED, "CREATE TABLE u (LIKE t INCLUDING ALL)", "INSERT INTO u VALUES (50)"
    )
    log.follows("t", "u", **ALL)
    log.source.run(
        "ALTER TABLE t ATTACH PARTITION u DEFAULT",
        "UPDATE u SET v = 1",
        "ALTER TABLE t DETACH PARTITION u",
    )
    log.repairs("under a parent's name", "t", "u", **ALL)


def test_vacuum_full_needs_no_repair(copied):
    copied.source.run("VACUUM FULL t", "UPDATE t SET v = 0 WHERE id = 1")
    copied.follows()


def test_only_the_rows_after_a_truncate_remain(each_copied):
    each_copied.source.run(
        "INSERT INTO t VALUES (4)", "TRUNCATE t", "INSERT INTO t VALUES (5), (1)"
    )
    each_copied.load()
    assert each_copied.dest.rows("t", "id") == [(1,), (5,)]


def test_writes_while_the_table_was_out_of_the_publication_are_repaired(copied):
    name = copied.source.value("SELECT pubname FROM pg_publication")
    copied.source.run(
        f"ALTER PUBLICATION {name} DROP TABLE t",
        "DELETE FROM t WHERE id = 1",
        f"ALTER PUBLICATION {name} ADD TABLE t",
    )
    copied.repairs("out of the publication")


def test_a_write_before_the_publication_existed_is_repaired(copied):
    name = copied.source.value("SELECT pubname FROM pg_publication")
    copied.source.run(f"DROP PUBLICATION {name}", "DELETE FROM t WHERE id = 1")
    copied.repairs("publication")
    copied.source.run("DELETE FROM t WHERE id = 2")
    copied.follows()


def test_a_slot_that_the_user_made_before_a_write_and_the_publication(log):
    log.source.run(TABLE, "SELECT pg_create_logical_replication_slot('mine', 'pgoutput')", ROWS)
    log.source.run("CREATE PUBLICATION mine FOR TABLE t")
    theirs = {"source_uri": log.source.log_uri + "?slot=mine&publication=mine"}
    log.follows(**theirs)
    log.source.run("DELETE FROM t WHERE id = 1")
    log.follows(**theirs)
    assert log.source.slots() == ["mine"]


@pytest.mark.parametrize("is_made_again", [False, True])
def test_a_dropped_slot_is_repaired(copied, is_made_again):
    [slot] = copied.source.slots()
    copied.source.run("DELETE FROM t WHERE id = 1")
    copied.source.drop_slots()
    if is_made_again:
        copied.source.run(f"SELECT pg_create_logical_replication_slot('{slot}', 'pgoutput')")
    report = copied.repairs("has moved past" if is_made_again else "is gone")
    assert counts(report) == (0, 0, 1)
    copied.source.run("DELETE FROM t WHERE id = 2")
    copied.follows()
    assert copied.source.slots() == [slot]


def test_an_empty_run_lets_the_source_discard_its_log(copied):
    copied.source.cluster.administer(
        "SELECT pg_logical_emit_message(true, 'x', repeat('x', 999999))"
    )
    end = copied.source.value("SELECT pg_current_wal_lsn()")
    report = copied.follows()
    assert report["rows_read"] == 0
    assert copied.source.value(f"SELECT '{report['position']}'::pg_lsn >= '{end}'")
    assert copied.source.slots(f"confirmed_flush_lsn = '{report['position']}'") == [True]
    assert copied.state("show")["states"][0]["position"] == report["position"]


@pytest.mark.parametrize("hold", ["", "?hold_mb=0"])
def test_a_table_that_is_left_out_of_a_run_misses_nothing(log, hold):
    log.source.run(TABLE, ROWS, "CREATE TABLE u (LIKE t INCLUDING ALL)")
    every = ALL | {"source_uri": log.source.log_uri + hold}
    log.follows("t", "u", **every)
    log.source.run("INSERT INTO u VALUES (1)", "DELETE FROM t WHERE id = 1")
    log.follows("t", only="t", **every)
    log.source.run("INSERT INTO u VALUES (2)")
    log.follows("t", only="t", **every)
    assert len(log.source.slots()) == 1
    if hold:
        log.repairs("public.u: it is repaired", "t", "u", **every)
    else:
        log.follows("t", "u", **every)


@measures_memory
def test_a_huge_transaction_takes_bounded_memory_and_one_commit(log):
    log.source.run("CREATE TABLE t (id int PRIMARY KEY, v text)")
    log.load()
    log.source.run("INSERT INTO t SELECT i, repeat('x', 1000) FROM generate_series(1, 250000) i")
    process = log.start(stall_timeout="2s", flush_records=1000)
    peak = peak_kilobytes(process)
    report = report_of(finish(process))
    assert (report["commits"], report["repairs"], report["stderr"]) == (1, 0, "")
    assert log.dest.value("SELECT count(*) FROM t") == 250000
    assert 0 < peak < 200 * 1024


def test_the_server_hears_from_a_run_that_waits_for_its_destination(copied):
    copied.source.run(*(f"INSERT INTO t VALUES ({i})" for i in range(4, 10)))
    with copied.dest.session(autocommit=False) as holder:
        holder.execute("LOCK t IN SHARE MODE")
        process = copied.start(stall_timeout="1s", flush_records=1)
        eventually(copied.waits_for_a_lock)
        holder.execute("SELECT pg_sleep(2.5)")
    assert report_of(finish(process))["stderr"] == ""
    copied.check()


def test_no_row_is_skipped_among_rows_that_share_a_position_or_go_backwards(log):
    log.source.run(TABLE)
    log.load(strategy="append")
    with log.source.session(autocommit=False) as early:
        early.execute("INSERT INTO t VALUES (0)")
        with log.source.session() as late, late.cursor().copy("COPY t (id) FROM STDIN") as rows:
            for i in range(1, 500):
                rows.write_row([i])
        assert log.load(strategy="append", flush_records=7)["commits"] == 1
    log.load(strategy="append", flush_records=7)
    order = log.dest.query("SELECT id FROM t ORDER BY _cdc_sequence")
    assert order == [(i,) for i in [*range(1, 500), 0]]


def test_a_prepared_transaction_arrives_when_it_commits(copied):
    for name, key in [("kept", 4), ("undone", 5)]:
        copied.source.run("BEGIN", f"INSERT INTO t VALUES ({key})", f"PREPARE TRANSACTION '{name}'")
    assert copied.follows()["rows_read"] == 0
    copied.source.run("COMMIT PREPARED 'kept'", "ROLLBACK PREPARED 'undone'")
    assert counts(copied.follows()) == (1, 0, 0)


def test_rows_that_commit_around_the_first_copy_arrive_once(log):
    log.source.run(TABLE)
    process = log.start(strategy="append")
    with log.source.session() as session:
        written = 0
        while process.poll() is None:
            written += 1
            session.execute(f"INSERT INTO t VALUES ({written})")
    assert 0 < report_of(finish(process))["rows_inserted"] < written
    log.load(strategy="append")
    assert log.dest.rows("t", "id") == log.source.rows("t", "id")


def test_a_poolers_address_is_refused_before_anything_is_made(log):
    log.source.run(TABLE)
    with pooler(log.source.uri) as pooled:
        assert "direct address" in log.refuses(source_uri=pooled.replace("://", "+cdc://"))
    assert log.source.slots() == log.source.rows("pg_publication") == []
