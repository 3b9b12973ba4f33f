"""Replay records: the first answer to each request id.

Ids that differ only in a last hex digit share a row. A client that counts its ids up thus costs the store, and
later the sweeper, one row for 16 writes. Each line of that row is a record: the digit, the request's fingerprint,
and its answer in base64. An answer that may be large goes into a row of its own instead. If it is large and its
request changed nothing, no copy is kept: a repeat is answered afresh, and must change nothing either.
"""

from __future__ import annotations

from binascii import a2b_base64, b2a_base64
from hashlib import blake2b
from typing import Any

from google.protobuf.message_factory import GetMessageClass

from statewell import errors
from statewell._contract.limits import MAX_REQUEST_ID_BYTES, check_name
from statewell._contract.wire import METHODS
from statewell.v1 import errors_pb2
from statewell_server.core import names
from statewell_server.core.allowance import SMALL_VALUE_BYTES
from statewell_server.core.draft import Draft
from statewell_server.core.rows import Row
from statewell_server.core.tallies import Tally

_HEX_DIGITS = "0123456789abcdef"
_RECORDS, _ANSWER = names.REPLAY + "*", names.REPLAY + "="
_FAILED, _NOT_KEPT = "!", "?"

UNCHANGED: Any = object()
"""Stands for an answer that was not kept."""


class Replay:
    __slots__ = ("fingerprint", "id", "mark", "names", "request_type")

    def __init__(self, message: Any, encoded: bytes, *, brief: bool) -> None:
        """`brief` promises that the response is a few bytes at most."""
        self.id = id_ = check_name("request_id", message.request_id, MAX_REQUEST_ID_BYTES)
        stem, digit = (id_[:-1], id_[-1]) if id_[-1] in _HEX_DIGITS else (id_, "-")
        self.names = [_RECORDS + stem] if brief else [_RECORDS + stem, _ANSWER + id_]
        self.mark = f"\n{digit} "
        self.request_type = type(message)
        self.fingerprint = blake2b(self.request_type.__name__.encode() + encoded, digest_size=8).hexdigest()

    def recall(self, draft: Draft) -> Any:
        """The earlier response or error, or UNCHANGED, or None if the id is new."""
        records = draft.get(self.names[0])
        if records is None or self.mark not in records.value:
            return None
        fingerprint, _, answer = records.value.rpartition(self.mark)[2].partition("\n")[0].partition(" ")
        if fingerprint != self.fingerprint:
            return errors.InvalidArgument(
                f"request_id {errors.quoted(self.id)} was used for a different request; give each its own"
            )
        if answer == _NOT_KEPT:
            return UNCHANGED
        if len(self.names) > 1:
            if not (own := draft.get(self.names[1])):  # It has expired, while its neighbours keep the record alive.
                return None
            answer = own.value
        # The first attempt may have died before a standby confirmed it. A commit of our own settles both.
        draft.next_version()
        draft.count(Tally.REPLAYS)
        if answer.startswith(_FAILED):
            return errors.from_proto(errors_pb2.Error.FromString(a2b_base64(answer[1:])))
        return GetMessageClass(METHODS[self.request_type].output_type).FromString(a2b_base64(answer))

    def remember(self, draft: Draft, outcome: Any, *, changed: bool) -> None:
        if isinstance(outcome, errors.StatewellError):
            answer = _FAILED + b2a_base64(errors.to_proto(outcome).SerializeToString(), newline=False).decode()
        elif len(encoded := outcome.SerializeToString()) > SMALL_VALUE_BYTES and not changed:
            answer = _NOT_KEPT
        else:
            answer = b2a_base64(encoded, newline=False).decode()
        expires_at = draft.coarse_expiry(draft.retention.replay)
        if len(self.names) > 1 and answer != _NOT_KEPT:
            draft.put(self.names[1], Row(answer, "", 0, expires_at))
            answer = ""
        records = draft.get(self.names[0])
        text = f"{records.value if records else ''}{self.mark}{self.fingerprint} {answer}"
        draft.put(self.names[0], Row(text, "", 0, expires_at))
