"""Runs commands in turn, and records what each round took."""

import os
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


def busy_seconds() -> float:
    """The CPU time of the whole machine, which includes the servers'."""
    user, nice, system, _idle, _waiting, *interrupts = map(
        int, Path("/proc/stat").read_text().split()[1:8]
    )
    return (user + nice + system + sum(interrupts)) / os.sysconf("SC_CLK_TCK")


@dataclass
class Round:
    seconds: float
    all_cpu: float
    client_cpu: float
    megabytes: float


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
    taken: list[Round] = field(default_factory=list)
    against: "Job | None" = None

    def run(self) -> None:
        self.prepare()
        # A child's peak memory starts from this process's, so that is reset to its present size.
        Path("/proc/self/clear_refs").write_text("5")
        with tempfile.TemporaryFile() as log:
            busy, start = busy_seconds(), time.monotonic()
            process = subprocess.Popen(
                self.command,
                env=os.environ | self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
            _, process.returncode, usage = os.wait4(process.pid, 0)
            seconds, busy = time.monotonic() - start, busy_seconds() - busy
            if process.returncode != 0:
                log.seek(0)
                raise JobError(log.read().decode(errors="replace").strip()[-600:])
        own = usage.ru_utime + usage.ru_stime
        self.taken.append(Round(seconds, busy, own, usage.ru_maxrss / 1024))


def take_turns(jobs: Sequence[Job], done: int, rounds: int) -> None:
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
                raise JobError(f"{job.name}: {error}") from error
            job.failure = " ".join(str(error).split())


def run_in_turn(
    jobs: Sequence[Job], rounds: int, before_round: Callable[[], object] = nothing
) -> None:
    """Every other round goes backwards, so that no job always has the warmer or quieter turn."""
    for job in jobs:
        if AGAINST and job.command[0] == FLOODMARK:
            command = [AGAINST, *job.command[1:]]
            job.against = Job("the same, by the other build", command, job.prepare)
            job.against.environment = job.environment
    others = [job.against for job in jobs if job.against]
    for done in range(rounds):
        direction = -1 if done % 2 else 1
        for group in filter(None, [others, jobs][::direction]):
            before_round()
            take_turns(group[::direction], done, rounds)
