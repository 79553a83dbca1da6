"""Which rows a DBReader reads. A `with` block makes a strategy the current one, in its thread or
task, and leaving it without an exception saves the mark."""

import contextvars
import weakref
from collections.abc import Iterator
from typing import Protocol, Self

from floodmark import _core
from floodmark.arguments import Distance, text_of
from floodmark.errors import ValidationError
from floodmark.marks import Edge, Value, from_core, to_core
from floodmark.stores import current_store

_entered: contextvars.ContextVar[tuple["Strategy", ...]] = contextvars.ContextVar(
    "floodmark_strategies", default=()
)


class Result(Protocol):
    native: _core.Rows


class Strategy:
    """The base of all read strategies. An instance serves one `with` block at a time."""

    keeps_mark = False

    def __init__(
        self,
        step: Distance = None,
        offset: Distance = None,
        start: Value | None = None,
        stop: Value | None = None,
    ) -> None:
        self._step, self._offset = (
            None if each is None else text_of(each) for each in (step, offset)
        )
        self._start, self._stop = to_core(start), to_core(stop)
        self._is_entered = self._has_unwritten = False
        self._results: weakref.WeakSet[Result] = weakref.WeakSet()
        self.native = _core.Strategy(None, self._step, None, self._start, self._stop)

    @property
    def current(self) -> Edge:
        """The lower edge of the latest window."""
        return Edge.of(self.native.current)

    @property
    def next(self) -> Edge:
        return Edge.of(self.native.next)

    def __enter__(self) -> Self:
        if self._is_entered:
            raise ValidationError("this strategy is in use. Give each block its own.")
        store = current_store().native if self.keeps_mark else None
        self.native = _core.Strategy(store, self._step, self._offset, self._start, self._stop)
        self._is_entered, self._has_unwritten = True, False
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self._commit()
        finally:
            self._is_entered = False
            self._results.clear()
            self.native.close()
            _entered.set(_entered.get()[:-1])

    def watch(self, result: Result) -> None:
        self._results.add(result)

    def note_unwritten(self) -> None:
        self._has_unwritten = True

    def _commit(self) -> None:
        """Buffers unread results first, since the mark may cover only rows that were read."""
        if self.keeps_mark and self._has_unwritten:
            raise ValidationError("the rows were not written, so the mark stays.")
        for result in list(self._results) if self.keeps_mark else []:
            result.native.keep_if_untouched()
        self._results.clear()
        self.native.commit()


class SnapshotStrategy(Strategy):
    """Reads every row. This is the default outside any `with` block."""

    def __init__(self) -> None:
        super().__init__()


class IncrementalStrategy(Strategy):
    """Reads the rows whose cursor is in (mark - offset, max]."""

    keeps_mark = True

    def __init__(self, offset: Distance = None) -> None:
        super().__init__(offset=offset)


class BatchStrategy(Strategy):
    """Iterating gives each window's (start, stop). The first pair is (None, None), because the
    strategy does not know its reader until the first read."""

    def __init__(
        self, step: Distance, start: Value | None = None, stop: Value | None = None
    ) -> None:
        if step is None:
            raise ValidationError("a batch strategy needs a step.")
        super().__init__(step=step, start=start, stop=stop)
        self._windows: Iterator[tuple[Value | None, Value | None]] = iter(())

    def __enter__(self) -> Self:
        super().__enter__()
        self._windows = self._advance()
        return self

    def __iter__(self) -> Iterator[tuple[Value | None, Value | None]]:
        if not self._is_entered:
            raise ValidationError("iterate over a batch strategy inside its `with` block.")
        return self._windows

    def _advance(self) -> Iterator[tuple[Value | None, Value | None]]:
        yield None, None
        while True:
            self._commit()
            if not self.native.advance():
                return
            yield from_core(self.native.current.value), from_core(self.native.next.value)


class SnapshotBatchStrategy(BatchStrategy):
    """Reads [start, start + step], then (previous, previous + step], up to stop."""


class IncrementalBatchStrategy(BatchStrategy):
    """Reads in steps from the stored mark, and saves the mark after each batch."""

    keeps_mark = True


def current_strategy() -> Strategy:
    strategy = _entered.get()[-1] if _entered.get() else SnapshotStrategy()
    # A task that was started inside a block may outlive it.
    if _entered.get() and not strategy._is_entered:
        raise ValidationError("the strategy's block has ended. Enter one in this task.")
    return strategy
