"""Runs that catch up with PostgreSQL's log."""

import itertools
import random
import subprocess
from dataclasses import replace

from changes import load_once
from databases import (
    COLUMNS,
    POSTGRES_COLUMNS,
    Postgres,
    duckdb,
    expect_equal,
    expect_same_rows,
    logged_database,
)
from peers import DEBEZIUM
from setting import Setting
from timing import FLOODMARK, Job, report, run_in_turn

PUBLICATION = "peers"


class Backlog:
    """Makes rounds of changes. Each round ends with a row whose key is `marker`."""

    def __init__(self, setting: Setting) -> None:
        self.source, self.rows, self.dice = setting.source, setting.rows, random.Random(1)
        self.script = setting.folder / "changes.sql"
        self.marker, self.end, self.deleted, self.inserted = 0, "", 0, 0

    def transaction(self, rows: int) -> str:
        """Half are updates, three in ten inserts, and the others deletes of the oldest rows."""
        kind = self.dice.random()
        first = self.dice.randint(self.deleted + 1, self.rows - rows)
        chosen = f"WHERE id BETWEEN {first} AND {first + rows - 1}"
        if kind < 0.5:
            return f"UPDATE orders SET status = 'changed', updated_at = now() {chosen};"
        if kind < 0.8:
            key = f"id + {self.rows + self.inserted - first + 1}"
            self.inserted += rows
            return (
                f"INSERT INTO orders SELECT {COLUMNS.replace('id', key, 1)} FROM orders {chosen};"
            )
        self.deleted += rows
        return f"DELETE FROM orders WHERE id BETWEEN {self.deleted - rows + 1} AND {self.deleted};"

    def mark(self) -> None:
        self.source.sql(
            f"INSERT INTO orders (id, updated_at) VALUES ({self.marker}, now()) "
            "ON CONFLICT (id) DO UPDATE SET updated_at = now()"
        )
        self.end = self.source.sql("SELECT pg_current_wal_lsn()")

    def write(self) -> None:
        statements, left = ["SET synchronous_commit = off;"], self.rows // 2
        while left > 0:
            size = min(self.dice.randint(1, 1000), left)
            statements.append(self.transaction(size))
            left -= size
        self.script.write_text("\n".join(statements))
        subprocess.run([*self.source.psql(), "-f", self.script], check=True)
        self.marker -= 1
        self.mark()
        self.source.sql("VACUUM ANALYZE orders", "CHECKPOINT")


def receiver(backlog: Backlog) -> Job:
    backlog.source.sql("SELECT pg_create_logical_replication_slot('receiver', 'pgoutput')")
    options = ["proto_version=1", f"publication_names={PUBLICATION}", "binary=true"]
    command = ["pg_recvlogical", "--dbname", backlog.source.uri, "--slot=receiver", "--start"]
    command += ["--file=/dev/null", "--fsync-interval=0", *(f"-o{each}" for each in options)]
    job = Job("pg_recvlogical to /dev/null", command)
    job.prepare = lambda: setattr(job, "command", [*command, f"--endpos={backlog.end}"])
    return job


def subscription(backlog: Backlog, copy: Postgres) -> Job:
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


def debezium(setting: Setting, backlog: Backlog) -> list[Job]:
    """It writes nowhere. A first run, which is not timed, gives it a position."""
    if not setting.peers:
        return []
    setting.peers.forget()
    job = setting.peers.job(DEBEZIUM, setting.source.uri, "", PUBLICATION)
    command = job.command
    job.prepare = lambda: setattr(job, "command", [*command, str(backlog.marker)])
    if not job.failure:
        with subprocess.Popen([*command, str(backlog.marker)], stdout=subprocess.DEVNULL) as first:
            for tries in itertools.count():
                backlog.mark()
                backlog.source.sql("SELECT pg_sleep(0.5)")
                if first.poll() is not None or tries == 120:
                    break
            first.kill()
        job.failure = "its first run failed" if first.returncode else ""
    return [job]


def mixed_changes(setting: Setting) -> None:
    copy, subscriber, lake = Postgres("copy"), Postgres("by_hand"), setting.folder / "log.duckdb"
    with logged_database() as source:
        source.make_orders(setting.rows)
        source.sql(f"CREATE PUBLICATION {PUBLICATION} FOR TABLE orders")
        setting = replace(setting, source=source)
        backlog = Backlog(setting)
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
        peers = debezium(setting, backlog)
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
