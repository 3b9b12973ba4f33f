"""Turns each shared operation into a blocking method and an asyncio one, signature and docstring intact."""

from __future__ import annotations

import inspect
import re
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


class Facet:
    """A part of a client, such as `client.pollers`."""

    def __init__(self, session: Session) -> None:
        self._session = session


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


def presented_as(original: Callable[..., Any], method: F, returns: str = "") -> F:
    """Makes `help(method)` show the name, signature and docstring of `original`."""
    method.__name__ = method.__qualname__ = original.__name__
    method.__doc__ = original.__doc__
    signature = inspect.signature(original)
    own = [p for p in signature.parameters.values() if p.name not in ("self", "session")]
    returns = returns or re.sub(r"^Prepared\[(.*)\]$", r"\1", signature.return_annotation)
    receiver = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    method.__signature__ = inspect.Signature([receiver, *own], return_annotation=returns)  # type: ignore[attr-defined]
    return method
