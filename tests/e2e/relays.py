"""Loopback relays to a test's own server, whose connections go wrong on cue."""

import contextlib
import re
import socket
import threading
import types


def close(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()


class Relay:
    """Runs `requests` and `replies` for each connection. A cue fires at most `times` times."""

    def __init__(self, server_port, cue, times):
        self.server_port, self.cue, self.times, self.fired = server_port, cue, times, 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.sockets, self.links = [self.listener], []

    def __enter__(self):
        threading.Thread(target=self.accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        close(*self.sockets)

    def is_down(self):
        return False

    def fires(self, data):
        is_cued = self.cue in data and self.fired < self.times
        self.fired += is_cued
        return is_cued

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                self.sockets.append(client := self.listener.accept()[0])
                if self.is_down():
                    continue
                self.sockets.append(
                    server := socket.create_connection(("127.0.0.1", self.server_port))
                )
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.links.append(link := types.SimpleNamespace(fault=None))
                for relay in (self.requests, self.replies):
                    threading.Thread(target=relay, args=(client, server, link), daemon=True).start()


class Proxy(Relay):
    """Calls `action` when a client sends `cue`, and then does its answer:

    "pass" forwards it; "drop" closes the connection instead; "lose reply" forwards it, waits for
    the server's answer, and closes the connection without passing that on. "stall" forwards it and
    the first of the answer, and then nothing, with both connections open. "half open" closes the
    client's connection and leaves the server's.
    """

    def __init__(self, database, cue, action, times=1, options=None):
        address = re.search(r"127\.0\.0\.1:(\d+)", database.uri)
        super().__init__(int(address[1]), cue, times)
        self.action = action
        self.engine = "proxy"  # So that another can stand before it.
        self.uri = database.uri.replace(address[0], f"127.0.0.1:{self.port}")
        self.uri += "?sslmode=disable" * (database.engine == "postgres") + (options or "")

    def requests(self, client, server, link):
        with contextlib.suppress(OSError):
            while data := client.recv(1 << 16):
                answer = self.action() if self.fires(data) else "pass"
                if answer in ("lose reply", "stall", "half open"):
                    link.fault = answer
                if answer in ("drop", "half open"):
                    break
                server.sendall(data)
        self.end(client, server, link)

    def replies(self, client, server, link):
        with contextlib.suppress(OSError):
            while (data := server.recv(1 << 16)) and link.fault != "lose reply":
                if link.fault == "stall":
                    return client.sendall(data[: len(data) // 2])
                client.sendall(data)
        self.end(client, server, link)

    def end(self, client, server, link):
        close(client)
        if link.fault not in ("stall", "half open"):
            close(server)


class HalfOpenRelay(Relay):
    """When a client sends `cue`, its connection carries nothing more, and stays open.

    With `everything`, neither does any other connection that is open then. `rewrite` changes the
    server's replies.
    """

    def __init__(self, port, cue, times=1, everything=False, rewrite=lambda data: data):
        super().__init__(port, cue, times)
        self.everything, self.rewrite = everything, rewrite

    def requests(self, client, server, link):
        with contextlib.suppress(OSError):
            while (data := client.recv(1 << 16)) and not link.fault:
                if self.fires(data):
                    for each in self.links if self.everything else [link]:
                        each.fault = "silent"
                    return
                server.sendall(data)

    def replies(self, client, server, link):
        with contextlib.suppress(OSError):
            while (data := server.recv(1 << 16)) and not link.fault:
                client.sendall(self.rewrite(data))


class StallingRelay(Relay):
    """After a client has sent `cue`, its connection passes `reply_bytes` more and then goes wrong.
    The server's end stays open, as when a network fails.

    With `hangs_up` the client sees its end close. With `outage`, new connections are silent too.
    """

    def __init__(self, uri, cue, reply_bytes=0, times=1, hangs_up=False, outage=False):
        port = int(re.search(r"(?:127\.0\.0\.1(?::|%3A)|Port=)(\d+)", uri)[1])
        super().__init__(port, cue, times)
        self.reply_bytes, self.hangs_up, self.outage = reply_bytes, hangs_up, outage
        self.uri = re.sub(rf"(:|%3A|=){port}\b", rf"\g<1>{self.port}", uri, count=1)

    def is_down(self):
        return self.outage and self.fired

    def requests(self, client, server, link):
        with contextlib.suppress(OSError):
            while not link.fault and (data := client.recv(1 << 16)):
                if self.fires(data):
                    link.fault = "stall"
                server.sendall(data)
        if not link.fault:
            close(client, server)

    def replies(self, client, server, link):
        left = self.reply_bytes
        with contextlib.suppress(OSError):
            while data := server.recv(1 << 16):
                client.sendall(data[:left] if link.fault else data)
                left -= len(data) if link.fault else 0
                if left < 0:
                    break
        if self.hangs_up or not link.fault:
            close(client)
