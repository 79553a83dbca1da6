"""Documents both ways."""

import datetime
import json
import signal
import socket
import time
from decimal import Decimal
from pathlib import Path

import pytest
from bson import Decimal128, Int64, ObjectId, Regex

from command import Pipe, counts, finish
from relays import HalfOpenRelay, Proxy
from test_conformance import TABLE


@pytest.fixture
def out_of(pipe):
    return pipe("mongodb", "postgres")


@pytest.fixture(params=["mongodb", "lone_mongodb"])
def into(request, pipe):
    return pipe("sqlite", request.param)


def day(number):
    return datetime.datetime(2025, 3, number, tzinfo=datetime.UTC)


def test_no_field_or_value_is_lost(out_of):
    out_of.source.t.insert_many(
        [
            {"_id": 1, "k": "A7", "n": 8},
            {"_id": "1", "k": 7, "n": 8.25},
            {"_id": 2, "k": [7], "n": Int64(2**53 + 1)},
        ]
        + [{"_id": i} for i in range(3, 20000)]
        + [{"_id": 20000, "late": {"at": day(1), "x": 0.1}}]
    )
    out_of.load(columns="_id:json", strategy="append")
    assert out_of.dest.rows("t WHERE k IS NOT NULL", "_id::text, k::text, n") == [
        ('"1"', "7", Decimal("8.25")),
        ("1", '"A7"', 8),
        ("2", "[7]", 2**53 + 1),
    ]
    assert out_of.dest.rows("t WHERE late IS NOT NULL", "late::text") == [
        ('{"x": 0.1, "at": {"$date": "2025-03-01T00:00:00Z"}}',)
    ]


@pytest.mark.parametrize("dest", ["postgres", "duckdb", "mysql"])
def test_ids_of_two_types_are_two_keys(pipe, dest):
    both = pipe("mongodb", dest)
    both.source.t.insert_many([{"_id": 1, "v": "a"}, {"_id": "1", "v": "b"}])
    assert [counts(both.load(strategy="merge")) for _ in range(2)] == [(2, 0, 0), (0, 0, 0)]
    both.verify()


@pytest.mark.parametrize(
    "values",
    [
        [day(1), day(2), day(3)],
        [1, Int64(2**40), Int64(2**60)],
        [0.1, 0.2, 0.1 + 0.2],
        [Decimal128("0.1"), Decimal128("0.10000000000000000000001"), Decimal128("2")],
        [ObjectId.from_datetime(day(number)) for number in (1, 2, 3)],
        ["A", "a", "ä"],
    ],
)
def test_a_window_is_a_match_on_the_server(out_of, values):
    options = {"strategy": "append", "cursor": "at"}
    out_of.source.t.insert_many(
        [{"_id": 1, "at": values[0]}, {"_id": 2, "at": values[1]}, {"_id": 3}]
    )
    out_of.load(**options)
    out_of.source.t.insert_many(
        [{"_id": 4, "at": values[1]}, {"_id": 5, "at": values[2]}, {"_id": 6, "at": None}]
    )
    report = out_of.load(**options)
    assert (report["rows_read"], report["rows_inserted"]) == (5, 3)
    assert '"$match":{"at":{"$gt":' in report["reads"][1]
    assert out_of.dest.rows("t", "_id") == [(i,) for i in range(1, 7)]


def test_object_ids_look_back_and_step_by_time(out_of):
    out_of.source.t.insert_many(
        [{"_id": ObjectId.from_datetime(day(number))} for number in (1, 5, 9)]
    )
    options = {"strategy": "append", "cursor": "_id"}
    report = out_of.load(step="2d", **options)
    assert report["commits"] == 3 and report["stderr"] == ""
    out_of.source.t.insert_one({"_id": ObjectId.from_datetime(day(8))})
    assert counts(out_of.load(lookback="2d", **options)) == (1, 0, 0)


