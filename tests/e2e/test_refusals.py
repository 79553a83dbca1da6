"""Unsafe requests get one line and exit 2, on --dry-run too, and create nothing."""

import pytest

from command import floodmark

KEYED = "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT, ts INTEGER)"
BINDING = "query:SELECT * FROM t WHERE ts BETWEEN :interval_start AND :interval_end"
PARTIAL_READS = [
    ({"cursor": "ts"}, "--incremental-key"),
    ({"sql_limit": 1}, "--sql-limit"),
    ({"yield_limit": 1}, "--yield-limit"),
    ({"where": "id > 0"}, "--where"),
    ({"step": 1}, "--step"),
    ({"source_table": BINDING, "key": "id", "interval_start": 1}, "--interval-start"),
    ({"source_table": BINDING, "key": "id", "interval_end": 1}, "--interval-end"),
]
MERGE = {"strategy": "merge", "cursor": "ts"}
DELETE_INSERT = {"strategy": "delete+insert", "cursor": "ts"}
REFUSED = [
    *[
        ({"strategy": strategy} | options, f"{strategy} cannot be combined with {flag}")
        for strategy in ("cdc", "scd2")
        for options, flag in PARTIAL_READS
    ],
    *[
        case
        for strategy in ("merge", "upsert", "cdc")
        for case in [
            ({"strategy": strategy, "source_table": "keyless"}, "table keyless declares none"),
            ({"strategy": strategy, "source_table": "query:SELECT * FROM t"}, "the query declares"),
            ({"strategy": strategy, "select": "v"}, "Give --primary-key"),
        ]
    ],
    ({"strategy": "delete+insert"}, "needs a cursor"),
    (DELETE_INSERT | {"where": "id > 0"}, "--where"),
    (DELETE_INSERT | {"yield_limit": 1}, "--yield-limit"),
    (DELETE_INSERT | {"sql_limit": 1, "interval_end": 5}, "--sql-limit on a backfill"),
    (DELETE_INSERT | {"select": "id,v"}, "not among the columns loaded"),
    (
        {"strategy": "append", "cursor": "ts", "select": "id"},
        "--select, or pass --cursor-boundary open",
    ),
    ({"strategy": "replace", "cursor": "ts", "step": 1}, "--step cannot be combined with replace"),
    (MERGE | {"step": 1, "full_refresh": True}, "--full-refresh"),
    (MERGE | {"step": 0}, "above zero"),
    (MERGE | {"step": "1d"}, "Give a number"),
    (MERGE | {"lookback": -5}, "above zero"),
    (MERGE | {"lookback": 5, "cursor_boundary": "open"}, "--lookback"),
    (MERGE | {"interval_start": "yesterday"}, "--interval-start needs a value of type integer"),
    (MERGE | {"interval_start": 5, "interval_end": 4}, "is after"),
    (MERGE | {"scope": "id = 1"}, "Use --where"),
    ({"strategy": "merge", "lookback": 5}, "needs a cursor"),
    ({"strategy": "cdc", "scope": "id = 1 OR id = 2"}, "cannot take 'OR'"),
    ({"strategy": "cdc", "scope": "lower(v) = 'a'"}, "cannot take '('"),
    ({"strategy": "cdc", "scope": "id = 'x'"}, "another type"),
    ({"strategy": "cdc", "scope": "v = 'a'", "select": "id"}, "must be loaded"),
    ({"strategy": "cdc", "scope": "v = 'a'", "full_refresh": True}, "would be lost"),
    ({"strategy": "scd2", "validity_columns": "v,until"}, "the source has one"),
    ({"where": "1=1) OR (1=1"}, "unmatched bracket"),
    ({"where": "1=1; DROP TABLE t"}, "more than one statement"),
    ({"where": ""}, "the value is empty"),
    ({"filesystem_incremental": True, "strategy": "append"}, "file sources"),
    ({"max_deletes": "many"}, "1000 or 5%"),
    ({"columns": "v:txet"}, "Did you mean text?"),
    ({"dest_table": "_floodmark_state"}, "floodmark's own"),
    ({"source_table": "query:SELECT 1", "dest_table": None}, "--dest-table"),
]


@pytest.mark.parametrize(("options", "cause"), REFUSED)
def test_a_refusal_names_its_cause_and_creates_no_file(light, options, cause):
    light.source.run(KEYED, "CREATE TABLE keyless (id INTEGER)", "INSERT INTO t VALUES (1, 'a', 1)")
    assert cause in light.refuses(**options)
    assert not light.dest.path.exists()


@pytest.mark.parametrize("strategy", ["cdc", "scd2"])
def test_intervals_on_a_plain_table_only_warn(light, strategy):
    light.source.run(KEYED, "INSERT INTO t VALUES (1, 'a', 1)")
    report = light.load(strategy=strategy, interval_start="2030-01-01")
    assert report["rows_read"] == 1 and "--interval-start does nothing" in report["stderr"]


@pytest.mark.parametrize("engine", ["postgres", "sqlite"])
@pytest.mark.parametrize("action", ["CASCADE", "SET NULL"])
def test_no_delete_reaches_another_table(pipe, engine, action):
    both = pipe("sqlite", engine)
    both.source.run(KEYED)
    both.load()
    both.dest.run(f"CREATE TABLE child (t BIGINT REFERENCES t ON DELETE {action})")
    for options in [{}, {"strategy": "cdc"}, DELETE_INSERT, MERGE | {"full_refresh": True}]:
        line = both.refuses(**options)
        assert "child" in line and "use merge or append" in line


