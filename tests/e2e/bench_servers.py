"""For the benchmark: starts servers that sync as usual, prints their URIs, and runs them until the
input ends."""

import contextlib
import sys

from binlogs import binlog_server
from database_servers import iceberg_rest, lone_mongodb, mysql
from oplogs import oplog_server
from servers import SECRET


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


if __name__ == "__main__":
    with contextlib.ExitStack() as stack:
        prefix = f"mysql://tester:{SECRET}@" if sys.argv[1] in ("mysql", "binlog") else "mongodb://"
        prefix = "iceberg+rest://" if sys.argv[1] == "iceberg_rest" else prefix
        print(*(prefix + each.address for each in start(sys.argv[1], stack)), flush=True)
        sys.stdin.read()
