"""A query on the copy gives the source's answer: decimals, enums, padded text, JSON and UUIDs."""

import contextlib
import json
import time
import uuid
from decimal import Decimal

import psycopg
import pyarrow.parquet
import pytest
from bson import Decimal128

from command import Pipe, counts, floodmark
from engines import Postgres

SHOP = [
    "CREATE TYPE size AS ENUM ('S', 'M', 'L', 'XL')",
    "CREATE TYPE place AS (city text, zip int)",
    "CREATE TABLE t (id int PRIMARY KEY, language char(20), size size, amount numeric, "
    "price money, tags text[], scores numeric[], home place, stops place[])",
    "INSERT INTO t VALUES "
    "(1, 'English', 'L', 99.80, 15, '{a,\"b c\"}', '{1.5,10}', '(Oslo,150)', '{\"(Rome,1)\"}'),"
    "(2, 'French', 'S', 221.55, 2.5, '{\"b c\"}', '{9.25}', '(Lyon,69)', '{}'),"
    "(3, 'English', 'XL', 1000, 100, '{}', NULL, '(Oslo,9)', '{\"(Bern,3)\",\"(Rome,2)\"}'),"
    "(4, NULL, 'M', NULL, NULL, NULL, '{}', NULL, NULL)",
]
QUESTIONS = [
    "SELECT max(amount), min(amount), sum(amount) FROM t",
    "SELECT sum(CAST(price AS numeric(10,2))) FROM t",
    "SELECT id FROM t WHERE amount > 100 ORDER BY amount DESC",
    "SELECT id FROM t JOIN (VALUES ('English')) AS spoken(name) ON language = name ORDER BY id",
    "SELECT tag, count(*) FROM (SELECT unnest(tags) AS tag FROM t) u GROUP BY tag ORDER BY tag",
    "SELECT max(score), sum(score) FROM (SELECT unnest(scores) AS score FROM t) u",
    "SELECT (home).city, sum((home).zip) FROM t WHERE id < 4 GROUP BY 1 ORDER BY 1",
    "SELECT (stop).city, max((stop).zip) FROM (SELECT unnest(stops) AS stop FROM t) u "
    "GROUP BY 1 ORDER BY 1",
]
BY_SIZE = "SELECT id FROM t ORDER BY size"


def text_columns(report):
    return {each["column"]: each["reason"] for each in report["text_columns"]}


@pytest.mark.parametrize("dest", ["duckdb", "postgres", "delta"])
def test_sums_joins_orderings_and_unnestings_give_the_sources_answers(pipe, dest):
    both = pipe("postgres", dest)
    both.source.run(*SHOP)
    report = both.load()
    for question in QUESTIONS + [BY_SIZE] * (dest != "delta"):
        assert both.dest.query(question) == both.source.query(question), question
    assert list(text_columns(report)) == ["size"] * (dest == "delta")
    both.verify()
    assert counts(both.load(strategy="cdc")) == (0, 0, 0)


DECIMALS = ["duckdb", "delta", "parquet", "mysql", "clickhouse"]


def amounts(dest):
    return [Decimal(amount) for (amount,) in dest.query("SELECT amount FROM t ORDER BY amount")]


@pytest.mark.parametrize("dest", DECIMALS)
def test_a_decimal_of_no_size_holds_every_value_and_widens(pipe, dest):
    both = pipe("postgres", dest)
    both.source.run("CREATE TABLE t (id int PRIMARY KEY, amount numeric)")
    both.source.insert("t", (1, "99.80"), (2, "221.55"))
    options = {"strategy": "append", "cursor": "id"}
    both.load(**options)
    assert amounts(both.dest) == amounts(both.source)
    both.source.insert("t", (3, "1000.12345"), (4, "7"))
    report = both.load(**options)
    assert [each["change"] for each in report["schema_changes"]] == ["widened"]
    assert (counts(report), report["stderr"]) == ((2, 0, 0), "")
    assert amounts(both.dest) == amounts(both.source)
    both.verify()


