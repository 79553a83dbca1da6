"""CrateDB's ways: rows that it drops, times that it cuts, and rows that it hides."""

import datetime
import json
import signal
from decimal import Decimal

import pytest

from command import Pipe, counts, floodmark
from stores import CRATEDB
from test_delta import MERGE, TABLE

UTC = datetime.UTC


@pytest.fixture(params=CRATEDB)
def into(request, pipe):
    both = pipe("postgres", request.param)
    both.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2)")
    return both


@pytest.mark.parametrize(
    ("definition", "row", "words"),
    [
        ("v text", (1, "again", 3), "primary key"),
        ("v text NOT NULL", (3, None, 3), "null"),
        ("v text CHECK (v <> 'bad')", (3, "bad", 3), "CHECK"),
        ("v text", (3, "x" * 40000, 3), "32766"),
    ],
    ids=["key", "null", "check", "long"],
)
def test_a_row_that_it_would_drop_fails_the_run_and_changes_nothing(into, definition, row, words):
    into.dest.run(f"CREATE TABLE t (id int PRIMARY KEY, {definition}, ts int)")
    into.load(strategy="append", cursor="ts")
    into.source.run("ALTER TABLE t DROP CONSTRAINT t_pkey")
    into.source.insert("t", (9, "fine", 3), row)
    assert words in into.fails(strategy="append", cursor="ts")
    assert into.dest.rows("t", "id") == [(1,), (2,)] and into.dest.tables() == [("t",)]


def test_a_time_is_never_cut_and_a_long_text_fits_a_new_table(into):
    into.source.run("ALTER TABLE t ADD at timestamptz DEFAULT '2025-03-01 10:00:00.123456Z'")
    into.source.run("UPDATE t SET v = repeat('é', 40000)")
    assert "whole milliseconds" in into.fails() and into.dest.tables() == []
    into.load(select="id, v, date_trunc('milliseconds', at) AS at")
    by_day = "SELECT date_trunc('day', at), sum(length(v)) FROM t WHERE v LIKE 'é%' GROUP BY 1"
    assert into.dest.query(by_day) == [(datetime.datetime(2025, 3, 1, tzinfo=UTC), 80000)]


def test_a_users_table_keeps_its_partitions_defaults_and_objects(into):
    into.dest.run(
        "CREATE TABLE t (id int, v text, ts int, half AS id % 2, note text DEFAULT 'new', "
        "o object, PRIMARY KEY (id)) PARTITIONED BY (id) WITH (refresh_interval = 0)",
        "INSERT INTO t (id, v, note, o) VALUES (1, 'old', 'mine', {a = 1})",
    )
    assert counts(into.load(strategy="upsert")) == (1, 1, 0)
    assert into.dest.rows("t", "id, v, note, o['a']") == [
        (1, "a", "mine", 1),
        (2, "b", "new", None),
    ]
    into.load(strategy="replace")
    assert "PARTITIONED BY" in into.dest.value("SHOW CREATE TABLE t")
    assert "may change a value" in into.fails(2, strategy="upsert", select="id, '{}'::jsonb AS o")


def test_a_column_widens(into):
    into.load(**MERGE)
    into.source.run(
        "ALTER TABLE t ALTER ts TYPE numeric(20,2)", "INSERT INTO t VALUES (3, 'c', 2.5)"
    )
    into.load(strategy="merge")
    assert into.dest.rows("t", "id, ts") == [(1, 1), (2, 2), (3, Decimal("2.5"))]


def test_a_decimal_keeps_its_value_when_its_scale_grows_and_can_be_a_wide_key(into):
    into.source.run(
        "ALTER TABLE t ALTER ts TYPE numeric(10,2), ALTER id TYPE numeric(20), ADD rowid int"
    )
    into.source.run("INSERT INTO t VALUES (10, 'c', 12.34)")
    into.load(strategy="merge")
    into.source.run("ALTER TABLE t ALTER ts TYPE numeric(12,4)")
    assert counts(into.load(strategy="merge")) == (0, 0, 0)
    into.load(strategy="delete+insert", cursor="ts")
    assert into.dest.rows("t", "id, ts") == into.source.rows("t", "id, ts")


def test_a_column_with_a_rule_of_the_users_does_not_widen(into):
    into.dest.run("CREATE TABLE t (id int PRIMARY KEY, v varchar(3), ts smallint CHECK (ts > 0))")
    assert 'column "ts"' in into.fails(2, strategy="merge")
    assert into.load(strategy="merge", columns="ts:smallint")["schema_changes"] == []


