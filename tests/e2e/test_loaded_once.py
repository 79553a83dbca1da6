"""With no strategy named, or under --filesystem-incremental, a file's rows arrive once."""

import gzip
import io
import json
import os
import shutil
from pathlib import Path

import openpyxl
import pyarrow
import pytest

import stores
from command import finish, report_of, start
from engines import ENGINES

NEW = {"filesystem_incremental": True}
BOTH_WAYS = pytest.mark.parametrize("how", [{}, NEW], ids=["default", "incremental"])
DESTINATIONS = [*ENGINES, *stores.STORES, "delta", "iceberg", "parquet", "s3+delta"]


def csv(*ids):
    return "id\n" + "".join(f"{each}\n" for each in ids)


def ids(drop):
    return sorted(row[0] for row in drop.dest.rows("t", "id"))


def read(drop, **options):
    return drop.load(**options)["rows_read"]


def in_folder(drop, **options):
    return read(drop.at(""), **options)


@pytest.mark.sampled(count=4)
@pytest.mark.parametrize("dest", DESTINATIONS)
def test_a_content_is_loaded_once_unless_append_is_named(drop, database, dest):
    drop.dest = database(dest)
    contents = [csv(1, 2), csv(1, 2), csv(3), csv(1, 2), csv(1, 2, 4)]
    assert [read(drop.put("a.csv", content)) for content in contents] == [2, 0, 1, 0, 1]
    assert ids(drop) == [1, 2, 3, 4]
    assert [read(drop, strategy="append"), read(drop)] == [3, 0]
    assert ids(drop) == [1, 1, 2, 2, 3, 4, 4]


def test_runs_at_the_same_time_load_a_file_once(drop, database):
    drop.dest = database("postgres")
    drop.put("a.csv", csv(*range(1000)))
    runs = [drop.start() for _ in range(3)]
    assert sorted(report_of(finish(run))["rows_read"] for run in runs) == [0, 0, 1000]
    assert ids(drop) == list(range(1000))


def test_what_append_added_is_on_record(drop):
    drop.put("a.csv", csv(1)).load(strategy="append")
    drop.put("b.csv", csv(1, 2))
    assert in_folder(drop) == 2 and ids(drop) == [1, 1, 2]


def test_patterns_and_folders_share_one_record(drop):
    drop.put("a.csv", csv(1)).put("b.csv", csv(2)).put("sub/c.csv", csv(3))
    paths = ["a.csv", "*.csv", "", "b.csv", "**/*.csv"]
    assert [read(drop.at(path)) for path in paths] == [1, 1, 1, 0, 0]


GROWN = {
    "csv": ("a.csv", 'id,v\n1,"x\ny"\n', "2,z\n", str.encode),
    "no final line break": ("a.csv", "id\n1", "\n2", str.encode),
    "jsonl": ("a.jsonl", '{"id":1}\n', '{"id":2}\n', str.encode),
    "gzip": ("a.csv.gz", "id\n1\n", "2\n", lambda text: gzip.compress(text.encode())),
    "utf-16": ("a.csv", "id\r\n1\r\n", "2\r\n", lambda text: text.encode("utf-16")),
}


@pytest.mark.sampled
@BOTH_WAYS
@pytest.mark.parametrize("case", GROWN)
def test_a_file_that_has_grown_gives_only_its_new_rows(drop, how, case):
    name, old, added, encode = GROWN[case]
    drop.put(name, encode(old)).load(**how)
    drop.put(name, encode(old + added))
    assert [read(drop, **how) for _ in range(2)] == [1, 0] and ids(drop) == [1, 2]


@pytest.mark.parametrize("options", [{}, {"where": "id % 2 = 0"}], ids=str)
def test_a_large_file_grows_again_and_again(drop, options):
    for count in (300_001, 300_004, 700_000):
        drop.put("a.csv", "id,v\n" + "".join(f"{n},{n or ''}\n" for n in range(count)))
        drop.load(**options)
    expected = range(0, 700_000, 2 if options else 1)
    found = drop.dest.query("SELECT COUNT(*), COUNT(DISTINCT id), SUM(id), SUM(v) FROM t")
    assert found == [(len(expected), len(expected), sum(expected), sum(expected))]


def test_a_file_that_had_only_its_header_is_loaded(drop):
    drop.dest.run("CREATE TABLE t (id BIGINT)")
    drop.put("a.csv", csv()).load(**NEW)
    assert read(drop.put("a.csv", csv(1)), **NEW) == 1


