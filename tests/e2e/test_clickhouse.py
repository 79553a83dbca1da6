"""What only ClickHouse can get wrong."""

import datetime
import signal
import uuid
from decimal import Decimal

import pytest

from command import Pipe, counts, finish
from relays import Proxy
from test_conformance import TABLE


@pytest.fixture
def into(pipe):
    return pipe("postgres", "clickhouse")


@pytest.fixture
def out_of(pipe):
    return pipe("clickhouse", "duckdb")


def test_null_stays_apart_from_zero_and_1970(into):
    into.source.run(
        "CREATE TABLE t (n int, d date, at timestamptz, v text)",
        "INSERT INTO t VALUES (NULL, NULL, NULL, NULL), (0, '1970-01-01', 'epoch', '')",
    )
    into.load()
    assert into.dest.rows("t") == [
        (None, None, None, None),
        (0, "1970-01-01", "1970-01-01 00:00:00.000000", ""),
    ]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("Date32", "'1850-01-01'::date"),
        ("Date32", "'9999-12-31'::date"),
        ("DateTime64(6)", "'infinity'::timestamptz"),
        ("Date", "'1950-01-01'::date"),
        ("DateTime", "'1950-01-01'::timestamptz(0)"),
        ("UInt8", "300::smallint"),
        ("UInt32", "-1"),
        ("Int32", "NULL::int"),
        ("FixedString(2)", "'a'::bytea"),
        ("Enum8('a' = 1)", "'b'::text"),
    ],
)
def test_a_value_that_the_column_would_change_fails(into, column, value):
    into.dest.run(f"CREATE TABLE t (v {column}) ORDER BY ()")
    line = into.fails(source_table=f"query:SELECT {value} AS v", strategy="append")
    assert 'column "v"' in line or "Enum" in column
    assert into.dest.rows("t") == [] and into.dest.tables() == [("t",)]


def test_delete_and_insert_of_one_day_twice_leaves_its_rows_once(into):
    into.source.run(
        "CREATE TABLE t (day date, n int)",
        "INSERT INTO t VALUES ('2025-03-01', 1), ('2025-03-02', 2), ('2025-03-02', 2)",
    )
    into.dest.run(
        "CREATE TABLE t (day Date, n Int32) PARTITION BY day ORDER BY ()",
        "INSERT INTO t VALUES ('2025-03-01', 7), ('2025-03-02', 8)",
    )
    for deleted in (1, 2):
        report = into.load(
            strategy="delete+insert",
            cursor="day",
            interval_start="2025-03-02",
            interval_end="2025-03-02",
        )
        assert counts(report) == (2, 0, deleted)
        assert into.dest.rows("t") == [("2025-03-01", 7), ("2025-03-02", 2), ("2025-03-02", 2)]


def test_replace_keeps_the_tables_definition_and_its_views(into):
    into.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1)")
    into.dest.run(
        "CREATE TABLE t (id Int32, v String, ts Int32, INDEX mine v TYPE set(9)) "
        "PARTITION BY ts ORDER BY id",
        "CREATE VIEW w AS SELECT v FROM t",
    )
    definition = into.dest.query("SHOW CREATE TABLE t")
    into.load()
    assert into.dest.rows("w") == [("a",)] and into.dest.query("SHOW CREATE TABLE t") == definition


def test_appended_rows_reach_a_materialized_view(into):
    into.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1)")
    into.load(strategy="append", cursor="ts")
    into.dest.run("CREATE MATERIALIZED VIEW m ORDER BY () AS SELECT id FROM t")
    into.source.run("INSERT INTO t VALUES (2, 'b', 2)")
    into.load(strategy="append", cursor="ts")
    assert into.dest.rows("m") == [(2,)]


def test_an_engine_that_merges_rows_takes_only_append(into):
    into.source.run(TABLE)
    into.dest.run(
        "CREATE TABLE t (id Int32, v String, ts Int32) ENGINE = ReplacingMergeTree ORDER BY id"
    )
    assert "ReplacingMergeTree, not MergeTree. It can take: append." in into.refuses(
        strategy="merge"
    )
    assert "until a rerun" in finish(into.start(strategy="append", dry_run=True)).stdout


