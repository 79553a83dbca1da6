"""MongoDB with secondaries that lag, logins and TLS, and shards."""

import pytest

import mongodb_clusters
from command import Pipe, counts, finish
from database_servers import certificate
from relays import Proxy
from servers import SECRET
from stores import Mongodb, new_name
from test_conformance import TABLE

on_the_set = pytest.mark.xdist_group("mongodb_replica_set")
on_shards = pytest.mark.xdist_group("mongodb_shards")


@pytest.fixture(scope="module")
def cluster():
    with mongodb_clusters.replica_set() as started:
        yield started


@pytest.fixture(scope="module")
def router():
    with mongodb_clusters.sharded_cluster() as started:
        yield started


class Secured(Mongodb):
    """A database of the replica set, with a user for each role that a load needs."""

    def __init__(self, cluster):
        self.cluster, self.name, self.client = cluster, new_name(), cluster.clients[0]
        self.db = self.client[self.name]
        self.t = self.db.t
        watcher = ["read", {"role": "clusterMonitor", "db": "admin"}]
        for user, roles in {"read": ["read"], "write": ["readWrite"], "watch": watcher}.items():
            self.db.command(
                "createUser", user, pwd=SECRET, roles=roles, mechanisms=["SCRAM-SHA-256"]
            )
        cluster.replicate()
        self.uri = self.uri_of("write")

    def uri_of(self, user, options="", member=None):
        hosts = self.cluster.address if member is None else self.cluster.members[member].address
        where = "replicaSet=tests" if member is None else "directConnection=true"
        return (
            f"mongodb://{user}:{SECRET}@{hosts}/{self.name}?{self.cluster.trust}&{where}{options}"
        )


@pytest.fixture
def out_of(cluster, database):
    return Pipe(Secured(cluster), database("sqlite"))


@pytest.fixture
def into(cluster, database):
    both = Pipe(database("sqlite"), Secured(cluster))
    both.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2)")
    return both


def numbered(start, end):
    return [{"_id": i, "ts": i} for i in range(start, end)]


@on_the_set
def test_a_lagging_secondary_hides_no_document_and_deletes_none(out_of):
    uri = out_of.source.uri_of("watch", "&readPreference=secondary&localThresholdMS=5000")
    copy = {"strategy": "cdc", "source_is_complete": True, "dest_table": "copy"}
    out_of.source.t.insert_many(numbered(0, 1))
    with out_of.source.cluster.lagging(1):
        for end in range(4, 26, 3):
            out_of.source.t.insert_many(numbered(end - 3, end))
            assert counts(out_of.load(source_uri=uri, **copy))[1:] == (0, 0)
            out_of.load(source_uri=uri, strategy="append", cursor="ts")
            for table in ("t", "copy"):
                assert out_of.dest.rows(table, "_id") == [(i,) for i in range(end)]


@on_the_set
def test_when_all_secondaries_lag_the_primary_is_read_if_the_uri_allows_it(out_of):
    options = {"stall_timeout": "1s", "strategy": "replace"}
    out_of.source.t.insert_many(numbered(0, 1))
    with out_of.source.cluster.lagging(1, 2):
        out_of.source.t.insert_many(numbered(1, 3))
        uri = out_of.source.uri_of("read", "&readPreference=secondary")
        assert "readPreference=primary" in out_of.fails(source_uri=uri, **options)
        assert counts(out_of.load(source_uri=uri + "Preferred", **options)) == (3, 0, 0)


@on_the_set
def test_a_lone_secondary_that_is_behind_an_earlier_run_deletes_nothing(out_of):
    options = {"strategy": "cdc", "source_is_complete": True, "state_name": "one"}
    out_of.source.t.insert_many(numbered(0, 1))
    behind = out_of.source.uri_of("watch", member=1)
    with out_of.source.cluster.lagging(1):
        out_of.source.t.insert_many(numbered(1, 3))
        out_of.load(source_uri=out_of.source.uri_of("read", member=0), **options)
        assert "caught up" in out_of.fails(source_uri=behind, stall_timeout="500ms", **options)
    assert counts(out_of.load(source_uri=behind, **options)) == (0, 0, 0)
    line = out_of.fails(2, source_uri=behind, strategy="merge", cursor="ts", dest_table="other")
    assert "a secondary cannot see" in line and "--lookback" in line


@on_the_set
def test_a_destination_reads_its_own_writes_from_the_primary(into):
    uri = into.dest.uri_of("write", "&readPreference=secondaryPreferred&readConcernLevel=majority")
    options = {"dest_uri": uri, "strategy": "append", "cursor": "ts"}
    into.load(**options)
    with into.dest.cluster.lagging(1, 2):
        for new in (3, 4):
            into.source.insert("t", (new, "x", new))
            assert counts(into.load(**options)) == (1, 0, 0)
            assert into.dest.rows("t") == into.source.rows("t")
        line = into.fails(**options | {"dest_uri": uri + "&w=3", "stall_timeout": "500ms"})
        assert "too few members" in line and "--stall-timeout" in line


@on_the_set
def test_the_role_readwrite_is_enough_for_every_strategy(into):
    for number, strategy in enumerate(["replace", "replace", "merge", "upsert", "cdc"]):
        into.source.run(f"UPDATE t SET v = 'v{number}'")
        assert into.load(strategy=strategy)["stderr"] == ""
        assert into.dest.rows("t") == into.source.rows("t")
    into.verify()
    assert into.state("show", dest_table=None)["states"] == []


