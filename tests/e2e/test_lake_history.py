"""A lake's earlier versions: what a restore brings back, and an erasure takes."""

import signal
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from command import Pipe, counts, floodmark
from test_delta import MERGE, TABLE, add, rows
from test_delta_features import FIELDS, create, field

ERASE = MERGE | {"full_refresh": True, "mask": "v:md5"}


@pytest.fixture(params=["delta", "iceberg"])
def lake(request, pipe):
    both = pipe("postgres", request.param)
    both.source.run(TABLE)
    return both


@pytest.fixture
def iceberg(pipe):
    both = pipe("postgres", "iceberg")
    both.source.run(TABLE)
    return both


def holders(folder, word=b"secret"):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return [path.name for path in files if word in path.read_bytes()]


def go_back(lake, number=0):
    table = lake.table()
    if lake.engine == "delta":
        table.restore(number)
    else:
        table.manage_snapshots().rollback_to_snapshot(lake.log()[number].snapshot_id).commit()


def kill(both, point, **options):
    run = floodmark(*both.arguments(**options), env={"KILL_AT": point})
    assert run.returncode == -signal.SIGKILL, run.stderr


def test_a_rollback_across_a_new_field_id_needs_a_full_refresh(iceberg):
    add(iceberg, 1)
    iceberg.source.run("ALTER TABLE t ALTER id TYPE numeric(12,1)")
    add(iceberg, 2)
    go_back(iceberg.dest)
    assert 'column "id" got a new field id' in iceberg.fails(2, **MERGE)
    iceberg.load(**MERGE, full_refresh=True)
    assert iceberg.dest.rows("t") == iceberg.source.rows("t")


def test_a_restore_brings_back_the_mark_of_the_version_that_it_names(pipe):
    both = pipe("postgres", "delta")
    both.source.run(TABLE)
    add(both, 1)
    add(both, 2)
    both.dest.delete("id = 2")
    add(both, 3)
    go_back(both.dest)
    assert both.mark() == 1 and counts(add(both)) == (2, 0, 0)


@pytest.mark.parametrize("engine", ["delta", "iceberg"])
def test_a_restored_table_knows_which_files_it_had_loaded(database, tmp_path, engine):
    both = Pipe(database("sqlite"), database(engine))
    options = {"source_uri": f"csv://{tmp_path}/in/*.csv"}
    (tmp_path / "in").mkdir()
    for batch in range(5):
        for n in range(batch * 300, batch * 300 + 300):
            (tmp_path / "in" / f"{n % 300}-{n}.csv").write_text(f"id\n{n}\n")
        both.load(**options)
    go_back(both.dest)
    assert counts(both.load(**options)) == (1200, 0, 0)
    assert both.dest.rows("t", "count(*), count(DISTINCT id)") == [(1500, 1500)]
    assert both.load(**options)["rows_read"] == 0


def test_an_exclusion_erases_a_column_that_the_table_has_since_lost(lake):
    add(lake, 1)
    lake.source.run("ALTER TABLE t ADD email text DEFAULT 'secret'")
    add(lake, 2)
    if lake.dest.engine == "delta":
        go_back(lake.dest)
    else:
        lake.dest.table().update_schema().delete_column("email").commit()
    assert holders(lake.dest.root)
    options = MERGE | {"full_refresh": True, "sql_exclude_columns": "email"}
    lake.load(**options)
    assert holders(lake.dest.root) == []
    kept = set(lake.dest.parts())
    lake.load(**options)
    assert kept < set(lake.dest.parts())


def test_an_erasure_that_never_committed_erases_nothing_later(lake):
    add(lake, 1)
    first = set(lake.dest.parts())
    kill(lake, "before-commit", **ERASE)
    lake.source.run("UPDATE t SET ts = 2")
    add(lake, 3)
    add(lake, 4)
    assert first < set(lake.dest.parts())
    assert list(Path(lake.dest.root).rglob("_floodmark_erase*")) == []


def test_an_erasure_takes_files_from_the_data_path_and_names_those_it_leaves(iceberg, tmp_path):
    elsewhere, added = tmp_path / "data", tmp_path / "added.parquet"
    iceberg.dest.export(rows(8, v="secret"), properties={"write.data.path": f"file://{elsewhere}"})
    pyarrow.parquet.write_table(rows(9), added)
    iceberg.dest.table().add_files([f"file://{added}"])
    add(iceberg, 1, v="secret")
    assert len(holders(elsewhere)) == 2
    assert str(added) in iceberg.load(**ERASE)["stderr"]
    assert holders(elsewhere) == holders(iceberg.dest.root) == [] and added.exists()


def test_an_erasure_takes_sparks_folders_and_fails_writes_that_began_before_it(pipe):
    both = pipe("postgres", "delta")
    both.source.run(TABLE)
    create(
        both.dest, [*FIELDS, field("w", "string")], settings={"delta.randomizeFilePrefixes": "true"}
    )
    for name in ("Xy/part-0.snappy.parquet", "_symlink_format_manifest/v=secret/manifest"):
        Path(both.dest.path, name).parent.mkdir(parents=True)
        Path(both.dest.path, name).write_text("secret")
    add(both, 1, v="secret")
    both.load(**ERASE)
    assert holders(both.dest.root) == []
    assert both.dest.table().metadata().configuration["floodmark.erased"] == "3"


def test_a_load_leaves_the_files_of_a_renamed_table_whose_last_run_was_killed(pipe):
    both = pipe("postgres", "iceberg_rest")
    both.source.run(TABLE)
    both.source.insert("t", (1, "a", 1))
    kill(both, "after-commit", **MERGE)
    both.dest.catalog().rename_table("default.t", "default.former")
    add(both, 2)
    assert both.dest.table("default.former").scan().to_arrow().num_rows == 1
