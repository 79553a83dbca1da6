"""Names are kept, columns are added and widened, and anything lossy is refused."""

from decimal import Decimal

import pytest

from command import counts

APPEND = {"strategy": "append", "cursor": "id"}


def changes(report):
    return [(change["change"], change["column"]) for change in report["schema_changes"]]


def test_names_are_kept(pair):
    names = ["MyColumn", "My column", "Größe", "名前", 'a"b', "select", "it's"]
    quoted = ['"' + name.replace('"', '""') + '"' for name in names]
    pair.source.run(f"CREATE TABLE t ({' INTEGER, '.join(quoted)} INTEGER)")
    pair.source.insert("t", range(len(names)))
    for _ in range(2):
        pair.load(strategy="merge", key="My column", cursor="it's")
    assert pair.dest.columns("t") == names and pair.dest.rows("t") == [tuple(range(len(names)))]


@pytest.mark.parametrize("naming", ["snake_case", "default"])
def test_snake_case_converts_names_for_keys_cursors_and_verify(light, naming):
    light.source.run(
        'CREATE TABLE t (OrderID INTEGER, "net-total" INTEGER, updatedAt INTEGER)',
        "INSERT INTO t VALUES (1, 2, 3)",
    )
    for key in ["OrderID", "order_id"]:
        light.load(strategy="delete+insert", key=key, cursor="updatedAt", schema_naming=naming)
    assert light.dest.columns("t") == ["order_id", "net_total", "updated_at"]
    assert light.verify(schema_naming=naming)["source_rows"] == 1


@pytest.mark.parametrize(
    ("source", "dest", "first", "second", "naming"),
    [
        ("sqlite", "postgres", "net-total", "net total", "snake_case"),
        ("postgres", "duckdb", "Qty", "qty", "direct"),
        ("postgres", "sqlite", "Qty", "qty", "direct"),
        ("duckdb", "postgres", "é" * 32 + "a", "é" * 32 + "b", "direct"),
    ],
)
def test_names_that_collide_are_refused_by_both_names(pipe, source, dest, first, second, naming):
    both = pipe(source, dest)
    both.source.run(f'CREATE TABLE t ("{first}" INTEGER, "{second}" INTEGER)')
    assert f'"{first}" and "{second}"' in both.refuses(schema_naming=naming)


def test_a_column_that_may_have_been_renamed_is_added_and_the_old_one_stays(from_sqlite):
    from_sqlite.source.run("CREATE TABLE t (id INTEGER, a TEXT)", "INSERT INTO t VALUES (1, 'x')")
    from_sqlite.load(**APPEND)
    from_sqlite.source.run("ALTER TABLE t RENAME a TO b", "INSERT INTO t VALUES (2, 'y')")
    assert '"b" added' in from_sqlite.refuses(**APPEND, schema_change="fail")
    assert changes(from_sqlite.load(**APPEND)) == [("added", "b"), ("vanished", "a")]
    assert from_sqlite.dest.rows("t") == [(1, "x", None), (2, None, "y")]


def test_a_vanished_column_that_is_required_is_refused(from_sqlite):
    from_sqlite.source.run("CREATE TABLE t (id INTEGER)")
    from_sqlite.dest.run("CREATE TABLE t (id BIGINT, must TEXT NOT NULL)")
    assert 'requires column "must"' in from_sqlite.refuses()


def test_a_generated_column_is_left_to_the_destination(from_sqlite):
    from_sqlite.source.run(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, twice INTEGER)", "INSERT INTO t VALUES (2, 0)"
    )
    from_sqlite.dest.run(
        "CREATE TABLE t (id BIGINT, twice BIGINT GENERATED ALWAYS AS (id * 2) VIRTUAL)"
    )
    assert "is generated" in from_sqlite.refuses()
    from_sqlite.load(strategy="merge", sql_exclude_columns="twice")
    assert from_sqlite.dest.rows("t") == [(2, 4)]


