"""Files and lakes as databases, through pyarrow, deltalake, pyiceberg and DuckDB. Nothing here uses
floodmark. Statements change a shadow database, whose table t is then written out."""

import contextlib
import json
import tempfile
import warnings

import deltalake
import duckdb
import pyarrow.csv
import pyarrow.dataset
import pyarrow.parquet

from engines import Database

# The strategies that each can take.
LAKES = {
    "delta": None,
    "iceberg": None,
    "iceberg_rest": None,
    "parquet": ["replace", "append"],
    "csv": ["replace", "append"],
    "jsonl": ["replace", "append"],
    "arrow": ["replace", "append"],
}


class Lake(Database):
    parameter = "?"

    def __init__(self, store, engine):
        self.store, self.engine, self.root = store, engine, store.new_folder()
        self.path = f"{self.root}/t"
        self.uri = store.uri(self.root + "/", engine == "delta") + f"#{engine}" * (
            engine != "delta"
        )
        self.shadow = None

    def run(self, *statements):
        self.shadow = self.shadow or duckdb.connect()
        for statement in statements:
            self.shadow.execute(statement)
        self.export(self.shadow.sql("FROM t").to_arrow_table())

    @contextlib.contextmanager
    def session(self):
        if self.shadow:
            yield self.shadow
            return
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as session:
            session.execute("SET TimeZone = 'UTC'")
            session.register("t", self.read())
            yield session

    def tables(self):
        return [("t",)] if self.log() else []

    def parts(self):
        return [path for path in self.store.files(self.path) if "/_" not in path[len(self.path) :]]


class Delta(Lake):
    def table(self, **options):
        url = self.path if self.store.scheme == "file" else f"{self.store.scheme}://{self.path}"
        return deltalake.DeltaTable(url, storage_options=self.store.delta_options, **options)

    def export(self, rows, mode="overwrite", **options):
        url = self.path if self.store.scheme == "file" else f"{self.store.scheme}://{self.path}"
        deltalake.write_deltalake(
            url, rows, mode=mode, storage_options=self.store.delta_options, **options
        )

    def read(self):
        table = self.table()
        if "deletionVectors" not in (table.protocol().reader_features or []):
            return table.to_pyarrow_table()
        query = deltalake.QueryBuilder().register("t", table).execute("SELECT * FROM t")
        return pyarrow.table(query.read_all())

    def data_files(self):
        return {uri.split("://")[-1] for uri in self.table().file_uris()}

    def delete(self, condition):
        self.table().delete(condition)

    def compact(self):
        self.table().optimize.compact()

    def keep_no_history(self):
        periods = ["delta.deletedFileRetentionDuration", "delta.logRetentionDuration"]
        self.table().alter.set_table_properties(dict.fromkeys(periods, "interval 0 seconds"))

    def log(self):
        return [
            path for path in self.store.files(self.path + "/_delta_log") if path.endswith(".json")
        ]


class Iceberg(Lake):
    """The table default.t of a catalog in SQLite, or of one at the REST `server`."""

    def __init__(self, store, engine, server=None):
        super().__init__(store, engine)
        self.path = f"{self.root}/default/t"
        warehouse, access = f"{store.scheme}://{self.root}", store.delta_options or {}
        self.settings = {"warehouse": warehouse} | {
            f"s3.{name.replace('_url', '').replace('_', '-')}": access[name] for name in access
        }
        if server:
            self.address = f"{server.address}/{self.root.encode().hex()}"
            self.uri = f"iceberg+rest://{self.address}"
            self.settings = {"type": "rest", "uri": f"http://{self.address}"}
        else:
            self.folder = tempfile.TemporaryDirectory()
            self.file = f"{self.folder.name}/catalog.db"
            self.uri = f"iceberg+sqlite:///{self.file}{store.options or '?'}&warehouse={warehouse}"
            self.settings |= {"type": "sql", "uri": f"sqlite:///{self.file}"}

    def catalog(self):
        # It takes a second to import, which most workers need not spend.
        from pyiceberg.catalog import load_catalog

        return load_catalog("default", **self.settings)

    def table(self, name="default.t"):
        return self.catalog().load_table(name)

    def export(self, rows, mode="overwrite", **options):
        catalog = self.catalog()
        catalog.create_namespace_if_not_exists("default")
        table = catalog.create_table_if_not_exists("default.t", rows.schema, **options)
        with warnings.catch_warnings(action="ignore"):
            getattr(table, mode)(rows)

    def read(self):
        return self.table().scan().to_arrow()

    def data_files(self):
        return {task.file.file_path.split("://")[-1] for task in self.table().scan().plan_files()}

    def delete(self, condition):
        self.table().delete(condition)

    def compact(self):
        """pyiceberg has no compaction, so this is the nearest: the same rows in a new file."""
        self.export(self.read())

    def keep_no_history(self):
        with self.table().transaction() as change:
            change.set_properties({"history.expire.max-snapshot-age-ms": "0"})

    def log(self):
        return self.table().snapshots() if self.tables() else []

    def tables(self):
        return [("t",)] if self.catalog().table_exists("default.t") else []

    def parts(self):
        return self.store.files(self.path + "/data")


class Folder(Lake):
    """Reads every part that is there, as other programs do, unless `by_manifest` is set."""

    by_manifest = False

    def export(self, rows):
        self.store.system.create_dir(self.path)
        sink = pyarrow.BufferOutputStream()
        if self.engine == "parquet":
            pyarrow.parquet.write_table(rows, sink)
        elif self.engine == "arrow":
            with pyarrow.ipc.new_file(sink, rows.schema) as writer:
                writer.write_table(rows)
        elif self.engine == "csv":
            pyarrow.csv.write_csv(rows, sink)
        else:
            sink.write("".join(json.dumps(row) + "\n" for row in rows.to_pylist()).encode())
        self.store.put(f"{self.path}/rows.{self.engine}", sink.getvalue())

    def log(self):
        return [
            path for path in self.store.files(self.path + "/_floodmark") if path.endswith(".json")
        ]

    def manifest(self):
        with self.store.system.open_input_stream(self.log()[-1]) as stream:
            return json.loads(stream.read())

    def read(self):
        manifest = self.manifest()
        parts = [f"{self.path}/{part['path']}" for part in manifest["parts"]]
        parts = parts if self.by_manifest else self.parts()
        kind, schema = self.engine, None
        if kind in ("csv", "jsonl"):
            types = {
                "text": pyarrow.string(),
                "integer": pyarrow.int32(),
                "bigint": pyarrow.int64(),
            }
            schema = pyarrow.schema(
                [(each["name"], types[each["type"]]) for each in manifest["columns"]]
            )
            parts = [part for part in parts if self.store.system.get_file_info(part).size]
            nulls = pyarrow.csv.ConvertOptions(
                null_values=[""], strings_can_be_null=True, quoted_strings_can_be_null=False
            )
            kind = pyarrow.dataset.CsvFileFormat(convert_options=nulls) if kind == "csv" else "json"
        return pyarrow.dataset.dataset(
            parts, schema, kind, self.store.system, "hive", self.path
        ).to_table()


def create(engine, store, server_named=None):
    if engine.startswith("iceberg"):
        return Iceberg(store, engine, server_named(engine) if engine == "iceberg_rest" else None)
    return (Delta if engine == "delta" else Folder)(store, engine)
