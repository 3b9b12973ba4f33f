"""JSON values whose numbers are `Raw`, so that 1.10 and a 64-bit id pass through as they were spelled."""

from __future__ import annotations

import json
import re
from typing import Any, NoReturn

from statewell._contract.json_text import Raw
from statewell._contract.limits import MAX_NUMBER_DIGITS, MAX_VALUE_DEPTH

NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")

_dump_scalar = json.JSONEncoder(ensure_ascii=False).encode


def _integer(spelling: str) -> Raw:
    if len(spelling.lstrip("-")) > MAX_NUMBER_DIGITS:
        raise ValueError(f"a number has more than {MAX_NUMBER_DIGITS:,} digits")
    return Raw(spelling)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"it contains {name}")


_decode = json.JSONDecoder(parse_int=_integer, parse_float=Raw, parse_constant=_refuse_constant).decode


def parse(text: str) -> Any:
    """Raises ValueError, whose message quotes nothing of `text`."""
    too_deep = ValueError(f"it is nested more than {MAX_VALUE_DEPTH} deep")
    try:
        value = _decode(text)
    except RecursionError:
        raise too_deep from None
    level = [value]
    for _ in range(MAX_VALUE_DEPTH + 1):
        if not (containers := [member for member in level if isinstance(member, dict | list)]):
            return value
        level = [member for each in containers for member in (each.values() if isinstance(each, dict) else each)]
    raise too_deep


def dump(value: Any) -> str:
    if isinstance(value, Raw):
        return value.text
    if isinstance(value, dict):
        return "{" + ",".join(f"{_dump_scalar(key)}:{dump(member)}" for key, member in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(dump, value)) + "]"
    return _dump_scalar(value)


def text_of(value: Any) -> str:
    """A value as it appears inside text: a string as it is, and anything else as JSON."""
    return value if isinstance(value, str) else dump(value)


def kind_of(value: Any) -> str:
    kinds = {str: "text", Raw: "a number", bool: "a boolean", list: "a list", dict: "a mapping"}
    return kinds.get(type(value), "null")
