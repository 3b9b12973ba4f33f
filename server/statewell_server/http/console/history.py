"""A page of history, as what each change changed."""

from __future__ import annotations

from typing import Any, NamedTuple

from statewell.v1 import state_pb2 as pb
from statewell_server.http.console.documents import Difference, differences

_KINDS = {pb.CHANGE_KIND_DELETE: "deleted", pb.CHANGE_KIND_EXPIRE: "expired"}


class Step(NamedTuple):
    change: pb.Change
    ending: str
    """Why there is no value, if there is none."""
    differences: list[Difference]
    is_oldest: bool
    """What came before is not known, so all of it counts as new."""


def steps(page: Any) -> list[Step]:
    changes, found = list(page.changes), []
    for change, earlier in zip(changes, [*changes[1:], None], strict=False):
        ending = "" if change.value_json else _KINDS.get(change.kind, "not kept")
        changed = [] if ending else differences(earlier.value_json if earlier else "", change.value_json)
        found.append(Step(change, ending, changed, earlier is None))
    return found
