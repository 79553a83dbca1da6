"""MySQL and MariaDB with unusual settings, at their limits, as replicas, and on a bad network."""

import datetime
import socket
import threading
import time

import pytest

from command import Pipe, counts, floodmark, report_of
from database_servers import mariadb
from mysql_servers import global_settings, owner_uri
from relays import StallingRelay
from servers import SECRET
from stores import Mysql

KEYED = "CREATE TABLE t (id int PRIMARY KEY, v text)"
PLAIN = "?ssl_mode=disabled"  # So that a relay can see the statements.

AWKWARD_SETTINGS = {
    "explicit_defaults_for_timestamp": 0,
    "sql_mode": "ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH,NO_ZERO_DATE",
    "init_connect": "SET NAMES latin1, autocommit = 0, time_zone = '-08:00'",
    "character_set_server": "latin1",
    "sql_select_limit": 1,
    "sql_auto_is_null": 1,
    "sql_safe_updates": 1,
    "sql_buffer_result": 1,
    "max_join_size": 1,
    "completion_type": "RELEASE",
    "sql_generate_invisible_primary_key": 1,
    "default_storage_engine": "MyISAM",
    "default_tmp_storage_engine": "MEMORY",
    "innodb_default_row_format": "compact",
    "transaction_isolation": "READ-UNCOMMITTED",
    "tx_isolation": "READ-UNCOMMITTED",
    "max_allowed_packet": 32768,
    "max_sort_length": 64,
    "group_concat_max_len": 4,
    "unique_checks": 0,
}


@pytest.fixture(params=["mysql", "mariadb"])
def flavour(request):
    return request.param


@pytest.fixture(scope="module")
def primary():
    options = ["--log-bin=log", "--server-id=77", "--binlog-format=STATEMENT"]
    with mariadb(*options, "--lower-case-table-names=1") as server:
        yield server


def columns(count, kind):
    return ", ".join(f"c{i} {kind}" for i in range(count))


def test_a_null_timestamp_stays_null(pipe, flavour):
    both = pipe(flavour, flavour)
    both.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, a timestamp NULL, b timestamp(3) NULL)",
        "INSERT INTO t VALUES (1, NULL, NULL)",
    )
    with global_settings(both.dest, explicit_defaults_for_timestamp=0):
        both.load(strategy="merge", dest_uri=owner_uri(both.dest))
    assert both.dest.rows("t") == [(1, None, None)]


def test_no_server_setting_changes_a_value_or_a_name(pipe, flavour):
    both = pipe(flavour, flavour)
    both.source.run(
        "CREATE TABLE t (k varchar(700), n int, `größe` text, c char(3), at timestamp NULL, "
        "my_row_id int) CHARACTER SET utf8mb4"
    )
    at = datetime.datetime(2025, 3, 1, 10)
    # The keys differ only at their ends, and each comes twice.
    rows = [("k" * 600 + str(n % 20), n, "名\\'🙂" * 100, "a", at, None) for n in range(40)]
    both.source.insert("t", *rows)
    uris = {"source_uri": owner_uri(both.source, "PROCESS"), "dest_uri": owner_uri(both.dest)}
    with global_settings(both.dest, **AWKWARD_SETTINGS):
        for _ in range(2):
            both.load(strategy="merge", key="k", cursor="n", **uris)
            history = both.load(
                strategy="scd2", dest_table="h", sql_exclude_columns="my_row_id", **uris
            )
            both.load(strategy="replace", dest_table="copy", **uris)
        both.verify(dest_table="copy", **uris)
    assert counts(history) == (0, 0, 0)
    assert both.dest.columns("t") == both.source.columns("t")
    assert both.dest.rows("t") == both.source.rows("t WHERE n >= 20")
    assert both.dest.rows("copy") == both.source.rows("t")


def test_a_servers_time_limit_cuts_no_read_short(pipe, flavour):
    both = pipe(flavour, "sqlite")
    with global_settings(both.source, max_execution_time=500, max_statement_time=0.5):
        both.load(source_table="query:SELECT SLEEP(1) AS interrupted")
    assert both.dest.rows("t") == [(0,)]


def test_lowered_table_names_and_a_statement_log_lose_no_mark(database, primary):
    both = Pipe(database("sqlite"), Mysql(primary))
    both.source.run("CREATE TABLE t (id INTEGER)")
    for row in (1, 2):
        both.source.insert("t", (row,))
        assert counts(both.load(dest_table="Orders", strategy="append", cursor="id")) == (1, 0, 0)
    assert both.dest.rows("_floodmark_state", "table_name") == [("orders",)]


