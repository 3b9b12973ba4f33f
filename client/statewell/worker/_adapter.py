"""What a task is given."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Generic, TypeVar, cast

from statewell._client.blocking import Client
from statewell._contract import json_text
from statewell._contract.events import ExtractorEventType, LoaderEventType
from statewell._operations.leases import Lease
from statewell.errors import InvalidArgument
from statewell.worker import _walks
from statewell.worker._event import Event
from statewell.worker._invocation import Invocation
from statewell.worker._stopping import Deadline, TimedOut
from statewell.worker._walks import Progress

S = TypeVar("S", bound=Mapping[str, Any])
T = TypeVar("T")


class Adapter(Generic[S]):
    """A task's view of its sync. It is generic over the type of the state, such as a TypedDict."""

    def __init__(self, invocation: Invocation, deadline: Deadline) -> None:
        self._invocation = invocation
        self._deadline = deadline
        self._state: dict[str, Any] = json_text.decode(invocation.opened.state_json)
        self._deferred: list[str] | None = None
        self._unwinds = True

    @property
    def state(self) -> S:
        """The document. Edits in place are saved by the next checkpoint or emit; assigning is a checkpoint."""
        return cast(S, self._state)

    @state.setter
    def state(self, state: S) -> None:
        if not isinstance(state, dict):
            raise InvalidArgument(f"state must be a dict, not {type(state).__name__}")
        sdk_keys = self._invocation.opened.sdk_keys
        kept = {key: self._state[key] for key in sdk_keys if key in self._state and key not in state}
        self._checkpoint({**state, **kept} if kept else state)

    @property
    def event(self) -> Event:
        return self._invocation.event

    @property
    def since(self) -> str:
        """The instant from which to extract. It is the start of 1970 if nothing narrows it."""
        return self._invocation.opened.since

    @property
    def is_timeout(self) -> bool:
        """Whether the soft timeout has passed, or SIGTERM has come."""
        return self._deadline.passed

    @property
    def client(self) -> Client:
        return self._invocation.client

    @property
    def lease(self) -> Lease | None:
        """For `fence=` on the task's other writes. None if the event is stateless."""
        return self._invocation.lease

    def checkpoint(self) -> None:
        """Saves the state. Past the timeout it then ends the task, so call it only where the task can resume."""
        self._checkpoint(self._state)

    def emit(self, type: ExtractorEventType | LoaderEventType | str, data: Mapping[str, Any] | None = None) -> None:
        """Saves the state and sends the invocation's one event. `data` is like {"delay": 30} or {"error": ...}."""
        self._invocation.emit(type, data, self._state)

    def files_to_load(
        self,
        read: Callable[[dict[str, Any]], Iterable[T]],
        load: Callable[[T, dict[str, Any]], object],
        *,
        on_progress: Callable[[Progress], object] | None = None,
    ) -> Progress:
        """Calls `load(item, file)` for each line of `fromDevRev.filesToLoad` that is not loaded yet.

        `read(file)` gives a file's items from its first line. The walk checkpoints every 100 lines, after each
        file, and at the timeout. If `load` raises, the walk saves, stops at that line, and raises the same.
        """
        return _walks.files_to_load(self, read, load, on_progress)

    def attachments(
        self,
        read: Callable[[str], Iterable[Mapping[str, Any]]],
        handle: Callable[[Any], object],
        *,
        on_progress: Callable[[Progress], object] | None = None,
    ) -> Progress:
        """Calls `handle(attachment)` for each unfinished one of `toDevRev.attachmentsMetadata.artifactIds`.

        `read(artifact_id)` gives dicts with an `id`, and perhaps a `parent_id`. Progress counts artifacts.
        Checkpoints and failures are as for `files_to_load`.
        """
        return _walks.attachments(self, read, handle, on_progress)

    def _checkpoint(self, state: dict[str, Any]) -> None:
        self._save(state)
        if self._deferred is None and self._unwinds and self.is_timeout:
            raise TimedOut

    def _save(self, state: dict[str, Any]) -> None:
        text = json_text.encode(state, "state")
        self._state = state
        if self._deferred is None:
            self._invocation.checkpoint(text)
        else:
            self._deferred[:] = [text]

    @contextlib.contextmanager
    def _deferring_saves(self) -> Iterator[None]:
        """The block's last checkpoint takes effect only if the block succeeds."""
        deferred = self._deferred = list[str]()
        try:
            yield
        finally:
            self._deferred = None
        for text in deferred:
            self._invocation.checkpoint(text)
