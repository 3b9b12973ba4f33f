"""A real server for your tests, on a free port, with a clock that you can move.

With pytest, put `pytest_plugins = ["statewell_server.testing"]` in conftest.py, and ask for the
`statewell_server` fixture. Otherwise use `with serve() as server:`.
"""

from __future__ import annotations

import contextlib
import importlib.util
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

import statewell
from statewell._contract import durations
from statewell._contract.instants import EPOCH
from statewell.errors import Unavailable
from statewell_server.app import App
from statewell_server.config import Config
from statewell_server.engine.sweeper import Sweeper

__all__ = ["Clock", "Server", "serve", "statewell_server"]

_STORE_WAIT_SECONDS = 5


class Clock:
    """The store's clock, plus however far it has been moved. Replicas of one store should share one."""

    def __init__(self) -> None:
        self._ahead = timedelta(0)

    def advance(self, duration: durations.Duration) -> None:
        self._ahead += timedelta(seconds=durations.seconds(duration))

    def now(self) -> datetime:
        """The time that the server sees, if its store is on this machine."""
        return datetime.now(EPOCH.tzinfo) + self._ahead

    def _shift(self, micros: int) -> int:
        return micros + self._ahead // timedelta(microseconds=1)


class Server:
    def __init__(self, app: App, clock: Clock, clients: contextlib.ExitStack) -> None:
        self.address = str(app.rpc.address)
        self.http_address = str(app.http.address)
        self.clock = clock
        self._app = app
        self._clients = clients

    def client(self, **options: Any) -> statewell.Client:
        """A client of this server, which is closed with it. STATEWELL_ variables do not affect it."""
        options = {"namespace": "", "token": "", "tls": False, **options}
        return self._clients.enter_context(statewell.Client(self.address, **options))

    def sweep(self) -> None:
        """Runs the sweeper until it has caught up. It runs only when this is called."""
        sweeper = Sweeper(self._app.engine)
        while sweeper.step():
            pass


@contextlib.contextmanager
def serve(store: str = "memory://", *, clock: Clock | None = None, **settings: Any) -> Iterator[Server]:
    """Runs a server in this process. `settings` are the flags of `statewell serve`, as in `history_depth=5`."""
    clock = clock or Clock()
    settings = {"listen": "127.0.0.1:0", "http_listen": "127.0.0.1:0", "sweep_interval": "0s", **settings}
    deadline = time.monotonic() + _STORE_WAIT_SECONDS

    def give_up(seconds: float) -> bool:
        time.sleep(seconds)
        return time.monotonic() > deadline

    with App(Config(store=store, **settings), clock._shift) as app, contextlib.ExitStack() as clients:
        if not app.start(give_up):
            raise Unavailable(f"the store could not be reached within {_STORE_WAIT_SECONDS}s")
        yield Server(app, clock, clients)


if importlib.util.find_spec("pytest"):
    import pytest

    @pytest.fixture
    def statewell_server() -> Iterator[Server]:
        """An empty server in memory."""
        with serve() as server:
            yield server