def test_a_later_run_scans_nothing_and_still_finds_a_new_field(out_of):
    out_of.source.t.insert_many([{"_id": 1, "n": 1}, {"_id": 2, "n": 2}])
    options = {"strategy": "merge", "cursor": "_id", "verbose": True}
    assert '{"pipeline":[]}' in out_of.load(**options)["stderr"]
    out_of.source.t.insert_one({"_id": 3, "n": 0.5, "new": True})
    assert '{"pipeline":[]}' not in out_of.load(**options)["stderr"]
    assert out_of.dest.rows("t") == [(1, 1, None), (2, 2, None), (3, 0.5, True)]
    assert "Retry" not in out_of.load(**options)["stderr"]


def test_a_cursor_of_several_types_is_refused(out_of):
    out_of.source.t.insert_one({"_id": 1, "at": day(1)})
    out_of.load(strategy="merge", cursor="at")
    out_of.source.t.insert_one({"_id": 2, "at": "2025-03-02"})
    assert "at cannot be a cursor" in out_of.refuses(strategy="merge", cursor="at")


def test_a_given_schema_needs_no_scan_and_is_checked(out_of):
    out_of.source.t.insert_one({"a": "7", "b": day(1), "c": 1})
    options = {"select": "a,b", "columns": "a:integer,b:date"}
    assert '{"pipeline":[]}' not in out_of.load(verbose=True, **options)["stderr"]
    assert out_of.dest.rows("t") == [(7, datetime.date(2025, 3, 1))]
    out_of.source.t.insert_one({"a": 7.5})
    assert """column "a", row 2: '7.5'""" in out_of.fails(**options)


def test_a_pipeline_and_a_filter_run_on_the_server(out_of):
    out_of.source.db["a.b"].insert_many(
        [{"g": "x's", "n": n, "at": day(n)} for n in (1, 2, 3)] + [{"g": "y", "n": 9, "at": day(3)}]
    )
    stages = [
        {"$match": {"at": {"$gte": ":interval_start"}}},
        {"$group": {"_id": "$g", "total": {"$sum": "$n"}}},
    ]
    table = f"{out_of.source.name}.a.b:{json.dumps(stages)}"
    out_of.load(source_table=table, interval_start="2025-03-02", where='{"_id": {"$ne": "y"}}')
    assert out_of.dest.rows("t") == [("x's", 5)]
    assert "may not" in out_of.refuses(
        source_table=table, strategy="cdc", key="_id", source_is_complete=True
    )
    assert "none may write" in out_of.refuses(source_table='t:[{"$out": "x"}]')
    assert "must be JSON" in out_of.refuses(source_table=f"{out_of.source.name}.a.b", where="n > 1")
    assert "does not exist" in out_of.fails(source_table="missing")


def test_a_document_with_no_cursor_does_not_outrank_one_below_the_overlap(out_of):
    out_of.source.t.insert_many([{"k": 1, "ts": 1}, {"k": 1}, {"k": 2, "ts": 5}, {"k": 3}])
    for _ in range(2):
        out_of.load(strategy="merge", key="k", cursor="ts", select="k,ts")
        assert out_of.dest.rows("t") == [(1, 1), (2, 5), (3, None)]


def test_between_two_mongodbs_every_value_keeps_its_type(pipe):
    both = pipe("mongodb", "lone_mongodb")
    documents = [
        {"_id": ObjectId(), "a": Int64(1), "b": None},
        {"_id": 2, "a": 1.0, "c": {"x": [Regex("a+", "i"), day(1)]}},
    ]
    both.source.t.insert_many(documents)
    options = {"strategy": "cdc", "source_is_complete": True}
    both.load(**options)
    both.source.t.update_one({"_id": 2}, {"$unset": {"a": 1}})
    assert counts(both.load(**options)) == (0, 1, 0)
    assert repr(both.dest.documents(ids=True)) == repr(both.source.documents(ids=True))
    both.verify()
    assert "another document with the _id '" in both.fails(strategy="append")


