"""The names of rows, which are part of the stored format. The first character is the key space."""

from __future__ import annotations

import sys

from statewell._contract.limits import MAX_MESSAGE_BYTES
from statewell_server.core.rows import Scan

CLAIM = "c"
GRAVE = "g"  # Carries the count of a key's changes across a time when it is absent.
HISTORY = "h"
SET_ID = "i"
POLL_ID = "j"
LEASE = "l"
POLL = "p"
REPLAY = "r"
SET = "s"
VALUE = "v"
LOG = "w"
COMPACTED = "x"  # One row, whose version is the newest that the log has lost.
SYNC = "y"
CHORE = "z"

ORIGIN = ""
"""A namespace that no request can name. Its revision is where new namespaces start counting."""


def join(first: str, second: str = "") -> str:
    """Two texts as one. Without `second`, it is the prefix of all that share `first`."""
    return f"{len(first)}:{first}{second}"


def split(joined: str) -> tuple[str, str]:
    length, _, rest = joined.partition(":")
    end = int(length)
    return rest[:end], rest[end:]


def pair(space: str, first: str, second: str = "") -> str:
    """A name of two parts."""
    return space + join(first, second)


def unpair(name: str) -> tuple[str, str]:
    return split(name[1:])


def under(prefix: str, limit: int, after: str = "", max_bytes: int = MAX_MESSAGE_BYTES) -> Scan:
    """The rows whose names are longer than `prefix`, start with it, and are above `after`."""
    stem = prefix.rstrip(chr(sys.maxunicode))
    following = ord(stem[-1]) + 1
    # UTF-8 has no surrogates, and otherwise sorts as code points do.
    before = stem[:-1] + chr(0xE000 if following == 0xD800 else following)
    return Scan(max(prefix, after), before, limit, max_bytes)
