"""Geometries are standard WKB with their SRID, and vectors are lists of floats."""

import contextlib
import struct
import subprocess
from pathlib import Path

import duckdb
import pyarrow.parquet
import pytest

import logs
from command import Pipe, counts
from test_usable_types import text_columns

pytestmark = pytest.mark.xdist_group("mysql")

WKB = struct.pack("<BIdd", 1, 1, 10.75, 59.9)
EWKB = struct.pack("<BIIdd", 1, 0x20000001, 4326, 10.75, 59.9)


@pytest.fixture(scope="module")
def extended_server():
    script = Path(__file__).parents[2] / "scripts/environment"
    home = subprocess.check_output([script, "extensions"], text=True).strip()
    with logs.cluster(programs=f"{home}/bin") as running:
        running.administer(
            "CREATE EXTENSION postgis", "CREATE EXTENSION vector", database="template1"
        )
        yield running


@pytest.fixture
def postgis(extended_server):
    """Makes databases that have PostGIS and pgvector."""
    with contextlib.ExitStack() as made:
        yield lambda: made.enter_context(contextlib.closing(logs.Logged(extended_server)))


def mysql_point(database, srid=4326):
    source = database("mysql")
    source.run(
        "CREATE TABLE t (id int PRIMARY KEY, g geometry)",
        f"INSERT INTO t VALUES (1, ST_SRID(Point(10.75, 59.9), {srid})), (2, NULL)",
    )
    return source


def test_a_mysql_geometry_is_a_geometry_in_postgis_and_back(database, postgis):
    there = Pipe(mysql_point(database), postgis())
    there.load()
    assert there.dest.rows("t WHERE id = 1", "ST_AsEWKT(g)") == [("SRID=4326;POINT(10.75 59.9)",)]
    there.verify()
    back = Pipe(there.dest, database("mysql"))
    back.load(strategy="cdc")
    asked = "ST_SRID(g), ST_Longitude(g), ST_Latitude(g)"
    assert back.dest.rows("t WHERE id = 1", asked) == [(4326, 10.75, 59.9)]
    assert counts(back.load(strategy="cdc")) == (0, 0, 0)
    back.verify()


@pytest.mark.parametrize("dest", ["postgres", "sqlite", "duckdb", "delta", "iceberg"])
def test_with_no_type_for_it_a_geometry_is_wkb_with_its_srid(database, dest):
    both = Pipe(mysql_point(database), database(dest))
    both.load()
    assert both.dest.rows("t") == [(1, EWKB), (2, None)]
    both.verify()


def test_a_geometry_with_no_srid_is_duckdbs_geometry(database):
    both = Pipe(mysql_point(database, 0), database("duckdb"))
    both.load(strategy="scd2")
    assert both.dest.rows("t WHERE id = 1", "ST_AsText(g)") == [("POINT (10.75 59.9)",)]
    assert counts(both.load(strategy="scd2")) == (0, 0, 0)
    both.verify()
    both.source.run("INSERT INTO t VALUES (3, ST_SRID(Point(1, 2), 4326))")
    assert "its SRID is 4326" in both.fails(strategy="scd2")


@pytest.mark.parametrize(("srid", "crs"), [(4326, "crs=)"), (3857, "crs=EPSG:3857")])
def test_parquet_has_the_geometry_and_its_system(database, postgis, tmp_path, srid, crs):
    path = tmp_path / "t.parquet"
    source = mysql_point(database, srid)
    Pipe(source, source).load(dest_uri=f"file://{path}", dest_table=None)
    assert crs in str(pyarrow.parquet.ParquetFile(path).schema.column(1).logical_type)
    assert pyarrow.parquet.read_table(path)["g"].to_pylist() == [WKB, None]
    for where in (None, "id > 0"):
        back = Pipe(source, postgis())
        back.load(source_uri=f"file://{path}", source_table=None, where=where)
        assert back.dest.rows("t WHERE id = 1", "ST_AsEWKT(g)") == [
            (f"SRID={srid};POINT(10.75 59.9)",)
        ]


def test_geoparquet_is_read_as_geometry(drop, postgis):
    duckdb.execute(f"COPY (SELECT 'POINT(1 2)'::geometry AS g) TO '{drop.folder}/a.parquet'")
    drop.dest = postgis()
    drop.at("a.parquet").load()
    assert drop.dest.rows("t", "ST_AsText(g)") == [("POINT(1 2)",)]


SHAPES = [
    "SRID=3857;LINESTRING Z (0 0 1,1 1 2)",
    "GEOMETRYCOLLECTION M (POINT M (1 2 3))",
    "POINT EMPTY",
]


def test_postgis_and_pgvector_keep_their_types_and_follow_the_log(postgis):
    pipe = logs.Capture(postgis(), postgis())
    pipe.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, g geometry, p geography(Point), "
        "v vector(2), h halfvec(2))"
    )
    rows = [(i, shape, "POINT(1 2)", "[0.1,2]", "[0.5,1]") for i, shape in enumerate(SHAPES)]
    pipe.source.insert("t", rows[0])
    pipe.follows()
    pipe.source.insert("t", *rows[1:])
    pipe.follows()
    assert pipe.dest.types("t") == pipe.source.types("t")
    pipe.verify(source_uri=pipe.source.uri)


@pytest.mark.parametrize("source", ["pgvector", "mysql"])
def test_a_vector_is_a_list_of_floats(database, postgis, source):
    both = Pipe(postgis() if source == "pgvector" else database(source), database("duckdb"))
    value = "'[0.5,-2]'" if source == "pgvector" else "STRING_TO_VECTOR('[0.5,-2]')"
    both.source.run("CREATE TABLE t (v vector(2))", f"INSERT INTO t VALUES ({value})")
    assert text_columns(both.load()) == {}
    assert both.dest.types("t") == {"v": "FLOAT[]"}
    assert both.dest.value("SELECT list_dot_product(v, [2, 1]) FROM t") == -1
    both.verify()
    back = Pipe(both.dest, postgis())
    back.dest.run("CREATE TABLE t (v vector(2))")
    back.load(strategy="append")
    assert back.dest.rows("t") == [("[0.5,-2]",)]


def test_verify_reads_a_geometry_back_from_clickhouse(pipe):
    both = pipe("mysql", "clickhouse")
    both.source.run("CREATE TABLE t AS SELECT 1 AS id, Point(1, 2) AS place")
    both.load()
    both.verify()
