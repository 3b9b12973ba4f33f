"""What the commands that use AdminService share."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

import click
from click.core import ParameterSource

import statewell
from statewell.transport.runtimes import finish
from statewell.v1 import admin_pb2 as pb


def send(client: statewell.Client, request: Any, namespace: str | None = None) -> Any:
    return finish(client._session.send(request, namespace))


def pages(client: statewell.Client, request: Any, namespace: str | None = None) -> Iterator[Any]:
    while True:
        yield (page := send(client, request, namespace))
        if not page.next_page_token:
            return
        request.page_token = page.next_page_token


def namespaces_of(client: statewell.Client, *, measure: bool = False) -> Iterator[pb.NamespaceUsage]:
    for page in pages(client, pb.ListNamespacesRequest(measure=measure)):
        yield from page.namespaces


def exists(client: statewell.Client, namespace: str) -> bool:
    """Whether anything has ever been written to it. Takes the admin role."""
    return bool(send(client, pb.ExportRequest(), namespace).records[0].namespace.version)


def flagged_namespace(client: statewell.Client) -> str | None:
    """The namespace of -n. A forgotten STATEWELL_NAMESPACE must not narrow a backup, or redirect a restore."""
    source = click.get_current_context().get_parameter_source("namespace")
    return client.namespace if source is ParameterSource.COMMANDLINE else None


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextlib.contextmanager
def progress(title: str, unit: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Gives a function that takes the amount done so far. It shows only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    amount = "{task.completed:,.0f}" + (f" of {total:,}" if total else "") + f" {unit}"
    columns = (title, BarColumn(), amount, TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done: bar.update(task, completed=done)
