"""In SQLite and libSQL any column may hold any value, so the values decide its type."""

import datetime as dt
from decimal import Decimal

import pytest

from command import counts

MERGE = {"strategy": "merge", "cursor": "id"}
UUID = "123e4567-e89b-12d3-a456-426614174000"

# The declaration, the values as SQL, and the type and values that DuckDB gets.
COLUMNS = [
    ("INTEGER", "1", "'n/a'", "VARCHAR", ["1", "n/a"]),
    ("INTEGER", "1", "''", "VARCHAR", ["1", ""]),
    ("INT", "1", "1.5", "DOUBLE", [1.0, 1.5]),
    (
        "BIGINT",
        "9007199254740993",
        "0.5",
        "DECIMAL(38,1)",
        [Decimal(9007199254740993), Decimal("0.5")],
    ),
    ("TINYINT", "1", "70000", "BIGINT", [1, 70000]),
    ("REAL", "0.1", "'1,5'", "VARCHAR", ["0.1", "1,5"]),
    ("NUMERIC", "1", "9007199254740993", "BIGINT", [1, 9007199254740993]),
    ("NUMERIC", "1", "2", "DOUBLE", [1.0, 2.0]),
    ("DECIMAL(5,2)", "1.5", "1.005", "DOUBLE", [1.5, 1.005]),
    ("DECIMAL(5,2)", "1.5", "123456", "DOUBLE", [1.5, 123456]),
    ("BOOLEAN", "1", "0", "BOOLEAN", [True, False]),
    ("BOOLEAN", "1", "2", "BIGINT", [1, 2]),
    ("BOOLEAN", "1", "'maybe'", "VARCHAR", ["1", "maybe"]),
    ("DATE", "'2025-03-01'", "'n/a'", "VARCHAR", ["2025-03-01", "n/a"]),
    ("DATE", "'2025-03-01'", "'2025-02-30'", "VARCHAR", ["2025-03-01", "2025-02-30"]),
    ("DATE", "'2025-03-01'", "20250302", "VARCHAR", ["2025-03-01", "20250302"]),
    ("DATE", "20250301", "20250302", "BIGINT", [20250301, 20250302]),
    (
        "DATE",
        "'2025-03-01'",
        "'2025-03-01 10:00'",
        "TIMESTAMP",
        [dt.datetime(2025, 3, 1), dt.datetime(2025, 3, 1, 10)],
    ),
    ("DATETIME", "1740823200", "'2025-03-01T10:00'", "VARCHAR", ["1740823200", "2025-03-01T10:00"]),
    ("DATETIME", "1740823200", "1740823200.5", "DOUBLE", [1740823200, 1740823200.5]),
    ("TIME", "'10:00'", "'25:00'", "VARCHAR", ["10:00", "25:00"]),
    ("VARCHAR(3)", "'abc'", "'abcdef'", "VARCHAR", ["abc", "abcdef"]),
    ("TEXT", "'é'", "x'c3a9'", "VARCHAR", ["é", "é"]),
    ("TEXT", "'é'", "x'00ff'", "BLOB", ["é".encode(), b"\0\xff"]),
    ("BLOB", "x'61'", "'b'", "BLOB", [b"a", b"b"]),
    ("BLOB", "1", "2", "BIGINT", [1, 2]),
    ("UUID", f"'{UUID}'", "'none'", "VARCHAR", [UUID, "none"]),
    ("JSON", "'{}'", "'{oops'", "VARCHAR", ["{}", "{oops"]),
    ("", "7", "'007'", "VARCHAR", ["7", "007"]),
    ("", "0.5", "9007199254740993", "DECIMAL(38,1)", [Decimal("0.5"), Decimal(9007199254740993)]),
]


@pytest.fixture(params=["sqlite", "turso"])
def both(request, pipe):
    return pipe(request.param, "duckdb")


def arrived(both, column="v"):
    return [value for (value,) in both.dest.query(f"SELECT {column} FROM t ORDER BY id")]


