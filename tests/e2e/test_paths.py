"""Paths into structs and JSON, and --flatten."""

import datetime
import hashlib
import json
import uuid
from decimal import Decimal

import pytest
from bson import Decimal128, ObjectId

from command import counts, error_of, floodmark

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
    shown = "customer__a, customer__note, customer__empty, customer__home, "
    shown += "customer__home__zip, customer"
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


MERGE = {"strategy": "merge", "cursor": "n", "lookback": 0}


def lines(*documents):
    return "".join(json.dumps({"c": each}) + "\n" for each in documents)


@pytest.mark.parametrize("mask", [None, "c.id:md5"])
def test_a_key_keeps_its_text_whatever_values_files_and_options_follow(drop, mask):
    options = {"strategy": "merge", "key": "c.id", "mask": mask}
    when = "2025-03-01T10:00:00+02:00"
    for name, ids, select, added in [
        ("a.jsonl", ["x"], "c.id", 1),
        ("b.jsonl", [when], "c.id", 1),
        ("c.jsonl", ["x", 5, {"k": 1}, when], "c.id", 2),
        ("c.jsonl", ["x", 5, {"k": 1}, when], "c.id, c.v", 0),
    ]:
        drop.put(name, lines(*({"id": each, "v": 1} for each in ids)))
        assert counts(drop.load(select=select, **options))[0] == added
    texts = ["x", when, "5", '{"k":1}']
    assert {each for (each,) in drop.dest.rows("t", "id")} == {
        hashlib.md5(text.encode()).hexdigest() if mask else text for text in texts
    }


def test_a_hash_is_of_the_documents_own_text(jsonb):
    both = jsonb.add({"at": "2025-03-01T10:00:00Z"})
    both.load(flatten=1, mask="customer.at:hash")
    assert both.dest.rows("t", "customer__at") == [(hashed("2025-03-01T10:00:00Z"),)]


def test_a_value_that_only_looks_like_a_time_or_a_double_is_kept(drop):
    texts = ["2025-03-01 10:00-11:00", "2025-03-01 10:00:00 UTC", "2025-03-01T24:00:00"]
    texts += ["2016-12-31T23:59:60Z", "2025-03-01T10:00:00.1234567Z"]
    first = {f"f{i}": text for i, text in enumerate(texts)} | {"zero": -0.0, "large": 2**53 + 1}
    drop.put("a.jsonl", lines(first, {"large": 1e20}))
    drop.load(flatten=1)
    row = drop.dest.query("SELECT * FROM t ORDER BY c__large")[0]
    assert [str(each) for each in row] == [*texts, "-0.0", str(2**53 + 1)]


@pytest.mark.parametrize("first", [{"secret": 1}, {"home": {}}])
def test_a_field_arrives_after_documents_that_had_none_to_load(jsonb, first):
    options = MERGE | {"key": "n", "flatten": 2}
    options |= {"sql_exclude_columns": "customer.secret"} if "secret" in first else {}
    both = jsonb.add(first)
    both.load(**options)
    jsonb.add(first | {"name": "Bob"}).load(**options)
    assert both.dest.rows("t", "n, customer__name") == [(1, None), (2, "Bob")]


@pytest.mark.parametrize("kind", ["jsonb", "mongodb"])
def test_documents_may_follow_rows_that_had_none(pipe, kind):
    customers = Customers(kind, pipe, None)
    both, options = customers.add(None), {"strategy": "merge", "key": "n"}
    both.load(mask="customer.emial:hash", dest_table="u", **options)
    both.load(flatten=1, **options)
    customers.add(ANN).load(flatten=1, **options)
    assert both.dest.rows("t", "n, customer__id") == [(1, None), (2, 7)]
    options |= {"mask": "customer.emial:hash", "dest_table": "u"}
    assert "--columns customer.emial:text" in both.fails(2, **options)
    both.load(columns="customer.emial:text", **options)


@pytest.mark.parametrize("option", ["mask", "sql_exclude_columns"])
def test_a_field_stays_hidden_when_its_column_is_renamed(jsonb, option):
    both, suffix = jsonb.add(ANN), ":hash" if option == "mask" else ""
    both.load(strategy="replace", **{option: "customer.email" + suffix})
    both.source.run("ALTER TABLE t RENAME customer TO client")
    assert "client.email:none" in both.refuses(strategy="replace")
    both.load(strategy="replace", **{option: "client.email" + suffix})


@pytest.mark.parametrize("hiding", [{"mask": "customer:redact"}, {"select": "n, customer.id"}])
def test_a_document_cannot_be_hidden_beside_its_old_fields(jsonb, hiding):
    both, options = jsonb.add(ANN), {"strategy": "merge", "key": "n"}
    both.load(flatten=1, **options)
    assert "is left out" in both.refuses(**options, **hiding)


def test_verify_does_not_take_a_fields_mask_for_the_columns(jsonb):
    both = jsonb.add(ANN)
    both.load(mask="customer:md5")
    result = floodmark(*both.arguments("verify", mask="customer.id:md5"))
    assert "was loaded masked" in error_of(result, 2)


def test_an_error_shows_no_excluded_field(light):
    light.source.run("CREATE TABLE t (doc text)", """INSERT INTO t VALUES ('{"card": "4111"')""")
    assert "4111" not in light.fails(columns="doc:json", sql_exclude_columns="doc.card")


def test_another_letter_case_hides_as_much(drop, database):
    drop.dest = database("postgres")
    drop.put("a.jsonl", '{"c": {"to": {"ann": 1}, "a": 1}}\n{"C": {"To": {"bob": 1}}}\n')
    drop.load(flatten=2, mask="c.TO:redact")
    assert sorted(drop.dest.columns("t")) == ["C__To", "c__a", "c__to"]
    assert set(drop.dest.query('SELECT coalesce("C__To", c__to) FROM t')) == {("REDACTED",)}
    assert '"C" is not' in drop.refuses(dest_table="u", mask="c:redact")
    assert '"C" is not' in drop.refuses(dest_table="u", flatten=2, sql_exclude_columns="c")


def test_letter_case_is_not_only_asciis(drop):
    drop.put("a.jsonl", '{"été": {"ключ": "a", "n": 1}}\n{"Été": {"КЛЮЧ": "b", "n": 2}}\n')
    drop.load(flatten=1, sql_exclude_columns="été.ключ")
    assert sorted(drop.dest.columns("t")) == ["Été__n", "été__n"]
    drop.load(dest_table="u", mask="été.ключ:redact")
    assert str(drop.dest.rows("u")).count("REDACTED") == 2
    assert '"Été" is not' in drop.refuses(dest_table="w", sql_exclude_columns="été")
