"""The servers behind a binlog: their settings, rights, restarts, failovers and load."""

import concurrent.futures
import contextlib
import itertools
import shutil
import subprocess
import threading

import pytest

import torture_other_logs
from binlogs import FLAVOURS, Binlogged, binlog_pipe, binlog_server
from command import counts, error_of, finish, floodmark, report_of
from logs import ALL, Capture, eventually
from mysql_servers import global_settings, owner_uri
from test_binlog_traps import ROWS, TABLE, copied  # noqa: F401

CHANGE = "UPDATE t SET v = v + 1"


@pytest.fixture(params=FLAVOURS)
def own_server(request):
    """Starts servers that the test may harm."""
    with contextlib.ExitStack() as running:
        yield lambda *options: running.enter_context(binlog_server(request.param, *options))


def status(pipe, *more):
    return report_of(pipe.capture("status", *more))["slots"][0]


@pytest.mark.parametrize(
    ("name", "value"), [("binlog_format", "MIXED"), ("binlog_row_image", "MINIMAL")]
)
def test_a_wrong_setting_is_refused_with_the_statement_that_sets_it(binlog, name, value):
    binlog.source.run(TABLE)
    with global_settings(binlog.source, **{name: value}):
        line = binlog.refuses()
        assert f"{name} is {value}" in line
        binlog.source.run(
            line.split("Run: ")[1].split(";")[0].rstrip(".").replace("PERSIST", "GLOBAL")
        )
        binlog.follows()


@pytest.mark.parametrize("granted", [[], ["REPLICATION CLIENT"], ["REPLICATION SLAVE"]])
def test_a_missing_right_is_refused_with_the_grant_that_gives_it(binlog, granted):
    binlog.source.run(TABLE)
    uri = owner_uri(binlog.source, *granted).replace("mysql:", "mysql+pymysql+cdc:")
    binlog.source.run(binlog.refuses(source_uri=uri).split("Run: ")[1].rstrip("."))
    binlog.follows(source_uri=uri)


@pytest.mark.parametrize("flavour", FLAVOURS)
@pytest.mark.xdist_group("mysql")
def test_a_server_with_no_log_is_refused(pipe, flavour):
    both = pipe(flavour, "sqlite")
    both.source.run(TABLE)
    assert "log_bin is OFF" in both.refuses(source_uri=both.source.uri.replace("://", "+cdc://"))


def test_ingestrs_options_are_taken(binlog):
    binlog.source.run(TABLE, ROWS)
    options = "?server_id=77&dest_schema=raw&flavor=mysql&xa_buffer_limit=5&mode=batch&state_id=a"
    binlog.load(source_uri=binlog.source.log_uri + options, source_table=None, dest_table=None)
    assert binlog.dest.rows("raw.t") == binlog.source.rows("t")
    assert "server_id takes" in binlog.refuses(source_uri=binlog.source.log_uri + "?server_id=x")


def test_no_lock_is_taken_and_an_open_transaction_is_not_waited_for(binlog):
    binlog.source.run(TABLE, ROWS)
    with binlog.source.session() as writer:
        writer.execute("BEGIN")
        writer.execute(CHANGE)
        binlog.follows(lock_timeout="2s")
        writer.execute("COMMIT")
    assert counts(binlog.follows()) == (0, 3, 0)


def test_status_shows_the_position_and_the_lag(copied):  # noqa: F811
    assert status(copied)["retained_bytes"] > 0
    position = copied.follows()["position"]
    copied.source.run(CHANGE)
    shown = status(copied, "--dest-uri", copied.dest.uri)
    assert (shown["position"], shown["tables"]) == (position, [f"{copied.source.name}.t"])
    assert 36_000 < shown["lag_bytes"] < 38_000 and not shown["lost"]
    assert "nothing to drop" in error_of(copied.capture("drop"), 2)


def test_discover_says_which_tables_the_log_carries(binlog):
    binlog.source.run(TABLE, "CREATE TABLE u (id int PRIMARY KEY) ENGINE = MyISAM")
    found = report_of(floodmark("discover", "--json", "--source-uri", binlog.source.log_uri))
    assert [table["method"] for table in found["tables"]] == ["log", "comparison"]


def test_a_purged_log_is_repaired_and_stops_append(copied):  # noqa: F811
    appended = {"strategy": "append", "dest_table": "changes"}
    copied.load(**appended)
    copied.source.run(CHANGE)
    copied.source.server.purge()
    assert status(copied, "--dest-uri", copied.dest.uri)["lost"]
    copied.repairs("discarded the log")
    assert "append must not skip" in copied.fails(**appended)


