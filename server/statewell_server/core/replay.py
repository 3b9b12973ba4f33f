"""Replay records: the first answer to each request id."""

from __future__ import annotations

from binascii import a2b_base64, b2a_base64
from hashlib import blake2b
from typing import Any

from google.protobuf.message_factory import GetMessageClass

from statewell import errors
from statewell._wire import METHODS
from statewell.limits import MAX_REQUEST_ID_BYTES, check_name
from statewell.v1 import errors_pb2
from statewell_server.core import names
from statewell_server.core.draft import Draft, Tally
from statewell_server.core.rows import Row

_REPLAYS = Tally("replays", "Repeated requests that were given their first answer.")
_ANSWERED, _FAILED = 0, 1


class Replay:
    __slots__ = ("fingerprint", "name", "request_type")

    def __init__(self, message: Any, encoded: bytes) -> None:
        self.name = names.REPLAY + check_name("request_id", message.request_id, MAX_REQUEST_ID_BYTES)
        self.request_type = type(message)
        self.fingerprint = blake2b(self.request_type.__name__.encode() + encoded, digest_size=8).hexdigest()

    def recall(self, draft: Draft) -> Any:
        """The earlier response or error, or None if the id is new."""
        if not (record := draft.get(self.name)):
            return None
        if record.meta != self.fingerprint:
            return errors.InvalidArgument(
                f"request_id {errors.quoted(self.name[1:])} was used for a different request; give each its own"
            )
        # The first attempt may have died before a standby confirmed it. A commit of our own settles both.
        draft.next_version()
        draft.count(_REPLAYS)
        answer = a2b_base64(record.value)
        if record.version == _FAILED:
            return errors.from_proto(errors_pb2.Error.FromString(answer))
        return GetMessageClass(METHODS[self.request_type].output_type).FromString(answer)

    def remember(self, draft: Draft, outcome: Any) -> None:
        failed = isinstance(outcome, errors.StatewellError)
        answer = (errors.to_proto(outcome) if failed else outcome).SerializeToString()
        text, expires_at = b2a_base64(answer, newline=False).decode(), draft.now + draft.retention.replay
        draft.put(self.name, Row(text, self.fingerprint, _FAILED if failed else _ANSWERED, expires_at))
