"""Reads on several connections, and memory that does not grow with the table."""

import pytest

from command import counts, finish, measures_memory, peak_kilobytes
from relays import Proxy

ROWS = 12_000


@pytest.fixture
def large(pipe):
    """About 24 MB of pages, which make five slices."""
    both = pipe("postgres", "postgres")
    both.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, v text) WITH (fillfactor = 10)",
        f"INSERT INTO t SELECT g, repeat('x', 150) FROM generate_series({ROWS}, 1, -1) g",
    )
    return both


def reads(report):
    return report["stderr"].count("sql: COPY (")


@pytest.mark.parametrize("sessions", [2, 3, 64])
def test_slices_give_every_row_once_and_in_the_tables_order(large, sessions):
    report = large.load(extract_parallelism=sessions, verbose=True)
    assert reads(report) == 5
    assert report["stderr"].count("SET TRANSACTION SNAPSHOT") == min(sessions, 5) - 1
    in_place = "SELECT * FROM t ORDER BY ctid"
    assert large.dest.query(in_place) == large.source.query(in_place)


def test_slices_share_one_snapshot(large):
    def move_rows():
        large.source.run("UPDATE t SET v = repeat('y', 1900) WHERE id % 50 = 0")

    before = large.source.rows("t")
    with Proxy(large.source, b"COPY (", move_rows) as proxy:
        large.load(extract_parallelism=3, source_uri=proxy.uri)
    assert proxy.fired and large.dest.rows("t") == before != large.source.rows("t")


def test_a_filter_that_empties_some_slices_loses_no_row(large):
    report = large.load(extract_parallelism=2, where=f"id IN (1, {ROWS})", verbose=True)
    assert reads(report) == 5 and large.dest.rows("t", "id") == [(1,), (ROWS,)]


@pytest.mark.parametrize(
    ("options", "rows"),
    [({"select": "id, count(*) OVER () AS v"}, ROWS), ({"sql_limit": 7}, 7)],
    ids=["window function", "limit"],
)
def test_a_read_that_slices_would_change_stays_whole(large, options, rows):
    report = large.load(extract_parallelism=4, verbose=True, **options)
    assert (reads(report), report["rows_read"]) == (1, rows)


def test_a_connection_limit_is_a_warning(large):
    uri = large.source.reader_uri("t")
    large.source.run(f"ALTER ROLE {uri.split('//')[1].split(':')[0]} CONNECTION LIMIT 2")
    report = large.load(extract_parallelism=4, source_uri=uri)
    assert "reading on 2 of 4 connections" in report["stderr"]
    assert large.dest.rows("t") == large.source.rows("t")


def test_an_error_in_a_late_slice_fails_the_run(large):
    assert "division by zero" in large.fails(extract_parallelism=3, where="1 / (id - 9) < 2")
    assert large.dest.tables() == []


def test_bad_sizes_and_counts_are_refused(light):
    assert "from 1 to 64" in light.fails(2, extract_parallelism=0)
    assert "512MB" in light.fails(2, memory_limit="512")
    assert "32MB" in light.fails(2, memory_limit="1MB")


@pytest.mark.parametrize(("limit", "shown"), [(None, "768.0 MiB"), ("256MB", "192.0 MiB")])
def test_duckdb_gets_its_share_of_the_memory_limit(pipe, limit, shown):
    both = pipe("duckdb", "sqlite")
    both.source.run("CREATE VIEW t AS SELECT current_setting('memory_limit') AS v")
    both.load(memory_limit=limit)
    assert both.dest.rows("t") == [(shown,)]


@measures_memory
def test_memory_is_bounded_for_very_wide_rows(pipe):
    both = pipe("postgres", "postgres")
    both.source.run(
        "CREATE TABLE t AS SELECT g, repeat(md5(g::text), 100000) FROM generate_series(1, 80) g"
    )
    process = both.start()
    peak = peak_kilobytes(process)
    assert finish(process).returncode == 0 and both.dest.value("SELECT count(*) FROM t") == 80
    assert 0 < peak < 128 * 1024


@pytest.mark.long
@pytest.mark.parametrize("where", [None, "id % 3 = 0"])
def test_duckdbs_huge_cells_are_read_within_the_memory_limit(pipe, where):
    both = pipe("duckdb", "postgres")
    both.source.run(
        "CREATE TABLE t AS SELECT range AS id, repeat(md5(range::text), 8192) AS v FROM range(600)",
        "DELETE FROM t WHERE id < 20 OR id = 300",
    )
    both.load(memory_limit="128MB", where=where)
    digests = f"SELECT id, md5(v) FROM t WHERE {where or 'true'} ORDER BY id"
    assert both.dest.query(digests) == both.source.query(digests)
    assert both.dest.value("SELECT count(*) FROM t") == (192 if where else 579)


