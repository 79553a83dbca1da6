"""ClickHouse as it is deployed: merging engines, replicas, logins, profiles and row policies."""

import contextlib
import signal
import threading

import pytest

import database_servers
from clickhouse_clusters import Cloud, Cluster
from command import Pipe, counts, error_of, finish, floodmark, report_of
from fronts import SILENCE, Front, reply
from servers import SECRET
from stores import Clickhouse
from test_conformance import TABLE
from test_kafka import Feed, merged, row
from topics import Topic


@pytest.fixture
def into(pipe):
    return pipe("sqlite", "clickhouse")


@pytest.fixture
def out_of(pipe):
    return pipe("clickhouse", "sqlite")


def as_user(user, database):
    return database.uri.replace("://", f"://{user}:{SECRET}@")


def unmerged(source, columns, engine, *inserts):
    source.run(f"CREATE TABLE t ({columns}) ENGINE = {engine} ORDER BY id", "SYSTEM STOP MERGES t")
    source.run(*[f"INSERT INTO t VALUES {rows}" for rows in inserts])


REPLACED = ("id Int32, v Int32", "ReplacingMergeTree(v)", "(1, 1), (2, 1)", "(1, 5)")


@pytest.mark.parametrize(
    "table",
    [
        REPLACED,
        (
            "id Int32, v Int32, gone UInt8",
            "ReplacingMergeTree(v, gone)",
            "(1, 5, 0), (2, 1, 0), (3, 1, 0)",
            "(3, 2, 1)",
        ),
        (
            "id Int32, v Int32, sign Int8",
            "CollapsingMergeTree(sign)",
            "(1, 1, 1), (2, 1, 1)",
            "(1, 1, -1), (1, 5, 1)",
        ),
        (
            "id Int32, v Int32, sign Int8",
            "VersionedCollapsingMergeTree(sign, v)",
            "(1, 1, 1), (2, 1, 1)",
            "(1, 1, -1), (1, 5, 1)",
        ),
        ("id Int32, v Int32", "SummingMergeTree", "(1, 1), (2, 1)", "(1, 4)"),
        (
            "id Int32, v SimpleAggregateFunction(max, Int32)",
            "AggregatingMergeTree",
            "(1, 1), (2, 1)",
            "(1, 5)",
        ),
        ("id Int32, v Nullable(Int32)", "CoalescingMergeTree", "(1, 5), (2, 1)", "(1, NULL)"),
    ],
    ids=lambda table: table[1],
)
def test_an_engine_that_merges_rows_gives_the_current_ones(out_of, table):
    unmerged(out_of.source, *table)
    for user in ("writer", "reader"):
        out_of.load(source_uri=as_user(user, out_of.source), strategy="replace")
        assert out_of.dest.rows("t", "id, v") == [(1, 5), (2, 1)]


def with_tables_over_t(source):
    unmerged(source, *REPLACED)
    source.run(
        "CREATE VIEW w AS SELECT * FROM t",
        f"CREATE TABLE m AS t ENGINE = Merge({source.name}, '^t$')",
        f"CREATE TABLE d AS t ENGINE = Distributed(here, {source.name}, t)",
    )


def test_tables_over_such_an_engine_give_the_current_rows(out_of):
    with_tables_over_t(out_of.source)
    remote = "query:SELECT * FROM d SETTINGS prefer_localhost_replica = 0"
    readable = {
        "writer": ["w", "m", "d", remote],
        "reader": ["m", "d", "query:SELECT * FROM t FINAL"],
    }
    for user, tables in readable.items():
        for table in tables:
            uri = as_user(user, out_of.source)
            out_of.load(source_uri=uri, source_table=table, strategy="replace")
            assert out_of.dest.rows("t") == [(1, 5), (2, 1)], (user, table)
    reader = as_user("reader", out_of.source)
    assert "without FINAL" in out_of.refuses(source_uri=reader, source_table="w")
    raw = "query:SELECT * FROM t SETTINGS final = 0"
    assert out_of.load(source_table=raw, strategy="replace")["rows_read"] == 3


