"""What scripts/check-oldest-python runs. It needs nothing but the wheel."""

import contextlib
import sqlite3
import subprocess
import sys
from pathlib import Path

import floodmark

assert sys.version_info[:2] == (3, 11)
Path("t.csv").write_text("id,v\n1,a\n2,b\n")
assert floodmark.run_ingest(source_uri="file://t.csv", dest_uri="duckdb:///a.duckdb").rows_read == 2
reader = floodmark.DBReader(
    connection="duckdb:///a.duckdb", source="t", hwm=floodmark.HWM(name="t", expression="id")
)
with floodmark.MemoryHWMStore() as store, floodmark.IncrementalStrategy():
    floodmark.DBWriter(connection="sqlite:///b.db", target="t").run(reader.run())
assert store.get_hwm("t").value == 2
with contextlib.closing(sqlite3.connect("b.db")) as copy:
    assert copy.execute("SELECT * FROM t").fetchall() == [(1, "a"), (2, "b")]
subprocess.run([Path(sys.executable).with_name("floodmark"), "--version"], check=True)
