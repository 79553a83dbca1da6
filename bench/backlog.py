"""The changes to `orders` that a reader of a log catches up on."""

import itertools
import random
import subprocess
import time
from collections.abc import Iterator

from databases import COLUMNS
from peers import DEBEZIUM
from setting import Setting
from timing import Job


class Backlog:
    """Makes rounds of changes. Each round ends with a row whose key is `marker`."""

    def __init__(self, rows: int) -> None:
        self.rows, self.dice = rows, random.Random(1)
        self.marker, self.deleted, self.inserted = 0, 0, 0

    def transactions(self, changes: int) -> Iterator[tuple[str, int, int, int]]:
        """Gives each one's kind, its first and last key, and what an insert adds to those keys.
        Half are updates, three in ten inserts, and the others deletes of the oldest rows."""
        while changes > 0:
            size = min(self.dice.randint(1, 1000), changes)
            changes -= size
            kind = self.dice.random()
            first = self.dice.randint(self.deleted + 1, self.rows - size)
            if kind < 0.5:
                yield "update", first, first + size - 1, 0
            elif kind < 0.8:
                yield "insert", first, first + size - 1, self.rows + self.inserted - first + 1
                self.inserted += size
            else:
                yield "delete", self.deleted + 1, self.deleted + size, 0
                self.deleted += size

    def statements(self) -> Iterator[str]:
        """They change half as many rows as the table has."""
        for kind, first, last, shift in self.transactions(self.rows // 2):
            copied = COLUMNS.replace("id", f"id + {shift}", 1)
            start = {
                "update": "UPDATE orders SET status = 'changed', updated_at = current_timestamp(6)",
                "insert": f"INSERT INTO orders SELECT {copied} FROM orders",
                "delete": "DELETE FROM orders",
            }
            yield f"{start[kind]} WHERE id BETWEEN {first} AND {last};"

    def mark(self) -> None:
        """Writes the row whose key is `marker`."""
        raise NotImplementedError


def debezium(setting: Setting, backlog: Backlog, source: str, tables: str) -> list[Job]:
    """It writes nowhere. A first run, which is not timed, gives it a position."""
    if not setting.peers:
        return []
    setting.peers.forget()
    job = setting.peers.job(DEBEZIUM, source, "", tables)
    command = job.command
    job.prepare = lambda: setattr(job, "command", [*command, str(backlog.marker)])
    if not job.failure:
        with subprocess.Popen([*command, str(backlog.marker)], stdout=subprocess.DEVNULL) as first:
            for tries in itertools.count():
                backlog.mark()
                time.sleep(0.5)
                if first.poll() is not None or tries == 120:
                    break
            first.kill()
        job.failure = "its first run failed" if first.returncode else ""
    return [job]
