"""Globs, and loading each file once."""

import os

import pytest

from command import counts, floodmark, report_of

NEW = {"filesystem_incremental": True}


def test_a_glob_unites_its_files_columns(drop):
    drop.put("a.csv", "id,v\n1,10\n").put("b.csv", "w;id;v\nx;2;0,5\n").put("c.csv", "")
    drop.put("d.txt", "id\n9\n").put(".e.csv", "id\n9\n")
    assert drop.at("*.csv").table() == {
        "id": ("BIGINT", ["1", "2"]),
        "v": ("DECIMAL(20,1)", ["10.0", "0.5"]),
        "w": ("VARCHAR", [None, "x"]),
    }


def test_folders_named_like_partitions_give_columns(drop):
    drop.put("day=2025-03-01/k=a%2Fb/x.csv", "id\n1\n").put(
        "day=2025-03-02/k=__HIVE_DEFAULT_PARTITION__/x.csv", "id\n2\n"
    )
    drop.put("_SUCCESS", "").put("_temporary/x.csv", "id\n9\n")
    expected = {
        "id": ("BIGINT", ["1", "2"]),
        "day": ("DATE", ["2025-03-01", "2025-03-02"]),
        "k": ("VARCHAR", ["a/b", None]),
    }
    assert drop.at("").table() == drop.at("**/*.csv").table() == expected


def test_one_file_needs_no_table_and_appends(drop):
    drop.put("orders.csv", "id\n1\n")
    for _ in range(2):
        result = floodmark(
            "ingest",
            "--json",
            "--source-uri",
            "csv://orders.csv",
            "--dest-uri",
            drop.dest.uri,
            cwd=drop.folder,
        )
        assert report_of(result)["strategy"] == "append"
    assert drop.dest.rows("orders") == [(1,)]


def test_a_fragment_names_the_format_and_a_missing_file_is_an_error(drop):
    assert "#csv" in drop.put("orders", "id\n1\n").fails(2)
    assert drop.at("orders#csv").table() == {"id": ("BIGINT", ["1"])}
    assert "Did you mean orders?" in drop.at("oders#csv").fails()
    assert "no file matches" in drop.at("*.jsonl").fails()
    assert "Did you mean delimiter?" in drop.at("orders?delimter=;#csv").fails(2)


def test_a_filter_and_expressions_are_sql(drop):
    drop.put("a.csv", "id,v\n1,a\n2,b\n3,c\n")
    assert drop.table(where="id > 1", select="id, upper(v) AS v") == {
        "id": ("BIGINT", ["2", "3"]),
        "v": ("VARCHAR", ["B", "C"]),
    }
    assert drop.table(sql_limit=1)["v"][1] == ["a"]


def test_the_highest_cursor_wins_within_a_file(drop):
    drop.put("a.csv", "id,v,ts\n7,new,2\n7,old,1\n").load(strategy="merge", key="id", cursor="ts")
    assert drop.dest.rows("t") == [(7, "new", 2)]
    assert "needs a key" in drop.fails(2, strategy="merge")


def put_at(drop, name, content, time):
    os.utime(drop.put(name, content).folder / name, (time, time))
    return drop.at("*.csv")


@pytest.mark.parametrize("dest", ["duckdb", "postgres", "delta", "iceberg", "parquet"])
def test_each_file_is_loaded_once_whatever_its_time(drop, database, dest):
    drop.dest = database(dest)
    for n, time in enumerate([1000, 1000, 5]):
        put_at(drop, f"{9 - n}.csv", f"id\n{n}\n", time)
        assert [counts(drop.load(**NEW))[0] for _ in range(2)] == [1, 0]
    assert drop.dest.rows("t") == [(0,), (1,), (2,)]
    assert drop.state("show")["states"][0]["loaded_files"] == 3


