"""Transactions."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from statewell._contract.limits import MAX_ACTIONS, MAX_IDS, check_count, check_message_size, check_namespace
from statewell._contract.wire import unwrap
from statewell.errors import InvalidArgument, StatewellError, quoted, reworded
from statewell.v1 import state_pb2 as pb
from statewell_server.core.access import Role
from statewell_server.core.draft import Draft
from statewell_server.core.operation import Operation


class Transact(Operation):
    def __init__(self, request: pb.TransactRequest, operation_for: Callable[[Any, str], Operation]) -> None:
        check_count("actions", len(request.actions), MAX_ACTIONS)
        namespace, ids = check_namespace(request.namespace), 0
        self.steps: list[tuple[str, Operation]] = []
        for index, action in enumerate(request.actions):
            field, message = unwrap(action)
            with _blaming(index, field):
                if message.namespace not in ("", namespace):
                    raise InvalidArgument(
                        f"namespace {quoted(message.namespace)} is not the transaction's, {quoted(namespace)}; "
                        "use a batch to reach several"
                    )
                message.namespace = namespace
                self.steps.append((field, operation_for(message, namespace)))
            ids += len(getattr(message, "ids", ())) + len(getattr(message, "items", ()))
        check_count("ids", ids, MAX_IDS)
        operations = [operation for _, operation in self.steps]
        self.role = max((operation.role for operation in operations), default=Role.READ)
        self.writes = any(operation.writes for operation in operations)
        self.names = [name for operation in operations for name in operation.names]

    def apply(self, draft: Draft) -> pb.TransactResponse:
        response, size = pb.TransactResponse(), 0
        for index, (field, operation) in enumerate(self.steps):
            with _blaming(index, field):
                result = response.results.add(**{field: operation.apply(draft)})
            size = check_message_size("transaction's reply", size + result.ByteSize() + 5)
        return response


@contextlib.contextmanager
def _blaming(index: int, field: str) -> Iterator[None]:
    try:
        yield
    except StatewellError as error:
        raise reworded(error, f"action {index + 1} of the transaction ({field}) failed: {error}") from None
