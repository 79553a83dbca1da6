"""What only MySQL and MariaDB can get wrong."""

import contextlib
import datetime
import json
import socket
import struct
import threading
from decimal import Decimal

import pytest

import database_servers
from command import Pipe, counts, finish
from mysql_servers import owner_uri
from relays import Proxy
from test_conformance import TABLE


@pytest.fixture(params=["mysql", "mariadb"])
def flavour(request):
    return request.param


@pytest.fixture
def out_of(pipe, flavour):
    return pipe(flavour, "duckdb")


@pytest.fixture
def into(pipe, flavour):
    return pipe("sqlite", flavour)


def test_unsigned_integers_are_exact_also_as_key_and_cursor(out_of):
    out_of.source.run(
        "CREATE TABLE t (id bigint unsigned PRIMARY KEY, i int unsigned, flag tinyint(1))",
        "INSERT INTO t VALUES (1, 0, 0), (2, 1, 1), (18446744073709551614, 4294967295, 5)",
    )
    out_of.load(strategy="merge", cursor="id")
    out_of.source.run("INSERT INTO t VALUES (18446744073709551615, 7, -3)")
    report = out_of.load(strategy="merge", cursor="id")
    assert (report["rows_read"], report["mark"]) == (2, "18446744073709551615")
    assert out_of.dest.rows("t") == out_of.source.rows("t")


def test_its_own_types_arrive_exactly(out_of, database, flavour):
    out_of.source.run(
        "CREATE TABLE t (f float, y year, b bit(64), e enum('x', 'y'), s set('x', 'y'), "
        "l text CHARACTER SET latin1, c char(3), at timestamp(6) NULL, clock time(3), j json)",
        "INSERT INTO t VALUES (1.2345678, 2025, 0xFFFFFFFFFFFFFFFF, 'y', 'x,y', 'Größe', 'a', "
        "'2025-03-01 10:00:00.123456', '10:00:00.5', '[1]')",
    )
    out_of.load(cursor="f", strategy="append")
    assert counts(out_of.load(cursor="f", strategy="append")) == (0, 0, 0)
    at = datetime.datetime(2025, 3, 1, 10, 0, 0, 123456, datetime.UTC)
    clock = datetime.time(10, 0, 0, 500000)
    single = struct.unpack("f", struct.pack("f", 1.2345678))[0]
    assert out_of.dest.rows("t") == [
        (single, 2025, 2**64 - 1, "y", "x,y", "Größe", "a", at, clock, "[1]")
    ]
    own = Pipe(out_of.source, database(flavour))
    own.load()
    own.verify()
    assert own.dest.rows("t") == own.source.rows("t")


def test_zero_dates_are_an_error_or_counted_nulls_or_text(out_of):
    out_of.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, d date)",
        "INSERT INTO t VALUES (1, '0007-06-15'), (2, '0000-00-00'), (3, '2024-05-00')",
    )
    assert """column "d", the row with id=2: '0000-00-00' is no date""" in out_of.fails()
    report = out_of.load(source_uri=out_of.source.uri + "?zero_dates=null")
    assert "2 zero dates were read as NULL" in report["stderr"]
    assert out_of.dest.rows("t") == [(1, datetime.date(7, 6, 15)), (2, None), (3, None)]
    out_of.load(columns="d:text", full_refresh=True)
    assert out_of.dest.rows("t", "d") == [("0000-00-00",), ("0007-06-15",), ("2024-05-00",)]


def test_a_late_commit_arrives(out_of):
    out_of.source.run(
        "CREATE TABLE t (id serial PRIMARY KEY, v text)", "INSERT INTO t (v) VALUES ('a')"
    )
    options = {"strategy": "append", "cursor": "id"}
    out_of.load(**options)
    with out_of.source.session() as slow:
        slow.execute("BEGIN")
        slow.execute("INSERT INTO t (v) VALUES ('slow')")
        for _ in range(2):
            out_of.source.run("INSERT INTO t (v) VALUES ('quick')")
            out_of.load(**options)
        slow.execute("COMMIT")
    assert counts(out_of.load(**options)) == (1, 0, 0)
    assert out_of.dest.rows("t") == out_of.source.rows("t")


def test_a_user_who_cannot_see_open_transactions_needs_a_lookback(out_of):
    out_of.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1)")
    options = {"source_uri": owner_uri(out_of.source), "strategy": "merge", "cursor": "ts"}
    assert "GRANT PROCESS" in out_of.refuses(**options)
    assert counts(out_of.load(lookback=0, **options)) == (1, 0, 0)


