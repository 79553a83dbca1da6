"""A real broker as the source."""

import datetime
import json
import socket
import struct
import time

import pytest

import torture
from command import Pipe, counts
from relays import HalfOpenRelay
from servers import SECRET
from topics import Topic


class Feed(Pipe):
    def arguments(self, command="ingest", **options):
        return super().arguments(command, **({"source_table": self.source.name} | options))

    def values(self):
        return [value for (value,) in self.dest.rows("t", "value")]


@pytest.fixture
def feed(database, server):
    return Feed(Topic(server("kafka")), database("postgres"))


def test_each_message_lands_once_with_all_its_parts(feed):
    assert counts(feed.load()) == (0, 0, 0)
    headers = [("a", b"1"), ("a", b"\xff"), ("b", None)]
    feed.source.send("one", key="k", timestamp=1740823200123, headers=headers)
    feed.source.send(None, "", partition=1)
    assert feed.load()["mark"] == '{"0":1,"1":2}'
    assert feed.load()["rows_read"] == 0
    at = datetime.datetime(2025, 3, 1, 10, 0, 0, 123000, datetime.UTC)
    listed = [{"key": "a", "value": "1"}, {"key": "a", "hex": "ff"}, {"key": "b", "value": None}]
    assert feed.dest.query("SELECT * FROM t WHERE partition = 0") == [
        ("k", "one", 0, 0, at, listed)
    ]
    assert feed.values() == [None, "", "one"]
    feed.verify()


def test_a_new_partition_is_read_from_its_start(feed):
    feed.source.send("old")
    feed.load()
    feed.source.grow(3)
    feed.source.send("new", partition=2)
    assert feed.load()["mark"] == '{"0":1,"1":0,"2":1}'
    assert feed.values() == ["new", "old"]


def test_only_committed_messages_are_read(feed):
    aborted = feed.source.transaction()
    feed.source.send("aborted", producer=aborted)
    aborted.abort_transaction(30)
    feed.source.send("plain")
    slow = feed.source.transaction()
    feed.source.send("slow", producer=slow)
    feed.source.send("behind it")
    feed.load()
    assert "slow" not in feed.values() and "behind it" not in feed.values()
    slow.commit_transaction(30)
    feed.source.settle()
    feed.load()
    assert feed.values() == ["behind it", "plain", "slow"]


def test_offsets_lost_to_retention_are_an_error_that_says_how_many(feed):
    feed.source.send("a")
    feed.load()
    feed.source.send("b", "c", "d", "e")
    feed.source.forget(0, below=4)
    line = feed.fails()
    assert "deleted 3 offsets" in line and feed.values() == ["a"]
    feed.state("set", value=line.split("'")[1])
    feed.load()
    assert feed.values() == ["a", "e"]


def recreate(feed, *values):
    feed.source.delete()
    feed.source = Topic(feed.source.server, name=feed.source.name)
    feed.source.send(*values)


def test_a_recreated_topic_stops_the_run_and_both_ways_out_lose_nothing(feed):
    feed.source.send("a")
    feed.load()
    recreate(feed, "b", "c")
    line = feed.fails()
    assert "recreated" in line
    feed.state("set", value=line.split("--value ")[1].split("'")[1])
    feed.load()
    assert feed.values() == ["a", "b", "c"]
    recreate(feed, "d")
    feed.load(full_refresh=True)
    assert feed.values() == ["d"]


@pytest.mark.parametrize("values", ["x", "xyz"])
def test_a_truncated_partition_stops_the_run_even_if_it_has_grown_back(feed, values):
    """One broker cannot lose its tail, so the state is given a recreated topic's id instead."""
    feed.source.send("a", "b", timestamp=1000)
    feed.load()
    old = feed.source.id()
    recreate(feed, *values)
    changed = f"replace(checkpoint_json, '{old}', '{feed.source.id()}')"
    feed.dest.run(f"UPDATE _floodmark_state SET checkpoint_json = {changed}")
    assert "truncated" in feed.fails()
    assert feed.values() == ["a", "b"]


def test_a_limit_moves_the_mark_only_that_far(feed):
    feed.source.send(*"abcde")
    feed.source.send("f", partition=1)
    assert [feed.load(sql_limit=4, select="value")["rows_read"] for _ in range(3)] == [4, 2, 0]
    assert feed.values() == list("abcdef")


def test_json_values_become_columns_and_later_fields_are_added(feed):
    options = {"source_uri": feed.source.uri + "&format=json", "strategy": "merge", "key": "id"}
    feed.source.send('{"id": 1, "w": 8, "o": {"n": 1.10}}', '{"id": 1, "w": 9, "o": "x"}')
    feed.load(**options)
    feed.source.send('{"id": 2, "w": 8.25, "big": 12345678901234567890.123456789}')
    feed.load(**options)
    assert feed.dest.rows("t", "id, w, o::text, big::text, _kafka_offset") == [
        (1, 9, '"x"', None, 1),
        (2, 8.25, None, "12345678901234567890.123456789", 2),
    ]
    feed.source.send(json.dumps([1]))
    assert "partition 0, offset 3: '[1]' is not a JSON object" in feed.fails(**options)


