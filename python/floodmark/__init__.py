"""Copies tables between databases, files and lakes, reading only what changed."""

from floodmark.commands import IngestReport, VerifyReport, run_ingest, run_ingest_tables, verify
from floodmark.errors import FloodmarkError, IngestError, ValidationError
from floodmark.marks import HWM, AutoDetectHWM, Edge
from floodmark.readers import DBReader, DBWriter, Partitioning, Rows
from floodmark.stores import HWMStore, MemoryHWMStore, SQLHWMStore, YAMLHWMStore
from floodmark.strategies import (
    IncrementalBatchStrategy,
    IncrementalStrategy,
    SnapshotBatchStrategy,
    SnapshotStrategy,
)

__all__ = [
    "HWM",
    "AutoDetectHWM",
    "DBReader",
    "DBWriter",
    "Edge",
    "FloodmarkError",
    "HWMStore",
    "IncrementalBatchStrategy",
    "IncrementalStrategy",
    "IngestError",
    "IngestReport",
    "MemoryHWMStore",
    "Partitioning",
    "Rows",
    "SQLHWMStore",
    "SnapshotBatchStrategy",
    "SnapshotStrategy",
    "ValidationError",
    "VerifyReport",
    "YAMLHWMStore",
    "run_ingest",
    "run_ingest_tables",
    "verify",
]