@pytest.mark.sampled
@pytest.mark.parametrize("strategy", ["append", "merge", "scd2"])
@pytest.mark.parametrize(
    ("before", "old", "after", "new"),
    [
        ("int", "4", "numeric", "4.75"),
        ("int", "4", "numeric(20,2)", "4.75"),
        ("numeric(6,2)", "1.23", "numeric(8,4)", "1.2345"),
        ("smallint", "4", "bigint", "9007199254740993"),
        ("real", "0.5", "float8", "0.1"),
    ],
)
def test_a_number_widens_without_loss(from_postgres, strategy, before, old, after, new):
    options = {"strategy": strategy, "cursor": None if strategy == "scd2" else "id"}
    from_postgres.source.run(
        f"CREATE TABLE t (id int PRIMARY KEY, v {before})", f"INSERT INTO t VALUES (1, {old})"
    )
    from_postgres.load(**options)
    from_postgres.source.run(
        f"ALTER TABLE t ALTER v TYPE {after}", f"INSERT INTO t VALUES (2, {new})"
    )
    assert counts(from_postgres.load(**options)) == (1, 0, 0)
    assert [Decimal(str(v)) for _, v in from_postgres.dest.rows("t", "id, v")] == [
        Decimal(old),
        Decimal(new),
    ]
    assert changes(from_postgres.load(**options)) == []
    from_postgres.verify()


def test_widening_a_key_keeps_indexes_defaults_views_and_the_mark(from_postgres):
    source, dest = from_postgres.source, from_postgres.dest
    source.run(
        "CREATE TABLE t (id int PRIMARY KEY, day date, v varchar(2))",
        "INSERT INTO t VALUES (1, '2025-03-01', 'a')",
    )
    dest.run(
        "CREATE TABLE t (id INTEGER NOT NULL, day DATE, v VARCHAR(2), mine "
        "TEXT DEFAULT 'a, (b', PRIMARY KEY (id, day))",
        "CREATE UNIQUE INDEX by_v ON t (v)",
        "CREATE VIEW shown AS SELECT mine FROM t",
    )
    from_postgres.load(**APPEND)
    source.run(
        "ALTER TABLE t ALTER day TYPE timestamp, ALTER v TYPE text, ADD extra int",
        "INSERT INTO t VALUES (2, '2025-03-01 10:00', 'longer', 1)",
    )
    assert ("widened", "day") in changes(from_postgres.load(**APPEND))
    assert dest.rows("t", "CAST(day AS TEXT)") == [
        ("2025-03-01 00:00:00",),
        ("2025-03-01 10:00:00",),
    ]
    assert dest.rows("shown") == [("a, (b",)] * 2 and from_postgres.mark() == 2
    with pytest.raises(Exception, match=r"(?i)unique|duplicate"):
        dest.run("INSERT INTO t (id, day, v) VALUES (3, '2025-03-01', 'a')")


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("before", "after"), [("int", "text"), ("bigint", "float8"), ("timestamp", "timestamptz")]
)
def test_a_change_that_would_lose_values_is_refused(from_postgres, before, after):
    from_postgres.source.run(f"CREATE TABLE t (v {before})")
    from_postgres.load()
    from_postgres.source.run(f"ALTER TABLE t ALTER v TYPE {after}", "INSERT INTO t VALUES (NULL)")
    assert "--full-refresh" in from_postgres.refuses()
    from_postgres.load(full_refresh=True)
    assert from_postgres.dest.rows("t") == [(None,)] and changes(from_postgres.load()) == []


def test_a_failed_load_takes_its_schema_changes_back(from_sqlite):
    from_sqlite.source.run(
        "CREATE TABLE t (id INTEGER, extra TEXT)", "INSERT INTO t VALUES (NULL, 'x')"
    )
    from_sqlite.dest.run("CREATE TABLE t (id INTEGER NOT NULL)")
    from_sqlite.fails()
    assert from_sqlite.dest.types("t").keys() == {"id"}


def test_a_column_that_a_postgres_view_uses_keeps_its_type(pipe):
    both = pipe("sqlite", "postgres")
    table = "CREATE TABLE t (id INTEGER, v VARCHAR(2))"
    both.source.run(table, "INSERT INTO t VALUES (1, 'éé')")
    both.dest.run(table, "CREATE VIEW shown AS SELECT * FROM t")
    assert changes(both.load()) == []
    both.source.run("UPDATE t SET v = 'a  '")
    assert "must widen to text, but the view shown uses it" in both.refuses()
    assert "the view shown uses it" in both.refuses(columns="id:bigint")
    assert "the view shown uses it" in both.refuses(select="id", full_refresh=True)
    assert both.dest.rows("shown") == [(1, "éé")]
