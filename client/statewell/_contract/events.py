"""The events of a sync, and the phases that they belong to. The server uses these same tables."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, Self

from statewell.errors import InvalidArgument, quoted

Direction = Literal["extraction", "loading"]
DIRECTIONS: tuple[Direction, ...] = ("extraction", "loading")
MODES = ("INITIAL", "INCREMENTAL", "LOADING")


class _Spellings(StrEnum):
    """An old spelling is an alias, and is accepted as a value too."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return cls.__members__.get(value) if isinstance(value, str) else None


class EventType(_Spellings):
    """What starts an invocation."""

    START_EXTRACTING_EXTERNAL_SYNC_UNITS = "START_EXTRACTING_EXTERNAL_SYNC_UNITS"
    START_EXTRACTING_METADATA = "START_EXTRACTING_METADATA"
    START_EXTRACTING_DATA = "START_EXTRACTING_DATA"
    CONTINUE_EXTRACTING_DATA = "CONTINUE_EXTRACTING_DATA"
    START_EXTRACTING_ATTACHMENTS = "START_EXTRACTING_ATTACHMENTS"
    CONTINUE_EXTRACTING_ATTACHMENTS = "CONTINUE_EXTRACTING_ATTACHMENTS"
    START_DELETING_EXTRACTOR_STATE = "START_DELETING_EXTRACTOR_STATE"
    START_DELETING_EXTRACTOR_ATTACHMENTS_STATE = "START_DELETING_EXTRACTOR_ATTACHMENTS_STATE"
    START_LOADING_DATA = "START_LOADING_DATA"
    CONTINUE_LOADING_DATA = "CONTINUE_LOADING_DATA"
    START_LOADING_ATTACHMENTS = "START_LOADING_ATTACHMENTS"
    CONTINUE_LOADING_ATTACHMENTS = "CONTINUE_LOADING_ATTACHMENTS"
    START_DELETING_LOADER_STATE = "START_DELETING_LOADER_STATE"
    START_DELETING_LOADER_ATTACHMENT_STATE = "START_DELETING_LOADER_ATTACHMENT_STATE"

    EXTRACTION_EXTERNAL_SYNC_UNITS_START = START_EXTRACTING_EXTERNAL_SYNC_UNITS
    EXTRACTION_METADATA_START = START_EXTRACTING_METADATA
    EXTRACTION_DATA_START = START_EXTRACTING_DATA
    EXTRACTION_DATA_CONTINUE = CONTINUE_EXTRACTING_DATA
    EXTRACTION_ATTACHMENTS_START = START_EXTRACTING_ATTACHMENTS
    EXTRACTION_ATTACHMENTS_CONTINUE = CONTINUE_EXTRACTING_ATTACHMENTS
    EXTRACTION_DATA_DELETE = START_DELETING_EXTRACTOR_STATE
    EXTRACTION_ATTACHMENTS_DELETE = START_DELETING_EXTRACTOR_ATTACHMENTS_STATE


