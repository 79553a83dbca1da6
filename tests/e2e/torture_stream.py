"""Streams pgbench's tables through kills, restarts, dropped slots and failovers, while a reader
checks at every look that the balances agree. Run it with `make torture`."""

import argparse
import contextlib
import dataclasses
import itertools
import random
import signal
import subprocess
import threading
import time

import psycopg

import logs
from command import finish, report_of
from engines import Postgres
from logs import ALL, Capture, Logged, eventually

UPHEAVALS = ["source restart", "dropped slot", "destination crash", "source crash", "failover"]
# Each of pgbench's transactions adds one amount to all four.
BALANCES = """SELECT (SELECT sum(abalance) FROM pgbench_accounts), (SELECT sum(bbalance) FROM
  pgbench_branches), (SELECT sum(tbalance) FROM pgbench_tellers),
  (SELECT COALESCE(sum(delta), 0) FROM pgbench_history)"""


@dataclasses.dataclass
class Tally:
    kills: int = 0
    upheavals: int = 0
    repairs: int = 0
    looks: int = 0
    states_seen: int = 0
    transactions: int = 0


def keep_writing(source, stop):
    while not stop.wait(0.1):
        command = ["pgbench", "--no-vacuum", "--client=2", "--rate=200", "--time=2", source.uri]
        subprocess.run(command, capture_output=True)


def keep_looking(dest, stop, tally, wrong):
    latest = None
    while not stop.wait(0.05):
        with contextlib.suppress(psycopg.OperationalError):
            [sums] = dest.query(BALANCES)
            wrong += [sums] if len(set(sums)) > 1 else []
            tally.looks += 1
            tally.states_seen += sums != latest
            latest = sums


def fail_over(source, servers):
    """The standby is behind, so the copy holds commits that the new primary never had."""
    old = source.cluster
    standby = old.backup(f"standby{time.monotonic_ns()}", "--write-recovery-conf")
    time.sleep(0.5)
    old.stop()
    standby.port = old.port
    servers.enter_context(standby.running()).control("promote")
    standby.uri = old.uri
    source.move_to(standby)


def upheave(kind, pipe, warehouse, servers):
    if kind == "failover":
        fail_over(pipe.source, servers)
    elif kind == "dropped slot":
        end_and_drop = "pg_terminate_backend(active_pid, 5000), pg_drop_replication_slot(slot_name)"

        def is_dropped():
            with contextlib.suppress(psycopg.Error):
                return pipe.source.rows("pg_replication_slots WHERE NOT temporary", end_and_drop)

        eventually(is_dropped)
    else:
        cluster = pipe.source.cluster if kind.startswith("source") else warehouse
        cluster.stop("fast" if kind.endswith("restart") else "immediate")
        cluster.start()


def has_moved_on(pipe):
    """Returns a check that the copy has taken a transaction which began after this call."""
    now = pipe.source.value("SELECT now() AT TIME ZONE 'Asia/Kathmandu'")
    return lambda: pipe.dest.value(f"SELECT max(mtime) > '{now}' FROM pgbench_history")


def kill_streams(pipe, kills, dice, upheavals, upheave_by, tally):
    due = dict(zip(dice.sample(range(kills), len(upheavals)), upheavals, strict=True))
    for turn in range(kills):
        stream = pipe.start(stream=True, flush_interval=dice.choice(["10ms", "200ms"]), **ALL)
        try:
            if turn in due:
                eventually(has_moved_on(pipe))
                upheave_by(due[turn])
                tally.upheavals += 1
            # Half the streams must outlive their upheaval, and the others are killed in its wake.
            if turn in due and dice.random() < 0.5:
                eventually(has_moved_on(pipe))
            time.sleep(dice.uniform(0.1, 0.8))
        finally:
            stream.kill()
            result = finish(stream)
            assert result.returncode == -signal.SIGKILL, result.stderr
        tally.kills += 1
        tally.repairs += result.stderr.count("it is repaired")


def run(kills, seed, upheavals):
    tally, stop, wrong = Tally(), threading.Event(), []
    with contextlib.ExitStack() as servers:
        warehouse = servers.enter_context(logs.cluster())
        pipe = Capture(
            Logged(servers.enter_context(logs.cluster())), Postgres(server=warehouse.uri)
        )
        subprocess.run(
            ["pgbench", "--initialize", pipe.source.uri], check=True, capture_output=True
        )
        pipe.source.run("ALTER TABLE pgbench_history REPLICA IDENTITY FULL")
        pipe.load(**ALL)
        threads = [
            threading.Thread(target=keep_writing, args=(pipe.source, stop)),
            threading.Thread(target=keep_looking, args=(pipe.dest, stop, tally, wrong)),
        ]
        for thread in threads:
            thread.start()
        try:
            upheave_by = lambda kind: upheave(kind, pipe, warehouse, servers)  # noqa: E731
            kill_streams(pipe, kills, random.Random(seed), upheavals, upheave_by, tally)
            assert all(thread.is_alive() for thread in threads)
        finally:
            stop.set()
            for thread in threads:
                thread.join()
        assert not wrong, f"a reader saw balances that disagree: {wrong[0]}"
        report_of(pipe.run(**ALL))
        assert pipe.verify(**ALL)["equal"]
        pipe.check(*(name for (name,) in pipe.source.tables()))
        tally.transactions = pipe.source.value("SELECT count(*) FROM pgbench_history")
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, required=True)
    parser.add_argument("--seed", default="1")
    arguments = parser.parse_args()
    upheavals = list(itertools.islice(itertools.cycle(UPHEAVALS), arguments.kills // 40))
    print(f"The balances always agreed: {run(arguments.kills, arguments.seed, upheavals)}")


if __name__ == "__main__":
    main()
