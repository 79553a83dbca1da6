import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pandas
import polars
import pyarrow
import pytest

import floodmark as fm


def reader_of(shop, **options):
    hwm = fm.DBReader.AutoDetectHWM(name="orders", expression="id")
    return fm.DBReader(connection=shop.uri, source="orders", hwm=hwm, **options)


def ids(rows):
    return sorted(pyarrow.table(rows)["id"].to_pylist())


@pytest.fixture(params=["memory", "yaml", "sql"])
def store(request):
    return {
        "memory": fm.MemoryHWMStore,
        "yaml": lambda: fm.YAMLHWMStore(path="marks"),
        "sql": lambda: fm.SQLHWMStore("sqlite:///marks.db"),
    }[request.param]()


def test_only_a_clean_exit_saves_the_mark(shop, store):
    reader = reader_of(shop)
    with store, fm.IncrementalStrategy():
        assert ids(reader.run()) == list(range(1, 101))
    shop.add_orders(101, 102)
    with pytest.raises(KeyError), store, fm.IncrementalStrategy():
        ids(reader.run())
        raise KeyError
    assert store.get_hwm("orders").value == 100
    with store, fm.IncrementalStrategy():
        data = reader.run()
    assert ids(data) == [101, 102]
    assert store.get_hwm("orders").value == 102


def test_rows_that_are_partly_read_move_no_mark(shop):
    shop.add_orders(101, 200_000)
    store = fm.MemoryHWMStore()
    with pytest.raises(fm.FloodmarkError, match="end"), store, fm.IncrementalStrategy():
        pyarrow.RecordBatchReader.from_stream(reader_of(shop).run()).read_next_batch()
    assert store.get_hwm("orders") is None


def test_batches_resume_after_a_failure(shop, warehouse, store):
    reader, writer = reader_of(shop), fm.DBWriter(connection=warehouse.uri, target="orders")
    with pytest.raises(KeyError), store, fm.IncrementalBatchStrategy(step=30) as batches:
        for number, _ in enumerate(batches):
            rows = reader.run()
            if number == 2:
                raise KeyError
            writer.run(rows)
    assert store.get_hwm("orders").value == 61
    with store, fm.IncrementalBatchStrategy(step=30) as batches:
        for _ in batches:
            writer.run(reader.run())
    assert warehouse.rows() == shop.rows()


@pytest.mark.parametrize("options", [None, {"primary_key": "id"}])
def test_a_failed_write_holds_the_mark_even_if_it_is_caught(shop, warehouse, options):
    warehouse.sql("CREATE TABLE t (id bigint CHECK (id <> 5))")
    store = fm.MemoryHWMStore()
    with pytest.raises(fm.ValidationError, match="written"), store, fm.IncrementalStrategy():
        rows = reader_of(shop, columns=["id"]).run()
        with pytest.raises(fm.IngestError):
            fm.DBWriter(connection=warehouse.uri, target="t", options=options).run(rows)
    assert store.get_hwm("orders") is None


def test_a_second_loop_goes_on_with_the_next_batch(shop):
    reader = reader_of(shop)
    with fm.MemoryHWMStore(), fm.IncrementalBatchStrategy(step=49) as batches:
        next(iter(batches))
        first = ids(reader.run())
        assert [first, *(ids(reader.run()) for _ in batches)] == [
            list(range(1, 51)),
            list(range(51, 100)),
            [100],
        ]


def test_snapshots_need_no_store_and_increments_do(shop):
    reader = reader_of(shop, partitioning=fm.Partitioning("id", 3))
    with fm.SnapshotBatchStrategy(step=2, start=10, stop=14) as batches:
        assert [ids(reader.run()) for _ in batches] == [[10, 11, 12], [13, 14]]
    with fm.SnapshotStrategy():
        assert len(ids(fm.DBReader(connection=shop.uri, source="orders").run())) == 100
    with pytest.raises(fm.ValidationError, match="store"), fm.IncrementalStrategy():
        pass


def store_at(mark):
    store = fm.MemoryHWMStore()
    store.set_hwm(fm.HWM(name="orders", expression="id", entity="orders", value=mark))
    return store


def test_each_thread_has_its_own_scope(shop):
    both = threading.Barrier(2, timeout=60)

    def read(mark):
        with store_at(mark), fm.IncrementalStrategy():
            both.wait()
            found = ids(reader_of(shop).run())
            both.wait()
        return found

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(read, [98, 99])) == [[99, 100], [100]]


def test_each_task_has_its_own_scope(shop):
    async def read(mark):
        with store_at(mark), fm.IncrementalStrategy():
            await asyncio.sleep(0)
            return ids(reader_of(shop).run())

    async def both():
        return await asyncio.gather(read(98), read(99))

    assert asyncio.run(both()) == [[99, 100], [100]]


def test_every_consumer_takes_the_rows(shop):
    reader = fm.DBReader(connection=shop.uri, source="orders")
    assert polars.DataFrame(reader.run()).sort("id").rows() == shop.rows()
    assert duckdb.from_arrow(reader.run()).order("id").fetchall() == shop.rows()
    rows = reader.run()
    frame = pyarrow.table(rows).to_pandas()
    assert list(frame.sort_values("id").itertuples(index=False, name=None)) == shop.rows()
    with pytest.raises(pyarrow.ArrowInvalid, match="read already"):
        pyarrow.table(rows)


def test_a_writer_takes_the_keywords_of_run_ingest(shop, warehouse):
    options = {"incremental_strategy": "upsert", "primary_key": "id", "mask": {"note": "redact"}}
    writer = fm.DBWriter(connection=warehouse.uri, target="orders", options=options)
    for _ in range(2):
        assert writer.run(reader_of_all(shop).run()) == 100
    assert warehouse.sql("SELECT count(*), count(DISTINCT note) FROM orders") == [(100, 1)]


def reader_of_all(shop):
    return fm.DBReader(connection=shop.uri, source="orders")


def test_a_writer_takes_the_data_that_run_ingest_takes(warehouse):
    frame = pandas.DataFrame(
        {
            "tags": [[1, 2], None],
            "place": [{"city": "Oslo"}, {"city": None}],
            "kind": pandas.Categorical(["a", "b"]),
            "nothing": [None, None],
            "wait": pandas.to_timedelta([1, 2], unit="s"),
            "at": pandas.to_datetime(["2025-01-01", None], utc=True),
        },
        index=pandas.Index([7, 9], name="id"),
    )
    polar = polars.DataFrame(
        {"tags": [["a"]], "kind": ["a"]}, {"tags": None, "kind": polars.Categorical}
    )
    unnamed = frame.reset_index(drop=True).iloc[[1, 0, 1]]
    for number, data in enumerate([frame, unnamed, polar]):
        fm.run_ingest(source=data, dest_uri=warehouse.uri, dest_table=f"a{number}")
        fm.DBWriter(connection=warehouse.uri, target=f"b{number}").run(data)
        assert warehouse.sql(f"TABLE b{number}") == warehouse.sql(f"TABLE a{number}")
