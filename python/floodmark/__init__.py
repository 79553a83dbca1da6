"""Copies tables between databases, files and lakes, reading only what changed."""

from floodmark.commands import (
    IngestReport,
    Preview,
    VerifyReport,
    preview,
    run,
    run_ingest,
    run_ingest_tables,
    verify,
    verify_tables,
)
from floodmark.errors import FloodmarkError, IngestError, ValidationError
from floodmark.marks import HWM, AutoDetectHWM, Edge
from floodmark.readers import DBReader, DBWriter, Partitioning
from floodmark.rows import Rows
from floodmark.stores import HWMStore, MemoryHWMStore, SQLHWMStore, YAMLHWMStore
from floodmark.strategies import (
    IncrementalBatchStrategy,
    IncrementalStrategy,
    SnapshotBatchStrategy,
    SnapshotStrategy,
)
from floodmark.upkeep import (
    capture_status,
    discover,
    drop_capture,
    history,
    maintain,
    reset_state,
    set_state,
    state,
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
    "Preview",
    "Rows",
    "SQLHWMStore",
    "SnapshotBatchStrategy",
    "SnapshotStrategy",
    "ValidationError",
    "VerifyReport",
    "YAMLHWMStore",
    "capture_status",
    "discover",
    "drop_capture",
    "history",
    "maintain",
    "preview",
    "reset_state",
    "run",
    "run_ingest",
    "run_ingest_tables",
    "set_state",
    "state",
    "verify",
    "verify_tables",
]
