"""What discover finds, and a whole database through the file that it writes."""

import pytest
from psycopg import sql

from command import error_of, floodmark, report_of

ODD_NAMES = [
    *[
        "Orders",
        "orders",
        "orders_2",
        "select",
        "with space",
        "a.b",
        'quo"te',
        "it's",
        "st*r",
        "query:x",
    ],
    *[
        "日本語",
        "${HOME}",
        "# no",
        "null",
        "1e3",
        " padded ",
        "line\nbreak",
        "back\\slash",
        "a,b",
        "x" * 63,
        "X" * 63,
    ],
]
SHAPES = [
    "(id int PRIMARY KEY, v text, mood mood, moods mood[], updated_at timestamptz DEFAULT now())",
    "(id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, v email, price price, grid int[][])",
    "(id int, v text, doc json, span tstzrange)",
    "(id int PRIMARY KEY, v text, twice int GENERATED ALWAYS AS (id * 2) STORED, half numeric "
    "GENERATED ALWAYS AS (id / 2.0) VIRTUAL)",
    "(id int, v text, day date DEFAULT '2025-01-01', PRIMARY KEY (id, day)) PARTITION BY HASH (id)",
    '(id int PRIMARY KEY, v text, "V" text, "user" text, "a, b" text, "é ""q""" text, '
    '_floodmark_row int, "*" int)',
    "(id int, v text, ref uuid DEFAULT gen_random_uuid(), m mood DEFAULT 'ok', PRIMARY KEY (ref, "
    "m))",
    "(id int, v text, doc jsonb) PARTITION BY HASH (id)",
]
VALUES = {
    "mood": "'sad'",
    "moods": "'{ok,NULL}'",
    "price": "id * 1.25",
    "grid": "'{{1,2},{3,NULL}}'",
    "doc": """'{"b": 1.0, "a": [null]}'""",
    "span": "'[2025-01-01,)'",
    '"V"': "'upper'",
}


def discover(database, *flags, **popen):
    return floodmark("discover", "--source-uri", database.uri, *flags, **popen)


def fill(table, shape, first, last):
    extra = {name: value for name, value in VALUES.items() if f", {name} " in shape}
    values = {"id": "id", "v": "id || '@x'"} | extra
    return (
        f"INSERT INTO {table} ({', '.join(values)}) OVERRIDING SYSTEM VALUE "
        f"SELECT {', '.join(values.values())} FROM generate_series({first}, {last}) id"
    )


def make_database(source):
    """Gives each of its 200 tables with its shape."""
    names = [("public", name) for name in ODD_NAMES] + [("Sales Dept", "orders")]
    names += [("public", f"t{i}") for i in range(200 - len(names))]
    tables = {
        sql.Identifier(*name).as_string(): SHAPES[i % len(SHAPES)] for i, name in enumerate(names)
    }
    statements = [
        'CREATE SCHEMA "Sales Dept"',
        "CREATE TYPE mood AS ENUM ('sad', 'ok')",
        "CREATE DOMAIN email AS varchar(40) CHECK (VALUE LIKE '%@%')",
        "CREATE DOMAIN price AS numeric(12,2)",
        "CREATE VIEW a_view AS SELECT 1 AS one",
    ]
    for i, (table, shape) in enumerate(tables.items()):
        statements.append(f"CREATE TABLE {table} {shape}")
        for part in range(2 * ("PARTITION" in shape)):
            statements.append(
                f"CREATE TABLE p{i}_{part} PARTITION OF {table} FOR VALUES WITH (MODULUS 2, "
                f"REMAINDER {part})"
            )
        statements.append(fill(table, shape, 1, 5))
    source.run(*statements)
    return tables


@pytest.mark.long
@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_a_database_of_200_tables_is_copied_and_kept_equal_with_no_editing(pipe, engine, tmp_path):
    both = pipe("postgres", engine)
    tables = make_database(both.source)
    file = tmp_path / "shop.yaml"
    assert discover(both.source, "--yaml", file).returncode == 0

    def with_file(command):
        variables = {"SOURCE_URI": both.source.uri, "DESTINATION_URI": both.dest.uri}
        return report_of(floodmark(command, file, "--json", env=variables))["tables"]

    assert [table["rows_inserted"] for table in with_file("run")] == [5] * 200
    for table, shape in tables.items():
        change = f"DELETE FROM {table} WHERE id = 1; UPDATE {table} SET v = 'new@x' WHERE id = 2; "
        tables[table] = change + fill(table, shape, 6, 7)
    both.source.run(*tables.values())
    copies = [table["table"] for table in with_file("run")]
    assert [table["equal"] for table in with_file("verify")] == [True] * 200
    wanted = [(2, "new@x"), *((i, f"{i}@x") for i in range(3, 8))]
    with both.dest.session() as session:
        for copy in copies:
            schema, name = copy.split(".", 1)
            name = name if name.startswith('"') else f'"{name}"'
            assert (
                session.execute(f'SELECT id, v FROM "{schema}".{name} ORDER BY id').fetchall()
                == wanted
            )