@pytest.mark.parametrize(
    ("engine", "options"),
    [
        ("mysql", {"strategy": "replace"}),
        ("mysql", {"strategy": "append", "cursor": "id"}),
        ("mysql", {"strategy": "merge", "key": "id", "cursor": "id"}),
        ("mysql", {"strategy": "upsert", "key": "id"}),
        ("mysql", {"strategy": "delete+insert", "cursor": "id"}),
        ("mysql", {"strategy": "cdc", "key": "id"}),
        ("mysql", {"strategy": "scd2", "key": "id"}),
        ("mysql", {"strategy": "scd2"}),
        ("mariadb", {"strategy": "append", "cursor": "id"}),
    ],
    ids=lambda value: "-".join(value.values()) if isinstance(value, dict) else value,
)
def test_a_server_that_requires_primary_keys_is_loaded(pipe, engine, options):
    both = pipe("sqlite", engine)
    both.source.run("CREATE TABLE t (id INTEGER, v TEXT)")
    uri = owner_uri(both.dest)
    with global_settings(both.dest, sql_require_primary_key=1, innodb_force_primary_key=1):
        for row in [(1, "a"), (2, "b")]:
            both.source.insert("t", row)
            report = both.load(dest_uri=uri, **options)
    assert (report["schema_changes"], report["stderr"]) == ([], "")
    assert both.dest.rows("t", "id, v") == [(1, "a"), (2, "b")]
    assert [name for name in both.dest.columns("t") if "valid" not in name] == ["id", "v"]


def test_a_keyless_table_from_before_keys_were_required_keeps_its_columns(pipe):
    both = pipe("sqlite", "mysql")
    both.source.run("CREATE TABLE t (id INTEGER)", "INSERT INTO t VALUES (1)")
    both.dest.run("CREATE TABLE t (id bigint)")
    options = {"strategy": "append", "cursor": "id"}
    with global_settings(both.dest, sql_require_primary_key=1):
        assert "Give the table a primary key" in both.fails(
            dest_uri=owner_uri(both.dest), **options
        )
        both.load(**options)
    assert (both.dest.rows("t"), both.dest.types("t")) == ([(1,)], {"id": "bigint"})


@pytest.mark.parametrize(
    ("count", "kind"), [(70, "varchar(255)"), (60, "varchar(50)"), (220, "text")]
)
def test_a_wide_table_is_loaded_and_grows(pipe, flavour, count, kind):
    both = pipe("postgres", flavour)
    both.source.run(f"CREATE TABLE t (k varchar(50) PRIMARY KEY, {columns(count, kind)})")
    both.source.insert("t", ("a", *["🙂" * 50] * count))
    both.load(strategy="merge")
    both.source.run("ALTER TABLE t ADD more varchar(255)", "UPDATE t SET c1 = 'x', more = 'y'")
    assert counts(both.load(strategy="merge")) == (0, 1, 0)
    assert both.dest.rows("t") == both.source.rows("t")


def test_a_limit_of_the_server_is_named_and_not_retried(pipe):
    both = pipe("sqlite", "mysql")
    both.source.run(
        f"CREATE TABLE many ({columns(1020, 'INTEGER')})",
        f"CREATE TABLE wide ({columns(220, 'TEXT')})",
        "CREATE TABLE big (id INTEGER PRIMARY KEY, v TEXT)",
        "INSERT INTO big VALUES (7, printf('%.40000c', 'x'))",
    )
    uri = owner_uri(both.dest)
    limits = {
        "many": "1,017 columns",
        "wide": "SESSION_VARIABLES_ADMIN",
        "big": "max_allowed_packet of 32768 bytes",
    }
    with global_settings(both.dest, max_allowed_packet=32768):
        for table, limit in limits.items():
            result = floodmark(*both.arguments(source_table=table, dest_uri=uri))
            assert result.returncode == 1 and limit in result.stderr
            assert "Retry" not in result.stderr
    assert ("t",) not in both.dest.tables()


def test_an_old_destination_is_told_the_least_version(database):
    with mariadb("--version=5.7.44-log") as old:
        both = Pipe(database("sqlite"), Mysql(old))
        both.source.run(KEYED)
        assert "is MySQL 5.7.44, and a destination must be MySQL 8.0.17 or later" in both.refuses()


def test_a_replica_that_is_not_read_only_needs_a_lookback(pipe, primary):
    both = pipe("mariadb", "sqlite")
    replica = both.source
    replica.run(KEYED, "INSERT INTO t VALUES (1, 'a')")
    options = {"strategy": "merge", "cursor": "id", "source_uri": owner_uri(replica, "PROCESS")}
    log, position = Mysql(primary).query("SHOW MASTER STATUS")[0][:2]
    try:
        replica.run(
            f"CHANGE MASTER TO master_host = '127.0.0.1', master_port = {primary.port}, "
            f"master_user = 'tester', master_password = '{SECRET}', "
            f"master_log_file = '{log}', master_log_pos = {position}",
            "START SLAVE",
        )
        assert "is a replica" in both.refuses(**options)
        replica.run("STOP SLAVE")
        assert "is a replica" in both.refuses(**options | {"source_uri": replica.uri})
        assert counts(both.load(lookback=0, **options)) == (1, 0, 0)
    finally:
        replica.run("STOP SLAVE", "RESET SLAVE ALL")


