"""The two ways to wait.

All of the client's logic is written once, as coroutines that wait only through a Runtime. Under `Asyncio`
they are ordinary coroutines. Under `Blocking` they never suspend, so `finish` can run one in a single step.
"""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import threading
import time
from collections.abc import AsyncIterable, Awaitable, Callable, Coroutine
from typing import Any, Protocol, TypeVar

from statewell.errors import InvalidArgument

T = TypeVar("T")

END: Any = object()
"""What a Runtime's `iterate` gives after the last item."""


class Signal(Protocol):
    def set(self) -> None:
        """Wakes the waiter. Called at most once, from any thread."""

    async def wait(self, timeout: float | None) -> bool:
        """Whether it was set in time."""


class Runtime(Protocol):
    def signal(self) -> Signal: ...

    async def sleep(self, seconds: float) -> None: ...

    async def resolve(self, returned: Any) -> Any:
        """The result of a user's callback that returned `returned`."""

    def iterate(self, items: Any) -> Callable[[], Awaitable[Any]]:
        """A function that gives the next of a user's items, or END."""


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that waits through `Blocking`."""
    try:
        coroutine.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    raise AssertionError("a blocking call was suspended")


class _ThreadSignal:
    __slots__ = ("_lock",)

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lock.acquire()

    def set(self) -> None:
        self._lock.release()

    async def wait(self, timeout: float | None) -> bool:
        return self._lock.acquire(True, -1 if timeout is None else timeout)


class Blocking:
    def signal(self) -> Signal:
        return _ThreadSignal()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def resolve(self, returned: Any) -> Any:
        if inspect.isawaitable(returned) or inspect.isasyncgen(returned):
            if inspect.iscoroutine(returned):
                returned.close()
            raise NeedsAsyncio
        return returned

    def iterate(self, items: Any) -> Callable[[], Awaitable[Any]]:
        if isinstance(items, AsyncIterable) and not hasattr(items, "__iter__"):
            raise NeedsAsyncio
        iterator = iter(items)

        async def take() -> Any:
            return next(iterator, END)

        return take


class NeedsAsyncio(InvalidArgument, TypeError):
    def __init__(self, message: str = "") -> None:
        super().__init__(
            message
            or "a callback returned an awaitable, which statewell.Client cannot wait for; use statewell.aio.Client"
        )


class _LoopSignal:
    __slots__ = ("_future",)

    def __init__(self) -> None:
        self._future: asyncio.Future[bool] = asyncio.get_running_loop().create_future()

    def set(self) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
            self._future.get_loop().call_soon_threadsafe(self._settle, True)

    def _settle(self, in_time: bool) -> None:
        if not self._future.done():
            self._future.set_result(in_time)

    async def wait(self, timeout: float | None) -> bool:
        if timeout is None:
            return await self._future
        timer = self._future.get_loop().call_later(timeout, self._settle, False)
        try:
            return await self._future
        finally:
            timer.cancel()


class Asyncio:
    def signal(self) -> Signal:
        return _LoopSignal()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def resolve(self, returned: Any) -> Any:
        while inspect.isawaitable(returned):
            returned = await returned
        return returned

    def iterate(self, items: Any) -> Callable[[], Awaitable[Any]]:
        if not isinstance(items, AsyncIterable):
            return BLOCKING.iterate(items)
        iterator = aiter(items)
        return lambda: anext(iterator, END)


BLOCKING = Blocking()
ASYNCIO = Asyncio()