MAY_OVERLAP = {
    "an array grew": ("a.json", '[{"id":1}]', '[{"id":1},{"id":2}]', [1, 1, 2]),
    "a footer moved": ("a.csv?skip_footer=1", csv(1, "end"), csv(1, 2, "end"), [1, 1, 2]),
    "its end was lost": (
        "a.csv",
        csv(*range(2000)),
        csv(*range(1500)),
        sorted([*range(2000), *range(1500)]),
    ),
}


@pytest.mark.parametrize("case", MAY_OVERLAP)
def test_a_rewritten_file_that_repeats_its_rows_stops_the_run(drop, case):
    path, old, new, both = MAY_OVERLAP[case]
    name = path.partition("?")[0]
    drop.put(name, old).at(path).load()
    before = ids(drop)
    line = drop.put(name, new).at(path).fails()
    assert "may repeat its old rows" in line and "changed_files=load" in line
    assert ids(drop) == before
    drop.at(path + "#changed_files=load").load()
    assert ids(drop) == both and read(drop.at(path)) == 0


def test_a_rewritten_array_is_loaded_if_its_rows_are_new_or_merged(drop):
    drop.put("a.json", '[{"id":1}]').load()
    assert read(drop.put("a.json", '[{"id":2}]')) == 1
    assert "merge" in drop.put("a.json", '[{"id":2},{"id":3}]').fails()
    drop.load(strategy="merge", key="id")
    assert ids(drop) == [1, 2, 3]


@pytest.mark.parametrize("part", [{"where": "id = 1"}, {"sql_limit": 1}], ids=str)
def test_a_file_that_was_loaded_in_part_is_not_taken_for_loaded(drop, part):
    drop.put("a.csv", csv(1, 2))
    assert [read(drop, **part) for _ in range(2)] == [1, 0]
    for other in ({}, NEW, {"where": "id = 2"}):
        assert "another --where or limit" in drop.refuses(**other)
    drop.load(where="id = 2", strategy="append")
    assert ids(drop) == [1, 2] and read(drop, **part) == 0
    drop.load(full_refresh=True)
    assert ids(drop) == [1, 2] and read(drop) == 0


@pytest.mark.parametrize("other", [{"select": "id"}, {"mask": "v:redact"}], ids=str)
def test_other_settings_for_a_loaded_file_do_not_pass_for_done(drop, other):
    drop.put("a.csv", "id,v\n1,a\n").load()
    assert "other columns, masks or options" in drop.refuses(**other)
    drop.load(full_refresh=True, **other)
    assert drop.dest.rows("t") in ([(1,)], [(1, "REDACTED")]) and read(drop, **other) == 0


def test_new_settings_hold_for_new_files(drop):
    drop.put("a.csv", csv(1)).at("").load()
    assert "append" in drop.at("?delimiter=;").refuses()
    drop.put("b.csv", csv(2)).at("?delimiter=;")
    assert [read(drop), read(drop)] == [1, 0]
    assert read(drop.at(""), strategy="append") == 2


def test_intervals_of_one_file_double_no_row(drop):
    drop.put("a.csv", csv(1, 2, 3))
    for first, last in [(1, 2), (1, 2), (2, 3)]:
        drop.load(cursor="id", interval_start=first, interval_end=last)
    assert "has 3 of the 3 rows" in drop.fails() and ids(drop) == [1, 2, 3]


@pytest.mark.sampled(count=5)
@pytest.mark.parametrize("dest", DESTINATIONS)
def test_a_table_with_no_record_of_its_files_takes_only_new_rows(drop, database, dest):
    drop.dest = database(dest)
    drop.put("a.csv", "id,v\n1,\n2,b\n").load(strategy="replace")
    assert read(drop.put("b.csv", "id,v\n3,\n")) == 1
    line = drop.at("a.csv").fails()
    assert "has 2 of the 2 rows" in line and "not on record" in line
    assert "not on record" in drop.fails(**NEW) and ids(drop) == [1, 2, 3]
    drop.put("c.csv", "id,v\n2,b\n").load(strategy="append")
    assert ids(drop) == [1, 2, 2, 3]
    drop.put("d.csv", "id,v\n4,d\n").at("").load(full_refresh=True)
    assert read(drop.put("e.csv", "id,v\n3,\n4,d\n").at("")) == 2


def test_rows_are_recognised_beside_columns_that_differ_in_each_run(drop):
    options = {"select": "id, v, now() AS at", "mask": "v:uuid"}
    drop.put("a.csv", "id,v\n1,a\n").load(strategy="replace", **options)
    assert "has 1 of the 1 rows" in drop.fails(**options)
    options = {"select": "v", "mask": "v:uuid", "dest_table": "u"}
    drop.load(strategy="replace", **options)
    assert "cannot be compared" in drop.refuses(**options)


