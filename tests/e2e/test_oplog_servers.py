"""The servers behind a change stream: their rights, oplogs, failovers, restores and shards."""

import contextlib
import shutil
import tempfile

import pymongo
import pytest

import torture_other_logs
from command import counts, report_of
from logs import ALL, Capture, eventually
from mongodb_clusters import initiate, replica_set, sharded_cluster
from oplogs import QUICK_NOOPS, Oplogged, member, oplog_pipe, oplog_server, step_up
from servers import SECRET
from test_oplog_traps import DOCUMENTS, change


@pytest.mark.xdist_group("mongodb")
def test_a_standalone_server_is_refused(pipe):
    both = pipe("lone_mongodb", "sqlite")
    both.source.t.insert_many(DOCUMENTS)
    assert "--replSet" in both.refuses(source_uri=both.source.uri.replace("://", "+cdc://"))


def test_the_role_read_is_enough_over_tls_and_less_is_refused(pipe):
    both = pipe("sqlite", "sqlite")
    with replica_set() as cluster:
        shop = cluster.clients[0].shop
        shop.t.insert_many(DOCUMENTS)
        finds = {
            "resource": {"db": "shop", "collection": ""},
            "actions": ["find", "listCollections"],
        }
        shop.command("createRole", "finder", privileges=[finds], roles=[])
        shop.command("createUser", "loader", pwd=SECRET, roles=["finder"])
        options = f"{cluster.trust}&replicaSet=tests&readPreference=secondary"
        uri = f"mongodb+cdc://loader:{SECRET}@{cluster.address}/shop?{options}"
        assert '{role: "read", db: "shop"}' in both.refuses(source_uri=uri)
        shop.command("grantRolesToUser", "loader", roles=["read"])
        both.load(source_uri=uri)
        shop.t.update_many({}, {"$set": {"v": 0}})
        assert counts(both.load(source_uri=uri)) == (0, 3, 0)


def oplog_start(server):
    return server.client.local["oplog.rs"].find_one(sort=[("$natural", 1)])["ts"]


def test_a_quiet_collection_keeps_up_with_the_oplog_or_is_repaired(database):
    with oplog_server("--oplogSize=1", "--syncdelay=1") as server:
        quiet = oplog_pipe(server, database("postgres"), *DOCUMENTS)
        stopped = Capture(quiet.source, database("postgres"))
        stopped.follows()
        first = server.client.local["oplog.rs"].find_one(sort=[("$natural", -1)])["ts"]
        change(quiet.source, 1, v=10)

        def has_rolled_over():
            quiet.follows()
            quiet.source.db.busy.insert_many({"pad": "x" * 10_000} for _ in range(10))
            return oplog_start(server) > first

        eventually(has_rolled_over)
        quiet.follows()
        [status] = report_of(stopped.capture("status", "--dest-uri", stopped.dest.uri))["slots"]
        assert status["lost"] and status["retained_bytes"] > 0
        stopped.repairs("discarded the log")


def test_a_restart_loses_nothing_and_a_restore_is_repaired(database):
    with oplog_server() as server, tempfile.TemporaryDirectory() as backup:
        pipe = oplog_pipe(server, database("postgres"), *DOCUMENTS)
        with pipe.stream() as stream:
            change(pipe.source, 1, v=10)
            eventually(pipe.is_caught_up)
            server.crash()
            shutil.copytree(server.folder, backup, dirs_exist_ok=True)
            server.restart()
            eventually(lambda: retried(pipe.source, 2))
            eventually(pipe.is_caught_up)
        assert stream.report["repairs"] == 0
        unchanged = Capture(pipe.source, database("postgres"))
        unchanged.follows()
        server.crash()
        shutil.rmtree(server.folder)
        shutil.copytree(backup, server.folder)
        server.restart()
        eventually(lambda: retried(pipe.source, 3))
        pipe.repairs("has gone back")
        unchanged.repairs("rule out a restore")


def retried(source, key):
    """The client's connections end with their server."""
    with contextlib.suppress(pymongo.errors.ConnectionFailure):
        return source.t.update_one({"_id": key}, {"$set": {"v": 10 * key}})


def has_checkpoint(server):
    """A new member that crashes without one copies its data again, and starts a new oplog."""
    server.client.admin.command("fsync")
    status = server.client.admin.command("replSetGetStatus")
    return status["lastStableRecoveryTimestamp"] >= oplog_start(server)


