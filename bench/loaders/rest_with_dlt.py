"""Loads a rest_api configuration into DuckDB with dlt."""

import json
import sys
from pathlib import Path

import dlt
from dlt.sources.rest_api import rest_api_source

configuration, _, target = sys.argv[1:]
source = rest_api_source(json.loads(Path(configuration).read_text()))
pipeline = dlt.pipeline("bench", destination=dlt.destinations.duckdb(target), dataset_name="peer")
pipeline.run(source, loader_file_format="parquet")
