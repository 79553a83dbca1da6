"""A pytest plugin that adds the reason of each skipped test to the file that TEST_SKIPS names."""

import os


def pytest_terminal_summary(terminalreporter):
    skipped = terminalreporter.stats.get("skipped", [])
    if skipped and (path := os.environ.get("TEST_SKIPS")):
        with open(path, "a") as file:
            file.writelines(each.longrepr[2].removeprefix("Skipped: ") + "\n" for each in skipped)
