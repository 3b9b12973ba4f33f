"""The blocking client: the shared operations, each run to its end on the calling thread."""

from __future__ import annotations

import builtins
import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

from statewell import _builders, _calls, _leases, _listing, _markers, _once, _poll, _update
from statewell._builders import Builder
from statewell._leases import Lease
from statewell._methods import blocking, sending
from statewell._session import BaseClient
from statewell._splitting import run_split
from statewell._watch import Feed
from statewell.durations import Duration
from statewell.limits import DEFAULT_HOLD
from statewell.results import Change, Entry
from statewell.transport.runtimes import BLOCKING, finish

if TYPE_CHECKING:
    from statewell._syncs import Syncs


class Listing(Iterator[Entry]):
    """Entries in byte order of their keys, fetched a page at a time."""

    def __init__(self, pages: _listing.Pages) -> None:
        self._pages = pages
        finish(pages.fill())

    @property
    def version(self) -> int:
        """The version of the first page: a watch from it misses no later change."""
        return self._pages.version or 0

    def __next__(self) -> Entry:
        if not finish(self._pages.fill()):
            raise StopIteration
        return self._pages.take()


class Watch(Iterator[Change]):
    """Changes in version order, until `close`, which any thread may call."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        feed.receive()

    @property
    def version(self) -> int:
        """Every change up to this version has been returned; pass it as `after_version` to carry on."""
        return self._feed.version

    def __next__(self) -> Change:
        while not self._feed.closed:
            if self._feed.changes:
                return self._feed.take()
            self._feed.receive()
        raise StopIteration

    def close(self) -> None:
        self._feed.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Client(BaseClient):
    """A client of one Statewell deployment. It is safe across threads and `fork`, so share one."""

    _runtime = BLOCKING

    get = blocking(sending(_calls.get))
    set = blocking(sending(_calls.set))
    advance = blocking(sending(_calls.advance))
    delete = blocking(sending(_calls.delete))
    increment = blocking(sending(_calls.increment))
    seen = blocking(sending(_calls.seen))
    seen_many = blocking(sending(_calls.seen_many, run_split))
    forget = blocking(sending(_calls.forget, run_split))
    update = blocking(_update.update)
    once = blocking(_once.once)
    poll = blocking(_poll.poll)
    history = blocking(_listing.history)
    interpolate = blocking(_markers.interpolate)

    def list(self, prefix: str = "", *, namespace: str | None = None) -> Listing:
        """The values whose keys start with `prefix`."""
        return Listing(_listing.Pages(self._session, prefix, namespace))

    def watch(self, prefix: str = "", *, after_version: int | None = None, namespace: str | None = None) -> Watch:
        """The changes after `after_version`, or from now on. Raises Compacted if the log has lost some."""
        return Watch(Feed(self._session, prefix, after_version, namespace))

    def batch(self, *, fence: Lease | None = None, namespace: str | None = None) -> Builder[builtins.list[Any]]:
        """Operations that travel together, and succeed or fail each by itself."""
        return Builder(lambda calls: finish(_builders.commit(self._session, False, namespace, fence, calls)))

    def transaction(self, *, fence: Lease | None = None, namespace: str | None = None) -> Builder[builtins.list[Any]]:
        """Operations on one namespace that all take effect, or none."""
        return Builder(lambda calls: finish(_builders.commit(self._session, True, namespace, fence, calls)))

    @contextlib.contextmanager
    def lease(
        self,
        name: str,
        ttl: Duration = DEFAULT_HOLD,
        *,
        wait: Duration | float | None = None,
        namespace: str | None = None,
    ) -> Iterator[Lease]:
        """Holds a lease for the block. Raises LeaseHeld, after `wait`, if someone else has it."""
        lease = finish(_leases.acquire(self._session, name, ttl, wait, namespace))
        try:
            yield lease
        finally:
            finish(lease._release())

    @property
    def syncs(self) -> Syncs:
        """The adapter state of syncs."""
        from statewell._syncs import Syncs  # Only workers need it, and it would slow every import.

        return Syncs(self._session)

    def close(self) -> None:
        self._session.transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
