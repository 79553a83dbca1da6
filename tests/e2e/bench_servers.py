"""For the benchmark: starts servers that sync as usual, prints their URIs, and runs them until the
input ends."""

import contextlib
import sys

import rentals
from binlogs import binlog_server
from database_servers import iceberg_rest, lone_mongodb, mariadb, mysql
from oplogs import oplog_server
from servers import SECRET
from stores import Mysql


def start(kind, running):
    if kind == "mysql":
        return [running.enter_context(mysql(durable=True))]
    if kind == "iceberg_rest":
        return [running.enter_context(iceberg_rest())]
    if kind == "binlog":
        primary, replica = (
            running.enter_context(binlog_server("mysql", durable=True)) for _ in "ab"
        )
        replica.follow(primary)
        return [primary, replica]
    return [
        running.enter_context(oplog_server(durable=True) if kind == "oplog" else lone_mongodb())
    ]


def uris(kind, running, *size):
    if kind == "rentals":
        database = Mysql(running.enter_context(mariadb("--innodb-buffer-pool-size=1G")))
        database.run(*rentals.statements(int(*size)))
        return [database.uri]
    prefix = f"mysql://tester:{SECRET}@" if kind in ("mysql", "binlog") else "mongodb://"
    prefix = "iceberg+rest://" if kind == "iceberg_rest" else prefix
    return [prefix + each.address for each in start(kind, running)]


if __name__ == "__main__":
    with contextlib.ExitStack() as stack:
        print(*uris(sys.argv[1], stack, *sys.argv[2:]), flush=True)
        sys.stdin.read()