def test_binary_values_need_their_type_given(feed):
    feed.source.send(b"\x00\xff")
    assert "partition 0, offset 0" in feed.fails()
    feed.load(columns="value:binary")
    assert feed.values() == [b"\x00\xff"]


def test_what_a_topic_cannot_do_is_refused(feed):
    assert "Use upsert" in feed.refuses(strategy="cdc", source_is_complete=True)
    assert "many partitions" in feed.refuses(strategy="delete+insert")
    assert "its offsets" in feed.refuses(cursor="timestamp")
    assert "cannot filter" in feed.refuses(where="1 = 1")
    assert "can only be a source" in feed.refuses(dest_uri=feed.source.uri)
    assert "does not exist" in feed.fails(source_table="missing")
    assert "missing" not in feed.source.admin.list_topics(timeout=30).topics


def test_sasl_over_tls(feed):
    feed.source.send("a")
    server = feed.source.server
    uri = f"kafka://?bootstrap_servers={server.secure_address}&security_protocol=SASL_SSL&sasl_mechanisms=PLAIN&sasl_username=tester"
    trust = f"&ssl_ca_location={server.folder}/server.crt"
    assert "certificate" in feed.fails(source_uri=f"{uri}&sasl_password={SECRET}")
    line = feed.fails(source_uri=f"{uri}{trust}&sasl_password=CANARY-wrong")
    assert "uthentication" in line and "CANARY" not in line
    feed.load(source_uri=f"{uri}{trust}&sasl_password={SECRET}")
    assert feed.values() == ["a"]


def test_a_short_torture_loses_and_doubles_nothing(feed):
    assert torture.run_kafka(feed, kills=6, seed=1).kills >= 6


def merged(feed, **options):
    """The rows after a merge of JSON values on their field id."""
    uri = feed.source.uri + "&format=json"
    feed.report = feed.load(**{"source_uri": uri, "strategy": "merge", "key": "id"} | options)
    return feed.dest.rows("t", "id, v")


def row(number, value):
    return json.dumps({"id": number, "v": value})


@pytest.mark.parametrize("strategy", ["merge", "replace"])
def test_the_newer_value_wins_when_a_key_moves_to_a_new_partition(feed, strategy):
    feed.source.send(row(1, "older"), row(1, "old"), timestamp=1000)
    feed.source.grow(3)
    feed.source.send(row(1, "new"), timestamp=2000, partition=2)
    feed.source.send(row(2, "old"), timestamp=3000, partition=2)
    feed.source.send(row(2, "new"), timestamp=4000)
    # In one partition the offset decides, whatever the producers' clocks say.
    feed.source.send(row(3, "old"), timestamp=6000)
    feed.source.send(row(3, "new"), timestamp=5000)
    assert merged(feed, strategy=strategy) == [(1, "new"), (2, "new"), (3, "new")]


def test_an_older_value_that_a_later_run_reads_does_not_win(feed):
    slow = feed.source.transaction()
    feed.source.send(row(1, "old"), row(2, "only"), timestamp=1000, producer=slow)
    feed.source.send(row(1, "new"), timestamp=2000, partition=1)
    assert merged(feed) == [(1, "new")]
    slow.commit_transaction(30)
    feed.source.settle()
    assert merged(feed) == [(1, "new"), (2, "only")]


def test_a_key_in_two_partitions_at_one_instant_stops_until_it_is_sent_again(feed):
    options = {"strategy": "merge", "key": "key"}
    feed.source.send("a", key="k", timestamp=1000)
    feed.load(**options)
    feed.source.send("b", key="k", timestamp=1000, partition=1)
    assert "unknown which is newer" in feed.fails(**options)
    feed.source.send("c", key="k", timestamp=1001, partition=1)
    feed.load(**options)
    assert feed.values() == ["c"]


@pytest.mark.parametrize("dest", ["postgres", "sqlite", "mysql", "mongodb", "delta"])
def test_a_tombstone_deletes_its_row(database, server, dest):
    feed = Feed(Topic(server("kafka")), database(dest))
    for number in (1, 2, 3):
        feed.source.send(row(number, "a"), key=str(number))
    feed.source.send(None, key="3")
    assert merged(feed) == [(1, "a"), (2, "a")]
    feed.source.send(None, key="1")
    feed.source.send(None, row(2, "again"), key="2")
    feed.source.send(None, key="9")
    assert merged(feed) == [(2, "again")] and counts(feed.report) == (0, 1, 1)


@pytest.mark.parametrize(
    ("key", "value"), [("a7", "a7"), ("7", "7"), ('"a7"', "a7"), ('{"id": 7.0}', 7)]
)
def test_a_tombstone_deletes_a_row_whose_message_has_expired(feed, key, value):
    feed.source.send(row(value, "a"), key=key)
    assert merged(feed) == [(value, "a")]
    feed.source.forget(0, below=1)
    feed.source.send(None, key=key)
    assert merged(feed) == []


