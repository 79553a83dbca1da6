"""A log whose server restarts, fails over, is restored, or is not set up for it."""

import contextlib
import copy
import shutil

import psycopg
import pytest

import logs
from command import Pipe, counts, floodmark, report_of
from engines import Postgres
from logs import Capture, Logged, eventually
from postgres_servers import hand_over, pooler, primary_and_standby
from servers import SECRET

TABLE = ["CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t VALUES (1), (2), (3)"]


@pytest.fixture
def own(database):
    """A table that is copied from a server which the test may ruin."""
    with logs.cluster(max_slot_wal_keep_size="16MB") as cluster:
        both = Capture(Logged(cluster), database("postgres"))
        both.source.run(*TABLE)
        both.follows()
        yield both


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_restart_needs_no_repair(own, mode):
    own.source.run("DELETE FROM t WHERE id = 1")
    own.follows()
    own.source.run("DELETE FROM t WHERE id = 2")
    own.source.cluster.stop(mode)
    own.source.cluster.start()
    assert own.follows()["rows_read"] == 1


def test_an_invalidated_slot_is_made_again(own):
    own.source.run("DELETE FROM t WHERE id = 1")
    fill = ["SELECT pg_logical_emit_message(true, 'x', 'x')", "SELECT pg_switch_wal()"]
    own.source.cluster.administer(*fill * 4, "CHECKPOINT")
    assert report_of(own.capture("status"))["slots"][0]["lost"]
    own.repairs("has discarded the log")
    own.source.run("DELETE FROM t WHERE id = 2")
    own.follows()


def test_a_promoted_standby_that_lacks_some_commits_is_repaired(own):
    standby = own.source.cluster.backup("standby", "--write-recovery-conf")
    own.source.run("DELETE FROM t WHERE id = 1")
    own.follows()
    own.source.cluster.stop()
    with standby.running():
        own.source.move_to(standby)
        assert "Give the primary's address" in own.fails(2)
        standby.control("promote")
        own.source.run("INSERT INTO t VALUES (4)")
        assert counts(own.repairs("as after a failover")) == (2, 0, 0)
        own.source.run("INSERT INTO t VALUES (5)")
        own.follows()
        assert len(own.state("show")["states"]) == 1


def test_a_slot_that_the_standby_has_synchronised_needs_no_repair(own):
    if int(own.source.value("SHOW server_version_num")) < 170000:
        pytest.skip("slots fail over from version 17")
    slot = ["--create-slot", "--slot=standby", f"--dbname={own.source.uri}"]
    standby = own.source.cluster.backup("standby", "--write-recovery-conf", *slot)
    with (standby.folder / "standby/postgresql.conf").open("a") as settings:
        settings.write("hot_standby_feedback = on\nsync_replication_slots = on\n")
    with standby.running():
        replica = copy.copy(own.source)
        replica.move_to(standby)

        def is_synchronised():
            own.source.run("UPDATE t SET v = COALESCE(v, 0) + 1")
            own.follows()
            return replica.slots("synced AND NOT temporary") == [True]

        eventually(is_synchronised)
        own.source.run("DELETE FROM t WHERE id = 1")
        eventually(lambda: len(replica.rows("t")) == 2)
        own.source.cluster.stop("fast")
        standby.control("promote")
        own.source = replica
        own.source.run("INSERT INTO t VALUES (4)")
        assert counts(own.follows()) == (1, 0, 1)


def test_changes_go_over_tls_and_through_poolers_and_standbys(database):
    dest = database("postgres")
    with primary_and_standby() as servers, pooler(dest.uri) as pooled:
        source = Postgres(server=servers.primary)
        source.run(*TABLE)
        secure = f"?sslmode=verify-full&sslrootcert={servers.certificate}"
        log = {"source_uri": source.uri.replace("://", "+cdc://") + secure, "dest_uri": pooled}
        versions = {
            "source_uri": f"{servers.standby}/{source.name}",
            "dest_uri": pooled,
            "dest_table": "u",
        }
        for key in (1, 2):
            source.run(f"DELETE FROM t WHERE id = {key}")
            end = source.value("SELECT pg_current_wal_lsn()")
            with psycopg.connect(f"{servers.standby}/postgres", autocommit=True) as session:
                replayed = f"SELECT 1 WHERE pg_last_wal_replay_lsn() >= '{end}'"
                eventually(lambda sql=replayed: session.execute(sql).fetchall())
            reports = [Pipe(source, dest).load(strategy="cdc", **ends) for ends in (log, versions)]
        assert [report["method"] for report in reports] == ["log", "row versions"]
        assert dest.rows("t") == dest.rows("u") == source.rows("t")


@pytest.mark.parametrize("later_rows", [0, 5000])
def test_a_server_restored_from_its_files_is_repaired(own, later_rows):
    """It has the slot and the timeline, and its new history may grow past our position."""
    cluster = own.source.cluster
    cluster.stop("fast")
    shutil.copytree(cluster.folder / "primary", cluster.folder / "saved")
    cluster.start()
    own.source.run("DELETE FROM t WHERE id = 1")
    own.follows()
    cluster.stop()
    cluster.name = "saved"
    hand_over(cluster.folder)
    cluster.start()
    own.source.run(f"INSERT INTO t SELECT generate_series(10, {later_rows})")
    own.repairs("it is repaired")


def test_another_server_at_the_same_address_is_repaired(own, log_server):
    with contextlib.closing(Logged(log_server)) as other:
        other.run(TABLE[0], "INSERT INTO t VALUES (9)")
        named = {"state_name": "shop"}
        own.load(**named)
        Capture(other, own.dest).repairs("another server", **named)


def test_a_stream_outlives_restarts_of_both_servers(own):
    with logs.cluster() as warehouse:
        own.dest = Postgres(server=warehouse.uri)
        with own.stream() as stream:
            for key, (cluster, mode) in enumerate(
                [
                    (own.source.cluster, "fast"),
                    (warehouse, "fast"),
                    (own.source.cluster, "immediate"),
                ]
            ):
                eventually(own.is_caught_up)
                cluster.stop(mode)
                cluster.start()
                own.source.run(f"INSERT INTO t VALUES ({10 + key})")
            eventually(own.is_caught_up)
    assert (stream.report["rows_inserted"], stream.report["repairs"]) == (6, 0)


def test_a_missing_setting_is_refused_with_its_statement(pipe):
    both = pipe("postgres", "sqlite")
    both.source.run(*TABLE)
    uri = both.source.uri.replace("://", "+cdc://")
    assert "ALTER SYSTEM SET wal_level = logical" in both.refuses(source_uri=uri)
    assert both.source.rows("pg_publication") == []


def test_each_missing_right_is_refused_with_the_statement_that_gives_it(log):
    log.source.run(*TABLE)
    role = [f"CREATE ROLE reader LOGIN PASSWORD '{SECRET}'", "GRANT SELECT ON t TO reader"]
    log.source.cluster.administer(*role, database=log.source.name)
    uri = log.source.log_uri.replace("loader", "reader")
    found = report_of(floodmark("discover", "--source-uri", uri, "--json"))["tables"][0]
    granted = []
    while (result := log.run(source_uri=uri)).returncode == 2:
        assert log.source.slots() == log.source.rows("pg_publication") == []
        statement = result.stderr.split("Run: ")[1].split(";")[0].split(".")[0]
        assert any(statement in advice for advice in found["advice"])
        log.source.cluster.administer(statement, database=log.source.name)
        granted.append(statement.split()[:2])
    assert granted == [["ALTER", "ROLE"], ["GRANT", "CREATE"], ["GRANT", '"loader"']]
    assert report_of(result)["method"] == "log"
