"""Durations as people type them: "90s", "1h 30m", "2 days", "PT15M"."""

from __future__ import annotations

import math
import re
from datetime import timedelta
from fractions import Fraction
from functools import lru_cache

from statewell._contract.limits import MAX_DURATION_YEARS
from statewell.errors import InvalidArgument, quoted

Duration = str | timedelta

_SECOND = 10**9
_DAY = 86_400 * _SECOND
_YEAR = 365 * _DAY
_UNITS = {
    spelling: size
    for spellings, size in {
        "ms msec msecs millisecond milliseconds": 10**6,
        "s sec secs second seconds": _SECOND,
        "m min mins minute minutes": 60 * _SECOND,
        "h hr hrs hour hours": 3600 * _SECOND,
        "d day days": _DAY,
        "w wk wks week weeks": 7 * _DAY,
        "y yr yrs year years": _YEAR,
    }.items()
    for spelling in spellings.split()
}
_FINE_UNITS = _UNITS | {"ns": 1, "us": 1000, "µs": 1000, "μs": 1000}
_MAX_LENGTH = 100

_NUMBER = r"([0-9]+(?:\.[0-9]+)?|\.[0-9]+)"
_TERM = re.compile(rf"{_NUMBER}\s*([^\W\d_]+)\s*")
_ISO_UNITS = ("y", "mo", "w", "d", "h", "m", "s")
_ISO = re.compile("P(?:#Y)?(?:#M)?(?:#W)?(?:#D)?(?:T(?=.)(?:#H)?(?:#M)?(?:#S)?)?".replace("#", _NUMBER), re.IGNORECASE)


class _Refused(Exception):
    pass


@lru_cache(maxsize=256)
def nanoseconds(text: str, what: str = "duration", *, zero: bool = False, fine: bool = False) -> int:
    """The length of `text`, rounded up. `zero` admits a length of 0, and `fine` the units ns, us and µs."""
    try:
        total = _total(_terms(text.strip()), _FINE_UNITS if fine else _UNITS)
        if total == 0 and not zero:
            raise _Refused('is zero, which could mean never or now; leave it out, or write "1s"')
        if total > MAX_DURATION_YEARS * _YEAR:
            raise _Refused(f'is over {MAX_DURATION_YEARS} years; leave it out, or write "10y"')
    except _Refused as refusal:
        raise InvalidArgument(f"{what} {quoted(text)} {refusal}") from None
    return total


def _terms(text: str) -> list[tuple[str, str]]:
    if len(text) > _MAX_LENGTH:
        raise _Refused('is too long; write something like "1h30m"')
    if text.startswith("-"):
        raise _Refused('is negative; write a positive one, such as "5m"')
    if re.fullmatch(_NUMBER, text):
        raise _Refused(f'has no unit; write "{text}s" for seconds')
    if days := re.fullmatch(f"PT{_NUMBER}([DW])", text.upper()):
        raise _Refused(f'has days after the T; write "P{days[1]}{days[2]}"')
    if (iso := _ISO.fullmatch(text)) and any(iso.groups()):
        return [(amount, unit) for amount, unit in zip(iso.groups(), _ISO_UNITS, strict=True) if amount]
    if not text or _TERM.sub("", text):
        raise _Refused('is not a duration; write something like "45s", "1h30m" or "7d"')
    return _TERM.findall(text)


def _total(terms: list[tuple[str, str]], units: dict[str, int]) -> int:
    total = Fraction(0)
    for amount, unit in terms:
        # Between hours and seconds, as in "1H30M", a capital M can only be minutes.
        if unit == "M" and not any(other.lower() in ("h", "s") for _, other in terms):
            raise _Refused(f'could mean minutes or months; write "{amount}m" for minutes, or days as in "30d"')
        if unit.lower() in ("mo", "mos", "mon", "month", "months"):
            raise _Refused('counts months, which vary in length; write days, as in "30d"')
        if unit.lower() not in units:
            raise _Refused(f'has the unknown unit {quoted(unit)}; use ms, s, m, h, d, w or y, as in "30m"')
        total += Fraction(amount) * units[unit.lower()]
    return math.ceil(total)


def spelled(duration: Duration, what: str = "duration", *, zero: bool = False) -> str:
    """A valid `duration` as the wire takes it."""
    if isinstance(duration, timedelta):
        whole, micros = divmod(abs(duration) // timedelta(microseconds=1), 10**6)
        duration = f"{'-' if duration < timedelta(0) else ''}{whole}.{micros:06}s"
    if not isinstance(duration, str):
        raise InvalidArgument(f'{what} {duration!r} has no unit; give a string such as "30s", or a timedelta')
    nanoseconds(duration, what, zero=zero)
    return duration


def seconds(duration: Duration | float, what: str = "duration", *, zero: bool = False) -> float:
    """The length of a wait, which as elsewhere in Python may be a number of seconds."""
    if isinstance(duration, int | float):
        duration = f"{duration:.9f}s"
    return nanoseconds(spelled(duration, what, zero=zero), what, zero=zero) / _SECOND