def test_a_vector_arrives_with_every_digit(pipe, database):
    both = pipe("mysql", "duckdb")
    both.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, v vector(100))",
        "INSERT INTO t VALUES (1, TO_VECTOR('[1,2]')), (2, TO_VECTOR('[1.2345678]')), (3, NULL)",
        f"INSERT INTO t VALUES (4, TO_VECTOR('{list(range(100))}'))",
    )
    expected = [[1, 2], [1.2345678], None, list(range(100))]
    both.load()
    assert both.dest.rows("t", "id, v::varchar::double[]") == list(enumerate(expected, 1))
    as_text = Pipe(both.source, database("mariadb"))
    as_text.load()
    assert [text and json.loads(text) for _, text in as_text.dest.rows("t")] == expected
    own = Pipe(both.source, database("mysql"))
    own.load(strategy="cdc")
    own.source.run("UPDATE t SET v = TO_VECTOR('[1.2345679]') WHERE id = 2")
    assert counts(own.load(strategy="cdc")) == (0, 1, 0)
    assert own.dest.types("t")["v"] == "vector(100)"
    assert own.dest.rows("t", "id, HEX(v)") == own.source.rows("t", "id, HEX(v)")


def test_every_column_type_of_the_server_is_copied(database, flavour):
    point, line, ring = "1 2", "(1 2,3 4)", "((0 0,0 1,1 1,0 0))"
    shapes = {
        "geometry": f"POINT({point})",
        "point": f"POINT({point})",
        "linestring": f"LINESTRING{line}",
        "polygon": f"POLYGON{ring}",
        "multipoint": f"MULTIPOINT({point})",
        "multilinestring": f"MULTILINESTRING({line})",
        "multipolygon": f"MULTIPOLYGON({ring})",
        "geometrycollection": f"GEOMETRYCOLLECTION(POINT({point}))",
    }
    numbers = "tinyint smallint mediumint int bigint bool decimal(65,30) float float(7,2) double"
    strings = "char(2) varchar(2) binary(2) varbinary(2) tinytext text mediumtext longtext"
    strings += " tinyblob blob mediumblob longblob enum('ab') set('ab')"
    values = dict.fromkeys([*numbers.split(), "int zerofill", "bit(1)", "bit(9)", "year"], "1")
    values |= dict.fromkeys([*strings.split(), "text CHARACTER SET utf16"], "'ab'")
    values |= dict.fromkeys(["date", "time(6)", "datetime(6)", "timestamp(6)"], "NOW(6)")
    values |= {kind: f"ST_GeomFromText('{text}')" for kind, text in shapes.items()}
    values |= {"json": "'[1]'"}
    if flavour == "mysql":
        values |= {"vector(2)": "TO_VECTOR('[1,2]')"}
    else:
        values |= {"inet4": "'10.0.0.1'", "inet6": "'::1'", "uuid": "UUID()"}
    both = Pipe(database(flavour), database(flavour))
    both.source.run(
        f"CREATE TABLE t ({', '.join(f'c{i} {kind} NULL' for i, kind in enumerate(values))})",
        f"INSERT INTO t VALUES ({', '.join(values.values())})",
        "INSERT INTO t VALUES ()",
    )
    both.load()
    # The client cannot decode a vector.
    stored = ", ".join(
        f"HEX(c{i})" if kind == "vector(2)" else f"c{i}" for i, kind in enumerate(values)
    )
    assert both.dest.rows("t", stored) == both.source.rows("t", stored)
    other = Pipe(both.source, database("duckdb"))
    other.load()
    other.verify()


def test_a_value_that_the_server_changes_in_a_read_stops_the_run(out_of):
    out_of.source.run(
        "CREATE TABLE raw (v text)",
        "INSERT INTO raw VALUES ('12 apples')",
        "CREATE VIEW t AS SELECT CAST(v AS SIGNED) AS n FROM raw",
    )
    line = out_of.fails()
    assert "read_warnings=allow" in line and "Truncated incorrect INTEGER" in line
    assert ("t",) not in out_of.dest.tables()
    out_of.load(source_uri=out_of.source.uri + "?read_warnings=allow")
    assert out_of.dest.rows("t") == [(12,)]
    # A warning about spelling changes no value.
    out_of.load(source_table="query:SELECT /*+ NO_SUCH_HINT */ 1 && 1 AS n")


