"""What each strategy promises beyond the model: keys, other columns, history, scopes, limits."""

import re

import pytest

from command import counts

KEYED = "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT, ts INTEGER)"
KEYLESS = "CREATE TABLE t (id INTEGER, v TEXT, ts INTEGER)"


@pytest.mark.parametrize("strategy", ["merge", "upsert", "delete+insert", "replace"])
def test_of_rows_with_one_key_the_highest_cursor_wins(ring, strategy):
    ring.source.run(KEYLESS, "INSERT INTO t VALUES (7, 'new', 2), (7, 'old', 1), (7, 'none', NULL)")
    ring.load(strategy=strategy, key="id", cursor="ts")
    assert ring.dest.rows("t") == [(7, "new", 2)]
    ring.source.run("INSERT INTO t VALUES (7, 'first', 4), (7, 'last', 4), (7, 'lower', 3)")
    ring.load(strategy=strategy, key="id", cursor="ts")
    assert ring.dest.rows("t") == [(7, "last", 4)]


@pytest.mark.parametrize("cursor", ["ts", "ts + 1"])
def test_a_cursor_that_is_not_loaded_still_decides_and_is_not_stored(ring, cursor):
    ring.source.run(KEYLESS, "INSERT INTO t VALUES (7, 'new', 2), (7, 'old', 1)")
    ring.load(strategy="merge", key="id", cursor=cursor, select="id,v")
    assert ring.dest.rows("t") == [(7, "new")]


def test_a_null_in_a_key_names_the_column_and_writes_nothing(ring):
    ring.source.run("CREATE TABLE t (shop INTEGER, region TEXT, n INTEGER)")
    ring.source.insert("t", (1, "eu", 5), (1, None, 10))
    assert 'column "region", row 2' in ring.fails(strategy="merge", key="shop,region")
    assert ring.dest.tables() == []


def test_keys_compare_column_by_column_and_by_case(ring):
    rows = [("A", "bc", 1), ("a", "bc", 2), ("a ", "bc", 3), ("ab", "c", 4)]
    ring.source.run("CREATE TABLE t (x TEXT, y TEXT, n INTEGER)")
    for row in rows:
        ring.source.insert("t", row)
        ring.load(strategy="cdc", key=["x", "y"])
    assert ring.dest.rows("t") == rows


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_a_destinations_collation_merges_no_keys_and_hides_no_change(pipe, engine):
    both = pipe("sqlite", engine)
    both.source.run("CREATE TABLE t (k TEXT PRIMARY KEY, v TEXT)")
    both.source.insert("t", ("a", "X"), ("A", "y"))
    both.dest.run("CREATE TABLE t (k TEXT COLLATE NOCASE, v TEXT COLLATE NOCASE)")
    both.dest.insert("t", ("a", "x"))
    assert counts(both.load(strategy="upsert")) == (1, 1, 0)
    assert both.dest.rows("t") == [("A", "y"), ("a", "X")]


def test_a_key_that_the_destination_holds_twice_is_an_error(ring):
    ring.source.run(KEYED, "INSERT INTO t VALUES (1, 'new', 1)")
    ring.dest.run(KEYLESS, "INSERT INTO t VALUES (1, 'a', 1), (1, 'b', 1)")
    assert "(id) = (1) more than once" in ring.fails(strategy="upsert")
    assert ring.dest.rows("t", "v") == [("a",), ("b",)]


@pytest.mark.parametrize("strategy", ["replace", "merge", "append", "scd2"])
def test_a_new_table_gets_the_key_unless_keys_may_repeat(from_sqlite, strategy):
    from_sqlite.source.run(KEYED, "INSERT INTO t VALUES (1, 'a', 1)")
    from_sqlite.load(strategy=strategy)
    again = "INSERT INTO t (id) VALUES (1)"
    if strategy in ("append", "scd2"):
        from_sqlite.dest.run(again)
        assert from_sqlite.dest.rows("t", "id") == [(1,), (1,)]
    else:
        with pytest.raises(Exception, match=r"(?i)unique|duplicate"):
            from_sqlite.dest.run(again)


