"""Stored JSON, laid out and compared, with every number as it was spelled."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from statewell._contract import json_text
from statewell.errors import excerpt

MOST_DIFFERENCES = 100

# Indentation can multiply the size of a document that is deeply nested.
_LARGEST_LAID_OUT = 100_000
_SHOWN_LENGTH = 200
_ABSENT: Any = object()


class Difference(NamedTuple):
    path: str
    old: str
    """Empty if there was nothing there, and likewise `new`."""
    new: str


class _Number(NamedTuple):
    text: str


_decode = json.JSONDecoder(parse_int=_Number, parse_float=_Number).decode


def laid_out(text: str) -> str:
    return json_text.visible(_formatted(text, 2) if len(text) <= _LARGEST_LAID_OUT else text)


def compact(text: str) -> str:
    return _formatted(text, -1)


def _formatted(text: str, indent: int) -> str:
    try:
        return msgspec.json.format(text, indent=indent)
    except msgspec.DecodeError:  # It refuses half of a surrogate pair, which may be stored.
        return text


def differences(old: str, new: str) -> list[Difference]:
    """The first few, and one more if there are more. An empty text is no document."""
    trees = (_decode(text) if text else _ABSENT for text in (old, new))
    return list(itertools.islice(_compare("", *trees), MOST_DIFFERENCES + 1))


def _compare(path: str, old: Any, new: Any) -> Iterator[Difference]:
    if old == new:
        return
    kinds = {type(each) for each in (old, new) if each is not _ABSENT}
    members: list[Any] = [{} if each is _ABSENT else each for each in (old, new)]
    if kinds == {dict} and any(members):
        for key in members[0] | members[1]:
            yield from _compare(f"{path}.{key}" if path else key, *(each.get(key, _ABSENT) for each in members))
    elif type(old) is type(new) is list:
        for index, pair in enumerate(itertools.zip_longest(old, new, fillvalue=_ABSENT)):
            yield from _compare(f"{path}[{index}]", *pair)
    else:
        yield Difference(excerpt(path, _SHOWN_LENGTH), _shown(old), _shown(new))


def _shown(value: Any) -> str:
    return (
        "" if value is _ABSENT else excerpt("".join(itertools.islice(_parts(value), _SHOWN_LENGTH + 1)), _SHOWN_LENGTH)
    )


def _parts(value: Any) -> Iterator[str]:
    """Its JSON, lazily."""
    if isinstance(value, _Number):
        yield value.text
    elif isinstance(value, dict | list):
        is_object = isinstance(value, dict)
        yield "{" if is_object else "["
        for index, each in enumerate(value):
            yield (", " if index else "") + (f"{json.dumps(each, ensure_ascii=False)}: " if is_object else "")
            yield from _parts(value[each] if is_object else each)
        yield "}" if is_object else "]"
    else:
        yield json.dumps(value, ensure_ascii=False)
