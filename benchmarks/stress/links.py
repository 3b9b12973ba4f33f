"""Connections that stall, and links that are slow."""

import contextlib
import socket
import time

import statewell
from benchmarks.stress.stage import LARGE, Figure, serving
from tests.faults.proxy import Proxy
from tests.support.processes import http_get

_STALLS = [
    b"",
    b"GET /healthz HTTP/1.1\r\nHo",
    b"POST /airdrop/n/loading/state.update?sync_unit=u HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{",
]


def _stalled(server):
    host, port = server.http_address.split(":")
    with contextlib.ExitStack() as stack:
        for number in range(500):
            stack.enter_context(socket.create_connection((host, int(port)))).sendall(_STALLS[number % len(_STALLS)])
        started = time.monotonic()
        status, _ = http_get(f"http://{server.http_address}/healthz")
        seconds = time.monotonic() - started
    return Figure("`/healthz` beside 500 stalled connections", f"{seconds:.2f} s", "1 s", status == 200 and seconds < 1)


def _slow(server):
    with (
        Proxy(int(server.address.rpartition(":")[2]), bytes_per_second=125_000) as proxy,
        statewell.Client(f"127.0.0.1:{proxy.port}") as state,
    ):
        for name, call in (("set", lambda: state.set("k", LARGE)), ("get", lambda: state.get("k"))):
            started, failure = time.monotonic(), ""
            try:
                call()
            except statewell.Unavailable:
                failure = "failed after "
            measured = f"{failure}{time.monotonic() - started:.0f} s"
            yield Figure(f"A `{name}` of 2 MB at 1 Mbit/s", measured, "the 30 s timeout", not failure)


def figures():
    with serving("memory://") as (server, _):
        yield _stalled(server)
        yield from _slow(server)
