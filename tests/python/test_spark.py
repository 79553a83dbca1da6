import hmac
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import deltalake
import pyarrow.parquet
import pytest
from pyspark import TaskContext

import servers
from floodmark import IngestError, ValidationError, run, run_ingest, verify


def read(spark, shop, **options):
    reader = spark.read.format("floodmark")
    return reader.load(source_uri=shop.uri, source_table="orders", **options)


def rows_of(table):
    return sorted(tuple(row.values()) for row in table.to_pylist())


@pytest.fixture(params=["postgres", "delta", "parquet"])
def destination(request, warehouse, tmp_path):
    """Its URI, and how another client reads its table `orders`."""
    lake = tmp_path / "lake"
    return {
        "postgres": (warehouse.uri, warehouse.rows),
        "delta": (
            f"delta://{lake}",
            lambda: rows_of(deltalake.DeltaTable(lake / "orders").to_pyarrow_table()),
        ),
        "parquet": (
            f"file://{lake}/#parquet",
            lambda: rows_of(pyarrow.parquet.read_table(lake / "orders")),
        ),
    }[request.param]


def test_partitions_share_a_snapshot_and_a_window(spark, shop):
    frame = read(
        spark,
        shop,
        partition_column="id",
        num_partitions=3,
        incremental_key="id",
        interval_start=11,
    )
    assert frame.rdd.getNumPartitions() == 3
    planned = shop.rows()[10:]
    shop.sql("DELETE FROM orders WHERE id % 2 = 0")
    assert rows_of(frame.toArrow()) == planned


@pytest.mark.parametrize("destination", ["postgres", "delta"], indirect=True)
def test_executors_merge_and_the_driver_keeps_the_mark(spark, shop, destination):
    uri, rows = destination
    job = {"source_uri": shop.uri, "source_table": "orders", "dest_uri": uri, "spark": spark}
    job |= {
        "dest_table": "orders",
        "incremental_strategy": "merge",
        "incremental_key": "updated_at",
    }
    shop.add_orders(101, 5000)
    assert run_ingest(**job).rows_inserted == 5000
    shop.sql("UPDATE orders SET note = NULL, updated_at = '2026-01-01' WHERE id % 100 = 0")
    report = run_ingest(**job)
    assert (report.rows_updated, report.commits) == (50, 1)
    assert report.rows_read < 100
    assert rows() == shop.rows()


def test_appends_double_nothing(spark, shop, destination):
    uri, rows = destination
    job = {"source_uri": shop.uri, "source_table": "orders", "dest_uri": uri, "spark": spark}
    job |= {"dest_table": "orders", "incremental_strategy": "append", "incremental_key": "id"}
    run_ingest(**job)
    shop.add_orders(101, 5000)
    assert run_ingest(**job).rows_inserted == 4900
    assert run_ingest(**job).rows_inserted == 0
    assert rows() == shop.rows()


@pytest.mark.parametrize(
    ("strategy", "current"),
    [
        ("replace", "true"),
        ("delete+insert", "true"),
        ("cdc", "true"),
        ("scd2", "_valid_to IS NULL"),
    ],
)
def test_other_strategies_follow_the_source(spark, shop, warehouse, strategy, current):
    job = {"source_uri": shop.uri, "source_table": "orders", "dest_uri": warehouse.uri}
    job |= {"incremental_strategy": strategy, "spark": spark}
    job |= {"incremental_key": "updated_at"} if strategy == "delete+insert" else {}
    run_ingest(**job)
    shop.sql("UPDATE orders SET note = NULL, updated_at = '2026-01-01' WHERE id = 7")
    if strategy != "delete+insert":
        shop.sql("DELETE FROM orders WHERE id = 8")
    run_ingest(**job)
    assert warehouse.rows(f"orders WHERE {current}") == shop.rows()


