"""The table of types in docs/types.md says what each destination really gets."""

import json
import re
from pathlib import Path

import pyarrow.parquet
import pytest

MANUAL = (Path(__file__).parents[2] / "docs/types.md").read_text()
HEADER, _, *ROWS = (
    [cell.strip() for cell in line.strip("|").split("|")]
    for line in re.search(r"\| Type \| PostgreSQL.*?\n\n", MANUAL, re.S)[0].strip().split("\n")
)
SYSTEMS = {"PostgreSQL": "postgres"} | {name: name.lower() for name in HEADER[2:]}
VALUES = {
    "boolean": "true",
    "tinyint": "1",
    "smallint": "1",
    "integer": "1",
    "bigint": "1",
    "real": "1.5",
    "double": "1.5",
    "decimal(12,2)": "1.5",
    "decimal": "1.25",
    "text": "a",
    "binary": "a",
    "date": "2025-03-01",
    "time": "10:00:00",
    "timestamp": "2025-03-01 10:00:00",
    "timestamp_ns": "2025-03-01 10:00:00",
    "timestamptz": "2025-03-01 10:00:00Z",
    "interval": "P1M2DT3S",
    "uuid": "0198c1a2-7b3c-7def-8123-456789abcdef",
    "json": '{"a": 1}',
    "enum('S', 'L')": "S",
    "int[]": "[1]",
    "struct(a int)": '{"a": 1}',
    "map(text, int)": '{"a": 1}',
    "geometry": "0101000000000000000000f03f0000000000000040",
}
BSON_TYPES = {"$project": {f"c{i}": {"$type": f"$c{i}"} for i in range(len(VALUES))} | {"_id": 0}}


def parquet_type(field, leaf):
    if field.type.num_fields:
        return re.match("[a-z]+", str(field.type))[0].upper()
    logical = leaf.logical_type
    if logical.type == "DECIMAL":
        return f"DECIMAL({leaf.precision},{leaf.scale})"
    if logical.type == "TIMESTAMP":
        facts = json.loads(logical.to_json())
        return f"TIMESTAMP({facts['timeUnit'][:-7]}s{', UTC' * facts['isAdjustedToUTC']})"
    if logical.type == "INT":
        return f"INT({json.loads(logical.to_json())['bitWidth']})"
    return leaf.physical_type if logical.type == "NONE" else str(logical).split("(")[0].upper()


def stored_types(dest):
    if dest.engine == "mongodb":
        return list(next(dest.t.aggregate([BSON_TYPES])).values())
    if dest.engine == "delta":
        kinds = [field["type"] for field in json.loads(dest.table().schema().to_json())["fields"]]
        return [kind["type"] if isinstance(kind, dict) else kind for kind in kinds]
    if dest.engine == "iceberg":
        return [
            str(field.field_type).split("<")[0].replace(" ", "")
            for field in dest.table().schema().fields
        ]
    if dest.engine == "parquet":
        file = pyarrow.parquet.ParquetFile(dest.parts()[0])
        leaves = {leaf.path.split(".")[0]: leaf for leaf in file.schema}
        return [parquet_type(field, leaves[field.name]) for field in file.schema_arrow]
    types = dest.types("t")
    return [types[f"c{i}"] for i in range(len(VALUES))]


def shortened(name):
    """As the table spells it."""
    name = re.sub(
        r"floodmark_(enum|struct)_\w+", lambda found: found[1].replace("struct", "composite"), name
    )
    name = re.sub(r"Nullable\(((?:[^()]|\([^()]*\))*)\)", r"\1", " ".join(name.split()))
    name = re.sub(r"Enum16\(.*", "Enum16", name).replace("( ", "(")
    name = name.replace(" without time zone", "").replace(" with time zone", "tz")
    return name.replace(" WITH TIME ZONE", "TZ")


@pytest.mark.parametrize("system", SYSTEMS, ids=SYSTEMS.values())
def test_each_type_arrives_as_the_manual_says(pipe, system):
    both = pipe("duckdb", SYSTEMS[system])
    texts = ", ".join(f"$${text}$$ AS c{i}" for i, text in enumerate(VALUES.values()))
    both.source.run(f"CREATE TABLE t AS SELECT {texts}")
    both.load(columns=[f"c{i}:{kind}" for i, kind in enumerate(VALUES)])
    found = {
        f"`{kind}`": f"`{shortened(name)}`"
        for kind, name in zip(VALUES, stored_types(both.dest), strict=True)
    }
    assert {row[0]: row[HEADER.index(system)] for row in ROWS} == found
