"""xlsx as a destination, read back by openpyxl and by floodmark."""

import datetime
import json
import os
import zipfile

import openpyxl
import pyarrow.parquet
import pytest
from openpyxl.utils.escape import unescape

from command import Pipe, start


class Export(Pipe):
    """From a query in DuckDB to a workbook."""

    def __init__(self, source, path):
        super().__init__(source, self)
        self.path, self.uri = path, f"file://{path}"

    def of(self, query):
        self.source.run(f"CREATE OR REPLACE VIEW t AS {query}")
        return self

    def cells(self, **options):
        self.report = self.load(**options)
        return list(openpyxl.load_workbook(self.path).active.rows)

    def values(self, **options):
        return [[cell.value for cell in row] for row in self.cells(**options)]


@pytest.fixture
def export(database, tmp_path):
    (tmp_path / "out").mkdir()
    return Export(database("duckdb"), tmp_path / "out" / "report.xlsx")


USUAL = """FROM (VALUES
  (999999999999999, 19.90, 0.30000000000000004::double, true, '007', DATE '1900-03-01',
   TIMESTAMP '9999-12-31 23:59:59.999', TIME '09:05:07.25'),
  (-1, NULL, -2.5e-3::double, false, '=1+1', DATE '2025-03-01', TIMESTAMP '2025-03-01 10:00', NULL)
) AS v(id, price, ratio, paid, code, day, moment, clock)"""


def test_numbers_dates_and_booleans_are_real_and_text_is_text(export):
    header, first, second = export.of(USUAL).cells()
    assert [cell.value for cell in header] == [
        "id",
        "price",
        "ratio",
        "paid",
        "code",
        "day",
        "moment",
        "clock",
    ]
    assert [(cell.value, cell.number_format) for cell in first] == [
        (999999999999999, "0"),
        (19.9, "0.00"),
        (0.30000000000000004, "General"),
        (True, "General"),
        ("007", "@"),
        (datetime.datetime(1900, 3, 1), "yyyy-mm-dd"),
        (datetime.datetime(9999, 12, 31, 23, 59, 59, 999000), "yyyy-mm-dd hh:mm:ss.000"),
        (datetime.time(9, 5, 7, 250000), "hh:mm:ss.000"),
    ]
    assert [(cell.value, cell.data_type) for cell in second[:5]] == [
        (-1, "n"),
        (None, "n"),
        (-0.0025, "n"),
        (False, "b"),
        ("=1+1", "s"),
    ]
    assert "warning" not in export.report["stderr"]


def test_floodmark_reads_the_same_table_back(export, database):
    back = Pipe(export, database("duckdb"))
    export.of(USUAL).load()
    back.load()
    assert back.dest.rows("t") == export.source.rows("t")
    assert export.verify()["destination_rows"] == 2


INEXACT = {
    "9007199254740993": "9007199254740993",
    "1000000000000000": "1000000000000000",
    "0.1234567890123456": "0.1234567890123456",
    "'NaN'::double": "NaN",
    "'-inf'::float": "-Infinity",
    "5e-324::double": "5e-324",
    "DATE '1900-02-28'": "1900-02-28",
    "DATE '10000-01-01'": "10000-01-01",
    "DATE 'infinity'": "infinity",
    "TIMESTAMP '1899-12-31 10:00'": "1899-12-31 10:00:00",
    "TIMESTAMP '2025-03-01 10:00:00.000001'": "2025-03-01 10:00:00.000001",
    "TIMESTAMP_NS '2025-03-01 10:00:00.000000001'": "2025-03-01 10:00:00.000000001",
    "TIME '10:00:00.0005'": "10:00:00.000500",
    "TIME '24:00:00'": "24:00:00",
}
FOREIGN = {
    "TIMESTAMPTZ '2025-03-01 10:00:00+02'": "2025-03-01 08:00:00+00:00",
    "INTERVAL '1 month 2 seconds'": "P1M0DT2S",
    "'\\x00\\xFF'::blob": "\\x00ff",
    "'00000000-0000-0000-0000-000000000001'::uuid": "00000000-0000-0000-0000-000000000001",
    "'{\"a\":1}'::json": '{"a":1}',
}


def test_what_a_workbook_would_change_is_written_as_text(export):
    texts = INEXACT | FOREIGN
    export.of("SELECT " + ", ".join(f"{sql} AS c{i}" for i, sql in enumerate(texts)))
    assert export.values()[1] == list(texts.values())
    assert export.report["stderr"].count("are written as text") == len(INEXACT)
    assert export.verify()["destination_rows"] == 1


