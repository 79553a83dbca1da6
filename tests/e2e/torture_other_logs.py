"""Streams from MySQL, MariaDB and MongoDB through kills, crashes, lost logs and failovers, while a
reader checks at every look that the balances agree. Run it with `make torture`."""

import argparse
import contextlib
import itertools
import random
import threading

import pymongo
import pymysql

import logs
from binlogs import Binlogged, binlog_server
from engines import Postgres
from logs import Capture, eventually
from oplogs import Oplogged, member, step_up
from torture_stream import Workload, torture

ACCOUNTS = 1000
# Each transaction adds one amount to an account and to a branch, and notes it.
BALANCES = """SELECT (SELECT sum(balance) FROM accounts), (SELECT sum(balance) FROM branches),
  (SELECT sum(amount) FROM payments)"""


class Payments(Workload):
    """A subclass has the source's `pipe`, pay(), and a method for each of its UPHEAVALS."""

    balances = BALANCES

    def __init__(self, servers):
        self.servers, self.numbers = servers, itertools.count(1)
        self.warehouse = servers.enter_context(logs.cluster())
        self.dest = Postgres(server=self.warehouse.uri)

    def keep_writing(self, stop):
        writers = [threading.Thread(target=self.write, args=(stop, seed)) for seed in (1, 2, 3)]
        for writer in writers:
            writer.start()
        for writer in writers:
            writer.join()

    def write(self, stop, seed):
        dice = random.Random(seed)
        while not stop.wait(0.1):
            with (
                contextlib.suppress(pymysql.Error, pymongo.errors.PyMongoError),
                self.session() as session,
            ):
                while not stop.wait(0.01):
                    self.pay(
                        session, dice.randrange(ACCOUNTS), dice.randrange(5), dice.randint(-99, 99)
                    )

    def has_moved_on(self):
        number = next(self.numbers)
        return lambda: self.dest.value(f"SELECT max(number) > {number} FROM payments")

    def upheave(self, kind):
        getattr(self, kind.replace(" ", "_"))()

    def destination_crash(self):
        self.warehouse.stop()
        self.warehouse.start()

    def transactions(self):
        return self.dest.value("SELECT count(*) - 1 FROM payments")


class BinlogPayments(Payments):
    UPHEAVALS = ("source crash", "purge", "alteration", "destination crash", "failover")

    def __init__(self, servers, flavour):
        super().__init__(servers)
        self.flavour = flavour
        primary, self.replica = self.start_server(), self.start_server()
        self.replica.follow(primary)
        self.pipe = Capture(Binlogged(primary), self.dest)
        self.pipe.source.run(
            "CREATE TABLE accounts (id int PRIMARY KEY, balance int)",
            "CREATE TABLE branches LIKE accounts",
            "CREATE TABLE payments (number int, amount int)",
            f"INSERT INTO accounts VALUES {', '.join(f'({i}, 0)' for i in range(ACCOUNTS))}",
            "INSERT INTO branches SELECT * FROM accounts WHERE id < 5",
            "INSERT INTO payments VALUES (0, 0)",
        )

    def start_server(self):
        safe = ["--innodb-flush-log-at-trx-commit=1", "--sync-binlog=1"]
        return self.servers.enter_context(binlog_server(self.flavour, *safe))

    def session(self):
        return self.pipe.source.session()

    def pay(self, session, account, branch, amount):
        session.execute("BEGIN")
        session.execute(f"UPDATE accounts SET balance = balance + {amount} WHERE id = {account}")
        session.execute(f"UPDATE branches SET balance = balance + {amount} WHERE id = {branch}")
        session.execute(f"INSERT INTO payments VALUES ({next(self.numbers)}, {amount})")
        session.execute("COMMIT")

    def source_crash(self):
        self.pipe.source.server.crash()
        self.pipe.source.server.start()

    def purge(self):
        """Only the files that the replica has read."""
        primary = self.pipe.source.server
        primary.root.run("FLUSH BINARY LOGS")
        last = primary.root.query("SHOW BINARY LOGS")[-1][0]
        eventually(lambda: last in self.replica.root.query("SHOW REPLICA STATUS")[0])
        primary.purge_before(last)

    def alteration(self):
        self.pipe.source.run(f"ALTER TABLE accounts ADD c{next(self.numbers)} int DEFAULT 1")

    def failover(self):
        """The replica takes the primary's address. It may lack commits that the copy has."""
        old, new = self.pipe.source.server, self.replica
        old.crash()
        new.promote()
        new.crash()
        self.replica = self.servers.enter_context(new.clone())
        new.port, new.address = old.port, old.address
        new.start()
        self.pipe.source.server = new
        self.replica.follow(new)


