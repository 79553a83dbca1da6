"""Runs that follow a first load, with 1% of the rows changed or none."""

import itertools
import subprocess

from databases import COLUMNS, Postgres, expect_equal, expect_same_rows
from full_loads import into_duckdb, into_postgres
from peers import OMNILOAD
from results import report
from setting import Setting, piped
from timing import Job, run_in_turn

MERGE = ["--incremental-strategy", "merge", "--incremental-key", "updated_at"]
LATEST = "SELECT max(updated_at) FROM orders"
turns = itertools.count()


def change(source: Postgres, rows: int, of: int, deletes: bool = False) -> None:
    """Changes `rows` rows, spread over the table. A tenth are new, and a tenth may be deleted."""
    chosen = f"id IN (SELECT generate_series({next(turns) + 1}, {of}, {of // rows}))"
    tenth = f"{chosen} AND id / {of // rows} % 10"
    later = f"({LATEST}) + id * interval '1 us'"
    copied = COLUMNS.replace("id", "id + (SELECT max(id) FROM orders)", 1)
    source.sql(
        f"INSERT INTO orders SELECT {copied.replace('updated_at', later)} FROM orders "
        f"WHERE {tenth} = 0",
        f"UPDATE orders SET status = 'changed', updated_at = {later} "
        f"WHERE {tenth} > {int(deletes)}",
        f"DELETE FROM orders WHERE {tenth} = 1 AND {deletes}",
        "VACUUM ANALYZE orders",
    )


def load_once(job: Job) -> Job:
    subprocess.run(job.command, check=True, capture_output=True)
    return job


def our_merge(setting: Setting, name: str, copy: Postgres) -> Job:
    def check() -> None:
        expect_equal(copy.digest(), setting.source.digest())

    job = load_once(Job(name, setting.ingest(copy.uri, *MERGE), copy.settle, check))
    copy.sql("VACUUM ANALYZE")
    return job


def merge_by_hand(setting: Setting) -> Job:
    copy = Postgres("by_hand")
    job = our_merge(setting, "COPY and MERGE by hand", copy)
    assignments = ", ".join(f"{name} = s.{name}" for name in COLUMNS.split(", ")[1:])
    write = copy.psql(
        "CREATE TEMP TABLE s (LIKE orders)",
        "COPY s FROM STDIN (FORMAT binary)",
        f"MERGE INTO orders t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET {assignments} "
        "WHEN NOT MATCHED THEN INSERT VALUES (s.*)",
    )

    def find_mark() -> None:
        rows = f"SELECT * FROM orders WHERE updated_at > '{copy.sql(LATEST)}'"
        job.command = piped(setting.source.psql(f"COPY ({rows}) TO STDOUT (FORMAT binary)"), write)
        copy.settle()

    job.prepare, job.command = find_mark, ["psql"]
    return job


def merge(setting: Setting) -> None:
    jobs = [merge_by_hand(setting), our_merge(setting, "floodmark", Postgres("copy"))]
    rows = setting.rows // 100
    run_in_turn(jobs, setting.rounds, lambda: change(setting.source, rows, setting.rows))
    report("Merge of 1% by cursor", jobs)


def omniload_with_nothing_new(setting: Setting, copy: Postgres, ours: list[Job]) -> list[Job]:
    """Our jobs, after omniload's merge of `orders`, if that can be run."""
    if not setting.peers:
        return ours
    peer = setting.peers.job(OMNILOAD, setting.source.uri, "postgres", copy.uri)
    # It is spared the first load, which would only make its table larger.
    start = setting.source.sql(f"SELECT to_char(({LATEST}), 'YYYY-MM-DD HH24:MI:SS')")
    peer.command = [*peer.command, *MERGE, "--primary-key", "id", "--interval-start", start]
    peer.name += ", one table"
    peer.rounds = None
    setting.peers.forget()
    run_in_turn([peer], 1)
    peer.taken.clear()
    return [*ours, peer] if peer.failure else [peer, *ours]


def nothing_new(setting: Setting) -> None:
    copy = Postgres("copy")
    jobs = omniload_with_nothing_new(setting, copy, [our_merge(setting, "floodmark", copy)])
    run_in_turn(jobs, setting.rounds)
    report("Nothing new, PostgreSQL to PostgreSQL", jobs)


def compare(setting: Setting) -> None:
    """cdc and scd2 beside a first load. A scope keeps them from using row versions."""
    copy, kept, lake = Postgres("copy"), Postgres("by_hand"), setting.folder / "kept.duckdb"
    to_postgres = [into_postgres(setting, copy, "First load")]
    to_duckdb = [into_duckdb(setting, "First load")]
    for strategy, rows in {"cdc": "cdc", "scd2": "scd2 WHERE _valid_to IS NULL"}.items():

        def check_postgres(rows: str = rows) -> None:
            expect_equal(kept.digest(rows), setting.source.digest())

        def check_duckdb(rows: str = rows) -> None:
            expect_same_rows(lake, rows, setting.exported())

        flags = ["--dest-table", strategy, "--incremental-strategy", strategy, "--scope", "id > 0"]
        job = Job(strategy, setting.ingest(kept.uri, *flags), kept.settle, check_postgres)
        to_postgres.append(load_once(job))
        job = Job(strategy, setting.ingest(f"duckdb:///{lake}", *flags), check=check_duckdb)
        to_duckdb.append(load_once(job))
    kept.sql("VACUUM ANALYZE")
    run_in_turn(
        to_postgres + to_duckdb,
        setting.rounds,
        lambda: change(setting.source, setting.rows // 100, setting.rows, deletes=True),
    )
    report("1% changed, to PostgreSQL", to_postgres)
    report("1% changed, to DuckDB", to_duckdb)


def row_versions(setting: Setting) -> None:
    copy, lake = Postgres("copy"), setting.folder / "versions.duckdb"
    cdc = ["--incremental-strategy", "cdc"]
    jobs = [
        Job(
            "cdc to PostgreSQL",
            setting.ingest(copy.uri, *cdc),
            check=lambda: expect_equal(copy.digest(), setting.source.digest()),
        ),
        Job(
            "cdc to DuckDB",
            setting.ingest(f"duckdb:///{lake}", *cdc),
            check=lambda: expect_same_rows(lake, "orders", setting.exported()),
        ),
    ]
    jobs = [setting.copy_out(), *map(load_once, jobs)]
    copy.sql("VACUUM ANALYZE")

    def change_and_settle() -> None:
        change(setting.source, setting.rows // 1000, setting.rows, deletes=True)
        copy.settle()

    run_in_turn(jobs, setting.rounds, change_and_settle)
    report("0.1% changed, by row versions", jobs)
