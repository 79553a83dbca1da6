"""Delta and Iceberg tables while other programs write them too."""

import contextlib
import threading
import time
from pathlib import Path

import deltalake
import pytest

from command import Pipe, counts, finish, floodmark, report_of
from test_delta import MERGE, TABLE, rows

LAKES = ["delta", "s3+delta", "iceberg", "iceberg_rest"]
OURS = MERGE | {"state_name": "shop"}


@pytest.fixture(params=LAKES)
def lake(request, pipe):
    """The table has our rows 1 and 2, in two files."""
    both = pipe("postgres", request.param)
    both.source.run(TABLE)
    for n in (1, 2):
        both.source.insert("t", (n, "ours", n))
        both.load(**OURS)
    return both


def load_while(both, other_write, **options):
    """The other program commits just before our run does. Says whether we did ours again."""
    with both.paused("before-commit", **(OURS | options)) as run:
        other_write()
    return "Retry" in report_of(run.result())["stderr"]


def values(both):
    return both.dest.rows("t", "id, v")


@pytest.mark.parametrize("strategy", ["merge", "append"])
def test_another_writers_append_costs_us_no_second_load(lake, strategy):
    lake.source.insert("t", (3, "ours", 3))
    options = {"strategy": strategy, "interval_start": 3}
    assert not load_while(lake, lambda: lake.dest.export(rows(9), "append"), **options)
    assert values(lake) == [(1, "ours"), (2, "ours"), (3, "ours"), (9, "theirs")]


def test_a_key_that_another_writer_appends_meanwhile_is_not_doubled(lake):
    lake.source.insert("t", (3, "ours", 3))
    assert load_while(lake, lambda: lake.dest.export(rows(3), "append"))
    assert values(lake) == [(1, "ours"), (2, "ours"), (3, "ours")]


def test_a_compaction_of_a_file_that_we_change_doubles_nothing(lake):
    lake.source.run("UPDATE t SET v = 'new', ts = 5 WHERE id = 1")
    assert load_while(lake, lake.dest.compact)
    assert values(lake) == [(1, "new"), (2, "ours")]


def test_a_compaction_while_we_read_the_source_costs_us_no_second_load(lake):
    lake.source.run("UPDATE t SET v = 'new', ts = 5 WHERE id = 1")
    with lake.paused("after-write", **OURS) as run:
        lake.dest.compact()
        time.sleep(0.5)
    assert report_of(run.result())["stderr"] == "" and values(lake) == [(1, "new"), (2, "ours")]


def test_a_replace_during_a_compaction_leaves_no_old_row(lake):
    lake.source.run("DELETE FROM t WHERE id = 1")
    assert not load_while(lake, lake.dest.compact, strategy="replace", cursor=None)
    assert values(lake) == [(2, "ours")]


def test_a_table_that_is_emptied_meanwhile_is_loaded_whole(lake):
    lake.source.insert("t", (3, "ours", 3))
    assert load_while(lake, lambda: lake.dest.delete("id > 0"))
    assert lake.dest.rows("t") == lake.source.rows("t")


def test_cdc_notices_an_edit_that_was_made_during_its_last_run(lake):
    lake.load(strategy="cdc", state_name="shop")
    lake.source.insert("t", (3, "ours", 3))
    with lake.paused("after-write", strategy="cdc", state_name="shop"):
        lake.dest.export(rows(9), "append")
        time.sleep(0.5)
    lake.load(strategy="cdc", state_name="shop")
    assert lake.dest.rows("t") == lake.source.rows("t")


def test_our_commits_fail_no_append_of_another_writers(lake):
    theirs = lake.dest.table()
    lake.source.insert("t", (3, "ours", 3))
    lake.load(**OURS)
    if lake.dest.engine == "delta":
        deltalake.write_deltalake(theirs, rows(9), mode="append")
    else:
        theirs.append(rows(9))
    assert len(values(lake)) == 4 and lake.mark() == 3


def test_runs_that_race_with_each_other_and_another_writer_double_nothing(lake):
    stop, appended, compactions = threading.Event(), [], threading.Semaphore(0)

    def append_and_maintain():
        while not stop.is_set():
            with contextlib.suppress(Exception):  # It may lose every race that it tries.
                lake.dest.export(rows(-len(appended) - 1), "append")
                appended.append(True)
            if compactions.acquire(timeout=0.05):
                floodmark("maintain", "--dest-uri", lake.dest.uri, "--dest-table", "t")

    other = threading.Thread(target=append_and_maintain)
    other.start()
    try:
        for n in range(3, 6):
            lake.source.run(f"INSERT INTO t VALUES ({n}, 'ours', {n})", f"UPDATE t SET ts = {n}")
            runs = [lake.start(**OURS) for _ in range(2)]
            compactions.release()  # Each can cost a run one of its five retries.
            assert sum(counts(report_of(finish(run)))[0] for run in runs) == 1
    finally:
        stop.set()
        other.join()
    assert [n for n, _ in values(lake)] == sorted({*range(-len(appended), 6)} - {0})


def test_a_file_that_a_vacuum_takes_before_our_commit_is_written_again(pipe):
    both = pipe("postgres", "delta")
    both.source.run(TABLE, "INSERT INTO t VALUES (1, 'ours', 1)")
    with both.paused("before-commit", **OURS) as run:
        Path(both.dest.parts()[0]).unlink()
    assert "removed a new file" in report_of(run.result())["stderr"]
    assert values(both) == [(1, "ours")]


@pytest.fixture(params=["delta", "iceberg", "iceberg_rest"])
def large(request, pipe):
    """One file of 5,000 rows, in a table that takes deletes."""
    both = pipe("postgres", request.param)
    both.dest.uri += "?deletion_vectors=true" * (request.param == "delta")
    both.source.run(TABLE, "INSERT INTO t SELECT g, 'a', g FROM generate_series(1, 5000) g")
    both.load(**MERGE)
    return both


@pytest.mark.sampled
@pytest.mark.parametrize("options", [MERGE, {"strategy": "cdc"}], ids=["merge", "cdc"])
def test_a_few_changed_rows_do_not_rewrite_their_file(large, database, options):
    first = large.dest.data_files()
    for n in (1, 2):
        large.source.run(f"UPDATE t SET v = 'b', ts = {n + 5000} WHERE id % 100 <= {n}")
        assert counts(large.load(**options)) == (0, 50 + n * 50, 0)
        assert first < large.dest.data_files() and large.dest.rows("t") == large.source.rows("t")
    back = Pipe(large.dest, database("sqlite"))
    back.load()
    assert back.dest.rows("t") == large.source.rows("t")
    large.source.run("UPDATE t SET v = 'c', ts = 9000 WHERE id % 3 = 0")
    large.load(**options)
    assert not first & large.dest.data_files() and large.dest.rows("t") == large.source.rows("t")


def test_small_files_are_compacted_as_they_come_and_cdc_still_trusts_the_table(large):
    large.load(strategy="cdc")
    for n in range(20):
        large.source.insert("t", (-n, "b", n))
        assert large.load(strategy="cdc")["method"] == "row versions"
    assert len(large.dest.data_files()) < 8 and large.dest.rows("t") == large.source.rows("t")
