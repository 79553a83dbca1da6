"""Loads into Delta Lake and Iceberg."""

import shutil
import sys
from pathlib import Path

from changes import LATEST, MERGE, change, load_once
from databases import Postgres, expect_same_rows, output, servers
from file_loads import into_parquet, with_the_sources_types
from peers import HERE, Peer, script
from results import report
from setting import Setting
from timing import FLOODMARK, Job, run_in_turn

ADBC = ["adbc-driver-postgresql==1.13.0", "pyarrow==27.0.0"]
LAKE_PEERS = {
    "delta": Peer(
        "deltalake 1.7.0 and ADBC", ["deltalake==1.7.0", *ADBC], [], script("with_adbc.py"), None
    ),
    "iceberg": Peer(
        "pyiceberg 0.12.0 and ADBC",
        ["pyiceberg[sql-sqlite,pyiceberg-core]==0.12.0", *ADBC],
        [],
        script("with_adbc.py"),
        None,
    ),
}


def uri_of(kind: str, folder: Path) -> str:
    return f"delta://{folder}" if kind == "delta" else f"iceberg+sqlite:///{folder}/catalog.db"


def emptied(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()


def check_lake(setting: Setting, kind: str, folder: Path) -> None:
    parquet = setting.folder / "exported.parquet"
    output(sys.executable, str(HERE / "loaders/export_lake.py"), kind, str(folder), str(parquet))
    expect_same_rows(":memory:", with_the_sources_types(f"'{parquet}'"), setting.exported())


def our_job(setting: Setting, name: str, kind: str, *flags: str, options: str = "") -> Job:
    folder = setting.folder / f"lake{len(name)}{kind}"
    emptied(folder)
    command = setting.ingest(uri_of(kind, folder) + options, "--dest-table", "orders", *flags)
    return Job(name, command, lambda: emptied(folder), lambda: check_lake(setting, kind, folder))


def peer_jobs(setting: Setting) -> dict[Path, Job]:
    def job_of(kind: str, folder: Path) -> Job:
        assert setting.peers
        setting.peers.forget()
        job = setting.peers.job(LAKE_PEERS[kind], setting.source.uri, kind, str(folder))
        job.prepare, job.check = lambda: emptied(folder), lambda: check_lake(setting, kind, folder)
        return job

    folders = {kind: setting.folder / f"peer_{kind}" for kind in LAKE_PEERS if setting.peers}
    return {folder: job_of(kind, folder) for kind, folder in folders.items()}


def first_load(setting: Setting) -> None:
    jobs = [into_parquet(setting, "floodmark, to Parquet")]
    jobs += [
        our_job(setting, "floodmark, to Delta", "delta"),
        our_job(setting, "floodmark, to Iceberg", "iceberg"),
    ]
    jobs += peer_jobs(setting).values()
    run_in_turn(jobs, setting.rounds)
    report("PostgreSQL to a lake", jobs)


def merge(setting: Setting) -> None:
    peers = peer_jobs(setting)
    jobs = [
        our_job(setting, "floodmark, Iceberg", "iceberg", *MERGE),
        our_job(
            setting,
            "floodmark, Delta with deletion vectors",
            "delta",
            *MERGE,
            options="?deletion_vectors=true",
        ),
        our_job(setting, "floodmark, Delta", "delta", *MERGE),
        *peers.values(),
    ]
    for job in jobs:
        if not job.failure:
            job.prepare()
            load_once(job).prepare = lambda: None

    def change_source() -> None:
        for folder in peers:
            (folder / "mark").write_text(setting.source.sql(LATEST))
        change(setting.source, setting.rows // 100, setting.rows)

    run_in_turn(jobs, setting.rounds, change_source)
    report("Merge of 1% into a lake", jobs)


def commits_around(uri: str, number: int) -> Job:
    """Its 16 rounds are the commits around this one, with a checkpoint and a compaction."""
    source = Postgres(f"events{number}")
    source.sql("CREATE TABLE events (id serial PRIMARY KEY, note text DEFAULT md5(random()::text))")
    source.sql(f"INSERT INTO events SELECT FROM generate_series(1, {number - 8})")
    command = [FLOODMARK, "ingest", "--source-uri", source.uri, "--source-table", "events"]
    command += ["--dest-uri", uri, "--dest-table", "events"]
    command += ["--incremental-strategy", "merge", "--incremental-key", "id"]
    output(*command, "--step", "1")

    def check() -> None:
        output(FLOODMARK, "verify", *command[2:10])

    return Job(
        f"Around commit {number:,}",
        command,
        lambda: source.sql("INSERT INTO events DEFAULT VALUES"),
        check,
    )


def many_commits(setting: Setting) -> None:
    with servers("iceberg_rest") as [catalog]:
        for name in ("Delta", "Iceberg in SQLite", "Iceberg by REST"):
            jobs = []
            for number in (10, 1000):
                folder = setting.folder / f"commits{len(name)}_{number}"
                emptied(folder)
                uri = uri_of(name.split()[0].lower(), folder)
                if name.endswith("REST"):
                    uri = f"{catalog}/{str(folder).encode().hex()}"
                jobs.append(commits_around(uri, number))
            run_in_turn(jobs, 16)
            report(f"One new row into {name}", jobs, digits=3)
