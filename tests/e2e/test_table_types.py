"""A file has no types of its own: a table's types read it, and change only if they must."""

import datetime
import json
from decimal import Decimal

import pytest

from command import Drop

DESTINATIONS = ["postgres", "duckdb", "sqlite", "mysql", "clickhouse", "turso", "delta", "iceberg"]


@pytest.fixture
def into(database, tmp_path):
    (tmp_path / "in").mkdir()
    return lambda engine: Drop(tmp_path / "in", database(engine))


def days(drop, *files, **options):
    """Loads each content from a file of its own, and returns the last report."""
    for day, content in enumerate(files):
        name = f"{day}.jsonl" if content.startswith("{") else f"{day}.csv"
        report = drop.put(name, content).load(**({"strategy": "append"} | options))
    return report


def values(drop, column="v"):
    return [value for _, value in sorted(drop.dest.rows("t", f"id, {column}"), key=lambda r: r[0])]


USERS = """CREATE TABLE t (id INTEGER PRIMARY KEY, land CHAR(2), name VARCHAR(20), zip VARCHAR(5),
    ok BOOLEAN, agreed BOOLEAN, n SMALLINT, price NUMERIC(5,2), day DATE, compact DATE,
    seen TIMESTAMP(3), blank INTEGER, padded INTEGER)"""
FITTING = (
    "id,land,name,zip,ok,agreed,n,price,day,compact,seen,blank,padded\n"
    '1,FR,Ann,75001,1,yes,32000,1.500,2025-03-01 00:00,20250301,2025-03-01 10:00:00.125,"",007\n'
    '2,D,Bo,1.10,0,No,5.0,2,2025-03-02 00:00,20250302,2025-03-01 10:00:01,"",12\n'
)


@pytest.mark.parametrize(
    "options",
    [{}, {"where": "id > 0"}, {"strategy": "merge", "key": "id"}, {"strategy": "replace"}],
    ids=str,
)
def test_the_users_columns_read_the_file_and_are_left_alone(into, options):
    drop = into("postgres")
    drop.dest.run(USERS)
    before = drop.dest.types("t")
    assert drop.put("a.csv", FITTING).load(**options)["schema_changes"] == []
    assert drop.dest.types("t") == before
    assert drop.dest.query("SELECT * FROM t ORDER BY id") == [
        (1, "FR", "Ann", "75001", True, True, 32000, Decimal("1.50"))
        + (datetime.date(2025, 3, 1),) * 2
        + (datetime.datetime(2025, 3, 1, 10, 0, 0, 125000), None, 7),
        (2, "D ", "Bo", "1.10", False, False, 5, Decimal("2.00"))
        + (datetime.date(2025, 3, 2),) * 2
        + (datetime.datetime(2025, 3, 1, 10, 0, 1), None, 12),
    ]
    assert drop.verify()["destination_rows"] == 2


def test_a_full_refresh_keeps_the_users_table_if_the_file_fits(into):
    drop = into("postgres")
    drop.dest.run(
        "CREATE TABLE t (land CHAR(2), code TEXT, ok BOOLEAN)", "CREATE INDEX i ON t (ok)"
    )
    before = drop.dest.types("t")
    drop.put("a.csv", "land,code,ok\nFR,7,1\n").load(full_refresh=True)
    assert drop.dest.types("t") == before
    assert drop.dest.value("SELECT count(*) FROM pg_indexes WHERE indexname = 'i'") == 1
    drop.put("a.csv", "land,code,ok\nFR,7,maybe\n").load(full_refresh=True)
    assert drop.dest.rows("t", "ok") == [("maybe",)]


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("CHAR(2)", "FRA"),
        ("VARCHAR(3)", "12345"),
        ("SMALLINT", "32768"),
        ("INTEGER", "1.5"),
        ("NUMERIC(5,2)", "1.2345"),
        ("NUMERIC(5,2)", "0.30000000000000004"),
        ("FLOAT(24)", "16777217"),
        ("DATE", "2025-03-01 10:00:00"),
        ("TIMESTAMP(0)", "2025-03-01 10:00:00.500000"),
    ],
)
def test_only_the_column_whose_value_does_not_fit_is_widened(into, engine, kind, value):
    drop = into(engine)
    if engine == "mysql":
        kind = kind.replace("TIMESTAMP", "DATETIME")
    drop.dest.run(f"CREATE TABLE t (id SMALLINT, name VARCHAR(9), v {kind})")
    report = days(drop, f"id,name,v\n1,Ann,{value}\n")
    assert [change["column"] for change in report["schema_changes"]] == ["v"]
    assert str(values(drop)[0]).removesuffix(".0") == value


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
def test_a_char_column_is_widened_for_a_space_that_it_would_lose(into, engine):
    drop = into(engine)
    drop.dest.run("CREATE TABLE t (id SMALLINT, fits CHAR(3), v CHAR(3))")
    report = days(drop, 'id,fits,v\n1,a,a\n2,b,"a "\n')
    assert [change["column"] for change in report["schema_changes"]] == ["v"]
    assert values(drop) == ["a", "a "]


