"""Compares the rows that floodmark and deltalake read from every Delta table below some folders.

    python tests/e2e/compare_delta_tables.py FOLDER ...

It is meant for the test data of delta-rs and delta-kernel-rs, with their archives unpacked.
"""

import collections
import datetime
import math
import sys
import tempfile
from pathlib import Path

import deltalake
import pyarrow
import pyarrow.ipc

from command import floodmark


def theirs(folder):
    """deltalake's SQL has deletion vectors and column mapping; its other reader has more types."""
    table = deltalake.DeltaTable(folder)
    try:
        query = deltalake.QueryBuilder().register("t", table).execute("SELECT * FROM t")
        return pyarrow.table(query.read_all())
    except Exception:
        return table.to_pyarrow_table()


def plain(value):
    if isinstance(value, dict):
        return tuple((name, plain(item)) for name, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(plain, value))
    if isinstance(value, datetime.datetime) and value.tzinfo:
        return value.astimezone(datetime.UTC)
    return "NaN" if isinstance(value, float) and math.isnan(value) else value


def rows_of(table, names):
    return collections.Counter(plain(row) for row in table.select(names).to_pylist())


def compare(folder, scratch):
    try:
        expected = theirs(folder)
    except BaseException as error:  # A panic in Rust is no Exception.
        return "not read by deltalake", str(error)
    result = floodmark(
        "ingest",
        "--source-uri",
        f"delta://{folder}?timezone=UTC",
        "--dest-uri",
        f"file://{scratch}/t.arrow",
    )
    if result.returncode != 0:
        return "FAILED", result.stderr
    ours = pyarrow.ipc.open_file(f"{scratch}/t.arrow").read_all()
    # deltalake gives a variant's bytes, and floodmark its JSON.
    names = [field.name for field in expected.schema if "metadata: " not in str(field.type)]
    mine, wanted = rows_of(ours, names), rows_of(expected, names)
    if ours.column_names != expected.column_names or mine != wanted:
        return "DIFFERENT", f"{list(mine - wanted)[:1]} in place of {list(wanted - mine)[:1]}"
    return "same" if names == expected.column_names else "same, but for variants", ""


def main(roots):
    outcomes = collections.Counter()
    for log in sorted(log for root in roots for log in Path(root).resolve().rglob("_delta_log")):
        with tempfile.TemporaryDirectory() as scratch:
            outcome, detail = compare(log.parent, scratch)
        outcomes[outcome] += 1
        if outcome != "same":
            print(f"{outcome}: {log.parent} {detail.strip()[:600]!r}", flush=True)
    print(dict(outcomes))
    return 1 if outcomes["FAILED"] or outcomes["DIFFERENT"] or not outcomes["same"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