def test_overwrite_keeps_every_kind_of_value(spark, warehouse):
    values = {
        "9007199254740993L": "9007199254740993",
        "1Y": "1",
        "double('NaN')": "NaN",
        "12345678901234567890.123": "12345678901234567890.123",
        "x'00ff'": "\\x00ff",
        "date '2025-03-01'": "2025-03-01",
        "timestamp_ntz '2025-03-01 10:00:00.000001'": "2025-03-01 10:00:00.000001",
        "timestamp '2025-03-01 10:00:00+05:45'": "2025-03-01 10:00:00+05:45",
        "named_struct('a', array(1, null))": '("{1,NULL}")',
        "map('a', 1)": '{"a": 1}',
        "string(null)": None,
    }
    frame = spark.range(1).selectExpr(*(f"{each} AS c{i}" for i, each in enumerate(values)))
    for _ in range(2):
        frame.write.format("floodmark").mode("overwrite").save(
            dest_uri=warehouse.uri, dest_table="t"
        )
    columns = ", ".join(f"c{i}::text" for i in range(len(values)))
    assert warehouse.sql(f"SELECT {columns} FROM t") == [tuple(values.values())]


def test_lists_and_structs_are_read_as_sparks_own(spark, warehouse):
    warehouse.sql("CREATE TYPE place AS (city text, seen date[])")
    warehouse.sql("CREATE TABLE t (tags text[], home place)")
    warehouse.sql("INSERT INTO t VALUES ('{a,b}', ROW('Oslo', '{2025-03-01}'))")
    frame = spark.read.format("floodmark").load(source_uri=warehouse.uri, source_table="t")
    asked = frame.selectExpr("explode(tags)", "home.city", "year(home.seen[0])").collect()
    assert list(map(tuple, asked)) == [("a", "Oslo", 2025), ("b", "Oslo", 2025)]


def test_a_source_with_no_snapshot_to_share_is_read_whole(spark, shop, warehouse, tmp_path, caplog):
    uri = f"sqlite:///{tmp_path}/shop.db"
    run_ingest(source_uri=shop.uri, source_table="orders", dest_uri=uri)
    frame = spark.read.format("floodmark").load(
        source_uri=uri, source_table="orders", partition_column="id", num_partitions=2
    )
    assert sorted(row.id for row in frame.collect()) == list(range(1, 101))
    run_ingest(source_uri=uri, source_table="orders", dest_uri=warehouse.uri, spark=spark)
    assert "not on the cluster" in caplog.text
    assert warehouse.sql("SELECT count(*) FROM orders") == [(100,)]


def test_a_task_killed_in_mid_write_doubles_nothing(spark, shop, destination, tmp_path):
    uri, rows = destination
    shop.add_orders(101, 100_000)
    killed = tmp_path / "killed"

    def die_once(batches):
        for number, batch in enumerate(batches):
            if number == 3 and not killed.exists():
                killed.touch()
                time.sleep(1)
                os.kill(os.getpid(), signal.SIGKILL)
            yield batch

    frame = read(spark, shop, partition_column="id", num_partitions=2)
    writer = frame.mapInArrow(die_once, frame.schema).write.format("floodmark")
    writer.mode("append").save(dest_uri=uri, dest_table="orders")
    assert killed.exists()
    assert rows() == shop.rows()


@pytest.mark.sampled(count=1)
@pytest.mark.parametrize("destination", ["postgres", "parquet"], indirect=True)
def test_a_speculative_task_doubles_nothing(spark, shop, destination, tmp_path):
    uri, rows = destination
    shop.add_orders(101, 50_000)
    overtaken = tmp_path / "overtaken"

    def straggle(batches):
        task = TaskContext.get()
        yield from batches
        if task.attemptNumber() > 0:
            overtaken.touch()
        # So that both attempts have staged all their rows, and race to finish.
        deadline = time.monotonic() + 60
        while task.partitionId() == 0 and not overtaken.exists() and time.monotonic() < deadline:
            time.sleep(0.01)

    frame = read(spark, shop, partition_column="id", num_partitions=2)
    writer = frame.mapInArrow(straggle, frame.schema).write.format("floodmark")
    writer.mode("append").save(dest_uri=uri, dest_table="orders")
    assert overtaken.exists()
    # A plain folder shows the loser's part to other programs until the next run.
    assert verify(source_uri=shop.uri, source_table="orders", dest_uri=uri, dest_table="orders")
    run_ingest(
        source_uri=shop.uri,
        source_table="orders",
        dest_uri=uri,
        dest_table="orders",
        incremental_strategy="append",
        where="false",
    )
    assert rows() == shop.rows()