def test_a_table_that_is_partitioned_by_a_generated_month_takes_merge_and_append(into):
    into.dest.run(
        "CREATE TABLE t (id int, v text, ts int, m AS ts / 10 CHECK (m < 5), "
        "PRIMARY KEY (id, m)) PARTITIONED BY (m)"
    )
    into.load(**MERGE)
    into.source.run("UPDATE t SET ts = 3 WHERE id = 1", "UPDATE t SET ts = 20 WHERE id = 2")
    assert counts(into.load(**MERGE)) == (0, 2, 0)
    assert "one primary key" in into.fails(strategy="append")
    into.source.run("UPDATE t SET ts = 90")
    assert "CHECK" in into.fails(strategy="replace")
    assert into.dest.rows("t", "id, ts") == [(1, 3), (2, 20)]


def test_a_text_cursor_is_ordered_in_one_way(database):
    both = Pipe(database("crate"), database("sqlite"))
    both.source.mirror([(1, "\uff5e", 1), (2, "😀", 2)])
    assert both.load(strategy="merge", key="id", cursor="v")["rows_inserted"] == 2


@pytest.mark.parametrize("gives_up", [False, True])
def test_an_append_that_went_in_only_in_part_is_completed_or_given_up(into, gives_up):
    options = {"strategy": "append", "cursor": "ts"}
    into.load(**options)
    into.source.insert("t", (3, "c", 3), (4, None, 4))
    killed = floodmark(*into.arguments(**options), env={"KILL_AT": "before-commit"})
    assert killed.returncode == -signal.SIGKILL
    into.dest.insert("t", (4, None, 4))
    if gives_up:
        into.dest.run(*[f"DROP TABLE {name}" for (name,) in into.dest.tables() if name != "t"])
        assert "no mark" in into.fails(2, **options)
    else:
        assert "completing" in into.load(**options)["stderr"]
        assert into.dest.rows("t") == into.source.rows("t")


def test_a_user_with_rights_only_in_the_schema_loads_and_completes(into):
    name = into.dest.name
    into.dest.run(
        f"CREATE USER {name} WITH (password = 'p w')",
        f"GRANT DQL, DML, DDL ON SCHEMA {name} TO {name}",
    )
    options = MERGE | {"dest_uri": into.dest.uri.replace("//", f"//{name}:p%20w@")}
    into.load(**options)
    into.source.insert("t", (3, "c", 3))
    floodmark(*into.arguments(**options), env={"KILL_AT": "before-commit"})
    assert "completing" in into.load(**options)["stderr"]
    assert into.dest.rows("t") == into.source.rows("t")
    assert "cannot connect" in into.fails(dest_uri=options["dest_uri"].replace("p%20w", "wrong"))
    into.dest.run(f"DROP USER {name}")


@pytest.mark.parametrize("scheme", CRATEDB)
def test_each_type_is_read_also_through_a_view_of_rows_that_await_a_refresh(database, scheme):
    both = Pipe(database(scheme), database("postgres"))
    both.source.run(
        "CREATE TABLE s (id int, n numeric(30,7), at timestamptz, o object, a array(text), "
        "v float_vector(2), i ip, b bit(3), r real) WITH (refresh_interval = 0)",
        "CREATE VIEW t AS SELECT * FROM s",
        """INSERT INTO s VALUES (1, '-0.0000001', -1, {big = 9007199254740993}, ['a"\\', NULL],
        [1.5, 2], '::1', B'101', 0.1), (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'NaN')""",
    )
    both.load(strategy="merge", key="id", cursor="at")
    moment = datetime.datetime(1969, 12, 31, 23, 59, 59, 999000, UTC)
    first, second = both.dest.rows("t", "id, n, at, o::text, a, v::text, i, b, r::text")
    assert first[:3] + first[4:] == (
        1,
        Decimal("-0.0000001"),
        moment,
        ['a"\\', None],
        "[1.5, 2.0]",
        "::1",
        "101",
        "0.1",
    )
    assert json.loads(first[3]) == {"big": 9007199254740993} and second == (2, *[None] * 7, "NaN")
    both.source.run("INSERT INTO s (id, at) VALUES (3, -1), (4, 1700000000123)")
    assert counts(both.load(strategy="merge", key="id", cursor="at")) == (2, 0, 0)
    assert (
        both.load(source_table="query:SELECT id FROM s WHERE id > 2", dest_table="u")["rows_read"]
        == 2
    )


def test_a_large_table_goes_there_and_back(into, database):
    into.source.run("INSERT INTO t SELECT g, md5(g::text), g FROM generate_series(3, 120000) g")
    into.load(strategy="cdc")
    into.source.run("UPDATE t SET v = 'new' WHERE id % 2 = 0", "DELETE FROM t WHERE id % 100 = 1")
    assert counts(into.load(strategy="cdc")) == (0, 60000, 1200)
    back = Pipe(into.dest, database("duckdb"))
    back.load()
    assert back.dest.rows("t") == into.source.rows("t")
