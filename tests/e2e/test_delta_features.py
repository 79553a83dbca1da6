"""Delta tables with the features that other writers give them. tests/python/test_lakes.py has those
that only Spark can make."""

import datetime
import json
from pathlib import Path

import deltalake
import pyarrow
import pyarrow.parquet
import pytest

from command import Pipe, counts
from test_delta import MERGE, TABLE, add, rows

UTC = datetime.UTC


@pytest.fixture
def delta(pipe):
    both = pipe("postgres", "delta")
    both.source.run(TABLE)
    return both


def field(name, kind, metadata=None):
    return {"name": name, "type": kind, "nullable": True, "metadata": metadata or {}}


FIELDS = [field("id", "integer"), field("v", "string"), field("ts", "integer")]


def create(lake, fields=FIELDS, features=(), settings=None, partitions=(), files=()):
    """Writes a first commit by hand. Each of `files` is a table and its partition's values."""
    Path(lake.path, "_delta_log").mkdir(parents=True)
    readers = {"columnMapping", "typeWidening", "variantType", "v2Checkpoint"} & set(features)
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
    protocol |= {"readerFeatures": list(readers), "writerFeatures": list(features)}
    metadata = {"id": "3ba13872-2d47-4e17-86a0-21afd2a22395", "partitionColumns": list(partitions)}
    metadata |= {"schemaString": json.dumps({"type": "struct", "fields": fields})}
    metadata |= {"format": {"provider": "parquet", "options": {}}, "configuration": settings or {}}
    actions = [{"protocol": protocol}, {"metaData": metadata}]
    for n, (table, values) in enumerate(files):
        path = Path(lake.path, f"{n}.parquet")
        pyarrow.parquet.write_table(table, path)
        file = {"path": path.name, "size": path.stat().st_size, "partitionValues": values}
        actions.append({"add": file | {"modificationTime": 0, "dataChange": True}})
    Path(lake.path, "_delta_log", f"{0:020}.json").write_text("\n".join(map(json.dumps, actions)))


def last_commit(lake):
    return [json.loads(line) for line in Path(lake.log()[-1]).read_text().splitlines()]


def copy_of(lake, database, options=""):
    back = Pipe(lake, database("duckdb"))
    back.load(source_uri=lake.uri + options)
    return back.dest.rows("t")


def test_a_files_column_is_found_whatever_its_letter_case(delta, database):
    create(delta.dest, files=[(rows(1).rename_columns(["ID", "V", "Ts"]), {})])
    assert copy_of(delta.dest, database) == [(1, "theirs", 1)]


def test_a_partition_with_no_zone_needs_the_writers(delta, database):
    fields = [field("id", "integer"), field("at", "timestamp")]
    files = [(rows(1).select(["id"]), {"at": "2021-09-08 11:11:11"})]
    create(delta.dest, fields, partitions=["at"], files=files)
    back = Pipe(delta.dest, database("sqlite"))
    assert "?timezone=UTC" in back.fails(2)
    assert "not known" in back.fails(2, source_uri=delta.dest.uri + "?timezone=Mars/Olympus")
    assert copy_of(delta.dest, database, "?timezone=America/Los_Angeles") == [
        (1, datetime.datetime(2021, 9, 8, 18, 11, 11, tzinfo=UTC))
    ]


def test_a_partitions_time_that_a_zone_has_twice_is_an_error(delta, database):
    files = [(rows(1).select(["id"]), {"at": "2021-11-07 01:30:00"})]
    create(delta.dest, [FIELDS[0], field("at", "timestamp")], partitions=["at"], files=files)
    back, uri = Pipe(delta.dest, database("sqlite")), delta.dest.uri + "?timezone=America/New_York"
    assert "clocks changed" in back.fails(source_uri=uri)


def test_a_binary_partition_is_read_but_not_written(delta, database):
    delta.dest.export(pyarrow.table({"id": [1], "p": [b"a\xff"]}), partition_by=["p"])
    assert copy_of(delta.dest, database) == [(1, b"a\xff")]
    assert 'binary column "p"' in delta.fails(2, strategy="append")


