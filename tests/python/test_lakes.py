"""Delta and Iceberg tables that floodmark and Spark write in turn."""

import concurrent.futures
import json
import os
import uuid
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest

import servers
from floodmark import ValidationError, run_ingest

COLUMNS = "id, note, amount, updated_at"
ORDERS = "id bigint, note string, amount decimal(12,2), updated_at timestamp"
MERGE = {"incremental_strategy": "merge", "incremental_key": "updated_at"}
CONFLICTS = ["Concurrent", "ValidationException", "CommitFailedException", "Cannot commit"]


@pytest.fixture(scope="module")
def catalogs(jars):
    with servers.iceberg_catalogs(f"{os.environ['JAVA_HOME']}/bin/java", jars / "iceberg") as port:
        yield port


class Lake:
    """A folder of Delta tables, or an Iceberg catalog."""

    def __init__(self, spark, folder, catalogs=None):
        self.spark, self.folder, self.catalog = spark, folder, "c" + uuid.uuid4().hex
        self.format, self.uri = "delta", f"delta://{folder}?deletion_vectors=true"
        if catalogs:
            address = f"127.0.0.1:{catalogs}/{str(folder).encode().hex()}"
            self.format, self.uri = "iceberg", f"iceberg+rest://{address}"
            settings = {"": "org.apache.iceberg.spark.SparkCatalog", ".type": "rest"}
            settings |= {".uri": f"http://{address}", ".cache-enabled": "false"}
            settings |= {".io-impl": "org.apache.iceberg.hadoop.HadoopFileIO"}
            for name, value in settings.items():
                spark.conf.set(f"spark.sql.catalog.{self.catalog}{name}", value)
            spark.sql(f"CREATE NAMESPACE {self.catalog}.default")

    def name(self, table="orders"):
        is_delta = self.format == "delta"
        return f"delta.`{self.folder}/{table}`" if is_delta else f"{self.catalog}.default.{table}"

    def create(self, columns=ORDERS, layout="", **properties):
        properties["made.by"] = "Spark"
        listed = ", ".join(f"'{name}' = '{value}'" for name, value in properties.items())
        self.sql(
            f"CREATE TABLE $t ({columns}) USING {self.format} {layout} TBLPROPERTIES ({listed})"
        )

    def sql(self, *statements):
        for statement in statements:
            result = self.spark.sql(statement.replace("$t", self.name()))
        return result

    def rows(self, query=f"SELECT {COLUMNS} FROM $t"):
        return sorted(tuple(row.values()) for row in self.sql(query).toArrow().to_pylist())

    def load(self, shop, dest_table="orders", **options):
        ends = {"source_uri": shop.uri, "source_table": "orders", "dest_uri": self.uri}
        return run_ingest(**ends, dest_table=dest_table, **options)

    def read_by_floodmark(self):
        run_ingest(source_uri=self.uri, source_table="orders", dest_uri="file://copy.parquet")
        rows = pyarrow.parquet.read_table("copy.parquet").to_pylist()
        return sorted(tuple(row.values()) for row in rows)

    def compact(self):
        call = f"CALL {self.catalog}.system.rewrite_data_files('default.orders', options => "
        self.sql("OPTIMIZE $t" if self.format == "delta" else call + "map('rewrite-all', 'true'))")


@pytest.fixture
def delta(spark, tmp_path):
    return Lake(spark, tmp_path)


@pytest.fixture
def iceberg(spark, tmp_path, catalogs):
    return Lake(spark, tmp_path, catalogs)


