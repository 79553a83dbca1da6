import http.server
import os
import re
import shutil
import ssl
import subprocess
import sys
import threading
from importlib import metadata
from pathlib import Path

import duckdb
import pytest

import floodmark

ARCHIVE = Path(os.environ["TEST_ARCHIVE"])
ROOT = Path(__file__).parents[2]
EXAMPLES = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
]


@pytest.fixture(
    params=[ARCHIVE / "bin/floodmark", shutil.which("floodmark")], ids=["archive", "wheel"]
)
def command(request):
    return request.param


def test_the_command_runs_the_main_job_with_no_environment(shop, command):
    job = ["--source-uri", shop.uri, "--source-table", "orders", "--dest-uri", "duckdb:///lake.db"]
    job += ["--incremental-strategy", "merge", "--incremental-key", "updated_at"]
    subprocess.run([command, "ingest", *job], env={}, check=True)
    shop.add_orders(101, 105)
    subprocess.run([command, "ingest", *job], env={}, check=True)
    with duckdb.connect("lake.db") as lake:
        assert lake.sql("FROM orders ORDER BY id").fetchall() == shop.rows()


@pytest.mark.parametrize(
    "home", [ARCHIVE, Path(floodmark.__file__).parent], ids=["archive", "wheel"]
)
def test_only_the_c_library_comes_from_outside(home):
    listing = subprocess.check_output(["ldd", home / "bin/floodmark"], text=True)
    assert "not found" not in listing
    found = [Path(path).resolve() for path in re.findall(r"=> (\S+)", listing)]
    outside = {path.name.split(".")[0] for path in found if not path.is_relative_to(home)}
    assert outside <= {"libc", "libm", "libdl", "librt", "libpthread", "libresolv", "libutil"}


def test_the_systems_certificate_authorities_are_trusted(command):
    bundle = "/etc/ssl/certs/ca-certificates.crt"
    # In a namespace of its own, where the server's certificate is the system's list.
    trusting = [
        "unshare",
        "--mount",
        "--map-root-user",
        "sh",
        "-c",
        f'mount --bind cert.pem {bundle} && exec "$@"',
        "sh",
    ]
    subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        ["openssl", "req", "-x509", "-noenc", "-keyout", "key.pem", "-out", "cert.pem", *subject],
        check=True,
        capture_output=True,
    )
    if subprocess.run([*trusting, "true"], capture_output=True).returncode != 0:
        pytest.skip(f"{bundle} cannot be mounted over here")
    Path("t.csv").write_text("n\n7\n")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        load = [
            "env",
            "-i",
            command,
            "ingest",
            "--source-uri",
            f"https://127.0.0.1:{server.server_port}/t.csv",
            "--dest-uri",
            "file://copy.csv",
        ]
        untrusted = subprocess.run(load, capture_output=True, text=True)
        trusted = subprocess.run([*trusting, *load], capture_output=True, text=True)
        server.shutdown()
    assert untrusted.returncode == 1 and "certificate" in untrusted.stderr
    assert trusted.returncode == 0 and Path("copy.csv").read_text().split() == ["n", "7"]


def test_licences_are_bundled():
    assert "libarrow" in (ARCHIVE / "licenses/THIRD-PARTY").read_text()
    assert any("licenses/libarrow/" in str(path) for path in metadata.files("floodmark"))


@pytest.mark.parametrize("order", ["floodmark, pyarrow, duckdb", "duckdb, pyarrow, floodmark"])
def test_either_import_order_works(order):
    program = f"""if True:
        import {order}, pyarrow.parquet
        rows = duckdb.sql("FROM range(5)")
        floodmark.run_ingest(source=rows, dest_uri="duckdb:///lake.db", dest_table="t")
        floodmark.run_ingest(source_uri="duckdb:///lake.db", source_table="t",
            dest_uri="file://t.parquet")
        print(pyarrow.parquet.read_table("t.parquet")["range"].to_pylist())"""
    assert subprocess.check_output([sys.executable, "-c", program]) == b"[0, 1, 2, 3, 4]\n"


@pytest.mark.parametrize("code", EXAMPLES)
def test_the_examples_in_the_manual_hold(code, shop, warehouse, request):
    """Each ends by showing a value, which a comment beside it states."""
    names = {"SHOP": shop.uri, "WAREHOUSE": warehouse.uri}
    if "spark" in code:
        names["spark"] = request.getfixturevalue("spark")
    printed = []
    exec(code, names | {"print": lambda value: printed.append(str(value))})
    assert printed == re.findall(r"print\(.*\)  # (.*)", code) != []
