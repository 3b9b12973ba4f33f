"""Looking into a deployment, and mending it."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from datetime import UTC
from typing import Any

import click

import statewell
from statewell._contract import json_text
from statewell._contract.limits import MAX_NAMESPACE_BYTES, check_integer, check_name
from statewell.errors import excerpt, quoted
from statewell.v1 import admin_pb2 as pb
from statewell_server.cli.admin import exists, namespaces_of, pages, send
from statewell_server.cli.options import flagged_namespace, json_option, with_client, yes_option
from statewell_server.cli.printing import counted, print_json, print_table, progress, say
from statewell_server.cli.reading import confirm, value_of
from statewell_server.core.layout import lease_rows


@click.command()
@click.argument("key")
@click.option("--to", "value", metavar="VALUE", help="The cursor to go back to.")
@click.option("--to-version", "version", type=int, metavar="N", help="A version that `statewell history` shows.")
@click.option("--forget", is_flag=True, help="Also drop the poller's handled items, and the dedupe set named KEY.")
@click.option("--dry-run", is_flag=True, help="Only tell what would happen.")
@yes_option
@json_option
@with_client
def rewind(
    client: statewell.Client,
    key: str,
    value: str | None,
    version: int | None,
    forget: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Move a cursor back, and break its poller's lease."""
    request = pb.RewindRequest(key=check_name("key", key), forget=forget)
    if value is not None and version is None:
        request.value_json = json_text.encode(value_of(value))
    elif version is not None and value is None:
        request.version = check_integer("--to-version", version, 1)
    else:
        raise click.UsageError("Give either --to VALUE or --to-version N.")

    if not (dry_run or yes):
        request.dry_run = True
        for line in _effects(request, send(client, request)):
            say(line, err=True)
        confirm("Rewind?", yes)
    request.dry_run = dry_run
    done: pb.RewindResponse = send(client, request)
    if as_json:
        print_json(
            key=key,
            value=json_text.Raw(done.value_json),
            previous=json_text.Raw(done.previous_json or "null"),
            version=done.version or None,
            changes_kind=done.changes_kind,
            moves_forward=done.moves_forward,
            broken_lease=_lease_fields(done.broken_lease) if done.HasField("broken_lease") else None,
        )
    else:
        for line in _effects(request, done):
            say(line)


def _effects(request: pb.RewindRequest, response: pb.RewindResponse) -> Iterator[str]:
    move, breaks, forgets = (
        ("Would move", "Would break", "Would forget") if request.dry_run else ("Moved", "Broke", "Forgot")
    )
    origin = response.previous_json and f" from {excerpt(response.previous_json)}"
    version = f" (version {response.version})" if response.version else ""
    yield f"{move} {quoted(request.key)}{origin} to {excerpt(response.value_json)}{version}."
    if response.moves_forward:
        yield "That is forward: a poller skips whatever lies between."
    if response.changes_kind:
        yield "That is another kind of value: cursors of the old kind do not compare with it."
    if response.HasField("broken_lease"):
        yield f"{breaks} the lease of the poller {quoted(response.broken_lease.holder)}."
    if request.forget:
        yield f"{forgets} the items that were handled or seen under this name."


@click.group()
def lease() -> None:
    """List and break leases."""


def _lease_fields(held: pb.HeldLease) -> dict[str, Any]:
    expires_at = held.expires_at.ToDatetime(UTC)
    return {
        "name": held.name,
        "scope": held.scope,
        "holder": held.holder,
        "token": held.token,
        "expires_at": expires_at,
    }


@lease.command("list")
@json_option
@with_client
def list_leases(client: statewell.Client, as_json: bool) -> None:
    """Show the namespace's leases, with those of pollers and syncs."""
    found = (_lease_fields(held) for page in pages(client, pb.ListLeasesRequest()) for held in page.leases)
    if as_json:
        for fields in found:
            print_json(**fields)
    else:
        print_table(["NAME", "SCOPE", "HOLDER", "TOKEN", "EXPIRES"], (list(fields.values()) for fields in found))


