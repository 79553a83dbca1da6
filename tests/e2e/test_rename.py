"""--rename, and the names that a destination cannot have."""

import re

import pytest

from command import counts
from model import STRATEGIES, TAKE_A_CURSOR
from test_conformance import TABLE


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_key_and_the_cursor_may_be_renamed(ring, strategy):
    ring.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1)")
    cursor = "ts" if strategy in TAKE_A_CURSOR else None
    options = {"strategy": strategy, "cursor": cursor, "rename": "id:k,ts:seen"}
    ring.load(**options)
    ring.source.run("INSERT INTO t VALUES (2, 'b', 2)")
    ring.load(**options)
    assert ring.dest.rows("t", "k, v, seen") == [(1, "a", 1), (2, "b", 2)]
    ring.verify(rename=options["rename"])


def test_a_log_takes_it(log):
    log.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 1)")
    log.load(rename="id:k")
    log.source.run("DELETE FROM t WHERE id = 1")
    assert log.load(rename="id:k")["method"] == "log"
    assert log.dest.rows("t", "k") == [(2,)]


def test_a_loaded_column_is_renamed_in_place(from_sqlite):
    from_sqlite.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1)")
    from_sqlite.load(strategy="cdc")
    assert counts(from_sqlite.load(strategy="cdc", rename="v:word")) == (0, 0, 0)
    assert from_sqlite.dest.columns("t") == ["id", "word", "ts"]


@pytest.mark.parametrize("named", ["v", "word"])
def test_a_mask_follows_the_column(light, named):
    light.source.run(TABLE, "INSERT INTO t VALUES (1, 'ab', 1)")
    light.load(rename="v:word", mask=f"{named}:stars")
    assert light.dest.rows("t", "word") == [("**",)]
    assert "mask" in light.refuses(rename="v:other")


@pytest.mark.parametrize(
    ("engine", "name"),
    [
        ("postgres", "xmin"),
        ("mysql", "DB_ROW_ID"),
        ("mysql", "mood 😀"),
        ("duckdb", "_floodmark_x"),
    ],
    ids=["postgres", "mysql-reserved", "mysql-emoji", "own"],
)
def test_the_refusal_of_a_name_gives_a_way_out_that_works(pipe, engine, name):
    both = pipe("sqlite", engine)
    both.source.run(f'CREATE TABLE t ("{name}" INTEGER)', "INSERT INTO t VALUES (1)")
    both.load(rename=re.search(r'--rename "(.*)"', both.refuses())[1])
    assert both.dest.rows("t") == [(1,)]


def test_a_missing_column_and_a_taken_name_are_refused(light):
    light.source.run(TABLE)
    assert "--rename" in light.refuses(rename="nope:x")
    assert "would both be" in light.refuses(rename="v:ts")


def test_two_columns_are_not_mixed_under_one_name(light):
    light.source.run("CREATE TABLE t (id INTEGER PRIMARY KEY, a TEXT, b TEXT)")
    light.source.insert("t", (1, "a", "b"))
    options = {"strategy": "merge", "cursor": "id"}
    light.load(**options)
    assert "--full-refresh" in light.refuses(rename="a:b,b:a", **options)
    assert "--full-refresh" in light.refuses(rename="a:b", sql_exclude_columns="b", **options)
    light.load(rename="a:b,b:a", full_refresh=True, **options)
    assert light.dest.rows("t", "a, b") == [("b", "a")]
    assert "--full-refresh" in light.refuses(**options)


def test_a_swap_unmasks_nothing(light):
    light.source.run("CREATE TABLE t (contact TEXT, email TEXT)")
    light.load(mask="email:redact")
    swap = "email:contact,contact:email"
    assert "loaded under that name" in light.refuses(rename=swap, mask="contact:redact")
    assert "unmasked" in light.refuses(rename="email:word,contact:email", mask="contact:redact")
