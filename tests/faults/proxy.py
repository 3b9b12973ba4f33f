"""A TCP proxy on loopback that can lose what passes through it."""

import contextlib
import socket
import socketserver
import threading
import time

from tests.support.processes import free_port

REQUESTS, REPLIES = "requests", "replies"


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, upstream_port, bytes_per_second=None):
        self._rate = bytes_per_second
        self.port = free_port()
        self._upstream_port = upstream_port
        self._links = {}
        """The two sockets of each connection, and the direction in which it loses everything."""
        super().__init__(("127.0.0.1", self.port), None)

    def lose(self, direction):
        """On the connections that are open now, until they are cut."""
        for losing in list(self._links.values()):
            losing.add(direction)

    def cut(self):
        for link in list(self._links):
            _shut(link)

    def finish_request(self, request, client_address):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self._upstream_port)) as upstream:
            losing = self._links[request, upstream] = set()
            replies = threading.Thread(target=_pump, args=[upstream, request, REPLIES, losing, self._rate], daemon=True)
            replies.start()
            _pump(request, upstream, REQUESTS, losing, self._rate)
            replies.join()
            del self._links[request, upstream]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.cut()
        self.server_close()


def _pump(source, target, direction, losing, rate):
    with contextlib.suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(4096 if rate else 1 << 16):
            if rate:
                time.sleep(len(data) / rate)
            if direction not in losing:
                target.sendall(data)
    _shut([source, target])


def _shut(sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
