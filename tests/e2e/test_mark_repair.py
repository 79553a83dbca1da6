"""A mark hides no row: not from the future, not above the source, and not from a new column."""

import datetime

import pytest

from command import counts, finish

CURSOR_STRATEGIES = ["append", "merge", "upsert", "delete+insert"]
KEYED = CURSOR_STRATEGIES[1:]
TIMED = "CREATE TABLE t (id INTEGER PRIMARY KEY, ts {})"
COUNTED = "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT)"


def ids(pipe):
    return [row[0] for row in pipe.dest.rows("t", "id")]


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", CURSOR_STRATEGIES)
def test_a_row_in_the_future_arrives_once_and_hides_no_later_row(ring, strategy):
    ring.source.run(TIMED.format("TIMESTAMP"))
    ring.source.insert("t", (1, "2025-03-01 10:00:00"), (2, "2205-03-01 10:00:00"))
    assert ring.load(strategy=strategy, cursor="ts")["mark"] == "2025-03-01 10:00:00"
    ring.source.insert("t", (3, "2025-03-02 10:00:00"))
    for _ in range(2):
        assert ring.load(strategy=strategy, cursor="ts")["stderr"] == ""
    assert ids(ring) == [1, 2, 3] and ring.mark() == "2025-03-02 10:00:00"


@pytest.mark.sampled
@pytest.mark.parametrize("more", [{}, {"step": "1d"}, {"sql_limit": 1}, {"source_table": "t*"}])
@pytest.mark.parametrize("kind", ["date", "timestamptz"])
def test_only_future_rows_leave_no_mark(pipe, kind, more):
    both = pipe("postgres", "duckdb")
    both.source.run(TIMED.format(kind))
    for row in [(1, "2205-01-01"), (2, "2025-01-01"), (3, "2025-01-05")]:
        both.source.insert("t", row)
        both.load(strategy="append", cursor="ts", **more)
        assert (both.mark() or "2025").startswith(row[1] if row[0] > 1 else "2025")
    assert ids(both) == [1, 2, 3]


def test_a_future_row_is_not_doubled_when_its_time_comes(pipe):
    both = pipe("postgres", "sqlite")
    both.source.run("CREATE TABLE t (ts timestamptz)", "INSERT INTO t VALUES (now() + '2s')")
    both.load(strategy="append", cursor="ts")
    both.source.run("SELECT pg_sleep_until(ts) FROM t")
    assert counts(both.load(strategy="append", cursor="ts")) == (0, 0, 0) and both.mark()


def test_a_time_with_no_zone_is_held_to_the_servers_own_clock(pipe):
    both = pipe("postgres", "sqlite")
    both.source.run(
        TIMED.format("timestamp"), f"ALTER DATABASE {both.source.name} SET timezone = 'Etc/GMT+8'"
    )
    local = datetime.datetime.now(datetime.UTC).replace(tzinfo=None) - datetime.timedelta(hours=8)
    for row in [(1, local + datetime.timedelta(hours=3)), (2, local)]:
        both.source.insert("t", row)
        both.load(strategy="append", cursor="ts")
    assert ids(both) == [1, 2]


@pytest.mark.parametrize("strategy", ["append", "merge"])
def test_a_stored_mark_in_the_future_is_repaired(ring, strategy):
    ring.source.run(TIMED.format("DATE"))
    ring.source.insert("t", (1, "2025-03-01"), (2, "2205-03-01"))
    ring.load(strategy=strategy, cursor="ts")
    ring.state("set", value="2205-03-01")
    ring.source.insert("t", (3, "2025-03-02"))
    assert counts(ring.load(strategy=strategy, cursor="ts")) == (1, 0, 0)
    assert ids(ring) == [1, 2, 3] and ring.mark() == "2025-03-02"