def test_a_statement_that_waited_for_a_table_lock_arrives(pipe, flavour):
    both = pipe(flavour, "sqlite")
    source = both.source
    source.run(
        "CREATE TABLE t (id int PRIMARY KEY, at datetime(6))",
        "CREATE TABLE locked AS SELECT 2 AS id",
        "INSERT INTO t VALUES (1, NOW(6))",
    )
    options = {"strategy": "merge", "cursor": "at"}
    both.load(**options)
    late = threading.Thread(target=source.run, args=["INSERT INTO t SELECT id, NOW(6) FROM locked"])
    with source.session() as holder:
        holder.execute("LOCK TABLES locked WRITE")
        late.start()
        while not source.rows("information_schema.processlist WHERE state LIKE '%lock'", "id"):
            time.sleep(0.02)
        source.run("INSERT INTO t VALUES (3, NOW(6))")
        both.load(**options)
    late.join()
    both.load(**options)
    assert both.dest.rows("t", "id") == [(1,), (2,), (3,)]


def test_the_mark_follows_the_servers_clock(pipe, flavour):
    both = pipe(flavour, "sqlite")
    both.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, at timestamp NULL)",
        "INSERT INTO t VALUES (1, '2001-01-01'), (2, '2010-01-01')",
    )
    options = {"strategy": "merge", "cursor": "at", "source_uri": owner_uri(both.source, "PROCESS")}
    with global_settings(both.source, init_connect="SET timestamp = 1000000000"):  # In 2001.
        both.load(**options)
        both.source.run("INSERT INTO t VALUES (3, '2001-10-01')")
        both.load(**options)
    assert both.dest.rows("t", "id") == [(1,), (2,), (3,)]


def test_discover_keeps_to_the_database_of_the_uri(database, tmp_path):
    shop, other, dest = database("mysql"), database("mysql"), database("sqlite")
    other.run("CREATE TABLE salaries (id int)")
    shop.run(
        KEYED,
        "INSERT INTO t VALUES (1, 'a')",
        "SET sql_generate_invisible_primary_key = 1",
        "CREATE TABLE keyless (v vector(1))",
        "INSERT INTO keyless VALUES (TO_VECTOR('[1.5]'))",
    )

    def found(*flags):
        report = report_of(floodmark("discover", "--source-uri", shop.uri, "--json", *flags))
        return [table["table"] for table in report["tables"]]

    assert found() == [f"{shop.name}.keyless", f"{shop.name}.t"]
    assert found("--source-table", f"{other.name}.*") == [f"{other.name}.salaries"]
    ends = ["--source-uri", shop.uri, "--dest-uri", dest.uri]
    assert floodmark("discover", *ends, "--yaml", tmp_path / "shop.yaml").returncode == 0
    for _ in range(2):
        report_of(floodmark("run", tmp_path / "shop.yaml", *ends, "--json"))
    assert dest.rows(f"{shop.name}_t") == [(1, "a")]
    assert dest.rows(f"{shop.name}_keyless", "v") == [("[1.5]",)]
    assert len(dest.tables()) == 3  # With the state.


def test_a_server_that_accepts_and_says_nothing_is_given_up(light):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"mysql://me@127.0.0.1:{silent.getsockname()[1]}/d"
        assert "--stall-timeout" in light.fails(source_uri=uri, stall_timeout="1s")


def test_a_stall_in_mid_result_is_retried(pipe, flavour):
    both = pipe(flavour, "sqlite")
    both.source.run(
        KEYED.replace("text", "longtext"),
        # More than the sockets hold, so that the server waits to send.
        "INSERT INTO t VALUES " + ", ".join(f"({i}, REPEAT('x', 1000000))" for i in range(16)),
    )
    execute = b"\x0a\0\0\0\x17"
    with StallingRelay(both.source.uri + PLAIN, execute, reply_bytes=2_500_000) as relay:
        report = both.load(source_uri=relay.uri, stall_timeout="1s")
    assert "--stall-timeout" in report["stderr"]
    assert both.dest.query("SELECT count(*), sum(length(v)) FROM t") == [(16, 16_000_000)]


def test_a_long_statement_is_not_cut_off(pipe, flavour):
    both = pipe(flavour, "sqlite")
    report = both.load(source_table="query:SELECT SLEEP(2) AS slept", stall_timeout="1s")
    assert (both.dest.rows("t"), report["stderr"]) == ([(0,)], "")


@pytest.mark.parametrize("hangs_up", [True, False], ids=["reset", "silent"])
def test_a_retry_ends_its_own_half_open_session(pipe, flavour, hangs_up):
    both = pipe("sqlite", flavour)
    both.source.run(KEYED, "INSERT INTO t VALUES (1, 'new')")
    both.dest.run(KEYED, "INSERT INTO t VALUES (1, 'old')")
    with StallingRelay(both.dest.uri + PLAIN, b"\x03UPDATE", hangs_up=hangs_up) as relay:
        report = both.load(
            dest_uri=relay.uri, strategy="merge", stall_timeout="1s", lock_timeout="3s"
        )
    assert relay.fired == 1 and "another run" not in report["stderr"]
    assert both.dest.rows("t") == [(1, "new")]
