"""The keys that ought to move, and when each last did."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple, Self

from statewell._contract.limits import MAX_NAMESPACE_BYTES, check_name
from statewell.errors import InvalidArgument, quoted
from statewell.v1 import state_pb2 as pb
from statewell_server.engine import Engine
from statewell_server.engine.namespaces import matching, stem_of
from statewell_server.health import survey

Times = dict[tuple[str, ...], int]
"""When each series last made progress, by its labels, in microseconds on the store's clock."""

# A page of values may have megabytes.
_NAMESPACES_AT_ONCE = 25


def stalest(times: Times, limit: int) -> Times:
    """Those that matter most, if there is no room for all."""
    return dict(heapq.nsmallest(limit, times.items(), key=lambda item: (item[1], item[0])))


class _Pattern(NamedTuple):
    namespace: str
    key: str

    @classmethod
    def parse(cls, text: str) -> Self:
        namespace, _, key = text.partition("/")
        if not (namespace and key):
            raise InvalidArgument(f"--monitor-keys {quoted(text)} is not NAMESPACE/KEY, as in 'orders/cursor*'")
        return cls(
            check_name("--monitor-keys: the namespace", namespace, MAX_NAMESPACE_BYTES),
            check_name("--monitor-keys: the key", key),
        )


class IdleKeys:
    """A namespace that cannot be read keeps what was last known of it."""

    def __init__(self, engine: Engine, patterns: Sequence[str], limit: int) -> None:
        """Raises InvalidArgument for a bad pattern."""
        self._engine = engine
        self._patterns = [_Pattern.parse(text) for text in patterns]
        self._kept = limit + 1
        self.times: Times = {}
        """The stalest, with one more than the limit if there are more."""
        self.unreachable: frozenset[str] = frozenset()
        self.survey = survey.Survey(self._walk)

    def _walk(self) -> Iterator[None]:
        times, unreachable = Times(), set[str]()
        for pattern in self._patterns:
            for step in self._pages(pattern):
                for namespace, page in step:
                    if page is None:
                        unreachable.add(namespace)
                        continue
                    found = (entry for entry in page.entries if fnmatchcase(entry.key, pattern.key))
                    times.update(((namespace, entry.key), entry.moved_at.ToMicroseconds()) for entry in found)
                times = stalest(times, self._kept)
                yield
        known = {labels: at for labels, at in self.times.items() if labels[0] in unreachable}
        self.times, self.unreachable = stalest(known | times, self._kept), frozenset(unreachable)

    def _pages(self, pattern: _Pattern) -> Iterator[list[tuple[str, pb.ListResponse | None]]]:
        stem = stem_of(pattern.key)
        # A key sorts before all that start with it, so one entry settles a pattern with no wildcard.
        size = 1 if stem == pattern.key else survey.PAGE_ENTRIES
        for group in survey.in_groups(matching(self._engine, pattern.namespace), _NAMESPACES_AT_ONCE):
            firsts = [pb.StateList(namespace=name, prefix=stem, page_size=size) for name in group]
            yield from survey.pages(self._engine, firsts, follow=size > 1)