def test_a_char_column_that_pads_takes_text_that_is_padded_already(into):
    drop = into("postgres")
    drop.dest.run("CREATE TABLE t (id SMALLINT, v CHAR(3))")
    assert days(drop, 'id,v\n1,"a  "\n')["schema_changes"] == []
    assert values(drop) == ["a  "]


@pytest.mark.parametrize(
    ("kind", "value", "words"),
    [
        ("INTEGER", "A7", "line 2"),
        ("BOOLEAN", "2", "line 2"),
        ("DATE", "20251301", "line 2"),
    ],
)
def test_a_value_that_no_wider_type_takes_is_named(into, kind, value, words):
    drop = into("postgres")
    drop.dest.run(f"CREATE TABLE t (v {kind})")
    before = drop.dest.types("t")
    assert words in drop.put("a.csv", f"v\n{value}\n").fails()
    assert drop.dest.types("t") == before


@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("TIMESTAMPTZ", ["2025-03-01 10:00"]),
        ("TIMESTAMP", ["2025-03-01 10:00+02:00"]),
        ("TIMESTAMP", ["2025-03-01 10:00", "2025-03-01 10:00+02:00"]),
    ],
)
def test_a_zone_is_neither_assumed_nor_dropped_unless_columns_says_so(into, kind, rows):
    drop = into("postgres")
    drop.dest.run(f"CREATE TABLE t (v {kind})")
    assert "--columns" in drop.put("a.csv", "\n".join(["v", *rows])).refuses()
    assert drop.load(columns=f"v:{kind}")["rows_inserted"] == len(rows)


def test_sqlites_values_decide_which_of_the_users_columns_widen(pipe):
    both = pipe("sqlite", "postgres")
    both.source.run("CREATE TABLE t (n INTEGER, land TEXT, ok INTEGER, fits REAL, v REAL)")
    both.source.insert("t", (1, "FR", 1, 1.5, 12345.678))
    both.dest.run(
        "CREATE TABLE t (n SMALLINT, land CHAR(2), ok BOOLEAN, fits NUMERIC(6,2), v NUMERIC(6,2))"
    )
    assert [change["column"] for change in both.load(strategy="append")["schema_changes"]] == ["v"]
    assert both.dest.rows("t") == [(1, "FR", True, Decimal("1.5"), Decimal("12345.678"))]
    assert both.verify()["destination_rows"] == 1


def test_columns_reads_yes_and_no(drop):
    drop.put("a.csv", "k,ok\nx,yes\nx,no\nx,Y\nx,0\n")
    assert drop.table(columns="ok:boolean")["ok"][1] == ["true", "false", "true", "false"]


@pytest.mark.sampled
@pytest.mark.parametrize("engine", DESTINATIONS)
@pytest.mark.parametrize(
    ("today", "tomorrow"),
    [
        ("1.5", "0.30000000000000004"),
        ("7", "1e-30"),
        ("7", "0.25"),
        ("1.5", "1.25"),
        ("9007199254740993", "0.30000000000000004"),
    ],
)
def test_tomorrows_number_widens_the_column(into, engine, today, tomorrow):
    drop = into(engine)
    days(drop, f"id,v\n1,{today}\n", f"id,v\n2,{tomorrow}\n")
    assert [Decimal(str(value)) for value in values(drop)] == [Decimal(today), Decimal(tomorrow)]


@pytest.mark.sampled
@pytest.mark.parametrize("engine", DESTINATIONS)
@pytest.mark.parametrize("code", ["00731", "A7"])
def test_numbers_that_turn_out_to_be_codes_become_text(into, engine, code):
    drop = into(engine)
    days(drop, "id,v\n1,42000\n", f"id,v\n2,{code}\n", "id,v\n3,5\n")
    assert values(drop) == ["42000", code, "5"]


def test_a_word_among_amounts_stops_the_load(drop):
    days(drop, "id,v\n1,1.5\n")
    assert "line 2" in drop.put("b.csv", "id,v\n2,ask\n").fails(strategy="append")


