"""A column that was loaded plain and is now masked or left out stays in no file."""

import hashlib
import re
import zlib
from pathlib import Path

import deltalake
import duckdb
import pyarrow.fs
import pyarrow.parquet
import pytest

from command import counts, floodmark

PLAIN = b"CANARY"
MASK = {"mask": "email:hash", "strategy": "replace", "full_refresh": True}


def fill(source, first, last):
    source.run(
        "CREATE TABLE IF NOT EXISTS t (id INTEGER PRIMARY KEY, email TEXT)",
        f"WITH RECURSIVE n(i) AS (SELECT {first} UNION ALL SELECT i + 1 FROM n WHERE i < {last}) "
        "INSERT INTO t SELECT i, 'CANARY' || i FROM n",
    )


def masked(source):
    return [(key, hashlib.sha256(email.encode()).hexdigest()) for key, email in source.rows("t")]


def shows_plain(name, content):
    """Parquet and Avro are compressed, so their values are looked at too."""
    if name.endswith(".avro"):
        # A block has two numbers in front, and the file's last 16 bytes after it.
        for block in content.split(content[-16:])[1:-1]:
            start = re.match(rb"([\x80-\xff]*[\x00-\x7f]){2}", block).end()
            content += zlib.decompress(block[start:], wbits=-15)
    if name.endswith(".parquet") and content.startswith(b"PAR1"):
        content += str(pyarrow.parquet.read_table(pyarrow.py_buffer(content)).to_pylist()).encode()
    return PLAIN in name.encode() + content


def leaks_of_lake(lake):
    found = lake.store.system.get_file_info(pyarrow.fs.FileSelector(lake.root, recursive=True))
    return [
        each.path
        for each in found
        if shows_plain(
            each.path,
            lake.store.system.open_input_file(each.path).read() if each.is_file else b"",
        )
    ]


def leaks_of_database(database):
    files = database.path.parent.glob(database.path.name + "*")
    return [path.name for path in files if PLAIN in path.read_bytes()]


@pytest.mark.parametrize(
    ("kind", "partition_by"),
    [
        *[
            (kind, column)
            for kind in ("parquet", "delta", "iceberg", "iceberg_rest")
            for column in (None, "email")
        ],
        ("s3+csv", "email"),
        ("s3+delta", "email"),
    ],
)
def test_a_reload_with_a_mask_leaves_no_plain_value_in_a_lake(pipe, kind, partition_by):
    both = pipe("sqlite", kind)
    options = {"strategy": "append", "cursor": "id", "partition_by": partition_by}
    fill(both.source, 1, 12)
    # Twelve commits give a Delta table a checkpoint.
    both.load(step=1 if kind == "delta" else 6, **options)
    assert leaks_of_lake(both.dest)
    options["mask"] = "email:hash"
    both.load(full_refresh=True, **options)
    assert leaks_of_lake(both.dest) == []
    fill(both.source, 13, 13)
    assert counts(both.load(**options)) == (1, 0, 0)
    assert both.dest.rows("t", "id, email") == masked(both.source)


def test_delta_history_is_erased_only_by_a_full_refresh_and_with_other_writers_files(pipe):
    both = pipe("sqlite", "delta")
    fill(both.source, 1, 2)
    both.load(strategy="cdc")
    both.dest.export(pyarrow.table({"id": [3], "email": ["CANARY3"]}), mode="append")
    both.dest.table().optimize.compact()
    both.dest.table().create_checkpoint()
    neighbour = Path(both.dest.path, "notes/rows.parquet")
    neighbour.parent.mkdir()
    neighbour.write_text("another program's")
    assert "--full-refresh" in both.refuses(strategy="cdc", mask="email:hash")
    both.load(strategy="cdc", mask="email:hash", full_refresh=True)
    assert leaks_of_lake(both.dest) == [] and neighbour.exists()
    with pytest.raises(deltalake.exceptions.DeltaError):
        both.dest.table(version=1).to_pyarrow_table()
    both.dest.export(pyarrow.table({"id": [4], "email": ["x"]}), mode="append")
    assert both.dest.rows("t") == [*masked(both.source), (4, "x")]


