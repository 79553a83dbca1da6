from collections.abc import Callable

Options = dict[str, list[str]]

class Value:
    kind: str
    text: str
    def __init__(self, kind: str, text: str, /) -> None: ...

class Edge:
    value: Value | None
    included: bool

class Hwm:
    name: str
    expression: str
    entity: str
    description: str
    kind: str
    value: Value | None
    def __init__(
        self,
        name: str,
        expression: str,
        entity: str,
        description: str,
        kind: str,
        value: Value | None,
        /,
    ) -> None: ...

class Partitioning:
    def __init__(
        self, column: str, count: int, mode: str, lower: Value | None, upper: Value | None, /
    ) -> None: ...

class Rows:
    def schema(self) -> object: ...
    def stream(self) -> object: ...
    def keep_if_untouched(self) -> None: ...

class Read(Rows): ...

class Store:
    @staticmethod
    def memory() -> Store: ...
    @staticmethod
    def yaml(folder: str, /) -> Store: ...
    @staticmethod
    def sql(uri: str, table: str, /) -> Store: ...
    def get(self, name: str, /) -> Hwm | None: ...
    def set(self, mark: Hwm, /) -> None: ...

class Strategy:
    current: Edge
    next: Edge
    def __init__(
        self,
        store: Store | None,
        step: str | None,
        offset: str | None,
        start: Value | None,
        stop: Value | None,
        /,
    ) -> None: ...
    def commit(self) -> None: ...
    def advance(self) -> bool: ...
    def close(self) -> None: ...

class Reader:
    is_cancelled: bool
    def __init__(
        self,
        uri: str,
        source: str,
        columns: list[str],
        where: str,
        hint: str,
        schema: dict[str, str],
        hwm: Hwm | None,
        partitioning: Partitioning | None,
        read_only: bool,
        /,
    ) -> None: ...
    def run(self, strategy: Strategy, /) -> Read: ...
    def has_data(self, strategy: Strategy, /) -> bool: ...
    def raise_if_no_data(self, strategy: Strategy, /) -> None: ...

class SplitRead:
    holds_snapshot: bool
    def __init__(self, options: Options, /) -> None: ...
    def __arrow_c_schema__(self) -> object: ...
    def tasks(self, partitioning: Partitioning, /) -> list[str]: ...

def ingest(options: Options, stream: object | None) -> str: ...
def verify(options: Options, stream: object | None) -> str: ...
def ingest_with(
    options: Options, width: int, run_tasks: Callable[[list[str]], list[str]], /
) -> str: ...
def run_task(task: str, /) -> str: ...
def open_task(task: str, /) -> Rows: ...
def plan_frame(options: Options, schema: object, /) -> str: ...
def stage_frame(ticket: str, stream: object, /) -> str: ...
def commit_frame(options: Options, schema: object, ticket: str, receipts: list[str], /) -> str: ...
def write(
    uri: str, table: str, if_exists: str, read: Read | None, stream: object | None, /
) -> int: ...
