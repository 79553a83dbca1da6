"""The commands that load nothing. Each returns what its `--json` lists."""

import json
from collections.abc import Callable, Mapping
from typing import Any, Unpack

from floodmark import _core
from floodmark.arguments import flags_of
from floodmark.commands import Bound, Resources

Records = list[dict[str, Any]]


class SourceOptions(Resources, total=False):
    source_table: str | None
    dest_uri: str
    dest_table: str | None


class StateOptions(Resources, total=False):
    dest_uri: str
    dest_table: str | None
    state_name: str | None


def _listed(call: Callable[[dict[str, list[str]]], str], options: Mapping[str, object]) -> Records:
    records: Records
    (records,) = json.loads(call(flags_of(options))).values()
    return records


def discover(*, source_uri: str, **options: Unpack[SourceOptions]) -> Records:
    """Lists a source's tables, with their sizes, keys and likely cursors."""
    return _listed(_core.discover, {"source_uri": source_uri, **options})


def history(**options: Unpack[StateOptions]) -> Records:
    """Lists the latest runs into a destination, newest first."""
    return _listed(_core.history, options)


def state(**options: Unpack[StateOptions]) -> Records:
    """Lists the marks and the positions that a destination keeps."""
    return _listed(_core.state, options)


def set_state(*, value: Bound, **options: Unpack[StateOptions]) -> None:
    """Says where the next run of `dest_table` goes on from."""
    _core.set_state(flags_of({"value": "" if value is None else value, **options}))


def reset_state(**options: Unpack[StateOptions]) -> int:
    """Forgets the marks of `dest_table`, keeps its rows, and returns how many marks there were."""
    return int(_core.reset_state(flags_of(options)))


def maintain(
    *,
    dest_uri: str,
    dest_table: str | None = None,
    dry_run: bool = False,
    **options: Unpack[Resources],
) -> Records:
    """Compacts a lake's tables, and removes their expired files."""
    given = {"dest_uri": dest_uri, "dest_table": dest_table, "dry_run": dry_run}
    return _listed(_core.maintain, {**given, **options})


def capture_status(
    *,
    source_uri: str,
    slot: str | None = None,
    dest_uri: str | None = None,
    **options: Unpack[Resources],
) -> Records:
    """Lists a log's slots, with their positions and lags."""
    given = {"source_uri": source_uri, "slot": slot, "dest_uri": dest_uri}
    return _listed(_core.capture_status, {**given, **options})


def drop_capture(
    *, source_uri: str, slot: str | None = None, **options: Unpack[Resources]
) -> dict[str, Any]:
    """Removes a slot and its publication, and returns what they were."""
    return _listed(_core.drop_capture, {"source_uri": source_uri, "slot": slot, **options})[0]
