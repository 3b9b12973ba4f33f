"""A watch's stream, which resumes from its last bookmark when it breaks."""

from __future__ import annotations

import threading
import time
from collections import deque

from statewell._contract.limits import check_integer, check_prefix
from statewell._operations.listing import change_of
from statewell._session.session import Session
from statewell._transport.endpoint import Frames
from statewell._transport.retries import Retries
from statewell.errors import Overloaded, StatewellError, Unavailable
from statewell.results import Change
from statewell.v1 import state_pb2 as pb


class WatchStream:
    """`receive` blocks; the asyncio client calls it on a thread."""

    def __init__(self, session: Session, prefix: str, after_version: int | None, namespace: str | None) -> None:
        if after_version is not None:
            check_integer("after_version", after_version, 0)
        self.changes: deque[pb.Change] = deque()
        self._session = session
        self._request: pb.StateWatch = session.address(
            pb.StateWatch(prefix=check_prefix(prefix), after_version=after_version), namespace
        )
        self._stream: Frames | None = None
        self._started = False
        self._closed = threading.Event()

    @property
    def closed(self) -> bool:
        return self._closed.is_set()

    @property
    def version(self) -> int:
        return self.changes[0].version - 1 if self.changes else self._request.after_version

    def take(self) -> Change:
        return change_of(self.changes.popleft())

    def receive(self) -> None:
        """Waits for the next frame, which may be a bare bookmark, or until the watch is closed."""
        retries = broke = None
        while not self.closed:
            try:
                if self._stream is None:
                    endpoint = self._endpoint = self._session.transport.endpoint()
                    self._stream = endpoint.watch(self._request, self._session.timeout, endpoint is broke)
                    continue
                frame = self._stream.receive()
            except StatewellError as failure:
                error = failure
            else:
                self.changes.extend(frame.changes)
                self._request.after_version, self._started = frame.version, True
                return
            self._stream = None
            if self._started and isinstance(error, Overloaded):  # After a restart, all come back at once.
                error = Unavailable(str(error))
            if not self.closed:
                if isinstance(error, Unavailable):
                    self._endpoint.failed()
                    broke = self._endpoint if error.outcome_unknown else broke
                retries = retries or Retries(time.monotonic(), self._session.timeout, writes=False)
                self._closed.wait(retries.pause_after(error))
        self.close()

    def close(self) -> None:
        self._closed.set()
        if stream := self._stream:
            stream.cancel()
