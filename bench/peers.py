"""Installs other loaders from their package registries, and makes jobs of them."""

import hashlib
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from timing import Job

HERE = Path(__file__).parent
DUCKDB = "duckdb==1.5.1"
JDBC_DRIVER = "org.postgresql:postgresql:42.7.11"
NOT_RUN = "ingestr 1.x is not run: its package holds no program, and fetches one from elsewhere."


@dataclass
class Peer:
    name: str
    packages: list[str]
    destinations: list[str]
    # From its environment's folder, the source's URI, and the destination's kind and URI or path.
    command: Callable[[Path, str, str, str], list[str]]
    rounds: int | None = 1
    jars: tuple[str, ...] = ()
    sources: tuple[str, ...] = ("postgresql",)


def fetch_jars(artifacts: tuple[str, ...], folder: Path) -> None:
    """With all that they depend on."""
    form = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>"
    wanted = "".join(
        f"<dependency>{form.format(*each.split(':'))}</dependency>" for each in artifacts
    )
    folder.mkdir(exist_ok=True)
    (folder / "pom.xml").write_text(
        f"<project><modelVersion>4.0.0</modelVersion>{form.format('bench', 'peer', 1)}"
        f"<dependencies>{wanted}</dependencies></project>"
    )
    copy = ["dependency:copy-dependencies", f"-DoutputDirectory={folder}"]
    subprocess.run(["mvn", "--quiet", *copy], cwd=folder, check=True, stdout=sys.stderr)


def script(name: str) -> Callable[[Path, str, str, str], list[str]]:
    return lambda home, *ends: [str(home / "bin/python"), str(HERE / "loaders" / name), *ends]


def table_in(source: str) -> str:
    return "public.orders" if source.startswith("postgresql") else "shop.orders"


def omniload(home: Path, source: str, kind: str, target: str) -> list[str]:
    uri = {"postgres": "", "duckdb": "duckdb:///", "parquet": "file://"}[kind] + target
    ends = ["--source-uri", source, "--source-table", table_in(source), "--dest-uri", uri]
    # Or it takes MySQL's double for a decimal, and fails.
    ends += ["--columns", "score:double"] * source.startswith("mysql")
    return [str(home / "bin/omniload"), "ingest", *ends, "--dest-table", "peer.orders"]


def sling(home: Path, source: str, kind: str, target: str) -> list[str]:
    program = next(home.glob("lib/*/site-packages/sling_linux_amd64/bin/sling-linux-amd64"))
    program.chmod(0o755)
    is_postgres = source.startswith("postgresql")
    command = [str(program), "run", "--src-conn", source + "?sslmode=disable" * is_postgres]
    command += [] if is_postgres else ["--src-options", '{"flatten": 1}']
    command += ["--src-stream", table_in(source), "--mode", "full-refresh"]
    return [*command, "--tgt-conn", target + "?sslmode=disable", "--tgt-object", "peer.orders"]


def debezium(home: Path, source: str, _kind: str, tables: str) -> list[str]:
    tools, classes = home.parents[1] / "bin", f"{home}/jars/*:{home}"
    program = HERE / "loaders/WithDebezium.java"
    subprocess.run([tools / "javac", "-cp", classes, "-d", home, program], check=True)
    return [str(tools / "java"), "-cp", classes, "WithDebezium", source, tables]


