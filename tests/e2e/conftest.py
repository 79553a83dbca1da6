import contextlib
import functools
import itertools
import signal
import socket

import pytest

pytest.register_assert_rewrite("command", "logs", "model", "torture", "torture_stream")

import binlogs  # noqa: E402
import database_servers  # noqa: E402
import engines  # noqa: E402
import lakes  # noqa: E402
import logs  # noqa: E402
import oplogs  # noqa: E402
import servers  # noqa: E402
import stores  # noqa: E402
import web_apis  # noqa: E402
from command import Drop, Pipe  # noqa: E402
from engines import ENGINES  # noqa: E402

collect_ignore = [] if stores.CRATEDB else ["test_cratedb.py"]

# A word in the name of a test or of its fixtures, and its group.
SERVERS = {"binlog": "binlog", "oplog": "oplog"}
SERVERS |= {"kafka": "kafka", "topic": "kafka", "mariadb": "mysql", "mysql": "mysql"}
SERVERS |= {"mongo": "mongodb", "clickhouse": "clickhouse", "influx": "influxdb", "s3": "s3"}
SERVERS |= {"iceberg_rest": "iceberg_rest", "[gs": "emulators", "[az": "emulators"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Each worker starts the servers that it needs, so a server's tests all go to one worker."""
    for item in items:
        needs = f"{item.nodeid} {' '.join(item.fixturenames)}"
        server = next((name for name in SERVERS if name in needs), None)
        if server and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(SERVERS[server]))


def pytest_generate_tests(metafunc):
    if "bucket" in metafunc.fixturenames:
        metafunc.parametrize("bucket", ["s3", "gs", "az"], indirect=True)


@pytest.fixture(scope="session")
def s3():
    with servers.minio() as store:
        yield store


@pytest.fixture(scope="session")
def gs():
    with servers.gcs_emulator() as store:
        yield store


@pytest.fixture(scope="session")
def az():
    node = database_servers.installed("bin/node")
    with servers.azurite(
        node, database_servers.installed("more/node_modules/.bin/azurite-blob")
    ) as store:
        yield store


@pytest.fixture(scope="session")
def server():
    with database_servers.on_demand() as start:
        yield start


@pytest.fixture
def dead_port():
    """One that is held, and takes no connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def bucket(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session", autouse=True)
def signals_reach_children():
    """A run under nohup or in the background ignores these, and its children would too."""
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture
def database(tmp_path, request, server):
    """Makes empty databases, by engine name. A lake's may begin with its store, as in s3+delta."""
    made = []

    def make(engine):
        place, _, kind = engine.rpartition("+")
        if kind in lakes.LAKES:
            return lakes.create(
                kind, request.getfixturevalue(place) if place else servers.disk(tmp_path), server
            )
        is_store = engine in stores.STORES
        made.append(stores.create(engine, server) if is_store else engines.create(engine, tmp_path))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def pipe(database):
    return lambda source, dest: Pipe(database(source), database(dest))


@pytest.fixture(params=list(itertools.product(ENGINES, ENGINES)), ids="-".join)
def pair(request, pipe):
    """All nine pairs of engines."""
    return pipe(*request.param)


@pytest.fixture(params=list(zip(ENGINES, ENGINES[1:] + ENGINES[:1], strict=True)), ids="-".join)
def ring(request, pipe):
    """Each engine once as source and once as destination."""
    return pipe(*request.param)


@pytest.fixture(params=ENGINES)
def from_postgres(request, pipe):
    return pipe("postgres", request.param)


@pytest.fixture(params=ENGINES)
def from_sqlite(request, pipe):
    return pipe("sqlite", request.param)


@pytest.fixture(scope="session")
def log_server():
    """A new slot waits for every open transaction in the server, so each worker has its own."""
    with logs.cluster() as running:
        yield running


@pytest.fixture
def capture(log_server, database):
    """Makes pipes from a log, by their destination's engine."""
    with contextlib.ExitStack() as sources:
        yield lambda engine: logs.Capture(
            sources.enter_context(contextlib.closing(logs.Logged(log_server))), database(engine)
        )


@pytest.fixture
def log(capture):
    """A pipe from the log into PostgreSQL."""
    return capture("postgres")


@pytest.fixture(scope="session")
def binlog_servers():
    """Gives a function that starts MySQL or MariaDB when it is first asked for."""
    with contextlib.ExitStack() as running:
        yield functools.cache(lambda name: running.enter_context(binlogs.binlog_server(name)))


@pytest.fixture(params=binlogs.FLAVOURS)
def binlog(request, binlog_servers, database):
    """A pipe from an empty database's binlog into PostgreSQL."""
    with contextlib.closing(binlogs.Binlogged(binlog_servers(request.param))) as source:
        yield logs.Capture(source, database("postgres"))


@pytest.fixture(scope="session")
def oplog_server():
    with oplogs.oplog_server() as running:
        yield running


@pytest.fixture
def oplog(oplog_server, database):
    """A pipe from an empty database's change stream into PostgreSQL."""
    with contextlib.closing(oplogs.Oplogged(oplog_server)) as source:
        yield logs.Capture(source, database("postgres"))


@pytest.fixture
def light(pipe):
    """The quickest pair, for what does not depend on the engines."""
    return pipe("sqlite", "sqlite")


@pytest.fixture
def drop(database, tmp_path):
    """A folder of files, and a DuckDB database to load them into."""
    (tmp_path / "in").mkdir()
    return Drop(tmp_path / "in", database("duckdb"))


@pytest.fixture
def api():
    with contextlib.closing(web_apis.Api()) as running:
        yield running


@pytest.fixture
def rest(api, database, tmp_path):
    """A pipe from an API that the test writes, into DuckDB."""
    return web_apis.Rest(api, database("duckdb"), tmp_path)
