"""First loads of the whole table."""

from dataclasses import replace

from databases import (
    POSTGRES_COLUMNS,
    Postgres,
    duckdb,
    expect_equal,
    expect_same_rows,
)
from results import report
from setting import Setting, piped
from timing import Job, run_in_turn


def into_postgres(setting: Setting, copy: Postgres, name: str = "floodmark") -> Job:
    return Job(
        name,
        setting.ingest(copy.uri),
        lambda: copy.drop("orders"),
        lambda: expect_equal(copy.digest(), setting.source.digest()),
    )


def into_duckdb(setting: Setting, name: str = "floodmark") -> Job:
    lake = setting.folder / "lake.duckdb"
    return Job(
        name,
        setting.ingest(f"duckdb:///{lake}", "--dest-table", "orders"),
        lambda: lake.unlink(missing_ok=True),
        lambda: expect_same_rows(lake, "orders", setting.exported()),
    )


def postgres(setting: Setting) -> None:
    copy = Postgres("copy")
    ours = into_postgres(setting, copy)
    pipe = piped(
        setting.source.psql("COPY orders TO STDOUT (FORMAT binary)"),
        copy.psql(
            f"CREATE TABLE orders ({POSTGRES_COLUMNS})",
            "COPY orders FROM STDIN (FORMAT binary)",
            "ALTER TABLE orders ADD PRIMARY KEY (id)",
        ),
    )
    jobs = [
        Job("Binary COPY from psql to psql, then the key", pipe, ours.prepare, ours.check),
        ours,
        *setting.peer_jobs(
            "postgres",
            copy.uri,
            lambda: copy.sql("DROP SCHEMA IF EXISTS peer CASCADE", "CHECKPOINT"),
            lambda query: copy.sql(query + "peer.orders"),
        ),
    ]
    run_in_turn(jobs, setting.rounds)
    report("PostgreSQL to PostgreSQL", jobs)


def duck(setting: Setting) -> None:
    lake = setting.folder / "lake.duckdb"
    ours = into_duckdb(setting)
    peers = setting.peer_jobs(
        "duckdb", str(lake), ours.prepare, lambda query: duckdb(lake, query + "peer.orders")
    )
    jobs = [*peers[:1], ours, *peers[1:]]
    run_in_turn(jobs, setting.rounds)
    report("PostgreSQL to DuckDB", jobs)


def arrays(setting: Setting) -> None:
    setting = replace(setting, source=Postgres("arrays"))
    setting.source.make_orders(setting.rows, "arrays.sql")
    lake = setting.folder / "lake.duckdb"
    question = (
        "SELECT tag, count(*), sum(items[1]), max(weights[2]) FROM (SELECT unnest(tags) AS tag, * "
        "FROM orders) AS tagged GROUP BY tag ORDER BY tag"
    )
    ours = into_duckdb(setting)
    ours.check = lambda: expect_equal(duckdb(lake, question), setting.source.sql(question))
    peers = setting.peer_jobs(
        "duckdb", str(lake), ours.prepare, lambda query: duckdb(lake, query + "peer.orders")
    )
    jobs = [*(job for job in peers if "extension" in job.name), ours]
    run_in_turn(jobs, setting.rounds)
    report("PostgreSQL's arrays to DuckDB", jobs)
