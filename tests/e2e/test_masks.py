"""What each mask gives, which are refused, and that no masked value gets out."""

import datetime
import hashlib
import hmac
import uuid
from decimal import Decimal

import pyarrow.parquet
import pytest

from command import counts, floodmark

SECRET = "ada.lovelace@example.org"
DAY = datetime.date(2024, 2, 29)


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


# A type, a mask, and what values become.
CASES = [
    ("text", "hash", {"é": sha256("é"), "": sha256("")}),
    ("int", "SHA256", {42: sha256("42")}),
    ("numeric(6,2)", "hash", {"1.5": sha256("1.50"), "NaN": sha256("NaN")}),
    ("bytea", "md5", {b"\xff\0": hashlib.md5(b"\xff\0").hexdigest()}),
    ("text", "hmac:a:b", {"x": hmac.new(b"a:b", b"x", "sha256").hexdigest()}),
    ("jsonb", "redact", {'{"a": 1}': "REDACTED"}),
    ("text", "email", {"żółw@ex.pl": "ż**w@ex.pl", "al@x": "**@x", "no-at-sign": "no******gn"}),
    ("text", "phone", {"(555) 123-4567": "555-***-****", "12-34": "****"}),
    ("text", "credit_card", {"4111 1111 1111 1234": "************1234", "41111": "*****"}),
    ("text", "ssn", {"123-45-6789": "***-**-6789", "1234": "****"}),
    ("text", "partial", {"日本語のテキスト": "日本****スト", "abcd": "****", "": ""}),
    ("text", "partial:0", {"abc": "***"}),
    ("text", "first_letter", {"Émile": "É****", "A": "*"}),
    ("int[]", "stars", {"{1,2}": "*****"}),
    ("date", "fixed", {DAY: "MASKED"}),
    ("text", "fixed:n/a: gone", {"x": "n/a: gone"}),
    ("bigint", "round", {15: 20, 25: 20, -26: -30, 2**62 + 1: 2**62 - 4}),
    ("numeric", "round:5", {"12.5": 10, "12.5001": 15, "7.5": 10, "-0.2": 0}),
    ("float8", "round:1000", {52499.9: 52000.0, float("inf"): float("inf")}),
    ("numeric(9,2)", "range", {"199.99": "100-200", "200": "200-300", "-0.01": "-100-0"}),
    ("text", "range:10", {" 42 ": "40-50"}),
    ("timestamptz", "year_only", {"2024-12-31 23:30-02": 2025}),
    ("text", "month_year", {"2024-02-29T10:00:00": "2024-02"}),
    ("date", "month_year", {DAY: "2024-02", "0001-01-01": "0001-01"}),
]


def test_each_stable_mask_gives_its_value_and_keeps_null(from_postgres):
    columns = ", ".join(f"c{i} {kind}" for i, (kind, _, _) in enumerate(CASES))
    from_postgres.source.run(f"CREATE TABLE t (n int, {columns})")

    def rows(side):
        cells = [[*side(values), *[None] * 5] for _, _, values in CASES]
        return list(zip(range(5), *cells, strict=False))

    from_postgres.source.insert("t", *rows(dict.keys))
    masks = [f"c{i}:{mask}" for i, (_, mask, _) in enumerate(CASES)]
    from_postgres.load(mask=masks)
    for found, wanted in zip(from_postgres.dest.rows("t"), rows(dict.values), strict=True):
        # SQLite keeps long decimals as text.
        assert [str(value) for value in found] == [str(value) for value in wanted]
    assert from_postgres.verify(mask=masks)["equal"]
    from_postgres.source.run("UPDATE t SET c0 = c0 || '!'")
    assert from_postgres.verify(3, key="n", mask=masks)["differing_columns"] == {"c0": 2}


def test_masks_that_vary_stay_within_their_bounds(pipe):
    both = pipe("postgres", "postgres")
    both.source.run(
        "CREATE TABLE t AS SELECT i, 'v' || i % 3 AS u, 'v' || i % 3 AS s, 'ünï' AS r, 5000 AS k, "
        "100.00::numeric(5,2) AS n, date '2024-02-29' AS d, timestamp '2024-02-29 01:02:03.4' AS ts"
        " FROM generate_series(0, 299) i",
        "INSERT INTO t (i) VALUES (300)",
    )
    masks = ["u:uuid", "s:sequential", "r:random", "k:random", "n:noise:0.2", "d:date_shift:2"]
    both.load(mask=[*masks, "ts:date_shift"])
    *rows, last = both.dest.rows("t")
    _, u, s, r, k, n, d, ts = zip(*rows, strict=True)
    assert last == (300, *[None] * 7)
    assert u == u[:3] * 100 and [uuid.UUID(each).version for each in set(u)] == [4, 4, 4]
    assert s == (1, 2, 3) * 100
    assert len(set(r)) > 250 and all(len(each) == 3 and each.isalnum() for each in r)
    assert len(set(k)) > 250 and min(k) >= 1000 and max(k) <= 9999
    assert Decimal(80) <= min(n) < 90 and 110 < max(n) <= Decimal(120)
    assert {(each - DAY).days for each in d} == {-2, -1, 1, 2}
    assert {each.time() for each in ts} == {datetime.time(1, 2, 3, 400000)}
    report = both.verify(mask=[*masks, "ts:date_shift"])
    assert report["stderr"].count("is not compared") == 7