class ExtractorEventType(_Spellings):
    """What an invocation of an extraction emits."""

    EXTERNAL_SYNC_UNIT_EXTRACTION_DONE = "EXTERNAL_SYNC_UNIT_EXTRACTION_DONE"
    EXTERNAL_SYNC_UNIT_EXTRACTION_ERROR = "EXTERNAL_SYNC_UNIT_EXTRACTION_ERROR"
    METADATA_EXTRACTION_DONE = "METADATA_EXTRACTION_DONE"
    METADATA_EXTRACTION_ERROR = "METADATA_EXTRACTION_ERROR"
    DATA_EXTRACTION_DONE = "DATA_EXTRACTION_DONE"
    DATA_EXTRACTION_ERROR = "DATA_EXTRACTION_ERROR"
    DATA_EXTRACTION_PROGRESS = "DATA_EXTRACTION_PROGRESS"
    DATA_EXTRACTION_DELAYED = "DATA_EXTRACTION_DELAYED"
    ATTACHMENT_EXTRACTION_DONE = "ATTACHMENT_EXTRACTION_DONE"
    ATTACHMENT_EXTRACTION_ERROR = "ATTACHMENT_EXTRACTION_ERROR"
    ATTACHMENT_EXTRACTION_PROGRESS = "ATTACHMENT_EXTRACTION_PROGRESS"
    ATTACHMENT_EXTRACTION_DELAYED = "ATTACHMENT_EXTRACTION_DELAYED"
    EXTRACTOR_STATE_DELETION_DONE = "EXTRACTOR_STATE_DELETION_DONE"
    EXTRACTOR_STATE_DELETION_ERROR = "EXTRACTOR_STATE_DELETION_ERROR"
    EXTRACTOR_ATTACHMENTS_STATE_DELETION_DONE = "EXTRACTOR_ATTACHMENTS_STATE_DELETION_DONE"
    EXTRACTOR_ATTACHMENTS_STATE_DELETION_ERROR = "EXTRACTOR_ATTACHMENTS_STATE_DELETION_ERROR"

    EXTRACTION_EXTERNAL_SYNC_UNITS_DONE = EXTERNAL_SYNC_UNIT_EXTRACTION_DONE
    EXTRACTION_EXTERNAL_SYNC_UNITS_ERROR = EXTERNAL_SYNC_UNIT_EXTRACTION_ERROR
    EXTRACTION_METADATA_DONE = METADATA_EXTRACTION_DONE
    EXTRACTION_METADATA_ERROR = METADATA_EXTRACTION_ERROR
    EXTRACTION_DATA_DONE = DATA_EXTRACTION_DONE
    EXTRACTION_DATA_ERROR = DATA_EXTRACTION_ERROR
    EXTRACTION_DATA_PROGRESS = DATA_EXTRACTION_PROGRESS
    EXTRACTION_DATA_DELAY = DATA_EXTRACTION_DELAYED
    EXTRACTION_ATTACHMENTS_DONE = ATTACHMENT_EXTRACTION_DONE
    EXTRACTION_ATTACHMENTS_ERROR = ATTACHMENT_EXTRACTION_ERROR
    EXTRACTION_ATTACHMENTS_PROGRESS = ATTACHMENT_EXTRACTION_PROGRESS
    EXTRACTION_ATTACHMENTS_DELAY = ATTACHMENT_EXTRACTION_DELAYED
    EXTRACTION_DATA_DELETE_DONE = EXTRACTOR_STATE_DELETION_DONE
    EXTRACTION_DATA_DELETE_ERROR = EXTRACTOR_STATE_DELETION_ERROR
    EXTRACTION_ATTACHMENTS_DELETE_DONE = EXTRACTOR_ATTACHMENTS_STATE_DELETION_DONE
    EXTRACTION_ATTACHMENTS_DELETE_ERROR = EXTRACTOR_ATTACHMENTS_STATE_DELETION_ERROR


class LoaderEventType(_Spellings):
    """What an invocation of a loading emits."""

    DATA_LOADING_DONE = "DATA_LOADING_DONE"
    DATA_LOADING_ERROR = "DATA_LOADING_ERROR"
    DATA_LOADING_PROGRESS = "DATA_LOADING_PROGRESS"
    DATA_LOADING_DELAYED = "DATA_LOADING_DELAYED"
    ATTACHMENT_LOADING_DONE = "ATTACHMENT_LOADING_DONE"
    ATTACHMENT_LOADING_ERROR = "ATTACHMENT_LOADING_ERROR"
    ATTACHMENT_LOADING_PROGRESS = "ATTACHMENT_LOADING_PROGRESS"
    ATTACHMENT_LOADING_DELAYED = "ATTACHMENT_LOADING_DELAYED"
    LOADER_STATE_DELETION_DONE = "LOADER_STATE_DELETION_DONE"
    LOADER_STATE_DELETION_ERROR = "LOADER_STATE_DELETION_ERROR"
    LOADER_ATTACHMENT_STATE_DELETION_DONE = "LOADER_ATTACHMENT_STATE_DELETION_DONE"
    LOADER_ATTACHMENT_STATE_DELETION_ERROR = "LOADER_ATTACHMENT_STATE_DELETION_ERROR"


