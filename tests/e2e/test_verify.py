"""floodmark verify finds every kind of difference, and no false one."""

import pytest

from command import error_of, floodmark

TABLE = [
    "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT, amount DECIMAL(8,2), seen TIMESTAMP)",
    "INSERT INTO t VALUES (1, '', 1.5, '2025-03-01 10:00:00'), (2, 'b', 2, "
    "NULL), (3, NULL, 3, NULL)",
]


def tally(report):
    return report["missing"], report["extra"], report["different"]


def test_missing_extra_and_different_rows_are_reported(pair):
    pair.source.run(*TABLE)
    pair.load()
    assert pair.verify()["destination_rows"] == 3
    pair.dest.run(
        "UPDATE t SET v = NULL, seen = '2025-03-01 10:00:00.000001' WHERE id = 1",
        "DELETE FROM t WHERE id = 2",
        "INSERT INTO t (id) VALUES (8), (9)",
    )
    report = pair.verify(3)
    assert tally(report) == (1, 2, 1) and report["differing_columns"] == {"v": 1, "seen": 1}
    samples = {sample["key"]["id"]: sample for sample in report["samples"]}
    assert {key: each["kind"] for key, each in samples.items()} == {
        "1": "different",
        "2": "missing",
        "8": "extra",
        "9": "extra",
    }
    assert (
        samples["1"]["source"].keys() == {"v", "seen"} and samples["1"]["destination"]["v"] is None
    )


def test_the_text_report_shows_samples_up_to_a_limit(pipe):
    both = pipe("sqlite", "duckdb")
    both.source.run(*TABLE)
    both.load()
    both.source.run("UPDATE t SET amount = 9")
    result = floodmark(*both.arguments("verify", samples=1))
    assert result.returncode == 3 and result.stdout.splitlines()[1:] == [
        "column amount differs in 3 of them",
        "different: id=1: the source has amount=9; the destination has amount=1.5",
    ]


def test_keyless_tables_compare_as_multisets(ring):
    ring.source.run(
        "CREATE TABLE t (a TEXT, b TEXT)",
        "INSERT INTO t VALUES ('x', 'y'), ('x', 'y'), ('ab', 'c')",
    )
    ring.load()
    ring.verify()
    ring.dest.run("DELETE FROM t", "INSERT INTO t VALUES ('x', 'y'), ('a', 'bc'), ('a', 'bc')")
    assert tally(ring.verify(3)) == (2, 2, 0)


def test_a_doubled_row_is_extra(ring):
    ring.source.run(*TABLE)
    for _ in range(2):
        ring.load(strategy="append")
    assert tally(ring.verify(3)) == (0, 3, 0)


@pytest.mark.sampled
@pytest.mark.parametrize("validity", [None, "since,until"])
def test_of_scd2_history_the_current_versions_count(ring, validity):
    ring.source.run(*TABLE)
    ring.load(strategy="scd2", validity_columns=validity)
    ring.source.run("UPDATE t SET v = 'new' WHERE id = 1", "DELETE FROM t WHERE id = 2")
    assert tally(ring.verify(3)) == (0, 1, 1)
    ring.load(strategy="scd2", validity_columns=validity)
    assert ring.verify()["destination_rows"] == 2


def test_verify_takes_ingests_column_and_row_flags(ring):
    ring.source.run(*TABLE)
    options = {"select": "id, upper(v) AS shout", "where": "id > 1"}
    ring.load(**options)
    ring.verify(**options)
    report = ring.verify(3, where="id > 1")
    assert tally(report) == (0, 0, 0) and report["missing_columns"] == ["v", "amount", "seen"]
    ring.dest.run("INSERT INTO t VALUES (9, 'outside')")
    ring.verify(**options, scope="id < 9")


def test_a_stray_value_in_sqlite_is_a_difference(pipe):
    both = pipe("duckdb", "sqlite")
    both.source.run(*TABLE)
    both.load()
    both.dest.run("UPDATE t SET seen = 'soon' WHERE id = 1")
    assert both.verify(3)["differing_columns"] == {"seen": 1}


def test_a_missing_destination_is_an_error_and_is_not_created(ring):
    ring.source.run(*TABLE)
    assert "does not exist" in error_of(floodmark(*ring.arguments("verify")), 1)
    assert ring.dest.tables() == []


@pytest.mark.parametrize("engine", ["postgres", "duckdb"])
def test_a_few_differences_are_found_among_many_equal_rows(pipe, engine):
    both = pipe("postgres", engine)
    both.source.run(
        "CREATE TABLE t AS SELECT g AS id, 'a' || g AS v, '' AS w FROM generate_series(1, 150000) g"
    )
    both.load()
    both.dest.run(
        "UPDATE t SET v = CASE id WHEN 1 THEN 'a2' ELSE 'a1' END WHERE id IN (1, 2)",
        "UPDATE t SET v = w, w = v WHERE id = 149999",
        "UPDATE t SET w = NULL WHERE id = 70000",
        "INSERT INTO t SELECT * FROM t WHERE id = 5 UNION ALL SELECT * FROM t WHERE id = 5",
    )
    report = both.verify(3, key="id")
    assert tally(report) == (0, 2, 4) and report["destination_rows"] == 150002


@pytest.mark.parametrize("change", ["amount = 1", "seen = '294276-01-02'"])
def test_values_that_only_postgres_holds_are_compared(pipe, change):
    both = pipe("postgres", "postgres")
    both.source.run(*TABLE, "UPDATE t SET amount = 'NaN', seen = '294276-01-01' WHERE id = 2")
    both.load()
    assert both.verify()["source_rows"] == 3
    both.dest.run(f"UPDATE t SET {change} WHERE id = 2")
    assert tally(both.verify(3)) == (0, 0, 1)