@pytest.mark.long
def test_the_default_memory_limit_makes_room_for_huge_cells_beside_a_null(pipe):
    both = pipe("duckdb", "postgres")
    both.source.run(
        "CREATE TABLE t AS SELECT range AS id, CASE WHEN range > 0 THEN repeat('x', 420000) END "
        "AS v FROM range(2000)"
    )
    both.load(where="id % 500 = 0")
    assert both.dest.rows("t", "id, length(v)") == [
        (0, None),
        (500, 420000),
        (1000, 420000),
        (1500, 420000),
    ]


def test_duckdbs_statistics_are_asked_for_under_any_name(pipe):
    both = pipe("duckdb", "postgres")
    for table in ["t", '"a""b"']:
        both.source.run(f"""CREATE TABLE {table} AS SELECT repeat('é', 50000) AS "1" """)
        both.load(source_table=table, full_refresh=True)
        assert both.dest.value('SELECT length("1") FROM t') == 50000


def test_a_large_duckdb_table_is_compared_in_ranges_of_its_key(pipe):
    both = pipe("duckdb", "duckdb")
    both.source.run(
        "CREATE TABLE t (id BIGINT PRIMARY KEY, v INTEGER)",
        "INSERT INTO t SELECT range - 1000, 0 FROM range(400000) ORDER BY hash(range)",
    )
    options = {"strategy": "cdc", "verbose": True}
    both.load(**options)
    both.source.run("UPDATE t SET v = 1 WHERE id % 1000 = 0", "DELETE FROM t WHERE id % 1000 = 1")
    both.dest.run("INSERT INTO t VALUES (-5000, 0), (500000, 0)")
    report = both.load(**options)
    assert counts(report) == (0, 400, 401)
    assert report["stderr"].count('OR "id" IS NULL) ORDER BY') == 2
    totals = "SELECT count(*), sum(id), sum(v) FROM t"
    assert both.dest.query(totals) == both.source.query(totals)


def test_a_very_wide_sqlite_table_keeps_rows_whose_last_column_is_null(pipe):
    both = pipe("sqlite", "postgres")
    columns = ", ".join(f"c{i} INTEGER" for i in range(300))
    both.source.run(
        f"CREATE TABLE t ({columns})", "INSERT INTO t (c0, c299) VALUES (1, 2), (3, NULL)"
    )
    both.load()
    assert both.dest.rows("t", "c0, c299") == [(1, 2), (3, None)]
    both.source.run("CREATE VIEW w AS SELECT *, json_extract('{' || c0, '$.a') AS bad FROM t")
    both.load(source_table="w", dest_table="w", sql_exclude_columns="bad")
    assert both.dest.rows("w", "c0") == [(1,), (3,)]


def test_a_run_with_nothing_new_makes_few_round_trips(pipe):
    both = pipe("postgres", "postgres")
    both.source.run("CREATE TABLE t (id int PRIMARY KEY, v text)", "INSERT INTO t VALUES (1, 'a')")
    with (
        Proxy(both.source, b"", lambda: "pass", times=1000) as source,
        Proxy(both.dest, b"", lambda: "pass", times=1000) as dest,
    ):
        options = {
            "source_uri": source.uri,
            "dest_uri": dest.uri,
            "strategy": "merge",
            "cursor": "id",
        }
        both.load(**options)
        before = source.fired + dest.fired
        assert counts(both.load(**options)) == (0, 0, 0)
        assert source.fired + dest.fired - before <= 36


@pytest.mark.parametrize("edit", ["v = 'NaN'", "list = '{{1},{2}}'", "v = 2"])
def test_a_row_at_the_mark_that_was_edited_in_the_copy_is_restored(pipe, edit):
    both = pipe("duckdb", "postgres")
    both.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, v decimal(10,2), list int[])",
        "INSERT INTO t VALUES (1, 1, [1])",
    )
    both.load(strategy="merge", cursor="id")
    both.dest.run(f"UPDATE t SET {edit}")
    assert counts(both.load(strategy="merge", cursor="id")) == (0, 1, 0)
    assert both.dest.rows("t", "v, list") == [(1, [1])]