def test_the_users_sql_is_mysqls_own(out_of):
    out_of.source.run(
        "CREATE TABLE t (id int, v text, `my ts` int)",
        r"INSERT INTO t VALUES (1, 'a\\b', 2), (1, 'a\\b', 1), (2, 'c', 3)",
    )
    report = out_of.load(
        strategy="merge", key="id", cursor="my ts", select="id,v", where=r'v = "a\\b"'
    )
    assert report["mark"] == 2 and out_of.dest.rows("t") == [(1, "a\\b")]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("char(5)", "'a '"),
        ("varchar(300) CHARACTER SET latin1", "'名'"),
        ("tinytext", "printf('%.300c', 'x')"),
        ("enum('a')", "'A'"),
        ("text NOT NULL", "NULL"),
        ("varchar(2)", "'ab  '"),
    ],
)
def test_a_value_that_the_column_would_change_fails_and_keeps_the_old_rows(into, column, value):
    into.dest.run(
        f"CREATE TABLE t (v {column})",
        "INSERT INTO t VALUES ('a')",
        "CREATE VIEW w AS SELECT * FROM t",
    )
    into.source.run("CREATE TABLE t (v TEXT)", f"INSERT INTO t VALUES ({value})")
    if column.startswith(("char", "varchar")) and "latin1" not in column:
        # These widen, and then hold it.
        into.load(strategy="replace")
        assert into.dest.rows("w") == into.source.rows("t")
        return
    into.fails(strategy="replace")
    assert into.dest.rows("w") == [("a",)]


@pytest.mark.parametrize(
    "value",
    ["'NaN'::float8", "'infinity'::timestamptz", "'10000-01-01'::date", "'NaN'::numeric(5,2)"],
)
def test_a_value_that_mysql_lacks_fails_and_leaves_no_table(pipe, value):
    both = pipe("postgres", "mysql")
    assert 'column "v", row 1' in both.fails(source_table=f"query:SELECT {value} AS v")
    assert ("t",) not in both.dest.tables()


def test_a_json_column_does_not_round_a_number(pipe):
    both = pipe("postgres", "mysql")
    both.dest.run("CREATE TABLE t (j json)")
    query = """query:SELECT '{"1.00000000000000000001": [%s]}'::json AS j"""
    both.load(source_table=query % "1.5, 18446744073709551615")
    assert "would be rounded" in both.fails(source_table=query % "1234567890.12345678901234567890")


def test_widening_keeps_the_rest_of_a_columns_definition(pipe, flavour):
    both = pipe("postgres", flavour)
    both.dest.run(
        "CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL DEFAULT 7 COMMENT 'kept')",
        "INSERT INTO t (id) VALUES (1)",
    )
    both.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, n numeric(6,2))", "INSERT INTO t VALUES (2, 4.75)"
    )
    both.load(strategy="upsert")
    assert both.dest.rows("t") == [(1, 7), (2, Decimal("4.75"))]
    assert (
        "decimal(12,2) NOT NULL DEFAULT"
        in (definition := both.dest.query("SHOW CREATE TABLE t")[0][1])
        and "'kept'" in definition
    )


@pytest.mark.parametrize(
    "options", [{"strategy": "merge", "cursor": "ts"}, {"strategy": "scd2", "full_refresh": True}]
)
def test_no_ddl_commits_the_rows_before_their_mark(into, options):
    into.dest.run("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (9)")
    into.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1)")
    into.dest.run(
        f"CREATE USER {into.dest.name[:20]}",
        f"GRANT ALL ON {into.dest.name}.* TO {into.dest.name[:20]}",
    )
    into.dest.uri = f"mysql://{into.dest.name[:20]}@{into.dest.uri.split('@')[1]}"
    cue = b"RENAME TABLE" if "full_refresh" in options else b"\x03COMMIT"
    seen = []
    with Proxy(
        into.dest,
        cue,
        lambda: seen.append(into.dest.rows("t", "id")) or "drop",
        options="?ssl_mode=disabled",
    ) as proxy:
        into.load(dest_uri=proxy.uri, **options)
    assert seen == [[(9,)]]
    assert (1,) in into.dest.rows("t", "id") and into.dest.tables() == [
        ("_floodmark_state",),
        ("t",),
    ]


