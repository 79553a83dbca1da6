"""What only a driver, or libSQL's protocol, can get wrong."""

import urllib.parse

import pytest

import database_servers
from command import Pipe, counts


@pytest.mark.parametrize("kind", ["adbc", "odbc"])
def test_values_that_the_drivers_would_change_are_kept(pipe, kind):
    both = pipe(kind, kind)
    both.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, at timestamptz, d date, n numeric, "
        "m numeric(12,2), f float8, i interval, a int[], c char(3))",
        f"INSERT INTO t VALUES (1, 'infinity', '0044-03-15 BC', 0.{'142857' * 7}, 1.50, "
        "'NaN', '1 mon -2 days', '{1,NULL}', 'a')",
    )
    both.load(strategy="merge", cursor="at")
    shown = "(at, d, n, m, f, i, a, c::text)::text"
    assert both.dest.rows("t", shown) == both.source.rows("t", shown)
    assert both.dest.types("t")["m"] == "numeric(12,2)"
    both.verify()


@pytest.mark.parametrize("kind", ["adbc", "odbc"])
def test_a_late_commit_arrives_through_a_driver(pipe, kind):
    both = pipe(kind, "sqlite")
    both.source.run("CREATE TABLE t (id serial PRIMARY KEY)", "INSERT INTO t DEFAULT VALUES")
    with both.source.session(autocommit=False) as slow:
        slow.execute("INSERT INTO t DEFAULT VALUES")
        both.source.run("INSERT INTO t DEFAULT VALUES")
        both.load(strategy="append", cursor="id")
    assert counts(both.load(strategy="append", cursor="id")) == (1, 0, 0)


@pytest.mark.parametrize("kind", ["adbc", "odbc", "standard_adbc", "standard_odbc"])
def test_a_failed_replace_keeps_the_old_rows(pipe, kind):
    both = pipe("sqlite", kind)
    both.dest.run("CREATE TABLE t (n bigint NOT NULL)", "INSERT INTO t VALUES (1)")
    both.source.run("CREATE TABLE t (n INTEGER)", "INSERT INTO t VALUES (2), (NULL)")
    assert "null value" in both.fails(strategy="replace")
    assert both.dest.rows("t") == [(1,)] and both.dest.tables() == [("t",)]


def test_another_vendors_driver_gets_the_standard_dialect(pipe):
    """DuckDB's, which floodmark does not recognise as such."""
    both = pipe("postgres", "duckdb")
    options = {
        "driver": database_servers.duckdb_library(),
        "entrypoint": "duckdb_adbc_init",
        "path": both.dest.path,
        "autoinstall_known_extensions": "false",
    }
    uri = "adbc://?" + urllib.parse.urlencode(options)
    both.source.run("CREATE TABLE t (id int PRIMARY KEY, at timestamptz, v text, n numeric(9,2))")
    for row in [
        (1, "2025-03-01 10:00:00.123456+00", "it's", "1.50"),
        (2, "2025-03-01 10:00:00.123456+00", None, None),
    ]:
        both.source.insert("t", row)
        assert counts(both.load(dest_uri=uri, strategy="append", cursor="at")) == (1, 0, 0)
    assert both.dest.rows("t") == both.source.rows("t")
    back = Pipe(both.dest, both.source)
    for inserted in (2, 0):
        assert (
            back.load(source_uri=uri, dest_table="back", strategy="append", cursor="at")[
                "rows_inserted"
            ]
            == inserted
        )


def test_turso_compares_times_in_any_spelling_to_the_nanosecond(pipe):
    both = pipe("turso", "sqlite")
    both.source.run(
        "CREATE TABLE t (at DATETIME)",
        "INSERT INTO t VALUES ('2025-03-01T12:00:00.0000011+02:00'), ('2025-03-01')",
    )
    options = {"strategy": "append", "cursor": "at"}
    assert both.load(**options)["mark"] == "2025-03-01 10:00:00.000001100"
    both.source.run(
        "INSERT INTO t VALUES ('2025-03-01 10:00:00.0000012'), ('2025-03-01 10:00:00.000001Z')"
    )
    assert counts(both.load(**options)) == (1, 0, 0)


def test_turso_streams_a_large_result_with_brackets_in_its_text(pipe):
    both = pipe("sqlite", "turso")
    both.source.run(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT)",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 12000) "
        """INSERT INTO t SELECT i, '],["\\' || i FROM n""",
    )
    both.load()
    assert both.verify()["destination_rows"] == 12000


@pytest.mark.parametrize("name", ["r", "s", "t"])
@pytest.mark.parametrize("options", [{"strategy": "scd2"}, {"strategy": "cdc", "key": "id"}])
def test_turso_takes_a_table_named_like_an_alias(pipe, name, options):
    both = pipe("sqlite", "turso")
    both.source.run(
        "CREATE TABLE t (id INTEGER, f REAL)", "INSERT INTO t VALUES (1, 0.3), (2, 0), (3, 0)"
    )
    both.load(dest_table=name, **options)
    both.source.run("UPDATE t SET f = 0.1 + 0.2 WHERE id = 1", "UPDATE t SET id = 4 WHERE id = 2")
    assert counts(both.load(dest_table=name, **options)) == (
        (1, 1, 1) if "key" in options else (2, 0, 2)
    )
    current = name if "key" in options else f"{name} WHERE _valid_to IS NULL"
    assert both.dest.rows(current, "id, f") == both.source.rows("t")


@pytest.mark.parametrize("kind", ["standard_adbc", "standard_odbc"])
def test_a_column_whose_limits_the_driver_hides_changes_no_value(pipe, kind):
    both = pipe("postgres", kind)
    both.dest.run("CREATE TABLE t (at timestamp(0), v varchar(2))")
    query = "query:SELECT '2025-03-01 10:00:00%s'::timestamp AS at, '%s'::text AS v"
    both.load(source_table=query % ("", "a"))
    for values in [(".6", "a"), ("", "a    ")]:
        assert "round or cut" in both.fails(source_table=query % values)
    assert both.dest.rows("t", "v") == [("a",)]
