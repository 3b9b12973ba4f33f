"""Which namespaces there are, and when each is next due for the sweeper.

In a cluster these two lists cannot change in one step with a namespace. So a name is listed before its first
commit, and checked when it is read; a due time is moved up after the commit that calls for it; and a patrol
through the namespaces themselves restores whatever a crash between two steps, or a failover, has left out.
"""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Mapping

from statewell_server.stores.base import StoreError
from statewell_server.stores.redis.commands import FORMAT, Command, Keys, Script, plain
from statewell_server.stores.redis.node import Node
from statewell_server.stores.redis.router import Failures, Router

_EXPIRED, _SCHEDULE = Script("expired"), Script("schedule")
_STEP_NAMESPACES = 100
_PATROL_KEYS = 200


class Registry:
    def __init__(self, router: Router, keys: Keys) -> None:
        self._router = router
        self._keys = keys
        self._cursors: dict[Node, str] = {}

    def enrol(self, namespaces: Collection[str]) -> None:
        listing = plain("ZADD", self._keys.namespaces, *(word for name in namespaces for word in (0, name)))
        # A server without persistence may have restarted since the store was opened.
        self._router.run_all({"listing": listing, "format": plain("SETNX", self._keys.format, FORMAT)})

    def schedule(self, due: Mapping[str, str], *, only_earlier: bool = True) -> None:
        if due:
            self._router.run_one(_SCHEDULE(self._keys.due, due=due, only_earlier=only_earlier))

    def namespaces(self, after: str, limit: int) -> list[str]:
        found: list[str] = []
        while len(found) < limit:
            page = plain("ZRANGE", self._keys.namespaces, f"({after}", "+", "BYLEX", "LIMIT", 0, limit - len(found))
            if not (listed := self._router.run_one(page)):
                break
            # One whose node is away is listed, so that only a read of that one fails.
            exists, away = self._router.run({name: plain("EXISTS", self._keys.rows(name)) for name in listed})
            found += [name for name in listed if name in away or exists[name]]
            after = listed[-1]
        return found

    def expired(self, now: int, limit: int, max_bytes: int) -> dict[str, list[str]]:
        for node in self._router.primaries():
            with contextlib.suppress(StoreError):
                self._patrol(node)
        names: dict[str, list[str]] = {}
        for namespace, name, size in self._some_expired(now, limit):
            names.setdefault(namespace, []).append(name)
            if (max_bytes := max_bytes - size) <= 0:
                break
        return names

    def _some_expired(self, now: int, limit: int) -> list[tuple[str, str, int]]:
        """Namespace, name and size. There are none only if nothing is left."""
        away, count = Failures(), min(limit, _STEP_NAMESPACES)
        while due := self._router.run_one(
            plain("ZRANGE", self._keys.due, "-inf", now, "BYSCORE", "LIMIT", len(away), count)
        ):
            replies, failures = self._router.run(
                {name: _EXPIRED(self._keys.rows(name), now=str(now), limit=limit // len(due)) for name in due}
            )
            self._postpone({name: earliest for name, (_, earliest, rows) in replies.items() if not rows})
            if found := [(owner, name, size) for owner, (_, _, rows) in replies.items() for name, size in rows]:
                return found
            if not replies and failures.keys() <= away.keys():
                break
            away |= failures
        for failure in away.values():
            raise StoreError(str(failure))
        return []

    def _postpone(self, due: Mapping[str, str]) -> None:
        self.schedule(due, only_earlier=False)
        # That may have overwritten the earlier time of a commit that came in between.
        replies, _ = self._router.run({name: _peek(self._keys.rows(name)) for name in due})
        self.schedule({name: earliest for name, (_, earliest, _) in replies.items() if earliest != due[name]})

    def _patrol(self, node: Node) -> None:
        self._cursors[node], keys = self._router.ask(
            node, "SCAN", self._cursors.get(node, "0"), "MATCH", self._keys.all_rows, "COUNT", _PATROL_KEYS
        )
        replies, _ = self._router.run({key: _peek(key) for key in keys})
        if due := {name: earliest for name, earliest, _ in replies.values() if name is not None}:
            self.schedule(due)
            self.enrol(due)


def _peek(key: str) -> Command:
    return _EXPIRED(key, now="0", limit=0)
