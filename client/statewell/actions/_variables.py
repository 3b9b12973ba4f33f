"""Variables: where their values come from, and keeping those out of what is printed."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from typing import Any
from urllib.parse import quote

from statewell._contract import json_text
from statewell._contract.json_text import Raw
from statewell.actions import _exact
from statewell.actions._errors import advice, nearest
from statewell.errors import InvalidArgument, printable, quoted

MASK = "***"

_PREFIX = "STATEWELL_VAR_"
_NAME = re.compile(r"[^\s|:=]+")
# A shorter value, such as a page number, turns up inside unrelated text by chance.
_LEAST_DISTINCTIVE = 4
# Messages cut and escape what they quote, so there any fragment of this length is masked.
_FRAGMENT = 6


def check_variable_name(name: object) -> None:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        # Not quoted: after a slip such as "token:abc", the name holds the value.
        raise InvalidArgument("a variable's name must be text without spaces, bars, colons or equals signs")


class Variables:
    def __init__(self, given: Mapping[str, Any]) -> None:
        for name in given:
            check_variable_name(name)
        self._given = {
            name: _exact.parse(json_text.encode(value, f"variable {quoted(name)}")) for name, value in given.items()
        }
        self._declared: dict[str, Any] = {}
        self._used: dict[str, Any] = {}
        self._own: set[str] = set()
        """Those in use whose value is the file's."""

    def declare(self, name: str, value: Any) -> None:
        """Adds one of the file's own. Null means that the value must come from outside."""
        check_variable_name(name)
        self._declared[name] = value

    def value(self, name: str) -> Any:
        if name not in self._used:
            self._used[name] = self._find(name)
        return self._used[name]

    def is_from_outside(self, name: str) -> bool:
        return name not in self._own

    def _find(self, name: str) -> Any:
        check_variable_name(name)
        if name in self._given:
            return self._given[name]
        conventional = _PREFIX + re.sub(r"[.-]", "_", name.upper())
        for spelling in (_PREFIX + name, conventional):
            if spelling in os.environ:
                return os.environ[spelling]
        if self._declared.get(name) is not None:
            self._own.add(name)
            return self._declared[name]
        cure = f"give it under vars, with --var, or in {printable(conventional)}"
        known = [*self._given, *self._declared]
        if name not in known and nearest(name, known):
            cure = advice(name, known)
        raise InvalidArgument(f"variable {quoted(name)} has no value; {cure}")

    def refuse_misspelt(self) -> None:
        """A given variable that the file ignores is harmless, unless it was meant to override another."""
        not_given = sorted(self._used.keys() - self._given.keys())
        for name in self._given:
            if name not in self._used and name not in self._declared and nearest(name, not_given):
                raise InvalidArgument(f"the file has no variable {quoted(name)}; {advice(name, not_given)}")

    def _spellings(self) -> set[str]:
        outside = [value for name, value in self._used.items() if self.is_from_outside(name)]
        texts = {text.strip() for text in _leaves(outside)} - {""}
        return texts | {quote(text, safe="", errors="replace") for text in texts}

    def masked_message(self, message: str) -> str:
        hidden: set[int] = set()
        for spelling in self._spellings():
            text = printable(re.sub("^https?://(?=.)", "", spelling))  # Advice has these words too.
            if len(text) < _LEAST_DISTINCTIVE:
                starts = [word.start() for word in re.finditer(rf"(?<!\w){re.escape(text)}(?!\w)", message)]
                length = len(text)
            else:
                length = min(len(text), _FRAGMENT)
                starts = [at for at in range(len(message) - length + 1) if message[at : at + length] in text]
            hidden.update(at for start in starts for at in range(start, start + length))
        runs = groupby(range(len(message)), hidden.__contains__)
        return "".join(MASK if is_hidden else "".join(message[at] for at in run) for is_hidden, run in runs)

    def masker(self) -> Callable[[Any], Any]:
        """A function that copies a JSON value without the variables that came from outside the file."""
        spellings = self._spellings()
        distinctive = sorted((text for text in spellings if len(text) >= _LEAST_DISTINCTIVE), key=len, reverse=True)

        def without_distinctive(text: str) -> str:
            for spelling in distinctive:
                text = text.replace(spelling, MASK)
            return text

        def masked(value: Any) -> Any:
            if isinstance(value, dict):
                return dict(_kept_apart((without_distinctive(key), masked(member)) for key, member in value.items()))
            if isinstance(value, list):
                return [masked(member) for member in value]
            if isinstance(value, Raw):
                return MASK if value.text in distinctive else value
            if isinstance(value, str):
                return MASK if value in spellings else without_distinctive(value)
            return value

        return masked


def _kept_apart(members: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Numbers the keys that masking has made alike, so that no member is lost."""
    taken: set[str] = set()
    for key, member in members:
        unique = f"{key} {len(taken) + 1}" if key in taken else key
        taken.add(unique)
        yield unique, member


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _leaves(member)
    elif isinstance(value, str | Raw):
        yield _exact.text_of(value)
