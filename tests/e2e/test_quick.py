"""Which cases --quick runs."""

import subprocess
import sys
from pathlib import Path

TESTS = """
import pytest
each = pytest.mark.parametrize

@each("a", "xy")
@each("b", "12")
def test_plain(a, b): pass

@pytest.mark.long
def test_long(): pass

@pytest.mark.long(a="y")
@each("a", "xy")
def test_partly(a): pass

@pytest.mark.sampled
@each("a", "wxyz")
@each("b", "123")
def test_matrix(a, b): pass

@pytest.mark.sampled(count=2)
@each("a", "wxyz")
def test_counted(a): pass
"""


def collected(folder, *options):
    (folder / "test_it.py").write_text(TESTS)
    lines = subprocess.check_output(
        [sys.executable, "-m", "pytest", "-p", "quick", "--collect-only", "-q", *options],
        cwd=folder,
        env={"PYTHONPATH": Path(__file__).parent},
        text=True,
    )
    cases = {}
    for line in lines.split("\n\n")[0].splitlines():
        name, _, values = line.removeprefix("test_it.py::test_").partition("[")
        cases.setdefault(name, []).append(values.rstrip("]"))
    return cases


def test_only_marked_tests_lose_cases_and_a_matrix_keeps_each_value(tmp_path):
    cases = collected(tmp_path, "--quick")
    counts = {name: len(each) for name, each in cases.items()}
    assert counts == {"plain": 4, "partly": 1, "matrix": 4, "counted": 2}
    assert cases["partly"] == ["x"] and set("".join(cases["matrix"])) == set("wxyz-123")


def test_without_the_option_every_case_runs(tmp_path):
    assert sum(map(len, collected(tmp_path).values())) == 4 + 1 + 2 + 12 + 4