def test_upsert_keeps_other_fields_and_merge_does_not(into):
    into.dest.t.insert_many([{"_id": "mine", "id": 1.0, "v": "old", "note": "kept"}])
    into.source.run(TABLE, "INSERT INTO t VALUES (1, 'new', 1)")
    assert counts(into.load(strategy="upsert")) == (0, 1, 0)
    assert into.dest.documents(ids=True) == [
        {"_id": "mine", "id": 1, "v": "new", "note": "kept", "ts": 1}
    ]
    into.source.run("UPDATE t SET v = 'newer'")
    into.load(strategy="merge")
    assert into.dest.documents(ids=True) == [{"_id": "mine", "id": 1, "v": "newer", "ts": 1}]


def test_replace_keeps_indexes_and_a_validator_that_fails_keeps_the_old_rows(into):
    into.dest.db.create_collection("t", validator={"ts": {"$lt": 10}})
    into.dest.t.create_index("v", name="mine")
    into.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1)")
    into.load()
    into.source.run("INSERT INTO t VALUES (2, 'b', 20)")
    assert "validation" in into.fails()
    assert into.dest.rows("t") == [(1, "a", 1)] and "mine" in into.dest.t.index_information()
    assert into.dest.tables() == [("t",)]


def test_a_replica_set_applies_a_small_load_whole_or_not_at_all(pipe):
    both = pipe("sqlite", "mongodb")
    both.dest.db.create_collection("t", validator={"ts": {"$lt": 10}})
    both.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 20)")
    assert "validation" in both.fails(strategy="merge")
    assert both.dest.rows("t") == [] and both.dest.tables() == [("t",)]


def test_a_lone_server_finishes_a_half_applied_load_first(pipe):
    both = pipe("sqlite", "lone_mongodb")
    both.dest.db.create_collection("t", validator={"ts": {"$lt": 10}})
    both.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 20)")
    options = {"strategy": "append", "cursor": "ts"}
    assert "only partly applied" in both.fails(**options)
    both.dest.db.command("collMod", "t", validator={})
    assert "completing the unfinished load" in both.load(**options)["stderr"]
    assert both.dest.rows("t") == both.source.rows("t")


def test_a_run_killed_inside_its_transaction_does_not_hold_up_the_next(pipe):
    both = pipe("sqlite", "mongodb")
    both.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1)")
    both.load(strategy="merge")
    both.source.run("UPDATE t SET v = 'b'")
    with Proxy(
        both.dest,
        b"commitTransaction",
        lambda: run.kill() or "drop",
        options="?directConnection=true",
    ) as proxy:
        run = both.start(strategy="merge", dest_uri=proxy.uri)
        assert finish(run).returncode == -signal.SIGKILL
    assert both.dest.client.admin.command("serverStatus")["transactions"]["currentOpen"] == 1
    assert counts(both.load(strategy="merge", lock_timeout="2s")) == (0, 1, 0)


def test_what_bson_cannot_hold_is_an_error(database):
    both = Pipe(database("postgres"), database("mongodb"))
    for value, problem in [
        ("'2025-03-01 10:00:00.123456'::timestamp", "milliseconds"),
        (f"{'9' * 35}::numeric", "34 digits"),
        ("'infinity'::date", "no time"),
    ]:
        assert problem in both.fails(source_table=f"query:SELECT {value} AS v")
    assert both.dest.tables() == []


@pytest.mark.parametrize("cursor", ["u", None])
def test_a_text_field_that_becomes_a_mixture_is_not_respelt(pipe, cursor):
    both, options = pipe("mongodb", "duckdb"), {"strategy": "merge", "cursor": cursor}
    both.source.t.insert_one({"_id": "a", "u": 1})
    both.load(**options)
    both.source.t.insert_one({"_id": 5, "u": 1})
    assert "several kinds" in both.fails(2, **options)
    both.load(columns="_id:text", **options)
    assert both.dest.rows("t") == [("5", 1), ("a", 1)]