def test_a_pattern_loads_no_row_twice(out_of):
    with_tables_over_t(out_of.source)
    out_of.source.run(
        f"CREATE TABLE d2 AS t ENGINE = Distributed(here, {out_of.source.name}, t, rand())",
        f"CREATE TABLE b AS t ENGINE = Buffer({out_of.source.name}, t, 1, 9, 9, 9, 9, 9, 9)",
        "CREATE MATERIALIZED VIEW copy ORDER BY id POPULATE AS SELECT * FROM t",
        "CREATE TABLE other (id Int32) ORDER BY id",
    )
    out_of.load(source_table="*", dest_table="*")
    assert out_of.dest.tables() == [("_floodmark_state",), ("d",), ("other",)]


def test_a_login_over_tls_loads_both_ways(pipe, tmp_path):
    both, tls = pipe("clickhouse", "clickhouse"), database_servers.certificate(tmp_path)
    both.source.run(
        "CREATE TABLE t (id Int32, at DateTime, d Decimal(50, 2), s String, a Array(String)) "
        "ORDER BY id",
        "INSERT INTO t VALUES (1, '2025-03-01 10:00:00', 1.5, 'é', ['/'])",
    )
    with Front(as_user("reader", both.source) + "?secure=true", tls=tls) as front:
        writer = front.uri.replace("reader", "writer").replace(both.source.name, both.dest.name)
        options = {"strategy": "append", "cursor": "at", "source_uri": front.uri, "json": True}

        def run(dest_uri, **environment):
            return floodmark(*both.arguments(dest_uri=dest_uri, **options), env=environment)

        assert "SSL_CERT_FILE" in error_of(run(writer), 1)
        wrong = error_of(run(writer.replace("-secret", "-wrong"), SSL_CERT_FILE=tls[0]), 1)
        assert "cannot connect to the destination" in wrong and "CANARY" not in wrong
        read_only = writer.replace("writer", "reader")
        assert "read-only" in error_of(run(read_only, SSL_CERT_FILE=tls[0]), 2)
        for inserted in (1, 0):
            assert counts(report_of(run(writer, SSL_CERT_FILE=tls[0])))[0] == inserted
    assert both.dest.rows("t", "id, at, d, s") == both.source.rows("t", "id, at, d, s")


def test_a_profile_cannot_cut_a_read_short_or_change_a_value(out_of):
    out_of.source.run(
        "CREATE TABLE t (id Int32, a Array(Float64)) ORDER BY id",
        "INSERT INTO t VALUES (1, [nan]), (2, [])",
    )
    assert out_of.load(source_uri=as_user("capped", out_of.source))["rows_read"] == 2
    assert "limit or offset fixed" in out_of.refuses(
        source_uri=as_user("capped_reader", out_of.source)
    )
    reader = {"source_uri": as_user("reader", out_of.source), "dest_table": "u"}
    assert "quote_denormals" in out_of.fails(2, **reader)
    assert 'alias "id"' in out_of.fails(2, select="id + 1 AS id", where="id > 1", **reader)


@pytest.fixture
def tenants(server):
    """The database in which the user tenant sees only some rows."""
    made = Clickhouse(server("clickhouse"))
    made.run(f"RENAME DATABASE {made.name} TO tenants")
    made.uri, made.name = made.uri.replace(made.name, "tenants"), "tenants"
    made.run(
        "CREATE TABLE t (id Int32) ORDER BY id",
        "INSERT INTO t VALUES (1), (2)",
        "CREATE TABLE hidden ORDER BY id AS SELECT * FROM t",
        "CREATE VIEW w AS SELECT * FROM t",
        "CREATE TABLE m AS t ENGINE = Merge(tenants, '^t$')",
    )
    yield made
    made.close()


def test_rows_that_a_policy_hides_are_not_taken_for_deleted(tenants, database):
    both = Pipe(tenants, database("sqlite"))
    for table in ("t", "hidden", "w", "m"):
        options = {"source_table": table, "dest_table": table, "strategy": "cdc", "key": "id"}
        both.load(**options)
        assert "row policy" in both.fails(source_uri=as_user("tenant", tenants), **options)
        assert both.dest.rows(table) == [(1,), (2,)]
    vouched = both.load(source_uri=as_user("tenant", tenants), source_is_complete=True, **options)
    assert counts(vouched) == (0, 0, 1)


