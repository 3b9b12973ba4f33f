"""Users' functions: refusing those that could not do their work, and recording the work that they did."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
from collections.abc import Coroutine
from typing import Any, TypeVar

from statewell._session import Session
from statewell.errors import InvalidArgument, StatewellError
from statewell.transport.runtimes import BLOCKING, NeedsAsyncio

T = TypeVar("T")


def check_callback(session: Session, what: str, callback: object, *, may_yield: bool = False) -> None:
    if not callable(callback):
        raise InvalidArgument(f"{what} must be a function, not {type(callback).__name__}")
    yields_async = inspect.isasyncgenfunction(callback)
    if session.runtime is BLOCKING and (yields_async or inspect.iscoroutinefunction(callback)):
        raise NeedsAsyncio(f"{what} is async, so statewell.Client cannot wait for it; use statewell.aio.Client")
    if not may_yield and (yields_async or inspect.isgeneratorfunction(callback)):
        raise InvalidArgument(f"{what} yields, so calling it would run none of its code; have it return instead")


async def shielded(session: Session, recording: Coroutine[Any, Any, T]) -> T:
    """Holds one cancellation back until `recording` has ended. Work that goes unrecorded is done again."""
    if session.runtime is BLOCKING:
        return await recording
    task = asyncio.ensure_future(recording)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        with contextlib.suppress(StatewellError):
            await task
        raise
