"""Every strategy, between all engines and into and out of every lake, against the model."""

import random

import pytest

from command import counts
from lakes import LAKES
from model import STRATEGIES, TAKE_A_CURSOR, Model

TABLE = "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT, ts INTEGER)"
ROUNDS = [
    ["INSERT INTO t VALUES (1, 'a', 10), (2, 'b', 20), (3, NULL, 20), (4, '', NULL), (5, 'e', 5)"],
    [
        "INSERT INTO t VALUES (6, 'tie', 20), (7, 'new', 30), (8, 'no cursor', NULL)",
        "UPDATE t SET v = 'moved', ts = 30 WHERE id = 1",
        "UPDATE t SET v = 'changed at the mark' WHERE id = 3",
        "DELETE FROM t WHERE id IN (2, 5)",
    ],
    [],
    ["DELETE FROM t"],
]


def load_and_check(pipe, model, strategy, cursor, **options):
    report = pipe.load(strategy=strategy, cursor="ts" if cursor else None, **options)
    expected = model.load(pipe.source.rows("t"), strategy, cursor)
    model.check(pipe.dest, history=strategy == "scd2")
    return counts(report), expected


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_each_strategy_gives_the_models_rows_and_counts(pair, strategy):
    pair.source.run(TABLE)
    model = Model()
    for statements in ROUNDS:
        pair.source.run(*statements)
        reported, expected = load_and_check(pair, model, strategy, strategy in TAKE_A_CURSOR)
        assert reported == expected


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_an_empty_source_gives_an_empty_table_with_its_columns(ring, strategy):
    ring.source.run(TABLE)
    ring.load(strategy=strategy, cursor="ts" if strategy in TAKE_A_CURSOR else None)
    assert ring.dest.rows("t") == []
    history = ["_valid_from", "_valid_to"] if strategy == "scd2" else []
    assert ring.dest.columns("t") == ["id", "v", "ts", *history]


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("lake", [*LAKES, "s3+delta", "s3+iceberg", "s3+parquet"])
def test_a_lake_gives_the_models_rows_or_refuses_the_strategy(pipe, lake, strategy):
    both, model = pipe("sqlite", lake), Model()
    both.source.run(TABLE)
    cursor = strategy in TAKE_A_CURSOR
    if strategy not in (LAKES[both.dest.engine] or STRATEGIES):
        line = both.refuses(strategy=strategy, cursor="ts" if cursor else None)
        assert "delta://" in line and "replace, append." in line and both.dest.parts() == []
        return
    for statements in ROUNDS:
        both.source.run(*statements)
        reported, expected = load_and_check(both, model, strategy, cursor)
        assert reported == expected


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("lake", [*LAKES, "s3+delta"])
def test_a_lake_as_the_source_gives_the_models_rows(pipe, lake, strategy):
    both, model = pipe(lake, "sqlite"), Model()
    both.source.run(TABLE)
    # An empty JSON file names no columns.
    for statements in ROUNDS[: -1 if lake == "jsonl" else None]:
        both.source.run(*statements)
        if strategy in ("cdc", "scd2"):
            assert "--source-is-complete" in both.fails(2, strategy=strategy, key="id")
        options = {"key": "id", "source_is_complete": True}
        reported, expected = load_and_check(
            both, model, strategy, strategy in TAKE_A_CURSOR, **options
        )
        assert reported == expected


def change_at_random(source, dice, clock):
    statements = []
    for _ in range(dice.randrange(6)):
        key = dice.randrange(12)
        statements.append(f"DELETE FROM t WHERE id = {key}")
        if dice.random() < 0.8:
            text = dice.choice(["'a'", "'A'", "''", "NULL"])
            time = dice.choice([clock, clock, clock - 1, "NULL"])
            statements.append(f"INSERT INTO t VALUES ({key}, {text}, {time})")
    source.run(*statements)


@pytest.mark.sampled(count=3)
def test_random_changes_and_changes_of_strategy_follow_the_model(pair, request):
    follow_at_random(pair, random.Random(request.node.name))


@pytest.mark.sampled
@pytest.mark.parametrize("partition_by", [None, "ts"])
@pytest.mark.parametrize("lake", ["delta", "iceberg_rest"])
def test_random_changes_follow_the_model_in_a_lake(pipe, lake, partition_by):
    follow_at_random(pipe("postgres", lake), random.Random(1), partition_by=partition_by)


def follow_at_random(pair, dice, **options):
    pair.source.run(TABLE)
    model = Model()
    # Appended tables repeat keys and scd2 tables hold history, so each is a family of its own,
    # and a run that changes family has to start over.
    families = [["replace", "merge", "upsert", "delete+insert", "cdc"], ["append"], ["scd2"]]
    family = families[0]
    clock = 1
    for _ in range(24):
        clock += dice.randrange(2)
        change_at_random(pair.source, dice, clock)
        start_over = dice.random() < 0.2
        if start_over:
            family, model = dice.choice([families[0], *families]), Model()
        strategy = dice.choice(family)
        optional = strategy in ("merge", "upsert") and dice.random() < 0.3
        cursor = strategy in TAKE_A_CURSOR and not optional
        if not model.rows:
            model.mark = None
        reported, expected = load_and_check(
            pair, model, strategy, cursor, full_refresh=start_over or None, **options
        )
        assert start_over or reported == expected
