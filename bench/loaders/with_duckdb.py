"""Copies `orders` with DuckDB's postgres or mysql extension, and adds a key where it can."""

import sys
from importlib.resources import files
from pathlib import Path

import duckdb

source, kind, target = sys.argv[1:]
system = "mysql" if source.startswith("mysql") else "postgres"
package = Path(str(files(f"duckdb_extension_{system}_scanner")))
session = duckdb.connect(
    target if kind == "duckdb" else ":memory:", config={"autoinstall_known_extensions": False}
)
session.execute(f"LOAD '{next(package.rglob('*.duckdb_extension'))}'")
session.execute(f"ATTACH '{source}' AS source (TYPE {system}, READ_ONLY)")
KEY = "ALTER TABLE peer.orders ADD PRIMARY KEY (id)"
if kind == "postgres":
    session.execute(f"ATTACH '{target}' AS target (TYPE postgres); CREATE SCHEMA target.peer")
    session.execute("CREATE TABLE target.peer.orders AS FROM source.orders")
    session.execute(f"CALL postgres_execute('target', '{KEY}')")
elif kind == "duckdb":
    session.execute(f"CREATE SCHEMA peer; CREATE TABLE peer.orders AS FROM source.orders; {KEY}")
else:
    Path(target).mkdir()
    session.execute(f"COPY source.orders TO '{target}/orders.parquet'")
session.close()
