"""First loads from MySQL and MongoDB, of a quarter of the table, since the peers take minutes."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from databases import COLUMNS, Postgres, duckdb, expect_equal, expect_same_rows, output, servers
from results import report
from setting import Setting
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


def mysql(whole: Setting) -> None:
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
