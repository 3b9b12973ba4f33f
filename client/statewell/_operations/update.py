"""`update`: the compare-and-set loop."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from statewell._contract import json_text
from statewell._operations import values
from statewell._operations.leases import Lease
from statewell._session.callbacks import check_callback
from statewell._session.session import Session
from statewell._transport.retries import pauses
from statewell.errors import Conflict, InvalidArgument, quoted
from statewell.results import Updated


async def update(
    session: Session,
    key: str,
    fn: Callable[[Any], Any],
    default: Any = None,
    *,
    fence: Lease | None = None,
    namespace: str | None = None,
) -> Updated:
    """Stores `fn(value)`, and calls it again if another writer came between. The key keeps its expiry.

    Raises Conflict if it is still losing when the client's timeout has passed, and InvalidArgument if `fn`
    is given a dict or a list and returns None.
    """
    check_callback(session, "fn", fn)

    async def attempt() -> Updated | Conflict:
        current = await session.run(values.get(key, namespace=namespace))
        given = current.value if current.found else copy.deepcopy(default)
        try:
            value = await session.runtime.resolve(fn(given))
        except Conflict as error:  # It is about some other key, and no reason to call `fn` again.
            return error
        if value is None and isinstance(given, dict | list):  # As from `dict.update`. It would erase the document.
            raise InvalidArgument(
                f"fn returned None for key {quoted(key)}; return the new value, or store null with set"
            )
        write = values.set(key, value, expected_version=current.version, fence=fence, namespace=namespace)
        write.request.keep_expiry = True
        written = await session.run(write)
        return Updated(json_text.decode(write.request.value_json), written.version)

    outcome = await session.retrying(attempt, (Conflict,), session.timeout, pauses(0.002, 0.25))
    if isinstance(outcome, Conflict):
        raise outcome
    return outcome
