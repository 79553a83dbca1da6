"""MySQL and MariaDB servers that write a binlog, and their databases."""

import contextlib
import itertools
import shutil
import tempfile
from pathlib import Path

from database_servers import Server, mariadb_command, mysql_command, mysql_settings
from logs import Capture, eventually
from servers import SECRET, free_port, serving
from stores import Mysql

FLAVOURS = ["mysql", "mariadb"]
SERVER_IDS = itertools.count(1)
# The metadata is left at each server's default. MariaDB's default format is not ROW.
LOGGING = {
    "mysql": ["--gtid-mode=ON", "--enforce-gtid-consistency=ON"],
    "mariadb": ["--binlog-format=ROW", "--log-slave-updates"],
}


class BinlogServer(Server):
    """Its user loader may read and replicate, and nothing else."""

    def __init__(self, scheme, folder, options, durable=False):
        super().__init__(free_port(), folder, scheme=scheme, options=options, durable=durable)
        self.id, self.process = next(SERVER_IDS), contextlib.ExitStack()
        self.is_mariadb = scheme == "mariadb"
        self.root = Mysql.__new__(Mysql)
        self.root.server, self.root.name = self, None

    def start(self):
        command, libraries = (mariadb_command if self.is_mariadb else mysql_command)(self.folder)
        command += ["--log-bin=binlog", "--relay-log=relay", f"--server-id={self.id}"]
        command += [*LOGGING[self.scheme], *mysql_settings(self.folder, self.port, self.durable)]
        self.process.enter_context(serving([*command, *self.options], self.port, **libraries))
        self.root.run(
            "SET sql_log_bin = 0",
            f"CREATE USER IF NOT EXISTS loader IDENTIFIED BY '{SECRET}'",
            "GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO loader",
        )

    def crash(self):
        self.process.close()

    def clone(self):
        """Starts a copy of this server, which must be stopped."""
        return binlog_server(self.scheme, *self.options, data=self.folder / "data")

    def follow(self, primary):
        login = f"HOST = '127.0.0.1', PORT = {primary.port}, USER = 'loader', PASSWORD = '{SECRET}'"
        if self.is_mariadb:
            parts = f"{login}, USE_GTID = current_pos, CONNECT_RETRY = 1".split(", ")
            self.root.run("CHANGE MASTER TO " + ", ".join(f"MASTER_{part}" for part in parts))
        else:
            parts = f"{login}, AUTO_POSITION = 1, SSL = 1, CONNECT_RETRY = 1".split(", ")
            change = "CHANGE REPLICATION SOURCE TO "
            self.root.run(change + ", ".join(f"SOURCE_{part}" for part in parts))
        self.root.run("START REPLICA")

    def transactions(self):
        name = "gtid_current_pos" if self.is_mariadb else "gtid_executed"
        return self.root.value(f"SELECT @@global.{name}")

    def catch_up_with(self, primary):
        eventually(lambda: self.transactions() == primary.transactions())

    def promote(self):
        self.root.run("STOP REPLICA", "RESET REPLICA ALL")

    def purge(self):
        self.root.run("FLUSH BINARY LOGS")
        self.purge_before(self.root.query("SHOW BINARY LOGS")[-1][0])

    def purge_before(self, last):
        """MariaDB keeps a file until its transactions are safe on disk."""

        def is_purged():
            self.root.run("FLUSH ENGINE LOGS", f"PURGE BINARY LOGS TO '{last}'")
            return self.root.query("SHOW BINARY LOGS")[0][0] == last

        eventually(is_purged)


@contextlib.contextmanager
def binlog_server(scheme, *options, durable=False, data=None):
    in_memory = not durable and shutil.disk_usage("/dev/shm").free > 8 << 30
    with tempfile.TemporaryDirectory(dir="/dev/shm" if in_memory else None) as folder:
        server = BinlogServer(scheme, Path(folder), options, durable)
        if data:
            shutil.copytree(data, server.folder / "data", ignore=shutil.ignore_patterns("auto.cnf"))
        try:
            server.start()
            yield server
        finally:
            server.crash()


class Binlogged(Mysql):
    @property
    def log_uri(self):
        return f"{self.server.scheme}+cdc://loader:{SECRET}@{self.server.address}/{self.name}"

    @property
    def is_mariadb(self):
        return self.server.is_mariadb

    def move_to(self, server):
        self.uri = self.uri.replace(self.server.address, server.address)
        self.server = server


def binlog_pipe(server, dest, *statements):
    """Runs the statements in a new database, and makes the first copy."""
    pipe = Capture(Binlogged(server), dest)
    pipe.source.run(*statements)
    pipe.follows()
    return pipe
