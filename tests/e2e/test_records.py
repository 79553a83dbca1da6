"""Records with no schema follow the same rules from a JSON file, MongoDB and Kafka."""

import json
import os
import signal
from decimal import Decimal

import pyarrow.parquet
import pytest

from command import Drop, Pipe, counts, finish, measures_memory
from topics import Topic

FIELDS = 9_999


class Lines(Drop):
    def send(self, *records):
        """Each call is the next day's file."""
        self.put("a.jsonl", "".join(json.dumps(record) + "\n" for record in records))

    def arguments(self, command="ingest", **options):
        return super().arguments(command, **({"strategy": "merge", "key": "id"} | options))


class Documents(Pipe):
    def send(self, *records):
        self.source.t.insert_many([{"_id": record["id"]} | record for record in records])

    def arguments(self, command="ingest", **options):
        return super().arguments(command, **({"strategy": "merge", "cursor": "_id"} | options))


class Messages(Pipe):
    def send(self, *records):
        self.source.send(*(each if isinstance(each, str) else json.dumps(each) for each in records))

    def arguments(self, command="ingest", **options):
        ends = {"source_uri": self.source.uri + "&format=json", "source_table": self.source.name}
        return super().arguments(command, **(ends | options))


@pytest.fixture(params=["jsonl", "mongodb", "kafka"])
def records(request, database, server, tmp_path):
    dest = database("duckdb")
    if request.param == "jsonl":
        return Lines(tmp_path, dest)
    if request.param == "mongodb":
        return Documents(database("mongodb"), dest)
    return Messages(Topic(server("kafka")), dest)


def only(*kinds):
    return pytest.mark.parametrize("records", kinds, indirect=True)


def arrived(records, column="x"):
    return [value for (value,) in records.dest.query(f"SELECT {column} FROM t ORDER BY id")]


def load_daily(records, *values):
    for day, value in enumerate(values):
        records.send({"id": day, "x": value})
        records.load()


@pytest.mark.long
@measures_memory
def test_sparse_records_need_no_memory_for_their_nulls(records, tmp_path):
    """Their 200 million cells would take 1.6 GB."""
    records.send(*({"id": n, f"k{n % (FIELDS - 1)}": n} for n in range(20_000)))
    path = tmp_path / "out.parquet"
    process = records.start(
        dest_uri=f"file://{path}", dest_table=None, strategy="replace", key=None, cursor=None
    )
    process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, process.stderr.read()
    assert usage.ru_maxrss < 1_500_000
    table = pyarrow.parquet.read_table(path, columns=["id", "k0", "k9997"]).sort_by("id")
    assert table["id"].to_pylist() == list(range(20_000))
    assert table["k0"].drop_null().to_pylist() == [0, 9998, 19996]
    assert table["k9997"].drop_null().to_pylist() == [9997, 19995]


@only("jsonl")
def test_a_table_too_wide_for_duckdbs_memory_has_a_way_out(records):
    records.send(*({"id": n, f"k{n % 299}": n} for n in range(5_000)))
    append = {"strategy": "append", "key": None}
    assert "Give --memory-limit 300MB" in records.fails(**append, memory_limit="100MB")
    assert counts(records.load(**append, memory_limit="300MB")) == (5_000, 0, 0)


@only("jsonl")
def test_a_sparse_load_heeds_sigterm_by_itself(records):
    records.send(*({"id": n, f"k{n % (FIELDS - 1)}": n} for n in range(200_000)))
    process = records.start(verbose=True)
    next(line for line in process.stderr if "k9997" in line)
    process.send_signal(signal.SIGTERM)
    result = finish(process)
    assert result.returncode == 1 and "without waiting" not in result.stderr
    assert records.dest.tables() == []


