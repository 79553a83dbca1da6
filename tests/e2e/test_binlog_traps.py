"""What the binlog leaves out, or says in an odd way."""

import pytest

from command import counts, finish, measures_memory, peak_kilobytes, report_of
from logs import ALL

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v int, big text)"
ROWS = "INSERT INTO t VALUES (1, 1, REPEAT('a', 9000)), (2, 2, REPEAT('b', 9000)), (3, 3, 'c')"
COMPRESS = {
    "mysql": "SET binlog_transaction_compression = ON",
    "mariadb": "SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10",
}
only_mysql = pytest.mark.parametrize("binlog", ["mysql"], indirect=True)
only_mariadb = pytest.mark.parametrize("binlog", ["mariadb"], indirect=True)


@pytest.fixture
def copied(binlog):
    binlog.source.run(TABLE, ROWS)
    assert counts(binlog.follows()) == (3, 0, 0)
    return binlog


@pytest.fixture
def compress(binlog):
    """The statement after which a session's changes are compressed."""
    yield COMPRESS[binlog.source.server.scheme]
    if binlog.source.is_mariadb:
        binlog.source.run("SET GLOBAL log_bin_compress = OFF")


def prepare(name, *statements):
    return [f"XA START '{name}'", *statements, f"XA END '{name}'", f"XA PREPARE '{name}'"]


def test_a_run_reads_only_the_changes(copied):
    copied.source.run("UPDATE t SET v = 10 WHERE id = 1", "DELETE FROM t WHERE id = 2")
    assert (copied.follows()["rows_read"], copied.follows()["rows_read"]) == (2, 0)


@pytest.mark.parametrize("image", ["FULL", "NOBLOB", "MINIMAL"])
def test_a_changed_key_keeps_every_value(copied, image):
    copied.source.run(f"SET binlog_row_image = {image}", "UPDATE t SET id = 20 WHERE id = 2")
    report = copied.load()
    assert (counts(report), report["repairs"]) == (
        (1, 0, 1),
        copied.source.is_mariadb and image != "FULL",
    )
    copied.check()


def test_the_last_change_of_a_key_wins(copied):
    copied.source.run(
        "INSERT INTO t VALUES (4, 4, 'd')",
        "DELETE FROM t WHERE id IN (1, 4)",
        "INSERT INTO t VALUES (1, 5, 'e')",
        "REPLACE INTO t VALUES (3, 6, 'f')",
    )
    assert counts(copied.follows()) == (0, 2, 0)


def test_a_column_that_a_minimal_image_lacks_is_not_null(copied):
    copied.source.run(
        "INSERT INTO t VALUES (4, 4, 'new')",
        "SET binlog_row_image = MINIMAL",
        "UPDATE t SET v = v + 1",
        "UPDATE t SET big = NULL WHERE id = 1",
        "DELETE FROM t WHERE id = 3",
        "REPLACE INTO t (id, v) VALUES (2, 8)",
    )
    copied.load()
    copied.check()
    copied.source.run("SET binlog_row_image = MINIMAL", "UPDATE t SET v = 0")
    assert copied.load()["repairs"] == copied.source.is_mariadb
    copied.check()


def test_a_minimal_insert_is_repaired_since_its_defaults_are_not_logged(copied):
    copied.source.run("ALTER TABLE t ALTER v SET DEFAULT 7")
    copied.follows()
    copied.source.run("SET binlog_row_image = MINIMAL", "INSERT INTO t (id) VALUES (4)")
    copied.repairs("binlog_row_image")


@only_mysql
def test_partial_json_is_repaired(binlog):
    document = "JSON_OBJECT('a', 1, 'b', REPEAT('x', 99))"
    binlog.source.run("CREATE TABLE t (id int PRIMARY KEY, j json, v int)")
    binlog.source.run(f"INSERT INTO t VALUES (1, {document}, 1)")
    binlog.load()
    partial = "SET binlog_row_value_options = PARTIAL_JSON"
    binlog.source.run(partial, "UPDATE t SET v = 2, j = JSON_SET(j, '$.a', 2)")
    assert "binlog_row_value_options" in binlog.load()["stderr"]
    assert binlog.dest.rows("t") == [(1, {"a": 2, "b": "x" * 99}, 2)]


def test_compressed_changes_are_unpacked(copied, compress):
    many = "INSERT INTO t SELECT id + (SELECT MAX(id) FROM t s), v, big FROM t"
    changes = [*[many] * 6, "UPDATE t SET v = 0", "DELETE FROM t WHERE id = 1"]
    copied.source.run(compress, "BEGIN", *changes, "COMMIT", "ALTER TABLE t ADD c int")
    last = copied.source.query("SHOW BINARY LOGS")[-1][0]
    kinds = {row[2] for row in copied.source.query(f"SHOW BINLOG EVENTS IN '{last}'")}
    assert kinds & {"Transaction_payload", "Write_rows_compressed_v1"}
    assert counts(copied.follows()) == (189, 2, 1)