def test_a_policy_on_the_destination_is_refused(tenants, database):
    both = Pipe(database("sqlite"), tenants)
    both.source.run("CREATE TABLE t (id INTEGER PRIMARY KEY)", "INSERT INTO t VALUES (2)")
    assert "row policy" in both.refuses(dest_uri=as_user("tenant", tenants), strategy="merge")


def test_a_block_like_an_earlier_one_is_not_dropped(into):
    into.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1)")
    into.dest.run(
        "CREATE TABLE t (id Int64, v String, ts Int64) ORDER BY id "
        "SETTINGS non_replicated_deduplication_window = 100"
    )
    for _ in range(2):
        into.load(strategy="replace")
        into.load(strategy="append")
        into.load(strategy="append")
        assert into.dest.rows("t") == [(1, "a", 1)] * 3


def test_masked_values_do_not_stay_in_a_materialized_view(into):
    into.source.run(TABLE, "INSERT INTO t VALUES (1, 'plain', 1)")
    into.load(strategy="merge")
    into.dest.run("CREATE MATERIALIZED VIEW m ORDER BY () POPULATE AS SELECT v FROM t")
    masked = {"strategy": "merge", "mask": "v:hash", "full_refresh": True}
    assert "materialized view" in into.refuses(**masked)
    into.dest.run("DROP VIEW m SYNC")
    into.load(**masked)
    assert into.dest.rows("t", "v") != [("plain",)]
    assert into.dest.tables() == [("_floodmark_state",), ("t",)]


@pytest.fixture(params=["cloud", "replicated database", "replicated table"])
def cluster(request, into):
    """Gives the hook. The pipe loads through it."""
    if request.param == "replicated table":
        into.dest.run(
            "CREATE TABLE t (id Int64, v Nullable(String), ts Nullable(Int64)) "
            "PARTITION BY id % 3 ORDER BY id"
        )
    engine = "Replicated" if request.param == "replicated database" else "Atomic"
    hook = Cloud() if request.param == "cloud" else Cluster(engine)
    with Front(into.dest.uri, hook) as front:
        into.dest.uri = front.uri
        into.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', NULL)")
        yield hook


def test_every_strategy_continues_on_any_replica(into, cluster):
    def load(replica, **options):
        cluster.pick = lambda connection: replica or "ab"[connection % 2]
        found = counts(into.load(**options))
        assert into.dest.rows("t") == into.source.rows("t")
        return found

    assert load("a", strategy="merge", cursor="ts") == (2, 0, 0)
    into.source.run("UPDATE t SET v = 'new', ts = 3 WHERE id = 2")
    assert load("b", strategy="merge", cursor="ts") == (0, 1, 0)
    into.source.run("INSERT INTO t VALUES (3, 'c', 4)")
    assert load("a", strategy="append", cursor="ts") == (1, 0, 0)
    assert into.load(strategy="append", cursor="ts")["rows_read"] == 1
    into.source.run("DELETE FROM t WHERE id = 1", "UPDATE t SET ts = NULL WHERE id = 2")
    assert load(None, strategy="cdc") == (0, 1, 1)
    assert load(None, strategy="delete+insert", cursor="ts", full_refresh=True)[0] == 2
    into.source.run("DELETE FROM t WHERE id = 3", "INSERT INTO t VALUES (4, 'd', 5)")
    assert load(None, strategy="replace") == (2, 0, 2)
    # Another replica could not evaluate a subquery on this one's staging tables.
    mutations = [sql for sql in cluster.statements if " DELETE WHERE " in sql]
    assert mutations and not any("SELECT" in sql for sql in mutations)
    assert len(into.dest.tables()) == 2


