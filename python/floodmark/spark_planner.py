"""Plans a Spark read, and keeps its snapshot open for the executors, until the driver ends or the
time is up. It takes one line of JSON, and answers with one."""

import json
import sys
import time
from pathlib import Path

import pyarrow

from floodmark import _core
from floodmark.errors import FloodmarkError


def driver_process() -> Path:
    """Returns the nearest ancestor that is a JVM, or the root process if there is none."""
    process = Path("/proc/self")
    while True:
        name, _, rest = (process / "stat").read_text().rpartition(")")
        parent = rest.split()[1]
        if name.endswith("(java") or parent == "0":
            return process
        process = Path("/proc", parent)


def main() -> None:
    driver = driver_process()
    flags, own = json.loads(sys.stdin.readline())
    try:
        deadline = time.monotonic() + float(own["snapshot-timeout"])
        partitioning = _core.Partitioning(
            own["partition-column"], int(own["num-partitions"]), own["partition-mode"], None, None
        )
        read = _core.SplitRead(flags)
        tasks = read.tasks(partitioning)
    except (FloodmarkError, ValueError) as error:
        print(json.dumps([getattr(error, "kind", "refused"), str(error)]), flush=True)
        return
    columns = pyarrow.schema(read).serialize().to_pybytes().hex()
    print(json.dumps(["", {"tasks": tasks, "columns": columns}]), flush=True)
    while read.holds_snapshot and driver.exists() and time.monotonic() < deadline:
        time.sleep(0.2)


if __name__ == "__main__":
    main()
