"""A server inside the calling process, on free loopback ports."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from statewell.errors import Unavailable
from statewell_server.app import App
from statewell_server.config import Config

_STORE_WAIT_SECONDS = 5


@contextlib.contextmanager
def running(clock: Callable[[int], int] = lambda now: now, **settings: Any) -> Iterator[App]:
    """`settings` are fields of Config. Raises Unavailable if the store does not come within a few seconds."""
    deadline = time.monotonic() + _STORE_WAIT_SECONDS

    def give_up(seconds: float) -> bool:
        time.sleep(seconds)
        return time.monotonic() > deadline

    with App(Config(**{"listen": "127.0.0.1:0", "http_listen": "127.0.0.1:0", **settings}), clock) as app:
        if not app.start(give_up):
            raise Unavailable(f"the store could not be reached within {_STORE_WAIT_SECONDS}s")
        yield app
