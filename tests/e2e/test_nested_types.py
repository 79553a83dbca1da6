"""Lists, structs and maps, through every destination, strategy and log."""

import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from command import Pipe, counts
from logs import LARGE
from model import STRATEGIES
from test_usable_types import text_columns

NESTED = "tags text[], home struct(city text, zips int[]), stock map(text, struct(n int))[]"
ROWS = {
    1: "['a', 'b c', NULL], {city: 'Oslo', zips: [1, 2]}, [MAP {'x': {n: 1}}]",
    2: "[], {city: NULL, zips: []}, []",
    3: """['"', '\\', 'NULL'], {city: '(,)', zips: [NULL]}, [MAP {}]""",
}
AS_JSON = [
    (1, ["a", "b c", None], {"city": "Oslo", "zips": [1, 2]}, [{"x": {"n": 1}}]),
    (2, [], {"city": None, "zips": []}, []),
    (3, ['"', "\\", "NULL"], {"city": "(,)", "zips": [None]}, [{}]),
]
TYPED = ["duckdb", "postgres", "delta", "iceberg", "parquet", "arrow", "clickhouse"]


def nested_pipe(pipe, dest):
    both = pipe("duckdb", dest)
    both.source.run(f"CREATE TABLE t (id int PRIMARY KEY, {NESTED})")
    both.source.run(*(f"INSERT INTO t VALUES ({key}, {row})" for key, row in ROWS.items()))
    return both


def as_json(dest, columns="id, tags, home, stock"):
    """Asks the destination itself for each value as JSON."""
    names = columns.split(", ")
    if dest.engine == "mongodb":
        return [tuple(each[name] for name in names) for each in dest.t.find().sort("id")]
    wrap = {"postgres": "to_json({})::text", "clickhouse": "toJSONString({})"}
    wrap |= dict.fromkeys(["sqlite", "mysql"], "CAST({} AS CHAR)")
    items = ", ".join(wrap.get(dest.engine, "to_json({})").format(name) for name in names)
    rows = dest.query(f"SELECT {items} FROM t ORDER BY id")
    return [tuple(cell and json.loads(cell) for cell in row) for row in rows]


@pytest.mark.parametrize("dest", [*TYPED, "sqlite", "mysql", "mongodb"])
def test_nested_values_arrive_as_the_destinations_own_or_as_json(pipe, database, dest):
    both = nested_pipe(pipe, dest)
    report = both.load()
    assert as_json(both.dest) == AS_JSON
    assert list(text_columns(report)) == ["tags", "home", "stock"] * (dest == "mysql")
    both.verify()
    back = Pipe(both.dest, database("duckdb"))
    back.load(
        **({"source_uri": both.dest.uri + "t", "source_table": None} if dest == "delta" else {})
    )
    if dest in TYPED:
        assert back.dest.types("t")["home"] == "STRUCT(city VARCHAR, zips INTEGER[])"
    both.source.run("UPDATE t SET home = {city: 'Oslo', zips: [2, 1]} WHERE id = 1")
    assert both.verify(3)["differing_columns"] == {"home": 1}


@pytest.mark.parametrize("dest", ["csv", "jsonl"])
def test_a_text_file_gets_json_and_not_the_engines_text(pipe, dest):
    both = nested_pipe(pipe, dest)
    both.load(select="id, tags")
    [part] = both.dest.parts()
    assert '["a","b c",null]' in Path(part).read_text().replace('""', '"')
    both.verify(select="id, tags")


@pytest.mark.sampled
@pytest.mark.parametrize("dest", ["duckdb", "postgres", "delta", "iceberg"])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_nested_values_go_through_every_strategy(pipe, dest, strategy):
    both = nested_pipe(pipe, dest)
    both.source.run("ALTER TABLE t ADD ts int DEFAULT 1")
    by_cursor = strategy not in ("replace", "cdc", "scd2")
    options = {"strategy": strategy, "cursor": "ts" if by_cursor else None}
    both.load(**options)
    both.load(**options)
    assert as_json(both.dest) == AS_JSON
    both.source.run("UPDATE t SET home = {city: 'Oslo', zips: [1, 3]}, ts = 1 + ts WHERE id = 1")
    both.load(**options)
    homes = [home["zips"] for key, home in as_json(both.dest, "id, home") if key == 1]
    assert sorted(homes) == [[1, 2]] * (strategy in ("append", "scd2")) + [[1, 3]]
    assert len(as_json(both.dest)) == 2 + len(homes)


