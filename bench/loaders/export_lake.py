"""Writes the table `orders` of a lake to a Parquet file, as deltalake or pyiceberg reads it."""

import sys

import deltalake
import pyarrow
import pyarrow.parquet
from pyiceberg.catalog.sql import SqlCatalog

kind, folder, parquet = sys.argv[1:]
if kind == "delta":
    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(f"{folder}/orders"))
    rows = pyarrow.table(query.execute("SELECT * FROM t").read_all())
else:
    catalog = SqlCatalog("default", uri=f"sqlite:///{folder}/catalog.db")
    rows = catalog.load_table("default.orders").scan().to_arrow()
pyarrow.parquet.write_table(rows, parquet)
