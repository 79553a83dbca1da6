"""Parquet as Spark, Impala and pandas write it, and the ways out that its messages name."""

import datetime
import struct

import pyarrow
import pyarrow.parquet
import pytest

from command import Pipe

SPARK = "org.apache.spark."
JULIAN_DAY_OF_1970 = 2_440_588
DAY = 86_400 * 10**6
JULIAN_1001 = -353_914  # 1001-01-01, which is 1001-01-07 in ISO 8601.


def put(drop, columns, footer=None, **options):
    """`columns` are by their names, or are a table."""
    rows = pyarrow.table(columns)
    with pyarrow.parquet.ParquetWriter(
        drop.folder / "a.parquet", rows.schema, store_schema=False, **options
    ) as writer:
        writer.write_table(rows)
        writer.add_key_value_metadata({SPARK + key: text for key, text in (footer or {}).items()})
    return drop.at("a.parquet")


def put_int96(drop, columns, nest=lambda values: values):
    """Each value is given as it is stored: its Julian day, and its nanoseconds."""
    stored = [value for values in columns.values() for value in values if value]
    stand_ins = {
        name: nest(
            pyarrow.array([value and 1 + stored.index(value) for value in values], "timestamp[s]")
        )
        for name, values in columns.items()
    }
    put(drop, stand_ins, use_deprecated_int96_timestamps=True, compression="none")
    content = (drop.folder / "a.parquet").read_bytes()
    for seconds, (day, nanos) in enumerate(stored, 1):
        stand_in = struct.pack("<qi", seconds * 10**9, JULIAN_DAY_OF_1970)
        content = content.replace(stand_in, struct.pack("<qi", nanos, day))
    return drop.put("a.parquet", content)


def values(drop, **options):
    return {name: texts for name, (_, texts) in drop.table(**options).items()}


@pytest.mark.parametrize(
    ("footer", "day", "int96_day"),
    [
        ({}, "07", "07"),
        ({"version": "3.5.1"}, "07", "07"),
        ({"version": "10.0.0"}, "07", "07"),
        ({"legacyDateTime": ""}, "01", "07"),
        ({"version": "3.5.1", "legacyDateTime": ""}, "01", "07"),
        ({"version": "3.5.1", "legacyINT96": ""}, "07", "01"),
        ({"version": "3.0.3"}, "07", "01"),
        ({"version": "2.4.8"}, "01", "01"),
        ({"sql.parquet.row.metadata": "{}"}, "01", "01"),
    ],
    ids=str,
)
def test_sparks_footer_says_which_calendar_counts(drop, footer, day, int96_day):
    micros = [JULIAN_1001 * DAY + 1000, None]
    moments = pyarrow.array(micros, pyarrow.timestamp("us", "UTC"))
    columns = {
        "day": pyarrow.array([JULIAN_1001, None], pyarrow.date32()),
        "micros": moments,
        "millis": moments.cast(pyarrow.timestamp("ms", "UTC")),
        "local": pyarrow.array(micros, "timestamp[us]"),
    }
    assert values(put(drop, columns, footer)) == {
        "day": [f"1001-01-{day}", None],
        "micros": [f"1001-01-{day} 00:00:00.001+00", None],
        "millis": [f"1001-01-{day} 00:00:00.001+00", None],
        "local": ["1001-01-07 00:00:00.001", None],
    }
    put(drop, {"at": moments}, footer, use_deprecated_int96_timestamps=True)
    assert values(drop, full_refresh=True) == {"at": [f"1001-01-{int96_day} 00:00:00.001", None]}


def test_every_julian_day_keeps_its_name(drop):
    names = [
        (year, month, day)
        for year in range(1, 1583)
        for month, days in enumerate([31, 28 + (year % 4 == 0), *[31, 30, 31, 30, 31] * 2], 1)
        for day in range(1, days + 1)
        if (year, month, day) <= (1582, 10, 4)
    ] + [(1582, 10, 15)]
    days = pyarrow.array(range(-141_426 - len(names), -141_426), pyarrow.int32())
    put(drop, {"day": days.cast(pyarrow.date32())}, {"legacyDateTime": ""}).load()
    assert drop.dest.query("SELECT day FROM t ORDER BY rowid") == [
        (datetime.date(year, month, 1) + datetime.timedelta(day - 1),) for year, month, day in names
    ]


def test_legacy_days_are_found_inside_lists_structs_and_maps(drop):
    day = pyarrow.date32()
    inner = pyarrow.struct({"n": pyarrow.int32(), "on": pyarrow.list_(day)})
    columns = {
        "first": pyarrow.array([{"n": JULIAN_1001, "on": [JULIAN_1001, None]}], inner),
        "second": pyarrow.array([[(JULIAN_1001, 0)]], pyarrow.map_(day, day)),
    }
    assert values(put(drop, columns, {"legacyDateTime": ""}), select="second, first") == {
        "second": ["{1001-01-01=1970-01-01}"],
        "first": ["{'n': -353914, 'on': [1001-01-01, NULL]}"],
    }