@pytest.mark.parametrize(
    "dest", ["duckdb", "postgres", "delta", "iceberg", "parquet", "clickhouse"]
)
def test_a_struct_gets_new_fields_and_wider_ones(pipe, dest):
    both = pipe("duckdb", dest)
    both.source.run("CREATE TABLE t (id int, home struct(zip int), stops struct(day date)[])")
    both.source.run("INSERT INTO t VALUES (1, {zip: 1}, [{day: '2025-03-01'}])")
    options = {"strategy": "append" if dest == "parquet" else "merge", "cursor": "id", "key": "id"}
    both.load(**options)
    both.source.run(
        "ALTER TABLE t ALTER home TYPE struct(city text, zip bigint)",
        "ALTER TABLE t ALTER stops TYPE struct(day date, n int)[]",
        "INSERT INTO t VALUES (2, {city: 'Oslo', zip: 5000000000}, [{day: NULL, n: 2}])",
    )
    assert "--schema-change" in both.fails(2, schema_change="fail", **options)
    assert [each["change"] for each in both.load(**options)["schema_changes"]] == ["widened"] * 2
    assert as_json(both.dest, "home, stops") == [
        ({"zip": 1, "city": None}, [{"day": "2025-03-01", "n": None}]),
        ({"zip": 5000000000, "city": "Oslo"}, [{"day": None, "n": 2}]),
    ]
    assert both.load(**options)["schema_changes"] == []
    both.verify()


def test_a_parquet_list_stays_a_list_in_parquet(drop, tmp_path):
    rows = pyarrow.table(
        {
            "plain": [[1, None], None],
            "fixed": pyarrow.array([[0.5, 1], [2, 3]], pyarrow.list_(pyarrow.float32(), 2)),
            "large": pyarrow.array(
                [None, [["a"]]], pyarrow.large_list(pyarrow.list_(pyarrow.utf8()))
            ),
            "pairs": pyarrow.array(
                [[(1, "a")], None], pyarrow.map_(pyarrow.int32(), pyarrow.utf8())
            ),
        }
    )
    pyarrow.parquet.write_table(rows, drop.folder / "a.parquet")
    drop.at("a.parquet").load(dest_uri=f"file://{tmp_path}/b.parquet", dest_table=None)
    assert pyarrow.parquet.read_table(tmp_path / "b.parquet").to_pylist() == rows.to_pylist()
    assert drop.table(where="fixed[1] > 1")["large"] == ("VARCHAR[][]", ["[[a]]"])


@pytest.mark.parametrize("source", ["postgres", "adbc", "odbc"])
def test_postgresqls_arrays_and_composites_are_lists_and_structs(pipe, source):
    both = pipe(source, "duckdb")
    both.source.run(
        "CREATE TYPE host AS (address inet, seen date[], key bytea)",
        "CREATE TABLE t (tags text[], grid int[], host host, codes char(4)[])",
        """INSERT INTO t VALUES ('{a,"b c",NULL,"NULL"}', '{{1,2},{3,NULL}}', """
        """ROW('10.0.0.1', '{2025-03-01}', '\\x00'), '{ab}'), ('{}', '{}', NULL, NULL)""",
    )
    for _ in range(2):
        both.load()
        assert both.dest.query(
            "SELECT tags, grid, host::text, codes FROM t ORDER BY tags DESC"
        ) == [
            (
                ["a", "b c", None, "NULL"],
                [[1, 2], [3, None]],
                "{'address': 10.0.0.1, 'seen': [2025-03-01], 'key': \\x00}",
                ["ab"],
            ),
            ([], [], None, None),
        ]
    both.verify()


