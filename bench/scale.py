"""Jobs at one size and at ten times that, in each dimension that a job can grow in."""

import json
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace

from changes import change, load_once, our_merge
from databases import Postgres, duckdb, expect_equal
from file_loads import ingest_file, into_parquet, out_of_csv, out_of_parquet
from full_loads import into_duckdb, into_postgres
from results import median, peak, ratio
from setting import Setting
from timing import FLOODMARK, Job, run_in_turn

# Gives the jobs of one size. Each is run before the next is asked for.
Dimension = Callable[[Setting, int], Iterator[Job]]


def first_loads(setting: Setting, size: int, question: str, *flags: str) -> Iterator[Job]:
    """Of the source's tables, into PostgreSQL and DuckDB. Both must answer as it does."""
    copy, lake = Postgres(f"copy{size}"), setting.folder / "lake.duckdb"
    ingest = [FLOODMARK, "ingest", "--source-uri", setting.source.uri, "--source-table", "*"]
    ingest += ["--dest-table", "*", *flags, "--dest-uri"]
    answer = setting.source.sql(question)
    yield Job(
        "PostgreSQL to PostgreSQL",
        [*ingest, copy.uri],
        lambda: Postgres(f"copy{size}").settle(),
        lambda: expect_equal(copy.sql(question), answer),
    )
    yield Job(
        "PostgreSQL to DuckDB",
        [*ingest, f"duckdb:///{lake}"],
        lambda: lake.unlink(missing_ok=True),
        lambda: expect_equal(duckdb(lake, question), answer),
    )


