"""Batch: actions that travel together and stand alone."""

from __future__ import annotations

from typing import Any

from statewell._contract.limits import MAX_ACTIONS, MAX_IDS, MAX_MESSAGE_BYTES, check_count, check_message_size
from statewell._contract.wire import ENVELOPE_BYTES, unwrap
from statewell.errors import InvalidArgument, StatewellError, Unavailable, to_proto
from statewell.v1 import state_pb2 as pb
from statewell_server.core.admission import Request
from statewell_server.engine import Engine
from statewell_server.services.calls import Call

# Every action is sure of this much of the reply, which holds any error below and most results.
_RESERVED_BYTES = 256


def serve(engine: Engine, batch: pb.BatchRequest, call: Call) -> pb.BatchResponse:
    check_count("actions", len(batch.actions), MAX_ACTIONS)
    check_message_size("request", batch.ByteSize())
    outcomes: dict[int, Any] = {}
    requests: dict[int, Request] = {}
    ids = 0
    for index, action in enumerate(batch.actions):
        try:
            _, message = unwrap(action)
            message.namespace = message.namespace or batch.namespace
            requests[index] = engine.admit(message, call.caller)
            ids += len(getattr(message, "ids", ()))
        except StatewellError as error:
            outcomes[index] = error
    check_count("ids", ids, MAX_IDS)

    writes = any(request.operation.writes for request in requests.values())
    reply = _Room(len(batch.actions))
    outcomes = {index: reply.fit(error) for index, error in outcomes.items()}
    answers = engine.run(list(requests.values()), call.timeout, in_order=writes, keep=reply.fit)
    outcomes.update(zip(requests, answers, strict=True))
    if failures := [outcome for outcome in outcomes.values() if isinstance(outcome, Unavailable)]:
        in_doubt = len(failures) < len(requests) or any(failure.outcome_unknown for failure in failures)
        raise Unavailable(str(failures[0]), outcome_unknown=in_doubt)

    response = pb.BatchResponse()
    for index, action in enumerate(batch.actions):
        outcome, field = outcomes[index], action.WhichOneof("action") or "error"
        if isinstance(outcome, StatewellError):
            outcome, field = to_proto(outcome), "error"
        response.results.add(tag=action.tag, **{field: outcome})
    return response


class _Room:
    """What is left of the reply. An answer that does not fit is let go at once, since there may be hundreds."""

    def __init__(self, actions: int) -> None:
        self._left = MAX_MESSAGE_BYTES - _RESERVED_BYTES * actions

    def fit(self, outcome: Any) -> Any:
        if isinstance(outcome, Unavailable):  # It fails the whole batch.
            return outcome
        failed = isinstance(outcome, StatewellError)
        extra = max((to_proto(outcome) if failed else outcome).ByteSize() + ENVELOPE_BYTES - _RESERVED_BYTES, 0)
        if extra <= self._left:
            self._left -= extra
            return outcome
        return InvalidArgument(
            f"the action {'failed' if failed else 'was carried out'}, but its answer would take the batch's reply "
            f"past {MAX_MESSAGE_BYTES:,} bytes; send a smaller batch"
        )