class OplogPayments(Payments):
    UPHEAVALS = ("source crash", "rename", "new field", "destination crash", "failover")

    def __init__(self, servers):
        super().__init__(servers)
        self.members = [servers.enter_context(member()) for _ in range(3)]
        hosts = [{"_id": i, "host": each.address} for i, each in enumerate(self.members)]
        settings = {"heartbeatIntervalMillis": 200, "electionTimeoutMillis": 2000}
        config = {"_id": "logged", "members": hosts, "settings": settings}
        self.members[0].client.admin.command("replSetInitiate", config)
        step_up(self.members[0])
        source = Oplogged(self.members[0])
        addresses = ",".join(each.address for each in self.members)
        source.uri = f"mongodb://{addresses}/{source.name}?replicaSet=logged"
        source.client = servers.enter_context(pymongo.MongoClient(source.uri))
        source.db = self.db = source.client[source.name]
        self.pipe = Capture(source, self.dest)
        self.db.accounts.insert_many({"_id": i, "balance": 0} for i in range(ACCOUNTS))
        self.db.branches.insert_many({"_id": i, "balance": 0} for i in range(5))
        self.db.currencies.insert_one({"_id": "EUR"})
        self.db.payments.insert_one({"_id": 0, "number": 0, "amount": 0})

    def session(self):
        return self.db.client.start_session()

    def pay(self, session, account, branch, amount):
        add, number = {"$inc": {"balance": amount}}, next(self.numbers)
        with session.start_transaction():
            self.db.accounts.update_one({"_id": account}, add, session=session)
            self.db.branches.update_one({"_id": branch}, add, session=session)
            payment = {"_id": number, "number": number, "amount": amount}
            self.db.payments.insert_one(payment, session=session)

    def source_crash(self):
        [primary] = eventually(lambda: [each for each in self.members if each.is_primary()])
        primary.crash()
        primary.start()

    def rename(self):
        """An equal collection takes the place of one that is not written."""
        self.db.currencies.aggregate([{"$out": "currencies"}])

    def new_field(self):
        self.db.accounts.update_one({"_id": 1}, {"$set": {f"c{next(self.numbers)}": 1}})

    def failover(self):
        step_up(next(each for each in self.members if not each.is_primary()))


WORKLOADS = {
    "mysql": lambda servers: BinlogPayments(servers, "mysql"),
    "mariadb": lambda servers: BinlogPayments(servers, "mariadb"),
    "mongodb": OplogPayments,
}


def run(system, kills, seed, upheavals=None):
    with contextlib.ExitStack() as servers:
        workload = WORKLOADS[system](servers)
        if upheavals is None:
            upheavals = list(itertools.islice(itertools.cycle(workload.UPHEAVALS), kills // 20))
        return torture(workload, kills, seed, upheavals)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="*", choices=list(WORKLOADS), help="default: all")
    parser.add_argument("--kills", type=int, required=True, help="for each system")
    parser.add_argument("--seed", default="1")
    arguments = parser.parse_args()
    for system in arguments.systems or WORKLOADS:
        tally = run(system, arguments.kills, arguments.seed)
        print(f"From {system}, the balances always agreed: {tally}", flush=True)


if __name__ == "__main__":
    main()