def rows(setting: Setting, size: int) -> Iterator[Job]:
    copy = Postgres(f"copy{size}")
    setting.source.make_orders(size)
    yield into_postgres(setting, copy, "PostgreSQL to PostgreSQL")
    yield into_duckdb(setting, "PostgreSQL to DuckDB")
    yield into_parquet(setting, "PostgreSQL to Parquet")
    yield out_of_csv(setting.exported(), "CSV to DuckDB")
    yield out_of_parquet(setting, copy, "Parquet to PostgreSQL")
    copy.drop("orders")
    merge = our_merge(setting, f"Merge of {setting.rows // 100:,} rows", copy)

    def change_source() -> None:
        change(setting.source, setting.rows // 100, size)
        copy.settle()

    yield replace(merge, prepare=change_source)


def columns(setting: Setting, size: int) -> Iterator[Job]:
    source, lite = setting.source, setting.folder / "wide.db"
    values = ", ".join(f"g + {i} AS c{i}" for i in range(size))
    source.sql(
        f"CREATE TABLE wide AS SELECT g AS id, {values} FROM generate_series(1, 5000) g",
        "ALTER TABLE wide ADD PRIMARY KEY (id)",
    )
    question = f"SELECT count(*), sum(c0), sum(c{size - 1}) FROM wide"
    yield from first_loads(setting, size, question)

    def check() -> None:
        with closing(sqlite3.connect(lite)) as reader:
            found = "|".join(map(str, reader.execute(question).fetchone()))
        expect_equal(found, source.sql(question))

    ends = ["--source-uri", source.uri, "--source-table", "wide", "--dest-uri", f"sqlite:///{lite}"]
    yield load_once(
        Job(
            "cdc to SQLite, 10% changed",
            [FLOODMARK, "ingest", *ends, "--incremental-strategy", "cdc"],
            lambda: source.sql("UPDATE wide SET c0 = c0 + 1 WHERE id % 10 = 0"),
            check,
        )
    )


def keys(setting: Setting, size: int) -> Iterator[Job]:
    (inbox := setting.folder / "inbox").mkdir()
    records = ({"id": i} | {f"k{(i * 7 + j) % size}": j for j in range(5)} for i in range(30_000))
    (inbox / "sparse.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    folder = setting.folder / "parts"
    question = f"SELECT count(*), count(k0) FROM '{folder}/*.parquet'"
    yield Job(
        "Sparse JSON to Parquet",
        ingest_file(inbox, f"parquet://{folder}/"),
        lambda: shutil.rmtree(folder, ignore_errors=True),
        lambda: expect_equal(duckdb(":memory:", question), f"30000|{150_000 // size}"),
    )


def files(setting: Setting, size: int) -> Iterator[Job]:
    (inbox := setting.folder / "inbox").mkdir()
    for number in range(size):
        (inbox / f"{number}.csv").write_text(f"id,note\n{number},file {number}\n")
    question, answer = "SELECT count(*), count(DISTINCT id) FROM inbox", f"{size}|{size}"
    copy, lake = Postgres(f"copy{size}"), setting.folder / "lake.duckdb"
    yield Job(
        "CSV files to PostgreSQL",
        ingest_file(inbox, copy.uri),
        lambda: Postgres(f"copy{size}").settle(),
        lambda: expect_equal(copy.sql(question), answer),
    )
    yield Job(
        "CSV files to DuckDB",
        ingest_file(inbox, f"duckdb:///{lake}"),
        lambda: lake.unlink(missing_ok=True),
        lambda: expect_equal(duckdb(lake, question), answer),
    )


def tables(setting: Setting, size: int) -> Iterator[Job]:
    for i in range(size):
        setting.source.sql(
            f"CREATE TABLE t{i} (id int PRIMARY KEY, note text); "
            f"INSERT INTO t{i} SELECT g, md5(g::text) FROM generate_series(1, 100) g"
        )
    every = " UNION ALL ".join(f"SELECT id FROM t{i}" for i in range(size))
    yield from first_loads(setting, size, f"SELECT count(*), sum(id) FROM ({every}) t")


def partitions(setting: Setting, size: int) -> Iterator[Job]:
    folder, count = setting.folder / "parts", 100 * size
    setting.source.sql(
        "CREATE TABLE orders (id int, part int, note text) PARTITION BY LIST (part)",
        *(f"CREATE TABLE p{i} PARTITION OF orders FOR VALUES IN ({i})" for i in range(size)),
        f"INSERT INTO orders SELECT g, g % {size}, md5(g::text) FROM generate_series(1, {count}) g",
    )
    question = "SELECT count(*), count(DISTINCT part) FROM "
    yield Job(
        "PostgreSQL to Parquet, both partitioned",
        setting.ingest(f"parquet://{folder}/", "--partition-by", "part"),
        lambda: shutil.rmtree(folder, ignore_errors=True),
        lambda: expect_equal(
            duckdb(":memory:", f"{question} '{folder}/*/*.parquet'"), f"{count}|{size}"
        ),
    )


def commits(setting: Setting, size: int) -> Iterator[Job]:
    setting.source.sql(
        "CREATE TABLE events (id int PRIMARY KEY, note text)",
        f"INSERT INTO events SELECT g, md5(g::text) FROM generate_series(1, {100 * size}) g",
    )
    flags = ["--incremental-strategy", "merge", "--incremental-key", "id", "--step", "100"]
    yield from first_loads(setting, size, "SELECT count(*), sum(id) FROM events", *flags)


def cells(setting: Setting, size: int) -> Iterator[Job]:
    setting.source.sql(
        f"CREATE TABLE blobs AS SELECT g AS id, repeat(md5(g::text), {size // 32}) AS note "
        "FROM generate_series(1, 2000) g"
    )
    question = "SELECT count(*), sum(length(note)), max(md5(note)) FROM blobs"
    to_postgres, to_duckdb = first_loads(setting, size, question)
    yield to_postgres
    # DuckDB's commit holds 2,048 rows at once.
    command = [*to_duckdb.command, "--memory-limit", "4GB"]
    yield replace(to_duckdb, name="PostgreSQL to DuckDB, given 4 GB", command=command)
    command = [*to_postgres.command]
    command[command.index(setting.source.uri)] = to_duckdb.command[-1]
    yield replace(to_postgres, name="DuckDB to PostgreSQL", command=command, taken=[])


def section(
    dimension: Dimension, unit: str, size: int = 0, rounds: int = 3
) -> Callable[[Setting], None]:
    """The smaller size is the benchmark's rows, unless it is given."""

    def run(whole: Setting) -> None:
        sizes = [times * (size or whole.rows) for times in (1, 10)]
        settings = [
            replace(whole, source=Postgres(f"scale{n}"), folder=whole.folder / f"scale{n}")
            for n in sizes
        ]
        for setting in settings:
            setting.folder.mkdir()
        print(f"\n| {sizes[0]:,} and {sizes[1]:,} {unit} | Seconds | Ratio | Peak MB | Ratio |")
        print("|---|--:|--:|--:|--:|")
        for small, large in zip(*map(dimension, settings, sizes), strict=True):
            run_in_turn([small, large], min(whole.rounds, rounds))
            times = ratio(large, small)
            print(
                f"| {small.name} | {median(small):.2f} and {median(large):.2f} "
                f"| {times.median:.1f} ({times.least:.1f} to {times.most:.1f}) "
                f"| {peak(small):.0f} and {peak(large):.0f} | {peak(large) / peak(small):.1f} |",
                flush=True,
            )
        for setting, n in zip(settings, sizes, strict=True):
            shutil.rmtree(setting.folder)
            whole.source.sql(f"DROP DATABASE scale{n}", f"DROP DATABASE IF EXISTS copy{n}")

    return run


SECTIONS = {
    "scale-rows": section(rows, "rows", rounds=2),
    "scale-columns": section(columns, "columns", 159),
    "scale-keys": section(keys, "keys", 300),
    "scale-tables": section(tables, "tables", 50),
    "scale-files": section(files, "files", 2000),
    "scale-partitions": section(partitions, "partitions", 100),
    "scale-commits": section(commits, "commits", 30),
    "scale-cells": section(cells, "bytes a cell", 52_416),
}
