"""A flag that is forgotten deletes no row and shows no hidden value."""

import hashlib

import pytest

from command import counts, error_of, floodmark
from logs import LARGE

USERS = "CREATE TABLE t (id INTEGER PRIMARY KEY, email TEXT, password TEXT)"
HASHED = hashlib.sha256(b"a@x").hexdigest()


def users(pipe):
    pipe.source.run(USERS)
    pipe.source.insert("t", (1, "a@x", "one"), (2, "b@x", "two"), (3, "c@x", "three"))
    return pipe


def test_a_cursor_needs_a_strategy(light):
    users(light).load(strategy="merge")
    assert "merge or append" in light.refuses(cursor="id", interval_start=3)
    assert len(light.dest.rows("t")) == 3


@pytest.mark.parametrize(
    "system",
    ["postgres", "duckdb", "mysql", "clickhouse", "mongodb", "delta", "iceberg", "parquet"],
)
def test_the_default_strategy_replaces_only_what_it_loaded(pipe, system):
    both = users(pipe("sqlite", system))
    assert [both.load()["rows_inserted"] for _ in range(2)] == [3, 3]
    both.source.run("UPDATE t SET id = id + 3")
    both.load(strategy="append")
    assert "last loaded by append" in both.fails(2)
    assert len(both.dest.rows("t", "id")) == 6
    both.load(strategy="replace")
    both.load()
    assert both.dest.rows("t", "id") == [(4,), (5,), (6,)]


def test_the_default_strategy_leaves_other_peoples_rows(from_sqlite):
    users(from_sqlite).dest.run(
        USERS, "INSERT INTO t VALUES (9, 'z', 'z')", "CREATE TABLE empty (id INTEGER)"
    )
    assert "floodmark did not load" in from_sqlite.refuses()
    assert counts(from_sqlite.load(dest_table="empty")) == (3, 0, 0)
    assert counts(from_sqlite.load(strategy="replace")) == (3, 0, 1)


def test_an_interval_needs_a_cursor_to_append(light):
    assert "every row again" in users(light).refuses(strategy="append", interval_start=3)


@pytest.mark.parametrize("options", [{}, {"strategy": "merge", "full_refresh": True}])
def test_a_row_policy_empties_no_copy_and_fools_no_verify(pipe, options):
    both = users(pipe("postgres", "duckdb"))
    reader = {"source_uri": both.source.reader_uri("t")}
    both.load(**reader)
    both.source.run("ALTER TABLE t ENABLE ROW LEVEL SECURITY")
    assert "--source-is-complete" in both.fails(**reader, **options)
    assert "--source-is-complete" in error_of(floodmark(*both.arguments("verify", **reader)), 1)
    assert len(both.dest.rows("t")) == 3
    both.load(**reader, **options, source_is_complete=True)
    assert both.verify(**reader, source_is_complete=True)["equal"]


@pytest.mark.parametrize(
    "options",
    [{"strategy": "replace"}, {"strategy": "cdc"}, {"strategy": "merge", "full_refresh": True}],
)
def test_a_forgotten_mask_stops_the_run(from_sqlite, options):
    users(from_sqlite).load(**options, mask="email:hash")
    assert "--mask email:none" in from_sqlite.refuses(**options)
    assert from_sqlite.dest.rows("t", "id, email")[0] == (1, HASHED)
    from_sqlite.load(**options, mask="email:none")
    from_sqlite.load(**options)
    assert from_sqlite.dest.rows("t") == from_sqlite.source.rows("t")


def test_a_mask_outlives_its_table_and_its_sources_address(light):
    users(light).load(mask="email:hash")
    light.dest.run("DROP TABLE t")
    assert "email:none" in light.refuses(state_name="moved")


def test_the_history_forgets_the_windows_of_a_cursor_that_is_now_masked(light):
    users(light).load(strategy="merge", cursor="email")
    light.load(strategy="merge", mask="email:hash", full_refresh=True)
    assert b"c@x" not in light.dest.path.read_bytes()


def test_a_forgotten_exclusion_stops_the_run(light):
    options = {"strategy": "merge", "cursor": "id"}
    users(light).load(**options, sql_exclude_columns="password")
    assert "--mask password:none" in light.refuses(**options)
    light.load(**options, mask="password:none")
    light.load(**options)
    assert light.dest.rows("t") == light.source.rows("t")


