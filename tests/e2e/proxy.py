"""A loopback relay to a test's own server, which can pause or drop a connection on cue."""

import contextlib
import re
import socket
import threading


class Proxy:
    """Calls `action` when a client sends `cue`, at most `times` times, and then does its answer:

    "pass" forwards it; "drop" closes the connection instead; "lose reply" forwards it, waits for
    the server's answer, and closes the connection without passing that on.
    """

    def __init__(self, database, cue, action, times=1, options=None):
        address = re.search(r"127\.0\.0\.1:(\d+)", database.uri)
        self.server = ("127.0.0.1", int(address[1]))
        self.cue, self.action, self.times, self.fired = cue, action, times, 0
        self.engine = "proxy"  # So that another can stand before it.
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.uri = database.uri.replace(address[0], f"127.0.0.1:{self.listener.getsockname()[1]}")
        self.uri += "?sslmode=disable" * (database.engine == "postgres") + (options or "")

    def __enter__(self):
        threading.Thread(target=self.accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        close(self.listener)

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                server = socket.create_connection(self.server)
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                deaf = threading.Event()
                for relay in (self.requests, self.replies):
                    threading.Thread(target=relay, args=(client, server, deaf), daemon=True).start()

    def requests(self, client, server, deaf):
        with contextlib.suppress(OSError):
            while data := client.recv(1 << 16):
                if self.cue in data and self.fired < self.times:
                    self.fired += 1
                    answer = self.action()
                    if answer == "drop":
                        break
                    if answer == "lose reply":
                        deaf.set()
                server.sendall(data)
        close(client, server)

    def replies(self, client, server, deaf):
        with contextlib.suppress(OSError):
            while (data := server.recv(1 << 16)) and not deaf.is_set():
                client.sendall(data)
        close(client, server)


def close(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()