def test_prepared_rows_arrive_only_with_their_commit(copied):
    copied.source.run(*prepare("no", "UPDATE t SET v = 8 WHERE id = 1"), "XA ROLLBACK 'no'")
    copied.source.run(*prepare("yes", "UPDATE t SET v = 7 WHERE id = 2"), "XA COMMIT 'yes'")
    copied.source.run(
        *prepare("one", "DELETE FROM t WHERE id = 3")[:-1], "XA COMMIT 'one' ONE PHASE"
    )
    copied.source.run(*prepare("later", "INSERT INTO t VALUES (4, 4, 'd')"))
    assert counts(copied.follows()) == (0, 1, 1)
    copied.source.run("FLUSH BINARY LOGS", "XA COMMIT 'later'")
    assert counts(copied.follows()) == (1, 0, 0)


def test_rows_that_were_prepared_before_the_first_copy_arrive(binlog):
    binlog.source.run(TABLE, ROWS, *prepare("early", "UPDATE t SET v = 9"))
    binlog.source.run("FLUSH BINARY LOGS")
    binlog.follows()
    binlog.source.run("XA COMMIT 'early'")
    assert counts(binlog.follows()) == (0, 3, 0)


def test_a_large_prepared_transaction_is_read_again_at_its_commit(copied, compress):
    copied.source.run("ALTER TABLE t MODIFY big longtext")
    large = "UPDATE t SET big = REPEAT(big, 600)"
    copied.source.run(*prepare("plain", large), "XA COMMIT 'plain'")
    copied.source.run(compress, *prepare("packed", "UPDATE t SET v = 0"), "XA COMMIT 'packed'")
    assert copied.follows()["rows_read"] == 6


def test_prepared_rows_that_are_purged_are_repaired(copied):
    copied.source.run(*prepare("old", "UPDATE t SET v = 9"))
    copied.source.run("FLUSH BINARY LOGS")
    copied.follows()
    last = copied.source.query("SHOW BINARY LOGS")[-1][0]
    copied.source.run("XA COMMIT 'old'")
    copied.source.server.purge_before(last)
    copied.repairs("XA transaction")


@pytest.mark.parametrize("through", ["t", "v", "other"])
def test_a_statement_logged_as_text_is_repaired(copied, through):
    copied.source.run(
        "CREATE VIEW v AS SELECT * FROM t",
        "CREATE TABLE other AS SELECT 1 AS v",
        "CREATE TRIGGER echo AFTER UPDATE ON other FOR EACH ROW UPDATE t SET v = 9",
    )
    copied.follows()
    copied.source.run("SET binlog_format = STATEMENT", f"UPDATE {through} SET v = 9")
    copied.repairs("binlog_format")


def test_a_file_loaded_as_a_statement_is_repaired(copied):
    path = copied.source.server.folder / f"{copied.source.name}.tsv"
    path.write_text("4\t4\td\n")
    with copied.source.session(local_infile=True) as session:
        session.execute("SET binlog_format = STATEMENT")
        session.execute(f"LOAD DATA LOCAL INFILE '{path}' INTO TABLE t")
    copied.repairs("does not tell its rows")


def test_rows_that_are_logged_and_rolled_back_do_not_arrive(copied):
    copied.source.run("CREATE TABLE plain (v int) ENGINE = MyISAM")
    temporary = copied.source.is_mariadb
    copied.source.run(
        "BEGIN",
        "UPDATE t SET v = 7 WHERE id = 1",
        "SAVEPOINT here",
        "UPDATE t SET v = 8",
        "INSERT INTO plain VALUES (1)" if temporary else "DO 1",
        "ROLLBACK TO here",
        "COMMIT",
    )
    copied.repairs("rolled back") if temporary else copied.follows()


@pytest.mark.parametrize("strategy", ["cdc", "merge", "scd2"])
def test_a_truncation_leaves_only_the_later_rows(binlog, strategy):
    live = {"cdc": "true", "merge": "NOT _cdc_deleted", "scd2": "_valid_to IS NULL"}[strategy]
    binlog.source.run(TABLE, ROWS)
    binlog.load(strategy=strategy)
    truncate = f"/* tidy */ truncate `{binlog.source.name}` . `t`"
    binlog.source.run("INSERT INTO t VALUES (4, 4, 'd')", truncate, "INSERT t VALUES (5, 5, 'e')")
    assert binlog.load(strategy=strategy)["repairs"] == (strategy != "scd2")
    assert binlog.dest.rows(f"t WHERE {live}", "id") == [(5,)]


