"""A watch. It reads the log a step at a time, and only as fast as its frames are taken."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Generator

from statewell._contract.limits import check_namespace
from statewell.errors import Overloaded
from statewell.v1 import state_pb2 as pb
from statewell_server.core.access import Caller
from statewell_server.core.rules.changes import Watched
from statewell_server.engine import Engine
from statewell_server.engine.feed import POLL_SECONDS

_BOOKMARK_SECONDS = 2
_STEP_SECONDS = 10


def frames(
    engine: Engine, request: pb.StateWatch, caller: Caller, alarm: threading.Event, ended: Callable[[], bool]
) -> Generator[pb.WatchResponse, None, None]:
    """Whoever makes `ended` true must then set `alarm`."""
    sent_at = -math.inf
    with engine.feed.subscription(check_namespace(request.namespace), request.prefix, alarm) as subscription:
        while not ended():
            try:
                step: Watched = engine.call(request, caller, _STEP_SECONDS)
            except Overloaded:  # It has its place, and a later step will bring all that this one would have.
                time.sleep(POLL_SECONDS)
                continue
            frame = step.frame
            subscription.seen = frame.version
            if not ended() and (frame.changes or time.monotonic() - sent_at >= _BOOKMARK_SECONDS):
                yield frame
                sent_at = time.monotonic()
            if not step.has_more:
                alarm.wait(_BOOKMARK_SECONDS)
            alarm.clear()
            request.after_version = subscription.passing_over(frame.version)
