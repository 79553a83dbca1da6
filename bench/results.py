"""Prints a section's rounds as a Markdown table, and keeps its ratios for the chart."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from timing import Job


@dataclass
class Ratio:
    median: float
    least: float
    most: float


# Each table's jobs that ran, by its title.
TABLES: dict[str, list[Job]] = {}


def median(job: Job, measure: str = "seconds") -> float:
    return float(statistics.median(getattr(each, measure) for each in job.taken))


def peak(job: Job) -> float:
    return max(each.megabytes for each in job.taken)


def ratio(job: Job, base: Job) -> Ratio:
    """Round by round. If the two did not run equally often, it is to the base's median."""
    is_paired = len(base.taken) == len(job.taken)
    ratios = [
        each.seconds / (base.taken[i].seconds if is_paired else median(base))
        for i, each in enumerate(job.taken)
    ]
    return Ratio(statistics.median(ratios), min(ratios), max(ratios))


def report(title: str, jobs: Sequence[Job], digits: int = 2) -> None:
    """Ratios are to the first job that ran."""
    ran = TABLES[title] = [job for job in jobs if not job.failure]
    print(f"\n| {title} | Runs | Seconds | Ratio | Its range | All CPU | Client CPU | Peak MB |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for job in filter(None, (each for ours in ran for each in (ours, ours.against))):
        paired = ratio(job, ran[0])
        print(
            f"| {job.name} | {len(job.taken)} | {median(job):.{digits}f} | {paired.median:.3g} "
            f"| {paired.least:.3g} to {paired.most:.3g} | {median(job, 'all_cpu'):.2f} "
            f"| {median(job, 'client_cpu'):.2f} | {peak(job):.0f} |"
        )
    for job in jobs:
        if job.failure:
            print(f"\n{job.name} could not be run: {job.failure}")
    print(end="", flush=True)