@only("mongodb", "kafka")
def test_too_many_fields_are_refused_until_some_are_listed(records):
    records.send(*({"id": n, f"k{n}": n} for n in range(10_001)))
    assert "List some in --select" in records.fails(2)
    records.load(select="id, k7", strategy="replace", cursor=None)
    assert records.dest.query("SELECT count(*), sum(k7) FROM t") == [(10_001, 7)]


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("values", "kind", "texts"),
    [
        (["1.1", "1.10"], "VARCHAR", ["1.1", "1.10"]),
        (["7", "007"], "VARCHAR", ["7", "007"]),
        ([2**53, 2**53 + 1], "BIGINT", [str(2**53), str(2**53 + 1)]),
        ([1.0, "1.0"], "JSON", ["1.0", '"1.0"']),
        ([True, "true", 1], "JSON", ["true", '"true"', "1"]),
        (["[1]", [1]], "JSON", ['"[1]"', "[1]"]),
        (["", None, "null"], "VARCHAR", ["", None, "null"]),
    ],
    ids=str,
)
def test_inference_keeps_what_tells_two_values_apart(records, values, kind, texts):
    records.send(*({"id": n, "x": value} for n, value in enumerate(values)))
    records.load()
    assert (records.dest.types("t")["x"], arrived(records, "x::VARCHAR")) == (kind, texts)


@only("jsonl", "kafka")
@pytest.mark.parametrize("values", [[2**64, 2**64 + 1], [10**40, 10**40 + 1], [0.5, 2**63 + 1]])
def test_integers_of_any_size_keep_every_digit(records, values):
    records.send(*({"id": n, "x": value} for n, value in enumerate(values)))
    records.load()
    assert [Decimal(value) for value in arrived(records)] == values


@only("jsonl")
@pytest.mark.parametrize(
    "text", ["14/03/2025", "3/14/2025", "14.03.2025", "2025/03/14", "14 Mar 2025"]
)
def test_a_date_column_reads_a_json_string_in_any_spelling_that_is_sure(records, text):
    records.dest.run("CREATE TABLE t (id BIGINT, x DATE)")
    load_daily(records, text)
    assert (records.dest.types("t")["x"], arrived(records, "x::VARCHAR")) == (
        "DATE",
        ["2025-03-14"],
    )


@only("jsonl")
@pytest.mark.parametrize("text", ["01/02/2025", "01/02/25", "1 Feb 2025"])
def test_a_date_that_is_not_isos_stays_text_until_its_order_is_given(records, text):
    records.send({"id": 1, "x": text})
    assert "date_order=dmy" in records.load()["stderr"]
    assert arrived(records) == [text]
    records.at("a.jsonl?date_order=dmy").load(full_refresh=True)
    assert arrived(records, "x::VARCHAR") == ["2025-02-01"]


@only("jsonl")
@pytest.mark.parametrize(
    "keys",
    [["2025-03-01T10:00:00Z", "2025-03-01T11:00:00+01:00"], ["2025-03-01", "2025-03-01 00:00"]],
)
def test_two_spellings_of_a_time_are_two_keys(records, keys):
    records.send(*({"id": key} for key in keys))
    records.load()
    assert arrived(records, "id") == keys


@pytest.mark.parametrize(
    ("name", "words", "way_out", "expected"),
    [
        ("X", "--rename OLD:NEW", {"select": 'id, x, "X" AS y'}, [(1, 2, 3)]),
        ("X", "or leave it out", {"sql_exclude_columns": "X", "mask": "x:none"}, None),
        ("", "--rename :NAME", {"select": 'id, x, "" AS y'}, [(1, 2, 3)]),
    ],
)
def test_a_key_that_cannot_name_a_column_has_a_way_out(records, name, words, way_out, expected):
    records.send({"id": 1, "x": 2, name: 3})
    assert words in records.fails(2)
    records.load(**way_out, strategy="replace", cursor=None)
    assert arrived(records) == [2] and (expected is None or records.dest.rows("t") == expected)


