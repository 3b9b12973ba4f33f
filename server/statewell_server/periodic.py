"""A chore that repeats on a thread of its own."""

from __future__ import annotations

import threading
from collections.abc import Callable

from statewell.errors import Overloaded, Unavailable
from statewell_server.observe import logs

_STOP_SECONDS = 3


class Periodic:
    """Runs `step`, rests `interval` seconds, and so on. A step that returns True has more to do at once."""

    def __init__(self, name: str, interval: float, step: Callable[[], bool | None]) -> None:
        self._interval = interval
        self._step = step
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"statewell-{name}", daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(_STOP_SECONDS)

    def _run(self) -> None:
        more: bool | None = True
        while not self._stopping.wait(0 if more else self._interval):
            more = False
            try:
                more = self._step()
            except (Unavailable, Overloaded):
                pass  # The readiness check reports an outage, and the next step tries again.
            except Exception as error:
                logs.fault(error, self._thread.name)