@pytest.mark.parametrize("cluster", ["cloud"], indirect=True)
def test_runs_through_two_replicas_take_turns(into, cluster):
    reached, go_on = threading.Event(), threading.Event()
    rewrite = cluster.rewrite

    def pause_once(sql, *rest):
        if "FORMAT ArrowStream" in sql and not reached.is_set():
            reached.set()
            go_on.wait(60)
        return rewrite(sql, *rest)

    cluster.rewrite, cluster.pick = pause_once, lambda _: "a"
    options = {"strategy": "append", "cursor": "ts"}
    first = into.start(**options)
    assert reached.wait(60)
    direct = f"clickhouse://{into.dest.server.address}/{into.dest.name}"
    with Front(direct, Cloud(lambda _: "b")) as other:
        busy = finish(into.start(dest_uri=other.uri, lock_timeout="1s", **options))
    go_on.set()
    assert counts(report_of(finish(first))) == (2, 0, 0)
    assert "another run" in error_of(busy, 1)


@pytest.mark.parametrize("cluster", ["replicated database", "replicated table"], indirect=True)
def test_a_load_that_was_killed_on_one_replica_is_finished_once(into, cluster):
    options = {"strategy": "merge", "cursor": "ts"}
    cluster.pick = lambda _: "a"
    into.load(**options)
    into.source.run("UPDATE t SET v = 'new', ts = 3")
    rewrite = cluster.rewrite

    def kill_after_the_delete(sql, *rest):
        if '."t" ("id", "v", "ts") SELECT' not in sql:
            return rewrite(sql, *rest)
        run.kill()
        return "SELECT 1"

    cluster.rewrite = kill_after_the_delete
    run = into.start(**options)
    assert finish(run).returncode == -signal.SIGKILL
    cluster.rewrite, cluster.pick = rewrite, lambda _: "b"
    if cluster.database_engine == "Atomic":
        run = into.start(**options)
        assert "staged on the replica a" in run.stderr.readline()
        cluster.pick = lambda _: "a"
        report_of(finish(run))
    into.load(**options)
    assert into.dest.rows("t") == into.source.rows("t") and into.mark() == 3


def test_a_replicated_table_continues_from_the_state_of_format_1(into):
    into.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2)")
    options = {"strategy": "append", "cursor": "ts"}
    into.load(**options)
    with Front(into.dest.uri, Cluster("Replicated")) as front:
        for ts in (3, 4):
            into.source.run(f"INSERT INTO t VALUES ({ts}, 'c', {ts})")
            report = into.load(dest_uri=front.uri, **options)
            assert report["rows_read"] == 2 and counts(report) == (1, 0, 0)


def test_a_replica_that_is_behind_is_awaited(pipe):
    both, cluster = pipe("clickhouse", "clickhouse"), Cluster()
    for side in (both.source, both.dest):
        side.run("CREATE TABLE t (id Int32) ORDER BY id")
    both.source.run("INSERT INTO t VALUES (2)")
    options = {"strategy": "append", "cursor": "id"}
    behind = {"inserts_in_queue": 1, "inserts_oldest_time": 1}
    caught_up, rewrite = dict(cluster.status), cluster.rewrite

    def fetch_the_part_at_the_third_look(sql, *rest):
        if sum("log_pointer" in each for each in cluster.statements) == 3 and "log_pointer" in sql:
            both.source.run("INSERT INTO t VALUES (1)")
            cluster.status = caught_up
        return rewrite(sql, *rest)

    with Front(both.source.uri, cluster) as front:
        dest_uri = front.uri.replace(both.source.name, both.dest.name)
        for lag in (behind, {"log_pointer": 7}):
            cluster.status = caught_up | lag
            assert "is behind" in both.fails(dest_uri=dest_uri, lock_timeout="0s", **options)
        cluster.statements.clear()
        cluster.status, cluster.rewrite = caught_up | behind, fetch_the_part_at_the_third_look
        both.load(source_uri=front.uri, **options)
    assert both.dest.rows("t") == [(1,), (2,)]


@pytest.fixture
def cut_off(out_of):
    """Makes a table of the source a replica, which has no Keeper. As such it cannot be dropped."""

    def attach(table, form):
        out_of.source.run(f"DETACH TABLE {table} SYNC", f"ATTACH TABLE {table} AS {form}")

    with contextlib.ExitStack() as undo:

        def convert(table):
            attach(table, "REPLICATED")
            undo.callback(attach, table, "NOT REPLICATED")

        yield convert