def test_a_merged_file_is_not_appended_by_default(drop):
    drop.put("a.csv", csv(1)).load()
    drop.put("b.csv", csv(2)).load(strategy="merge", key="id")
    assert "not on record" in drop.at("").fails() and ids(drop) == [1, 2]


@pytest.mark.parametrize("dest", ENGINES)
@pytest.mark.parametrize("statement", ["DELETE FROM t", "DROP TABLE t"])
def test_a_table_that_was_emptied_is_filled_again(drop, database, dest, statement):
    drop.dest = database(dest)
    drop.put("a.csv", csv(1)).put("b.csv", csv(2)).at("").load()
    drop.dest.run(statement)
    assert [read(drop.at("a.csv")), in_folder(drop)] == [1, 1] and ids(drop) == [1, 2]


def test_a_folder_that_floodmark_wrote_gives_each_part_once(drop, database):
    folder = {"dest_uri": database("parquet").uri}
    source = {"source_uri": folder["dest_uri"], "source_table": "t"}
    for n in (1, 2):
        drop.put("a.csv", csv(n)).load(**folder)
        assert [read(drop, **source) for _ in range(2)] == [1, 0]
    drop.put("a.csv", csv(1, 2, 3)).load(strategy="replace", **folder)
    assert "may have been rewritten" in drop.fails(**source) and ids(drop) == [1, 2]
    assert read(drop, strategy="append", **source) == 3
    drop.load(strategy="replace", **source)
    assert ids(drop) == [1, 2, 3]


def test_a_delta_table_is_copied_not_added(drop, database):
    table = database("delta")
    table.export(pyarrow.table({"id": [1, 2]}))
    for _ in range(2):
        drop.load(source_uri=table.uri, source_table="t")
    assert ids(drop) == [1, 2]


def test_a_file_on_standard_input_is_loaded_once(drop):
    drop.put("a.csv", csv(1)).put("b.csv", csv(2))
    arguments = drop.arguments(json=True, source_uri="csv:///dev/stdin")
    for name in ("a.csv", "b.csv", "a.csv"):
        with (drop.folder / name).open() as given:
            report_of(finish(start(*arguments, stdin=given)))
    assert in_folder(drop) == 0 and ids(drop) == [1, 2]


def test_a_source_without_a_ledger_is_added_each_time(drop):
    drop.put("a.csv", csv(1), "?ledger=false")
    assert [read(drop), read(drop)] == [1, 1]


def compress(path, target, keeps_time=False):
    target.write_bytes(gzip.compress(path.read_bytes()))
    if keeps_time:
        shutil.copystat(path, target)
    path.unlink()


def move_by_copy(path, target):
    shutil.copy2(path, target)
    path.unlink()


NEW_NAMES = {
    "renamed": lambda a: a.rename(a.with_name("b.csv")),
    "renamed and touched": lambda a: os.utime(a.rename(a.with_name("b.csv")), (5, 5)),
    "moved to another disk": lambda a: move_by_copy(a, a.with_name("b.csv")),
    "gzipped": lambda a: compress(a, a.with_name("a.csv.gz")),
    "gzipped and renamed": lambda a: compress(a, a.with_name("b.csv.gz"), keeps_time=True),
    "hard link": lambda a: a.with_name("0.csv").hardlink_to(a),
    "symbolic link": lambda a: a.with_name("0.csv").symlink_to(a),
}


@pytest.mark.sampled
@BOTH_WAYS
@pytest.mark.parametrize("change", NEW_NAMES)
def test_a_file_under_a_new_name_is_not_loaded_again(drop, how, change):
    drop.put("a.csv", csv(1)).at("").load(**how)
    NEW_NAMES[change](drop.folder / "a.csv")
    assert in_folder(drop, **how) == 0
    assert in_folder(drop.put("c.csv", csv(2)), **how) == 1 and ids(drop) == [1, 2]


@pytest.mark.parametrize("link", ["hard link", "symbolic link"])
def test_a_file_and_its_link_are_one_from_the_start(drop, link):
    NEW_NAMES[link](drop.put("a.csv", csv(1)).folder / "a.csv")
    assert in_folder(drop) == 1
    assert in_folder(drop.put("a.csv", csv(1, 2))) == 1 and ids(drop) == [1, 2]


def test_a_link_that_is_pointed_at_another_file_loads_that(drop):
    drop.put("a.csv", csv(1)).put("b.csv", csv(2))
    for name in ("a.csv", "b.csv"):
        (drop.folder / "latest.csv").unlink(missing_ok=True)
        (drop.folder / "latest.csv").symlink_to(name)
        assert read(drop.at("latest.csv")) == 1
    assert in_folder(drop) == 0