def test_a_large_table_is_cut_by_pages_and_can_be_counted(spark, shop):
    shop.add_orders(101, 300_000)
    frame = read(spark, shop, num_partitions=3)
    assert frame.rdd.getNumPartitions() == 3
    assert frame.count() == 300_000
    assert frame.selectExpr("sum(id)").first()[0] == 300_000 * 300_001 // 2


def test_executors_mask_and_write_to_a_bucket(spark, shop):
    with servers.minio() as store:
        folder = store.new_folder() + "/orders"
        job = {
            "source_uri": shop.uri,
            "source_table": "orders",
            "dest_uri": store.uri(folder, delta=True),
            "spark": spark,
        }
        with pytest.raises(ValidationError, match="sequential"):
            run_ingest(**job, mask="note:sequential")
        run_ingest(**job, mask={"note": "hmac:key"}, incremental_strategy="cdc")
        table = deltalake.DeltaTable(f"s3://{folder}", storage_options=store.delta_options)
        notes = [row[1] for row in rows_of(table.to_pyarrow_table())]
    assert notes == [hmac.new(b"key", row[1].encode(), "sha256").hexdigest() for row in shop.rows()]


def test_a_load_outlives_a_task_that_is_cut_off(spark, shop, warehouse):
    shop.add_orders(101, 400_000)
    cut = (
        "SELECT pg_terminate_backend(pid) FROM (SELECT pid FROM pg_stat_progress_copy "
        "WHERE datname = current_database() AND tuples_processed > 0 LIMIT 1) one"
    )
    job = {"source_uri": shop.uri, "source_table": "orders", "dest_uri": warehouse.uri}
    with ThreadPoolExecutor(1) as pool, warehouse.connect() as watcher:
        load = pool.submit(run_ingest, **job, spark=spark, extract_parallelism=2)
        while not watcher.execute(cut).fetchall():
            assert not load.done(), load.result()
        assert load.result().rows_inserted == 400_000
    digest = "SELECT count(*), sum(hashtext(orders::text)) FROM orders"
    assert warehouse.sql(digest) == shop.sql(digest)
    assert warehouse.sql("SELECT tablename FROM pg_tables WHERE tablename ~ '_part_'") == []


def test_a_bad_value_on_an_executor_loads_nothing(spark, shop, warehouse):
    job = {"source_uri": shop.uri, "source_table": "orders", "dest_uri": warehouse.uri}
    with pytest.raises(IngestError, match="note"):
        run_ingest(**job, spark=spark, columns="note:bigint")
    assert warehouse.sql("SELECT to_regclass('orders')") == [(None,)]


@pytest.mark.parametrize("uri", ["sqlite:///lake.db", "duckdb:///lake.db"])
def test_a_destination_that_executors_cannot_reach_is_refused(spark, shop, uri):
    with pytest.raises(ValidationError, match="executor"):
        run_ingest(source_uri=shop.uri, source_table="orders", dest_uri=uri, spark=spark)


def test_the_executors_make_a_logs_first_copy(spark, shop, warehouse):
    job = {"source_uri": shop.log_uri, "source_table": "orders", "dest_uri": warehouse.uri}
    job |= {"incremental_strategy": "merge", "spark": spark}
    spark.sparkContext.setJobGroup("first copy", "")
    assert run_ingest(**job).rows_inserted == 100
    shop.sql("DELETE FROM orders WHERE id = 1")
    assert run_ingest(**job).rows_read == 1
    assert len(spark.sparkContext.statusTracker().getJobIdsForGroup("first copy")) == 1
    assert warehouse.rows("orders WHERE NOT _cdc_deleted") == shop.rows()


