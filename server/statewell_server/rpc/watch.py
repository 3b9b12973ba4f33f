"""The Watch stream. It reads the log a step at a time, and only as fast as its client takes the frames."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Iterator

from statewell._contract.limits import check_namespace
from statewell.errors import Overloaded
from statewell.v1 import state_pb2 as pb
from statewell_server.core.rules.changes import Watched
from statewell_server.engine import Engine
from statewell_server.engine.feed import POLL_SECONDS
from statewell_server.rpc.calls import RpcCall
from statewell_server.rpc.streams import Streams

_BOOKMARK_SECONDS = 2
_STEP_SECONDS = 10


def serve(engine: Engine, streams: Streams, request: pb.StateWatch, call: RpcCall) -> Iterator[pb.WatchResponse]:
    engine.admit(request, call.caller)  # Before it takes one of the places.
    alarm, sent_at = threading.Event(), -math.inf
    namespace = check_namespace(request.namespace)
    with (
        streams.open("watch", call, alarm.set) as stream,
        engine.feed.subscription(namespace, request.prefix, alarm) as subscription,
    ):
        while not stream.ended:
            try:
                step: Watched = engine.call(request, call.caller, _STEP_SECONDS)
            except Overloaded:  # It has its place, and a later step will bring all that this one would have.
                time.sleep(POLL_SECONDS)
                continue
            frame = step.frame
            subscription.seen = frame.version
            if not stream.ended and (frame.changes or time.monotonic() - sent_at >= _BOOKMARK_SECONDS):
                yield frame
                sent_at = time.monotonic()
            if not step.has_more:
                alarm.wait(_BOOKMARK_SECONDS)
            alarm.clear()
            request.after_version = subscription.passing_over(frame.version)
