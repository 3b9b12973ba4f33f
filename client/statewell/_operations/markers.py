"""Markers in text, such as `a|state::KEY|`: the one parser, and `interpolate`."""

from __future__ import annotations

import re
from collections.abc import Container
from typing import Any, NamedTuple

from statewell._contract.limits import check_name, check_namespace
from statewell._operations import values
from statewell._session.session import Session
from statewell.errors import InvalidArgument, excerpt, quoted
from statewell.results import Entry

STATE = "state"
VARIABLE = "var"

_MARKER = re.compile(r"a\|([^|:\r\n]++)::([^|\r\n]*+)\|")
_OPENING = re.compile(r"a\|(?= *+([^|:.\r\n]++)([:.]|\|))")


class Marker(NamedTuple):
    source: str
    """STATE, VARIABLE, or the name of an action."""
    path: str

    def __str__(self) -> str:
        return f"a|{self.source}::{self.path}|"

    @property
    def shown(self) -> str:
        return excerpt(str(self))


Piece = str | Marker


def parse(text: str) -> list[Piece]:
    """The markers of `text` and the non-empty stretches between them. Joined, they spell it again."""
    pieces: list[Piece] = []
    end = 0
    for match in _MARKER.finditer(text):
        pieces += [text[end : match.start()], Marker(match[1], match[2])]
        end = match.end()
    return [piece for piece in (*pieces, text[end:]) if piece]


def sole(pieces: list[Piece]) -> Marker | None:
    """The marker, if the text is nothing else. Such a text stands for the value, whatever its type."""
    return pieces[0] if len(pieces) == 1 and isinstance(pieces[0], Marker) else None


def refuse_near_misses(stretch: str, sources: Container[str]) -> None:
    """Raises InvalidArgument for a mistyped marker, which would otherwise be sent or stored as text."""
    for match in _OPENING.finditer(stretch):
        source = match[1].strip()
        # In a row such as "area|state|zip", the bars are only bars.
        is_in_row = match[2] == "|" and stretch[match.start() - 1 : match.start()].isalnum()
        if source in sources and not is_in_row:
            name = excerpt(source)
            raise InvalidArgument(f"a marker that opens with a|{name} is incomplete; write it as a|{name}::NAME|")


def state_key(marker: Marker) -> tuple[str | None, str]:
    """The namespace of a `state` marker, or None for the default one, and its key."""
    namespace, dot, key = marker.path.partition(".")
    if not dot:
        namespace, key = "", namespace
    return check_namespace(namespace) if namespace else None, check_name(f"the key in {marker.shown}", key)


def absent(marker: Marker, default_namespace: str, cure: str) -> InvalidArgument:
    namespace, key = state_key(marker)
    if namespace:
        cure += f", or if the dot is part of the key, write {Marker(STATE, '.' + marker.path).shown}"
    return InvalidArgument(
        f"key {quoted(key)} does not exist in namespace {quoted(namespace or default_namespace)}; {cure}"
    )


async def interpolate(session: Session, text: str, *, namespace: str | None = None) -> Any:
    """Replaces each `a|state::KEY|` and `a|state::NAMESPACE.KEY|` with the stored value.

    A text that is only a marker gives the value itself. Otherwise a string goes in as it is, unescaped,
    and any other value as its JSON. Raises InvalidArgument for an absent key.
    """
    if not isinstance(text, str):
        raise InvalidArgument(f"text must be a string, not {type(text).__name__}")
    default = session.namespace if namespace is None else check_namespace(namespace)
    pieces = [p if isinstance(p, Marker) and p.source == STATE else str(p) for p in parse(text)]
    for piece in pieces:
        if isinstance(piece, str):
            refuse_near_misses(piece, [STATE])

    entries: dict[Marker, Entry] = {}
    for marker, (own, key) in {p: state_key(p) for p in pieces if isinstance(p, Marker)}.items():
        entries[marker] = await session.run(values.get(key, namespace=own or default))
        if not entries[marker].found:
            raise absent(marker, default, "set it first")
    if only := sole(pieces):
        return entries[only].value
    return "".join(piece if isinstance(piece, str) else _text_of(entries[piece]) for piece in pieces)


def _text_of(entry: Entry) -> str:
    return entry.value if isinstance(entry.value, str) else entry.value_json.strip()