def test_a_run_file_loads_on_the_cluster(spark, shop, warehouse):
    Path("shop.yaml").write_text(
        "tables:\n- {source-table: orders, incremental-strategy: cdc, loaded-at: at, "
        "soft-delete: gone, rename: 'note:word', after-sql: 'SELECT COUNT(*) = 100 FROM :table'}"
    )
    job = {"source_uri": shop.uri, "dest_uri": warehouse.uri, "spark": spark}
    assert run("shop.yaml", **job)["orders"].rows_inserted == 100
    shop.sql("DELETE FROM orders WHERE id = 1")
    report = run("shop.yaml", **job)["orders"]
    assert (report.rows_updated, report.rows_deleted) == (0, 1)
    assert warehouse.sql("SELECT count(word), count(gone), count(DISTINCT at) FROM orders") == [
        (100, 1, 2)
    ]
    with pytest.raises(ValidationError, match="without Spark"):
        run_ingest(source_table="orders", dest_table="u", rejects="bad", **job)


def test_a_table_that_was_swapped_is_not_read_as_empty(spark, warehouse):
    warehouse.sql("CREATE SCHEMA live; CREATE TABLE live.t AS SELECT 1 AS id")
    frame = spark.read.format("floodmark").load(source_uri=warehouse.uri, source_table="live.t")
    assert len(frame.collect()) == 1
    warehouse.sql(
        "ALTER SCHEMA live RENAME TO old; CREATE SCHEMA live; CREATE TABLE live.t AS TABLE old.t"
    )
    with pytest.raises(Exception, match="replaced after the snapshot"):
        frame.collect()


def test_a_schema_that_is_not_the_sources_is_refused(spark, warehouse):
    warehouse.sql("CREATE TABLE t AS SELECT 'A'::text AS a, 'B'::text AS b")
    reader = spark.read.format("floodmark").schema("b string, a string")
    with pytest.raises(Exception, match="cast in Spark"):
        reader.load(source_uri=warehouse.uri, source_table="t").collect()


def test_a_write_takes_a_list_of_masks_and_makes_no_field_a_column(spark, warehouse):
    frame = spark.range(1).selectExpr("'a' AS a", "'bb' AS b", "named_struct('x', 1, 'y', 2) AS s")
    ends = {"dest_uri": warehouse.uri, "dest_table": "t"}
    with pytest.raises(Exception, match="Select them in Spark"):
        frame.write.format("floodmark").mode("append").save(**ends, flatten=1)
    frame.write.format("floodmark").mode("append").save(**ends, mask=["a:stars", "b:stars"])
    assert warehouse.sql("SELECT a, b FROM t") == [("*", "**")]


def test_a_field_cannot_be_numbered_across_executors(spark, shop, warehouse):
    shop.sql("""CREATE TABLE t AS SELECT '{"email": "a@x"}'::jsonb AS doc""")
    job = {"source_uri": shop.uri, "source_table": "t", "dest_uri": warehouse.uri}
    with pytest.raises(ValidationError, match="sequential"):
        run_ingest(**job, spark=spark, mask="doc.email:sequential")


def test_a_masked_load_drops_what_a_failed_job_staged(spark, shop, warehouse):
    ends = {"dest_uri": warehouse.uri, "dest_table": "orders"}
    parts = "SELECT count(*) FROM pg_tables WHERE tablename ~ '_part_'"
    writer = read(spark, shop).write.format("floodmark").mode("append")
    with pytest.raises(Exception, match="the check is false"):
        writer.save(**ends, after_sql="SELECT false")
    assert warehouse.sql(parts) != [(0,)]
    run_ingest(source_uri=shop.uri, source_table="orders", **ends, mask="note:hash")
    assert warehouse.sql(parts) == [(0,)]
