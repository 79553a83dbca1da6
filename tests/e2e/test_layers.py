"""The folders of src/ depend in one direction, and only connectors/ knows an engine's name."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
LAYERS = ["core", "transform", "read", "sql", "spill", "files", "connectors", "ingest"]
LAYERS += ["options", "cli"]


def includes(path):
    return re.findall(r'#include "([^"]+)"', path.read_text())


def test_no_layer_includes_one_above_it():
    assert {folder.name for folder in (ROOT / "src").glob("*/")} == set(LAYERS)
    for rank, layer in enumerate(LAYERS):
        for path in (ROOT / "src" / layer).rglob("*.*"):
            for header in includes(path):
                assert header.split("/")[0] in ["floodmark", *LAYERS[: rank + 1]], path
                assert layer == "connectors" or not re.match(r"connectors/\w+/", header), path


def test_public_headers_include_no_private_one():
    headers = [header for path in (ROOT / "include").rglob("*.h") for header in includes(path)]
    assert headers and all(header.startswith("floodmark/") for header in headers)
