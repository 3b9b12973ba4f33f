"""Resumable walks over the two work lists among the SDK's keys.

A callback may assign `adapter.state`, so each step looks its list up again.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple, Protocol

from statewell.errors import InvalidArgument, StatewellError, quoted
from statewell.worker._invocation import Invocation

CHECKPOINT_EVERY = 100
_FINISHED = "lastProcessedAttachmentsIdsList"


class Walker(Protocol):
    """An adapter, as a walk needs it."""

    _invocation: Invocation

    @property
    def state(self) -> Any: ...

    @property
    def is_timeout(self) -> bool: ...

    def checkpoint(self) -> None: ...

    def _save(self, state: dict[str, Any]) -> None: ...


class Progress(NamedTuple):
    done: int
    total: int


def files_to_load(
    adapter: Walker,
    read: Callable[[Any], Iterable[Any]],
    load: Callable[[Any, Any], object],
    on_progress: Callable[[Progress], object] | None,
) -> Progress:
    def files() -> list[dict[str, Any]]:
        return (adapter.state.get("fromDevRev") or {}).get("filesToLoad") or []

    done, total = (sum(file.get(field, 0) for file in files()) for field in ("lineToProcess", "count"))
    with _stepping(adapter) as step:
        for index in range(len(files())):
            if (file := files()[index]).get("completed"):
                continue
            line = file.get("lineToProcess", 0)
            for item in islice(read(file), line, None):
                load(item, files()[index])
                line, done = line + 1, done + 1
                files()[index]["lineToProcess"] = line
                if on_progress:
                    on_progress(Progress(done, total))
                step()
            files()[index]["completed"] = True
            adapter.checkpoint()
    return Progress(done, total)


def attachments(
    adapter: Walker,
    read: Callable[[str], Iterable[Any]],
    handle: Callable[[Any], object],
    on_progress: Callable[[Progress], object] | None,
) -> Progress:
    def queue() -> dict[str, Any]:
        return (adapter.state.get("toDevRev") or {}).get("attachmentsMetadata") or {}

    done = 0
    with _stepping(adapter) as step:
        while queue().get("artifactIds"):
            artifact_id, position = queue()["artifactIds"][0], queue().get("lastProcessed") or 0
            recorded = queue().get(_FINISHED) or []
            plain_ids = {entry for entry in recorded if not isinstance(entry, dict)}
            pairs = {(entry.get("id"), entry.get("parent_id")) for entry in recorded if isinstance(entry, dict)}
            for attachment in islice(read(artifact_id), position, None):
                if not isinstance(attachment, Mapping) or "id" not in attachment:
                    raise InvalidArgument(f"item {position} of artifact {quoted(artifact_id)} is not a dict with an id")
                id_, parent_id = pair = attachment["id"], attachment.get("parent_id")
                position += 1
                if id_ in plain_ids or pair in pairs:
                    continue
                handle(attachment)
                pairs.add(pair)
                queue()["lastProcessed"] = position
                queue().setdefault(_FINISHED, []).append({"id": id_, "parent_id": parent_id, "status": "success"})
                step()
            queue().update({"artifactIds": queue()["artifactIds"][1:], "lastProcessed": 0, _FINISHED: []})
            done += 1
            if on_progress:
                on_progress(Progress(done, done + len(queue()["artifactIds"])))
            adapter.checkpoint()
    return Progress(done, done)


@contextlib.contextmanager
def _stepping(adapter: Walker) -> Iterator[Callable[[], None]]:
    """Gives the function to call after each item. If an item fails, those before it are saved."""
    steps = 0

    def step() -> None:
        nonlocal steps
        steps += 1
        if steps % CHECKPOINT_EVERY == 0 or adapter.is_timeout:
            adapter.checkpoint()

    try:
        yield step
    except Exception:
        if not adapter._invocation.failure:
            with contextlib.suppress(StatewellError):
                adapter._save(adapter.state)
        raise
