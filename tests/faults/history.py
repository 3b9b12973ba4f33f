"""What clients saw during a run. Times are on one process's monotonic clock."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

UNKNOWN = "unknown"
"""The result of a write that failed, and may have happened, at any time since it started."""
FAILED = "failed"
"""The result of a call that failed with the promise that it changed nothing."""
FENCED_OFF = "fenced off"


class Action(NamedTuple):
    """Every value that is set or advanced to, and every increment, is unique. So a change names its call."""

    name: str
    key: str
    argument: Any = None
    expected_version: int | None = None
    expires: bool = False


class Conflict(NamedTuple):
    current_version: int


class Call(NamedTuple):
    """One action, or a transaction. If it succeeded, `result` is a list with an entry for each action."""

    actions: tuple[Action, ...]
    result: Any
    start: float
    end: float
    fence: int = 0

    def answers(self):
        """Each action that succeeded, with its result."""
        return zip(self.actions, self.result, strict=True) if isinstance(self.result, list) else ()


class Change(NamedTuple):
    version: int
    key: str
    kind: str
    value: Any = None


class Hold(NamedTuple):
    """A grant of the namespace's one lease."""

    token: int
    start: float
    end: float
    safe_until: float
    """Until then it had not been released, and cannot have lapsed."""


class Watch(NamedTuple):
    prefix: str
    changes: list[Change]


@dataclass
class History:
    """One namespace's. Once the faults were over, `log`, `values` and `ids` were read back."""

    calls: list[Call] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    watches: list[Watch] = field(default_factory=list)
    log: list[Change] = field(default_factory=list)
    values: dict[str, tuple[Any, int]] = field(default_factory=dict)
    values_version: int = 0
    ids: set[str] = field(default_factory=set)
    surprises: list[str] = field(default_factory=list)
    """Errors that no fault should cause."""
