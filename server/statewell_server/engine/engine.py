"""The engine as the ways in see it."""

from __future__ import annotations

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from statewell._contract.limits import RESEND_SECONDS
from statewell.errors import StatewellError, Unavailable, reworded
from statewell_server.core.access import Caller
from statewell_server.core.admission import KINDS, Request, admit
from statewell_server.core.draft import Retention
from statewell_server.core.names import ORIGIN
from statewell_server.core.rows import Snapshot, Wanted
from statewell_server.engine.committer import Committer, unavailable
from statewell_server.engine.feed import POLL_SECONDS, Feed
from statewell_server.engine.queues import Job, Mode, Queues
from statewell_server.observe.metrics import Metrics
from statewell_server.periodic import Periodic
from statewell_server.stores.base import PartialFailure, Store, StoreError

# Few threads make large rounds. A second one works in Python while the first waits for the store.
_THREADS = {Mode.READ: 2, Mode.WRITE: 2, Mode.LOCKED: 4}
_DRAIN_SECONDS = 5


def deadline_after(timeout: float | None) -> float:
    """A request must not wait so long that the record of its resent twin could have expired."""
    return time.monotonic() + (RESEND_SECONDS if timeout is None else min(timeout, RESEND_SECONDS))


class Engine:
    """Until it is `running`, and afterwards, it answers every request with Unavailable."""

    def __init__(
        self,
        store: Store,
        retention: Retention,
        metrics: Metrics,
        max_queued: int,
        clock: Callable[[int], int],
    ) -> None:
        """`clock` maps the store's time to the rules', so that tests can move it."""
        self.feed = Feed(self._read_reachable)
        self.metrics = metrics
        self._store = store
        self._clock = clock
        self._queues = Queues(max_queued)
        self._committer = Committer(self._queues, store, retention, metrics, clock, self.feed.changed)
        metrics.queued.set_function(lambda: self._queues.queued)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """The store must be open. On leaving, what has been accepted is answered."""
        threads = [
            threading.Thread(target=self._committer.work, args=[mode], name=f"statewell-{mode.name}", daemon=True)
            for mode, count in _THREADS.items()
            for _ in range(count)
        ]
        for thread in threads:
            thread.start()
        self._queues.open()
        try:
            with Periodic("feed", POLL_SECONDS, self.feed.poll):
                yield
        finally:
            self._queues.close()
            deadline = time.monotonic() + _DRAIN_SECONDS
            for thread in threads:
                thread.join(max(deadline - time.monotonic(), 0))

    def admit(self, message: Any, caller: Caller) -> Request:
        """Raises the error of a request that is invalid or not allowed."""
        try:
            return admit(message, caller)
        except StatewellError as error:
            self.metrics.count_operations([(KINDS[type(message)], type(error))])
            raise

    def submit(self, jobs: Sequence[Job], *, in_order: bool = False) -> None:
        """Never blocks."""
        if refused := self._queues.add(jobs, in_order=in_order):
            self._committer.answer(refused)

    def run(self, requests: Sequence[Request], timeout: float | None, *, in_order: bool = False) -> list[Any]:
        """Waits for the outcomes: each is a response or a StatewellError."""
        deadline, done = deadline_after(timeout), queue.SimpleQueue[Job]()
        jobs = [Job(request, deadline, done.put) for request in requests]
        self.submit(jobs, in_order=in_order)
        try:
            for _ in jobs:
                done.get(timeout=max(deadline - time.monotonic(), 0))
        except queue.Empty:
            raise Unavailable("the server's store did not answer in time", outcome_unknown=True) from None
        return [job.outcome for job in jobs]

    def run_one(self, request: Request, timeout: float | None = None) -> Any:
        """Returns the response, or raises the error."""
        (outcome,) = self.run([request], timeout)
        if isinstance(outcome, StatewellError):
            raise reworded(outcome, str(outcome))  # A round's failure is one object, shared by its callers.
        return outcome

    def call(self, message: Any, caller: Caller, timeout: float | None = None) -> Any:
        return self.run_one(self.admit(message, caller), timeout)

    @contextlib.contextmanager
    def store(self) -> Iterator[Store]:
        """For what no rule can tell: namespaces, their sizes and expired rows. Failures become Unavailable."""
        try:
            yield self._store
        except StoreError as error:
            raise unavailable(error) from None

    def now(self) -> int:
        """The store's clock, in microseconds since the epoch."""
        with self.store() as store:
            return self._clock(store.read({ORIGIN: Wanted()})[ORIGIN].now)

    def _read_reachable(self, wanted: Mapping[str, Wanted]) -> dict[str, Snapshot]:
        with self.store() as store:
            try:
                return store.read(wanted)
            except PartialFailure as partial:
                return dict(partial.rest)
