"""A run with nothing new, over a link whose round trip takes 20 ms."""

import asyncio
import contextlib
import threading
from dataclasses import replace
from urllib.parse import urlsplit

from changes import MERGE, load_once, our_merge
from databases import SERVER, Postgres
from results import report
from setting import Setting
from timing import AGAINST, FLOODMARK, Job, run_in_turn

ONE_WAY = 0.010


class SlowLink:
    """A relay on loopback to the benchmark's PostgreSQL. It counts each time that the server begins
    to answer, which is a round trip."""

    def __init__(self) -> None:
        self.round_trips = 0
        self.loop = asyncio.new_event_loop()
        self.server = self.loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", 0))
        self.port = self.server.sockets[0].getsockname()[1]
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    async def serve(self, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        replies, server = await asyncio.open_connection("127.0.0.1", urlsplit(SERVER).port)
        last_written = client

        async def carry(origin: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
            nonlocal last_written
            with contextlib.suppress(ConnectionError):
                while data := await origin.read(1 << 16):
                    self.round_trips += target is client and last_written is server
                    last_written = target
                    self.loop.call_later(ONE_WAY, target.write, data)
            self.loop.call_later(ONE_WAY, target.close)

        await asyncio.gather(carry(requests, server), carry(replies, client))


def nothing_new(setting: Setting) -> None:
    setting = replace(setting, source=Postgres("small"))
    setting.source.make_orders(1000)
    near, link = our_merge(setting, "On loopback", Postgres("copy")), SlowLink()
    ports = f":{urlsplit(SERVER).port}/", f":{link.port}/"
    # The state names its source's port, so the link needs a copy of its own.
    command = [part.replace(*ports) for part in setting.ingest(Postgres("by_hand").uri, *MERGE)]
    far = load_once(Job("Over 20 ms", command))
    for program in filter(None, [AGAINST, FLOODMARK]):
        link.round_trips = 0
        Job("", [program, *command[1:]]).run()
        print(
            f"\nWith nothing new, {program} makes {link.round_trips} round trips, with its logins."
        )
    run_in_turn([near, far], setting.rounds)
    report("Nothing new, with both databases", [near, far], digits=3)