def test_scd2_without_a_key_retires_one_of_identical_rows(into):
    into.source.run(
        "CREATE TABLE t (v TEXT)", "INSERT INTO t VALUES ('a'), ('a'), ('a'), ('b'), (NULL)"
    )
    into.load(strategy="scd2")
    into.source.run("DELETE FROM t WHERE rowid IN (1, 4)")
    assert counts(into.load(strategy="scd2")) == (0, 0, 2)
    assert into.dest.rows("t WHERE _valid_to IS NULL", "v") == into.source.rows("t")


def test_a_table_with_no_transactions_or_with_a_cascade_is_refused(into):
    into.source.run(TABLE)
    into.dest.run(
        "CREATE TABLE plain (id int) ENGINE = MyISAM",
        TABLE,
        "CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE)",
    )
    assert "MyISAM, has no transactions" in into.refuses(dest_table="plain")
    assert "child, through a foreign key" in into.refuses(strategy="cdc")


def test_tls_is_verified_even_on_a_loopback_address(pipe, flavour, tmp_path):
    both = pipe(flavour, "sqlite")
    query = {"source_table": "query:SELECT 1 AS one"}
    uri = both.source.uri + "?ssl_mode=verify_identity"
    both.load(source_uri=f"{uri}&ssl_ca={both.source.server.folder}/server.crt", **query)
    other, _ = database_servers.certificate(tmp_path, "other")
    for untrusting in (uri, f"{uri}&ssl_ca={other}"):
        assert "certificate" in both.fails(source_uri=untrusting, **query)


def test_a_server_that_asks_for_a_local_file_gets_none(light, tmp_path):
    """A stand-in server, which answers the first statement as if it were LOAD DATA LOCAL."""
    (tmp_path / "private").write_text("CANARY")
    received = []

    def serve(listener):
        def send(number, payload):
            client.sendall(len(payload).to_bytes(3, "little") + bytes([number]) + payload)

        client, _ = listener.accept()
        with client, contextlib.suppress(OSError):
            greeting = (
                b"\x0a9.0.0\0\1\0\0\0" + b"s" * 8 + b"\0\x8f\xa2\x2d\2\0\x08\0\x15" + bytes(10)
            )
            send(0, greeting + b"s" * 12 + b"\0mysql_native_password\0")
            received.append(client.recv(4096))
            send(2, bytes([0, 0, 0, 2, 0, 0, 0]))
            received.append(client.recv(4096))
            send(1, b"\xfb" + str(tmp_path / "private").encode())
            received.append(client.recv(4096))

    listener = socket.create_server(("127.0.0.1", 0))
    uri = f"mysql://me@127.0.0.1:{listener.getsockname()[1]}/d?ssl_mode=disabled"
    server = threading.Thread(target=serve, args=(listener,))
    server.start()
    run = light.start(source_uri=uri)
    server.join()
    run.kill()
    finish(run)
    listener.close()
    assert b"SET @floodmark" in received[1] and b"CANARY" not in b"".join(received)


def test_columns_that_must_not_widen_take_what_fits(pipe, flavour):
    both = pipe("postgres", flavour)
    both.dest.run(
        "CREATE TABLE t (k varchar(9) PRIMARY KEY, at timestamp NULL, y year, u char(36))"
    )
    query = (
        "query:SELECT '%s'::text AS k, '2025-03-01 10:00:00%s+00'::timestamptz AS at, "
        "%s::smallint AS y, gen_random_uuid() AS u"
    )
    options = {"strategy": "merge", "key": "k"}
    assert both.load(source_table=query % ("a", "", 2025), **options)["schema_changes"] == []
    for values in [("a" * 10, "", 2025), ("a", ".5", 2025), ("a", "", 25)]:
        assert "the row with k=a" in both.fails(source_table=query % values, **options)
    assert both.dest.rows("t", "k, at, y") == [("a", datetime.datetime(2025, 3, 1, 10), 2025)]


def test_an_invisible_column_is_loaded_and_can_be_the_key(out_of):
    out_of.source.run(
        "CREATE TABLE t (v int, id int AUTO_INCREMENT INVISIBLE PRIMARY KEY)",
        "INSERT INTO t (v, id) VALUES (1, 9)",
    )
    out_of.load(strategy="cdc", key="id")
    assert out_of.dest.rows("t") == [(1, 9)]


def test_a_negative_number_does_not_wrap_in_a_bit_column(into):
    into.source.run(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v INT)", "INSERT INTO t VALUES (1, -1)"
    )
    into.dest.run("CREATE TABLE t (id bigint PRIMARY KEY, v bit(64))")
    assert "would lose its sign" in into.fails(strategy="merge")
    assert into.dest.rows("t") == []