DEBEZIUM = Peer(
    "Debezium 3.7.1's embedded engine, to nowhere",
    [],
    [],
    debezium,
    rounds=None,
    jars=tuple(
        f"io.debezium:debezium-{part}:3.7.1.Final"
        for part in ("embedded", "connector-postgres", "connector-mysql")
    ),
)
OMNILOAD = Peer(
    "omniload 0.21.1",
    ["omniload==0.21.1", DUCKDB],
    ["postgres", "duckdb"],
    omniload,
    sources=("postgresql", "mysql", "mongodb"),
)
RELADIFF = Peer(
    "reladiff 0.6.0",
    ["reladiff==0.6.0", "psycopg2-binary==2.9.10"],
    [],
    lambda home, source, _kind, target: [
        *[str(home / "bin/reladiff"), source, "orders", target, "orders"],
        *["--key-columns", "id", "--columns", "%", "--threads", "2"],
    ],
)
PEERS = [
    Peer(
        "DuckDB 1.5.1's postgres extension",
        [DUCKDB, "duckdb-extension-postgres-scanner==1.5.1"],
        ["postgres", "duckdb", "parquet"],
        script("with_duckdb.py"),
        rounds=None,
    ),
    Peer(
        "DuckDB 1.5.1's mysql extension",
        [DUCKDB, "duckdb-extension-mysql-scanner==1.5.1"],
        ["duckdb"],
        script("with_duckdb.py"),
        rounds=None,
        sources=("mysql",),
    ),
    # It writes DuckDB and Parquet through a program that it would download.
    Peer(
        "sling 1.4.11",
        ["sling-linux-amd64==1.4.11"],
        ["postgres"],
        sling,
        sources=("postgresql", "mongodb"),
    ),
    Peer(
        "dlt 1.31.0, connectorx",
        [
            "dlt[postgres,duckdb,parquet,sql-database]==1.31.0",
            "connectorx==0.4.6",
            "numpy",
            "pymysql[rsa]",
            DUCKDB,
        ],
        ["postgres", "duckdb", "parquet"],
        script("with_dlt.py"),
        sources=("postgresql", "mysql"),
    ),
    Peer(
        "onETL 0.17.0, Spark 4.0",
        ["onetl==0.17.0", "pyspark==4.0.1"],
        ["postgres", "parquet"],
        script("with_onetl.py"),
        jars=(JDBC_DRIVER,),
    ),
    OMNILOAD,
]


class Peers:
    def __init__(self, scratch: Path) -> None:
        self.tools = Path(
            subprocess.check_output(
                [HERE.parent / "scripts/environment", "bench"], text=True
            ).strip()
        )
        self.scratch = scratch / "peers"
        # sling's update check has no switch, so web requests get a proxy that takes no connection.
        self.dead_end = socket.socket()
        self.dead_end.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{self.dead_end.getsockname()[1]}"
        self.environment = {
            "HOME": str(self.scratch),
            "DLT_DATA_DIR": str(self.scratch),
            "HTTP_PROXY": proxy,
            "HTTPS_PROXY": proxy,
            "SLING_DISABLE_TELEMETRY": "true",
            "RUNTIME__DLTHUB_TELEMETRY": "false",
            "DISABLE_TELEMETRY": "true",
            "JAVA_HOME": str(self.tools / "lib/jvm"),
            "SPARK_LOCAL_IP": "127.0.0.1",
        }

    def install(self, peer: Peer) -> Path:
        home = (
            self.tools
            / "peers"
            / hashlib.sha256(str([peer.packages, peer.jars]).encode()).hexdigest()[:12]
        )
        if not (home / ".complete").exists():
            print(f"Installing {peer.name}", file=sys.stderr)
            uv = [str(self.tools / "bin/uv"), "--quiet", "--no-cache"]
            python = self.tools / "bin/python"
            subprocess.run([*uv, "venv", "--clear", "--python", python, home], check=True)
            install = ["pip", "install", "--compile-bytecode", "--python", f"{home}/bin/python"]
            if peer.packages:
                subprocess.run([*uv, *install, *peer.packages], check=True)
            if peer.jars:
                fetch_jars(peer.jars, home / "jars")
            (home / ".complete").touch()
        return home

    def forget(self) -> None:
        """Clears what the peers keep between runs."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir()

    def job(self, peer: Peer, source: str, kind: str, target: str) -> Job:
        job = Job(peer.name, [], environment=self.environment, rounds=peer.rounds, is_peer=True)
        try:
            command = peer.command(self.install(peer), source, kind, target)
            job.command = ["env", f"--chdir={self.scratch}", *command]
        except (subprocess.CalledProcessError, FileNotFoundError) as error:
            job.failure = f"it did not install ({error})"
        return job

    def jobs(
        self,
        source: str,
        kind: str,
        target: str,
        prepare: Callable[[], object],
        check: Callable[[], object],
    ) -> list[Job]:
        """Each loads `orders` into `peer.orders`, or into a folder."""

        def start_afresh() -> None:
            self.forget()
            prepare()

        jobs = [
            self.job(peer, source, kind, target)
            for peer in PEERS
            if kind in peer.destinations and source.split(":")[0] in peer.sources
        ]
        for job in jobs:
            job.prepare, job.check = start_afresh, check
        return jobs
