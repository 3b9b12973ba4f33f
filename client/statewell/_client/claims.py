"""`client.claims`, for both clients."""

from __future__ import annotations

from statewell._client.methods import Facet, awaitable, blocking
from statewell._operations import claims


class Claims(Facet):
    list = blocking(claims.every)
    get = blocking(claims.get)
    forget = blocking(claims.forget)


class AsyncClaims(Facet):
    list = awaitable(claims.every)
    get = awaitable(claims.get)
    forget = awaitable(claims.forget)