def test_the_sum_of_a_query_is_a_decimal(pipe):
    both = pipe("postgres", "duckdb")
    both.source.run("CREATE TABLE t (k int, amount numeric(5,2))")
    both.source.insert("t", (1, "99.80"), (2, "200"), (2, "21.55"))
    both.load(source_table="query:SELECT k, sum(amount) AS total, avg(amount) FROM t GROUP BY k")
    assert both.dest.query("SELECT max(total), max(avg) FROM t") == [
        (Decimal("221.55"), Decimal("110.775"))
    ]


def test_mongodbs_decimal128_is_a_decimal(pipe):
    both = pipe("mongodb", "duckdb")
    both.source.t.insert_many({"_id": i, "amount": Decimal128(v)} for i, v in enumerate(["99.80"]))
    both.load(strategy="merge")
    both.source.t.insert_one({"_id": 1, "amount": Decimal128("221.555")})
    both.load(strategy="merge")
    assert amounts(both.dest) == [Decimal("99.80"), Decimal("221.555")]
    both.verify()


@pytest.mark.parametrize(
    ("declared", "value", "stored"),
    [
        ("numeric(3,-2)", "12300", "DECIMAL(5,0)"),
        ("numeric(3,5)", "0.00123", "DECIMAL(5,5)"),
        ("numeric(60,20)", "1.5", "DECIMAL(38,20)"),
    ],
)
def test_a_decimal_of_an_odd_size_is_a_decimal(pipe, declared, value, stored):
    both = pipe("postgres", "duckdb")
    both.source.run(f"CREATE TABLE t (amount {declared})", f"INSERT INTO t VALUES ({value})")
    both.load()
    assert (both.dest.types("t"), amounts(both.dest)) == ({"amount": stored}, [Decimal(value)])
    both.verify()


def test_a_large_table_is_read_once_unless_a_value_does_not_fit(pipe):
    both = pipe("postgres", "duckdb")
    both.source.run(
        "CREATE TABLE rows AS SELECT g AS id, g * 0.01 AS amount FROM generate_series(1, 1e5) g",
        "CREATE VIEW t AS SELECT id::int, amount FROM rows",
    )

    def reads():
        result = floodmark(*both.arguments(verbose=True))
        assert result.returncode == 0, result.stderr
        copies = [line for line in result.stderr.splitlines() if "TO STDOUT" in line]
        return ["sample" if "LIMIT" in line else "all" for line in copies]

    assert reads() == ["sample", "all"]
    assert reads() == ["all"]
    both.source.run("UPDATE rows SET amount = 0.125 WHERE id = 99999")
    assert reads() == ["all", "all", "all"]
    assert reads() == ["all"]
    assert both.dest.types("t")["amount"] == "DECIMAL(38,3)"
    assert both.dest.value("SELECT sum(amount) FROM t") == both.source.value(
        "SELECT sum(amount) FROM t"
    )


@pytest.mark.parametrize(("value", "cause"), [("NaN", "NaN"), ("1e40", "41 digits")])
def test_a_decimal_that_none_holds_is_text_with_the_reason(pipe, value, cause):
    both = pipe("postgres", "duckdb")
    both.source.run("CREATE TABLE t (id int PRIMARY KEY, amount numeric)")
    both.source.insert("t", (1, "1.50"))
    both.load(strategy="scd2")
    both.source.insert("t", (2, value))
    line = both.fails(strategy="scd2")
    assert cause in line and "--full-refresh" in line
    assert both.dest.rows("t", "id") == [(1,)]
    assert counts(both.load(strategy="scd2", columns="amount:text")) == (1, 0, 0)

    plan = floodmark(*both.arguments(strategy="scd2", full_refresh=True, dry_run=True))
    assert 'column "amount"' in plan.stdout and "--columns amount:double" in plan.stdout
    run = floodmark(*both.arguments(strategy="scd2", full_refresh=True))
    assert 'note: column "amount" is text' in run.stdout + run.stderr
    assert cause in run.stdout + run.stderr
    assert both.dest.rows("t", "amount")[0] == ("1.50",)
    report = both.load(strategy="scd2")
    assert (counts(report), report["text_columns"]) == ((0, 0, 0), [])


