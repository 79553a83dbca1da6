"""Runs that catch up with PostgreSQL's log."""

import subprocess
from dataclasses import replace

from backlog import Backlog, debezium
from changes import load_once
from databases import (
    POSTGRES_COLUMNS,
    Postgres,
    duckdb,
    expect_equal,
    expect_same_rows,
    logged_database,
)
from results import report
from setting import Setting
from timing import FLOODMARK, Job, run_in_turn

PUBLICATION = "peers"


class PostgresBacklog(Backlog):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting.rows)
        self.source, self.script, self.end = setting.source, setting.folder / "changes.sql", ""

    def mark(self) -> None:
        self.source.sql(
            f"INSERT INTO orders (id, updated_at) VALUES ({self.marker}, now()) "
            "ON CONFLICT (id) DO UPDATE SET updated_at = now()"
        )
        self.end = self.source.sql("SELECT pg_current_wal_lsn()")

    def write(self) -> None:
        self.script.write_text("\n".join(["SET synchronous_commit = off;", *self.statements()]))
        subprocess.run([*self.source.psql(), "-f", self.script], check=True)
        self.marker -= 1
        self.mark()
        self.source.sql("VACUUM ANALYZE orders", "CHECKPOINT")


def receiver(backlog: PostgresBacklog) -> Job:
    backlog.source.sql("SELECT pg_create_logical_replication_slot('receiver', 'pgoutput')")
    options = ["proto_version=1", f"publication_names={PUBLICATION}", "binary=true"]
    command = ["pg_recvlogical", "--dbname", backlog.source.uri, "--slot=receiver", "--start"]
    command += ["--file=/dev/null", "--fsync-interval=0", *(f"-o{each}" for each in options)]
    job = Job("pg_recvlogical to /dev/null", command)
    job.prepare = lambda: setattr(job, "command", [*command, f"--endpos={backlog.end}"])
    return job


def subscription(backlog: PostgresBacklog, copy: Postgres) -> Job:
    def until(condition: str) -> str:
        wait = "LOOP PERFORM pg_sleep(0.02); COMMIT; END LOOP"
        return f"DO $$ BEGIN WHILE NOT EXISTS ({condition}) {wait}; END $$"

    pause = "ALTER SUBSCRIPTION peer DISABLE"
    copy.sql(
        f"CREATE TABLE orders ({POSTGRES_COLUMNS}, PRIMARY KEY (id))",
        f"CREATE SUBSCRIPTION peer CONNECTION '{backlog.source.uri}' "
        f"PUBLICATION {PUBLICATION} WITH (binary)",
        "SET statement_timeout = '10min'",
        until("SELECT FROM pg_subscription_rel WHERE srsubstate IN ('s', 'r')"),
        pause,
        "VACUUM ANALYZE",
    )
    job = Job(
        "PostgreSQL's subscription",
        ["psql"],
        check=lambda: expect_equal(copy.digest(), backlog.source.digest()),
    )

    def prepare() -> None:
        arrival = until(f"SELECT FROM orders WHERE id = {backlog.marker}")
        job.command = copy.psql(
            "SET statement_timeout = '10min'", "ALTER SUBSCRIPTION peer ENABLE", arrival, pause
        )
        copy.settle()

    job.prepare = prepare
    return job


def mixed_changes(setting: Setting) -> None:
    copy, subscriber, lake = Postgres("copy"), Postgres("by_hand"), setting.folder / "log.duckdb"
    with logged_database() as source:
        source.make_orders(setting.rows)
        source.sql(f"CREATE PUBLICATION {PUBLICATION} FOR TABLE orders")
        setting = replace(setting, source=source)
        backlog = PostgresBacklog(setting)
        ingest = [FLOODMARK, "ingest", "--source-uri", source.log_uri, "--source-table", "orders"]
        ours = [
            Job(
                "floodmark to PostgreSQL",
                [*ingest, "--dest-uri", copy.uri],
                copy.settle,
                lambda: expect_equal(copy.digest(), source.digest()),
            ),
            Job(
                "floodmark to DuckDB",
                [*ingest, "--dest-uri", f"duckdb:///{lake}"],
                check=lambda: expect_same_rows(lake, "orders", setting.exported()),
            ),
        ]
        peers = debezium(setting, backlog, source.uri, PUBLICATION)
        jobs = [receiver(backlog), *map(load_once, ours), subscription(backlog, subscriber), *peers]
        copy.sql("VACUUM ANALYZE")
        try:
            run_in_turn(jobs, min(setting.rounds, 3), backlog.write)
        finally:
            subscriber.sql("DROP SUBSCRIPTION peer")
    report(f"Catching up on {setting.rows // 2:,} changes", jobs)


def one_transaction(setting: Setting) -> None:
    copy, lake, rows = Postgres("copy"), setting.folder / "huge.duckdb", 5 * setting.rows
    totals = "SELECT count(*), sum(id), sum(length(note)) FROM t"
    with logged_database() as source:
        source.sql("CREATE TABLE t (id bigint PRIMARY KEY, note text)")
        ingest = [
            FLOODMARK,
            "ingest",
            "--source-uri",
            source.log_uri,
            "--source-table",
            "t",
            "--dest-uri",
        ]
        jobs = [
            load_once(
                Job(
                    "To PostgreSQL",
                    [*ingest, copy.uri],
                    check=lambda: expect_equal(copy.sql(totals), source.sql(totals)),
                )
            ),
            load_once(
                Job(
                    "To DuckDB",
                    [*ingest, f"duckdb:///{lake}"],
                    check=lambda: expect_equal(duckdb(lake, totals), source.sql(totals)),
                )
            ),
        ]
        source.sql(f"INSERT INTO t SELECT i, md5(i::text) FROM generate_series(1, {rows}) i")
        run_in_turn(jobs, 1)
    report(f"One transaction of {rows:,} rows", jobs)
