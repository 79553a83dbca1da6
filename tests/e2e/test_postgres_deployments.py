"""Standbys, replicas, TLS, locales and server settings; and servers that fall silent."""

import socket
import time

import pytest

import postgres_servers
from command import Pipe, counts
from engines import Postgres
from relays import Proxy

TABLE = "CREATE TABLE t (id serial PRIMARY KEY, v text)"
BY_ID = {"strategy": "append", "cursor": "id"}
on_the_cluster = pytest.mark.xdist_group("postgres cluster")


@pytest.fixture(scope="module")
def cluster():
    with postgres_servers.primary_and_standby() as servers:
        yield servers


@pytest.fixture
def primary(cluster):
    return Postgres(server=cluster.primary)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def add(value):
    return f"INSERT INTO t (v) VALUES ('{value}')"


def assert_late_commit_needs_lookback(primary, both, reason, catch_up):
    with primary.session(autocommit=False) as slow:
        slow.execute(add("late"))
        primary.run(add("a"))
        catch_up()
        line = both.refuses(**BY_ID)
        assert reason in line and "--lookback 0" in line
        assert counts(both.load(**BY_ID, lookback=10)) == (1, 0, 0)
    catch_up()
    assert both.load(**BY_ID, lookback=0)["rows_read"] == 1
    both.load(**BY_ID, lookback=10)
    assert both.dest.rows("t") == [(1, "late"), (2, "a")]


@on_the_cluster
def test_a_standby_needs_a_lookback_for_a_cursor_and_nothing_for_cdc(cluster, primary, database):
    primary.run(TABLE)
    both = Pipe(primary, database("sqlite"))
    standby = Postgres.connect(cluster.standby + "/postgres", True)

    def catch_up():
        primary.run("SELECT pg_logical_emit_message(true, '', '')")
        sent = primary.value("SELECT pg_current_wal_lsn()")
        wait_until(
            lambda: standby.execute(f"SELECT pg_last_wal_replay_lsn() >= '{sent}'").fetchone()[0]
        )

    with standby:
        both.source = type("Standby", (), {"uri": f"{cluster.standby}/{primary.name}"})
        assert_late_commit_needs_lookback(primary, both, "is a standby", catch_up)
    assert both.load(source_table="*", dest_table="cdc_*", strategy="cdc")["stderr"] == ""
    assert both.dest.rows("cdc_t") == primary.rows("t")


@on_the_cluster
@pytest.mark.parametrize("table", ["t", "query:SELECT * FROM shown"])
def test_a_logical_replica_needs_a_lookback(cluster, primary, database, table):
    replica = Postgres(server=cluster.primary)
    slot = primary.name
    primary.run(
        TABLE,
        "CREATE PUBLICATION everything FOR ALL TABLES",
        f"SELECT pg_create_logical_replication_slot('{slot}', 'pgoutput')",
    )
    replica.run(
        TABLE,
        "CREATE VIEW shown AS TABLE t",
        f"CREATE SUBSCRIPTION {slot} CONNECTION '{primary.uri}' PUBLICATION everything "
        "WITH (create_slot = false, copy_data = false)",
    )
    both = Pipe(replica, database("sqlite"))
    both.arguments = lambda **options: Pipe.arguments(both, **options, source_table=table)
    assert_late_commit_needs_lookback(
        primary,
        both,
        "t is a logical replica",
        lambda: wait_until(lambda: replica.rows("t") == primary.rows("t")),
    )


@pytest.mark.parametrize(
    ("statement", "table", "reason"),
    [
        ("ALTER SEQUENCE t_id_seq CACHE 20", "t", "CACHE above 1"),
        ("ALTER SEQUENCE t_id_seq CACHE 20; CREATE VIEW u AS TABLE t", "u", "CACHE above 1"),
        ("CREATE TABLE u (id int GENERATED ALWAYS AS IDENTITY (CACHE 5))", "u", "CACHE above 1"),
        (
            "CREATE TABLE s (n serial); ALTER SEQUENCE s_n_seq CACHE 2; "
            "CREATE VIEW u (id) AS TABLE s",
            "u",
            "CACHE",
        ),
        ("CREATE MATERIALIZED VIEW u AS TABLE t", "u", "u is a materialized view"),
    ],
)
def test_a_cursor_whose_late_commits_cannot_be_seen_needs_a_lookback(
    pipe, statement, table, reason
):
    both = pipe("postgres", "sqlite")
    both.source.run(TABLE, add("a"), statement, "CREATE TABLE plain (id serial)")
    assert reason in both.refuses(**BY_ID, source_table=table)
    assert both.load(**BY_ID, source_table=table, lookback=0)["stderr"] == ""
    assert both.load(**BY_ID, source_table="plain", dest_table="plain")["stderr"] == ""


