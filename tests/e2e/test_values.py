"""A value arrives exactly, or the run fails and names its column and row."""

import datetime as dt
import math
import uuid
from decimal import Decimal

import pytest

from command import counts

POSTGRES_VALUES = {
    "numeric": ["0.142857142857142857142857", "1.50", "1e-12", "9" * 40, "NaN", "-Infinity"],
    "numeric(12,2)": ["-0.01", "NaN"],
    "numeric(5,-2)": ["12300"],
    "float4": ["0.1", "-0", "NaN"],
    "float8": ["5e-324", "-Infinity"],
    "timestamptz": ["infinity", "294276-12-31 23:59:59.999999Z", "4713-01-01 00:00Z BC"],
    "timestamp(3)": ["-infinity", "2025-03-01 10:00:00.123"],
    "date": ["infinity", "5874897-12-31"],
    "time": ["24:00:00"],
    "timetz": ["10:00:00+05:45"],
    "interval": ["1 mon -2 days 2562047788:00:54.775807", "infinity"],
    "interval day": ["3 days"],
    "char(3)": ["a"],
    "bpchar": ["a  "],
    "varchar(3)": ["ä "],
    '"char"': ["x"],
    "name": ["n"],
    "bytea": ["", "\\x00ff"],
    "json": ['{"a":  1, "a": 2}', "null"],
    "jsonb": ['{"n": 12345678901234567890.123456789}', "null"],
    "jsonpath": ["$.a[*]"],
    "xml": ["<a>b</a>"],
    "int[]": ["[0:1][2:2]={{1},{NULL}}", "{}"],
    "numeric(4,1)[]": ["{1.0}"],
    "text[]": ['{"a,b","NULL",NULL}'],
    "int4range": ["empty", "[1,5)"],
    "tstzmultirange": ["{[2025-01-01 00:00Z,)}"],
    "inet": ["10.0.0.1", "::1/64"],
    "cidr": ["10.0.0.0/8"],
    "macaddr": ["08:00:2b:01:02:03"],
    "bit(3)": ["101"],
    "varbit": ["1"],
    "point": ["(0.1,2)"],
    "polygon": ["((0,0),(1,1),(1,0))"],
    "tsvector": ["a:1 b:2"],
    "oid": ["4294967295"],
    "pg_lsn": ["16/B374D848"],
    "regclass": ["pg_class"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
}


def single(pipe, kind, *literals):
    pipe.source.run(f"CREATE TABLE t (id INTEGER PRIMARY KEY, v {kind})")
    pipe.source.run(*(f"INSERT INTO t VALUES ({i}, {text})" for i, text in enumerate(literals)))


def arrived(pipe, expression="v"):
    return [row[0] for row in pipe.dest.query(f"SELECT {expression} FROM t ORDER BY id")]


@pytest.mark.parametrize("strategy", ["replace", "cdc", "scd2"])
def test_postgres_to_postgres_keeps_every_built_in_type(pipe, strategy):
    both = pipe("postgres", "postgres")
    names = [f"c{i}" for i in range(len(POSTGRES_VALUES))]
    columns = ", ".join(f"{name} {kind}" for name, kind in zip(names, POSTGRES_VALUES, strict=True))
    key = "PRIMARY KEY" if strategy == "cdc" else ""
    both.source.run(f"CREATE TABLE t (id int {key}, {columns})")
    for row in range(7):
        both.source.insert(
            "t",
            (row, *[each[row] if row < len(each) else None for each in POSTGRES_VALUES.values()]),
        )
    both.load(strategy=strategy)
    assert counts(both.load(strategy=strategy)) == (
        (7, 0, 7) if strategy == "replace" else (0, 0, 0)
    )
    printed = f"ROW(id, {', '.join(names)})::text"
    assert both.dest.rows("t", printed) == both.source.rows("t", printed)
    assert both.dest.types("t").items() >= both.source.types("t").items()
    both.verify()


def test_types_of_one_database_arrive_as_their_like_or_as_themselves(pipe):
    both = pipe("postgres", "postgres")
    types = [
        "CREATE TYPE mood AS ENUM ('ok')",
        "CREATE TYPE pair AS (a int, b int)",
        "CREATE DOMAIN price AS numeric(5,2)",
    ]
    table = "CREATE TABLE t (m mood, ms mood[], p pair, d price)"
    both.source.run(*types, table, "INSERT INTO t VALUES ('ok', '{ok}', ROW(NULL, NULL), 1.5)")
    both.dest.run(*types, table)
    expected = [("ok", "{ok}", "(,)", Decimal("1.50"))]
    for name in ["t", "fresh"]:
        both.load(dest_table=name)
        assert both.dest.rows(name, "m::text, ms::text, p::text, d") == expected
    asked = "enum_range(m)::text, ms[1] = m, (p).b, pg_typeof(d)::text"
    assert both.dest.rows("fresh", asked) == [("{ok}", True, None, "numeric")]


def test_ordinary_values_arrive_as_duckdbs_own_types(pipe):
    both = pipe("postgres", "duckdb")
    moment = dt.datetime(1969, 12, 31, 23, 59, 59, 999999)
    values = {
        "smallint": (-32768, "SMALLINT"),
        "bigint": (2**63 - 1, "BIGINT"),
        "bool": (True, "BOOLEAN"),
        "numeric(38,5)": (Decimal("-" + "9" * 33 + ".00001"), "DECIMAL(38,5)"),
        "float8": (0.1, "DOUBLE"),
        "text": ("名前", "VARCHAR"),
        "bytea": (b"\0\xff", "BLOB"),
        "date": (dt.date(7, 6, 15), "DATE"),
        "time": (moment.time(), "TIME"),
        "timestamp": (moment, "TIMESTAMP"),
        "timestamptz": (moment.replace(tzinfo=dt.UTC), "TIMESTAMP WITH TIME ZONE"),
        "interval": (dt.timedelta(days=3, microseconds=1), "INTERVAL"),
        "uuid": (uuid.UUID(int=2**127 + 1), "UUID"),
        "jsonb": ('{"n": 12345678901234567890.123456789}', "JSON"),
        "inet": ("10.0.0.1", "VARCHAR"),
        "int[]": ([1, None], "INTEGER[]"),
    }
    both.source.run(
        f"CREATE TABLE t ({', '.join(f'c{i} {kind}' for i, kind in enumerate(values))})"
    )
    row, types = zip(*values.values(), strict=True)
    both.source.insert("t", row)
    both.load()
    assert both.dest.rows("t") == [row] and tuple(both.dest.types("t").values()) == types


def test_duckdb_to_duckdb_keeps_its_types(pipe):
    both = pipe("duckdb", "duckdb")
    values = [
        "18446744073709551615::UBIGINT",
        "4294967295::UINTEGER",
        "(-170141183460469231731687303715884105727)::HUGEINT",
        "'2025-03-01 10:00:00.000000001'::TIMESTAMP_NS",
        "'2025-03-01 10:00:00'::TIMESTAMP_S",
        "'10:00:00+05:45'::TIMETZ",
        "['a, b', 'NULL', NULL, '', ' it''s [x] ']",
        "{'a': [0.1::DOUBLE], 'b c': MAP {'k=': '\\x00'::BLOB}}",
        "'101'::BIT",
        "['null'::JSON, NULL, '[1, 2]']",
        "[4294967295, NULL]::UINTEGER[2]",
        "0.5::DECIMAL(2,2)",
    ]
    columns = ", ".join(f"{value} AS c{i}" for i, value in enumerate(values))
    both.source.run(f"CREATE TABLE t AS SELECT 1 AS id, {columns}")
    both.load()
    assert counts(both.load(strategy="cdc", key="id")) == (0, 0, 0)
    assert both.dest.types("t") == both.source.types("t")
    assert both.dest.rows("t", "t::VARCHAR") == both.source.rows("t", "t::VARCHAR")
    both.verify()


def test_unbounded_numerics_keep_every_digit(from_postgres):
    texts = [
        "0.142857142857142857142857",
        "98765432109876543210.5",
        "0.000000000001",
        "9" * 40,
        "NaN",
    ]
    single(from_postgres, "numeric", *[f"'{text}'" for text in texts])
    from_postgres.load()
    assert arrived(from_postgres, "CAST(v AS TEXT)") == texts


def test_nan_and_infinities_are_kept(from_postgres):
    from_postgres.source.run(
        "CREATE TABLE t (id int, v float8, at timestamptz, day date)",
        "INSERT INTO t VALUES (1, 'NaN', 'infinity', '-infinity'), (2, "
        "'-Infinity', '-infinity', 'infinity')",
    )
    from_postgres.load()
    nan, low = map(float, arrived(from_postgres))
    assert math.isnan(nan) and low == -math.inf
    assert arrived(from_postgres, "CAST(\"at\" AS TEXT) || ' ' || CAST(day AS TEXT)") == [
        "infinity -infinity",
        "-infinity infinity",
    ]


def test_json_null_is_not_sql_null(from_postgres):
    single(from_postgres, "jsonb", "'null'", "NULL", "'1.10'")
    from_postgres.load()
    assert arrived(from_postgres, "CAST(v AS TEXT)") == ["null", None, "1.10"]


def test_empty_text_is_not_null(pair):
    single(pair, "TEXT", "''", "NULL", "'NULL'", "'\\N'", "' '", "'00731'")
    pair.load()
    assert arrived(pair) == ["", None, "NULL", "\\N", " ", "00731"]


def test_a_value_larger_than_a_batch_arrives(ring):
    ring.source.run("CREATE TABLE t (id INTEGER, v TEXT)")
    ring.source.insert("t", (1, "é" * 3_000_000), (2, "x"))
    ring.load()
    assert arrived(ring) == ["é" * 3_000_000, "x"]


@pytest.mark.parametrize(
    ("source", "dest", "kind", "good", "bad"),
    [
        ("postgres", "duckdb", "numeric(12,2)", "1", "'NaN'"),
        ("postgres", "duckdb", "timestamp", "now()", "'294276-01-01'"),
        ("postgres", "sqlite", "interval", "'1 day'", "'3000000 hours'"),
        ("duckdb", "postgres", "TIMESTAMP_NS", "'2025-03-01'", "'2025-03-01 10:00:00.000000001'"),
        ("duckdb", "postgres", "TEXT", "'a'", "'x' || chr(0) || 'y'"),
    ],
)
def test_a_value_that_cannot_arrive_names_its_column_and_row(pipe, source, dest, kind, good, bad):
    both = pipe(source, dest)
    single(both, kind, good, bad)
    assert 'column "v", the row with id=1' in both.fails()
    assert both.dest.tables() == []


def test_an_interval_that_duckdb_would_overflow_is_an_error(pipe):
    both = pipe("duckdb", "sqlite")
    single(both, "INTERVAL", "'3000000 hours'")
    assert 'column "v"' in both.fails()


@pytest.mark.parametrize("kind", ["UNION(a INT, b TEXT)", "UNION(a INT, b TEXT)[]"])
def test_a_duckdb_type_with_no_exact_text_is_refused(pipe, kind):
    both = pipe("duckdb", "duckdb")
    single(both, kind, "NULL")
    assert "cannot be copied exactly" in both.refuses()
    assert both.load(sql_exclude_columns="v")["rows_read"] == 1


@pytest.mark.parametrize("arms", [("words", "numbers"), ("numbers", "words")])
def test_a_sqlite_union_does_not_take_one_arms_type(from_sqlite, arms):
    from_sqlite.source.run(
        "CREATE TABLE words (id INTEGER, v TEXT)",
        "CREATE TABLE numbers (id INTEGER, v INTEGER)",
        "INSERT INTO words VALUES (1, '007')",
        "INSERT INTO numbers VALUES (2, 8)",
        "CREATE VIEW t AS SELECT * FROM {} UNION ALL SELECT * FROM {}".format(*arms),
    )
    from_sqlite.load()
    assert arrived(from_sqlite) == ["007", 8 if from_sqlite.dest.engine == "sqlite" else "8"]


def test_sqlite_booleans_in_words_load_and_verify(pipe):
    both = pipe("sqlite", "duckdb")
    single(both, "BOOLEAN", "'t'", "'FALSE'", "1")
    both.load()
    assert arrived(both) == [True, False, True]
    both.verify()


def test_malformed_json_in_sqlite_arrives_as_text(from_sqlite):
    single(from_sqlite, "JSON", "'{}'", "'{oops'")
    from_sqlite.load()
    assert arrived(from_sqlite) == ["{}", "{oops"]


def test_nul_is_stripped_only_on_request(pipe):
    both = pipe("sqlite", "postgres")
    single(both, "TEXT", "'x' || char(0) || 'y'")
    assert "--strip-nul" in both.fails()
    both.load(strip_nul=True)
    assert arrived(both) == ["xy"]
    both.verify(strip_nul=True)


def test_sqlite_to_sqlite_keeps_values_of_any_type(light):
    mixed = ["1", "1.0", "'1'", "x'31'", "x''", "CAST(x'ff' AS TEXT)", "-9e999", "'n/a'", "NULL"]
    light.source.run("CREATE TABLE t (id INTEGER PRIMARY KEY, v, n INTEGER, at TIMESTAMP)")
    light.source.run(*(f"INSERT INTO t VALUES ({i}, {v}, {v}, {v})" for i, v in enumerate(mixed)))
    light.load()
    shown = "id, typeof(v), hex(v), typeof(n), hex(n), typeof(at), hex(at)"
    assert light.dest.rows("t", shown) == light.source.rows("t", shown)
    light.verify()
    light.source.run("UPDATE t SET v = 1.0 WHERE id = 0")
    assert counts(light.load(strategy="cdc")) == (0, 1, 0)


def test_sqlite_columns_with_no_type_take_that_of_their_values(pipe):
    both = pipe("sqlite", "duckdb")
    both.source.run(
        "CREATE TABLE t (whole, mixed, words, bytes, nothing_yet, seconds DATETIME)",
        "INSERT INTO t VALUES (1, 1, 1, x'00', NULL, 1740823200), (2, 2.5, 'b', NULL, NULL, NULL)",
    )
    both.load()
    assert list(both.dest.types("t").values()) == [
        "BIGINT",
        "DOUBLE",
        "VARCHAR",
        "BLOB",
        "VARCHAR",
        "BIGINT",
    ]
    assert both.dest.rows("t") == [
        (1, 1.0, "1", b"\0", None, 1740823200),
        (2, 2.5, "b", None, None, None),
    ]


def test_sqlite_timestamps_are_read_in_their_usual_spellings(pipe):
    both = pipe("sqlite", "postgres")
    spellings = [
        "2025-03-01 10:00",
        "2025-03-01T10:00:00",
        "2025-03-01T10:00:00.000Z",
        "2025-03-01 12:00:00+02:00",
        "2025-03-01 04:30:00-0530",
        "2025-03-01 10:00:00.000000000 +0000 UTC",
    ]
    single(both, "DATETIME", *[f"'{text}'" for text in spellings])
    both.load()
    assert set(arrived(both)) == {dt.datetime(2025, 3, 1, 10)}
    both.verify()


@pytest.mark.parametrize(
    ("declared", "kind", "kept", "changed"),
    [
        ("DECIMAL(30,2)", "numeric(30,2)", "1.10", "1234567890123456789.12"),
        ("STRING", "text", "'7'", "'007'"),
    ],
)
def test_sqlites_affinity_changes_no_value(pipe, declared, kind, kept, changed):
    both = pipe("postgres", "sqlite")
    both.dest.run(f"CREATE TABLE t (id INTEGER, v {declared})")
    single(both, kind, kept)
    both.load()
    both.verify()
    both.source.run(f"INSERT INTO t VALUES (5, {changed})")
    assert 'column "v", the row with id=5' in both.fails()


@pytest.mark.parametrize(
    ("source", "kind", "value", "hint", "expected"),
    [
        ("sqlite", "INTEGER", "'n/a'", "text", "n/a"),
        ("sqlite", "INTEGER", "4.75", "decimal(5,2)", Decimal("4.75")),
        ("postgres", "numeric(12,2)", "'Infinity'::float8::numeric * 0", "text", "NaN"),
        ("postgres", "numeric", "0.25", "double", 0.25),
        ("postgres", "float8", "0.5", "real", 0.5),
        ("postgres", "text", "'2025-03-01T10:00:00'", "timestamp", dt.datetime(2025, 3, 1, 10)),
        ("duckdb", "BOOLEAN", "true", "smallint", 1),
    ],
)
def test_columns_converts_exactly(pipe, source, kind, value, hint, expected):
    both = pipe(source, "duckdb")
    single(both, kind, value)
    both.load(columns=f"v:{hint}")
    assert arrived(both) == [expected]
    both.verify(columns=f"v:{hint}")


@pytest.mark.parametrize("hint", ["bigint", "decimal(5,1)", "date"])
def test_columns_never_rounds(ring, hint):
    single(ring, "DECIMAL(5,2)", "4.75")
    assert 'column "v", the row with id=0' in ring.fails(columns=f"v:{hint}")
