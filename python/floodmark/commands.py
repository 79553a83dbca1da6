"""The commands that read rows. Each keyword is the flag of the same name."""

import dataclasses
import datetime
import json
import os
import threading
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack

from floodmark import _core
from floodmark.arguments import ArrowStream, Distance, flags_of, name_of, stream_of
from floodmark.errors import ValidationError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Names = str | Sequence[str] | None
Bound = str | int | float | Decimal | datetime.date | None


class Resources(TypedDict, total=False):
    lock_timeout: Distance
    stall_timeout: Distance
    memory_limit: str


class TransferOptions(Resources, total=False):
    source_uri: str
    source_table: str | None
    dest_uri: str
    dest_table: str | None
    primary_key: Names
    select: Names
    sql_exclude_columns: Names
    columns: Names | Mapping[str, str]
    schema_naming: str
    where: str | None
    scope: str | None
    interval_start: Bound
    interval_end: Bound
    validity_columns: Names
    strip_nul: bool
    flatten: int
    mask: Names | Mapping[str, str]
    without_children: bool
    source_is_complete: bool
    rename: Names | Mapping[str, str]
    loaded_at: str | None
    soft_delete: str | None


class IngestOptions(TransferOptions, total=False):
    incremental_strategy: str | None
    incremental_key: str | None
    step: Distance
    lookback: Distance
    null_cursor: str | None
    cursor_boundary: str
    sql_limit: int | None
    yield_limit: int | None
    page_size: int
    max_deletes: int | str | None
    schema_change: str
    state_name: str | None
    dest_is_masked: bool
    full_refresh: bool
    dry_run: bool
    extract_parallelism: int | None
    filesystem_incremental: bool
    partition_by: Names
    copy_schema: bool
    rejects: str | None
    max_rejects: int | None
    before_sql: Names
    after_sql: Names
    stream: bool
    flush_interval: Distance
    flush_records: int | None


class TablesOptions(IngestOptions, total=False):
    only: Names
    exclude: Names
    jobs: int


class FileOptions(Resources, total=False):
    source_uri: str
    dest_uri: str
    only: Names
    exclude: Names
    jobs: int


class RunOptions(FileOptions, total=False):
    dry_run: bool
    full_refresh: bool
    stream: bool
    flush_interval: Distance
    flush_records: int | None


class VerifyOptions(TransferOptions, total=False):
    samples: int


@dataclasses.dataclass(frozen=True)
class IngestReport:
    """The fields of `ingest --json`."""

    strategy: str
    table: str
    key: list[str]
    rows_read: int
    rows_inserted: int
    rows_updated: int
    rows_deleted: int
    window: dict[str, Any] | None
    mark: int | str | None
    schema_changes: list[dict[str, str | None]]
    reads: list[str]
    creates: str | None
    atomicity: str
    commits: int
    dry_run: bool
    seconds: float
    method: str | None = None
    method_reason: str | None = None
    position: str | None = None
    repairs: int = 0
    text_columns: list[dict[str, str]] = dataclasses.field(default_factory=list)
    rows_rejected: int = 0
    not_copied: list[str] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(frozen=True)
class VerifyReport:
    """The fields of `verify --json`. It is true if the two sides are equal."""

    equal: bool
    source_rows: int
    destination_rows: int
    missing: int
    extra: int
    different: int
    differing_columns: dict[str, int]
    missing_columns: list[str]
    samples: list[dict[str, Any]]

    def __bool__(self) -> bool:
        return self.equal


@dataclasses.dataclass(frozen=True)
class Preview:
    """The fields of `preview --json`. Each column has a name and a type, and each value is text."""

    columns: list[dict[str, str]]
    rows: list[list[str | None]]


Report = TypeVar("Report", IngestReport, VerifyReport)


def _by_table(kind: type[Report], text: str) -> dict[str, Report]:
    fields = [field.name for field in dataclasses.fields(kind)]
    return {
        table["source_table"]: kind(**{name: table[name] for name in fields})
        for table in json.loads(text)["tables"]
    }


def _given(source: ArrowStream | None, options: TransferOptions) -> tuple[object, str] | None:
    if (source is None) == (options.get("source_uri") is None):
        raise ValidationError("give either source_uri, or an Arrow stream as source.")
    if source is None:
        return None
    if not options.get("dest_table"):
        raise ValidationError(f"{name_of(source)} has no name for its table. Give dest_table.")
    return stream_of(source), name_of(source)


def _cluster(spark: "SparkSession", flags: dict[str, list[str]]) -> "_core.Cluster":
    from floodmark.spark import cluster_of

    return cluster_of(spark, flags)


def run_ingest(
    *,
    source: ArrowStream | None = None,
    spark: "SparkSession | None" = None,
    stop: threading.Event | None = None,
    **options: Unpack[IngestOptions],
) -> IngestReport:
    """Loads one table, from `source_uri` or `source`. With `spark`, its executors move the rows.

    If it returns, no row was lost, doubled or changed. It raises ValidationError or IngestError.
    With `stream=True`, it returns once `stop` is set.
    """
    if spark is not None and source is not None:
        raise ValidationError("Spark's executors cannot read a local stream. Drop spark.")
    given, flags = _given(source, options), flags_of(options)
    if spark is None:
        return IngestReport(**json.loads(_core.ingest(flags, given, stop)))
    cluster = _cluster(spark, flags)
    return IngestReport(**json.loads(_core.ingest_with(flags, cluster, stop)))


def run_ingest_tables(
    *,
    spark: "SparkSession | None" = None,
    stop: threading.Event | None = None,
    **options: Unpack[TablesOptions],
) -> dict[str, IngestReport]:
    """Loads the tables that `source_table` matches, and returns their reports by name.

    A table that fails does not stop the others. The error that is then raised names each one.
    """
    flags = flags_of(options)
    cluster = None if spark is None else _cluster(spark, flags)
    return _by_table(IngestReport, _core.ingest_tables(flags, cluster, stop))


def run(
    file: str | os.PathLike[str],
    *,
    spark: "SparkSession | None" = None,
    stop: threading.Event | None = None,
    **options: Unpack[RunOptions],
) -> dict[str, IngestReport]:
    """Loads the tables of a run file, as run_ingest_tables does. The keywords override the file."""
    flags = flags_of(options)
    cluster = None if spark is None else _cluster(spark, flags)
    return _by_table(IngestReport, _core.run_file(os.fspath(file), flags, cluster, stop))


def verify(*, source: ArrowStream | None = None, **options: Unpack[VerifyOptions]) -> VerifyReport:
    """Compares a source with what was loaded from it, value by value."""
    return VerifyReport(**json.loads(_core.verify(flags_of(options), _given(source, options))))


def verify_tables(
    file: str | os.PathLike[str], *, samples: int = 5, **options: Unpack[FileOptions]
) -> dict[str, VerifyReport]:
    """Compares each table of a run file."""
    return _by_table(VerifyReport, _core.verify_file(os.fspath(file), flags_of(options), samples))


def preview(
    *, source: ArrowStream | None = None, rows: int = 10, **options: Unpack[TransferOptions]
) -> Preview:
    """Reads the first rows, masked, with the types that they would get. It changes nothing."""
    if source is not None:
        options.setdefault("dest_table", "preview")
    flags = flags_of({**options, "rows": rows})
    return Preview(**json.loads(_core.preview(flags, _given(source, options))))
