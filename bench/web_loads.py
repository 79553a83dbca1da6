"""Loads from a REST API on this machine, whose pages are ready in memory."""

import hashlib
import http.server
import json
import threading
import urllib.parse

from databases import output
from peers import DUCKDB, Peer, script
from results import report
from setting import Setting
from timing import FLOODMARK, Job, JobError, run_in_turn

RECORDS, PAGE = 200_000, 1000
DLT = Peer(
    "dlt 1.31.0", ["dlt[duckdb,parquet]==1.31.0", DUCKDB], [], script("rest_with_dlt.py"), None
)


def record(n: int) -> dict[str, object]:
    return {
        "id": n,
        "customer": f"customer {n % 5000}",
        "status": ("open", "paid", "sent")[n % 3],
        "quantity": n % 17,
        "amount": n % 9973 / 4,
        "is_gift": n % 7 == 0,
        "note": hashlib.sha256(str(n).encode()).hexdigest(),
        "updated_at": f"2025-03-{n % 28 + 1:02}T{n % 24:02}:{n % 60:02}:00Z",
    }


def serve() -> http.server.HTTPServer:
    pages = {
        start: json.dumps(
            {"total": RECORDS, "data": [record(start + n) for n in range(PAGE)]}
        ).encode()
        for start in range(0, RECORDS, PAGE)
    }

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            query = urllib.parse.parse_qs(urllib.parse.urlsplit(self.path).query)
            page = pages[int(query["offset"][0])]
            self.send_response_only(200)
            self.send_header("Content-Length", str(len(page)))
            self.end_headers()
            self.wfile.write(page)

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def from_rest(setting: Setting) -> None:
    server, file, target = serve(), setting.folder / "api.json", setting.folder / "web.duckdb"
    endpoint = {
        "paginator": {"type": "offset", "limit": PAGE},
        "incremental": {"cursor_path": "updated_at", "initial_value": "2025-01-01T00:00:00Z"},
    }
    orders = {
        "name": "orders",
        "primary_key": "id",
        "write_disposition": "merge",
        "endpoint": endpoint,
    }
    client = {"base_url": f"http://127.0.0.1:{server.server_port}"}
    file.write_text(json.dumps({"client": client, "resources": [orders]}))

    def start_afresh() -> None:
        target.unlink(missing_ok=True)
        if setting.peers:
            setting.peers.forget()

    def check() -> None:
        sums = "SELECT count(DISTINCT note), sum(id), sum(amount * 4)::bigint FROM peer.orders"
        found = output("duckdb", "-csv", "-noheader", str(target), sums).strip()
        if found != f"{RECORDS},{sum(range(RECORDS))},{sum(n % 9973 for n in range(RECORDS))}":
            raise JobError(f"the copy's sums are {found}")

    ends = ["--source-uri", f"rest://{file}", "--dest-uri", f"duckdb:///{target}"]
    jobs = [Job("floodmark", [FLOODMARK, "ingest", *ends, "--dest-table", "peer.orders"])]
    if setting.peers:
        jobs.append(setting.peers.job(DLT, str(file), "duckdb", str(target)))
        jobs[-1].environment = jobs[-1].environment | {"NO_PROXY": "127.0.0.1"}
    for job in jobs:
        job.prepare, job.check = start_afresh, check
    run_in_turn(jobs, setting.rounds)
    server.shutdown()
    report(f"{RECORDS:,} records from a REST API to DuckDB", jobs)
