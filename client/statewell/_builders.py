"""Batches and transactions: operations gathered into one request."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from statewell import _calls, errors
from statewell._leases import Lease
from statewell._methods import presented_as
from statewell._session import Call, Session
from statewell._wire import ACTION_FIELDS, FENCEABLE
from statewell.limits import MAX_ACTIONS, check_count, check_namespace
from statewell.v1 import state_pb2 as pb

P = ParamSpec("P")
Results = TypeVar("Results")
B = TypeVar("B", bound="Builder[Any]")


def _queued(build: Callable[P, Call[Any]]) -> Callable[Concatenate[B, P], B]:
    def method(self: B, /, *args: P.args, **kwargs: P.kwargs) -> B:
        self._calls.append(build(*args, **kwargs))
        return self

    return presented_as(build, method)


class Builder(Generic[Results]):
    """Gathers operations for `commit`. Each method returns the builder, so calls can be chained."""

    get = _queued(_calls.get)
    set = _queued(_calls.set)
    advance = _queued(_calls.advance)
    delete = _queued(_calls.delete)
    increment = _queued(_calls.increment)
    seen = _queued(_calls.seen)
    seen_many = _queued(_calls.seen_many)
    forget = _queued(_calls.forget)
    check = _queued(_calls.check)

    def __init__(self, send: Callable[[list[Call[Any]]], Results]) -> None:
        self._send = send
        self._calls: list[Call[Any]] = []

    def commit(self) -> Results:
        """Sends what was gathered, and returns the results in order. The builder is left empty, even if this raises.

        In a batch, an operation that failed has its error in place of a result. In a transaction, the
        first failure is raised and nothing changes.
        """
        calls, self._calls = self._calls, []
        return self._send(calls)


async def commit(
    session: Session, atomic: bool, namespace: str | None, fence: Lease | None, calls: list[Call[Any]]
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


def _outcome(call: Call[Any], result: pb.StateResult) -> Any:
    if not result.HasField("error"):
        return call.result(getattr(result, ACTION_FIELDS[type(call.request)]))
    error = errors.from_proto(result.error)
    _tell_fences([call], error)
    return error


def _tell_fences(calls: list[Call[Any]], error: errors.StatewellError) -> None:
    for call in calls:
        if call.fence is not None and isinstance(error, errors.LeaseLost):
            call.fence._heed(error)
