"""The arithmetic of a polling run: where it starts to look, and how far it may move the cursor."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Context, Decimal
from typing import Any, Literal

from statewell._contract import cursors, durations, json_text
from statewell._contract.cursors import EPOCH, INSTANT, NUMBER, Cursor
from statewell._contract.durations import Duration
from statewell._contract.limits import MAX_NUMBER_DIGITS, MAX_NUMBER_EXPONENT
from statewell.errors import InvalidArgument

Unit = Literal["s", "ms"] | None

_DEFAULT_LOOKBACK = "5m"
_SECOND = 10**9
_NANOS_PER_UNIT = {"s": _SECOND, "ms": 10**6}
# From here on, an instant can be written in every zone.
_FIRST_INSTANT = ((date.min - EPOCH.date()).days + 1) * 86_400 * _SECOND
_EXACT = Context(prec=MAX_NUMBER_DIGITS + 2 * MAX_NUMBER_EXPONENT)
_ISO_LAYOUT = re.compile(r"(?P<clock>\d{4}-\d\d-\d\d(?:[Tt ]\d\d(?::\d\d)*)?)(?P<fraction>[.,]\d+|)(?P<zone>.*)")
_SECONDS_LENGTH = len("2025-01-01T00:00:00")


@dataclass(frozen=True)
class Since:
    value: Any
    """For `fetch`, in the type of `start`."""
    position: tuple[Any, ...]
    """The leading parts that decide whether an item is too old."""
    keep_from: Cursor
    """Every item below it is too old, so the server may forget those."""

    def excludes(self, item: Cursor) -> bool:
        return item.position[: len(self.position)] < self.position


class Window:
    def __init__(self, start: Any, lookback: Duration | None, unit: Unit) -> None:
        if unit not in (None, *_NANOS_PER_UNIT):
            raise InvalidArgument(f'unit must be "s" or "ms", not {unit!r}')
        self._start = start
        self._unit = unit
        spelled = durations.spelled(_DEFAULT_LOOKBACK if lookback is None else lookback, "lookback", zero=True)
        self._lookback = durations.nanoseconds(spelled, zero=True)
        self._insists = lookback is not None and self._lookback > 0

    def check(self, cursor: Cursor) -> None:
        """Refuses options that cannot apply to cursors of this kind."""
        if self._unit and cursors.part_kinds(cursor.kind)[0] != NUMBER:
            raise InvalidArgument(f"unit applies to numbers, but the cursor's kind is {cursor.kind}; leave it out")
        if self._insists and not self._is_time(cursor):
            raise InvalidArgument(
                f"lookback applies to times, but the cursor's kind is {cursor.kind}; "
                'leave it out, or give unit="s" or "ms" if the numbers are times'
            )

    def since(self, stored: Cursor) -> Since:
        self.check(stored)
        spellings = _parts(json_text.decode(stored.text))
        model = spellings if self._start is None else _parts(self._start)
        looks_back = self._is_time(stored) and self._lookback > 0
        if looks_back:
            parts = list(map(_typed, self._at(self._earlier(stored, self._lookback), stored), model))
        else:
            # Where nothing is subtracted, a string goes back to its source as the source spelled it.
            parts = [
                spelling if isinstance(spelling, str) and isinstance(like, str) else _typed(place, like)
                for place, like, spelling in zip(stored.position, model, spellings, strict=True)
            ]
        value = (tuple(parts) if isinstance(self._start, tuple) else parts) if _is_list(stored) else parts[0]
        cursor = cursors.parse(cursors.encode(value), stored.kind)
        if looks_back:
            return Since(value, cursor.position[:1], self._below_ties(cursor))
        return Since(value, cursor.position, cursor)

    def capped(self, greatest: Cursor, now: int) -> Cursor:
        """`greatest`, or the instant `now` (in nanoseconds) in its form if that is earlier."""
        if not self._is_time(greatest):
            return greatest
        per_unit = _NANOS_PER_UNIT[self._unit] if self._unit else 1
        if greatest.position[0] <= _EXACT.divide(now, per_unit):
            return greatest
        # A source that counts whole seconds dates a record from later in this second before `now`.
        cap = Decimal(now // per_unit) if self._unit else now - now % _SECOND
        return self._below_ties(self._moved(greatest, cap))

    def _is_time(self, cursor: Cursor) -> bool:
        return self._unit is not None or cursors.part_kinds(cursor.kind)[0] == INSTANT

    def _earlier(self, cursor: Cursor, nanos: int) -> Any:
        """The time of `cursor`, less `nanos`."""
        lead = cursor.position[0]
        if self._unit:
            return _EXACT.subtract(lead, _EXACT.divide(nanos, _NANOS_PER_UNIT[self._unit]))
        return max(lead - nanos, min(lead, _FIRST_INSTANT))

    def _at(self, time: Any, cursor: Cursor) -> tuple[Any, ...]:
        """The position of `cursor` at another time. Its tie-breakers were for the old: the lowest known stand in."""
        rest = cursor.position[1:]
        if self._start is not None:
            rest = min(rest, cursors.parse(cursors.encode(self._start), cursor.kind).position[1:])
        return (time, *rest)

    def _moved(self, cursor: Cursor, time: Any) -> Cursor:
        parts = list(map(_typed, self._at(time, cursor), _parts(json_text.decode(cursor.text))))
        return cursors.parse(cursors.encode(parts if _is_list(cursor) else parts[0]), cursor.kind)

    def _below_ties(self, cursor: Cursor) -> Cursor:
        """A cursor that is above no item of the same time, whatever that item's tie-breakers."""
        return self._moved(cursor, self._earlier(cursor, _SECOND)) if len(cursor.position) > 1 else cursor


def _is_list(cursor: Cursor) -> bool:
    return cursor.kind.startswith("[")


def _parts(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _typed(place: Decimal | int | str, like: Any) -> Any:
    """One part's position as a value of the type of `like`, rounded down where that type is coarser."""
    if isinstance(place, str):
        return place
    if isinstance(place, Decimal):
        return _number(place, like)
    if isinstance(like, str):
        layout = _ISO_LAYOUT.fullmatch(like)
        return _iso(place, layout) if layout else _mail_date(place)
    if isinstance(like, datetime):
        return _datetime(place).astimezone(like.tzinfo) if like.tzinfo else _datetime(place).replace(tzinfo=None)
    return _datetime(place).date()


def _number(place: Decimal, like: Any) -> Any:
    if isinstance(like, int):
        return math.floor(place)
    if isinstance(like, float):
        nearest = float(place)
        return nearest if Decimal(repr(nearest)) <= place else math.nextafter(nearest, -math.inf)
    return format(place, "f") if isinstance(like, str) else place


def _datetime(nanos: int) -> datetime:
    return EPOCH + timedelta(microseconds=nanos // 1000)


def _mail_date(nanos: int) -> str:
    from email.utils import format_datetime  # Slow to import, and seldom needed.

    return format_datetime(_datetime(nanos), usegmt=True)


def _iso(nanos: int, layout: re.Match[str]) -> str:
    """Keeps the separator, the zone and the fields of `layout`, for sources that compare times as text."""
    clock, fraction, zone = layout.groups()
    offset = (cursors.parse_instant(clock) or 0) - (cursors.parse_instant(clock + zone) or 0)
    local = _datetime(nanos + offset).isoformat(clock[10:11] or "T")[: len(clock)]
    digits = f"{nanos % _SECOND:09}".rstrip("0").ljust(len(fraction) - 1, "0")
    if digits and len(clock) == _SECONDS_LENGTH:
        local += (fraction[:1] or ".") + digits
    return local + zone
