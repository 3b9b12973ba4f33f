"""The shape of an action, and the readers that turn a field as it is written into an argument."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from statewell._contract import durations, json_text
from statewell._contract.json_text import Raw
from statewell._contract.limits import INT64, check_integer
from statewell._operations import markers
from statewell.actions import _exact
from statewell.actions._scope import Scope
from statewell.errors import InvalidArgument

Reader = Callable[[str, Any, Scope], Any]
"""Takes a field's name and what the file has for it. Gives None where the field counts as left out."""

_INTEGER = re.compile(r"([+-]?[0-9]{1,100})(?:\.0+)?")


@dataclass(frozen=True, slots=True)
class Kind:
    """A state operation, or `http`."""

    perform: Callable[..., Any]
    """Takes the run, and the fields as keyword arguments. Returns the action's output."""
    required: Mapping[str, Reader]
    optional: Mapping[str, Reader]
    outputs: tuple[str, ...] | None = None
    """The fields of the output, where they are known beforehand."""

    @property
    def readers(self) -> dict[str, Reader]:
        return {**self.required, **self.optional}


def required(convert: Callable[[str, Any], Any]) -> Reader:
    return lambda name, written, scope: convert(name, scope.fill(written))


def nullable(convert: Callable[[str, Any], Any]) -> Reader:
    return lambda name, written, scope: None if (value := scope.fill(written)) is None else convert(name, value)


def omissible(convert: Callable[[str, Any], Any]) -> Reader:
    """For a field that does something else altogether if it is left out, which only the file itself may ask for."""

    def read(name: str, written: Any, scope: Scope) -> Any:
        if written is not None and scope.fill(written) is None:
            raise InvalidArgument(f"the marker in {name} gives null; give it a value, or leave {name} out")
        return nullable(convert)(name, written, scope)

    return read


def ignored(name: str, written: Any, scope: Scope) -> None:
    return None


def text(name: str, value: Any) -> str:
    if not isinstance(value, str | Raw):
        raise InvalidArgument(f"{name} must be text, not {_exact.kind_of(value)}")
    return _exact.text_of(value)


def integer(name: str, value: Any, least: int = INT64.start) -> int:
    """Digits in a string count too, since that is all that --var and the environment can give."""
    if not (match := _INTEGER.fullmatch(_exact.text_of(value))):
        raise InvalidArgument(f"{name} must be a whole number, such as 1")
    return check_integer(name, int(match[1]), least)


def boolean(name: str, value: Any) -> bool:
    word = _exact.text_of(value).lower()
    if word not in ("true", "false"):
        raise InvalidArgument(f"{name} must be true or false, not {_exact.kind_of(value)}")
    return word == "true"


def duration(name: str, value: Any) -> str:
    return durations.spelled(text(name, value), name)


def storable(name: str, value: Any) -> Raw:
    return Raw(json_text.check(json_text.encode(Raw(_exact.dump(value)), name), name))


def condition(name: str, written: Any, scope: Scope) -> bool:
    if isinstance(written, str) and markers.sole(markers.parse(written)):
        value = scope.fill(written, skipped_is_null=True)
        return value is not None and boolean(name, value)
    if isinstance(written, str) and written.lower() not in ("true", "false"):
        raise InvalidArgument(f"{name} must be true, false or a single marker; there are no expressions")
    return boolean(name, written)