@pytest.mark.parametrize("dest", ["duckdb", "sqlite"])
@pytest.mark.parametrize(
    ("odd", "cause"), [("[0:1]={1,2}", "begin at 1"), ("{{1},{2}}", "dimensions")]
)
def test_an_array_that_a_list_cannot_hold_stops_the_run(pipe, dest, odd, cause):
    both = pipe("postgres", dest)
    both.source.run("CREATE TABLE t (id int PRIMARY KEY, v int[])")
    both.source.insert("t", (1, "{1}"), (2, odd))
    line = both.fails()
    assert cause in line and "--columns" in line and "the row with id=" in line
    both.load(columns="v:text")
    assert both.dest.rows("t") == [(1, "{1}"), (2, odd)]


def test_postgresql_keeps_any_array_of_its_own(pipe):
    both = pipe("postgres", "postgres")
    both.source.run(
        "CREATE TABLE t (v int[])", "INSERT INTO t VALUES ('[0:1]={1,2}'), ('{{1},{2}}')"
    )
    both.load()
    assert both.dest.rows("t", "v::text") == both.source.rows("t", "v::text")


def test_a_null_list_is_not_made_an_empty_one_in_clickhouse(pipe):
    both = pipe("postgres", "clickhouse")
    both.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, v int[])", "INSERT INTO t VALUES (1, '{}')"
    )
    both.load(strategy="cdc")
    assert both.dest.types("t")["v"] == "Array(Nullable(Int32))"
    both.source.insert("t", (2, None))
    assert "--full-refresh" in both.fails(strategy="cdc")
    assert list(text_columns(both.load(strategy="cdc", full_refresh=True))) == ["v"]
    assert both.dest.rows("t") == [(1, "[]"), (2, None)]


@pytest.mark.parametrize("dest", ["duckdb", "postgres"])
def test_a_list_can_be_the_key(pipe, dest):
    both = pipe("postgres", dest)
    both.source.run("CREATE TABLE t (k numeric[] PRIMARY KEY, v int)")
    both.source.insert("t", ("{1.5}", 1), ("{1.25,NULL}", 2))
    both.load(strategy="cdc")
    both.source.run("UPDATE t SET v = 3 WHERE v = 1", "DELETE FROM t WHERE v = 2")
    assert counts(both.load(strategy="cdc")) == (0, 1, 1)


def test_a_files_text_still_loads_into_an_existing_array(drop, database):
    drop.dest = database("postgres")
    drop.dest.run("CREATE TABLE t (id int, tags text[])")
    drop.put("a.csv", 'id,tags\n1,"{a,b}"\n').load()
    drop.put("b.jsonl", '{"id": 2, "tags": ["c"]}\n').load(strategy="append")
    assert drop.dest.rows("t") == [(1, ["a", "b"]), (2, ["c"])]


@pytest.mark.parametrize("dest", ["duckdb", "postgres", "delta", "iceberg", "clickhouse"])
def test_nested_values_enums_and_decimals_follow_the_log(capture, dest):
    pipe = capture(dest)
    pipe.source.run(
        "CREATE TYPE size AS ENUM ('S', 'L')",
        "CREATE TYPE place AS (city text)",
        "CREATE TABLE t (id int PRIMARY KEY, tags text[], home place, size size, "
        "amount numeric, hosts inet[])",
        f"INSERT INTO t VALUES (1, ARRAY[{LARGE.format('')}], '(Oslo)', 'L', 1.5, '{{}}')",
        "INSERT INTO t VALUES (2, '{}', '(Rome)', 'S', 2, '{}')",
    )

    def follows(repairs=0):
        report = pipe.load()
        assert (report["method"], report["repairs"]) == ("log", repairs), report["stderr"]
        shown = "id, tags, home, size, hosts"
        assert as_json(pipe.dest, shown) == as_json(pipe.source, shown)
        pipe.verify(source_uri=pipe.source.uri)

    follows()
    pipe.source.run(
        "UPDATE t SET amount = 0.125, hosts = '{10.0.0.1}' WHERE id = 1",
        "DELETE FROM t WHERE id = 2",
        "INSERT INTO t VALUES (3, '{a,NULL}', '(\"a b\")', 'S', 3, '{}')",
    )
    follows()
    pipe.source.run(
        "UPDATE t SET home = '(Bern)' WHERE id = 3",
        "ALTER TYPE size ADD VALUE 'M' BEFORE 'L'",
        "ALTER TYPE place ADD ATTRIBUTE zip int",
        "INSERT INTO t VALUES (4, '{}', '(Lyon,69)', 'M', 4, '{}')",
    )
    follows(repairs=1)


