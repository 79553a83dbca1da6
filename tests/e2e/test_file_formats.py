"""JSON, xlsx, Parquet and Arrow as sources, and every format that is written, read back."""

import datetime
import json
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest

from command import Pipe

ROWS = [{"id": 1, "v": 'a\n"é😀', "at": "2025-03-01T10:00:00Z"}, {"v": None, "id": 2}]
TABLE = {
    "id": ("BIGINT", ["1", "2"]),
    "v": ("VARCHAR", ['a\n"é😀', None]),
    "at": ("TIMESTAMP WITH TIME ZONE", ["2025-03-01 10:00:00+00", None]),
}
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        "\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n"),
        LINES.encode("utf-16"),
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2, ensure_ascii=False),
        "".join(json.dumps(row, indent=1) for row in ROWS),
    ],
    ids=range(6),
)
def test_json_in_any_layout_gives_one_table(drop, content):
    assert drop.put("a.json", content).table() == TABLE


def test_json_keeps_every_value(drop):
    nested = '{"n": 12345678901234567890.123456789, "a": [null]}'
    lines = [
        f'{{"w": 8, "k": "7", "o": {nested}, "f": NaN}}',
        '{"w": 8.25, "k": 7, "f": 1.5}',
        '{"w": 9007199254740993, "k": [7]}',
    ]
    assert drop.put("a.jsonl", "\n".join(lines)).table() == {
        "w": ("DECIMAL(18,2)", ["8.00", "8.25", "9007199254740993.00"]),
        "k": ("JSON", ['"7"', "7", "[7]"]),
        "o": ("JSON", [nested, None, None]),
        "f": ("DOUBLE", ["nan", "1.5", None]),
    }


def test_a_key_first_seen_at_the_end_of_a_long_array_arrives(drop):
    rows = [{"id": n, "text": "x\\" * 20} for n in range(60_000)] + [{"late": True}]
    drop.put("a.json", json.dumps(rows)).load()
    assert drop.dest.query(
        "SELECT count(*), count(late), sum(id), count(DISTINCT text) FROM t"
    ) == [(60_001, 1, sum(range(60_000)), 1)]


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ('{"a": 1', "never ends"),
        ('{"a": 1,}', "not valid JSON"),
        ('{"a" 1}', "not valid JSON"),
        ('{"a": tru}', "not a JSON value"),
        ('{"a": 01}', "not a JSON value"),
        ('{"a": [1 2]}', "not valid JSON"),
        ('{"a": 1, "a": 2}', "twice"),
        ('{"a": "\\ud800"}', "not valid JSON"),
        ('{"a": "open\n}', "not closed"),
        ("[1, 2]", "must be a JSON object"),
        ('[{"a": 1}', "never ends"),
        ('{"a":' + "[" * 100_000, "limit of 256"),
    ],
    ids=lambda value: value[:20],
)
def test_damaged_json_is_an_error_with_its_line(drop, second, words):
    error = drop.put("a.jsonl", '{"a": 1}\n' + second).fails()
    assert "a.jsonl, line 2: " in error and words in error


def saved(rows, kind, **options):
    sink = pyarrow.BufferOutputStream()
    if kind == "parquet":
        pyarrow.parquet.write_table(rows, sink, **options)
    else:
        with getattr(pyarrow.ipc, f"new_{kind}")(sink, rows.schema) as writer:
            writer.write_table(rows)
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize(
    ("name", "kind"), [("a.parquet", "parquet"), ("a.arrow", "file"), ("a.arrow", "stream")]
)
def test_other_writers_types_arrive(drop, name, kind):
    nested = [{"n": Decimal("1.10"), "tags": ["a", None], "on": datetime.date(2025, 3, 1)}, None]
    rows = pyarrow.table(
        {
            "big": pyarrow.array([2**64 - 1, None], pyarrow.uint64()),
            "label": pyarrow.array(["x", "y"]).dictionary_encode(),
            "wait": [datetime.timedelta(hours=1), None],
            "nested": nested,
            "map": pyarrow.array([[(1, 0.5)], []], pyarrow.map_(pyarrow.int8(), pyarrow.float64())),
            "none": [None, None],
        }
    )
    drop.put(name, saved(rows, kind))
    if kind == "file":
        drop.uri = drop.uri.replace("file:", "mmap:")
    assert drop.table() == {
        "big": ("DECIMAL(20,0)", [str(2**64 - 1), None]),
        "label": ("VARCHAR", ["x", "y"]),
        "wait": ("INTERVAL", ["01:00:00", None]),
        "nested": (
            'STRUCT(n DECIMAL(3,2), tags VARCHAR[], "on" DATE)',
            ["{'n': 1.10, 'tags': [a, NULL], 'on': 2025-03-01}", None],
        ),
        "map": ("MAP(TINYINT, DOUBLE)", ["{1=0.5}", "{}"]),
        "none": ("VARCHAR", [None, None]),
    }


