"""Where marks are kept. A `with` block makes a store the current one, in its thread or task."""

import contextvars
import os
from typing import Self

from floodmark import _core
from floodmark.errors import ValidationError
from floodmark.marks import HWM

_entered: contextvars.ContextVar[tuple["HWMStore", ...]] = contextvars.ContextVar(
    "floodmark_stores", default=()
)


class HWMStore:
    """Keeps high-water marks between runs. Threads and tasks may share a store."""

    def __init__(self, native: _core.Store) -> None:
        self.native = native

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _entered.set(_entered.get()[:-1])

    def get_hwm(self, name: str) -> HWM | None:
        mark = self.native.get(name)
        return None if mark is None else HWM.of(mark)

    def set_hwm(self, hwm: HWM) -> None:
        self.native.set(hwm.to_core())


class MemoryHWMStore(HWMStore):
    def __init__(self) -> None:
        super().__init__(_core.Store.memory())


class YAMLHWMStore(HWMStore):
    """Keeps each mark in its own file in a folder. It opens onETL's files too."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(_core.Store.yaml(os.path.abspath(os.path.expanduser(path))))


class SQLHWMStore(HWMStore):
    """Keeps each mark in one row of a table that the first save creates."""

    def __init__(self, connection: str, table: str = "_floodmark_hwm") -> None:
        super().__init__(_core.Store.sql(connection, table))


def current_store() -> HWMStore:
    if not _entered.get():
        raise ValidationError(
            "an incremental strategy needs a store. Enter one first, as in "
            "`with YAMLHWMStore(path=...), IncrementalStrategy():`."
        )
    return _entered.get()[-1]