def test_any_declaration_loads_with_any_values(both):
    declared = ", ".join(f"c{i} {column[0]}" for i, column in enumerate(COLUMNS))
    both.source.run(f"CREATE TABLE t (id INTEGER PRIMARY KEY, {declared})")
    for row in (1, 2):
        both.source.run(f"INSERT INTO t VALUES ({row}, {', '.join(c[row] for c in COLUMNS)})")
    report = both.load()
    assert "Retry" not in report["stderr"]
    assert 'column "c0" is declared INTEGER, but not all its values fit' in report["stderr"]
    types = both.dest.types("t")
    assert [
        (*column[:3], types[f"c{i}"], arrived(both, f"c{i}")) for i, column in enumerate(COLUMNS)
    ] == COLUMNS
    both.verify()


def test_text_that_is_not_utf8_arrives_as_its_bytes(pipe):
    both = pipe("sqlite", "postgres")
    both.source.run(
        "CREATE TABLE t (id INTEGER, v TEXT)", "INSERT INTO t VALUES (1, CAST(x'63e9' AS TEXT))"
    )
    both.load()
    assert arrived(both) == [b"c\xe9"]


def test_only_the_rows_that_are_loaded_decide(both):
    both.source.run(
        "CREATE TABLE t (id INTEGER, v INTEGER)", "INSERT INTO t VALUES (1, 1), (2, 'n/a')"
    )
    both.load(where="v <> 'n/a'")
    assert arrived(both) == [1]


def test_a_later_run_reads_no_old_row(pipe):
    """The pages of the old rows are wiped, so a scan would fail."""
    both = pipe("sqlite", "duckdb")
    both.source.run(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v INTEGER, bare, gone DATETIME, note TEXT)",
        "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 5000) "
        "INSERT INTO t SELECT i, i, i, NULL, 'row ' || i || '.' FROM n",
    )
    both.load(**MERGE)
    content = bytearray(both.source.path.read_bytes())
    page = content.index(b"row 2500.") // 4096 * 4096
    content[page : page + 4096] = bytes(4096)
    both.source.path.write_bytes(content)
    both.source.run("INSERT INTO t VALUES (5001, 1, 1, NULL, '')")
    assert counts(both.load(**MERGE)) == (1, 0, 0)
    both.source.run("INSERT INTO t VALUES (5002, 1.5, 1, NULL, '')")
    assert counts(both.load(**MERGE)) == (1, 0, 0)
    assert arrived(both)[-3:] == [5000, 1, 1.5]
    assert "malformed" in both.fails(**MERGE, full_refresh=True)


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", ["merge", "append"])
@pytest.mark.parametrize(
    ("declared", "first", "later", "expected"),
    [
        ("INTEGER", "1", "'n/a'", ["1", "n/a", "1"]),
        ("INTEGER", "1", "1.5", [1, 1.5, 1]),
        ("", "7", "'007'", ["7", "007", "7"]),
        ("", "NULL", "5", [None, 5, None]),
        ("DECIMAL(5,2)", "1.5", "0.30000000000000004", [1.5, 0.30000000000000004, 1.5]),
        ("DATE", "'2025-03-01'", "'n/a'", ["2025-03-01", "n/a", "2025-03-01"]),
        ("DATETIME", "'n/a'", "'2025-03-01T10:00'", ["n/a", "2025-03-01T10:00", "n/a"]),
    ],
)
def test_a_later_value_of_another_type_arrives(pipe, strategy, declared, first, later, expected):
    both = pipe("sqlite", "duckdb")
    both.source.run(f"CREATE TABLE t (id INTEGER PRIMARY KEY, v {declared})")
    for row, value in enumerate([first, later, first]):
        both.source.run(f"INSERT INTO t VALUES ({row}, {value})")
        report = both.load(strategy=strategy, cursor="id")
    assert "Retry" not in report["stderr"]
    assert [float(v) if isinstance(v, Decimal) else v for v in arrived(both)] == expected
    both.verify()


@pytest.mark.parametrize(
    ("declared", "first", "later", "expected"),
    [
        ("BOOLEAN", "1", "2", [1, 2]),
        ("REAL", "1.5", "'n/a'", ["1.5", "n/a"]),
        ("DATETIME", "'2025-03-01T10:00'", "'n/a'", ["2025-03-01T10:00", "n/a"]),
        ("TEXT", "'a'", "x'ff'", [b"a", b"\xff"]),
    ],
)
def test_a_later_value_that_would_respell_old_ones_needs_a_reload(
    pipe, declared, first, later, expected
):
    both = pipe("sqlite", "duckdb")
    both.source.run(
        f"CREATE TABLE t (id INTEGER PRIMARY KEY, v {declared})",
        f"INSERT INTO t VALUES (1, {first})",
    )
    both.load(**MERGE)
    both.source.run(f"INSERT INTO t VALUES (2, {later})")
    assert "--full-refresh" in both.fails(2, **MERGE)
    both.load(**MERGE, full_refresh=True)
    assert arrived(both) == expected


