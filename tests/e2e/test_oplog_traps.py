"""What a change stream leaves out, or says in an odd way."""

import datetime
import decimal
import itertools
import random
import time
import uuid

import bson
import pytest

from command import counts, finish, measures_memory, peak_kilobytes, report_of
from logs import ALL, eventually

DOCUMENTS = [{"_id": i, "v": i, "note": f"n{i}"} for i in (1, 2, 3)]


@pytest.fixture
def copied(oplog):
    oplog.source.t.insert_many(DOCUMENTS)
    assert counts(oplog.follows()) == (3, 0, 0)
    return oplog


def change(source, key, **fields):
    source.t.update_one({"_id": key}, {"$set": fields})


def test_a_run_reads_only_the_changes(copied):
    change(copied.source, 1, v=10)
    copied.source.t.delete_one({"_id": 2})
    copied.source.t.replace_one({"_id": 3}, {"v": 30})
    copied.source.t.insert_one({"_id": 4, "note": None})
    assert counts(copied.follows()) == (1, 2, 1)
    assert copied.follows()["rows_read"] == 0


def test_the_last_change_of_a_key_wins(copied):
    copied.source.t.insert_one({"_id": 4, "v": 4})
    copied.source.t.delete_many({"_id": {"$in": [1, 4]}})
    copied.source.t.insert_one({"_id": 1, "v": 5})
    assert counts(copied.follows()) == (0, 1, 0)


@pytest.mark.parametrize("strategy", ["cdc", "merge", "upsert"])
def test_an_update_of_a_document_that_is_gone_is_no_row_of_nulls(oplog, strategy):
    oplog.source.t.insert_many(DOCUMENTS)
    oplog.load(strategy=strategy)
    change(oplog.source, 1, v=10)
    oplog.source.t.update_one({"_id": 2}, {"$unset": {"note": 1}})
    oplog.source.t.delete_many({"_id": {"$lt": 3}})
    assert oplog.load(strategy=strategy)["repairs"] == 0
    kept = [] if strategy == "cdc" else [(1, 10, "n1"), (2, 2, None)]
    assert oplog.dest.rows("t", "_id, v, note") == [*kept, (3, 3, "n3")]


@pytest.mark.parametrize("strategy", ["scd2", "append"])
def test_a_history_needs_post_images_and_then_has_each_version(oplog, strategy):
    oplog.source.t.insert_one({"_id": 1, "a": {"b": 0}})
    assert "changeStreamPreAndPostImages" in oplog.refuses(strategy=strategy)
    oplog.source.keep_post_images()
    oplog.load(strategy=strategy)
    for value in (1, 2):
        change(oplog.source, 1, **{"a.b": value})
    oplog.load(strategy=strategy)
    assert oplog.dest.rows("t", "(a ->> 'b')::int") == [(0,), (1,), (2,)]


def test_append_stops_at_an_update_that_has_no_image(oplog):
    oplog.source.t.insert_many(DOCUMENTS)
    oplog.source.keep_post_images()
    oplog.load(strategy="append")
    oplog.source.db.command("collMod", "t", changeStreamPreAndPostImages={"enabled": False})
    change(oplog.source, 1, v=10)
    oplog.source.keep_post_images()
    assert "no image of an updated document" in oplog.fails(strategy="append")


@pytest.mark.sampled
@pytest.mark.parametrize("tables", [{}, ALL], ids=["its own stream", "the database's"])
@pytest.mark.parametrize("how", ["drop", "rename over", "rename and back", "drop database"])
def test_a_collection_that_is_replaced_keeps_no_stale_document(copied, tables, how):
    source = copied.source
    source.db.kept.insert_one({"_id": 1})
    copied.load(**tables)
    if how == "rename over":
        source.db.other.insert_one({"_id": 9, "v": 9})
        source.db.other.rename("t", dropTarget=True)
    elif how == "rename and back":
        source.t.rename("away")
        source.db.away.delete_one({"_id": 1})
        source.db.away.rename("t")
    else:
        source.t.drop() if how == "drop" else source.client.drop_database(source.name)
        source.t.insert_one({"_id": 9, "v": 9})
    copied.repairs("it is repaired", **tables)
    change(source, source.t.find_one()["_id"], v=0)
    copied.follows(**tables)


