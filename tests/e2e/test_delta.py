"""Delta tables, beside the deltalake package."""

import datetime
import json
from decimal import Decimal
from pathlib import Path

import pyarrow
import pytest

from command import Drop, Pipe, counts

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v text, ts int)"
MERGE = {"strategy": "merge", "cursor": "ts"}


def rows(*ids, v="theirs"):
    numbers = pyarrow.array(ids, pyarrow.int32())
    return pyarrow.table({"id": numbers, "v": [v] * len(ids), "ts": numbers})


@pytest.fixture
def delta(pipe):
    both = pipe("postgres", "delta")
    both.source.run(TABLE)
    return both


def add(both, *ids, v="ours"):
    both.source.insert("t", *[(n, v, n) for n in ids])
    return both.load(**MERGE)


def files(both):
    return set(both.dest.table().file_uris())


@pytest.mark.parametrize(
    "options",
    [
        MERGE,
        {"strategy": "upsert"},
        {"strategy": "cdc"},
        {"strategy": "delete+insert", "cursor": "ts"},
    ],
    ids=str,
)
def test_only_files_with_changed_rows_are_rewritten(delta, options):
    made = []
    for first in (1, 11, 21):
        add(delta, first, first + 1)
        made.append(files(delta).difference(*made))
    delta.source.run("UPDATE t SET v = 'changed', ts = 99 WHERE id = 12")
    delta.load(**options)
    assert made[0] <= files(delta) and not made[1] & files(delta)
    assert delta.dest.rows("t") == delta.source.rows("t")


def test_a_merge_opens_no_file_that_its_statistics_rule_out(delta):
    add(delta, 1, 2)
    (first,) = files(delta)
    add(delta, 11)
    Path(first).write_bytes(b"not read")
    assert counts(add(delta, 21)) == (1, 0, 0)


def test_a_run_that_changes_nothing_adds_no_version(delta):
    add(delta, 1)
    add(delta)
    assert delta.dest.table().version() == 0


def test_types_and_statistics_are_what_others_expect(pipe):
    both = pipe("postgres", "delta")
    both.source.run(
        "CREATE TABLE t (a int2, b float8, c numeric(6,2), d text, e date, f timestamptz, "
        "g timestamp, h bool, i bytea)",
        "INSERT INTO t VALUES (-1, 0.5, -1.25, 'é', '2025-03-01', '2025-03-01 10:00:00.123456Z', "
        "'2025-03-01 10:00:00.000001', true, 'x'), "
        "(2, NULL, 3, repeat('z', 200), NULL, NULL, NULL, NULL, NULL)",
    )
    both.load()
    assert both.dest.rows("t") == both.source.rows("t") and both.verify()["source_rows"] == 2
    table = both.dest.table()
    (stats,) = pyarrow.table(table.get_add_actions(flatten=True)).to_pylist()
    assert (stats["num_records"], stats["min.a"], stats["max.a"], stats["null_count.b"]) == (
        2,
        -1,
        2,
        1,
    )
    assert (stats["min.c"], stats["max.e"]) == (Decimal("-1.25"), datetime.date(2025, 3, 1))
    for column in "abcdefg":
        value = both.source.value(f"SELECT max({column}) FROM t")
        assert table.to_pyarrow_table(filters=[(column, "=", value)]).num_rows == 1, column


def test_filters_of_other_readers_find_rows_beside_extreme_values(pipe):
    both = pipe("postgres", "delta")
    both.source.run(
        "CREATE TABLE t (a float8, b float4, c numeric(38,1), d timestamptz, e int)",
        "INSERT INTO t VALUES (1, 1, 1, '2025-03-01Z', NULL), "
        "('NaN', '-Infinity', repeat('9', 37)::numeric, '9999-12-31 23:59:59.999999Z', NULL)",
    )
    both.load()
    for column, value in zip("abcd", both.source.query("SELECT a, b, c, d FROM t")[0], strict=True):
        assert both.dest.table().to_pyarrow_table(filters=[(column, "=", value)]).num_rows == 1


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("text", "('a b/%=é'), (NULL)"),
        ("date", "('2025-03-01')"),
        ("timestamptz", "('2025-03-01 10:00:00.5Z')"),
        ("bool", "(true)"),
    ],
)
def test_partition_values_survive_both_ways(pipe, database, kind, values):
    both = pipe("postgres", "delta")
    both.source.run(
        f"CREATE TABLE t (k {kind}, n int DEFAULT 1)", f"INSERT INTO t (k) VALUES {values}"
    )
    both.load(partition_by="k")
    assert both.dest.rows("t") == both.source.rows("t")
    both.dest.export(both.dest.read(), partition_by=["k"])
    assert both.verify()["destination_rows"] == len(both.source.rows("t"))


