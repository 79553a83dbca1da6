"""Runs commands in turn, and prints what they took as a Markdown table."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

FLOODMARK = str(Path(__file__).parents[1] / "build/floodmark")
# Another build of the command. If it is set, it takes every other turn of floodmark's jobs.
AGAINST = os.environ.get("BENCH_AGAINST")


class JobError(Exception):
    """A command failed, or what it loaded is wrong."""


def nothing() -> None:
    pass


@dataclass
class Job:
    name: str
    command: Sequence[str]
    prepare: Callable[[], object] = nothing  # Before each round, and not timed.
    check: Callable[[], object] = nothing  # After the last round.
    environment: dict[str, str] = field(default_factory=dict)
    rounds: int | None = None  # Fewer than the others, for one that takes minutes.
    is_peer: bool = False  # Its failure is reported, and does not end the benchmark.
    failure: str = ""
    seconds: list[float] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)
    peak_megabytes: float = 0
    against: "Job | None" = None

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def run(self) -> None:
        self.prepare()
        with tempfile.TemporaryFile() as log:
            start = time.monotonic()
            process = subprocess.Popen(
                self.command,
                env=os.environ | self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
            _, process.returncode, usage = os.wait4(process.pid, 0)
            self.seconds.append(time.monotonic() - start)
            if process.returncode != 0:
                log.seek(0)
                raise JobError(log.read().decode(errors="replace").strip()[-600:])
        self.cpu_seconds.append(usage.ru_utime + usage.ru_stime)
        self.peak_megabytes = max(self.peak_megabytes, usage.ru_maxrss / 1024)


def run_in_turn(
    jobs: Sequence[Job], rounds: int, before_round: Callable[[], object] = nothing
) -> None:
    for job in jobs:
        if AGAINST and job.command[0] == FLOODMARK:
            command = [AGAINST, *job.command[1:]]
            job.against = Job("the same, by the other build", command, job.prepare)
            job.against.environment = job.environment
    for done in range(rounds):
        if others := [job.against for job in jobs if job.against]:
            before_round()
            for other in others:
                other.run()
        before_round()
        for job in jobs:
            wanted = min(job.rounds or rounds, rounds)
            if job.failure or done >= wanted:
                continue
            try:
                job.run()
                if done + 1 == wanted:
                    job.check()
            except JobError as error:
                if not job.is_peer:
                    raise SystemExit(f"{job.name}: {error}") from error
                job.failure = " ".join(str(error).split())


def report(title: str, jobs: Sequence[Job], floor: float | None = None, digits: int = 2) -> None:
    """Ratios are to `floor` seconds, else to the first job's."""
    floor = floor or jobs[0].median
    print(f"\n| {title} | Runs | Seconds | Spread | Ratio | Client CPU | Peak MB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for job in (each for ours in jobs for each in (ours, ours.against)):
        if job and not job.failure:
            print(
                f"| {job.name} | {len(job.seconds)} | {job.median:.{digits}f} "
                f"| {(max(job.seconds) - min(job.seconds)) / job.median:.0%} "
                f"| {job.median / floor:.3g} | {statistics.median(job.cpu_seconds):.2f} "
                f"| {job.peak_megabytes:.0f} |"
            )
    for job in jobs:
        if job.failure:
            print(f"\n{job.name} could not be run: {job.failure}")
    print(end="", flush=True)