@pytest.mark.sampled
@pytest.mark.parametrize("engine", [*DESTINATIONS, "parquet"])
@pytest.mark.parametrize("value", [5, 1.5, True, [5]], ids=str)
def test_a_column_takes_the_type_of_its_first_value(into, engine, value):
    drop, fresh = into(engine), into(engine)
    rows = [json.dumps({"id": n, "v": v}) for n, v in enumerate([None, None, value])]
    days(drop, *rows)
    days(fresh, "\n".join(rows))
    assert repr(values(drop)) == repr(values(fresh))


def test_a_file_of_names_alone_gives_no_types(drop):
    days(drop, "id,v\n", "id,v\n1,2025-03-01\n", strategy="merge", key="id")
    assert drop.dest.types("t") == {"id": "BIGINT", "v": "DATE"}


def test_a_column_that_someone_has_filled_or_made_stays_text(into):
    drop = into("postgres")
    days(drop, "id,v\n1,\n")
    drop.dest.run("UPDATE t SET v = '007'", "ALTER TABLE t ADD w TEXT")
    days(drop, "id,v,w\n2,5,6\n")
    assert values(drop) == ["007", "5"] and values(drop, "w") == [None, "6"]


def test_json_strings_stay_strings_in_a_column_of_several_kinds(drop):
    days(drop, '{"id": 1, "v": 7}\n{"id": 2, "v": "a"}', '{"id": 3, "v": "7"}')
    assert values(drop) == ["7", '"a"', '"7"']


def test_json_strings_keep_their_text_beside_a_number(drop):
    mixed = '{"id": 1, "v": 2}\n{"id": "A", "v": "c\\"d"}'
    days(drop, '{"id": "A", "v": "a"}', mixed, strategy="merge", key="id")
    assert drop.dest.rows("t") == [("1", "2"), ("A", 'c"d')] and drop.verify(key="id")
    drop.load(columns="id:text,v:text", dest_table="u")
    assert drop.dest.rows("u") == drop.dest.rows("t")


def test_a_filter_sees_json_strings_beside_a_number_as_text(drop):
    days(drop, '{"id": 1, "v": "ab"}\n{"id": 2, "v": 5}', where="v LIKE 'a%'")
    assert drop.dest.rows("t", "id") == [(1,)]


def test_a_column_by_which_append_knows_its_rows_is_not_respelt(drop):
    days(drop, "id,v\n1,2.5\n2,1\n", cursor="id")
    drop.put("0.csv", "id,v\n1,2.5\n2,1\n3,x\n")
    assert "--full-refresh" in drop.refuses(strategy="append", cursor="id", columns="v:text")


def test_columns_makes_text_of_a_column_that_was_inferred(drop):
    days(drop, "id,v\n1,1.5\n")
    assert "--columns" in drop.put("b.csv", "id,v\n2,n/a\n").fails()
    drop.load(columns="v:text")
    assert values(drop) == ["1.5", "n/a"]


@pytest.mark.parametrize(
    ("rows", "where", "kept"),
    [
        ("1,7\n2,8", "v <> '007' AND v != 'A'", [1, 2]),
        ("1,7\n2,8", "v IN ('8', '007')", [2]),
        ("1,1.5\n2,0", "v = '1.50' OR v <> '0.00'", [1]),
        ("1,1\n2,2", "v | 1 = 3", [2]),
        ('1,""\n2,""', "v < 'a' AND v <> id::text", [1, 2]),
        ("1,1.1\n2,1.10", "v LIKE '%0'", [2]),
        ("1,\n2,", "v > 1 OR v * 2 = 4 OR id = 1", [1]),
    ],
)
@pytest.mark.parametrize("cursor", [None, "id"])
def test_a_filter_means_the_same_whatever_the_days_values(drop, rows, where, kept, cursor):
    days(drop, f"id,v\n{rows}\n", where=where, cursor=cursor)
    assert [key for (key,) in drop.dest.rows("t", "id")] == kept


@pytest.mark.parametrize(
    "cursors",
    [("1.5", "2", "2.5"), ("-1.5", "-1"), ("2025-03-01", "2025-03-01 10:00", "2025-03-02")],
)
def test_a_cursor_follows_the_days_values(drop, cursors):
    for n, cursor in enumerate(cursors):
        for _ in range(2):
            drop.put("a.csv", f"id,v\n{n},{cursor}\n").load(strategy="append", cursor="v")
    assert len(values(drop)) == len(cursors)