@pytest.mark.parametrize(
    ("zone", "hours", "first", "second"),
    [
        ("America/Los_Angeles", -8, "1001-01-01 07:52:58", "1800-01-01 07:52:58"),
        ("GMT+08:00", 8, "1000-12-31 16:00:00", "1799-12-31 16:00:00"),
    ],
)
def test_a_legacy_time_keeps_its_clock_in_the_writers_zone(drop, zone, hours, first, second):
    midnights = [day * DAY - hours * DAY // 24 for day in (JULIAN_1001, -62_091)]
    column = pyarrow.array([*midnights, 0], pyarrow.timestamp("us", "UTC"))
    put(drop, {"at": column}, {"legacyDateTime": "", "timeZone": zone})
    assert values(drop)["at"] == [f"{first}+00", f"{second}+00", "1970-01-01 00:00:00+00"]


def test_a_legacy_time_at_the_start_of_standard_time_is_the_later_one(drop):
    column = pyarrow.array([-2_717_640_000 * 10**6], pyarrow.timestamp("us", "UTC"))
    put(drop, {"at": column}, {"legacyDateTime": "", "timeZone": "America/Los_Angeles"})
    assert values(drop)["at"] == ["1883-11-18 20:00:00+00"]


def test_a_legacy_time_in_an_unknown_zone_can_be_left_out(drop):
    column = pyarrow.array([JULIAN_1001 * DAY], pyarrow.timestamp("us", "UTC"))
    error = put(drop, {"id": [1], "at": column}, {"legacyDateTime": "", "timeZone": "Mars"}).fails()
    assert "unknown zone Mars" in error and "--sql-exclude-columns" in error
    assert values(drop, sql_exclude_columns="at") == {"id": ["1"]}


# Spark's count of microseconds since Julian day 0 has wrapped round.
YEAR_290000 = (-105_862_232, -32_509_551_616_000)
YEAR_9999 = (5_373_484, 0)
ONE_NANOSECOND = (JULIAN_DAY_OF_1970, 1)


def test_sparks_int96_reaches_the_year_290000(drop):
    put_int96(drop, {"at": [YEAR_290000, None, YEAR_9999, (-1, -1000), (0, 1000)]}).load()
    assert drop.dest.query("SELECT epoch_us(t.at) FROM t ORDER BY rowid") == [
        (9_089_380_393_200_000_000,),
        (None,),
        (253_402_214_400_000_000,),
        (-(JULIAN_DAY_OF_1970 + 1) * DAY - 1,),
        (-JULIAN_DAY_OF_1970 * DAY + 1,),
    ]


def test_each_int96_column_gets_a_type_that_holds_it(drop):
    put_int96(
        drop,
        {
            "fine": [ONE_NANOSECOND, None],
            "far": [None, YEAR_9999],
            "both": [ONE_NANOSECOND, YEAR_9999],
        },
    )
    assert drop.table() == {
        "fine": ("TIMESTAMP_NS", ["1970-01-01 00:00:00.000000001", None]),
        "far": ("TIMESTAMP", [None, "9999-12-31 00:00:00"]),
        "both": ("VARCHAR", ["1970-01-01 00:00:00.000000001", "9999-12-31 00:00:00"]),
    }


def test_int96_in_a_struct_keeps_its_nanoseconds_or_can_be_left_out(drop):
    def nest(column):
        return pyarrow.StructArray.from_arrays([column], ["at"])

    assert (
        "--sql-exclude-columns"
        in put_int96(drop, {"fine": [ONE_NANOSECOND], "far": [YEAR_9999]}, nest).fails()
    )
    assert values(drop, sql_exclude_columns="far") == {
        "fine": ["{'at': '1970-01-01 00:00:00.000000001'}"]
    }


@pytest.mark.parametrize(
    ("stored", "words"),
    [([(2**31 - 1, 0)], "is no time"), ([(0, 0), (JULIAN_DAY_OF_1970, 0)], "cannot tell apart")],
)
def test_int96_that_cannot_be_read_exactly_is_an_error(drop, stored, words):
    assert words in put_int96(drop, {"at": stored}).fails()


@pytest.fixture
def zoned(drop):
    column = pyarrow.array([1_123_456_789, -1, None], pyarrow.timestamp("ns", "UTC"))
    return put(drop, {"id": [1, 2, 3], "ts": column})


ROUNDED = ["1970-01-01 00:00:01.123456+00", "1969-12-31 23:59:59.999999+00", None]
EXACT = ["1970-01-01 00:00:01.123456789+00:00", "1969-12-31 23:59:59.999999999+00:00", None]


@pytest.mark.parametrize(
    "sql", ["date_trunc('microseconds', ts)", 'CAST("ts" AS timestamptz)', "ts::timestamptz"]
)
def test_zoned_nanoseconds_can_be_rounded(zoned, sql):
    assert zoned.table(select=f"id, {sql} AS ts")["ts"] == ("TIMESTAMP WITH TIME ZONE", ROUNDED)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"where": "id > 0"},
        {"select": "*, id + 1 AS next"},
        {"select": "ts AS other"},
        {"select": "coalesce(TS, now()) AS other"},
        {"select": "ts::text AS other"},
    ],
    ids=str,
)
def test_zoned_nanoseconds_are_never_cut_unasked(zoned, options):
    error = zoned.fails(**options)
    assert "finer than a microsecond" in error and "--columns" in error


