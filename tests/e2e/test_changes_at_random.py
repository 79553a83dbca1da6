"""Random transactions and DDL, with runs and kills between them, for each strategy and each way."""

import itertools
import os
import random
import signal

import psycopg
import pytest

from command import floodmark, report_of
from engines import ENGINES, ordered
from logs import LARGE
from test_failure_points import POINTS

ROUNDS = 14
WRITES = [
    *["INSERT INTO t (id, v, big) VALUES ({key}, {v}, {large}) ON CONFLICT DO NOTHING"] * 4,
    *["UPDATE t SET v = {v} WHERE id = {key}"] * 3,
    "UPDATE t SET v = {v} WHERE id % 2 = 0",
    "UPDATE t SET big = {large} WHERE id = {key}",
    *["UPDATE t SET id = {other} WHERE id = {key} AND {other} NOT IN (SELECT id FROM t)"] * 2,
    *["DELETE FROM t WHERE id = {key}"] * 2,
]
# The log has all that these do.
LOGGED_DDL = ["ALTER TABLE t ADD c{number} int", "CREATE INDEX ON t (v)"]
# These may need a repair.
SILENT_DDL = [
    "ALTER TABLE t ADD c{number} int DEFAULT {v}",
    "ALTER TABLE t ALTER v TYPE int USING v + 1",
    "TRUNCATE t",
    "VACUUM FULL t",
]
WAYS = {"log": ["cdc", "merge", "upsert", "scd2", "append"]}
WAYS |= {"row versions": ["cdc", "scd2"], "comparison": ["cdc", "scd2"]}


class Play:
    def __init__(self, both, way, strategy, seed):
        self.both, self.way, self.strategy, self.dice = both, way, strategy, random.Random(seed)
        self.options = {"strategy": strategy}
        self.options |= {} if way == "log" else {"source_uri": both.source.uri}
        self.options |= {"scope": "id >= 0"} if way == "comparison" else {}
        self.numbers = itertools.count()
        self.states = [{}]  # The source after each commit, since the last run that finished.
        self.held = []  # The destination after that run.
        self.has_gap = False
        self.since = 0  # append: the changes up to this one precede the latest copy.

    def statement(self, choices):
        values = {name: self.dice.randrange(8) for name in ("key", "other", "v")}
        large = self.dice.choice([LARGE.format(values["v"])] * 3 + ["NULL", "'small'"])
        return self.dice.choice(choices).format(number=next(self.numbers), large=large, **values)

    def note_commit(self):
        self.states.append({row[0]: row for row in self.both.source.rows("t", "id, v, big")})

    def transact(self):
        with self.both.source.session() as session, session.transaction():
            for _ in range(self.dice.randint(1, 5)):
                with session.transaction():
                    session.execute(self.statement(WRITES))
                    if self.dice.random() < 0.1:
                        raise psycopg.Rollback
        self.note_commit()

    def disturb(self):
        kind = self.dice.choice(["logged", "logged", "silent", "silent", "slot"])
        self.has_gap = self.has_gap or kind != "logged"
        if kind == "slot":
            self.both.source.drop_slots()
        else:
            self.both.source.run(self.statement(LOGGED_DDL if kind == "logged" else SILENT_DDL))
        self.note_commit()

    def run(self, kill_at=""):
        records = self.dice.choice([None, 1, 3]) if self.way == "log" else None
        arguments = self.both.arguments(json=True, flush_records=records, **self.options)
        result = floodmark(*arguments, env={"KILL_AT": kill_at})
        if self.strategy == "append" and "state reset" in result.stderr:
            assert self.has_gap, result.stderr
            self.since = self.both.dest.value("SELECT COALESCE(max(_cdc_sequence), 0) FROM t")
            self.both.state("reset")
            return self.run()
        return None if result.returncode == -signal.SIGKILL else report_of(result)

    def play_round(self):
        for _ in range(self.dice.randint(1, 4)):
            self.transact() if self.dice.random() < 0.85 else self.disturb()
            # Only the log makes the versions independent of when the runs commit.
            if self.dice.random() < 0.25:
                self.run(self.dice.choice(POINTS if self.way == "log" else POINTS[:-1]))
        report = self.run()
        getattr(self, f"check_{self.strategy}")()
        self.held = self.both.dest.rows("t", "id, v, big")
        self.states, self.has_gap = self.states[-1:], False
        return report["method"] if report["repairs"] == 0 else "repair"

    def check_live(self, table):
        columns = ", ".join(self.both.source.columns("t"))
        assert self.both.dest.rows(table, columns) == self.both.source.rows("t")

    def check_cdc(self):
        self.check_live("t")

    def check_no_key_is_lost(self):
        seen = {row[0] for row in self.held}.union(*([] if self.has_gap else self.states))
        keys = [key for (key,) in self.both.dest.rows("t", "id")]
        assert seen <= set(keys) and len(keys) == len(set(keys))

    def check_merge(self):
        self.check_live("t WHERE NOT _cdc_deleted")
        self.check_no_key_is_lost()

    def check_upsert(self):
        self.check_live(f"t WHERE id IN ({', '.join(map(str, [-1, *self.states[-1]]))})")
        self.check_no_key_is_lost()

    def check_scd2(self):
        self.check_live("t WHERE _valid_to IS NULL")
        states = self.states if self.way == "log" else [self.states[0], self.states[-1]]
        pairs = itertools.pairwise(states)
        new = [row for was, now in pairs for key, row in now.items() if was.get(key) != row]
        if not self.has_gap:
            assert self.both.dest.rows("t", "id, v, big") == ordered(self.held + new)
        versions = self.both.dest.rows("t", "id, _valid_from, _valid_to")
        for (key, start, end), (next_key, next_start, _) in itertools.pairwise(versions):
            assert key != next_key or start < end <= next_start

    def check_append(self, key="id"):
        columns = f"_cdc_sequence, _cdc_operation, {key}, v, big"
        changes, rows = self.both.dest.rows(f"t WHERE _cdc_sequence > {self.since}", columns), {}
        for _, operation, *row in changes:
            assert (row[0] in rows) == (operation in ("update", "delete"))
            rows = {} if operation == "truncate" else rows | {row[0]: tuple(row)}
            if operation == "delete":
                del rows[row[0]]
        assert rows == self.states[-1]


@pytest.mark.sampled
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("way", "strategy"), [(way, each) for way in WAYS for each in WAYS[way]])
def test_the_copy_follows_the_model(capture, engine, way, strategy):
    both = capture(engine)
    both.source.run("CREATE TABLE t (id int PRIMARY KEY, v int, big text)")
    play = Play(both, way, strategy, f"{os.environ.get('TEST_SEED', 1)} {engine} {way} {strategy}")
    play.run()
    methods = [play.play_round() for _ in range(ROUNDS)]
    assert methods.count(way) > ROUNDS / 4, methods
