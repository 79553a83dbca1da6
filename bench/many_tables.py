"""Runs of a whole database in which nothing is new."""

import subprocess

from changes import MERGE, load_once, omniload_with_nothing_new
from databases import Postgres, duckdb, expect_equal, logged_database
from results import report
from setting import Setting
from timing import FLOODMARK, Job, run_in_turn

TABLES = [f"t{i}" for i in range(200)]
ROWS = 1000


def total(schema: str) -> str:
    tables = " UNION ALL ".join(f"SELECT id, note FROM {schema}.{name}" for name in TABLES)
    return f"SELECT count(*), sum(id), sum(length(note)) FROM ({tables}) t"


def fill(source: Postgres) -> Postgres:
    source.make_orders(ROWS)
    for name in TABLES:
        source.sql(
            f"CREATE TABLE {name} (LIKE orders INCLUDING ALL); INSERT INTO {name} TABLE orders"
        )
    source.sql("DROP TABLE orders", "VACUUM ANALYZE")
    return source


def nothing_new(setting: Setting) -> None:
    source, copy, lake = fill(Postgres("many")), Postgres("by_hand"), setting.folder / "many.duckdb"
    wanted = source.sql(total("public"))
    file = str(setting.folder / "many.yaml")
    subprocess.run(
        [FLOODMARK, "discover", "--source-uri", source.uri, "--yaml", file],
        check=True,
        capture_output=True,
    )
    by_cursor = [
        FLOODMARK,
        "ingest",
        "--source-uri",
        source.uri,
        "--source-table",
        "public.*",
        "--dest-table",
        "raw.*",
        *MERGE,
    ]
    jobs = [
        Job(
            "200 tables, merge by cursor",
            [*by_cursor, "--dest-uri", copy.uri],
            check=lambda: expect_equal(copy.sql(total("raw")), wanted),
        ),
        Job(
            "200 tables, cdc, as discover wrote",
            [FLOODMARK, "run", file, "--source-uri", source.uri, "--dest-uri", copy.uri],
            check=lambda: expect_equal(copy.sql(total("public")), wanted),
        ),
        Job(
            "200 tables, merge by cursor, to DuckDB",
            [*by_cursor, "--dest-uri", f"duckdb:///{lake}"],
            check=lambda: expect_equal(duckdb(lake, total("raw")), wanted),
        ),
    ]
    jobs = omniload_with_nothing_new(setting, Postgres("copy"), [load_once(job) for job in jobs])
    copy.sql("VACUUM ANALYZE")
    run_in_turn(jobs, setting.rounds)
    report(f"Nothing new, from PostgreSQL, {ROWS:,} rows a table", jobs)


def nothing_new_by_log(setting: Setting) -> None:
    copy, lake = Postgres("by_hand"), setting.folder / "logged.duckdb"
    with logged_database() as source:
        wanted = fill(source).sql(total("public"))
        ingest = [FLOODMARK, "ingest", "--source-uri", source.log_uri, "--dest-uri"]
        one = ["--source-table", "t0", "--dest-table", "one"]
        for name, uri, ask in (
            ("PostgreSQL", copy.uri, copy.sql),
            ("DuckDB", f"duckdb:///{lake}", lambda sql: duckdb(lake, sql)),
        ):
            jobs = [Job("One table", [*ingest, uri, *one]), Job("200 tables", [*ingest, uri])]
            # The log moves on, so that each run has a new position to store.
            run_in_turn(
                [load_once(job) for job in jobs],
                setting.rounds,
                lambda: source.sql("CREATE TEMP TABLE elsewhere ()"),
            )
            expect_equal(ask(total("public")), wanted)
            report(f"Nothing new, by log, to {name}", jobs)
