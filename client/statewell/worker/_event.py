"""The event that starts an invocation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from statewell._contract import events
from statewell._contract.events import EventType
from statewell.errors import InvalidArgument

Files = Sequence[Mapping[str, Any]]


class Fields(dict[str, Any]):
    """A dict whose members can be read as attributes too. As in JavaScript, an absent one reads as None."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.get(name)


class Event:
    """An incoming event. `payload`, `context`, `input_data` and `execution_metadata` are as in Airdrop."""

    def __init__(
        self,
        event_type: EventType | str,
        sync_unit: str = "",
        mode: str | None = None,
        *,
        snap_in_version_id: str | None = None,
        service_account_token: str | None = None,
        **event_context: Any,
    ) -> None:
        """`mode` defaults to LOADING for a loading event, and otherwise to INITIAL.

        Other keywords, such as `extract_from` and `callback_url`, go into `payload.event_context`.
        """
        incoming = events.incoming(event_type)
        event_context = {"sync_unit_id": sync_unit, **event_context, "mode": events.mode_of(mode, incoming)}
        self.payload = Fields(event_type=incoming, event_context=Fields(event_context))
        self.context = Fields(
            snap_in_version_id=snap_in_version_id, secrets=Fields(service_account_token=service_account_token)
        )
        self.input_data, self.execution_metadata = Fields(), Fields()

    @property
    def event_type(self) -> EventType:
        return EventType(self.payload["event_type"])

    @property
    def sync_unit(self) -> str:
        return self.payload.event_context.sync_unit_id or ""

    @property
    def mode(self) -> str:
        return str(self.payload.event_context.mode)

    @property
    def extract_from(self) -> str | None:
        """For a task: the start of the sync's window, or else the event's own."""
        return self.payload.event_context.extract_from or None

    @property
    def extract_to(self) -> str | None:
        return self.payload.event_context.extract_to or None

    def __repr__(self) -> str:
        return f"Event({self.event_type.value!r}, {self.sync_unit!r}, {self.mode!r})"  # The rest holds secrets.


def own_copy(event: Event | Mapping[str, Any]) -> Event:
    """An Event whose window can be filled in without touching the caller's, which may be sent again."""
    if not isinstance(event, Event | Mapping):
        raise InvalidArgument(f"event must be an Event, or an Airdrop event as a dict, not {type(event).__name__}")
    parts = vars(event) if isinstance(event, Event) else event
    payload, context = _member(parts, "payload"), _member(parts, "context")
    if "event_type" not in payload:
        raise InvalidArgument("the event has no payload.event_type; pass the whole Airdrop event")
    event_context = _member(payload, "event_context")
    own = Event(payload["event_type"], mode=event_context.mode)
    own.payload = Fields(payload, event_type=own.event_type, event_context=Fields(event_context, mode=own.mode))
    own.context = Fields(context, secrets=_member(context, "secrets"))
    own.input_data, own.execution_metadata = _member(parts, "input_data"), _member(parts, "execution_metadata")
    return own


def _member(parent: Mapping[str, Any], name: str) -> Fields:
    member = parent.get(name) or {}
    if not isinstance(member, Mapping):
        raise InvalidArgument(f"the event's {name} must be a dict, not {type(member).__name__}")
    return Fields(member)
