"""The server's part of a polling run: the cursor at its start, and the items that have been handled."""

from __future__ import annotations

from statewell._contract import cursors, json_text
from statewell._contract.limits import check_name
from statewell.v1 import state_pb2 as pb
from statewell_server.core import names
from statewell_server.core.draft import Draft
from statewell_server.core.layout import value_rows
from statewell_server.core.layout.idsets import IdSet, live
from statewell_server.core.operation import Operation, Query, timestamp
from statewell_server.core.rows import Row
from statewell_server.core.rules.advance import is_any_text, stored_cursor
from statewell_server.core.rules.sets import OnIds


class BeginPoll(Operation):
    def __init__(self, request: pb.StateBeginPoll) -> None:
        self.key = check_name("key", request.key)
        self.start = request.start_json and json_text.check(request.start_json, "start")
        self.any_text = is_any_text(request.order)
        self.set = IdSet(names.POLL + self.key)
        self.names = [*value_rows.names_to_write(self.key), self.set.name]

    def apply(self, draft: Draft) -> pb.BeginPollResponse:
        if current := value_rows.get(draft, self.key):
            cursor = stored_cursor(self.key, current, any_text=self.any_text)
            if self.start:  # `since` is given the type of `start`, so the two must be of one kind.
                cursors.parse_beside(self.start, cursor, self.key, any_text=self.any_text)
        elif self.start:
            cursor = cursors.parse(self.start, any_text=self.any_text)
            value_rows.put(draft, self.key, cursor.text, 0, cursor.kind)
        else:
            self.set.keep_all(draft)  # A deleted cursor's bound would drop what this run records.
            return pb.BeginPollResponse(now=timestamp(draft.now))
        return pb.BeginPollResponse(cursor_json=cursor.text, cursor_kind=cursor.kind, now=timestamp(draft.now))


class FindHandled(OnIds, Query):
    def __init__(self, request: pb.StateFindHandled) -> None:
        super().__init__(names.POLL, request.key, request.ids)

    def apply(self, draft: Draft) -> pb.FindHandledResponse:
        head = self.set.head(draft)
        return pb.FindHandledResponse(handled=[live(draft.get(name), head) is not None for name in self.id_names])


class RecordHandled(OnIds):
    brief = True

    def __init__(self, request: pb.StateRecordHandled) -> None:
        super().__init__(names.POLL, request.key, [item.id for item in request.items])
        self.cursors = [item.cursor_json for item in request.items]
        for cursor in set(self.cursors):
            json_text.check(cursor, "cursor")
        self.names = [self.set.name]

    def apply(self, draft: Draft) -> pb.RecordHandledResponse:
        head = self.set.head(draft)
        for name, cursor in zip(self.id_names, self.cursors, strict=True):
            head.count += 1
            draft.put(name, Row(cursor, "", head.count))
        self.set.save(draft, head)
        return pb.RecordHandledResponse()


class TrimHandled(Operation):
    """Lets the sweeper drop the ids whose cursor is below `since`."""

    brief = True

    def __init__(self, request: pb.StateTrimHandled) -> None:
        self.set = IdSet(names.POLL + check_name("key", request.key))
        self.since = cursors.parse(json_text.check(request.since_json, "since"), request.cursor_kind)
        self.names = [self.set.name]

    def apply(self, draft: Draft) -> pb.TrimHandledResponse:
        head = self.set.head(draft)
        if (head.since, head.kind) != (self.since.text, self.since.kind):
            head.since, head.kind = self.since.text, self.since.kind
            self.set.save(draft, head)
            self.set.send_sweeper(draft)
        return pb.TrimHandledResponse()
