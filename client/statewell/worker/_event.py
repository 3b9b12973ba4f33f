"""The event that starts an invocation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from statewell import _events
from statewell._events import EventType
from statewell.errors import InvalidArgument

Files = Sequence[Mapping[str, Any]]


class Fields(dict[str, Any]):
    """A dict whose members can be read as attributes too. As in JavaScript, an absent one reads as None."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.get(name)


class Event:
    """An incoming event. `payload` and `context` are laid out as Airdrop's are."""

    def __init__(
        self,
        event_type: EventType | str,
        sync_unit: str = "",
        mode: str | None = None,
        *,
        snap_in_version_id: str | None = None,
        service_account_token: str | None = None,
        files: Files | None = None,
        **event_context: Any,
    ) -> None:
        """`mode` defaults to LOADING for a loading event, and otherwise to INITIAL.

        `files` are those that a START_LOADING_ event brings. Other keywords, such as `extract_from`,
        `extraction_start_time` and `callback_url`, go into `payload.event_context`.
        """
        incoming = _events.incoming(event_type)
        event_context = {"sync_unit_id": sync_unit, **event_context, "mode": _events.mode_of(mode, incoming)}
        self.payload = Fields(event_type=incoming, event_context=Fields(event_context))
        self.context = Fields(
            snap_in_version_id=snap_in_version_id, secrets=Fields(service_account_token=service_account_token)
        )
        self.files = files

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
    if isinstance(event, Event):
        payload, context, files = event.payload, event.context, event.files
    elif isinstance(event, Mapping):
        payload, context, files = _member(event, "payload"), _member(event, "context"), None
    else:
        raise InvalidArgument(f"event must be an Event, or an Airdrop event as a dict, not {type(event).__name__}")
    if "event_type" not in payload:
        raise InvalidArgument("the event has no payload.event_type; pass the whole Airdrop event")
    event_context = _member(payload, "event_context")
    own = Event(payload["event_type"], mode=event_context.mode, files=files)
    own.payload = Fields(payload, event_type=own.event_type, event_context=Fields(event_context, mode=own.mode))
    own.context = Fields(context, secrets=_member(context, "secrets"))
    return own


def _member(parent: Mapping[str, Any], name: str) -> Fields:
    member = parent.get(name) or {}
    if not isinstance(member, Mapping):
        raise InvalidArgument(f"the event's {name} must be a dict, not {type(member).__name__}")
    return Fields(member)
