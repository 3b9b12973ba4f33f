"""Tells watches when to look at the log. It carries no changes, so a slow watch costs no memory."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping

from statewell_server.core.rows import Snapshot, Wanted

POLL_SECONDS = 0.05


class Feed:
    def __init__(self, read: Callable[[Mapping[str, Wanted]], dict[str, Snapshot]]) -> None:
        self._read = read
        self._lock = threading.Lock()
        self._alarms: dict[str, set[threading.Event]] = {}
        self._revisions: dict[str, int] = {}

    @contextlib.contextmanager
    def subscription(self, namespace: str, alarm: threading.Event) -> Iterator[None]:
        """Sets `alarm` whenever the namespace may have changed."""
        with self._lock:
            self._alarms.setdefault(namespace, set()).add(alarm)
        try:
            yield
        finally:
            with self._lock:
                self._alarms[namespace].remove(alarm)
                if not self._alarms[namespace]:
                    del self._alarms[namespace]

    def changed(self, namespace: str) -> None:
        if namespace in self._alarms:
            with self._lock:
                for alarm in self._alarms.get(namespace, ()):
                    alarm.set()

    def poll(self) -> None:
        """Notices the commits of other replicas, with one read for all watches."""
        with self._lock:
            wanted = {namespace: Wanted() for namespace in self._alarms}
        revisions = {name: snapshot.revision for name, snapshot in self._read(wanted).items()} if wanted else {}
        for namespace, _ in revisions.items() - self._revisions.items():
            self.changed(namespace)
        self._revisions = revisions