def test_a_replica_that_is_cut_off_decides_no_mark_and_no_delete(out_of, cut_off):
    unmerged(out_of.source, *REPLACED)
    cut_off("t")
    cursor = {"strategy": "merge", "key": "id", "cursor": "v"}
    assert "cut off from Keeper" in out_of.refuses(**cursor)
    assert "system.replicas" in out_of.refuses(
        source_uri=as_user("reader", out_of.source), **cursor
    )
    assert "cut off from Keeper" in out_of.fails(strategy="cdc", key="id")
    out_of.load(lookback=0, **cursor)
    assert out_of.dest.rows("t") == [(1, 5), (2, 1)]
    out_of.source.run(
        "CREATE TABLE empty (id Int32) ORDER BY id",
        "CREATE VIEW w AS SELECT * FROM empty",
    )
    cut_off("empty")
    view = {"source_table": "w", "dest_table": "w", "strategy": "cdc", "key": "id"}
    assert "cut off from Keeper" in out_of.fails(**view)


@contextlib.contextmanager
def slow_insert(source, row):
    """The insert runs until the block is left, since the web server that it reads is waiting."""
    asked, go_on = threading.Event(), threading.Event()

    def answer_late(request):
        if request.method == "GET":
            asked.set()
            go_on.wait(60)
        return reply(200, f"{row}\n", Connection="close")

    with Front("http://127.0.0.1:0", answer_late) as site:
        sql = f"INSERT INTO t SELECT * FROM url('{site.uri}', TSV, 'id Int32')"
        insert = threading.Thread(target=source.run, args=(sql,))
        insert.start()
        try:
            assert asked.wait(60)
            yield
        finally:
            go_on.set()
            insert.join()


def test_the_rows_of_a_slow_insert_arrive(out_of):
    out_of.source.run("CREATE TABLE t (id Int32 DEFAULT 0) ORDER BY id", "INSERT INTO t VALUES (1)")
    options = {"strategy": "append", "cursor": "id"}
    out_of.load(**options)
    with slow_insert(out_of.source, 2):
        out_of.source.run("INSERT INTO t VALUES (3)")
        out_of.load(**options)
    out_of.load(**options)
    assert out_of.dest.rows("t") == [(1,), (2,), (3,)]
    reader = as_user("reader", out_of.source)
    assert "system.processes" in out_of.refuses(source_uri=reader, **options)


def test_rows_from_other_servers_need_a_lookback(out_of):
    with_tables_over_t(out_of.source)
    remote = "query:SELECT * FROM d SETTINGS prefer_localhost_replica = 0"
    assert "other servers" in out_of.refuses(source_table=remote, strategy="append", cursor="v")


def test_a_long_statement_is_not_cut_off(out_of):
    slow = "query:SELECT sum(sleepEachRow(0.5)) AS n FROM numbers(5)"
    reader = as_user("reader", out_of.source)
    report = out_of.load(source_uri=reader, source_table=slow, stall_timeout="1s")
    assert report["rows_read"] == 1 and "Retry" not in report["stderr"]


def test_the_retry_ends_its_own_half_open_lock(into):
    into.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1)")
    stalled = []

    def lose_the_first_attempt(request):
        request.stays_open = not stalled and b"sleepEachRow" in request.body
        if b"FORMAT ArrowStream" in request.body and not stalled:
            stalled.append(request)
            return SILENCE
        return None

    with Front(into.dest.uri, lose_the_first_attempt) as front:
        report = into.load(dest_uri=front.uri, stall_timeout="1s", lock_timeout="10s")
    assert "--stall-timeout" in report["stderr"] and into.dest.rows("t") == [(1, "a", 1)]


@pytest.mark.long
def test_a_tombstone_from_kafka_deletes_its_row(database, server):
    feed = Feed(Topic(server("kafka")), database("clickhouse"))
    for number in (1, 2, 3):
        feed.source.send(row(number, "a"), key=str(number))
    feed.source.send(None, key="3")
    assert merged(feed) == [(1, "a"), (2, "a")]
    feed.source.send(None, key="1")
    feed.source.send(None, row(2, "again"), key="2")
    assert merged(feed) == [(2, "again")] and counts(feed.report) == (0, 1, 1)
