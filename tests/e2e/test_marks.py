"""Windows, the overlap, limits and intervals, and when a mark is forgotten."""

import pytest

from command import counts, floodmark, report_of

KEYED = "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT, ts INTEGER)"
APPEND = {"strategy": "append", "cursor": "ts"}
MERGE = {"strategy": "merge", "cursor": "ts"}


def numbers(pipe, *values):
    pipe.source.run("CREATE TABLE IF NOT EXISTS t (ts INTEGER)")
    pipe.source.insert("t", *[(value,) for value in values])


def loaded(pipe):
    return [row[0] for row in pipe.dest.rows("t", "ts")]


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", ["append", "merge"])
@pytest.mark.parametrize(
    ("kind", "tie", "later"),
    [
        ("DATE", "2025-03-01", "2025-03-02"),
        ("TIMESTAMP", "2025-03-01 10:00:00.123456", "2025-03-01 10:00:00.123457"),
        ("TIMESTAMPTZ", "2025-03-01 10:00:00.123456+00:00", "2025-03-01 07:00:00.123457-03:00"),
        ("DECIMAL(12,2)", "9.10", "10.01"),
        ("BIGINT", "9007199254740992", "9007199254740993"),
        ("REAL", "0.1", "0.3"),
        ("TEXT", "it's", "its own"),
    ],
)
def test_a_tie_at_the_mark_arrives_once(ring, strategy, kind, tie, later):
    ring.source.run(f"CREATE TABLE t (id INTEGER PRIMARY KEY, ts {kind})")
    for row in [(1, tie), (2, tie), (3, later)]:
        ring.source.insert("t", row)
        assert counts(ring.load(strategy=strategy, cursor="ts")) == (1, 0, 0)
    report = ring.load(strategy=strategy, cursor="ts")
    assert (report["rows_read"], counts(report)) == (1, (0, 0, 0))
    assert ring.dest.rows("t", "id") == [(1,), (2,), (3,)]


@pytest.mark.parametrize(
    ("engine", "kind", "low", "high"),
    [
        (
            "duckdb",
            "TIMESTAMP_NS",
            "2025-03-01 10:00:00.000000001",
            "2025-03-01 10:00:00.000000002",
        ),
        ("duckdb", "HUGEINT", "1" + "0" * 38, "1" + "0" * 37 + "1"),
        ("duckdb", "DATE", "0045-03-15 (BC)", "0044-03-15 (BC)"),
        ("postgres", "timestamptz", "0044-03-15 10:00Z BC", "0044-03-15 11:00Z BC"),
        ("postgres", "numeric", "9." + "0" * 40 + "1", "10." + "0" * 40 + "1"),
        ("postgres", "text", "a", "B"),
        ("sqlite", "DECIMAL_TEXT", "9.5", "10.25"),
    ],
)
def test_a_mark_keeps_its_sources_precision_and_order(pipe, engine, kind, low, high):
    both = pipe(engine, "sqlite")
    both.source.run(f"CREATE TABLE t (ts {kind})")
    for value in [low, high]:
        both.source.insert("t", (value,))
        assert counts(both.load(**APPEND)) == (1, 0, 0)
    report = both.load(**APPEND)
    assert (report["rows_read"], counts(report)) == (1, (0, 0, 0))


@pytest.mark.sampled
@pytest.mark.parametrize("declared", ["TIMESTAMP", "TEXT", ""])
def test_sqlite_times_order_as_times_in_any_spelling(from_sqlite, declared):
    from_sqlite.source.run(f"CREATE TABLE t (id INTEGER, ts {declared})")
    from_sqlite.load(**APPEND)
    spellings = [
        "2025-03-01",
        "2025-03-01T10:00:00Z",
        "2025-03-01 10:30",
        "2025-03-01T09:45:00.5-01:00",
        "2025-03-01 10:45:00.500",
    ]
    for number, text in enumerate(spellings):
        from_sqlite.source.insert("t", (number, text))
        assert counts(from_sqlite.load(**APPEND)) == (1, 0, 0)
    assert from_sqlite.mark() == "2025-03-01 10:45:00.500000"


