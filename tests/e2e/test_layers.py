"""The shape of the code: which folder may use which, and how much each holds."""

import ast
import graphlib
import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[2]
SRC = ROOT / "src"
SOURCES = [path for path in SRC.rglob("*") if path.suffix in (".h", ".cpp")]
DECLARED = {
    name: set(re.split(r"\bLINKS\b", rest.partition("USES")[2])[0].split())
    for name, rest in re.findall(
        r"^floodmark_layer\(([\w/]+)([^)]*)\)", (SRC / "CMakeLists.txt").read_text(), re.MULTILINE
    )
}


def includes(path):
    return re.findall(r'#include "([^"]+)"', path.read_text())


def layer_of(path):
    parts = Path(path).parts
    return "/".join(parts[:2]) if parts[0] == "connectors" and len(parts) > 2 else parts[0]


def edges(group_of):
    found = defaultdict(set)
    for path in SOURCES:
        own = group_of(path.relative_to(SRC))
        used = {group_of(each) for each in includes(path) if not each.startswith("floodmark/")}
        found[own] |= used - {own}
    return found


def check_no_circle(graph):
    assert len(graph) > 5
    graphlib.TopologicalSorter(graph).prepare()


def test_each_layer_includes_just_the_layers_that_it_declares():
    assert edges(layer_of) == DECLARED


def test_only_the_registry_and_other_connectors_use_a_connector():
    users = {name for name, used in DECLARED.items() if any("/" in each for each in used)}
    assert users and all(name.startswith("connectors") for name in users)


def test_no_folders_include_each_other_in_a_circle():
    check_no_circle(edges(lambda path: Path(path).parent))


def test_no_folder_has_more_than_sixteen_units():
    units = defaultdict(set)
    for path in SOURCES:
        units[str(path.parent.relative_to(SRC))].add(path.stem)
    assert {folder: len(names) for folder, names in units.items() if len(names) > 16} == {}


def test_public_headers_include_no_private_one():
    headers = [header for path in (ROOT / "include").rglob("*.h") for header in includes(path)]
    assert headers and all(header.startswith("floodmark/") for header in headers)


def test_no_python_modules_import_each_other_in_a_circle():
    graph = defaultdict(set)
    for path in (ROOT / "python/floodmark").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module == "floodmark":
                graph[path.stem] |= {each.name for each in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module.startswith("floodmark."):
                graph[path.stem].add(node.module.removeprefix("floodmark."))
    check_no_circle(graph)
