"""What the commands that talk to a server share: options, reading values, and printing safely."""

from __future__ import annotations

import functools
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any

import click

import statewell
from statewell import _json
from statewell.errors import InvalidArgument, printable

Command = Callable[..., None]

_BLANK = "-"

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")

# So that a negative number is a value, and not an unknown option.
TAKES_NEGATIVE_NUMBERS = {"ignore_unknown_options": True}


def _option(*names: str, **settings: Any) -> Callable[[Command], Command]:
    variable = "STATEWELL_" + names[0].removeprefix("--").replace("-", "_").upper()
    return click.option(*names, envvar=variable, show_envvar=True, **settings)


_CONNECTION_OPTIONS = [
    _option("--address", "-a", metavar="HOST:PORT", help="The server, or several between commas."),
    _option("--namespace", "-n", metavar="NAME", help="The namespace."),
    _option("--token", metavar="TOKEN", help="Prefer the variable: other users can see flags."),
    _option("--timeout", metavar="DURATION", default="3s", show_default=True, help="How long to try each call."),
    _option("--tls", is_flag=True, help="Connect over TLS. The flags below imply it."),
    _option("--tls-ca", metavar="FILE", help="Trust this authority."),
    _option("--tls-client-cert", metavar="FILE", help="The certificate to present."),
    _option("--tls-client-key", metavar="FILE", help="Its private key."),
]


def with_client_options(command: Command) -> Command:
    """Adds the connection's options. The command gets them first, as keyword arguments for a Client."""

    @functools.wraps(command)
    def wrapper(*, tls: bool, **given: Any) -> None:
        options = {name: given.pop(name) for name in ("address", "namespace", "token", "timeout")}
        files = [given.pop(name) for name in ("tls_ca", "tls_client_cert", "tls_client_key")]
        command({**options, "tls": statewell.TLS(*files) if any(files) else tls}, **given)

    decorated: Command = wrapper
    for option in reversed(_CONNECTION_OPTIONS):
        decorated = option(decorated)
    return decorated


def with_client(command: Command) -> Command:
    """Adds the connection's options. The command gets a Client first."""

    @functools.wraps(command)
    def wrapper(options: dict[str, Any], **given: Any) -> None:
        with statewell.Client(**options) as client:
            command(client, **given)

    return with_client_options(wrapper)


def value_of(text: str) -> _json.Raw | str:
    """JSON as it was typed, and anything else as a string. What only looks like JSON is a mistake."""
    if text.startswith("--"):
        raise click.NoSuchOption(printable(text))
    try:
        return _json.Raw(_json.check(_json.encode(_json.Raw(text))))
    except InvalidArgument as error:
        if text.lstrip().startswith(("{", "[", '"')):
            raise InvalidArgument(f"{error}; to store it as a string, write it as a JSON string") from None
        return text


def confirm(question: str, yes: bool) -> None:
    """Asks before something destructive. No answer means no."""
    try:
        agreed = yes or click.confirm(printable(question), err=True)
    except click.Abort:
        raise click.ClickException("no answer came, so nothing was changed; in a script, add --yes") from None
    if not agreed:
        raise click.Abort


def say(line: str, *, err: bool = False) -> None:
    click.echo(printable(line), err=err)


def one_line(value_json: str) -> str:
    """JSON text that is still the same JSON, but has nothing that a terminal would act on."""
    flat = value_json.strip().translate({ord("\n"): " ", ord("\r"): " ", ord("\t"): " "})
    return (
        flat
        if flat.isprintable()
        else "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in flat.replace("\x7f", "\\u007f"))
    )


def print_json(**fields: Any) -> None:
    """One object on one line. A `_json.Raw` keeps its spelling, and a datetime becomes ISO 8601."""

    def text(value: Any) -> str:
        return one_line(value.text) if isinstance(value, _json.Raw) else json.dumps(value, default=instant)

    click.echo("{" + ", ".join(f'"{name}": {text(value)}' for name, value in fields.items()) + "}")


def instant(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, fold: bool = True) -> None:
    """Aligned on a terminal. In a pipe: whole cells between tabs, with no headings, a row at a time.

    Without `fold`, a table that is too wide for the terminal becomes a block of lines for each row.
    """
    cells = ([_cell(value) for value in row] for row in rows)
    if not _is_terminal():
        for row in cells:
            click.echo("\t".join(row))
        return

    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    console, body = Console(), list(cells)
    width = sum(max(map(len, column)) + 2 for column in zip(headings, *body, strict=True)) - 2
    if not fold and width > console.width:
        _print_blocks(headings, body)
        return
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in body:
        table.add_row(*map(Text, row))
    console.print(table)


def _print_blocks(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    indent = max(map(len, headings)) + 2
    for number, row in enumerate(rows):
        if number:
            click.echo()
        for heading, cell in zip(headings, row, strict=True):
            if cell != _BLANK:
                click.echo(f"{heading.lower():{indent}}{cell}")


def _is_terminal() -> bool:
    return sys.stdout.isatty()


def _cell(value: object) -> str:
    if value is None or value == "":
        return _BLANK
    return instant(value) if isinstance(value, datetime) else printable(str(value))
