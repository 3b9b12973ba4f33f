"""The JSON that a fetch command prints."""

from __future__ import annotations

import json
import re
from collections.abc import Generator, Iterable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple, NoReturn

import msgspec

from statewell.errors import InvalidArgument, quoted
from statewell_server.cli.printing import one_line

_SPACE = re.compile(r"[ \t\r\n]*")
_BEFORE_ELEMENT = re.compile(r"[\[,][ \t\r\n]*")


def _number(spelling: str) -> float | Decimal:
    exact = Decimal(spelling)
    return nearest if Decimal(repr(nearest := float(spelling))) == exact else exact


def _refuse(spelling: str) -> NoReturn:
    raise ValueError(f"{spelling} is not a JSON number")


DECODER = json.JSONDecoder(parse_float=_number, parse_constant=_refuse)
_SKIPPER = json.JSONDecoder()


class Record(NamedTuple):
    text: str
    """On one line, with its numbers spelled as they came."""
    value: Any

    def field(self, path: str) -> Any:
        """`a.b` is the field of that name, or else `b` inside `a`."""
        value = self.value
        for name in [path] if isinstance(value, dict) and path in value else path.split("."):
            if not isinstance(value, dict) or name not in value:
                raise InvalidArgument(f"an item has no field {quoted(path)}")
            value = value[name]
        return tuple(value) if isinstance(value, list) else value


def records(lines: Iterable[bytes]) -> Iterator[Record]:
    """Of JSON values one after another, however they are spread over lines. An array stands for its elements."""
    try:
        for text, value in _values(lines):
            if isinstance(value, list):
                yield from map(_record, _elements(text, len(value)), value)
            else:
                yield _record(text, value)
    except (ValueError, ArithmeticError, RecursionError) as error:
        problem = error.msg if isinstance(error, json.JSONDecodeError) else error
        raise InvalidArgument(f"the fetch command printed something that is not JSON ({problem})") from None


def _record(text: str, value: Any) -> Record:
    try:
        return Record(msgspec.json.format(text, indent=-1), value)
    except msgspec.DecodeError:  # It refuses half of a surrogate pair, as a source leaves when it cuts text short.
        return Record(one_line(text), value)


def _elements(array: str, count: int) -> Iterator[str]:
    end = 0
    for _ in range(count):
        start = _BEFORE_ELEMENT.search(array, end).end()  # type: ignore[union-attr]
        end = _SKIPPER.raw_decode(array, start)[1]
        yield array[start:end]


def _values(lines: Iterable[bytes]) -> Iterator[tuple[str, Any]]:
    pending, wanted = bytearray(), 0
    for line in lines:
        pending += line
        if len(pending) >= wanted:
            pending = bytearray((yield from _whole_values(pending.decode("utf-8-sig"), ended=False)).encode())
            wanted = 2 * len(pending)  # So that a long value is not parsed again for each of its lines.
    yield from _whole_values(pending.decode("utf-8-sig"), ended=True)


def _whole_values(text: str, *, ended: bool) -> Generator[tuple[str, Any], None, str]:
    """Returns the start of a value that is cut off."""
    end = 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, end = DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            if ended or text[error.pos :].strip():
                raise
            return text[start:]
        yield text[start:end], value
    return ""
