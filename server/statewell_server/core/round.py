"""A round: the requests that wait for one namespace, applied in order to one snapshot of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from statewell.errors import StatewellError
from statewell.v1 import state_pb2 as pb
from statewell_server.core import names
from statewell_server.core.admission import Request
from statewell_server.core.draft import Draft, Retention, RoundAbandoned
from statewell_server.core.layout import change_log, value_rows
from statewell_server.core.rows import Snapshot, Wanted


def wanted_by(requests: Sequence[Request]) -> Wanted:
    wanted = Wanted()
    for request in requests:
        wanted.names += request.operation.names
        wanted.scans += request.operation.scans
        if request.replay:
            wanted.names += request.replay.names
    return Wanted(list(dict.fromkeys(wanted.names)), list(dict.fromkeys(wanted.scans)))


def apply_round(
    requests: Sequence[Request],
    wanted: Wanted,
    snapshot: Snapshot,
    retention: Retention,
    read: Callable[[Wanted], Snapshot],
    origin: int = 0,
) -> tuple[Draft, list[Any]]:
    """Applies one namespace's requests in order. Each outcome is a response or an exception.

    None of them may be told before the draft's commit is durable. A new namespace counts from `origin`.
    `read` is as for a Draft.
    """
    draft = Draft(requests[0].namespace, wanted, snapshot, retention, read)
    if origin and not snapshot.revision:
        change_log.begin_above(draft, origin)
    _expire(draft, snapshot)
    outcomes = [_apply(draft, request) for request in requests]
    change_log.append(draft)
    return draft, outcomes


def _expire(draft: Draft, snapshot: Snapshot) -> None:
    """Removes what is past its time, so that no rule meets it, and no stalled replica can revive it."""
    now = draft.now
    draft.expired = {name: row for name, row in snapshot.rows.items() if 0 < row.expires_at <= now}
    # Values go last: the change that removes one may be written over an expired slot of its history.
    for name, row in draft.expired.items():
        if name[0] != names.VALUE:
            draft.put(name, None)
        if name[0] == names.LOG:
            change_log.compact(draft, row.version)
    for name, row in draft.expired.items():
        if name[0] == names.VALUE:
            value_rows.remove(draft, name[1:], row, pb.CHANGE_KIND_EXPIRE)


def _apply(draft: Draft, request: Request) -> Any:
    replay = request.replay
    if replay and (outcome := replay.recall(draft)) is not None:
        return outcome
    draft.writer = request.writer
    savepoint = draft.savepoint()
    try:
        outcome = request.operation.apply(draft)
    except RoundAbandoned:
        raise
    except Exception as error:
        draft.roll_back(savepoint)
        if not isinstance(error, StatewellError):
            return error
        outcome = error.with_traceback(None)
    if replay:
        replay.remember(draft, outcome)
    return outcome