@pytest.mark.parametrize("kind", ["parquet", "delta"])
def test_the_next_run_finishes_an_erasure_that_a_kill_cut_short(pipe, kind):
    both = pipe("sqlite", kind)
    options = {"strategy": "append", "cursor": "id", "partition_by": "email"}
    fill(both.source, 1, 2)
    both.load(**options)
    before = {path: Path(path).read_bytes() for path in both.dest.store.files(both.dest.path)}
    options["mask"] = "email:hash"
    both.load(full_refresh=True, **options)
    # The files as they were just after that commit, and an empty folder from another killed run.
    log = Path(both.dest.log()[0]).parent
    for path, content in before.items():
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_bytes(content)
    (log / "_floodmark_erase_before_1").write_text("\n")
    Path(both.dest.path, "email=CANARY9").mkdir()
    assert counts(both.load(**options)) == (0, 0, 0)
    assert leaks_of_lake(both.dest) == [] and list(log.glob("_floodmark_*")) == []
    assert both.dest.rows("t", "id, email") == masked(both.source)


@pytest.mark.parametrize("kind", ["delta", "iceberg"])
def test_a_kill_just_after_the_commit_only_delays_the_erasure(pipe, kind):
    both = pipe("sqlite", kind)
    options = {"strategy": "append", "cursor": "id", "partition_by": "email"}
    fill(both.source, 1, 2)
    both.load(**options)
    options["mask"] = "email:hash"
    floodmark(*both.arguments(full_refresh=True, **options), env={"KILL_AT": "after-commit"})
    assert leaks_of_lake(both.dest) != [] and counts(both.load(**options)) == (0, 0, 0)
    assert leaks_of_lake(both.dest) == [] and both.dest.rows("t", "id, email") == masked(
        both.source
    )


@pytest.mark.parametrize(
    "hide",
    [MASK, {"strategy": "cdc", "mask": "email:hash"}, MASK | {"mask": None, "select": "id"}],
    ids=["reload", "cdc", "left out"],
)
@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_a_database_file_keeps_no_plain_value(pipe, engine, hide):
    both = pipe("sqlite", engine)
    fill(both.source, 1, 3000)
    both.load(strategy="cdc")
    both.source.run("DELETE FROM t WHERE id > 500")
    both.load(strategy="cdc")
    assert leaks_of_database(both.dest)
    both.dest.path.chmod(0o640)
    both.load(**hide)
    assert leaks_of_database(both.dest) == []
    assert both.dest.path.stat().st_mode & 0o777 == 0o640
    assert list(both.dest.path.parent.glob(both.dest.path.name + "?*")) == []
    wanted = masked(both.source) if hide["mask"] else both.source.rows("t", "id")
    assert both.dest.rows("t") == wanted


def test_sqlites_log_and_samples_are_erased_and_other_tables_keep_their_rowids(light):
    fill(light.source, 1, 500)
    with light.dest.session() as application:
        application.execute("PRAGMA journal_mode = WAL")
        application.execute("CREATE TABLE mine AS VALUES ('a'), ('b'), ('c')")
        application.execute("DELETE FROM mine WHERE rowid = 1")
        light.load(strategy="cdc")
        application.executescript("CREATE INDEX by_email ON t (email); ANALYZE")
        # A reader of the older rows keeps them in the file, so that run fails and the next goes on.
        application.execute("BEGIN")
        application.execute("SELECT * FROM t").fetchall()
        assert "still holds them" in light.fails(lock_timeout="100ms", **MASK)
        light.load(dest_table="other", select="id", lock_timeout="100ms")
        assert "still holds them" in light.fails(dest_table="T", lock_timeout="100ms", **MASK)
        application.execute("ROLLBACK")
        light.load(strategy="cdc", mask="email:hash")
        assert application.execute("SELECT rowid FROM mine").fetchall() == [(2,), (3,)]
        assert leaks_of_database(light.dest) == []
    assert light.dest.rows("sqlite_schema WHERE tbl_name = 'mine'", "name") == [("mine",)]


