"""Kills loads at random, two at a time, while writers work on PostgreSQL, Kafka or a REST API, and
then compares the tables with the engines' own clients. Run it with `make torture`."""

import argparse
import contextlib
import dataclasses
import datetime
import itertools
import random
import re
import signal
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import psycopg

import database_servers
import engines
import lakes
import servers
import stores
import web_apis
from command import Pipe, finish
from model import STRATEGIES, TAKE_A_CURSOR
from topics import Topic

COLUMNS = "id, version, note"


@dataclasses.dataclass
class Tally:
    kills: int = 0
    finished: int = 0
    rows: int = 0


def write(source, strategy, dice, longest, stop):
    """Only makes changes that the strategy promises to carry over."""
    changes = ["INSERT INTO t (note) SELECT md5(g::text) FROM generate_series(1, {few}) g"]
    some_row = (
        "id = (SELECT id FROM t WHERE id >= {place} * (SELECT max(id) FROM t) "
        "ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)"
    )
    if strategy != "append":
        changes.append(f"UPDATE t SET version = version + 1, changed = now() WHERE {some_row}")
    if strategy not in TAKE_A_CURSOR:
        changes.append(f"DELETE FROM t WHERE {some_row}")
    with source.session() as session:
        while not stop.wait(dice.uniform(0, 0.03)):
            with session.transaction():
                for _ in range(2):
                    session.execute(
                        dice.choice(changes).format(few=dice.randint(1, 9), place=dice.random())
                    )
                    stop.wait(dice.uniform(0, longest / 2))
                if dice.random() < 0.1:
                    raise psycopg.Rollback


def current_rows(pipe, strategy):
    if ("t",) not in pipe.dest.tables():
        return []
    return pipe.dest.rows("t WHERE _valid_to IS NULL" if strategy == "scd2" else "t", COLUMNS)


def one_round(pipe, options, dice, patience, tally):
    """Returns how long to let the next round run: about as long as a load takes, so that kills
    fall all over one, and some loads finish."""
    runs = [pipe.start(**options) for _ in range(2)]
    for run in runs:
        time.sleep(dice.uniform(0.1, 1) * patience)
        run.kill()
    for result in map(finish, runs):
        killed = result.returncode == -signal.SIGKILL
        assert killed or result.returncode == 0, result.stderr
        tally.kills += killed
        tally.finished += not killed
        patience *= 1.1 if killed else 0.8
    return patience


def run(pipe, strategy, kills, seed):
    dice = random.Random(seed)
    digits = 3 if pipe.dest.engine in ("mongodb", "cratedb") else 6
    pipe.source.run(
        "CREATE TABLE t (id bigserial PRIMARY KEY, version int DEFAULT 0, note "
        f"text, changed timestamptz({digits}) DEFAULT now())",
        "INSERT INTO t (note) SELECT md5(g::text) FROM generate_series(1, 2000) g",
    )
    options = {"strategy": strategy, "source_uri": pipe.source.reader_uri("t")}
    step = None
    if strategy in TAKE_A_CURSOR:
        by_id = strategy == "append" and dice.random() < 0.5
        options["cursor"], step = ("id", 100) if by_id else ("changed", "300ms")
    stop, tally, patience = threading.Event(), Tally(), 0.4
    # A plain folder shows a killed run's parts until the next run.
    pipe.dest.by_manifest = True
    writers = [
        threading.Thread(
            target=write, args=(pipe.source, strategy, random.Random(dice.random()), longest, stop)
        )
        for longest in (0, 0.1, 2)
    ]
    for writer in writers:
        writer.start()
    try:
        while tally.kills < kills:
            # A pattern takes the way of many tables, with a snapshot that is held apart.
            varied = {"step": dice.choice([None, step]), "source_table": dice.choice(["t", "t*"])}
            patience = one_round(pipe, options | varied, dice, patience, tally)
            ids = Counter(row[0] for row in current_rows(pipe, strategy))
            assert max(ids.values(), default=1) == 1, "a row was doubled"
        assert all(writer.is_alive() for writer in writers)
    finally:
        stop.set()
        for writer in writers:
            writer.join()
    pipe.load(**options)
    pipe.dest.by_manifest = False
    expected = pipe.source.rows("t", COLUMNS)
    assert current_rows(pipe, strategy) == expected, "rows were lost or changed"
    tally.rows = len(expected)
    return tally


def produce(topic, dice, committed, stop):
    producer = topic.transaction()
    for number in itertools.count():
        values = [f"{number} {each}" for each in range(dice.randint(1, 40))]
        topic.send(*values, partition=dice.randrange(2), producer=producer)
        stop.wait(dice.uniform(0, 0.1))
        if dice.random() < 0.2:
            producer.abort_transaction(30)
        else:
            producer.commit_transaction(30)
            committed += values
        if stop.is_set():
            return
        producer.begin_transaction()


