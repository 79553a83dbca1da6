"""Comparing a table with a copy that is equal to it."""

import shlex

from changes import load_once
from databases import Postgres
from full_loads import into_duckdb, into_postgres
from peers import RELADIFF
from results import report
from setting import Setting
from timing import FLOODMARK, Job, run_in_turn


def equal_tables(setting: Setting) -> None:
    """verify fails the job unless it finds them equal."""
    copy = Postgres("copy")
    loads = {"PostgreSQL": into_postgres(setting, copy), "DuckDB": into_duckdb(setting)}
    first, second = (
        shlex.join([*side.psql("COPY orders TO STDOUT (FORMAT binary)"), "-o", "/dev/null"])
        for side in (setting.source, copy)
    )
    both = ["bash", "-ec", f"{first} & {second}; wait $!"]
    jobs = [Job("Binary COPY of both to /dev/null, at once", both)]
    for name, load in loads.items():
        load.prepare()
        ends = load_once(load).command[2:]
        jobs.append(Job(f"floodmark, of a copy in {name}", [FLOODMARK, "verify", *ends]))
    if setting.peers:
        jobs.append(setting.peers.job(RELADIFF, setting.source.uri, "postgres", copy.uri))
        setting.peers.forget()
    copy.sql("VACUUM ANALYZE")
    run_in_turn(jobs, setting.rounds)
    report("Verifying equal tables", jobs)
