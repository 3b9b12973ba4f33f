"""What `poll`, `follow` and `diff` each decide for themselves."""

from __future__ import annotations

from collections.abc import Sequence

from statewell.errors import StatewellError, excerpt, to_proto
from statewell.v1 import pollers_pb2 as pb
from statewell_server.core.draft import Draft
from statewell_server.core.layout import value_rows
from statewell_server.core.layout.poller_rows import Counts, Poller, PollerRows
from statewell_server.core.pollers.failures import Failures
from statewell_server.core.pollers.groups import Group, digest
from statewell_server.core.pollers.progress import Run, Scan, Task


class ScanRefused(Exception):
    """The run must end with `error`, though all that the request has done so far stands."""

    def __init__(self, error: StatewellError, *, discards: bool = False) -> None:
        self.error, self.discards = error, discards


class Scanner:
    """A scan as one request finds and changes it."""

    def __init__(self, draft: Draft, rows: PollerRows, poller: Poller, run: Run, scan: Scan, counts: Counts) -> None:
        self.draft, self.rows, self.poller, self.run, self.scan, self.counts = draft, rows, poller, run, scan, counts
        self.options = run.options
        self.failures = Failures(draft, rows, poller)
        self.warning = ""

    @property
    def version(self) -> int:
        current = value_rows.get(self.draft, self.rows.name)
        return current.version if current else 0

    @property
    def is_void(self) -> bool:
        """Whether someone else has written the cursor, after which the scan may neither move it nor be resumed."""
        return self.version != self.scan.version

    def open(self) -> None:
        """Begins a new scan."""

    def enter(self) -> pb.Place:
        """The source is about to be read, from the place that this returns."""
        return self.place()

    def place(self) -> pb.Place:
        """What the source would be given if the run ended here."""
        return pb.Place(resume_json=self.scan.resume)

    def judge(self, group: Group) -> list[Task]:
        """Counts the items that need no handling, and returns the tasks for the rest. May raise ScanRefused."""
        raise NotImplementedError

    def record(self, tasks: Sequence[Task], reached: Task | None) -> None:
        """`tasks` count as handled. The client has got as far as `reached`, or if that is None, through the group."""

    def is_outdated(self, task: Task, following: Sequence[Task]) -> bool:
        """Whether a task that failed must not be stored, since its retry could overwrite something newer."""
        return any(other.key == task.key for other in following)

    def save_token(self, token: str) -> None:
        """Saves a checkpoint's token, or with "", drops the last."""
        self.scan.resume = token

    def end(self) -> list[Task] | None:
        """The source has no more. Returns tasks, or perhaps none yet, until the scan is over. May raise ScanRefused."""
        return None


def unusable(index: int, error: StatewellError, id_: str = "") -> Task:
    message = f'item "{excerpt(id_, 40)}": {error}' if id_ else str(error)
    return Task(index, id_ and digest(id_), problem=(to_proto(error).reason, message))