def test_a_table_that_a_run_leaves_out_catches_up_later(binlog):
    binlog.source.run(TABLE, ROWS, "CREATE TABLE u LIKE t")
    binlog.follows("t", "u", **ALL)
    binlog.source.run("INSERT INTO u SELECT * FROM t", "ALTER TABLE t ADD c int", CHANGE)
    binlog.follows()
    binlog.source.run("FLUSH BINARY LOGS", "UPDATE t SET c = 1")
    assert [each["rows_read"] for each in binlog.follows("t", "u", **ALL)["tables"]] == [3, 3]


def test_a_table_that_is_restored_with_logging_off_is_repaired(copied):  # noqa: F811
    eventually(
        lambda: copied.source.value(
            "SELECT NOW() > MAX(create_time) FROM information_schema.tables "
            "WHERE table_schema = DATABASE()"
        )
    )
    copied.source.run("SET sql_log_bin = 0", "DROP TABLE t", TABLE, "INSERT t VALUES (9, 9, '')")
    copied.repairs("no trace in the log")


def test_a_restart_loses_nothing_and_a_restore_is_repaired(own_server, database):
    server = own_server("--innodb-flush-log-at-trx-commit=1", "--binlog-checksum=NONE")
    pipe = binlog_pipe(server, database("postgres"), TABLE, ROWS)
    with pipe.stream() as stream:
        pipe.source.run(CHANGE)
        eventually(pipe.is_caught_up)
        server.crash()
        shutil.copytree(server.folder / "data", server.folder / "backup")
        server.start()
        pipe.source.run(CHANGE)
        eventually(pipe.is_caught_up)
    assert stream.report["repairs"] == 0

    # The restored server writes a longer file of the same name.
    server.crash()
    shutil.rmtree(server.folder / "data")
    (server.folder / "backup").rename(server.folder / "data")
    server.start()
    pipe.source.run(CHANGE.replace("+", "-"), CHANGE.replace("+", "-"))
    pipe.repairs("has gone back")


def test_a_failover_goes_on_by_gtids_or_repairs_what_the_replica_lacked(own_server, database):
    first, second, third = own_server(), own_server(), own_server()
    second.follow(first)
    third.follow(first)
    pipe = binlog_pipe(first, database("postgres"), TABLE, ROWS)
    appended = {"strategy": "append", "dest_table": "changes"}
    pipe.load(**appended)
    third.catch_up_with(first)
    third.promote()
    pipe.source.run(CHANGE)
    pipe.follows()
    second.catch_up_with(first)
    second.root.run("FLUSH BINARY LOGS")
    pipe.source.run("ALTER TABLE t ADD c int", CHANGE)
    second.catch_up_with(first)
    first.crash()
    second.promote()
    pipe.source.move_to(second)
    pipe.source.run(CHANGE)
    assert pipe.follows()["rows_read"] == 6
    assert pipe.load(flush_records=1, **appended)["rows_read"] == 9
    assert pipe.follows()["rows_read"] == 0

    pipe.source.move_to(third)
    pipe.source.run(CHANGE.replace("+", "-"))
    pipe.repairs("has gone back")


def test_another_server_with_a_file_of_the_same_name_is_repaired(own_server, database):
    first = own_server()
    without_gtids = [] if first.is_mariadb else ["--gtid-mode=OFF"]
    second = own_server(*without_gtids)
    pipe = binlog_pipe(first, database("postgres"), TABLE, ROWS)
    first.crash()
    second.crash()
    second.port = first.port
    second.start()
    second.root.run(f"CREATE DATABASE {pipe.source.name}")
    pipe.source.run(TABLE, ROWS, CHANGE)
    pipe.repairs("another server")
    pipe.source.run(CHANGE)
    assert counts(pipe.follows()) == (0, 3, 0)


def test_a_replica_that_does_not_log_what_it_applies_is_refused(binlog):
    binlog.source.run(TABLE)
    primary = binlog.source.server
    with binlog_server(primary.scheme, "--log-slave-updates=OFF") as replica:
        replica.root.run(f"CREATE DATABASE {binlog.source.name}")
        with binlog_server(primary.scheme) as idle:
            replica.follow(idle)
            uri = binlog.source.log_uri.replace(primary.address, replica.address)
            eventually(lambda: "does not log what it applies" in binlog.run(source_uri=uri).stderr)


