"""Runs a checked file."""

from __future__ import annotations

from typing import Any

from statewell._client.blocking import Client
from statewell.actions import _exact, _fields
from statewell.actions._plan import Action, Plan
from statewell.actions._scope import Execution, Scope


def execute(plan: Plan, client: Client) -> dict[str, Any]:
    """Every action's output, by name. The first error ends the run."""
    run = Execution(client, plan.namespace)
    for action in plan.actions.values():
        _run_action(plan, action, run)
    return {name: run.outputs.get(name, {"skipped": True}) for name in plan.actions}


def _run_action(plan: Plan, action: Action, run: Execution) -> None:
    scope = Scope(plan.variables, run)
    if action.when:
        with plan.at(action.when.line, action.name):
            if not _fields.condition("when", action.when.plain(), scope):
                return
    arguments = {}
    for name, node in action.fields.items():
        with plan.at(node.line, action.name):
            if (value := action.kind.readers[name](name, node.plain(), scope)) is not None:
                arguments[name] = value
    with plan.at(action.line, action.name):
        run.outputs[action.name] = action.kind.perform(run, **arguments)


def report(plan: Plan, outputs: dict[str, Any]) -> str:
    """The outputs as JSON text that is fit to print: wherever a variable came back, it is masked."""
    masked = plan.variables.masker()

    def shown(action: Action, output: Any) -> Any:
        if action.kind.outputs is None:
            return masked(output)
        return {name: masked(member) if name == "value" else member for name, member in output.items()}

    return _exact.dump({name: shown(plan.actions[name], output) for name, output in outputs.items()})
