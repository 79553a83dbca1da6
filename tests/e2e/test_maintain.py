"""floodmark maintain, on Delta and Iceberg tables."""

import os
import time
from pathlib import Path

import pytest

from command import counts, error_of, flags, floodmark, report_of
from test_delta import MERGE, TABLE, add

LONG_AGO = (time.time() - 40 * 86400,) * 2


@pytest.fixture(params=["delta", "iceberg", "iceberg_rest"])
def lake(request, pipe):
    both = pipe("postgres", request.param)
    both.source.run(TABLE)
    for n in range(3):
        add(both, n)
    return both


def maintain(both, **options):
    arguments = flags(**({"dest_uri": both.dest.uri, "json": True} | options))
    (table,) = report_of(floodmark("maintain", *arguments))["tables"]
    return table


def all_files(both):
    return {path for path in Path(both.dest.path).rglob("*") if path.is_file()}


def data_folder(both):
    return Path(both.dest.parts()[0]).parent


def test_it_compacts_and_keeps_every_version_of_the_retention_period(lake):
    before = all_files(lake)
    assert maintain(lake, dry_run=True)["files_compacted"] == 3 and all_files(lake) == before
    for path in before:
        os.utime(path, LONG_AGO)
    done = maintain(lake)
    assert [done[name] for name in ("files_compacted", "files_written", "files_removed")] == [
        3,
        1,
        0,
    ]
    assert len(lake.dest.data_files()) == 1 and before <= all_files(lake)
    assert maintain(lake)["files_compacted"] == 0
    assert lake.dest.rows("t") == lake.source.rows("t") and add(lake, 3)["rows_read"] == 2


def test_it_removes_what_only_expired_versions_use(lake):
    for n in range(3, 12):
        add(lake, n)
    lake.dest.keep_no_history()
    maintain(lake)
    time.sleep(1.1)
    maintain(lake)
    assert set(lake.dest.parts()) == lake.dest.data_files() and len(lake.dest.log()) < 5
    assert lake.mark() == 11 and counts(add(lake, 12)) == (1, 0, 0)
    assert lake.dest.rows("t") == lake.source.rows("t")


def test_an_orphan_goes_only_when_no_writer_can_still_commit_it(lake):
    lake.dest.keep_no_history()
    old, recent = (data_folder(lake) / f"{name}.parquet" for name in ("old", "recent"))
    notes = Path(lake.dest.path, "backup", "notes.parquet")
    notes.parent.mkdir()
    for path in (old, recent, notes):
        path.write_text("x")
    for path in (old, notes):
        os.utime(path, LONG_AGO)
    maintain(lake)
    assert [path.exists() for path in (old, recent, notes)] == [False, True, True]


def test_it_leaves_the_files_of_a_running_load_however_old(lake):
    lake.dest.keep_no_history()
    maintain(lake)
    before = set(lake.dest.parts())
    lake.source.insert("t", (3, "ours", 3))
    with lake.paused("before-commit", **MERGE) as run:
        (new,) = set(lake.dest.parts()) - before
        os.utime(new, LONG_AGO)
        maintain(lake)
    assert report_of(run.result())["stderr"] == ""
    assert lake.dest.rows("t") == lake.source.rows("t")


def test_a_renamed_table_that_shares_the_folder_keeps_its_files(pipe):
    both = pipe("postgres", "iceberg_rest")
    both.source.run(TABLE)
    add(both, 1)
    both.dest.catalog().rename_table("default.t", "default.former")
    add(both, 2)
    for path in all_files(both):
        os.utime(path, LONG_AGO)
    assert maintain(both, dest_table="t")["files_removed"] == 0
    assert both.dest.table("default.former").scan().to_arrow().num_rows == 1


def test_a_tagged_snapshot_outlives_the_retention_period(pipe):
    both = pipe("postgres", "iceberg")
    both.source.run(TABLE)
    add(both, 1)
    table = both.dest.table()
    first = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_tag(first, "audit").commit()
    add(both, 2)
    both.dest.keep_no_history()
    assert maintain(both)["versions_expired"] == 1
    assert both.dest.table().scan(snapshot_id=first).to_arrow().num_rows == 1


def test_it_refuses_what_is_no_lake(tmp_path):
    for uri in (f"sqlite:///{tmp_path}/a.db", f"file://{tmp_path}/"):
        assert "only Delta Lake and Iceberg" in error_of(
            floodmark("maintain", "--dest-uri", uri), 2
        )
