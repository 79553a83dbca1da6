"""Every other system, both ways, against the model and against what it declares."""

import itertools
import random
from pathlib import Path

import pytest

import torture
from command import Pipe, counts, finish, floodmark, report_of
from model import STRATEGIES, TAKE_A_CURSOR, Model
from relays import Proxy
from stores import CRATEDB, STORES, declared
from test_conformance import ROUNDS, TABLE, change_at_random, load_and_check

KEYED = ["mysql", "mariadb", "turso", "clickhouse", "mongodb", "adbc", *CRATEDB]


def test_the_manual_has_the_matrix_that_the_command_prints():
    matrix = floodmark("connectors").stdout
    assert "| Kafka " in matrix
    assert f"\n\n{matrix}\n" in (Path(__file__).parents[2] / "docs/connectors.md").read_text()


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("store", STORES)
def test_a_destination_gives_the_models_rows_or_refuses_what_it_does_not_declare(
    pipe, store, strategy
):
    both, model, cursor = pipe("sqlite", store), Model(), strategy in TAKE_A_CURSOR
    both.source.run(TABLE)
    if strategy not in declared(store)["strategies"]:
        line = both.refuses(strategy=strategy, cursor="ts" if cursor else None)
        assert line.endswith(", ".join(declared(store)["strategies"]) + ".")
        return
    for statements in ROUNDS:
        both.source.run(*statements)
        reported, expected = load_and_check(both, model, strategy, cursor)
        assert reported == expected
    assert {name for (name,) in both.dest.tables()} - {"_floodmark_state"} == {"t"}


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("store", [name for name in STORES if name != "lone_mongodb"])
def test_a_source_gives_the_models_rows(pipe, database, store, strategy):
    both, model, cursor = pipe(store, "sqlite"), Model(), strategy in TAKE_A_CURSOR
    # Those that lack UPDATE and DELETE mirror a table that has them.
    original = database("sqlite") if hasattr(both.source, "mirror") else both.source
    original.run(TABLE)
    options = {"key": "id", "select": "id,v,ts", "source_is_complete": store == "mongodb" or None}
    if cursor and store.startswith("standard"):
        options["lookback"] = 0
    for statements in ROUNDS:
        original.run(*statements)
        if original is not both.source:
            both.source.mirror(original.rows("t"))
        reported, expected = load_and_check(both, model, strategy, cursor, **options)
        assert reported == expected


