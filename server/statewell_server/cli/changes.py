"""`statewell watch` and `statewell history`."""

from __future__ import annotations

import contextlib
import itertools

import click

from statewell import Change, Client
from statewell._contract.json_text import Raw
from statewell.errors import excerpt
from statewell_server.cli.options import json_option, with_client
from statewell_server.cli.printing import instant, one_line, print_json, print_table, say


def _print_as_json(change: Change) -> None:
    value = Raw(change.value_json or "null")
    print_json(
        key=change.key, kind=change.kind, value=value, version=change.version, time=change.time, writer=change.writer
    )


@click.command()
@click.argument("prefix", default="")
@click.option("--after-version", type=int, metavar="N", help="Start after this version, rather than now.")
@click.option("--count", type=click.IntRange(0), metavar="N", help="Stop after this many changes.")
@json_option
@with_client
def watch(client: Client, prefix: str, after_version: int | None, count: int | None, as_json: bool) -> None:
    """Print changes to values as they happen, until Ctrl-C."""
    with contextlib.suppress(KeyboardInterrupt), client.watch(prefix, after_version=after_version) as changes:
        say(f"watching after version {changes.version}", err=True)
        for change in itertools.islice(changes, count):
            if as_json:
                _print_as_json(change)
            else:
                line = f"{instant(change.time)}  {change.version}  {change.kind:<6}  {change.key}"
                say(f"{line}  {excerpt(one_line(change.value_json), 200)}".rstrip())


@click.command()
@click.argument("key")
@json_option
@with_client
def history(client: Client, key: str, as_json: bool) -> None:
    """Show a key's recent changes, newest first."""
    changes = client.history(key)
    if as_json:
        for change in changes:
            _print_as_json(change)
    else:
        rows = ((c.version, c.time, c.kind, c.writer, excerpt(one_line(c.value_json))) for c in changes)
        print_table(("VERSION", "TIME", "KIND", "WRITER", "VALUE"), rows)