def run_kafka(pipe, kills, seed):
    """The source is a Topic."""
    dice, committed = random.Random(seed), []
    options = {"source_table": pipe.source.name}
    stop, tally, patience = threading.Event(), Tally(), 0.4
    writer = threading.Thread(
        target=produce, args=(pipe.source, random.Random(seed), committed, stop)
    )

    def loaded():
        return pipe.dest.rows("t", "value") if ("t",) in pipe.dest.tables() else []

    writer.start()
    try:
        while tally.kills < kills:
            patience = one_round(
                pipe, options | {"sql_limit": dice.choice([None, 100])}, dice, patience, tally
            )
            assert max(Counter(loaded()).values(), default=1) == 1, "a message was doubled"
        assert writer.is_alive()
    finally:
        stop.set()
        writer.join()
    pipe.source.settle()
    pipe.load(**options)
    assert loaded() == sorted((value,) for value in committed), "messages were lost or changed"
    tally.rows = len(committed)
    return tally


class ChangingApi:
    """Pages by number, in the order of the ids. It fails now and then."""

    def __init__(self, dice):
        self.dice, self.held, self.lock = dice, {}, threading.Lock()
        for _ in range(1000):
            self.change(updates=False)

    def change(self, updates):
        with self.lock:
            is_update = updates and self.dice.random() < 0.5
            key = self.dice.randrange(len(self.held)) if is_update else len(self.held)
            now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
            self.held[key] = {
                "id": key,
                "version": self.dice.randrange(10**9),
                "note": "a",
                "changed": now,
            }

    def answer(self, asked):
        if self.dice.random() < 0.02:
            return web_apis.Reply(status=self.dice.choice([429, 500, 503]))
        start, since = int(asked.query["offset"]), asked.query.get("since", "")
        with self.lock:
            found = [each for each in self.held.values() if each["changed"] >= since]
        return {"data": found[start : start + 200]}


def run_rest(rest, strategy, kills, seed):
    dice, stop, tally, patience = random.Random(seed), threading.Event(), Tally(), 0.4
    changing = ChangingApi(random.Random(seed))
    rest.api.answer = changing.answer
    rest.configure(
        paginator={"type": "offset", "limit": 200},
        incremental={"cursor_path": "changed", "start_param": "since"},
        resource={"primary_key": "id", "write_disposition": strategy},
    )

    def write_records():
        while not stop.wait(0.02):
            changing.change(updates=strategy != "append")

    writer = threading.Thread(target=write_records)
    writer.start()
    try:
        while tally.kills < kills:
            patience = one_round(
                rest, {"source_table": dice.choice(["t", "t*"])}, dice, patience, tally
            )
            ids = Counter(row[0] for row in current_rows(rest, strategy))
            assert max(ids.values(), default=1) == 1, "a record was doubled"
    finally:
        stop.set()
        writer.join()
    rest.load()
    expected = [(each["id"], each["version"], "a") for each in changing.held.values()]
    assert current_rows(rest, strategy) == expected, "records were lost or changed"
    tally.rows = len(expected)
    return tally


def all_jobs():
    """Each is a destination, and a strategy, "kafka", or "rest" with a strategy."""
    tables = ["delta", "delta_vectors", "s3+delta", "iceberg", "iceberg_rest", "s3+iceberg"]
    jobs = list(itertools.product([*engines.ENGINES, *tables], STRATEGIES))
    jobs += itertools.product(["parquet", "s3+parquet"], lakes.LAKES["parquet"])
    for store in stores.STORES:
        if not store.startswith("standard"):
            jobs += itertools.product([store], stores.declared(store)["strategies"])
    jobs += itertools.product(["postgres", "duckdb", "delta"], ["rest merge", "rest append"])
    return jobs + [
        (each, "kafka")
        for each in ("postgres", "duckdb", "iceberg_rest", "mysql", "clickhouse", "lone_mongodb")
    ]


def destination(engine, folder, server):
    if engine in engines.ENGINES:
        return engines.create(engine, Path(folder))
    if engine in stores.STORES:
        return stores.create(engine, server)
    lake = lakes.create(
        engine.removeprefix("s3+").removesuffix("_vectors"),
        server("minio") if engine.startswith("s3+") else servers.disk(folder),
        server,
    )
    lake.uri += "?deletion_vectors=true" * engine.endswith("_vectors")
    return lake


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, required=True)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--only", default="", help="a pattern for lines such as 'cdc into mysql'")
    arguments = parser.parse_args()
    jobs = {f"{job} into {engine}": (engine, job) for engine, job in all_jobs()}
    jobs = {name: job for name, job in jobs.items() if re.search(arguments.only, name)}
    kills, total = -(-arguments.kills // len(jobs)), Counter()
    with database_servers.on_demand() as server:
        for name, (engine, job) in jobs.items():
            seed = f"{arguments.seed} {engine} {job}"
            with (
                tempfile.TemporaryDirectory() as folder,
                contextlib.closing(destination(engine, folder, server)) as dest,
            ):
                if job == "kafka":
                    tally = run_kafka(Pipe(Topic(server("kafka")), dest), kills, seed)
                elif job.startswith("rest"):
                    with contextlib.closing(web_apis.Api()) as api:
                        tally = run_rest(
                            web_apis.Rest(api, dest, folder), job.split()[1], kills, seed
                        )
                else:
                    tally = run(Pipe(engines.Postgres(), dest), job, kills, seed)
            print(f"{name}: {tally}", flush=True)
            total.update(dataclasses.asdict(tally))
    print(f"No row lost or doubled: {Tally(**total)}")


if __name__ == "__main__":
    main()
