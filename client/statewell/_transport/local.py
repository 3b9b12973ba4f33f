"""A store's URL as an address: the engine runs in this process. The full install offers it as an entry point."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

from statewell._transport import green
from statewell._transport.endpoint import Endpoint, Frames
from statewell._transport.runtimes import BLOCKING, Runtime, finish
from statewell.errors import InvalidArgument, StatewellError, Unavailable, reworded
from statewell.v1 import state_pb2 as pb

# It never quotes the address, which may hold a password.
_NOT_A_SERVER = "the address is not HOST:PORT, as in localhost:7411"


class Engine(Protocol):
    description: str
    url: str | None
    """By which another process, in any folder, reaches the same store. None if none can."""

    def start(self, caller: str) -> None:
        """Blocks until the store is open. It may follow a `stop`."""

    def submit(self, request: Any, timeout: float, done: Callable[[Any], object]) -> None:
        """Never blocks. `done` gets the response or a StatewellError, on any thread."""

    def watch(self, request: pb.StateWatch) -> Frames: ...

    def stop(self) -> None:
        """Answers what it has accepted, and lets go of every thread, file and connection."""


def _engine_for(url: str) -> Engine:
    from importlib import metadata  # Slow to import, and most clients have a server.

    for entry_point in metadata.entry_points(group="statewell.engines", name="local"):
        try:
            engine: Engine = entry_point.load()(url)
        except InvalidArgument as error:
            raise InvalidArgument(f"{_NOT_A_SERVER}, nor a store that can be used: {error}") from None
        return engine
    raise InvalidArgument(
        f"{_NOT_A_SERVER}. A store's URL needs the full install: run `pip uninstall statewell-client`, "
        "and then `pip install .` in a clone of Statewell"
    )


class LocalEndpoint(Endpoint):
    def __init__(self, url: str, caller: Callable[[], str]) -> None:
        _refuse_green_threads()
        self._engine = _engine_for(url)
        self._caller = caller
        self._starting: Future[None] | None = None
        self._started = False
        self.url = self._engine.url
        super().__init__(self._engine.description)

    async def attempt(self, runtime: Runtime, request: Any, size: int, timeout: float, bulk: bool) -> Any:
        if not self._started:
            await self._start(runtime, timeout)
        signal, outcomes = runtime.signal(), []

        def done(outcome: Any) -> None:
            outcomes.append(outcome)
            signal.set()

        self._engine.submit(copy.copy(request), timeout, done)
        if not await signal.wait(timeout):
            raise Unavailable(f"no answer from {self.address}", outcome_unknown=True)
        if isinstance(outcome := outcomes[0], StatewellError):
            raise reworded(outcome, str(outcome))  # A round's failure is one object, shared by its callers.
        return outcome

    def watch(self, request: pb.StateWatch, timeout: float, bulk: bool) -> Frames:
        finish(self._start(BLOCKING, timeout))
        return self._engine.watch(copy.copy(request))

    def disconnect(self) -> None:
        """A fork must meet no open file of SQLite's: the child would count on locks that only its parent holds."""
        with self._lock:
            starting, self._starting = self._starting, None
            if starting and not starting.exception():
                self._started = False
                self._engine.stop()

    def abandon(self) -> None:
        """`close`, for the garbage collector, which may be running on one of the engine's own threads."""
        if self._starting:
            threading.Thread(target=self.close, name="statewell-closing", daemon=True).start()

    async def _start(self, runtime: Runtime, timeout: float) -> None:
        """On a thread of its own, so that a silent store holds up neither an event loop nor a deadline."""
        _refuse_green_threads()
        with self._lock:
            self._require_open()
            if not self._starting or (self._starting.done() and self._starting.exception()):
                self._starting = Future()
                threading.Thread(target=self._run_start, args=[self._starting], daemon=True).start()
            starting = self._starting
        signal = runtime.signal()
        starting.add_done_callback(lambda _: signal.set())
        if not await signal.wait(timeout):
            raise Unavailable(f"cannot connect to {self.address}: it does not answer")
        if isinstance(error := starting.exception(), StatewellError):
            raise reworded(error, str(error))
        starting.result()

    def _run_start(self, starting: Future[None]) -> None:
        try:
            self._engine.start(self._caller())
        except Exception as error:
            starting.set_exception(error)
        else:
            self._started = True
            starting.set_result(None)


def _refuse_green_threads() -> None:
    if library := green.library():
        raise InvalidArgument(
            f"a store's URL needs real threads, and {library} has replaced them; "
            "run `statewell serve --store URL`, and give the client that server's HOST:PORT"
        )
