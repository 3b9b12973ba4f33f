"""Loads an action file, and checks all of it that can be checked before anything runs."""

from __future__ import annotations

import contextlib
import os
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from statewell._contract.limits import check_name, check_namespace
from statewell._operations import markers
from statewell._operations.markers import STATE, VARIABLE, Marker
from statewell.actions import _exact, _fields, _reader
from statewell.actions._errors import Fault, RequestFailed, advice
from statewell.actions._fields import Kind, Reader
from statewell.actions._http import HTTP
from statewell.actions._limits import MAX_FILE_ACTIONS, MAX_FILE_BYTES
from statewell.actions._reader import YamlNode
from statewell.actions._scope import NotYetKnown, Scope, steps_of
from statewell.actions._state import OPERATIONS, namespace_of
from statewell.actions._variables import Variables
from statewell.errors import InvalidArgument, StatewellError, printable, quoted, reworded


@dataclass(frozen=True, slots=True)
class Action:
    name: str
    line: int
    kind: Kind
    fields: dict[str, YamlNode]
    when: YamlNode | None


@dataclass(slots=True, repr=False)
class Plan:
    path: str
    variables: Variables
    namespace: str = ""
    actions: dict[str, Action] = field(default_factory=dict)

    def place(self, line: int) -> str:
        return f"{printable(self.path)}, line {line}"

    @contextlib.contextmanager
    def at(self, line: int, action: str | None = None) -> Iterator[None]:
        """Gives errors their place in the file, and takes the values of variables out of them."""
        place = self.place(line) + (f", action {quoted(action)}" if action else "")
        try:
            yield
        except UnicodeEncodeError:
            raise InvalidArgument(f"{place}: a value contains a lone surrogate; send valid Unicode") from None
        except StatewellError as error:
            message = str(error) if isinstance(error, RequestFailed) else self.variables.masked_message(str(error))
            raise reworded(error, f"{place}: {message}") from None


def load(path: str | os.PathLike[str], given: Mapping[str, Any], namespace: str | None) -> Plan:
    """Raises InvalidArgument for the first fault."""
    plan = Plan(os.fspath(path), Variables(given))
    try:
        top = _members(_reader.read(_contents(plan.path)), "the file", ["actions"], ["name", "vars"])
        _declare_variables(plan, top.get("vars"))
        plan.namespace = _namespace(plan, top.get("name"), namespace)
        _add_actions(plan, top["actions"])
    except Fault as fault:
        raise InvalidArgument(f"{plan.place(fault.line)}: {fault}") from None
    earlier: set[str] = set()
    for action in plan.actions.values():
        _check_action(plan, action, earlier)
        earlier.add(action.name)
    plan.variables.refuse_misspelt()
    return plan


