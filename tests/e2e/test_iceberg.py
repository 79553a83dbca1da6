"""Iceberg tables, beside pyiceberg."""

import datetime
import uuid
from decimal import Decimal
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from command import Pipe, counts, floodmark, report_of
from test_delta import MERGE, TABLE, add, rows


@pytest.fixture(params=["iceberg", "iceberg_rest"])
def lake(request, pipe):
    both = pipe("postgres", request.param)
    both.source.run(TABLE)
    return both


@pytest.fixture
def local(pipe):
    both = pipe("postgres", "iceberg")
    both.source.run(TABLE)
    return both


def copy_of(lake, database):
    back = Pipe(lake, database("duckdb"))
    back.load()
    return back.dest.rows("t")


def test_bounds_are_exact_and_filters_find_their_rows(pipe):
    both = pipe("postgres", "iceberg")
    both.source.run(
        "CREATE TABLE t (a int2, b float8, c numeric(30,2), d text, e date, f timestamptz, "
        "g timestamp, h bool, i bytea)",
        "INSERT INTO t VALUES (-1, 0.5, -1.25, 'é', '1925-03-01', '2025-03-01 10:00:00.123456Z', "
        "'2025-03-01 10:00:00.000001', true, 'x'), "
        "(2, 'NaN', 300, repeat('z', 200), NULL, NULL, NULL, NULL, NULL)",
    )
    both.load()
    assert both.verify()["source_rows"] == 2
    table = both.dest.table()
    (metrics,) = table.inspect.files()["readable_metrics"].to_pylist()
    bounds = {name: (each["lower_bound"], each["upper_bound"]) for name, each in metrics.items()}
    moment = datetime.datetime(2025, 3, 1, 10, 0, 0, 123456, datetime.UTC)
    assert [bounds[name] for name in "abcf"] == [
        (-1, 2),
        (0.5, 0.5),
        (Decimal("-1.25"), 300),
        (moment, moment),
    ]
    assert (metrics["b"]["nan_value_count"], metrics["e"]["null_value_count"]) == (1, 1)
    for condition in ["a = 2", f"d = '{'z' * 200}'", "d = 'é'", "e < '1930-01-01'"]:
        assert table.scan(condition).to_arrow().num_rows == 1, condition


TIMES = ["1969-12-31 23:59:59.999999", "2025-03-01 00:00:00", "0001-01-01 05:00:00"]


