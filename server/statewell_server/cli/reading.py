"""What commands take from a person: values, and consent."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any

import click

from statewell._contract import json_text
from statewell.errors import InvalidArgument, printable


def value_of(text: str) -> json_text.Raw | str:
    """JSON as it was typed, and anything else as a string. What only looks like JSON is a mistake."""
    if text.startswith("--"):
        raise click.NoSuchOption(printable(text))
    try:
        return json_text.Raw(json_text.check(json_text.encode(json_text.Raw(text))))
    except InvalidArgument as error:
        if text.lstrip().startswith(("{", "[", '"')):
            raise InvalidArgument(f"{error}; to store it as a string, write it as a JSON string") from None
        return text


def distance_of(text: str) -> Any:
    """A bare number, for cursors that are plain numbers, or else a duration."""
    return Decimal(text) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) else text


def confirm(question: str, yes: bool) -> None:
    """Asks before something destructive. No answer means no."""
    try:
        agreed = yes or click.confirm(printable(question), err=True)
    except click.Abort:
        raise click.ClickException("no answer came, so nothing was changed; in a script, add --yes") from None
    if not agreed:
        raise click.Abort
