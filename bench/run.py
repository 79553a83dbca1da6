"""The benchmark. Run it with `make bench`; docs/performance.md describes it."""

import argparse
import os
import tempfile
import traceback
from pathlib import Path

import changes
import chart
import file_loads
import full_loads
import lake_loads
import latency
import log_catch_up
import log_stream
import many_tables
import migration
import on_spark
import other_logs
import other_sources
import scale
import verifying
import web_loads
from databases import Postgres
from peers import NOT_RUN, Peers
from setting import Setting

# Those that change the source come last.
SECTIONS = {
    "postgres": full_loads.postgres,
    "duckdb": full_loads.duck,
    "arrays": full_loads.arrays,
    "to-parquet": file_loads.to_parquet,
    "from-csv": file_loads.from_csv,
    "from-parquet": file_loads.from_parquet,
    "to-lakes": lake_loads.first_load,
    "lake-commits": lake_loads.many_commits,
    "verify": verifying.equal_tables,
    "rest": web_loads.from_rest,
    "mysql": other_sources.from_mysql,
    "to-mysql": other_sources.into_mysql,
    "mongodb": other_sources.mongodb,
    "migration": migration.to_postgres,
    "binlog-catch-up": other_logs.binlog,
    "oplog-catch-up": other_logs.oplog,
    "spark": on_spark.read,
    **scale.SECTIONS,
    "new-file": file_loads.one_new_file,
    "nothing-new": changes.nothing_new,
    "latency": latency.nothing_new,
    "many-tables": many_tables.nothing_new,
    "log-many-tables": many_tables.nothing_new_by_log,
    "log-catch-up": log_catch_up.mixed_changes,
    "log-transaction": log_catch_up.one_transaction,
    "log-lag": log_stream.lag,
    "log-memory": log_stream.memory,
    "row-versions": changes.row_versions,
    "merge": changes.merge,
    "lake-merge": lake_loads.merge,
    "compare": changes.compare,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=[*SECTIONS, "scale"], help="default: all")
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-peers", action="store_true", help="run no other loader")
    parser.add_argument("--chart", type=Path, help="draw the headline results in this SVG file")
    options = parser.parse_args()
    source = Postgres("source")
    source.make_orders(options.rows)
    print(
        f"{options.rows:,} rows, {os.cpu_count()} cores, PostgreSQL",
        source.sql("SHOW server_version"),
    )
    failed = []
    with tempfile.TemporaryDirectory() as name:
        peers = None if options.no_peers else Peers(Path(name))
        setting = Setting(options.rows, options.rounds, Path(name), source, peers)
        for section, run in SECTIONS.items():
            asked = options.sections or SECTIONS
            if section in asked or (section in scale.SECTIONS and "scale" in asked):
                try:
                    run(setting)
                except Exception:  # The other sections still have an hour's figures to give.
                    traceback.print_exc()
                    failed.append(section)
    if options.chart:
        options.chart.write_text(chart.draw(options.rows))
    if failed:
        raise SystemExit(f"\nThese sections failed: {', '.join(failed)}")
    print("\nEvery load's contents were checked with psql or duckdb.", NOT_RUN)


if __name__ == "__main__":
    main()
