#!/usr/bin/env python3
"""Stands in for a licensed program. It uses the server that LM_LICENSE_FILE names.

On SIGTSTP it gives its licences back and stops. When it is continued, or finds them
removed, it checks out again. It exits with 75 whenever a checkout fails.
"""

import argparse
import os
import pwd
import select
import signal
import socket
import sys
import time
from collections.abc import Callable

from wire import Connection, Refusal

TICK_SECONDS = 0.02


class Tool:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.connection: Connection | None = None
        self.is_told_to_stop = False
        signal.signal(signal.SIGTSTP, self.note)
        signal.signal(signal.SIGCONT, self.note)

    def note(self, number: int, _frame: object) -> None:
        self.is_told_to_stop = number == signal.SIGTSTP

    def work(self, seconds: float, each_tick: Callable[[], None]) -> None:
        """Lets `seconds` pass, not counting those in which it has stopped itself."""
        end = time.monotonic() + seconds
        while True:
            if self.is_told_to_stop:
                end += self.stop()
                continue
            each_tick()
            left = end - time.monotonic()
            if left <= 0 or os.path.exists(self.options.until):
                return
            time.sleep(min(left, TICK_SECONDS))

    def stop(self) -> float:
        """Returns, once it is continued, for how many seconds it stood still."""
        began = time.monotonic()
        while self.options.linger and not os.path.exists(self.options.linger):
            time.sleep(TICK_SECONDS)
        if not self.options.keep:
            self.check_in()
        if self.is_told_to_stop:
            os.kill(os.getpid(), signal.SIGSTOP)
        self.is_told_to_stop = False
        return time.monotonic() - began

    def hold(self) -> None:
        # The server says nothing unasked, except by hanging up.
        if self.connection and select.select([self.connection.socket], [], [], 0)[0]:
            self.connection.close()
            self.connection = None
            print("lost the licence", flush=True)
        if not self.connection:
            self.check_out()

    def check_out(self) -> None:
        options = self.options
        self.connection = Connection(os.environ.get("LM_LICENSE_FILE", ""))
        who = {"user": options.user, "host": options.host, "pid": os.getpid()}
        what = {"licence": options.licence, "count": options.count}
        self.connection.ask("checkout", **what, **who)
        print("checked out", flush=True)

    def check_in(self) -> None:
        if self.connection:
            self.connection.close()
            self.connection = None
            print("checked in", flush=True)


def read_options() -> argparse.Namespace:
    # The hosts of a local cluster are all one machine, which has only the first one's name.
    hosts = os.environ.get("LSB_HOSTS", "").split() or [socket.gethostname()]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("licence")
    add("--count", type=int, default=1, help="how many to check out")
    add("--delay", type=float, default=0, help="seconds before the checkout")
    add("--hold", type=float, default=float("inf"), help="seconds of work after it")
    add("--until", metavar="FILE", default="", help="end as soon as this exists")
    add("--keep", action="store_true", help="stop without giving the licences back")
    add("--linger", metavar="FILE", help="obey SIGTSTP only once this exists")
    add("--user", default=pwd.getpwuid(os.getuid()).pw_name)
    add("--host", default=hosts[0])
    return parser.parse_args()


def main() -> None:
    options = read_options()
    tool = Tool(options)
    try:
        tool.work(options.delay, lambda: None)
        tool.work(options.hold, tool.hold)
    except Refusal as refusal:
        print(f"checkout failed: {refusal}", file=sys.stderr)
        sys.exit(os.EX_TEMPFAIL)
    tool.check_in()


if __name__ == "__main__":
    main()
