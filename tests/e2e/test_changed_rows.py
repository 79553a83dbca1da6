"""cdc, scd2 and replace compare the read with the table on its way, and stage the differences."""

import os
import random
import re
from pathlib import Path

import pytest

from command import counts

CURRENT = {"cdc": "t", "replace": "t", "scd2": "t WHERE _valid_to IS NULL"}
COMPARING = [("postgres", "postgres"), ("postgres", "duckdb"), ("duckdb", "postgres")]


def compared(report):
    return "_floodmark_deleted" in report["stderr"] and report["method"] != "row versions"


def void_row_versions(source):
    if source.engine == "postgres":
        source.run("VACUUM FULL t")


@pytest.mark.parametrize(
    ("strategy", "reported"),
    [("cdc", (1, 1, 1)), ("scd2", (1, 1, 1)), ("replace", (1000, 0, 1000))],
)
def test_only_changed_rows_are_written(pipe, strategy, reported):
    both = pipe("postgres", "postgres")
    both.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, v float8)",
        "INSERT INTO t SELECT g, 0 FROM generate_series(1, 1000) g",
    )
    both.load(strategy=strategy)
    first = both.dest.value("SELECT DISTINCT xmin::text FROM t")
    both.source.run("UPDATE t SET v = '-0' WHERE id = 7", "UPDATE t SET id = -1 WHERE id = 1000")
    void_row_versions(both.source)
    report = both.load(strategy=strategy, verbose=True)
    assert compared(report) and (report["rows_read"], counts(report)) == (1000, reported)
    written = f"(SELECT * FROM t WHERE xmin::text <> '{first}') {CURRENT[strategy]}"
    assert both.dest.rows(written, "id, v::text") == [(-1, "0"), (7, "-0")]
    assert both.dest.rows(CURRENT[strategy], "id") == both.source.rows("t", "id")