def test_a_sqlite_cursor_that_is_no_time_is_an_error(light):
    light.source.run(
        "CREATE TABLE t (ts TIMESTAMP)", "INSERT INTO t VALUES ('2025-03-01'), ('03/02/2025')"
    )
    assert "03/02/2025" in light.fails(**APPEND)


def test_an_identical_row_at_the_mark_is_a_second_row(ring):
    numbers(ring, 1, 2, None)
    ring.load(**APPEND)
    numbers(ring, 2, None)
    for _ in range(2):
        ring.load(**APPEND)
    assert loaded(ring) == [None, None, 1, 2, 2]


def test_a_new_column_doubles_no_row_at_the_mark(ring):
    numbers(ring, 1, None)
    ring.load(**APPEND)
    ring.source.run("ALTER TABLE t ADD COLUMN v TEXT DEFAULT 'a'")
    for value in ["b", "c"]:
        ring.load(**APPEND)
        ring.source.insert("t", (1, value))
    ring.load(**APPEND)
    assert ring.dest.rows("t") == [(None, None), (1, None), (1, "b"), (1, "c")]


def test_a_table_with_only_null_cursors_is_not_doubled(ring):
    for values in [(None,), (None,), (1,), ()]:
        numbers(ring, *values)
        ring.load(**APPEND)
    assert loaded(ring) == [None, None, 1]


def test_null_cursors_can_be_skipped_or_be_an_error(ring):
    numbers(ring, 1, None)
    assert "ts is NULL" in ring.fails(**APPEND, null_cursor="error")
    ring.load(**APPEND, null_cursor="skip")
    assert loaded(ring) == [1]


def test_an_open_boundary_reads_exactly_the_window(ring):
    numbers(ring, 1, None)
    assert "NULL are not loaded" in ring.load(**APPEND, cursor_boundary="open")["stderr"]
    numbers(ring, 1, 2)
    assert ring.load(**APPEND, cursor_boundary="open")["rows_read"] == 1
    assert loaded(ring) == [1, 2]


@pytest.mark.parametrize(
    ("kind", "finite", "odd"),
    [
        ("float8", "1.5", ["NaN", "Infinity", "-Infinity"]),
        ("numeric", "1.5", ["NaN", "Infinity", "-Infinity"]),
        ("timestamp", "2025-03-01 10:00:00", ["infinity", "-infinity"]),
    ],
)
def test_an_infinite_cursor_counts_as_null(from_postgres, kind, finite, odd):
    from_postgres.source.run(f"CREATE TABLE t (ts {kind})")
    from_postgres.source.insert("t", *[(value,) for value in [finite, *odd]])
    for _ in range(2):
        from_postgres.load(**APPEND)
    assert from_postgres.mark() == finite
    assert from_postgres.dest.value("SELECT COUNT(*) FROM t") == 1 + len(odd)


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", ["append", "merge", "upsert", "delete+insert"])
def test_lookback_catches_rows_below_the_mark(ring, strategy):
    options = {"strategy": strategy, "cursor": "ts", "lookback": "2h"}
    ring.source.run("CREATE TABLE t (id INTEGER PRIMARY KEY, ts TIMESTAMP)")
    ring.source.insert("t", (1, "2025-03-01 09:00:00"), (2, "2025-03-01 10:00:00"))
    ring.load(**options)
    ring.source.insert("t", (3, "2025-03-01 08:00:00"), (4, "2025-03-01 07:59:59"))
    for _ in range(2):
        ring.load(**options)
    assert ring.dest.rows("t", "id") == [(1,), (2,), (3,)]


def test_interval_start_only_says_where_a_first_run_begins(ring):
    numbers(ring, 1, 2, 3)
    ring.load(**APPEND, interval_start=2)
    numbers(ring, 4, 5)
    ring.load(**APPEND, interval_start=5, lookback=100)
    assert loaded(ring) == [2, 3, 4, 5]


def test_a_backfill_includes_both_ends_and_moves_no_mark(ring):
    numbers(ring, 1, 2, 3, 4, 5, 6, None)
    ring.load(**APPEND, interval_start=4, null_cursor="skip")
    for _ in range(2):
        ring.load(**APPEND, interval_start=2, interval_end=4)
    assert loaded(ring) == [2, 3, 4, 5, 6] and ring.mark() == 6