@pytest.mark.parametrize(
    "schema",
    [
        "CREATE TABLE o (a text COLLATE mine)",
        "CREATE TABLE o (a); CREATE INDEX i ON o (a COLLATE mine)",
        "CREATE TABLE o (a); CREATE INDEX i ON o (f(a))",
        "CREATE TABLE o (a, b AS (f(a)) STORED)",
        "CREATE TABLE o (a CHECK (f(a)))",
    ],
)
def test_a_sqlite_file_that_only_its_application_can_vacuum_is_left_to_it(light, schema):
    def as_application(script):
        with light.dest.session() as application:
            application.create_collation("mine", lambda a, b: (a > b) - (a < b))
            application.create_function("f", 1, lambda a: a, deterministic=True)
            application.executescript(script)

    fill(light.source, 1, 3)
    light.load()
    as_application(schema)
    assert "drop t, delete its rows in _floodmark_state, and run VACUUM" in light.refuses(**MASK)
    assert light.dest.rows("t") == light.source.rows("t")
    as_application("DROP TABLE t; DELETE FROM _floodmark_state WHERE table_name = 't'; VACUUM")
    light.load(**MASK)
    assert light.dest.rows("t") == masked(light.source) and leaks_of_database(light.dest) == []


OTHERS = [
    "CREATE SCHEMA app; CREATE TYPE mood AS ENUM ('sad', 'ok'); CREATE SEQUENCE ids START 5",
    "CREATE TABLE zoo (id int PRIMARY KEY DEFAULT nextval('ids'), m mood, twice AS (id * 2))",
    "CREATE TABLE ant (zoo int REFERENCES ZOO (id)); CREATE INDEX by_zoo ON ant (zoo)",
    "INSERT INTO zoo (m) VALUES ('ok'); INSERT INTO ant VALUES (5); COMMENT ON TABLE zoo IS 'mine'",
    "CREATE VIEW app.v AS FROM zoo; CREATE MACRO more(x) AS x + 1",
]


def test_a_duckdb_file_keeps_all_else_and_its_marks_through_a_run_of_many_tables(pipe):
    both = pipe("sqlite", "duckdb")
    both.dest.run(*OTHERS)
    fill(both.source, 1, 3)
    both.source.run("CREATE TABLE u AS SELECT * FROM t")
    many = {"source_table": "*", "dest_table": "*", "strategy": "append", "cursor": "id"}
    both.load(**many)
    both.load(mask="email:hash", full_refresh=True, **many)
    assert leaks_of_database(both.dest) == []
    fill(both.source, 4, 4)
    report = both.load(mask="email:hash", **many)
    assert [(table["rows_read"], table["rows_inserted"]) for table in report["tables"]] == [
        (2, 1),
        (1, 0),
    ]
    assert both.dest.query("SELECT *, more(nextval('ids')) FROM app.v, ant") == [
        (5, "ok", 10, 5, 7)
    ]
    assert both.dest.rows("duckdb_indexes()", "index_name") == [("by_zoo",)]
    assert both.dest.value("SELECT comment FROM duckdb_tables() WHERE table_name = 'zoo'") == "mine"
    with pytest.raises(duckdb.ConstraintException):
        both.dest.run("INSERT INTO ant VALUES (99)")


def test_a_duckdb_file_that_cannot_be_copied_is_left_alone(pipe):
    both = pipe("sqlite", "duckdb")
    both.dest.run("CREATE TABLE tree (id int PRIMARY KEY, parent int REFERENCES tree (id))")
    fill(both.source, 1, 3)
    both.load()
    assert "Load into a new file" in both.refuses(**MASK)
    assert both.dest.rows("t") == both.source.rows("t")


def test_a_duckdb_file_with_a_second_hard_link_is_erased_only_once_that_is_gone(pipe):
    both = pipe("sqlite", "duckdb")
    fill(both.source, 1, 3)
    both.load()
    link = both.dest.path.with_name("link")
    link.hardlink_to(both.dest.path)
    assert "hard links" in both.refuses(**MASK)
    assert both.dest.rows("t") == both.source.rows("t")
    link.unlink()
    both.load(**MASK)
    assert leaks_of_database(both.dest) == []


def test_a_masked_value_in_a_folders_name_stays_out_of_the_ledger(drop):
    options = {"filesystem_incremental": True, "mask": "email:redact"}
    drop.put("email=CANARY1/a.csv", "id\n1\n").at("").load(**options)
    assert drop.put("email=CANARY2/a.csv", "id\n2\n").at("").load(**options)["rows_read"] == 1
    assert drop.dest.rows("t") == [(1, "REDACTED"), (2, "REDACTED")]
    assert "CANARY" not in str(drop.dest.rows("_floodmark_state"))
    line = drop.put("email=CANARY3/a.csv", 'id\n"3\n').at("").fails(**options)
    assert "email=***/a.csv" in line and "CANARY" not in line