@lease.command("break")
@click.argument("name")
@click.option("--scope", default="", metavar="SCOPE", help="As `lease list` shows it, for a poller's or a sync's.")
@yes_option
@json_option
@with_client
def break_lease(client: statewell.Client, name: str, scope: str, yes: bool, as_json: bool) -> None:
    """Take a lease from its holder, whose fenced writes then fail."""
    lease_rows.name_of(scope, name)  # Refuses what no request could carry.
    request = pb.BreakLeaseRequest(name=name, scope=scope, dry_run=not yes)
    found = send(client, request)
    if not found.HasField("lease"):
        raise click.ClickException(
            f"nobody holds lease {quoted(name)}; `statewell lease list` shows those that are held, and their --scope"
        )
    if not yes:
        confirm(f"Break lease {quoted(name)}, held by {quoted(found.lease.holder)}?", yes)
        request.dry_run, request.token = False, found.lease.token
        if not send(client, request).HasField("lease"):
            raise click.ClickException(f"{quoted(found.lease.holder)} no longer holds the lease; nothing was broken")
    if as_json:
        print_json(**_lease_fields(found.lease))
    else:
        say(f"Broke lease {quoted(name)}, held by {quoted(found.lease.holder)}.")


@click.command()
@json_option
@with_client
def namespaces(client: statewell.Client, as_json: bool) -> None:
    """Show what each namespace holds."""
    counts = ("values", "ids", "claims", "leases", "syncs")
    found = namespaces_of(client, measure=True)
    if as_json:
        for usage in found:
            print_json(**{field: getattr(usage, field) for field in ("name", *counts, "bytes")})
        return

    from rich.filesize import decimal

    size = decimal if sys.stdout.isatty() else str
    rows = ([usage.name, *(getattr(usage, field) for field in counts), size(usage.bytes)] for usage in found)
    print_table(["NAMESPACE", *map(str.upper, counts), "SIZE"], rows)


@click.command()
@click.argument("name", metavar="NAMESPACE")
@yes_option
@json_option
@with_client
def purge(client: statewell.Client, name: str, yes: bool, as_json: bool) -> None:
    """Drop everything in a namespace, history included."""
    check_name("namespace", name, MAX_NAMESPACE_BYTES)
    if flagged_namespace(client) not in (None, name):
        raise click.UsageError("NAMESPACE and --namespace differ; give only the first.")
    confirm(f"Drop everything in namespace {quoted(name)}, history included?", yes)
    # A purge is a write, and so would create a namespace that was mistyped.
    rows, step = 0, pb.PurgeResponse(done=not exists(client, name))
    with progress("Purging", "rows") as show:
        while not step.done:
            step = send(client, pb.PurgeRequest(), name)
            show(rows := rows + step.rows)
    if as_json:
        print_json(namespace=name, rows=rows)
    else:
        say(
            f"Purged namespace {quoted(name)}: {counted(rows, 'row')}."
            if rows
            else f"Namespace {quoted(name)} held nothing."
        )


@click.command("bump-versions")
@yes_option
@json_option
@with_client
def bump_versions(client: statewell.Client, yes: bool, as_json: bool) -> None:
    """After restoring a backup, skip the versions that it lost.

    Run it before workers reconnect. It covers every namespace, breaks every lease and ends every watch.
    """
    if flagged_namespace(client):
        raise click.UsageError("A restore affects every namespace, and so does this; leave out --namespace.")
    confirm("Raise the versions of every namespace, break every lease and end every watch?", yes)
    count = 0
    with progress("Bumping", "namespaces") as show:
        for page in pages(client, pb.BumpVersionsRequest()):
            show(count := count + page.namespaces)
    if as_json:
        print_json(namespaces=count)
    else:
        say(f"Raised the versions of {counted(count, 'namespace')}, and of all that are yet to be created.")