HARMLESS = [
    "ALTER TABLE t ADD c int, ADD d varchar(9) DEFAULT NULL AFTER id, ADD e date FIRST",
    "ALTER TABLE t ADD COLUMN (c int unsigned, d text CHARACTER SET utf16), ALGORITHM = COPY",
    "ALTER TABLE t DROP big",
    "ALTER TABLE t MODIFY v bigint COMMENT 'wider', CHANGE big big mediumtext",
    "ALTER TABLE t ADD INDEX (v), ALTER v SET DEFAULT 1, COMMENT 'a, b' AUTO_INCREMENT = 9",
    "CREATE UNIQUE INDEX one ON t (id, v); DROP INDEX one ON t",
    "ALTER TABLE t ADD c int; UPDATE t SET c = 1; ALTER TABLE t DROP c",
    "ALTER TABLE t ADD c int; UPDATE t SET c = 1; ALTER TABLE t ADD d int AFTER v",
    "OPTIMIZE TABLE t; ANALYZE TABLE t; FLUSH TABLES; ALTER TABLE t ENGINE = InnoDB",
    "CREATE TABLE IF NOT EXISTS t (id int); CREATE TABLE u LIKE t; DROP TABLE u",
    "CREATE TABLE u AS SELECT * FROM t; TRUNCATE u; RENAME TABLE u TO w",
    "CREATE TEMPORARY TABLE t (id int); TRUNCATE t; DROP TABLE t",
    "CREATE PROCEDURE p() TRUNCATE t; DROP PROCEDURE p",
    "ALTER TABLE t PARTITION BY HASH (id) PARTITIONS 2",
    "ALTER TABLE t MODIFY big mediumtext; ALTER TABLE t MODIFY big longtext NULL AFTER v",
    "ALTER TABLE t ADD c decimal(10), ADD d datetime(0), ADD e char, ADD f bit",
    "ALTER TABLE t ADD c int CHECK (c IS NOT NULL OR c IS NULL); ALTER TABLE t MODIFY c bigint",
    "ALTER TABLE t MODIFY id bigint",
]


@pytest.mark.sampled
@pytest.mark.parametrize("statements", HARMLESS)
def test_an_alteration_that_changes_no_value_needs_no_repair(copied, statements):
    change = "UPDATE t SET v = v + 1 WHERE id < 3"
    copied.source.run(change, *statements.split("; "), change)
    copied.follows()
    copied.source.run(change)
    assert copied.follows()["rows_read"] == 2


SILENT = [
    "ALTER TABLE t ADD c int DEFAULT 5",
    "ALTER TABLE t ADD c int DEFAULT 5; ALTER TABLE t ALTER c SET DEFAULT 6",
    "ALTER TABLE t ADD c int DEFAULT 5; ALTER TABLE t ALTER c SET DEFAULT NULL",
    "ALTER TABLE t ADD c int NOT NULL",
    "ALTER TABLE t ADD c int AS (v * 2)",
    "ALTER TABLE t DROP v; ALTER TABLE t ADD v int AFTER id",
    "ALTER TABLE t RENAME COLUMN v TO w",
    "ALTER TABLE t CHANGE v id int, CHANGE id v int",
    "ALTER TABLE t MODIFY big varchar(2); ALTER TABLE t MODIFY big text",
    "UPDATE t SET v = NULL; ALTER TABLE t MODIFY v int NOT NULL; ALTER TABLE t MODIFY v int",
    "ALTER TABLE t MODIFY v int FIRST; UPDATE t SET v = 9; ALTER TABLE t MODIFY id int FIRST",
    "ALTER TABLE t DROP PRIMARY KEY; INSERT t VALUES (1, 0, ''); DELETE FROM t WHERE v = 0; "
    "ALTER TABLE t ADD PRIMARY KEY (id)",
    "DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY, v int, big text)",
    "RENAME TABLE t TO away; DELETE FROM away WHERE id = 1; ALTER TABLE away RENAME t",
    "CREATE TABLE p (id int PRIMARY KEY, v int, big text) PARTITION BY HASH (id) PARTITIONS 1; "
    "ALTER TABLE p EXCHANGE PARTITION p0 WITH TABLE t",
    "ALTER TABLE t PARTITION BY HASH (id) PARTITIONS 2; ALTER TABLE t TRUNCATE PARTITION p1",
    "SET sql_log_bin = 0; ALTER TABLE t ADD c int; UPDATE t SET c = 1",
    "SET explicit_defaults_for_timestamp = 0; ALTER TABLE t ADD c timestamp; "
    "ALTER TABLE t MODIFY c timestamp NULL; UPDATE t SET c = NULL",
    "ALTER TABLE t ADD c int, ALTER v SET DEFAULT 5; ALTER TABLE t ALTER c SET DEFAULT NULL",
    "ALTER TABLE t PARTITION BY LIST (id) (PARTITION a VALUES IN (1, 2, 3, 9)); "
    "ALTER TABLE t REORGANIZE PARTITION a INTO (PARTITION a VALUES IN (1, 9))",
]


