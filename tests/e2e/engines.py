"""The three engines, each through its own client. Nothing here uses floodmark."""

import collections
import contextlib
import os
import sqlite3
import uuid

import duckdb
import psycopg

ENGINES = ["postgres", "sqlite", "duckdb"]
EMPTIED = collections.defaultdict(list)  # The names of spare PostgreSQL databases, by server.
# Whether no one else is in this database, and all that a test has made in it is in a schema.
IS_REUSABLE = """
    SELECT datacl IS NULL AND datconnlimit = -1 AND datdba = current_user::regrole AND NOT EXISTS (
      SELECT FROM pg_stat_activity WHERE datid = d.oid AND pid <> pg_backend_pid()
      UNION ALL SELECT FROM pg_prepared_xacts WHERE database = datname
      UNION ALL SELECT FROM pg_db_role_setting WHERE setdatabase = d.oid
      UNION ALL SELECT FROM pg_replication_slots WHERE datoid = d.oid
      UNION ALL SELECT FROM pg_extension WHERE extname <> 'plpgsql'
      UNION ALL SELECT FROM pg_init_privs JOIN pg_class c ON c.oid = objoid
        WHERE classoid = 'pg_class'::regclass AND objsubid = 0 AND relacl <> initprivs
      UNION ALL SELECT FROM pg_shdepend WHERE dbid = d.oid AND deptype = 'a' AND objid < 16384
      UNION ALL SELECT FROM pg_event_trigger UNION ALL SELECT FROM pg_default_acl
      UNION ALL SELECT FROM pg_publication UNION ALL SELECT FROM pg_foreign_data_wrapper
    ) FROM pg_database d WHERE datname = current_database()"""
EMPTY = """
    DO $$ DECLARE name text; BEGIN
      FOR name IN SELECT nspname FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)'
      LOOP EXECUTE format('DROP SCHEMA %I CASCADE', name); END LOOP;
      CREATE SCHEMA public AUTHORIZATION pg_database_owner;
      GRANT USAGE ON SCHEMA public TO PUBLIC;
    END $$"""


class Database:
    """Statements take ? for parameters. Each call is its own session."""

    def run(self, *statements):
        with self.session() as session:
            for statement in statements:
                session.execute(statement)

    def insert(self, table, *rows):
        with self.session() as session:
            for row in rows:
                marks = ", ".join([self.parameter] * len(row))
                session.execute(f"INSERT INTO {table} VALUES ({marks})", row)

    def query(self, sql):
        with self.session() as session:
            return [tuple(row) for row in session.execute(sql).fetchall()]

    def rows(self, table, columns="*"):
        """In a fixed order, so that lists compare as multisets."""
        return ordered(self.query(f"SELECT {columns} FROM {table}"))

    def value(self, sql):
        return self.query(sql)[0][0]

    def columns(self, table):
        with self.session() as session:
            return [column[0] for column in session.execute(f"SELECT * FROM {table}").description]

    def close(self):
        pass


def ordered(rows):
    return sorted(rows, key=lambda row: [(value is not None, value) for value in row])


class Postgres(Database):
    engine = "postgres"
    parameter = "%s"

    def __init__(self, _folder=None, server=None):
        self.server = server or os.environ["TEST_POSTGRES_URI"]
        self.name = "test_" + uuid.uuid4().hex
        self.uri = f"{self.server}/{self.name}"
        emptied = EMPTIED[self.server]
        self.administer(
            f"ALTER DATABASE {emptied.pop()} RENAME TO {self.name}"
            if emptied
            else f"CREATE DATABASE {self.name}"
        )

    def administer(self, sql):
        with psycopg.connect(self.server + "/postgres", autocommit=True) as session:
            session.execute(sql)

    def session(self, autocommit=True):
        return self.connect(self.uri, autocommit)

    @staticmethod
    def connect(uri, autocommit):
        options = "-c timezone=UTC -c datestyle=ISO"
        return psycopg.connect(uri, autocommit=autocommit, options=options)

    def tables(self):
        return self.rows("pg_tables WHERE schemaname !~ '^(pg_|information_)'", "tablename")

    def types(self, table):
        return dict(
            self.query(
                "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute "
                f"WHERE attrelid = '{table}'::regclass AND attnum > 0"
            )
        )

    def reader_uri(self, *tables):
        """As a new role that can only SELECT from these tables."""
        role = "reader_" + uuid.uuid4().hex
        self.run(f"CREATE ROLE {role} LOGIN PASSWORD 'reader'")
        self.run(*(f"GRANT SELECT ON {table} TO {role}" for table in tables))
        return f"postgresql://{role}:reader@{self.uri.split('@')[1]}"

    def close(self):
        """Emptying a database for the next test is much quicker than making another."""
        with self.session() as session:
            if is_reusable := session.execute(IS_REUSABLE).fetchone()[0]:
                session.execute(EMPTY)
        if is_reusable:
            EMPTIED[self.server].append(self.name)
        else:
            self.administer(f"DROP DATABASE {self.name} WITH (FORCE)")


class Sqlite(Database):
    engine = "sqlite"
    parameter = "?"

    def __init__(self, folder):
        self.path = folder / f"{uuid.uuid4().hex}.db"
        self.uri = f"sqlite:///{self.path}"

    def session(self):
        session = sqlite3.connect(self.path, isolation_level=None, timeout=60)
        session.execute("PRAGMA synchronous = OFF")
        return contextlib.closing(session)

    def tables(self):
        if not self.path.exists():
            return []
        return self.rows("sqlite_schema WHERE type = 'table'", "name")

    def types(self, table):
        return dict(self.query(f"SELECT name, type FROM pragma_table_info('{table}')"))


class Duckdb(Database):
    engine = "duckdb"
    parameter = "?"

    def __init__(self, folder):
        self.path = folder / f"d{uuid.uuid4().hex}.duckdb"
        self.uri = f"duckdb:///{self.path}"

    def session(self):
        session = duckdb.connect(self.path, config={"autoinstall_known_extensions": False})
        session.execute("SET TimeZone = 'UTC'")
        return session

    def tables(self):
        return self.rows("duckdb_tables()", "table_name") if self.path.exists() else []

    def types(self, table):
        return {row[0]: row[1] for row in self.query(f"DESCRIBE {table}")}


def create(engine, folder):
    return {"postgres": Postgres, "sqlite": Sqlite, "duckdb": Duckdb}[engine](folder)