def test_new_fields_and_wider_types_evolve_the_table_with_no_repair(copied):
    change(copied.source, 1, v=2**40, paid=True)
    copied.source.t.insert_one({"_id": 4, "price": 1, "later": None})
    copied.source.t.insert_one({"_id": 5, "price": 2.5})
    assert copied.follows()["rows_read"] == 3
    change(copied.source, 2, later=datetime.datetime(2024, 2, 29, tzinfo=datetime.UTC))
    assert copied.follows()["rows_read"] == 1
    assert copied.dest.types("t") == {
        "_id": "integer",
        "v": "bigint",
        "note": "text",
        "paid": "boolean",
        "price": "double precision",
        "later": "timestamp with time zone",
    }
    assert copied.dest.value("SELECT sum(price) FROM t") == 3.5


def test_a_field_that_becomes_a_mixture_is_refused_as_in_any_load(copied):
    change(copied.source, 1, note=5)
    assert "--columns 'note:text'" in copied.fails(2)
    copied.load(columns="note:text")
    assert copied.dest.rows("t", "note") == [("5",), ("n2",), ("n3",)]


def test_a_stray_kind_of_value_that_has_been_put_right_is_repaired(copied):
    copied.source.t.replace_one({"_id": 1}, {"v": "stray"})
    change(copied.source, 1, v=10)
    copied.repairs("another kind of value")


def test_an_excluded_field_may_have_any_values(oplog):
    oplog.source.t.insert_many(DOCUMENTS)
    oplog.load(sql_exclude_columns="note")
    change(oplog.source, 1, note=5, v=10)
    assert oplog.load(sql_exclude_columns="note")["repairs"] == 0
    assert oplog.dest.rows("t") == [(1, 10), (2, 2), (3, 3)]


def test_old_nulls_become_json_with_their_field(oplog):
    oplog.source.t.insert_many([{"_id": 1, "n": None}, {"_id": 2}])
    oplog.follows()
    oplog.source.t.insert_one({"_id": 3, "n": {"a": 1}})
    assert oplog.load()["repairs"] == 1
    assert oplog.dest.rows("t", "_id, n IS NULL") == [(1, False), (2, True), (3, False)]
    assert oplog.load()["repairs"] == 0


def test_a_key_that_columns_converts_is_compared(oplog):
    name = bson.ObjectId()
    oplog.source.t.insert_one({"_id": str(name)})
    oplog.load(columns="_id:text")
    oplog.source.t.insert_one({"_id": name})
    oplog.source.t.delete_one({"_id": str(name)})
    assert oplog.load(columns="_id:text")["method"] == "comparison"
    assert oplog.dest.rows("t") == [(str(name),)]


def test_an_id_that_is_spelt_otherwise_is_still_one_row(oplog):
    oplog.source.t.insert_one({"_id": {"a": 1}, "v": 1})
    oplog.load()
    oplog.source.t.replace_one({"_id": {"a": 1.0}}, {"_id": {"a": 1.0}, "v": 2})
    oplog.load()
    assert oplog.dest.rows("t", "v") == [(2,)]


def test_a_new_field_in_other_letter_case_is_appended_but_not_past_a_mask(oplog):
    oplog.source.t.insert_one({"_id": 1, "v": 1, "email": "a"})
    oplog.source.keep_post_images()
    options = {"strategy": "append", "mask": "email:redact"}
    oplog.load(**options)
    oplog.source.t.insert_one({"_id": 2, "V": 2})
    assert oplog.load(**options)["rows_read"] == 1
    oplog.source.t.insert_one({"_id": 3, "Email": "b"})
    assert '"Email" is not' in oplog.fails(2, **options)


def test_upsert_keeps_the_last_state_of_a_nested_document_that_is_gone(oplog):
    oplog.source.t.insert_one({"_id": 1, "a": {"b": 1}})
    oplog.load(strategy="upsert")
    change(oplog.source, 1, **{"a.b": 2})
    oplog.source.t.delete_one({"_id": 1})
    oplog.load(strategy="upsert")
    assert oplog.dest.rows("t") == [(1, {"b": 2})]


def test_a_first_copy_ends_although_new_fields_keep_coming(oplog):
    oplog.source.t.insert_many(DOCUMENTS)
    process = oplog.start()
    for number in itertools.takewhile(lambda _: process.poll() is None, itertools.count()):
        change(oplog.source, 1, **{f"f{number}": 1})
        time.sleep(0.01)
    report_of(finish(process))
    oplog.follows()