@BOTH_WAYS
def test_two_files_that_both_exist_are_two_files(drop, how):
    assert in_folder(drop.put("a.csv", csv(1)).put("b.csv", csv(1)), **how) == 2
    assert read(drop.put("c.csv", csv(1)), **how) == 1
    (drop.folder / "a.csv").rename(drop.folder / "z.csv")
    assert in_folder(drop.put("d.csv", csv(1)), **how) == 1
    assert in_folder(drop.put("e.csv", csv(1)), **how) == 1 and ids(drop) == [1] * 5


def test_equal_files_in_two_partitions_are_two_files(drop):
    drop.put("day=1/a.csv", csv(1)).at("").load()
    move_by_copy(drop.folder / "day=1/a.csv", drop.put("day=2/a.csv", "").folder / "day=2/a.csv")
    assert in_folder(drop) == 1
    (drop.folder / "day=2/a.csv").rename(drop.folder / "day=2/b.csv")
    assert in_folder(drop) == 0
    (drop.folder / "day=2").rename(drop.folder / "day=3")
    assert "another partition" in drop.fails() and drop.dest.rows("t") == [(1, 1), (1, 2)]


def written_again(path):
    path.with_name("b.csv").write_bytes(path.read_bytes())
    path.unlink()
    return "b.csv"


def gzipped_and_kept(path):
    path.with_name("a.csv.gz").write_bytes(gzip.compress(path.read_bytes()))
    return "a.csv.gz"


@pytest.mark.parametrize(("rule", "rows"), [("skip", [1]), ("load", [1, 1])])
@pytest.mark.parametrize("change", [written_again, gzipped_and_kept])
def test_a_doubt_stops_the_run_and_names_both(drop, change, rule, rows):
    drop.put("a.csv", csv(1)).at("").load(**NEW)
    name = change(drop.folder / "a.csv")
    line = drop.fails(**NEW)
    assert f"{drop.folder}/{name} has the same content as {drop.folder}/a.csv," in line
    assert f"equal_files={rule}" in line and ids(drop) == [1]
    drop.at(f"?equal_files={rule}").load(**NEW)
    assert in_folder(drop, **NEW) == 0 and ids(drop) == rows


def test_a_file_beside_its_compressed_copy_is_in_doubt_from_the_start(drop):
    gzipped_and_kept(drop.put("a.csv", csv(1)).folder / "a.csv")
    assert "has the same content as" in drop.at("").fails()
    assert read(drop.at("?equal_files=skip")) == 1


def test_files_with_no_rows_are_never_in_doubt(drop):
    drop.put("a.json", '[{"id":1}]').at("").load()
    for name in ("b.json", "c.json"):
        assert in_folder(drop.put(name, "[]")) == 0
        (drop.folder / name).unlink()


def test_a_log_that_grew_and_was_rotated_gives_each_row_once(drop):
    log = drop.put("log.csv", csv(1)).folder / "log.csv"
    drop.at("").load()
    log.write_text(csv(1, 2))
    log.rename(drop.folder / "log1.csv")
    assert in_folder(drop.put("log.csv", csv(3))) == 2
    log.write_text(csv(3, 4))
    compress(log, drop.folder / "log2.csv.gz")
    assert "begins with the whole content of" in drop.put("log.csv", csv(5)).at("").fails()
    drop.at("?equal_files=skip").load()
    assert ids(drop) == [1, 2, 3, 4, 5]


def test_a_renamed_file_that_was_edited_has_changed(drop):
    drop.put("a.csv", csv(1)).at("").load(**NEW)
    (drop.folder / "a.csv").rename(drop.folder / "b.csv").write_text(csv(2))
    assert "b.csv has changed" in drop.fails(**NEW)


def put_workbook(drop, name, **sheets):
    book, saved = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, value in sheets.items():
        sheet = book.create_sheet(title)
        sheet.append(["id"])
        sheet.append([value])
    book.save(saved)
    return drop.put(name, saved.getvalue())


def test_a_sheet_under_a_second_name_is_not_loaded_again(drop):
    put_workbook(drop, "a.xlsx", only=1).load()
    assert "another sheet's name" in drop.at("a.xlsx?sheet_name=only").fails()
    put_workbook(drop, "b.xlsx", x=2, y=3, z=2)
    for options in ("sheet_name=x", "sheet_name=y", "sheet_name=z&equal_files=load"):
        drop.at(f"b.xlsx?{options}").load()
    assert ids(drop) == [1, 2, 2, 3]