def test_a_later_row_with_no_cursor_arrives(both):
    both.source.run("CREATE TABLE t (id INTEGER, v TEXT)", "INSERT INTO t VALUES (1, 'a')")
    both.load(strategy="append", cursor="id")
    both.source.run("INSERT INTO t VALUES (NULL, 'b')")
    assert counts(both.load(strategy="append", cursor="id")) == (1, 0, 0)


def test_values_keep_their_spelling_once_a_stray_is_gone(both):
    both.source.run(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v DATETIME)",
        "INSERT INTO t VALUES (1, '2025-03-01T10:00'), (2, 'n/a')",
    )
    both.load(strategy="cdc")
    both.source.run("DELETE FROM t WHERE id = 2")
    assert counts(both.load(strategy="cdc")) == (0, 0, 1)


def test_keys_that_differ_only_in_storage_class_stay_two(both):
    both.source.run(
        "CREATE TABLE t (k, id INTEGER)", "INSERT INTO t VALUES (1, 1), ('2', 2), ('x', 3)"
    )
    assert counts(both.load(**MERGE, key="k")) == (3, 0, 0)
    both.source.run("INSERT INTO t VALUES ('1', 4)")
    message = both.fails(**MERGE, key="k")
    assert 'quote("k") AS "k" in --select' in message
    assert "--full-refresh" in message
    both.load(**MERGE, key="k", select='quote("k") AS "k", id', full_refresh=True)
    assert arrived(both, "k") == ["1", "'2'", "'x'", "'1'"]


@pytest.mark.parametrize(("real", "text"), [("1.0", "1"), ("0.1 + 0.2", "0.30000000000000004")])
def test_a_real_key_does_not_overwrite_its_text(both, real, text):
    both.source.run(
        "CREATE TABLE t (k PRIMARY KEY, id INTEGER)",
        f"INSERT INTO t VALUES ('{text}', 1), ('x', 2)",
    )
    both.load(**MERGE)
    both.source.run(f"INSERT INTO t VALUES ({real}, 3)")
    assert 'quote("k") AS "k" in --select' in both.fails(**MERGE)
    assert arrived(both, "id") == [1, 2]
    both.load(**MERGE, key="k", select='quote("k") AS "k", id', full_refresh=True)
    assert arrived(both, "id") == [1, 2, 3]


@pytest.mark.parametrize("is_later", [False, True])
@pytest.mark.parametrize(
    ("declared", "first", "second"),
    [
        ("DATETIME", "2025-01-01 10:00", "2025-01-01T10:00:00"),
        ("DATETIME", "2025-01-01 10:00:00", "2025-01-01T10:00:00"),
        ("TIMESTAMPTZ", "2025-01-01 10:00+01:00", "2025-01-01 11:00+02:00"),
        ("DATE", "2025-01-01", "2025-01-01 00:00:00"),
        ("TIME", "10:00", "10:00:00"),
        ("UUID", UUID, UUID.upper()),
    ],
)
def test_two_spellings_of_a_key_stay_two(pipe, is_later, declared, first, second):
    both = pipe("sqlite", "duckdb")
    both.source.run(
        f"CREATE TABLE t (k {declared} PRIMARY KEY, id INTEGER)",
        f"INSERT INTO t VALUES ('{first}', 1)",
    )
    if is_later:
        both.load(**MERGE)
    both.source.run(f"INSERT INTO t VALUES ('{second}', 2)")
    assert "--columns 'k:text', and reload with --full-refresh" in both.fails(**MERGE)
    both.load(**MERGE, columns="k:text", full_refresh=True)
    assert arrived(both, "k") == [first, second]