def test_a_run_leaves_nothing_in_shared_memory(pipe):
    both = pipe("sqlite", "lone_mongodb")
    both.source.run("CREATE TABLE t AS SELECT 1 AS id")
    before = set(Path("/dev/shm").glob("mongoc-*"))
    assert both.load()["stderr"] == ""
    assert set(Path("/dev/shm").glob("mongoc-*")) <= before


@pytest.mark.parametrize(
    "options",
    [
        "retryWrites=true&w=majority&appName=x",
        "w=1&journal=true&wtimeoutMS=5000&replicaSet=tests&compressors=zstd,snappy&maxPoolSize=5",
        "readPreference=nearest&readPreferenceTags=nodeType:ANALYTICS&readPreferenceTags="
        "&maxStalenessSeconds=120&readConcernLevel=local",
        "ssl=false&retrywrites=false&maxIdleTimeMS=120000&appName=@cosmos@",
        "uuidRepresentation=standard&maxConnecting=2&timeoutMS=9000&3t.uriVersion=3",
    ],
)
def test_the_usual_options_of_a_uri_load_both_ways(pipe, options):
    both = pipe("mongodb", "mongodb")
    uris = {f"{end}_uri": f"{getattr(both, end).uri}?{options}" for end in ("source", "dest")}
    for number in (1, 2):
        both.source.t.insert_one({"_id": number})
        assert counts(both.load(strategy="merge", cursor="_id", **uris)) == (1, 0, 0)
    assert both.dest.documents(ids=True) == [{"_id": 1}, {"_id": 2}]


def test_a_transaction_that_commits_below_the_mark_arrives(out_of):
    options = {"strategy": "append", "cursor": "ts"}
    out_of.source.t.insert_one({"_id": 1, "ts": 1})
    out_of.load(**options)
    with out_of.source.client.start_session() as session, session.start_transaction():
        out_of.source.t.insert_one({"_id": 2, "ts": 2}, session=session)
        for number in (3, 4):
            out_of.source.t.insert_one({"_id": number, "ts": number})
            assert out_of.load(**options)["mark"] == number
    assert counts(out_of.load(**options)) == (1, 0, 0)
    assert out_of.dest.rows("t", "_id") == [(1,), (2,), (3,), (4,)]
    assert out_of.load(**options)["rows_read"] == 1


def test_a_lower_object_id_of_the_same_second_arrives(out_of):
    second = f"{int(time.time()) + 1:08x}"
    higher, lower = ObjectId(second + "f" * 16), ObjectId(second + "0" * 16)
    out_of.source.t.insert_one({"_id": higher})
    time.sleep(max(0, int(second, 16) - time.time()))

    def insert_lower():
        """The read is held back to the end of that second, so this insert stands for any before."""
        seen.append(time.time())
        out_of.source.t.insert_one({"_id": lower})
        return "pass"

    seen = []
    with Proxy(out_of.source, b"$lte", insert_lower, options="?directConnection=true") as proxy:
        out_of.load(strategy="append", cursor="_id", source_uri=proxy.uri)
    assert seen[0] >= int(second, 16) + 1
    assert out_of.dest.rows("t", "_id") == [(str(lower),), (str(higher),)]


@pytest.mark.parametrize(
    ("first", "alike", "other"),
    [
        ("2025-03-01T10:00:00+00:00", "2025-03-01T10:00:00.5+00:00", "2025-03-01T09:00:00-05:00"),
        ("2025-03-01T10:00:00Z", "2025-03-01T10:00:01Z", "2025-03-01T10:00:01.5Z"),
    ],
)
def test_times_as_strings_are_a_cursor_only_in_one_format(out_of, first, alike, other):
    options = {"strategy": "merge", "cursor": "at"}
    out_of.source.t.insert_many([{"at": first}, {"at": alike}, {"at": None}])
    assert out_of.load(**options)["stderr"] == ""
    out_of.source.t.insert_one({"at": other})
    line = out_of.fails(2, **options)
    table = line[line.index("COLLECTION") : -1].replace("COLLECTION", "t")
    out_of.load(source_table=table, key="_id", dest_table="dates", **options)
    assert len(out_of.dest.rows("dates")) == 4


