#!/usr/bin/env python3
"""Stands in for a FlexNet licence server, on loopback. It prints its address, and serves.

It has its own protocol, so only tool.py and the lmutil beside it can use it.
"""

import argparse
import asyncio
import itertools
import json
import sys
import time
from collections import Counter
from dataclasses import dataclass

from wire import LOOPBACK, Message, Refusal, encode

HOST = "localhost"


@dataclass(frozen=True)
class Checkout:
    licence: str
    count: int
    user: str
    host: str
    pid: int
    start: time.struct_time
    connection: asyncio.StreamWriter


class Server:
    def __init__(self, issued: dict[str, int], shows_pids: bool) -> None:
        self.issued = issued
        self.shows_pids = shows_pids
        self.port = 0
        self.checkouts: dict[int, Checkout] = {}
        self.handles = itertools.count(101)
        self.polls = "answer"
        self.tally = Counter(granted=0, denied=0, removed=0, answered=0, spoiled=0)

    async def serve(
        self, requests: asyncio.StreamReader, connection: asyncio.StreamWriter
    ) -> None:
        try:
            while line := await requests.readline():
                if (answer := self.answer(line, connection)) is not None:
                    connection.write(encode(answer))
        except (ConnectionError, ValueError, asyncio.CancelledError):
            pass  # The client died or sent an endless line, or the server is ending.
        finally:
            self.disconnect(connection)

    def disconnect(self, connection: asyncio.StreamWriter) -> None:
        for handle, checkout in list(self.checkouts.items()):
            if checkout.connection is connection:
                del self.checkouts[handle]
        connection.close()

    def answer(self, line: bytes, connection: asyncio.StreamWriter) -> Message | None:
        try:
            return self.obey(json.loads(line), connection)
        except Refusal as refusal:
            return {"refusal": str(refusal)}
        except (KeyError, TypeError, ValueError) as error:
            return {"refusal": f"Bad request: {error!r} (-140,148)"}

    def obey(self, ask: Message, connection: asyncio.StreamWriter) -> Message | None:
        match ask["verb"]:
            case "checkout":
                licence, user, host = str(ask["licence"]), ask["user"], ask["host"]
                count, pid, now = int(ask["count"]), int(ask["pid"]), time.localtime()
                self.check_out(
                    Checkout(licence, count, user, host, pid, now, connection)
                )
            case "lmstat":
                return self.poll()
            case "lmremove":
                self.remove(ask["licence"], int(ask["handle"]))
            case "issue":
                self.issued[str(ask["licence"])] = int(ask["count"])
            case "polls":
                self.polls = ask["way"]
            case "tally":
                in_use = sum(map(self.in_use, self.issued))
                return {**self.tally, "in_use": in_use}
            case verb:
                raise KeyError(verb)
        return {}

    def users(self, licence: str) -> dict[int, Checkout]:
        return {key: it for key, it in self.checkouts.items() if it.licence == licence}

    def in_use(self, licence: str) -> int:
        return sum(checkout.count for checkout in self.users(licence).values())

    def check_out(self, wish: Checkout) -> None:
        if self.in_use(wish.licence) + wish.count > self.issued.get(wish.licence, 0):
            self.tally["denied"] += 1
            raise Refusal(f"Too few licences of {wish.licence} are free (-4,342)")
        self.tally["granted"] += 1
        self.checkouts[next(self.handles)] = wish

    def remove(self, licence: str, handle: int) -> None:
        if handle not in self.users(licence):
            raise Refusal(f"No checkout of {licence} has handle {handle} (-5,147)")
        self.tally["removed"] += 1
        self.disconnect(self.checkouts[handle].connection)

    def poll(self) -> Message | None:
        self.tally["answered" if self.polls == "answer" else "spoiled"] += 1
        match self.polls:
            case "hang":
                return None
            case "fail":
                raise Refusal("Cannot connect to license server (-15,570:111)")
            case "cut":
                return {"text": self.report().rpartition(" in use")[0]}
            case _:
                return {"text": self.report()}

    def report(self) -> str:
        lines = [
            f"License server status: {self.port}@{HOST}\n",
            f"{HOST}: license server UP (MASTER) v11.19.6\n",
            f"Vendor daemon status (on {HOST}):\n",
            "   standin: UP v11.19.6",
            "Feature usage info:\n",
            *itertools.chain.from_iterable(map(self.section, self.issued)),
        ]
        return "".join(f"{line}\n" for line in lines)

    def section(self, licence: str) -> list[str]:
        issued = f"Total of {licences(self.issued[licence])} issued"
        in_use = f"Total of {licences(self.in_use(licence))} in use"
        header = f"Users of {licence}:  ({issued};  {in_use})\n"
        pool = f'  "{licence}" v1.0, vendor: standin\n  floating license\n'
        users = [self.line(*user) for user in self.users(licence).items()]
        return [header, pool, *users, ""] if users else [header]

    def line(self, handle: int, checkout: Checkout) -> str:
        who = f"{checkout.user} {checkout.host} /dev/tty (v1.0)"
        start = time.strftime("%a %-m/%-d %-H:%M", checkout.start)
        count = f", {licences(checkout.count)}" if checkout.count > 1 else ""
        pid = f", PID: {checkout.pid}" if self.shows_pids else ""
        return f"    {who} ({HOST}/{self.port} {handle}), start {start}{count}{pid}"


def licences(count: int) -> str:
    return f"{count} license" if count == 1 else f"{count} licenses"


def issue(text: str) -> tuple[str, int]:
    licence, count = text.split("=")
    return licence, int(count)


async def run(server: Server, port: int, ends_with_input: bool) -> None:
    listener = await asyncio.start_server(server.serve, LOOPBACK, port)
    server.port = listener.sockets[0].getsockname()[1]
    print(f"{server.port}@{HOST}", flush=True)
    if ends_with_input:
        await asyncio.to_thread(sys.stdin.read)
    else:
        await listener.serve_forever()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("issued", metavar="LICENCE=COUNT", type=issue, nargs="+")
    add("--port", type=int, default=0, help="by default, any that is free")
    add("--no-pids", action="store_true", help="show no process ids to lmstat")
    add("--end-with-input", action="store_true", help="end when standard input does")
    options = parser.parse_args()
    server = Server(dict(options.issued), shows_pids=not options.no_pids)
    try:
        asyncio.run(run(server, options.port, options.end_with_input))
    except (OSError, OverflowError) as error:
        sys.exit(f"cannot serve on port {options.port}: {error}")
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
