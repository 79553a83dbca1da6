"""Web APIs on loopback: one whose replies a test writes, and the real Gitea and Datasette."""

import base64
import contextlib
import dataclasses
import http.server
import json
import os
import tempfile
import threading
import urllib.parse
import urllib.request
from pathlib import Path

from command import Pipe
from database_servers import Server, installed, quietly
from servers import SECRET, free_port, serving


@dataclasses.dataclass
class Asked:
    method: str
    target: str
    headers: dict
    body: str

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(urllib.parse.parse_qsl(self.target.partition("?")[2]))

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def form(self):
        return dict(urllib.parse.parse_qsl(self.body))


@dataclasses.dataclass
class Reply:
    body: object = None  # Bytes go as they are, and anything else as JSON.
    status: int = 200
    headers: dict = dataclasses.field(default_factory=dict)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        asked = Asked(self.command, self.path, headers, body)
        self.server.asked.append(asked)
        reply = self.server.answer(asked)
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        text = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response_only(reply.status)
        usual = {"Content-Length": len(text), "Content-Type": "application/json"}
        for name, value in (usual | {"Date": self.date_time_string()} | reply.headers).items():
            self.send_header(name, str(value))
        self.close_connection = "Content-Length" in reply.headers
        self.end_headers()
        self.wfile.write(text)

    do_POST = do_GET


class Api(http.server.ThreadingHTTPServer):
    """Set `answer` to a function from an Asked to a Reply, or to its body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.asked = f"http://127.0.0.1:{self.server_port}", []
        self.answer = lambda _: Reply(status=404)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        """A run may hang up at any time."""

    def close(self):
        self.shutdown()
        self.server_close()


class Rest(Pipe):
    """From the resource t of an API."""

    def __init__(self, api, dest, folder):
        super().__init__(self, dest)
        self.api, self.file = api, Path(folder, "api.json")
        self.uri = f"rest://{self.file}"

    def configure(self, *others, client=None, resource=None, **endpoint):
        own = {"name": "t", "endpoint": endpoint} | (resource or {})
        client = {"base_url": self.api.url} | (client or {})
        self.file.write_text(json.dumps({"client": client, "resources": [own, *others]}, indent=1))

    def ids(self):
        return [row[0] for row in self.dest.rows("t", "id")]


def records(*ids, **fields):
    return [{"id": n} | fields for n in ids]


GITEA_SETTINGS = """
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
"""


@contextlib.contextmanager
def gitea():
    """It has the user `tester`. `call` sends a request as that user."""
    port, is_root = free_port(), os.geteuid() == 0
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "app.ini")
        user = "nobody" if is_root else Path.home().owner()
        settings.write_text(GITEA_SETTINGS.format(user=user, port=port))
        command = ["env", f"HOME={folder}", f"USER={user}", installed("bin/gitea")]
        command += ["--config", str(settings), "--work-path", folder]
        if is_root:  # Gitea will not run as root.
            for path in (folder, settings):
                os.chown(path, 65534, 65534)
            command = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", *command]
        quietly(*command, "migrate", cwd=folder)
        login = ["--username", "tester", "--password", SECRET, "--email", "tester@example.com"]
        quietly(
            *command, "admin", "user", "create", *login, "--must-change-password=false", cwd=folder
        )
        url = f"http://127.0.0.1:{port}/api/v1"

        def call(method, path, **body):
            headers = {"Content-Type": "application/json"}
            headers["Authorization"] = (
                "Basic " + base64.b64encode(f"tester:{SECRET}".encode()).decode()
            )
            request = urllib.request.Request(
                f"{url}/{path}", json.dumps(body).encode(), headers, method=method
            )
            with urllib.request.urlopen(request, timeout=30) as reply:
                return json.load(reply)

        with serving([*command, "web"], port):
            yield Server(port, folder, url=url, call=call)


@contextlib.contextmanager
def datasette(path):
    port = free_port()
    command = [installed("more/web/bin/python"), "-m", "datasette", "serve", path]
    with serving([*command, "--host", "127.0.0.1", "--port", str(port)], port):
        yield f"http://127.0.0.1:{port}"
