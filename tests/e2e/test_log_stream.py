"""ingest --stream."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import urllib.error
import urllib.request

import duckdb
import pytest
from prometheus_client.parser import text_string_to_metric_families

import torture_stream
from command import BINARY, counts, finish, report_of
from logs import ALL, eventually
from servers import free_port

TABLE = ["CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t VALUES (1, 1), (2, 2)"]


@pytest.fixture
def filled(log):
    log.source.run(*TABLE)
    return log


def metrics(port):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with (
        contextlib.suppress(urllib.error.URLError),
        opener.open(f"http://127.0.0.1:{port}/metrics") as reply,
    ):
        families = text_string_to_metric_families(reply.read().decode())
        return {each.name[10:]: each.value for family in families for each in family.samples}
    return {}


def test_a_stream_applies_changes_and_ends_on_sigterm_with_status_0(filled):
    with filled.stream() as stream:
        eventually(filled.is_caught_up)
        filled.source.run("UPDATE t SET v = 0 WHERE id = 1", "DELETE FROM t WHERE id = 2")
        eventually(filled.is_caught_up)
        assert report_of(filled.capture("status"))["slots"][0]["active"]
        assert "another run" in filled.fails(lock_timeout="100ms")
    assert (counts(stream.report), stream.report["stderr"]) == ((2, 1, 1), "")
    assert filled.source.slots(f"confirmed_flush_lsn = '{stream.report['position']}'") == [True]


def test_flush_records_commits_before_the_interval_ends(filled):
    with filled.stream(flush_interval="1h", flush_records=2):
        eventually(filled.is_caught_up)
        filled.source.run("UPDATE t SET v = 0")
        eventually(filled.is_caught_up)


def test_a_stream_picks_up_new_tables_and_repairs_by_itself(filled):
    with filled.stream(source_uri=filled.source.log_uri + "?discover_interval=100ms", **ALL) as run:
        eventually(filled.is_caught_up)
        for change in [
            "CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)",
            "ALTER TABLE t ADD c int DEFAULT 5",
            "ALTER TABLE t ALTER v TYPE bigint USING v + 1",
            "TRUNCATE u",
            "CREATE TABLE w (v int); INSERT INTO w VALUES (1)",
            "UPDATE w SET v = 2; INSERT INTO u VALUES (2)",
        ]:
            filled.source.run(change)
            eventually(lambda: filled.is_caught_up(*(name for (name,) in filled.source.tables())))
        filled.source.run("DROP TABLE u", "DELETE FROM t")
        eventually(filled.is_caught_up)
    assert [each["repairs"] for each in run.report["tables"]] == [2, 1, 0]


def test_metrics_show_lag_retained_log_rows_and_repairs(filled):
    port = free_port()
    with filled.stream(metrics_addr=f":{port}"):
        eventually(lambda: metrics(port).get("table_rows_inserted_total") == 2)
        assert "cannot listen" in filled.fails(2, stream=True, metrics_addr=f":{port}")
        filled.source.run("ALTER TABLE t ADD c int DEFAULT 5")
        eventually(lambda: metrics(port)["table_repairs_total"] == 1)
        eventually(lambda: metrics(port)["stream_lag_bytes"] == 0)
        with filled.dest.session(autocommit=False) as holder:
            holder.execute("LOCK t")
            filled.source.run("DELETE FROM t")
            eventually(lambda: metrics(port)["stream_lag_seconds"] > 2.5)
        eventually(lambda: metrics(port)["stream_lag_seconds"] < 2)
        found = metrics(port)
    assert found["stream_connected"] == 1 and found["stream_retained_bytes"] > 0
    assert (found["table_rows_deleted_total"], found["table_failing"]) == (2, 0)


def test_a_failing_table_stops_no_other_and_is_tried_again(filled):
    filled.source.run("CREATE TABLE u (id int PRIMARY KEY)")
    filled.load(**ALL)
    filled.dest.run("ALTER TABLE t ADD CONSTRAINT small CHECK (v < 10)")
    with filled.stream(**ALL) as stream:
        filled.source.run("UPDATE t SET v = 10; INSERT INTO u VALUES (1)")
        eventually(lambda: filled.is_caught_up("u"))
        filled.dest.run("ALTER TABLE t DROP CONSTRAINT small")
        eventually(filled.is_caught_up)
    assert "It is left behind" in stream.report["stderr"]


def test_others_can_read_a_duckdb_file_between_flushes(capture):
    both = capture("duckdb")
    both.source.run(*TABLE)
    both.load()

    def is_caught_up():
        with contextlib.suppress(duckdb.IOException):
            return both.is_caught_up()

    with both.stream(flush_interval="1s"):
        both.source.run("DELETE FROM t WHERE id = 1")
        eventually(is_caught_up)


def test_a_second_signal_ends_a_stream_that_cannot_commit(filled):
    filled.load()
    stream = filled.start(stream=True)
    with filled.dest.session(autocommit=False) as holder:
        holder.execute("LOCK t IN SHARE MODE")
        filled.source.run("DELETE FROM t WHERE id = 1")
        eventually(filled.waits_for_a_lock)
        stream.send_signal(signal.SIGTERM)
        stream.send_signal(signal.SIGINT)
        assert report_of(finish(stream))["rows_deleted"] == 0
    filled.follows()


def test_a_terminal_gets_a_live_line(filled):
    ours, theirs = pty.openpty()
    command = [BINARY, *filled.arguments(stream=True)]
    with subprocess.Popen(command, stderr=theirs, env={"TERM": "xterm"}) as stream:
        os.close(theirs)
        shown = b""
        while not re.search(rb"following the log: 2 rows read, [\d.]+ s and \d+ kB behind", shown):
            shown += os.read(ours, 4096)
        stream.terminate()
    os.close(ours)
    assert stream.returncode == 0


def test_a_reader_never_sees_balances_that_disagree():
    tally = torture_stream.run(kills=8, seed=1, upheavals=["dropped slot"])
    assert tally.looks > 0 and tally.transactions > 0
