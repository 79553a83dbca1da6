"""Real servers for the file tests, each on a free loopback port."""

import contextlib
import functools
import http.server
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from pathlib import Path

from pyarrow import fs

# No SDK may look for credentials or a region anywhere but in what a test gives it.
os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_REGION": "us-east-1"}
SECRET = "CANARY-secret"


def free_port():
    """A server takes seconds to bind it. So it is below the ports that the kernel hands out, and
    this process keeps it from the other workers by holding a socket that is named after it."""
    for port in range(20_000, 32_768):
        with socket.socket() as trial, socket.socket(socket.AF_UNIX) as claim:
            try:
                claim.bind(f"\0floodmark-tests-{port}")
                trial.bind(("127.0.0.1", port))
            except OSError:
                continue
            claim.detach()
            return port
    raise RuntimeError("no port is free")


@contextlib.contextmanager
def serving(command, port, **environment):
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, env=os.environ | environment, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + 60
            while process.poll() is None and time.monotonic() < deadline:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            else:
                log.seek(0)
                raise RuntimeError(f"{command[0]} did not start: {log.read().decode()}")
            yield
        finally:
            process.kill()
            process.wait()


class Store:
    """A place for files: floodmark's URI for a path, and pyarrow's file system for the same."""

    def __init__(self, scheme, system, options="", root="", delta_options=None):
        self.scheme, self.system, self.options = scheme, system, options
        self.root, self.delta_options = root, delta_options

    def new_folder(self):
        path = f"{self.root}b{uuid.uuid4().hex}"
        self.system.create_dir(path)
        return path

    def uri(self, path, delta=False):
        scheme = self.scheme + "+delta" * delta
        return f"{'delta' if scheme == 'file+delta' else scheme}://{path}{self.options}"

    def put(self, path, data):
        with self.system.open_output_stream(path, compression=None) as stream:
            stream.write(data)

    def files(self, folder):
        found = self.system.get_file_info(fs.FileSelector(folder, True, recursive=True))
        return sorted(each.path for each in found if each.is_file)


def disk(folder):
    return Store("file", fs.LocalFileSystem(), root=f"{folder}/")


@contextlib.contextmanager
def minio():
    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    settings = {"ROOT_USER": "tester", "ROOT_PASSWORD": SECRET, "UPDATE": "off", "BROWSER": "off"}
    settings = {f"MINIO_{name}": value for name, value in settings.items()}
    with tempfile.TemporaryDirectory() as folder:
        command = ["minio", "server", "--quiet", "--address", f"127.0.0.1:{port}", f"{folder}/data"]
        with serving(command, port, HOME=folder, MINIO_CALLHOME_ENABLE="off", **settings):
            system = fs.S3FileSystem(
                access_key="tester",
                secret_key=SECRET,
                region="us-east-1",
                endpoint_override=endpoint,
                allow_bucket_creation=True,
                retry_strategy=fs.AwsDefaultS3RetryStrategy(10),
            )
            access = {
                "access_key_id": "tester",
                "secret_access_key": SECRET,
                "endpoint_url": endpoint,
            }
            options = "?" + "&".join(f"{name}={value}" for name, value in access.items())
            access |= {"region": "us-east-1", "allow_http": "true", "conditional_put": "etag"}
            yield Store("s3", system, options, delta_options=access)


@contextlib.contextmanager
def iceberg_catalogs(java, jars):
    port = free_port()
    command = [java, "-Xmx768m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{jars}/*"]
    with serving([*command, Path(__file__).with_name("IcebergCatalogs.java"), str(port)], port):
        yield port


@contextlib.contextmanager
def sftp(folder, home):
    """Gives the server's address, and a known_hosts file that holds its key."""
    port = free_port()
    command = ["rclone", "serve", "sftp", str(folder), "--addr", f"127.0.0.1:{port}"]
    command += [
        "--user",
        "tester",
        "--pass",
        SECRET,
        "--dir-cache-time",
        "0",
        "--cache-dir",
        str(home),
    ]
    with serving(command, port, HOME=str(home)):
        keys = [f"[127.0.0.1]:{port} {key.read_text()}\n" for key in Path(home).rglob("*.pub")]
        (home / "known_hosts").write_text("".join(keys))
        yield f"tester:{SECRET}@127.0.0.1:{port}", home / "known_hosts"


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextlib.contextmanager
def web(folder, handler=QuietHandler, tls=None):
    server = http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(handler, directory=folder)
    )
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
    try:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


@contextlib.contextmanager
def azurite(*program):
    port = free_port()
    key = "Q0FOQVJZLXNlY3JldA=="
    command = [*program, "--blobHost", "127.0.0.1", "--blobPort", str(port), "--silent"]
    command += ["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck"]
    with serving(command, port, AZURITE_ACCOUNTS=f"tester:{key}"):
        where = {f"{kind}_storage_authority": f"127.0.0.1:{port}" for kind in ("blob", "dfs")}
        where |= {f"{kind}_storage_scheme": "http" for kind in ("blob", "dfs")}
        options = f"?account_name=tester&account_key={key}&endpoint_url=http://127.0.0.1:{port}"
        yield Store("az", fs.AzureFileSystem("tester", account_key=key, **where), options)


@contextlib.contextmanager
def gcs_emulator():
    port = free_port()
    command = [sys.executable, Path(__file__).with_name("gcs_emulator.py"), str(port)]
    with serving(command, port):
        system = fs.GcsFileSystem(
            anonymous=True, scheme="http", endpoint_override=f"127.0.0.1:{port}", project_id="test"
        )
        yield Store("gs", system, f"?anonymous=true&endpoint_url=http://127.0.0.1:{port}")
