"""`statewell token`: edits the token file. It needs no server, and a running one notices by itself."""

from __future__ import annotations

import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import click

from statewell._contract.limits import MAX_HOLDER_BYTES, MAX_NAMESPACE_BYTES, check_name
from statewell.errors import InvalidArgument, quoted
from statewell_server.cli.options import json_option
from statewell_server.cli.printing import instant, print_json, print_table, say
from statewell_server.security import tokens

_file_option = click.option(
    "--tokens",
    "path",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="STATEWELL_TOKENS",
    show_envvar=True,
    help="The token file.",
)


@click.group()
def token() -> None:
    """Create, list and revoke tokens."""


@token.command()
@_file_option
@click.option("--name", required=True, help="Who it is for. Histories show it as the writer.")
@click.option(
    "--namespace", "patterns", multiple=True, required=True, metavar="PATTERN", help="As in 'orders*'. Repeatable."
)
@click.option("--role", required=True, type=click.Choice(["read", "write", "admin"]))
def create(path: Path, name: str, patterns: tuple[str, ...], role: Literal["read", "write", "admin"]) -> None:
    """Print a new token. Only its hash is kept, so it cannot be shown again."""
    check_name("name", name, MAX_HOLDER_BYTES)
    namespaces = [check_name("namespace", pattern, MAX_NAMESPACE_BYTES) for pattern in patterns]
    secret = f"sw_{secrets.token_urlsafe(32)}"
    with tokens.editing(path, create=True) as entries:
        if any(entry.name == name for entry in entries):
            raise InvalidArgument(f"there is already a token named {quoted(name)}; revoke it, or choose another name")
        entries.append(tokens.Token(name, role, namespaces, instant(datetime.now(UTC)), tokens.digest(secret)))
    click.echo(secret)


@token.command("list")
@_file_option
@json_option
def list_(path: Path, as_json: bool) -> None:
    """List the tokens' names and rights."""
    entries = tokens.load(path)
    if as_json:
        for entry in entries:
            print_json(name=entry.name, role=entry.role, namespaces=entry.namespaces, created=entry.created)
    else:
        rows = ((entry.name, entry.role, " ".join(entry.namespaces), entry.created) for entry in entries)
        print_table(("NAME", "ROLE", "NAMESPACES", "CREATED"), rows)


@token.command()
@_file_option
@click.argument("argument", metavar="NAME", required=False)
@click.option("--name", help="The token's name, as for `create`.")
def revoke(path: Path, argument: str | None, name: str | None) -> None:
    """Remove a token. Servers refuse it from then on, and end its streams."""
    if not (name := name or argument):
        raise click.UsageError("give the token's name")
    with tokens.editing(path, create=False) as entries:
        if all(entry.name != name for entry in entries):
            raise InvalidArgument(f"no token is named {quoted(name)}; `statewell token list` shows the names")
        entries[:] = [entry for entry in entries if entry.name != name]
    say(f"revoked {quoted(name)}", err=True)
