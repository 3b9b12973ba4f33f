"""Admits requests, and applies a round of them to a snapshot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import statewell_server.core.rules  # noqa: F401  Registers them.
from statewell._wire import METHODS, REPLAYABLE
from statewell.errors import StatewellError
from statewell.limits import check_message_size, check_namespace
from statewell.v1 import state_pb2 as pb
from statewell_server.core import log, names, values
from statewell_server.core.access import Caller, Role
from statewell_server.core.dispatch import operation_for
from statewell_server.core.draft import Draft, Retention
from statewell_server.core.operation import Operation
from statewell_server.core.replay import Replay
from statewell_server.core.rows import Snapshot, Wanted

KINDS = {kind: method.name for kind, method in METHODS.items()}


@dataclass(slots=True)
class Request:
    kind: str
    """The RPC's name, for metrics."""
    namespace: str
    operation: Operation
    writer: str = ""
    size: int = 0
    replay: Replay | None = None


def admit(message: Any, caller: Caller) -> Request:
    """Validates and authorizes a request, whichever way it came in."""
    encoded = message.SerializeToString()
    size = check_message_size("request", len(encoded))
    namespace = check_namespace(message.namespace)
    caller.require(Role.READ, namespace)  # A stranger to the namespace learns nothing else, not even a mistake.
    operation = operation_for(message, namespace)
    caller.require(operation.role, namespace)
    replays = operation.writes and type(message) in REPLAYABLE and message.request_id
    replay = Replay(message, encoded, brief=operation.brief) if replays else None
    return Request(KINDS[type(message)], namespace, operation, caller.name, size, replay)


def wanted_by(requests: Sequence[Request]) -> Wanted:
    wanted = Wanted()
    for request in requests:
        wanted.names += request.operation.names
        wanted.scans += request.operation.scans
        if request.replay:
            wanted.names += request.replay.names
    return Wanted(list(dict.fromkeys(wanted.names)), list(dict.fromkeys(wanted.scans)))


def apply_round(
    requests: Sequence[Request], wanted: Wanted, snapshot: Snapshot, retention: Retention, origin: int = 0
) -> tuple[Draft, list[Any]]:
    """Applies one namespace's requests in order. Each outcome is a response or an exception.

    None of them may be told before the draft's commit is durable. A new namespace counts from `origin`.
    """
    draft = Draft(requests[0].namespace, wanted, snapshot, retention)
    if origin and not snapshot.revision:
        log.begin_above(draft, origin)
    _expire(draft, snapshot)
    outcomes = [_apply(draft, request) for request in requests]
    log.append(draft)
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
            log.compact(draft, row.version)
    for name, row in draft.expired.items():
        if name[0] == names.VALUE:
            values.remove(draft, name[1:], row, pb.CHANGE_KIND_EXPIRE)


def _apply(draft: Draft, request: Request) -> Any:
    replay = request.replay
    if replay and (outcome := replay.recall(draft)) is not None:
        return outcome
    draft.writer = request.writer
    savepoint = draft.savepoint()
    try:
        outcome = request.operation.apply(draft)
    except Exception as error:
        draft.roll_back(savepoint)
        if not isinstance(error, StatewellError):
            return error
        outcome = error.with_traceback(None)
    if replay:
        replay.remember(draft, outcome)
    return outcome
