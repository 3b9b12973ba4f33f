"""The timer behind all holds. One thread waits for them all, since most end before their first renewal."""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Callable

Chore = Callable[[], None]


class Keeper:
    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        """`now` is the clock that holds are measured by. Whoever moves it by hand must call `wake`."""
        self.now = now
        self.reset()

    def reset(self) -> None:
        self._changed = threading.Condition(threading.Lock())  # eventlet breaks one on an older RLock.
        self._due: dict[Chore, float] = {}
        self._wakes_at = math.inf
        self._running = False

    def add(self, chore: Chore, due: float) -> None:
        with self._changed:
            self._schedule(chore, due)
            running, self._running = self._running, True
        if not running:
            threading.Thread(target=self._run, args=[self._changed], name="statewell-renewals", daemon=True).start()

    def postpone(self, chore: Chore, due: float) -> None:
        """Has a chore run again, unless it has been removed."""
        with self._changed:
            if chore in self._due:
                self._schedule(chore, due)

    def remove(self, chore: Chore) -> None:
        with self._changed:
            self._due.pop(chore, None)

    def wake(self) -> None:
        with self._changed:
            self._changed.notify()

    def _schedule(self, chore: Chore, due: float) -> None:
        self._due[chore] = due
        if due < self._wakes_at:
            self._changed.notify()

    def _run(self, changed: threading.Condition) -> None:
        """No thread is started under the lock: with greenlets, starting one lets others in."""
        while changed is self._changed:  # A greenlet outlives a fork.
            with changed:
                now = self.now()
                chores = [chore for chore, due in self._due.items() if due <= now]
                self._due.update(dict.fromkeys(chores, math.inf))
                self._wakes_at = min([now + 60, *self._due.values()])
                if not chores:
                    changed.wait(self._wakes_at - now)
            for chore in chores:
                # On a thread of its own, so that one silent server delays no other's renewals.
                threading.Thread(target=chore, name="statewell-renewal", daemon=True).start()


KEEPER = Keeper()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=KEEPER.reset)
