"""A run that is killed at each named point around its commit, into every kind of destination."""

import signal

import pytest

from command import floodmark
from engines import ENGINES
from stores import CRATEDB

POINTS = ["after-lock", "after-write", "after-apply", "before-commit", "after-commit"]
DESTINATIONS = [
    *ENGINES,
    "mysql",
    "turso",
    "adbc",
    "clickhouse",
    "mongodb",
    "lone_mongodb",
    *CRATEDB[:1],
    "delta",
    "iceberg",
    "iceberg_rest",
]


@pytest.mark.parametrize("engine", [*DESTINATIONS, "parquet"])
def test_a_kill_leaves_the_old_rows_or_the_new_and_a_rerun_doubles_none(pipe, engine):
    both = pipe("sqlite", engine)
    both.source.run("CREATE TABLE t (id INTEGER, ts INTEGER)", "INSERT INTO t VALUES (0, 0)")
    options = {"strategy": "append", "cursor": "ts"}
    both.load(**options)
    for turn, point in enumerate(POINTS, 1):
        before = both.source.rows("t")
        both.source.insert("t", (turn, turn - 1), (turn, turn), (turn, turn))
        after = both.source.rows("t")
        killed = floodmark(*both.arguments(**options), env={"KILL_AT": point})
        assert killed.returncode == -signal.SIGKILL, killed.stderr
        # A plain folder's readers do not go by its manifest, so they may see a killed run's files.
        if engine != "parquet":
            assert both.dest.rows("t", "id, ts") == (after if point == "after-commit" else before)
        both.load(**options)
        assert both.dest.rows("t", "id, ts") == after