@pytest.mark.parametrize("where", [None, "id > 0"])
def test_zoned_nanoseconds_can_be_kept_as_text(zoned, where):
    assert values(zoned, columns="ts:text", where=where)["ts"] == EXACT


def test_zoned_nanoseconds_that_are_not_loaded_stop_nothing(zoned):
    assert values(zoned, select="id + 1 AS ts", where="ts >= '1970-01-01'") == {"ts": ["2"]}
    merge = {"strategy": "merge", "key": "id", "cursor": "ts", "dest_table": "u"}
    assert zoned.load(sql_exclude_columns="ts", **merge)["rows_inserted"] == 3


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_nanoseconds_reach_postgres_by_either_way_out(drop, database, zone):
    column = pyarrow.array([1_123_456_789], pyarrow.timestamp("ns", zone))
    both = Pipe(put(drop, {"ts": column}), database("postgres"))
    assert "finer than a microsecond" in both.fails()
    both.load(select="date_trunc('microseconds', ts) AS ts")
    assert both.dest.query("SELECT extract(epoch FROM ts)::text FROM t") == [("1.123456",)]
    both.load(columns="ts:text", dest_table="u")
    assert both.dest.query("SELECT left(ts, 29) FROM u") == [("1970-01-01 00:00:01.123456789",)]


def test_a_time_of_day_with_nanoseconds_is_text(drop):
    fine, coarse = (pyarrow.array([nanos, None], "time64[ns]") for nanos in (1001, 1000))
    assert put(drop, {"fine": fine, "coarse": coarse}).table() == {
        "fine": ("VARCHAR", ["00:00:00.000001001", None]),
        "coarse": ("TIME", ["00:00:00.000001", None]),
    }


def as_athena_writes(content):
    """Edits the footer's schema, in Thrift's encoding: a list of structs becomes a map."""
    length = int.from_bytes(content[-8:-4], "little")
    footer = content[-8 - length : -8]
    for old, new in {
        b"\x19\x7c5\x00": b"\x19\x6c5\x00",  # It has six elements, not seven.
        b"\x15\x06L<\x00\x00\x00": b"\x15\x02\x00",  # MAP, not LIST.
        b"\x04list\x15\x02\x005\x00\x18\x07element": b"\x03map",
    }.items():
        footer = footer.replace(old, new)
    return content[: -8 - length] + footer + struct.pack("<i", len(footer)) + b"PAR1"


def test_a_map_whose_keys_are_marked_optional_is_a_map(drop):
    entry = pyarrow.struct({"key": pyarrow.string(), "value": pyarrow.int8()})
    kind = pyarrow.list_(pyarrow.field("element", entry, nullable=False))
    put(drop, {"m": pyarrow.array([[("a", 1), ("b", None)], None, []], kind), "id": [1, 2, 3]})
    drop.put("a.parquet", as_athena_writes((drop.folder / "a.parquet").read_bytes()))
    with pytest.raises(pyarrow.ArrowInvalid, match="Map keys must be annotated as required"):
        pyarrow.parquet.read_table(drop.folder / "a.parquet")
    assert values(drop) == {"m": ["{a=1, b=NULL}", None, "{}"], "id": ["1", "2", "3"]}


def test_what_parquet_cannot_be_given_has_a_way_out(pipe, tmp_path):
    both, out = pipe("duckdb", "sqlite"), tmp_path / "a.parquet"
    both.source.run("CREATE TABLE t AS SELECT TIME '24:00:00' AS v")
    assert "option compression" in both.fails(2, dest_uri=f"file://{out}.gz")
    assert "Make it text with --columns" in both.fails(dest_uri=f"file://{out}")
    both.load(dest_uri=f"file://{out}?compression=gzip", columns="v:text")
    assert pyarrow.parquet.read_table(out).to_pylist() == [{"v": "24:00:00"}]


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_columns_of_one_name_are_numbered(drop, name):
    names = ["id", "score", "score", "", "score", "score_3"]
    rows = pyarrow.table([[1], [{"a": 2, "b": 3}], [4], [5], ["six"], [7]], names=names)
    put(drop, rows)
    with pyarrow.ipc.new_file(drop.folder / "a.arrow", rows.schema) as writer:
        writer.write_table(rows)
    assert values(drop.at(name)) == {
        "id": ["1"],
        "score": ["{'a': 2, 'b': 3}"],
        "score_2": ["4"],
        "column4": ["5"],
        "score_4": ["six"],
        "score_3": ["7"],
    }
    assert values(drop, select="score_2, id", full_refresh=True) == {"score_2": ["4"], "id": ["1"]}


def test_columns_that_differ_only_in_case_can_be_renamed(drop):
    assert "--rename OLD:NEW" in put(drop, {"A": [1], "a": [2]}).fails(2)
    assert values(drop, select='"A", "a" AS b') == {"A": ["1"], "b": ["2"]}