def test_a_stream_waits_for_its_only_collection_to_come_back(copied):
    with copied.stream(source_uri=copied.source.log_uri + "?discover_interval=1s", **ALL) as stream:
        change(copied.source, 1, v=10)
        eventually(copied.is_caught_up)
        copied.source.t.drop()
        assert "matches no table" in stream.stderr.readline()
        copied.source.t.insert_many(DOCUMENTS[:1])
        eventually(copied.is_caught_up)


def test_an_empty_collection_gets_its_columns_from_the_log(oplog):
    oplog.source.db.create_collection("t")
    oplog.follows()
    oplog.source.t.insert_many(DOCUMENTS)
    oplog.follows()


def test_a_field_that_was_left_out_has_its_old_values_once_it_is_loaded(oplog):
    oplog.source.t.insert_many(DOCUMENTS)
    oplog.load(select="_id, v")
    change(oplog.source, 1, v=10, secret="old")
    assert oplog.load(select="_id, v")["rows_read"] == 1
    assert oplog.dest.columns("t") == ["_id", "v"]
    change(oplog.source, 2, secret="new")
    oplog.repairs("its flags have changed")


def test_a_masked_field_is_in_no_output(oplog):
    oplog.source.t.insert_one({"_id": "secret key", "note": "secret note"})
    options = {"mask": ["_id:hash", "note:redact"], "verbose": True}
    oplog.load(**options)
    change(oplog.source, "secret key", note="secret too")
    report = oplog.load(**options)
    assert report["rows_read"] == 1
    assert "secret" not in str([report, oplog.dest.rows("t"), oplog.dest.rows("_floodmark_state")])


def values(dice):
    at = datetime.datetime.fromtimestamp(dice.randrange(2**32) + 0.125, datetime.UTC)
    plain = {
        "flag": dice.random() < 0.5,
        "small": dice.randrange(-(2**31), 2**31),
        "large": bson.Int64(dice.randrange(-(2**63), 2**63)),
        "real": dice.choice([dice.random() * 1e300, -0.0, float("inf")]),
        "exact": bson.Decimal128(
            decimal.Decimal(dice.randrange(10**20)).scaleb(-dice.randrange(9))
        ),
        "text": "".join(dice.choices('a é"\\😀\n', k=5)),
        "at": at,
        "oid": bson.ObjectId(dice.randbytes(12)),
        "bytes": dice.randbytes(5),
        "uuid": uuid.UUID(bytes=dice.randbytes(16)),
    }
    odd = [None, bson.Regex("a", "i"), bson.Timestamp(1, 2), bson.MinKey(), bson.Binary(b"x", 128)]
    whole = plain | {"nested": {"list": list(plain.values())}, "any": dice.choice([*odd, 1, "1"])}
    return {name: value for name, value in whole.items() if dice.random() < 0.9}


@pytest.mark.parametrize("engine", ["postgres", "duckdb", "sqlite", "delta", "mongodb"])
def test_random_values_give_the_same_table_by_log_as_by_a_read(oplog, database, engine):
    oplog.dest, dice = database(engine), random.Random(1)
    oplog.source.t.insert_many({"_id": key} | values(dice) for key in range(40))
    oplog.load()
    oplog.source.t.insert_many({"_id": key} | values(dice) for key in range(40, 80))
    for key in range(0, 80, 2):
        change(oplog.source, key, **values(dice))
    report = oplog.load()
    assert (report["repairs"], counts(report)) == (0, (40, 20, 0))
    assert oplog.verify()["equal"]


def test_large_documents_are_looked_up_a_few_at_a_time(copied):
    copied.source.t.insert_many({"_id": key, "note": "x" * 3_000_000} for key in range(10, 22))
    copied.follows()
    copied.source.t.update_many({}, {"$set": {"v": 0}})
    assert counts(copied.follows()) == (0, 15, 0)


def test_a_change_too_large_for_an_event_is_repaired(copied):
    copied.source.t.insert_one({"_id": 9, "note": "x" * (2**24 - 40)})
    copied.load()
    copied.check()


def test_capped_and_time_series_collections_are_compared(oplog):
    oplog.source.db.create_collection("t", capped=True, size=4096, max=2)
    oplog.source.db.create_collection("series", timeseries={"timeField": "at"})
    for document in DOCUMENTS:
        for name in ("plain", "series", "t"):
            oplog.source.db[name].insert_one(document | {"at": datetime.datetime(2024, 1, 1)})
        methods = [table["method"] for table in oplog.load(**ALL)["tables"]]
        assert methods == ["log", "comparison", "comparison"]
        oplog.check("plain", "series", "t")


