"""The manual's steps, on tables as omniload 0.21 leaves them."""

import re
from pathlib import Path

import pytest

from command import counts

MANUAL = (Path(__file__).parents[2] / "docs/migrating.md").read_text()
COLUMNS = "id bigint NOT NULL, customer_name varchar, ref varchar, seen bigint"
DLT_COLUMNS = "_dlt_load_id varchar NOT NULL, _dlt_id varchar NOT NULL"
ROW = "1, 'ada', '00000000-0000-0000-0000-000000000001', 10"
NAMES = {"dest_table": "raw.orders", "schema_naming": "snake_case"}


@pytest.fixture(params=["postgres", "duckdb"])
def moving(request, pipe):
    both = pipe("postgres", request.param)
    both.source.run(
        'CREATE TABLE t (id int PRIMARY KEY, "CustomerName" text, ref uuid, seen int)',
        f"INSERT INTO t VALUES ({ROW}), (2, 'bob', NULL, 10)",
    )
    both.dest.run("CREATE SCHEMA raw")
    return both


def follow_the_manual(pipe, **options):
    assert '"_dlt_load_id"' in pipe.refuses(**NAMES, **options)
    pipe.dest.run(re.search(r"```sql(.*?)```", MANUAL, re.DOTALL)[1])
    return pipe.load(**NAMES, **options)


@pytest.mark.parametrize("strategy", ["append", "merge"])
def test_a_table_is_continued_from_its_greatest_cursor(moving, strategy):
    moving.dest.run(
        f"CREATE TABLE raw.orders ({COLUMNS}, {DLT_COLUMNS})",
        f"INSERT INTO raw.orders VALUES ({ROW}, 'load', 'row')",
    )
    report = follow_the_manual(moving, strategy=strategy, cursor="seen", interval_start=10)
    assert counts(report) == (1, 0, 0)
    assert moving.dest.rows("raw.orders", "id, _dlt_id") == [(1, "row"), (2, None)]


def test_dlts_history_is_continued_and_not_overwritten(moving):
    moving.dest.run(
        f"CREATE TABLE raw.orders ({COLUMNS}, _dlt_valid_from timestamptz, "
        f"_dlt_valid_to timestamptz, {DLT_COLUMNS})",
        "INSERT INTO raw.orders VALUES (1, 'old', NULL, 5, '2024-01-01', '2025-01-01', 'a', "
        f"'b'), ({ROW}, '2025-01-01', NULL, 'c', 'd')",
    )
    assert "holds scd2 history" in moving.refuses(**NAMES)
    assert "--validity-columns _dlt_valid_from,_dlt_valid_to" in moving.refuses(
        **NAMES, strategy="scd2"
    )
    report = follow_the_manual(
        moving, strategy="scd2", validity_columns="_dlt_valid_from,_dlt_valid_to"
    )
    assert counts(report) == (1, 0, 0) and len(moving.dest.rows("raw.orders")) == 3
    assert moving.verify(**NAMES)["equal"]
