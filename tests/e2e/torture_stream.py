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


class Workload:
    """A source that is being written, its `pipe`, and the query for the copy's `balances`. It also
    has keep_writing(stop), has_moved_on(), upheave(kind) and transactions()."""


def keep_looking(workload, stop, tally, wrong):
    latest = None
    while not stop.wait(0.05):
        with contextlib.suppress(psycopg.OperationalError):
            [sums] = workload.pipe.dest.query(workload.balances)
            wrong += [sums] if len(set(sums)) > 1 else []
            tally.looks += 1
            tally.states_seen += sums != latest
            latest = sums


class Pgbench(Workload):
    balances = BALANCES

    def __init__(self, servers):
        self.servers, self.warehouse = servers, servers.enter_context(logs.cluster())
        self.source = Logged(servers.enter_context(logs.cluster()))
        self.pipe = Capture(self.source, Postgres(server=self.warehouse.uri))
        subprocess.run(
            ["pgbench", "--initialize", self.source.uri], check=True, capture_output=True
        )
        self.source.run("ALTER TABLE pgbench_history REPLICA IDENTITY FULL")

    def keep_writing(self, stop):
        while not stop.wait(0.1):
            command = ["pgbench", "--no-vacuum", "--client=2", "--rate=200", "--time=2"]
            subprocess.run([*command, self.source.uri], capture_output=True)

    def fail_over(self):
        """The standby is behind, so the copy holds commits that the new primary never had."""
        old = self.source.cluster
        standby = old.backup(f"standby{time.monotonic_ns()}", "--write-recovery-conf")
        time.sleep(0.5)
        old.stop()
        standby.port = old.port
        self.servers.enter_context(standby.running()).control("promote")
        standby.uri = old.uri
        self.source.move_to(standby)

    def is_slot_dropped(self):
        end_and_drop = "pg_terminate_backend(active_pid, 5000), pg_drop_replication_slot(slot_name)"
        with contextlib.suppress(psycopg.Error):
            return self.source.rows("pg_replication_slots WHERE NOT temporary", end_and_drop)

    def upheave(self, kind):
        if kind == "failover":
            self.fail_over()
        elif kind == "dropped slot":
            eventually(self.is_slot_dropped)
        else:
            cluster = self.source.cluster if kind.startswith("source") else self.warehouse
            cluster.stop("fast" if kind.endswith("restart") else "immediate")
            cluster.start()

    def has_moved_on(self):
        """Returns a check that the copy has taken a transaction which began after this call."""
        now = self.source.value("SELECT now() AT TIME ZONE 'Asia/Kathmandu'")
        return lambda: self.pipe.dest.value(f"SELECT max(mtime) > '{now}' FROM pgbench_history")

    def transactions(self):
        return self.source.value("SELECT count(*) FROM pgbench_history")


def kill_streams(workload, kills, dice, upheavals, tally):
    pipe = workload.pipe
    due = dict(zip(dice.sample(range(kills), len(upheavals)), upheavals, strict=True))
    for turn in range(kills):
        stream = pipe.start(stream=True, flush_interval=dice.choice(["10ms", "200ms"]), **ALL)
        try:
            if turn in due:
                eventually(workload.has_moved_on())
                workload.upheave(due[turn])
                tally.upheavals += 1
            # Half the streams must outlive their upheaval, and the others are killed in its wake.
            if turn in due and dice.random() < 0.5:
                eventually(workload.has_moved_on())
            time.sleep(dice.uniform(0.1, 0.8))
        finally:
            stream.kill()
            result = finish(stream)
            assert result.returncode == -signal.SIGKILL, result.stderr
        assert "left behind" not in result.stderr, result.stderr
        tally.kills += 1
        tally.repairs += result.stderr.count("it is repaired")


def torture(workload, kills, seed, upheavals):
    pipe, tally, stop, wrong = workload.pipe, Tally(), threading.Event(), []
    pipe.load(**ALL)
    threads = [
        threading.Thread(target=workload.keep_writing, args=(stop,)),
        threading.Thread(target=keep_looking, args=(workload, stop, tally, wrong)),
    ]
    for thread in threads:
        thread.start()
    try:
        kill_streams(workload, kills, random.Random(seed), upheavals, tally)
        assert all(thread.is_alive() for thread in threads)
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert not wrong, f"a reader saw balances that disagree: {wrong[0]}"
    report_of(pipe.run(**ALL))
    assert pipe.verify(**ALL)["equal"]
    pipe.check(*(name for (name,) in pipe.source.tables()))
    tally.transactions = workload.transactions()
    return tally


def run(kills, seed, upheavals):
    with contextlib.ExitStack() as servers:
        return torture(Pgbench(servers), kills, seed, upheavals)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, required=True)
    parser.add_argument("--seed", default="1")
    arguments = parser.parse_args()
    upheavals = list(itertools.islice(itertools.cycle(UPHEAVALS), arguments.kills // 40))
    print(f"The balances always agreed: {run(arguments.kills, arguments.seed, upheavals)}")


if __name__ == "__main__":
    main()