def test_a_tombstone_whose_key_is_another_field_deletes_the_rows_written_under_it(feed):
    for number, customer in [(1, "2"), (2, "5"), (3, "2"), (4, "2"), (4, "5")]:
        feed.source.send(row(number, f"of {customer}"), key=customer)
    merged(feed)
    feed.source.send(None, key="2")
    feed.source.send(row(6, "of 2"), key="2")
    left = [(2, "of 5"), (4, "of 5"), (6, "of 2")]
    assert merged(feed, sql_limit=2) == left
    assert merged(feed, full_refresh=True) == left


def test_a_tombstone_whose_row_cannot_be_known_deletes_nothing(feed):
    feed.source.send(row(1, "of customer 2"), key="2")
    feed.source.send(row(2, "of customer 5"), key="5")
    feed.source.send(row(3, "named"), key='{"id": 3}')
    merged(feed)
    feed.source.forget(0, below=3)
    for key in ("2", None, '{"id": 3}'):
        feed.source.send(None, key=key)
    assert merged(feed) == [(1, "of customer 2"), (2, "of customer 5")]
    assert "2 tombstones deleted nothing" in feed.report["stderr"]


@pytest.mark.parametrize("odd", ["x", "9"])
def test_one_odd_message_key_stops_no_delete_and_a_refresh_brings_no_row_back(feed, odd):
    feed.source.send(row(1, "a"), None, key="1", partition=1)
    feed.source.send(row(3, "a"), key="3", partition=1)
    merged(feed)
    feed.source.send(row(2, "a"), key=odd)
    feed.source.send(None, key="3", partition=1)
    assert merged(feed) == [(2, "a")]
    assert merged(feed, full_refresh=True) == [(2, "a")]
    feed.source.send(None, key=odd)
    assert merged(feed) == []


def test_a_tie_under_a_limit_names_a_way_past_it(feed):
    options = {"strategy": "merge", "key": "key", "sql_limit": 2}
    feed.source.send("a", key="k", timestamp=1000)
    feed.source.send("b", key="k", timestamp=1000, partition=1)
    assert "again and run once without any --sql-limit" in feed.fails(**options)
    feed.source.send("c", key="k")
    feed.load(strategy="merge", key="key")
    feed.load(**options)
    assert feed.values() == ["c"]


def test_a_memo_with_only_the_topic_and_its_fields_is_continued(feed):
    feed.source.send(row(1, "a"), key="1")
    feed.source.send(row(2, "b"), key="2")
    merged(feed)
    ((stored,),) = feed.dest.query("SELECT checkpoint_json FROM _floodmark_state")
    state = json.loads(stored)
    state["memo"] = state["memo"].split("\n")[0]
    feed.dest.run(f"UPDATE _floodmark_state SET checkpoint_json = '{json.dumps(state)}'")
    feed.source.send(None, key="1")
    assert merged(feed) == [(2, "b")]


def test_a_broker_that_accepts_and_says_nothing_ends_the_run(light):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"kafka://?bootstrap_servers=127.0.0.1:{silent.getsockname()[1]}"
        assert "--stall-timeout" in light.fails(source_uri=uri, stall_timeout="500ms")


def relay_to(feed, times=0, pause=0):
    """It stalls that many fetches, and pauses before each piece of a reply."""
    port, host = feed.source.server.port, b"127.0.0.1"

    def readdress(reply):
        """The broker gives its own address, which must be the relay's."""
        time.sleep(pause)
        return reply.replace(host + struct.pack(">i", port), host + struct.pack(">i", relay.port))

    least_and_most_bytes = struct.pack(">ii", 1, 8388608)
    relay = HalfOpenRelay(port, least_and_most_bytes, times=times, rewrite=readdress)
    return relay


def test_a_long_run_of_aborted_messages_is_no_stall(feed):
    aborted = feed.source.transaction()
    feed.source.send(*["x" * 500_000] * 32, producer=aborted)
    aborted.abort_transaction(30)
    feed.source.send("a")
    feed.source.settle()
    with relay_to(feed, pause=0.01) as relay:
        uri = f"kafka://?bootstrap_servers=127.0.0.1:{relay.port}"
        assert feed.load(source_uri=uri, stall_timeout="1500ms")["stderr"] == ""
    assert feed.values() == ["a"]


def test_a_fetch_that_stalls_is_retried_and_then_ends_the_run(feed):
    feed.source.send("a")
    with relay_to(feed, times=1000) as relay:
        uri = f"kafka://?bootstrap_servers=127.0.0.1:{relay.port}"
        assert "--stall-timeout" in feed.fails(source_uri=uri, stall_timeout="1s")
        relay.times = relay.fired + 1
        assert "Retry" in feed.load(source_uri=uri, stall_timeout="1s")["stderr"]
    assert feed.values() == ["a"]


def test_a_topic_is_not_keyed_by_a_path(feed):
    feed.source.send('{"c": {"id": 1}}')
    uri = feed.source.uri + "&format=json"
    assert "inside another field" in feed.refuses(source_uri=uri, strategy="merge", key="c.id")