@pytest.mark.parametrize("dest", ["duckdb", "sqlite", "delta", "mysql", "clickhouse", "mongodb"])
def test_padded_text_compares_as_it_did(pipe, dest):
    both = pipe("postgres", dest)
    both.source.run("CREATE TABLE t (code char(5) PRIMARY KEY, name char(20))")
    both.source.insert("t", ("en", "English"), ("fr", " French"))
    both.load(strategy="cdc")
    assert both.dest.rows("t", "code, name") == [("en", "English"), ("fr", " French")]
    both.verify()
    both.source.run("DELETE FROM t WHERE code = 'en'")
    assert counts(both.load(strategy="cdc", scope="code = 'en'")) == (0, 0, 1)


ENUMS = {
    "postgres": ["CREATE TYPE size AS ENUM ({})", "CREATE TABLE t (id int PRIMARY KEY, size size)"],
    "mysql": ["CREATE TABLE t (id int PRIMARY KEY, size enum({}))"],
    "duckdb": ["CREATE TABLE t (id int, size enum({}))"],
}
RELABEL = {
    "postgres": [
        "ALTER TYPE size ADD VALUE 'XS' BEFORE 'S'",
        "ALTER TYPE size ADD VALUE 'ML' AFTER 'M'",
    ],
    "mysql": ["ALTER TABLE t MODIFY size enum('XS','S','M','ML','L')"],
    "duckdb": ["ALTER TABLE t ALTER size TYPE enum('XS','S','M','ML','L')"],
}


@pytest.mark.parametrize(
    ("source", "dest"),
    [("postgres", dest) for dest in ("duckdb", "postgres", "mysql", "mariadb", "clickhouse")]
    + [("mysql", "postgres"), ("duckdb", "postgres"), ("duckdb", "duckdb")],
)
def test_an_enum_keeps_its_order_and_follows_added_labels(pipe, source, dest):
    both = pipe(source, dest)
    both.source.run(*(sql.format("'S', 'M', 'L'") for sql in ENUMS[source]))
    both.source.insert("t", (1, "L"), (2, "S"), (3, "M"))
    options = {"strategy": "merge", "cursor": "id", "key": "id", "lookback": 0}
    both.load(**options)
    assert both.dest.query(BY_SIZE) == [(2,), (3,), (1,)]
    if dest == "postgres":
        assert both.dest.rows("t WHERE size <= 'M'", "id") == [(2,), (3,)]
        both.dest.run("CREATE VIEW sizes AS SELECT size FROM t")
    both.source.run(*RELABEL[source])
    both.source.insert("t", (4, "ML"), (5, "XS"))
    assert [each["change"] for each in both.load(**options)["schema_changes"]] == ["widened"]
    assert both.dest.query(BY_SIZE) == both.source.query(BY_SIZE) == [(5,), (2,), (3,), (4,), (1,)]
    assert both.load(**options)["schema_changes"] == []
    both.verify()


@pytest.mark.parametrize("dest", ["postgres", "duckdb", "mysql"])
def test_an_enum_follows_labels_that_change_places(pipe, dest):
    both = pipe("duckdb", dest)
    both.source.run("CREATE TABLE t (id int, size enum('S', 'L'))")
    both.source.insert("t", (1, "S"), (2, "L"))
    both.load(strategy="scd2", key="id")
    both.source.run("ALTER TABLE t ALTER size TYPE enum('L', 'S')")
    assert counts(both.load(strategy="scd2", key="id")) == (0, 0, 0)
    assert both.dest.query(BY_SIZE) == [(2,), (1,)]


