import datetime
import logging
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pandas
import polars
import pyarrow
import pytest

import floodmark
from floodmark import IngestError, ValidationError, run_ingest, run_ingest_tables, verify


def test_merge_reads_only_changes_and_verify_sees_a_difference(shop, warehouse):
    ends = {"source_uri": shop.uri, "source_table": "orders", "dest_uri": warehouse.uri}
    job = ends | {"incremental_strategy": "merge", "incremental_key": "updated_at"}
    assert run_ingest(**job).rows_inserted == 100
    shop.sql("UPDATE orders SET note = 'new', updated_at = '2026-01-01' WHERE id = 7")
    assert verify(**ends).different == 1
    report = run_ingest(**job, primary_key=["id"], lookback=datetime.timedelta(seconds=5))
    assert report.rows_read < 10
    assert warehouse.rows() == shop.rows()
    assert verify(**ends)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"incremental_strategy": "mrege"}, "mrege"),
        ({"primary_keys": "id"}, "primary.keys"),
        ({"page_size": "many"}, "many"),
        ({"source": pyarrow.table({"id": [1]})}, "either"),
    ],
)
def test_refusals_name_their_cause(shop, warehouse, wrong, cause):
    with pytest.raises(ValidationError, match=cause):
        run_ingest(source_uri=shop.uri, source_table="orders", dest_uri=warehouse.uri, **wrong)
    assert warehouse.sql("SELECT to_regclass('orders')") == [(None,)]


def test_a_value_that_does_not_fit_is_a_failure(shop, warehouse):
    job = {"source_uri": shop.uri, "source_table": "orders", "dest_uri": warehouse.uri}
    with pytest.raises(IngestError, match="note") as caught:
        run_ingest(**job, columns={"note": "bigint"})
    assert caught.value.kind == "data"


@pytest.mark.parametrize(
    "kind",
    [lambda table: table, polars.from_arrow, pyarrow.Table.to_pandas, duckdb.from_arrow],
    ids=["pyarrow", "polars", "pandas", "duckdb"],
)
def test_any_arrow_stream_is_a_source(warehouse, kind):
    job = {"dest_uri": warehouse.uri, "dest_table": "t", "incremental_strategy": "upsert"}
    for ids, notes in (([1, 2**62], ["é", None]), ([1], [""])):
        run_ingest(source=kind(pyarrow.table({"id": ids, "note": notes})), primary_key="id", **job)
    assert warehouse.sql("SELECT id, note FROM t ORDER BY id") == [(1, ""), (2**62, None)]


@pytest.mark.parametrize(
    ("source", "stored"),
    [
        (polars.Series("a", ["x", None], polars.Categorical).to_frame(), [("x",), (None,)]),
        (pandas.DataFrame({"a": [1]}, pandas.RangeIndex(10, 11, name="id")), [(10, 1)]),
        (pyarrow.table({"a": pyarrow.array([1], "int8").cast(pyarrow.bool8())}), [(True,)]),
        (polars.DataFrame({"a": [["x", None]], "b": [{"n": 1}]}), [(["x", None], "(1)")]),
    ],
)
def test_odd_columns_keep_their_meaning(warehouse, source, stored):
    run_ingest(source=source, dest_uri=warehouse.uri, dest_table="t")
    assert repr(warehouse.sql("SELECT * FROM t")) == repr(stored)


def test_flatten_makes_columns_of_a_struct(warehouse):
    source = pyarrow.table({"home": [{"city": "Oslo"}]})
    run_ingest(source=source, dest_uri=warehouse.uri, dest_table="t", flatten=1)
    assert warehouse.sql("SELECT home__city FROM t") == [("Oslo",)]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (pandas.to_timedelta([1999]), "finer than a microsecond"),
        (pandas.period_range("2020-01", periods=2, freq="M"), "periods"),
        ([1, "x"], "cannot be Arrow"),
    ],
)
def test_values_that_would_change_are_errors(values, cause):
    with pytest.raises((IngestError, ValidationError), match=cause):
        run_ingest(
            source=pandas.DataFrame({"a": values}), dest_uri="duckdb:///lake.db", dest_table="t"
        )


