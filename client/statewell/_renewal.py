"""Keeps leases and claims alive from the background, whatever their holder's thread or loop is busy with."""

from __future__ import annotations

import copy
import math
import os
import threading
import time
from typing import Any

from statewell._session import Session
from statewell.errors import Overloaded, StatewellError, Unavailable
from statewell.transport.runtimes import BLOCKING, finish


class Renewal:
    """Sends `request` after each third of `seconds`, from now until `stop`.

    `asked_at` is when, on the monotonic clock, the hold was asked for: it lasts no less than from then.
    """

    def __init__(self, session: Session, request: Any, seconds: float, asked_at: float) -> None:
        self.due = asked_at + seconds / 3
        self._session = session
        self._request = request
        self._seconds = seconds
        self._safe_until = asked_at + seconds
        self._lost = False
        self._process = os.getpid()
        _scheduler.add(self)

    @property
    def lost(self) -> bool:
        """Whether the server refused the hold, or did not confirm it in time. Once true, it stays so."""
        self._lost |= time.monotonic() > self._safe_until
        return self._lost

    @property
    def inherited(self) -> bool:
        """Whether this is a forked child's copy of a hold that belongs to the parent."""
        return self._process != os.getpid()

    def give_up(self) -> None:
        self._lost = True
        self.stop()

    def stop(self) -> None:
        _scheduler.remove(self)

    def renew(self) -> None:
        asked_at = time.monotonic()
        try:
            finish(self._session.transport.call(BLOCKING, copy.copy(self._request), self._seconds / 3))
        except (Unavailable, Overloaded):
            _scheduler.postpone(self, time.monotonic() + self._seconds / 30)
        except StatewellError:
            self.give_up()
        else:
            self._safe_until = asked_at + self._seconds
            _scheduler.postpone(self, asked_at + self._seconds / 3)


class _Scheduler:
    """One thread waits for all holds, since most end before their first renewal."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._renewals: set[Renewal] = set()
        self._wakes_at = math.inf
        self._thread: threading.Thread | None = None

    def add(self, renewal: Renewal) -> None:
        with self._changed:
            self._renewals.add(renewal)
            if not self._thread:
                self._thread = threading.Thread(target=self._run, name="statewell-renewals", daemon=True)
                self._thread.start()
            self.postpone(renewal, renewal.due)

    def postpone(self, renewal: Renewal, due: float) -> None:
        with self._changed:
            renewal.due = due
            if due < self._wakes_at:
                self._changed.notify()

    def remove(self, renewal: Renewal) -> None:
        with self._changed:
            self._renewals.discard(renewal)

    def _run(self) -> None:
        with self._changed:
            while True:
                now = time.monotonic()
                for renewal in self._renewals:
                    if renewal.due <= now:
                        renewal.due = math.inf
                        # On a thread of its own, so that one silent server delays no other's renewals.
                        threading.Thread(target=renewal.renew, name="statewell-renewal", daemon=True).start()
                self._wakes_at = min([now + 60, *(renewal.due for renewal in self._renewals)])
                self._changed.wait(self._wakes_at - now)


_scheduler = _Scheduler()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_scheduler.reset)
