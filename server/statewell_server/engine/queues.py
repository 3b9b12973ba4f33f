"""Where requests wait for a round.

Each namespace has a lane for reads and one for writes. A lane is in at most one round at a time, so its
requests run in order, and those that arrive meanwhile make up its next round. There is no timer.
"""

from __future__ import annotations

import enum
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from statewell.errors import Overloaded, StatewellError, Unavailable
from statewell_server.core.admission import Request

_ROUND_BYTES = 4 * 1024 * 1024
_ROUND_REQUESTS = 512
_BYTES_PER_ROW = 256
_QUEUED_BYTES = 64 * 1024 * 1024
_LOSSES_BEFORE_LOCKING = 2
_LOCKING_SECONDS = 1.0


class Mode(enum.Enum):
    READ = enum.auto()
    WRITE = enum.auto()
    LOCKED = enum.auto()
    """Writes to a namespace that other replicas keep winning."""


@dataclass(slots=True, eq=False)
class Job:
    """`done` is called once, on any thread, when `outcome` holds the response or a StatewellError."""

    request: Request
    deadline: float
    """On the monotonic clock. A job that has not started by then never does."""
    done: Callable[[Job], object]
    tag: Any = None
    outcome: Any = None
    losses: int = 0
    arrived: float = 0.0
    weight: int = 0
    follows: bool = False
    """Shares a round with the job before it. If only that one failed, its resend would run out of order."""


@dataclass(slots=True, eq=False)
class Lane:
    namespace: str
    writes: bool
    jobs: deque[Job] = field(default_factory=deque)
    weight: int = 0


Round = dict[Lane, list[Job]]


class Queues:
    def __init__(self, max_queued: int) -> None:
        self.queued = 0
        self._max_queued = max_queued
        self._weight = 0
        self._refusal: str | None = "the server is waiting for its store"
        self._closed = False
        self._lock = threading.Lock()
        self._lanes: dict[tuple[str, bool], Lane] = {}
        """Those that are ready, or in a round."""
        self._ready: dict[Mode, deque[Lane]] = {mode: deque() for mode in Mode}
        self._changed = {mode: threading.Condition(self._lock) for mode in Mode}
        self._locking_until: dict[str, float] = {}

    def open(self) -> None:
        self._refusal = None

    def close(self) -> None:
        """Refuses new jobs. `take` gives None once those accepted are all done."""
        with self._lock:
            self._refusal, self._closed = "the server is stopping", True
            self._notify_if_drained()

    def add(self, jobs: Iterable[Job], *, in_order: bool = False) -> list[Job]:
        """Returns the jobs that were refused, with their outcome set.

        With `in_order`, reads join the lane of writes, and so run between their neighbours.
        """
        refused, now, joined = [], time.monotonic(), set()
        with self._lock:
            for job in jobs:
                request = job.request
                key = (request.namespace, in_order or request.operation.writes)
                if refusal := self._refuse(self._lanes.get(key)):
                    job.outcome = refusal
                    refused.append(job)
                else:
                    job.arrived = now
                    job.weight = request.size + _BYTES_PER_ROW * len(request.operation.names)
                    if in_order:
                        job.follows = key in joined
                        joined.add(key)
                    self._lane(key).jobs.append(job)
                    self._account(self._lanes[key], 1, job.weight)
        return refused

    def take(self, mode: Mode) -> Round | None:
        """Waits for work, and takes all that is ready, up to a bound. Hand it back with `finish`."""
        ready, taken = self._ready[mode], Round()
        with self._lock:
            while not ready:
                if self._closed and not self._lanes:
                    return None
                self._changed[mode].wait()
            count = weight = 0
            while ready and count < _ROUND_REQUESTS and weight < _ROUND_BYTES:
                lane, weight_before = ready.popleft(), weight
                jobs = taken[lane] = []
                while lane.jobs and ((count < _ROUND_REQUESTS and weight < _ROUND_BYTES) or lane.jobs[0].follows):
                    jobs.append(job := lane.jobs.popleft())
                    count, weight = count + 1, weight + job.weight
                self._account(lane, -len(jobs), weight_before - weight)
                if mode is Mode.LOCKED:
                    break
            if ready:
                self._changed[mode].notify()
        return taken

    def finish(self, taken: Round, lost: Round) -> None:
        """Ends a round. The jobs that `lost` to another replica go again, ahead of those that came since."""
        with self._lock:
            for lane, jobs in lost.items():
                for job in jobs:
                    job.losses += 1
                if jobs[0].losses >= _LOSSES_BEFORE_LOCKING:
                    self._start_locking(lane.namespace)
                # A read that lost had expired rows to remove, and may need the lock to get its way.
                writes = self._lane((lane.namespace, True))
                writes.jobs.extendleft(reversed(jobs))
                self._account(writes, len(jobs), sum(job.weight for job in jobs))
            for lane in taken:
                if lane.jobs:
                    self._make_ready(lane)
                else:
                    del self._lanes[lane.namespace, lane.writes]
            self._notify_if_drained()

    def _refuse(self, lane: Lane | None) -> StatewellError | None:
        if self._refusal:
            return Unavailable(self._refusal)
        # One lane may fill only half of the room, so that a stuck namespace leaves some for the others.
        if lane and (len(lane.jobs) * 2 >= self._max_queued or lane.weight * 2 >= _QUEUED_BYTES):
            return Overloaded(f"{len(lane.jobs):,} requests are waiting for this namespace; slow down")
        if self.queued >= self._max_queued or self._weight >= _QUEUED_BYTES:
            return Overloaded(f"{self.queued:,} requests are waiting for the store; slow down")
        return None

    def _account(self, lane: Lane, count: int, weight: int) -> None:
        self.queued += count
        self._weight += weight
        lane.weight += weight

    def _lane(self, key: tuple[str, bool]) -> Lane:
        if not (lane := self._lanes.get(key)):
            lane = self._lanes[key] = Lane(*key)
            self._make_ready(lane)
        return lane

    def _make_ready(self, lane: Lane) -> None:
        if not lane.writes:
            mode = Mode.READ
        elif self._locking_until and self._locking_until.get(lane.namespace, 0) > time.monotonic():
            mode = Mode.LOCKED
        else:
            mode = Mode.WRITE
        # One thread takes all that is ready, so a second need not wake for the same work.
        if not self._ready[mode]:
            self._changed[mode].notify()
        self._ready[mode].append(lane)

    def _start_locking(self, namespace: str) -> None:
        now = time.monotonic()
        self._locking_until = {name: until for name, until in self._locking_until.items() if until > now}
        self._locking_until[namespace] = now + _LOCKING_SECONDS

    def _notify_if_drained(self) -> None:
        if self._closed and not self._lanes:
            for changed in self._changed.values():
                changed.notify_all()
