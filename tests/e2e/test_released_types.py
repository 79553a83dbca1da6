"""Tables that release 0.1.0 made keep its types and forms until --full-refresh."""

import pytest

import dumps
import released
from command import counts, flags, floodmark, report_of
from released import FROM_TYPED, ingest, rows_of


@pytest.mark.parametrize("engine", released.TYPED_INTO)
def test_no_key_is_doubled_and_no_row_looks_changed(database, engine):
    source, dest = database("postgres"), database(engine)
    source.run(*released.TYPED)
    dumps.restore(
        dest, released.read("types_" + dumps.file_name(engine), released.places_of(source))
    )

    def load(table, **more):
        options = FROM_TYPED | released.TYPED_LOADS[table] | more
        return report_of(ingest(source, dest, table, **options))

    tables = list(released.typed_loads(engine))
    for table in tables * 2:
        report = load(table)
        assert (counts(report), report["schema_changes"]) == ((0, 0, 0), [])
    source.run("UPDATE typed SET tags = '{new}', id = 3 WHERE code = 'fr'")
    for table in tables:
        assert counts(load(table, scope="code = 'fr'")) == (0, 1, 0)
    assert rows_of(dest, "typed_cdc", "code, tags, home")[1] == ("fr   ", "{new}", None)
    ends = {"source_uri": source.uri, "dest_uri": dest.uri, "dest_table": "typed_cdc"}
    report_of(floodmark("verify", "--json", *flags(**ends, **FROM_TYPED)))

    load("typed_cdc", full_refresh=True)
    assert counts(load("typed_cdc")) == (0, 0, 0)
    assert rows_of(dest, "typed_cdc", "code") == [("en",), ("fr",)]
    if engine in ("duckdb", "delta"):
        assert rows_of(dest, "typed_cdc", "tags[1], home.zip, amount * 2")[0] == ("a", 1, 3)


@pytest.mark.parametrize("engine", released.OTHER_TYPED)
def test_other_sources_keep_their_forms_too(database, engine):
    source, dest = database(engine), database("sqlite")
    source.run(released.OTHER_TYPED[engine])
    dumps.restore(dest, released.read("types_of_others.sql", {}))
    for _ in range(2):
        report = report_of(
            ingest(source, dest, f"from_{engine}", **released.other_typed_load(source))
        )
        assert (report["rows_read"], counts(report)) == (1, (0, 0, 0))
