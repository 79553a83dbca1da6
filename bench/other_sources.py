"""First loads with MySQL and MongoDB, of a quarter of the table, since the peers take minutes."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from databases import (
    COLUMNS,
    Postgres,
    duckdb,
    expect_equal,
    expect_same_rows,
    mysql,
    output,
    servers,
)
from results import report
from setting import Setting, piped
from timing import FLOODMARK, Job, run_in_turn


@contextlib.contextmanager
def filled(whole: Setting, system: str) -> Iterator[tuple[Setting, str]]:
    """A setting whose PostgreSQL holds the rows to check against, and the URI of their copy."""
    setting = replace(whole, rows=whole.rows // 4, source=Postgres("quarter"))
    setting.source.make_orders(setting.rows)
    # MongoDB's times end at the millisecond.
    setting.source.sql("UPDATE orders SET updated_at = date_trunc('milliseconds', updated_at)")
    with servers(system) as [uri]:
        output(*setting.ingest(uri, "--dest-table", "shop.orders"))
        yield setting, uri + "/shop"


def ingest(source: str, destination: str) -> list[str]:
    ends = ["--source-uri", source, "--source-table", "orders", "--dest-uri", destination]
    return [FLOODMARK, "ingest", *ends]


def from_mysql(whole: Setting) -> None:
    with filled(whole, "mysql") as (setting, uri):
        lake = setting.folder / "lake.duckdb"
        as_loaded = (
            "(SELECT * REPLACE (paid::BOOLEAN AS paid, "
            "updated_at AT TIME ZONE 'UTC' AS updated_at, "
            "ref::UUID AS ref, attrs::JSON AS attrs) FROM orders)"
        )
        ours = Job(
            "floodmark",
            ingest(uri, f"duckdb:///{lake}"),
            lambda: lake.unlink(missing_ok=True),
            lambda: expect_same_rows(lake, as_loaded, setting.exported()),
        )
        peers = setting.peer_jobs(
            "duckdb",
            str(lake),
            ours.prepare,
            lambda query: duckdb(lake, query + "peer.orders"),
            uri,
        )
        run_in_turn([ours, *peers], setting.rounds)
        report(f"MySQL to DuckDB, {setting.rows:,} rows", [ours, *peers])


def into_mysql(whole: Setting) -> None:
    with filled(whole, "mysql") as (setting, uri):
        output(*mysql(uri, "CREATE TABLE model LIKE orders"))
        totals = (
            "SELECT concat_ws(' ', count(*), sum(id), sum(amount), sum(length(note)), count(ref), "
            "max(order_date), sum(CASE WHEN paid THEN 1 END)) FROM orders"
        )
        ours = Job(
            "floodmark",
            setting.ingest(uri),
            lambda: output(*mysql(uri, "DROP TABLE orders")),
            lambda: expect_equal(output(*mysql(uri, totals)), setting.source.sql(totals)),
        )
        columns = COLUMNS.replace("paid", "paid::int").replace("_at", "_at::timestamp")
        load = mysql(
            uri,
            "SET time_zone = '+00:00'",
            "CREATE TABLE orders LIKE model",
            "LOAD DATA LOCAL INFILE '/dev/stdin' INTO TABLE orders",
        )
        pipe = piped(
            setting.source.psql(f"COPY (SELECT {columns} FROM orders) TO STDOUT"),
            [*load, "--local-infile"],
        )
        jobs = [Job("COPY piped to LOAD DATA", pipe, ours.prepare, ours.check), ours]
        run_in_turn(jobs, setting.rounds)
        report(f"PostgreSQL to MySQL, {setting.rows:,} rows", jobs)


def mongodb(whole: Setting) -> None:
    with filled(whole, "mongodb") as (setting, uri):
        copy = Postgres("copy")
        as_loaded = COLUMNS.replace("order_date", "order_date::date").replace(
            "attrs", "attrs::jsonb"
        )
        ours = Job(
            "floodmark",
            ingest(uri, copy.uri),
            lambda: copy.drop("orders"),
            lambda: expect_equal(copy.digest(columns=as_loaded), setting.source.digest()),
        )
        peers = setting.peer_jobs(
            "postgres",
            copy.uri,
            lambda: copy.sql("DROP SCHEMA IF EXISTS peer CASCADE", "CHECKPOINT"),
            lambda query: copy.sql(query + "peer.orders"),
            uri,
        )
        run_in_turn([ours, *peers], setting.rounds)
        report(f"MongoDB to PostgreSQL, {setting.rows:,} rows", [ours, *peers])