def test_verify_reads_a_file_as_the_load_did(drop):
    drop.dest.run("CREATE TABLE t (id INTEGER, code VARCHAR, day VARCHAR, share REAL)")
    days(drop, "id,code,day,share\n1,1.10,13.02.2025,0.1\n")
    assert drop.verify(key="id")["different"] == 0
    drop.dest.run("UPDATE t SET code = '1.100'")
    assert drop.verify(3, key="id")["different"] == 1


MERGE = {"strategy": "merge", "key": "id"}


@pytest.mark.parametrize(
    "files",
    [
        ["1.1", "1.10"],
        ["1.1\n1.10"],
        ["1\n2", "1.1\n1.10"],
        ["7", "007"],
        ["7\n 7"],
        ['1234567\n"1,234,567"'],
        ["true\nTRUE"],
        ["31.03.2025\n31.3.2025"],
        ["2025-03-01T10:00Z\n2025-03-01T11:00+01:00"],
    ],
    ids=str,
)
@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_two_texts_are_two_keys(into, engine, files):
    drop = into(engine)
    days(drop, *("id,v\n" + keys.replace("\n", ",x\n") + ",x\n" for keys in files), **MERGE)
    texts = [text.strip('"') for keys in files for text in keys.split("\n")]
    assert sorted(key for (key,) in drop.dest.rows("t", "id")) == sorted(texts)


@pytest.mark.parametrize("where", [None, "title <> ''"])
def test_a_renamed_key_keeps_its_texts_too(drop, where):
    drop.put("a.csv", "section,title\n1.1,Scope\n1.10,Notices\n")
    drop.load(select="section AS id, title", where=where, **MERGE)
    assert drop.dest.rows("t") == [("1.1", "Scope"), ("1.10", "Notices")]


@pytest.mark.parametrize("key", ["doc || section", "concat(doc, section)", "'A' || section::text"])
def test_so_does_a_key_that_is_put_together(drop, key):
    drop.put("a.csv", "doc,section\nA,1.1\nA,1.10\n").load(select=f"{key} AS id", **MERGE)
    assert drop.dest.rows("t") == [("A1.1",), ("A1.10",)]


def test_such_a_key_in_a_table_with_a_log_of_format_1_needs_a_reload(drop):
    built = {"select": "doc || section AS id", **MERGE}
    drop.put("a.csv", "doc,section\nA,1.1\nA,2.25\n").load(**built)
    log = json.loads(drop.dest.value("SELECT runs_json FROM _floodmark_state"))
    old = json.dumps({"format": 1, "masks": {}, "runs": log["runs"]})
    drop.dest.run(f"UPDATE _floodmark_state SET runs_json = '{old}'")
    assert "--full-refresh" in drop.refuses(**built)
    drop.load(full_refresh=True, **built)
    assert drop.load(**built)["rows_inserted"] == 0


def test_keys_with_thousands_marks_are_not_split_by_a_later_code(drop):
    days(drop, 'id,v\n"1,234,567",a\n', **MERGE)
    drop.put("b.csv", 'id,v\n"1,234,567",b\nA7,c\n').fails(**MERGE)
    assert drop.dest.rows("t") == [(1234567, "a")]


def test_keys_that_cannot_be_mistaken_keep_their_types(drop):
    drop.put("a.csv", "id,day,at\n1,31.03.2025,2025-03-01T10:00Z\n1,31.03.2025,2025-03-01T10:00Z\n")
    drop.load(strategy="merge", key="id,day,at")
    assert list(drop.dest.types("t").values()) == ["BIGINT", "DATE", "TIMESTAMP WITH TIME ZONE"]


@pytest.mark.parametrize("made_by", ["the user", "an earlier file"])
def test_a_column_of_numbers_that_would_merge_two_texts_stops_the_load(drop, made_by):
    if made_by == "the user":
        drop.dest.run("CREATE TABLE t (id DECIMAL(18,1), v VARCHAR)")
        drop.put("b.csv", "id,v\n1.1,a\n1.10,b\n")
    else:
        days(drop, "id,v\n1.1,a\n")
        drop.put("b.csv", "id,v\n1.10,b\n")
    error = drop.refuses(**MERGE)
    assert "--columns 'id:decimal(18,1)'" in error and "--full-refresh" in error
    drop.load(columns="id:decimal(18,1)", **MERGE)
    assert drop.dest.rows("t") == [(Decimal("1.1"), "b")]
    drop.put("b.csv", "id,v\n1.1,a\n1.10,b\n").load(full_refresh=True, **MERGE)
    assert drop.dest.rows("t") == [("1.1", "a"), ("1.10", "b")]
