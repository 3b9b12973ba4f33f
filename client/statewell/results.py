"""What calls return."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Result:
    def __bool__(self) -> bool:
        # `if state.seen(...)` would read as the opposite of `was_new`, and be true either way.
        names = " or ".join(f".{member.name}" for member in fields(self) if member.repr)
        raise TypeError(f"a {type(self).__name__} result is neither true nor false; use {names}")


@dataclass(frozen=True, slots=True)
class Entry(Result):
    """A key and its value. For an absent key: the default, at version 0."""

    key: str
    value: Any
    version: int
    found: bool
    expires_at: datetime | None
    value_json: str = field(repr=False, compare=False)
    """The value exactly as it was stored. Empty for an absent key."""


@dataclass(frozen=True, slots=True)
class Version(Result):
    version: int


@dataclass(frozen=True, slots=True)
class Advanced(Result):
    value: Any
    version: int
    advanced: bool
    value_json: str = field(repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Updated(Result):
    value: Any
    version: int


@dataclass(frozen=True, slots=True)
class Deleted(Result):
    deleted: bool


@dataclass(frozen=True, slots=True)
class Seen(Result):
    was_new: bool


@dataclass(frozen=True, slots=True)
class SeenMany(Result):
    was_new: list[bool]
    new_ids: list[Any]
    """The ids that were new, as they were given."""


@dataclass(frozen=True, slots=True)
class Forgotten(Result):
    forgotten: int
    """How many of the ids were in the set."""


@dataclass(frozen=True, slots=True)
class Once(Result):
    result: Any
    ran: bool


@dataclass(frozen=True, slots=True)
class Polled(Result):
    handled: int
    skipped: int
    """Items that were too old, had been handled before, or were let pass by `on_error`."""
    cursor: Any
    """As it is stored."""


@dataclass(frozen=True, slots=True)
class Change(Result):
    key: str
    kind: Literal["set", "delete", "expire"]
    value: Any
    """None unless the kind is "set"."""
    version: int
    time: datetime
    writer: str
    value_json: str = field(repr=False, compare=False)
