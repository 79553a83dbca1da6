"""Real database servers and brokers, each in a temporary folder and on a free loopback port.
scripts/servers installs them."""

import contextlib
import functools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pymongo
import pytest

from servers import SECRET, free_port, iceberg_catalogs, minio, serving

AS_ROOT = ["--user=root"] if os.geteuid() == 0 else []


@functools.cache
def home():
    script = Path(__file__).parents[2] / "scripts/servers"
    return Path(subprocess.check_output([script], text=True).strip())


def installed(path):
    if not (home() / path).exists():
        pytest.skip(f"scripts/servers could not install {path}")
    return str(home() / path)


def quietly(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def certificate(folder, name="server"):
    """A self-signed one for 127.0.0.1, and its key."""
    paths = [f"{folder}/{name}.crt", f"{folder}/{name}.key"]
    command = [installed("bin/openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    command += ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    quietly(*command, "-out", paths[0], "-keyout", paths[1])
    return paths


class Server:
    def __init__(self, port, folder, **more):
        self.port, self.folder = port, Path(folder)
        self.address = f"127.0.0.1:{port}"
        self.__dict__.update(more)


def mysql_folders(folder):
    """At its start, a server deletes all temporary tables in its tmpdir, so none may share one."""
    return [f"--datadir={folder}/data", f"--tmpdir={folder}"]


def mysql_settings(folder, port, durable):
    """The odd zone and mode show that no result depends on the server's."""
    cert, key = certificate(folder)
    Path(folder, "init.sql").write_text(
        "SET sql_log_bin = 0;\n"
        f"CREATE USER IF NOT EXISTS tester IDENTIFIED BY '{SECRET}';\n"
        "GRANT ALL ON *.* TO tester WITH GRANT OPTION;\n"
    )
    settings = [f"--port={port}", "--bind-address=127.0.0.1", "--socket=", "--local-infile=1"]
    settings += [f"--init-file={folder}/init.sql", f"--ssl-cert={cert}", f"--ssl-key={key}"]
    settings += ["--default-time-zone=+05:45", "--sql-mode=", "--skip-name-resolve"]
    if durable:
        return [*settings, "--innodb-buffer-pool-size=1G"]
    return [*settings, "--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0"]


def mysql_command(folder):
    """With the environment that it needs. It makes the data folder if there is none.
    TEST_MYSQLD names another version's server."""
    program = os.environ.get("TEST_MYSQLD") or installed("bin/mysqld")
    command = [program, "--no-defaults", *mysql_folders(folder), *AS_ROOT]
    command += ["--performance-schema=OFF", "--mysqlx=OFF"]
    if not Path(folder, "data").exists():
        quietly(
            *command, "--skip-log-bin", "--innodb-redo-log-capacity=8M", "--initialize-insecure"
        )
    return command, {}


def mariadb_command(folder):
    root = installed("more/debian/usr")
    libraries = {"LD_LIBRARY_PATH": f"{root}/lib/x86_64-linux-gnu"}
    command = [f"{root}/sbin/mariadbd", "--no-defaults", f"--basedir={root}", *AS_ROOT]
    command += [*mysql_folders(folder), f"--lc-messages-dir={root}/share/mysql"]
    if not Path(folder, "data").exists():
        script = "".join(
            Path(root, "share/mysql", f"mysql_system_tables{part}.sql").read_text()
            for part in ("", "_data")
        )
        os.mkdir(f"{folder}/data")
        setup = "CREATE DATABASE mysql;\nUSE mysql;\n" + script
        quietly(*command, "--bootstrap", input=setup, env=os.environ | libraries)
    return command, libraries


@contextlib.contextmanager
def mysql(durable=False):
    port = free_port()
    memory = None if durable or not os.path.isdir("/dev/shm") else "/dev/shm"
    with tempfile.TemporaryDirectory(dir=memory) as folder:
        command = [*mysql_command(folder)[0], "--skip-log-bin"]
        with serving(command + mysql_settings(folder, port, durable), port):
            yield Server(port, folder, scheme="mysql")


@contextlib.contextmanager
def mariadb(*options):
    """The options are for settings that only a restart can change."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        command, libraries = mariadb_command(folder)
        command += [*options, *mysql_settings(folder, port, False)]
        with serving(command, port, **libraries):
            yield Server(port, folder, scheme="mariadb")


@contextlib.contextmanager
def mongodb(replica_set=True):
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        command = [installed("bin/mongod"), "--dbpath", folder, "--port", str(port)]
        command += ["--bind_ip", "127.0.0.1", "--nounixsocket", "--quiet"]
        command += ["--setParameter", "diagnosticDataCollectionEnabled=false"]
        with serving(command + ["--replSet", "tests"] * replica_set, port):
            server = Server(port, folder)
            with pymongo.MongoClient(server.address, directConnection=True) as client:
                if replica_set:
                    members = [{"_id": 0, "host": server.address}]
                    client.admin.command("replSetInitiate", {"_id": "tests", "members": members})
                while not client.admin.command("hello")["isWritablePrimary"]:
                    time.sleep(0.05)
            yield server


def lone_mongodb():
    return mongodb(replica_set=False)


def duckdb_library():
    script = Path(__file__).parents[2] / "scripts/environment"
    return subprocess.check_output([script, "build"], text=True).strip() + "/lib/libduckdb.so"


def clickhouse_config(folder):
    """A cluster of this one server, and users with the password SECRET beside the default one."""
    port = free_port()
    login = f"<password>{SECRET}</password>"
    reads = "<grants><query>GRANT SELECT ON test_*.*</query></grants>"
    Path(folder, "users.xml").write_text(f"""<clickhouse>
      <profiles>
        <default/>
        <reader><readonly>1</readonly></reader>
        <capped><limit>1</limit></capped>
        <capped_reader><readonly>1</readonly><limit>1</limit></capped_reader>
      </profiles>
      <users>
        <default><password/></default>
        <writer>{login}</writer>
        <reader>{login}<profile>reader</profile>{reads}</reader>
        <capped>{login}<profile>capped</profile></capped>
        <capped_reader>{login}<profile>capped_reader</profile></capped_reader>
        <tenant>{login}<databases><tenants>
          <t><filter>id = 1</filter></t><hidden><filter>0</filter></hidden>
        </tenants></databases></tenant>
      </users>
    </clickhouse>""")
    Path(folder, "config.xml").write_text(f"""<clickhouse>
      <tcp_port>{port}</tcp_port>
      <users_config>{folder}/users.xml</users_config>
      <macros><shard>1</shard><replica>a</replica></macros>
      <remote_servers><here><shard>
        <replica><host>127.0.0.1</host><port>{port}</port></replica>
      </shard></here></remote_servers>
      <access_control_improvements>
        <select_from_system_db_requires_grant>true</select_from_system_db_requires_grant>
      </access_control_improvements>
    </clickhouse>""")
    return f"{folder}/config.xml"


@contextlib.contextmanager
def clickhouse():
    """The engine that ClickHouse's makers publish as chdb, behind its own HTTP interface."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        program = (
            "import ctypes, sys; given = [each.encode() for each in sys.argv[1:]]; "
            "ctypes.CDLL(sys.argv[1]).chdb_query_cmdline"
            "(len(given), (ctypes.c_char_p * len(given))(*given))"
        )
        wait = "SELECT sleepEachRow(1) FROM system.numbers SETTINGS max_block_size = 1"
        command = [sys.executable, "-c", program]
        command += [installed("more/node_modules/@chdb/lib-linux-x64-gnu/libchdb.so")]
        command += [f"--path={folder}/data", "--listen_host=127.0.0.1", f"--http_port={port}"]
        command += [f"--config-file={clickhouse_config(folder)}"]
        command += [f"--query=SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP; {wait}"]
        with serving(command, port, HOME=folder, TZ="Asia/Kathmandu"):
            yield Server(port, folder)


@contextlib.contextmanager
def kafka():
    """One broker, with a second listener that wants SASL over TLS."""
    port, secure, controller = free_port(), free_port(), free_port()
    with tempfile.TemporaryDirectory() as folder:
        cert, key = certificate(folder)
        Path(folder, "both.pem").write_text(Path(key).read_text() + Path(cert).read_text())
        module = "org.apache.kafka.common.security.plain.PlainLoginModule"
        login = f'{module} required user_tester="{SECRET}";'
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://127.0.0.1:{port},SASL_SSL://127.0.0.1:{secure},"
            f"CONTROLLER://127.0.0.1:{controller}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,"
            "CONTROLLER:PLAINTEXT",
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": f"{folder}/both.pem",
            "log.dirs": f"{folder}/data",
            "auto.create.topics.enable": "true",
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
        }
        file = Path(folder, "server.properties")
        file.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        java = [installed("bin/java"), "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        java += ["-cp", installed("more/kafka") + "/*"]
        quietly(*java, "kafka.tools.StorageTool", "format", "-t", "A" * 21 + "Q", "-c", file)
        with serving([*java, "kafka.Kafka", file], port):
            yield Server(port, folder, secure_address=f"127.0.0.1:{secure}")


@contextlib.contextmanager
def turso():
    port = free_port()
    program = installed("more/node_modules/@tursodatabase/cli-linux-x64-gnu/tursodb")
    with tempfile.TemporaryDirectory() as folder:
        command = [program, f"{folder}/data.db", "--sync-server", f"127.0.0.1:{port}"]
        with serving(command, port, HOME=folder):
            yield Server(port, folder)


@contextlib.contextmanager
def influxdb(**more):
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "REPORTING_DISABLED": "true",
            "BIND_ADDRESS": f"127.0.0.1:{free_port()}",
            "HTTP_BIND_ADDRESS": f"127.0.0.1:{port}",
            "MONITOR_STORE_ENABLED": "false",
            "META_DIR": f"{folder}/meta",
            "DATA_DIR": f"{folder}/data",
            "DATA_WAL_DIR": f"{folder}/wal",
        } | more
        environment = {f"INFLUXDB_{name}": value for name, value in settings.items()}
        Path(folder, "influxdb.conf").write_text("reporting-enabled = false\n")
        command = [installed("more/debian/usr/bin/influxd"), "-config", f"{folder}/influxdb.conf"]
        with serving(command, port, **environment):
            yield Server(port, folder)


@contextlib.contextmanager
def iceberg_rest():
    with iceberg_catalogs(installed("bin/java"), installed("more/iceberg")) as port:
        yield Server(port, "")


@contextlib.contextmanager
def on_demand():
    """Gives a function that starts a server, by its name, when it is first asked for."""
    known = [
        mysql,
        mariadb,
        mongodb,
        lone_mongodb,
        clickhouse,
        kafka,
        influxdb,
        minio,
        iceberg_rest,
    ]
    named = {each.__name__: each for each in known}
    with contextlib.ExitStack() as running:
        yield functools.cache(lambda name: running.enter_context(named[name]()))
