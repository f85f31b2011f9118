#!/usr/bin/env python3
"""Stands in for FlexNet's lmutil. Only the first two verbs are FlexNet's.

lmutil lmstat -a -c ADDRESS
lmutil lmremove -c ADDRESS -h LICENCE HOST PORT HANDLE
lmutil issue -c ADDRESS LICENCE COUNT          sets how many there are
lmutil polls -c ADDRESS answer|hang|fail|cut   sets what lmstat does from now on
lmutil tally -c ADDRESS                        counts checkouts and polls, as JSON
"""

import json
import sys
import time

from wire import Connection, Refusal


def lmstat(address: str) -> None:
    print("lmutil - a stand-in for tests")
    print(time.strftime("Flexible License Manager status on %a %-m/%-d/%Y %H:%M\n"))
    try:
        print(Connection(address).ask("lmstat")["text"], end="")
    except Refusal as refusal:
        print(f"Error getting status: {refusal}")
        sys.exit(1)


def main() -> None:
    match sys.argv[1:]:
        case ["lmstat", "-a", "-c", address]:
            lmstat(address)
        case ["lmremove", "-c", address, "-h", licence, _, _, handle]:
            Connection(address).ask("lmremove", licence=licence, handle=handle)
        case ["issue", "-c", address, licence, count]:
            Connection(address).ask("issue", licence=licence, count=count)
        case ["polls", "-c", address, "answer" | "hang" | "fail" | "cut" as way]:
            Connection(address).ask("polls", way=way)
        case ["tally", "-c", address]:
            print(json.dumps(Connection(address).ask("tally")))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main()
    except Refusal as refusal:
        sys.exit(f"lmutil: {refusal}")
