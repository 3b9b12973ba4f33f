"""Reads YAML as JSON values that know their lines.

This builds on PyYAML's events and not on its loader, which turns `no` into false and 1.10 into 1.1,
lets a repeated key win silently, and has no limits.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import yaml

from statewell._contract.json_text import Raw
from statewell.actions import _exact
from statewell.actions._errors import Fault
from statewell.actions._limits import MAX_FILE_BYTES, MAX_FILE_DEPTH, MAX_FILE_NODES
from statewell.errors import printable, quoted

_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_STRING_TAG = "tag:yaml.org,2002:str"
_MERGE_KEY = "<<"
_WORDS = {
    spelling: value
    for word, value in {"null": None, "~": None, "": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}

# What a web page, a chat or a word processor leaves in copied text. YAML would take some of it as a value.
_ODD_SPACE = "[\u00a0\u2007\u202f\u3000\u200b\ufeff]"
_PASTED = {
    re.compile(rf"(?:^\s*-?|:){_ODD_SPACE}|{_ODD_SPACE}$"): "replace the no-break or invisible space with a plain one",
    re.compile("^[“”„‘’].*[“”‘’]$"): "replace the curly quotes with straight ones, or put straight ones around them",
    re.compile("^ *```"): "remove the Markdown code fence",
    re.compile("^ *\t"): "indent with spaces, not tabs",
}


@dataclass(frozen=True, slots=True)
class YamlNode:
    value: Any
    """A scalar, a list of nodes, or a dict of nodes."""
    line: int
    """In a mapping, the line of its key."""
    depth: int = 0

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: member.plain() for key, member in self.value.items()}
        if isinstance(self.value, list):
            return [member.plain() for member in self.value]
        return self.value

    def texts(self) -> Iterator[tuple[str, int]]:
        """Every string and key within, with its line."""
        if isinstance(self.value, str):
            yield self.value, self.line
        elif isinstance(self.value, dict):
            for key, member in self.value.items():
                yield key, member.line
                yield from member.texts()
        elif isinstance(self.value, list):
            for member in self.value:
                yield from member.texts()


def read(data: bytes) -> YamlNode:
    """The file's one document. Raises Fault, which quotes no value: it might be a variable's."""
    return _Composer(_events(_decoded(data))).document()


def _events(text: str) -> Iterator[yaml.Event]:
    line = 1
    try:
        for event in yaml.parse(text, _LOADER):
            line = _line(event)
            yield event
    except yaml.MarkedYAMLError as error:
        raise _syntax_fault(error, text) from None
    except (ValueError, OverflowError):  # PyYAML lets these through, with no position.
        raise Fault("an escape here, or just after, names no Unicode character; correct it", line=line) from None


def _decoded(data: bytes) -> str:
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise Fault("the file is not UTF-8; save it as UTF-8", line=line) from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if unfit := yaml.reader.Reader.NON_PRINTABLE.search(text):
        problem = f"YAML does not allow the character U+{ord(unfit[0]):04X}; remove it"
        raise Fault(problem, line=text.count("\n", 0, unfit.start()) + 1)
    return text


def _syntax_fault(error: yaml.MarkedYAMLError, text: str) -> Fault:
    lines = text.splitlines() or [""]
    line = min(error.problem_mark.line + 1 if error.problem_mark else 1, len(lines))
    message = f"this is not YAML: {error.problem}"
    if error.context_mark and error.context_mark.line + 1 < line:
        message += f" {error.context} from line {error.context_mark.line + 1}"
    cure = _cure_for_pasted(lines[line - 1]) or "check the indentation and the quotes"
    return Fault(f"{printable(message)}; {cure}", line=line)


def _cure_for_pasted(text: str) -> str | None:
    return next((cure for pattern, cure in _PASTED.items() if pattern.search(text)), None)


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


class _Composer:
    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events = events
        self._anchors: dict[str | None, tuple[YamlNode, int, int]] = {}
        self._nodes = 0
        self._characters = 0

    def document(self) -> YamlNode:
        found = YamlNode(None, 1)
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (node := self._node(event, 0)).value is not None:
                if found.value is not None:
                    raise Fault("a second document starts here; give each its own file", line=node.line)
                found = node
        return found

    def _node(self, event: yaml.Event, depth: int) -> YamlNode:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        assert isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent)
        line, nodes, characters = _line(event), self._nodes, self._characters
        if event.tag not in (None, _STRING_TAG):
            raise Fault('YAML tags are not supported; put a value that starts with "!" in quotes', line=line)
        self._count(line, depth, 1, len(event.value) if isinstance(event, yaml.ScalarEvent) else 0)
        if isinstance(event, yaml.ScalarEvent):
            node = YamlNode(_scalar(event), line)
        elif isinstance(event, yaml.SequenceStartEvent):
            items = [self._node(item, depth + 1) for item in self._until_end()]
            node = YamlNode(items, line, 1 + max((item.depth for item in items), default=0))
        else:
            members = self._mapping(depth + 1)
            node = YamlNode(members, line, 1 + max((member.depth for member in members.values()), default=0))
        if event.anchor:
            self._anchors[event.anchor] = node, self._nodes - nodes, self._characters - characters
        return node

    def _alias(self, event: yaml.AliasEvent, depth: int) -> YamlNode:
        if event.anchor not in self._anchors:
            problem = 'this alias has no complete anchor before it; put a value that starts with "*" in quotes'
            raise Fault(problem, line=_line(event))
        node, nodes, characters = self._anchors[event.anchor]
        self._count(_line(event), depth + node.depth, nodes, characters)
        return node

    def _mapping(self, depth: int) -> dict[str, YamlNode]:
        members: dict[str, YamlNode] = {}
        merged: dict[str, YamlNode] = {}
        for key in self._until_end():
            line = _line(key)
            if not isinstance(key, yaml.ScalarEvent):
                raise Fault('a key must be text; put a value that starts with "{" in quotes', line=line)
            if key.value in members:
                first = members[key.value].line
                raise Fault(f"{quoted(key.value)} is already given at line {first}; remove one", line=line)
            self._node(key, depth)
            member = replace(self._node(next(self._events), depth), line=line)
            if key.value == _MERGE_KEY and not key.style:
                merged = _merged(member) | merged
            else:
                members[key.value] = member
        return merged | members

    def _until_end(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _count(self, line: int, depth: int, nodes: int, characters: int) -> None:
        """An alias counts as all that it stands for, so a bomb is refused before it is ever expanded."""
        self._nodes += nodes
        self._characters += characters
        if depth > MAX_FILE_DEPTH:
            raise Fault(f"the file is nested more than {MAX_FILE_DEPTH} deep; flatten it", line=line)
        if self._nodes > MAX_FILE_NODES or self._characters > MAX_FILE_BYTES:
            raise Fault(
                f"with its aliases expanded, the file is over {MAX_FILE_NODES:,} values "
                f"or {MAX_FILE_BYTES:,} characters; make it smaller",
                line=line,
            )


def _scalar(event: yaml.ScalarEvent) -> Any:
    if event.style or event.tag:
        return event.value
    if not event.value.isascii() and (cure := _cure_for_pasted(event.value)):
        raise Fault(f"this would not be read as it looks; {cure}", line=_line(event))
    return Raw(event.value) if _exact.NUMBER.fullmatch(event.value) else _WORDS.get(event.value, event.value)


def _merged(node: YamlNode) -> dict[str, YamlNode]:
    members: dict[str, YamlNode] = {}
    for source in reversed(node.value) if isinstance(node.value, list) else [node]:
        if not isinstance(source.value, dict):
            raise Fault(f"{_MERGE_KEY} takes a mapping, or a list of mappings", line=node.line)
        members |= source.value
    return members