@pytest.mark.parametrize("limit", [{"sql_limit": 2}, {"yield_limit": 1, "page_size": 2}])
def test_a_limit_reads_the_lowest_rows_and_their_ties(ring, limit):
    numbers(ring, 5, 2, 1, 2, 2, 4, 3)
    marks = [ring.load(**APPEND, **limit)["mark"] for _ in range(4)]
    assert marks == [2, 4, 5, 5] and loaded(ring) == [1, 2, 2, 2, 3, 4, 5]


def test_a_limit_without_a_cursor_reads_that_many(ring):
    numbers(ring, 1, 2, 3)
    assert ring.load(sql_limit=2)["rows_read"] == 2


def test_a_query_binds_its_intervals_outside_strings_and_comments(ring):
    ring.source.run("CREATE TABLE t (day DATE)")
    ring.source.insert("t", ("2025-03-01",), ("2025-03-02",), ("2025-03-03",))
    query = (
        "query:SELECT ':interval_start' AS note FROM t /* :interval_end */ "
        "WHERE day >= :interval_start AND day <= :interval_end -- it's :interval_start"
    )
    assert ring.load(source_table=query)["rows_read"] == 3
    assert ring.load(source_table=query, interval_start="2025-03-02")["rows_read"] == 2
    ring.load(source_table=query, interval_start="2025-03-02", interval_end="2025-03-02")
    assert ring.dest.rows("t") == [(":interval_start",)]


def test_views_expressions_and_awkward_names_are_read_as_given(ring):
    ring.source.run(
        'CREATE TABLE base ("My column" INTEGER, "user" TEXT, "net-total" INTEGER, secret TEXT)',
        "INSERT INTO base VALUES (1, 'ann', 10, 'x'), (2, 'bob', 20, 'x'), (NULL, 'cy', 30, 'x')",
        "CREATE VIEW t AS SELECT * FROM base",
    )
    select = ["user, net-total", 'coalesce("My column", 0) + 1 AS next']
    report = ring.load(
        strategy="merge",
        key="user",
        cursor="My column",
        select=select,
        where='"net-total" <> 20 OR 1=0',
    )
    assert ring.dest.columns("t") == ["user", "net-total", "next"] and report["mark"] == 1
    assert ring.dest.rows("t") == [("ann", 10, 2), ("cy", 30, 1)]
    ring.load(dest_table="u", sql_exclude_columns="secret,user")
    assert ring.dest.columns("u") == ["My column", "net-total"]


def test_a_fresh_machine_needs_nothing_local(ring, tmp_path):
    for number in [1, 2]:
        numbers(ring, number * 10, number * 10 + 1)
        home = tmp_path / f"home{number}"
        home.mkdir()
        result = floodmark(*ring.arguments(**APPEND, json=True), cwd=home, env={"HOME": str(home)})
        assert counts(report_of(result)) == (2, 0, 0) and not list(home.iterdir())


def test_a_failed_run_moves_no_mark(from_sqlite):
    from_sqlite.source.run("CREATE TABLE t (ts INTEGER, n INTEGER)", "INSERT INTO t VALUES (1, 1)")
    from_sqlite.dest.run("CREATE TABLE t (ts BIGINT, n BIGINT CHECK (n > 0))")
    from_sqlite.load(**APPEND)
    from_sqlite.source.run("INSERT INTO t VALUES (2, 2), (3, -3), (4, 4)")
    assert "check" in from_sqlite.fails(**APPEND).lower()
    from_sqlite.source.run("UPDATE t SET n = 3 WHERE ts = 3")
    from_sqlite.load(**APPEND)
    assert loaded(from_sqlite) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "statements",
    [
        ["DROP TABLE t"],
        ["DELETE FROM t"],
        ["DROP TABLE t", KEYED, "INSERT INTO t VALUES (2, 'b', 2)"],
    ],
)
def test_a_mark_never_outlives_its_rows(from_sqlite, statements):
    from_sqlite.source.run(KEYED, "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2)")
    from_sqlite.load(**MERGE)
    from_sqlite.dest.run(*statements)
    from_sqlite.load(**MERGE)
    assert loaded(from_sqlite) == [1, 2]


