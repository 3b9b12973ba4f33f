"""Whether the server can do its job, checked over and over."""

from __future__ import annotations

import time

from statewell.errors import Unavailable
from statewell_server.engine.engine import Engine
from statewell_server.observe.logs import log

PROBE_SECONDS = 0.5
# A store that hangs fails no probe, so an old success must not count.
_STALE_SECONDS = 3


class Readiness:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._answered_at = 0.0
        self._failure: str | None = "waiting for the store"
        self._stopping = False
        engine.metrics.ready.set_function(lambda: self.problem() is None)

    def problem(self) -> str | None:
        """Why the server is not ready, in words that anyone may see."""
        if self._stopping:
            return "stopping"
        if not self._failure and time.monotonic() - self._answered_at > _STALE_SECONDS:
            return "the store is not answering"
        return self._failure

    def probe(self) -> None:
        try:
            self._engine.now()
        except Unavailable as error:
            if not self._failure:
                log.warning("not ready: %s", error)
            self._failure = "the store is away"
        else:
            if self._failure and self._answered_at:
                log.info("ready again: the store is back")
            self._answered_at, self._failure = time.monotonic(), None

    def stop(self) -> None:
        self._stopping = True