TEXTS = [
    "  both ends ",
    "a\r\nb\rc\td\n",
    "<&>\"']]>",
    "\x00\x01\x1b\x7f",
    "_x0041_",
    "_x0041_x0042_",
    "_x0041\x01",
    "_x4E2D_",
    "\ufffe\uffff",
    "😀" * 16383 + "x",
    "1.10",
    "#N/A",
    "",
]


def test_every_text_comes_back(export, database):
    export.source.run("CREATE TABLE t (id BIGINT, v TEXT)")
    export.source.insert("t", *enumerate([*TEXTS, None]))
    values = [row[1] for row in export.values()[1:]]
    assert [value and unescape(value) for value in values] == [*TEXTS, None]
    back = Pipe(export, database("duckdb"))
    back.load()
    assert back.dest.rows("t") == export.source.rows("t")


def test_no_rows_give_a_header_and_a_row_of_nulls_is_a_row(export):
    assert export.of("SELECT 1 AS a, 2 AS b WHERE false").values() == [["a", "b"]]
    assert export.of("SELECT NULL::int AS a, NULL::int AS b").values() == [["a", "b"], [None, None]]


def test_a_cell_takes_32767_characters_as_excel_counts_them(export, tmp_path):
    error = export.of("SELECT repeat('😀', 16384) AS v").fails()
    assert 'column "v", row 1' in error and "32767" in error
    assert list(export.path.parent.iterdir()) == []
    assert export.values(select='"left"(v, 9) AS v') == [["v"], ["😀" * 9]]
    export.load(dest_uri=f"file://{tmp_path}/a.parquet")
    assert pyarrow.parquet.read_table(tmp_path / "a.parquet")["v"].to_pylist() == ["😀" * 16384]


def test_a_sheet_takes_1048576_rows(export):
    export.of("SELECT true AS v, range AS n FROM range(1048576)").load(select="v", where="n > 0")
    before = export.path.read_bytes()
    sheet = zipfile.ZipFile(export.path).read("xl/worksheets/sheet1.xml")
    assert sheet.count(b"</row>") == 1048576 and b'"A1048576"' in sheet
    assert "more than 1048575 rows" in export.fails(select="v")
    assert export.path.read_bytes() == before and len(list(export.path.parent.iterdir())) == 1


@pytest.mark.long
def test_a_sheet_takes_16384_columns(export, drop):
    wide = pyarrow.table({f"c{n}": [n] for n in range(16385)})
    pyarrow.parquet.write_table(wide, drop.folder / "a.parquet")
    source = {"source_uri": drop.at("a.parquet").uri}
    assert "more than 16384 columns" in export.fails(2, **source)
    last = export.cells(sql_exclude_columns="c0", **source)[1][-1]
    assert (last.coordinate, last.value) == ("XFD2", 16384)
    assert export.values(select="c7", **source) == [["c7"], [7]]


def test_memory_does_not_grow_with_the_rows(export):
    def peak(rows):
        export.of(f"SELECT repeat('&', 1000) || range AS v FROM range({rows})")
        with start(*export.arguments(json=True)) as process:
            _, _, usage = os.wait4(process.pid, 0)
            assert json.load(process.stdout)["rows_inserted"] == rows
        return usage.ru_maxrss << 10

    # The larger sheet has 400 MB more of XML.
    assert peak(100_000) < peak(20_000) + (100 << 20)


def test_a_workbook_goes_into_a_bucket(export, database, s3):
    uri = s3.uri(database("s3+parquet").root + "/report.xlsx")
    back = Pipe(export, database("duckdb"))
    export.of(USUAL).load(dest_uri=uri)
    back.load(source_uri=uri)
    assert back.dest.rows("t") == export.source.rows("t")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("parts/?format=xlsx", "End the path in .xlsx"),
        ("a.xlsm#xlsx", "End the path in .xlsx"),
        ("a.xlsx.gz", "compresses itself"),
        ("a.xlsx?formulas=text", "for CSV"),
    ],
)
def test_what_a_workbook_cannot_be_is_refused(export, name, words):
    assert words in export.of("SELECT 1 AS v").fails(
        2, dest_uri=f"file://{export.path.parent}/{name}"
    )
