"""Paths into structs and JSON, and --flatten."""

import datetime
import hashlib
import json
import uuid
from decimal import Decimal

import pytest
from bson import Decimal128, ObjectId

from command import counts

ANN = {"id": 7, "email": "ann@example.com", "home": {"city": "Oslo", "zip": 150}}
BOB = {"id": 8, "email": "bob@example.com", "home": None}
STRUCT = "struct(id int, email text, home struct(city text, zip int))"
KINDS = ["jsonb", "struct", "mongodb", "jsonl"]


def hashed(text):
    return hashlib.sha256(text.encode()).hexdigest()


class Customers:
    """A source whose table has a number n, and a document named customer."""

    def __init__(self, kind, pipe, drop):
        self.kind, self.all = kind, []
        source = {"jsonb": "postgres", "struct": "duckdb"}.get(kind, kind)
        self.pipe = drop if kind == "jsonl" else pipe(source, "duckdb")
        if kind in ("jsonb", "struct"):
            declared = STRUCT if kind == "struct" else "jsonb"
            self.pipe.source.run(f"CREATE TABLE t (n int, customer {declared})")

    def add(self, *documents):
        for document in documents:
            row = {"n": len(self.all) + 1, "customer": document}
            self.all.append(row)
            if self.kind == "jsonl":
                self.pipe.put("a.jsonl", "".join(json.dumps(each) + "\n" for each in self.all))
            elif self.kind == "mongodb":
                self.pipe.source.t.insert_one({"_id": row["n"]} | row)
            else:
                text = json.dumps(document)
                self.pipe.source.run(f"INSERT INTO t VALUES ({row['n']}, '{text}'::json)")
        return self.pipe


@pytest.fixture(params=KINDS)
def customers(request, pipe, drop):
    return Customers(request.param, pipe, drop)


@pytest.fixture
def jsonb(pipe):
    return Customers("jsonb", pipe, None)


def documents(dest):
    return [
        json.loads(text) for (text,) in dest.query("SELECT to_json(customer) FROM t ORDER BY n")
    ]


def test_select_reaches_a_field(customers):
    both = customers.add(ANN, BOB)
    options = {"select": "n, customer.home.city, customer.home.zip AS code, customer.id"}
    both.load(**options)
    assert both.dest.columns("t") == ["n", "city", "code", "id"]
    assert both.dest.rows("t") == [(1, "Oslo", 150, 7), (2, None, None, 8)]
    both.verify(**options)
    assert "customer.home.town" in both.refuses(select="customer.home.town", full_refresh=True)


def test_a_mask_and_an_exclusion_reach_a_field(customers):
    both = customers.add(ANN, BOB)
    options = {"mask": "customer.email:hash", "sql_exclude_columns": "customer.home.zip"}
    assert "customer.emial" in both.refuses(mask="customer.emial:hash")
    both.load(strategy="replace", **options)
    assert documents(both.dest) == [
        {"id": 7, "email": hashed(ANN["email"]), "home": {"city": "Oslo"}},
        {"id": 8, "email": hashed(BOB["email"]), "home": None},
    ]
    both.verify(**options)
    for dropped in options:
        line = both.refuses(strategy="replace", **(options | {dropped: None}))
        assert ":none" in line
    both.load(strategy="replace", mask=["customer.email:none", "customer.home.zip:none"])
    assert documents(both.dest) == [ANN, BOB]


def test_a_field_can_be_the_key(customers):
    both = customers.add(ANN, BOB)
    options = {"strategy": "merge", "key": "customer.id", "cursor": "n", "lookback": 0}
    both.load(**options)
    customers.add(ANN | {"email": "new"})
    assert counts(both.load(**options)) == (0, 1, 0)
    assert both.dest.rows("t", "customer__id, n") == [(7, 3), (8, 2)]


def test_flatten_makes_columns_so_many_levels_deep(customers):
    both = customers.add(ANN, BOB)
    both.load(flatten=1, strategy="replace")
    names = {"n", "customer__id", "customer__email", "customer__home"}
    assert set(both.dest.columns("t")) - {"_id"} == names
    options = {"flatten": 2, "mask": "customer.email:hash", "sql_exclude_columns": "customer.id"}
    options |= {"columns": "customer.home.zip:text"}
    both.load(strategy="replace", full_refresh=True, **options)
    shown = "n, customer__email, customer__home__city, customer__home__zip"
    assert set(both.dest.columns("t")) - {"_id"} == set(shown.split(", "))
    assert both.dest.rows("t", shown)[0] == (1, hashed(ANN["email"]), "Oslo", "150")
    both.verify(**options)
    assert "customer.id" in both.refuses(
        strategy="replace", **options | {"sql_exclude_columns": None}
    )


