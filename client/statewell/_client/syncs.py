"""`client.syncs`, for both clients."""

from __future__ import annotations

from statewell._client.methods import awaitable, blocking
from statewell._operations import syncs
from statewell._session.session import Session


class Syncs:
    def __init__(self, session: Session) -> None:
        self._session = session

    get = blocking(syncs.get)
    list = blocking(syncs.statuses)
    history = blocking(syncs.history)
    put = blocking(syncs.put)
    reset = blocking(syncs.reset)
    restore = blocking(syncs.restore)


class AsyncSyncs:
    def __init__(self, session: Session) -> None:
        self._session = session

    get = awaitable(syncs.get)
    list = awaitable(syncs.statuses)
    history = awaitable(syncs.history)
    put = awaitable(syncs.put)
    reset = awaitable(syncs.reset)
    restore = awaitable(syncs.restore)