@pytest.mark.parametrize("engine", ["postgres", "sqlite", "mysql", "duckdb"])
def test_sizes_keys_and_cursors_are_listed(database, engine):
    source = database(engine)
    source.run(
        "CREATE TABLE orders (id INTEGER PRIMARY KEY, created_at TIMESTAMP, updated_at "
        "TIMESTAMP, updated_by TEXT)",
        "CREATE INDEX by_update ON orders (updated_at)",
        "INSERT INTO orders (id) VALUES (1), (2), (3)",
        "CREATE TABLE notes (body TEXT)",
        "CREATE VIEW recent AS SELECT * FROM orders",
        {"postgres": "ANALYZE orders", "mysql": "ANALYZE TABLE orders"}.get(engine, "SELECT 1"),
    )
    notes, orders, recent = report_of(discover(source, "--json", "--source-table", "*"))["tables"]
    assert (orders["rows"], orders["key"], orders["strategy"]) == (3, ["id"], "cdc")
    assert (orders["bytes"] or 0) > 0 or engine in ("sqlite", "duckdb")
    indexed = [None] * 3 if engine == "duckdb" else [True, False, True]
    assert [tuple(cursor.values()) for cursor in orders["cursors"]] == list(
        zip(["updated_at", "created_at", "id"], indexed, strict=True)
    )
    assert (notes["cursors"], notes["strategy"], recent["is_view"]) == ([], "replace", True)
    listing = discover(source, "--source-table", "*").stdout
    assert "recent (view)" in listing and ("created_at (not indexed)" in listing) == (
        engine != "duckdb"
    )


def test_the_file_holds_no_password_and_no_table_that_cannot_be_read(pipe, tmp_path):
    both = pipe("postgres", "sqlite")
    both.source.run("CREATE TABLE a AS SELECT 1 AS n", "CREATE TABLE closed (n int)")
    uri = both.source.reader_uri("a")
    ends = ["--yaml", "--dest-uri", both.dest.uri, "--dest-table", "raw.*"]
    result = floodmark("discover", "--source-uri", uri, *ends)
    assert "source-uri: ${SOURCE_URI}" in result.stdout and ":reader@" not in result.stdout
    assert "closed is left out" in result.stderr
    file, password = tmp_path / "shop.yaml", {"PASSWORD": "reader"}
    again = ["discover", "--source-uri", uri.replace(":reader@", ":${PASSWORD}@"), *ends, file]
    assert floodmark(*again, env=password).returncode == 0
    assert floodmark("run", file, env=password).returncode == 0
    assert both.dest.rows("raw_a") == [(1,)]
    assert "may hold your edits" in error_of(floodmark(*again, env=password), 2)


def test_files_have_no_tables_to_list(tmp_path):
    assert "no list of tables" in error_of(
        floodmark("discover", "--source-uri", f"file://{tmp_path}"), 2
    )


@pytest.mark.parametrize("engine", ["duckdb", "parquet"])
def test_keys_and_destinations_that_cdc_cannot_take_need_no_editing(pipe, engine, tmp_path):
    both = pipe("postgres", engine)
    both.source.run(
        "CREATE TABLE parent (id int PRIMARY KEY)",
        "CREATE TABLE child () INHERITS (parent)",
        "CREATE TABLE spans (span interval PRIMARY KEY)",
        "INSERT INTO parent VALUES (1); INSERT INTO child VALUES (1); INSERT INTO spans VALUES "
        "('1 mon')",
    )
    ends = ["--source-uri", both.source.uri, "--dest-uri", both.dest.uri]
    assert floodmark("discover", *ends, "--yaml", tmp_path / "f.yaml").returncode == 0
    for command in ("run", "run", "verify"):
        tables = report_of(floodmark(command, tmp_path / "f.yaml", *ends, "--json"))["tables"]
    assert [table["destination_rows"] for table in tables] == [1, 1, 1]


def test_only_a_virtual_tables_own_storage_is_left_out(database):
    source = database("sqlite")
    source.run("CREATE VIRTUAL TABLE docs USING fts5(body)", 'CREATE TABLE "docs_tags"(id INTEGER)')
    tables = report_of(discover(source, "--json"))["tables"]
    assert [(table["table"], table["is_view"]) for table in tables] == [
        ("docs", True),
        ("docs_tags", False),
    ]


