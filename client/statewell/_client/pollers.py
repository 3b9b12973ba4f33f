"""`client.pollers`, for both clients."""

from __future__ import annotations

from statewell._client.methods import awaitable, blocking
from statewell._operations.pollers import upkeep
from statewell._session.session import Session


class Pollers:
    def __init__(self, session: Session) -> None:
        self._session = session

    list = blocking(upkeep.statuses)
    get = blocking(upkeep.get)
    pause = blocking(upkeep.pause)
    resume = blocking(upkeep.resume)
    restart = blocking(upkeep.restart)
    delete = blocking(upkeep.delete)
    rewind = blocking(upkeep.rewind)
    failed = blocking(upkeep.failed)
    retry = blocking(upkeep.retry)
    drop = blocking(upkeep.drop)


class AsyncPollers:
    def __init__(self, session: Session) -> None:
        self._session = session

    list = awaitable(upkeep.statuses)
    get = awaitable(upkeep.get)
    pause = awaitable(upkeep.pause)
    resume = awaitable(upkeep.resume)
    restart = awaitable(upkeep.restart)
    delete = awaitable(upkeep.delete)
    rewind = awaitable(upkeep.rewind)
    failed = awaitable(upkeep.failed)
    retry = awaitable(upkeep.retry)
    drop = awaitable(upkeep.drop)