@pytest.mark.parametrize(
    ("strategy", "others"), [("merge", ("default", None)), ("upsert", ("mine", "mine"))]
)
def test_merge_resets_other_columns_and_upsert_keeps_them(from_sqlite, strategy, others):
    from_sqlite.source.run("CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT)")
    from_sqlite.source.insert("t", (1, "new"))
    from_sqlite.dest.run(
        "CREATE TABLE t (id BIGINT PRIMARY KEY, v TEXT, a TEXT DEFAULT 'default', b TEXT)",
        "INSERT INTO t VALUES (1, 'old', 'mine', 'mine')",
    )
    from_sqlite.load(strategy=strategy)
    assert from_sqlite.dest.rows("t") == [(1, "new", *others)]


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", ["merge", "upsert", "cdc", "scd2"])
def test_unchanged_means_stored_identically(from_postgres, strategy):
    from_postgres.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, j json, n numeric, i interval, f float8)",
        """INSERT INTO t SELECT g, '{"a": 1}', 1.0, '1 mon', 'NaN' FROM generate_series(1, 4) g""",
    )
    from_postgres.load(strategy=strategy)
    assert counts(from_postgres.load(strategy=strategy)) == (0, 0, 0)
    from_postgres.source.run(
        """UPDATE t SET j = '{"a":1}' WHERE id = 1""",
        "UPDATE t SET n = 1.00 WHERE id = 2",
        "UPDATE t SET i = '30 days' WHERE id = 3",
    )
    # DuckDB's decimal has one scale, in which 1.0 and 1.00 are the same.
    changed = 2 if from_postgres.dest.engine == "duckdb" else 3
    assert counts(from_postgres.load(strategy=strategy)) == (0, changed, 0)


def test_an_unchanged_row_is_not_written(pipe):
    both = pipe("sqlite", "postgres")
    both.source.run(KEYED, "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 1)")
    both.load(strategy="cdc")
    before = both.dest.rows("t", "id, xmin::text")
    both.source.run("UPDATE t SET v = 'c' WHERE id = 2")
    both.load(strategy="cdc")
    after = both.dest.rows("t", "id, xmin::text")
    assert after[0] == before[0] and after[1] != before[1]


def test_cdc_follows_a_changed_key(ring):
    ring.source.run(KEYED, "INSERT INTO t VALUES (1, 'a', 1)")
    ring.load(strategy="cdc")
    ring.source.run("UPDATE t SET id = 9 WHERE id = 1")
    ring.load(strategy="cdc")
    assert ring.dest.rows("t") == [(9, "a", 1)]


def test_no_strategy_lingers(ring):
    ring.source.run(KEYED, "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3)")
    ring.load(strategy="cdc")
    ring.load(strategy="merge", sql_limit=1)
    ring.load(strategy="delete+insert", cursor="ts")
    assert ring.dest.rows("t", "id") == [(1,), (2,), (3,)]
    ring.source.run("DELETE FROM t WHERE id = 1")
    ring.load(strategy="cdc")
    assert ring.dest.rows("t", "id") == [(2,), (3,)]


def test_replace_keeps_views_indexes_and_constraints(from_sqlite):
    source, dest = from_sqlite.source, from_sqlite.dest
    source.run(KEYLESS, "INSERT INTO t VALUES (1, 'a', 1)")
    dest.run(
        "CREATE TABLE t (id BIGINT, v TEXT NOT NULL, ts BIGINT)",
        "CREATE UNIQUE INDEX by_id ON t (id)",
        "CREATE VIEW names AS SELECT v FROM t",
        "INSERT INTO t VALUES (1, 'old', 0)",
    )
    from_sqlite.load(strategy="replace")
    assert dest.rows("names") == [("a",)]
    for bad_row, cause in [("(1, 'b', 2)", "(?i)unique|duplicate"), ("(2, NULL, 2)", "(?i)null")]:
        source.run("DELETE FROM t WHERE ts = 2", f"INSERT INTO t VALUES {bad_row}")
        assert re.search(cause, from_sqlite.fails())
        assert dest.rows("t") == [(1, "a", 1)]


