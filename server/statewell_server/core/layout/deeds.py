"""Who last mended what in a namespace: a short list in one row, which is kept as long as history is."""

from __future__ import annotations

import msgspec

from statewell_server.core import names
from statewell_server.core.draft import Draft
from statewell_server.core.operation import Deed
from statewell_server.core.rows import Row

KEPT = 100


class Done(msgspec.Struct, array_like=True):
    time: int
    writer: str
    deed: Deed


def recent(draft: Draft) -> list[Done]:
    """Newest first."""
    draft.need([names.DEEDS])
    row = draft.get(names.DEEDS)
    kept = msgspec.json.decode(row.value, type=list[Done]) if row else []
    return [done for done in kept if done.time + draft.retention.history > draft.now]


def record(draft: Draft, deed: Deed) -> None:
    kept = [Done(draft.now, draft.writer, deed), *recent(draft)][:KEPT]
    draft.put(names.DEEDS, Row(msgspec.json.encode(kept).decode(), "", 0, draft.coarse_expiry(draft.retention.history)))
