"""A real broker as the source."""

import datetime
import json

import pytest

import torture
from command import Pipe, counts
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


def test_a_topic_made_anew_is_not_read_from_the_old_mark(feed):
    feed.source.send("a")
    feed.load()
    feed.source.delete()
    Topic(feed.source.server, name=feed.source.name).send("b", "c")
    assert "made anew" in feed.fails()
    feed.load(full_refresh=True)
    assert feed.values() == ["b", "c"]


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