@pytest.mark.sampled(count=2)
@pytest.mark.parametrize("store", KEYED)
def test_random_changes_and_changes_of_strategy_follow_the_model(pipe, store):
    both, model, dice = pipe("sqlite", store), Model(), random.Random(store)
    both.source.run(TABLE)
    family = [each for each in declared(store)["strategies"] if each not in ("append", "scd2")]
    for clock in range(2, 26):
        change_at_random(both.source, dice, clock // 2)
        strategy = dice.choice(family)
        if not model.rows:
            model.mark = None
        reported, expected = load_and_check(both, model, strategy, strategy in TAKE_A_CURSOR)
        assert reported == expected


@pytest.fixture(params=KEYED)
def into(request, pipe):
    return pipe("sqlite", request.param)


def test_of_rows_with_one_key_the_highest_cursor_wins_and_a_null_key_fails(into):
    into.source.run("CREATE TABLE t (id INTEGER, v TEXT, ts INTEGER)")
    options = {"strategy": "merge", "key": "id", "cursor": "ts"}
    for ts in (2, 4):
        into.source.insert("t", (7, f"new {ts}", ts), (7, "old", ts - 1), (7, "unset", None))
        into.load(**options)
        assert into.dest.rows("t") == [(7, f"new {ts}", ts)]
    into.source.insert("t", (8, "fine", 5), (None, "no key", 5))
    assert 'column "id"' in into.fails(**options)
    assert into.dest.rows("t") == [(7, "new 4", 4)]


def test_text_keys_that_differ_in_case_or_spaces_are_different_keys(into):
    into.source.run("CREATE TABLE t (v TEXT PRIMARY KEY, id INTEGER, ts INTEGER)")
    for row in [("a", 1, 1), ("A", 2, 1), ("a ", 3, 1), ("ä\\'", 4, 1)]:
        into.source.insert("t", row)
        assert counts(into.load(strategy="merge")) == (1, 0, 0)
    assert into.dest.rows("t", "id, v") == into.source.rows("t", "id, v")


def test_append_keeps_an_identical_second_row_at_the_mark(into):
    into.source.run("CREATE TABLE t (id INTEGER, v TEXT, ts INTEGER)")
    for copies in (1, 2, 3):
        into.source.insert("t", (1, "x" * 3000, 5), (1, "x" * 3000 + str(copies), None))
        for inserted in (2, 0):
            assert counts(into.load(strategy="append", cursor="ts")) == (inserted, 0, 0)
    assert into.dest.rows("t") == into.source.rows("t")


def test_a_scope_and_a_limit_on_deletes_hold(into):
    into.source.run(
        TABLE, "INSERT INTO t VALUES (1, 'eu', 1), (2, 'eu', 1), (3, 'EU', 1), (4, NULL, 1)"
    )
    into.load(strategy="cdc")
    into.source.run("DELETE FROM t WHERE id > 1")
    assert "3 of the 4 rows" in into.fails(strategy="cdc", max_deletes=2)
    assert counts(into.load(strategy="cdc", scope="v = 'eu'", max_deletes=1)) == (0, 0, 1)
    assert into.dest.rows("t", "id") == [(1,), (3,), (4,)]


def test_a_new_column_is_added_and_a_full_refresh_starts_over(into):
    into.source.run(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, ts INTEGER)", "INSERT INTO t VALUES (1, 1)"
    )
    into.load(strategy="append", cursor="ts")
    into.source.run("ALTER TABLE t ADD v TEXT", "INSERT INTO t VALUES (2, 2, 'b')")
    assert "added" in into.refuses(strategy="append", cursor="ts", schema_change="fail")
    report = into.load(strategy="append", cursor="ts")
    assert [change["column"] for change in report["schema_changes"]] == ["v"]
    assert into.dest.rows("t", "id, v") == [(1, None), (2, "b")]
    into.source.run("DELETE FROM t WHERE id = 1")
    into.load(strategy="merge", cursor="ts", full_refresh=True)
    assert into.dest.rows("t", "id, v") == [(2, "b")] and into.mark() == 2
    assert into.verify()["destination_rows"] == 1


def test_the_mark_goes_with_its_table_and_can_be_set_by_hand(into):
    into.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2)")
    options = {"strategy": "append", "cursor": "ts"}
    into.load(**options)
    into.dest.t.drop() if into.dest.engine == "mongodb" else into.dest.run("DROP TABLE t")
    assert counts(into.load(**options)) == (2, 0, 0)
    into.state("set", value=1)
    assert counts(into.load(**options)) == (0, 0, 0)
    assert into.state("show", dest_table=None)["states"][-1]["mark"] is not None


@pytest.mark.parametrize("store", [*KEYED, "lone_mongodb"])
def test_runs_at_once_double_nothing(pipe, store):
    both = pipe("sqlite", store)
    both.source.run(TABLE)
    for start in (0, 500):
        both.source.insert("t", *[(start + i, "x", start + i) for i in range(100)])
        runs = [both.start(strategy="append", cursor="ts") for _ in range(3)]
        assert sum(report_of(finish(run))["rows_inserted"] for run in runs) == 100
    assert both.dest.rows("t") == both.source.rows("t")


# What a commit sends, in order. The connection breaks just before or just after each.
CUES = {
    "mysql": [b"INSERT INTO `test_", b"UPDATE `test_", b"\x03COMMIT"],
    "turso": [b'"COMMIT"'],
    "clickhouse": [b"pending", b'."t" ("id", "v", "ts") SELECT', b"DROP TABLE"],
    "mongodb": [b"commitTransaction"],
    "lone_mongodb": [b"pending", b"\x02update\x00\x02\x00\x00\x00t\x00", b"\x02drop"],
}


@pytest.mark.parametrize("store", CUES)
def test_a_connection_that_breaks_in_the_commit_doubles_nothing(pipe, store):
    both = pipe("sqlite", store)
    both.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2)")
    both.load(strategy="append")
    options = {"mysql": "?ssl_mode=disabled", "mongodb": "?directConnection=true&retryWrites=false"}
    for loads, (cue, answer) in enumerate(
        itertools.product(CUES[store], ["drop", "lose reply"]), 2
    ):
        with Proxy(
            both.dest, cue, lambda answer=answer: answer, options=options.get(store, "")
        ) as proxy:
            report = both.load(strategy="append", dest_uri=proxy.uri)
        assert proxy.fired == 1, cue
        assert both.dest.rows("t") == sorted(both.source.rows("t") * loads), (cue, answer)
        assert counts(report) == (2, 0, 0)


