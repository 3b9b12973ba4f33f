"""Passes over the whole store, in the background, and gently enough to go on for ever."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from statewell.errors import StatewellError
from statewell_server.core.admission import Request
from statewell_server.core.catalog import operation_for
from statewell_server.engine import Engine

TICK_SECONDS = 0.25
PAGE_ENTRIES = 100

_READ_SECONDS = 10
_SHORTEST_PERIOD_SECONDS = 1
_LONGEST_PERIOD_SECONDS = 30
_PERIOD_PER_BUSY_SECOND = 20


class Survey:
    """Makes pass after pass. It works a twentieth of the time, or up to half if it must to make one in 30 seconds."""

    def __init__(self, walk: Callable[[], Iterator[None]]) -> None:
        """`walk` makes one pass, and yields after each short step."""
        self._walk = walk
        self._pass: Iterator[None] | None = None
        self._began = self._finished_began = time.monotonic()
        self._due = self._busy = 0.0
        self.has_finished = False

    @property
    def age(self) -> float:
        """The seconds since the last whole pass began, which nothing that it found is older than."""
        return time.monotonic() - self._finished_began

    def step(self) -> bool:
        """For a Periodic."""
        started = time.monotonic()
        if not self._pass:
            if started < self._due:
                return False
            self._pass, self._began, self._busy = self._walk(), started, 0.0
            self._due = started + _SHORTEST_PERIOD_SECONDS
        walk, self._pass = self._pass, None  # One that raises is over.
        if next(walk, True):
            self._finished_began, self.has_finished = self._began, True
            self._due = max(self._due, self._began + min(self._busy * _PERIOD_PER_BUSY_SECOND, _LONGEST_PERIOD_SECONDS))
            return False
        self._pass, self._busy = walk, self._busy + (spent := time.monotonic() - started)
        time.sleep(min(spent, TICK_SECONDS))
        return True


def in_groups(namespaces: Iterable[str], size: int) -> Iterator[list[str]]:
    rest = iter(namespaces)
    while group := list(itertools.islice(rest, size)):
        yield group


def pages(engine: Engine, firsts: Sequence[Any], *, follow: bool = True) -> Iterator[list[tuple[str, Any]]]:
    """Sends list requests together, and follows their pages. Each step gives namespaces, each with a page or None.

    None is for one that could not be read, which holds up no other.
    """
    while firsts:
        outcomes = engine.run(list(map(_request, firsts)), _READ_SECONDS, in_part=True)
        found = [None if isinstance(page, StatewellError) else page for page in outcomes]
        yield [(request.namespace, page) for request, page in zip(firsts, found, strict=True)]
        for request, page in zip(firsts, found, strict=True):
            request.page_token = page.next_page_token if page and follow else ""
        firsts = [request for request in firsts if request.page_token]


def _request(message: Any) -> Request:
    operation = operation_for(message, message.namespace)
    operation.removes_expired = False  # Looking must change nothing, and works in a store that is full.
    return Request("Monitor", message.namespace, operation)  # Under its own kind, so as not to count as a user's call.