def test_two_spellings_in_different_keys_or_in_the_cursor_load(both):
    both.source.run(
        "CREATE TABLE t (id INTEGER, k DATETIME, PRIMARY KEY (id, k))",
        "INSERT INTO t VALUES (1, '2025-01-01 10:00'), (2, '2025-01-01T10:00:00')",
    )
    both.load(strategy="merge", cursor="k")
    assert arrived(both, "k") == [dt.datetime(2025, 1, 1, 10)] * 2
    both.verify()


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", ["merge", "append"])
@pytest.mark.parametrize(
    ("declared", "cursor", "first", "stray", "mended", "classes"),
    [
        ("", "u", "9", "'10'", "10", "integer and text"),
        (
            "",
            "json_extract(u, '$.u')",
            "json_object('u', 9)",
            "json_object('u', '10')",
            "json_object('u', 10)",
            "integer and text",
        ),
        ("INTEGER", "u", "9", "x'3130'", "10", "integer and blob"),
        ("REAL", "u", "9.5", "'n/a'", "10", "real and text"),
        ("", "u", "'a'", "5", "'b'", "integer and text"),
        ("TEXT", "u", "'a'", "x'62'", "'b'", "text and blob"),
        ("DATETIME", "u", "'2025-01-01'", "1740823200", "'2025-03-01'", "integer and text"),
    ],
)
def test_a_later_cursor_of_another_storage_class_stops_the_run(
    both, strategy, declared, cursor, first, stray, mended, classes
):
    flags = {"strategy": strategy, "cursor": cursor}
    if cursor != "u":
        flags["select"] = f"id, {cursor} AS n"
    both.source.run(
        f"CREATE TABLE t (id INTEGER PRIMARY KEY, u {declared})",
        f"INSERT INTO t VALUES (1, {first})",
    )
    both.load(**flags)
    both.source.run(f"INSERT INTO t VALUES (2, {stray})")
    assert f"the cursor {cursor} holds both {classes} values" in both.fails(**flags)
    both.source.run(f"UPDATE t SET u = {mended} WHERE id = 2")
    both.load(**flags)
    assert arrived(both, "id") == [1, 2]


def test_a_cursor_of_numbers_and_text_can_be_cast(both):
    both.source.run("CREATE TABLE t (id INTEGER PRIMARY KEY, u)", "INSERT INTO t VALUES (1, 'a')")
    both.load(strategy="merge", cursor="u")
    both.source.run("DELETE FROM t", "INSERT INTO t VALUES (2, 11)")
    assert "CAST it and reload with --full-refresh" in both.fails(strategy="merge", cursor="u")
    both.source.run("INSERT INTO t VALUES (3, '10')")
    both.load(strategy="merge", cursor="CAST(u AS INTEGER)", full_refresh=True)
    assert arrived(both, "u") == ["11", "10"]


def test_a_time_cursor_with_a_value_that_is_no_time_is_named(pipe):
    both = pipe("sqlite", "duckdb")
    both.source.run(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, u DATETIME)",
        "INSERT INTO t VALUES (1, '2025-01-01')",
    )
    both.load(strategy="merge", cursor="u")
    both.source.run("INSERT INTO t VALUES (2, '')")
    message = both.fails(strategy="merge", cursor="u")
    assert "cursor u: " in message
    assert "set it to NULL" in message
    both.source.run("UPDATE t SET u = NULL WHERE id = 2")
    both.load(strategy="merge", cursor="u")
    assert arrived(both, "id") == [1, 2]


@pytest.mark.parametrize(
    ("declared", "first", "later", "expected"),
    [
        ("INT", "1", "2.5", [1, 2.5]),
        (
            "DATE",
            "'2025-03-01'",
            "'2025-03-01 10:00'",
            [dt.datetime(2025, 3, 1), dt.datetime(2025, 3, 1, 10)],
        ),
    ],
)
def test_a_cursor_that_widens_needs_a_reload(both, declared, first, later, expected):
    both.source.run(
        f"CREATE TABLE t (id INTEGER PRIMARY KEY, v {declared})",
        f"INSERT INTO t VALUES (1, {first})",
    )
    both.load(strategy="merge", cursor="v")
    both.source.run(f"INSERT INTO t VALUES (2, {later})")
    assert "reload with --full-refresh" in both.fails(2, strategy="merge", cursor="v")
    both.load(strategy="merge", cursor="v", full_refresh=True)
    assert arrived(both) == expected
