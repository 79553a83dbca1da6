"""Runs the floodmark command as a user would."""

import concurrent.futures
import contextlib
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

import forking

BINARY = Path(
    os.environ.get("TEST_BINARY", Path(__file__).parents[2] / "build/floodmark")
).resolve()
FORKING = BINARY.with_name("floodmark_forking")
TIMEOUT = 120
measures_memory = pytest.mark.skipif(
    "TEST_SANITIZED" in os.environ, reason="a sanitizer holds on to freed memory"
)
SHORT = {"strategy": "incremental-strategy", "cursor": "incremental-key", "key": "primary-key"}


def flags(**options):
    """full_refresh=True gives --full-refresh, and a list repeats its flag."""
    arguments = []
    for name, given in options.items():
        flag = "--" + SHORT.get(name, name.replace("_", "-"))
        for value in given if isinstance(given, list) else [given]:
            if value is True:
                arguments.append(flag)
            elif value is not None:
                arguments += [flag, str(value)]
    return arguments


def environment(env):
    """An odd time zone, and none of the caller's floodmark settings."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("FLOODMARK_") and name not in ("SOURCE_URI", "DESTINATION_URI")
    }
    return inherited | {"TZ": "America/St_Johns"} | (env or {})


def start(*arguments, env=None, **popen):
    return subprocess.Popen(
        [BINARY, *arguments],
        env=environment(env),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **popen,
    )


def finish(process):
    try:
        out, err = process.communicate(timeout=TIMEOUT)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def floodmark(*arguments, env=None, cwd=None, **popen):
    """A run that needs nothing special of its process is forked, which is quicker."""
    if popen or not FORKING.exists():
        return finish(start(*arguments, env=env, cwd=cwd, **popen))
    return forking.run(FORKING, arguments, environment(env), cwd, TIMEOUT)


def peak_kilobytes(process):
    """Waits for the process to end, and gives the most memory that it was seen to hold."""
    peak = 0
    while process.poll() is None:
        with open(f"/proc/{process.pid}/status") as status:
            peak = max([peak, *(int(line.split()[1]) for line in status if "VmHWM" in line)])
        time.sleep(0.005)
    return peak


def report_of(result, status=0):
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout) | {"stderr": result.stderr}


def error_of(result, status):
    """The one line that a failed run prints, after any warnings."""
    assert result.returncode == status, result.stderr
    lines = [line for line in result.stderr.splitlines() if not line.startswith("warning: ")]
    assert len(lines) == 1 and lines[0].startswith("error: "), result.stderr
    return lines[0]


def counts(report):
    return tuple(report[f"rows_{kind}"] for kind in ("inserted", "updated", "deleted"))


class Pipe:
    """From table t of one database to table t of another, unless the options say otherwise."""

    def __init__(self, source, dest):
        self.source = source
        self.dest = dest

    def arguments(self, command="ingest", **options):
        ends = {
            "source_uri": self.source.uri,
            "source_table": "t",
            "dest_uri": self.dest.uri,
            "dest_table": "t",
        }
        return [command, *flags(**(ends | options))]

    def start(self, **options):
        return start(*self.arguments(json=True, **options))

    def run(self, **options):
        return floodmark(*self.arguments(json=True, **options))

    @contextlib.contextmanager
    def paused(self, point, **options):
        """Holds a run at a failure point until the block ends. Gives the future of its result."""
        with (
            tempfile.TemporaryDirectory() as folder,
            concurrent.futures.ThreadPoolExecutor() as pool,
        ):
            sign = Path(folder, "go")
            sign.touch()
            env = {"PAUSE_AT": point, "PAUSE_FILE": str(sign)}
            run = pool.submit(floodmark, *self.arguments(json=True, **options), env=env)
            while sign.exists():
                assert not run.done(), run.result().stderr
                time.sleep(0.005)
            try:
                yield run
            finally:
                sign.touch()

    def load(self, **options):
        return report_of(self.run(**options))

    def fails(self, status=1, **options):
        return error_of(self.run(**options), status)

    def refuses(self, **options):
        """Both for real and on --dry-run, in the same words, and with no table created."""
        before = self.dest.tables()
        line = self.fails(2, **options)
        assert self.fails(2, dry_run=True, **options) == line
        assert self.dest.tables() == before
        return line

    def verify(self, status=0, **options):
        return report_of(floodmark(*self.arguments("verify", json=True, **options)), status)

    def state(self, action, **options):
        ends = {"dest_uri": self.dest.uri, "dest_table": "t"}
        return report_of(floodmark("state", action, "--json", *flags(**(ends | options))))

    def mark(self):
        states = self.state("show")["states"]
        return states[0]["mark"] if states else None


class Drop(Pipe):
    """From the file that was put last, unless the options say otherwise."""

    def __init__(self, folder, dest):
        super().__init__(self, dest)
        self.folder, self.uri = folder, None

    def put(self, name, content, options=""):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self.at(name + options)

    def at(self, pattern):
        self.uri = f"file://{self.folder}/{pattern}"
        return self

    def arguments(self, command="ingest", **options):
        return super().arguments(command, **({"source_table": None} | options))

    def table(self, **options):
        """Loads it, and gives each column's type and values, as DuckDB prints them."""
        self.report = self.load(**({"strategy": "replace"} | options))
        rows = self.dest.query("SELECT CAST(COLUMNS(*) AS VARCHAR) FROM t ORDER BY rowid")
        types = self.dest.types("t").items()
        return {name: (kind, [row[i] for row in rows]) for i, (name, kind) in enumerate(types)}
