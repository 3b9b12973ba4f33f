"""What calls return."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal


@dataclass(frozen=True)
class Result:
    """The base of all results."""

    def __bool__(self) -> bool:
        # `if state.seen(...)` would read as the opposite of `was_new`, and be true either way.
        names = " or ".join(f".{member.name}" for member in fields(self) if member.repr)
        raise TypeError(f"a {type(self).__name__} result is neither true nor false; use {names}")


@dataclass(frozen=True)
class Entry(Result):
    """A key and its value. For an absent key: the default, at version 0."""

    key: str
    value: Any
    version: int
    found: bool
    expires_at: datetime | None
    value_json: str = field(repr=False, compare=False)
    """The value exactly as it was stored. Empty for an absent key."""


@dataclass(frozen=True)
class Version(Result):
    """Of `set` and `check`."""

    version: int


@dataclass(frozen=True)
class Advanced(Result):
    """The cursor as it now stands, and whether it moved."""

    value: Any
    version: int
    advanced: bool
    value_json: str = field(repr=False, compare=False)


@dataclass(frozen=True)
class Updated(Result):
    """The value that `update` or `increment` stored."""

    value: Any
    version: int


@dataclass(frozen=True)
class Deleted(Result):
    """Whether there was a value or a dedupe set."""

    deleted: bool


@dataclass(frozen=True)
class Seen(Result):
    """Whether the id had not been in the set."""

    was_new: bool


@dataclass(frozen=True)
class SeenMany(Result):
    """For each id in turn, whether it had not been in the set."""

    was_new: list[bool]
    new_ids: list[Any]
    """The ids that were new, as they were given."""


@dataclass(frozen=True)
class Forgotten(Result):
    """Of `forget`."""

    forgotten: int
    """How many of the ids were in the set."""


@dataclass(frozen=True)
class Once(Result):
    """The stored result, and whether this call ran the function."""

    result: Any
    ran: bool


@dataclass(frozen=True)
class Polled(Result):
    """What one polling run did."""

    handled: int
    skipped: int
    """Items that were too old, had been handled before, or were let pass by `on_error`."""
    cursor: Any
    """As it is stored."""


@dataclass(frozen=True)
class Change(Result):
    """One change to a value, from a watch or a history."""

    key: str
    kind: Literal["set", "delete", "expire"]
    value: Any
    """None unless the kind is "set"."""
    version: int
    time: datetime
    writer: str
    value_json: str = field(repr=False, compare=False)
