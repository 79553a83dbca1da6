"""The benchmark's databases, made and read by psql and duckdb. Nothing here uses floodmark."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from timing import JobError

SERVER = os.environ["TEST_POSTGRES_URI"]
COLUMNS = (
    "id, customer_id, amount, score, paid, order_date, updated_at, ref, status, country, note, "
    "attrs"
)
DUCKDB_COLUMNS = (
    "id BIGINT, customer_id INTEGER, amount DECIMAL(12,2), score DOUBLE, paid BOOLEAN, "
    "order_date DATE, updated_at TIMESTAMPTZ, ref UUID, status VARCHAR, country VARCHAR, "
    "note VARCHAR, attrs JSON"
)
POSTGRES_COLUMNS = DUCKDB_COLUMNS.replace("DOUBLE", "FLOAT8").replace("JSON", "JSONB")
POSTGRES_COLUMNS = POSTGRES_COLUMNS.replace("VARCHAR", "TEXT")
DUCKDB = ["duckdb", "-no-init", "-bail", "-list", "-noheader"]


def output(*command: str) -> str:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise JobError(result.stderr)
    return result.stdout.strip()


def duckdb(path: Path | str, sql: str) -> str:
    return output(*DUCKDB, str(path), "SET autoinstall_known_extensions = false; " + sql)


def mysql(uri: str, *statements: str) -> list[str]:
    home = output(str(Path(__file__).parents[1] / "scripts/servers"))
    parts = urlsplit(uri)
    login = [f"--user={parts.username}", f"--password={parts.password}"]
    where = [f"--host={parts.hostname}", f"--port={parts.port}", "--database=shop"]
    return [
        f"{home}/bin/mysql",
        "--no-defaults",
        "-NB",
        *login,
        *where,
        "-e",
        "; ".join(statements),
    ]


def expect_equal(found: str, expected: str) -> None:
    if found != expected:
        raise JobError(f"the contents differ: {found} where the source has {expected}")


class Postgres:
    """A new, empty database."""

    def __init__(self, name: str, server: str = SERVER) -> None:
        self.uri = f"{server}/postgres"
        self.sql(
            f"DROP DATABASE IF EXISTS {name}",
            f"CREATE DATABASE {name}",
            f"ALTER DATABASE {name} SET timezone = 'UTC'",
            f"ALTER DATABASE {name} SET datestyle = 'ISO'",
        )
        self.uri = f"{server}/{name}"
        self.log_uri = self.uri.replace("://", "+cdc://")

    def psql(self, *statements: str) -> list[str]:
        flags = [part for statement in statements for part in ("-c", statement)]
        return ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", self.uri, *flags]

    def sql(self, *statements: str) -> str:
        return output(*self.psql(*statements))

    def make_orders(self, rows: int, name: str = "orders.sql") -> None:
        script = str(Path(__file__).with_name(name))
        output(*self.psql(), "-v", f"rows={rows}", "-f", script)

    def settle(self) -> None:
        """So that a job does not pay for the writes of the one before."""
        self.sql("CHECKPOINT")

    def drop(self, table: str) -> None:
        self.sql(f"DROP TABLE IF EXISTS {table}")
        self.settle()

    def digest(self, rows: str = "orders", columns: str = COLUMNS) -> str:
        """Of every value, whatever the order of the rows."""
        return self.sql(f"SELECT count(*), sum(hashtextextended(({columns})::text, 0)) FROM {rows}")

    def export(self, csv: Path) -> None:
        self.sql(f"\\copy orders TO '{csv}' (FORMAT csv, HEADER)")


@contextlib.contextmanager
def logged_database() -> Iterator[Postgres]:
    """In a server of its own, so that its log holds none of the destinations' writes."""
    script = Path(__file__).parents[1] / "scripts/with-postgres"
    with subprocess.Popen(
        [script, "sh", "-c", "echo $TEST_POSTGRES_URI; cat"],
        env=os.environ | {"POSTGRES_WAL_LEVEL": "logical"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        assert server.stdout is not None
        yield Postgres("shop", server.stdout.readline().strip())


@contextlib.contextmanager
def servers(*kind: str) -> Iterator[list[str]]:
    """Gives the URIs of other systems' servers. bench_servers.py has the kinds."""
    command = [sys.executable, str(Path(__file__).parents[1] / "tests/e2e/bench_servers.py"), *kind]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as started:
        assert started.stdout is not None
        yield started.stdout.readline().split()


def expect_same_rows(lake: Path | str, rows: str, csv: Path) -> None:
    """That DuckDB finds in `rows` exactly those that PostgreSQL exported."""
    digest = f"SELECT count(*), sum(hash(CAST(({COLUMNS}) AS VARCHAR))) FROM "
    exported = f"CREATE TEMP TABLE t ({DUCKDB_COLUMNS}); COPY t FROM '{csv}' (HEADER); {digest} t"
    expect_equal(duckdb(lake, digest + rows), duckdb(":memory:", exported))
