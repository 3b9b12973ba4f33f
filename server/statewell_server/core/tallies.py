"""What the rules count for the operator. Each is exported as statewell_NAME_total."""

from __future__ import annotations

import enum


class Tally(enum.Enum):
    REPLAYS = "Repeated requests that were given their first answer.", None
    EVICTED_IDS = "Ids that a full dedupe set dropped before their time.", None
    SYNC_EVENTS = "Events that the invocations of syncs emitted.", "event_type"

    def __init__(self, help: str, label: str | None) -> None:
        self.help, self.label = help, label