@pytest.mark.parametrize("engine", ["postgres", "sqlite"])
def test_no_update_reaches_another_table(pipe, engine):
    both = pipe("sqlite", engine)
    both.source.run(KEYED)
    both.dest.run(
        "CREATE TABLE t (id BIGINT PRIMARY KEY, v TEXT UNIQUE, ts BIGINT)",
        "CREATE TABLE child (v TEXT REFERENCES t (v) ON UPDATE CASCADE)",
    )
    assert "child, through a foreign key" in both.refuses(strategy="upsert")


def test_a_table_says_which_strategies_it_can_take(from_sqlite):
    from_sqlite.source.run(KEYED)
    from_sqlite.dest.run(KEYED, "CREATE VIEW shown AS SELECT * FROM t")
    assert (
        "It can take: replace, append, merge, upsert, delete+insert, cdc."
        in from_sqlite.refuses(strategy="scd2")
    )
    assert "it is a view" in from_sqlite.refuses(dest_table="shown")


@pytest.mark.sampled
@pytest.mark.parametrize("validity", [None, "since,until"])
def test_history_and_plain_rows_never_overwrite_each_other(from_sqlite, validity):
    scd2 = {"strategy": "scd2", "validity_columns": validity}
    from_sqlite.source.run(KEYED, "INSERT INTO t VALUES (1, 'a', 1)")
    from_sqlite.load()
    assert "--full-refresh" in from_sqlite.refuses(**scd2)
    from_sqlite.load(**scd2, full_refresh=True)
    from_sqlite.state("reset")
    for strategy in ["replace", "append", "cdc"]:
        assert "holds scd2 history" in from_sqlite.refuses(strategy=strategy)
    assert "other columns" in from_sqlite.refuses(strategy="scd2", validity_columns="a,b")
    from_sqlite.load(full_refresh=True)
    assert from_sqlite.dest.rows("t") == [(1, "a", 1)]


def test_a_mark_serves_only_the_read_that_made_it(from_sqlite):
    query = {"source_table": "query:SELECT * FROM t", "key": "id"} | MERGE
    from_sqlite.source.run(KEYED, "INSERT INTO t VALUES (1, 'a', 1)")
    from_sqlite.load(**query)
    from_sqlite.load(**query | {"source_table": "query:SELECT *\n  FROM t; -- laid out anew"})
    for change, what in [
        ({"cursor": "id"}, "cursor"),
        ({"where": "id > 0"}, "filter"),
        ({"source_table": "query:SELECT * FROM t WHERE id > 0"}, "query"),
    ]:
        line = from_sqlite.refuses(**query | change)
        assert f"another {what}" in line and "state set" in line and "--full-refresh" in line
    from_sqlite.source.run("DROP TABLE t", KEYED.replace("ts INTEGER", "ts REAL"))
    assert "of type integer, but the cursor is now of type float" in from_sqlite.refuses(**query)


def test_append_never_doubles_rows_that_no_mark_accounts_for(from_sqlite):
    append = {"strategy": "append", "cursor": "ts"}
    from_sqlite.source.run("CREATE TABLE t (ts INTEGER)", "INSERT INTO t VALUES (1), (2), (3)")
    from_sqlite.load()
    assert "rows but no mark" in from_sqlite.refuses(**append)
    from_sqlite.source.run("INSERT INTO t VALUES (4)")
    from_sqlite.load(**append, interval_start=2)
    assert from_sqlite.dest.rows("t") == [(1,), (2,), (3,), (4,)]
    assert "reaches above the mark" in from_sqlite.refuses(
        **append, interval_start=1, interval_end=5
    )


def test_a_dry_run_prints_the_plan_and_creates_nothing(ring, tmp_path):
    ring.source.run(KEYED, "INSERT INTO t VALUES (1, 'a', 10), (2, 'b', 20)")
    files = set(tmp_path.iterdir())
    result = floodmark(*ring.arguments(**MERGE, dest_table="raw.t", dry_run=True))
    assert result.returncode == 0, result.stderr
    plan = dict(map(str.strip, line.split(":", 1)) for line in result.stdout.splitlines())
    assert (plan["strategy"], plan["key"], plan["window"]) == ("merge", "id", "ts in (-inf, 20]")
    assert plan["read"].startswith("SELECT * FROM") and '("ts" <= 20)' in plan["read"]
    assert plan["creates"].startswith("CREATE TABLE") and 'PRIMARY KEY ("id")' in plan["creates"]
    assert set(tmp_path.iterdir()) == files and ring.dest.tables() == []


def test_a_dry_run_moves_no_mark(ring):
    ring.source.run(KEYED, "INSERT INTO t VALUES (1, 'a', 10)")
    ring.load(**MERGE)
    ring.source.run("INSERT INTO t VALUES (2, 'b', 20)")
    window = ring.load(**MERGE, dry_run=True)["window"]
    assert (window["start"], window["start_included"], window["stop"]) == (10, False, 20)
    assert ring.mark() == 10 and ring.dest.rows("t", "id") == [(1,)]
