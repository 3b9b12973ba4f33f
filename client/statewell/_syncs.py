"""`client.syncs`."""

from __future__ import annotations

from statewell._session import Session


class Syncs:
    def __init__(self, session: Session) -> None:
        self._session = session


class AsyncSyncs:
    def __init__(self, session: Session) -> None:
        self._session = session
