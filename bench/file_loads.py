"""Loads into and out of files."""

import itertools
import shutil
from pathlib import Path

from databases import (
    COLUMNS,
    DUCKDB,
    DUCKDB_COLUMNS,
    POSTGRES_COLUMNS,
    Postgres,
    duckdb,
    expect_equal,
    expect_same_rows,
)
from results import report
from setting import Setting
from timing import FLOODMARK, Job, run_in_turn


def ingest_file(path: Path, destination: str) -> list[str]:
    return [FLOODMARK, "ingest", "--source-uri", f"file://{path}", "--dest-uri", destination]


def with_the_sources_types(rows: str) -> str:
    """A file has fewer types than the table, such as text for a UUID."""
    columns = (column.split() for column in DUCKDB_COLUMNS.split(", "))
    casts = ", ".join(f"CAST({name} AS {kind}) AS {name}" for name, kind in columns)
    return f"(SELECT {casts} FROM {rows})"


def into_parquet(setting: Setting, name: str = "floodmark") -> Job:
    folder = setting.folder / "parts"
    rows = with_the_sources_types(f"'{folder}/*.parquet'")
    return Job(
        name,
        setting.ingest(f"parquet://{folder}/"),
        lambda: shutil.rmtree(folder, ignore_errors=True),
        lambda: expect_same_rows(":memory:", rows, setting.exported()),
    )


def out_of_csv(csv: Path, name: str = "floodmark") -> Job:
    lake = csv.with_name("lake.duckdb")
    return Job(
        name,
        ingest_file(csv, f"duckdb:///{lake}"),
        lambda: lake.unlink(missing_ok=True),
        lambda: expect_same_rows(lake, with_the_sources_types("orders"), csv),
    )


def out_of_parquet(setting: Setting, copy: Postgres, name: str = "floodmark") -> Job:
    return Job(
        name,
        ingest_file(setting.as_parquet(), copy.uri),
        lambda: copy.drop("orders"),
        lambda: expect_equal(copy.digest(), setting.source.digest()),
    )


def to_parquet(setting: Setting) -> None:
    ours, folder = into_parquet(setting), setting.folder / "parts"
    peers = setting.peer_jobs(
        "parquet",
        str(folder),
        ours.prepare,
        lambda query: duckdb(":memory:", f"{query} '{folder}/**/*.parquet'"),
    )
    jobs = [setting.copy_out(), ours, *peers]
    run_in_turn(jobs, setting.rounds)
    report("PostgreSQL to Parquet", jobs)


def from_csv(setting: Setting) -> None:
    csv = setting.exported()
    ours = out_of_csv(csv)

    def read_csv(name: str, options: str) -> Job:
        load = f"CREATE TABLE orders AS FROM read_csv('{csv}'{options})"
        return Job(name, [*DUCKDB, str(csv.with_name("lake.duckdb")), load], ours.prepare)

    jobs = [
        read_csv("DuckDB's read_csv", ""),
        ours,
        read_csv("read_csv, with types from the whole file", ", sample_size = -1"),
    ]
    run_in_turn(jobs, setting.rounds)
    report("CSV to DuckDB", jobs)


def from_parquet(setting: Setting) -> None:
    copy, binary = Postgres("copy"), setting.folder / "orders.copy"
    ours = out_of_parquet(setting, copy)
    # Parquet's JSON is text, so both loads make a json column.
    columns = POSTGRES_COLUMNS.replace("JSONB", "JSON")
    setting.source.sql(f"\\copy (SELECT {COLUMNS}::json FROM orders) TO '{binary}' (FORMAT binary)")
    load = copy.psql(
        f"CREATE TABLE orders ({columns})", f"\\copy orders FROM '{binary}' (FORMAT binary)"
    )
    jobs = [Job("Binary COPY from a file", load, ours.prepare, ours.check), ours]
    run_in_turn(jobs, setting.rounds)
    binary.unlink()
    report("Parquet to PostgreSQL", jobs)


def one_new_file(setting: Setting) -> None:
    """What a run costs after many files, whether those stay in the folder or not."""

    def job(loaded: int, are_kept: bool) -> Job:
        inbox = setting.folder / f"inbox_{loaded}_{are_kept}" / "orders"
        inbox.mkdir(parents=True)
        lake = inbox.with_name("lake.duckdb")
        numbers = itertools.count()

        def add_file() -> None:
            number = next(numbers)
            (inbox / f"{number}.csv").write_text(f"id\n{number}\n")

        def check() -> None:
            found = duckdb(lake, "SELECT COUNT(*), COUNT(DISTINCT id) FROM orders")
            expect_equal(found, duckdb(lake, "SELECT {0}, {0}".format(next(numbers))))

        for _ in range(loaded):
            add_file()
        command = ingest_file(inbox, f"duckdb:///{lake}")
        Job("The first load", command).run()
        for path in [] if are_kept else list(inbox.iterdir()):
            path.unlink()
        name = f"{loaded:,} loaded, and {'kept' if are_kept else 'gone'}"
        return Job(name, command, add_file, check)

    jobs = [job(1, True)] + [job(n, kept) for kept in (False, True) for n in (20_000, 100_000)]
    run_in_turn(jobs, setting.rounds)
    report("One new file to DuckDB", jobs)
