"""The help, the completions, and the shell examples of the help and the README."""

import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from command import BINARY, finish, floodmark, start
from logs import eventually

ROOT = Path(__file__).parents[2]
COMMANDS = [
    "ingest",
    "run",
    "discover",
    "preview",
    "verify",
    "history",
    "state show",
    "state set",
    "state reset",
    "capture status",
    "capture drop",
]
# Each prints what the shell would offer at the end of the line in $1.
COMPLETERS = {
    "bash": """source <(floodmark completion bash); read -ra COMP_WORDS <<<"$1|"
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMP_WORDS[-1]=${COMP_WORDS[-1]%|}
        _floodmark; echo "${COMPREPLY[@]}" """,
    "zsh": """autoload -U compinit; compinit -u -D; source <(floodmark completion zsh)
        words=("${(@s: :)1}"); CURRENT=$#words; PREFIX=$words[-1]
        compadd() { shift; echo ${(M)@:#$PREFIX*} }; _files() { echo $PREFIX* }
        $_comps[floodmark]""",
}


def shell(name, script, *arguments, folder, **variables):
    environment = {"PATH": f"{BINARY.parent}:{os.environ['PATH']}", "HOME": str(folder)} | variables
    result = subprocess.run(
        [name, "-c", script, name, *arguments],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, script + result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("name", COMPLETERS)
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("floodmark di", "discover"),
        ("floodmark state ", "show set reset"),
        ("floodmark state set --v", "--value --verbose"),
        ("floodmark ingest --dry-run --incremental-", "--incremental-strategy --incremental-key"),
        ("floodmark ingest --incremental-strategy d", "delete+insert"),
        ("floodmark ingest --dest-table ", ""),
        ("floodmark run sh", "shop.yaml"),
        ("floodmark run shop.yaml --on", "--only"),
        ("floodmark completion z", "zsh"),
    ],
)
def test_a_shell_completes_commands_flags_values_and_files(name, line, offered, tmp_path):
    (tmp_path / "shop.yaml").touch()
    assert shell(name, COMPLETERS[name], line, folder=tmp_path).strip() == offered


def test_the_help_is_grouped_and_the_manual_has_every_flag():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    for command in COMMANDS:
        text = floodmark(*command.split(), "--help").stdout
        assert "\nOutput:\n" in text and f"\nExamples:\n  floodmark {command} " in text
        assert {flag for flag in re.findall(r"--[a-z-]+", text) if flag not in manual} == set()


@pytest.fixture
def shop(log):
    source = log.source
    source.run(
        "CREATE TABLE customers (id int PRIMARY KEY, email text)",
        "CREATE TABLE orders (id int PRIMARY KEY, updated_at timestamptz DEFAULT now())",
        "INSERT INTO customers VALUES (1, 'ada@example.org')",
        "INSERT INTO orders VALUES (1), (2)",
    )
    return source


def shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def ask_duckdb(folder, file, query):
    command = 'duckdb -no-init -csv -noheader "$1" "$2"'
    return shell("bash", command, file, query, folder=folder).split()


def test_the_shell_examples_of_the_readme_run(shop, tmp_path):
    install, load, stream, builds = shell_blocks("README.md")
    # These are what builds and runs this test, so here they are only planned.
    targets = re.findall(r"^make (\w+)", install + builds, re.MULTILINE)
    assert len(targets) == len((install + builds).splitlines())
    subprocess.run(["make", "--dry-run", *targets], cwd=ROOT, check=True, capture_output=True)
    here = "me@localhost/shop", shop.uri.split("://")[1]
    shell("bash", load.replace(*here), folder=tmp_path)
    assert ask_duckdb(tmp_path, "lake.duckdb", "SELECT count(*) FROM orders") == ["2"]
    process = start(*shlex.split(stream.replace(*here))[1:], cwd=tmp_path)
    eventually(lambda: True in shop.slots("active") and shop.rows("pg_stat_replication", "pid"))
    process.send_signal(signal.SIGINT)
    assert finish(process).returncode == 0
    assert ask_duckdb(tmp_path, "mirror.duckdb", "SELECT count(*) FROM public.customers") == ["1"]


def test_the_first_steps_run(tmp_path):
    script = "set -euo pipefail\n" + "".join(shell_blocks("docs/first-steps.md"))
    assert "1 of 1 tables equal" in shell("bash", script, folder=tmp_path)
    assert ask_duckdb(tmp_path, "lake.duckdb", "SELECT length(email) FROM orders") == ["64", "64"]


def test_the_examples_of_the_help_run(shop, database, tmp_path):
    small = database("sqlite")
    small.run("CREATE TABLE orders (id INTEGER PRIMARY KEY)", "INSERT INTO orders VALUES (1)")
    for command in ([], ["ingest"], ["discover"]):
        folder = tmp_path / "-".join(["in", *command])
        folder.mkdir()
        (folder / "shop.db").symlink_to(small.path)
        examples = floodmark(*command, "--help").stdout.split("Examples:\n")[1].split("\n\n")[0]
        shell("bash", "set -e\n" + examples, folder=folder, SHOP=shop.uri)
