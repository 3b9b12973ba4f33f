"""From a request's message to its operation."""

from __future__ import annotations

from typing import Any

from statewell._wire import FENCEABLE
from statewell.errors import InvalidArgument
from statewell.v1 import state_pb2 as pb
from statewell_server.core.leases import Fence, Fenced
from statewell_server.core.operation import RULES, Operation


def operation_for(message: Any, namespace: str) -> Operation:
    operation = RULES[type(message)](message)
    if type(message) in FENCEABLE and message.HasField("fence"):
        return Fenced(operation, Fence(message.fence, namespace))
    return operation


def unwrap(action: pb.StateAction) -> tuple[str, Any]:
    """The name of an action's field, and the request in it."""
    if not (field := action.WhichOneof("action")):
        raise InvalidArgument("an action is empty, or of a kind that this server is too old to know")
    return field, getattr(action, field)