@pytest.mark.sampled
@pytest.mark.parametrize("statements", SILENT)
def test_an_alteration_that_changes_rows_with_no_event_is_repaired(copied, statements):
    copied.source.run(*statements.split("; "))
    copied.repairs("it is repaired")
    copied.source.run("INSERT INTO t (id, big) VALUES (9, '')")
    copied.follows()


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("definition", "statements"),
    [
        (
            "id int NOT NULL, v int, UNIQUE u (id)",
            "ALTER TABLE t RENAME INDEX u TO w; DROP INDEX w ON t; INSERT t VALUES (0, 9); "
            "DELETE FROM t WHERE v = 9; ALTER TABLE t ADD UNIQUE u (id)",
        ),
        (
            "id int PRIMARY KEY, v int NOT NULL",
            "ALTER TABLE t MODIFY v int; UPDATE t SET v = NULL; "
            "ALTER TABLE t MODIFY v int NOT NULL",
        ),
        (
            "id int PRIMARY KEY AUTO_INCREMENT, v int",
            "ALTER TABLE t MODIFY id int; ALTER TABLE t MODIFY id int AUTO_INCREMENT",
        ),
    ],
)
def test_alterations_that_end_where_they_began_are_repaired(binlog, definition, statements):
    keep_zero = "SET sql_mode = NO_AUTO_VALUE_ON_ZERO"
    binlog.source.run(keep_zero, f"CREATE TABLE t ({definition})", "INSERT t VALUES (0, 1)")
    binlog.follows()
    binlog.source.run(*statements.split("; "))
    binlog.repairs("ALTER TABLE")


@pytest.mark.parametrize("kind", ["VIRTUAL", "STORED"])
def test_a_column_that_depends_on_the_time_zone_is_as_a_select_gives_it(binlog, kind):
    binlog.source.run(
        f"CREATE TABLE t (id int KEY, d date AS (DATE(at)) {kind}, at timestamp NULL, v int)"
    )
    binlog.load()
    insert = "INSERT t (id, at) VALUES (1, '2024-01-02 03:00:00')"
    for statements in (["SET time_zone = '+09:00'", insert], ["ALTER TABLE t MODIFY v bigint"]):
        binlog.source.run(*statements)
        binlog.load()
        assert binlog.dest.rows("t", "d") == binlog.source.rows("t", "d")


@only_mariadb
def test_a_write_that_is_analyzed_is_repaired(copied):
    copied.source.run("SET binlog_format = MIXED", "ANALYZE UPDATE t SET v = 9")
    copied.repairs("binlog_format")


def test_an_online_schema_change_by_rename_is_repaired(copied):
    copied.source.run(
        "CREATE TABLE _t_gho (id int PRIMARY KEY, w int, big text)",
        "INSERT INTO _t_gho SELECT id, v * 10, big FROM t",
        "rename /* gh-ost */ table `t` to `_t_del`, `_t_gho` to `t`",
        "UPDATE t SET w = 0 WHERE id = 1",
    )
    copied.repairs("renamed")


def test_a_name_in_another_character_set_is_recognised(binlog):
    binlog.source.run("CREATE TABLE é (id int PRIMARY KEY)", "INSERT INTO é VALUES (1)")
    binlog.load(**ALL)
    with binlog.source.session(charset="latin1") as session:
        session.execute("TRUNCATE é")
    binlog.repairs("it is repaired", "é", **ALL)


def test_the_children_of_a_deleted_parent_go_too(binlog):
    binlog.source.run(
        "CREATE TABLE t (id int PRIMARY KEY)",
        "CREATE TABLE c (id int PRIMARY KEY, t int, FOREIGN KEY (t) REFERENCES t (id) "
        "ON DELETE CASCADE ON UPDATE SET NULL)",
        "INSERT INTO t VALUES (1), (2), (3)",
        "INSERT INTO c VALUES (1, 1), (2, 2), (3, 3)",
    )
    binlog.load(**ALL)
    binlog.source.run("DELETE FROM t WHERE id = 1", "UPDATE t SET id = 9 WHERE id = 2")
    report = binlog.load(**ALL)
    binlog.check("t", "c")
    is_logged = binlog.source.query("SHOW VARIABLES LIKE 'innodb_native_foreign_keys'")
    methods = [each["method"] for each in report["tables"]]
    assert methods == ["log" if is_logged else "comparison", "log"]