def test_a_mysql_enum_with_a_value_that_is_no_label_is_text(pipe):
    both = pipe("mysql", "duckdb")
    both.source.run("CREATE TABLE t (size enum('S'))", "INSERT IGNORE INTO t VALUES ('S'), ('?')")
    assert list(text_columns(both.load())) == ["size"]
    assert both.dest.rows("t") == [("",), ("S",)]


@pytest.mark.parametrize("source", ["mongodb", "mysql", "mariadb"])
def test_documents_are_jsonb(pipe, source):
    both = pipe(source, "postgres")
    documents = [{"b": 1, "a": [1.5]}, {"a": [1.5], "b": 1}, {"b": 2}]
    if source != "mongodb":
        both.source.run("CREATE TABLE t (id int PRIMARY KEY, doc json)")
        both.source.insert("t", *enumerate(map(json.dumps, documents)))
    else:
        both.source.t.insert_many({"_id": i, "doc": each} for i, each in enumerate(documents))
    both.load(strategy="scd2")
    assert both.dest.value("""SELECT count(*) FROM t WHERE doc @> '{"b": 1}'""") == 2
    assert both.dest.value("SELECT count(DISTINCT doc) FROM t") == 2
    assert counts(both.load(strategy="scd2")) == (0, 0, 0)
    both.verify()


@pytest.mark.parametrize("text", ['{"a": 1, "a": 2}', '["\\u0000"]', "[-0.0]"])
def test_json_that_jsonb_would_change_stays_json(pipe, text):
    both = pipe("duckdb", "postgres")
    both.source.run("CREATE TABLE t (doc json)", "INSERT INTO t VALUES ('[]')")
    both.load()
    both.source.insert("t", (text,))
    assert "--full-refresh would keep it as it is" in both.fails()
    both.load(full_refresh=True)
    assert both.dest.types("t") == {"doc": "json"}
    assert sorted(both.dest.query("SELECT doc::text FROM t")) == sorted([("[]",), (text,)])


ID = uuid.UUID("0198c1a2-7b3c-7def-8123-456789abcdef")


@pytest.mark.parametrize(
    ("declared", "value", "asked", "stored", "arrived"),
    [
        ("text", '["a", null]', "text[]", "VARCHAR[]", ["a", None]),
        ("int[]", "{1,2}", "array<int8>", "BIGINT[]", [1, 2]),
        ("int[]", "{1,2}", "jsonb", "JSON", "[1,2]"),
        ("int[]", "[0:1]={1,2}", "varchar", "VARCHAR", "[0:1]={1,2}"),
        (
            "jsonb",
            '{"a": 1}',
            "struct(a int, b text)",
            "STRUCT(a INTEGER, b VARCHAR)",
            {"a": 1, "b": None},
        ),
        ("jsonb", '{"a": 1}', "struct<a:int>", "STRUCT(a INTEGER)", {"a": 1}),
        ("jsonb", '{"a": 1}', "map<string,double precision>", "MAP(VARCHAR, DOUBLE)", {"a": 1.0}),
        ("text", "M", "enum('S', 'M')", "ENUM('S', 'M')", "M"),
        ("int", 7, "int8", "BIGINT", 7),
        ("int", 7, "varchar(3)", "VARCHAR", "7"),
        ("bytea", ID.bytes, "uuid", "UUID", ID),
        ("money", "15.5", "decimal", "DECIMAL(38,2)", Decimal("15.50")),
        ("date", "2025-03-01", "json", "JSON", '"2025-03-01"'),
    ],
)  # fmt: skip
def test_columns_takes_the_names_that_people_type(pipe, declared, value, asked, stored, arrived):
    both = pipe("postgres", "duckdb")
    both.source.run(f"CREATE TABLE t (id int, v {declared})")
    both.source.insert("t", (1, value))
    both.load(columns=f"v:{asked},id:bigint")
    assert both.dest.types("t") == {"id": "BIGINT", "v": stored}
    assert both.dest.value("SELECT v FROM t") == arrived
    both.verify(columns=f"v:{asked},id:bigint")


