"""A relay in front of the real Neo4j, which makes the faults of a network or a cluster."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

COMMIT = b"\x00\x02\xb0\x12\x00\x00"
_HANDSHAKE = b"\x60\x60\xb0\x17"
_FAILURE = b"\xb1\x7f"


class Proxy(ThreadingTCPServer):
    """`requests` and `replies` may change what passes, or raise Cut to drop the connection."""

    daemon_threads = True

    def __init__(self, uri):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target = ("127.0.0.1", int(uri.rpartition(":")[2]))
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.requests = self.replies = lambda data: data
        self.tls, self.faults = None, 0

    def cut_at(self, text, *, times=1, delivered=False):
        """Drop the connection on which the client says this."""

        def requests(data):
            if text in data and self.faults < times:
                self.faults += 1
                raise Cut(data if delivered else b"")
            return data

        self.requests = requests

    def refuse(self, text, code, *, times=10**6):
        """Answer a query that holds this text with an error, by garbling it for the server."""

        def requests(data):
            if text in data and self.faults < times:
                self.faults += 1
                return data.replace(text, b"?" * len(text))
            return data

        def replies(data):
            old, new = _packed("Neo.ClientError.Statement.SyntaxError"), _packed(code)
            if old not in data:
                return data
            at = data.index(_FAILURE)
            size = int.from_bytes(data[at - 2 : at]) + len(new) - len(old)
            return data[: at - 2] + size.to_bytes(2) + data[at:].replace(old, new)

        self.requests, self.replies = requests, replies

    def speak_only(self, major, minor):
        """Agree on this version of Bolt, as an older server would."""
        offer = _HANDSHAKE + bytes([0, 0, minor, major]) + bytes(12)
        self.requests = lambda data: offer if data.startswith(_HANDSHAKE) else data


class Cut(Exception):
    """Its argument is what still reaches the server."""


def _packed(text):
    return b"\xd0" + bytes([len(text)]) + text.encode()


class _Relay(BaseRequestHandler):
    def handle(self):
        proxy, client = self.server, self.request
        with suppress(OSError), socket.create_connection(proxy.target) as server:
            if proxy.tls:
                client = proxy.tls.wrap_socket(client, server_side=True)
            threading.Thread(target=self.pass_replies, args=[server, client], daemon=True).start()
            try:
                while data := client.recv(2**20):
                    server.sendall(proxy.requests(data))
                server.shutdown(socket.SHUT_RDWR)
            except Cut as cut:
                client.shutdown(socket.SHUT_RDWR)
                server.sendall(cut.args[0])
                server.shutdown(socket.SHUT_WR)

    def pass_replies(self, server, client):
        with suppress(OSError):
            while data := server.recv(2**20):
                client.sendall(self.server.replies(data))
            client.shutdown(socket.SHUT_RDWR)