@pytest.fixture
def people(light):
    light.source.run(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, email TEXT, seen INTEGER, ok BOOLEAN)",
        f"INSERT INTO t VALUES (1, '{SECRET}', 10, 1)",
    )
    return light


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mask": "emial:hash"}, "Did you mean email"),
        ({"mask": "email:hash", "sql_exclude_columns": "email"}, "not among the columns read"),
        ({"mask": "email:hmca:topsecret"}, "Did you mean hmac"),
        ({"mask": "email"}, "no known algorithm"),
        ({"mask": "email:hmac:topsecret,seen:redact"}, "Repeat the flag"),
        ({"mask": "email:hmca:topsecret,seen:redact"}, "no known algorithm"),
        ({"mask": "id:hash", "strategy": "merge", "cursor": "rowid"}, "the mark would show"),
        ({"mask": "email:hmac"}, "needs a key"),
        ({"mask": "email:hmac:${NOT_SET}"}, "NOT_SET"),
        ({"mask": "email:hash:topsecret"}, "takes no parameter"),
        ({"mask": "seen:round:0"}, "whole number"),
        ({"mask": ["email:hash", "EMAIL:stars"]}, "twice"),
        ({"mask": "ok:round"}, "is for numbers"),
        ({"mask": "seen:year_only"}, "is for dates"),
        ({"mask": "id:round"}, "could merge two keys"),
        ({"mask": "email:email", "key": "email", "strategy": "merge"}, "could merge two keys"),
        ({"mask": "id:uuid", "strategy": "merge"}, "differs from run to run"),
        ({"mask": "seen:noise", "strategy": "scd2"}, "look changed"),
        ({"mask": "seen:hash", "strategy": "merge", "cursor": "seen"}, "the mark would show"),
        ({"mask": "seen:hash", "strategy": "merge", "cursor": "id + SEEN"}, "the mark would show"),
        (
            {"mask": "s:hash", "select": "id, seen AS s", "strategy": "merge", "cursor": "seen"},
            "the mark would show",
        ),
        ({"mask": "seen:round", "strategy": "cdc", "scope": "seen > 1"}, "--scope"),
        (
            {"mask": "email:uuid", "select": "email,seen", "strategy": "append", "cursor": "seen"},
            "look new",
        ),
    ],
)
def test_a_mask_that_would_leak_or_lose_is_refused(people, options, cause):
    line = people.refuses(**options)
    assert cause in line and "topsecret" not in line


@pytest.mark.parametrize("strategy", ["append", "merge", "delete+insert", "cdc", "scd2"])
def test_a_hashed_key_still_matches_its_row(from_postgres, strategy):
    source = from_postgres.source
    source.run("CREATE TABLE t (id int PRIMARY KEY, v text, at int)")
    source.run("INSERT INTO t SELECT i, 'first', 1 FROM generate_series(1, 20) i")
    cursor = None if strategy in ("cdc", "scd2") else "at"
    masks = ["id:hmac:k", "v:uuid" if strategy == "append" else "v:stars"]
    from_postgres.load(strategy=strategy, cursor=cursor, mask=masks)
    source.run("INSERT INTO t VALUES (21, 'new', 1)")
    inserted, updated, deleted = counts(
        from_postgres.load(strategy=strategy, cursor=cursor, mask=masks)
    )
    assert (inserted - deleted, updated) == (1, 0)
    keys = [hmac.new(b"k", str(i).encode(), "sha256").hexdigest() for i in range(1, 22)]
    assert from_postgres.dest.rows("t", "id") == [(key,) for key in sorted(keys)]


@pytest.mark.parametrize(
    ("before", "after"),
    [(None, "email:hash"), ("email:hash", "email:none"), ("email:hmac:a", "email:hmac:b")],
)
def test_rows_are_not_added_to_rows_that_were_masked_otherwise(people, before, after):
    people.load(strategy="merge", mask=before)
    assert "Mask it as before" in people.refuses(strategy="merge", mask=after)
    assert "Mask it as before" in people.refuses(strategy="merge", mask=after, state_name="moved")
    people.load(strategy="merge", mask=after, full_refresh=True)
    people.source.run("ALTER TABLE t ADD phone TEXT")
    people.load(strategy="merge", mask=[after, "phone:phone"])


def test_verify_needs_the_masks_that_the_table_has(people):
    people.load(mask="email:hash")
    for weaker in (None, "email:partial:1"):
        result = floodmark(*people.arguments("verify", mask=weaker))
        assert result.returncode == 2 and "same --mask" in result.stderr and result.stdout == ""
    assert people.verify(sql_exclude_columns="email")["equal"]
    people.load(mask="email:none")
    assert people.verify()["equal"]


def test_sequential_is_not_added_to_an_earlier_runs_numbers(people):
    people.load(strategy="append", mask="email:sequential")
    assert "counts from 1" in people.refuses(strategy="append", mask="email:sequential")


