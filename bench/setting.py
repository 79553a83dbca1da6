"""What the sections of the benchmark share."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from databases import DUCKDB_COLUMNS, Postgres, duckdb, expect_equal
from peers import Peers
from timing import FLOODMARK, Job


@dataclass
class Setting:
    rows: int
    rounds: int
    folder: Path
    source: Postgres
    peers: Peers | None

    def ingest(self, destination: str, *flags: str) -> list[str]:
        source = ["--source-uri", self.source.uri, "--source-table", "orders"]
        return [FLOODMARK, "ingest", *source, "--dest-uri", destination, *flags]

    def copy_out(self) -> Job:
        command = self.source.psql("COPY orders TO STDOUT (FORMAT binary)")
        return Job("Binary COPY to /dev/null", [*command, "-o", "/dev/null"])

    def exported(self) -> Path:
        """The source as it is now, in a CSV file."""
        self.source.export(self.folder / "orders.csv")
        return self.folder / "orders.csv"

    def as_parquet(self) -> Path:
        """The same, in a Parquet file that DuckDB wrote."""
        parquet = self.folder / "orders.parquet"
        duckdb(
            self.folder / "scratch.duckdb",
            f"CREATE TEMP TABLE t ({DUCKDB_COLUMNS}); COPY t FROM '{self.exported()}' (HEADER); "
            f"COPY t TO '{parquet}'",
        )
        return parquet

    def peer_jobs(
        self,
        kind: str,
        target: str,
        prepare: Callable[[], object],
        ask: Callable[[str], str],
        source: str = "",
    ) -> list[Job]:
        """The peers choose other types, so only their keys are checked, by a query to `ask`."""
        if self.peers is None:
            return []
        keys = "SELECT count(*), sum(id) FROM "

        def check() -> None:
            expect_equal(ask(keys), self.source.sql(keys + "orders"))

        return self.peers.jobs(source or self.source.uri, kind, target, prepare, check)


def piped(first: list[str], second: list[str]) -> list[str]:
    return ["bash", "-o", "pipefail", "-c", f"{shlex.join(first)} | {shlex.join(second)}"]