@on_the_set
def test_the_role_read_loads_and_is_told_what_it_cannot_see(out_of):
    out_of.source.t.insert_many(numbered(0, 2))
    options = {"source_uri": out_of.source.uri_of("read")}
    assert counts(out_of.load(**options)) == (2, 0, 0)
    out_of.verify(**options)
    options |= {"strategy": "merge", "cursor": "ts"}
    line = out_of.fails(2, **options)
    assert "clusterMonitor" in line and "--lookback" in line
    assert out_of.load(lookback=0, **options)["mark"] == 1


@on_the_set
def test_a_wrong_password_or_an_unknown_certificate_ends_the_run(out_of, tmp_path):
    out_of.source.t.insert_many(numbered(0, 1))
    uri = out_of.source.uri_of("read")
    line = out_of.fails(source_uri=uri.replace(SECRET, "CANARY-wrong"))
    assert "cannot connect" in line and "uthentication" in line and "CANARY" not in line
    trusted = f"{out_of.source.cluster.folder}/server.crt"
    unknown = uri.replace(trusted, certificate(tmp_path)[0])
    assert "certificate" in out_of.fails(source_uri=unknown)
    by_name = out_of.source.uri_of("read", member=0).replace("127.0.0.1", "localhost")
    assert "certificate" in out_of.fails(source_uri=by_name)
    assert counts(out_of.load(source_uri=unknown + "&tlsInsecure=true")) == (1, 0, 0)


@on_the_set
def test_a_client_certificate_is_a_login(out_of):
    out_of.source.t.insert_many(numbered(0, 1))
    cluster, role = out_of.source.cluster, {"role": "read", "db": out_of.source.name}
    cluster.clients[0]["$external"].command("createUser", "CN=loader,O=clients", roles=[role])
    login = f"authMechanism=MONGODB-X509&tlsCertificateKeyFile={cluster.client_certificate()}"
    uri = f"mongodb://{cluster.address}/{out_of.source.name}?{cluster.trust}&{login}"
    assert counts(out_of.load(source_uri=uri)) == (1, 0, 0)


@pytest.fixture
def sharded(router, database):
    """Into a collection whose shard key is v, with values from "m" up on another shard."""
    both = Pipe(database("sqlite"), Mongodb(router))
    admin, name = both.dest.client.admin, f"{both.dest.name}.t"
    admin.command("enableSharding", both.dest.name, primaryShard="config")
    both.dest.db.create_collection("t", validator={"ts": {"$lt": 10**6}})
    admin.command("shardCollection", name, key={"v": 1})
    admin.command("moveRange", name, min={"v": "m"}, toShard="second")
    both.dest.t.create_index("ts", name="mine")
    both.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1), (2, 'z', 2)")
    both.catalog = lambda: (
        both.dest.client.config.collections.find_one({"_id": name}, {"key": 1, "uuid": 1}),
        both.dest.t.index_information(),
        both.dest.t.options(),
    )
    return both


MANY = "WITH RECURSIVE n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n WHERE i < 20010) "
MANY += "INSERT INTO t SELECT i, char(97 + i % 26), i FROM n"


@pytest.mark.long
@on_shards
def test_replace_keeps_the_shard_key_and_all_else(sharded):
    before = sharded.catalog()
    for change in ("DELETE FROM t WHERE id = 1", MANY):
        sharded.source.run(change)
        sharded.load(strategy="replace")
        assert sharded.catalog() == before
        assert sharded.dest.rows("t") == sharded.source.rows("t")
    sharded.source.run("DELETE FROM t WHERE id > 2", "UPDATE t SET ts = 1000000")
    assert "validation" in sharded.fails(strategy="replace")
    assert sharded.dest.t.count_documents({}) == 20002 and sharded.dest.tables() == [("t",)]


@pytest.mark.long
@on_shards
def test_a_refill_that_was_cut_off_is_completed_by_the_next_run(sharded):
    sharded.load(strategy="replace")
    sharded.source.run(MANY)
    with Proxy(
        sharded.dest, b"\x02insert\x00\x02\x00\x00\x00t\x00", lambda: run.kill() or "drop"
    ) as proxy:
        run = sharded.start(strategy="replace", dest_uri=proxy.uri)
        assert finish(run).returncode < 0
    assert sharded.dest.db["_floodmark_state"].find_one({"_id": "t"})["format_version"] == 2
    report = sharded.load(strategy="merge", where="id = 1")
    assert "completing the unfinished load" in report["stderr"]
    assert sharded.dest.t.count_documents({}) == 20003
    assert sharded.dest.db["_floodmark_state"].find_one({"_id": "t"})["format_version"] == 1


@on_shards
def test_every_strategy_moves_documents_between_shards(sharded, database):
    before = sharded.catalog()
    sharded.load(strategy="append")
    for strategy in ("merge", "upsert", "cdc"):
        sharded.dest.t.update_many({}, {"$set": {"note": "theirs"}})
        sharded.source.run("UPDATE t SET v = CASE v WHEN 'a' THEN 'z' ELSE 'a' END")
        assert counts(sharded.load(strategy=strategy)) == (0, 2, 0)
        assert sharded.dest.rows("t") == sharded.source.rows("t")
        assert sharded.dest.t.count_documents({"note": "theirs"}) == 2 * (strategy != "merge")
    sharded.source.run("DELETE FROM t WHERE id = 1", MANY)
    assert counts(sharded.load(strategy="cdc")) == (20001, 0, 1)
    sharded.source.run("DELETE FROM t WHERE id > 10")
    sharded.load(strategy="merge", full_refresh=True)
    assert sharded.catalog() == before
    back = Pipe(sharded.dest, database("sqlite"))
    back.load(strategy="merge", cursor="ts")
    assert back.dest.rows("t", "id, v, ts") == sharded.source.rows("t")
