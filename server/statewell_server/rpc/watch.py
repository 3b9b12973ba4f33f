"""The Watch stream."""

from __future__ import annotations

import threading
from collections.abc import Iterator

from statewell.v1 import state_pb2 as pb
from statewell_server.engine import Engine
from statewell_server.rpc.calls import RpcCall
from statewell_server.rpc.streams import Streams
from statewell_server.services.watch import frames


def serve(engine: Engine, streams: Streams, request: pb.StateWatch, call: RpcCall) -> Iterator[pb.WatchResponse]:
    engine.admit(request, call.caller)  # Before it takes one of the places.
    alarm = threading.Event()
    with streams.open("watch", call, alarm.set) as stream:
        yield from frames(engine, request, call.caller, alarm, lambda: stream.ended)