def test_a_program_may_end_while_a_daemon_thread_is_in_a_call():
    program = """if True:
        import threading, time, floodmark
        store = floodmark.MemoryHWMStore()
        def ask():
            while True:
                store.get_hwm("x")
        threading.Thread(target=ask, daemon=True).start()
        time.sleep(0.2)"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_stream_that_fails_loads_nothing(warehouse):
    batch = pyarrow.record_batch({"id": [1]})

    def batches():
        yield batch
        raise OSError("the feed broke")

    stream = pyarrow.RecordBatchReader.from_batches(batch.schema, batches())
    with pytest.raises(IngestError, match="the feed broke"):
        run_ingest(source=stream, dest_uri=warehouse.uri, dest_table="t")
    assert warehouse.sql("SELECT to_regclass('t')") == [(None,)]


def test_statements_go_to_logging(shop, caplog, capfd):
    with caplog.at_level(logging.DEBUG, "floodmark"):
        run_ingest(source_uri=shop.uri, source_table="orders", dest_uri="sqlite:///copy.db")
    assert "CREATE TABLE" in caplog.text
    assert capfd.readouterr() == ("", "")


def test_other_threads_run_and_ctrl_c_cancels(shop, warehouse):
    program = """if True:
        import sys, threading, floodmark
        threading.Thread(target=lambda: print(input(), flush=True)).start()
        floodmark.run_ingest(source_uri=sys.argv[1], dest_uri=sys.argv[2], dest_table="t",
            source_table="query:SELECT 1 AS id FROM pg_sleep(600)")"""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    child = subprocess.Popen(
        [sys.executable, "-c", program, shop.uri, warehouse.uri],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        text=True,
        **pipes,
    )
    while not shop.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"):
        assert child.poll() is None
        time.sleep(0.05)
    print("alive", file=child.stdin, flush=True)
    assert child.stdout.readline() == "alive\n"
    child.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in child.communicate(timeout=60)[1]
    assert warehouse.sql("SELECT to_regclass('t')") == [(None,)]


def test_many_tables_follow_a_log_and_a_failing_one_raises(shop, warehouse):
    shop.sql("CREATE TABLE lines (id int PRIMARY KEY)")
    ends = {"source_uri": shop.log_uri, "dest_uri": warehouse.uri}
    assert run_ingest_tables(**ends)["public.orders"].rows_inserted == 100
    warehouse.sql("ALTER TABLE lines ADD CHECK (id > 0)")
    shop.sql("DELETE FROM orders WHERE id = 1; INSERT INTO lines VALUES (0)")
    with pytest.raises(IngestError, match=r"public\.lines"):
        run_ingest_tables(**ends)
    assert warehouse.rows() == shop.rows()


def test_a_stream_runs_until_its_event_is_set(shop, warehouse):
    ends = {"source_uri": shop.log_uri, "source_table": "orders", "dest_uri": warehouse.uri}
    run_ingest(**ends)
    stop = threading.Event()
    with ThreadPoolExecutor() as threads:
        stream = threads.submit(run_ingest, **ends, stream=True, flush_interval="50ms", stop=stop)
        shop.add_orders(101, 102)
        deadline = time.monotonic() + 60
        while warehouse.rows() != shop.rows() and time.monotonic() < deadline:
            time.sleep(0.05)
        stop.set()
    assert (stream.result().method, stream.result().rows_inserted) == ("log", 2)


def test_a_run_file_is_loaded_verified_and_on_record(shop, warehouse):
    Path("shop.yaml").write_text(
        "defaults: {incremental-strategy: merge, incremental-key: id}\ntables: [orders]\n"
    )
    ends = {"source_uri": shop.uri, "dest_uri": warehouse.uri}
    table = {"dest_uri": warehouse.uri, "dest_table": "orders"}
    assert [each["key"] for each in floodmark.discover(source_uri=shop.uri)] == [["id"]]
    assert floodmark.run("shop.yaml", **ends)["orders"].rows_inserted == 100
    assert floodmark.verify_tables(Path("shop.yaml"), **ends)["orders"].equal
    assert [each["rows_inserted"] for each in floodmark.history(**table)] == [100]
    floodmark.set_state(value=90, **table)
    assert [each["mark"] for each in floodmark.state(**table)] == ["90"]
    assert floodmark.reset_state(**table) == 1
    with pytest.raises(ValidationError, match=r"missing\.yaml"):
        floodmark.run("missing.yaml")


def test_a_run_files_stream_can_be_stopped_and_its_slot_dropped(shop, warehouse):
    Path("shop.yaml").write_text("stream: true\nflush-interval: 50ms\ntables: [orders]\n")
    ends, stop = {"source_uri": shop.log_uri, "dest_uri": warehouse.uri}, threading.Event()
    floodmark.run("shop.yaml", stream=False, **ends)
    with ThreadPoolExecutor() as pool:
        stream = pool.submit(floodmark.run, "shop.yaml", stop=stop, **ends)
        shop.add_orders(101, 102)
        while len(warehouse.rows()) < 102 and not stream.done():
            time.sleep(0.05)
        stop.set()
        assert stream.result()["orders"].rows_inserted == 2
    [slot] = floodmark.capture_status(source_uri=shop.log_uri)
    assert floodmark.drop_capture(source_uri=shop.log_uri)["slot"] == slot["slot"]


def test_preview_and_maintain():
    frame = pandas.DataFrame({"email": ["a@x"]})
    assert floodmark.preview(source=frame, mask={"email": "stars"}).rows == [["***"]]
    run_ingest(source=frame, dest_uri="delta://lake", dest_table="t", rename={"email": "to"})
    assert len(floodmark.maintain(dest_uri="delta://lake", dest_table="t")) == 1


@pytest.mark.parametrize("option", [{"where": "nope > 1"}, {"columns": "n:int"}, {"select": "x"}])
def test_an_error_names_no_temporary_file(option):
    with pytest.raises(floodmark.FloodmarkError) as caught:
        run_ingest(source=pandas.DataFrame({"n": ["x"]}), dest_table="t", **option)
    assert "arrows" not in str(caught.value) and "/" not in str(caught.value)
