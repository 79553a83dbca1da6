"""Loads into tables that exist, and have foreign keys, sequences or publications."""

import random

import pytest

from catalogs import catalog_of
from logs import ALL
from model import STRATEGIES, in_full

EVERY = {"source_table": "*", "dest_table": "*"}
DESTINATIONS = ["postgres", "sqlite", "duckdb", "mysql", "mariadb"]
MIRRORS = ["replace", "cdc"]
KEYED = [*MIRRORS, "merge", "upsert", "delete+insert"]


def table(name, parent=None, action=""):
    link = f", FOREIGN KEY (up) REFERENCES {parent} (id) {action}" if parent else ""
    return f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, up INTEGER, v VARCHAR(9){link})"


def check_equal(both, names):
    for name in names:
        assert both.dest.rows(name) == both.source.rows(name)


def make_chain(both, action=""):
    """By their names, the children would load first."""
    both.source.run(*map(table, "abc"))
    both.dest.run(table("c"), table("b", "c", action), table("a", "b", action))
    both.source.insert("c", (1, None, "x"), (2, None, "x"))
    both.source.insert("b", (1, 1, "x"), (2, 2, "x"))
    both.source.insert("a", (1, 1, "x"), (2, 2, "x"))


def replace_a_branch(source):
    source.run(
        "INSERT INTO c VALUES (3, NULL, 'new')",
        "INSERT INTO b VALUES (3, 3, 'new')",
        "UPDATE a SET up = 3 WHERE id = 1",
        "DELETE FROM b WHERE id = 1",
        "DELETE FROM c WHERE id = 1",
        "UPDATE c SET v = 'y'",
    )


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", KEYED)
@pytest.mark.parametrize("engine", DESTINATIONS)
def test_parents_come_first_and_deletes_last(pipe, engine, strategy):
    both = pipe("sqlite", engine)
    make_chain(both)
    both.load(**EVERY, **in_full(strategy))
    check_equal(both, "abc")
    replace_a_branch(both.source)
    assert "one by one" not in both.load(**EVERY, **in_full(strategy))["stderr"]
    check_equal(both, "abc" if strategy in MIRRORS else "a")


def test_append_loads_parents_first(from_sqlite):
    make_chain(from_sqlite)
    from_sqlite.load(strategy="append", **EVERY)
    check_equal(from_sqlite, "abc")


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", MIRRORS)
@pytest.mark.parametrize("engine", ["postgres", "sqlite", "mysql"])
def test_a_cascade_takes_no_row_that_the_source_has(pipe, engine, strategy):
    both = pipe("sqlite", engine)
    make_chain(both, "ON DELETE CASCADE")
    both.load(**EVERY, **in_full(strategy))
    replace_a_branch(both.source)
    both.load(**EVERY, **in_full(strategy))
    check_equal(both, "abc")

    both.source.run("DELETE FROM c WHERE id = 2")
    failed = both.run(**EVERY, **in_full(strategy))
    assert failed.returncode == 1 and "refer to rows that this run deletes" in failed.stderr
    check_equal(both, "ab")
    alone = both.refuses(source_table="c", dest_table="c", **in_full(strategy))
    assert "Load that table in the same run" in alone


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", KEYED)
@pytest.mark.parametrize("engine", DESTINATIONS)
def test_a_table_may_refer_to_itself(pipe, engine, strategy):
    both = pipe("sqlite", engine)
    both.source.run(table("t"))
    both.dest.run(table("t", "t"))
    both.source.insert("t", (1, 2, "x"), (2, 3, "x"), (3, None, "x"), (4, 1, "x"))
    both.load(**in_full(strategy))
    check_equal(both, "t")
    if strategy in MIRRORS:
        both.source.run("DELETE FROM t WHERE id <> 3", "INSERT INTO t VALUES (5, 6, 1), (6, 3, 1)")
        both.load(**in_full(strategy))
        check_equal(both, "t")


def make_circle(both):
    both.source.run(table("a"), table("b"))
    if both.dest.engine == "sqlite":
        return both.dest.run(table("a", "b"), table("b", "a"))
    link = "ALTER TABLE a ADD FOREIGN KEY (up) REFERENCES b (id)"
    return both.dest.run(table("a"), table("b", "a"), link)