def test_neither_the_value_nor_the_key_is_stored_or_printed(people):
    flags = people.arguments(
        strategy="merge", cursor="seen", mask="email:hmac:${KEY}", verbose=True
    )
    runs = [
        floodmark(*flags, *more, env={"KEY": "topsecret"})
        for more in (["--dry-run"], [], ["--json"])
    ]
    assert [run.returncode for run in runs] == [0, 0, 0]
    assert (
        people.dest.value("SELECT email FROM t")
        == hmac.new(b"topsecret", SECRET.encode(), "sha256").hexdigest()
    )
    everything = (
        "".join(run.stdout + run.stderr for run in runs).encode() + people.dest.path.read_bytes()
    )
    assert b"lovelace" not in everything and b"topsecret" not in everything


@pytest.mark.parametrize(
    "options",
    [
        {"mask": "email:round"},
        {"mask": "email:date_shift"},
        {"mask": "email:hash", "columns": "email:bigint"},
        {"mask": "n:hash", "select": "CAST(email AS int) AS n"},
        {"mask": "email:hash", "where": "CAST(email AS jsonb) IS NULL"},
    ],
)
def test_an_error_about_a_masked_value_does_not_show_it(pipe, options):
    both = pipe("postgres", "sqlite")
    both.source.run("CREATE TABLE t AS SELECT 'o''brien \"lovelace\" 5551234' AS email")
    for line in (both.fails(**options), both.fails(**options, dest_table="raw.*")):
        assert not any(part in line for part in ("brien", "lovelace", "5551234"))
    assert both.dest.tables() == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,email\n1,a\n2,lovelace,3\n"),
        ("a.csv", 'id,email\n1,"lovelace"x\n'),
        ("a.csv", "id,email\n1,01/02/1815\n"),
        ("a.csv", "id,email\n1,1\n2,2\n3,3\n4,4\n5,5\n6,lovelace\n"),
        ("a.jsonl", '{"email": "a"}\nlovelace\n'),
        ("a.jsonl", '{"email": lovelace}\n'),
    ],
)
def test_a_file_that_is_damaged_or_in_doubt_is_not_quoted(drop, name, content):
    drop.put(name, content)
    plain = floodmark(*drop.arguments(dry_run=True)).stderr
    masked = floodmark(*drop.arguments(mask="email:stars")).stderr
    assert "lovelace" not in masked and "1815" not in masked
    assert "'***'" in masked or not ("lovelace" in plain or "1815" in plain)


def test_a_files_text_is_hashed_as_written_whatever_type_it_suggests(drop):
    table = drop.put("a.csv", "id,price\n1,1.50\n2,2\n").table(mask="price:hash")
    assert table["price"] == ("VARCHAR", [sha256("1.50"), sha256("2")])
    assert drop.verify(mask="price:hash")["equal"]


@pytest.mark.parametrize("cursor", ["rowid", "_rowid_ + 0", "oid + 0", "t.'rowid'", "t.'id'"])
def test_no_other_name_for_a_masked_key_can_be_the_cursor(light, cursor):
    light.source.run("CREATE TABLE t (id INTEGER PRIMARY KEY)", "INSERT INTO t VALUES (987654321)")
    assert "the mark would show" in light.refuses(strategy="merge", cursor=cursor, mask="id:hash")


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
def test_a_field_is_masked_in_a_table_of_many_batches(pipe, engine):
    both = pipe(engine, "duckdb")
    both.source.run("CREATE TABLE seed (n int)", "CREATE TABLE t (doc json)")
    both.source.insert("seed", *((n,) for n in range(400)))
    both.source.run("""INSERT INTO t SELECT '{"email": "a@x"}' FROM seed a, seed b""")
    both.load(mask="doc.email:redact")
    assert both.dest.query("SELECT doc ->> 'email', COUNT(*) FROM t GROUP BY 1") == [
        ("REDACTED", 160_000)
    ]


@pytest.mark.parametrize("hiding", [{"mask": "email:hash"}, {"sql_exclude_columns": "email"}])
@pytest.mark.parametrize("kind", ["parquet", "typed", "repeated"])
def test_a_file_does_not_bring_a_hidden_column_in_another_spelling(drop, database, kind, hiding):
    drop.dest, other, options = database("postgres"), "Email", {}
    if kind == "parquet":
        for name in ("email", "Email"):
            rows = pyarrow.table({"id": [1], name: ["a@x"]})
            pyarrow.parquet.write_table(rows, drop.folder / f"{name}.parquet")
        drop.at("*.parquet")
    elif kind == "typed":
        drop.put("a.jsonl", '{"id": 1, "email": "a@x"}\n{"id": 2, "Email": "a@x"}\n')
        options = {"columns": "Email:text"}
    else:
        drop.put("a.csv", "id,email,email,email_2024\n1,a@x,a@x,3\n")
        other = "email_2"
    assert f'"{other}" is not' in drop.refuses(**hiding, **options)
    drop.load(**{flag: [each, each.replace("email", other)] for flag, each in hiding.items()})
    assert "a@x" not in str(drop.dest.rows("t"))