@pytest.mark.parametrize(
    ("options", "mark"),
    [
        ({"strategy": "replace"}, None),
        ({"strategy": "append"}, None),
        ({"strategy": "upsert", "key": "ts"}, 1),
        (APPEND | {"full_refresh": True}, 2),
    ],
)
def test_which_runs_forget_the_mark(light, options, mark):
    numbers(light, 1)
    light.load(**APPEND)
    numbers(light, 2)
    light.load(**options)
    assert light.mark() == mark


def test_append_after_a_keyed_run_without_a_cursor_doubles_nothing(ring):
    numbers(ring, 1)
    ring.load(**APPEND)
    numbers(ring, 2, 3)
    ring.load(strategy="upsert", key="ts")
    ring.load(**APPEND)
    assert loaded(ring) == [1, 2, 3]


def test_each_source_has_its_own_mark_and_its_own_keys(light, database):
    other = database("sqlite")
    other.run(KEYED, "INSERT INTO t VALUES (1, 'b', 1)")
    light.source.run(KEYED, "INSERT INTO t VALUES (1, 'a', 1), (2, 'a', 1), (3, 'a', 5)")
    light.load(**APPEND)
    light.load(**APPEND, source_uri=other.uri, interval_start=0)
    other.run("INSERT INTO t VALUES (2, 'b', 1)")
    light.load(**APPEND, source_uri=other.uri)
    assert light.dest.rows("t", "id, v") == [(1, "a"), (1, "b"), (2, "a"), (2, "b"), (3, "a")]
    assert sorted(state["mark"] for state in light.state("show")["states"]) == [1, 5]


def test_a_source_that_moved_doubles_no_row(light):
    numbers(light, 1, 2)
    light.load(**APPEND)
    numbers(light, 3)
    moved = light.source.path.rename(light.source.path.with_name("moved.db"))
    line = light.fails(**APPEND, source_uri=f"sqlite:///{moved}", interval_start=2)
    name = line.partition("--state-name ")[2].partition(". Else")[0]
    light.load(**APPEND, source_uri=f"sqlite:///{moved}", state_name=name)
    assert loaded(light) == [1, 2, 3]


@pytest.mark.parametrize("strategy", ["merge", "delete+insert"])
@pytest.mark.parametrize("key", ["id", "id,shop"])
def test_a_row_with_no_cursor_never_displaces_a_later_version(ring, strategy, key):
    ring.source.run("CREATE TABLE t (id INTEGER, shop INTEGER, ts INTEGER)")
    ring.source.insert("t", (7, 1, None), (7, 1, 5), (8, 1, 10), (9, 1, 6))
    ring.load(strategy=strategy, cursor="ts", key=key)
    ring.source.run("UPDATE t SET ts = NULL WHERE id = 9")
    ring.load(strategy=strategy, cursor="ts", key=key)
    assert ring.dest.rows("t", "id, ts") == [(7, 5), (8, 10), (9, None)]


@pytest.mark.parametrize(("declared", "values"), [("TEXT", ["", "2025-03-01"]), ("", ["5", 3])])
def test_a_sqlite_cursor_with_no_one_order_is_an_error(light, declared, values):
    light.source.run(f"CREATE TABLE t (ts {declared})")
    numbers(light, *values)
    light.fails(**APPEND)
    assert light.dest.tables() == []


def test_a_state_name_follows_a_source_that_moves(light):
    numbers(light, 1)
    light.load(**APPEND, state_name="shop")
    numbers(light, 2)
    moved = light.source.path.rename(light.source.path.with_name("moved.db"))
    assert counts(light.load(**APPEND, state_name="shop", source_uri=f"sqlite:///{moved}")) == (
        1,
        0,
        0,
    )


def test_merge_with_a_cursor_after_replace_keeps_the_rows(ring):
    ring.source.run(KEYED, "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2)")
    ring.load()
    assert [counts(ring.load(**MERGE)) for _ in range(2)] == [(0, 0, 0)] * 2
    assert loaded(ring) == [1, 2]