def test_a_load_that_is_given_up_leaves_no_mark_to_double_its_rows(pipe):
    both, options = pipe("sqlite", "lone_mongodb"), {"strategy": "append", "cursor": "ts"}
    both.dest.db.create_collection("t", validator={"ts": {"$lt": 10}})
    both.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1)")
    both.load(**options)
    both.source.run("INSERT INTO t VALUES (2, 'b', 2), (3, 'c', 20)")
    both.dest.db.drop_collection(both.fails(**options).split(" drop ")[1].split()[0])
    both.source.run("DELETE FROM t WHERE id = 3")
    assert "state set" in both.fails(2, **options)
    both.state("set", value=1)
    both.load(**options)
    assert both.dest.rows("t") == both.source.rows("t")


def through(relay, database):
    return f"mongodb://127.0.0.1:{relay.port}/{database.name}?directConnection=true"


def test_a_server_that_accepts_and_says_nothing_ends_the_run(light):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"mongodb://127.0.0.1:{silent.getsockname()[1]}/d"
        assert "--stall-timeout" in light.fails(source_uri=uri, stall_timeout="500ms")


def test_a_read_that_stalls_is_retried_and_then_ends_the_run(out_of):
    out_of.source.t.insert_many([{"_id": i} for i in range(200)])
    with HalfOpenRelay(out_of.source.server.port, b"getMore", times=3) as relay:
        options = {"source_uri": through(relay, out_of.source), "stall_timeout": "500ms"}
        assert "--stall-timeout" in out_of.fails(**options)
        assert counts(out_of.load(**options)) == (200, 0, 0)


def test_a_server_that_is_at_work_is_not_cut_off(out_of):
    out_of.source.t.insert_one({"_id": 1})
    body = "function() { const end = Date.now() + 1800; while (Date.now() < end); return 7; }"
    stages = [{"$set": {"n": {"$function": {"body": body, "args": [], "lang": "js"}}}}]
    options = {"select": "n", "columns": "n:integer", "stall_timeout": "600ms"}
    assert out_of.load(source_table=f"t:{json.dumps(stages)}", **options)["stderr"] == ""
    assert out_of.dest.rows("t") == [(7,)]


def test_a_signal_ends_the_wait_for_a_silent_server(out_of):
    out_of.source.t.insert_many([{"_id": i} for i in range(200)])
    with HalfOpenRelay(out_of.source.server.port, b"getMore") as relay:
        run = out_of.start(source_uri=through(relay, out_of.source), stall_timeout="1h")
        while not relay.fired and run.poll() is None:
            time.sleep(0.01)
        run.terminate()
        assert finish(run).returncode == 1


def test_after_a_half_open_connection_the_retry_takes_its_own_lease_back(pipe):
    both = pipe("sqlite", "mongodb")
    both.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1)")
    both.load(strategy="append")
    # All connections die inside the transaction, so the lease cannot be given back either.
    cue = b"\x02update\x00\x02\x00\x00\x00t\x00"
    with HalfOpenRelay(both.dest.server.port, cue, everything=True) as relay:
        uri = through(relay, both.dest)
        report = both.load(
            strategy="append", dest_uri=uri, stall_timeout="500ms", lock_timeout="1s"
        )
    assert relay.fired == 1 and "another run" not in report["stderr"]
    assert both.dest.rows("t") == [(1, "a", 1)] * 2


def test_a_collection_that_is_dropped_during_the_run_does_not_empty_the_copy(out_of):
    options = {"strategy": "cdc", "source_is_complete": True}
    out_of.source.t.insert_one({"_id": 1})
    out_of.load(**options)
    direct = "?directConnection=true"
    with Proxy(out_of.source, b"allowDiskUse", out_of.source.t.drop, options=direct) as proxy:
        assert "does not exist" in out_of.fails(source_uri=proxy.uri, **options)
    assert out_of.dest.rows("t") == [(1,)]
