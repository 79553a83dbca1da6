"""MongoDB as it is deployed: a replica set with logins and TLS, and a sharded cluster."""

import contextlib
import os
import tempfile
import time
from pathlib import Path

import pymongo

from database_servers import Server, certificate, installed, quietly
from servers import SECRET, free_port, serving

QUIET = ["--bind_ip", "127.0.0.1", "--nounixsocket", "--quiet"]
QUIET += ["--setParameter", "diagnosticDataCollectionEnabled=false"]


def mongodb_program(name):
    """TEST_MONGODB_PROGRAMS names a folder with another version's."""
    folder = os.environ.get("TEST_MONGODB_PROGRAMS")
    return f"{folder}/{name}" if folder else installed(f"bin/{name}")


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextlib.contextmanager
def mongod(*options):
    port = free_port()
    with tempfile.TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as data:
        command = [mongodb_program("mongod"), "--dbpath", data, "--port", str(port), *QUIET]
        with serving([*command, "--wiredTigerCacheSizeGB", "0.25", *options], port):
            yield Server(port, data)


def initiate(client, name, servers, **settings):
    """Only the first member votes, so that it is a majority whatever the others do."""
    members = [{"_id": i, "host": each.address} for i, each in enumerate(servers)]
    for member in members[1:]:
        member |= {"votes": 0, "priority": 0}
    client.admin.command("replSetInitiate", {"_id": name, "members": members} | settings)
    wait_until(lambda: client.admin.command("hello")["isWritablePrimary"])


class ReplicaSet:
    """A primary and two secondaries, which take only TLS and want a login."""

    def __init__(self, members, folder):
        self.members, self.folder = members, folder
        self.address = ",".join(each.address for each in members)
        self.trust = f"tls=true&tlsCAFile={folder}/server.crt"

    def connect(self, member, **login):
        return pymongo.MongoClient(
            f"mongodb://{self.members[member].address}/?{self.trust}",
            directConnection=True,
            tz_aware=True,
            **login,
        )

    def start(self, running):
        with self.connect(0) as first:
            # A secondary that followed a lagging one would lag too.
            settings = {"chainingAllowed": False, "heartbeatIntervalMillis": 200}
            initiate(first, "tests", self.members, settings=settings)
            first.admin.command("createUser", "root", pwd=SECRET, roles=["root"])
        for member in (1, 2):
            with self.connect(member) as each:
                wait_until(lambda each=each: each.admin.command("hello")["secondary"])
        self.clients = [
            running.enter_context(self.connect(i, username="root", password=SECRET))
            for i in range(3)
        ]
        self.replicate()

    def client_certificate(self):
        """A file with a key, and its certificate for CN=loader,O=clients that the members trust."""
        key, cert, both = (self.folder / f"loader.{ending}" for ending in ("key", "crt", "pem"))
        command = [installed("bin/openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
        command += ["-CA", self.folder / "server.crt", "-CAkey", self.folder / "server.key"]
        quietly(*command, "-subj", "/O=clients/CN=loader", "-keyout", key, "-out", cert)
        both.write_text(key.read_text() + cert.read_text())
        return both

    def replicate(self):
        """Waits until the secondaries have all that the primary has."""
        note = {"appendOplogNote": 1, "data": {}, "writeConcern": {"w": 3, "wtimeout": 60000}}
        self.clients[0].admin.command(note)

    @contextlib.contextmanager
    def lagging(self, *members):
        """These secondaries answer reads, and apply no write."""
        self.replicate()
        with contextlib.ExitStack() as locked:
            for member in members:
                admin = self.clients[member].admin
                admin.command("fsync", lock=True)
                locked.callback(admin.command, "fsyncUnlock")
            yield


@contextlib.contextmanager
def replica_set():
    with contextlib.ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        cert, key = certificate(folder)
        (folder / "both.pem").write_text(Path(key).read_text() + Path(cert).read_text())
        (folder / "members.key").write_text("sharedbythemembers")
        (folder / "members.key").chmod(0o600)
        options = ["--replSet", "tests", "--keyFile", folder / "members.key"]
        options += ["--tlsMode", "requireTLS", "--tlsCertificateKeyFile", folder / "both.pem"]
        options += ["--tlsCAFile", cert, "--tlsAllowConnectionsWithoutCertificates"]
        options += ["--setParameter", "scramSHA256IterationCount=5000"]
        cluster = ReplicaSet([running.enter_context(mongod(*options)) for _ in range(3)], folder)
        cluster.start(running)
        yield cluster


@contextlib.contextmanager
def sharded_cluster(*options):
    """A router before two shards, of which the first is the config server too."""
    with contextlib.ExitStack() as running:
        config = running.enter_context(mongod("--configsvr", "--replSet", "first", *options))
        shard = running.enter_context(mongod("--shardsvr", "--replSet", "second", *options))
        for name, server in (("first", config), ("second", shard)):
            with pymongo.MongoClient(server.address, directConnection=True) as client:
                initiate(client, name, [server], configsvr=server is config)
        port = free_port()
        command = [mongodb_program("mongos"), "--port", str(port), *QUIET]
        running.enter_context(serving([*command, "--configdb", f"first/{config.address}"], port))
        router = Server(port, config.folder, shard=shard)
        with pymongo.MongoClient(router.address) as client:
            client.admin.command("transitionFromDedicatedConfigServer")
            client.admin.command("addShard", f"second/{shard.address}")
        yield router
