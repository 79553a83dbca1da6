"""Writes the table `orders` of a lake to a Parquet file, as deltalake or pyiceberg reads it."""

import sys

import deltalake
import pyarrow
import pyarrow.parquet
from pyiceberg.catalog.sql import SqlCatalog

kind, folder, parquet = sys.argv[1:]
if kind == "delta":
    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(f"{folder}/orders"))
    # deltalake 1.5 misplaces the deleted rows of a file that it reads in several parts.
    query.execute("SET datafusion.execution.target_partitions = 1")
    rows = pyarrow.table(query.execute("SELECT * FROM t").read_all())
else:
    catalog = SqlCatalog("default", uri=f"sqlite:///{folder}/catalog.db")
    rows = catalog.load_table("default.orders").scan().to_arrow()
pyarrow.parquet.write_table(rows, parquet)
