"""A database with its indexes and foreign keys, from MariaDB to PostgreSQL. The source is not
MySQL, since pgloader 3.6 cannot log in to its current versions."""

import subprocess
from pathlib import Path

from databases import Postgres, expect_equal, servers
from results import report
from setting import Setting
from timing import FLOODMARK, Job, run_in_turn

PGLOADER = "pgloader 3.6.9"
COUNTS = """SELECT (SELECT count(*) FROM rental), (SELECT sum(amount) FROM payment),
    (SELECT count(*) FROM pg_index WHERE indrelid IN ('rental'::regclass, 'payment'::regclass)),
    (SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND convalidated)"""


def install_pgloader(home: Path) -> Path:
    """Unpacks Debian's packages, which needs no root."""
    if not (home / "usr/bin/pgloader").exists():
        home.mkdir(parents=True, exist_ok=True)
        subprocess.run(
            ["apt-get", "-qq", "download", "pgloader", "libsybdb5"], cwd=home, check=True
        )
        for package in home.glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, home], check=True)
    return home / "usr"


def to_postgres(setting: Setting) -> None:
    # The tables hold 2.33 rows for each rental.
    rentals = round(setting.rows / 2.33)
    cents = sum(number % 1000 for number in range(1, rentals + 1))
    expected = f"{rentals}|{cents // 100}.{cents % 100:02}|10|23"
    with servers("rentals", str(rentals)) as [source]:
        copy = Postgres("moved")

        def prepare() -> None:
            Postgres("moved").settle()

        def check() -> None:
            expect_equal(copy.sql(COUNTS), expected)

        ends = ["--source-uri", source, "--source-table", "*", "--dest-uri", copy.uri]
        command = [FLOODMARK, "ingest", *ends, "--dest-table", "*", "--copy-schema"]
        jobs = [Job("floodmark", command, prepare, check)]
        if setting.peers:
            home = install_pgloader(setting.peers.tools / "peers/pgloader")
            command = [str(home / "bin/pgloader"), f"--root-dir={setting.folder}/pgloader"]
            command += [source.replace("mariadb:", "mysql:"), copy.uri]
            libraries = {"LD_LIBRARY_PATH": str(home / "lib/x86_64-linux-gnu")}
            environment = setting.peers.environment | libraries
            jobs.append(Job(PGLOADER, command, prepare, check, environment, is_peer=True))
        run_in_turn(jobs, setting.rounds)
        report(f"16 tables with their keys, MariaDB to PostgreSQL, {setting.rows:,} rows", jobs)