def test_a_conversion_that_would_drop_a_field_fails(pipe):
    both = pipe("postgres", "duckdb")
    both.source.run("""CREATE TABLE t AS SELECT '{"a": 1, "b": 2}'::jsonb AS v""")
    assert "'b' is not a field of struct(a integer)" in both.fails(columns="v:struct(a int)")


def test_mysqls_binary_16_converts_to_a_uuid(pipe):
    both = pipe("mysql", "postgres")
    both.source.run("CREATE TABLE t (id binary(16) PRIMARY KEY)")
    both.source.insert("t", (ID.bytes,))
    both.load(columns="id:uuid")
    assert both.dest.rows("t") == [(ID,)]


def uuid7(seconds_ago, rest):
    return uuid.UUID(f"{int((time.time() - seconds_ago) * 1000):012x}7{rest}")


@pytest.mark.parametrize("source", ["postgres", "duckdb", "sqlite", "mariadb", "clickhouse"])
def test_a_uuid_of_version_7_is_a_cursor(pipe, source):
    both = pipe(source, "duckdb")
    both.source.run("CREATE TABLE t (id UUID PRIMARY KEY, v int)")
    # Some engines sort UUIDs by their last bytes.
    ids = [uuid7(900 - 100 * i, f"0008{9 - i}" + f"{9 - i}" * 14) for i in range(4)]
    both.source.run(*(f"INSERT INTO t VALUES ('{ids[i]}', {i})" for i in (0, 1)))
    options = {"strategy": "append", "cursor": "id", "lookback": "1s"}
    assert both.load(**options)["mark"] == str(ids[1])
    both.source.run(*(f"INSERT INTO t VALUES ('{ids[i]}', {i})" for i in (2, 3)))
    report = both.load(**options)
    assert (report["rows_read"], report["mark"]) == (3, str(ids[3]))
    assert both.dest.rows("t", "v") == [(0,), (1,), (2,), (3,)]
    both.source.run("INSERT INTO t VALUES ('f47ac10b-58cc-4372-a567-0e02b2c3d479', 9)")
    assert "no usable order" in both.fails(2, **options)


def test_a_sql_ascii_database_is_read_in_its_clients_encoding(database):
    source = Postgres()
    with contextlib.closing(source):
        name = source.name + "_ascii"
        source.administer(
            f"CREATE DATABASE {name} ENCODING SQL_ASCII LOCALE 'C' "
            "LOCALE_PROVIDER libc TEMPLATE template0"
        )
        uri = f"{source.server}/{name}"
        with psycopg.connect(uri, autocommit=True, client_encoding="LATIN1") as session:
            session.execute(
                "CREATE TABLE t AS SELECT 'café' AS word, ARRAY['né'] AS words, "
                "'\"é\"'::jsonb AS doc"
            )
        both = Pipe(source, database("postgres"))
        assert "encoding" in both.fails(source_uri=uri)
        latin = {"source_uri": uri + "?client_encoding=LATIN1"}
        both.load(**latin)
        assert both.dest.query("SELECT * FROM t") == [("café", ["né"], "é")]
        both.verify(**latin)
        assert "ASCII" in both.fails(2, where="word = 'café'", **latin)
        source.administer(f"DROP DATABASE {name}")


def test_a_single_parquet_file_gets_decimals(database, tmp_path):
    both = Pipe(database("postgres"), None)
    both.dest = both.source
    both.source.run("CREATE TABLE t AS SELECT 1.5 AS amount")
    both.load(dest_uri=f"file://{tmp_path}/t.parquet", dest_table=None)
    assert pyarrow.parquet.read_table(tmp_path / "t.parquet")["amount"].to_pylist() == [
        Decimal("1.5")
    ]


