"""Runs clang-tidy on the sources given, several to a translation unit, since most of its time goes
into the headers that they share.

    tidy.py COMPILE_COMMANDS SOURCE ... -- FLAG ...
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

MOST_TOGETHER = 12
# What a formatted file defines outside its functions and classes.
DEFINITION = re.compile(
    r"^(?:(?:class|struct|enum class|using|namespace) (\w+)(?: [={:]|;)"
    r"|(using enum) |[\w\[][^=(\n]*?[ &*](\w+)(?:\(| =|\{))",
    re.MULTILINE,
)


def names_in(source: Path) -> set[str]:
    return {"".join(found) for found in DEFINITION.findall(source.read_text())} - {"floodmark"}


def groups_of(sources: list[Path]) -> list[list[Path]]:
    """No two files of a group define the same name."""
    groups: list[tuple[list[Path], set[str]]] = []
    for source in sources:
        names = names_in(source)
        for members, taken in groups:
            if len(members) < MOST_TOGETHER and not names & taken:
                members.append(source)
                taken |= names
                break
        else:
            groups.append(([source], names))
    return [members for members, _ in groups]


def flags_in(commands: Path) -> list[str]:
    """The include paths and definitions of every target."""
    flags: dict[str, None] = {}
    for entry in json.loads(commands.read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        flags |= dict.fromkeys(each for each in words if each.startswith(("-I", "-D", "-isystem")))
    return ["-std=gnu++20", *flags]


def tidy(sources: list[Path], flags: list[str]) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as together:
        together.writelines(f'#include "{each.resolve()}"  // NOLINT\n' for each in sources)
        together.flush()
        unit = together.name if len(sources) > 1 else str(sources[0])
        command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", unit, "--", *flags]
        result = subprocess.run(command, capture_output=True, text=True)
    if len(sources) > 1 and "[clang-diagnostic-error]" in result.stdout:
        # They may clash in a way that their names do not show.
        half = len(sources) // 2
        return all([tidy(sources[:half], flags), tidy(sources[half:], flags)])
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> None:
    end = sys.argv.index("--")
    flags = flags_in(Path(sys.argv[1])) + sys.argv[end + 1 :]
    groups = groups_of(sorted(map(Path, sys.argv[2:end])))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda group: tidy(group, flags), groups))
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
