"""The loads that release 0.1.0 made for tests/data/released, and that the tests go on with.
Rows are (id, v, ts), and each load has a table of its own name at both ends."""

import contextlib
import copy
from pathlib import Path

from confluent_kafka import TopicCollection

import engines
import lakes
import servers
import stores
from command import flags, floodmark
from model import STRATEGIES

DATA = Path(__file__).parents[1] / "data/released"

# The release loaded the first two. In the third, row 1 has changed below the mark, so that a run
# that reads everything again is found out; row 3 is gone; and row 6 ties with the mark.
FIRST = [(1, "a", 10), (2, "b", 20), (3, "c", 20)]
SECOND = [(1, "a", 10), (3, "c", 20), (4, "d", 30), (2, "b2", 40), (5, "e", 40)]
TODAY = [(1, "a2", 10), (2, "b2", 40), (5, "e", 40), (6, "f", 40), (4, "d2", 50), (7, "g", 60)]

BY_TS = {"cursor": "ts", "key": "id"}
# By table, the flags of each load that follows the rows above.
STRATEGY_LOADS = {
    "by_default": {},
    "by_replace": {"strategy": "replace"},
    "by_append": {"strategy": "append", **BY_TS},
    "by_keyless_append": {"strategy": "append", "cursor": "ts"},
    "by_merge": {"strategy": "merge", **BY_TS},
    "by_upsert": {"strategy": "upsert", **BY_TS},
    "by_delete_insert": {"strategy": "delete+insert", **BY_TS},
    "by_cdc": {"strategy": "cdc", "key": "id"},
    "by_scd2": {"strategy": "scd2", "key": "id"},
    "by_keyless_scd2": {"strategy": "scd2"},
}
APPEND = {"strategy": "append", **BY_TS}
MASKED = APPEND | {"mask": "v:hmac:pepper"}
NAMED = APPEND | {"state_name": "the shop", "where": "id  <  100"}
BY_TIME = {
    "source_table": "query:SELECT *, datetime(ts * 60, 'unixepoch') AS at FROM by_time",
    "strategy": "append",
    "cursor": "at",
}
CHECKPOINTED = {"strategy": "merge", "state_name": "the shop", **BY_TS}
HELD = {"strategy": "append", "cursor": "id"}
BACKFILL = APPEND | {"step": 10, "interval_start": 1, "interval_end": 60, "columns": "v:integer"}
BY_FILE = {"source_table": None, "filesystem_incremental": True}
FILES = {"1.csv": "id,v,ts\n1,a,10\n", "2.csv": "id,v,ts\n2,b,20\n"}

DESTINATIONS = {
    "postgres": STRATEGIES,
    "sqlite": STRATEGIES,
    "duckdb": STRATEGIES,
    "mysql": STRATEGIES,
    "clickhouse": [each for each in STRATEGIES if each != "scd2"],
    "mongodb": ["replace", "append", "merge", "upsert", "cdc"],
    "parquet": ["replace", "append"],
    "delta": STRATEGIES,
}
# Each of these was loaded into a table from_ENGINE of one SQLite file, and so was a Kafka topic.
SOURCES = ["postgres", "duckdb", "mysql", "clickhouse", "mongodb"]
FROM_SOURCE = APPEND | {"source_table": "t"}


# The release stored these as text, or with padding. They went into each of TYPED_INTO.
TYPED = [
    "CREATE TYPE size AS ENUM ('S', 'L')",
    "CREATE TYPE place AS (city text, zip int)",
    "CREATE TABLE typed (id int, code char(5), tags text[], home place, size size, amount numeric, "
    "secret char(5), PRIMARY KEY (code))",
    "INSERT INTO typed VALUES (1, 'en', '{a,\"b c\"}', '(Oslo,1)', 'L', 1.50, 'x'), "
    "(2, 'fr', '{}', NULL, 'S', 20, 'y')",
]
TYPED_INTO = ["duckdb", "sqlite", "mysql", "delta", "mongodb"]
TYPED_LOADS = {"typed_cdc": {"strategy": "cdc"}, "typed_scd2": {"strategy": "scd2"}}
FROM_TYPED = {"source_table": "typed", "mask": "secret:hash"}
# From other sources, by the table's name, the statement that makes it.
OTHER_TYPED = {
    "duckdb": "CREATE TABLE typed AS SELECT 1 AS id, ['a', 'b c'] AS v",
    "parquet": "CREATE TABLE t AS SELECT 1 AS id, {'a': [1.5, NULL]} AS v",
    "mysql": "CREATE TABLE typed AS SELECT 1 AS id, ST_SRID(Point(1, 2), 4326) AS v",
}


def typed_loads(engine):
    return {
        table: options
        for table, options in TYPED_LOADS.items()
        if options["strategy"] in DESTINATIONS[engine]
    }


def other_typed_load(source):
    table = "t" if source.engine == "parquet" else "typed"
    options = {"strategy": "scd2", "key": "id", "state_name": "typed", "source_is_complete": True}
    return {"source_table": table} | options


def strategy_loads(engine):
    return [
        table
        for table, options in STRATEGY_LOADS.items()
        if options.get("strategy", "replace") in DESTINATIONS[engine]
    ]


@contextlib.contextmanager
def new_database(engine, folder, server):
    if engine in lakes.LAKES:
        made = lakes.create(engine, servers.disk(folder))
    elif engine in stores.STORES:
        made = stores.create(engine, server)
    else:
        made = engines.create(engine, folder)
    with contextlib.closing(made):
        yield made


def fill(source, table, rows, key=""):
    """The table then holds these rows and no others. ClickHouse and MongoDB have only table t."""
    if hasattr(source, "mirror"):
        return source.mirror(rows)
    source.run(
        f"CREATE TABLE IF NOT EXISTS {table} (id INTEGER {key}, v VARCHAR(20), ts INTEGER)",
        f"DELETE FROM {table}",
    )
    source.insert(table, *rows)


def fill_shop(source, rows):
    fill(source, "orders", rows, "PRIMARY KEY")
    fill(source, "notes", rows)


def ingest(source, dest, table, **options):
    ends = {"source_uri": source.uri, "dest_uri": dest.uri}
    ends |= {"source_table": table, "dest_table": table}
    return floodmark("ingest", "--json", *flags(**(ends | options)))


def rows_of(dest, table, columns="id, v, ts"):
    if dest.engine in lakes.LAKES:
        dest = copy.copy(dest)
        dest.path, table = f"{dest.root}/{table}", "t"
    return dest.rows(table, columns)


def places_of(*sources):
    """What a stored state says of where these are, by its placeholder in a dump."""
    places = {}
    for source in sources:
        if hasattr(source, "path"):
            places[f"<{source.engine} file>"] = str(source.path)
        else:
            places[f"<{source.engine} address>"] = source.uri.split("/")[2].split("@")[-1]
            places[f"<{source.engine} database>"] = source.name
    return places


def places_of_topic(topic):
    found = topic.admin.describe_topics(TopicCollection([topic.name]))[topic.name].result(30)
    return {
        "<kafka address>": topic.server.address,
        "<kafka topic>": topic.name,
        "<kafka topic id>": str(found.topic_id),
    }


def read(name, places):
    text = (DATA / name).read_text()
    for placeholder, place in places.items():
        text = text.replace(placeholder, place)
    return text