def test_replace_keeps_grants(pipe):
    both = pipe("sqlite", "postgres")
    both.source.run(KEYED)
    both.load()
    both.dest.run("GRANT SELECT ON t TO pg_monitor")
    both.load()
    assert both.dest.value("SELECT has_table_privilege('pg_monitor', 't', 'SELECT')")


def test_replace_works_under_a_foreign_key(from_sqlite):
    from_sqlite.source.run(KEYED, "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 1)")
    from_sqlite.load()
    from_sqlite.dest.run(
        "CREATE TABLE child (t BIGINT REFERENCES t (id))", "INSERT INTO child VALUES (1)"
    )
    from_sqlite.source.run("UPDATE t SET v = 'new'", "DELETE FROM t WHERE id = 2")
    from_sqlite.load()
    assert from_sqlite.dest.rows("t") == [(1, "new", 1)]
    from_sqlite.source.run("DELETE FROM t")
    assert "foreign key" in from_sqlite.fails().lower()
    assert from_sqlite.dest.rows("t") == [(1, "new", 1)]


def test_a_sqlite_conflict_clause_drops_no_row(light):
    light.source.run(KEYLESS, "INSERT INTO t VALUES (1, 'a', 1), (1, 'b', 2)")
    light.dest.run("CREATE TABLE t (id INTEGER UNIQUE ON CONFLICT IGNORE, v TEXT, ts INTEGER)")
    assert "UNIQUE" in light.fails(strategy="append")


def test_scd2_versions_meet_exactly(from_sqlite):
    options = {"strategy": "scd2", "validity_columns": "since,until"}
    from_sqlite.source.run(KEYED, "INSERT INTO t VALUES (1, 'a', 1)")
    for change in [
        "SELECT 1",
        "UPDATE t SET v = 'b'",
        "DELETE FROM t",
        "INSERT INTO t VALUES (1, 'c', 1)",
    ]:
        from_sqlite.source.run(change)
        from_sqlite.load(**options)
    (a_from, a_to), (b_from, b_to), (c_from, c_to) = from_sqlite.dest.query(
        "SELECT since, until FROM t ORDER BY v"
    )
    assert a_from < a_to == b_from < b_to < c_from and c_to is None


def test_scd2_without_a_key_compares_rows_as_a_multiset(ring):
    ring.source.run(
        KEYLESS, "INSERT INTO t VALUES (1, NULL, 1), (1, NULL, 1), (1, NULL, 1), (2, 'b', 1)"
    )
    ring.load(strategy="scd2")
    ring.source.run("DELETE FROM t", "INSERT INTO t VALUES (1, NULL, 1), (2, 'b', 1), (2, 'b', 1)")
    assert counts(ring.load(strategy="scd2")) == (1, 0, 2)
    assert ring.dest.rows("t WHERE _valid_to IS NULL", "id, v, ts") == ring.source.rows("t")
    assert counts(ring.load(strategy="scd2")) == (0, 0, 0)


def test_delete_insert_with_both_intervals_clears_the_whole_interval(pair):
    pair.source.run("CREATE TABLE t (day DATE, n INTEGER)")
    pair.source.insert("t", *[(f"2025-03-0{day}", day) for day in range(1, 6)])
    pair.load()
    pair.source.run("DELETE FROM t WHERE n IN (1, 2, 4, 5)")
    pair.load(
        strategy="delete+insert",
        cursor="day",
        interval_start="2025-03-02",
        interval_end="2025-03-04",
    )
    assert pair.dest.rows("t", "n") == [(1,), (3,), (5,)]


@pytest.mark.parametrize("strategy", ["cdc", "scd2", "delete+insert"])
def test_a_scope_narrows_the_read_and_the_deletes(ring, strategy):
    options = {"strategy": strategy, "cursor": "ts" if strategy == "delete+insert" else None}
    ring.source.run(
        KEYED,
        "INSERT INTO t VALUES (1, 'eu', 1), (2, 'eu', 1), (3, 'us', 1), (4, 'us', 1), (5, NULL, 1)",
    )
    ring.load(**options, state_name="everything")
    ring.source.run(
        "DELETE FROM t WHERE id IN (2, 3, 5)",
        "UPDATE t SET v = 'eu' WHERE id = 4",
        "INSERT INTO t VALUES (6, 'us', 1)",
    )
    ring.load(**options, scope="v IN ('eu', 'it''s') AND ts >= 1")
    current = "t WHERE _valid_to IS NULL" if strategy == "scd2" else "t"
    assert ring.dest.rows(current, "id, v") == [(1, "eu"), (3, "us"), (4, "eu"), (5, None)]


