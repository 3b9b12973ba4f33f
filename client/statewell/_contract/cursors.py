"""Cursors: the kind of a JSON value, and its place among others of that kind."""

from __future__ import annotations

import functools
import json
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from statewell._contract import json_text
from statewell._contract.limits import MAX_NUMBER_DIGITS
from statewell.errors import CursorMismatch, InvalidArgument, excerpt, quoted

NUMBER = "number"
INSTANT = "instant"
TEXT = "text"
ANY_TEXT = "any-text"  # Text on request: strings that look like instants are text too.

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_ISO = (
    r"(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d)(?::(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)?)?"
    r" ?(?:Z|UTC|GMT|(?P<sign>[+-])(\d\d)(?::?(\d\d))?)?"
)
_DAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_MAIL = (
    rf"{_DAY}\d\d? {_MONTH} \d{{4}} \d\d:\d\d(?::\d\d)?"
    r"(?: (?:[+-]\d\d[0-5]\d|Z|UTC?|GMT|[ECMP][SD]T))?(?: \([a-z]+\))?"
)
_UNSORTABLE_DATE = (
    r"(?:\d\d?/\d\d?/\d\d(?:\d\d)?|\d\d?([.-])\d\d?\1\d{4}|\d{4}([/-])(?:\d\2\d\d?|\d\d\2\d)"
    rf"|{_DAY}(?:\d\d?[ -]{_MONTH}[a-z]*,?[ -]\d{{2,4}}|{_MONTH}[a-z]*\.? +\d\d?))(?:[ ,T].*)?"
)
_decode_exactly = json.JSONDecoder(parse_int=Decimal, parse_float=Decimal).decode


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """On first use, since these patterns would take a noticeable part of the time to import the client."""
    return re.compile(pattern, re.ASCII | re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Cursor:
    """Two cursors of one `kind` compare as their `position`s do."""

    text: str
    """The JSON text, as it was spelled."""
    kind: str
    """One of the four kinds; for a list, those of its parts, as in "[instant,number]"."""
    position: tuple[Any, ...]
    """For each part: a Decimal, nanoseconds since the epoch, or a string."""


def encode(value: object, what: str = "cursor") -> str:
    """The JSON text of a cursor, in which a datetime, a date and a Decimal become strings."""
    if isinstance(value, list | tuple):
        return json_text.encode([_plain(part, what) for part in value], what)
    return json_text.encode(_plain(value, what), what)


def _plain(part: object, what: str) -> object:
    if isinstance(part, date):
        return part.isoformat()
    if isinstance(part, Decimal):
        if not part.is_finite() or abs(part.adjusted()) > MAX_NUMBER_DIGITS:
            raise InvalidArgument(f"{what} is {excerpt(str(part))}; send a finite number of ordinary size")
        return format(part, "f")
    return part


def part_kinds(kind: str) -> list[str]:
    return kind.strip("[]").split(",")


def parse(text: str, like: str = "", *, any_text: bool = False) -> Cursor:
    """Reads valid JSON text as a cursor, or raises InvalidArgument.

    `like` is the kind of the cursor that it will meet, which decides whether a string of digits is a
    number or text. With `any_text`, every string is text.
    """
    value = _decode_exactly(text)
    is_list = isinstance(value, list)
    parts = value if is_list else [value]
    if not parts:
        raise InvalidArgument("an empty list is not a cursor; give it parts, as in [updated_at, id]")
    hints = part_kinds(like)
    if any_text or len(hints) != len(parts):
        hints = [ANY_TEXT if any_text else ""] * len(parts)
    kinds, position = zip(*map(_parse_part, parts, hints), strict=True)
    return Cursor(text, f"[{','.join(kinds)}]" if is_list else kinds[0], position)


def parse_beside(text: str, stored: Cursor, key: str, *, any_text: bool = False) -> Cursor:
    """Reads a cursor that must compare with the one stored under `key`, or raises CursorMismatch."""
    given = parse(text, stored.kind, any_text=any_text)
    if given.kind != stored.kind:
        raise CursorMismatch(
            f"cursor {quoted(key)} holds {_described(stored)} but was given {_described(given)}; "
            f"send {_kind_name(stored.kind)}, or change its kind with `statewell set` or `statewell delete`"
        )
    return given


def _parse_part(part: object, hint: str) -> tuple[str, Decimal | int | str]:
    if isinstance(part, Decimal):
        return NUMBER, part
    if not isinstance(part, str):
        found = {bool: "a boolean", dict: "an object", list: "a nested list"}.get(type(part), "null")
        raise InvalidArgument(f"{found} is not a cursor; send a number, an instant, text, or a list of those")
    if hint == ANY_TEXT:
        return ANY_TEXT, part
    if not part:
        raise InvalidArgument("an empty string is not a cursor; send a number, an instant or text")
    if _DECIMAL.fullmatch(part):
        return (TEXT, part) if hint == TEXT else (NUMBER, Decimal(part))
    if (nanos := parse_instant(part)) is not None:
        return INSTANT, nanos
    if _compiled(_UNSORTABLE_DATE).fullmatch(part):
        raise InvalidArgument(f'{quoted(part)} is a date that does not sort; write it as in "2025-04-03"')
    return TEXT, part


def parse_instant(text: str) -> int | None:
    """Nanoseconds since the epoch of an ISO 8601 or mail-style date, or None for any other text."""
    try:
        if (iso := _compiled(_ISO).fullmatch(text)) and (iso[4] or not iso["sign"]):
            *fields, fraction, sign, hours, minutes = iso.groups("0")
            if int(hours) > 23 or int(minutes) > 59:
                raise ValueError("the offset is out of range")
            offset = (int(hours) * 3600 + int(minutes) * 60) * (-1 if sign == "-" else 1)
            return _nanos(offset, *map(int, fields)) + int(fraction[:9].ljust(9, "0"))
        if _compiled(_MAIL).fullmatch(text):
            from email.utils import parsedate_tz  # Slow to import, and seldom needed.

            mail = parsedate_tz(text)
            return mail and _nanos(mail[9] or 0, *mail[:6])
    except ValueError as error:
        raise InvalidArgument(f"{quoted(text)} is not a real instant: {error}") from None
    return None


def _nanos(offset: int, year: int, month: int, day: int, hour: int, minute: int, second: int) -> int:
    leap = second == 60
    local = datetime(year, month, day, hour, minute, second - leap, tzinfo=UTC)
    return ((local - EPOCH) // timedelta(seconds=1) + leap - offset) * 10**9


def _kind_name(kind: str) -> str:
    return {
        NUMBER: "a number",
        INSTANT: "an instant",
        TEXT: "text",
        ANY_TEXT: "text in code point order",
    }.get(kind, f"a list {excerpt(kind)}")


def _described(cursor: Cursor) -> str:
    shown = excerpt(cursor.text.strip().strip('"'))
    return f"{_kind_name(cursor.kind)} ({shown})"