@pytest.mark.parametrize("strategy", ["upsert", "cdc"])
def test_a_column_that_is_not_read_keeps_its_values(into, strategy):
    into.source.run(TABLE, "INSERT INTO t VALUES (1, 'changed', 1), (2, 'same', 1), (3, 'new', 1)")
    into.dest.run(
        "CREATE TABLE t (note String DEFAULT concat('of ', v), id Int32, v String, ts Int32) "
        "ORDER BY id",
        "INSERT INTO t VALUES ('one', 1, 'old', 1), ('two', 2, 'same', 1)",
    )
    assert counts(into.load(strategy=strategy)) == (1, 1, 0)
    assert into.dest.rows("t", "id, v, note") == [
        (1, "changed", "one"),
        (2, "same", "two"),
        (3, "new", "of new"),
    ]


def test_the_default_of_a_column_that_is_not_read_may_use_computed_columns(into):
    into.source.run(TABLE, "INSERT INTO t VALUES (1, 'changed', 1), (2, 'new', 1)")
    into.dest.run(
        "CREATE TABLE t (id Int32, v String, ts Int32, m Int64 MATERIALIZED id * 2, "
        "a Int64 ALIAS id * 10, e Int64 EPHEMERAL, d Int64 DEFAULT m + a + e) ORDER BY id",
        "INSERT INTO t (id, v, ts, d) VALUES (1, 'old', 1, 7)",
    )
    assert counts(into.load(strategy="upsert")) == (1, 1, 0)
    assert into.dest.rows("t", "id, v, m, d") == [(1, "changed", 2, 7), (2, "new", 4, 24)]


@pytest.mark.parametrize("killed", [False, True])
def test_no_older_state_keeps_a_mark_that_is_now_masked(into, killed):
    into.source.run(TABLE, "INSERT INTO t VALUES (1, 'CANARY', 1)")
    into.load(strategy="append", cursor="v")
    # A merge would remove the older versions too, at a time of its own choosing.
    into.dest.run(
        "ALTER TABLE _floodmark_state MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1"
    )
    options = {"strategy": "append", "cursor": "id", "mask": "v:hash"}
    if killed:
        with Proxy(into.dest, b"AND version <", lambda: run.kill() or "drop") as proxy:
            run = into.start(dest_uri=proxy.uri, full_refresh=True, **options)
            assert finish(run).returncode == -signal.SIGKILL
    into.load(full_refresh=None if killed else True, **options)
    assert "CANARY" not in str(into.dest.rows("_floodmark_state"))
    assert counts(into.load(**options)) == (0, 0, 0)


@pytest.mark.parametrize(
    "cue", [b"ALTER TABLE", b'."t" ("id", "v", "ts") SELECT', b"FORMAT JSONCompactEachRow"]
)
@pytest.mark.parametrize("answer", ["drop", "pass"])
def test_the_next_run_completes_one_that_was_killed_in_its_commit(into, cue, answer):
    into.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2)")
    options = {"strategy": "merge", "cursor": "ts"}
    into.load(**options)
    into.source.run(
        "UPDATE t SET v = 'new', ts = 3 WHERE id = 1", "INSERT INTO t VALUES (3, 'c', 3)"
    )
    with Proxy(into.dest, cue, lambda: run.kill() or answer) as proxy:
        run = into.start(dest_uri=proxy.uri, **options)
        assert finish(run).returncode == -signal.SIGKILL
    into.load(**options)
    assert into.dest.rows("t") == into.source.rows("t") and into.mark() == 3
    assert into.dest.tables() == [("_floodmark_state",), ("t",)]