def test_an_excluded_field_does_not_arrive_in_other_letter_case(records):
    records.send({"id": 1, "x": 1, "email": "a@x"})
    records.load(sql_exclude_columns="email")
    records.send({"id": 2, "x": 2, "email": "b@x"}, {"id": 3, "x": 3, "Email": "c@x"})
    assert '"email" is excluded, and "Email" is not' in records.fails(
        2, sql_exclude_columns="email"
    )
    records.load(sql_exclude_columns="email,Email")
    assert arrived(records) == [1, 2, 3]
    assert "email" not in map(str.lower, records.dest.columns("t"))


@only("kafka")
@pytest.mark.parametrize(
    ("value", "status", "words"),
    [
        ('{"a": 1, "a": 2}', 1, '"a" twice'),
        ("[1]", 1, "is not a JSON object"),
        ('{"_kafka_key": 1}', 2, "floodmark's columns"),
    ],
)
def test_a_message_that_cannot_be_split_loads_whole(records, value, status, words):
    records.send(value)
    error = records.fails(status)
    assert words in error and "without format=json" in error
    records.load(source_uri=records.source.uri)
    assert records.dest.rows("t", "value") == [(value,)]


@pytest.mark.sampled
@only("mongodb", "kafka")
@pytest.mark.parametrize(
    ("values", "way_out", "expected"),
    [
        ([7, "a"], {"full_refresh": True}, ["7", '"a"']),
        (["a", 7], {"full_refresh": True}, ['"a"', "7"]),
        (["a", 7], {"columns": "x:text"}, ["a", "7"]),
    ],
    ids=str,
)
def test_a_field_that_becomes_a_mixture_has_a_way_out(records, values, way_out, expected):
    load_daily(records, values[0])
    records.send({"id": 1, "x": values[1]})
    error = records.fails(2)
    assert "--full-refresh" in error and ("--columns 'x:text'" in error) == (values[0] == "a")
    records.load(**way_out)
    assert arrived(records) == expected


@only("mongodb", "kafka")
def test_a_damaged_list_of_fields_can_be_forgotten(records):
    merge = {"strategy": "merge", "key": "id"}
    records.send({"id": 0, "x": 1})
    records.load(**merge)
    records.dest.run(
        r"""UPDATE _floodmark_state SET checkpoint_json = replace(checkpoint_json, 'x\":', 'x')"""
    )
    assert "floodmark state reset" in records.fails(**merge)
    records.state("reset")
    assert counts(records.load(**merge)) == (0, 0, 0)


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1.5, 0.30000000000000004, 2], [1.5, 0.30000000000000004, 2]),
        ([1, 0.5, 2**40], [1, 0.5, 2**40]),
        ([None, 5, None], [None, 5, None]),
        ([None, True], [None, True]),
        ([None, {"a": 1}, "7"], [None, {"a": 1}, "7"]),
    ],
    ids=str,
)
def test_a_column_follows_each_days_values(records, values, expected):
    load_daily(records, *values)
    found = arrived(records)
    if records.dest.types("t")["x"] == "JSON":
        found = [value and json.loads(value) for value in found]
    assert [float(each) if isinstance(each, Decimal) else each for each in found] == expected


def test_an_existing_tables_types_read_the_values(records, database):
    records.dest = database("postgres")
    records.dest.run(
        "CREATE TABLE t (id smallint, code char(2), price numeric(6,2), ok boolean, day date)"
    )
    before = records.dest.types("t")
    records.send({"id": 1, "code": "FR", "price": 1.5, "ok": 1, "day": "2025-03-01"})
    records.load()
    assert before.items() <= records.dest.types("t").items()
    assert records.dest.rows("t", "id, code, price::text, ok, day::text") == [
        (1, "FR", "1.50", True, "2025-03-01")
    ]
    records.send({"id": 70_000, "code": "FRA", "price": 2.25})
    records.load()
    assert records.dest.rows("t", "id, code, price") == [
        (1, "FR", Decimal("1.5")),
        (70_000, "FRA", Decimal("2.25")),
    ]