def reshuffle(source, dice):
    keys = {name: dice.sample(range(8), dice.randrange(1, 6)) for name in "ab"}
    statements = ["BEGIN"]
    for name, other in ("ab", "ba"):
        rows = [f"({key}, {dice.choice(keys[other])}, 'x')" for key in keys[name]]
        statements += [f"DELETE FROM {name}", f"INSERT INTO {name} VALUES {', '.join(rows)}"]
    source.run(*statements, "COMMIT")


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", MIRRORS)
@pytest.mark.parametrize("engine", ["postgres", "sqlite", "mysql", "mariadb"])
def test_tables_may_refer_to_each_other(pipe, engine, strategy):
    both, dice = pipe("sqlite", engine), random.Random(1)
    make_circle(both)
    for _ in range(6):
        reshuffle(both.source, dice)
        both.load(**EVERY, **in_full(strategy))
        check_equal(both, "ab")
    held = both.dest.rows("a")
    both.source.run("INSERT INTO a VALUES (20, 99, 'orphan')")
    assert both.run(**EVERY, **in_full(strategy)).returncode == 1
    assert both.dest.rows("a") == held


@pytest.mark.parametrize("engine", ["postgres", "sqlite", "mysql"])
def test_a_log_keeps_a_circle(capture, engine):
    both, dice = capture(engine), random.Random(2)
    make_circle(both)
    reshuffle(both.source, dice)
    for _ in range(5):
        both.follows("a", "b", **ALL)
        reshuffle(both.source, dice)


@pytest.mark.parametrize("engine", ["postgres", "duckdb"])
def test_a_log_keeps_a_chain(capture, engine):
    both = capture(engine)
    make_chain(both)
    both.follows(*"abc", **ALL)
    replace_a_branch(both.source)
    both.follows(*"abc", **ALL)


COUNTED = {
    "identity": ("postgres", "", "int GENERATED ALWAYS AS IDENTITY"),
    "serial": ("postgres", "", "serial"),
    "sequence": ("postgres", "CREATE SEQUENCE s", "int DEFAULT nextval('s')"),
    "domain": ("postgres", "CREATE SEQUENCE s; CREATE DOMAIN d AS int DEFAULT nextval('s')", "d"),
    "by name": ("postgres", "CREATE SEQUENCE s", "int DEFAULT nextval('public.s'::text)"),
    "quoted": ("postgres", """CREATE SEQUENCE "a'.B" """, """int DEFAULT nextval('"a''.B"')"""),
    "duckdb": ("duckdb", "CREATE SEQUENCE s", "int DEFAULT nextval('s')"),
    "mariadb": ("mariadb", "CREATE SEQUENCE s", "int DEFAULT nextval(s)"),
    "mysql": ("mysql", "", "int AUTO_INCREMENT"),
}


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", [*KEYED, "append"])
@pytest.mark.parametrize("kind", COUNTED)
def test_the_next_insert_gets_a_free_key(pipe, kind, strategy):
    engine, before, column = COUNTED[kind]
    both = pipe("sqlite", engine)
    both.source.run("CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT)")
    both.source.insert("t", (1, "a"), (40, "b"))
    both.dest.run(*filter(None, [before, f"CREATE TABLE t (id {column} PRIMARY KEY, v text)"]))
    both.load(**in_full(strategy))
    both.dest.run("INSERT INTO t (v) VALUES ('own')")
    assert both.dest.value("SELECT id FROM t WHERE v = 'own'") == 41


def test_a_sequence_never_goes_back(pipe):
    both = pipe("sqlite", "postgres")
    both.source.run("CREATE TABLE t (id INTEGER PRIMARY KEY)", "INSERT INTO t VALUES (3)")
    both.dest.run("CREATE TABLE t (id serial PRIMARY KEY)", "SELECT setval('t_id_seq', 90)")
    both.load(strategy="merge")
    assert both.dest.value("SELECT nextval('t_id_seq')") == 91


@pytest.mark.sampled
@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_destination_that_publishes_its_tables_keeps_working(pipe, strategy, key):
    both = pipe("sqlite", "postgres")
    both.dest.run("CREATE PUBLICATION everything FOR ALL TABLES")
    both.source.run(f"CREATE TABLE t (id INTEGER {key}, v TEXT)")
    both.source.insert("t", (1, "a"), (2, "b"))
    options = {**in_full(strategy), "key": None if strategy in ("replace", "append") else "id"}
    for change in ["SELECT 1", "UPDATE t SET v = 'c' WHERE id = 1", "DELETE FROM t WHERE id = 2"]:
        both.source.run(change)
        both.load(**options)
    assert (1, "c") in both.dest.rows("t", "id, v")
    both.load(full_refresh=True, **options)
    assert both.dest.rows("t", "id, v") == [(1, "c")]


@pytest.mark.parametrize("engine", ["postgres", "sqlite", "mysql"])
def test_a_reload_with_a_new_column_keeps_the_keys(pipe, engine):
    both = pipe("sqlite", engine)
    make_chain(both, "ON DELETE CASCADE")
    both.load(**EVERY, full_refresh=True, loaded_at="seen")
    assert both.dest.value("SELECT COUNT(seen) FROM a") == 2
    assert len(catalog_of(both.dest)["foreign keys"]) == 2
