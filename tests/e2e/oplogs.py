"""MongoDB replica sets whose change streams can be read, and their databases."""

import contextlib
import tempfile
from pathlib import Path

import pymongo

from database_servers import Server
from engines import ordered
from logs import Capture
from mongodb_clusters import QUIET, initiate, mongodb_program, wait_until
from servers import free_port, serving
from stores import Mongodb

# An idle cluster's stream moves on this often.
QUICK_NOOPS = ["--setParameter", "periodicNoopIntervalSecs=1"]


class Member(Server):
    def __init__(self, folder, options):
        super().__init__(free_port(), folder, options=options, process=contextlib.ExitStack())
        self.client = pymongo.MongoClient(self.address, directConnection=True)

    def start(self):
        command = [mongodb_program("mongod"), "--dbpath", self.folder, "--port", str(self.port)]
        command += [*QUIET, "--replSet", "logged"]
        self.process.enter_context(serving([*command, *self.options], self.port))

    def crash(self):
        self.process.close()

    def is_primary(self):
        with contextlib.suppress(pymongo.errors.PyMongoError):
            return self.client.admin.command("hello")["isWritablePrimary"]

    def restart(self):
        self.crash()
        self.start()
        wait_until(self.is_primary)

    def set(self, **parameters):
        self.client.admin.command("setParameter", **parameters)


@contextlib.contextmanager
def member(*options, durable=False):
    in_memory = not durable and Path("/dev/shm").is_dir()
    with tempfile.TemporaryDirectory(dir="/dev/shm" if in_memory else None) as folder:
        small = [] if durable else ["--wiredTigerCacheSizeGB", "0.5"]
        server = Member(Path(folder), [*small, *options])
        try:
            server.start()
            yield server
        finally:
            server.client.close()
            server.crash()


@contextlib.contextmanager
def oplog_server(*options, durable=False):
    with member(*options, durable=durable) as server:
        initiate(server.client, "logged", [server])
        yield server


def step_up(server):
    def is_elected():
        with contextlib.suppress(pymongo.errors.PyMongoError):
            server.client.admin.command("replSetStepUp")
        return server.is_primary()

    wait_until(is_elected)


class Oplogged(Mongodb):
    @property
    def log_uri(self):
        return self.uri.replace("mongodb://", "mongodb+cdc://")

    def columns(self, table):
        return list({name: None for each in self.documents(table, True) for name in each}) or [
            "_id"
        ]

    def rows(self, table, columns=None):
        names = columns.split(", ") if columns else self.columns(table)
        return ordered(tuple(map(each.get, names)) for each in self.documents(table, True))

    def keep_post_images(self, table="t"):
        self.db.command("collMod", table, changeStreamPreAndPostImages={"enabled": True})


def oplog_pipe(server, dest, *documents, **options):
    """Inserts the documents in a new database, and makes the first copy."""
    pipe = Capture(Oplogged(server), dest)
    pipe.source.t.insert_many(documents)
    pipe.follows(**options)
    return pipe