@pytest.mark.parametrize(
    ("value", "options", "words"),
    [
        ("''::text", {"partition_by": "k"}, "takes for NULL"),
        ("'infinity'::date", {}, "years 1 to 9999"),
    ],
)
def test_a_value_that_delta_would_change_is_an_error(pipe, value, options, words):
    both = pipe("postgres", "delta")
    both.source.run(f"CREATE TABLE t AS SELECT 1 AS id, {value} AS k")
    assert words in both.fails(**options) and both.dest.parts() == []


def test_columns_are_added_and_widened(delta):
    add(delta, 1)
    add(delta, 2)
    delta.source.run(
        "ALTER TABLE t ADD at timestamp", "INSERT INTO t VALUES (3, 'x', 3, '2025-03-01')"
    )
    assert delta.load(**MERGE)["schema_changes"][0]["change"] == "added"
    assert "timestampNtz" in delta.dest.table().protocol().reader_features
    delta.source.run("ALTER TABLE t ALTER id TYPE bigint", "INSERT INTO t VALUES (1e12, 'y', 4)")
    assert delta.load(**MERGE)["schema_changes"][0]["change"] == "widened"
    assert delta.dest.rows("t") == delta.source.rows("t")


def forget_log_before_checkpoint(lake):
    checkpoint = max(Path(lake.path, "_delta_log").glob("*.checkpoint.parquet")).name[:20]
    for commit in map(Path, lake.log()):
        if commit.stem < checkpoint:
            commit.unlink()


def test_the_mark_survives_our_checkpoint_and_log_clean_up(delta):
    for n in range(1, 12):
        delta.source.run("UPDATE t SET ts = ts + 1")
        add(delta, n * 100)
    forget_log_before_checkpoint(delta.dest)
    assert len(delta.dest.log()) == 1 and delta.mark() == 1100
    assert add(delta, 2000)["rows_read"] == 2
    assert len(delta.dest.rows("t")) == 12


@pytest.mark.parametrize("lake", ["delta", "s3+delta"])
def test_we_continue_a_table_that_deltalake_wrote_compacted_and_checkpointed(pipe, database, lake):
    both = pipe("postgres", lake)
    both.source.run(TABLE)
    for n in range(3):
        both.dest.export(rows(2 * n, 2 * n + 1), "append", partition_by=["v"])
    assert counts(add(both, 5, 6)) == (1, 1, 0)
    table = both.dest.table()
    table.delete("id = 0")
    table.optimize.compact()
    table.create_checkpoint()
    table.vacuum(0, dry_run=False, enforce_retention_duration=False)
    for commit in both.dest.log()[:-3]:
        both.dest.store.system.delete_file(commit)
    assert both.mark() == 6 and counts(add(both, 7)) == (1, 0, 0)
    expected = [(n, "theirs" if n < 5 else "ours", n) for n in range(1, 8)]
    back = Pipe(both.dest, database("sqlite"))
    back.load()
    assert both.dest.rows("t") == back.dest.rows("t") == expected


def test_restoring_a_version_restores_its_mark(delta):
    add(delta, 1)
    add(delta, 2)
    delta.dest.table().restore(0)
    delta.load(**MERGE)
    assert delta.dest.rows("t", "id") == [(1,), (2,)]


def test_a_mark_is_restored_through_a_compaction_and_an_earlier_restore(delta):
    for n in (1, 2, 3):
        add(delta, n)
    delta.dest.table().optimize.compact()
    assert delta.mark() == 3
    delta.dest.table().restore(0)
    assert delta.mark() == 1
    delta.dest.table().restore(1)
    assert delta.mark() == 2 and counts(add(delta)) == (1, 0, 0)


def actions_of(lake, version):
    lines = Path(lake.path, "_delta_log", f"{version:020}.json").read_text().splitlines()
    return [kind for line in lines for kind in json.loads(line)]


def test_only_a_change_of_columns_changes_the_metadata(delta):
    delta.dest.export(rows(8))
    add(delta, 1)
    assert actions_of(delta.dest, 1) == ["commitInfo", "add", "txn"]
    delta.source.run("ALTER TABLE t ADD more int")
    delta.load(**MERGE)
    assert "metaData" in actions_of(delta.dest, 2)


