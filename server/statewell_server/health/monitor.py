"""Gauges for stalled cursors and syncs."""

from __future__ import annotations

import heapq
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, Self

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from statewell._contract.limits import MAX_NAMESPACE_BYTES, check_name
from statewell.errors import InvalidArgument, Overloaded, StatewellError, Unavailable, quoted
from statewell.v1 import adapter_state_pb2 as sync_pb
from statewell.v1 import state_pb2 as pb
from statewell_server.config import Config
from statewell_server.core.admission import Request
from statewell_server.core.catalog import operation_for
from statewell_server.engine import Engine
from statewell_server.observe import logs

_SCRAPE_WAIT_SECONDS = 1
_READ_SECONDS = 10
# A survey's budget. Each page, each entry and each _UNIT_BYTES that it reads costs one unit.
_UNITS_PER_SERIES = 50
_LEAST_UNITS = 1000
_UNIT_BYTES = 4096
_NAMESPACES_AT_ONCE = 25
# Units miss what a rule reads and does not return, such as syncs' documents. Time covers that.
_SURVEY_SECONDS = 10
_REST_PER_SLOW_SECOND = 4

_Labels = tuple[str, ...]


def register(engine: Engine, config: Config) -> None:
    """Adds the collector to the engine's metrics. Raises InvalidArgument for a bad pattern."""
    patterns = [_Pattern.parse(text) for text in config.monitor_keys]
    if config.monitor_limit:
        engine.metrics.registry.register(_Monitor(engine, patterns, config.monitor_limit))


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


def _stem(pattern: str) -> str:
    """What comes before the first wildcard."""
    return re.split(r"[*?[]", pattern, maxsplit=1)[0]


class _Found(NamedTuple):
    times: dict[_Labels, int]
    """When each series last made progress, in microseconds on the store's clock."""
    truncated: bool


class _Survey:
    """One bounded pass over the store, for keys or for syncs. Raises Unavailable or Overloaded."""

    def __init__(self, engine: Engine, limit: int) -> None:
        self._engine = engine
        self._limit = limit
        self._units = max(limit * _UNITS_PER_SERIES, _LEAST_UNITS)
        self._deadline = time.monotonic() + _SURVEY_SECONDS
        self._times: dict[_Labels, int] = {}
        self._unfinished = False

    def keys(self, patterns: Sequence[_Pattern]) -> _Found:
        for pattern in patterns:
            stem = _stem(pattern.key)
            # A key sorts before all that start with it, so one entry settles a pattern with no wildcard.
            first = pb.StateList(prefix=stem, page_size=1 if stem == pattern.key else 0)
            for namespace, entry in self._entries(pattern.namespace, first, lambda page: page.entries):
                if fnmatchcase(entry.key, pattern.key):
                    self._times[namespace, entry.key] = entry.moved_at.ToMicroseconds()
        return self._stalest()

    def syncs(self) -> _Found:
        for namespace, sync in self._entries("*", sync_pb.ListSyncsRequest(), lambda page: page.syncs):
            at = sync.last_success_at if sync.HasField("last_success_at") else sync.created_at
            self._times[namespace, sync.sync_unit, sync.direction] = at.ToMicroseconds()
        return self._stalest()

    def _stalest(self) -> _Found:
        """Those that matter most, if there is no room for all."""
        kept = heapq.nsmallest(self._limit, self._times.items(), key=lambda item: (item[1], item[0]))
        return _Found(dict(kept), self._unfinished or len(kept) < len(self._times))

    def _entries(
        self, pattern: str, first: Any, entries_of: Callable[[Any], Sequence[Any]]
    ) -> Iterator[tuple[str, Any]]:
        """Sends `first` to each namespace that matches, and follows the pages unless it sets a page size."""
        for namespaces in self._namespaces(pattern):
            tokens = dict.fromkeys(namespaces, "")
            while tokens and self._may_read():
                pages = self._read([_page_request(first, namespace, token) for namespace, token in tokens.items()])
                for namespace, page in zip(list(tokens), pages, strict=True):
                    self._units -= 1 + len(entries_of(page)) + page.ByteSize() // _UNIT_BYTES
                    yield from ((namespace, entry) for entry in entries_of(page))
                    tokens[namespace] = page.next_page_token
                    if first.page_size or not page.next_page_token:
                        del tokens[namespace]

    def _namespaces(self, pattern: str) -> Iterator[list[str]]:
        """The matches, in groups that are read together."""
        stem = _stem(pattern)
        if stem and fnmatchcase(stem, pattern):  # The store lists only those above it.
            yield [stem]
        after = stem
        while stem != pattern:
            with self._engine.store() as store:
                names = [name for name in store.namespaces(after, _NAMESPACES_AT_ONCE) if name.startswith(stem)]
            if not (names and self._may_read()):
                return
            matches = [name for name in names if fnmatchcase(name, pattern)]
            self._units -= len(names) - len(matches)
            yield matches
            after = names[-1]

    def _may_read(self) -> bool:
        self._unfinished |= self._units <= 0 or time.monotonic() > self._deadline
        return not self._unfinished

    def _read(self, messages: Sequence[Any]) -> list[Any]:
        # Under a kind of their own, so that they are not counted as users' calls.
        requests = [Request("Monitor", each.namespace, operation_for(each, each.namespace)) for each in messages]
        pages = self._engine.run(requests, _READ_SECONDS)
        for page in pages:
            if isinstance(page, StatewellError):
                raise Unavailable(str(page))
        return pages