@pytest.fixture(params=["delta", "iceberg"])
def lake(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def large_shop(shop):
    """A file of this many rows is not rewritten for a few of them."""
    shop.add_orders(101, 4000)
    return shop


def change(shop, day):
    shop.sql(
        f"UPDATE orders SET note = 'day {day}', updated_at = '2026-01-0{day}' WHERE id % 50 = {day}"
    )


def test_spark_reads_what_each_strategy_leaves(lake, large_shop):
    strategies = ["replace", "append", "merge", "upsert", "delete+insert", "scd2", "cdc"]
    cursors = {"append": "id", "merge": "updated_at", "delete+insert": "updated_at"}
    tables = {strategy: strategy.replace("+", "_") + "s" for strategy in strategies}

    def load_all():
        for strategy, table in tables.items():
            options = {"incremental_strategy": strategy, "incremental_key": cursors.get(strategy)}
            lake.load(large_shop, table, **options)

    load_all()
    before = large_shop.rows()
    change(large_shop, 1)
    load_all()
    current = {"scd2": "WHERE _valid_to IS NULL"}
    found = lake.rows(
        " UNION ALL ".join(
            f"SELECT '{strategy}' AS strategy, {COLUMNS} FROM {lake.name(table)} "
            + current.get(strategy, "")
            for strategy, table in tables.items()
        )
    )
    after = large_shop.rows()
    assert found == sorted(
        (strategy, *row)
        for strategy in strategies
        for row in (before if strategy == "append" else after)
    )


def test_we_continue_a_mapped_delta_table_that_spark_deletes_from_and_compacts(delta, large_shop):
    features = {
        "enableDeletionVectors": "true",
        "columnMapping.mode": "id",
        "checkpointPolicy": "v2",
    }
    features |= {"checkpointInterval": "2", "enableRowTracking": "true"}
    features |= {"enableInCommitTimestamps": "true", "enableTypeWidening": "true"}
    delta.create(
        ORDERS.replace("id bigint", "id int").replace("note", "`old note`"),
        **{f"delta.{name}": value for name, value in features.items()},
    )
    delta.sql(
        "INSERT INTO $t VALUES (-1, 'theirs', 1, NULL), (-2, 'theirs', 2, NULL)",
        "ALTER TABLE $t RENAME COLUMN `old note` TO note",
        "ALTER TABLE $t ADD CONSTRAINT positive CHECK (amount > 0)",
    )
    delta.load(large_shop, **MERGE)
    delta.sql("DELETE FROM $t WHERE id IN (-1, 7)")
    change(large_shop, 1)
    assert delta.load(large_shop, **MERGE).rows_updated == 80
    expected = [(-2, "theirs", 2, None)] + [row for row in large_shop.rows() if row[0] != 7]
    assert delta.rows() == delta.read_by_floodmark() == expected
    delta.compact()
    large_shop.sql("ALTER TABLE orders ADD tags text[] DEFAULT '{a}'")
    change(large_shop, 2)
    assert delta.load(large_shop, **MERGE).rows_updated >= 80
    # The new column has made that run read every row, so 7 is back.
    ids = "SELECT count(DISTINCT _metadata.row_id), count(tags) >= 80 FROM $t"
    assert delta.rows(ids) == [(4001, True)]


def test_we_load_while_spark_appends_deletes_and_compacts(lake, large_shop):
    lake.load(large_shop, **MERGE)

    def write_with_spark():
        lake.sql("INSERT INTO $t VALUES (-1, 'theirs', 1, NULL), (-2, 'theirs', 2, NULL)")
        for write in (lambda: lake.sql("DELETE FROM $t WHERE id = -1"), lake.compact):
            for attempts_left in reversed(range(10)):
                try:
                    write()
                    break
                except Exception as error:  # Spark gives up when we change a file that it read.
                    assert attempts_left and any(word in str(error) for word in CONFLICTS)

    with concurrent.futures.ThreadPoolExecutor() as pool:
        theirs, loads = pool.submit(write_with_spark), 0
        while not concurrent.futures.wait([theirs], 0.1 * 1.3**loads).done:
            loads += 1
            large_shop.sql(f"UPDATE orders SET note = 'new', updated_at = now() WHERE id = {loads}")
            lake.load(large_shop, **MERGE)
        theirs.result()
    assert loads > 1
    assert lake.rows() == lake.read_by_floodmark() == [(-2, "theirs", 2, None), *large_shop.rows()]


def test_a_generated_column_is_as_spark_computes_it(spark, delta, shop):
    builder = spark._jvm.io.delta.tables.DeltaTable
    table = builder.create(spark._jsparkSession).location(f"{delta.folder}/orders")
    for column in ORDERS.split(", "):
        table = table.addColumn(*column.split())
    expression = "date_format(updated_at, 'yyyy-MM-dd-HH')"
    generated = builder.columnBuilder(spark._jsparkSession, "hour").dataType("string")
    table.addColumn(generated.generatedAlwaysAs(expression).build()).execute()
    change(shop, 1)
    delta.load(shop, **MERGE)
    assert delta.rows(
        f"SELECT count(*), count(DISTINCT hour) FROM $t WHERE hour = {expression}"
    ) == [(100, 2)]


def test_variants_keep_their_types_through_our_rewrites(delta, shop):
    delta.create("id bigint, note string, doc variant")
    delta.sql(
        """INSERT INTO $t SELECT /*+ COALESCE(1) */ * FROM VALUES
        (1, 'a', CAST(DATE '2025-03-01' AS variant)),
        (-1, 'b', to_variant_object(named_struct('x', 1.5D, 'y', X'FF'))),
        (-2, 'c', parse_json('{"b": [1.25, null], "a": "é"}'))"""
    )
    described = "SELECT id, schema_of_variant(doc), to_json(doc) FROM $t WHERE doc IS NOT NULL"
    before = delta.rows(described)
    assert [json.loads(row[2]) for row in delta.read_by_floodmark()] == [
        {"a": "é", "b": [1.25, None]},
        {"x": 1.5, "y": "\\xff"},
        "2025-03-01",
    ]
    assert delta.load(shop, select="id, note", incremental_strategy="upsert").rows_updated == 1
    assert delta.rows(described) == before


def test_spark_restores_our_mark_with_the_rows(delta, shop):
    delta.load(shop, **MERGE)
    shop.add_orders(101, 110)
    delta.load(shop, **MERGE)
    delta.sql("RESTORE TABLE $t TO VERSION AS OF 0")
    assert delta.load(shop, **MERGE).rows_inserted == 10


@pytest.mark.parametrize("granularity", ["file", "partition"])
def test_we_continue_an_iceberg_table_that_spark_deletes_from_and_compacts(
    iceberg, large_shop, granularity
):
    modes = {"write.delete.mode": "merge-on-read", "write.delete.granularity": granularity}
    iceberg.create(layout="PARTITIONED BY (bucket(2, id), days(updated_at))", **modes)
    iceberg.load(large_shop, sql_limit=2000, **MERGE)
    iceberg.load(large_shop, **MERGE)
    iceberg.sql("DELETE FROM $t WHERE id % 1000 = 7")
    for day in (1, 2):
        change(large_shop, day)
        assert iceberg.load(large_shop, **MERGE).rows_updated == 80
        expected = [row for row in large_shop.rows() if row[0] % 1000 != 7]
        assert iceberg.rows() == iceberg.read_by_floodmark() == expected
        iceberg.compact()
    latest = max(row[3] for row in expected)
    assert iceberg.rows("SELECT note FROM $t WHERE id = 52") == [("day 2",)]
    assert iceberg.rows("SELECT min(amount), max(updated_at) FROM $t") == [
        (Decimal("1.25"), latest)
    ]


def test_equality_deletes_remove_only_older_rows(spark, iceberg, large_shop):
    """Flink writes them. Here Iceberg's own library commits one."""
    iceberg.load(large_shop, **MERGE)
    path = iceberg.folder / "deletes.parquet"
    key = pyarrow.field("id", pyarrow.int64(), metadata={"PARQUET:field_id": "1"})
    pyarrow.parquet.write_table(pyarrow.table([[7, 51, 5000]], pyarrow.schema([key])), path)
    library = spark._jvm.org.apache.iceberg
    table = library.spark.Spark3Util.loadIcebergTable(spark._jsparkSession, iceberg.name())
    ids = spark._sc._gateway.new_array(spark._jvm.int, 1)
    ids[0] = 1
    file = library.FileMetadata.deleteFileBuilder(table.spec()).ofEqualityDeletes(ids)
    file = file.withPath(str(path)).withFileSizeInBytes(path.stat().st_size).withRecordCount(3)
    table.newRowDelta().addDeletes(file.build()).commit()
    change(large_shop, 1)
    report = iceberg.load(large_shop, **MERGE)
    assert (report.rows_inserted, report.rows_updated) == (1, 79)
    expected = [row for row in large_shop.rows() if row[0] != 7]
    assert iceberg.rows() == iceberg.read_by_floodmark() == expected


def test_format_3_is_read_with_its_deletion_vectors_and_shredded_variants(iceberg, shop):
    properties = {"format-version": 3, "write.delete.mode": "merge-on-read"}
    properties["read.parquet.vectorization.enabled"] = "false"
    iceberg.create(
        "id bigint, doc variant", **properties, **{"write.parquet.shred-variants": "true"}
    )
    document = """parse_json(format_string('{"n": %d, "tags": ["a"], "odd": %s}',
        id, if(id = 2, '"x"', '1')))"""
    iceberg.sql(
        f"INSERT INTO $t SELECT id, {document} FROM range(0, 9, 1, 1)",
        "DELETE FROM $t WHERE id % 3 = 0",
    )
    assert iceberg.read_by_floodmark() == iceberg.rows("SELECT id, to_json(doc) FROM $t")
    assert iceberg.rows("SELECT file_format FROM $t.delete_files") == [("PUFFIN",)]
    with pytest.raises(ValidationError, match="format 3"):
        iceberg.load(shop, incremental_strategy="append")


def test_executors_load_a_partitioned_table_and_merge_into_it(spark, lake, large_shop):
    partition = "bucket(3, id)" if lake.format == "iceberg" else "third"
    options = MERGE | {"spark": spark, "select": "*, id % 3 AS third", "primary_key": "id"}
    lake.load(large_shop, partition_by=partition, **options)
    change(large_shop, 1)
    assert lake.load(large_shop, **options).rows_updated == 80
    frame = spark.sql("SELECT 5000L AS id, 'frame' AS note, 2L AS third")
    frame.write.format("floodmark").mode("append").save(dest_uri=lake.uri, dest_table="orders")
    assert lake.rows() == [*large_shop.rows(), (5000, "frame", None, None)]