@contextlib.contextmanager
def paying(source, writers=6):
    """Each transaction moves one unit between accounts, and notes that in a table with no key."""
    stop, failures = threading.Event(), []

    def pay(writer):
        try:
            with source.session() as session:
                for turn in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
                    session.execute("BEGIN")
                    session.execute(f"UPDATE t SET v = v + 1 WHERE id = 'é{writer}'")
                    session.execute(f"INSERT INTO notes VALUES ({writer}, {turn})")
                    session.execute("COMMIT")
        except Exception as error:
            failures.append(error)

    source.run(
        "CREATE TABLE t (id varchar(9) CHARSET latin1 PRIMARY KEY, v int)",
        "CREATE TABLE notes (writer int, turn int)",
        *(f"INSERT INTO t VALUES ('é{writer}', 0)" for writer in range(writers)),
    )
    threads = [threading.Thread(target=pay, args=(writer,)) for writer in range(writers)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert not failures


@pytest.mark.sampled(count=1)
@pytest.mark.parametrize("options", ["mariadb", "mysql", "mysql --gtid-mode=OFF"])
def test_a_copy_of_a_busy_server_has_exactly_the_transactions_below_its_position(database, options):
    """The delay keeps transactions in the log that are not yet visible, at almost every moment."""
    delay = [] if options == "mariadb" else ["--binlog-group-commit-sync-delay=5000"]
    with binlog_server(*options.split(), *delay) as server:
        source = Binlogged(server)
        pipes = [Capture(source, database("sqlite")) for _ in range(12)]
        with paying(source):
            for pipe in pipes:
                pipe.load(strategy="append", **ALL)
        total = source.value("SELECT count(*) FROM notes")
        for pipe in pipes:
            pipe.load(strategy="append", **ALL)
            copied_sum = "SELECT sum(v) FROM t WHERE _cdc_operation = 'snapshot'"
            updates = "SELECT count(*) FROM t WHERE _cdc_operation = 'update'"
            assert pipe.dest.value(copied_sum) + pipe.dest.value(updates) == total
            assert pipe.dest.rows("notes", "writer, turn") == source.rows("notes")


def test_a_table_that_is_being_altered_is_not_taken_for_missing(binlog):
    binlog.source.run(TABLE, ROWS, "CREATE TABLE u LIKE t")
    binlog.load(**ALL)
    with binlog.source.session() as reader, concurrent.futures.ThreadPoolExecutor() as threads:
        # A rename locks its tables in order, so it holds t while it waits for the reader of u.
        binlog.source.run(CHANGE)
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM u")
        renamed = threads.submit(binlog.source.run, "RENAME TABLE t TO w, u TO x, w TO t, x TO u")
        eventually(lambda: "metadata lock" in str(binlog.source.query("SHOW PROCESSLIST")))
        process = binlog.start(
            source_uri=binlog.source.uri, strategy="cdc", source_table="*", dest_table="plain_*"
        )
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.7)
        reader.execute("COMMIT")
        renamed.result()
    assert len(report_of(finish(process))["tables"]) == 2
    assert binlog.dest.rows("plain_t") == binlog.source.rows("t")


def test_a_table_that_is_rebuilt_during_the_copy_is_copied_under_a_new_snapshot(binlog):
    binlog.source.run(TABLE, ROWS, "CREATE TABLE a (_id int PRIMARY KEY)", "INSERT a VALUES (1)")
    with binlog.held_in_table_a(strategy="cdc", **ALL):
        binlog.source.run("TRUNCATE t", "INSERT t VALUES (9, 9, '')")
    binlog.follows("a", "t", **ALL)


def test_a_stream_follows_alterations_and_new_tables(copied):  # noqa: F811
    uri = copied.source.log_uri + "?discover_interval=200ms"
    with copied.stream(source_uri=uri, **ALL) as stream:
        for statement in ["ALTER TABLE t ADD c int", "UPDATE t SET c = 1", "CREATE TABLE u LIKE t"]:
            copied.source.run(statement, CHANGE)
            eventually(copied.is_caught_up)
        copied.source.run("INSERT INTO u SELECT * FROM t")
        eventually(lambda: copied.is_caught_up("t", "u"))
    assert [table["repairs"] for table in stream.report["tables"]] == [0, 0]


@pytest.mark.long
@pytest.mark.parametrize("flavour", FLAVOURS)
def test_a_short_torture_of_the_binlog(flavour):
    tally = torture_other_logs.run(flavour, kills=6, seed=1, upheavals=["alteration"])
    assert tally.looks > 0 and tally.transactions > 0
