"""Reads `orders` through ADBC, and writes it with deltalake or pyiceberg. If the folder has a file
`mark`, it merges the rows after that time."""

import sys
from pathlib import Path

import adbc_driver_postgresql.dbapi

source, kind, target = sys.argv[1:]
mark = Path(target, "mark")
# The driver gives a numeric as text, and the rest as types that both formats take.
query = (
    "SELECT id, customer_id, amount::text, score, paid, order_date, updated_at, ref::text, status, "
    "country, note, attrs::text FROM orders"
) + (f" WHERE updated_at > '{mark.read_text()}'" if mark.exists() else "")
with adbc_driver_postgresql.dbapi.connect(source) as connection, connection.cursor() as cursor:
    cursor.execute(query)
    if kind == "delta":
        import deltalake

        if mark.exists():
            table = deltalake.DeltaTable(f"{target}/orders")
            merge = table.merge(cursor.fetch_arrow_table(), "t.id = s.id", "s", "t")
            merge.when_matched_update_all().when_not_matched_insert_all().execute()
        else:
            deltalake.write_deltalake(f"{target}/orders", cursor.fetch_record_batch())
    else:
        from pyiceberg.catalog.sql import SqlCatalog
        from pyiceberg.expressions import In

        Path(target).mkdir(exist_ok=True)
        catalog = SqlCatalog(
            "default", uri=f"sqlite:///{target}/catalog.db", warehouse=f"file://{target}/warehouse"
        )
        rows = cursor.fetch_arrow_table()
        if mark.exists():
            # This is far quicker than its upsert(), which compares rows in Python.
            catalog.load_table("default.orders").overwrite(rows, In("id", rows["id"].to_pylist()))
        else:
            catalog.create_namespace("default")
            catalog.create_table("default.orders", rows.schema).append(rows)
