"""The errors of action files, and how they are worded."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

from statewell.errors import InvalidArgument, StatewellError, excerpt, quoted

_MAX_NAMES_LISTED = 10


class RequestFailed(StatewellError):
    """An `http` action got no usable reply. The other side may have acted on the request all the same."""

    @property
    def status(self) -> int | None:
        """The reply's HTTP status, if that was the failure."""
        return int(self._metadata["status"]) if "status" in self._metadata else None


class Fault(InvalidArgument):
    """A mistake at a line of the file."""

    @property
    def line(self) -> int:
        return int(self._metadata["line"])


def nearest(name: str, known: Iterable[str]) -> str | None:
    by_folded = {other[:100].casefold(): other for other in known}
    matches = difflib.get_close_matches(name[:100].casefold(), by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def advice(name: str, known: Iterable[str]) -> str:
    """What to write in place of an unknown `name`."""
    names = list(known)
    if match := nearest(name, names):
        return f"did you mean {quoted(match)}?"
    if not names:
        return "there are none"
    more = ", ..." if len(names) > _MAX_NAMES_LISTED else ""
    return f"use one of {', '.join(map(excerpt, names[:_MAX_NAMES_LISTED]))}{more}"
