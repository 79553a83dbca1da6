"""ADBC and ODBC drivers with odd types, foreign keys, other vendors' rules, and a bad network."""

import urllib.parse

import pytest

import database_servers
from command import counts, floodmark
from relays import StallingRelay


@pytest.fixture(params=["standard_adbc", "standard_odbc"])
def kind(request):
    return request.param


def test_a_type_that_floodmark_does_not_know_is_loaded_or_can_be_left_out(pipe, kind):
    both = pipe(kind, "sqlite")
    both.source.run(
        "CREATE TYPE pair AS (a int, b text)",
        "CREATE TABLE t AS SELECT 1 AS id, '(1,2)'::point AS p, '[1,3)'::int4range AS r, "
        "'10.0.0.1'::inet AS i, ROW(1, 'x')::pair AS c, 'a:1'::tsvector AS s, '<a/>'::xml AS x",
    )
    if kind == "standard_odbc":
        both.load()
        assert both.dest.rows("t") == [(1, "(1,2)", "[1,3)", "10.0.0.1", "(1,x)", "'a':1", "<a/>")]
    else:
        assert 'column "p"' in both.refuses()
        both.load(select="id, CAST(p AS text) AS p")
        assert both.dest.rows("t") == [(1, "(1,2)")]


def test_an_arrow_type_with_no_column_of_ours_can_be_left_out(pipe):
    both = pipe("duckdb", "sqlite")
    both.source.run("CREATE TABLE t AS SELECT 1 AS id, union_value(n := 2) AS u")
    options = {
        "driver": database_servers.duckdb_library(),
        "entrypoint": "duckdb_adbc_init",
        "path": both.source.path,
        "autoinstall_known_extensions": "false",
    }
    uri = "adbc://?" + urllib.parse.urlencode(options)
    assert 'column "u"' in both.refuses(source_uri=uri)
    both.load(source_uri=uri, sql_exclude_columns="u")
    assert both.dest.rows("t") == [(1,)]


def test_replace_does_not_cascade_into_another_table(pipe, kind):
    both = pipe("sqlite", kind)
    both.source.run("CREATE TABLE t (id INTEGER)", "INSERT INTO t VALUES (2)")
    both.dest.run(
        "CREATE TABLE t (id bigint PRIMARY KEY)",
        "CREATE TABLE child (id bigint REFERENCES t ON DELETE CASCADE)",
        "INSERT INTO t VALUES (1)",
        "INSERT INTO child VALUES (1)",
    )
    assert "public.child, through a foreign key" in both.refuses(strategy="replace")
    both.load(strategy="append")
    assert (both.dest.rows("t"), both.dest.rows("child")) == ([(1,), (2,)], [(1,)])


def test_a_sql_server_datetime_is_compared_in_its_own_type(pipe):
    """PostgreSQL stands in for SQL Server. It has no ticks, so the statements are checked."""
    both = pipe("standard_odbc", "sqlite")
    both.source.run(
        "CREATE DOMAIN datetime AS timestamp",
        "CREATE DOMAIN datetime2 AS timestamp",
        "CREATE FUNCTION schema_name() RETURNS text RETURN 'public'",
        "CREATE FUNCTION sysdatetime() RETURNS timestamp RETURN localtimestamp",
        "CREATE SCHEMA sys",
        "CREATE FUNCTION sys.dm_exec_describe_first_result_set(query text, text, int) "
        "RETURNS TABLE (system_type_name text) "
        "AS $$SELECT CASE WHEN query LIKE '%old%' THEN 'datetime' ELSE 'datetime2(3)' END$$ "
        "LANGUAGE sql",
        "CREATE TABLE t (old timestamp, new timestamp)",
        "INSERT INTO t VALUES ('2025-03-01 10:00:00.003', '2025-03-01 10:00:00.003')",
    )
    uri = both.source.uri.replace("dialect=standard", "dialect=sqlserver")

    def statements(cursor, **options):
        options |= {"strategy": "append", "cursor": cursor, "dest_table": cursor, "lookback": "1s"}
        result = floodmark(*both.arguments(source_uri=uri, verbose=True, **options))
        assert result.returncode == 0, result.stderr
        return result.stderr

    assert "<= CAST('2025-03-01T10:00:00.003' AS DATETIME)" in statements("old")
    assert "<= CAST('2025-03-01 10:00:00.003000' AS DATETIME2)" in statements("new")
    # As a datetime, this would round up to the next day.
    between_ticks = statements("old", interval_end="2025-02-28 23:59:59.999")
    assert "23:59:59.999000' AS DATETIME2)" in between_ticks


def test_a_driver_whose_server_accepts_and_says_nothing_is_given_up(pipe, kind):
    both = pipe(kind, "sqlite")
    with StallingRelay(both.source.uri, b"", outage=True) as relay:
        assert "--stall-timeout" in both.fails(source_uri=relay.uri, stall_timeout="1s")


def test_a_driver_that_stalls_in_mid_result_is_retried(pipe, kind):
    both = pipe(kind, "sqlite")
    both.source.run("CREATE TABLE t AS SELECT generate_series(1, 1000) AS id")
    # The statement ends there only when it reads the rows.
    cue = b'"t") TO STDOUT' if kind == "standard_adbc" else b'FROM "public"."t";'
    with StallingRelay(both.source.uri, cue, reply_bytes=2000) as relay:
        report = both.load(source_uri=relay.uri, stall_timeout="1s")
    assert "--stall-timeout" in report["stderr"] and counts(report) == (1000, 0, 0)


def test_a_long_statement_through_a_driver_is_not_cut_off(pipe, kind):
    both = pipe(kind, "sqlite")
    query = "query:SELECT 1 AS one FROM pg_sleep(2)"
    report = both.load(source_table=query, stall_timeout="1s")
    assert (both.dest.rows("t"), report["stderr"]) == ([(1,)], "")
