"""These tests run against the installed packages, through scripts/with-packages."""

import os
import subprocess
import uuid
from pathlib import Path

import psycopg
import pytest
import spark_cluster

SERVER = os.environ["TEST_POSTGRES_URI"]


class Postgres:
    def __init__(self):
        name = "t" + uuid.uuid4().hex
        self.uri = f"{SERVER}/postgres"
        self.sql(f"CREATE DATABASE {name}")
        self.uri = f"{SERVER}/{name}"
        self.log_uri = self.uri.replace("://", "+cdc://")

    def connect(self):
        return psycopg.connect(self.uri, autocommit=True, options="-c datestyle=ISO")

    def sql(self, statement):
        with self.connect() as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def add_orders(self, first, last):
        self.sql(
            "INSERT INTO orders SELECT i, 'é' || i, i * 1.25, "
            "timestamptz '2025-01-01 00:00+00' + i * interval '1.000001 s' "
            f"FROM generate_series({first}, {last}) i"
        )

    def rows(self, table="orders"):
        return self.sql(f"SELECT id, note, amount, updated_at FROM {table} ORDER BY id")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shop():
    """Its table `orders` has the ids 1 to 100."""
    database = Postgres()
    database.sql(
        "CREATE TABLE orders (id bigint PRIMARY KEY, note text, amount numeric(12,2), "
        "updated_at timestamptz)"
    )
    database.add_orders(1, 100)
    return database


@pytest.fixture
def warehouse():
    return Postgres()


@pytest.fixture(scope="session")
def jars():
    script = Path(__file__).parents[2] / "scripts/servers"
    return Path(subprocess.check_output([script], text=True).strip(), "more")


@pytest.fixture(scope="session")
def spark(tmp_path_factory, jars):
    quick = "-XX:TieredStopAtLevel=1"
    settings = {"spark.executor.extraJavaOptions": quick, "spark.driver.extraJavaOptions": quick}
    settings |= {
        f"spark.{part}.extraClassPath": f"{jars}/spark/*" for part in ("driver", "executor")
    }
    settings |= {
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,"
        "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.sql.shuffle.partitions": "2",
        "spark.speculation": "true",
        "spark.speculation.quantile": "0.5",
        "spark.speculation.minTaskRuntime": "12s",
        "spark.speculation.efficiency.enabled": "false",
    }
    with spark_cluster.session(tmp_path_factory.mktemp("spark"), settings) as session:
        yield session