@pytest.mark.parametrize(
    ("dest", "declared", "exact", "inexact"),
    [
        ("duckdb", "int[]", "[1, NULL]", "[1.5]"),
        ("duckdb", "struct(a int)", '{""a"": 1}', '{""a"": 1.5}'),
        ("postgres", "numeric(5,2)[]", "{1.55,NULL}", "{1.555}"),
    ],
)
def test_a_files_text_is_not_rounded_into_a_list(drop, database, dest, declared, exact, inexact):
    drop.dest = database(dest)
    drop.dest.run(f"CREATE TABLE t (id int, v {declared})")
    drop.put("a.csv", f'id,v\n1,"{exact}"\n')
    drop.load(strategy="append")
    drop.put("b.csv", f'id,v\n2,"{inexact}"\n')
    assert 'column "v"' in drop.fails(strategy="append")
    assert drop.dest.rows("t", "id") == [(1,)]


def test_a_composite_key_may_have_only_null_fields(pipe):
    both = pipe("postgres", "postgres")
    both.source.run("CREATE TYPE p AS (a int, b int)", "CREATE TABLE t (id p PRIMARY KEY, v int)")
    both.source.run("INSERT INTO t VALUES ((NULL, NULL), 1), ((1, NULL), 1)")
    both.load(strategy="merge")
    both.source.run("UPDATE t SET v = 2")
    assert counts(both.load(strategy="merge")) == (0, 2, 0)


def test_an_empty_table_does_not_fix_an_arrays_dimensions(pipe):
    both = pipe("postgres", "duckdb")
    both.source.run("CREATE TABLE t (id int PRIMARY KEY, v int[][])")
    both.load(strategy="merge")
    both.source.run("INSERT INTO t VALUES (1, '{{1},{2}}')")
    both.load(strategy="merge")
    assert both.dest.rows("t") == [(1, [[1], [2]])]


@pytest.mark.parametrize("dest", ["sqlite", "mongodb"])
def test_verify_agrees_on_null_lists_and_padded_elements(pipe, dest):
    both = pipe("postgres", dest)
    both.source.run("CREATE TABLE t (id int PRIMARY KEY, v char(3)[])")
    both.source.run("INSERT INTO t VALUES (1, '{a}'), (2, NULL)")
    both.load()
    both.verify()


def test_a_file_of_empty_lists_takes_the_type_of_the_others(drop):
    for name, values in {"a": [], "b": [1.5]}.items():
        pyarrow.parquet.write_table(pyarrow.table({"v": [values]}), drop.folder / f"{name}.parquet")
    drop.at("*.parquet")
    drop.load()
    assert drop.dest.rows("t", "v") == [([],), ([1.5],)]


def test_a_files_text_goes_into_a_composite_with_an_integer(drop, database):
    drop.dest = database("postgres")
    drop.dest.run("CREATE TYPE place AS (city text, zip int)", "CREATE TABLE t (id int, v place)")
    drop.put("a.csv", 'id,v\n1,"(Oslo,1)"\n')
    drop.load(strategy="append")
    drop.put("b.csv", 'id,v\n2,"(Rome,1.5)"\n')
    assert "1.5" in drop.fails(strategy="append")
    assert drop.dest.query("SELECT (v).city, (v).zip FROM t") == [("Oslo", 1)]