@on_the_cluster
def test_a_role_with_few_rights_loads_over_verified_tls(cluster, primary):
    dest = Postgres(server=cluster.primary)
    primary.run(TABLE, add("a"))
    reader = primary.reader_uri("t")
    role = reader.split("/")[2].split(":")[0]
    dest.run(f"GRANT CREATE ON DATABASE {dest.name} TO {role}")
    verified = f"?sslmode=verify-full&sslrootcert={cluster.certificate}"
    ends = {
        "source_uri": reader + verified,
        "dest_uri": reader.replace(primary.name, dest.name) + verified,
    }
    both = Pipe(primary, dest)
    for strategy in ["merge", "cdc"]:
        assert both.load(**ends, dest_table="raw.t", strategy=strategy)["stderr"] == ""
    assert dest.rows("raw.t") == [(1, "a")]
    assert "no encryption" in both.fails(source_uri=reader + "?sslmode=disable")


@pytest.fixture
def yen(primary):
    primary.run(f"ALTER DATABASE {primary.name} SET lc_monetary = 'yen'")
    primary.run(
        "CREATE TABLE t (id int PRIMARY KEY, price money)", "INSERT INTO t VALUES (1, 1500)"
    )
    return primary


@on_the_cluster
@pytest.mark.parametrize("engine", ["duckdb", "sqlite", "postgres", "adbc"])
def test_money_arrives_as_its_amount(yen, database, engine):
    both = Pipe(yen, database(engine))
    both.load(strategy="merge", cursor="price")
    assert both.dest.value("SELECT sum(price) FROM t") == 1500 and both.verify()["equal"]


@on_the_cluster
@pytest.mark.parametrize("engine", ["postgres", "adbc"])
def test_money_keeps_its_amount_between_currencies(yen, database, engine):
    dollars = database(engine)
    dollars.run("CREATE TABLE t (id int PRIMARY KEY, price money)")
    Pipe(yen, dollars).load(strategy="merge")
    assert dollars.value("SELECT price::text FROM t") == "$1,500.00"
    dollars.run("INSERT INTO t VALUES (2, 7)")
    Pipe(dollars, yen).load(strategy="merge")
    assert yen.rows("t", "price::numeric") == [(7,), (1500,)]
    dollars.run("INSERT INTO t VALUES (3, 0.5)")
    assert "the row with id=3" in Pipe(dollars, yen).fails(strategy="merge")


def test_money_is_not_mixed_with_amounts_that_are_held_as_text(pipe):
    both = pipe("postgres", "duckdb")
    both.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, price money)", "INSERT INTO t VALUES (1, 15)"
    )
    both.dest.run("CREATE TABLE t AS SELECT 0 AS id, '$15.00' AS price")
    assert "--full-refresh" in both.refuses(strategy="merge")
    both.load(strategy="merge", full_refresh=True)
    assert counts(both.load(strategy="merge")) == (0, 0, 0)


def test_no_setting_of_the_server_changes_a_mark_or_a_filter(pipe):
    both = pipe("postgres", "postgres")
    both.source.run("CREATE TABLE t (v text)")
    for end in (both.source, both.dest):
        end.run(
            f"ALTER DATABASE {end.name} SET standard_conforming_strings = off",
            f"ALTER DATABASE {end.name} SET default_transaction_isolation = serializable",
        )
    for value in ["a\\n", "b\\"]:
        both.source.insert("t", (value,))
        assert counts(both.load(strategy="append", cursor="v", where="v <> 'x\\'")) == (1, 0, 0)
    assert both.mark() == "b\\" and both.dest.rows("t") == both.source.rows("t")


def test_a_read_that_stalls_in_mid_copy_is_retried_once(pipe):
    both = pipe("postgres", "sqlite")
    both.source.run(TABLE, "INSERT INTO t (v) SELECT 'a' FROM generate_series(1, 1000)")
    with Proxy(both.source, b"COPY (", lambda: "stall", times=3) as proxy:
        assert "--stall-timeout" in both.fails(source_uri=proxy.uri, stall_timeout="200ms")
        assert proxy.fired == 2
        assert counts(both.load(source_uri=proxy.uri, stall_timeout="200ms")) == (1000, 0, 0)


def test_a_server_that_accepts_and_says_nothing_is_not_waited_for(light):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"postgresql://127.0.0.1:{silent.getsockname()[1]}/x?connect_timeout=2"
        assert "timeout expired" in light.fails(source_uri=uri)


def test_a_long_statement_is_not_cut_off(pipe):
    both = pipe("postgres", "sqlite")
    slow = "query:SELECT 1 AS id FROM pg_sleep(2)"
    report = both.load(
        source_table=slow, stall_timeout="200ms", source_uri=both.source.reader_uri()
    )
    assert report["stderr"] == "" and both.dest.rows("t") == [(1,)]


def test_a_retry_ends_its_own_half_open_session(pipe):
    both = pipe("sqlite", "postgres")
    both.source.run("CREATE TABLE t (id INTEGER PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    with Proxy(both.dest, b"COMMIT\0", lambda: "half open") as proxy:
        report = both.load(**BY_ID, dest_uri=proxy.uri, lock_timeout="5s")
    assert "another run" not in report["stderr"] and both.dest.rows("t") == [(1,)]
