"""A pytest plugin for --quick, which runs only some cases of the tests that take longest."""

import collections
import os
import random

MARKERS = [
    "long(**values): --quick leaves it out, or only its cases that have these values",
    "sampled(count): --quick runs that many cases, or else enough to have each value once",
]


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the long cases")


def pytest_configure(config):
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)


def covering(cases):
    """Picks a few of the cases, which between them have every value of every parameter."""
    values = {
        case: {(name, repr(value)) for name, value in case.callspec.params.items()}
        for case in cases
    }
    missing, chosen = set().union(*values.values()), []
    while missing:
        chosen.append(max(cases, key=lambda case: len(values[case] & missing)))
        missing -= values[chosen[-1]]
    return chosen


def is_long(case):
    marker = case.get_closest_marker("long")
    return marker and all(
        case.callspec.params[name] == each for name, each in marker.kwargs.items()
    )


def sample(cases):
    """Takes the cases of one test."""
    marker = cases[0].get_closest_marker("sampled")
    if not marker:
        return cases
    dice = random.Random(f"{os.environ.get('TEST_SEED', 1)} {cases[0].originalname}")
    return covering(dice.sample(cases, len(cases)))[: marker.kwargs.get("count")]


def pytest_collection_modifyitems(config, items):
    if not config.getoption("quick"):
        return
    tests = collections.defaultdict(list)
    for case in items:
        if not is_long(case):
            tests[case.path, case.originalname].append(case)
    kept = {case for cases in tests.values() for case in sample(cases)}
    config.hook.pytest_deselected(items=[case for case in items if case not in kept])
    items[:] = [case for case in items if case in kept]
