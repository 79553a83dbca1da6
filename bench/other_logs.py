"""Runs that catch up with MySQL's binlog and with a MongoDB change stream."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import pymongo
from backlog import Backlog, debezium
from bson import Int64
from changes import load_once
from databases import COLUMNS, Postgres, expect_equal, mysql, output, servers
from results import report
from setting import Setting
from timing import FLOODMARK, Job, run_in_turn

TOTALS = (
    "SELECT concat_ws(' ', count(*), sum(id), sum(amount), sum(length(note)), "
    "sum(CASE WHEN status = 'changed' THEN id END)) FROM orders"
)


def by_log(source: str, copy: Postgres) -> list[str]:
    ends = ["--source-uri", source.replace("://", "+cdc://"), "--source-table", "orders"]
    return [FLOODMARK, "ingest", *ends, "--dest-uri", copy.uri]


class MysqlBacklog(Backlog):
    def __init__(self, setting: Setting, uri: str) -> None:
        super().__init__(setting.rows)
        self.uri, self.script = uri, setting.folder / "changes.sql"

    def mark(self) -> None:
        output(*mysql(self.uri, f"REPLACE orders (id, updated_at) VALUES ({self.marker}, now(6))"))

    def write(self) -> None:
        self.script.write_text("\n".join(self.statements()))
        with self.script.open() as script:
            subprocess.run(mysql(self.uri)[:-2], stdin=script, check=True, capture_output=True)
        self.marker -= 1
        self.mark()


def replica_job(source: str, replica: str) -> Job:
    job = Job(
        "A MySQL replica",
        ["mysql"],
        check=lambda: expect_equal(output(*mysql(replica, TOTALS)), output(*mysql(source, TOTALS))),
    )

    def prepare() -> None:
        written = output(*mysql(source, "SELECT @@global.gtid_executed"))
        wait = f"DO WAIT_FOR_EXECUTED_GTID_SET('{written}', 900)"
        job.command = mysql(replica, "START REPLICA", wait, "STOP REPLICA")

    job.prepare = prepare
    prepare()
    return load_once(job)


def binlog(setting: Setting) -> None:
    copy = Postgres("copy")
    with servers("binlog") as [server, replica]:
        output(*setting.ingest(server, "--dest-table", "shop.orders"))
        source = server + "/shop"
        backlog = MysqlBacklog(setting, source)
        ours = Job(
            "floodmark to PostgreSQL",
            by_log(source, copy),
            copy.settle,
            lambda: expect_equal(copy.sql(TOTALS), output(*mysql(source, TOTALS))),
        )
        peers = debezium(setting, backlog, source, "shop.orders")
        jobs = [replica_job(source, replica), load_once(ours), *peers]
        copy.sql("VACUUM ANALYZE")
        run_in_turn(jobs, min(setting.rounds, 3), backlog.write)
    report(f"Catching up on {setting.rows // 2:,} changes in MySQL", jobs)


class MongodbBacklog(Backlog):
    def __init__(self, rows: int, uri: str) -> None:
        super().__init__(rows)
        client: pymongo.MongoClient[dict[str, Any]] = pymongo.MongoClient(uri)
        self.shop, self.start = client.get_default_database(), ["0", "0"]

    def mark(self) -> None:
        self.shop.orders.insert_one({"_id": Int64(self.marker)})

    def write(self) -> None:
        now = self.shop.command("hello")["operationTime"]
        self.start, orders = [str(now.time), str(now.inc + 1)], self.shop.orders
        for kind, first, last, shift in self.transactions(self.rows // 4):
            chosen = {"_id": {"$gte": first, "$lte": last}}
            if kind == "update":
                changes = {"$set": {"status": "changed"}, "$currentDate": {"updated_at": True}}
                orders.update_many(chosen, changes)
            elif kind == "insert":
                orders.insert_many(
                    each | {"_id": Int64(each["_id"] + shift)} for each in orders.find(chosen)
                )
            else:
                orders.delete_many(chosen)
        self.marker -= 1
        self.mark()

    def totals(self) -> str:
        changed = {"$cond": [{"$eq": ["$status", "changed"]}, "$_id", 0]}
        sums = {"count": {"$sum": 1}, "keys": {"$sum": "$_id"}, "changed": {"$sum": changed}}
        found = self.shop.orders.aggregate([{"$group": {"_id": 0, **sums}}]).next()
        return "|".join(str(found[name]) for name in sums)


def bare_cursor(name: str, uri: str, backlog: MongodbBacklog, full_document: str) -> Job:
    command = [
        sys.executable,
        str(Path(__file__).with_name("loaders") / "bare_change_stream.py"),
        uri,
    ]
    job = Job(name, command)
    job.prepare = lambda: setattr(
        job, "command", [*command, *backlog.start, str(backlog.marker), full_document]
    )
    return job


def oplog(setting: Setting) -> None:
    copy = Postgres("copy")
    with servers("oplog") as [server]:
        # MongoDB's times end at the millisecond.
        columns = COLUMNS.replace("id", "id AS _id", 1).replace(
            "updated_at", "date_trunc('milliseconds', updated_at) AS updated_at"
        )
        output(*setting.ingest(server, "--dest-table", "shop.orders", "--select", columns))
        source = server + "/shop"
        backlog = MongodbBacklog(setting.rows, source)
        totals = "SELECT count(*), sum(_id), sum(_id) FILTER (WHERE status = 'changed') FROM orders"
        ours = Job(
            "floodmark to PostgreSQL",
            by_log(source, copy),
            copy.settle,
            lambda: expect_equal(copy.sql(totals), backlog.totals()),
        )
        jobs = [
            bare_cursor("A bare cursor, with updateLookup", source, backlog, "updateLookup"),
            load_once(ours),
            bare_cursor("A bare cursor, with no updated documents", source, backlog, "default"),
        ]
        copy.sql("VACUUM ANALYZE")
        run_in_turn(jobs, min(setting.rounds, 3), backlog.write)
    report(f"Catching up on {setting.rows // 4:,} changes in MongoDB", jobs)
