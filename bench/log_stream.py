"""A stream that follows pgbench: its lag, and its memory."""

import contextlib
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from databases import Postgres, expect_equal, logged_database, output
from setting import Setting
from timing import FLOODMARK, JobError

FLUSH_INTERVAL = 0.2
# The age of the newest transaction that the copy has.
AGE = "SELECT extract(epoch FROM localtimestamp - max(mtime)) FROM pgbench_history"
TOTALS = (
    "SELECT count(*), sum(delta), (SELECT sum(abalance) FROM pgbench_accounts) FROM pgbench_history"
)


def pgbench(source: Postgres, seconds: int, *more: str) -> list[str]:
    return ["pgbench", "--no-vacuum", "--client=4", f"--time={seconds}", *more, source.uri]


def make_bank(source: Postgres) -> None:
    output("pgbench", "--initialize", "--scale=10", source.uri)
    source.sql("ALTER TABLE pgbench_history REPLICA IDENTITY FULL")


@contextlib.contextmanager
def streaming(source: Postgres, copy: Postgres) -> Iterator[int]:
    """Gives the stream's process id."""
    ingest = [FLOODMARK, "ingest", "--source-uri", source.log_uri, "--dest-uri", copy.uri]
    output(*ingest)
    copy.sql("CREATE INDEX ON pgbench_history (mtime)", "VACUUM ANALYZE", "CHECKPOINT")
    interval = f"--flush-interval={FLUSH_INTERVAL * 1000:.0f}ms"
    with subprocess.Popen(
        [*ingest, "--stream", interval, "--progress=none"], stderr=subprocess.PIPE, text=True
    ) as stream:
        try:
            yield stream.pid
            time.sleep(10 * FLUSH_INTERVAL)
        finally:
            stream.terminate()
        said = stream.communicate()[1]
    if stream.returncode != 0 or "warning" in said:
        raise JobError(said)
    expect_equal(copy.sql(TOTALS), source.sql(TOTALS))


def lag(_: Setting) -> None:
    copy, seconds = Postgres("copy"), 60
    with logged_database() as source:
        make_bank(source)
        most = float(re.findall(r"tps = ([\d.]+)", output(*pgbench(source, 10)))[0])
        with (
            streaming(source, copy),
            subprocess.Popen(
                pgbench(source, seconds + 3, f"--rate={most / 2:.0f}"),
                stdout=subprocess.PIPE,
                text=True,
            ) as writers,
        ):
            time.sleep(2)
            looks = f"{AGE} \\watch interval=0.05 count={seconds * 20}"
            ages = list(
                map(float, subprocess.check_output(copy.psql(), input=looks, text=True).split())
            )
            rate = float(re.findall(r"tps = ([\d.]+)", writers.communicate()[0])[0])
    print(
        f"\n| Lag at {rate:,.0f} of {most:,.0f} transactions a second "
        "| Median | p99 | p99, in flush intervals |"
    )
    print("|---|--:|--:|--:|")
    third = len(ages) // 3
    for name, some in {
        "All": ages,
        "First third": ages[:third],
        "Last third": ages[-third:],
    }.items():
        p99 = statistics.quantiles(some, n=100)[-1]
        print(
            f"| {name} | {statistics.median(some):.2f} | {p99:.2f} | {p99 / FLUSH_INTERVAL:.1f} |"
        )


def memory(_: Setting) -> None:
    copy, minutes, held = Postgres("copy"), 20, []
    with logged_database() as source:
        make_bank(source)
        with streaming(source, copy) as process:
            for _minute in range(minutes):
                output(*pgbench(source, 60, "--rate=200"))
                status = Path(f"/proc/{process}/status").read_text()
                held.append(int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) / 1024)
    print("\n| A stream at 200 transactions a second, after minutes | MB |\n|---|--:|")
    for minute in (1, 5, 10, 15, 20):
        print(f"| {minute} | {held[minute - 1]:.1f} |")
