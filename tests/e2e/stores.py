"""The other systems as databases, each through its own client or protocol.
Each takes a server of database_servers."""

import base64
import contextlib
import datetime
import functools
import json
import os
import sqlite3
import time
import urllib.error
import urllib.parse
import urllib.request
import uuid

import psycopg
import pymongo
import pymysql

import database_servers
from command import floodmark, report_of
from engines import Database, Postgres
from servers import SECRET


def post(url, body, **parameters):
    request = urllib.request.Request(
        f"{url}?{urllib.parse.urlencode(parameters)}".rstrip("?"), body.encode()
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return reply.read().decode()
    except urllib.error.HTTPError as error:
        raise RuntimeError(error.read().decode()) from None


def new_name():
    return "test_" + uuid.uuid4().hex


class Result:
    def __init__(self, names, rows):
        self.description, self.rows = [(name,) for name in names], rows

    def fetchall(self):
        return self.rows


class Mysql(Database):
    engine, parameter = "mysql", "%s"

    def __init__(self, server):
        self.server, self.name = server, None
        name = new_name()
        self.run(f"CREATE DATABASE {name}")
        self.name = name
        self.uri = f"{server.scheme}://tester:{SECRET}@{server.address}/{name}"

    @contextlib.contextmanager
    def session(self, **options):
        login = options | {
            "user": "tester",
            "password": SECRET,
            "database": self.name,
            "ssl": {"check_hostname": False},
        }
        start = "SET time_zone = '+00:00'"
        with pymysql.connect(
            host="127.0.0.1", port=self.server.port, autocommit=True, init_command=start, **login
        ) as connection:
            yield MysqlSession(connection)

    def tables(self):
        return sorted(self.query("SHOW TABLES"))

    def types(self, table):
        return {row[0]: row[1] for row in self.query(f"DESCRIBE {table}")}

    def close(self):
        self.run(f"DROP DATABASE {self.name}")


class MysqlSession:
    def __init__(self, connection):
        self.connection = connection

    def execute(self, sql, parameters=None):
        cursor = self.connection.cursor()
        cursor.execute(sql, parameters)
        return cursor


class Turso(Database):
    """Its server holds one database, so each has its own."""

    engine = "turso"

    def __init__(self, _server=None):
        self.stack = contextlib.ExitStack()
        self.server = self.stack.enter_context(database_servers.turso())
        self.uri = f"libsql://{self.server.address}"

    def session(self):
        return contextlib.nullcontext(self)

    def execute(self, sql):
        request = json.dumps({"requests": [{"type": "execute", "stmt": {"sql": sql}}]})
        reply = json.loads(post(f"http://{self.server.address}/v2/pipeline", request).encode())
        assert reply["results"][0]["type"] == "ok", reply
        result = reply["results"][0]["response"]["result"]

        def value(cell):
            if cell["type"] == "blob":
                return base64.b64decode(cell["base64"] + "==")
            return int(cell["value"]) if cell["type"] == "integer" else cell.get("value")

        return Result(
            [each["name"] for each in result["cols"]], [map(value, row) for row in result["rows"]]
        )

    def tables(self):
        return self.rows("sqlite_schema WHERE type = 'table'", "name")

    def close(self):
        self.stack.close()


class Clickhouse(Database):
    engine = "clickhouse"

    def __init__(self, server):
        self.server, self.name = server, "system"
        name = new_name()
        self.run(f"CREATE DATABASE {name}")
        self.name = name
        self.uri = f"clickhouse://{server.address}/{name}"

    def session(self):
        return contextlib.nullcontext(self)

    def execute(self, sql):
        settings = {
            "session_timezone": "UTC",
            "output_format_json_quote_64bit_integers": 0,
            "mutations_sync": 2,
            "output_format_json_quote_decimals": 1,
            "async_insert": 0,
        }
        reply = post(
            f"http://{self.server.address}/",
            sql,
            database=self.name,
            default_format="JSONCompactEachRowWithNames",
            **settings,
        )
        lines = [json.loads(line) for line in reply.split("\n") if line] or [[]]
        return Result(lines[0], lines[1:])

    def mirror(self, rows):
        self.run(
            "CREATE OR REPLACE TABLE t (id Int32, v Nullable(String), ts Nullable(Int32)) "
            "ORDER BY id"
        )
        self.run("INSERT INTO t FORMAT JSONCompactEachRow " + "\n".join(map(json.dumps, rows)))

    def tables(self):
        return sorted(self.query("SHOW TABLES"))

    def types(self, table):
        return {row[0]: row[1] for row in self.query(f"DESCRIBE {table}")}

    def close(self):
        self.run(f"DROP DATABASE {self.name} SYNC")


class Mongodb(Database):
    """SQL runs on a copy of the collection t."""

    engine = "mongodb"

    def __init__(self, server):
        self.server, self.name = server, new_name()
        self.client = pymongo.MongoClient(
            server.address, directConnection=True, tz_aware=True, uuidRepresentation="standard"
        )
        self.db = self.client[self.name]
        self.t = self.db.t
        self.uri = f"mongodb://{server.address}/{self.name}"

    def documents(self, collection="t", ids=False):
        return list(self.db[collection].find({}, None if ids else {"_id": 0}))

    def rows(self, table, columns="id, v, ts"):
        names = columns.replace("*", "id, v, ts").split(", ")
        with contextlib.closing(sqlite3.connect(":memory:")) as copy:
            copy.execute(f"CREATE TABLE t ({', '.join(names)})")
            rows = [[each.get(name) for name in names] for each in self.documents(table, True)]
            copy.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(names))})", rows)
            return copy.execute(f"SELECT * FROM t ORDER BY {', '.join(names)}").fetchall()

    def mirror(self, rows):
        self.t.drop()
        self.db.create_collection("t")
        for row in rows:
            self.t.insert_one(dict(zip(["id", "v", "ts"], row, strict=True)))

    def tables(self):
        """The lock is a document of _floodmark_state, which even a refused run takes."""
        return [
            (name,)
            for name in sorted(self.db.list_collection_names())
            if name != "_floodmark_state"
        ]

    def close(self):
        self.client.drop_database(self.name)
        self.client.close()


