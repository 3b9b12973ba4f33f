"""Cursors that only move forward."""

from __future__ import annotations

from statewell._contract import cursors, json_text
from statewell._contract.cursors import ANY_TEXT, TEXT, Cursor
from statewell._contract.limits import check_name
from statewell.errors import CursorMismatch, InvalidArgument, quoted
from statewell.v1 import state_pb2 as pb
from statewell_server.core.draft import Draft
from statewell_server.core.layout import value_rows
from statewell_server.core.operation import Operation, micros
from statewell_server.core.rows import Row


def is_any_text(order: int) -> bool:
    if order not in (pb.ORDER_UNSPECIFIED, pb.ORDER_TEXT):
        raise InvalidArgument(f"order {order} is unknown to this server")
    return order == pb.ORDER_TEXT


def stored_cursor(key: str, current: Row, *, any_text: bool = False) -> Cursor:
    """A key's value, in the kind that its first `advance` fixed. Text may still be widened to any text."""
    kind = value_rows.meta(current).kind
    try:
        if any_text and not kind:
            return cursors.parse(current.value, any_text=True)
        return cursors.parse(current.value, _widened(kind) if any_text else kind)
    except InvalidArgument:
        raise CursorMismatch(
            f"key {quoted(key)} holds a value that is not a cursor; give it one with `statewell set`"
        ) from None


def _widened(kind: str) -> str:
    return ",".join(ANY_TEXT if part == TEXT else part for part in cursors.part_kinds(kind))


class Advance(Operation):
    def __init__(self, request: pb.StateAdvance) -> None:
        self.key = check_name("key", request.key)
        self.value = json_text.check(request.value_json)
        self.ttl = micros(request.ttl)
        self.any_text = is_any_text(request.order)
        self.names = value_rows.names_to_write(self.key)
        cursors.parse(self.value, any_text=True)  # What is no cursor in any order is refused at once.

    def apply(self, draft: Draft) -> pb.AdvanceResponse:
        if current := value_rows.get(draft, self.key):
            stored = stored_cursor(self.key, current, any_text=self.any_text)
            given = cursors.parse_beside(self.value, stored, self.key, any_text=self.any_text)
            if given.position <= stored.position:
                value_rows.amend(draft, self.key, current, draft.expiry(self.ttl) or current.expires_at, stored.kind)
                return pb.AdvanceResponse(value_json=current.value, version=current.version)
        else:
            given = cursors.parse(self.value, any_text=self.any_text)
        version = value_rows.put(draft, self.key, self.value, draft.expiry(self.ttl), given.kind)
        return pb.AdvanceResponse(value_json=self.value, version=version, advanced=True)