@pytest.mark.sampled
@pytest.mark.parametrize(
    "scope",
    [
        "name < 'a'",
        "code = 'x'",
        "active = true",
        "ref = 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'",
        "amount BETWEEN 2 AND 9.5",
        "at < '2025-03-01T12:00:00+01:00'",
        "share = 0.1",
        "(note IS NULL AND id NOT IN (-5, 2))",
    ],
)
def test_both_engines_agree_on_a_scope(from_postgres, scope):
    from_postgres.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, name text, code char(3), active bool, ref uuid, "
        "amount numeric(5,2), at timestamptz, share real, note text)",
        "INSERT INTO t VALUES (1, 'Z', 'x', true, "
        "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 9.5, '2025-03-01 10:30Z', 0.1, NULL), "
        "(2, 'b', 'y', false, gen_random_uuid(), 10, '2025-03-01 11:30Z', 0.2, 'x')",
    )
    from_postgres.load(strategy="cdc")
    assert from_postgres.load(strategy="cdc", scope=scope)["rows_read"] == 1
    from_postgres.source.run("DELETE FROM t")
    from_postgres.load(strategy="cdc", scope=scope)
    assert from_postgres.dest.rows("t", "id") == [(2,)]


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", ["cdc", "scd2", "replace", "delete+insert"])
def test_max_deletes_fails_with_nothing_changed(from_sqlite, strategy):
    options = {"strategy": strategy, "cursor": "ts" if strategy == "delete+insert" else None}
    from_sqlite.source.run(
        KEYED, "INSERT INTO t VALUES (1, 'a', 1), (2, 'a', 1), (3, 'a', 1), (4, 'a', 1)"
    )
    from_sqlite.load(**options)
    before = from_sqlite.dest.rows("t")
    from_sqlite.source.run("DELETE FROM t WHERE id > 2", "UPDATE t SET v = 'b'")
    for limit in ["1", "49%"]:
        assert "2 of the 4 rows" in from_sqlite.fails(**options, max_deletes=limit)
    assert from_sqlite.dest.rows("t") == before
    from_sqlite.load(**options, max_deletes="50%")


def test_a_row_security_policy_cannot_make_rows_look_deleted(pipe):
    both = pipe("postgres", "sqlite")
    both.source.run(KEYED, "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 1)")
    both.load(strategy="cdc")
    reader = both.source.reader_uri("t")
    both.source.run(
        "ALTER TABLE t ENABLE ROW LEVEL SECURITY", "CREATE POLICY one ON t USING (id = 1)"
    )
    assert "--source-is-complete" in both.fails(strategy="cdc", source_uri=reader)
    assert both.dest.rows("t", "id") == [(1,), (2,)]
    both.load(strategy="cdc", source_uri=reader, source_is_complete=True)
    assert both.dest.rows("t", "id") == [(1,)]


def test_a_table_loads_into_its_own_database(ring):
    source = ring.source
    source.run(KEYED, "INSERT INTO t VALUES (1, 'a', 1)")
    for _ in range(2):
        ring.load(dest_uri=source.uri, dest_table="copy", strategy="append", cursor="ts")
    assert source.rows("copy") == [(1, "a", 1)]
    assert "both table" in ring.refuses(dest_uri=source.uri)


def test_a_very_wide_table_loads(ring):
    names = [f"c{i}" for i in range(1200)]
    ring.source.run(
        f"CREATE TABLE t (id INTEGER PRIMARY KEY, {' TEXT, '.join(names)} TEXT)",
        "INSERT INTO t (id) VALUES (1)",
    )
    ring.load(strategy="merge")
    ring.source.run("UPDATE t SET c1199 = 'x'")
    assert counts(ring.load(strategy="merge")) == (0, 1, 0)
