"""Batches and transactions: operations gathered into one request."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from statewell import errors
from statewell._client.methods import presented_as
from statewell._contract.limits import MAX_ACTIONS, check_count, check_namespace
from statewell._contract.wire import ACTION_FIELDS, FENCEABLE
from statewell._operations import values
from statewell._operations.leases import Lease
from statewell._session.session import Prepared, Session
from statewell.v1 import state_pb2 as pb

P = ParamSpec("P")
Results = TypeVar("Results")
B = TypeVar("B", bound="Builder[Any]")


def _queued(build: Callable[P, Prepared[Any]]) -> Callable[Concatenate[B, P], B]:
    def method(self: B, /, *args: P.args, **kwargs: P.kwargs) -> B:
        self._calls.append(build(*args, **kwargs))
        return self

    return presented_as(build, method, "Builder")


class Builder(Generic[Results]):
    """Gathers operations for `commit`. Each method returns the builder, so calls can be chained."""

    get = _queued(values.get)
    set = _queued(values.set)
    advance = _queued(values.advance)
    delete = _queued(values.delete)
    increment = _queued(values.increment)
    seen = _queued(values.seen)
    seen_many = _queued(values.seen_many)
    forget = _queued(values.forget)
    check = _queued(values.check)

    def __init__(self, send: Callable[[list[Prepared[Any]]], Results]) -> None:
        self._send = send
        self._calls: list[Prepared[Any]] = []

    def commit(self) -> Results:
        """Sends what was gathered, and returns the results in order. The builder is left empty, even if this raises.

        In a batch, an operation that failed has its error in place of a result. In a transaction, the
        first failure is raised and nothing changes.
        """
        calls, self._calls = self._calls, []
        return self._send(calls)


async def commit(
    session: Session, atomic: bool, namespace: str | None, fence: Lease | None, calls: list[Prepared[Any]]
) -> list[Any]:
    check_count("actions", len(calls), MAX_ACTIONS)
    namespace = session.namespace if namespace is None else check_namespace(namespace)
    request = pb.TransactRequest() if atomic else pb.BatchRequest()
    if not atomic:  # A batch has no fence of its own.
        for call in calls:
            if call.fence is None and type(call.request) in FENCEABLE:
                call.fence = fence
    for call in calls:
        session.address(call.request, namespace if call.namespace is None else call.namespace, call.fence)
        getattr(request.actions.add(), ACTION_FIELDS[type(call.request)]).CopyFrom(call.request)

    try:
        response = await session.send(request, namespace, fence if atomic else None)
    except errors.StatewellError as error:
        _tell_fences(calls, error)
        raise
    return [_outcome(call, result) for call, result in zip(calls, response.results, strict=True)]


def _outcome(call: Prepared[Any], result: pb.StateResult) -> Any:
    if not result.HasField("error"):
        return call.result(getattr(result, ACTION_FIELDS[type(call.request)]))
    error = errors.from_proto(result.error)
    _tell_fences([call], error)
    return error


def _tell_fences(calls: list[Prepared[Any]], error: errors.StatewellError) -> None:
    for call in calls:
        if call.fence is not None and isinstance(error, errors.LeaseLost):
            call.fence._heed(error)