def fill(database, *values):
    database.insert("t", *enumerate(values, 1))


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", CURSOR_STRATEGIES)
def test_a_source_that_starts_over_is_read_again(ring, strategy):
    ring.source.run(COUNTED)
    fill(ring.source, *"abcde")
    ring.load(strategy=strategy, cursor="id")
    ring.source.run("DELETE FROM t")
    fill(ring.source, "x", "y")
    assert ring.load(strategy=strategy, cursor="id")["mark"] == 2
    ring.source.insert("t", (3, "z"))
    for _ in range(2):
        ring.load(strategy=strategy, cursor="id")
    expected = "abcdexyz" if strategy == "append" else "dexyz"
    assert "".join(value for (value,) in ring.dest.rows("t", "v")) == expected


@pytest.mark.parametrize("table", ["t", "t*"])
def test_a_restarted_sequence_is_noticed_even_after_it_has_passed_the_mark(pipe, table):
    both = pipe("postgres", "duckdb")
    options = {"strategy": "append", "cursor": "id", "source_table": table}
    both.source.run(
        "CREATE TABLE t (id serial PRIMARY KEY, v text)", "INSERT INTO t (v) VALUES ('a'), ('b')"
    )
    both.load(**options)
    both.source.run(
        "VACUUM FULL t",
        "ALTER SEQUENCE t_id_seq AS bigint",
        "UPDATE t SET v = 'edited' WHERE id = 1",
    )
    both.load(**options)
    both.source.run("TRUNCATE t RESTART IDENTITY", "INSERT INTO t (v) VALUES ('x'), ('y'), ('z')")
    both.load(**options)
    assert "".join(value for (value,) in both.dest.rows("t", "v")) == "abxyz"


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", ["append", "merge"])
def test_deleting_the_newest_row_or_emptying_a_queue_stops_nothing(ring, strategy):
    ring.source.run(COUNTED)
    fill(ring.source, *"abc")
    inserted = []
    for change in [
        "SELECT 1",
        "DELETE FROM t WHERE id = 3",
        "INSERT INTO t VALUES (3, 'c')",  # As a replica that has caught up shows it again.
        "DELETE FROM t",
        "INSERT INTO t VALUES (4, 'd')",
    ]:
        ring.source.run(change)
        inserted.append(ring.load(strategy=strategy, cursor="id")["rows_inserted"])
    assert inserted == [3, 0, 0, 0, 1] and ids(ring) == [1, 2, 3, 4]


def test_a_row_that_leaves_the_filter_or_a_mark_set_by_hand_causes_no_second_read(light):
    options = {"strategy": "append", "cursor": "id", "where": "v <> 'gone'"}
    light.source.run(COUNTED)
    fill(light.source, *"abc")
    light.load(**options)
    light.source.run("UPDATE t SET v = 'gone' WHERE id = 3")
    assert light.load(**options)["rows_read"] == 0
    light.state("set", value=10)
    assert [light.load(**options)["rows_read"] for _ in range(2)] == [0, 0] and light.mark() == 10


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", KEYED)
def test_a_new_column_is_filled_in_the_old_rows(ring, strategy):
    ring.source.run(COUNTED)
    fill(ring.source, *"abc")
    ring.load(strategy=strategy, cursor="id")
    ring.dest.run("ALTER TABLE t ADD COLUMN own TEXT", "UPDATE t SET own = 'mine' WHERE id = 1")
    ring.source.run(
        "ALTER TABLE t ADD COLUMN tier INTEGER DEFAULT 7", "INSERT INTO t VALUES (4, 'd', 8)"
    )
    ring.load(strategy=strategy, cursor="id")
    assert ring.dest.rows("t", "id, tier, own") == [
        (1, 7, "mine"),
        (2, 7, None),
        (3, 7, None),
        (4, 8, None),
    ]
    assert ring.load(strategy=strategy, cursor="id")["rows_read"] == 1


