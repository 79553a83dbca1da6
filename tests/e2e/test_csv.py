"""CSV as people really save it gives the clean file's table, or an error with the file and line."""

import gzip

import pyarrow
import pytest

CLEAN = "id,name,amount,day\n1,Zoë,1234.50,2025-03-31\n2,Bo,-0.25,2025-03-01\n"
TABLE = {
    "id": ("BIGINT", ["1", "2"]),
    "name": ("VARCHAR", ["Zoë", "Bo"]),
    "amount": ("DECIMAL(18,2)", ["1234.50", "-0.25"]),
    "day": ("DATE", ["2025-03-31", "2025-03-01"]),
}
SEMICOLONS = CLEAN.replace(",", ";")


def dated(first, second):
    return CLEAN.replace("2025-03-31", first).replace("2025-03-01", second)


SAVED = {
    "clean": CLEAN,
    "no last break": CLEAN.strip(),
    "byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.encode("utf-16"),
    "gzip, twice joined": gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
    "zstd": pyarrow.compress(CLEAN.encode(), "zstd", asbytes=True),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "decimal commas and thousands": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands": CLEAN.replace("1234.50", '"1,234.50"'),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "spaces after commas": CLEAN.replace(",", ", "),
    "title": "Sales report\n" + CLEAN,
    "title with a comma": "Sales, March 2025\nExported:,2025-04-01\n\n" + CLEAN,
    "padded title": "Sales report,,,\n,,,\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n2", "\n\n,,,\n \n2") + "\n\n",
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters below the header": CLEAN.replace("1\n", "1,\n"),
    "a trailing delimiter in the header alone": CLEAN.replace("day\n", "day,\n"),
    "trailing delimiters in some rows": CLEAN.replace("\n", ",,\n", 2),
    "a trailing delimiter under a title": "Account 7\n\n" + CLEAN.replace("day\n", "day,\n"),
    "negatives in brackets": CLEAN.replace("-0.25", "(0.25)"),
    "the minus last": SEMICOLONS.replace(".", ",").replace("-0,25", "0,25-"),
    "repeated header": CLEAN.replace("\n2", "\nid,name,amount,day\n2"),
    "day first": dated("31.03.2025", "1.3.2025"),
    "month first": dated("3/31/2025", "3/1/2025"),
    "year first": dated("2025/3/31", "2025/03/01"),
    "month names": dated("31-Mar-2025", '"March 1, 2025"'),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_saved_file_gives_the_clean_table(drop, how):
    assert drop.put("a.csv", SAVED[how]).table() == TABLE


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ("title", "line 2 is taken as the header"),
        ("empty rows", "1 rows with no value"),
    ],
)
def test_what_is_guessed_or_left_out_is_said(drop, how, words):
    assert words in drop.put("a.csv", SAVED[how]).load()["stderr"]


@pytest.mark.parametrize(
    ("values", "kind", "loaded"),
    [
        (["00731", "42000"], "VARCHAR", None),
        (["+4912345", "7"], "VARCHAR", None),
        (["12E3", "7"], "VARCHAR", None),
        (["1.2.10", "1.2.11"], "VARCHAR", None),
        (["192.168.100.200"], "VARCHAR", None),
        (["f", "f"], "VARCHAR", None),
        (["yes", "NO"], "VARCHAR", None),
        (["(1)", "2-"], "VARCHAR", None),
        (["555 123 456", "555 123 457"], "VARCHAR", None),
        (["1 200", "3"], "BIGINT", ["1200", "3"]),
        (["1\u00a0200"], "BIGINT", ["1200"]),
        (["10:30", "2:1"], "VARCHAR", None),
        (["13/01/2025", "01/13/2025"], "VARCHAR", None),
        (["2025-03-01 10:00:00Z", "2025-03-01 10:00:00"], "VARCHAR", None),
        (["t", "f", "TRUE"], "BOOLEAN", ["true", "false", "true"]),
        (["9223372036854775807", "-1"], "BIGINT", None),
        (["9223372036854775808"], "DECIMAL(19,0)", None),
        (
            ["8", "8.25", "9007199254740993"],
            "DECIMAL(18,2)",
            ["8.00", "8.25", "9007199254740993.00"],
        ),
        (["1.234", "5.678"], "DECIMAL(18,3)", None),
        (["0.1234567890123", "1e-12", "NaN"], "DOUBLE", ["0.1234567890123", "1e-12", "nan"]),
        (["0.142857142857142857142857"], "DECIMAL(25,24)", None),
        (["1" * 40 + ".5"], "VARCHAR", None),
        (["10:30:00", "23:59:59.5"], "TIME", None),
        (["2025-03-01T10:00:00+02:00"], "TIMESTAMP WITH TIME ZONE", ["2025-03-01 08:00:00+00"]),
        (["2025-03-01 10:00:00.123456789"], "TIMESTAMP_NS", None),
        (
            ["3/31/2025 12:05 AM", "4/1/2025"],
            "TIMESTAMP",
            ["2025-03-31 00:05:00", "2025-04-01 00:00:00"],
        ),
    ],
    ids=str,
)
def test_a_type_is_inferred_without_loss(drop, values, kind, loaded):
    drop.put("a.csv", "k,v\n" + "".join(f"x,{value}\n" for value in values))
    assert drop.table()["v"] == (kind, loaded or values)


