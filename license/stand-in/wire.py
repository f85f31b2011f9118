"""How the stand-in's programs talk: one JSON object a line, over TCP on loopback."""

import json
import socket
from typing import Any

LOOPBACK = "127.0.0.1"

Message = dict[str, Any]


class Refusal(Exception):
    """What the server said instead of obeying, or why it could not be asked."""


def encode(message: Message) -> bytes:
    return json.dumps(message).encode() + b"\n"


class Connection:
    """What is checked out through it goes back when it closes, as with FlexNet."""

    def __init__(self, address: str) -> None:
        port, _, host = address.partition("@")
        is_port = port.isdecimal() and int(port) < 1 << 16
        if not is_port or host not in ("localhost", LOOPBACK):
            raise Refusal(f"expected PORT@localhost, not {address!r} (-1,359)")
        self.socket = socket.socket()
        try:
            self.socket.connect((LOOPBACK, int(port)))
        except OSError as error:
            cause = f'(-15,570:{error.errno} "{error.strerror}")'
            raise Refusal(f"Cannot connect to license server {cause}") from error

    def ask(self, verb: str, **details: object) -> Message:
        try:
            self.socket.sendall(encode({"verb": verb, **details}))
            with self.socket.makefile("rb") as answers:
                answer: Message = json.loads(answers.readline())
        except (OSError, ValueError) as error:
            raise Refusal("Cannot read data from license server (-16,287)") from error
        if "refusal" in answer:
            raise Refusal(answer["refusal"])
        return answer

    def close(self) -> None:
        """Returns when the server has taken back all that was checked out."""
        with self.socket:
            try:
                self.socket.shutdown(socket.SHUT_WR)
                self.socket.recv(1)
            except OSError:
                pass  # The server closed it first.