@pytest.mark.parametrize("system", ["mysql", "clickhouse", "mongodb", "turso", "delta", "iceberg"])
def test_other_systems_fill_a_new_column_and_follow_a_rename(pipe, system):
    both = pipe("postgres", system)
    both.source.run(COUNTED)
    fill(both.source, *"abc")
    both.load(strategy="merge", cursor="id")
    both.source.run("ALTER TABLE t ADD tier int NOT NULL DEFAULT 7", "ALTER TABLE t RENAME v TO w")
    both.load(strategy="merge", cursor="id")
    assert both.dest.rows("t", "id, w, tier") == both.source.rows("t")


def test_a_column_that_a_backfill_added_or_that_was_created_again_is_filled(pipe):
    both = pipe("postgres", "duckdb")
    options = {"strategy": "merge", "cursor": "id"}
    both.source.run(COUNTED)
    fill(both.source, *"abc")
    both.load(**options)
    for change in ["ADD tier int DEFAULT 7", "DROP v, ADD v text DEFAULT 'new'"]:
        both.source.run(f"ALTER TABLE t {change}")
        both.load(**options, interval_start=2, interval_end=2)
        both.load(**options)
        assert both.dest.rows("t", "id, v, tier") == both.source.rows("t", "id, v, tier")


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", ["append", "merge", "scd2", "cdc"])
def test_a_rename_that_the_catalog_proves_is_a_rename(from_postgres, strategy):
    follows = strategy in ("append", "merge")
    from_postgres.source.run(COUNTED)
    fill(from_postgres.source, *"abc")
    from_postgres.load(strategy=strategy, cursor="id" if follows else None, mask="v:hash")
    from_postgres.dest.run("CREATE INDEX by_v ON t (v)")
    before = from_postgres.dest.rows("t")
    from_postgres.source.run("ALTER TABLE t RENAME v TO w", "ALTER TABLE t RENAME id TO key")
    options = {"strategy": strategy, "cursor": "key" if follows else None}
    assert "--mask w:none" in from_postgres.refuses(**options)
    assert "renamed" in from_postgres.refuses(**options, mask="w:hash", schema_change="fail")
    report = from_postgres.load(**options, mask="w:hash")
    assert counts(report) == (0, 0, 0) and report["rows_read"] == (1 if follows else 3)
    assert {"change": "renamed", "column": "w", "from": "v", "to": "w"} in report["schema_changes"]
    assert (
        from_postgres.dest.columns("t")[:2] == ["key", "w"]
        and from_postgres.dest.rows("t") == before
    )


def test_a_rename_that_nothing_proves_loses_no_value(from_sqlite):
    from_sqlite.source.run(COUNTED)
    fill(from_sqlite.source, *"ab")
    from_sqlite.load(strategy="merge", cursor="id")
    from_sqlite.source.run("ALTER TABLE t RENAME v TO w")
    from_sqlite.load(strategy="merge", cursor="id")
    assert from_sqlite.dest.rows("t", "v, w") == [("a", "a"), ("b", "b")]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"source_table": "t*"},
        {"select": "*, now() AS seen"},
        {"source_table": "query:SELECT *, CAST(random() AS text) AS r FROM t", "key": "id"},
    ],
)
def test_deleting_the_newest_row_brings_no_old_row_again(pipe, options):
    both = pipe("postgres", "sqlite")
    both.source.run(COUNTED)
    fill(both.source, *"abcd")
    both.load(strategy="append", cursor="id", **options)
    both.source.run("UPDATE t SET v = 'edited' WHERE id < 3", "DELETE FROM t WHERE id = 4")
    for _ in range(2):
        both.load(strategy="append", cursor="id", **options)
    assert ids(both) == [1, 2, 3, 4] and both.mark() == 3