@pytest.mark.parametrize("strategy", ["cdc", "scd2", "merge", "upsert", "append"])
def test_a_newly_excluded_column_does_not_stay(light, strategy):
    users(light).load(strategy=strategy)
    without = {"sql_exclude_columns": "password"}
    assert '"password" is left out' in light.refuses(strategy=strategy, **without)
    light.load(strategy=strategy, **without, full_refresh=True)
    light.load(strategy=strategy, **without)
    assert "password" not in light.dest.columns("t")


@pytest.mark.parametrize("way_out", ["DROP COLUMN password", "RENAME COLUMN password TO kept"])
def test_a_column_that_the_table_no_longer_has_may_be_left_out(from_sqlite, way_out):
    users(from_sqlite).load(strategy="cdc")
    assert "is left out" in from_sqlite.refuses(strategy="cdc", select="id,email")
    from_sqlite.dest.run(f"ALTER TABLE t {way_out}")
    assert counts(from_sqlite.load(strategy="cdc", select="id,email")) == (0, 0, 0)


def test_replace_erases_an_excluded_column_in_rows_that_others_refer_to(pipe):
    both = users(pipe("sqlite", "postgres"))
    both.load()
    both.dest.run("CREATE TABLE orders (who bigint REFERENCES t)", "INSERT INTO orders VALUES (1)")
    both.load(sql_exclude_columns="password")
    assert both.dest.rows("t", "password") == [(None,)] * 3


def test_a_column_of_the_users_own_may_share_an_excluded_name(light):
    users(light).dest.run(USERS, "INSERT INTO t VALUES (1, 'old', 'mine')")
    for _ in range(2):
        light.load(strategy="upsert", sql_exclude_columns="password")
    assert light.dest.rows("t")[0] == (1, "a@x", "mine")


def test_another_programs_rows_are_not_taken_to_be_masked(light):
    users(light).dest.run(USERS, f"INSERT INTO t VALUES (1, '{HASHED}', 'one')")
    options = {"strategy": "merge", "mask": "email:hash"}
    assert "--dest-is-masked" in light.refuses(**options)
    assert counts(light.load(**options, dest_is_masked=True)) == (2, 0, 0)
    assert counts(light.load(**options)) == (0, 0, 0)


@pytest.mark.parametrize(
    ("source", "dest", "kind", "bad", "more"),
    [
        ("postgres", "duckdb", "numeric(9, 2)", "'NaN'", {}),
        ("sqlite", "duckdb", "INTEGER", "'n/a'", {"columns": "v:integer"}),
        ("duckdb", "postgres", "TEXT", "chr(0)", {}),
        ("duckdb", "sqlite", "TEXT", "'n/a'", {"columns": "v:integer"}),
    ],
)
def test_a_bad_value_is_named_by_its_key_unless_that_is_masked(pipe, source, dest, kind, bad, more):
    both = pipe(source, dest)
    both.source.run(
        f"CREATE TABLE t (v {kind}, shop TEXT, id INTEGER, other TEXT, PRIMARY KEY (shop, id))",
        f"INSERT INTO t VALUES ('1', 'eu', 76, 'a'), ({bad}, 'eu', 77, 'a')",
    )
    assert 'column "v", the row with shop=eu, id=77: ' in both.fails(**more)
    assert "the row with shop=eu, id=77: '***'" in both.fails(**more, mask="other:hash")
    line = both.fails(**more, mask="id:hash")
    assert "row 2" in line and "77" not in line


@pytest.mark.parametrize("hidden", [{"mask": "email:hash"}, {"sql_exclude_columns": "email"}])
@pytest.mark.parametrize("dest", ["sqlite", "delta"])
def test_a_hidden_column_stays_hidden_under_any_name(pipe, dest, hidden):
    both = users(pipe("postgres", dest))
    both.load(strategy="cdc", **hidden)
    assert "--mask x:none" in both.fails(2, strategy="cdc", select="id, password, email AS x")
    both.source.run("ALTER TABLE t RENAME email TO old", "ALTER TABLE t ADD email text")
    for more in [{}, {"full_refresh": True}]:
        assert "--mask old:none" in both.fails(2, strategy="cdc", **hidden, **more)