def test_only_columns_that_plausibly_grow_with_writes_are_suggested(database):
    source = database("duckdb")
    others = "birthdate, credit_date, exchange_date, password_changed_at, next_update, expires_at"
    source.run(
        f"CREATE TABLE customers ({' TIMESTAMP, '.join(others.split(', '))} TIMESTAMP, zip INT "
        "PRIMARY KEY)",
        "CREATE TABLE events (event_id INT PRIMARY KEY, ts TIMESTAMP, LastModifiedDate TIMESTAMP)",
        "CREATE TABLE orders (order_created_at TIMESTAMP, lastupdated DATE, due TIMESTAMP)",
    )
    tables = report_of(discover(source, "--json"))["tables"]
    assert [[cursor["column"] for cursor in table["cursors"]] for table in tables] == [
        [],
        ["LastModifiedDate", "event_id", "ts"],
        ["lastupdated", "order_created_at"],
    ]


@pytest.mark.parametrize("engine", ["mysql", "clickhouse", "mongodb"])
def test_a_uri_that_names_a_database_lists_no_others_tables(database, engine):
    shop, other = database(engine), database(engine)

    def listed(*flags):
        return [table["table"] for table in report_of(discover(shop, "--json", *flags))["tables"]]

    def add_table(where):
        where.run("CREATE TABLE t (id INT)") if engine == "mysql" else where.mirror([(1, "a", 1)])

    add_table(other)
    assert listed() == []
    add_table(shop)
    assert listed() == [f"{shop.name}.t"]
    assert listed("--source-table", f"{other.name}.*") == [f"{other.name}.t"]


def load_what_is_discovered(both, folder):
    """Twice, and gives the destination's row counts."""
    ends = ["--source-uri", both.source.uri, "--dest-uri", both.dest.uri]
    assert floodmark("discover", *ends, "--yaml", folder / "f.yaml").returncode == 0
    for command in ("run", "run", "verify"):
        tables = report_of(floodmark(command, folder / "f.yaml", *ends, "--json"))["tables"]
    return [table["destination_rows"] for table in tables]


@pytest.mark.sampled(count=4)
@pytest.mark.parametrize(
    "engine", ["sqlite", "duckdb", "postgres", "mysql", "mongodb", "delta", "iceberg", "parquet"]
)
def test_run_takes_sqlites_null_keys_and_odd_names(pipe, engine, tmp_path):
    both = pipe("sqlite", engine)
    names = [
        "a/b",
        "a.b",
        "a_b",
        "..",
        "st*r",
        "q?[x]",
        "k=v",
        "x.csv",
        "a#b",
        "ends ",
        "a$b",
        "😀",
    ]
    names += ["_floodmark", "_hidden", "_delta_log", "50%41"]
    both.source.run(
        "CREATE TABLE codes (code TEXT PRIMARY KEY, n INTEGER)",
        "INSERT INTO codes VALUES (NULL, 1), (NULL, 2), ('a', 3)",
        'CREATE TABLE columns ("" INTEGER, "ends " INTEGER, "a.b" INTEGER, "$x" INT, rowid INT)',
        "INSERT INTO columns VALUES (1, 2, 3, 4, 5), (1, 2, 3, 4, 5)",
        *(f'CREATE TABLE "{name}" AS SELECT 1 AS n' for name in names),
    )
    assert sorted(load_what_is_discovered(both, tmp_path)) == [1] * len(names) + [2, 3]


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_run_takes_names_that_would_collide_and_leaves_out_unreadable_types(pipe, engine, tmp_path):
    both = pipe("duckdb", engine)
    names = ["a.b_c", "a_b.c", "main.a_b_c", "main.sqlite_x", "sqlite.y", "pg_x.t"]
    both.source.run(
        *(f"CREATE SCHEMA {name}" for name in ("a", "a_b", "sqlite", "pg_x")),
        *(f"CREATE TABLE {name} AS SELECT 1 AS n" for name in names),
        "CREATE TABLE unreadable (u UNION(a INT, b TEXT))",
    )
    assert load_what_is_discovered(both, tmp_path) == [1] * len(names)
    assert "# Left out: main.unreadable" in (tmp_path / "f.yaml").read_text()


def test_a_collection_gets_cdc(pipe):
    source = pipe("mongodb", "postgres").source
    source.t.insert_one({"_id": 1})
    (table,) = report_of(discover(source, "--json", "--source-table", "*"))["tables"]
    assert (table["key"], table["strategy"]) == (["_id"], "cdc")