def test_a_stream_outlives_a_failover_and_takes_only_what_a_majority_has(database):
    with member() as first, member() as second:
        members = [{"_id": i, "host": each.address} for i, each in enumerate([first, second])]
        settings = {"heartbeatIntervalMillis": 200, "electionTimeoutMillis": 60_000}
        config = {"_id": "logged", "members": members, "settings": settings}
        first.client.admin.command("replSetInitiate", config)
        step_up(first)
        pipe = oplog_pipe(first, database("postgres"), *DOCUMENTS)
        hosts = f"{first.address},{second.address}"
        uri = pipe.source.log_uri.replace(first.address, hosts) + "?replicaSet=logged"
        with pipe.stream(source_uri=uri) as stream:
            change(pipe.source, 1, v=10)
            eventually(pipe.is_caught_up)
            eventually(lambda: has_checkpoint(second))
            began = oplog_start(second)
            second.crash()
            alone = pipe.source.t.with_options(write_concern=pymongo.WriteConcern(w=1))
            alone.insert_one({"_id": 9, "v": 9})
            with pytest.raises(AssertionError):
                eventually(pipe.is_caught_up, seconds=1)
            alone.delete_one({"_id": 9})
            second.start()
            step_up(second)
            assert oplog_start(second) == began
            pipe.source.db = second.client[pipe.source.name]
            pipe.source.t = pipe.source.db.t
            change(pipe.source, 2, v=20)
            eventually(pipe.is_caught_up)
        assert stream.report["repairs"] == 0, stream.report["stderr"]


def test_a_member_that_is_down_does_not_hang_the_run(database):
    with member() as first, member() as second:
        initiate(first.client, "logged", [first, second])
        pipe = oplog_pipe(first, database("postgres"), *DOCUMENTS)
        second.crash()
        change(pipe.source, 1, v=10)
        pipe.follows(source_uri=pipe.source.log_uri + "?replicaSet=logged")


@contextlib.contextmanager
def late_commits(shard):
    """The shard commits its part of each transaction in a later second than the other does."""
    delay = {"failCommands": ["commitTransaction"], "failInternalCommands": True}
    delay |= {"failLocalClients": True, "blockConnection": True, "blockTimeMS": 1100}
    with pymongo.MongoClient(shard.address, directConnection=True) as client:
        client.admin.command("configureFailPoint", "failCommand", mode="alwaysOn", data=delay)
        yield
        client.admin.command("configureFailPoint", "failCommand", mode="off")


def test_a_sharded_collection_is_followed_through_moves_between_shards(database):
    with sharded_cluster(*QUICK_NOOPS, "--setParameter", "enableTestCommands=1") as router:
        pipe = Capture(Oplogged(router), database("postgres"))
        source = pipe.source
        admin, name = source.client.admin, f"{source.name}.t"
        admin.command("enableSharding", source.name, primaryShard="second")
        admin.command("shardCollection", name, key={"k": 1})
        admin.command("split", name, middle={"k": 0})
        admin.command("moveChunk", name, find={"k": -1}, to="config")
        source.t.insert_many({"_id": i, "k": i if i % 2 else -i, "v": 0} for i in range(1, 21))
        source.db.plain.insert_one({"_id": 1})
        pipe.follows("t", "plain", **ALL)

        with source.client.start_session() as session:
            for each in source.documents(ids=True):
                with session.start_transaction():
                    flip = {"$set": {"k": -each["k"]}}
                    source.t.update_one({"k": each["k"]}, flip, session=session)
        source.t.update_many({}, {"$inc": {"v": 1}})
        assert counts(pipe.follows("t", "plain", **ALL)["tables"][1]) == (0, 20, 0)

        def move(document, session):
            chosen = {"_id": document["_id"], "k": document.get("k")}
            source.t.replace_one(chosen, chosen | {"v": 7}, session=session)
            moved = {"k": -(chosen["k"] or -30), "v": 8}
            source.t.update_one(chosen, {"$set": moved}, session=session)

        # A stream has the two shards' events of one transaction in any order.
        source.t.insert_one({"_id": 30, "v": 0})
        with source.client.start_session() as session, session.start_transaction():
            for each in [*source.documents(ids=True)[:6], {"_id": 30, "k": None}]:
                move(each, session)
            source.t.insert_one({"_id": 31, "k": 1}, session=session)
            source.t.update_one({"_id": 31, "k": 1}, {"$set": {"k": 2}}, session=session)
            source.t.delete_one({"_id": 31, "k": 2}, session=session)
        pipe.follows("t", "plain", **ALL)

        # Each shard's events have the time of its own commit.
        with late_commits(router.shard), source.client.start_session() as session:
            with session.start_transaction():
                for each in source.documents(ids=True):
                    move(each, session)
                    if each["_id"] % 3 == 0:
                        move(each | {"k": -each["k"]}, session)
                source.t.delete_many({"_id": {"$in": [4, 5]}}, session=session)
            pipe.follows("t", "plain", **ALL)
            # The router makes a transaction of these, one in each direction.
            for each in [source.t.find_one({"k": {side: 0}}) for side in ("$lt", "$gt")]:
                source.t.update_one(each, {"$set": {"k": -each["k"]}})
        assert counts(pipe.follows("t", "plain", **ALL)["tables"][1]) == (0, 2, 0)

        admin.command("moveChunk", name, find={"k": 1}, to="config")
        source.t.delete_one({"_id": 1})
        assert counts(pipe.follows("t", "plain", **ALL)["tables"][1]) == (0, 0, 1)
        plain = {"source_uri": source.uri, "dest_table": "u", "strategy": "cdc"}
        assert "--source-is-complete" in pipe.refuses(**plain)


@pytest.mark.long
def test_a_short_torture_of_the_oplog():
    tally = torture_other_logs.run("mongodb", kills=6, seed=1, upheavals=["failover"])
    assert tally.looks > 0 and tally.transactions > 0