def test_a_plain_collection_is_mirrored_with_no_flag_and_a_view_is_not(oplog):
    oplog.source.t.insert_many(DOCUMENTS)
    plain = {"source_uri": oplog.source.uri, "strategy": "cdc"}
    oplog.load(**plain)
    oplog.source.t.delete_one({"_id": 1})
    assert counts(oplog.load(**plain)) == (0, 0, 1)
    oplog.source.db.create_collection("v", viewOn="t", pipeline=[])
    assert "--source-is-complete" in oplog.fails(2, source_table="v", key="_id", **plain)


@pytest.mark.long
def test_each_commit_shows_a_state_that_the_source_once_had(oplog):
    """An update is looked up later, when other transactions have changed its document again."""
    source = oplog.source
    source.t.insert_one({"_id": 1, "v": 0})
    source.db.notes.insert_one({"_id": 0})
    oplog.follows("t", "notes", **ALL)
    oplog.dest.run(
        "CREATE TABLE seen (v int, notes int)",
        "CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO seen "
        "SELECT v, (SELECT max(_id) FROM notes) FROM t; RETURN NULL; END $$",
        "CREATE CONSTRAINT TRIGGER look AFTER UPDATE ON t INITIALLY DEFERRED FOR EACH ROW "
        "EXECUTE FUNCTION look()",
    )
    with source.client.start_session() as session:
        for turn in range(1, 2500):
            with session.start_transaction():
                source.t.update_one({"_id": 1}, {"$inc": {"v": 1}}, session=session)
                source.db.notes.insert_one({"_id": turn}, session=session)
    oplog.follows("t", "notes", flush_records=10, **ALL)
    seen = oplog.dest.rows("seen")
    assert len(seen) > 1 and all(v == notes for v, notes in seen)


def load_while_documents_go(oplog, **options):
    """The run waits in its first table, while eight of the nine documents of t are deleted."""
    source = oplog.source
    source.t.insert_many({"_id": key, "v": 0} for key in range(9))
    source.db.a.insert_one({"_id": 1})
    for collection in ("a", "t"):
        source.keep_post_images(collection)
    with oplog.held_in_table_a(**ALL, **options):
        for key in range(8):
            change(source, key, v=1)
            source.t.delete_one({"_id": key})


@pytest.fixture
def short_snapshots(oplog):
    """A read at any time but the latest fails."""
    oplog.source.server.set(minSnapshotHistoryWindowInSeconds=0)
    yield
    oplog.source.server.set(minSnapshotHistoryWindowInSeconds=300)


def test_a_copy_shows_the_instant_of_its_position(oplog):
    load_while_documents_go(oplog)
    assert oplog.dest.rows("t") == [(key, 0) for key in range(9)]
    oplog.follows(**ALL)


def test_a_copy_that_outlasts_its_snapshot_is_made_without_one(oplog, short_snapshots):
    load_while_documents_go(oplog, strategy="merge")
    assert oplog.dest.rows("t", "_id") == [(8,)]
    assert "inexact" in str(oplog.dest.rows("_floodmark_state"))
    change(oplog.source, 8, v=2)
    report = oplog.load(strategy="merge", **ALL)
    assert [table["repairs"] for table in report["tables"]] == [0, 0]
    assert oplog.dest.rows("t WHERE NOT _cdc_deleted", "_id, v") == [(8, 2)]
    assert "inexact" not in str(oplog.dest.rows("_floodmark_state"))


def test_a_stream_takes_new_fields_and_collections(copied):
    uri = copied.source.log_uri + "?discover_interval=200ms&max_await_time=1s"
    with copied.stream(source_uri=uri, **ALL) as stream:
        change(copied.source, 1, v=5)
        eventually(copied.is_caught_up)
        change(copied.source, 2, more=5)
        copied.source.db.u.insert_one({"_id": 1})
        eventually(lambda: copied.is_caught_up("t", "u"))
    assert [table["repairs"] for table in stream.report["tables"]] == [0, 0]


@pytest.mark.long
@measures_memory
def test_a_huge_backlog_takes_bounded_memory(copied):
    copied.source.t.insert_many({"_id": key, "note": "x" * 20_000} for key in range(10, 10_010))
    process = copied.start()
    assert peak_kilobytes(process) < 170_000
    assert counts(report_of(finish(process))) == (10_000, 0, 0)