def test_a_mask_follows_a_column_that_was_renamed_by_hand(pipe):
    both = users(pipe("postgres", "sqlite"))
    both.load(strategy="merge", mask="email:hash")
    for end in (both.source, both.dest):
        end.run("ALTER TABLE t RENAME email TO mail")
    assert "--mask mail:none" in both.refuses(strategy="merge")
    assert counts(both.load(strategy="merge", mask="mail:hash")) == (0, 0, 0)


def test_a_column_that_the_last_release_loaded_is_not_left_behind(light):
    users(light).load(strategy="cdc")
    light.dest.run(
        "UPDATE _floodmark_state SET runs_json = json_set(json_remove(runs_json, '$.origins', "
        "'$.column_ids', '$.excluded'), '$.format', 1)"
    )
    without = {"strategy": "cdc", "sql_exclude_columns": "password"}
    assert "may hold its values" in light.refuses(**without)
    light.load(**without, dest_is_masked=True)
    light.load(**without)


def test_the_default_strategy_leaves_another_table_that_took_the_name(light):
    users(light).load()
    light.dest.run("DROP TABLE t", "CREATE TABLE t (id INTEGER)", "INSERT INTO t VALUES (9)")
    assert "floodmark did not load" in light.refuses()


def test_a_column_that_a_query_no_longer_gives_is_erased(light):
    # Enough to fill pages that the reload does not use again.
    users(light).source.insert("t", (4, "d@x" * 100_000, "four"))
    light.load()
    light.load(source_table="query:SELECT id, password FROM t", full_refresh=True)
    assert b"d@x" not in light.dest.path.read_bytes()


def test_a_masked_key_does_not_show_in_a_topics_message_key(light):
    light.source.run(
        "CREATE TABLE t (email TEXT PRIMARY KEY, _kafka_key TEXT)",
        "INSERT INTO t VALUES ('a@x', 'a@x')",
    )
    assert "_kafka_key may hold the same" in light.refuses(mask="email:hash")
    light.load(mask=["email:hash", "_kafka_key:hash"])


@pytest.mark.parametrize(
    ("dest", "columns", "kind"),
    [
        ("mariadb", "id int PRIMARY KEY, v timestamp NOT NULL DEFAULT now()", "timestamptz"),
        ("mysql", "id int PRIMARY KEY, v int AUTO_INCREMENT UNIQUE", "int"),
        ("sqlite", "id int, v INTEGER PRIMARY KEY", "int"),
    ],
)
def test_no_value_is_made_up_for_a_null(pipe, dest, columns, kind):
    both = pipe("postgres", dest)
    both.source.run(f"CREATE TABLE t (id int PRIMARY KEY, v {kind})", "INSERT INTO t VALUES (1)")
    both.dest.run(f"CREATE TABLE t ({columns})")
    for strategy in ("append", "merge"):
        assert 'column "v", the row with id=1: it is NULL' in both.fails(strategy=strategy)
    assert both.dest.rows("t") == []
    both.load(strategy="append", sql_exclude_columns="v")
    assert both.dest.rows("t", "id") == [(1,)]


@pytest.mark.parametrize("rejects", [None, "bad"])
def test_what_a_log_does_not_send_is_not_taken_for_null(capture, rejects):
    both = capture("mariadb")
    both.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, at timestamptz, big text, v int)",
        f"INSERT INTO t SELECT i, '2025-01-01', {LARGE.format(1)}, 0 FROM generate_series(1, 2) i",
    )
    both.dest.run(
        "CREATE TABLE t (id int PRIMARY KEY, at timestamp NOT NULL, big longtext NOT NULL, v int)"
    )
    both.load(strategy="cdc", rejects=rejects)
    both.source.run("DELETE FROM t WHERE id = 1", "UPDATE t SET v = 1")
    assert counts(both.load(strategy="cdc", rejects=rejects)) == (0, 1, 1)
    assert both.dest.rows("t", "id, big, v") == both.source.rows("t", "id, big, v")