def test_a_new_file_after_many_adds_little_to_the_log(drop, database):
    both = Drop(drop.folder, database("delta"))
    for n in range(3000):
        both.put(f"{n}.csv", f"id\n{n}\n")

    def stored():
        return {path: path.stat().st_size for path in Path(both.dest.path).glob("_*/*")}

    both.at("*.csv").load(filesystem_incremental=True)
    before = stored()
    both.put("last.csv", "id\n-1\n").at("*.csv").load(filesystem_incremental=True)
    written = sum(size for path, size in stored().items() if path not in before)
    assert written < sum(before.values()) / 4


def test_an_expired_transaction_is_found_in_the_log_or_stops_the_run(delta):
    add(delta, 1)
    table = delta.dest.table()
    table.alter.set_table_properties(
        {"delta.setTransactionRetentionDuration": "interval 0 seconds"}, raise_if_not_exists=False
    )
    table.create_checkpoint()
    assert delta.dest.table().transaction_version("floodmark") is None and delta.mark() == 1
    forget_log_before_checkpoint(delta.dest)
    assert "has expired" in delta.fails(**MERGE)


def test_a_missing_file_of_states_stops_the_run(delta):
    add(delta, 1)
    (state,) = Path(delta.dest.path, "_floodmark_state").iterdir()
    state.unlink()
    assert "is missing" in delta.fails(**MERGE)
    state.touch()
    assert counts(delta.load(full_refresh=True, **MERGE)) == (1, 0, 1)


def test_a_commit_that_spark_overwrote_on_s3_is_noticed(pipe):
    both = pipe("postgres", "s3+delta")
    both.source.run(TABLE)
    add(both, 1)
    add(both, 2)
    both.dest.store.put(both.dest.log()[1], b'{"commitInfo":{"operation":"THEIRS"}}')
    assert "overwrote floodmark's commit" in add(both)["stderr"]
    assert both.dest.rows("t") == both.source.rows("t") and add(both)["stderr"] == ""
    both.dest.table().create_checkpoint()
    both.dest.store.put(both.dest.log()[2], b'{"commitInfo":{"operation":"THEIRS"}}')
    assert "checkpoints from that version on disagree" in both.fails(**MERGE)


def test_an_unknown_feature_and_a_gap_in_the_log_are_errors(delta):
    add(delta, 1)
    protocol = {
        "minReaderVersion": 3,
        "minWriterVersion": 7,
        "readerFeatures": [],
        "writerFeatures": ["teleport"],
    }
    later = Path(delta.dest.path, "_delta_log", f"{2:020}.json")
    later.write_text(json.dumps({"protocol": protocol}))
    assert f"lacks {later.parent}/{1:020}.json" in delta.fails(**MERGE)
    later.rename(later.with_name(f"{1:020}.json"))
    assert "teleport" in delta.refuses(**MERGE)


def test_a_column_that_takes_no_null_gets_none(delta):
    delta.dest.export(
        rows(1).cast(rows(1).schema.set(1, pyarrow.field("v", pyarrow.string(), False)))
    )
    delta.source.run("INSERT INTO t VALUES (2, NULL, 2)")
    assert "takes no NULL" in delta.fails(**MERGE)


def test_another_writers_nested_columns_are_read_and_written(delta, database):
    delta.dest.export(pyarrow.table({"id": [1], "tags": [["a"]]}))
    back = Pipe(delta.dest, database("sqlite"))
    back.load()
    assert back.dest.rows("t") == [(1, '["a"]')]
    delta.load(strategy="append", source_table="query:SELECT 2 AS id, ARRAY['b'] AS tags")
    assert delta.dest.rows("t") == [(1, ["a"]), (2, ["b"])]
    assert "delta://" in back.refuses(source_uri=f"file://{delta.dest.path}/", source_table=None)


def test_max_deletes_guards_a_delta_table(delta):
    add(delta, 1, 2, 3)
    delta.source.run("DELETE FROM t WHERE id > 1")
    for options in [{"strategy": "cdc"}, {"strategy": "replace"}, {"full_refresh": True, **MERGE}]:
        assert "2 of the 3 rows" in delta.fails(max_deletes=1, **options)
    assert len(delta.dest.rows("t")) == 3 and len(delta.dest.parts()) == 1