def _page_request(first: Any, namespace: str, token: str) -> Any:
    request = type(first)(namespace=namespace, page_token=token)
    request.MergeFrom(first)
    return request


@dataclass(frozen=True)
class _Reading:
    keys: _Found
    syncs: _Found
    now: int
    """The store's clock when it was taken."""
    taken: float = field(default_factory=time.monotonic)


class _Monitor(Collector):
    """A scrape starts a reading, unless one is under way, and gives it a moment. Failing that, it uses the last."""

    def __init__(self, engine: Engine, patterns: Sequence[_Pattern], limit: int) -> None:
        self._engine = engine
        self._patterns = patterns
        self._limit = limit
        self._reading = _Reading(_Found({}, False), _Found({}, False), now=0)
        self._lock = threading.Lock()
        self._reader: threading.Thread | None = None
        self._wait_until = self._rest_until = 0.0

    def collect(self) -> Iterator[Metric]:
        reading = self._freshest()
        age = time.monotonic() - reading.taken
        keys = GaugeMetricFamily(
            "statewell_key_idle_seconds",
            "Time since a key's value became a different one.",
            labels=["namespace", "key"],
        )
        syncs = GaugeMetricFamily(
            "statewell_sync_since_success_seconds",
            "Time since a sync last succeeded, or since it began if it never has.",
            labels=["namespace", "sync_unit", "direction"],
        )
        truncated = GaugeMetricFamily(
            "statewell_monitor_truncated", "1 if --monitor-limit left some without a series.", labels=["kind"]
        )
        for kind, gauge, found in (("keys", keys, reading.keys), ("syncs", syncs, reading.syncs)):
            truncated.add_metric([kind], found.truncated)
            for labels, at in found.times.items():
                gauge.add_metric(labels, max(reading.now - at, 0) / 10**6 + age)
        yield from (keys, syncs, truncated)
        yield GaugeMetricFamily("statewell_monitor_age_seconds", "Time since keys and syncs were last read.", age)

    def _freshest(self) -> _Reading:
        with self._lock:
            if not self._reader or (not self._reader.is_alive() and time.monotonic() > self._rest_until):
                self._reader = threading.Thread(target=self._read, name="statewell-monitor", daemon=True)
                self._reader.start()
                self._wait_until = time.monotonic() + _SCRAPE_WAIT_SECONDS
            reader, wait_until = self._reader, self._wait_until
        reader.join(max(wait_until - time.monotonic(), 0))
        return self._reading

    def _read(self) -> None:
        started = time.monotonic()
        try:
            keys = _Survey(self._engine, self._limit).keys(self._patterns)
            syncs = _Survey(self._engine, self._limit).syncs()
            self._reading = _Reading(keys, syncs, self._engine.now())
            overrun = self._reading.taken - started - _SCRAPE_WAIT_SECONDS
            self._rest_until = self._reading.taken + overrun * _REST_PER_SLOW_SECOND
        except (Unavailable, Overloaded):
            pass  # The readiness check reports an outage, and the reading's age shows it.
        except Exception as error:
            logs.fault(error, "the monitor")