def test_constraints_are_kept(delta):
    delta.dest.export(rows(1))
    delta.dest.table().alter.add_constraint({"positive": "id > 0 AND v <> 'bad'"})
    assert counts(add(delta, 2)) == (1, 0, 0)
    for value in ("'bad'", "NULL"):
        delta.source.run(f"UPDATE t SET v = {value}")
        assert "breaks the constraint positive" in delta.fails(**MERGE)
    assert delta.dest.rows("t", "v") == [("ours",), ("theirs",)]


@pytest.mark.parametrize(
    ("expression", "holds"),
    [
        ('`v` == "ours" AND ts BETWEEN 1L AND 7', True),
        ("concat(v, NULL) IS NULL AND substring(v, 0, 2) = 'ou'", True),
        ("CAST(id / 2 AS INT) = 3 AND (NULL <=> NULL)", True),
        (r"v RLIKE '^o\\w+'", True),
        ("v NOT RLIKE 'ur'", False),
        ("concat(v, id) = 'ours7' AND upper(v) RLIKE '^[A-Z$]+$'", True),
        ("id IN (1, 2) OR length(v) > 4", False),
    ],
)
def test_a_constraint_means_what_it_does_to_spark(delta, expression, holds):
    create(delta.dest, features=["checkConstraints"], settings={"delta.constraints.c": expression})
    delta.source.insert("t", (7, "ours", 7))
    assert delta.run(**MERGE).returncode == (0 if holds else 1)


@pytest.mark.parametrize(
    "expression", ["hash(id) > 0", "id DIV 2 > 0", "v = 'a''b'", "id > 0); DROP TABLE rules; --"]
)
def test_a_constraint_that_we_cannot_evaluate_is_refused(delta, expression):
    create(delta.dest, features=["checkConstraints"], settings={"delta.constraints.c": expression})
    assert "floodmark cannot evaluate" in delta.refuses(**MERGE)


@pytest.mark.parametrize(
    "expression",
    [
        "upper(concat(v, 'ß')) <> ''",
        "substring(v, -9, 2) <> 'x'",
        "round(CAST(id AS DOUBLE), 1) > 0",
        "concat(v, 1.50) <> ''",
        "trunc(DATE '2025-03-04', 'day') IS NULL",
    ],
)
def test_a_value_that_spark_may_compute_differently_stops_the_run(delta, expression):
    create(delta.dest, features=["checkConstraints"], settings={"delta.constraints.c": expression})
    delta.source.insert("t", (7, "ours", 7))
    assert "as Spark does" in delta.fails(**MERGE) and len(delta.dest.log()) == 1


def test_a_float_is_compared_as_a_double_and_a_line_may_end_a_pattern(delta):
    rule = {"delta.constraints.c": "f > 0.1 AND v RLIKE '^a$'"}
    create(delta.dest, [*FIELDS, field("f", "float")], ["checkConstraints"], rule)
    delta.source.run("ALTER TABLE t ADD f real", "INSERT INTO t VALUES (1, E'a\\n', 1, 0.1)")
    assert counts(delta.load(**MERGE)) == (1, 0, 0)


def test_a_generated_column_is_computed_or_checked(delta):
    twice = field("twice", "long", {"delta.generationExpression": "ts * 2"})
    create(delta.dest, [*FIELDS, twice], ["generatedColumns"], partitions=["twice"])
    assert add(delta, 1, 2)["schema_changes"] == []
    delta.source.run("UPDATE t SET ts = 5 WHERE id = 1")
    delta.load(**MERGE)
    assert delta.dest.rows("t", "id, twice") == [(1, 10), (2, 4)]
    error = delta.fails(strategy="append", source_table="query:SELECT 3 AS ts, 7 AS twice")
    assert 'breaks the generated column "twice"' in error


@pytest.mark.parametrize(
    ("feature", "metadata"),
    [
        (
            "identityColumns",
            {"delta.identity.start": 1, "delta.identity.allowExplicitInsert": True},
        ),
        ("allowColumnDefaults", {"CURRENT_DEFAULT": "42"}),
    ],
)
def test_a_value_that_we_cannot_make_up_must_be_loaded(delta, feature, metadata):
    create(delta.dest, [*FIELDS, field("n", "long", metadata)], [feature])
    assert feature in delta.refuses(**MERGE)
    delta.source.insert("t", (1, "a", 1))
    assert counts(delta.load(select="*, 5 AS n", **MERGE)) == (1, 0, 0)


