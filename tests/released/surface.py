"""Prints, a line each, all that a program may name: what is in `__all__`, members, parameters, commands and flags."""

import dataclasses
import importlib
import inspect

import click

from statewell_server.cli import main

MODULES = ["statewell", "statewell.aio", "statewell.worker", "statewell.actions", "statewell_server.testing"]


def parameters(name, function):
    for index, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD:
            print(f"{name} takes {parameter.name} at {index}")
        print(f"{name} {'needs' if is_needed(parameter) else 'may take'} {parameter.name}")


def is_needed(parameter):
    variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return parameter.default is parameter.empty and not variadic


def describe(name, thing):
    print(name)
    if inspect.isfunction(thing):
        parameters(name, thing)
    elif inspect.isclass(thing):
        for base in thing.__mro__[1:]:
            if not base.__name__.startswith(("_", "BaseClient")):
                print(f"{name} is a {base.__name__}")
        if dataclasses.is_dataclass(thing) or name.endswith((".Client", ".Event")):
            parameters(name, thing)
        for member, value in inspect.getmembers(thing):
            if not member.startswith("_"):
                describe(f"{name}.{member}", None if inspect.isclass(value) else value)


def commands(name, command):
    print(name)
    for parameter in command.params:
        for spelling in parameter.opts:
            print(name, "needs" if parameter.required else "may take", spelling)
    if isinstance(command, click.Group):
        context = click.Context(command)
        for member in command.list_commands(context):
            commands(f"{name} {member}", command.get_command(context, member))


for module in map(importlib.import_module, MODULES):
    for public in module.__all__:
        describe(f"{module.__name__}.{public}", getattr(module, public))
commands("statewell", main)
