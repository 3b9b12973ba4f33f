"""A poller's open scan and its run in flight, which share a row. They are part of the stored format."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct, field

from statewell_server.core.pollers.options import Options


class Task(Struct, array_like=True, omit_defaults=True, gc=False):
    """An item that the client has been given to handle."""

    index: int
    """In its group, or -1 if the server supplied it."""
    key: str = ""
    """The digest of its id. It is left out where nothing needs it."""
    pair: str = ""
    """For poll: the digest of its id and cursor. It is made only when it is needed, and until then there is `id`."""
    cursor: str = ""
    id: str = ""
    fingerprint: str = ""
    kind: str = ""
    problem: tuple[int, str] | None = None
    """Why it is unusable: an error's reason and message."""


class Scan(Struct, omit_defaults=True):
    """Cursors and tokens are JSON, and empty where there is none."""

    shape: str
    """The options that it depends on. Empty once it has been discarded."""
    began_at: int
    version: int = 0
    """Of the value under the poller's name, as the poller left it. Any other means that someone else wrote it."""
    resume: str = ""

    kind: str = ""
    model: str = ""
    """The first cursor met, if that is what fixed the kind."""
    since: str = ""
    resume_since: str = ""
    """The `since` under which `resume` was given."""
    resume_after: str = ""
    """In an ascending scan: the cursor that came before `resume`."""
    greatest: str = ""
    """Of the stored cursor and those met, the greatest that the cursor may move to."""
    last: str = ""
    """In an ascending scan: the cursor up to which all is done."""
    settled: str = ""
    """In an ascending scan: all that is below its lead is done, and no later `since` reaches there."""
    recorded: int = 0
    unstored: list[Task] = field(default_factory=list)
    """In an ascending scan: the latest that were handled. Most will fall behind `settled` before they need a row."""
    lowest: str = ""
    """Of the cursors met, as is `highest`, if those are plain times or numbers."""
    highest: str = ""

    known_before: int = 0
    met: int = 0
    """How many distinct records a diff has met."""

    def suits(self, options: Options) -> bool:
        """Whether a run may carry it on. One without a cursor yields to a `start`, and needs a checkpoint to matter."""
        return self.shape == options.shape and bool(self.version or (not options.start and (self.resume or self.last)))


class Run(Struct, omit_defaults=True):
    options: Options
    began_from: str = ""
    """A digest of what the source was to be given when the run began."""
    phase: Literal["retrying", "reading", "ended"] = "retrying"
    number: int = 0
    """Of the last Work."""
    tasks: list[Task] = field(default_factory=list)
    resume: str = ""
    """The token that is saved once the tasks are done."""
    fetched: bool = False
    checkpointed: bool = False
    started_over: bool = False
    streak: int = 0
    """How many tasks in a row have failed."""
    retried_to: int = 0
    """The number of the last failed item that has been given out."""

    since: str = ""
    """What the source was given."""
    by_lead: bool = False
    """Whether only the lead of `since` decides what is too old."""
    previous: str = ""
    """The cursor of the source's latest item."""

    walk: Literal["", "counting", "removing", "over"] = ""
    """A diff's walk through its records, for those that the scan has missed."""
    walked_to: str = ""
    doomed: int = 0


class Progress(Struct, omit_defaults=True):
    scan: Scan | None = None
    run: Run | None = None