@pytest.mark.parametrize(
    ("unit", "text"),
    [("us", "9999-12-31 00:00:00.000001"), ("ns", "2025-03-01 00:00:00.000000001")],
)
def test_legacy_parquet_times_keep_far_years_and_nanoseconds(drop, unit, text):
    rows = pyarrow.table({"at": pyarrow.array([text]).cast(pyarrow.timestamp(unit))})
    content = saved(rows, "parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert drop.put("a.parquet", content).table()["at"][1] == [text]


@pytest.mark.parametrize(("name", "kind"), [("a.parquet", "parquet"), ("a.arrow", "file")])
def test_a_file_that_is_cut_short_is_an_error(drop, name, kind):
    assert name in drop.put(name, saved(pyarrow.table({"v": range(99)}), kind)[:-20]).fails()


def test_a_time_that_is_too_fine_is_not_shown_under_a_mask_and_can_be_left_out(drop):
    rows = pyarrow.table({"id": [1], "at": pyarrow.array([123456789], pyarrow.time64("ns"))})
    error = drop.put("a.arrow", saved(rows, "file")).fails(mask="at:hash")
    assert "123456789" not in error and "--sql-exclude-columns" in error
    assert drop.table(sql_exclude_columns="at") == {"id": ("BIGINT", ["1"])}


class OneFile:
    def __init__(self, path, options=""):
        self.path, self.uri = path, f"file://{path}{options}"


EVERY_TYPE = """CREATE TABLE t AS SELECT * FROM (VALUES
  (1, true, 0.1::float8, 'NaN'::float4, (-12.30)::numeric(6,2), 1e-40::numeric,
   E'a,"b"\\r\\n;', '\\x00ff'::bytea,
   '0001-01-01'::date, '10:00:00.5'::time, '2025-03-01 10:00:00.123456'::timestamp,
   '2025-03-01 10:00+02'::timestamptz, '1 mon -2 days 3.5 s'::interval, md5('')::uuid,
   '{"n": 12345678901234567890.123456789}'::jsonb, ARRAY[1, NULL]),
  (2, NULL, NULL, NULL, NULL::numeric(6,2), NULL, '', '',
   NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)) AS v"""


@pytest.mark.parametrize(
    "name", ["a.csv", "a.tsv.gz", "a.jsonl.zst", "a.json", "a.parquet", "a.arrow"]
)
def test_every_type_verifies_in_every_format(database, tmp_path, name):
    both = Pipe(database("postgres"), OneFile(tmp_path / name))
    both.source.run(EVERY_TYPE)
    both.load()
    assert both.verify()["destination_rows"] == 2
    both.source.run("UPDATE t SET column7 = NULL WHERE column1 = 2")
    assert both.verify(3)["missing"] == 1


def test_parquet_tells_other_readers_its_types(database, tmp_path):
    both, reader = Pipe(database("postgres"), OneFile(tmp_path / "a.parquet")), database("duckdb")
    both.source.run(EVERY_TYPE)
    both.load()
    reader.run(f"CREATE TABLE t AS FROM '{tmp_path}/a.parquet'")
    assert " ".join(reader.types("t").values()) == (
        "INTEGER BOOLEAN DOUBLE FLOAT DECIMAL(6,2) VARCHAR VARCHAR BLOB DATE TIME TIMESTAMP "
        "TIMESTAMP WITH TIME ZONE VARCHAR UUID JSON INTEGER[]"
    )
    columns = ", ".join(f"column{n}" for n in (1, 2, 3, 5, 7, 8, 9, 10, 11, 12, 14))
    assert reader.rows("t", columns) == both.source.rows("t", columns)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize("select", ["v", "id, v"])
def test_five_kinds_of_nothing_come_back_as_five(database, tmp_path, name, select):
    source, back, file = database("sqlite"), database("sqlite"), OneFile(tmp_path / name)
    source.run("CREATE TABLE t (id INTEGER, v TEXT)")
    source.insert("t", *enumerate(["", "NULL", "\\N", " ", None]))
    Pipe(source, file).load(select=select)
    Pipe(file, back).load()
    assert back.rows("t") == source.rows("t", select)
