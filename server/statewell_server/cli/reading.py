"""What commands take from a person: values, and consent."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any

import click

from statewell._contract import json_text
from statewell.errors import printable


def value_of(text: str) -> json_text.Raw:
    if text.startswith("--"):
        raise click.NoSuchOption(printable(text))
    return json_text.Raw(json_text.typed(text))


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