class Cratedb(Database):
    """A schema of the server at TEST_CRATEDB, which is HOST:HTTP_PORT:POSTGRES_PORT."""

    engine, parameter = "cratedb", "%s"

    def __init__(self, scheme):
        self.host, http, self.port = os.environ["TEST_CRATEDB"].split(":")
        self.name = new_name()
        self.address = f"{self.host}:{http if scheme == 'crate' else self.port}"
        self.uri = f"{scheme}://{self.address}/{self.name}"

    def session(self):
        login = {"host": self.host, "port": self.port, "user": "crate", "dbname": self.name}
        return psycopg.connect(**login, autocommit=True, cursor_factory=psycopg.ClientCursor)

    def query(self, sql):
        """A killed run may have left a renamed table's shards starting."""
        for _ in range(100):
            try:
                return super().query(sql)
            except psycopg.errors.InternalError_ as error:
                if "shard" not in str(error).split("\n")[0]:
                    raise
                time.sleep(0.1)
        return super().query(sql)

    def listed(self, kind):
        listing = "SELECT table_name FROM information_schema.tables WHERE table_schema = "
        return sorted(self.query(f"{listing}'{self.name}' AND table_type = '{kind}'"))

    def tables(self):
        """The lock is a row of _floodmark_state, which even a refused run takes."""
        return [each for each in self.listed("BASE TABLE") if each != ("_floodmark_state",)]

    def mirror(self, rows):
        """No refresh follows, and none comes by itself."""
        columns = "(id int, v text, ts int) CLUSTERED INTO 2 SHARDS WITH (refresh_interval = 0)"
        self.run("DROP TABLE IF EXISTS t", f"CREATE TABLE t {columns}")
        self.insert("t", *rows)

    def close(self):
        for kind, word in [("VIEW", "VIEW"), ("BASE TABLE", "TABLE")]:
            self.run(*[f'DROP {word} "{name}"' for (name,) in self.listed(kind)])


class ByDriver(Postgres):
    """PostgreSQL, which floodmark reaches through an ADBC or ODBC driver."""

    def __init__(self, kind, dialect=None):
        super().__init__()
        self.direct_uri = self.uri
        parts = urllib.parse.urlparse(self.uri)
        if kind == "adbc":
            driver = "more/python/adbc_driver_postgresql/libadbc_driver_postgresql.so"
            options = {"driver": database_servers.installed(driver), "uri": self.uri}
        else:
            options = {
                "Driver": database_servers.installed("lib/psqlodbcw.so"),
                "Server": parts.hostname,
                "Port": parts.port,
                "Database": self.name,
                "UID": parts.username,
                "PWD": parts.password,
            }
        options |= {"dialect": dialect} if dialect else {}
        self.uri = f"{kind}://?{urllib.parse.urlencode(options, quote_via=urllib.parse.quote)}"

    def session(self, autocommit=True):
        return self.connect(self.direct_uri, autocommit)


sqlite3.register_adapter(datetime.datetime, str)
# By name: its row in `floodmark connectors`, the server that it needs, and its class.
STORES = {
    "mysql": ("MySQL, MariaDB", "mysql", Mysql),
    "mariadb": ("MySQL, MariaDB", "mariadb", Mysql),
    "turso": ("Turso, libSQL", None, Turso),
    "clickhouse": ("ClickHouse", "clickhouse", Clickhouse),
    "mongodb": ("MongoDB", "mongodb", Mongodb),
    "lone_mongodb": ("MongoDB", "lone_mongodb", Mongodb),
    "adbc": ("ADBC or ODBC to PostgreSQL", None, lambda _: ByDriver("adbc")),
    "odbc": ("ADBC or ODBC to PostgreSQL", None, lambda _: ByDriver("odbc")),
    "standard_adbc": ("ADBC or ODBC to others", None, lambda _: ByDriver("adbc", "standard")),
    "standard_odbc": ("ADBC or ODBC to others", None, lambda _: ByDriver("odbc", "standard")),
}
# No package has its server, so `make test-cratedb` runs these against one of yours.
CRATEDB = ["cratedb", "crate"] if "TEST_CRATEDB" in os.environ else []
STORES |= {name: ("CrateDB", None, lambda _, name=name: Cratedb(name)) for name in CRATEDB}


def create(name, server_named):
    _, server, make = STORES[name]
    return make(server and server_named(server))


@functools.cache
def declared(store):
    """What floodmark says that it can do there."""
    systems = report_of(floodmark("connectors", "--json"))["systems"]
    return next(each for each in systems if each["name"] == STORES[store][0])