def test_the_last_row_of_a_large_file_counts_for_the_type(drop):
    rows = "".join(f'{n},"two\nlines ""{n}"""\n' for n in range(150_000))
    drop.put("a.csv", "n,v\n" + rows + "A7,x\n").load()
    assert drop.dest.types("t")["n"] == "VARCHAR"
    assert (
        drop.dest.value("SELECT count(*) FROM t WHERE v = 'two\nlines \"' || n || '\"'") == 150_000
    )
    assert "a.csv, line 300002: " in drop.fails(columns="n:int", dest_table="u")


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("k,v\nx,a\nx,b,c\n", 3, "3 fields"),
        ("k,v\nx,a,\nx,b,c\n", 3, "3 fields"),
        ("v\n1\n2,3\n", 3, "2 fields"),
        ("k,v\n1,2\nx,y,z\n1,2,3\n4,5,6\n", 3, "3 fields"),
    ],
)
def test_a_damaged_row_is_an_error_with_its_line(drop, content, line, words):
    error = drop.put("a.csv", content).fails()
    assert f"a.csv, line {line}: " in error and words in error
    assert drop.dest.tables() == []


def test_a_repeated_name_gets_a_number(drop):
    drop.put("a.csv", "id,score,score,score_3,score\n1,2,3,4,5\n")
    assert {name: values for name, (_, values) in drop.table().items()} == {
        "id": ["1"],
        "score": ["2"],
        "score_2": ["3"],
        "score_3": ["4"],
        "score_4": ["5"],
    }
    assert list(drop.table(select="id", full_refresh=True)) == ["id"]


def test_names_that_differ_by_case_can_be_renamed(drop):
    assert "--rename OLD:NEW" in drop.put("a.csv", "ID,id\n1,2\n").refuses()
    assert drop.table(select='"ID", "id" AS other') == {
        "ID": ("BIGINT", ["1"]),
        "other": ("BIGINT", ["2"]),
    }


@pytest.mark.parametrize("last", ["Totally,3", "A7,", "x,"])
def test_an_ordinary_last_row_is_no_footer(drop, last):
    first = "1" if last == "A7," else "a"
    assert len(drop.put("a.csv", f"k,v\n{first},1\n{first},2\n{last}\n").table()["k"][1]) == 3


def test_rows_above_a_wider_note_are_no_title(drop):
    drop.put("a.csv", "id,name,,\n1,Ann,,\n2,Bob,,\n,,,\nNotes,checked,by,Sam\n")
    assert drop.table()["name"][1] == ["Ann", "Bob", "checked"]


def test_commas_that_may_part_a_list_get_a_warning(drop):
    assert "If it holds lists" in drop.put("a.csv", 'k,v\nx,"101,102,103"\n').load()["stderr"]


def test_a_first_row_with_a_value_over_its_kind_is_no_header(drop):
    assert "header=false" in drop.put("a.csv", "a,2025-03-01,901\nb,none yet,902\n").fails()


def test_years_can_name_columns(drop):
    assert list(drop.put("a.csv", "land,2023,2024\nDE,5,6\n").table()) == ["land", "2023", "2024"]


def test_a_placeholder_is_text_until_it_is_called_null(drop):
    assert drop.put("a.csv", "k,v\nx,1\nx,NA\n").table()["v"] == ("VARCHAR", ["1", "NA"])
    assert "line 3" in drop.report["stderr"] and "null_values=NA" in drop.report["stderr"]
    assert drop.at("a.csv?null_values=NA").table(full_refresh=True)["v"] == ("BIGINT", ["1", None])


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (["1", "2", "Total"], "line 4: 'Total' makes it text, not bigint"),
        (["1.5", "kg", "2.5"], "line 3: 'kg' makes it text, not decimal"),
        (["2025-03-01", "#REF!", "2025-03-02"], "line 3: '#REF!' makes it text, not date"),
    ],
)
def test_a_stray_value_that_makes_a_column_text_is_named(drop, values, words):
    drop.put("a.csv", "k,v\n" + "".join(f"x,{value}\n" for value in values))
    assert drop.table()["v"] == ("VARCHAR", values) and words in drop.report["stderr"]


def test_columns_overrides_what_is_inferred(drop):
    drop.put("a.csv", "a;b;c;d\n007;1,50;01/02/2025;31/12/2025\n")
    assert drop.table(columns="a:int,b:text,c:text,d:timestamp") == {
        "a": ("INTEGER", ["7"]),
        "b": ("VARCHAR", ["1,50"]),
        "c": ("VARCHAR", ["01/02/2025"]),
        "d": ("TIMESTAMP", ["2025-12-31 00:00:00"]),
    }


def test_a_file_whose_values_fit_leaves_the_tables_types_alone(drop):
    drop.dest.run("CREATE TABLE t (a SMALLINT, b DECIMAL(5,2), c DOUBLE, d VARCHAR, e UUID)")
    key = "00000000-0000-0000-0000-000000000001"
    table = drop.put("a.csv", f"a,b,c,d,e\n7,1.5,2.5,TRUE,{key}\n").table()
    assert drop.report["schema_changes"] == []
    assert [values[0] for _, values in table.values()] == ["7", "1.50", "2.5", "TRUE", key]
    assert drop.put("a.csv", "a\n70000\n").table()["a"] == ("BIGINT", ["70000"])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"PK\3\4 and so on", "xlsx"),
        (gzip.compress(CLEAN.encode())[:-12], "runcated"),
        (
            gzip.compress(b'k\n"') + gzip.compress(b"x" * (1 << 20)) * 260,
            "line 2: the row is longer than the limit of 256 MB",
        ),
    ],
    ids=["empty", "workbook", "cut short", "endless"],
)
def test_what_is_no_table_is_named(drop, content, words):
    error = drop.put("a.csv", content).fails()
    assert "a.csv" in error and words in error
