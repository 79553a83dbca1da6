"""PostgreSQL servers whose log can be read, and runs and streams that read it."""

import contextlib
import os
import shutil
import signal
import tempfile
import time
from pathlib import Path

import psycopg

from command import Pipe, finish, floodmark, report_of
from database_servers import quietly
from engines import Postgres
from postgres_servers import AS_SERVER, hand_over
from servers import SECRET, free_port

# A folder with another version's programs, to run these tests against that.
PROGRAMS = os.environ.get("TEST_POSTGRES_PROGRAMS", "")
# PostgreSQL keeps a value of this size out of line, and leaves it out of the log unless it changes.
LARGE = "(SELECT string_agg(md5(g || '{}'), '') FROM generate_series(1, 300) g)"


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return result


class Cluster:
    """One data folder. Its role loader may replicate and make databases, and is no superuser."""

    def __init__(self, folder, name, programs=PROGRAMS):
        self.folder, self.name, self.port, self.programs = folder, name, free_port(), programs
        self.uri = f"postgresql://loader:{SECRET}@127.0.0.1:{self.port}"

    def program(self, name, *arguments):
        quietly(*AS_SERVER, os.path.join(self.programs, name), *arguments, cwd=self.folder)

    def control(self, *arguments):
        log = f"--log={self.name}.log"
        self.program("pg_ctl", f"--pgdata={self.name}", log, f"-o-p{self.port}", *arguments)

    def start(self):
        self.control("start")

    def stop(self, mode="immediate"):
        if (self.folder / self.name / "postmaster.pid").exists():
            self.control("stop", f"--mode={mode}")

    def administer(self, *statements, database="postgres"):
        uri = f"{self.uri.replace('loader', 'tester')}/{database}"
        with psycopg.connect(uri, autocommit=True) as session:
            for statement in statements:
                session.execute(statement)

    def backup(self, name, *options):
        copy = Cluster(self.folder, name)
        where = [f"--pgdata={name}", f"--dbname={self.uri}"]
        self.program("pg_basebackup", *where, "--checkpoint=fast", "--no-sync", *options)
        return copy

    @contextlib.contextmanager
    def running(self):
        self.start()
        try:
            yield self
        finally:
            self.stop()


@contextlib.contextmanager
def cluster(programs=PROGRAMS, **settings):
    usual = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", "fsync": "off"}
    usual |= {"wal_level": "logical", "max_prepared_transactions": 4, "wal_writer_delay": "10ms"}
    usual |= {"timezone": "Asia/Kathmandu", "datestyle": "SQL,DMY"}
    in_memory = shutil.disk_usage("/dev/shm").free > 8 << 30
    with tempfile.TemporaryDirectory(dir="/dev/shm" if in_memory else None) as name:
        made = Cluster(Path(name), "primary", programs)
        (made.folder / "password").write_text(SECRET)
        hand_over(made.folder)
        login = ["--username=tester", "--pwfile=password", "--auth=scram-sha-256"]
        made.program("initdb", "primary", *login, "--encoding=UTF8", "--locale=C", "--no-sync")
        with (made.folder / "primary/postgresql.conf").open("a") as file:
            file.writelines(f"{key} = '{value}'\n" for key, value in (usual | settings).items())
        with made.running():
            made.administer(
                "SELECT set_config(name, '1', false) FROM pg_settings WHERE name ~ '^scram_iter'",
                f"CREATE ROLE loader LOGIN REPLICATION CREATEDB CREATEROLE PASSWORD '{SECRET}'",
                "ALTER SCHEMA public OWNER TO pg_database_owner",
                database="template1",
            )
            yield made


class Logged(Postgres):
    def __init__(self, cluster):
        super().__init__(server=cluster.uri)
        self.cluster = cluster

    @property
    def log_uri(self):
        return self.uri.replace("postgresql://", "postgresql+cdc://")

    def administer(self, sql):
        """Only a superuser may end an autovacuum worker, as a forced drop does."""
        self.cluster.administer(sql) if sql.startswith("DROP") else super().administer(sql)

    def move_to(self, cluster):
        self.cluster, self.server, self.uri = cluster, cluster.uri, f"{cluster.uri}/{self.name}"

    def slots(self, column="slot_name"):
        ours = "pg_replication_slots WHERE database = current_database()"
        return [row[0] for row in self.rows(ours, column)]

    def published(self):
        return [row[0] for row in self.rows("pg_publication_tables", "tablename")]

    def drop_slots(self):
        def is_done():
            with contextlib.suppress(psycopg.errors.ObjectInUse, psycopg.errors.UndefinedObject):
                return self.slots("pg_drop_replication_slot(slot_name)::text") is not None

        eventually(is_done)

    def close(self):
        self.drop_slots()
        names = self.rows("pg_publication", "quote_ident(pubname)")
        drops = [f"DROP PUBLICATION {name}" for (name,) in names]
        self.cluster.administer(*drops, database=self.name)
        super().close()


class Capture(Pipe):
    """A Pipe that reads the log. ALL in its options makes it take every table."""

    def arguments(self, command="ingest", **options):
        return super().arguments(command, **({"source_uri": self.source.log_uri} | options))

    def follows(self, *tables, **options):
        """Loads by the log alone, and checks that the tables are equal."""
        report = self.load(**options)
        for each in report.get("tables", [report]):
            assert (each["method"], each["repairs"]) == ("log", 0), report["stderr"]
        self.check(*tables)
        return report

    def repairs(self, reason, *tables, **options):
        report = self.load(**options)
        assert sum(each["repairs"] for each in report.get("tables", [report])) > 0
        assert reason in report["stderr"]
        self.check(*tables)
        return report

    def check(self, *tables):
        for table in tables or ["t"]:
            columns = ", ".join(self.source.columns(table))
            assert self.dest.rows(table, columns) == self.source.rows(table)

    def capture(self, action, *more):
        return floodmark("capture", action, "--source-uri", self.source.log_uri, "--json", *more)

    def waits_for_a_lock(self):
        here = "datname = current_database() AND wait_event_type = 'Lock'"
        return self.dest.rows(f"pg_stat_activity WHERE {here}", "pid")

    @contextlib.contextmanager
    def held_in_table_a(self, **options):
        """Starts a run whose copy of the table a, with the key _id, waits until the block ends."""
        self.dest.run(
            "CREATE TABLE a (_id int PRIMARY KEY)",
            "CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS "
            "$$ BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END $$",
            "CREATE TRIGGER wait AFTER INSERT ON a EXECUTE FUNCTION wait()",
        )
        with self.dest.session() as blocker:
            blocker.execute("SELECT pg_advisory_lock(1)")
            process = self.start(jobs=1, **options)
            eventually(self.waits_for_a_lock)
            yield
        report_of(finish(process))

    def is_caught_up(self, *tables):
        made = self.dest.tables()
        return all(
            (table,) in made and self.dest.rows(table) == self.source.rows(table)
            for table in tables or ["t"]
        )

    @contextlib.contextmanager
    def stream(self, **options):
        """Stops it with SIGTERM at the end. The process then has its `report`."""
        process = self.start(**({"stream": True, "flush_interval": "50ms"} | options))
        try:
            yield process
        except BaseException:
            process.kill()
            print(finish(process).stderr)
            raise
        process.send_signal(signal.SIGTERM)
        process.report = report_of(finish(process))


ALL = {"source_table": None, "dest_table": "*"}
