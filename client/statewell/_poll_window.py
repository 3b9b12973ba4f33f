"""The arithmetic of a polling run: where it starts to look, and how far it may move the cursor."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Context, Decimal
from email.utils import format_datetime
from typing import Any, Literal

from statewell import _json, cursors, durations
from statewell.cursors import EPOCH, INSTANT, NUMBER, Cursor
from statewell.durations import Duration
from statewell.errors import InvalidArgument
from statewell.limits import MAX_NUMBER_DIGITS, MAX_NUMBER_EXPONENT

Unit = Literal["s", "ms"] | None

_DEFAULT_LOOKBACK = "5m"
_NANOS_PER_UNIT = {"s": 10**9, "ms": 10**6}
_FIRST_INSTANT = (date.min - EPOCH.date()).days * 86_400 * 10**9
_EXACT = Context(prec=MAX_NUMBER_DIGITS + 2 * MAX_NUMBER_EXPONENT)


@dataclass(frozen=True)
class Since:
    value: Any
    """For `fetch`, in the type of `start`."""
    cursor: Cursor
    parts: int
    """How many leading parts of an item's cursor decide whether it is too old."""

    def excludes(self, item: Cursor) -> bool:
        return item.position[: self.parts] < self.cursor.position[: self.parts]


class Window:
    def __init__(self, start: Any, lookback: Duration | None, unit: Unit) -> None:
        if unit not in (None, *_NANOS_PER_UNIT):
            raise InvalidArgument(f'unit must be "s" or "ms", not {unit!r}')
        self._start = start
        self._unit = unit
        spelled = durations.spelled(_DEFAULT_LOOKBACK if lookback is None else lookback, "lookback", zero=True)
        self._lookback = durations.nanoseconds(spelled, zero=True)
        self._insists = lookback is not None and self._lookback > 0

    def is_time(self, cursor: Cursor) -> bool:
        """Whether the lookback and the cap apply. Raises if options were given that cannot."""
        lead = cursors.part_kinds(cursor.kind)[0]
        if self._unit and lead != NUMBER:
            raise InvalidArgument(f"unit applies to numbers, but the cursor's kind is {cursor.kind}; leave it out")
        if self._insists and not (lead == INSTANT or self._unit):
            raise InvalidArgument(
                f"lookback applies to times, but the cursor's kind is {cursor.kind}; "
                'leave it out, or give unit="s" or "ms" if the numbers are times'
            )
        return lead == INSTANT or self._unit is not None

    def since(self, stored: Cursor) -> Since:
        looks_back = self.is_time(stored) and self._lookback > 0
        model = _parts(_json.decode(stored.text) if self._start is None else self._start)
        if not looks_back:
            position = stored.position
        elif self._unit:
            back = _EXACT.divide(self._lookback, _NANOS_PER_UNIT[self._unit])
            position = self._leading(_EXACT.subtract(stored.position[0], back), stored)
        else:
            position = self._leading(max(stored.position[0] - self._lookback, _FIRST_INSTANT), stored)

        # Where nothing is subtracted, a string goes back to its source as the source spelled it.
        spellings = [None] * len(position) if looks_back else _parts(_json.decode(stored.text))
        parts = [
            spelling if isinstance(spelling, str) and isinstance(like, str) else _typed(place, like)
            for place, like, spelling in zip(position, model, spellings, strict=True)
        ]
        value = _shaped(parts, stored, tuple if isinstance(self._start, tuple) else list)
        return Since(value, cursors.parse(cursors.encode(value), stored.kind), 1 if looks_back else len(parts))

    def capped(self, greatest: Cursor, now: int) -> Cursor:
        """`greatest`, or the instant `now` (in nanoseconds) in its form if that is earlier."""
        if not self.is_time(greatest):
            return greatest
        cap = Decimal(now // _NANOS_PER_UNIT[self._unit]) if self._unit else now
        if greatest.position[0] <= cap:
            return greatest
        model = _parts(_json.decode(greatest.text))
        parts = list(map(_typed, self._leading(cap, greatest), model))
        return cursors.parse(cursors.encode(_shaped(parts, greatest, list)), greatest.kind)

    def _leading(self, lead: Any, cursor: Cursor) -> tuple[Any, ...]:
        """`cursor` at another time. Its tie-breakers belong to the old one, so the lowest known stand in."""
        rest = cursor.position[1:]
        if self._start is not None:
            rest = min(rest, cursors.parse(cursors.encode(self._start), cursor.kind).position[1:])
        return (lead, *rest)


def _parts(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _shaped(parts: list[Any], like: Cursor, sequence: type[list[Any] | tuple[Any, ...]]) -> Any:
    return sequence(parts) if like.kind.startswith("[") else parts[0]


def _typed(place: Decimal | int | str, like: Any) -> Any:
    """One part's position as a value of the type of `like`, rounded down where that type is coarser."""
    if isinstance(place, str):
        return place
    if isinstance(place, Decimal):
        if isinstance(like, int):
            return int(place.to_integral_value("ROUND_FLOOR"))
        return format(place, "f") if isinstance(like, str) else type(like)(place)
    instant = EPOCH + timedelta(microseconds=place // 1000)
    if isinstance(like, datetime):
        return instant if like.tzinfo else instant.replace(tzinfo=None)
    if isinstance(like, date):
        return instant.date()
    if like[4:5] != "-":
        return format_datetime(instant, usegmt=True)
    return instant.isoformat().replace("+00:00", "Z")
