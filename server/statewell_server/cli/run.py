"""`statewell run`."""

from __future__ import annotations

from typing import Any

import click
from click.core import ParameterSource

import statewell
from statewell.actions import _plan, _runner
from statewell_server.cli.options import with_client_options
from statewell_server.cli.printing import one_line

_VAR_USAGE = "write each variable as --var NAME=VALUE"


# Extra arguments are refused below: click would quote them, and after "--var TOKEN" one is a secret.
@click.command(context_settings={"allow_extra_args": True})
@click.argument("file", type=click.Path())
@click.option("--var", "assignments", metavar="NAME=VALUE", multiple=True, help="For secrets, set STATEWELL_VAR_NAME.")
@click.option("--store", metavar="URL", help="The same as --address URL.")
@with_client_options
def run(options: dict[str, Any], file: str, assignments: tuple[str, ...], store: str | None) -> None:
    """Run an action file, and print each action's output as JSON.

    The default namespace is the file's name or stem. The --namespace flag overrides it, but
    STATEWELL_NAMESPACE does not.
    """
    if click.get_current_context().args:
        raise click.UsageError(f"give one file, and {_VAR_USAGE}")
    if not all("=" in assignment for assignment in assignments):
        raise click.UsageError(_VAR_USAGE)
    if store is not None and _was_typed("address"):
        raise click.UsageError("give --store or --address, not both")
    if store is not None and "://" not in store:
        raise click.UsageError("--store needs a URL, such as sqlite:///state.db")

    variables = dict(assignment.split("=", 1) for assignment in assignments)
    plan = _plan.load(file, variables, options["namespace"] if _was_typed("namespace") else None)
    options["address"] = store or options["address"]
    with statewell.Client(**options) as client:
        outputs = _runner.execute(plan, client)
    click.echo(one_line(_runner.report(plan, outputs)))


def _was_typed(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) is ParameterSource.COMMANDLINE
