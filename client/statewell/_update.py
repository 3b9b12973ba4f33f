"""`update`: the compare-and-set loop."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable
from typing import Any

from statewell import _calls, _json
from statewell._callbacks import check_callback
from statewell._leases import Lease
from statewell._session import Session
from statewell.errors import Conflict, InvalidArgument, quoted
from statewell.results import Updated
from statewell.transport.retries import pauses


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
    deadline, backoff = time.monotonic() + session.timeout, pauses(0.002, 0.25)
    while True:
        current = await session.run(_calls.get(key, namespace=namespace))
        given = current.value if current.found else copy.deepcopy(default)
        value = await session.runtime.resolve(fn(given))
        if value is None and isinstance(given, dict | list):  # As from `dict.update`. It would erase the document.
            raise InvalidArgument(
                f"fn returned None for key {quoted(key)}; return the new value, or store null with set"
            )
        write = _calls.set(key, value, expected_version=current.version, fence=fence, namespace=namespace)
        write.request.keep_expiry = True
        try:
            written = await session.run(write)
        except Conflict:
            if time.monotonic() >= deadline:
                raise
            await session.runtime.sleep(next(backoff))
        else:
            return Updated(_json.decode(write.request.value_json), written.version)
