"""Single files and plain folders as destinations."""

import resource
from pathlib import Path

import pytest

from command import counts, error_of, finish, start

TABLE = "CREATE TABLE t (id INTEGER PRIMARY KEY, k TEXT)"
APPEND = {"strategy": "append", "cursor": "id"}


@pytest.fixture
def folder(pipe):
    both = pipe("sqlite", "parquet")
    both.source.run(TABLE, "INSERT INTO t VALUES (1, 'a/b'), (2, NULL), (3, 'a/b'), (4, 'é =%')")
    return both


def test_a_failed_run_leaves_a_single_file_as_it_was(folder, tmp_path):
    out = tmp_path / "out" / "a.csv"
    folder.load(dest_uri=f"csv://{out}")
    before = out.read_bytes()
    folder.source.run("INSERT INTO t VALUES (5, hex(randomblob(99999)))")
    full = start(
        *folder.arguments(dest_uri=f"csv://{out}"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)),
    )
    assert "cannot write" in error_of(finish(full), 1)
    assert out.read_bytes() == before and list(out.parent.iterdir()) == [out]


def test_a_single_file_is_only_replaced(drop, tmp_path):
    uri = f"file://{tmp_path}/out.jsonl"
    drop.put("a.csv", "id\n1\n1\n")
    assert drop.load(dest_uri=uri, key="id")["strategy"] == "replace"
    assert (tmp_path / "out.jsonl").read_text() == '{"id":1}\n'
    assert "delta://" in drop.fails(2, dest_uri=uri, strategy="append")
    assert "needs a folder" in drop.fails(2, dest_uri=uri, partition_by="id")


def test_partitions_become_folders_that_others_read(folder):
    folder.load(partition_by="k", **APPEND)
    folder.source.run("INSERT INTO t VALUES (5, 'a/b')")
    assert counts(folder.load(**APPEND))[0] == 1
    assert {Path(part).parent.name for part in folder.dest.parts()} == {
        "k=a%2Fb",
        "k=__HIVE_DEFAULT_PARTITION__",
        "k=%C3%A9%20%3D%25",
    }
    assert (
        folder.dest.rows("t") == folder.source.rows("t")
        and folder.verify()["destination_rows"] == 5
    )
    assert "is partitioned by k" in folder.refuses(partition_by="id", **APPEND)
    folder.load(strategy="replace")
    assert [path.name for path in Path(folder.dest.path).glob("*/")] == ["_floodmark"]


def test_a_rerun_clears_a_dead_runs_parts(folder):
    folder.load(**APPEND)
    (part,) = map(Path, folder.dest.parts())
    for name in [part.name.replace("00000000-", "00000001-", 1), f".{part.name}.floodmark-1"]:
        part.with_name(name).write_bytes(part.read_bytes())
    assert counts(folder.load(**APPEND))[0] == 0
    assert folder.dest.parts() == [str(part)]


def test_a_mark_does_not_outlive_the_parts(folder):
    folder.load(**APPEND)
    Path(folder.dest.parts()[0]).unlink()
    assert counts(folder.load(**APPEND))[0] == 4


def test_someone_elses_files_and_another_table_are_not_loaded_over(folder):
    Path(folder.dest.root, "notes.csv").write_text("mine")
    assert "did not write" in folder.fails(2, dest_table=None)
    unnamed = {"dest_uri": f"file://{folder.dest.path}", "dest_table": None}
    folder.load(**unnamed)
    folder.source.run("CREATE TABLE u AS SELECT 1 AS id")
    assert "holds the table t, not u" in folder.fails(2, source_table="u", **unnamed)
    assert folder.dest.rows("t") == folder.source.rows("t")


def test_a_refused_run_creates_no_folder(folder):
    folder.refuses(strategy="merge")
    assert list(Path(folder.dest.root).iterdir()) == []


def test_manifests_are_bounded_and_a_later_or_damaged_one_is_an_error(folder):
    for _ in range(23):
        folder.load()
    assert len(folder.dest.log()) == 20 and len(folder.dest.parts()) == 1
    latest = Path(folder.dest.log()[-1])
    latest.write_text(latest.read_text().replace('"format": 1', '"format": 3'))
    assert "format 3" in folder.fails()
    latest.write_text("{")
    assert latest.name in folder.fails()


def test_appending_in_another_format_is_refused(folder):
    folder.load()
    assert "holds parquet files" in folder.refuses(
        strategy="append", dest_uri=folder.dest.uri.replace("#parquet", "#csv")
    )


def test_state_works_on_a_folder(folder):
    folder.load(**APPEND)
    assert folder.mark() == 4 and folder.state("show", dest_table=None)["states"][0]["table"] == "t"
    assert folder.state("reset")["marks_forgotten"] == 1 and folder.mark() is None


def test_what_a_folder_cannot_hold_is_named(pipe):
    both = pipe("postgres", "parquet")
    both.source.run("CREATE TABLE t AS SELECT time '24:00' AS v, repeat('é', 60) AS k")
    assert 'column "v"' in both.fails()
    assert "cannot write" in both.fails(columns="v:text", partition_by="k")


def test_a_replace_that_drops_the_partitions_says_so(folder):
    folder.load(partition_by="k")
    assert "no longer partitioned by k" in folder.load()["stderr"]


def test_parts_that_another_program_has_compacted_are_not_loaded_again_beside_its_file(folder):
    folder.load(**APPEND)
    compacted = Path(folder.dest.path, "compacted.parquet")
    Path(folder.dest.parts()[0]).rename(compacted)
    assert "compacted.parquet" in folder.refuses(**APPEND)
    compacted.unlink()
    folder.load(full_refresh=True, **APPEND)
    assert folder.dest.rows("t") == folder.source.rows("t")


def test_a_partition_column_whose_name_begins_with_a_dot_keeps_its_parts(folder):
    options = {"select": ["id", 'k AS ".k"'], "partition_by": ".k", **APPEND}
    folder.load(**options)
    assert counts(folder.load(**options))[0] == 0
    assert folder.dest.rows("t") == folder.source.rows("t")