@pytest.mark.parametrize(
    ("kind", "values", "transforms"),
    [
        ("bigint", [34, -1, 2**40], ["k", "bucket(16, k)", "truncate(k, 10)"]),
        ("numeric(9,2)", ["14.20", "-10.65", "1.28"], ["k", "bucket(7, k)", "truncate(50, k)"]),
        ("text", ["iceberg", "", "é/€😀 " * 80], ["k", "bucket(16, k)", "truncate(3, k)"]),
        ("date", TIMES, ["k", "year(k)", "months(k)", "day(k)", "bucket(16, k)"]),
        ("timestamptz", TIMES, ["k", "YEAR(k)", "month(k)", "day(k)", "hour(k)", "bucket(9, k)"]),
        ("uuid", [uuid.UUID(int=2**127 + 5)], ["bucket(16, k)"]),
        ("bool", [True, False], ["k"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_partitions_have_the_values_that_pyiceberg_computes(pipe, kind, values, transforms):
    from pyiceberg.partitioning import partition_record_value

    both = pipe("postgres", "iceberg")
    both.source.run(f"CREATE TABLE t (k {kind})")
    both.source.insert("t", (None,), *[(value,) for value in values])
    for transform in transforms:
        both.load(partition_by=transform, full_refresh=True)
        table = both.dest.table()
        (field,), tasks = table.spec().fields, list(table.scan().plan_files())
        compute = field.transform.transform(table.schema().find_type("k"))
        for task in tasks:
            for value in (
                pyarrow.parquet.ParquetFile(task.file.file_path[7:]).read()["k"].to_pylist()
            ):
                expected = compute(partition_record_value(field, value, table.schema()))
                assert task.file.partition[0] == expected, (transform, value)
        assert sum(task.file.record_count for task in tasks) == len(values) + 1
    assert both.verify()["destination_rows"] == len(values) + 1


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("week(ts)", "not a partition transform"),
        ("bucket(0, id)", "not a partition transform"),
        ("day(id)", "cannot take column"),
        ("day(nothing)", "nothing"),
    ],
)
def test_a_transform_that_cannot_work_is_refused(local, given, words):
    assert words in local.refuses(partition_by=given)


def test_a_filter_skips_the_manifests_and_files_of_other_partitions(lake):
    for n in (1, 25):
        lake.source.insert("t", (n, "a", n), (n + 1, "b", n))
        lake.load(partition_by="truncate(10, id),v", **MERGE)
    assert len(list(lake.dest.table().scan("id = 26").plan_files())) == 1
    assert "is partitioned by truncate(10, id), v" in lake.fails(2, partition_by="v", **MERGE)


def test_columns_are_added_and_promoted_with_no_file_rewritten(lake):
    add(lake, 1)
    first = lake.dest.data_files()
    lake.source.run(
        "ALTER TABLE t ADD tags text[], ALTER id TYPE bigint",
        "INSERT INTO t VALUES (1e12, 'y', 4, '{a}')",
    )
    lake.load(**MERGE)
    assert first < lake.dest.data_files() and lake.dest.rows("t") == lake.source.rows("t")
    assert [field.field_id for field in lake.dest.table().schema().fields] == [1, 2, 3, 4]


def test_a_type_that_iceberg_cannot_promote_gets_a_new_id_and_new_files(lake):
    lake.source.insert("t", (1, "a", 1))
    options = MERGE | {"partition_by": "bucket(2, id)"}
    lake.load(**options)
    lake.source.run(
        "ALTER TABLE t ALTER id TYPE numeric(12,1)", "INSERT INTO t VALUES (2.5, 'b', 2)"
    )
    lake.load(**options)
    assert lake.dest.rows("t") == lake.source.rows("t") and len(lake.dest.table().specs()) == 2


def test_a_full_refresh_can_drop_the_partitions_column(lake):
    lake.source.insert("t", (1, "a", 1))
    lake.load(partition_by="v")
    lake.source.run("ALTER TABLE t DROP v")
    lake.load(full_refresh=True)
    assert counts(lake.load(**MERGE)) == (0, 0, 0) and lake.dest.rows("t") == [(1, 1)]


def test_columns_are_found_by_id_after_renames_and_drops(lake, database):
    person = pyarrow.array([{"name": "Ada", "age": 36}])
    lake.dest.export(rows(1).append_column("person", person))
    with lake.dest.table().update_schema() as change:
        change.rename_column("v", "label").rename_column("person.name", "called")
        change.delete_column("person.age")
    with lake.dest.table().update_schema() as change:
        change.union_by_name(pyarrow.schema({"v": pyarrow.string()}))
    assert copy_of(lake.dest, database) == [(1, "theirs", 1, {"called": "Ada"}, None)]


def test_files_without_ids_are_read_by_the_name_mapping(local, database, tmp_path):
    local.dest.export(rows(1))
    pyarrow.parquet.write_table(rows(2), tmp_path / "outside.parquet")
    local.dest.table().add_files([f"{tmp_path}/outside.parquet"])
    with local.dest.table().update_schema() as change:
        change.rename_column("v", "label")
    assert copy_of(local.dest, database) == [(1, "theirs", 1), (2, "theirs", 2)]


def test_we_continue_a_table_whose_partitioning_has_changed(lake, database):
    lake.dest.export(rows(1, 2, 3))
    with lake.dest.table().update_spec() as change:
        change.add_identity("v")
    lake.dest.export(rows(4), "append")
    lake.dest.delete("id = 3")
    assert counts(add(lake, 2, 4, 5)) == (1, 2, 0)
    expected = [(1, "theirs", 1), *lake.source.rows("t")]
    assert lake.dest.rows("t") == copy_of(lake.dest, database) == expected


def test_format_1_is_read_and_written_once_it_is_upgraded(lake, database):
    lake.dest.export(rows(1, 2), properties={"format-version": "1"})
    assert copy_of(lake.dest, database) == lake.dest.rows("t")
    assert "format-version to 2" in lake.refuses(**MERGE)
    with lake.dest.table().transaction() as change:
        change.upgrade_table_version(2)
    assert counts(add(lake, 2)) == (0, 1, 0) and len(lake.dest.rows("t")) == 2


def test_a_required_column_gets_no_null_and_a_fixed_one_its_length(local):
    fields = [pyarrow.field("id", pyarrow.int32(), False), ("code", pyarrow.binary(2))]
    local.dest.export(pyarrow.table({"id": [1], "code": [b"ab"]}, pyarrow.schema(fields)))
    query = "query:SELECT {}::int AS id, '{}'::bytea AS code"
    local.load(strategy="append", source_table=query.format(2, "cd"))
    assert "takes no NULL" in local.fails(
        strategy="append", source_table=query.format("NULL", "cd")
    )
    assert "of 2 bytes" in local.fails(strategy="append", source_table=query.format(3, "e"))
    assert local.dest.rows("t") == [(1, b"ab"), (2, b"cd")]


def test_infinity_is_an_error_and_leaves_no_table(lake):
    assert "not a time" in lake.fails(source_table="query:SELECT 'infinity'::date AS d")
    assert lake.dest.tables() == [] and lake.dest.parts() == []


def test_a_rollback_brings_back_the_mark_of_that_snapshot(lake):
    add(lake, 1)
    first = lake.dest.table().current_snapshot().snapshot_id
    add(lake, 2)
    lake.dest.table().manage_snapshots().rollback_to_snapshot(first).commit()
    lake.dest.export(rows(9), "append")
    assert lake.mark() == 1 and counts(add(lake)) == (1, 0, 0)


def test_the_mark_outlives_the_snapshot_that_stored_it(lake):
    add(lake, 1)
    lake.dest.compact()
    now = datetime.datetime.now(datetime.UTC)
    lake.dest.table().maintenance.expire_snapshots().older_than(now).commit()
    assert len(lake.dest.log()) == 1 and lake.mark() == 1


def test_a_commit_to_another_branch_costs_us_no_second_load(lake):
    add(lake, 1)
    table = lake.dest.table()
    table.manage_snapshots().create_branch(table.current_snapshot().snapshot_id, "audit").commit()
    lake.source.insert("t", (2, "ours", 2))
    with lake.paused("before-commit", **MERGE) as run:
        lake.dest.table().append(rows(9), branch="audit")
    assert report_of(run.result())["stderr"] == "" and lake.dest.rows("t") == lake.source.rows("t")
    assert "branch audit" in lake.fails(2, mask="v:hash", full_refresh=True, **MERGE)


def test_manifests_do_not_pile_up(local):
    local.source.run("INSERT INTO t SELECT g, 'a', g FROM generate_series(1, 60) g")
    local.load(step=1, partition_by="id", **MERGE)
    table = local.dest.table()
    assert len(table.current_snapshot().manifests(table.io)) < 30
    assert local.dest.rows("t") == local.source.rows("t")


@pytest.mark.parametrize("name", ["snap-*.avro", "*-m?.avro", "*.metadata.json"])
def test_a_file_of_metadata_that_is_cut_short_is_an_error(local, database, name):
    add(local, 1)
    (path,) = Path(local.dest.path, "metadata").glob(name)
    whole = path.read_bytes()
    for size in (0, 30, len(whole) - 1, whole.find(whole[-16:]) + 16):
        if size < len(whole):
            path.write_bytes(whole[:size])
            assert path.name in Pipe(local.dest, database("sqlite")).fails(), size


def test_namespaces_nest_and_patterns_find_their_tables(lake, database):
    lake.source.insert("t", (1, "a", 1))
    for name in ("lake.raw.orders", "lake.raw.my items", "other.t"):
        lake.load(dest_table=name, **MERGE)
    assert lake.dest.table("lake.raw.my items").scan().to_arrow().num_rows == 1
    back = Pipe(lake.dest, database("duckdb"))
    back.load(source_table="lake.raw.orders")
    report = back.load(source_table='"lake.raw".*', dest_table=None)
    assert len(report["tables"]) == 2
    shown = report_of(floodmark("state", "show", "--json", "--dest-uri", lake.dest.uri))
    assert len(shown["states"]) == 3


def test_a_column_that_has_the_dotted_name_of_a_field_is_refused(local):
    local.source.run('ALTER TABLE t ADD l int[], ADD "l.element" int')
    assert 'a field named "l.element"' in local.fails(2)


def test_partition_names_that_avro_spells_alike_stay_apart(local):
    local.source.run('ALTER TABLE t ADD "a b" int DEFAULT 1, ADD a_x20b int DEFAULT 2')
    local.source.insert("t (id)", (1,))
    local.load(partition_by="a b,a_x20b")
    (task,) = local.dest.table().scan().plan_files()
    assert [task.file.partition[i] for i in (0, 1)] == [1, 2]


def test_a_bound_is_left_out_where_it_cannot_be_cut(local):
    last = "a" * 64 + "\U0010ffff" * 2
    local.source.insert("t", (1, last, 1))
    local.load()
    assert local.dest.table().scan(f"v = '{last}'").to_arrow().num_rows == 1
    with local.dest.table().transaction() as change:
        change.set_properties({"write.metadata.metrics.default": "truncate(2)"})
    local.source.run("UPDATE t SET v = 'secret'")
    local.load()
    (metrics,) = local.dest.table().inspect.files()["readable_metrics"].to_pylist()
    assert (metrics["v"]["upper_bound"], metrics["id"]["upper_bound"]) == (None, 1)


def test_a_table_is_copied_between_the_catalogs_of_one_file(local):
    add(local, 1)
    one = local.dest.uri + "&catalog_name=default"
    other = local.dest.uri + "/other&catalog_name=other"
    assert counts(Pipe(local.dest, local.dest).load(source_uri=one, dest_uri=other)) == (1, 0, 0)