@pytest.mark.parametrize(
    ("setting", "feature"),
    [("delta.enableChangeDataFeed", "changeDataFeed"), ("delta.appendOnly", "appendOnly")],
)
def test_a_feature_that_rules_out_a_merge_still_allows_an_append(delta, setting, feature):
    delta.dest.export(rows(1), configuration={setting: "true"})
    assert feature in delta.refuses(**MERGE)
    delta.source.insert("t", (2, "ours", 2))
    assert counts(delta.load(strategy="append")) == (1, 0, 0)


@pytest.mark.parametrize("is_used", [False, True])
def test_a_feature_that_we_lack_is_refused_only_if_it_is_in_use(delta, is_used):
    settings = {"delta.enableIcebergCompatV2": str(is_used).lower()}
    create(delta.dest, features=["icebergCompatV2"], settings=settings)
    assert ("icebergCompatV2" in delta.run(**MERGE).stderr) == is_used


def test_rows_get_ids_and_commits_get_times_where_the_table_asks(delta):
    features = ["rowTracking", "domainMetadata", "inCommitTimestamp"]
    settings = {"delta.enableInCommitTimestamps": "true", "delta.checkpointInterval": "1"}
    create(delta.dest, features=features, settings=settings)
    add(delta, 1, 2)
    first = last_commit(delta.dest)[0]["commitInfo"]["inCommitTimestamp"]
    add(delta, 3)
    info, added, domain, _ = last_commit(delta.dest)
    assert info["commitInfo"]["inCommitTimestamp"] > first
    assert (added["add"]["baseRowId"], added["add"]["defaultRowCommitVersion"]) == (2, 2)
    assert json.loads(domain["domainMetadata"]["configuration"]) == {"rowIdHighWaterMark": 2}


def test_a_column_widens_in_place_where_the_table_allows_it(delta, database):
    settings = {"delta.enableTypeWidening": "true"}
    create(delta.dest, features=["typeWidening"], settings=settings, files=[(rows(1), {})])
    delta.source.run("ALTER TABLE t ALTER id TYPE bigint", "INSERT INTO t VALUES (1e12, 'a', 2)")
    delta.load(**MERGE)
    actions = {kind: body for action in last_commit(delta.dest) for kind, body in action.items()}
    changes = json.loads(actions["metaData"]["schemaString"])["fields"][0]["metadata"]
    assert changes == {"delta.typeChanges": [{"fromType": "integer", "toType": "long"}]}
    assert "remove" not in actions
    assert copy_of(delta.dest, database) == [(1, "theirs", 1), (10**12, "a", 2)]


def test_json_goes_into_a_variant_and_comes_back_with_its_digits(delta, database):
    create(delta.dest, [FIELDS[0], field("v", "variant")], ["variantType"])
    delta.source.run("ALTER TABLE t ALTER v TYPE json USING v::json, DROP ts")
    long = json.dumps({f"k{n:03}": "x" * n for n in range(300)}, separators=(",", ":"))
    values = ['{"b": [1.50, -300, 12345678901234567890123], "a": null}', "true", long, None]
    delta.source.insert("t", *enumerate(values))
    delta.load(strategy="cdc")
    assert counts(delta.load(strategy="merge", key="id")) == (0, 0, 0)
    values[0] = '{"a":null,"b":[1.50,-300,12345678901234567890123]}'
    assert copy_of(delta.dest, database) == list(enumerate(values))
    delta.source.run("""UPDATE t SET v = '{"a": 1, "a": 2}'""")
    assert "a key twice" in delta.fails(strategy="cdc")


def test_a_damaged_deletion_vector_is_an_error(delta, database):
    options = {"dest_uri": delta.dest.uri + "?deletion_vectors=true", "strategy": "cdc"}
    delta.source.run("INSERT INTO t SELECT g, 'a', g FROM generate_series(1, 2000) g")
    delta.load(**options)
    delta.source.run("DELETE FROM t WHERE id = 7")
    delta.load(**options)
    assert "deletionVectors" in deltalake.DeltaTable(delta.dest.path).protocol().reader_features
    (vector,) = Path(delta.dest.path).glob("deletion_vector_*.bin")
    vector.write_bytes(vector.read_bytes().replace(b"\x06\x00", b"\x07\x00"))
    assert "deletion vector in it is damaged" in Pipe(delta.dest, database("sqlite")).fails()