def test_an_object_that_is_renamed_or_grows_gives_each_row_once(drop, bucket):
    root = bucket.new_folder()
    drop.uri = bucket.uri(f"{root}/in/*.csv")
    bucket.put(f"{root}/in/a.csv", csv(1).encode())
    drop.load(**NEW)
    bucket.system.copy_file(f"{root}/in/a.csv", f"{root}/in/b.csv")
    bucket.system.delete_file(f"{root}/in/a.csv")
    assert read(drop, **NEW) == 0
    bucket.put(f"{root}/in/b.csv", csv(1, 2).encode())
    bucket.put(f"{root}/in/c.csv", csv(1, 2).encode())
    drop.load(**NEW)
    assert ids(drop) == [1, 1, 2, 2]


def bytes_read_by(drop):
    """Linux adds what a child has read to its parent's count."""

    def so_far():
        return int(Path("/proc/self/io").read_text().split()[1])

    before = so_far()
    report_of(finish(drop.start()))
    return so_far() - before


def test_a_touched_file_is_read_once_more_and_an_unchanged_one_never(drop, database):
    drop.dest = database("sqlite")
    path = drop.put("a.csv", "v\n" + f"{'x' * 999}\n" * 20_000).folder / "a.csv"
    drop.load()
    unchanged = bytes_read_by(drop)
    path.touch()
    touched, after = bytes_read_by(drop), bytes_read_by(drop)
    assert max(unchanged, after) < path.stat().st_size < touched


MANY = 300


def put_many(drop, numbers):
    for n in numbers:
        drop.put(f"{n}.csv", csv(n))
    return drop.at("")


@pytest.mark.long
@pytest.mark.parametrize("dest", DESTINATIONS)
def test_a_record_of_many_files_is_kept_in_pages(drop, database, dest):
    drop.dest = database(dest)
    assert [read(put_many(drop, range(n, n + 150))) for n in (0, 150)] == [150, 150]
    (drop.folder / "7.csv").rename(drop.folder / "seven.csv")
    (drop.folder / "8.csv").unlink()
    assert [read(drop), read(put_many(drop, [MANY])), read(drop)] == [0, 1, 0]
    assert read(drop.put("9.csv", csv(9, MANY + 1)).at("")) == 1
    assert ids(drop) == list(range(MANY + 2))
    assert [each["loaded_files"] for each in drop.state("show", dest_table=None)["states"]] == [302]


def pages_of(drop):
    return dict(
        drop.dest.query("SELECT source, checkpoint_json FROM _floodmark_state WHERE version = 0")
    )


def test_a_run_reads_and_writes_only_the_pages_of_what_is_new(drop):
    put_many(drop, range(2000)).load()
    before = pages_of(drop)
    assert "page-" not in drop.load(verbose=True)["stderr"]
    said = put_many(drop, [2000]).load(verbose=True)["stderr"]
    assert 1 <= said.count("SELECT checkpoint_json") <= 4 and len(before) > 100
    assert 1 <= len(pages_of(drop).keys() - before.keys()) <= 4
    for n in range(2001, 2006):
        put_many(drop, [n]).load()
    assert len(pages_of(drop)) <= len(before) + 4
    put_many(drop, range(2006, 5000)).load()
    assert read(drop) == 0 and ids(drop) == list(range(5000))


def test_a_missing_page_stops_the_run(drop):
    put_many(drop, range(MANY)).load()
    drop.dest.run("DELETE FROM _floodmark_state WHERE version = 0")
    assert "--full-refresh" in put_many(drop, [7, MANY]).fails()
    drop.load(full_refresh=True)
    assert ids(drop) == list(range(MANY + 1))


def test_a_damaged_record_stops_the_run(drop):
    drop.put("a.csv", csv(1)).load()
    checkpoint = json.loads(drop.dest.value("SELECT checkpoint_json FROM _floodmark_state"))
    checkpoint["ledger"]["records"] = checkpoint["ledger"]["records"].replace("[", "{")
    drop.dest.run(f"UPDATE _floodmark_state SET checkpoint_json = '{json.dumps(checkpoint)}'")
    assert "is damaged" in drop.fails()
    assert read(drop, full_refresh=True) == 1 and ids(drop) == [1]


def test_unused_pages_of_a_folder_are_removed(drop, database):
    drop.dest = folder = database("parquet")
    put_many(drop, range(MANY)).load()
    count = len(folder.store.files(f"{folder.path}/_floodmark_pages"))
    for n in range(MANY, MANY + 5):
        put_many(drop, [n]).load()
    assert 0 < count <= len(folder.store.files(f"{folder.path}/_floodmark_pages")) <= count + 4