Outgoing = ExtractorEventType | LoaderEventType
_OUTGOING: dict[str, Outgoing] = {**ExtractorEventType.__members__, **LoaderEventType.__members__}


@dataclass(frozen=True)
class Phase:
    direction: Direction
    name: str
    """Empty for a stateless phase, which is no step of a sync."""
    prefix: str
    start: EventType
    carry_on: EventType | None = None

    def event(self, ending: Literal["DONE", "ERROR", "PROGRESS", "DELAYED"]) -> Outgoing:
        return _OUTGOING[f"{self.prefix}_{ending}"]


_E = EventType
_PHASES = (
    Phase("extraction", "metadata", "METADATA_EXTRACTION", _E.START_EXTRACTING_METADATA),
    Phase("extraction", "data", "DATA_EXTRACTION", _E.START_EXTRACTING_DATA, _E.CONTINUE_EXTRACTING_DATA),
    Phase(
        "extraction",
        "attachments",
        "ATTACHMENT_EXTRACTION",
        _E.START_EXTRACTING_ATTACHMENTS,
        _E.CONTINUE_EXTRACTING_ATTACHMENTS,
    ),
    Phase("extraction", "", "EXTERNAL_SYNC_UNIT_EXTRACTION", _E.START_EXTRACTING_EXTERNAL_SYNC_UNITS),
    Phase("extraction", "", "EXTRACTOR_STATE_DELETION", _E.START_DELETING_EXTRACTOR_STATE),
    Phase("extraction", "", "EXTRACTOR_ATTACHMENTS_STATE_DELETION", _E.START_DELETING_EXTRACTOR_ATTACHMENTS_STATE),
    Phase("loading", "data", "DATA_LOADING", _E.START_LOADING_DATA, _E.CONTINUE_LOADING_DATA),
    Phase(
        "loading", "attachments", "ATTACHMENT_LOADING", _E.START_LOADING_ATTACHMENTS, _E.CONTINUE_LOADING_ATTACHMENTS
    ),
    Phase("loading", "", "LOADER_STATE_DELETION", _E.START_DELETING_LOADER_STATE),
    Phase("loading", "", "LOADER_ATTACHMENT_STATE_DELETION", _E.START_DELETING_LOADER_ATTACHMENT_STATE),
)

STEPS = {way: [phase for phase in _PHASES if phase.direction == way and phase.name] for way in DIRECTIONS}
"""The phases of a sync, in order."""


def phase_of(event_type: str) -> Phase:
    """The phase of an incoming or outgoing event, in its new spelling."""
    prefix = event_type.rpartition("_")[0]
    return next(phase for phase in _PHASES if event_type in (phase.start, phase.carry_on) or prefix == phase.prefix)


def incoming(event_type: object) -> EventType:
    try:
        return EventType(str(event_type))
    except ValueError:
        raise InvalidArgument(
            f"{quoted(str(event_type))} is not an incoming event type; send one such as START_EXTRACTING_DATA"
        ) from None


def outgoing(event_type: object) -> Outgoing:
    if str(event_type) not in _OUTGOING:
        raise InvalidArgument(
            f"{quoted(str(event_type))} is not an outgoing event type; emit one such as DATA_EXTRACTION_DONE"
        )
    return _OUTGOING[str(event_type)]


def mode_of(mode: object, event_type: EventType) -> str:
    if not mode:
        return "LOADING" if phase_of(event_type).direction == "loading" else "INITIAL"
    if mode not in MODES:
        raise InvalidArgument(f"mode {quoted(str(mode))} is unknown; send INITIAL, INCREMENTAL or LOADING")
    return str(mode)


def check_direction(direction: object) -> Direction:
    if direction not in DIRECTIONS:
        raise InvalidArgument(f'direction {quoted(str(direction))} is unknown; send "extraction" or "loading"')
    return "loading" if direction == "loading" else "extraction"


def run_scope(direction: Direction) -> str:
    """The scope of the lease that covers a whole run. That of one invocation is the direction itself."""
    return f"{direction}-run"
