"""LossyProxy's like, for the HTTP port."""

import contextlib
import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Forwarder(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        with contextlib.closing(http.client.HTTPConnection(self.server.target, timeout=30)) as connection:
            connection.request("POST", self.path, body, dict(self.headers))
            reply = connection.getresponse()
            text = reply.read()
        if not self.server.drops_this():
            self.send_response(reply.status)
            for name in ("Content-Type", "Content-Length"):
                self.send_header(name, reply.headers[name])
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(text)

    def log_message(self, *_):
        pass


class LossyHttpProxy(ThreadingHTTPServer):
    """Forwards calls to a server. While `drops` lasts, it hangs up in place of each `every`th answer."""

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.target, self.address = target, f"127.0.0.1:{self.server_port}"
        self.drops, self.every, self.dropped = 0, 1, 0
        self._answers = 0
        self._lock = threading.Lock()

    def drops_this(self):
        with self._lock:
            self._answers += 1
            drops = self.dropped < self.drops and not self._answers % self.every
            self.dropped += drops
            return drops


@contextlib.contextmanager
def lossy_http_proxy(address):
    with LossyHttpProxy(address) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
