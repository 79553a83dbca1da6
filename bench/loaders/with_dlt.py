"""Copies `orders` with dlt's connectorx backend, in the file format that loads fastest."""

import sys

import dlt
from dlt.sources.sql_database import sql_table

source, kind, target = sys.argv[1:]
destination = getattr(dlt.destinations, "filesystem" if kind == "parquet" else kind)(target)
table = sql_table(
    source.replace("postgresql:", "postgresql+psycopg2:").replace("mysql:", "mysql+pymysql:"),
    table="orders",
    backend="connectorx",
    backend_kwargs={"conn": source},
)
dlt.pipeline("bench", destination=destination, dataset_name="peer").run(
    table,
    write_disposition="replace",
    loader_file_format="csv" if kind == "postgres" else "parquet",
)
