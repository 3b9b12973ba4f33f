"""`client.syncs`, for both clients."""

from __future__ import annotations

from statewell._client.methods import Facet, awaitable, blocking
from statewell._operations import syncs


class Syncs(Facet):
    get = blocking(syncs.get)
    list = blocking(syncs.statuses)
    history = blocking(syncs.history)
    put = blocking(syncs.put)
    reset = blocking(syncs.reset)
    restore = blocking(syncs.restore)


class AsyncSyncs(Facet):
    get = awaitable(syncs.get)
    list = awaitable(syncs.statuses)
    history = awaitable(syncs.history)
    put = awaitable(syncs.put)
    reset = awaitable(syncs.reset)
    restore = awaitable(syncs.restore)