@pytest.mark.parametrize(
    "store", ["mysql", "mariadb", "turso", "clickhouse", "mongodb", "adbc", "odbc", *CRATEDB]
)
def test_values_of_each_type_come_back_unchanged(pipe, database, store):
    there = pipe("postgres", store)
    kinds = {
        "b": "boolean",
        "i": "bigint",
        "r": "real",
        "f": "float8",
        "n": "numeric(30,7)",
        "My t": "text",
        "名前": "bytea",
        "d": "date",
        "at": "timestamptz",
        "u": "uuid",
        "j": "jsonb",
    }
    there.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, "
        f"{', '.join(f'"{name}" {kind}' for name, kind in kinds.items())})"
    )
    there.source.insert(
        "t",
        (1, *[None] * len(kinds)),
        (
            2,
            True,
            -(2**63),
            0.1,
            5e-324,
            "-0.0000001",
            "",
            b"",
            "1900-01-01",
            "1969-12-31 23:59:59.999+00",
            "00000000-0000-0000-0000-000000000000",
            "null",
        ),
        (
            3,
            False,
            2**63 - 1,
            3.4e38,
            0.1 + 0.2,
            "98765432109876543210.5",
            "'\"\\N\t\n😀 {fn} ? ",
            b"\x00\xff'\\",
            "2299-12-31",
            "2025-03-01 10:00:00.123+05",
            "ffffffff-0000-4000-8000-0123456789ab",
            '{"n": 12345678901234567890.123456789, "é": [1.50, 2.0, "\\u0001"]}',
        ),
        (
            4,
            False,
            0,
            -0.5,
            1.7976931348623157e308,
            "0",
            "NULL",
            b"x" * 70000,
            "1970-01-01",
            "1970-01-01 00:00:00+00",
            None,
            '"text"',
        ),
    )
    if store in CRATEDB:  # Its bigint lacks the two ends.
        assert "exceeds allowed range" in there.fails()
        there.source.run("UPDATE t SET i = i - sign(i)::bigint")
    there.load()
    there.verify()
    assert counts(there.load(strategy="cdc")) == (0, 0, 0)
    back = Pipe(there.dest, database("postgres"))
    given = {"clickhouse": "名前:binary", "mongodb": "d:date,j:json"}
    back.load(columns=given.get(store), sql_exclude_columns="_id" if store == "mongodb" else None)
    as_stored = ", ".join(
        f"CAST(CAST({'b::int' if name == 'b' else f'"{name}"'} AS {kind}) AS text)"
        for name, kind in kinds.items()
    )
    assert back.dest.rows("t", f"id, {as_stored}") == there.source.rows("t", f"id, {as_stored}")


@pytest.mark.parametrize(
    "uri",
    [
        "mysql://me:CANARY%40pw@127.0.0.1:{}/d",
        "mysql://me:x@127.0.0.1:{}/d?CANARY=1",
        "mongodb://me:CANARY%40pw@127.0.0.1:{}/d",
        "mongodb://me:CANARY@pw@127.0.0.1:{}/d?tls=CANARY",
        "clickhouse://me:CANARY%40pw@127.0.0.1:{}/d",
        "libsql://127.0.0.1:{}?authToken=CANARY",
        "influxdb://127.0.0.1:{}?token=CANARY&bucket=d",
        "kafka://?bootstrap_servers=127.0.0.1:{}&sasl_password=CANARY&security_protocol=CANARY",
        "odbc://?Driver=/nowhere.so&PWD=CANARY&Port={}",
        "adbc://?driver=/nowhere.so&uri=postgresql://me:CANARY@127.0.0.1:{}/d",
    ],
)
def test_a_source_that_cannot_be_reached_is_one_line_with_no_secret(light, dead_port, uri):
    result = finish(light.start(source_uri=uri.format(dead_port), verbose=True))
    assert result.returncode in (1, 2) and result.stderr.splitlines()[-1].startswith("error: ")
    assert "CANARY" not in result.stdout + result.stderr and "unexpected" not in result.stderr


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", ["append", "merge"])
@pytest.mark.parametrize("store", ["mysql", "turso", "clickhouse", "mongodb", "lone_mongodb"])
def test_a_short_torture_loses_and_doubles_nothing(pipe, store, strategy):
    assert torture.run(pipe("postgres", store), strategy, kills=3, seed=store).kills >= 3
