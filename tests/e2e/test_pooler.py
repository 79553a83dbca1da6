"""Through PgBouncer in transaction mode, loads work and the pool's other clients notice nothing."""

import contextlib
import os
import threading

import psycopg
import pytest

import postgres_servers
from command import counts, floodmark, report_of
from model import STRATEGIES

POOL_SIZE = 6
ORDERS = (
    "CREATE TABLE orders (id serial PRIMARY KEY, amount numeric(9, 2), "
    "updated_at timestamptz NOT NULL DEFAULT now())"
)
LEFTOVERS = """SELECT (SELECT array_agg(name) FROM pg_settings WHERE source = 'session'
  AND name NOT IN ('application_name', 'client_encoding')),
 current_setting('application_name') LIKE 'floodmark %',
 (SELECT count(*) FROM pg_prepared_statements WHERE name LIKE 'floodmark%'),
 (SELECT count(*) FROM pg_class WHERE relnamespace = pg_my_temp_schema()),
 (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())"""


@pytest.fixture(scope="module")
def pooled():
    """Gives a URI as it is through the pooler."""
    direct = os.environ["TEST_POSTGRES_URI"]
    with postgres_servers.pooler(direct, POOL_SIZE) as uri:
        ports = [each.rpartition(":")[2] for each in (direct, uri)]
        yield lambda database: database.uri.replace(*ports)


def connect(uri, **options):
    return psycopg.connect(uri, prepare_threshold=None, **options)


def assert_pool_is_clean(uri):
    """Open transactions hold every connection of the pool at once."""
    with contextlib.ExitStack() as held:
        for _ in range(POOL_SIZE):
            session = held.enter_context(connect(uri))
            assert session.execute(LEFTOVERS).fetchone() == (None, False, 0, 0, 0)


def test_the_readmes_merge_runs_through_a_pooler_while_an_application_writes(pipe, pooled):
    both = pipe("postgres", "postgres")
    both.source.run(ORDERS)
    both.dest.run("CREATE TABLE audit (n int)")
    stop, failures, writes = threading.Event(), [], []

    def application():
        try:
            with connect(pooled(both.source)) as shop, connect(pooled(both.dest)) as warehouse:
                while not stop.wait(0.005):
                    shop.execute("INSERT INTO orders (amount) VALUES (1)")
                    shop.execute(
                        "UPDATE orders SET amount = amount + 1, updated_at = now() WHERE id = 1"
                    )
                    warehouse.execute("INSERT INTO audit VALUES (1)")
                    writes.append((shop.commit(), warehouse.commit()))
        except psycopg.Error as error:
            failures.append(error)

    options = {
        "source_uri": pooled(both.source),
        "source_table": "public.orders",
        "dest_uri": pooled(both.dest),
        "dest_table": "raw.orders",
    }
    writer = threading.Thread(target=application)
    writer.start()
    try:
        reports = [both.load(**options, strategy="merge", cursor="updated_at") for _ in range(5)]
    finally:
        stop.set()
        writer.join()
    reports.append(both.load(**options, strategy="merge", cursor="updated_at"))
    assert not failures and [report["stderr"] for report in reports] == [""] * 6
    assert both.dest.rows("raw.orders") == both.source.rows("orders")
    assert sum(report["rows_inserted"] for report in reports) == len(writes) > 5


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_each_strategy_leaves_nothing_on_a_pooled_connection(pipe, pooled, strategy):
    both = pipe("postgres", "postgres")
    both.source.run(ORDERS, "INSERT INTO orders (amount) VALUES (1), (2)")
    ends = {
        "source_uri": pooled(both.source),
        "source_table": "orders",
        "dest_uri": pooled(both.dest),
    }
    cursor = None if strategy in ("replace", "scd2", "cdc") else "updated_at"
    both.load(**ends, strategy=strategy, cursor=cursor)
    both.source.run("INSERT INTO orders (amount) VALUES (3)")
    assert both.load(**ends, strategy=strategy, cursor=cursor)["stderr"] == ""
    assert both.dest.rows("t", "id, amount") == both.source.rows("orders", "id, amount")
    for end in (both.source, both.dest):
        assert_pool_is_clean(pooled(end))


def test_every_command_leaves_nothing_on_a_pooled_connection(pipe, pooled, tmp_path):
    both = pipe("postgres", "postgres")
    both.source.run(
        ORDERS, "INSERT INTO orders (amount) VALUES (1)", "CREATE TABLE b AS TABLE orders"
    )
    source, dest = ["--source-uri", pooled(both.source)], ["--dest-uri", pooled(both.dest)]
    file = tmp_path / "shop.yaml"
    assert floodmark("discover", *source, "--yaml", file).returncode == 0
    for command in [["run", "--jobs", "2"], ["run", "--dry-run"], ["verify"]]:
        assert report_of(floodmark(*command, file, *source, *dest, "--json"))["failed"] == 0
    assert len(report_of(floodmark("history", *dest, "--json"))["runs"]) == 2
    for end in (both.source, both.dest):
        assert_pool_is_clean(pooled(end))


def test_a_driver_leaves_nothing_of_ours_on_a_pooled_connection(pipe, pooled):
    both = pipe("adbc", "adbc")
    both.source.run(ORDERS, "INSERT INTO orders (amount) VALUES (1)")
    ends = {
        "source_uri": pooled(both.source),
        "source_table": "orders",
        "dest_uri": pooled(both.dest),
    }
    assert [
        counts(both.load(**ends, strategy="merge", cursor="updated_at"))[0] for _ in range(2)
    ] == [1, 0]
    for end in (both.source, both.dest):
        end.uri = end.direct_uri
        assert_pool_is_clean(pooled(end))


def test_verify_needs_only_one_connection_of_a_pool_that_serves_both_sides(pipe):
    both = pipe("postgres", "postgres")
    both.source.run("CREATE TABLE t AS SELECT 1 AS id", "CREATE TABLE copy AS TABLE t")
    direct = os.environ["TEST_POSTGRES_URI"]
    with postgres_servers.pooler(direct, 1) as pool:
        uri = both.source.uri.replace(*(each.rpartition(":")[2] for each in (direct, pool)))
        report = both.verify(source_uri=uri, dest_uri=uri, dest_table="copy", stall_timeout="10s")
    assert report["destination_rows"] == 1
