"""Turns each shared operation into a blocking method and an asyncio one, signature and docstring intact."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from statewell._session.session import Prepared, Session
from statewell._transport.runtimes import finish

P = ParamSpec("P")
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

Pending = Coroutine[Any, Any, T]


class HasSession(Protocol):
    _session: Session


def sending(
    build: Callable[P, Prepared[T]], run: Callable[[Session, Prepared[T]], Pending[T]] = Session.run
) -> Callable[Concatenate[Session, P], Pending[T]]:
    """The operation that sends the one request which `build` makes."""

    def operation(session: Session, /, *args: P.args, **kwargs: P.kwargs) -> Pending[T]:
        return run(session, build(*args, **kwargs))

    return presented_as(build, operation)


def blocking(
    operation: Callable[Concatenate[Session, P], Pending[T]],
) -> Callable[Concatenate[HasSession, P], T]:
    def method(self: HasSession, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return finish(operation(self._session, *args, **kwargs))

    return presented_as(operation, method)


def awaitable(
    operation: Callable[Concatenate[Session, P], Pending[T]],
) -> Callable[Concatenate[HasSession, P], Pending[T]]:
    async def method(self: HasSession, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await operation(self._session, *args, **kwargs)

    return presented_as(operation, method)


def presented_as(original: Callable[..., Any], method: F) -> F:
    """Makes `help(method)` show the name, parameters and docstring of `original`."""
    method.__name__ = method.__qualname__ = original.__name__
    method.__doc__ = original.__doc__
    own = [p for p in inspect.signature(original).parameters.values() if p.name not in ("self", "session")]
    receiver = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    method.__signature__ = inspect.Signature([receiver, *own])  # type: ignore[attr-defined]
    return method