@pytest.mark.parametrize("dest", DECIMALS)
def test_a_decimal_gains_no_places_at_the_cost_of_the_rows_that_it_holds(pipe, dest):
    both, large = pipe("postgres", dest), "123456789012345678901234567890"
    both.source.run("CREATE TABLE t (id int PRIMARY KEY, amount numeric)")
    both.source.insert("t", (1, large), (2, "1"))
    options = {"strategy": "append", "cursor": "id"}
    both.load(**options)
    both.source.insert("t", (3, "0.123456789012345"))
    if dest in ("mysql", "clickhouse"):
        both.load(**options)
        assert amounts(both.dest) == amounts(both.source)
    else:
        assert "30 digits before the point and 15 after" in both.fails(**options)
        assert amounts(both.dest) == [1, Decimal(large)]


def test_a_decimal_key_does_not_turn_into_text(pipe):
    both = pipe("postgres", "duckdb")
    both.source.run("CREATE TABLE t (amount numeric PRIMARY KEY)")
    both.source.run("INSERT INTO t VALUES (99.8), (1 / 3.0)")
    both.load(strategy="merge")
    both.source.run("UPDATE t SET amount = 1234567890123456789 WHERE amount < 1")
    assert "19 digits before the point and 20 after" in both.fails(strategy="merge")


def test_a_key_that_clickhouse_cannot_widen_is_refused_with_a_way_out(pipe):
    both = pipe("postgres", "clickhouse")
    both.source.run("CREATE TABLE t (amount numeric PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    both.load(strategy="merge")
    both.source.run("INSERT INTO t VALUES (1.5)")
    assert "--full-refresh" in both.fails(2, strategy="merge")
    both.load(strategy="merge", full_refresh=True, columns="amount:decimal(38,18)")
    assert amounts(both.dest) == amounts(both.source)


@pytest.mark.parametrize("source", ["mysql", "mariadb"])
@pytest.mark.parametrize("declared", ["enum('z', 'a')", "enum('z', 'a', '?')", "set('z', 'a')"])
def test_labels_are_no_cursor(pipe, source, declared):
    both = pipe(source, "sqlite")
    both.source.run(f"CREATE TABLE t (id {declared} PRIMARY KEY)", "INSERT t VALUES ('z'), ('a')")
    assert "cannot be a cursor" in both.refuses(strategy="append", cursor="id")


@pytest.mark.parametrize("dest", ["duckdb", "postgres", "mysql", "clickhouse"])
def test_an_enum_that_became_text_is_followed_on_request(pipe, dest):
    both = pipe("postgres", dest)
    both.source.run(*(sql.format("'S'") for sql in ENUMS["postgres"]))
    both.source.insert("t", (1, "S"))
    both.load(strategy="merge")
    both.source.run("ALTER TABLE t ALTER size TYPE text", "INSERT INTO t VALUES (2, 'huge')")
    assert "--columns" in both.fails(strategy="merge")
    both.load(strategy="merge", columns="size:text")
    assert both.dest.rows("t") == [(1, "S"), (2, "huge")]


def test_labels_that_mysql_cannot_tell_apart_are_text(pipe):
    both = pipe("postgres", "mysql")
    both.source.run(*(sql.format("'s', 'S'") for sql in ENUMS["postgres"]))
    both.source.insert("t", (1, "s"), (2, "S"))
    both.load()
    assert both.dest.rows("t") == [(1, "s"), (2, "S")]


def test_mysqls_json_is_not_given_a_key_twice(pipe):
    both = pipe("postgres", "mysql")
    for end in (both.source, both.dest):
        end.run("CREATE TABLE t (id int PRIMARY KEY, doc json)")
    both.source.insert("t", (1, '{"a": 1, "a": 2}'))
    assert "is a key twice" in both.fails(strategy="merge")


def test_a_table_with_no_state_keeps_the_padding_that_it_has(pipe):
    both = pipe("postgres", "duckdb")
    both.source.run("CREATE TABLE t (code char(4) PRIMARY KEY)", "INSERT INTO t VALUES ('a')")
    both.dest.run("CREATE TABLE t (code text PRIMARY KEY)", "INSERT INTO t VALUES ('a   ')")
    for _ in range(2):
        assert counts(both.load(strategy="merge")) == (0, 0, 0)
    both.verify()
