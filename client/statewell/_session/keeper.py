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
        self._changed = threading.Condition()
        self._due: dict[Chore, float] = {}
        self._wakes_at = math.inf
        self._thread: threading.Thread | None = None

    def add(self, chore: Chore, due: float) -> None:
        with self._changed:
            self._due[chore] = due
            if not self._thread:
                self._thread = threading.Thread(target=self._run, name="statewell-renewals", daemon=True)
                self._thread.start()
            self.postpone(chore, due)

    def postpone(self, chore: Chore, due: float) -> None:
        """Has a chore run again, unless it has been removed."""
        with self._changed:
            if chore in self._due:
                self._due[chore] = due
                if due < self._wakes_at:
                    self._changed.notify()

    def remove(self, chore: Chore) -> None:
        with self._changed:
            self._due.pop(chore, None)

    def wake(self) -> None:
        with self._changed:
            self._changed.notify()

    def _run(self) -> None:
        with self._changed:
            while True:
                now = self.now()
                for chore, due in self._due.items():
                    if due <= now:
                        self._due[chore] = math.inf
                        # On a thread of its own, so that one silent server delays no other's renewals.
                        threading.Thread(target=chore, name="statewell-renewal", daemon=True).start()
                self._wakes_at = min([now + 60, *self._due.values()])
                self._changed.wait(self._wakes_at - now)


KEEPER = Keeper()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=KEEPER.reset)