def test_a_late_commit_arrives_after_the_newest_row_was_deleted(pipe):
    both = pipe("postgres", "sqlite")
    options = {"strategy": "append", "cursor": "id", "source_table": "t*"}
    both.source.run(COUNTED, "INSERT INTO t VALUES (1), (2)")
    both.load(**options)
    with both.source.session(autocommit=False) as slow:
        slow.execute("INSERT INTO t VALUES (3)")
        both.source.run("INSERT INTO t VALUES (4), (5)")
        both.load(**options)
    both.source.run("DELETE FROM t WHERE id = 5")
    both.load(**options)
    assert ids(both) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("key", ["id", None])
@pytest.mark.parametrize("change", ["ALTER TABLE t ADD z INTEGER", "DELETE FROM t WHERE id = 4"])
def test_reading_again_deletes_nothing_that_the_source_has_purged(light, change, key):
    options = {"strategy": "delete+insert", "cursor": "ts", "key": key}
    light.source.run("CREATE TABLE t (id INTEGER, ts DATE)")
    light.source.insert(
        "t", (1, "2025-01-01"), (2, "2025-01-01"), (3, "2025-01-02"), (4, "2025-01-03")
    )
    light.load(**options)
    light.source.run("DELETE FROM t WHERE id = 1", change)
    light.load(**options)
    assert ids(light) == [1, 2, 3, 4]


def test_an_older_file_is_not_loaded_over_a_newer_one(drop):
    for cursor, status in [("ts", 0), ("version", 2)]:
        options = {"strategy": "merge", "key": "id", "cursor": cursor, "dest_table": cursor}
        drop.put("a.csv", "id,v,ts,version\n1,new,2020-01-02,2\n").load(**options)
        drop.put("a.csv", "id,v,ts,version\n1,old,2020-01-01,1\n")
        assert finish(drop.start(**options)).returncode == status
        assert drop.dest.rows(cursor, "v") == [("new",)]


@pytest.mark.parametrize("strategy", ["append", "merge"])
def test_a_row_in_the_future_does_not_hide_that_the_source_went_back(light, strategy):
    light.source.run(TIMED.format("DATE"))
    light.source.insert("t", (1, "2025-01-01"), (2, "2025-01-05"), (3, "2205-01-01"))
    light.load(strategy=strategy, cursor="ts")
    light.source.run("DELETE FROM t WHERE id = 2", "INSERT INTO t VALUES (4, '2025-01-02')")
    light.load(strategy=strategy, cursor="ts")
    assert ids(light) == [1, 2, 3, 4]


def test_a_time_in_text_is_held_to_the_clock(pipe):
    both = pipe("postgres", "sqlite")
    both.source.run(TIMED.format("text"))
    for row in [(1, "2025-01-01T10:00"), (2, "2205-01-01T10:00"), (3, "2025-01-02T10:00")]:
        both.source.insert("t", row)
        both.load(strategy="append", cursor="ts")
    assert ids(both) == [1, 2, 3]


def test_a_fill_reaches_the_backfilled_rows_and_no_others(light):
    options = {"strategy": "merge", "cursor": "id"}
    light.source.run(COUNTED)
    fill(light.source, *"abcde")
    light.load(**options, interval_start=3)
    light.load(**options, interval_start=2, interval_end=2)
    light.state("set", value=4)
    light.source.run("ALTER TABLE t ADD tier INTEGER DEFAULT 7")
    light.load(**options)
    assert light.dest.rows("t", "id, tier") == [(2, 7), (3, 7), (4, 7), (5, 7)]


def test_reading_again_keeps_the_tables_own_columns(light):
    light.source.run(COUNTED)
    fill(light.source, *"abc")
    light.load(strategy="merge", cursor="id")
    light.dest.run("ALTER TABLE t ADD own TEXT", "UPDATE t SET own = 'mine'")
    light.source.run("ALTER TABLE t ADD tier INTEGER DEFAULT 7", "DELETE FROM t WHERE id = 3")
    light.load(strategy="merge", cursor="id", step=1)
    assert light.dest.rows("t", "tier, own") == [(None, "mine"), (7, "mine"), (7, "mine")]
