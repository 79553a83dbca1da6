"""The random transactions, DDL and kills of test_changes_at_random.py, on the other logs."""

import os

import pytest

from test_changes_at_random import ROUNDS, WAYS, Play

SEED = os.environ.get("TEST_SEED", 1)
WRITES = [
    *["INSERT IGNORE INTO t (id, v, big) VALUES ({key}, {v}, 'b{other}')"] * 4,
    *["UPDATE t SET v = {v} WHERE id = {key}"] * 3,
    "UPDATE t SET v = {v} WHERE id % 2 = 0",
    "UPDATE t SET big = NULLIF('b{v}', 'b0') WHERE id = {key}",
    *["UPDATE IGNORE t SET id = {other} WHERE id = {key}"] * 2,
    *["DELETE FROM t WHERE id = {key}"] * 2,
]
LOGGED_DDL = ["ALTER TABLE t ADD c{number} int", "ALTER TABLE t ADD INDEX (v)", "FLUSH BINARY LOGS"]
SILENT_DDL = [
    "ALTER TABLE t ADD c{number} int DEFAULT {v}",
    "TRUNCATE t",
    "SET binlog_format = STATEMENT; UPDATE t SET v = v + 1",
]


class BinlogPlay(Play):
    def transact(self):
        writes = [self.statement(WRITES) for _ in range(self.dice.randint(1, 5))]
        kind = self.dice.choice(["plain", "plain", "xa", "undone xa"])
        ending = "XA COMMIT 'x'" if kind == "xa" else "XA ROLLBACK 'x'"
        is_minimal = not self.both.source.is_mariadb and all("UPDATE" in each for each in writes)
        self.both.source.run(
            f"SET binlog_row_image = {'MINIMAL' if is_minimal else 'FULL'}",
            *(
                ["BEGIN", *writes, "COMMIT"]
                if kind == "plain"
                else ["XA START 'x'", *writes, "XA END 'x'", "XA PREPARE 'x'", ending]
            ),
        )
        self.note_commit()

    def disturb(self):
        is_silent = self.dice.random() < 0.5
        self.has_gap = self.has_gap or is_silent
        self.both.source.run(*self.statement(SILENT_DDL if is_silent else LOGGED_DDL).split("; "))
        self.note_commit()


class OplogPlay(Play):
    """A document's id is its _id too. A delete tells only that."""

    def transact(self):
        source = self.both.source
        with source.client.start_session() as session, session.start_transaction():
            for _ in range(self.dice.randint(1, 5)):
                key, v, kind = (self.dice.randrange(8) for _ in range(3))
                chosen = {"_id": key}
                if kind < 3:
                    whole = {"id": key, "v": v, "big": f"b{kind}"}
                    source.t.replace_one(chosen, whole, upsert=True, session=session)
                elif kind < 5:
                    source.t.update_one(chosen, {"$set": {"v": v}}, session=session)
                elif kind == 5:
                    source.t.update_one(chosen, {"$unset": {"big": 1}}, session=session)
                else:
                    source.t.delete_one(chosen, session=session)
        self.note_commit()

    def disturb(self):
        source = self.both.source
        if self.dice.random() < 0.5:
            self.has_gap = True
            source.t.rename("away")
            source.db.away.update_many({}, {"$inc": {"v": 1}})
            source.db.away.rename("t")
        elif self.strategy != "scd2":
            source.t.update_many({}, {"$set": {f"c{next(self.numbers)}": 1}})
        self.note_commit()

    def check_append(self):
        super().check_append(key="_id")


def play_rounds(play):
    play.run()
    methods = [play.play_round() for _ in range(ROUNDS)]
    assert methods.count("log") > ROUNDS / 4, methods


@pytest.mark.sampled(count=3)
@pytest.mark.parametrize("strategy", WAYS["log"])
def test_the_copy_follows_the_model_from_a_binlog(binlog, strategy):
    binlog.source.run("CREATE TABLE t (id int PRIMARY KEY, v int, big text)")
    play_rounds(
        BinlogPlay(binlog, "log", strategy, f"{SEED} {binlog.source.is_mariadb} {strategy}")
    )


@pytest.mark.sampled(count=2)
@pytest.mark.parametrize("strategy", WAYS["log"])
def test_the_copy_follows_the_model_from_an_oplog(oplog, strategy):
    oplog.source.t.insert_one({"_id": 0, "id": 0, "v": 0, "big": "b"})
    if strategy in ("scd2", "append"):
        oplog.source.keep_post_images()
    play = OplogPlay(oplog, "log", strategy, f"{SEED} {strategy}")
    play.states, play.held = [{0: (0, 0, "b")}], [(0, 0, "b")]
    play_rounds(play)