def test_its_own_types_arrive_exactly(out_of, database):
    out_of.source.run(
        "CREATE TABLE t (u UInt64, i Int128, d Decimal(50, 2), at DateTime('Asia/Tokyo'), "
        "ns DateTime64(9), e Enum8('x' = 1), "
        "l LowCardinality(Nullable(String)), a Array(Int64), m Map(String, Float64), "
        "ip IPv4, id UUID, day Date) ORDER BY ()",
        f"INSERT INTO t VALUES ({2**64 - 1}, {-(2**127)}, '{'9' * 48}.50', "
        "'2025-03-01 09:00:00', '2025-03-01 00:00:00.123456789', 'x', 'é', "
        f"[{2**63 - 1}], {{'k': 0.5}}, '1.2.3.4', '{uuid.UUID(int=7)}', '2149-06-06')",
    )
    options = {"strategy": "append", "cursor": "at", "columns": "ns:text"}
    assert out_of.load(**options)["mark"] == "2025-03-01 00:00:00+00:00"
    assert counts(out_of.load(**options)) == (0, 0, 0)
    at = datetime.datetime(2025, 3, 1, tzinfo=datetime.UTC)
    assert out_of.dest.rows("t") == [
        (
            Decimal(2**64 - 1),
            str(-(2**127)),
            "9" * 48 + ".50",
            at,
            "2025-03-01 00:00:00.123456789+00:00",
            "x",
            "é",
            [2**63 - 1],
            {"k": 0.5},
            "1.2.3.4",
            uuid.UUID(int=7),
            datetime.date(2149, 6, 6),
        )
    ]
    own = Pipe(out_of.source, database("clickhouse"))
    own.load()
    own.verify()
    assert own.dest.types("t")["u"] == "UInt64"


def test_a_float_cursor_counts_nan_as_unset(out_of):
    out_of.source.run(
        "CREATE TABLE t (f Float32) ORDER BY ()", "INSERT INTO t VALUES (0.1), (nan), (inf)"
    )
    assert [out_of.load(strategy="append", cursor="f")["rows_inserted"] for _ in range(2)] == [3, 0]


def test_a_read_that_fails_half_way_loads_nothing(out_of):
    query = "query:SELECT number, throwIf(number = 900000, 'half way') AS f FROM numbers(1000000)"
    assert "half way" in out_of.fails(source_table=query)
    assert out_of.dest.tables() == []


def test_a_string_that_is_no_text_can_be_read_as_binary(out_of):
    query = {"source_table": "query:SELECT unhex('ff00') AS v"}
    assert "UTF-8" in out_of.fails(**query)
    out_of.load(columns="v:binary", **query)
    assert out_of.dest.rows("t") == [(b"\xff\x00",)]


def test_a_column_of_times_keeps_its_type_and_zone(into):
    into.dest.run("CREATE TABLE t (at DateTime('Asia/Tokyo')) ORDER BY at")
    query = "query:SELECT '2025-03-01 10:00:00%s'::timestamp AS at"
    into.load(source_table=query % "", strategy="append")
    error = into.fails(source_table=query % ".5", strategy="append")
    assert "has more than 0 digits after the second" in error
    assert into.dest.types("t") == {"at": "DateTime('Asia/Tokyo')"}
    assert into.dest.rows("t") == [("2025-03-01 19:00:00",)]


def test_arrays_and_maps_keep_their_instants_and_go_into_their_own_types(pipe):
    both = pipe("clickhouse", "clickhouse")
    for side in (both.source, both.dest):
        side.run(
            "CREATE TABLE t (a Array(DateTime('America/New_York')), s Array(String), "
            "m Map(String, UInt8)) ORDER BY ()"
        )
    both.source.run("INSERT INTO t VALUES ([1730611800, 1730615400], ['é/\"'], {'k': 1})")
    both.load()
    assert both.dest.rows("t", "arrayMap(toUInt32, a), s, m") == [
        ([1730611800, 1730615400], ['é/"'], {"k": 1})
    ]
    assert "would change" in both.fails(
        source_table="query:SELECT a, s, map('k', toInt16(300)) AS m FROM t"
    )