def test_a_mask_holds_in_every_column_that_has_the_field(jsonb):
    both = jsonb.add({"email": "a", "Email": "b", "cards": [{"number": 1}, {"number": "2"}]})
    both.load(
        select="n, customer, customer AS copy, customer.email",
        mask=["customer.email:redact", "customer.cards.number:redact"],
    )
    hidden = {"email": "REDACTED", "Email": "REDACTED", "cards": [{"number": "REDACTED"}] * 2}
    [(_, whole, copy, email)] = both.dest.rows("t")
    assert (json.loads(whole), json.loads(copy), email) == (hidden, hidden, "REDACTED")
    assert "list" in both.refuses(select="customer.cards.number", dest_table="u")


def test_a_field_that_was_loaded_cannot_be_masked_beside_its_old_values(jsonb):
    both = jsonb.add(ANN)
    options = {"strategy": "merge", "key": "n", "flatten": 1}
    both.load(**options)
    for hiding in ({"mask": "customer.email:hash"}, {"sql_exclude_columns": "customer.email"}):
        assert "--full-refresh" in both.refuses(**options, **hiding)
    both.load(full_refresh=True, sql_exclude_columns="customer.email", **options)
    assert b"ann@example.com" not in both.dest.path.read_bytes()


def test_flattened_fields_follow_the_documents(jsonb):
    both = jsonb.add({"a": 1, "note": "x", "empty": None, "home": {"zip": 1}})
    options = {"strategy": "merge", "key": "n", "cursor": "n", "flatten": 2, "lookback": 0}
    both.load(**options)
    jsonb.add({"a": 1.25, "note": 5, "empty": True, "home": "unknown"}, ["not an object"])
    report = both.load(**options)
    assert (report["rows_read"], report["stderr"]) == (3, "")
    shown = "customer__a, customer__note, customer__empty, customer__home, customer__home__zip, customer"
    assert both.dest.query(f"SELECT {shown} FROM t ORDER BY n") == [
        (Decimal(1), "x", None, None, 1, None),
        (Decimal("1.25"), "5", True, "unknown", None, None),
        (None, None, None, None, None, '["not an object"]'),
    ]
    assert both.load(**options)["schema_changes"] == []
    both.verify(flatten=2)


def test_dates_and_decimals_inside_documents_come_out_as_such(pipe):
    both = pipe("mongodb", "duckdb")
    when = datetime.datetime(2025, 3, 1, 10, 30, tzinfo=datetime.UTC)
    old = when.replace(year=1900)
    inner = {"at": when, "old": old, "total": Decimal128("99.80"), "day": "2025-03-01"}
    inner |= {"by": ObjectId("0" * 24), "ref": uuid.UUID(int=1), "ratio": 1 / 3}
    both.source.t.insert_one({"_id": 1, "o": inner})
    both.load(flatten=1)
    assert both.dest.rows("t") == [
        (1, when, old, Decimal("99.80"), when.date(), "0" * 24, uuid.UUID(int=1), 1 / 3)
    ]


def test_a_masked_document_keeps_its_dates_in_mongodb(pipe):
    both = pipe("mongodb", "mongodb")
    when = datetime.datetime(2025, 3, 1, tzinfo=datetime.UTC)
    both.source.t.insert_one({"_id": 1, "o": {"at": when, "email": "a"}})
    both.load(mask="o.email:redact")
    assert both.dest.documents() == [{"o": {"at": when, "email": "REDACTED"}}]


def test_text_that_holds_json_is_reached_once_it_is_converted(light):
    light.source.run("CREATE TABLE t (doc text)", """INSERT INTO t VALUES ('{"a": {"b": 1}}')""")
    light.load(columns="doc:json", select="doc.a.b")
    assert light.dest.rows("t", "b") == [(1,)]


def test_a_new_field_arrives_by_the_oplog_with_no_repair(oplog):
    oplog.source.t.insert_one({"_id": 1, "customer": ANN})
    options = {"flatten": 1, "mask": "customer.email:hash"}
    oplog.load(**options)
    oplog.source.t.insert_one({"_id": 2, "customer": BOB | {"tier": 3}})
    oplog.source.t.update_one({"_id": 1}, {"$set": {"customer.id": 9}})
    report = oplog.load(**options)
    assert (report["method"], report["repairs"]) == ("log", 0), report["stderr"]
    assert oplog.dest.rows("t", "customer__id, customer__email, customer__tier") == [
        (8, hashed(BOB["email"]), 3),
        (9, hashed(ANN["email"]), None),
    ]


def test_a_new_field_arrives_by_postgresqls_log_with_no_repair(log):
    log.source.run("CREATE TABLE t (n int PRIMARY KEY, customer jsonb)")
    log.source.insert("t", (1, json.dumps(ANN)))
    log.load(flatten=2, strategy="append")
    log.source.insert("t", (2, json.dumps({"home": {"city": "Rome", "floor": 2.5}})))
    assert log.load(flatten=2, strategy="append")["repairs"] == 0
    assert log.dest.rows("t", "n, customer__home__city, customer__home__floor") == [
        (1, "Oslo", None),
        (2, "Rome", Decimal("2.5")),
    ]
