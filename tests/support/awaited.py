"""Lets a test that was written for the blocking client drive the asyncio one."""

import asyncio
import contextlib
import inspect
from concurrent.futures import ThreadPoolExecutor

import statewell


def _run(awaitable):
    async def main():
        return await awaitable

    # On a thread of its own, since a callback that is inside one loop may make another call.
    with ThreadPoolExecutor(1) as thread, contextlib.closing(asyncio.new_event_loop()) as loop:
        return thread.submit(loop.run_until_complete, main()).result()


def _adapt(value):
    if inspect.isawaitable(value):
        value = _run(value)
    is_async = hasattr(value, "__anext__") or hasattr(value, "__aenter__") or isinstance(value, statewell.Builder)
    return Awaited(value) if is_async or type(value).__name__.startswith("Async") else value


class Awaited:
    def __init__(self, target):
        self._target = target

    def __getattr__(self, name):
        member = getattr(self._target, name)
        return (lambda *args, **kwargs: _adapt(member(*args, **kwargs))) if callable(member) else _adapt(member)

    def __iter__(self):
        return self

    def __next__(self):
        item = _run(anext(self._target, None))
        if item is None:
            raise StopIteration
        return item

    def __enter__(self):
        return _adapt(self._target.__aenter__())

    def __exit__(self, *error):
        return _run(self._target.__aexit__(*error))