def _contents(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InvalidArgument(f"cannot read {printable(path)}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise InvalidArgument(f"{printable(path)} is over {MAX_FILE_BYTES:,} bytes; keep bulk data elsewhere")
    return data


def _members(node: YamlNode, what: str, required: Collection[str], optional: Collection[str]) -> dict[str, YamlNode]:
    known = [*required, *optional]
    if not isinstance(node.value, dict):
        found = "empty" if node.value is None else _exact.kind_of(node.value)
        expected = " and ".join(required) or f"one of {', '.join(optional)}"
        raise Fault(f"{what} is {found}; it must be a mapping with {expected}", line=node.line)
    for name, member in node.value.items():
        if name not in known:
            raise Fault(f"{what} has no field {quoted(name)}; {advice(name, known)}", line=member.line)
    for name in required:
        if name not in node.value:
            raise Fault(f"{what} needs the field {quoted(name)}; add it", line=node.line)
    return node.value


def _one_of(node: YamlNode, what: str, choices: Collection[str]) -> tuple[str, YamlNode]:
    chosen = [(name, member) for name, member in node.value.items() if name in choices]
    if len(chosen) != 1:
        line = chosen[1][1].line if chosen else node.line
        raise Fault(f"{what} takes exactly one of {', '.join(choices)}", line=line)
    return chosen[0]


def _declare_variables(plan: Plan, node: YamlNode | None) -> None:
    if node is None or node.value is None:
        return
    if not isinstance(node.value, dict):
        raise Fault("vars must be a mapping of names to values", line=node.line)
    for name, member in node.value.items():
        with plan.at(member.line):
            plan.variables.declare(name, member.plain())


def _namespace(plan: Plan, name: YamlNode | None, override: str | None) -> str:
    if override is not None:
        return check_namespace(override)
    if name is not None and name.value is not None:
        with plan.at(name.line):
            try:
                if namespace := namespace_of("name", name.plain(), Scope(plan.variables)):
                    return namespace
            except NotYetKnown:
                raise InvalidArgument("name can take only var markers") from None
    # Some file systems split the accents of a name, which must not move the file to an empty namespace.
    return check_namespace(unicodedata.normalize("NFC", Path(plan.path).stem))


def _add_actions(plan: Plan, node: YamlNode) -> None:
    if not isinstance(node.value, list) or not node.value:
        raise Fault('actions must be a list of at least one action, each starting with "- name:"', line=node.line)
    if len(node.value) > MAX_FILE_ACTIONS:
        raise Fault(f"there are more than {MAX_FILE_ACTIONS:,} actions; split the file", line=node.line)
    for item in node.value:
        action = _action(item)
        if first := plan.actions.get(action.name):
            raise Fault(
                f"the action at line {first.line} is named {quoted(first.name)} too; rename one", line=item.line
            )
        plan.actions[action.name] = action


def _action(node: YamlNode) -> Action:
    members = _members(node, "an action", ["name"], ["state", "http", "when"])
    what, body = _one_of(node, "an action", ["state", "http"])
    kind = HTTP
    if what == "state":
        _members(body, what, [], OPERATIONS)
        what, body = _one_of(body, what, OPERATIONS)
        kind = OPERATIONS[what]
    fields = _members(body, what, kind.required, kind.optional)
    return Action(_action_name(members["name"]), node.line, kind, fields, members.get("when"))


def _action_name(node: YamlNode) -> str:
    name = _exact.text_of(node.value).strip() if _exact.kind_of(node.value) in ("text", "a number") else ""
    if not name or any(character in name for character in "|:\r\n"):
        raise Fault("an action's name must be one line of text, without bars or colons", line=node.line)
    if name in (STATE, VARIABLE):
        raise Fault(f"markers use the name {quoted(name)}; give the action another", line=node.line)
    return name


def _check_action(plan: Plan, action: Action, earlier: set[str]) -> None:
    fields: list[tuple[str, YamlNode, Reader]] = [("when", action.when, _fields.condition)] if action.when else []
    fields += [(name, node, action.kind.readers[name]) for name, node in action.fields.items()]
    sources = {STATE, VARIABLE, *plan.actions}
    scope = Scope(plan.variables)
    for name, node, read in fields:
        for text, line in node.texts():
            with plan.at(line, action.name):
                for piece in markers.parse(text):
                    if isinstance(piece, str):
                        markers.refuse_near_misses(piece, sources)
                    else:
                        _check_marker(plan, piece, earlier)
        with plan.at(node.line, action.name), contextlib.suppress(NotYetKnown):
            read(name, node.plain(), scope)


def _check_marker(plan: Plan, marker: Marker, earlier: set[str]) -> None:
    if marker.source == VARIABLE:
        plan.variables.value(marker.path)
    elif marker.source == STATE:
        markers.state_key(marker)
    elif marker.source not in plan.actions:
        known = [*(name for name in plan.actions if name in earlier), STATE, VARIABLE]
        raise InvalidArgument(f"{marker.shown} names no action; {advice(marker.source, known)}")
    elif marker.source not in earlier:
        raise InvalidArgument(f"{marker.shown} needs an action that has not run by then; move that one earlier")
    elif marker.path:
        check_name("the path of a marker", marker.path)
        outputs, steps = plan.actions[marker.source].kind.outputs, steps_of(marker)
        if outputs and steps and steps[0] not in outputs:
            raise InvalidArgument(f"{marker.shown} names no output of that action; {advice(steps[0], outputs)}")