@pytest.mark.sampled
@pytest.mark.parametrize(
    "definition",
    [
        "(id int, v int)",
        "(id int NOT NULL UNIQUE, v int)",
        "(id int PRIMARY KEY, v int, a int AS (v + 1), b int AS (v + 2) STORED)",
        "(id int PRIMARY KEY, v int, hidden int DEFAULT 3 INVISIBLE)",
        "(id int, v int, k int PRIMARY KEY AUTO_INCREMENT INVISIBLE)",
        "(id int PRIMARY KEY, v int, INDEX ((v + 1)))",
        "(id int PRIMARY KEY, v int, long_one text, UNIQUE (long_one))",
    ],
)
def test_each_kind_of_table_is_followed(binlog, definition):
    lacks_it = "INDEX ((" if binlog.source.is_mariadb else "UNIQUE (long_one)"
    binlog.source.run(
        f"CREATE TABLE t {'(id int, v int)' if lacks_it in definition else definition}"
    )
    binlog.source.run("INSERT INTO t (id, v) VALUES (1, 1)")
    binlog.follows()
    binlog.source.run("INSERT INTO t (id, v) VALUES (2, 2)")
    assert binlog.follows()["rows_read"] == 1
    binlog.source.run("UPDATE t SET v = 5")
    binlog.load()
    assert binlog.verify()["equal"]


@only_mysql
def test_the_key_that_mysql_makes_up_is_left_out(binlog):
    binlog.source.run("SET sql_generate_invisible_primary_key = ON", "CREATE TABLE t (v int)")
    binlog.follows()
    binlog.source.run("INSERT INTO t VALUES (1), (1)")
    binlog.follows()


@pytest.mark.parametrize(
    ("definition", "reason"),
    [
        ("(id int PRIMARY KEY, v text) ENGINE = MyISAM", "ENGINE = InnoDB"),
        ("(id char(1) CHARSET cp932 PRIMARY KEY, v int)", "one in Unicode"),
        ("(id int PRIMARY KEY, v enum('😀', '😁') CHARSET utf8mb4)", "has a label"),
    ],
)
def test_a_table_that_the_log_cannot_carry_is_compared(binlog, definition, reason):
    binlog.source.run(f"CREATE TABLE t {definition}")
    binlog.load()
    binlog.source.run("INSERT INTO t VALUES (1, 2)")
    report = binlog.load()
    assert report["method"] == "comparison" and reason in report["stderr"]
    binlog.check()


@only_mariadb
@pytest.mark.parametrize("ending", ["text) WITH SYSTEM VERSIONING", "text COMPRESSED)"])
def test_mariadbs_own_kinds_of_table_are_compared(binlog, ending):
    binlog.source.run(f"CREATE TABLE t (id int PRIMARY KEY, v {ending}", "INSERT t VALUES (1, 1)")
    binlog.load()
    binlog.source.run("UPDATE t SET v = 2")
    assert binlog.load()["method"] == "comparison"
    binlog.check()


@only_mysql
def test_a_tagged_transaction_arrives(copied):
    if copied.source.value("SELECT VERSION()") < "8.3":
        pytest.skip("tags came with MySQL 8.3")
    copied.source.run("SET gtid_next = 'AUTOMATIC:nightly'", "UPDATE t SET v = 0")
    assert counts(copied.follows()) == (0, 3, 0)
    tagged = copied.source.value("SELECT CONCAT(@@server_uuid, ':nightly:1-1')")
    assert tagged in copied.dest.value("SELECT s::text FROM _floodmark_state s")


@pytest.mark.long
@measures_memory
def test_a_huge_transaction_takes_bounded_memory(copied, compress):
    digits = "(SELECT 0 AS d" + "".join(f" UNION SELECT {d}" for d in range(1, 10)) + ")"
    rows = f"{digits} a, {digits} b, {digits} c, {digits} d"
    key = "10 + a.d * 1000 + b.d * 100 + c.d * 10 + d.d"
    copied.source.run(compress, f"INSERT INTO t SELECT {key}, 0, REPEAT('x', 20000) FROM {rows}")
    process = copied.start()
    assert peak_kilobytes(process) < 150_000
    assert counts(report_of(finish(process))) == (10_000, 0, 0)
