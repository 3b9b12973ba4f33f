"""Has large requests take turns before they are parsed, which costs several times their size and much time."""

from __future__ import annotations

import contextlib
import threading
from collections import Counter
from collections.abc import Iterator

from statewell.errors import Overloaded, Unavailable

LARGE_BYTES = 128 * 1024

_NAMESPACE_BYTES = 3 * 1024 * 1024
_ACTIVE_BYTES = 8 * 1024 * 1024
_WAITING_BYTES = 128 * 1024 * 1024


class Intake:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._active, self._waiting = Counter[str](), Counter[str]()
        """Bytes, by namespace."""

    @contextlib.contextmanager
    def turn(self, namespace: str, size: int, timeout: float) -> Iterator[None]:
        """A namespace with no other large request under way neither waits nor is refused, unless very many are so."""

        def may_go() -> bool:
            own, total = self._active[namespace], self._active.total()
            return total < (_ACTIVE_BYTES if own else _ACTIVE_BYTES * 4) and own < _NAMESPACE_BYTES

        with self._changed:
            if self._waiting[namespace] and self._waiting.total() + size > _WAITING_BYTES:
                raise Overloaded("too many large requests are waiting; slow down")
            self._waiting += Counter({namespace: size})
            admitted = self._changed.wait_for(may_go, timeout)
            self._waiting -= Counter({namespace: size})
            if not admitted:
                raise Unavailable("the call's deadline passed while other large requests went first")
            self._active += Counter({namespace: size})
        try:
            yield
        finally:
            with self._changed:
                self._active -= Counter({namespace: size})
                self._changed.notify_all()