KEYS = {
    "text": lambda n: "'" + "aAé_ Zß😀"[n % 8] * (n // 8) + "'",
    "uuid": lambda n: f"'{n * 5 % 256:02x}000000-0000-0000-0000-000000000000'",
    "date": lambda n: f"'{1950 + n}-01-01'",
}


@pytest.mark.sampled
@pytest.mark.parametrize("ends", COMPARING, ids="-".join)
@pytest.mark.parametrize("strategy", ["cdc", "scd2"])
@pytest.mark.parametrize("kind", KEYS)
def test_random_changes_under_a_key_of_two_columns(pipe, ends, strategy, kind):
    both, dice, held = pipe(*ends), random.Random(1), {}
    both.source.run(f"CREATE TABLE t (a {kind}, b int, v boolean, PRIMARY KEY (b, a))")
    for turn in range(3):
        rows = {
            (KEYS[kind](dice.randrange(40)), dice.randint(-1, 1)): dice.choice(["true", "NULL"])
            for _ in range(80)
        }
        values = ", ".join(f"({a}, {b}, {v})" for (a, b), v in rows.items())
        both.source.run("DELETE FROM t", f"INSERT INTO t VALUES {values}")
        void_row_versions(both.source)
        report = both.load(strategy=strategy, verbose=True)
        changed = sum(held.get(key, v) != v for key, v in rows.items())
        assert counts(report) == (len(rows.keys() - held), changed, len(held.keys() - rows))
        assert compared(report) == (turn > 0)
        assert both.dest.rows(CURRENT[strategy], "a, b, v") == both.source.rows("t")
        held = rows


def test_an_order_that_the_two_do_not_share_loses_nothing(pipe):
    both = pipe("postgres", "postgres")
    both.source.run("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (2), (10), (30)")
    both.dest.run("CREATE TABLE t (id text)", "INSERT INTO t VALUES (10), (2), (25), (NULL)")
    report = both.load(strategy="cdc", verbose=True)
    assert compared(report) and counts(report) == (1, 0, 2)
    assert both.dest.rows("t") == [("10",), ("2",), ("30",)]


@pytest.mark.parametrize("strategy", CURRENT)
@pytest.mark.parametrize("loaded", [False, True])
def test_a_declared_key_that_repeats_is_an_error(pipe, strategy, loaded):
    both = pipe("postgres", "postgres")
    both.source.run("CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t VALUES (1, 1)")
    if loaded:
        both.load(strategy=strategy)
    # As a damaged index would let it.
    both.source.run(
        "UPDATE pg_index SET indisunique = false WHERE indrelid = 't'::regclass",
        "INSERT INTO t VALUES (1, 2)",
    )
    assert "(id)=(1)" in both.fails(strategy=strategy).replace(" = ", "=")


def test_a_destination_that_allows_one_connection_gets_every_row_staged(pipe):
    both = pipe("postgres", "postgres")
    both.source.run("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    uri = both.dest.reader_uri()
    role = uri.split("//")[1].split(":")[0]
    both.dest.run(f"GRANT CREATE ON SCHEMA public TO {role}")
    both.load(strategy="cdc", dest_uri=uri)
    both.dest.run(f"ALTER ROLE {role} CONNECTION LIMIT 1")
    both.source.run("UPDATE t SET id = 2")
    assert "second connection" in both.load(strategy="cdc", dest_uri=uri)["stderr"]
    assert both.dest.rows("t") == [(2,)]


def test_a_table_with_a_rule_takes_a_merge(pipe):
    both = pipe("sqlite", "postgres")
    both.source.run("CREATE TABLE t (id INTEGER PRIMARY KEY, v INT)", "INSERT INTO t VALUES (1, 1)")
    both.load()
    both.dest.run("CREATE RULE tell AS ON UPDATE TO t DO ALSO NOTIFY changed")
    both.source.run("UPDATE t SET v = 2")
    assert counts(both.load(strategy="merge")) == (0, 1, 0)


def most_rows_in_a_plan_node(database):
    """By the plans that auto_explain has logged for this database."""
    log = Path(os.environ["TEST_POSTGRES_LOG"]).read_text(errors="replace")
    plans = "".join(re.findall(rf"^{database.name}:LOG: .*\n(?:\t.*\n)+", log, re.MULTILINE))
    most = 0
    for node in plans.split("->"):
        if counted := re.search(r"actual rows=([\d.]+) loops=(\d+)", node):
            removed = sum(map(int, re.findall(r"Rows Removed by [\w ]+: (\d+)", node)))
            most = max(most, (float(counted[1]) + removed) * int(counted[2]))
    return most


@pytest.mark.parametrize("strategy", ["cdc", "scd2"])
def test_the_work_grows_no_faster_than_the_changed_rows(pipe, strategy):
    both, rows = pipe("postgres", "postgres"), 5000
    both.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, v text)",
        f"INSERT INTO t SELECT i, 'old' FROM generate_series(1, {rows}) i",
    )
    if strategy == "cdc":
        both.dest.run("CREATE TABLE t (id int UNIQUE, v text)")
    both.load(strategy=strategy)
    both.source.run("UPDATE t SET v = 'new'", "DELETE FROM t WHERE id % 2 = 0")
    settings = ["session_preload_libraries = auto_explain", "work_mem = '64kB'"]
    settings += [
        f"auto_explain.log_{each}" for each in ("min_duration = 0", "analyze = on", "timing = off")
    ]
    both.dest.run(
        "INSERT INTO t (id, v) VALUES (NULL, 'stray')" if strategy == "cdc" else "SELECT",
        "ANALYZE",
        *(f"ALTER DATABASE {both.dest.name} SET {each}" for each in settings),
    )
    assert counts(both.load(strategy=strategy)) == (0, rows / 2, rows / 2 + (strategy == "cdc"))
    assert rows <= most_rows_in_a_plan_node(both.dest) < 5 * rows