def test_a_changed_file_is_reported_and_a_touched_one_is_not(drop):
    put_at(drop, "a.csv", "id\n1\n", 1000).load(**NEW)
    assert counts(put_at(drop, "a.csv", "id\n1\n", 2000).load(**NEW))[0] == 0
    put_at(drop, "b.csv", "id\n3\n", 1000)
    assert "a.csv has changed" in put_at(drop, "a.csv", "id\n2\n", 1000).fails(**NEW)
    assert drop.dest.rows("t") == [(1,)]
    assert "skipped" in drop.at("*.csv?changed_files=skip").load(**NEW)["stderr"]
    assert [counts(drop.at("*.csv?changed_files=load").load(**NEW))[0] for _ in range(2)] == [1, 0]
    drop.at("*.csv").load(full_refresh=True, **NEW)
    assert drop.dest.rows("t") == [(2,), (3,)] and counts(drop.load(**NEW))[0] == 0


def test_a_wider_pattern_doubles_no_file(drop):
    drop.put("b.csv", "id\n2\n").put("a.csv", "id\n1\n").load(**NEW)
    drop.at("*.csv").load(**NEW)
    assert drop.dest.rows("t") == [(1,), (2,)]


def test_a_bad_file_loads_nothing_and_all_arrive_once_it_is_mended(drop):
    assert "b.csv, line 2" in drop.put("a.csv", "id,v\n1,a\n").put("b.csv", "id,v\n2,b,c\n").at(
        "*.csv"
    ).fails(**NEW)
    drop.put("b.csv", "id,v\n2,b\n").at("*.csv").load(**NEW)
    assert drop.dest.rows("t", "id") == [(1,), (2,)]


def test_what_could_double_or_lose_a_file_is_refused(drop):
    drop.put("a.csv", "id\n1\n")
    assert "Use append" in drop.refuses(strategy="cdc", key="id", source_is_complete=True, **NEW)
    assert "in part" in drop.refuses(sql_limit=1, **NEW)
    drop.load(strategy="replace")
    assert "no record of loaded files" in drop.refuses(**NEW)
    assert [counts(drop.load(full_refresh=full, **NEW))[0] for full in (True, None)] == [1, 0]


@pytest.mark.parametrize("options", [{}, {"where": "n > 1"}, {"cursor": "n"}], ids=str)
def test_a_text_column_gets_values_as_written_however_they_are_read(drop, options):
    drop.dest.run("CREATE TABLE t (n BIGINT, sku TEXT, day TEXT)")
    drop.put("a.csv", "n,sku,day\n10,1.5,1.3.2025\n2,2.25,25.3.2025\n3,7,\n")
    drop.load(strategy="merge", key="sku", **options)
    assert set(drop.dest.rows("t")) == {
        (10, "1.5", "1.3.2025"),
        (2, "2.25", "25.3.2025"),
        (3, "7", None),
    }


def test_folder_names_that_are_one_number_stay_apart(drop):
    drop.put("v=1.1/a.csv", "id\n1\n").put("v=1.10/a.csv", "id\n2\n").put("~$a.xlsx", "locked")
    assert drop.at("").table()["v"] == ("VARCHAR", ["1.1", "1.10"])


def test_strings_stay_strings_beside_a_file_with_objects(drop):
    drop.put("a.jsonl", '{"v":{"k":1}}').put("b.jsonl", '{"v":"123"}\n{"v":"abc"}')
    assert drop.at("*.jsonl").table()["v"] == ("JSON", ['{"k":1}', '"123"', '"abc"'])


def test_a_filtered_file_does_not_count_as_loaded(drop):
    assert "--where" in drop.put("a.csv", "id\n1\n2\n").fails(2, where="id = 1", **NEW)


@pytest.mark.parametrize("out", ["file://{}/out/", "delta://{}/out", "file://{}/out.csv"])
def test_a_folder_is_not_read_with_what_was_made_of_it(drop, out):
    drop.put("a.csv", "id,k\n1,x\n").at("")
    options = {"dest_uri": out.format(drop.folder), "dest_table": None}
    options |= {} if out.endswith("csv") else {"partition_by": "k"}
    drop.load(**options)
    assert f"{drop.folder}/out" in drop.fails(2, **options)
